"""In a diff: whether two aligned requests name entities that are known to be different."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truetwin.comparison.findings import shown
from truetwin.comparison.subject import Subject
from truetwin.comparison.translation import path_values
from truetwin.messages.calls import Route
from truetwin.messages.http import Request
from truetwin.messages.verdicts import Difference, IdPair
from truetwin.values.jsonvalue import Json, is_scalar, well_formed
from truetwin.values.names import OWN_ID_NAMES, PAGING_PARAMETERS, id_text, noun_of, noun_of_path, words_of
from truetwin.values.pointers import Place, pointer_of, value_at
from truetwin.values.urls import decode_segment, query_pairs, segments_of

_ANYWHERE = ""


class _Seen:
    """Pairs that were observed, contradictory ones too."""

    def __init__(self) -> None:
        self.pairs: defaultdict[str, set[str]] = defaultdict(set)
        self.other: set[str] = set()
        self.other_keys: set[str] = set()
        """The entities' other integers, since a path may name an entity by its number and not its id."""

    def unmatched(self, live: Sequence[str], other: Sequence[str], equal_may_differ: bool) -> bool:
        """Whether either side names a known entity that the other does not. Order is free."""
        both = set(live) & set(other)
        excused = both & self.other_keys if equal_may_differ else both
        wanted = [self.pairs[it] for it in live if it in self.pairs and it not in excused]
        if any(counterparts.isdisjoint(other) for counterparts in wanted):
            return True
        return bool((self.other & set(other)).difference(excused, *wanted))


class _Named(NamedTuple):
    """The values that the two requests have at one place, and the scopes in which they would be ids."""

    place: Place
    scopes: tuple[str, ...]
    live: Sequence[str]
    other: Sequence[str]


class Sightings:
    """Where each id pair was seen. Integers overlap between types, so one is known only where it was seen."""

    def __init__(self) -> None:
        self._seen: defaultdict[str, _Seen] = defaultdict(_Seen)

    def note(self, pair: IdPair, place: Place, subject: Subject, live_body: Json) -> None:
        names = [token for token in place if isinstance(token, str)]
        scopes = [] if pair.live.isdigit() else [_ANYWHERE]
        if names[-1] not in OWN_ID_NAMES:
            scopes.append(noun_of(names[-1]))
        elif _is_inside_an_entity(live_body, place):
            scopes.append(noun_of(names[-2]))
        else:
            scopes += [subject.collection, noun_of_path(subject.collection)]
            if type(entity := value_at(live_body, place[:-1])) is dict:
                numbers = [str(value) for name, value in entity.items() if type(value) is int and name != place[-1]]
                for scope in scopes:
                    self._seen[scope].other_keys.update(numbers)
        for scope in scopes:
            self._seen[scope].pairs[pair.live].add(pair.env)
            self._seen[scope].other.add(pair.env)

    def mismatches(self, live: Request, other: Request, route: Route | None, subject: Subject) -> Iterator[Difference]:
        for place, scopes, ours, theirs in _named_values(live, other, route, subject):
            for seen in filter(None, map(self._seen.get, (*scopes, _ANYWHERE))):
                if any(it in seen.pairs for it in ours) or not seen.other.isdisjoint(theirs):
                    if seen.unmatched(ours, theirs, _is_named_as_id(place)):
                        sides = shown(",".join(ours), place), shown(",".join(theirs), place)
                        yield Difference("request", well_formed(pointer_of(place)), *sides)
                    break


def _is_inside_an_entity(body: Json, place: Place) -> bool:
    outer = (value_at(body, place[:end]) for end in range(len(place) - 1))
    return any(type(value) is dict and not value.keys().isdisjoint(OWN_ID_NAMES) for value in outer)


def _is_named_as_id(place: Place) -> bool:
    name = next(token for token in reversed(place) if isinstance(token, str))
    return place[0] == "path" or words_of(name)[-1:] in (("id",), ("ids",), ("uuid",))


def _named_values(live: Request, other: Request, route: Route | None, subject: Subject) -> Iterator[_Named]:
    def scopes_of(place: Place) -> tuple[str, ...]:
        """A bare `id` is of the member that holds it, or else of the collection that the call names."""
        names = [token for token in place[1:] if isinstance(token, str)]
        if names and names[-1].lower() not in ("id", "ids"):
            return (noun_of(names[-1]),)
        if len(names) > 1 and names[-2] not in ("data", "filter", "where"):
            return (noun_of(names[-2]),)
        return subject.collection, noun_of_path(subject.collection)

    segments = segments_of(other.path)
    for index, collection, value in path_values(live.path, route):
        yield _Named(
            ("path", index), (collection, noun_of_path(collection)), [value], [decode_segment(segments[index])]
        )
    ours, theirs = _query_values(live), _query_values(other)
    for name, values in ours.items():
        if name in theirs and name.lower() not in PAGING_PARAMETERS:
            yield _Named(("query", name), scopes_of(("query", name)), values, theirs[name])
    for place, first, second in _shared_ids(live.body.value, other.body.value, ("body",)):
        yield _Named(place, scopes_of(place), first, second)


def _query_values(request: Request) -> dict[str, list[str]]:
    values: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in query_pairs(request.query):
        values[name] += value.split(",")
    return values


def _shared_ids(live: Json, other: Json, place: Place) -> Iterator[tuple[Place, list[str], list[str]]]:
    if type(live) is dict and type(other) is dict:
        for name, value in live.items():
            if name in other:
                yield from _shared_ids(value, other[name], (*place, name))
    elif type(live) is list and type(other) is list and not all(map(is_scalar, live + other)):
        for index, pair in enumerate(zip(live, other, strict=False)):
            yield from _shared_ids(*pair, (*place, index))
    else:
        ours, theirs = (list(filter(None, map(id_text, it if type(it) is list else [it]))) for it in (live, other))
        yield place, ours, theirs
