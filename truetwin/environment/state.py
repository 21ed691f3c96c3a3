"""An episode's state: a store that knows its size."""

from collections.abc import Iterable

from truetwin.environment.language.store import Row, Store
from truetwin.values.jsonvalue import dumps

MAX_STATE_BYTES = 32 * 1024 * 1024


class State(Store):
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.size = 0
        """The length of its rows as JSON, and of whatever else a caller adds to it."""
        self.salt = ""
        """Added to the seed of fresh values."""
        super().__init__(rows)

    def fork(self) -> "State":
        other = State()
        vars(other).update(vars(super().fork()), size=self.size, salt=self.salt)
        return other

    def put(self, row: Row) -> None:
        self.size += _size_of(row) - _size_of(self.current(row))
        super().put(row)

    def remove(self, row: Row) -> None:
        self.size -= _size_of(self.current(row))
        super().remove(row)


def _size_of(row: Row | None) -> int:
    return len(dumps(row.fields)) if row else 0
