"""A GraphQL request as the fields that it selects, with its variables filled in and its fragments spread."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import graphql
from graphql.language import ast

from truetwin.errors import TruetwinError
from truetwin.messages.http import Request, essence_of
from truetwin.values.jsonvalue import Json, loads, member
from truetwin.values.pointers import ABSENT, Place
from truetwin.values.urls import query_pairs

MAX_TOKENS = 15_000
"""Far more than a client writes, and parsed within a moment."""
MAX_FIELDS = 5_000
"""With its fragments spread. A few nested fragments can stand for millions."""
MAX_DEPTH = 30
TYPE_NAME = "__typename"


class DocumentError(TruetwinError):
    """No server could run this request."""

    def __init__(self, message: str, locations: Json = None) -> None:
        super().__init__(message)
        self.formatted = {"message": message} | ({"locations": locations} if locations else {})


def locations_of(node: ast.Node) -> list[Json]:
    return [{"line": node.loc.start_token.line, "column": node.loc.start_token.column}] if node.loc else []


class Selection(NamedTuple):
    key: str
    """Its alias, or else its name."""
    name: str
    arguments: dict[str, Json]
    inner: tuple["Selection", ...]
    """Empty for a scalar."""
    condition: str | None
    """The type of the nearest fragment around it."""
    node: ast.FieldNode


class GraphDocument(NamedTuple):
    is_mutation: bool
    roots: tuple[Selection, ...]
    definition: ast.OperationDefinitionNode


def payloads_of(request: Request) -> Json:
    """The object that has `query` and `variables`, or a batch of them; None if the request has neither."""
    if request.body.kind == "json":
        sent = request.body.value
    elif essence_of(request.content_type) == "application/graphql":
        sent = dict(query_pairs(request.query)) | {"query": request.body.text}
    else:
        sent = dict(query_pairs(request.query))
    payloads = sent if type(sent) is list else [sent]
    is_one = all(type(member(payload, "query")) is str or hash_of(payload) for payload in payloads)
    return sent if payloads and is_one else None


def hash_of(payload: Json) -> str | None:
    """Of a persisted query."""
    found = member(_parsed(member(payload, "extensions")), "persistedQuery", "sha256Hash")
    return found if type(found) is str else None


def _parsed(value: Json) -> Json:
    """A member of a payload is text where it came in a query."""
    try:
        return loads(value) if type(value) is str else value
    except ValueError:
        return None


def variables_of(payload: Json) -> dict[str, Json]:
    variables = _parsed(payload.get("variables"))
    return variables if type(variables) is dict else {}


@lru_cache(maxsize=512)
def parse(text: str) -> ast.DocumentNode:
    try:
        return graphql.parse(text, max_tokens=MAX_TOKENS)
    except graphql.GraphQLError as error:
        raise DocumentError(error.message, error.formatted.get("locations")) from None
    except RecursionError:
        raise DocumentError("The document is nested too deeply.") from None


def document_of(payload: Json, persisted: Mapping[str, str]) -> GraphDocument:
    text = payload.get("query") or persisted.get(hash_of(payload) or "")
    if type(text) is not str:
        raise DocumentError("PersistedQueryNotFound" if hash_of(payload) else "Must provide a query.")
    parsed, name = parse(text), payload.get("operationName")
    definition = graphql.get_operation_ast(parsed, name if type(name) is str and name else None)
    if definition is None or definition.operation is ast.OperationType.SUBSCRIPTION:
        raise DocumentError("Must provide one query or mutation, or the name of one.")
    roots = _SelectionReader(parsed, definition, variables_of(payload)).selections(definition.selection_set, None, 0)
    return GraphDocument(definition.operation is ast.OperationType.MUTATION, tuple(roots), definition)


class _SelectionReader:
    def __init__(self, document: ast.DocumentNode, definition: ast.OperationDefinitionNode, given: Json) -> None:
        fragments = (node for node in document.definitions if isinstance(node, ast.FragmentDefinitionNode))
        self._fragments = {fragment.name.value: fragment for fragment in fragments}
        self._variables: dict[str, Json] = {}
        self._steps = 0
        for variable in definition.variable_definitions or ():
            name = variable.variable.name.value
            default = self._value(variable.default_value) if variable.default_value else ABSENT
            self._variables[name] = given.get(name, default)

    def selections(self, selected: ast.SelectionSetNode, condition: str | None, depth: int) -> Iterator[Selection]:
        for node in filter(self._is_included, selected.selections):
            self._steps += 1
            if depth > MAX_DEPTH or self._steps > MAX_FIELDS:
                raise DocumentError(f"The document is deeper than {MAX_DEPTH}, or has more than {MAX_FIELDS} fields.")
            if isinstance(node, ast.FieldNode):
                inner = tuple(self.selections(node.selection_set, None, depth + 1)) if node.selection_set else ()
                key = (node.alias or node.name).value
                yield Selection(key, node.name.value, self._members(node.arguments), inner, condition, node)
            elif isinstance(node, (ast.FragmentSpreadNode, ast.InlineFragmentNode)):
                fragment = self._fragment(node)
                named = fragment.type_condition.name.value if fragment.type_condition else condition
                yield from self.selections(fragment.selection_set, named, depth + 1)

    def _fragment(
        self, node: ast.FragmentSpreadNode | ast.InlineFragmentNode
    ) -> ast.FragmentDefinitionNode | ast.InlineFragmentNode:
        if isinstance(node, ast.InlineFragmentNode):
            return node
        if node.name.value not in self._fragments:
            raise DocumentError(f'Unknown fragment "{node.name.value}".')
        return self._fragments[node.name.value]

    def _is_included(self, node: ast.SelectionNode) -> bool:
        tests = {mark.name.value: self._members(mark.arguments).get("if") for mark in node.directives or ()}
        return tests.get("skip") is not True and tests.get("include") is not False

    def _members(self, nodes: Json) -> dict[str, Json]:
        values = ((node.name.value, self._value(node.value)) for node in nodes or ())
        return {name: value for name, value in values if value is not ABSENT}

    def _value(self, node: ast.ValueNode) -> Json:
        match node:
            case ast.VariableNode():
                if node.name.value not in self._variables:
                    raise DocumentError(f'Variable "${node.name.value}" is not defined.')
                return self._variables[node.name.value]
            case ast.ObjectValueNode():
                return self._members(node.fields)
            case ast.ListValueNode():
                return [None if (item := self._value(inner)) is ABSENT else item for inner in node.values]
            case ast.IntValueNode() | ast.FloatValueNode():
                return _parsed(node.value)
        return graphql.value_from_ast_untyped(node)


def spellings(root: Selection, document: GraphDocument) -> Iterator[tuple[Place, str | None]]:
    """The parts of a root field's arguments that are variables, each with its type, and the enums, with None."""
    declared = {
        variable.variable.name.value: graphql.print_ast(variable.type)
        for variable in document.definition.variable_definitions or ()
    }

    def visit(node: ast.ValueNode, place: Place) -> Iterator[tuple[Place, str | None]]:
        if isinstance(node, (ast.VariableNode, ast.EnumValueNode)):
            yield place, declared[node.name.value] if isinstance(node, ast.VariableNode) else None
        elif isinstance(node, ast.ObjectValueNode):
            yield from (found for field in node.fields for found in visit(field.value, (*place, field.name.value)))
        elif isinstance(node, ast.ListValueNode):
            yield from (found for item in node.values for found in visit(item, (*place, 0)))

    for argument in root.node.arguments or ():
        yield from visit(argument.value, (argument.name.value,))
