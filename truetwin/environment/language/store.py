"""An episode's entities. Each fact is held once, and a fork shares whatever neither side has changed."""

from collections.abc import Hashable, Iterable, Iterator

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json, is_scalar
from truetwin.values.names import id_text


class Row(Frozen, frozen=True):
    """One entity. A field that refers to another holds that one's key; a computed field is left out."""

    type: str
    serial: int
    """Tells it from the other rows of its type, whatever becomes of its key."""
    fields: dict[str, Json]
    guessed: frozenset[str] = frozenset()


def texts_of(value: Json) -> list[str]:
    """The keys that a value stands for, so that 7, "7" and [7] are found alike."""
    items = value if type(value) is list else [value]
    return [text for item in items if is_scalar(item) and (text := id_text(item)) is not None]


class _Table:
    def __init__(self, rows: dict[int, Row], indexes: dict[str, dict[str, tuple[int, ...]]]) -> None:
        self.rows, self.indexes = rows, indexes

    def copy(self) -> "_Table":
        return _Table(dict(self.rows), {field: dict(index) for field, index in list(self.indexes.items())})

    def index(self, field: str) -> dict[str, tuple[int, ...]]:
        if field not in self.indexes:
            serials: dict[str, list[int]] = {}
            for row in self.rows.values():
                for text in dict.fromkeys(texts_of(row.fields.get(field))):
                    serials.setdefault(text, []).append(row.serial)
            self.indexes[field] = {text: tuple(found) for text, found in serials.items()}
        return self.indexes[field]

    def reindex(self, serial: int, old: dict[str, Json], new: dict[str, Json]) -> None:
        for field, index in self.indexes.items():
            before, after = set(texts_of(old.get(field))), set(texts_of(new.get(field)))
            for text in before - after:
                index[text] = tuple(other for other in index[text] if other != serial)
            for text in after - before:
                index[text] = tuple(sorted((*index.get(text, ()), serial)))


class Store:
    """Rows are kept in the order of their serials, which is the order in which they were made."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._tables: dict[str, _Table] = {}
        self._owned: set[str] = set()
        self._last_serial = 0
        self.writes = 0
        self.highest: dict[str, int] = {}
        """The last number that each sequence gave, so that a deleted entity's is not given again."""
        self.doubted: frozenset[str] = frozenset()
        """The types that gained or lost rows by a guess."""
        self.deleted: frozenset[tuple[str, str]] = frozenset()
        """The type and each key of what this episode deleted: these are surely gone."""
        self.answered: dict[Hashable, Json] = {}
        """By idempotency key."""
        for row in rows:
            self.put(row)

    def fork(self) -> "Store":
        other = Store()
        other._tables, other._last_serial = dict(self._tables), self._last_serial
        other.writes, other.doubted, other.deleted = self.writes, self.doubted, self.deleted
        other.highest, other.answered = dict(self.highest), dict(self.answered)
        self._owned = set()
        return other

    def __iter__(self) -> Iterator[Row]:
        return (row for table in self._tables.values() for row in table.rows.values())

    def rows(self, type_name: str) -> list[Row]:
        return list(self._tables[type_name].rows.values()) if type_name in self._tables else []

    def first(self, type_name: str) -> Row | None:
        return next(iter(self._tables[type_name].rows.values()), None) if type_name in self._tables else None

    def current(self, row: Row) -> Row | None:
        return self._tables[row.type].rows.get(row.serial) if row.type in self._tables else None

    def holding(self, type_name: str, field: str, text: str) -> list[Row]:
        """The rows whose stored field is this key, or lists it."""
        table = self._tables.get(type_name)
        return [table.rows[serial] for serial in table.index(field).get(text, ())] if table else []

    def new_row(self, type_name: str) -> Row:
        """An empty row, which is not yet held."""
        self._last_serial += 1
        return Row(type_name, self._last_serial, {})

    def put(self, row: Row) -> None:
        table = self._writable(row.type)
        old = table.rows.get(row.serial)
        table.rows[row.serial] = row
        table.reindex(row.serial, old.fields if old else {}, row.fields)
        self._last_serial = max(self._last_serial, row.serial)

    def remove(self, row: Row) -> None:
        table = self._writable(row.type)
        if old := table.rows.pop(row.serial, None):
            table.reindex(row.serial, old.fields, {})

    def _writable(self, type_name: str) -> _Table:
        if type_name not in self._owned:
            shared = self._tables.get(type_name)
            self._tables[type_name] = shared.copy() if shared else _Table({}, {})
            self._owned.add(type_name)
        return self._tables[type_name]
