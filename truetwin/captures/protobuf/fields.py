"""A message's fields as a flat list, in which a nested field names its parent's offset.

Each payload is shown at most once, and never as encoded bytes: the output stays linear in the input, and a secret in
it can be found as text.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from truetwin.captures.protobuf import wire
from truetwin.captures.protobuf.wire import (
    DELIMITED,
    END_GROUP,
    GROUP,
    NUMERIC_WIRE_TYPES,
    Token,
    WireError,
    candidate_readings,
    reading,
)
from truetwin.values.jsonvalue import MAX_DEPTH, Json
from truetwin.values.secrets import MASK, is_credential_header, is_credential_name, masked_text
from truetwin.values.urls import without_userinfo


@dataclass(frozen=True, eq=False)
class Schema:
    """A message type. Its fields may lead back to it."""

    name: str
    is_map_entry: bool = False
    fields: dict[int, "Declared"] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Declared:
    """A field of a message type."""

    name: str
    type: str
    """As a .proto file spells it, or `message`, `group` or `enum`."""
    repeated: bool
    message: Schema | None
    enum_names: Mapping[int, str]


MAX_ITEMS = 200_000
"""How many frames and fields of one body are listed."""

_Row: TypeAlias = dict[str, Json]
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_OVERLONG_VARINT = re.compile(rb"[\x80-\xff]{9}[\x02-\xff]")
_MAP_KEY, _MAP_VALUE = 1, 2


class LimitError(WireError):
    """The body has more items than are listed."""


class FieldReader:
    """Reads the messages of one body."""

    def __init__(self, data: bytes) -> None:
        self.complete = True
        self._data = data
        self._items = 0
        self._rows: list[_Row] = []

    def count_item(self, offset: int) -> None:
        self._items += 1
        if self._items > MAX_ITEMS:
            raise LimitError(offset, f"more than {MAX_ITEMS} frames and fields; the rest is not listed")

    def message(self, start: int, end: int, schema: Schema | None) -> _Row:
        self._rows = []
        found: _Row = {"fields": self._rows}
        try:
            self._read(wire.tokens(self._data, start, end), schema, None)
        except WireError as error:
            self._fail(found, error)
        return found

    def _fail(self, row: _Row, error: WireError) -> None:
        self.complete = False
        row["error"] = error.as_json()

    def _read(self, tokens: Iterator[Token], schema: Schema | None, parent: _Row | None, secret: int = 0) -> None:
        """Read to the end of a message or group. `secret` is a field number to hide whatever its name."""
        for token in tokens:
            if token.wire_type == END_GROUP:
                return
            declared = schema.fields.get(token.number) if schema else None
            row = self._add_row(token, declared, parent)
            if token.number == secret or (declared and is_credential_name(declared.name)):
                row["value"] = MASK
                _skip(token, tokens)
                continue
            if declared and not _fits(declared, token.wire_type):
                row["schema_error"] = "the wire type does not fit the declared type"
                declared = None
            if token.wire_type == GROUP:
                self._group(row, token, tokens, declared)
            elif token.wire_type != DELIMITED:
                row.update(_number(token, declared))
            elif declared:
                self._declared_payload(row, token, declared)
            else:
                self._unknown_payload(row, token)

    def _add_row(self, token: Token, declared: Declared | None, parent: _Row | None) -> _Row:
        self.count_item(token.offset)
        row: _Row = {
            "offset": token.offset,
            "parent": parent["offset"] if parent else None,
            "depth": parent["depth"] + 1 if parent else 0,
            "number": token.number,
            "wire_type": wire.WIRE_NAMES[token.wire_type],
        }
        if token.wire_type == DELIMITED:
            row.update(payload_offset=token.start, length=token.end - token.start)
        if declared:
            row.update(name=declared.name, type=declared.type)
        self._rows.append(row)
        return row

    def _may_enter(self, row: _Row) -> bool:
        if row["depth"] < MAX_DEPTH:
            return True
        self._fail(row, WireError(row["offset"], f"nested more than {MAX_DEPTH} levels deep"))
        return False

    def _group(self, row: _Row, token: Token, tokens: Iterator[Token], declared: Declared | None) -> None:
        if self._may_enter(row):
            self._read(tokens, declared.message if declared else None, row)
        else:
            _skip(token, tokens)

    def _nested(self, row: _Row, token: Token, schema: Schema | None) -> None:
        if self._may_enter(row):
            secret = _MAP_VALUE if schema and schema.is_map_entry and self._has_credential_key(token) else 0
            self._read(wire.tokens(self._data, token.start, token.end), schema, row, secret)

    def _has_credential_key(self, entry: Token) -> bool:
        return any(
            key.number == _MAP_KEY and is_credential_header((self._text(key) or "").lower())
            for key in wire.tokens(self._data, entry.start, entry.end)
        )

    def _declared_payload(self, row: _Row, token: Token, declared: Declared) -> None:
        try:
            if declared.message:
                self._nested(row, token, declared.message)
            elif declared.type in NUMERIC_WIRE_TYPES:
                numbers = wire.packed_numbers(self._data, token.start, token.end, NUMERIC_WIRE_TYPES[declared.type])
                row["value"] = [_declared_number(number, declared) for number in numbers]
            elif (text := self._text(token)) is not None:
                row["value"] = _shown(text)
            elif declared.type == "string":
                row["schema_error"] = "the string is not UTF-8"
        except LimitError:
            raise
        except WireError as error:
            self._fail(row, error)

    def _unknown_payload(self, row: _Row, token: Token) -> None:
        text = self._text(token)
        is_message = wire.is_message(self._data, token.start, token.end)
        row["candidates"] = ["text"] * (text is not None) + ["message"] * is_message
        if is_message and (text is None or _CONTROL.search(self._data, token.start, token.end) or text[0] == "\n"):
            del text  # Or every level of nesting would hold a copy.
            self._nested(row, token, None)
            return
        row["candidates"] += _packed_candidates(self._data[token.start : token.end])
        if text is not None:
            row["text"] = _shown(text)

    def _text(self, token: Token) -> str | None:
        try:
            return self._data[token.start : token.end].decode()
        except UnicodeDecodeError:
            return None


def _shown(text: str) -> str:
    return masked_text(without_userinfo(text))


def _skip(token: Token, tokens: Iterator[Token]) -> None:
    """Pass over the group that the token opens, if it opens one."""
    depth = int(token.wire_type == GROUP)
    while depth:
        depth += {GROUP: 1, END_GROUP: -1}.get(next(tokens).wire_type, 0)


def _fits(declared: Declared, wire_type: int) -> bool:
    if declared.type in NUMERIC_WIRE_TYPES:
        return wire_type == NUMERIC_WIRE_TYPES[declared.type] or (declared.repeated and wire_type == DELIMITED)
    return wire_type == (GROUP if declared.type == "group" else DELIMITED)


def _number(token: Token, declared: Declared | None) -> _Row:
    if declared:
        return {"unsigned": token.value, "value": _declared_number(token.value, declared)}
    return {"unsigned": token.value, "readings": candidate_readings(token.value, token.wire_type)}


def _declared_number(value: int, declared: Declared) -> Json:
    number = reading(value, declared.type)
    return declared.enum_names.get(number, number)


def _packed_candidates(payload: bytes) -> list[str]:
    """Names only: the numbers would spell out the bytes."""
    if not payload:
        return []
    fits = {
        "packed-varint": payload[-1] < 0x80 and not _OVERLONG_VARINT.search(payload),
        "packed-fixed32": len(payload) % 4 == 0,
        "packed-fixed64": len(payload) % 8 == 0,
    }
    return [name for name, holds in fits.items() if holds]
