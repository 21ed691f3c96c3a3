"""Finding what a body holds: its arrays, and the members of some names."""

from collections.abc import Container, Iterator

from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place


def arrays_in(value: Json) -> list[tuple[Place, list[Json]]]:
    """The value if it is an array, or else those of its members that are."""
    if type(value) is dict:
        return [((name,), member) for name, member in value.items() if type(member) is list]
    return [((), value)] if type(value) is list else []


def scalars_named(value: Json, names: Container[str]) -> Iterator[Json]:
    """However deep they lie, and in no particular order."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if type(value) is list:
            waiting += value
        elif type(value) is dict:
            for name, member in value.items():
                if type(member) is dict or type(member) is list:
                    waiting.append(member)
                elif name in names:
                    yield member
