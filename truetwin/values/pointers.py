"""JSON pointers (RFC 6901), and places: the same thing as a tuple of member names and indexes."""

from collections.abc import Iterable, Iterator
from typing import Final, TypeAlias

from truetwin.values.jsonvalue import Json, children

Place: TypeAlias = tuple[str | int, ...]

ABSENT: Final[Json] = object()
"""What `value_at` gives for a place that the value does not have."""


def pointer_of(place: Iterable[str | int]) -> str:
    return "".join(["/" + str(token).replace("~", "~0").replace("/", "~1") for token in place])


def tokens_of(pointer: str) -> tuple[str, ...]:
    return tuple(token.replace("~1", "/").replace("~0", "~") for token in pointer.split("/")[1:])


def last_name(place: Place) -> str:
    for token in reversed(place):
        if type(token) is str:
            return token
    return ""


def value_at(value: Json, place: Place) -> Json:
    for token in place:
        in_object = type(value) is dict and token in value
        if not in_object and not (type(value) is list and type(token) is int and token < len(value)):
            return ABSENT
        value = value[token]
    return value


def leaves(value: Json, place: Place = ()) -> Iterator[tuple[Place, Json]]:
    """Each scalar in the value, with its place."""
    if type(value) is dict or type(value) is list:
        for token, member in children(value):
            yield from leaves(member, (*place, token))
    else:
        yield place, value


def objects_in(value: Json) -> Iterator[tuple[Place, dict[str, Json]]]:
    """Where an answer may hold one entity: at its root, in a member, or alone in an array in either."""
    members: list[tuple[Place, Json]] = [((), value)]
    if type(value) is dict:
        members += [((name,), member) for name, member in value.items()]
    yield from ((place, member) for place, member in members if type(member) is dict)
    for place, member in members:
        if type(member) is list and len(member) == 1 and type(member[0]) is dict:
            yield (*place, 0), member[0]


def replaced(value: Json, place: Place, new: Json) -> Json:
    """A copy of the value with `new` at the place. Only the containers on the way are copied."""
    if not place:
        return new
    copy = value.copy()
    copy[place[0]] = replaced(value[place[0]], place[1:], new) if len(place) > 1 else new
    return copy
