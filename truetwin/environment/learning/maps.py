"""The objects in answers whose members are entities, and not fields."""

from collections import defaultdict
from collections.abc import Iterator

from truetwin.environment.language.maps import KeyedMap
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text
from truetwin.values.pointers import Place
from truetwin.values.tokens import looks_like_an_id

_MAX_DEPTH = 3
_MAX_ANSWERS = 50


def maps_in(answers: list[Json]) -> Iterator[KeyedMap]:
    """Of the answers of one read. Each member must be an object, under an id or under a value that it repeats."""
    found: defaultdict[Place, list[dict[str, Json]]] = defaultdict(list)
    for answer in answers[:_MAX_ANSWERS]:
        for place, value in _envelopes(answer.get("body"), ("body",)):
            found[place].append(value)
    taken: list[Place] = []
    for place, objects in found.items():
        pairs = [pair for value in objects for pair in value.items()]
        if any(place[: len(outer)] == outer for outer in taken) or len({key for key, _ in pairs}) < 2:
            continue
        if keyed := _keyed(place, pairs):
            taken.append(place)
            yield keyed


def _keyed(place: Place, pairs: list[tuple[str, Json]]) -> KeyedMap | None:
    if not all(type(entity) is dict and entity for _, entity in pairs):
        return None
    repeated = (name for name in pairs[0][1] if all(id_text(entity.get(name)) == key for key, entity in pairs))
    if name := next(repeated, None):
        return KeyedMap(place, name, is_shown=True)
    are_ids = all(looks_like_an_id(key) and not key.isdecimal() and "id" not in entity for key, entity in pairs)
    return KeyedMap(place, "id", is_shown=False) if are_ids else None


def _envelopes(value: Json, place: Place) -> Iterator[tuple[Place, dict[str, Json]]]:
    if type(value) is dict:
        yield place, value
        for name, member in value.items() if len(place) < _MAX_DEPTH and "id" not in value else ():
            yield from _envelopes(member, (*place, name))
