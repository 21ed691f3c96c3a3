"""Rules that take a field's value from another entity, or from where the entity lies."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import ClassVar, Self

from truetwin.environment.relations import items_of, key_of
from truetwin.environment.rules.base import MAX_PEERS, Explainer, FieldRule, Kind, Write
from truetwin.environment.rules.sent import Echo, FromMember
from truetwin.environment.rules.strings import Spelled, is_generated, readings
from truetwin.environment.state import Address, RefusedError
from truetwin.messages.composed import Part, compose
from truetwin.values.clocks import clock_of
from truetwin.values.jsonvalue import Json, is_empty, same
from truetwin.values.names import id_text, noun_of
from truetwin.values.pointers import ABSENT
from truetwin.values.urls import segments_of


def _ids_of(value: Json, key: str) -> list[str | None]:
    return [id_text(key_of(it, key)) for it in items_of(value)]


def steady(value: Json, write: Write) -> Json:
    """A copy without what the write itself may have changed in its source: clocks, and the counts of children."""
    if type(value) is list:
        return [steady(item, write) for item in value]
    kept = write.state.relations.maintained_fields
    return {k: it for k, it in value.items() if k not in kept and not clock_of(it, k)} if type(value) is dict else value


class Reference(FromMember, frozen=True, kw_only=True, tag="reference"):
    """Fields of the entity that a member names, or a list of them for a list of names."""

    type: str
    fields: tuple[str, ...]
    many: bool = False
    key: str | None = None
    """The field by which the member names it, if that is not its id."""

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        value = write.after(name)
        copy: Json = next(iter(items_of(value)), None)
        for member, sent in write.members.items() if type(copy) is dict and copy else ():
            named = next(iter(_ids_of(sent, "id")), None)
            many = type(value) is list
            for entity in write.state.with_id(named) if named and many == (type(sent) is list) else ():
                yield cls(member, type=entity.type, fields=tuple(copy), many=many)
            # Named otherwise, it may be of a type that no route lists, and known only from copies.
            for key in (
                (it for it in copy if named and id_text(copy[it]) == named) if noun_of(member) == noun_of(name) else ()
            ):
                yield cls(member, type="", fields=tuple(copy), many=many, key=key)

    def convert(self, name: str, value: Json, write: Write) -> Json:
        if is_empty(value):
            return value
        if self.key is None and self.many != (type(value) is list):
            raise RefusedError(f"The member {self.member!r} must be {'a list of ids' if self.many else 'an id'}.")
        held, ids = write.before.get(name), _ids_of(value, self.key or "id")
        if held and _ids_of(held, self.key or "id") == ids:
            return held
        copies = [self._copy(key or "", write) for key in ids]
        return copies if self.many else copies[0]

    def _sources(self, key: str, write: Write) -> Sequence[Mapping[str, Json]]:
        if self.key is None:
            return [it.fields for it in write.state.with_id(key, self.type)]
        held = (
            it
            for entity in write.state.entities()
            for value in (entity.fields, *entity.fields.values())
            for it in items_of(value)
        )
        fitting = (
            it for it in held if type(it) is dict and id_text(it.get(self.key)) == key and it.keys() >= set(self.fields)
        )
        return list(islice(fitting, 1))

    def _copy(self, key: str, write: Write) -> Json:
        found = self._sources(key, write)
        if len(found) != 1:
            held = "holds in several collections" if found else "does not hold"
            raise RefusedError(f"The member {self.member!r} names an entity that the environment {held}.")
        return {field: found[0][field] for field in self.fields if field in found[0]}

    def explains(self, name: str, write: Write) -> bool:
        if self.member not in write.members:
            return super().explains(name, write)
        return same(steady(self.apply(name, write), write), steady(write.after(name), write))


class LookedUp(FromMember, frozen=True, kw_only=True, tag="looked-up"):
    """One field of the entity that a member names by id, as `author_name` goes with `author_id`."""

    type: str
    field: str

    @classmethod
    def candidates(cls, name: str, write: Write) -> Iterator[Self]:
        value = write.after(name)
        for member, sent in write.members.items() if type(value) is str and value else ():
            for entity in write.state.with_id(id_text(sent) or "") if noun_of(name).startswith(noun_of(member)) else ():
                fields = (field for field, held in entity.fields.items() if held == value != sent)
                yield from (cls(member, type=entity.type, field=field) for field in fields)

    def convert(self, name: str, value: Json, write: Write) -> Json:
        for entity in write.state.with_id(id_text(value) or "", self.type):
            return entity.fields.get(self.field)
        if value is None:
            return None
        raise RefusedError(f"The member {self.member!r} names an entity that the environment does not hold.")


class ParentCopy(FieldRule, frozen=True, tag="parent-copy"):
    """An object that repeats fields of the entity under whose path the new one is made."""

    kinds: ClassVar[tuple[Kind, ...]] = ("create",)

    value: Json
    fields: tuple[str, ...]

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        value, parent = writes[0].after(name), writes[0].state.find(Address.of(writes[0].collection, 2))
        if type(value) is dict and parent:
            fields = tuple(key for key, it in value.items() if same(it, parent.fields.get(key, ABSENT)))
            if len(fields) > 1 and 2 * len(fields) > len(value) and all(value[it] for it in fields[:2]):
                yield cls(value, fields)

    def apply(self, name: str, write: Write) -> Json:
        parent = write.state.find(Address.of(write.collection, 2))
        if parent is None:
            raise RefusedError(f"The environment does not hold the parent that {name!r} repeats.")
        return self.value | {key: parent.fields[key] for key in self.fields if key in parent.fields}


def _located(fields: Mapping[str, Json], collection: str) -> dict[str, Json]:
    return {**fields, **{f"/{index}": segment for index, segment in enumerate(segments_of(collection))}}


class Located(Spelled, frozen=True, tag="located"):
    """A link around the path's parameters, and any generated or sent value, as all the type's entities spell it."""

    kinds: ClassVar[tuple[Kind, ...]] = ("create",)

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        first, text = writes[0], writes[0].after(name)
        peers = [it for it in islice(first.state.entities(first.type), MAX_PEERS) if name in it.fields]
        if type(text) is not str or "/" not in text or not peers or not first.own_collection:
            return
        sources: Iterable[str] = (
            *(f"/{index}" for index in first.path),
            *(field for field, rule in explain.ruled.items() if is_generated(rule) or isinstance(rule, Echo)),
        )
        fitting = [
            parts
            for parts in readings(text, [Part(field=it) for it in sources], _located(first.fields, first.collection))
            if all(compose(parts, _located(it.fields, it.collection)) == it.fields[name] for it in peers)
        ]
        best = max(fitting, key=lambda parts: sum((it.field or "").startswith("/") for it in parts), default=())
        if any((it.field or "").startswith("/") for it in best):
            yield cls(best)

    def sources(self, write: Write) -> Mapping[str, Json]:
        return _located(write.fields, write.collection)
