"""Reading a JSON Schema that stands alone, with no `$ref`."""

from collections.abc import Iterator

from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place

SCHEMA_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")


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


def blank_of(schema: dict[str, Json], is_filled: bool = False) -> Json:
    """The plainest value that fits. With `is_filled`, a list of objects has one, and nothing is null."""
    types = types_of(schema)
    if "default" in schema:
        return schema["default"]
    if not types or ("null" in types and not is_filled):
        return None
    if schema.get("enum"):
        return schema["enum"][0]
    if "string" in types and "properties" not in schema:
        return ""
    if "object" in types:
        members = schema.get("properties", {}).items()
        needed = schema.get("required") or [name for name, member in members if not member.get("writeOnly")]
        return {name: blank_of(member, is_filled) for name, member in members if name in needed}
    if "array" in types:
        return [blank_of(schema["items"], is_filled)] if is_filled and "properties" in schema.get("items", ()) else []
    return False if "boolean" in types else None if types == ["null"] else max(schema.get("minimum", 0), 0)
