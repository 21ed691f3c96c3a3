"""What a GraphQL document sends, and what its answer's members are really called."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

from truetwin.values.jsonvalue import Json
from truetwin.values.names import is_paging_name

_OPENING = re.compile(r"\s*(?:#|\{\s*[\w.#]|(?:query|mutation|subscription|fragment)\b[^{]*\{)")
_MAX_TOKENS = 100_000
"""Far above what servers accept. A longer document is read as plain text."""


class ArgumentUse(NamedTuple):
    """Where a value is given."""

    field: str
    names: tuple[str, ...]
    """The argument, and the members of input objects on the way to the value."""


class Inline(NamedTuple):
    """An integer or a string that is written in the document."""

    use: ArgumentUse
    text: str
    is_number: bool
    in_list: bool
    start: int
    end: int


class DocumentValues(NamedTuple):
    inline: list[Inline]
    """In the order of the text."""
    variables: dict[str, ArgumentUse]
    aliases: dict[str, str]
    """The field behind each alias that stands for only one."""
    mutations: list[str | None]
    """Their names."""


def document_of(text: Json) -> DocumentValues | None:
    """None for anything that is no GraphQL, a document with a syntax error included."""
    return _parsed(text) if type(text) is str and _OPENING.match(text) else None


@lru_cache(maxsize=1024)
def _parsed(text: str) -> DocumentValues | None:
    import graphql  # slow to import

    try:
        return _ValueCollector().read(graphql.parse(text, max_tokens=_MAX_TOKENS))
    except (graphql.GraphQLError, RecursionError):
        return None


class _ValueCollector:
    """Nodes are told apart by their `kind`, so that only a recording with GraphQL in it imports their classes."""

    def __init__(self) -> None:
        self._inline: list[Inline] = []
        self._variables: dict[str, ArgumentUse] = {}
        self._fields: defaultdict[str, set[str]] = defaultdict(set)

    def read(self, document: Any) -> DocumentValues:
        for definition in document.definitions:
            self._read_selections(definition)
        operations = [node for node in document.definitions if node.kind == "operation_definition"]
        for operation in operations:
            self._read_defaults(operation)
        return DocumentValues(
            sorted(self._inline, key=lambda inline: inline.start),
            self._variables,
            {key: min(fields) for key, fields in self._fields.items() if len(fields) == 1 and key not in fields},
            [node.name and node.name.value for node in operations if node.operation.value == "mutation"],
        )

    def _read_selections(self, node: Any) -> None:
        if node.kind == "field":
            self._fields[(node.alias or node.name).value].add(node.name.value)
            for argument in node.arguments or ():
                self._read_value(argument.value, ArgumentUse(node.name.value, (argument.name.value,)))
        if selection_set := getattr(node, "selection_set", None):
            for selection in selection_set.selections:
                self._read_selections(selection)

    def _read_defaults(self, operation: Any) -> None:
        for definition in operation.variable_definitions or ():
            use = self._variables.get(definition.variable.name.value)
            if use and definition.default_value:
                self._read_value(definition.default_value, use)

    def _read_value(self, node: Any, use: ArgumentUse, in_list: bool = False) -> None:
        match node.kind:
            case "int_value" | "string_value":
                is_number = node.kind == "int_value"
                self._inline.append(Inline(use, node.value, is_number, in_list, node.loc.start, node.loc.end))
            case "variable" if node.name.value not in self._variables or is_paging_name(use.names[-1]):
                # A variable that is also a page size must keep its value.
                self._variables[node.name.value] = use
            case "list_value":
                for item in node.values:
                    self._read_value(item, use, in_list=True)
            case "object_value":
                for member in node.fields:
                    self._read_value(member.value, ArgumentUse(use.field, (*use.names, member.name.value)))
