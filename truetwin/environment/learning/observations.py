"""Following the capture with no plans at all, to see what each recorded write did to its entities."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from truetwin.environment.learning import merging
from truetwin.environment.learning.timeline import Seen, Timeline
from truetwin.environment.learning.types import Reading, TypeDraft
from truetwin.environment.learning.views import deleted_flag
from truetwin.environment.plans import Target
from truetwin.environment.requests import Instruction, instructions_of
from truetwin.environment.rules.generated import NEAR
from truetwin.environment.state import RefusedError, State
from truetwin.environment.views.base import respell
from truetwin.environment.writing import current, store
from truetwin.messages.state import Document, Entity
from truetwin.surface.members import arrays_in
from truetwin.values.clocks import clock_of
from truetwin.values.jsonvalue import Json, is_empty, same
from truetwin.values.names import id_text
from truetwin.values.pointers import ABSENT, Place, leaves, objects_in

EXAMPLES = 12
"""A plan is learned from a tool's first calls, and as many more that send new sets of members. All are checked."""


class Shown(NamedTuple):
    """What a write's answer holds of an entity."""

    holds: Literal["entity", "entities", "id", "nothing"] = "nothing"
    place: Place = ()
    fields: Mapping[str, Json] = {}


@dataclass
class Change:
    """What one call did to one entity."""

    members: Mapping[str, Json]
    before: Mapping[str, Json]
    after: Entity
    shown: Shown
    read: Reading | None
    borrowed: bool = False
    """Whether an item read completed a create's answer, and so cannot also vouch for it."""

    @property
    def changed(self) -> list[str]:
        fields = self.after.fields
        return [
            name
            for name in {**self.before, **fields}
            if not same(self.before.get(name, ABSENT), fields.get(name, ABSENT))
        ]


@dataclass
class Observation:
    seen: Seen
    changes: list[Change] = field(default_factory=list)
    problem: Literal["body-unusable", "no-observation"] | None = None
    state: State | None = None
    """The state before the call, kept only for an example."""


def adopt(reading: Reading, state: State) -> None:
    """Make the state show what a read showed."""
    for key, shown in reading.objects.items():
        held = state.collection(reading.collection).get(key)
        if not reading.type:
            state.put_document(Document(reading.tool, reading.seen.request.path, shown))
        elif deleted_flag(shown):
            if held and not deleted_flag(held.fields):
                state.remove(held)
        elif held is None:
            state.put(Entity(reading.type, reading.collection, key, shown))
        elif news := _news(held, reading, shown) | dict(reading.effects):
            state.put(replace(held, fields=held.fields | news))


def _news(held: Entity, reading: Reading, shown: Json) -> dict[str, Json]:
    """The fields that a tool shows otherwise than it did."""
    known = held.fields | next((it.fields for it in held.view_fields if it.tool == reading.tool), {})

    def is_respelled(value: Json, stored: Json) -> bool:
        return (
            not reading.is_item
            and (type(value) is int or is_empty(value))
            and same(respell(stored, value if is_empty(value) else 0), value)
        )

    differing = {name: value for name, value in shown.items() if not same(known.get(name, ABSENT), value)}
    return {name: value for name, value in differing.items() if not is_respelled(value, known.get(name, ABSENT))}


class Observer:
    def __init__(
        self, timeline: Timeline, drafts: Sequence[TypeDraft], readings: Sequence[Reading], initial: State
    ) -> None:
        self._timeline = timeline
        self._volatile = {draft.name: draft.volatile for draft in drafts}
        self._readings = {reading.seen.position: reading for reading in readings}
        self._after_write: defaultdict[tuple[int, str], list[Reading]] = defaultdict(list)
        self._item_fields: defaultdict[str, set[str]] = defaultdict(set)
        for reading in sorted(readings, key=lambda reading: not reading.is_item):
            self._after_write[reading.seen.epoch - 1, reading.collection].append(reading)
            if reading.is_item:
                self._item_fields[reading.type].update(*reading.objects.values())
        self._initial, self._state = initial, initial.fork()
        self._seen_whole: set[tuple[str, str]] = set()
        self._examples: defaultdict[str, list[frozenset[str]]] = defaultdict(list)

    def observe(self, targets: Mapping[str, Target]) -> Iterator[Observation]:
        for seen in self._timeline.calls:
            if seen.restarts:
                self._restart()
            if reading := self._readings.get(seen.position):
                adopt(reading, self._state)
                self._seen_whole.update((reading.collection, key) for key in reading.objects if reading.is_item)
            elif seen.writes and seen.success and seen.tool and targets[seen.tool.name].effect != "none":
                yield self._write(seen, seen.tool.name, targets[seen.tool.name])

    def _restart(self) -> None:
        """Back to what the reads before any write showed."""
        self._state = self._initial.fork()
        opening = (self._readings.get(seen.position) for seen in self._timeline.opening)
        self._seen_whole = {(it.collection, key) for it in opening if it and it.is_item for key in it.objects}

    def _write(self, seen: Seen, tool: str, target: Target) -> Observation:
        try:
            instructions = instructions_of(target, seen.request)
        except RefusedError:
            return Observation(seen, problem="body-unusable")
        observe = self._creation if target.effect == "create" else self._change
        changes = [change for instruction in instructions if (change := observe(seen, target, instruction))]
        if len(changes) < len(instructions) or seen.request.body.is_large:
            return Observation(seen, problem="body-unusable" if seen.request.body.is_large else "no-observation")
        observation = Observation(seen, changes)
        sent, examples = frozenset(changes[0].members), self._examples[tool]
        if len(examples) < EXAMPLES or (len(examples) < 2 * EXAMPLES and sent not in examples):
            examples.append(sent)
            observation.state = self._state.fork()
        for change in changes:
            store(target, change.after, self._state)
        return observation

    def _read_of(self, seen: Seen, collection: str, key: str) -> Reading | None:
        """The read that shows the entity before the next write; an item read if there is one."""
        return next((it for it in self._after_write.get((seen.epoch, collection), ()) if key in it.objects), None)

    def _creation(self, seen: Seen, target: Target, instruction: Instruction) -> Change | None:
        collection = instruction.address.collection
        key, shown = next(self._new_ids(seen, target, collection), ("", Shown()))
        read = self._read_of(seen, collection, key)
        if not key or not (read or shown.fields):
            return None
        fields = dict(shown.fields)
        if read:
            steady = {
                name: it
                for name, it in read.objects[key].items()
                if name not in self._volatile[target.type] or name not in fields
            }
            item_fields = self._item_fields[target.type] - self._volatile[target.type].keys() if read.is_item else None
            fields = merging.created(shown.fields, steady, item_fields)
            for listing in self._after_write[seen.epoch, collection]:
                fields = {**listing.objects.get(key, {}), **fields} if not listing.is_item else fields
        borrowed = bool(read and read.is_item and shown.fields and not same(fields, dict(shown.fields)))
        self._seen_whole.add((collection, key))
        return Change(instruction.members, {}, Entity(target.type, collection, key, fields), shown, read, borrowed)

    def _new_ids(self, seen: Seen, target: Target, collection: str) -> Iterator[tuple[str, Shown]]:
        """The created id: in the answered entity, alone in the answer, or the one id that is new in the next list."""
        held, following = self._state.collection(collection), self._after_write.get((seen.epoch, collection), ())
        new = dict.fromkeys(key for reading in following for key in reading.objects if key not in held)
        for place, entity in objects_in(seen.value):
            key = id_text(entity.get(target.id_field))
            if key and key not in held:
                read = self._read_of(seen, collection, key)
                bare = len(entity) == 1 or (read and len(entity.keys() & read.objects[key].keys()) == 1)
                yield key, Shown("id", (*place, target.id_field)) if bare else Shown("entity", place, entity)
        text = seen.success.body.text if seen.success and seen.success.body.kind == "text" else None
        for place, value in leaves(text or seen.value):
            if (key := id_text(value)) and key in new and len(place) <= 3:
                yield key, Shown("id", place)
        if len(new) == 1 and not any(objects_in(seen.value)):
            yield next(iter(new)), Shown()

    def _change(self, seen: Seen, target: Target, instruction: Instruction) -> Change | None:
        try:
            held = current(target, instruction.address, self._state)
        except RefusedError:
            return None
        if held is None:
            return None
        shown = _shown_in_answer(seen.value, target, held)
        read = None if target.effect == "delete" else self._read_of(seen, held.collection, held.id)
        if not (read or shown.fields or target.effect == "delete"):
            return None
        after = merging.updated(
            held.fields, shown.fields, _news(held, read, read.objects[held.id]) if read else {}, instruction.members
        )
        if read and read.is_item:
            gone = self._item_fields[target.type] - read.objects[held.id].keys() - shown.fields.keys()
            after = {name: value for name, value in after.items() if name not in gone}
        before = dict(held.fields)
        for name, value in after.items():
            unknown = (
                name not in before and (held.collection, held.id) not in self._seen_whole and target.effect != "delete"
            )
            if (
                name not in instruction.members
                and (name in self._volatile.get(target.type, ()) or (unknown and not _is_near(name, value, seen)))
            ) or (name not in instruction.members and self._followed_its_source(before.get(name), value)):
                before[name] = value
        return Change(instruction.members, before, replace(held, fields=after), shown, read)

    def _followed_its_source(self, before: Json, after: Json) -> bool:
        """Whether an embedded copy changed only in what relations keep up, and in the clock that goes with that."""
        kept = self._state.relations.maintained_fields
        if type(before) is not dict or type(after) is not dict or before.keys() != after.keys():
            return False
        changed = [name for name, value in after.items() if not same(before[name], value)]
        return not kept.isdisjoint(changed) and all(name in kept or clock_of(after[name], name) for name in changed)


def _is_near(name: str, value: Json, seen: Seen) -> bool:
    clock, started = clock_of(value, name), seen.exchange.started
    return bool(clock and started and abs(clock.instant - started) <= NEAR)


def _shown_in_answer(value: Json, target: Target, held: Entity) -> Shown:
    if target.bulk_ids is not None:
        for place, items in arrays_in(value):
            for item in items:
                if type(item) is dict and id_text(item.get(target.id_field)) == held.id:
                    return Shown("entities", place, item)
        return Shown()
    for place, entity in objects_in(value):
        shared = len(entity.keys() & held.fields.keys())
        if target.effect == "document" and 2 * shared > len(entity):
            return Shown("entity", place, entity)
        if target.effect != "document" and id_text(entity.get(target.id_field)) == held.id:
            return Shown("entity", place, entity) if shared > 1 else Shown("id", (*place, target.id_field))
    return Shown()
