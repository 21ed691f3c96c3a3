"""The data of one session. Sessions share what they have not changed, so a reset costs nothing."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, TypeAlias

from truetwin.environment.following import NO_RELATIONS, Relations
from truetwin.messages.state import Document, Entity
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import id_text
from truetwin.values.urls import canonical_path, decode_segment, trimmed_segments

Collection: TypeAlias = dict[str, Entity]
"""By id, in list order."""

_COUNTER = re.compile(r"[0-9]{1,30}|[0-9]{3}(?:-[0-9]{3})+")


class RefusedError(Exception):
    """The call cannot be answered faithfully. The message says why, and quotes no value."""


class Address(NamedTuple):
    """The collection that a path names, and the segment after it."""

    collection: str
    segment: str = ""

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(path: str, beyond_collection: int) -> "Address":
        segments = trimmed_segments(path)
        end = len(segments) - beyond_collection
        return Address(canonical_path(segments[:end]), segments[end] if beyond_collection else "")

    @property
    def id(self) -> str:
        return decode_segment(self.segment)


def number_in(value: Json) -> int | None:
    """The count that a value spells: a number, a digit string, or padded groups such as `000-012`."""
    if type(value) is str and _COUNTER.fullmatch(value):
        return int(value.replace("-", ""))
    return value if type(value) is int else None


class Column:
    """Every value that one field of one type has held."""

    def __init__(self) -> None:
        self.values: set[str | None] = set()
        self.highest: dict[str | None, int] = {}
        """By collection, and under None for the whole type."""

    def add(self, collection: str, value: Json) -> None:
        self.values.add(id_text(value))
        if (number := number_in(value)) is not None:
            for scope in (collection, None):
                self.highest[scope] = max(number, self.highest.get(scope, number))


class State:
    def __init__(
        self, entities: Iterable[Entity] = (), documents: Iterable[Document] = (), relations: Relations = NO_RELATIONS
    ) -> None:
        self.relations = relations
        self.guessed: frozenset[str] = frozenset()
        """The collections that hold something which only inference put there."""
        self._collections: dict[str, Collection] = {}
        self._documents = {Address.of(document.path, 0).collection: document for document in documents}
        self._paths: dict[str, dict[str, None]] = {}
        """By type, its collections."""
        self._origin: State | None = None
        self._own: set[str] | None = None
        """The collections that no other state shares; None while even the two tables are shared."""
        self._columns: dict[str, dict[str, Column]] = {}
        self.deleted: dict[tuple[str, str], Entity] = {}
        self.writes = 0
        self.size = sum(len(dumps(document.value)) for document in self._documents.values())
        for entity in entities:
            self.put(entity)

    def fork(self) -> "State":
        twin = State(relations=self.relations)
        twin.guessed, twin._paths = self.guessed, self._paths
        twin._collections, twin._documents, twin._origin = self._collections, self._documents, self._origin or self
        twin.deleted, twin.writes, twin.size = dict(self.deleted), self.writes, self.size
        self._own = None
        return twin

    def _unshare(self) -> set[str]:
        if self._own is None:
            self._collections, self._documents, self._own = dict(self._collections), dict(self._documents), set()
            self._paths = {name: dict(paths) for name, paths in self._paths.items()}
        return self._own

    def _writable(self, path: str) -> Collection:
        own = self._unshare()
        if path not in own:
            self._collections[path] = dict(self._collections.get(path, {}))
            own.add(path)
        return self._collections[path]

    def collection(self, path: str) -> Collection:
        return self._collections.get(path, {})

    def find(self, address: Address) -> Entity | None:
        """The id is tried decoded, then as written."""
        held = self.collection(address.collection)
        return held.get(address.id) or held.get(address.segment)

    def is_new(self, address: Address) -> bool:
        """Whether the entity was created in this session."""
        return self.find(address) is not None and self._origin is not None and self._origin.find(address) is None

    def is_complete(self, type_name: str, collection: str) -> bool:
        """Whether a collection that no recording listed can hold nothing but what the state holds."""
        return self.is_new(Address.of(collection, 2)) or type_name in self.relations.mirrored

    def _collections_of(self, type_name: str | None) -> Iterator[Collection]:
        paths = self._collections if type_name is None else self._paths.get(type_name, ())
        return (self._collections[path] for path in paths)

    def entities(self, type_name: str | None = None) -> Iterator[Entity]:
        return chain.from_iterable(held.values() for held in self._collections_of(type_name))

    def with_id(self, entity_id: str, type_name: str | None = None) -> list[Entity]:
        return [held[entity_id] for held in self._collections_of(type_name) if entity_id in held]

    def column(self, type_name: str, field: str) -> Column:
        """It covers the start of the session and deleted entities too, so that no value is handed out twice."""
        columns = self._columns.setdefault(type_name, {})
        if field not in columns:
            columns[field] = Column()
            at_start = self._origin.entities(type_name) if self._origin else ()
            for entity in chain(at_start, self.entities(type_name), self.deleted.values()):
                if entity.type == type_name:
                    columns[field].add(entity.collection, entity.fields.get(field))
        return columns[field]

    def put(self, entity: Entity, position: int | None = None) -> None:
        """Store an entity at a position; by default where it was, or last."""
        held = self._writable(entity.collection)
        self._paths.setdefault(entity.type, {})[entity.collection] = None
        old = held.get(entity.id)
        self.size += len(dumps(entity.fields)) - (len(dumps(old.fields)) if old else 0)
        if position is not None:
            held.pop(entity.id, None)
        held[entity.id] = entity
        if position is not None and position < len(held) - 1:
            order = list(held.items())
            order.insert(position, order.pop())
            self._collections[entity.collection] = dict(order)
        self.deleted.pop((entity.collection, entity.id), None)
        for field, column in self._columns.get(entity.type, {}).items():
            column.add(entity.collection, entity.fields.get(field))

    def remove(self, entity: Entity) -> None:
        if self._writable(entity.collection).pop(entity.id, None):
            self.deleted[entity.collection, entity.id] = entity

    def reorder(self, path: str, ids: Iterable[str]) -> None:
        """Put these entities first, in this order."""
        held = self._writable(path)
        self._collections[path] = {key: held[key] for key in ids if key in held} | held

    def document(self, path: str) -> Document | None:
        return self._documents.get(Address.of(path, 0).collection)

    def documents(self) -> Iterable[Document]:
        return self._documents.values()

    def put_document(self, document: Document) -> None:
        self._unshare()
        old = self.document(document.path)
        self.size += len(dumps(document.value)) - (len(dumps(old.value)) if old else 0)
        self._documents[Address.of(document.path, 0).collection] = document
