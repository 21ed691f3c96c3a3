"""When each entity came and went, where no call says so outright."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from http import HTTPStatus
from itertools import pairwise

from truetwin.environment.learning.history.histories import SELF, Histories
from truetwin.environment.learning.history.timeline import ObservedEntity, Timeline, is_creation_clock
from truetwin.environment.learning.recording.calls import Recorded
from truetwin.environment.learning.types.layout import plain_name
from truetwin.environment.learning.types.relations import Relations
from truetwin.environment.learning.types.sites import Kind
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import fingerprint, is_blank, same
from truetwin.values.names import id_text
from truetwin.values.pointers import ABSENT

_RECENT_WRITES = 50
"""How far back the write that made or deleted an entity is looked for."""


class Lifetimes:
    def __init__(self, timeline: Timeline, relations: Relations, histories: Histories) -> None:
        self._timeline, self._relations, self._histories = timeline, relations, histories
        self._writes = [call for call, deed in timeline.deeds.items() if deed.effect != "none"]
        self.born: dict[ObservedEntity, Recorded] = {
            entity: entity.creator for entity in timeline.entities if entity.creator
        }
        self.died: dict[ObservedEntity, Recorded] = {
            entity: entity.deleter for entity in timeline.entities if entity.deleter
        }
        self.fates: defaultdict[tuple[Kind, str], Counter[str]] = defaultdict(Counter)
        """For each reference, what was seen to become of its holders when what it named was deleted."""
        self.unexplained: set[Kind] = set()
        """The types of which some entity came or went with no write that reached it."""
        self._arrived: dict[ObservedEntity, int] = {}
        self._left: dict[ObservedEntity, int] = {}
        self._first_shown = Counter(entity.sightings[0].layout for entity in timeline.entities)
        self._lost: dict[tuple[Kind, str], dict[object, list[ObservedEntity]]] = {}
        self._failed_with = _texts_of_broken_writes(timeline)
        self._compare_lists()
        for entity in timeline.entities:
            if not entity.creator and (call := self._maker(entity)):
                self.born[entity] = call
        self._follow_deletes()

    def _last_write(self, after: int, until: int) -> list[Recorded]:
        start, end = (bisect_right(self._writes, at, key=lambda call: call.index) for at in (after, until))
        return self._writes[max(start, end - _RECENT_WRITES) : end][::-1]

    def _compare_lists(self) -> None:
        """One read that lists more, or fewer, than it did shows entities coming or going."""
        repeats = defaultdict(list)
        for call, deed in self._timeline.deeds.items():
            site = self._timeline.main.get((call.endpoint, call.variant))
            if call.ok and deed.effect == "none" and site and site.is_list:
                repeats[call.capture, call.endpoint, fingerprint(call.arguments)].append(call)
        for first, second in (pair for calls in repeats.values() for pair in pairwise(calls)):
            before, after = (set(self._timeline.deeds[call].shown) for call in (first, second))
            came = {entity for entity in after - before if not entity.creator and entity.first.index > first.index}
            went = {entity for entity in before - after if entity.sightings[-1].call.index < second.index}
            if not (before - after) or len(after) > len(before):
                self._arrived.update(dict.fromkeys(came, first.index))
            if not (after - before) or len(after) < len(before):
                self._left.update(dict.fromkeys(went, second.index))

    def _maker(self, entity: ObservedEntity) -> Recorded | None:
        """The write that made an entity along the way. It cannot be older than what it was first seen to name."""
        key = id_text(entity.latest.get(entity.kind.key[0])) if entity.kind.key else None
        failed = self._failed_with.get((entity.capture, key))
        if failed and failed.index < entity.first.index and entity.first.epoch:
            return failed
        writes = self._last_write(self._arrived.get(entity, -1), entity.first.index)
        clocks = (any_clock(value) for name, value in entity.sightings[0].fields.items() if is_creation_clock(name))
        clock = next(filter(None, clocks), None)
        if timed := next((call for call in writes if clock and call.happened_at(clock)), None):
            return timed
        if self._comes_with_its_holder(entity):
            return entity.first
        named = self._relations.named_by(entity, entity.first)
        parents = [parent for name, found in named if type(entity.latest.get(name)) is not list for parent in found]
        is_edited = any(reach.approach == SELF for reach in self._histories.of[entity].between(-1, entity.first.index))
        if entity in self._arrived and not is_edited:
            reaching = {reach.call for parent in parents for reach in self._histories.of[parent].reaches}
            found = next((call for call in writes if call in reaching), next(iter(writes), None))
            self.unexplained |= {entity.kind} if found not in reaching else set()
            return found
        makers = [parent.creator for parent in parents if parent.creator and parent.creator.index <= entity.first.index]
        return max(makers, key=lambda call: call.index) if makers and not is_edited else None

    def _comes_with_its_holder(self, entity: ObservedEntity) -> bool:
        """Whether it is first seen within what a create made, unnamed by the call, as one is in each such answer."""
        call, layout, fields = entity.sightings[0]
        if not layout or not layout.site.outer or layout.site.is_list or not self._timeline.deeds[call].created:
            return False
        site, key = layout.site, layout.site.key[0]
        if any(same(fields.get(key), sent) for sent in call.sent.values()):
            return False
        is_described = type(call.sent.get(call.sent_names.get(plain_name(site.name), ()))) is dict
        return is_described or 1 < len(site.occurrences) == self._first_shown[layout]

    def _follow_deletes(self) -> None:
        gone = {entity: entity.missed.index for entity in self._timeline.entities if entity.missed} | self._left
        waiting = list(self.died)
        for entity, until in gone.items():
            history, since = self._histories.of[entity], entity.sightings[-1].call.index
            own = [reach.call for reach in history.between(since - 1, until) if reach.approach == SELF]
            if entity not in self.died and own and entity.missed:
                self.died[entity], self._timeline.deeds[own[-1]].effect = own[-1], "delete"
                waiting.append(entity)
        while waiting:
            parent = waiting.pop()
            for child, name in self._dependants(parent):
                fate = self._fate(child, name, parent, child in gone)
                self.fates[child.kind, name][fate] += 1
                if fate == "deleted" or (fate == "unseen" and self.is_owned(child.kind, name)):
                    self.died[child] = self.died[parent]
                    waiting.append(child)
        for entity in (entity for entity in gone if entity not in self.died):
            since = entity.sightings[-1].call.index
            sweeps = [call for call in self._last_write(since, gone[entity]) if call.endpoint.deletes]
            if sweeps and not self._histories.of[entity].between(since, gone[entity]):
                self.died[entity] = next(
                    (call for call in sweeps if not self._timeline.deeds[call].subjects), sweeps[0]
                )

    def _dependants(self, parent: ObservedEntity) -> Iterator[tuple[ObservedEntity, str]]:
        deleter = self.died[parent]
        for kind, references in self._relations.references.items():
            for name, (named, field) in references.items():
                if named is not parent.kind:
                    continue
                for child in self._holders(parent, kind, name, field):
                    is_alive = child not in self.died and self.born.get(child, child.first).index <= deleter.index
                    if is_alive and child is not parent:
                        yield child, name

    def _holders(self, parent: ObservedEntity, kind: Kind, name: str, field: str) -> list[ObservedEntity]:
        key = parent.latest.get(field)
        latest = self._relations.holders(parent.capture, kind, name, key)
        return [*latest, *self._unlinked(kind, name).get(fingerprint(key), ())]

    def _unlinked(self, kind: Kind, name: str) -> dict[object, list[ObservedEntity]]:
        """By the key that they held before they lost it."""
        if (kind, name) not in self._lost:
            lost = self._lost[kind, name] = defaultdict(list)
            for entity in self._relations.entities[kind]:
                for before, after in pairwise(self._histories.of[entity].runs.get(name, ())):
                    if after.value is None and not (after.cause and after.cause.approach == SELF):
                        lost[fingerprint(before.value)].append(entity)
        return self._lost[kind, name]

    def _fate(self, child: ObservedEntity, name: str, parent: ObservedEntity, is_gone: bool) -> str:
        runs = self._histories.of[child].runs[name]
        later = runs[bisect_left(runs, self.died[parent].index, key=lambda run: run.last.index) :]
        if later:
            return "unlinked" if later[0].value is None or type(later[0].value) is list else "kept"
        return "deleted" if is_gone else "unseen"

    def is_owned(self, kind: Kind, name: str) -> bool:
        """Whether no entity was seen without what this field names."""
        values = self._relations.values[kind][name]
        is_needed = bool(values) and not any(
            value is ABSENT or is_blank(value) or type(value) is list for value in values
        )
        return is_needed and self._relations.references[kind][name][0] is not kind


def _texts_of_broken_writes(timeline: Timeline) -> dict[tuple[int, str | None], Recorded]:
    """By capture and text. A write that ends in a server's error may have made its entity all the same."""
    broken = (
        call for call in timeline.deeds if call.endpoint.is_write and call.status >= HTTPStatus.INTERNAL_SERVER_ERROR
    )
    return {
        (call.capture, text): call
        for call in broken
        for text in call.sent.values()
        if type(text) is str and text and not text.isdecimal() and not timeline.deeds[call].subjects.get("self")
    }
