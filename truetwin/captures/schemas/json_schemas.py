"""A Schema Object of any OpenAPI version as plain JSON Schema that stands alone."""

from collections.abc import Iterator

import jsonschema_rs

from truetwin.captures.schemas.documents import Documents, SchemaNode
from truetwin.values.json_schemas import SCHEMA_TYPES, types_of
from truetwin.values.jsonvalue import Json

MAX_NODES = 600
"""In one schema. Types that all refer to each other would otherwise grow by powers when they are written out."""
_DEPTHS = (8, 5, 3, 2, 1)
"""How many levels of members are kept: the first that fits in `MAX_NODES`."""
_MAX_COMPOSITIONS = 20
"""Of `$ref`, `allOf` and the like within each other, for one value."""

_NUMBER, _COUNT = (int, float), (int,)
_KEYWORDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("description", "format", "pattern"), (str,)),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), _NUMBER),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), _COUNT),
    **dict.fromkeys(("readOnly", "writeOnly"), (bool,)),
    **dict.fromkeys(("default", "example"), (str, int, float, bool, list, dict)),
    "enum": (list,),
}
"""Those that are kept as they are, if their values are of these types."""


class _TooLargeError(Exception):
    pass


def standalone(node: SchemaNode, documents: Documents) -> dict[str, Json]:
    for depth in _DEPTHS:
        try:
            # One object's own members are always kept, however many.
            return _Inliner(documents, MAX_NODES * (1 if depth > 1 else MAX_NODES)).schema(node, depth, ())
        except _TooLargeError:
            continue
    return {}


class _Inliner:
    def __init__(self, documents: Documents, budget: int) -> None:
        self._documents, self._budget = documents, budget

    def schema(self, node: SchemaNode, depth: int, within: tuple[int, ...], compositions: int = 0) -> dict[str, Json]:
        """`within` identifies the schemas around this one. One that holds itself keeps only its type there."""
        self._budget -= 1
        if self._budget < 0:
            raise _TooLargeError
        if type(node.value) is not dict or compositions > _MAX_COMPOSITIONS:
            return {}
        depth, within = 0 if id(node.value) in within else depth, (*within, id(node.value))
        schema = _keywords(node.value) | dict(self._children(node, depth, within))
        parts = (node / "allOf").items()
        if reference := (node / "$ref").text:
            parts.append(self._documents.target(node.file, reference))
        for part in parts:
            schema = _merged(self.schema(part, depth, within, compositions + 1), schema)
        if choices := (node / "anyOf").items() + (node / "oneOf").items():
            inlined = [self.schema(choice, depth, within, compositions + 1) for choice in choices]
            schema = _merged(_either(inlined), schema)
        if "type" not in schema and (implied := "object" * ("properties" in schema) or "array" * ("items" in schema)):
            schema["type"] = implied
        is_nullable = node.value.get("nullable") is True or node.value.get("x-nullable") is True
        return nullable(schema) if is_nullable else schema

    def _children(self, node: SchemaNode, depth: int, within: tuple[int, ...]) -> Iterator[tuple[str, Json]]:
        if not depth:
            return
        if type((node / "properties").value) is dict:
            members = (node / "properties").members()
            yield "properties", {name: self.schema(member, depth - 1, within) for name, member in members}
        if required := [item.text for item in (node / "required").items() if item.text]:
            yield "required", list(dict.fromkeys(required))
        if node.value.keys() & {"additionalProperties", "patternProperties"}:
            is_open = node.value.get("additionalProperties") is not False or "patternProperties" in node.value
            yield "additionalProperties", is_open
        if type((node / "items").value) is dict:
            yield "items", self.schema(node / "items", depth - 1, within)


def _keywords(given: dict[str, Json]) -> dict[str, Json]:
    schema = {name: value for name, value in given.items() if type(value) in _KEYWORDS.get(name, ()) and value != []}
    schema = {name: value for name, value in schema.items() if _KEYWORDS[name] != _COUNT or value >= 0}
    named = given["type"] if type(given.get("type")) is list else [given.get("type")]
    if types := [name for name in SCHEMA_TYPES if name in named or (name == "string" and "file" in named)]:
        schema["type"] = types if types[1:] else types[0]
    if "pattern" in schema and not _compiles(schema["pattern"]):
        del schema["pattern"]
    if schema.get("multipleOf", 1) <= 0:
        del schema["multipleOf"]
    if "const" in given:
        schema["enum"] = [given["const"]]
    if type(given.get("examples")) is list and given["examples"]:
        schema.setdefault("example", given["examples"][0])
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if given.get(exclusive) is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
    for name, value in schema.items():
        if _KEYWORDS.get(name) == _NUMBER and type(value) is float and value.is_integer():
            schema[name] = int(value)
    return schema


def _compiles(pattern: str) -> bool:
    """Schemas hold patterns in the syntax of whatever language their application is written in."""
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern})
    except ValueError:
        return False
    return True


def nullable(schema: dict[str, Json]) -> dict[str, Json]:
    more: dict[str, Json] = {"type": list(dict.fromkeys([*types_of(schema), "null"]))} if "type" in schema else {}
    if None not in schema.get("enum", [None]):
        more["enum"] = [*schema["enum"], None]
    if "anyOf" in schema:
        more["anyOf"] = [*schema["anyOf"], {"type": "null"}]
    return schema | more


def _either(choices: list[dict[str, Json]]) -> dict[str, Json]:
    others = [choice for choice in choices if choice.get("type") != "null"]
    if not others:
        return {"type": "null"}
    if len(others) == 1:
        schema = others[0]
    else:
        types = [name for name in SCHEMA_TYPES if any(name in types_of(choice) for choice in others)]
        schema = {"type": types if types[1:] else types[0]} if all(map(types_of, others)) else {}
        if all("enum" in choice for choice in others):
            schema["enum"] = [value for choice in others for value in choice["enum"]]
        elif any(choice.keys() - {"type", "description"} for choice in others):
            schema["anyOf"] = others
    return nullable(schema) if len(others) < len(choices) else schema


def _merged(base: dict[str, Json], own: dict[str, Json]) -> dict[str, Json]:
    """Where both say something of one keyword, `own` wins. That may allow more than both would, and never less."""
    schema = base | own
    if "properties" in base and "properties" in own:
        theirs, ours = base["properties"], own["properties"]
        schema["properties"] = theirs | {name: _merged(theirs.get(name, {}), inner) for name, inner in ours.items()}
    if "required" in base and "required" in own:
        schema["required"] = list(dict.fromkeys([*base["required"], *own["required"]]))
    return schema
