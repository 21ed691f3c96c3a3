"""JSON values: exact parsing, compact printing, and equality that keeps `1` and `true` apart.

A parsed value is shared freely, so nothing may change one in place.
"""

import json
from collections.abc import Hashable, Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Any, NoReturn, TypeAlias

import msgspec

Json: TypeAlias = Any
"""None, bool, int, float, str, list, dict, or a Decimal for a fraction that no float holds exactly."""

MAX_DEPTH = 100
"""Rules walk values recursively, so a text nested deeper than this is not read as JSON."""

CONTAINERS = frozenset({dict, list})
_OWN_FINGERPRINTS = frozenset({str, int, float, type(None)})

_KINDS: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    Decimal: "number",
    str: "string",
    list: "array",
    dict: "object",
}


@lru_cache(maxsize=1024)
def _exact_fraction(text: str) -> float | Decimal:
    number = float(text)
    if repr(number) == text:
        return number
    exact = Decimal(text)
    return number if Decimal(repr(number)) == exact else exact


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_decode = msgspec.json.Decoder(float_hook=_exact_fraction).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode


def loads(text: str) -> Json:
    """Parse JSON text, or raise ValueError."""
    try:
        try:
            value = _decode(text)
        except (msgspec.DecodeError, UnicodeError):
            if "\\ud" not in text.lower():
                raise
            # msgspec refuses an escaped lone surrogate, which JSON allows.
            value = json.loads(text, parse_float=_exact_fraction, parse_constant=_no_constant)
    except (msgspec.DecodeError, RecursionError, ArithmeticError) as error:
        raise ValueError(str(error)) from None
    if len(text) > 2 * MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH and _is_too_deep(value):
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
    return value


def _is_too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [child for parent in level for _, child in children(parent) if type(child) in CONTAINERS]
    return bool(level)


def dumps(value: Json) -> str:
    """Compact JSON text that always encodes as UTF-8."""
    try:
        return _encode(value).decode()
    except UnicodeError:
        return json.dumps(value, separators=(",", ":"), default=float)


def json_bytes(document: object) -> bytes:
    """Any result as one indented document."""
    try:
        return msgspec.json.format(_encode(document), indent=2) + b"\n"
    except UnicodeError:  # A lone surrogate in recorded data, which only an escape can carry.
        return json.dumps(msgspec.to_builtins(document), indent=2).encode() + b"\n"


def member(value: Json, *names: str) -> Json:
    """The member at the end of these names, or None where the value is not built that way."""
    for name in names:
        value = value.get(name) if type(value) is dict else None
    return value


def text_at(value: Json, *names: str) -> str | None:
    """None unless that member is a text with something in it."""
    found = member(value, *names)
    return well_formed(found) if type(found) is str and found else None


def count_at(value: Json, *names: str) -> int | None:
    found = member(value, *names)
    return found if type(found) is int and found >= 0 else None


def list_at(value: Json, *names: str) -> list[Json]:
    found = member(value, *names)
    return found if type(found) is list else []


def children(value: Json) -> Iterable[tuple[Any, Json]]:
    """An object's members with their names, or a list's items with their indexes. A scalar has none."""
    return value.items() if type(value) is dict else enumerate(list_at(value))


def as_list(value: Json) -> list[Json]:
    """A list as it is, and anything else as a list of one."""
    return value if type(value) is list else [value]


def kind_of(value: Json) -> str:
    """The JSON type's name: null, boolean, number, string, array or object."""
    return _KINDS[type(value)]


def is_scalar(value: Json) -> bool:
    return type(value) is not dict and type(value) is not list


def are_scalars(values: list[Json]) -> bool:
    return CONTAINERS.isdisjoint(map(type, values))


def is_empty(value: Json) -> bool:
    """Null, or a list or object with nothing in it: three spellings of one thing."""
    return value is None or (not is_scalar(value) and not value)


def is_blank(value: Json) -> bool:
    """What a form sends for a field that was left as it was."""
    return is_empty(value) or value is False or value == ""


def same(left: Json, right: Json) -> bool:
    """Whether two values are equal as JSON: member order is free, `1` is `1.0`, and `true` is not `1`."""
    if left is right:
        return True
    if left != right:
        return False
    if type(left) is dict:
        return all(same(member, right[name]) for name, member in left.items())
    if type(left) is list:
        return all(map(same, left, right))
    return (type(left) is bool) == (type(right) is bool)


def fingerprint(value: Json) -> Hashable:
    """A hashable stand-in that is equal exactly when `same` holds."""
    if type(value) is dict:
        return frozenset((name, fingerprint(member)) for name, member in value.items())
    if type(value) is list:
        return tuple(map(fingerprint, value))
    if type(value) is bool:
        return (bool, value)
    scalar: Hashable = value
    return scalar


def fingerprints(values: list[Json]) -> list[Hashable]:
    return values if _OWN_FINGERPRINTS.issuperset(map(type, values)) else list(map(fingerprint, values))


def utf8_text(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeError:
        return None


def well_formed(text: str) -> str:
    """The text with each lone surrogate spelled as its escape, so that it can be written out."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
