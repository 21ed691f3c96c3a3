"""Reading a JSON Schema that stands alone, with no `$ref`."""

from collections.abc import Iterator

from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place


def types_of(schema: dict[str, Json]) -> list[str]:
    types = schema.get("type", [])
    return [types] if type(types) is str else list(types)


def declared_places(schema: Json, place: Place = ()) -> Iterator[tuple[Place, dict[str, Json]]]:
    """Each value's schema, outermost first. The item 0 stands for every item of a list."""
    if type(schema) is not dict:
        return
    yield place, schema
    if not schema.get("readOnly"):
        for name, member in schema.get("properties", {}).items():
            yield from declared_places(member, (*place, name))
        yield from declared_places(schema.get("items"), (*place, 0))
