"""An episode's entities. Each fact is held once, and a fork shares whatever neither side has changed."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Self

from truetwin.environment.language.tables import Overlay, Row as Row, Scope, Table, texts_of as texts_of
from truetwin.messages.calls import Answer


class Store:
    """Rows are kept in the order in which they were made.

    A change replaces an attribute and never alters its value, so a fork copies only the attributes.
    """

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        by_type: dict[str, dict[int, Row]] = {}
        for row in rows:
            by_type.setdefault(row.type, {})[row.serial] = row
        self._tables = {type_name: Table(Overlay(own)) for type_name, own in by_type.items()}
        self._last_serial = max([0, *map(max, by_type.values())])
        self.writes = 0
        self.highest: Overlay[str, int] = Overlay({})
        """The last number that each sequence gave, so that a deleted entity's is not given again."""
        self.doubted: frozenset[str] = frozenset()
        """The types that gained or lost rows by a guess."""
        self.deleted: Overlay[tuple[str, str], bool] = Overlay({})
        """The type and each key of what this episode deleted: these are surely gone."""
        self.answered: Overlay[Hashable, Answer] = Overlay({})
        """By idempotency key."""

    def fork(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__.copy()
        return other

    def __iter__(self) -> Iterator[Row]:
        return (row for table in self._tables.values() for row in table)

    def rows(self, type_name: str) -> list[Row]:
        return list(self._tables.get(type_name, ()))

    def first(self, type_name: str) -> Row | None:
        return self._tables[type_name].first() if type_name in self._tables else None

    def current(self, row: Row) -> Row | None:
        return self._tables[row.type].get(row.serial) if row.type in self._tables else None

    def holding(self, type_name: str, field: str, text: str) -> list[Row]:
        """The rows whose stored field is this key, or lists it."""
        return self._tables[type_name].holding(field, text) if type_name in self._tables else []

    def highest_held(self, type_name: str, field: str, scope: Scope = ()) -> int | None:
        return self._tables[type_name].highest(field, scope) if type_name in self._tables else None

    def new_row(self, type_name: str) -> Row:
        """An empty row, which is not yet held."""
        self._last_serial += 1
        return Row(type_name, self._last_serial, {})

    def put(self, row: Row) -> None:
        self._change(row.type, row.serial, row)
        self._last_serial = max(self._last_serial, row.serial)

    def remove(self, row: Row) -> None:
        self._change(row.type, row.serial, None)

    def note_deleted(self, type_name: str, text: str) -> None:
        self.deleted = self.deleted.changed((type_name, text), True)

    def note_answered(self, key: Hashable, answer: Answer) -> None:
        self.answered = self.answered.changed(key, answer)

    def _change(self, type_name: str, serial: int, row: Row | None) -> None:
        table = self._tables.get(type_name) or Table(Overlay({}))
        self._tables = self._tables | {type_name: table.changed(serial, row)}
