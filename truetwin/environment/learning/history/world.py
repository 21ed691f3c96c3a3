"""The application's data as it must have been around each call, in the store that serves a model."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from truetwin.environment.interpreter import names_of
from truetwin.environment.language.conditions import comparable
from truetwin.environment.language.context import Context, Reference, Type, View
from truetwin.environment.language.store import Row, Store
from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.history.histories import NEW, Histories, Run
from truetwin.environment.learning.history.lifetimes import Lifetimes
from truetwin.environment.learning.history.timeline import ObservedEntity, Timeline, is_creation_clock
from truetwin.environment.learning.recording.calls import Endpoint, Recorded, varied
from truetwin.environment.learning.types.relations import Relations
from truetwin.environment.learning.types.sites import Kind, is_minted
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, as_list, fingerprint, is_blank
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place

MAX_READS, MAX_WRITES, MAX_ERRORS = 60, 24, 40
"""The examples of one tool that a search sees. More cost time, and seldom refute what these let stand."""
_NAME_DEPTH = 3
_SAMPLED_VALUES = 30


class World:
    def __init__(self, endpoints: list[Endpoint], timeline: Timeline, relations: Relations) -> None:
        self.timeline, self.relations = timeline, relations
        self.histories = Histories(timeline, relations)
        self.lifetimes = Lifetimes(timeline, relations, self.histories)
        self.kinds = {kind.name: kind for kind in relations.values}
        self.types = {kind.name: self._type(kind) for kind in relations.values}
        self.views: dict[str, View] = {}
        self.examples = {
            endpoint: varied(endpoint.successes, MAX_WRITES if endpoint.is_write else MAX_READS)
            for endpoint in endpoints
        }
        self.errors = {
            endpoint: varied([call for call in endpoint.calls if not call.ok], MAX_ERRORS) for endpoint in endpoints
        }
        self.before: dict[Recorded, Store] = {}
        self.after: dict[Recorded, Store] = {}
        self.initial: list[Row] = []
        self._number_entities()
        self._replay({call for calls in (*self.examples.values(), *self.errors.values()) for call in calls})

    def context(self, call: Recorded, is_done: bool) -> Context:
        """As the interpreter would have it before the call's effects, or after them."""
        store, deed = (self.after if is_done else self.before)[call], self.timeline.deeds[call]
        names = names_of(call.arguments, call.exchange.request, call.endpoint.is_write)
        for name, entities in (*deed.subjects.items(), ("new", deed.created if is_done else [])):
            rows = [
                row for entity in entities if (row := self.row(entity, store) or self.row(entity, self.before[call]))
            ]
            names[name] = rows[0] if rows else None
            names[f"{name}_all"] = rows
        return Context(self.types, self.views, store, names, call.exchange.started or 0)

    @cached_property
    def omits_lists(self) -> bool:
        """Whether the application leaves out a list that other entities of the type have."""
        columns = (values for fields in self.relations.values.values() for values in fields.values())
        return any(ABSENT in values and any(type(value) is list for value in values) for values in columns)

    @cached_property
    def sends_empty_lists(self) -> bool:
        return any("[]" in call.response.body.text for call in self.timeline.deeds)

    @cached_property
    def blank_text(self) -> Json:
        """What the application's texts mostly are when they have no value: null, or empty."""
        columns = (values[:_SAMPLED_VALUES] for fields in self.relations.values.values() for values in fields.values())
        texts = [values for values in columns if any(type(value) is str and not any_clock(value) for value in values)]
        return None if sum(None in values for values in texts) > sum("" in values for values in texts) else ""

    def row(self, entity: ObservedEntity, store: Store) -> Row | None:
        return store.current(Row(entity.kind.name, entity.serial, {}))

    def usual(self, kind: Kind, name: str, prefer_blank: bool = False) -> tuple[Json, bool]:
        """The value that most entities have, and whether all of several do."""
        values = self.relations.values[kind].get(name, [])[: _SAMPLED_VALUES * 10]
        counts = Counter(map(fingerprint, values))
        blanks = [value for value in values if value is ABSENT or is_blank(value) or value == 0] if prefer_blank else []
        best = max(blanks or values, key=lambda value: counts[fingerprint(value)], default=None)
        return best, len(counts) == 1 and len(values) > 1

    def _number_entities(self) -> None:
        """In the order in which they were made, as far as keys, clocks and lists tell."""
        born, serial = self.lifetimes.born, 0
        for kind, entities in self.relations.entities.items():
            old = self._by_age(kind, [entity for entity in entities if entity not in born])
            for entity in [
                *old,
                *sorted((made for made in entities if made in born), key=lambda made: born[made].index),
            ]:
                entity.serial = serial = serial + 1

    def _by_age(self, kind: Kind, entities: list[ObservedEntity]) -> list[ObservedEntity]:
        deeds = self.timeline.deeds
        calls = {call for site in kind.sites if not site.outer and site.is_list for call in site.endpoint.successes}
        unsorted = [call for call in calls if not any(_speaks_of_order(name) for name in call.parameters)]
        unsorted.sort(key=lambda call: (-len(deeds[call].shown), call.index))
        known = set(entities)
        listed = [entity for call in unsorted for entity in deeds[call].shown if entity in known]
        entities = list(dict.fromkeys([*listed, *entities]))
        longest = [entity for entity in deeds[unsorted[0]].shown if entity in known] if unsorted else []
        for name in (*kind.key[:1], *filter(is_creation_clock, self.relations.values[kind])):
            ages = {
                entity: comparable(entity.latest[name])
                for entity in entities
                if entity.latest.get(name, ABSENT) is not ABSENT
            }
            if ages and all(rank < 2 for rank, _ in ages.values()):
                shown = [ages[entity] for entity in longest if entity in ages]
                is_newest_first = bool(shown) and shown[0] > shown[-1]
                return sorted(
                    entities[::-1] if is_newest_first else entities, key=lambda entity: ages.get(entity, (3, 0))
                )
        return entities

    def _replay(self, sampled: set[Recorded]) -> None:
        rows = {entity: Row(entity.kind.name, entity.serial, {}) for entity in self.timeline.entities}
        changes: defaultdict[Recorded, list[tuple[ObservedEntity, str, Json]]] = defaultdict(list)
        for entity, name, run in self.histories.changes():
            is_first = run is self.histories.of[entity].runs[name][0]
            if not is_first or (run.cause and run.cause.approach != NEW):
                changes[run.cause.call if run.cause else run.first].append((entity, name, run.value))
            if is_first:
                rows[entity] = self._started(rows[entity], entity, name, run)
        births, deaths = (
            defaultdict[Recorded, list[ObservedEntity]](list),
            defaultdict[Recorded, list[ObservedEntity]](list),
        )
        for events, moments in ((births, self.lifetimes.born), (deaths, self.lifetimes.died)):
            for entity, call in moments.items():
                events[call].append(entity)
        old = sorted((entity for entity in rows if entity not in self.lifetimes.born), key=lambda entity: entity.serial)
        # The first capture gives the data. A type of which it shows nothing starts as in the next that does.
        sources = {entity.kind: entity.capture for entity in reversed(self.timeline.entities)}
        sources |= {
            site.kind: 0
            for site in self.timeline.main.values()
            if site.kind and any(not call.capture for call in site.endpoint.successes)
        }
        self.initial = [rows[entity] for entity in old if entity.capture == sources[entity.kind]]
        store, frozen, capture = Store(), None, -1
        for call in self.timeline.deeds:
            if call.capture != capture:
                capture, frozen = call.capture, None
                store = Store(rows[entity] for entity in old if entity.capture == capture)
            if call in sampled:
                frozen = self.before[call] = frozen or store.fork()
            if call in births or call in changes or call in deaths or (call.endpoint.is_write and call.ok):
                frozen = None
                store.writes += call.endpoint.is_write
                self._apply(store, [rows[entity] for entity in births.get(call, ())], changes.get(call, []))
                for entity in deaths.get(call, ()):
                    store.remove(rows[entity])
            if call in sampled:
                frozen = self.after[call] = frozen or store.fork()

    def _apply(self, store: Store, born: list[Row], changes: list[tuple[ObservedEntity, str, Json]]) -> None:
        for row in sorted(born, key=lambda row: row.serial):
            store.put(row)
        for entity, name, value in changes:
            if held := self.row(entity, store):
                fields = {other: kept for other, kept in (held.fields | {name: value}).items() if kept is not ABSENT}
                store.put(replace(held, fields=fields, guessed=held.guessed - {name}))

    def _started(self, row: Row, entity: ObservedEntity, name: str, run: Run) -> Row:
        """With the field's first value. If a write gave the first that was seen, what was there before is a guess."""
        value, is_guess = run.value, run.cause is not None and run.cause.approach != NEW
        if is_guess and type(value) is bool:
            value = not value
        elif is_guess and (earlier := self._earlier(entity.kind, name, value)) is not ABSENT:
            value = earlier
        elif not run.cause and run.first.epoch > self._first_epochs[entity.capture]:
            is_guess = entity.kind.is_document and not entity.kind.key and type(value) in (int, float, list)
            is_guess |= name in self.histories.drifting[entity.kind]
        if value is not ABSENT:
            row.fields[name] = value
        return replace(row, guessed=row.guessed | {name}) if is_guess else row

    @cached_property
    def _first_epochs(self) -> dict[int, int]:
        return {
            call.capture: call.epoch - (call.endpoint.is_write and call.ok) for call in reversed(self.timeline.deeds)
        }

    def _earlier(self, kind: Kind, name: str, value: Json) -> Json:
        """What other entities held before they were given such a value."""
        for entity in self.relations.entities[kind][: _SAMPLED_VALUES * 10]:
            runs = self.histories.of[entity].runs.get(name, [])
            if len(runs) > 1 and (runs[0].value is None or runs[1].value == value):
                return runs[0].value
        return ABSENT

    def _type(self, kind: Kind) -> Type:
        references = self.relations.references[kind]
        home = min(
            kind.sites, key=lambda site: (bool(site.outer), site.endpoint.is_write, len(site.endpoint.collection))
        )
        steps = home.endpoint.steps if kind.is_document else home.endpoint.collection
        return Type(
            kind.name,
            (*kind.key, *sorted(self.timeline.scoped[kind] - set(kind.key))),
            "/" + "/".join(step or "{}" for step in steps),
            tuple(self.relations.values[kind]),
            {name: Reference(other.name, field) for name, (other, field) in references.items()},
            drifting=frozenset(self.histories.drifting[kind]),
            volatile=frozenset(self.histories.volatile[kind]),
            names=self._names(kind),
            label=kind.label,
        )

    def places(self, kind: Kind, depth: int = _NAME_DEPTH) -> Iterator[tuple[Place, list[Json]]]:
        """Each field, what lies within it, and the fields of what it names; with some of their values."""
        for name, values in self.relations.values[kind].items():
            known = [value for value in values[:_SAMPLED_VALUES] if value is not ABSENT and value is not None]
            yield from _inner_places((name,), known, depth)
            named = self.relations.references[kind].get(name)
            if named and depth == _NAME_DEPTH:
                yield from (((name, *place), found) for place, found in self.places(named[0], 1))

    def _names(self, kind: Kind) -> dict[str, tuple[Place, ...]]:
        references = self.relations.references[kind]
        names: dict[str, tuple[Place, ...]] = {}
        aliases: dict[str, tuple[Place, ...]] = {}
        texts: list[Place] = []
        for place, values in sorted(self.places(kind), key=lambda found: (str(found[0][0])[:1] == "@", len(found[0]))):
            words = [word for token in place for word in words_of(str(token).partition("#")[0])]
            meant: tuple[Place, ...] = (place,)
            if len(place) == 1 and (named := references.get(str(place[0]))):
                meant += tuple(
                    (*place, field) for field in self.relations.values[named[0]] if field in vocabulary.LABELS
                )
                aliases.setdefault(spelling_of([*words, "id"]), meant)
            elif any(type(item) is dict for value in values for item in as_list(value)):
                inner = [found for found, _ in _inner_places(place, values, 2) if len(found) > len(place)]
                meant = (
                    tuple(found for found in inner if str(found[-1]).lower() in vocabulary.LABELS | {"address"})
                    or meant
                )
            names.setdefault(spelling_of(words), meant)
            is_own = place[0] not in references
            for short in _shorter(words, len(place) > 1 or "." in str(place[0]), is_own):
                aliases.setdefault(spelling_of(short), meant)
            if (
                is_own
                and len(place) == 1
                and str(place[0])[:1] not in "@^/"
                and any(map(_is_prose, values))
                and vocabulary.STATE_WORDS.isdisjoint(words[-1:])
            ):
                texts.append(place)
        aliases |= {"primarykey": ((kind.key[0],),)} if kind.key else {}
        return aliases | names | ({"*": tuple(texts)} if texts else {})


def _shorter(words: list[str], is_nested: bool, is_own: bool) -> Iterator[list[str]]:
    """Other names by which a query may call a field."""
    if words[1:] and (words[0] in vocabulary.FLAG_PREFIXES or (is_nested and is_own)):
        yield words[1:]
    if words == ["title"]:
        yield ["name"]
    if words[1:] and words[-1] in ("id", "ids", "at", "on", "time", "timestamp", "date", "value"):
        yield words[:-1]
    if is_own and words:
        yield ["is", *words]
    if len(words) > 2 and is_own:
        yield words[-2:]


def _inner_places(place: Place, values: list[Json], depth: int) -> Iterator[tuple[Place, list[Json]]]:
    yield place, values
    if depth <= 1:
        return
    members: defaultdict[Json, list[Json]] = defaultdict(list)
    for item in (item for value in values for item in as_list(value)):
        if type(item) is dict:
            is_pair = "value" in item and type(item.get("key", item.get("name"))) is str
            for name, member in [
                *item.items(),
                *([(item.get("key", item.get("name")), item["value"])] if is_pair else []),
            ]:
                members[name].append(member)
    for name in list(members)[:_SAMPLED_VALUES]:
        yield from _inner_places((*place, name), members[name], depth - 1)


def _is_prose(value: Json) -> bool:
    if type(value) is list:
        return any(map(_is_prose, value))
    return type(value) is str and bool(value) and "://" not in value and not is_minted(value) and not any_clock(value)


def _speaks_of_order(name: str) -> bool:
    return not (vocabulary.SORT_NAMES | vocabulary.DIRECTION_NAMES).isdisjoint(words_of(name))
