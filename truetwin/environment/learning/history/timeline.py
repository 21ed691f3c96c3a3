"""One pass over the calls, which says what entities there were, what each call showed of them, and what it did to them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import takewhile
from typing import Literal, NamedTuple

from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.recording.calls import RESULTS, Endpoint, Recorded, Variant
from truetwin.environment.learning.types.addresses import Addresses
from truetwin.environment.learning.types.arguments import Address
from truetwin.environment.learning.types.layout import QUERY_FIELD, Layout, Layouts, plain_name, scope_name
from truetwin.environment.learning.types.sites import Kind, Occurrence, Site, is_word_like
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, dumps, is_blank, same
from truetwin.values.names import id_text, words_of
from truetwin.values.pointers import ABSENT, Place, last_name, leaves, value_at
from truetwin.values.urls import decode_segment

MISSING_STATUSES = (400, 403, 404, 410)
SAMPLED_ENTITIES = 200
"""Of one type, where a rule is tested on each. More cost time, and seldom refute what these let stand."""
_MAX_RECEIPT_DEPTH = 6
_MAX_KEY_DIGITS = 29
_MIN_AGREEMENT = 0.9
"""Of the fields of two objects with one key under different parents, for them to be one entity."""
_MIN_ECHOED = 0.5
"""Of what a create sent, in the entity that it is taken to have made. The application may respell the rest."""


class Observation(NamedTuple):
    call: Recorded
    layout: Layout | None
    """None for what the call's arguments tell."""
    fields: dict[str, Json]


@dataclass(eq=False)
class ObservedEntity:
    kind: Kind
    capture: int
    serial: int
    first: Recorded
    sightings: list[Observation] = field(default_factory=list)
    latest: dict[str, Json] = field(default_factory=dict)
    creator: Recorded | None = None
    deleter: Recorded | None = None
    missed: Recorded | None = None
    """The first call that did not find it, after the last that did."""


@dataclass
class Deed:
    """What one call was about."""

    subjects: dict[str, list[ObservedEntity]] = field(default_factory=dict)
    """By the name of the address."""
    shown: list[ObservedEntity] = field(default_factory=list)
    """At the answer's main site, in order."""
    created: list[ObservedEntity] = field(default_factory=list)
    effect: Literal["none", "create", "update", "delete"] = "none"


def query_key(parameters: dict[str, Json]) -> str:
    return dumps(dict(sorted(parameters.items())))


class Timeline:
    def __init__(
        self, calls: list[Recorded], layouts: Layouts, main: dict[tuple[Endpoint, Variant], Site], addresses: Addresses
    ) -> None:
        self.main, self.layouts, self.addresses = main, layouts, addresses
        self.entities: list[ObservedEntity] = []
        self.deeds: dict[Recorded, Deed] = {}
        self.scoped: defaultdict[Kind, set[str]] = defaultdict(set)
        """The hidden fields that tell two entities with one key apart."""
        self._holding: defaultdict[tuple[int, Kind, str, str | None], list[ObservedEntity]] = defaultdict(list)
        self._absent: set[tuple[int, Kind, str | None]] = set()
        self._listed: set[tuple[int, Kind]] = set()
        self._shown: defaultdict[Recorded, list[tuple[Layout, Occurrence]]] = defaultdict(list)
        self._lookups = addresses.lookup_fields()
        for layout in layouts.of.values():
            self._lookups[layout.kind].update(layout.site.key)
            for occurrence in layout.site.occurrences:
                self._shown[occurrence.call].append((layout, occurrence))
        self._key_names = {name for layout in layouts.of.values() for name in layout.kind.key[:1]}
        for call in calls:
            self.deeds[call] = self._take(call)
        self._find_silent_creations()

    def _take(self, call: Recorded) -> Deed:
        deed, endpoint = Deed(), call.endpoint
        addresses = self.addresses.of[endpoint]
        if not call.ok:
            self._note_missing(call, addresses, deed)
            return deed
        main = self.main.get((endpoint, call.variant))
        own = next((address for address in addresses if address.name == "self"), None)
        for address in addresses:
            if address is not own or not main or main.kind is not own.kind or main.is_list:
                deed.subjects[address.name] = self._named(call, address)
        for layout, occurrence in self._shown.get(call, ()):
            is_main = layout.site is main
            fields = self._fields(layout, occurrence)
            if own and layout.site.is_part:
                named = (own.values(call) or [{}])[0]
                fields = {name: self._typed(own.kind, name, value) for name, value in named.items()} | fields
            elif is_main and not self.addresses.unlinks(endpoint):
                fields |= self._scope(call, layout.kind, own if not layout.site.is_list else None)
            renamed = self._renamed(call, own, layout) if is_main else None
            if renamed:
                self._see(renamed, Observation(call, layout, fields))
            entity = renamed or self._entity(call, layout.kind, fields, layout)
            if is_main:
                deed.shown.append(entity)
        if own and "self" not in deed.subjects:
            deed.subjects["self"] = deed.shown[:1]
        if main and main.kind and main.is_list and not call.parameters:
            self._listed.add((call.capture, main.kind))
        if endpoint.is_write:
            self._classify(call, deed, own)
        elif part := self.addresses.parts.get(endpoint):
            for entity in deed.subjects["self"]:
                self._see(entity, Observation(call, None, {part: call.value.get("body", ABSENT)}))
        return deed

    def _named(self, call: Recorded, address: Address) -> list[ObservedEntity]:
        """A call that takes a list of keys may pass over those that name nothing, so it proves no entity."""
        named = address.values(call)
        if address.fields and type(value_at(call.arguments, address.fields[0][1])) is list:
            named = [fields for fields in named if self._known(call, address.kind, fields, None)]
        return [self._entity(call, address.kind, fields) for fields in named]

    def _renamed(self, call: Recorded, own: Address | None, layout: Layout) -> ObservedEntity | None:
        """The entity that an update names, whatever key its answer shows."""
        if (
            not own
            or own.kind is not layout.kind
            or layout.site.is_list
            or not (call.endpoint.tool.method in ("PUT", "PATCH") or call.endpoint.named_steps)
        ):
            return None
        found = (self._known(call, own.kind, named, None) for named in own.values(call))
        return next((entity for entity in found if entity and not entity.deleter), None)

    def _fields(self, layout: Layout, occurrence: Occurrence) -> dict[str, Json]:
        root, site = layout.root_of(occurrence), layout.site
        fields = {site.renames.get(name, name): occurrence.value[name] for name in site.key if name in occurrence.value}
        for name, (place, embedded) in layout.columns.items():
            value = root.get(place[0], ABSENT) if len(place) == 1 else value_at(root, place)
            if value is not ABSENT or not occurrence.call.is_partial:
                fields[name] = _keys_in(value, embedded.key[0]) if embedded else value
        return fields

    def _scope(self, call: Recorded, kind: Kind, own: Address | None) -> dict[str, Json]:
        slots = list(call.endpoint.slots.items())
        if own and own.kind is kind and not kind.is_document and own.fields[0][1][0] == "path":
            slots.pop()
        elif own and own.kind is not kind:
            # A write to a child may answer with the parent, which lies neither under itself nor under the child.
            slots = list(takewhile(lambda pair: self.addresses.slots.get(pair[1], (None,))[0] is not kind, slots))
        scope = {scope_name(slot): call.arguments["path"][name] for name, slot in slots}
        if parent := self.addresses.parents.get(call.endpoint):
            known = (self._known(call, parent.kind, named, None) for named in parent.values(call))
            scope |= {f"@{parent.name}": found.latest.get(parent.kind.key[0]) for found in known if found}
        return scope | ({QUERY_FIELD: query_key(call.parameters)} if QUERY_FIELD in kind.key else {})

    def _entity(
        self, call: Recorded, kind: Kind, fields: dict[str, Json], layout: Layout | None = None
    ) -> ObservedEntity:
        """The one that these fields show, which is new if none is known."""
        entity = self._known(call, kind, fields, layout)
        if entity and (deleter := entity.deleter) and deleter is not call:
            if call.endpoint.is_write and not call.endpoint.deletes and self._would_create(call):
                entity = None
            elif not call.endpoint.deletes:
                self.deeds[deleter].effect, entity.deleter = "update", None
        if entity is None:
            entity = ObservedEntity(kind, call.capture, len(self.entities), call)
            self.entities.append(entity)
        if not entity.deleter:
            told = fields if layout else {name: self._typed(kind, name, value) for name, value in fields.items()}
            self._see(entity, Observation(call, layout, told))
        return entity

    def _typed(self, kind: Kind, name: str, value: Json) -> Json:
        """A path holds text, where the field may hold a number."""
        shown = next((site.sample[0][name] for site in kind.sites if name in site.sample[0]), "")
        text = id_text(value) or ""
        return int(text) if type(shown) is int and text.isdecimal() and len(text) <= _MAX_KEY_DIGITS else text

    def _known(
        self, call: Recorded, kind: Kind, fields: dict[str, Json], layout: Layout | None
    ) -> ObservedEntity | None:
        names = [name for name in (*kind.key[:1], *sorted(self._lookups[kind])) if id_text(fields.get(name))]
        if not kind.key:
            names = [""]
        for name in dict.fromkeys(names):
            found = [
                entity
                for entity in self._holding.get((call.capture, kind, name, id_text(fields.get(name))), ())
                if self._may_be(entity, fields, name, layout)
            ]
            if found:
                return max(reversed(found), key=lambda entity: (not entity.deleter, _agreement(entity.latest, fields)))
        return None

    def _may_be(self, entity: ObservedEntity, fields: dict[str, Json], by: str, layout: Layout | None) -> bool:
        kind, latest = entity.kind, entity.latest
        differing = [name for name in fields if name in latest and (name[:1] == "@" or name in kind.key or name == by)]
        differing = [name for name in differing if id_text(latest[name]) != id_text(fields[name])]
        if not differing:
            return True
        if any(name in kind.key or name == by or name in self.scoped[kind] for name in differing):
            return False
        if by in kind.key[:1] and (
            not is_word_like(fields[by]) or (layout and _agreement(latest, fields) > _MIN_AGREEMENT)
        ):
            return True
        if by in kind.key[:1] and layout and any(sighting.layout for sighting in entity.sightings[-3:]):
            self.scoped[kind].update(differing)
        return False

    def _see(self, entity: ObservedEntity, sighting: Observation) -> None:
        entity.sightings.append(sighting)
        entity.latest |= sighting.fields
        entity.missed = None
        for name in (*self._lookups[entity.kind], *(entity.kind.key[:1] or [""])):
            if name in sighting.fields or not name:
                holders = self._holding[entity.capture, entity.kind, name, id_text(sighting.fields.get(name))]
                if entity not in holders:
                    holders.append(entity)

    def _note_missing(self, call: Recorded, addresses: list[Address], deed: Deed) -> None:
        for address in addresses:
            named = address.values(call)
            found = [entity for fields in named if (entity := self._known(call, address.kind, fields, None))]
            deed.subjects[address.name] = found
            is_read = not call.endpoint.is_write and not call.exchange.request.query
            if address is addresses[-1] and (call.status in (404, 410) or is_read):
                self._absent.update(
                    (call.capture, address.kind, id_text(next(iter(keys.values()), ""))) for keys in named
                )
                if call.status in MISSING_STATUSES and address.name == "self":
                    for entity in found:
                        entity.missed = entity.missed or call

    def _would_create(self, call: Recorded) -> bool:
        endpoint = call.endpoint
        if endpoint.puts or not endpoint.verbs.isdisjoint(vocabulary.CREATE_VERBS):
            return True
        is_named = any(address.name == "self" for address in self.addresses.of[endpoint])
        return endpoint.tool.method == "POST" and not endpoint.verbs and (not is_named or endpoint.ends_in_key)

    def _classify(self, call: Recorded, deed: Deed, own: Address | None) -> None:
        endpoint, named = call.endpoint, deed.subjects.get("self", [])
        new = [entity for entity in deed.shown if entity.first is call and entity not in named]
        is_bulk = any(type(value) is list and len(value) == len(new) for value in call.sent.values())
        if endpoint.deletes and self.addresses.unlinks(endpoint):
            deed.effect = "update"
        elif endpoint.deletes:
            deed.effect = "delete"
            for entity in named:
                entity.deleter = entity.deleter or call
        elif new and endpoint.tool.method != "PATCH" and (len(deed.shown) == 1 or is_bulk):
            deed.created = new if endpoint.tool.method == "POST" or endpoint.slots or is_bulk else []
        elif own and len(named) == 1 and named[0].first is call and self._puts_new(call, named[0], own):
            deed.created = named
        elif not deed.shown:
            deed.created = self._announced(call)
        for entity in deed.created:
            entity.creator = call
        if deed.effect == "none":
            is_silent = not deed.shown and endpoint in self.addresses.creates
            deed.effect = "create" if deed.created or is_silent else "update"

    def _puts_new(self, call: Recorded, entity: ObservedEntity, own: Address) -> bool:
        """Whether an entity that is first met in a write which names it was made by that write."""
        if not self._would_create(call) or (entity.kind.is_document and not entity.kind.key):
            return False
        key = id_text(next((value for named in own.values(call) for value in named.values()), ""))
        if call.response.status == HTTPStatus.CREATED or (call.capture, entity.kind, key) in self._absent:
            return True
        born = (any_clock(value) for name, value in entity.latest.items() if is_creation_clock(name))
        if clock := next(filter(None, born), None):
            return call.happened_at(clock)
        if any(other.response.status == HTTPStatus.CREATED for other in call.endpoint.successes):
            return False
        has_create = entity.kind in self.addresses.creates.values()
        return (call.capture, entity.kind) in self._listed or not has_create or bool(call.endpoint.verbs)

    def _announced(self, call: Recorded) -> list[ObservedEntity]:
        """The entities of which a create's answer gives only the keys."""
        made: dict[Place, ObservedEntity] = {}
        for place, value in _keys_announced(call, self._key_names):
            kind, item = (
                self.addresses.kind_announced(call.endpoint, place, value),
                tuple(step for step in place if type(step) is int),
            )
            if kind is None or item in made:
                continue
            sent = ((name, call.sent_names.get(plain_name(name))) for name in kind.key[1:])
            fields = (
                {kind.key[0]: value} | {name: call.sent[at] for name, at in sent if at} | self._scope(call, kind, None)
            )
            known = self._known(call, kind, fields, None)
            if known is None or known.deleter:
                made[item] = self._entity(call, kind, fields)
        return list(made.values())

    def _find_silent_creations(self) -> None:
        """A create that answers with no key made the first entity to turn up with the values that it sent."""
        waiting: defaultdict[tuple[int, Kind, Json], list[Recorded]] = defaultdict(list)
        for call, deed in self.deeds.items():
            if deed.effect == "create" and not deed.created:
                for text in {value for value in call.sent.values() if type(value) is str and value}:
                    waiting[call.capture, self.addresses.creates[call.endpoint], text].append(call)
        if not waiting:
            return
        for entity in self.entities:
            fields = entity.sightings[0].fields
            texts = {value for value in fields.values() if type(value) is str}
            calls = [call for text in texts for call in waiting.get((entity.capture, entity.kind, text), ())]
            calls = [call for call in calls if call.index < entity.first.index and not self.deeds[call].created]
            best = max(calls, key=lambda call: (_echoes(call, fields), -call.index), default=None)
            if best and not entity.creator and _echoes(best, fields) > _MIN_ECHOED:
                entity.creator, self.deeds[best].created = best, [entity]
                entity.sightings.insert(0, Observation(best, None, self._scope(best, entity.kind, None)))


def is_creation_clock(name: str) -> bool:
    return not vocabulary.CREATION_WORDS.isdisjoint(words_of(name))


def _keys_in(value: Json, key: str) -> Json:
    if type(value) is list:
        return [_keys_in(item, key) for item in value]
    return value.get(key) if type(value) is dict else value


def _agreement(first: dict[str, Json], second: dict[str, Json]) -> float:
    shared = [name for name, value in second.items() if name in first and name[:1] != "@" and not is_blank(value)]
    return sum(same(first[name], second[name]) for name in shared) / len(shared) if len(shared) > 1 else 0


def _echoes(call: Recorded, fields: dict[str, Json]) -> float:
    """How much of what the call sent under a field's name the field holds."""
    places = {name: call.sent_names.get(plain_name(name)) for name in fields}
    results = [same(call.sent[place], fields[name]) for name, place in places.items() if place]
    return sum(results) / len(results) if results else 0


def _keys_announced(call: Recorded, names: set[str]) -> Iterator[tuple[Place, Json]]:
    body, location = call.value.get("body"), call.value["headers"].get("location")
    for place, value in leaves(body):
        last = spelling_of(words_of(last_name(place))[-1:]) or "id"
        if call.endpoint.named_steps and last_name(place) in RESULTS and type(value) is int:
            yield place[1:], value
        elif (
            id_text(value)
            and len(place) <= _MAX_RECEIPT_DEPTH
            and (last in (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS) or last_name(place) in names)
        ):
            yield place, value
    if location:
        yield (), decode_segment(location.rstrip("/").rpartition("/")[2])
