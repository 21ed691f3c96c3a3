"""The wire format of one message, and what its numbers mean. Offsets count from the start of the body.

Google's package gives no offsets, and nothing of a message that is malformed, so it cannot read these.
"""

import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

from truetwin.values.jsonvalue import Json

VARINT, FIXED64, DELIMITED, GROUP, END_GROUP, FIXED32 = range(6)
WIRE_NAMES = ("varint", "fixed64", "length-delimited", "group", "end-group", "fixed32")
_LARGEST_FIELD_NUMBER = 2**29 - 1


class WireError(Exception):
    """Reading cannot go on past an offset."""

    def __init__(self, offset: int, reason: str) -> None:
        super().__init__(reason)
        self.offset = offset

    def as_json(self) -> Json:
        return {"offset": self.offset, "reason": str(self)}


class Token(NamedTuple):
    """A tag and what follows it. `start` and `end` bound the value's bytes."""

    offset: int
    number: int
    wire_type: int
    start: int
    end: int
    value: int = 0


def read_number(data: bytes, start: int, end: int, wire_type: int) -> tuple[int, int]:
    """An unsigned number, and the offset after it."""
    if wire_type != VARINT:
        stop = start + (8 if wire_type == FIXED64 else 4)
        if stop > end:
            raise WireError(start, "a fixed-width value is cut off")
        return int.from_bytes(data[start:stop], "little"), stop
    value = 0
    for index in range(min(10, end - start)):
        byte = data[start + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80 and value < 2**64:
            return value, start + index + 1
    raise WireError(start, "a varint is cut off" if end - start < 10 else "a varint exceeds 64 bits")


def packed_numbers(data: bytes, start: int, end: int, wire_type: int) -> Iterator[int]:
    while start < end:
        value, start = read_number(data, start, end, wire_type)
        yield value


def tokens(data: bytes, start: int, end: int) -> Iterator[Token]:
    """The tokens in order, those inside groups too, up to the first fault, which raises WireError."""
    groups: list[int] = []
    while start < end:
        token = _token(data, start, end)
        if token.wire_type == GROUP:
            groups.append(token.number)
        elif token.wire_type == END_GROUP and (not groups or groups.pop() != token.number):
            raise WireError(start, "an end-group tag matches no open group")
        yield token
        start = token.end
    if groups:
        raise WireError(end, "a group is never closed")


def is_message(data: bytes, start: int, end: int) -> bool:
    try:
        return sum(1 for _ in tokens(data, start, end)) > 0
    except WireError:
        return False


def _token(data: bytes, offset: int, end: int) -> Token:
    tag, start = read_number(data, offset, end, VARINT)
    number, wire_type = tag >> 3, tag & 7
    if not 1 <= number <= _LARGEST_FIELD_NUMBER:
        raise WireError(offset, "a field number is out of range")
    if wire_type >= len(WIRE_NAMES):
        raise WireError(offset, f"wire type {wire_type} does not exist")
    if wire_type in (GROUP, END_GROUP):
        return Token(offset, number, wire_type, start, start)
    if wire_type == DELIMITED:
        length, payload = read_number(data, start, end, VARINT)
        if payload + length > end:
            raise WireError(start, "a length runs past the end of the message")
        return Token(offset, number, wire_type, payload, payload + length)
    value, stop = read_number(data, start, end, wire_type)
    return Token(offset, number, wire_type, start, stop, value)


NUMERIC_WIRE_TYPES = {
    **dict.fromkeys(("int32", "int64", "uint32", "uint64", "sint32", "sint64", "bool", "enum"), VARINT),
    **dict.fromkeys(("fixed64", "sfixed64", "double"), FIXED64),
    **dict.fromkeys(("fixed32", "sfixed32", "float"), FIXED32),
}
_CANDIDATES = {VARINT: ("int64", "sint64"), FIXED64: ("sfixed64", "double"), FIXED32: ("sfixed32", "float")}


def reading(value: int, kind: str) -> Json:
    if kind == "bool":
        return value != 0
    if kind in ("float", "double"):
        layout, size = ("<f", 4) if kind == "float" else ("<d", 8)
        number = struct.unpack(layout, value.to_bytes(size, "little"))[0]
        return number if math.isfinite(number) else str(number)
    bits = 64 if kind.endswith("64") else 32
    value &= (1 << bits) - 1
    if kind.startswith("sint"):
        return (value >> 1) ^ -(value & 1)
    is_negative = value >> (bits - 1) and not kind.startswith(("uint", "fixed"))
    return value - (1 << bits) if is_negative else value


def candidate_readings(value: int, wire_type: int) -> dict[str, Json]:
    return {kind: reading(value, kind) for kind in _CANDIDATES[wire_type]}
