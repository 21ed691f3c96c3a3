"""GraphQL: finding it in a capture, and writing a document for one root field."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from http import HTTPStatus

from msgspec.structs import replace

from truetwin.messages.dialects import Graph, GraphType, RootField
from truetwin.messages.http import JSON_TYPE, Body, Exchange, Request, Response
from truetwin.messages.manifest import Tool
from truetwin.surface.dialects.cursors import cursor_styles
from truetwin.surface.dialects.documents import TYPE_NAME, DocumentError, document_of, hash_of, payloads_of, spellings
from truetwin.surface.dialects.graph_records import (
    ECHOED,
    PlainCalls,
    Resolved,
    answers_of,
    is_about_the_document,
    resolved_in,
    selected,
)
from truetwin.surface.dialects.graph_types import TypeFinder, objects_of
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.pointers import ABSENT, Place

UNKNOWN_FIELD = re.compile(r"""(?i)(?:field|query) (["'])(\w+)\1 .{0,20}type:? (["'])(\w+)\3""")
"""The message for a field that does not exist, with its name and its type's."""
_NAME = re.compile(r"[_A-Za-z]\w*", re.ASCII)


def root_field_of(request: Request, graph: Graph | None = None) -> str | None:
    """The first, if the request is one GraphQL document."""
    payload = payloads_of(request)
    try:
        roots = document_of(payload, graph.persisted if graph else {}).roots if type(payload) is dict else ()
    except DocumentError:
        return None
    return next((root.name for root in roots if root.name != TYPE_NAME), None)


def find_graph(
    endpoint: Tool, exchanges: Sequence[Exchange], name_tool: Callable[[str], str]
) -> tuple[Graph, dict[str, list[Exchange]]] | None:
    """With the exchanges of each root field. Most of the calls must be documents, answered as GraphQL answers."""
    payloads = [payload for exchange in exchanges for payload, _ in answers_of(exchange)]
    persisted = {
        digest: payload["query"] for payload in payloads if (digest := hash_of(payload)) and payload.get("query")
    }
    resolved = [found for found in resolved_in(exchanges, persisted) if found.value is not ABSENT or found.errors]
    if len({found.exchange.ordinal for found in resolved}) <= sum(bool(call.response) for call in exchanges) / 2:
        return None
    finder, calls = TypeFinder(), defaultdict[str, list[Resolved]](list)
    for found in resolved:
        calls[found.root.name].append(found)
        if found.value is not ABSENT:
            finder.see(found.root, found.value)
    types, labels = finder.types()
    roots = {name: _root_field(name_tool(name), labels[name], calls[name]) for name in sorted(labels)}
    answered = resolved[0].exchange.response
    unfit = [
        found.exchange.response
        for found in resolved
        if found.errors and "data" not in found.answer and not all(map(is_about_the_document, found.errors))
    ]
    rejection = next(_rejections(exchanges), None)
    graph = Graph(
        endpoint.name,
        endpoint.method,
        endpoint.path_template,
        roots,
        types,
        persisted=persisted,
        looks_back=not any(
            found.root.arguments.get("after")
            and selected(found.root, found.value, "pageInfo", "hasPreviousPage") is False
            for found in resolved
        ),
        content_type=answered.content_type if answered else None,
        rejection=rejection,
        variable_status=next((response.status for response in (*unfit, rejection) if response), HTTPStatus.OK.value),
    )
    records = PlainCalls(graph, exchanges)
    list(records.plain())
    by_root = {name: list({found.exchange.ordinal: found.exchange for found in calls[name]}.values()) for name in roots}
    return replace(graph, cursors=cursor_styles(records.cursors)), by_root


def _root_field(tool: str, label: str | None, calls: list[Resolved]) -> RootField:
    spelled = [pair for found in calls if not found.errors for pair in spellings(found.root, found.document)]
    variables = {place: declared for place, declared in spelled if declared}
    enums = frozenset(place for place, declared in spelled if not declared)
    return RootField(tool, calls[0].document.is_mutation, label, variables, enums)


def _rejections(exchanges: Sequence[Exchange]) -> Iterator[Response]:
    for exchange in exchanges:
        for _, answer in answers_of(exchange):
            errors = [
                error for error in objects_of(answer.get("errors")) if UNKNOWN_FIELD.search(str(error.get("message")))
            ]
            if errors and exchange.response:
                yield replace(exchange.response, body=Body.of_json(answer | {"errors": errors[:1]}), headers=())


def spelled(graph: Graph, name: str, arguments: dict[str, Json]) -> Request:
    """The request for one root field, which selects all that is known of its answer."""
    root, variables = graph.roots[name], dict[str, tuple[str, Json]]()

    def literal(value: Json, place: Place) -> str:
        if place in root.variables:
            variables[f"v{len(variables) + 1}"] = root.variables[place], value
            return f"$v{len(variables)}"
        if type(value) is dict:
            return f"{{{members(value, place)}}}"
        if type(value) is list:
            return f"[{', '.join(literal(item, (*place, 0)) for item in value)}]"
        is_enum = not root.enums.isdisjoint({place, place[:-1] if place[-1] == 0 else (*place, 0)})
        return value if is_enum and type(value) is str and _NAME.fullmatch(value) else dumps(value)

    def members(value: dict[str, Json], place: Place) -> str:
        if unfit := [member for member in value if not _NAME.fullmatch(member)]:
            raise DocumentError(f"{unfit[0][:80]!r} is no name of an argument.")
        return ", ".join(f"{member}: {literal(inner, (*place, member))}" for member, inner in value.items())

    call = f"{name}({members(arguments, ())})" if arguments else name
    declared = ", ".join(f"${variable}: {kind}" for variable, (kind, _) in variables.items())
    head = ("mutation" if root.is_mutation else "query") + (f"({declared})" if declared else "")
    payload: dict[str, Json] = {"query": f"{head} {{ {call}{_selection(graph, root.type, ())} }}"}
    payload |= {"variables": {variable: value for variable, (_, value) in variables.items()}} if variables else {}
    return Request("POST", graph.path, content_type=JSON_TYPE, body=Body.of_json(payload))


def _selection(graph: Graph, label: str | None, outer: tuple[GraphType, ...]) -> str:
    """An entity within another shows its key alone."""
    if label is None:
        return ""
    kind = graph.types[label]
    if kind.key and any(other.key for other in outer):
        return f" {{ {kind.key} }}"
    parts = [
        name + _selection(graph, inner, (*outer, kind))
        for name, inner in kind.fields.items()
        if name not in kind.with_arguments and name != ECHOED
        if not (name == "edges" and "nodes" in kind.fields)
        if inner is None or graph.types[inner].key or graph.types[inner] not in (*outer, kind)
    ]
    parts += [f"... on {graph.types[other].name}{_selection(graph, other, outer)}" for other in kind.variants]
    return f" {{ {' '.join([TYPE_NAME, *parts] if kind.variants or not parts else parts)} }}"
