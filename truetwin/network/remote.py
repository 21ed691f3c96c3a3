"""A running MCP environment, as an environment to compare."""

import asyncio
import os
import re
import ssl
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Mapping
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any, NoReturn, TypeVar, get_args

import httpx
import jsonschema_rs
from msgspec.structs import replace

from truetwin.captures.parsed import clean_headers
from truetwin.environment.learned import is_api_key
from truetwin.environment.seam import Environment, Session
from truetwin.episodes.links import NOWHERE, OwnOrigins
from truetwin.errors import InputError, TruetwinError
from truetwin.messages.calls import Answer, AnswerView, Call, Outcome, Refusal, ToolInputs
from truetwin.messages.dialects import Rpc
from truetwin.messages.http import UNRECORDED, Body, Request, Response, declares_json, essence_of
from truetwin.messages.manifest import Manifest, Tool
from truetwin.network.serving.agentenv import DATA_PLANE_PATH, MCP_PATH
from truetwin.network.serving.hosting import KEY_VARIABLE, ControlKey
from truetwin.surface.inputs import inputs_of
from truetwin.surface.traffic import USUAL_BUSTER
from truetwin.values.jsonvalue import Json, dumps, loads, member
from truetwin.values.urls import query_pairs, split_url, without_userinfo
from truetwin.values.vocabulary import ARGUMENT_HEADERS

Result = TypeVar("Result")

MAX_REPLY_BYTES = 16 * 1024 * 1024

_PROTOCOL_VERSION = "2025-11-25"
_CLIENT = {"name": "truetwin", "version": "1"}
_SESSION_HEADER = "mcp-session-id"
_NO_METHOD = -32601
_BAD_PARAMS = -32602
_FAREWELL_SECONDS = 1
_EVENT_END = re.compile(rb"\r?\n\r?\n")


class RemoteError(TruetwinError):
    """The server gave no usable answer."""


class _RpcError(RemoteError):
    def __init__(self, method: str, error: Json) -> None:
        self.code, self.message = error.get("code"), str(error.get("message"))
        super().__init__(f"the server refused {method}: {self.message}")


class RemoteEnvironment(Environment):
    """The server has one state, which each `open` resets. Close it when done."""

    shared_state = True

    def __init__(self, url: str, manifest: Manifest, links: OwnOrigins, deadline: float = 30) -> None:
        """`url` is the server's base or its MCP endpoint; `deadline` is in seconds, for each call as a whole."""
        shown = without_userinfo(url)
        if not url.lower().startswith(("http://", "https://")) or split_url(url) is None:
            raise InputError(f"{shown} is not the address of an environment. Give one such as http://127.0.0.1:8000.")
        if not deadline > 0:
            raise InputError(f"The deadline must be more than 0 seconds, not {deadline}.")
        self._deadline = deadline
        self._home = links.inward(NOWHERE)
        """A server of ours has moved the application's links, and the recordings have not."""
        self._client = _Client(url.rstrip("/").removesuffix(MCP_PATH))
        self._loop = _LoopThread()
        try:
            self.tools = _offered(manifest, self._home.value(self._run(self._client.schemas())))
            self._run(self._client.reset())  # So that a missing key is one error, and not one for each probe.
        except BaseException as error:
            self.close()
            if isinstance(error, RemoteError):
                raise InputError(f"Cannot use the environment at {shown}: {error}.") from None
            raise

    def ignores(self, tool: str, query_name: str) -> bool:
        inputs = (self.tools or {}).get(tool)
        is_listed = inputs and query_name in dict(inputs.query)
        return not is_listed and bool(USUAL_BUSTER.fullmatch(query_name) or is_api_key(query_name))

    def open(self) -> Session:
        self._run(self._client.reset())
        return _RemoteSession(self)

    def answer(self, call: Call) -> Outcome:
        """Raises RemoteError if the deadline passes or the connection breaks."""
        inputs = (self.tools or {})[call.tool or ""]
        if inputs.query_pattern and call.request.body.text and inputs.body not in (call.arguments or {}):
            return Refusal("The tool has no argument for this call's body.")
        try:
            result = self._run(self._client.call_tool(call.tool, call.arguments or {}))
        except _RpcError as error:
            if error.code != _BAD_PARAMS:
                raise
            return Refusal(error.message)
        try:
            return _outcome_of(self._home.value(result), call.request)
        except (KeyError, TypeError, AttributeError):
            raise RemoteError(f"the result of {call.tool} is not an environment's answer") from None

    def close(self) -> None:
        self._loop.stop(self._client.close)

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        return self._loop.run(work, self._deadline)


class _RemoteSession(Session):
    def __init__(self, environment: RemoteEnvironment) -> None:
        self._environment = environment

    def answer(self, call: Call) -> Outcome:
        return self._environment.answer(call)


class _LoopThread:
    """An event loop of its own, where a whole exchange can be given up, whatever the caller's thread runs."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._lock = threading.Lock()
        self._stopped = False
        self._thread = threading.Thread(target=self._serve, name="truetwin-remote", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        with self._runner:  # On leaving, it cancels the calls in flight and joins the threads that resolve names.
            self._loop.run_forever()

    def run(self, work: Coroutine[Any, Any, Result], seconds: float) -> Result:
        with self._lock:
            if self._stopped:
                work.close()
                raise RemoteError("the environment is closed")
            future = asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, seconds), self._loop)
        try:
            return future.result()
        except TimeoutError:
            raise RemoteError(f"no answer came within the deadline of {seconds:g} s") from None
        except CancelledError:
            raise RemoteError("the environment was closed during the call") from None

    def stop(self, last: Callable[[], Coroutine[Any, Any, None]]) -> None:
        with self._lock:
            if not self._stopped:
                self._stopped = True
                ending = asyncio.run_coroutine_threadsafe(last(), self._loop)
                ending.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))
        self._thread.join()


class _Client:
    """JSON-RPC to the two endpoints. The SDK's client would round long fractions, which a comparison keeps exact."""

    def __init__(self, base: str) -> None:
        self._mcp, self._data_plane = base + MCP_PATH, base + DATA_PLANE_PATH
        self._http = httpx.AsyncClient(
            headers={"content-type": "application/json", "accept": "application/json, text/event-stream"},
            trust_env=False,
            verify=ssl.create_default_context(),
            timeout=None,
        )
        self._ids = count(1)
        self._agreed: dict[str, str] = {}
        """The headers that the handshake settled; none before it."""

    async def schemas(self) -> dict[str, Json]:
        schemas: dict[str, Json] = {}
        params: Json = {}
        while True:
            page = await self._ask_mcp("tools/list", params)
            try:
                schemas |= {tool["name"]: dict(tool["inputSchema"]) for tool in page["tools"]}
            except (KeyError, TypeError, ValueError):
                raise RemoteError("its list of tools is malformed") from None
            if not page.get("nextCursor"):
                return schemas
            params = {"cursor": page["nextCursor"]}

    async def call_tool(self, name: str | None, arguments: Json) -> Json:
        return await self._ask_mcp("tools/call", {"name": name, "arguments": arguments})

    async def reset(self) -> None:
        try:
            await self._ask(self._data_plane, "data/reset", {}, {})
        except _RpcError as error:
            if error.code != _NO_METHOD:  # which is how a server that only replays says that it has no state
                raise

    async def close(self) -> None:
        if _SESSION_HEADER in self._agreed:
            with suppress(httpx.HTTPError, TimeoutError):
                await asyncio.wait_for(self._http.delete(self._mcp, headers=self._agreed), _FAREWELL_SECONDS)
        await self._http.aclose()

    async def _ask_mcp(self, method: str, params: Json) -> Json:
        if not self._agreed:
            await self._shake_hands()
        result, _ = await self._ask(self._mcp, method, params, self._agreed)
        return result

    async def _shake_hands(self) -> None:
        hello = {"protocolVersion": _PROTOCOL_VERSION, "capabilities": {}, "clientInfo": _CLIENT}
        result, headers = await self._ask(self._mcp, "initialize", hello, {})
        agreed = {"mcp-protocol-version": str(result.get("protocolVersion", _PROTOCOL_VERSION))}
        if _SESSION_HEADER in headers:
            agreed[_SESSION_HEADER] = headers[_SESSION_HEADER]
        async with self._post(self._mcp, {"method": "notifications/initialized"}, agreed):
            self._agreed = agreed

    async def _ask(self, url: str, method: str, params: Json, headers: dict[str, str]) -> tuple[Json, httpx.Headers]:
        call_id = next(self._ids)
        async with self._post(url, {"id": call_id, "method": method, "params": params}, headers) as response:
            if response.status_code == 404 and _SESSION_HEADER in headers:
                self._agreed = {}  # The server has forgotten the session, so the next call starts another.
            reply = await _reply_in(response, call_id)
        if response.status_code == 401:
            self._take_key()
            return await self._ask(url, method, params, headers)
        if type(reply.get("error")) is dict:
            raise _RpcError(method, reply["error"])
        if type(reply.get("result")) is not dict:
            raise RemoteError(f"the answer to {method} is HTTP {response.status_code} with no JSON-RPC result")
        return reply["result"], response.headers

    def _take_key(self) -> None:
        """It is sent only to a server that asks for one."""
        if "authorization" in self._http.headers or not os.environ.get(KEY_VARIABLE):
            raise RemoteError(f"it needs its key. Set {KEY_VARIABLE} to the one that the server printed or was given")
        self._http.headers["authorization"] = f"Bearer {ControlKey(os.environ[KEY_VARIABLE]).text}"

    @asynccontextmanager
    async def _post(self, url: str, message: Json, headers: dict[str, str]) -> AsyncIterator[httpx.Response]:
        content = dumps({"jsonrpc": "2.0", **message}).encode()
        try:
            async with self._http.stream("POST", url, content=content, headers=headers) as response:
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise RemoteError(f"the connection failed ({str(error) or type(error).__name__})") from None


async def _reply_in(response: httpx.Response, call_id: int) -> Json:
    """The JSON body, or the event that answers the call; empty if there is neither."""
    is_stream = essence_of(response.headers.get("content-type")) == "text/event-stream"
    pending = b""
    async for chunk in response.aiter_bytes():
        if response.num_bytes_downloaded > MAX_REPLY_BYTES or len(pending) > MAX_REPLY_BYTES:
            raise RemoteError(f"the answer is larger than {MAX_REPLY_BYTES >> 20} MiB")
        pending += chunk
        if is_stream:
            *events, pending = _EVENT_END.split(pending)
            for message in map(_event_data, events):
                if message.get("id") == call_id and "method" not in message:
                    return message
    return _object_in(pending.decode(errors="replace"))


def _event_data(event: bytes) -> Json:
    lines = (line.removeprefix(b"data:") for line in event.splitlines() if line.startswith(b"data:"))
    return _object_in(b"\n".join(lines).decode(errors="replace"))


def _object_in(text: str) -> Json:
    with suppress(ValueError):
        if type(value := loads(text)) is dict:
            return value
    return {}


def _offered(manifest: Manifest, schemas: Mapping[str, Json]) -> dict[str, ToolInputs]:
    selectors = (place for dialect in manifest.dialects if isinstance(dialect, Rpc) for place in dialect.selectors)
    naming = [str(place[1]) for place in selectors if place[0] == "headers"]
    tools = {tool.name: _inputs(tool, schemas[tool.name], naming) for tool in manifest.tools if tool.name in schemas}
    if not tools:
        raise RemoteError("it offers no tool of this capture. Serve the same capture, with the same template rules")
    return tools


def _inputs(tool: Tool, schema: Json, naming: Iterable[str]) -> ToolInputs:
    """A schema that forbids other arguments is checked here. Any other only informs, and the server judges a call."""
    try:
        declared = set(schema.get("properties", ()))
        pattern = next(iter(schema.get("patternProperties", ())), None)
        re.compile(pattern or "")
        # Otherwise the first call's check would end the run, or fetch whatever a `$ref` names.
        jsonschema_rs.Draft202012Validator(schema, retriever=_fetch_nothing)
    except (TypeError, ValueError, re.error, jsonschema_rs.ReferencingError):
        raise RemoteError(f"the input schema of {tool.name} is malformed, or refers to another document") from None
    is_open = schema.get("additionalProperties") is not False
    headers = [name for name in sorted({*ARGUMENT_HEADERS, *naming}) if name.replace("-", "_") in declared]
    inputs = inputs_of(tool, body_schema={}, headers=headers if is_open else (), is_open=is_open)
    # Of a name's spellings, one that the server declares is sent, or else the name itself.
    spellings = dict(reversed(inputs.query)) | {name: spelled for name, spelled in inputs.query if spelled in declared}
    inputs = replace(inputs, query=tuple(spellings.items()))
    if is_open:
        return replace(inputs, endpoint=tool.endpoint)
    return replace(inputs, body=inputs.body if inputs.body in declared else None, schema=schema, query_pattern=pattern)


def _fetch_nothing(uri: str) -> NoReturn:
    raise ValueError(uri)


def _outcome_of(result: Json, request: Request) -> Outcome:
    text = next((block["text"] for block in result.get("content", ()) if block["type"] == "text"), "")
    # The text comes first: a server's library may have rounded the numbers of the structured copy.
    given = _object_in(text) or result.get("structuredContent") or {}
    # Where an answer came from stands in the `_meta` of our results, and in the answer itself of REA's.
    given |= member(result, "_meta", "truetwin") or {}
    if result.get("isError"):
        return Refusal(str(given.get("refusal") or given.get("message", text)))
    if given["status"] is None:
        return Refusal("The capture has no answer for this tool.")
    replay, state = given.get("replay") or {}, given.get("state") or {}
    headers = clean_headers((name, str(value)) for name, value in (given.get("headers") or {}).items())
    return Answer(
        Response(given["status"], given.get("content_type"), _body_of(given, replay), headers),
        state["source"] if state.get("source") in ("state", "environment") else "recording",
        replay.get("record_ordinal"),
        _is_same_call(replay, request),
        view=state.get("view") if state.get("view") in get_args(AnswerView) else None,
        reason=state.get("reason"),
        inferred=bool(state.get("inferred") or state.get("guessed")),
        guessed=tuple(pointer for pointer in state.get("guessed") or () if type(pointer) is str),
    )


def _body_of(given: Json, replay: Json) -> Body:
    body, content_type = given.get("body"), given.get("content_type")
    if not replay.get("body_recorded", True):
        return UNRECORDED
    if replay.get("truncated"):
        return Body("cut", body if type(body) is str else "")
    if replay.get("body_encoding") == "base64":
        return Body("bytes", body)
    if body == "" or (body is None and not declares_json(content_type)):
        return Body()
    return Body("text", body) if type(body) is str and not declares_json(content_type) else Body.of_json(body)


def _is_same_call(replay: Json, request: Request) -> bool:
    if "same_call" in replay:
        return bool(replay["same_call"])
    if request.body.kind != "none" or not replay.get("exact_match") or replay.get("recorded_line_truncated"):
        return False
    query = (replay.get("recorded_query") or "").removeprefix("?")
    return replay.get("recorded_path") == request.path and query_pairs(query) == query_pairs(request.query)
