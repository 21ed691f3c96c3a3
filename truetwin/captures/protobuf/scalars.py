"""What an unsigned wire number means under each numeric type."""

import math
import struct

from truetwin.captures.protobuf.wire import FIXED32, FIXED64, VARINT
from truetwin.values.jsonvalue import Json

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
