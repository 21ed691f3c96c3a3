"""What a GraphQL schema adds to the graph that a capture shows: the names of its types, and more root fields."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import graphql
from msgspec.structs import replace

from truetwin.errors import InputError
from truetwin.messages.dialects import Dialect, Graph, GraphType, RootField
from truetwin.messages.http import Exchange
from truetwin.messages.manifest import ApiSchema, DeclaredOperation, Tool
from truetwin.messages.state import Contradiction
from truetwin.surface.dialects import operation_tool_name
from truetwin.surface.dialects.documents import parse
from truetwin.surface.dialects.graph_records import LOOKUP, resolved_in
from truetwin.surface.naming import MAX_TOOL_NAME, distinct_names
from truetwin.values import vocabulary
from truetwin.values.json_schemas import declared_places, types_of
from truetwin.values.jsonvalue import Json, well_formed
from truetwin.values.names import noun_of, words_of
from truetwin.values.pointers import ABSENT, Place

_MAX_KEY_DEPTH = 3
"""As of `body.input.id`. Deeper members are the values to set."""


class RootSubject(NamedTuple):
    """The entities that a root field is about."""

    label: str
    place: Place | None
    """Where its answer holds them, if it does."""
    is_list: bool
    naming: dict[str, Place]
    """For each field by which a call names one: the argument."""


@lru_cache(maxsize=1)
def built(sdl: str) -> graphql.GraphQLSchema:
    return graphql.build_schema(sdl, assume_valid=True)


def _named(declared: graphql.GraphQLType) -> graphql.GraphQLNamedType:
    return graphql.get_named_type(declared)


def contradictions_of(graph: Graph, schema: ApiSchema, exchanges: Sequence[Exchange]) -> Iterator[Contradiction]:
    """The documents that the application ran, and that the schema rules out."""
    texts: dict[str, tuple[str, int]] = {}
    for found in resolved_in(exchanges, graph.persisted):
        source = found.document.definition.loc
        if found.value is not ABSENT and source and found.root.name in graph.roots:
            texts.setdefault(source.source.body, (graph.roots[found.root.name].tool, found.exchange.ordinal))
    messages: dict[str, tuple[str, int]] = {}
    for text, (tool, ordinal) in texts.items():
        for error in graphql.validate(built(schema.sdl), parse(text), max_errors=10):
            messages.setdefault(error.message.partition(" Did you mean")[0], (tool, ordinal))
    for message, (tool, ordinal) in messages.items():
        yield Contradiction(tool, well_formed(f"it ran a document of which the schema says: {message}"), ordinal)


def with_declared_roots(
    tools: Sequence[Tool], dialects: Sequence[Dialect], schema: ApiSchema, exchanges: Sequence[Exchange]
) -> tuple[tuple[Tool, ...], tuple[Dialect, ...]]:
    """A schema that the traffic contradicts judges no document, and leaves the recorded root fields as they are."""
    graph = graph_of(dialects, schema)
    is_current = not any(contradictions_of(graph, schema, exchanges))
    types = NamedTypes(graph, built(schema.sdl))
    endpoint, found, roots = next(tool for tool in tools if tool.name == graph.endpoint), list(tools), dict(graph.roots)
    for declared in schema.operations:
        name, is_mutation = declared.name, declared.method == "MUTATION"
        field = types.root_field(name, is_mutation)
        variables: dict[Place, str] = {(argument,): str(given.type) for argument, given in field.args.items()}
        if name in roots:
            if is_current and roots[name].is_mutation == is_mutation:
                roots[name] = replace(roots[name], variables=variables, enums=frozenset())
            continue
        label = types.label_for(field.type)
        if name == LOOKUP or (label is None and not graphql.is_leaf_type(_named(field.type))):
            continue
        tool_name = distinct_names([*(tool.name for tool in found), operation_tool_name(name)], MAX_TOOL_NAME)[-1]
        root = RootField(tool_name, is_mutation, label, variables)
        if subject_of(types.types, root, declared):
            roots[name] = root
            blank = Tool(tool_name, endpoint.method, endpoint.path_template, endpoint.api_surface_template)
            found.append(replace(blank, operation=name, endpoint=endpoint.name))
    informed = replace(graph, roots=roots, types=types.types, sdl=schema.sdl if is_current else "")
    return tuple(found), tuple(informed if dialect is graph else dialect for dialect in dialects)


def graph_of(dialects: Sequence[Dialect], schema: ApiSchema) -> Graph:
    """The one that the schema describes."""
    names = {declared.name for declared in schema.operations}
    graphs = [dialect for dialect in dialects if isinstance(dialect, Graph) and names & dialect.roots.keys()]
    if not graphs:
        raise InputError(f"{schema.label}: declares none of the capture's calls. Give this application's schema.")
    return max(graphs, key=lambda graph: len(names & graph.roots.keys()))


class NamedTypes:
    """A graph's types under the schema's names."""

    def __init__(self, graph: Graph, schema: graphql.GraphQLSchema) -> None:
        self._schema, self.types = schema, dict(graph.types)
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        for name, root in graph.roots.items():
            if field := self.root_field(name, root.is_mutation):
                self._visit(root.type, field.type)
        self._labels: dict[str, str] = {}
        for label in sorted(self._names, key=lambda label: (not self.types[label].key, -len(self.types[label].fields))):
            [name, *others] = sorted(self._names[label])
            self._labels = dict.fromkeys((name, *others), label) | self._labels
            if not others and graphql.is_object_type(schema.get_type(name)):
                self.types[label] = replace(self.types[label], name=name)

    def root_field(self, name: str, is_mutation: bool) -> Json:
        owner = self._schema.mutation_type if is_mutation else self._schema.query_type
        return owner.fields.get(name) if owner else None

    def _visit(self, label: str | None, declared: Json) -> None:
        if label is None:
            return
        named = self._schema.get_type(self.types[label].name) or _named(declared)
        if named.name not in self._names[label]:
            self._names[label].add(named.name)
            for name, field in getattr(named, "fields", {}).items():
                self._visit(self.types[label].fields.get(name), field.type)

    def entity_label(self, declared: Json) -> str | None:
        label = self._labels.get(_named(declared).name)
        return label if label and self.types[label].key else None

    def label_for(self, declared: Json) -> str | None:
        """That of a known type, or of a new one for a connection or a payload."""
        named = _named(declared)
        if named.name in self._labels or not isinstance(named, graphql.GraphQLObjectType):
            return self._labels.get(named.name)
        fields = named.fields
        if not fields.keys().isdisjoint(vocabulary.OWN_KEYS):
            return None
        edge = getattr(_named(fields["edges"].type), "fields", {}) if "edges" in fields else {}
        listed = fields.get("nodes") or edge.get("node")
        members = {name: self.entity_label(field.type) for name, field in fields.items()}
        scalars = (name for name, field in fields.items() if graphql.is_leaf_type(_named(field.type)))
        if listed and not self.entity_label(listed.type):
            return None
        label = self._labels[named.name] = distinct_names([*self.types, f"{'_'.join(words_of(named.name))}_value"])[-1]
        known = dict.fromkeys(scalars) | {name: inner for name, inner in members.items() if inner}
        self.types[label] = GraphType(named.name, known, items=self.entity_label(listed.type) if listed else None)
        return label


def subject_of(types: dict[str, GraphType], root: RootField, declared: DeclaredOperation) -> RootSubject | None:
    """None unless the field lists, makes or names entities of a type that the capture shows."""
    words = words_of(declared.name)
    spans = {noun_of("_".join(words[start:end])) for end in range(len(words) + 1) for start in range(end)}
    named = [label for label, kind in types.items() if kind.key and noun_of(label) in spans]
    answer = types[root.type] if root.type else GraphType("", {})
    places: dict[str | None, Place | None] = {answer.items or root.type: ()}
    places |= {inner: (name,) for name, inner in reversed(answer.fields.items()) if not answer.key and not answer.items}
    held = [label for label in reversed(places) if label and types[label].key]
    label = next(iter([label for label in held if label in named] or held or named * root.is_mutation), None)
    if label is None:
        return None
    is_list = bool(answer.items) or "array" in types_of(declared.answers[200])
    naming = {} if is_list else dict(_naming(types[label], label, declared))
    makes = root.is_mutation and not vocabulary.CREATE_VERBS.isdisjoint(words) and label in named and not is_list
    if makes or naming or (is_list and not root.is_mutation):
        return RootSubject(label, places.get(label), is_list, {} if makes else naming)
    return None


def _naming(kind: GraphType, label: str, declared: DeclaredOperation) -> Iterator[tuple[str, Place]]:
    """The key, wherever it is sent, or else the required arguments that are fields."""
    schemas = dict(declared_places(declared.arguments))
    scalars = [
        place
        for place, schema in sorted(schemas.items(), key=lambda pair: len(pair[0]))
        if 1 < len(place) <= _MAX_KEY_DEPTH and 0 not in place and {"object", "array"}.isdisjoint(types_of(schema))
    ]
    required = [place for place in scalars if place[-1] in schemas[place[:-1]].get("required", ())]
    for place in required or scalars:
        name = str(place[-1])
        if kind.key and (name == kind.key or (noun_of(name) == noun_of(label) and words_of(name)[-1] == "id")):
            yield kind.key, place
            return
    yield from ((str(place[-1]), place) for place in required if place[-1] in kind.fields)
