"""The objects in answers whose members are entities, and not fields."""

from collections import defaultdict
from collections.abc import Iterator

from truetwin.environment.language.maps import BareKeys, KeyedMap
from truetwin.environment.language.syntax import spelling_of
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text, words_of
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
    if type(value) is not dict:
        return
    yield place, value
    if len(place) < _MAX_DEPTH and "id" not in value:
        for name, member in value.items():
            yield from _envelopes(member, (*place, name))


def bare_lists_in(answers: list[Json], sent: set[tuple[str, str]]) -> Iterator[BareKeys]:
    """A list of texts is one of keys if calls send its items under its name, as `QueueUrl` is sent of `QueueUrls`."""
    lists: defaultdict[str, list[Json]] = defaultdict(list)
    for body in (answer["body"] for answer in answers if type(answer.get("body")) is dict and len(answer["body"]) <= 2):
        for name, items in body.items():
            lists[name] += items if type(items) is list else [None]
    for name, items in lists.items():
        key = name[:1].upper() + name[1:-1] if name[1:] != name[1:].lower() and "_" not in name else name[:-1]
        if all(type(item) is str for item in items) and any(
            (spelling_of(words_of(name)), item) in sent for item in items
        ):
            stem, tails = words_of(key)[:-1], {item.rpartition("/")[2] for item in items} - set(items)
            is_called = any((spelling_of((*stem, "name")), tail) in sent for tail in tails)
            yield BareKeys(("body", name), key, "".join(map(str.title, (*stem, "name"))) if is_called else None)
