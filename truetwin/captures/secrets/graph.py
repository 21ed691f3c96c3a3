"""Where a GraphQL document holds values, and which arguments and fields its variables and aliases stand for."""

from collections.abc import Iterator
from typing import NamedTuple

import graphql
from graphql.language import ast

from truetwin.messages.http import Request
from truetwin.surface.dialects.documents import DocumentError, hash_of, parse, payloads_of
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place
from truetwin.values.secrets import inner_place

_MAX_DIGITS = 100
"""No code is longer, and Python refuses to read a number of thousands."""


class Spelled(NamedTuple):
    """A text or a whole number, under the field and arguments that take it."""

    start: int
    end: int
    value: str | int
    place: Place


class GraphText(graphql.Visitor):
    def __init__(self, document: ast.DocumentNode) -> None:
        super().__init__()
        self._document = document
        self._literals: list[Spelled] = []
        self._defaults: list[tuple[str, ast.ValueNode]] = []
        self.variables: list[tuple[str, Place]] = []
        self.aliases: list[tuple[str, Place]] = []
        graphql.visit(document, self)

    def enter_field(self, node: ast.FieldNode | ast.DirectiveNode, *_: Json) -> None:
        if isinstance(node, ast.FieldNode) and node.alias:
            self.aliases.append((node.alias.value, (node.name.value,)))
        for argument in node.arguments or ():
            self._literals += self._values(argument.value, (node.name.value, argument.name.value))

    enter_directive = enter_field

    def enter_variable_definition(self, node: ast.VariableDefinitionNode, *_: Json) -> None:
        if node.default_value:
            self._defaults.append((node.variable.name.value, node.default_value))

    def _values(self, node: ast.ValueNode, place: Place) -> Iterator[Spelled]:
        match node:
            case ast.VariableNode():
                self.variables.append((node.name.value, place))
            case ast.ObjectValueNode():
                texts = {
                    part.name.value: part.value.value
                    for part in node.fields
                    if isinstance(part.value, ast.StringValueNode)
                }
                for member in node.fields:
                    yield from self._values(member.value, place + inner_place(member.name.value, texts))
            case ast.ListValueNode():
                for index, item in enumerate(node.values):
                    yield from self._values(item, (*place, index))
            case ast.StringValueNode() if node.loc:
                yield Spelled(node.loc.start, node.loc.end, node.value, place)
            case ast.IntValueNode() if node.loc and len(node.value) <= _MAX_DIGITS:
                yield Spelled(node.loc.start, node.loc.end, int(node.value), place)

    def literals(self, meanings: dict[str, Place]) -> list[Spelled]:
        """A variable's default stands under its meaning, or else under its own name."""
        defaults = (self._values(node, meanings.get(name, (name,))) for name, node in self._defaults)
        return [*self._literals, *(literal for values in defaults for literal in values)]

    def comments(self) -> Iterator[tuple[int, int]]:
        token = self._document.loc.start_token if self._document.loc else None
        while token:
            if token.kind is graphql.TokenKind.COMMENT:
                yield token.start, token.end
            token = token.next


def graph_text(text: str) -> GraphText | None:
    """None unless the text is made of operations and fragments."""
    try:
        document = parse(text)
    except DocumentError:
        return None
    is_request = all(isinstance(node, ast.ExecutableDefinitionNode) for node in document.definitions)
    return GraphText(document) if is_request else None


def persisted_hashes(request: Request) -> list[str]:
    """Those by which the request names its documents."""
    if "sha256Hash" not in f"{request.query} {request.body.text}":
        return []
    sent = payloads_of(request)
    return [found for payload in (sent if type(sent) is list else [sent]) if (found := hash_of(payload))]
