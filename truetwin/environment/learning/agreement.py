"""Whether several captures start from the same data, going by the reads before each one's first write."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from truetwin.environment.learning.aliases import merge_aliases
from truetwin.environment.learning.restatements import learn_restatements
from truetwin.environment.learning.timeline import Seen, Timeline
from truetwin.environment.learning.types import draft_types
from truetwin.environment.restating import Restater
from truetwin.messages.http import Recording
from truetwin.messages.manifest import Manifest
from truetwin.values.clocks import SECOND, clock_of
from truetwin.values.jsonvalue import Json, is_empty, is_scalar, kind_of, same
from truetwin.values.pointers import ABSENT, Place, pointer_of


class Contradiction(NamedTuple):
    earlier: int
    later: int
    """The ordinals of two reads, in different captures."""
    what: str


class _Claim(NamedTuple):
    """What one read says about one subject: a request, or a field of an entity."""

    seen: Seen
    value: Json


def contradiction_in(recording: Recording, manifest: Manifest) -> Contradiction | None:
    """What also varies within one capture is noise, and so is a clock that tells the time of its call."""
    plain = Restater(learn_restatements(recording, manifest), recording, manifest)
    timeline = Timeline(plain.capture, plain.manifest)
    conflicts = _conflicts([*_answer_claims(timeline), *_entity_claims(timeline)])
    found = (Contradiction(one.ordinal, other.ordinal, pointer_of(at) or "its answer") for one, other, at in conflicts)
    return next(_between_statuses(timeline), None) or next(found, None)


def _differences(first: Json, second: Json, place: Place = ()) -> Iterator[tuple[Place, Json, Json]]:
    if type(first) is type(second) is dict:
        for name in first | second:
            yield from _differences(first.get(name, ABSENT), second.get(name, ABSENT), (*place, name))
    elif type(first) is type(second) is list and len(first) == len(second):
        for index, (ours, theirs) in enumerate(zip(first, second, strict=True)):
            yield from _differences(ours, theirs, (*place, index))
    elif not same(first, second):
        yield place, first, second


def _is_now(value: Json, place: Place, seen: Seen) -> bool:
    clock, started = clock_of(value, str(place[-1]) if place else ""), seen.exchange.started
    return bool(clock and started and abs(clock.instant - started) <= SECOND + (seen.exchange.elapsed or 0))


def _conflicts(subjects: Iterable[list[_Claim]]) -> Iterator[tuple[Seen, Seen, Place]]:
    """Each claim is held against its own capture's first, and each of those against the very first."""
    noise: set[Hashable] = set()
    found = []
    for claims in subjects:
        firsts: dict[int, _Claim] = {}
        for claim in claims:
            own = firsts.setdefault(claim.seen.capture, claim)
            other = claims[0] if own is claim else own
            for place, ours, theirs in _differences(other.value, claim.value):
                kind = claim.seen.root, next((token for token in reversed(place) if type(token) is str), None)
                if own is not claim:
                    noise.add(kind)
                elif not (_is_now(ours, place, other.seen) and _is_now(theirs, place, claim.seen)):
                    found.append((kind, other.seen, claim.seen, place))
    return ((earlier, later, place) for kind, earlier, later, place in found if kind not in noise)


def _between_statuses(timeline: Timeline) -> Iterator[Contradiction]:
    firsts: dict[Hashable, Seen] = {}
    for seen in (*timeline.opening, *timeline.repeats):
        response = seen.exchange.response
        if seen.tool and response and (response.ok or response.status in (404, 410)):
            first = firsts.setdefault(seen.line, seen)
            if first.capture != seen.capture and bool(first.success) != response.ok:
                yield Contradiction(first.ordinal, seen.ordinal, "its status")


def _answer_claims(timeline: Timeline) -> Iterable[list[_Claim]]:
    claims: defaultdict[Hashable, list[_Claim]] = defaultdict(list)
    for seen in (*timeline.opening, *timeline.repeats):
        if seen.tool and seen.usable:
            claims[seen.line].append(_Claim(seen, seen.value))
    return claims.values()


def _entity_claims(timeline: Timeline) -> Iterable[list[_Claim]]:
    """Routes may differ in what they leave out or embed, so only scalars of one kind are held against each other."""
    opening, claims = set(timeline.opening), defaultdict[Hashable, list[_Claim]](list)
    readings = (it for draft in merge_aliases(draft_types(timeline)) for it in draft.initial_readings())
    for reading in sorted((it for it in readings if it.seen in opening), key=lambda it: it.seen.position):
        for key, entity in reading.objects.items():
            for name, value in entity.items():
                if is_scalar(value) and not is_empty(value):
                    claims[reading.collection, key, name, kind_of(value)].append(_Claim(reading.seen, {name: value}))
    return claims.values()
