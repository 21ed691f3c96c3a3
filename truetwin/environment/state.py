"""An episode's state: a store that knows its size."""

from collections.abc import Hashable, Iterable

from truetwin.environment.language.store import Row, Store
from truetwin.messages.calls import Answer
from truetwin.values.jsonvalue import dumps

MAX_STATE_BYTES = 32 * 1024 * 1024


class EpisodeStore(Store):
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        super().__init__(rows)
        self.size = sum(map(_size_of, self))
        """The length of its rows as JSON, of its deleted keys and of the answers that it remembers."""
        self.salt = ""
        """Added to the seed of fresh values."""
        self.documents: dict[str, str] = {}
        """The GraphQL documents that a client has persisted, by their hashes. It is replaced, and never changed."""

    def put(self, row: Row) -> None:
        self.size += _size_of(row) - _size_of(self.current(row))
        super().put(row)

    def remove(self, row: Row) -> None:
        self.size -= _size_of(self.current(row))
        super().remove(row)

    def note_deleted(self, type_name: str, text: str) -> None:
        if not self.deleted.get((type_name, text)):
            self.size += len(text)
        super().note_deleted(type_name, text)

    def note_answered(self, key: Hashable, answer: Answer) -> None:
        self.size += len(answer.response.body.text)
        super().note_answered(key, answer)


def _size_of(row: Row | None) -> int:
    return len(dumps(row.fields)) if row else 0
