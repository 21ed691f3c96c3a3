"""Tables of rows that never change: a write gives a new version, which shares the rows that it leaves alone."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from math import isqrt
from operator import attrgetter
from typing import Generic, TypeAlias, TypeVar

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

Scope: TypeAlias = tuple[tuple[str, str], ...]
"""Stored fields, and the key that each must hold."""

_FEW_CHANGES = 128
"""Copying so many takes about a microsecond, and most episodes end before they have made them."""


class Row(Frozen, frozen=True):
    """One entity. A field that refers to another holds that one's key; a computed field is left out."""

    type: str
    serial: int
    """Tells it from the other rows of its type, whatever becomes of its key."""
    fields: dict[str, Json]
    guessed: frozenset[str] = frozenset()


def texts_of(value: Json) -> list[str]:
    """The keys that a value stands for, so that 7, "7" and [7] are found alike."""
    if type(value) is list:
        return [text for text in map(id_text, value) if text is not None]
    text = id_text(value)
    return [] if text is None else [text]


def numbers_in(row: Row, field: str) -> list[int]:
    return [int(text) for text in texts_of(row.fields.get(field)) if text.isdecimal()]


class Overlay(Generic[_Key, _Value]):
    """An immutable, ordered mapping: a base that its versions share, and a few changes, in which None removes a key."""

    __slots__ = ("base", "changes")

    def __init__(self, base: Mapping[_Key, _Value], changes: dict[_Key, _Value | None] | None = None) -> None:
        self.base, self.changes = base, changes or {}

    def get(self, key: _Key) -> _Value | None:
        return self.changes[key] if key in self.changes else self.base.get(key)

    def merged(self) -> Mapping[_Key, _Value]:
        if not self.changes:
            return self.base
        merged = dict(self.base)
        for key, value in self.changes.items():
            if value is None:
                del merged[key]
            else:
                merged[key] = value
        return merged

    @property
    def is_full(self) -> bool:
        """Every write copies the changes, and a merge copies the base. The sum is least near the base's square root."""
        return len(self.changes) > _FEW_CHANGES + isqrt(len(self.base))

    def changed(self, key: _Key, value: _Value | None) -> "Overlay[_Key, _Value]":
        base, changes = (self.merged(), {}) if self.is_full else (self.base, self.changes.copy())
        if value is None and key not in base:
            changes.pop(key, None)
        else:
            changes[key] = value
        return Overlay(base, changes)


_RowsByKey: TypeAlias = dict[str, tuple[Row, ...]]
"""For one field, the rows that hold each key, by serial."""

_serial_of = attrgetter("serial")


def _index_of(rows: Iterable[Row | None], field: str) -> _RowsByKey:
    holders: dict[str, list[Row]] = {}
    for row in sorted(filter(None, rows), key=_serial_of):
        for text in dict.fromkeys(texts_of(row.fields.get(field))):
            holders.setdefault(text, []).append(row)
    return {text: tuple(found) for text, found in holders.items()}


def _reindexed(index: _RowsByKey, field: str, old: Row | None, new: Row | None) -> _RowsByKey:
    index = index.copy()
    if old:
        for text in set(texts_of(old.fields.get(field))):
            if others := tuple([row for row in index.pop(text) if row is not old]):
                index[text] = others
    if new:
        for text in set(texts_of(new.fields.get(field))):
            index[text] = tuple(sorted((*index.get(text, ()), new), key=_serial_of))
    return index


def _numbers_within(rows: Iterable[Row], field: str, scope: Scope) -> Iterator[tuple[int, int]]:
    """Each with its row's serial."""
    for row in rows:
        if all(text in texts_of(row.fields.get(name)) for name, text in scope):
            yield from ((number, row.serial) for number in numbers_in(row, field))


class _BaseLookups:
    """What is worked out from a table's base, once for all the versions that share it."""

    def __init__(self) -> None:
        self.indexes: dict[str, _RowsByKey] = {}
        self.numbers: dict[tuple[str, Scope], list[tuple[int, int]]] = {}
        """For a field within a scope, each number with its row's serial, highest first."""


class Table:
    """The rows of one type, in the order in which they were made.

    A lookup is built when first needed, and stored only when whole. Threads that race to build one get equal results.
    """

    __slots__ = ("_change_indexes", "_lookups", "_rows")

    def __init__(self, rows: Overlay[int, Row], lookups: _BaseLookups | None = None) -> None:
        self._rows, self._lookups = rows, lookups or _BaseLookups()
        self._change_indexes: dict[str, _RowsByKey] = {}

    def __reduce__(self) -> tuple[type, tuple[Overlay[int, Row]]]:
        """Without the lookups, to which another thread may be adding."""
        return Table, (self._rows,)

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows.merged().values())

    def get(self, serial: int) -> Row | None:
        return self._rows.get(serial)

    def first(self) -> Row | None:
        in_base = filter(None, map(self._rows.get, self._rows.base))
        return next(in_base, None) or next(filter(None, self._rows.changes.values()), None)

    def _base_index(self, field: str) -> _RowsByKey:
        indexes = self._lookups.indexes
        if field not in indexes:
            indexes[field] = _index_of(self._rows.base.values(), field)
        return indexes[field]

    def holding(self, field: str, text: str) -> list[Row]:
        rows, changes = self._base_index(field).get(text, ()), self._rows.changes
        if not changes:
            return list(rows)
        if field not in self._change_indexes:
            self._change_indexes[field] = _index_of(changes.values(), field)
        unchanged = [row for row in rows if row.serial not in changes]
        changed = self._change_indexes[field].get(text)
        return sorted((*unchanged, *changed), key=_serial_of) if changed else unchanged

    def _base_numbers(self, field: str, scope: Scope) -> list[tuple[int, int]]:
        numbers = self._lookups.numbers.get((field, scope))
        if numbers is None:
            rows = self._base_index(scope[0][0]).get(scope[0][1], ()) if scope else self._rows.base.values()
            numbers = sorted(_numbers_within(rows, field, scope), reverse=True)
            if numbers:  # Calls can name any number of empty scopes.
                self._lookups.numbers[field, scope] = numbers
        return numbers

    def highest(self, field: str, scope: Scope) -> int | None:
        """The highest whole number that a row within the scope holds in the field."""
        changes = self._rows.changes
        candidates = [number for number, _ in _numbers_within(filter(None, changes.values()), field, scope)]
        for number, serial in self._base_numbers(field, scope):
            if serial not in changes:
                candidates.append(number)
                break
        return max(candidates, default=None)

    def changed(self, serial: int, row: Row | None) -> "Table":
        """With this row under the serial, or with none."""
        if self._rows.is_full:
            return self._merged().changed(serial, row)
        table, old = Table(self._rows.changed(serial, row), self._lookups), self._rows.changes.get(serial)
        for field, index in self._change_indexes.copy().items():
            table._change_indexes[field] = _reindexed(index, field, old, row)
        return table

    def _merged(self) -> "Table":
        """The same rows as one base. Its indexes are mended, which costs far less than building them again."""
        base, changes = self._rows.base, self._rows.changes
        table = Table(Overlay(self._rows.merged()))
        touched = [row for serial, new in changes.items() for row in (base.get(serial), new) if row]
        for field, index in self._lookups.indexes.copy().items():
            mended = table._lookups.indexes[field] = index.copy()
            for text in {text for row in touched for text in texts_of(row.fields.get(field))}:
                mended[text] = tuple(self.holding(field, text))
                if not mended[text]:
                    del mended[text]
        return table
