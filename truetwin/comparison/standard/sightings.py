"""In a diff: whether two aligned requests name entities that are known to be different."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TypeAlias

from truetwin.comparison.findings import shown
from truetwin.comparison.subject import Subject, noun_of_collection
from truetwin.comparison.walk import Scene
from truetwin.messages.calls import Route
from truetwin.messages.http import Request
from truetwin.messages.verdicts import Difference, IdPair
from truetwin.values.jsonvalue import Json, are_scalars, well_formed
from truetwin.values.names import OWN_ID_NAMES, id_text, is_paging_name, noun_of, words_of
from truetwin.values.pointers import Place, last_name, pointer_of
from truetwin.values.urls import canonical_path, decoded_segments, query_pairs, segments_of

_ANYWHERE = ""
_OWN_ID_NAMES = frozenset(OWN_ID_NAMES)

_Named: TypeAlias = tuple[Place, Sequence[str], Sequence[str]]
"""A place in two requests, and the values that each has there."""


class _Seen:
    """Pairs that were observed, contradictory ones too."""

    def __init__(self) -> None:
        self.pairs: defaultdict[str, set[str]] = defaultdict(set)
        self.other: set[str] = set()
        self.entities: list[tuple[dict[str, Json], str | int]] = []
        """Each with its id's field, until `_other_keys` has read it."""
        self._keys: set[str] = set()

    def _other_keys(self) -> set[str]:
        """The entities' other integers, since a path may name an entity by its number and not its id."""
        for entity, field in self.entities:
            self._keys.update(str(value) for name, value in entity.items() if type(value) is int and name != field)
        self.entities.clear()
        return self._keys

    def knows(self, live: Sequence[str], other: Sequence[str]) -> bool:
        return not (self.pairs.keys().isdisjoint(live) and self.other.isdisjoint(other))

    def unmatched(self, live: Sequence[str], other: Sequence[str], place: Place) -> bool:
        """Whether either side names a known entity that the other does not. Order is free."""
        if len(live) == len(other) == 1 and other[0] in self.pairs.get(live[0], ()):
            return False
        excused = set(live) & set(other)
        if excused and _is_named_as_id(place):
            excused &= self._other_keys()
        wanted = [self.pairs[it] for it in live if it in self.pairs and it not in excused]
        if any(counterparts.isdisjoint(other) for counterparts in wanted):
            return True
        return bool((self.other & set(other)).difference(excused, *wanted))


class Sightings:
    """Where each id pair was seen. Integers overlap between types, so one is known only where it was seen."""

    def __init__(self) -> None:
        self._seen: defaultdict[str, _Seen] = defaultdict(_Seen)
        self._live_ids: set[str] = set()
        self._other_ids: set[str] = set()

    def note(self, found: Iterable[tuple[IdPair, Place]], scene: Scene) -> None:
        subject, body = scene.subject, scene.live.body.value
        for pair, place in found:
            live, other = pair.live, pair.env
            self._live_ids.add(live)
            self._other_ids.add(other)
            named, holder = _nouns_at(place)
            entity = None
            if named is not None:
                scopes: tuple[str, ...] = (named,)
            elif (entity := _outermost_entity(body, place)) is _INSIDE_AN_ENTITY and holder is not None:
                scopes = (holder,)
            else:
                scopes = subject.collection, subject.noun
            for scope in scopes if live.isdigit() else scopes + (_ANYWHERE,):
                seen = self._seen[scope]
                seen.pairs[live].add(other)
                seen.other.add(other)
                if type(entity) is dict:
                    seen.entities.append((entity, place[-1]))

    def mismatches(self, scene: Scene, route: Route | None) -> tuple[Difference, ...]:
        found: tuple[Difference, ...] = ()
        for place, ours, theirs in _named_values(scene.live_request, scene.env_request, route) if self._seen else ():
            if self._live_ids.isdisjoint(ours) and self._other_ids.isdisjoint(theirs):
                continue
            for scope in _scopes_of(place, scene.live_request, scene.subject) + (_ANYWHERE,):
                if (seen := self._seen.get(scope)) and seen.knows(ours, theirs):
                    if seen.unmatched(ours, theirs, place):
                        sides = shown(",".join(ours), place), shown(",".join(theirs), place)
                        found += (Difference("request", well_formed(pointer_of(place)), *sides),)
                    break
        return found


_INSIDE_AN_ENTITY = object()


@lru_cache(maxsize=1024)
def _nouns_at(place: Place) -> tuple[str | None, str | None]:
    """What an id's name says that it is of, unless that is a bare `id`; and what the member around it says."""
    names = [token for token in place if isinstance(token, str)]
    named = noun_of(names[-1]) if names and names[-1] not in _OWN_ID_NAMES else None
    return named, noun_of(names[-2]) if len(names) > 1 else None


def _outermost_entity(body: Json, place: Place) -> Json:
    """What holds the id at this place, or `_INSIDE_AN_ENTITY` if an object further out has an id too."""
    for token in place[:-1]:
        if type(body) is dict and not _OWN_ID_NAMES.isdisjoint(body):
            return _INSIDE_AN_ENTITY
        body = body[token]
    return body


def _is_named_as_id(place: Place) -> bool:
    return place[0] == "path" or words_of(last_name(place))[-1:] in (("id",), ("ids",), ("uuid",))


def _scopes_of(place: Place, live: Request, subject: Subject) -> tuple[str, ...]:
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


def _named_values(live: Request, other: Request, route: Route | None) -> list[_Named]:
    named: list[_Named] = []
    if route is None or route.parameters:
        path, other_path = decoded_segments(live.path), decoded_segments(other.path)
        for index in route.parameters if route else range(len(path)):
            named.append((("path", index), (path[index],), (other_path[index],)))
    if live.query and other.query:
        theirs = _query_values(other)
        for name, values in _query_values(live).items():
            if name in theirs and not is_paging_name(name):
                named.append((("query", name), values, theirs[name]))
    if live.body.text or other.body.text:
        _add_shared_ids(named, live.body.value, other.body.value, ("body",))
    return named


def _query_values(request: Request) -> dict[str, list[str]]:
    values: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in query_pairs(request.query):
        values[name] += value.split(",")
    return values


def _add_shared_ids(named: list[_Named], live: Json, other: Json, place: Place) -> None:
    if type(live) is dict and type(other) is dict:
        for name, value in live.items():
            if name in other:
                _add_shared_ids(named, value, other[name], place + (name,))
    elif type(live) is list and type(other) is list and not are_scalars(live + other):
        for index, pair in enumerate(zip(live, other, strict=False)):
            _add_shared_ids(named, *pair, place + (index,))
    else:
        named.append((place, _id_texts(live), _id_texts(other)))


def _id_texts(value: Json) -> Sequence[str]:
    if type(value) is list:
        return list(filter(None, map(id_text, value)))
    return (text,) if (text := id_text(value)) else ()
