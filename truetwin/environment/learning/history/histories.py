"""A history for each field of each entity, with each change put down to the write that best explains it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from truetwin.environment.learning.history.timeline import ObservedEntity, Timeline
from truetwin.environment.learning.recording.calls import Endpoint, Recorded
from truetwin.environment.learning.types.layout import Layout, plain_name
from truetwin.environment.learning.types.relations import Relations
from truetwin.environment.learning.types.sites import Kind
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, same
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, leaves

_STEM = 4
"""Letters that a verb shares with the state that it leads to: `close` and `closed`."""
_MAX_STATE_LENGTH = 24
_MIN_TELLING_LENGTH = 3
_MAX_STATE_WORDS = 2


class Approach(NamedTuple):
    """How a call reaches an entity: as one of its bound names, or through a reference of that one."""

    root: str
    through: str | None = None


NEW, SELF, CHILD = Approach("new"), Approach("self"), Approach("child")


class Reach(NamedTuple):
    call: Recorded
    approach: Approach


@dataclass
class Run:
    """Observations in a row that agree."""

    value: Json
    first: Recorded
    last: Recorded
    layouts: list[Layout | None]
    cause: Reach | None = None
    """The call that gave the field this value."""


@dataclass
class History:
    runs: defaultdict[str, list[Run]] = field(default_factory=lambda: defaultdict(list))
    reaches: list[Reach] = field(default_factory=list)
    reads: list[Recorded] = field(default_factory=list)
    """Those that name it."""

    def read_between(self, before: Run, after: Run) -> Recorded | None:
        """The last read of the entity that could have changed a field from one run to the next."""
        position = bisect_right(self.reads, after.first.index, key=lambda call: call.index)
        return self.reads[position - 1] if position and self.reads[position - 1].index >= before.last.index else None

    def between(self, after: int, until: int) -> list[Reach]:
        start, end = (bisect_right(self.reaches, at, key=lambda reach: reach.call.index) for at in (after, until))
        return self.reaches[start:end]


def runs_of(entity: ObservedEntity) -> defaultdict[str, list[Run]]:
    runs: defaultdict[str, list[Run]] = defaultdict(list)
    for call, layout, fields in entity.sightings:
        for name, value in fields.items():
            found = runs[name]
            if found and same(found[-1].value, value):
                found[-1].last = call
                if found[-1].layouts[-1] is not layout:
                    found[-1].layouts.append(layout)
            else:
                found.append(Run(value, call, call, [layout]))
    return runs


class Histories:
    def __init__(self, timeline: Timeline, relations: Relations) -> None:
        self.of = {entity: History(runs_of(entity)) for entity in timeline.entities}
        self.volatile: defaultdict[Kind, set[str]] = defaultdict(set)
        self.drifting: defaultdict[Kind, set[str]] = defaultdict(set)
        self.reached: defaultdict[Recorded, dict[Approach, list[ObservedEntity]]] = defaultdict(dict)
        self.changers: Counter[tuple[Endpoint, Approach, str]] = Counter()
        self._read_fields: defaultdict[Kind, set[str]] = defaultdict(set)
        for layout in timeline.layouts.of.values():
            self._read_fields[layout.kind].update(() if layout.site.endpoint.deletes else layout.columns)
        self._find_reaches(timeline, relations)
        for history in self.of.values():
            for name, runs in history.runs.items():
                if name[:1] == "@" and len(runs) > 1 and not any(reach.approach == SELF for reach in history.reaches):
                    # It lies under several parents.
                    runs[:] = [
                        Run(list(dict.fromkeys(run.value for run in runs)), runs[0].first, runs[-1].last, [None])
                    ]
                for before, after in pairwise(runs):
                    own = _own(reaches := history.between(before.last.index, after.first.index)) or reaches
                    if len({(reach.call.endpoint, reach.approach) for reach in own}) == 1:
                        self.changers[own[0].call.endpoint, own[0].approach, name] += 1
                    read = history.read_between(before, after)
                    if read and before.last.epoch == after.first.epoch and _is_state(before.value, after.value):
                        self.changers[read.endpoint, SELF, name] += 1
        for entity, history in self.of.items():
            for name, runs in history.runs.items():
                self._explain(entity, history, name, runs)

    def _find_reaches(self, timeline: Timeline, relations: Relations) -> None:
        for call, deed in timeline.deeds.items():
            if not call.ok:
                continue
            if deed.effect == "none":
                for entity in deed.subjects.get("self", ()):
                    self.of[entity].reads.append(call)
                continue
            approaches = {Approach(name): entities for name, entities in deed.subjects.items()}
            if deed.created:
                approaches = {NEW: deed.created} | {
                    approach: found for approach, found in approaches.items() if found != deed.created
                }
            elif "self" not in deed.subjects and len(deed.shown) == 1:
                approaches[SELF] = deed.shown
            for root in (NEW, SELF):
                for entity in approaches.get(root, ())[:1]:
                    approaches |= {Approach(root.root, name): found for name, found in relations.named_by(entity, call)}
            reached: set[ObservedEntity] = set()
            for approach, entities in sorted(approaches.items(), key=lambda pair: pair[0] not in (NEW, SELF)):
                self.reached[call][approach] = [entity for entity in entities if entity not in reached]
                for entity in self.reached[call][approach]:
                    self.of[entity].reaches.append(Reach(call, approach))
                reached.update(entities)

    def _explain(self, entity: ObservedEntity, history: History, name: str, runs: list[Run]) -> None:
        reaches = history.between(-1, runs[0].first.index)
        is_named = runs[0].layouts[0] is None and name[:1] != "/"
        told = None if is_named or name in entity.kind.key else self._likeliest(reaches, name, runs[0], None)
        shown_by = {layout and layout.site.endpoint for run in runs for layout in run.layouts}
        if not told and reaches and shown_by == {reaches[-1].call.endpoint} and reaches[-1].call.endpoint.deletes:
            told = reaches[-1] if name not in self._read_fields[entity.kind] else None
        runs[0].cause = told or next((reach for reach in reaches if reach.approach == NEW), None)
        for before, run in pairwise(runs):
            reaches = history.between(before.last.index, run.first.index)
            run.cause = self._likeliest(reaches, name, run, before) or next(reversed(_own(reaches)), None)
            run.cause = run.cause or next(reversed(reaches), None)
            read = history.read_between(before, run)
            if not run.cause and read and self.changers[read.endpoint, SELF, name]:
                run.cause = Reach(read, SELF)
            if not run.cause:
                (self.volatile if before.last.epoch == run.first.epoch else self.drifting)[entity.kind].add(name)

    def _likeliest(self, reaches: list[Reach], name: str, run: Run, before: Run | None) -> Reach | None:
        """The last write that something ties to this value."""
        clock, plain = any_clock(run.value) if run.value is not ABSENT else None, plain_name(name)
        own, is_first = _own(reaches)[::-1], before is None
        new = _texts_in(run.value) - _texts_in(before.value) if before else _texts_in(run.value)
        timed = (reach for reach in reversed(reaches) if clock and reach.call.happened_at(clock))
        if found := next(timed, None):
            if is_first and own and own[-1].approach == NEW and clock and own[-1].call.happened_at(clock):
                return found if self.changers[found.call.endpoint, found.approach, name] else own[-1]
            return found
        for reach in own:
            if plain in reach.call.sent_names or (
                reach.approach == SELF and _is_told_by(reach.call, name, run.value, new)
            ):
                return reach
        usual = (reach for reach in reversed(reaches) if self.changers[reach.call.endpoint, reach.approach, name])
        return next((reach for reach in usual if not is_first or not _may_be_by_argument(reach)), None)

    def outcome(self, entity: ObservedEntity, name: str, call: Recorded) -> Run | None:
        """The run that shows what the call left in the field, if no later write came between."""
        history = self.of[entity]
        runs = history.runs.get(name, [])
        position = bisect_left(runs, call.index, key=lambda run: run.last.index)
        if position == len(runs):
            return None
        run = runs[position]
        if run.cause and run.cause.call.index > call.index:
            return None
        if not run.cause and (run.first.index >= call.index):
            return None
        plain = plain_name(name)
        is_overwritten = plain in call.sent_names and run.first.index < call.index < run.last.index
        if is_overwritten and not same(call.sent[call.sent_names[plain]], run.value):
            sighted = (sighting.call.index for sighting in entity.sightings if name in sighting.fields)
            until = next((index for index in sighted if index >= call.index), call.index)
            if any(plain in reach.call.sent_names for reach in history.between(call.index, until)):
                return None
        return run

    def changes(self) -> Iterator[tuple[ObservedEntity, str, Run]]:
        for entity, history in self.of.items():
            for name, runs in history.runs.items():
                yield from ((entity, name, run) for run in runs)


def _own(reaches: list[Reach]) -> list[Reach]:
    return [reach for reach in reaches if reach.approach in (NEW, SELF)]


def _may_be_by_argument(reach: Reach) -> bool:
    """What an update changed on other calls may have been asked for there."""
    return reach.call.endpoint.tool.method in ("PUT", "PATCH") and bool(reach.call.arguments.get("body"))


def _texts_in(value: Json) -> set[str]:
    return {text for _, text in leaves(value) if type(text) is str and len(text) >= _MIN_TELLING_LENGTH}


def _is_told_by(call: Recorded, name: str, value: Json, new: set[str]) -> bool:
    """Whether the call sent the value under another name, or its verb speaks of it."""
    named = {*call.arguments["path"].values()} if type(value) is str else set()
    if any(type(sent) is str and sent in new and sent not in named for sent in call.sent.values()):
        return True
    words = words_of(value) if type(value) is str else words_of(name) if type(value) is bool else ()
    verbs = () if call.endpoint.ends_in_key else call.endpoint.last_words
    stems = {verb.removeprefix("un")[:_STEM] for verb in verbs if len(verb) >= _STEM and not verb.endswith("s")}
    return len(words) <= _MAX_STATE_WORDS and any(word[:_STEM] in stems for word in words)


def _is_state(*values: Json) -> bool:
    def is_word(value: Json) -> bool:
        return type(value) is str and len(value) <= _MAX_STATE_LENGTH and not any(map(str.isdigit, value))

    return all(type(value) is bool or is_word(value) for value in values)
