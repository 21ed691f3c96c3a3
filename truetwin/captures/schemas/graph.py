"""A GraphQL schema, as SDL or as the answer to an introspection, with a declared operation for each root field."""

from pathlib import Path

import graphql

from truetwin.captures.schemas.documents import Documents, SchemaNode
from truetwin.captures.schemas.json_schemas import standalone
from truetwin.errors import InputError
from truetwin.messages.manifest import ApiSchema, DeclaredOperation
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json

_SCALARS: dict[str, dict[str, Json]] = {
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "boolean": {"type": "boolean"},
    "string": {"type": "string"},
    "id": {"type": "string"},
    "uuid": {"type": "string", "format": "uuid"},
    "cursor": {"type": "string"},
    "date": {"type": "string", "format": "date"},
    **{name: {"type": "string", "format": "date-time"} for name in ("datetime", "timestamptz", "iso8601datetime")},
}
"""By name, in lower case. Any other may be any value."""


def graphql_schema(source: Json, path: Path) -> ApiSchema:
    """`source` is SDL, or the object that has `__schema`."""
    try:
        text = source if isinstance(source, str) else graphql.print_schema(graphql.build_client_schema(source))
        built = graphql.build_schema(text, assume_valid=True)
        sdl = graphql.print_schema(built)
    except graphql.GraphQLSyntaxError as error:
        line = error.locations[0].line if error.locations else 1
        raise InputError(
            f"{path}: has no `openapi` or `swagger` member, and is no GraphQL either (line {line}). "
            "Give OpenAPI in JSON or YAML, or GraphQL as SDL or an introspection."
        ) from None
    except (graphql.GraphQLError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: is no whole GraphQL schema ({str(error)[:200]}). Export it again.") from None
    inputs = [kind for kind in built.type_map.values() if isinstance(kind, graphql.GraphQLInputObjectType)]
    documents = Documents(path, {kind.name: _object(kind.fields) for kind in inputs})
    operations = tuple(
        _operation(name, method, field, standalone(SchemaNode(_object(field.args), path), documents))
        for method, owner in (("QUERY", built.query_type), ("MUTATION", built.mutation_type))
        if owner
        for name, field in owner.fields.items()
    )
    if not operations:
        raise InputError(f"{path}: declares no field of a query or a mutation. Give the whole schema.")
    return ApiSchema(path.name, "graphql", operations, sdl=sdl)


def _operation(name: str, method: str, field: graphql.GraphQLField, body: Json) -> DeclaredOperation:
    arguments = {"type": "object", "properties": {"body": body}} | (
        {"required": ["body"]} if "required" in body else {}
    )
    return DeclaredOperation(name, method, "", arguments, field.description or "", answers={200: _answer(field.type)})


def _object(members: dict[str, Json]) -> Json:
    """Of a field's arguments, or of an input's fields."""
    properties, required = {}, []
    for name, member in members.items():
        default = member.ast_node.default_value
        properties[name] = _value(member.type) | ({"description": member.description} if member.description else {})
        properties[name] |= {"default": graphql.value_from_ast_untyped(default)} if default else {}
        required += [name] if graphql.is_non_null_type(member.type) and not default else []
    return {"type": "object", "properties": properties, "required": required}


def _value(kind: Json) -> dict[str, Json]:
    kind = graphql.get_nullable_type(kind)
    if isinstance(kind, graphql.GraphQLList):
        return {"type": "array", "items": _value(kind.of_type)}
    if isinstance(kind, graphql.GraphQLEnumType):
        return {"type": "string", "enum": list(kind.values)}
    if isinstance(kind, graphql.GraphQLInputObjectType):
        return {"$ref": f"#/{kind.name}"}
    return _SCALARS.get(kind.name.lower(), {})


def _answer(kind: Json, is_outermost: bool = True) -> dict[str, Json]:
    """An entity's scalars, alone or in a list or a payload. What lies deeper is the selection's business."""
    inner = graphql.get_nullable_type(kind)
    if isinstance(inner, graphql.GraphQLList):
        return {"type": "array", "items": _answer(inner.of_type, is_outermost)}
    if not isinstance(inner, graphql.GraphQLObjectType):
        schema = _value(inner)
        return schema | {"type": [schema["type"], "null"]} if schema and inner is kind else schema
    is_payload = is_outermost and inner.fields.keys().isdisjoint(vocabulary.OWN_KEYS)
    members = {
        name: _answer(field.type, is_outermost=False)
        for name, field in inner.fields.items()
        if is_payload or graphql.is_leaf_type(graphql.get_named_type(field.type))
    }
    return {"type": "object", "properties": members}
