"""A history for each field of each entity, with each change put down to the write that best explains it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, pairwise, product
from typing import NamedTuple

from truetwin.environment.learning.calls import Endpoint, Recorded
from truetwin.environment.learning.evidence import is_telling, name_gain
from truetwin.environment.learning.history.timeline import ObservedEntity, Timeline
from truetwin.environment.learning.types.layout import Layout, plain_name
from truetwin.environment.learning.types.relations import Relations
from truetwin.environment.learning.types.sites import Kind
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, fingerprint, is_blank, kind_of, same
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, leaves

_STEM = 4
"""Letters that a verb shares with the state that it leads to: `close` and `closed`."""
_MAX_STATE_LENGTH = 24
_SAMPLED_ENTITIES = 200


class Approach(NamedTuple):
    """How a call reaches an entity: as one of its bound names, or through a reference of that one."""

    root: str
    through: str | None = None


NEW, SELF, CHILD = Approach("new"), Approach("self"), Approach("child")


class Reach(NamedTuple):
    call: Recorded
    route: Approach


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


def _runs_of(entity: ObservedEntity) -> defaultdict[str, list[Run]]:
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


def part_versions(timeline: Timeline) -> None:
    """Where two views show different things under one name, each gets a field of its own: `name` and `name#2`.

    Where they show one thing under two names, they get one field.
    """
    by_kind = defaultdict(list)
    for entity in timeline.entities:
        by_kind[entity.kind].append(entity)
    written = {
        entity for deed in timeline.deeds.values() if deed.effect != "none" for entity in deed.subjects.get("self", ())
    }
    for kind, entities in by_kind.items():
        layouts = [timeline.layouts.of[site] for site in kind.sites]
        renamed: defaultdict[Layout | None, dict[str, str]] = defaultdict(dict)
        # A field of a declared type is one thing wherever it is selected.
        disputes = {} if kind.label else _disputes(entities, written, layouts)
        for name, (conflicts, accords) in disputes.items():
            for number, group in enumerate(_versions(name, layouts, conflicts, accords)[1:], 2):
                for layout in group:
                    renamed[layout][name] = f"{name}#{number}"
        synonyms = {} if kind.label else _synonyms(entities, layouts)
        for name, other in synonyms.items():
            for layout in layouts:
                if name in layout.columns and not any(
                    {name, other} & names.keys() for names in renamed.values() if names.get(name) != other
                ):
                    renamed[layout][name] = other
        for layout in (layout for layout in layouts if layout in renamed):
            layout.columns = {renamed[layout].get(name, name): column for name, column in layout.columns.items()}
        for entity in entities if renamed else ():
            entity.latest = {}
            for index, sighting in enumerate(entity.sightings):
                names = renamed.get(sighting.layout, {})
                fields = {names.get(name, name): value for name, value in sighting.fields.items()}
                entity.sightings[index] = sighting._replace(fields=fields)
                entity.latest |= fields


def _synonyms(entities: list[ObservedEntity], layouts: list[Layout]) -> dict[str, str]:
    """Fields that no view shows together, and that always held one value which could not be the same by chance."""
    names = list(dict.fromkeys(name for layout in layouts for name in layout.columns if name[:1].isalpha()))
    together = {pair for layout in layouts for pair in product(layout.columns, repeat=2)}
    pairs = [pair for pair in combinations(names, 2) if pair not in together and name_gain(*pair)]
    pairs = [pair for pair in pairs if set(pair).isdisjoint(layouts[0].kind.key)]
    moments: defaultdict[tuple[ObservedEntity, int], dict[str, Json]] = defaultdict(dict)
    for entity in entities[:_SAMPLED_ENTITIES] if pairs else ():
        for sighting in entity.sightings:
            moments[entity, sighting.call.epoch] |= sighting.fields
    found: dict[str, str] = {}
    for first, second in pairs:
        both = [(fields[first], fields[second]) for fields in moments.values() if {first, second} <= fields.keys()]
        if all(same(*values) for values in both) and any(is_telling(value) for value, _ in both):
            found[second] = found.get(first, first)
    return found


LayoutPairs = set[frozenset[Layout | None]]


def _disputes(
    entities: list[ObservedEntity], written: set[ObservedEntity], layouts: list[Layout]
) -> dict[str, tuple[LayoutPairs, LayoutPairs]]:
    """For each field, the pairs of views that disagree about it, and those that were seen to agree."""
    conflicts: defaultdict[str, LayoutPairs] = defaultdict(set)
    accords: defaultdict[str, LayoutPairs] = defaultdict(set)
    kinds: defaultdict[str, defaultdict[Layout | None, set[str]]] = defaultdict(lambda: defaultdict(set))
    restless = set()
    for entity in entities:
        for name, runs in _runs_of(entity).items():
            if any(map(_differs_by_parameter, pairwise(runs))):
                continue
            for run in runs:
                accords[name].update(map(frozenset, pairwise(run.layouts)) if not is_blank(run.value) else ())
                for layout in set(run.layouts) if run.value is not None and run.value is not ABSENT else ():
                    kinds[name][layout].add(kind_of(run.value))
            for index, (before, after) in enumerate(pairwise(runs)):
                pair = frozenset((before.layouts[-1], after.layouts[0]))
                returns = index + 2 < len(runs) and same(runs[index + 2].value, before.value) and entity not in written
                if before.last.epoch == after.first.epoch and len(pair) == 1:
                    restless.update([name] * (before.last.parameters == after.first.parameters))
                elif (
                    before.last.epoch == after.first.epoch
                    or (returns and set(after.layouts).isdisjoint([*before.layouts, *runs[index + 2].layouts]))
                    or (is_blank(before.value) and is_blank(after.value))
                ):
                    conflicts[name].add(pair)
            if runs[1:] and entity not in written and any(a.last.epoch == b.first.epoch for a, b in pairwise(runs)):
                seen = defaultdict(set)
                for run in runs:
                    for layout in run.layouts:
                        seen[layout].add(fingerprint(run.value))
                conflicts[name].update(frozenset((a, b)) for a in seen for b in seen if seen[a].isdisjoint(seen[b]))
    for name, shown in kinds.items():
        if len(set().union(*shown.values())) > 1 and all(len(found) == 1 for found in shown.values()):
            conflicts[name].update(frozenset((a, b)) for a in shown for b in shown if shown[a] != shown[b])
    lookups = set(layouts[0].kind.key)
    return {
        name: ({pair for pair in pairs if len(pair) == 2 and None not in pair}, accords[name])
        for name, pairs in conflicts.items()
        if name not in restless and name not in lookups and name[:1] != "@"
    }


def _differs_by_parameter(pair: tuple[Run, Run]) -> bool:
    """Whether one view showed two values with no write between, to calls that asked for different things."""
    before, after = pair
    is_at_once = before.last.epoch == after.first.epoch and before.layouts[-1] is after.layouts[0]
    return is_at_once and before.last.parameters != after.first.parameters and type(before.value) is type(after.value)


def _versions(name: str, layouts: list[Layout], conflicts: LayoutPairs, accords: LayoutPairs) -> list[list[Layout]]:
    groups: list[list[Layout]] = []
    disputed = {layout for pair in conflicts for layout in pair}
    for layout in sorted(
        (layout for layout in layouts if name in layout.columns), key=lambda shown: shown not in disputed
    ):
        free = [group for group in groups if not any(frozenset((layout, other)) in conflicts for other in group)]

        def kinship(group: list[Layout], layout: Layout = layout) -> tuple[bool, bool]:
            agrees = any(frozenset((layout, other)) in accords for other in group)
            return agrees, any(layout.site.members == other.site.members for other in group)

        if free:
            max(free, key=kinship).append(layout)
        else:
            groups.append([layout])
    return groups


class Histories:
    def __init__(self, timeline: Timeline, relations: Relations) -> None:
        self.of = {entity: History(_runs_of(entity)) for entity in timeline.entities}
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
                if name[:1] == "@" and len(runs) > 1 and not any(reach.route == SELF for reach in history.reaches):
                    # It lies under several parents.
                    runs[:] = [
                        Run(list(dict.fromkeys(run.value for run in runs)), runs[0].first, runs[-1].last, [None])
                    ]
                for before, after in pairwise(runs):
                    own = _own(reaches := history.between(before.last.index, after.first.index)) or reaches
                    if len({(reach.call.endpoint, reach.route) for reach in own}) == 1:
                        self.changers[own[0].call.endpoint, own[0].route, name] += 1
                    read = history.read_between(before, after)
                    if read and before.last.epoch == after.first.epoch and _is_state(before.value, after.value):
                        self.changers[read.endpoint, SELF, name] += 1
        for entity, history in self.of.items():
            for name, runs in history.runs.items():
                self._explain(entity, history, name, runs)

    def _find_reaches(self, timeline: Timeline, relations: Relations) -> None:
        for call, deed in timeline.deeds.items():
            if deed.effect == "none":
                for entity in deed.subjects.get("self", ()) if call.ok else ():
                    self.of[entity].reads.append(call)
                continue
            routes = {Approach(name): entities for name, entities in deed.subjects.items()}
            if deed.created:
                routes = {NEW: deed.created} | {
                    route: found for route, found in routes.items() if found != deed.created
                }
            elif "self" not in deed.subjects and len(deed.shown) == 1:
                routes[SELF] = deed.shown
            for root in (NEW, SELF):
                for entity in routes.get(root, ())[:1]:
                    routes |= {Approach(root.root, name): found for name, found in relations.named_by(entity, call)}
            reached: set[ObservedEntity] = set()
            for route, entities in sorted(routes.items(), key=lambda pair: pair[0] not in (NEW, SELF)):
                self.reached[call][route] = [entity for entity in entities if entity not in reached]
                for entity in self.reached[call][route]:
                    self.of[entity].reaches.append(Reach(call, route))
                reached.update(entities)

    def _explain(self, entity: ObservedEntity, history: History, name: str, runs: list[Run]) -> None:
        reaches = history.between(-1, runs[0].first.index)
        is_named = runs[0].layouts[0] is None and name[:1] != "/"
        told = None if is_named or name in entity.kind.key else self._likeliest(reaches, name, runs[0], None)
        shown_by = {layout and layout.site.endpoint for run in runs for layout in run.layouts}
        if not told and reaches and shown_by == {reaches[-1].call.endpoint} and reaches[-1].call.endpoint.deletes:
            told = reaches[-1] if name not in self._read_fields[entity.kind] else None
        runs[0].cause = told or next((reach for reach in reaches if reach.route == NEW), None)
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
            if is_first and own and own[-1].route == NEW and clock and own[-1].call.happened_at(clock):
                return found if self.changers[found.call.endpoint, found.route, name] else own[-1]
            return found
        for reach in own:
            if plain in reach.call.sent_names or (
                reach.route == SELF and _is_told_by(reach.call, name, run.value, new)
            ):
                return reach
        usual = (reach for reach in reversed(reaches) if self.changers[reach.call.endpoint, reach.route, name])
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
    return [reach for reach in reaches if reach.route in (NEW, SELF)]


def _may_be_by_argument(reach: Reach) -> bool:
    """What an update changed on other calls may have been asked for there."""
    return reach.call.endpoint.tool.method in ("PUT", "PATCH") and bool(reach.call.arguments.get("body"))


def _texts_in(value: Json) -> set[str]:
    return {text for _, text in leaves(value) if type(text) is str and len(text) > 2}


def _is_told_by(call: Recorded, name: str, value: Json, new: set[str]) -> bool:
    """Whether the call sent the value under another name, or its verb speaks of it."""
    named = {*call.arguments["path"].values()} if type(value) is str else set()
    if any(type(sent) is str and sent in new and sent not in named for sent in call.sent.values()):
        return True
    words = words_of(value) if type(value) is str else words_of(name) if type(value) is bool else ()
    verbs = () if call.endpoint.ends_in_key else call.endpoint.last_words
    stems = {verb.removeprefix("un")[:_STEM] for verb in verbs if len(verb) >= _STEM and not verb.endswith("s")}
    return len(words) < 3 and any(word[:_STEM] in stems for word in words)


def _is_state(*values: Json) -> bool:
    def is_word(value: Json) -> bool:
        return type(value) is str and len(value) <= _MAX_STATE_LENGTH and not any(map(str.isdigit, value))

    return all(type(value) is bool or is_word(value) for value in values)
