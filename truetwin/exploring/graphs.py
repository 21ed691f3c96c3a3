"""What a GraphQL schema lets a call select, and the call that asks a server for its schema."""

from contextlib import suppress

import graphql

from truetwin.exploring.patterns import CallPattern, Signature
from truetwin.messages.dialects import Graph, GraphType, RootField
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, member


def introspection(like: CallPattern) -> CallPattern:
    """In the capture, its answer tells the twin of the fields that no call selected."""
    arguments: dict[str, Json] = {
        "path": [],
        "query": {},
        "body": {"query": graphql.get_introspection_query(descriptions=False)},
    }
    return CallPattern(
        Signature("POST", like.signature.path), "guessed", [arguments], effect="read", headers=like.headers
    )


def introspected(recorded: Graph, answer: Json) -> Graph:
    """The recorded one, if the server keeps its schema to itself."""
    with suppress(graphql.GraphQLError, TypeError, KeyError, AttributeError):
        sdl = graphql.print_schema(graphql.build_client_schema(member(answer, "data")))
        return declared_graph(sdl, recorded.path, recorded)
    return recorded


def declared_graph(sdl: str, path: str, recorded: Graph | None) -> Graph:
    """A field may need arguments that it calls optional. Such are left out if a recording never did without."""
    schema = graphql.build_schema(sdl, assume_valid=True)
    owners = [owner for owner in (schema.query_type, schema.mutation_type) if owner]
    objects = {name: kind for name, kind in schema.type_map.items() if isinstance(kind, graphql.GraphQLObjectType)}
    known = recorded or Graph("", "POST", path, {}, {})
    selected = {name for kind in known.types.values() for name in kind.fields if name not in kind.with_arguments}
    objects = {name: kind for name, kind in objects.items() if kind not in owners}
    asked = (field for kind in objects.values() for name, field in kind.fields.items() if name in selected)
    takes_none = recorded is None or any(field.args for field in asked)

    def label(field: graphql.GraphQLField) -> str | None:
        named = graphql.get_named_type(field.type)
        return None if graphql.is_leaf_type(named) else named.name

    def is_selected(name: str, field: graphql.GraphQLField) -> bool:
        is_plain = label(field) is None or label(field) in objects
        needs_arguments = any(map(graphql.is_required_argument, field.args.values()))
        return is_plain and not needs_arguments and (takes_none or not field.args)

    types = {name: GraphType(name, {}) for name in schema.type_map}
    for name, kind in objects.items():
        fields = {inner: label(field) for inner, field in kind.fields.items() if is_selected(inner, field)}
        types[name] = GraphType(name, fields, next((key for key in vocabulary.OWN_KEYS if key in fields), None))
    for field in getattr(schema.mutation_type, "fields", {}).values():
        if (payload := label(field)) and not types[payload].key:
            types[payload] = _with_one_entity(types[payload], types)
    roots = {
        name: RootField(
            name,
            owner is schema.mutation_type,
            label(field),
            {(argument,): str(given.type) for argument, given in field.args.items()},
        )
        for owner in reversed(owners)
        for name, field in owner.fields.items()
        if name not in known.roots or label(field) is None or label(field) in objects
    }
    return Graph(known.endpoint, known.method, path, known.roots | roots, known.types | types)


def _with_one_entity(payload: GraphType, types: dict[str, GraphType]) -> GraphType:
    """The others are only related to the one that was written, and would be mistaken for it."""

    def holds_entity(label: str | None) -> bool:
        return bool(label and (types[label].key or "node" in types[label].fields))

    others = [name for name, label in payload.fields.items() if holds_entity(label)][1:]
    return GraphType(payload.name, {name: label for name, label in payload.fields.items() if name not in others})
