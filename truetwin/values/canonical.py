"""Canonical JSON (RFC 8785), byte for byte as JavaScript writes it."""

import hashlib
import math
from collections.abc import Callable
from decimal import Decimal
from json.encoder import encode_basestring

from truetwin.values.jsonvalue import Json

MAX_SAFE_INTEGER = 2**53 - 1


def digest_of(value: Json) -> str:
    """The hex SHA-256 of the canonical form. Raises ValueError if a number has no double, or nesting is too deep."""
    digest = hashlib.sha256()
    _emit(value, digest.update)
    return digest.hexdigest()


def _emit(value: Json, write: Callable[[bytes], None]) -> None:
    try:
        _write(value, write)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except OverflowError:
        raise ValueError("a number is not finite") from None


def _write(value: Json, write: Callable[[bytes], None]) -> None:
    if isinstance(value, str):
        write(_string(value))
    elif isinstance(value, dict):
        write(b"{")
        for index, name in enumerate(sorted(value, key=_code_units)):
            write((b"," if index else b"") + _string(name) + b":")
            _write(value[name], write)
        write(b"}")
    elif isinstance(value, list | tuple):
        write(b"[")
        for index, item in enumerate(value):
            if index:
                write(b",")
            _write(item, write)
        write(b"]")
    elif value is None:
        write(b"null")
    elif isinstance(value, bool):
        write(b"true" if value else b"false")
    else:
        write(number_text(value).encode())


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
