"""In a diff: whether two aligned requests name entities that are known to be different."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from truetwin.comparison.context import CallSubject, Sides, noun_of_collection
from truetwin.comparison.findings import request_difference
from truetwin.comparison.standard.translation import path_values
from truetwin.messages.calls import Route
from truetwin.messages.http import Request
from truetwin.messages.verdicts import Difference, IdPair
from truetwin.values.jsonvalue import Json, are_scalars
from truetwin.values.names import id_text, is_paging_name, noun_of, words_of
from truetwin.values.pointers import Place, last_name
from truetwin.values.urls import canonical_path, decoded_segments, query_pairs, segments_of
from truetwin.values.vocabulary import OWN_ID_NAMES

_ANYWHERE = ""

_Named: TypeAlias = tuple[Place, Sequence[str], Sequence[str]]
"""A place in two requests, and the values that each has there."""


class _Seen:
    """Pairs that were observed, contradictory ones too."""

    def __init__(self) -> None:
        self.pairs: defaultdict[str, set[str]] = defaultdict(set)
        self.other: set[str] = set()
        self.numbers: set[str] = set()
        """The entities' other integers, since a path may name an entity by its number and not its id."""

    def knows(self, live: Sequence[str], other: Sequence[str]) -> bool:
        return not (self.pairs.keys().isdisjoint(live) and self.other.isdisjoint(other))

    def unmatched(self, live: Sequence[str], other: Sequence[str], place: Place) -> bool:
        """Whether either side names a known entity that the other does not. Order is free."""
        excused = set(live) & set(other)
        if _is_named_as_id(place):
            excused &= self.numbers
        wanted = [self.pairs[key] for key in live if key in self.pairs and key not in excused]
        if any(counterparts.isdisjoint(other) for counterparts in wanted):
            return True
        return bool((self.other & set(other)).difference(excused, *wanted))


class ObservedPairs:
    """Where each id pair was seen. Integers overlap between types, so one is known only where it was seen."""

    def __init__(self) -> None:
        self._seen: defaultdict[str, _Seen] = defaultdict(_Seen)

    def note(self, found: Iterable[tuple[IdPair, Place]], sides: Sides) -> None:
        subject, body = sides.subject, sides.live.body.value
        for pair, place in found:
            live, other = pair.live, pair.env
            named, holder = _nouns_at(place)
            entity = None
            if named is not None:
                scopes: tuple[str, ...] = (named,)
            elif (entity := _outermost_entity(body, place)) is _INSIDE_AN_ENTITY and holder is not None:
                scopes = (holder,)
            else:
                scopes = subject.collection, subject.noun
            if not live.isdigit():
                scopes = (*scopes, _ANYWHERE)
            members = entity if type(entity) is dict else {}
            numbers = [str(value) for name, value in members.items() if type(value) is int and name != place[-1]]
            for scope in scopes:
                seen = self._seen[scope]
                seen.pairs[live].add(other)
                seen.other.add(other)
                seen.numbers.update(numbers)

    def mismatches(self, sides: Sides, route: Route | None) -> Iterator[Difference]:
        for place, ours, theirs in _named_values(sides.live_request, sides.env_request, route):
            scopes = (*_scopes_of(place, sides.live_request, sides.subject), _ANYWHERE)
            knowing = (seen for seen in map(self._seen.get, scopes) if seen and seen.knows(ours, theirs))
            if (nearest := next(knowing, None)) and nearest.unmatched(ours, theirs, place):
                yield request_difference(place, ours, theirs)


_INSIDE_AN_ENTITY = object()


def _nouns_at(place: Place) -> tuple[str | None, str | None]:
    """What an id's name says that it is of, unless that is a bare `id`; and what the member around it says."""
    names = [token for token in place if isinstance(token, str)]
    named = noun_of(names[-1]) if names and names[-1] not in OWN_ID_NAMES else None
    return named, noun_of(names[-2]) if len(names) > 1 else None


def _outermost_entity(body: Json, place: Place) -> Json:
    """What holds the id at this place, or `_INSIDE_AN_ENTITY` if an object further out has an id too."""
    for token in place[:-1]:
        if type(body) is dict and not body.keys().isdisjoint(OWN_ID_NAMES):
            return _INSIDE_AN_ENTITY
        body = body[token]
    return body


def _is_named_as_id(place: Place) -> bool:
    return place[0] == "path" or words_of(last_name(place))[-1:] in (("id",), ("ids",), ("uuid",))


def _scopes_of(place: Place, live: Request, subject: CallSubject) -> tuple[str, ...]:
    """Where its values would be ids. A bare `id` is of the member that holds it, or else of the call's collection."""
    if place[0] == "path":
        collection = canonical_path(segments_of(live.path)[: int(place[1])])
        return collection, noun_of_collection(collection)
    names = [token for token in place[1:] if isinstance(token, str)]
    if names and names[-1].lower() not in ("id", "ids"):
        return (noun_of(names[-1]),)
    if len(names) > 1 and names[-2] not in ("data", "filter", "where"):
        return (noun_of(names[-2]),)
    return subject.collection, subject.noun


def _named_values(live: Request, other: Request, route: Route | None) -> Iterator[_Named]:
    other_path, other_query = decoded_segments(other.path), _query_values(other)
    for index, _, value in path_values(live.path, route):
        yield ("path", index), (value,), (other_path[index],)
    for name, values in _query_values(live).items():
        if name in other_query and not is_paging_name(name):
            yield ("query", name), values, other_query[name]
    yield from _in_bodies(live.body.value, other.body.value, ("body",))


def _query_values(request: Request) -> dict[str, list[str]]:
    values: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in query_pairs(request.query):
        values[name] += value.split(",")
    return values


def _in_bodies(live: Json, other: Json, place: Place) -> Iterator[_Named]:
    if type(live) is dict and type(other) is dict:
        for name, value in live.items():
            if name in other:
                yield from _in_bodies(value, other[name], (*place, name))
    elif type(live) is list and type(other) is list and not are_scalars(live + other):
        for index, pair in enumerate(zip(live, other, strict=False)):
            yield from _in_bodies(*pair, (*place, index))
    else:
        yield place, _id_texts(live), _id_texts(other)


def _id_texts(value: Json) -> Sequence[str]:
    if type(value) is list:
        return list(filter(None, map(id_text, value)))
    return (text,) if (text := id_text(value)) else ()
