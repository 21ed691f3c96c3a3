"""Members of a document that may have any shape."""

import base64
import hashlib

from truetwin.values.jsonvalue import Json, member, well_formed

_WHITESPACE = str.maketrans("", "", " \t\r\n")


def text_at(value: Json, *names: str) -> str | None:
    found = member(value, *names)
    return well_formed(found) if type(found) is str and found else None


def count_at(value: Json, *names: str) -> int | None:
    found = member(value, *names)
    return found if type(found) is int and found >= 0 else None


def list_at(value: Json, *names: str) -> list[Json]:
    found = member(value, *names)
    return found if type(found) is list else []


def texts_at(value: Json, *names: str) -> list[str]:
    return [well_formed(item) for item in list_at(value, *names) if type(item) is str]


def unwrapped(text: str) -> str:
    """Base64 without its line breaks and spaces."""
    return text.translate(_WHITESPACE)


def decoded(text: Json) -> bytes | None:
    """None for anything but base64."""
    try:
        return base64.b64decode(text, validate=True) if type(text) is str else None
    except ValueError:
        return None


def intact_bytes(field: Json, name: str) -> bytes | None:
    """The bytes that a field holds as base64, if they have the length and digest that it states."""
    data = decoded(member(field, name))
    if data is None or field.get("bytes") != len(data):
        return None
    return data if field.get("sha256") == hashlib.sha256(data).hexdigest() else None
