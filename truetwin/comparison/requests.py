"""In a diff: whether two aligned requests name entities that are known to be different."""

import re
from collections import defaultdict
from collections.abc import Iterator

from truetwin.comparison.findings import shown
from truetwin.comparison.subject import Subject
from truetwin.comparison.translation import path_values
from truetwin.messages.calls import Route
from truetwin.messages.http import Request
from truetwin.messages.verdicts import Difference, IdPair
from truetwin.values.jsonvalue import Json, well_formed
from truetwin.values.names import IDENTITY_FIELDS, PAGING_PARAMETERS, id_text, singular
from truetwin.values.pointers import Place, pointer_of, value_at
from truetwin.values.urls import decode_segment, query_pairs, segments_of

_ID_ENDING = re.compile(r"(?:_id|Id|ID|_uuid|Uuid)s?\Z")
_ANYWHERE = ""
_OWN_ID_NAMES = (*IDENTITY_FIELDS, "ID", "Id", "_id")


class _Seen:
    """Pairs that were observed, contradictory ones too."""

    def __init__(self) -> None:
        self.pairs: set[tuple[str, str]] = set()
        self.live: set[str] = set()
        self.other: set[str] = set()
        self.other_keys: set[str] = set()
        """The entities' other integers, since a path may name an entity by its number and not its id."""

    def add(self, live: str, other: str) -> None:
        self.pairs.add((live, other))
        self.live.add(live)
        self.other.add(other)

    def rules_out(self, live: str, other: str) -> bool:
        if live == other and live in self.other_keys:
            return False
        return (live, other) not in self.pairs and (live in self.live or other in self.other)


def _noun(word: str) -> str:
    return singular(_ID_ENDING.sub("", word)).lower().replace("_", "").replace("-", "")


class Sightings:
    """Where each id pair was seen. Integers overlap between types, so one is known only where it was seen."""

    def __init__(self) -> None:
        self._seen: defaultdict[str, _Seen] = defaultdict(_Seen)

    def note(self, pair: IdPair, place: Place, subject: Subject, live_body: Json) -> None:
        enveloped = type(live_body) is dict and live_body.keys().isdisjoint(_OWN_ID_NAMES)
        names = [token for token in place if isinstance(token, str)]
        scopes = [] if pair.live.isdigit() else [_ANYWHERE]
        if names[-1] not in _OWN_ID_NAMES:
            scopes.append(_noun(names[-1]))
        elif len(names) == 1 + enveloped:
            scopes += [subject.collection, _noun(subject.collection.rpartition("/")[2])]
            if type(entity := value_at(live_body, place[:-1])) is dict:
                numbers = (str(value) for name, value in entity.items() if type(value) is int and name != place[-1])
                self._seen[subject.collection].other_keys.update(numbers)
        for scope in scopes:
            self._seen[scope].add(pair.live, pair.env)

    def mismatches(self, live: Request, other: Request, route: Route | None, subject: Subject) -> Iterator[Difference]:
        for place, scope, ours, theirs in _named_values(live, other, route, subject):
            seen = self._seen.get(scope if ours.isdigit() or place[0] == "path" else _ANYWHERE)
            anywhere = None if ours.isdigit() else self._seen.get(_ANYWHERE)
            known = seen if seen and (ours in seen.live or theirs in seen.other) else anywhere
            if known and known.rules_out(ours, theirs) and (ours != theirs or _is_named_as_id(place)):
                yield Difference("request", well_formed(pointer_of(place)), shown(ours, place), shown(theirs, place))


def _is_named_as_id(place: Place) -> bool:
    name = next(token for token in reversed(place) if isinstance(token, str))
    return place[0] == "path" or name in ("id", "ids") or bool(_ID_ENDING.search(name))


def _named_values(
    live: Request, other: Request, route: Route | None, subject: Subject
) -> Iterator[tuple[Place, str, str, str]]:
    """Each place that both requests have, with the scope in which its value would be an id, and the two values."""

    def scope_of(name: str) -> str:
        return subject.collection if name.lower() in ("id", "ids") else _noun(name)

    theirs = segments_of(other.path)
    for index, collection, value in path_values(live.path, route):
        yield ("path", index), collection, value, decode_segment(theirs[index])
    query = dict(query_pairs(other.query))
    for name, value in dict(query_pairs(live.query)).items():
        if name in query and name.lower() not in PAGING_PARAMETERS:
            yield ("query", name), scope_of(name), value, query[name]
    for place, ours, others in _shared_ids(live.body.value, other.body.value, ("body",)):
        yield place, scope_of(next(token for token in reversed(place) if isinstance(token, str))), ours, others


def _shared_ids(live: Json, other: Json, place: Place) -> Iterator[tuple[Place, str, str]]:
    if type(live) is dict and type(other) is dict:
        for name, value in live.items():
            yield from _shared_ids(value, other.get(name), (*place, name))
    elif type(live) is list and type(other) is list:
        for index, pair in enumerate(zip(live, other, strict=False)):
            yield from _shared_ids(*pair, (*place, index))
    elif (ours := id_text(live)) and (theirs := id_text(other)):
        yield place, ours, theirs
