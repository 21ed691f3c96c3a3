"""Canonical JSON (RFC 8785), byte for byte as JavaScript writes it."""

import hashlib
import math
from decimal import Decimal
from json.encoder import encode_basestring

from truetwin.values.jsonvalue import Json, dumps

MAX_SAFE_INTEGER = 2**53 - 1


def digest_of(value: Json) -> str:
    """The hex SHA-256 of the canonical form. Raises ValueError if a number has no double, or nesting is too deep."""
    try:
        return hashlib.sha256(_canonical(value)).hexdigest()
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except OverflowError:
        raise ValueError("a number is not finite") from None


def _canonical(value: Json) -> bytes:
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, dict):
        members = [_string(name) + b":" + _canonical(value[name]) for name in sorted(value, key=_code_units)]
        return b"{" + b",".join(members) + b"}"
    if isinstance(value, list | tuple):
        return b"[" + b",".join(map(_canonical, value)) + b"]"
    return (dumps(value) if value is None or isinstance(value, bool) else number_text(value)).encode()


def _code_units(text: str) -> bytes:
    return text.encode("utf-16-be", "surrogatepass")


def _string(text: str) -> bytes:
    quoted = encode_basestring(text)
    try:
        return quoted.encode()
    except UnicodeError:
        # Adjacent halves of a pair are one character; only a lone half is escaped.
        return _code_units(quoted).decode("utf-16-be", "surrogatepass").encode("utf-8", "backslashreplace")


def number_text(value: int | float | Decimal) -> str:
    """As JavaScript prints the nearest double."""
    number = float(value)
    if not math.isfinite(number):
        raise ValueError("a number is not finite")
    if number.is_integer() and abs(number) <= MAX_SAFE_INTEGER:
        return str(int(number))
    mantissa, _, exponent = repr(number).partition("e")
    if not exponent:
        return mantissa.removesuffix(".0")
    if -7 < int(exponent) < 21:
        return format(Decimal(repr(number)), "f")
    return f"{mantissa}e{int(exponent):+d}"
