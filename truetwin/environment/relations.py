"""The kinds of relation: what a write does to other entities."""

from collections.abc import Iterator, Mapping
from typing import Literal

from truetwin.environment.following import Change, Relation
from truetwin.environment.ordering import Order
from truetwin.environment.state import Address, State
from truetwin.messages.base import Frozen
from truetwin.messages.state import Entity
from truetwin.values.jsonvalue import Json, same
from truetwin.values.names import id_text
from truetwin.values.pointers import ABSENT, Place, value_at
from truetwin.values.urls import canonical_path, encode_segment


def _with(entity: Entity, fields: Mapping[str, Json]) -> Iterator[Change]:
    news = {name: value for name, value in fields.items() if not same(entity.fields.get(name, ABSENT), value)}
    if news:
        yield Change(entity, entity.with_fields(entity.fields | news))


def items_of(value: Json) -> list[Json]:
    return value if type(value) is list else [] if value is None or value is ABSENT else [value]


def key_of(item: Json, key: str) -> Json:
    """An item names an entity by being its key, or by being an object that has it."""
    return item.get(key) if type(item) is dict else item


class Link(Frozen, frozen=True, omit_defaults=True):
    """How a child names its parents: in a field, by id or by a copy, or else by lying under the parent's path."""

    child: str
    parent: str
    field: str | None = None
    key: str = "id"
    """The parent's field by which it is named."""

    def key_in(self, item: Json) -> str | None:
        return id_text(key_of(item, self.key))

    def names(self, child: Entity, parent: Entity) -> bool:
        if self.field is None:
            address = Address.of(child.collection, 2)
            return (address.collection, address.id) == (parent.collection, parent.id)
        key = id_text(parent.fields.get(self.key))
        return key is not None and any(self.key_in(it) == key for it in items_of(child.fields.get(self.field)))

    def children(self, parent: Entity, state: State) -> list[Entity]:
        return [child for child in state.entities(self.child) if self.names(child, parent)]

    def parents(self, child: Entity | None, state: State) -> list[Entity]:
        if child is None:
            return []
        if self.field is None:
            return [found] if (found := state.find(Address.of(child.collection, 2))) else []
        keys = filter(None, map(self.key_in, items_of(child.fields.get(self.field))))
        candidates = (state.with_id(key, self.parent) or state.entities(self.parent) for key in keys)
        return list(
            {(it.collection, it.id): it for held in candidates for it in held if self.names(child, it)}.values()
        )


class OfChildren(Relation, frozen=True):
    link: Link
    field: str

    @property
    def source(self) -> str:
        return self.link.child

    @property
    def maintains(self) -> tuple[str, str]:
        return self.link.parent, self.field

    def includes(self, child: Entity) -> bool:
        return True

    def updated(self, held: Json, child: Entity, joins: bool) -> Json:
        raise NotImplementedError

    def effects(self, change: Change, state: State) -> Iterator[Change]:
        """By what was gained and lost, since the state may not hold all of a parent's children."""
        old, new = (
            {
                (it.collection, it.id): it
                for it in self.link.parents(child if child and self.includes(child) else None, state)
            }
            for child in change[:2]
        )
        for key, parent in (old | new).items():
            if (key in old) != (key in new) and self.field in parent.fields:
                yield from _with(
                    parent, {self.field: self.updated(parent.fields[self.field], change.entity, key in new)}
                )


class Tally(OfChildren, frozen=True, tag="tally"):
    """A parent's count of its children, or of those with one value in a field."""

    where: tuple[str, Json] | None = None

    def includes(self, child: Entity) -> bool:
        return self.where is None or same(child.fields.get(self.where[0], ABSENT), self.where[1])

    def updated(self, held: Json, child: Entity, joins: bool) -> Json:
        return held + (1 if joins else -1) if type(held) is int else held


class Roster(OfChildren, frozen=True, tag="roster"):
    """A parent's list of its children: their ids, or these fields of each."""

    key: str = "id"
    fields: tuple[str, ...] = ()
    order: Literal["ascending", "descending", "last"] = "last"

    def updated(self, held: Json, child: Entity, joins: bool) -> Json:
        own = child.fields.get(self.key)
        items = [it for it in items_of(held) if key_of(it, self.key) != own]
        if joins:
            items.append(
                {name: child.fields[name] for name in self.fields if name in child.fields} if self.fields else own
            )
        if self.order == "last" or not all(type(key_of(it, self.key)) is int for it in items):
            return items
        return sorted(items, key=lambda it: key_of(it, self.key), reverse=self.order == "descending")


class OfParent(Relation, frozen=True):
    link: Link

    @property
    def source(self) -> str:
        return self.link.parent


class Copies(OfParent, frozen=True, tag="copies"):
    """The copies of a parent that its children embed, or one of its fields that they repeat."""

    repeated: tuple[str, str] | None = None
    """The child's field, and the parent's."""

    def effects(self, change: Change, state: State) -> Iterator[Change]:
        before, after, field = change.before, change.after, self.link.field or ""
        if before is None or after is None:
            return
        news = {name: it for name, it in after.fields.items() if not same(before.fields.get(name, it), it)}

        def refreshed(item: Json) -> Json:
            if type(item) is not dict or self.link.key_in(item) != id_text(before.fields.get(self.link.key)):
                return item
            return item | {name: it for name, it in news.items() if same(item.get(name, ABSENT), before.fields[name])}

        for child in self.link.children(before, state) if news else ():
            if self.repeated:
                yield from _with(child, {self.repeated[0]: after.fields.get(self.repeated[1])})
            else:
                held = child.fields[field]
                yield from _with(child, {field: list(map(refreshed, held)) if type(held) is list else refreshed(held)})


class OnDelete(OfParent, frozen=True, tag="on-delete"):
    """What becomes of a deleted parent's children."""

    action: Literal["cascade", "detach"]
    shown: bool = False
    """Whether the capture shows it. If not, it is an inference."""

    def effects(self, change: Change, state: State) -> Iterator[Change]:
        parent, field = change.entity, self.link.field or ""
        for child in self.link.children(parent, state) if change.after is None else ():
            held, key = child.fields.get(field), id_text(parent.fields.get(self.link.key))
            if self.action == "cascade":
                yield Change(child, None)
            else:
                left = [it for it in held if self.link.key_in(it) != key] if type(held) is list else None
                yield from _with(child, {field: left})


class Piece(Frozen, frozen=True, omit_defaults=True):
    """A segment of a path, taken from an entity: a value, or one segment of a link, counted from its end."""

    place: Place
    segment: int | None = None

    def of(self, fields: Mapping[str, Json]) -> str | None:
        text = id_text(value_at(fields, self.place))
        if text is None or self.segment is None:
            return text and encode_segment(text)
        segments = text.partition("#")[0].partition("?")[0].rstrip("/").split("/")
        return segments[self.segment] if len(segments) >= -self.segment else None


class Mirror(Relation, frozen=True, tag="mirror"):
    """Another type that shows the same entities under its own routes."""

    origin: str
    type: str
    id_field: str
    collection: tuple[str | Piece, ...]
    exhaustive: bool
    """Whether it shows all of them, and so a new one too."""
    insert: Order | None = None

    @property
    def source(self) -> str:
        return self.origin

    @property
    def fills(self) -> str | None:
        return self.type if self.exhaustive else None

    def image(self, entity: Entity) -> Entity | None:
        segments = [it if isinstance(it, str) else it.of(entity.fields) for it in self.collection]
        key = id_text(entity.fields.get(self.id_field))
        if key is None or None in segments:
            return None
        return Entity(self.type, canonical_path(filter(None, segments)), key, entity.fields)

    def effects(self, change: Change, state: State) -> Iterator[Change]:
        old, new = (entity and self.image(entity) for entity in change[:2])
        held = old and state.collection(old.collection).get(old.id)
        if old and held and new and (old.collection, old.id) == (new.collection, new.id):
            changed = (name for name in held.fields if not same(old.fields.get(name), new.fields.get(name)))
            # A value that a later change has replaced must not be passed on: the two would chase each other for ever.
            latest = state.collection(change.entity.collection).get(change.entity.id, change.entity).fields
            current = (it for it in changed if it in new.fields and same(new.fields[it], latest.get(it, ABSENT)))
            yield from _with(held, {name: new.fields[name] for name in current})
            return
        if held:
            yield Change(held, None)
        if new and (held or (self.exhaustive and not old)) and new.id not in state.collection(new.collection):
            others = (it.fields for it in state.collection(new.collection).values())
            yield Change(None, new, self.insert.position(new.fields, others) if self.insert else None)
