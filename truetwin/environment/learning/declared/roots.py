"""What a GraphQL schema adds to a model: root fields that no call reached, and relations that none selected."""

from collections.abc import Iterator, Sequence

import graphql
from msgspec.structs import replace

from truetwin.environment.language.context import Expression, Reference, Type
from truetwin.environment.language.expressions import At, Constant, Name, Object, Rows, Show, guess, parts_of
from truetwin.environment.learning.declared.unrecorded import Analogies, moved
from truetwin.environment.model import Argument, Case, Delete, Effect, Model, Operation, Reply
from truetwin.messages.dialects import Graph
from truetwin.messages.http import Body, Exchange, Response
from truetwin.messages.manifest import ApiSchema, DeclaredOperation, Manifest, Tool
from truetwin.messages.state import SchemaCoverage
from truetwin.surface.dialects.graph_schema import (
    NamedTypes,
    RootSubject,
    built,
    contradictions_of,
    graph_of,
    subject_of,
)
from truetwin.values import vocabulary
from truetwin.values.json_schemas import blank_of
from truetwin.values.names import noun_of, words_of


def with_graph_schema(model: Model, manifest: Manifest, schema: ApiSchema, exchanges: Sequence[Exchange]) -> Model:
    """The schema's rules need no guards: every call is a document, which is checked against it."""
    graph = graph_of(model.dialects, schema)
    tools, operations = {tool.name: tool for tool in manifest.tools}, dict(model.operations)
    roots = _Roots(model, graph)
    declared = {graph.roots[found.name].tool: found for found in schema.operations if found.name in graph.roots}
    for name, found in declared.items():
        operation = operations.get(name) or roots.operation(tools[name], found)
        description = {"description": found.description} if found.description else {}
        operations[name] = replace(operation, declared=found.arguments | description)
    coverage = SchemaCoverage(
        schema.label,
        reached=tuple(name for name in declared if tools[name].record_ordinals),
        guessed=tuple(name for name in declared if not tools[name].record_ordinals),
        undeclared=tuple(root.tool for root in graph.roots.values() if root.tool not in declared),
        contradictions=tuple(contradictions_of(graph, schema, exchanges)),
        unserved=tuple(found.name for found in schema.operations if found.name not in graph.roots),
    )
    related, types = roots.with_relations(built(schema.sdl))
    dialects = tuple(related if dialect is graph else dialect for dialect in model.dialects)
    return replace(model, types=types, operations=operations, dialects=dialects, schema=coverage)


def _verbs(name: str) -> set[str]:
    return {vocabulary.PROCEDURE_VERBS.get(word, word) for word in words_of(name)} & vocabulary.VERBS


class _Roots:
    def __init__(self, model: Model, graph: Graph) -> None:
        self._model, self._graph, self._analogies = model, graph, Analogies(model, {})
        self._stored = {kind.label: kind for kind in model.types.values() if kind.label in graph.types}

    def operation(self, tool: Tool, declared: DeclaredOperation) -> Operation:
        root = self._graph.roots[declared.name]
        subject = subject_of(self._graph.types, root, declared)
        kind = self._stored.get(subject.label) if subject else None
        if subject is None or kind is None or kind.view is None:
            return Operation(tool, root.is_mutation)
        match = tuple((field, Name("args", place)) for field, place in subject.naming.items())
        subjects = {"self": Rows(kind.name, match)} if match else {}
        arguments = {place: Argument(frozenset({"string", "number"})) for place in subject.naming.values()}
        if sibling := next(self._siblings(declared.name, subject), None):
            [(_, theirs)], [ours] = sibling.subjects["self"].match, arguments
            like = moved(sibling, {theirs.place: ours}) if isinstance(theirs, Name) else sibling
            # What a number may not be says nothing of a name.
            guards = (
                guard
                for guard in like.guards
                if guard.kind != "same-call" and Name("args", ours) not in parts_of(guard.test)
            )
            return Operation(
                tool,
                root.is_mutation,
                like.subjects | subjects,
                tuple(replace(guard, is_guess=True) for guard in guards),
                tuple(replace(case, is_guess=True) for case in like.cases),
                arguments=arguments,
            )
        case = self._case(kind, kind.view, subject, declared)
        return Operation(tool, root.is_mutation, subjects, cases=(case,), arguments=arguments)

    def _siblings(self, name: str, subject: RootSubject) -> Iterator[Operation]:
        """The recorded fields that do the same to an entity which they name in another way."""
        ours = self._graph.roots[name]
        for other, root in self._graph.roots.items():
            operation = self._model.operations.get(root.tool)
            rows = operation.subjects.get("self") if operation and operation.cases else None
            is_alike = (root.type, root.is_mutation) == (ours.type, ours.is_mutation) and _stem(other) == _stem(name)
            if operation and rows and is_alike and len(rows.match) == len(subject.naming) == 1:
                yield operation

    def _case(self, kind: Type, view: str, subject: RootSubject, declared: DeclaredOperation) -> Case:
        verbs, is_mutation = _verbs(declared.name), declared.method == "MUTATION"
        listing, effects, source = None, list[Effect](), Name("self")
        if subject.is_list:
            listing = self._analogies.listing(kind, {})
            is_connection = self._graph.types[self._graph.roots[declared.name].type or subject.label].items
            source = Name("page", ("matches" if is_connection else "items",))
        elif is_mutation and not subject.naming:
            effects, source = [self._analogies.create(kind, {}, declared)], Name("new")
        elif is_mutation and not verbs.isdisjoint(vocabulary.DELETE_VERBS):
            effects = [Delete(Name("self"))]
        elif is_mutation:
            effects = [self._analogies.update(kind, declared)]
        answer = declared.answers[200]
        data: Expression = Show(source, view)
        if subject.place != ():
            members = {name: _success_in(inner) for name, inner in answer.get("properties", {}).items()}
            data = (
                Object(members | dict.fromkeys(map(str, subject.place or ()), data)) if members else _success_in(answer)
            )
        form = Response(200, self._graph.content_type, Body("json"))
        return Case(Reply(form, Object({"body": Object({"data": data})})), None, tuple(effects), listing, is_guess=True)

    def with_relations(self, schema: graphql.GraphQLSchema) -> tuple[Graph, dict[str, Type]]:
        """A field that holds entities follows the one reference between the two types that its name allows."""
        named, types = NamedTypes(self._graph, schema), dict(self._model.types)
        for label, kind in self._stored.items():
            declared = getattr(schema.get_type(named.types[label].name), "fields", {})
            unselected = [name for name in declared if name not in named.types[label].fields]
            for name in unselected:
                inner = named.label_for(declared[name].type)
                other = self._stored.get(named.types[inner].items or inner) if inner else None
                if inner is None or other is None:
                    continue
                is_list = named.types[inner].items or graphql.is_list_type(
                    graphql.get_nullable_type(declared[name].type)
                )
                if value := _children(name, kind, other) if is_list else _parent(name, kind, other):
                    held = types[kind.name]
                    references = held.references | {name: Reference(other.name, other.key[0])}
                    types[kind.name] = replace(
                        held, computed=held.computed | {name: guess(value)}, references=references
                    )
                    named.types[label] = replace(
                        named.types[label],
                        fields=named.types[label].fields | {name: inner},
                        with_arguments=named.types[label].with_arguments | {name},
                    )
        return replace(self._graph, types=named.types), types


def _stem(name: str) -> tuple[str, ...]:
    """`updateIssueById` and `updateIssue` have the same."""
    words = words_of(name)
    return words[: words.index("by")] if "by" in words else words


def _success_in(schema: dict[str, object]) -> Expression:
    """A flag in a mutation's answer says that it worked."""
    if "boolean" in str(schema.get("type")):
        return Constant(True)
    return Constant(None if "properties" in schema else blank_of(schema))


def _link(name: str, holder: Type, target: Type) -> str | None:
    """The reference that a relation of this name follows."""
    links = [
        field
        for field, reference in holder.references.items()
        if reference == (target.name, target.key[0]) and field not in holder.computed
    ]
    said = [field for field in links if noun_of(field) in "".join(words_of(name))]
    is_plain = noun_of(name) in (noun_of(holder.name), noun_of(target.name))
    [link, *others] = said or (links if is_plain else []) or [""]
    return None if others else link or None


def _parent(name: str, kind: Type, other: Type) -> Expression | None:
    link = _link(name, kind, other)
    return Name("self", (link,)) if link else None


def _children(name: str, kind: Type, other: Type) -> Expression | None:
    link = _link(name, other, kind)
    return At(Rows(other.name, ((link, Name("self", kind.key[:1])),)), other.key[:1]) if link else None
