"""Finding the members of some names, however deep an answer holds them."""

from collections.abc import Container, Iterator

from truetwin.values.jsonvalue import Json


def scalars_named(value: Json, names: Container[str]) -> Iterator[Json]:
    """In no particular order."""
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
