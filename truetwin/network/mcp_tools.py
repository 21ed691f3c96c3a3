"""The tools over MCP: their catalog, and the object that answers a call."""

import json
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from truetwin.episodes.links import NOWHERE
from truetwin.episodes.service import Service, problem_of
from truetwin.episodes.tools import WARNING, ToolDescription, tools_of
from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.http import REPLAY_LIMIT, Body
from truetwin.network.answer_headers import served_headers
from truetwin.network.episodes import EPISODE_HEADER, EpisodeError, Episodes
from truetwin.surface.inputs import encodable
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.urls import values_by_name

_PROVENANCE = {"provenance": {"untrusted_content": True, "source": "analysis_target"}}
_MAX_LINE = 1024


def catalog_of(service: Service) -> list[Json]:
    """Each offered tool's name, description and input schema."""
    return [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.schema} for tool in tools_of(service)
    ]


def _annotations(tool: ToolDescription) -> types.ToolAnnotations:
    return types.ToolAnnotations(
        read_only_hint=tool.is_read_only,
        idempotent_hint=tool.is_idempotent,
        destructive_hint=tool.is_destructive,
        open_world_hint=False,
    )


def answer_object(service: Service, answer: Answer) -> Json:
    outward = service.links.outward(NOWHERE)
    response = outward.response(answer.response)
    body = response.body
    recorded = None if answer.ordinal is None else service.exchanges[answer.ordinal].request
    path = recorded.path if recorded else None
    query = f"?{recorded.query}" if recorded and recorded.query is not None else None
    replay = {
        "record_ordinal": answer.ordinal,
        "evidence_id": service.evidence_id,
        "exact_match": answer.same_call,
        "same_call": answer.same_call,
        "recorded_path": _cut(path),
        "recorded_query": _cut(query),
        "recorded_line_truncated": (_cut(path), _cut(query)) != (path, query),
        "content_type_truncated": _cut(response.content_type) != response.content_type,
        "body_recorded": body.is_known,
        "body_encoding": "base64" if body.kind == "bytes" else "utf-8",
        "truncated": body.is_large,
    }
    result = {"status": response.status, "content_type": _cut(response.content_type), "body": _content(body)}
    if headers := values_by_name(served_headers(response, NOWHERE)):
        result["headers"] = {name: ", ".join(values) for name, values in headers.items()}
    return result | outward.value({"replay": replay} | ({"state": _state(answer)} if service.learned else {}))


def _cut(text: str | None) -> str | None:
    return text and text[:_MAX_LINE]


def _content(body: Body) -> Json:
    if not body.is_known:
        return None
    if not body.is_large:
        return body.content
    if body.kind == "bytes":
        return body.text[: REPLAY_LIMIT // 3 * 4]
    return body.data[:REPLAY_LIMIT].decode(errors="ignore")


def _state(answer: Answer) -> Json:
    named = {"source": answer.source, "view": answer.view, "inferred": answer.inferred, "guessed": list(answer.guessed)}
    return {name: value for name, value in named.items() if value is not None} | (answer.about or {})


def _plain(text: str) -> Json:
    """The value as the SDK can write it: with floats for exact fractions, and lone surrogates spelled out."""
    value = json.loads(text)
    return encodable(value) if "\\ud" in text else value


def _result(document: Json, *, failed: bool = False) -> types.CallToolResult:
    text = dumps(document)
    result = types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed, _meta=_PROVENANCE)
    if not failed:
        result.structured_content = _plain(text)
    return result


def mcp_server(service: Service, episodes: Episodes, catalog: list[Json]) -> Server[Any]:
    tools = [
        types.Tool(**entry, annotations=_annotations(tool))
        for entry, tool in zip(catalog, tools_of(service), strict=True)
    ]
    schemas = {tool.name: tool.input_schema for tool in tools}

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            session = episodes.session(None if context.request is None else context.request.headers.get(EPISODE_HEADER))
        except EpisodeError as error:
            return _result(error.problem, failed=True)
        outcome, ignored = service.call(session, call.name, service.links.inward(NOWHERE).value(call.arguments or {}))
        if isinstance(outcome, Refusal):
            return _result(service.links.outward(NOWHERE).value(problem_of(outcome)), failed=True)
        return _result(
            answer_object(service, outcome) | ({"ignored_arguments": list(dict.fromkeys(ignored))} if ignored else {})
        )

    return Server(
        service.name,
        instructions=WARNING,
        get_tool_input_schema=schemas.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
