"""Applications that take many operations at one URL. Each operation is a tool, and the learner sees it as a plain
call: its arguments are the body, and the envelope of its answer is gone.

To add a dialect: give it a struct in `messages/dialects.py`, a case in each function here, and a way to answer a whole
request in `environment/dialects/`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from truetwin.messages.calls import Refusal
from truetwin.messages.dialects import Dialect, Graph, Rpc
from truetwin.messages.http import Exchange, Request
from truetwin.messages.manifest import Tool
from truetwin.surface.dialects import rpc
from truetwin.surface.naming import MAX_TOOL_NAME, distinct_names
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json
from truetwin.values.names import words_of
from truetwin.values.urls import query_pairs

_HAS_DOCUMENT = re.compile(r'"query"\s*:\s*"(?:[^"{]{0,1000})\{')


def with_operations(
    tools: Sequence[Tool], exchanges: Sequence[Exchange]
) -> tuple[tuple[Tool, ...], tuple[Dialect, ...]]:
    """The tools, with one more for each operation of a URL that has a dialect."""
    by_ordinal = {exchange.ordinal: exchange for exchange in exchanges}
    names, operations, dialects = [tool.name for tool in tools], list[Tool](), list[Dialect]()
    by_path = defaultdict(list)
    for tool in sorted(tools, key=lambda tool: tool.method != "POST"):
        if tool.method in ("POST", "GET") and tool.record_ordinals:
            by_path[tool.path_template].append(tool)

    def name_tool(operation: str) -> str:
        names[:] = distinct_names([*names, operation_tool_name(operation)], MAX_TOOL_NAME)
        return names[-1]

    for routes in by_path.values():
        own = [[by_ordinal[ordinal] for ordinal in tool.record_ordinals] for tool in routes]
        is_main_route = sum(map(len, own)) > sum(len(tool.record_ordinals) for tool in tools) / 2
        found = None if routes[0].params else _find(routes[0], own, is_main_route, name_tool)
        if found:
            dialects.append(found[0])
            operations += [_tool(routes[0], found[0], name, calls) for name, calls in found[1].items()]
    return (*tools, *operations), tuple(dialects)


def _find(
    endpoint: Tool, by_method: list[list[Exchange]], is_main_route: bool, name_tool: Callable[[str], str]
) -> tuple[Dialect, dict[str, list[Exchange]]] | None:
    exchanges = sorted((exchange for calls in by_method for exchange in calls), key=lambda exchange: exchange.ordinal)
    if any(_may_be_graphql(exchange.request) for exchange in exchanges):
        from truetwin.surface.dialects.graph import find_graph

        if found := find_graph(endpoint, exchanges, name_tool):
            return found
    return rpc.find_rpc(endpoint, exchanges, is_main_route, name_tool)


def _may_be_graphql(request: Request) -> bool:
    """graphql-core takes a quarter of a second to import, which most captures need not wait for."""
    query = dict(query_pairs(request.query)).get("query", "")
    return (
        "{" in query or "graphql" in (request.content_type or "") or _HAS_DOCUMENT.search(request.body.text) is not None
    )


def operation_tool_name(operation: str) -> str:
    return "_".join(words_of(operation))[-MAX_TOOL_NAME:].lstrip("_") or "tool"


def _tool(endpoint: Tool, dialect: Dialect, name: str, calls: list[Exchange]) -> Tool:
    is_rpc = isinstance(dialect, Rpc)
    plain = [rpc.plain_request(dialect, call.request) for call in calls] if isinstance(dialect, Rpc) else []
    return replace(
        endpoint,
        name=tools_of(dialect)[name],
        method=calls[0].request.method if is_rpc else endpoint.method,
        operation=name,
        endpoint=endpoint.name,
        query_parameter_names=tuple(sorted({name for request in plain for name, _ in query_pairs(request.query)})),
        body_shape=None,
        statuses=tuple(sorted({call.response.status for call in calls if call.response})),
        record_ordinals=tuple(call.ordinal for call in calls),
    )


def with_tools(dialect: Dialect, tools: Mapping[str, str]) -> Dialect:
    """After its tools were renamed: `tools` gives the new name for each old one."""
    dialect = replace(dialect, endpoint=tools[dialect.endpoint])
    if isinstance(dialect, Graph):
        return replace(
            dialect, roots={name: replace(root, tool=tools[root.tool]) for name, root in dialect.roots.items()}
        )
    procedures = {name: replace(called, tool=tools[called.tool]) for name, called in dialect.procedures.items()}
    return replace(dialect, procedures=procedures)


def tools_of(dialect: Dialect) -> dict[str, str]:
    """By the name of the operation."""
    operations = dialect.roots if isinstance(dialect, Graph) else dialect.procedures
    return {name: operation.tool for name, operation in operations.items()}


def operation_of(request: Request, dialect: Dialect | None = None) -> str | None:
    """The name of the operation that a request calls, or of its first. With no dialect, it must be plain to see."""
    if isinstance(dialect, Rpc):
        return rpc.name_of(rpc.requests_of(request)[0], dialect.selectors)
    if dialect or _may_be_graphql(request):
        from truetwin.surface.dialects.graph import root_field_of

        return root_field_of(request, dialect)
    selector = rpc.declared_selector(request)
    return rpc.name_of(request, [selector]) if selector else None


def plain_exchanges(dialect: Dialect, exchanges: Sequence[Exchange]) -> Iterator[tuple[str, Exchange]]:
    """One for each operation that the exchanges call, with its tool. They share their exchange's ordinal."""
    if isinstance(dialect, Rpc):
        return rpc.plain_exchanges(dialect, exchanges)
    from truetwin.surface.dialects.graph_records import PlainCalls

    return PlainCalls(dialect, exchanges).plain()


def spelled(dialect: Dialect, operation: str, plain: Request) -> Request | Refusal:
    """The request that the application takes for a plain call."""
    if isinstance(dialect, Rpc):
        return rpc.spelled(dialect, operation, plain)
    from truetwin.surface.dialects import documents, graph

    try:
        return graph.spelled(dialect, operation, plain.body.value if type(plain.body.value) is dict else {})
    except documents.DocumentError as error:
        return Refusal(f"Invalid arguments: {error}")


def says_failure(answer: Json) -> bool:
    """Whether a body is an error, whatever its status. An entity may have a member called `error`, and has a key."""
    if type(answer) is not dict or any(answer.get(key) is not None for key in vocabulary.OWN_KEYS):
        return False
    if answer.get("ok") is False or answer.get("success") is False:
        return True
    if type(answer.get("result")) is str and "arguments" in answer:
        return bool(answer["result"] not in ("success", "ok"))
    complaints = [name for name in answer if words_of(name)[-1:] in (("error",), ("errors",)) and answer[name]]
    results = (value for name, value in answer.items() if name not in (*complaints, "extensions", "meta"))
    is_one = any(name != "errors" or "data" in answer or len(answer) == 1 for name in complaints)
    return is_one and not any(type(value) in (dict, list) and value for value in results)
