"""The shapes of made-up values, and slugs."""

import base64
import re
import unicodedata
from functools import lru_cache

from truetwin.values.jsonvalue import Json

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_LONG_INTEGER = re.compile(r"[1-9][0-9]{9,19}")
_BASE64 = re.compile(r"(?=.{4})[A-Za-z0-9+/]{2,2000}={0,2}")
_TOKEN = re.compile(r"(?=.*[0-9])[A-Za-z0-9_.:+/=-]{8,}")
_MIN_ID_DIGITS = 3
"""Words such as `oauth2` and `base64` have fewer."""


def is_uuid(value: Json) -> bool:
    return type(value) is str and _UUID.fullmatch(value) is not None


def is_long_integer(value: Json) -> bool:
    """Ten to twenty digits, as a number or as a string."""
    return type(value) in (int, str) and _LONG_INTEGER.fullmatch(str(value)) is not None


def is_token(value: Json) -> bool:
    """Eight or more characters of the kind that tokens use, with a digit among them."""
    return type(value) is str and _TOKEN.fullmatch(value) is not None


def looks_like_an_id(text: str) -> bool:
    """A key or a segment of a path that is a number, or a token with several digits."""
    return text.isdigit() or (is_token(text) and sum(map(str.isdigit, text)) >= _MIN_ID_DIGITS)


def character_classes(text: str) -> set[str]:
    """Digits, lower case and upper case are a class each, and so is every other character."""
    return {"0" if char.isdigit() else "a" if char.islower() else "A" if char.isupper() else char for char in text}


@lru_cache(maxsize=1024)
def slug(text: str, spell_ampersand: bool = False) -> str:
    plain = unicodedata.normalize("NFKD", text.replace("&", " and ") if spell_ampersand else text)
    plain = plain if plain.isascii() else "".join(char for char in plain if not unicodedata.combining(char))
    return re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")


def base64_text(value: Json) -> str | None:
    """The printable text that a value encodes, as a global id or a cursor does."""
    if type(value) is not str or not _BASE64.fullmatch(value):
        return None
    try:
        text = base64.b64decode(value).decode()
    except ValueError:
        return None
    return text if text.isprintable() and not text.isalpha() else None


_FORMATS = {
    "email": re.compile(r"[^\s@]{1,64}@[^\s@.]{1,63}\.[^\s@]{1,190}"),
    "uri": re.compile(r"[a-z]{2,10}://\S+"),
    "date": re.compile(r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])([T ][0-9].*)?"),
    "decimal": re.compile(r"-?[0-9]+(\.[0-9]+)?"),
}


def format_of(value: object) -> str | None:
    """The kind of text, among those that applications commonly check."""
    return next((name for name, form in _FORMATS.items() if type(value) is str and form.fullmatch(value)), None)
