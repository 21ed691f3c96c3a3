"""What the capture shows of the things that a verb route is about: their ids, and where calls and answers hold them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from truetwin.environment.learning.timeline import Seen
from truetwin.environment.restatement import Head, Key, members_of
from truetwin.surface.verbs import Spelling
from truetwin.values.jsonvalue import Json
from truetwin.values.names import IDENTITY_NAMES, OWN_ID_NAMES, id_text, is_identifier_field, noun_of
from truetwin.values.pointers import Place, leaves, value_at
from truetwin.values.urls import query_pairs


class Sighting(NamedTuple):
    """An object in an answer that may be one of the noun's entities."""

    seen: Seen
    place: Place
    """Of the object, or of the list that holds it."""
    listed: bool
    entity: dict[str, Json]


class Proof(NamedTuple):
    """A key that every answer of a read repeats."""

    key: Key
    field: str
    head: str | None


def sightings_in(seen: Seen) -> Iterator[Sighting]:
    members: list[tuple[Place, Json]] = [((), seen.value)]
    members += [((name,), it) for name, it in seen.value.items()] if type(seen.value) is dict else []
    for place, member in members:
        listed = type(member) is list
        yield from (Sighting(seen, place, listed, it) for it in (member if listed else [member]) if type(it) is dict)


def keys_of(spelling: Spelling, calls: Sequence[Seen]) -> list[Key]:
    """The places at which every one of these calls sends a value that could be an id."""
    if spelling.key_index is not None:
        return [Key("path", (spelling.key_index,))]
    request = calls[0].request
    keys = [Key("query", (name,)) for name, _ in query_pairs(request.query)]
    keys += [
        Key("body", place)
        for place, _ in leaves(members_of(request))
        if 0 < len(place) <= 2 and all(type(token) is str for token in place)
    ]
    return [key for key in keys if all(key.value_in(seen.request) for seen in calls)]


def rank_of(name: str, noun: str) -> int:
    """How surely a field is the noun's id: 0 for `id` and `thing_id`, 1 for a `name`, 3 for another thing's id."""
    if name in OWN_ID_NAMES or (is_identifier_field(name) and noun.endswith(noun_of(name))):
        return 0
    return 1 if name in IDENTITY_NAMES else 3 if is_identifier_field(name) else 2


def prove_read(spelling: Spelling, calls: Sequence[Seen]) -> Proof | None:
    """A bare `get` must name the thing by its own id or name. After `by`, the route says which field it is."""
    proofs = [
        Proof(key, str(inner[-1]), str(inner[0]) if len(inner) > 1 else None)
        for key in keys_of(spelling, calls)
        for found in sightings_in(calls[0])
        if not found.listed
        for inner, _ in leaves(found.entity)
        if len(inner) <= 1 + len(found.place) and all(type(token) is str for token in inner)
        if len(found.entity) > 1 and (len(inner) == 1 or not _has_an_id(found.entity, spelling.noun))
        if all(id_text(value_at(it.value, (*found.place, *inner))) == key.value_in(it.request) for it in calls)
        if rank_of(str(inner[-1]), spelling.noun) < 2 or "by" in spelling.verb or spelling.verb == ("lookup",)
    ]
    return min(
        proofs, key=lambda it: (bool(it.head), rank_of(it.field, spelling.noun), it.field != it.key.name), default=None
    )


def _has_an_id(entity: Json, noun: str) -> bool:
    return any(rank_of(name, noun) < 2 for name in entity)


class Noun:
    """`shown` are the reads that would show its entities, and `proofs` those of its reads by id."""

    def __init__(self, name: str, shown: Sequence[Seen], proofs: Sequence[Proof]) -> None:
        self.name = name
        self._sightings = [it for seen in shown for it in sightings_in(seen)]
        self._proof = min(proofs, key=lambda it: rank_of(it.field, name), default=None)
        self.head = self._head(self._proof.head) if self._proof and self._proof.head else None
        fields = dict.fromkeys(field for it in self._sightings for field in it.entity if rank_of(field, name) < 2)
        self.id_field = self._proof.field if self._proof else min(fields, key=lambda it: rank_of(it, name), default="")

    def _head(self, member: str) -> Head | None:
        """None if a field of the head is a field beside it too."""
        entities = [it.entity for it in self._sightings if type(it.entity.get(member)) is dict]
        fields = dict.fromkeys(name for entity in entities for name in entity[member])
        return Head(member, tuple(fields)) if all(fields.keys().isdisjoint(it) for it in entities) else None

    def id_of(self, sighting: Sighting) -> str | None:
        return id_text((self.head.flat(sighting.entity) if self.head else sighting.entity).get(self.id_field))

    @cached_property
    def by_id(self) -> dict[str, list[Sighting]]:
        found: dict[str, list[Sighting]] = {}
        for sighting in self._sightings:
            if key := self.id_of(sighting):
                found.setdefault(key, []).append(sighting)
        return found

    def key_of(self, spelling: Spelling, calls: Sequence[Seen], created: set[str]) -> Key | None:
        """The member that is named for the noun or its id, and that only ever held ids which answers give."""
        names = (self.id_field, *OWN_ID_NAMES, self._proof.key.name if self._proof else "")
        for key in keys_of(spelling, calls):
            named = key.name in names or noun_of(key.name) == self.name or rank_of(key.name, self.name) == 0
            own = len(key.place) == 1 or noun_of(str(key.place[0])) in (self.name, "data", "input", "param")
            values = (key.value_in(seen.request) for seen in calls)
            if named and own and all(value in self.by_id or value in created for value in values):
                return key
        return None
