"""Which members of two views are one field: a name may stand for two things, and two names for one."""

from collections import defaultdict
from itertools import combinations, pairwise, product

from truetwin.environment.learning.evidence import is_telling, name_gain
from truetwin.environment.learning.history.histories import Run, runs_of
from truetwin.environment.learning.history.timeline import SAMPLED_ENTITIES, ObservedEntity, Timeline
from truetwin.environment.learning.types.layout import Layout
from truetwin.values.jsonvalue import Json, fingerprint, is_blank, kind_of, same
from truetwin.values.pointers import ABSENT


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
        if not renamed:
            continue
        for entity in entities:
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
    if not pairs:
        return {}
    moments: defaultdict[tuple[ObservedEntity, int], dict[str, Json]] = defaultdict(dict)
    for entity in entities[:SAMPLED_ENTITIES]:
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
        for name, runs in runs_of(entity).items():
            if any(map(_differs_by_parameter, pairwise(runs))):
                continue
            for run in runs:
                accords[name].update(map(frozenset, pairwise(run.layouts)) if not is_blank(run.value) else ())
            valued = (run for run in runs if run.value is not None and run.value is not ABSENT)
            for run in valued:
                for layout in run.layouts:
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
                conflicts[name] |= _never_agreeing(runs)
    for name, shown in kinds.items():
        if len(set().union(*shown.values())) > 1 and all(len(found) == 1 for found in shown.values()):
            conflicts[name].update(frozenset((a, b)) for a in shown for b in shown if shown[a] != shown[b])
    lookups = set(layouts[0].kind.key)
    return {
        name: ({pair for pair in pairs if len(pair) == 2 and None not in pair}, accords[name])
        for name, pairs in conflicts.items()
        if name not in restless and name not in lookups and name[:1] != "@"
    }


def _never_agreeing(runs: list[Run]) -> LayoutPairs:
    seen = defaultdict(set)
    for run in runs:
        for layout in run.layouts:
            seen[layout].add(fingerprint(run.value))
    return {frozenset((first, second)) for first, second in product(seen, seen) if seen[first].isdisjoint(seen[second])}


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
