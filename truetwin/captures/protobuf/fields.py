"""A message's fields as a flat list, in which a nested field follows its parent, one level deeper.

Each payload is shown at most once, and never as encoded bytes: the output stays linear in the input, and a secret in
it can be found as text.
"""

import math
import re
import struct
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor_pb2 import FieldDescriptorProto
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from truetwin.values.jsonvalue import MAX_DEPTH, Json, utf8_text
from truetwin.values.secrets import MASK, is_credential_header, is_credential_name, masked_text
from truetwin.values.urls import without_userinfo

MALFORMED = "the message is malformed, or nested too deeply"
_VARINT, _FIXED64, _DELIMITED, _GROUP, _, _FIXED32 = range(6)
_WIRE_NAMES = ("varint", "fixed64", "length-delimited", "group", "end-group", "fixed32")
_WIRE_TYPES = {
    **dict.fromkeys(("int32", "int64", "uint32", "uint64", "sint32", "sint64", "bool", "enum"), _VARINT),
    **dict.fromkeys(("fixed64", "sfixed64", "double"), _FIXED64),
    **dict.fromkeys(("fixed32", "sfixed32", "float"), _FIXED32),
    **dict.fromkeys(("string", "bytes", "message"), _DELIMITED),
    "group": _GROUP,
}
_READINGS = {_VARINT: ("int64", "sint64"), _FIXED64: ("sfixed64", "double"), _FIXED32: ("sfixed32", "float")}
"""What a number of no declared type may be."""
_PACKED = {
    _VARINT: re.compile(rb"[\x80-\xff]{0,8}[\x00-\x7f]|[\x80-\xff]{9}[\x00\x01]"),
    _FIXED32: re.compile(rb".{4}", re.DOTALL),
    _FIXED64: re.compile(rb".{8}", re.DOTALL),
}
"""One number of a packed list."""
_CONTROL = re.compile(r"^\n|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
"""What makes a text more likely to be a message."""
_MAP_KEY, _MAP_VALUE = 1, 2


def wire_fields(data: bytes) -> Any:
    """Read as a type that declares nothing, a message keeps every field as it was sent. None if it is malformed."""
    try:
        return UnknownFieldSet(Empty.FromString(data))
    except DecodeError:
        return None


def rows_of(fields: Any, schema: Descriptor | None, depth: int = 0) -> Iterator[dict[str, Json]]:
    hides_value = schema and schema.GetOptions().map_entry and any(map(_is_credential_key, fields))
    for field in fields:
        row = {"depth": depth, "number": field.field_number, "wire_type": _WIRE_NAMES[field.wire_type]}
        if field.wire_type == _DELIMITED:
            row["length"] = len(field.data)
        declared = schema.fields_by_number.get(field.field_number) if schema else None
        if declared:
            row |= {"name": declared.name, "type": _type_of(declared)}
        if is_credential_name(row.get("name", "")) or (hides_value and field.field_number == _MAP_VALUE):
            yield row | {"value": MASK}
            continue
        if declared and not _fits(declared, field.wire_type):
            row["schema_error"] = "the wire type does not fit the declared type"
            declared = None
        shown, inner = _declared_value(field, declared) if declared else _undeclared_value(field)
        if inner and depth >= MAX_DEPTH:
            shown, inner = {"error": {"reason": f"nested more than {MAX_DEPTH} levels deep"}}, None
        yield row | shown
        yield from rows_of(inner or (), declared.message_type if declared else None, depth + 1)


def _is_credential_key(field: Any) -> bool:
    is_key = (field.field_number, field.wire_type) == (_MAP_KEY, _DELIMITED)
    return is_key and is_credential_header(field.data.decode(errors="replace").lower())


def _type_of(declared: Any) -> str:
    return FieldDescriptorProto.Type.Name(declared.type).removeprefix("TYPE_").lower()


def _fits(declared: Any, wire_type: int) -> bool:
    own = _WIRE_TYPES[_type_of(declared)]
    is_repeated = declared.default_value == []  # The one sign of it that every release of protobuf has.
    return wire_type == own or (is_repeated and own in _PACKED and wire_type == _DELIMITED)


def _declared_value(field: Any, declared: Any) -> tuple[dict[str, Json], Any]:
    """What to show of a field, and the fields within it."""
    kind, data = _type_of(declared), field.data
    if declared.message_type:
        inner = data if kind == "group" else wire_fields(data)
        return {"error": {"reason": MALFORMED}} if inner is None else {}, inner
    if field.wire_type != _DELIMITED:
        return {"unsigned": data, "value": _declared_number(data, declared)}, None
    if _WIRE_TYPES[kind] in _PACKED:
        if not _is_packed(data, _WIRE_TYPES[kind]):
            return {"error": {"reason": "a packed number is cut off or too long"}}, None
        return {"value": [_declared_number(number, declared) for number in _unpacked(data, _WIRE_TYPES[kind])]}, None
    if (text := utf8_text(data)) is not None:
        return {"value": masked_text(without_userinfo(text))}, None
    return {"schema_error": "the string is not UTF-8"} if kind == "string" else {}, None


def _undeclared_value(field: Any) -> tuple[dict[str, Json], Any]:
    data = field.data
    if field.wire_type == _GROUP:
        return {}, data
    if field.wire_type != _DELIMITED:
        return {"unsigned": data, "readings": {kind: _number(data, kind) for kind in _READINGS[field.wire_type]}}, None
    text, inner = utf8_text(data), wire_fields(data)
    candidates = ["text"] * (text is not None) + ["message"] * bool(inner)
    if inner and (text is None or _CONTROL.search(text)):
        return {"candidates": candidates}, inner
    # Names only: the numbers would spell out the bytes.
    candidates += [f"packed-{_WIRE_NAMES[wire_type]}" for wire_type in _PACKED if data and _is_packed(data, wire_type)]
    return {"candidates": candidates} | ({} if text is None else {"text": masked_text(without_userinfo(text))}), None


def _is_packed(data: bytes, wire_type: int) -> bool:
    return not _PACKED[wire_type].sub(b"", data)


def _unpacked(data: bytes, wire_type: int) -> Iterator[int]:
    bits = 7 if wire_type == _VARINT else 8
    for number in _PACKED[wire_type].findall(data):
        yield sum(byte % 2**bits << bits * index for index, byte in enumerate(number))


def _declared_number(value: int, declared: Any) -> Json:
    number = _number(value, _type_of(declared))
    named = declared.enum_type and declared.enum_type.values_by_number.get(number)
    return named.name if named else number


def _number(value: int, kind: str) -> Json:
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
