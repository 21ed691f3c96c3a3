"""AgentEnv's protocol: the card that lists the tools, and the data plane, which resets, seeds and reads an episode."""

import copy
from typing import cast

from truetwin.environment.data.snapshot_format import FORMAT, SnapshotError
from truetwin.environment.data.snapshots import Snapshots
from truetwin.environment.learned import LearnedEnvironment, StateSession
from truetwin.environment.replay import ReplayEnvironment
from truetwin.episodes.episode import Seed
from truetwin.episodes.twin import Twin
from truetwin.errors import InputError
from truetwin.messages.episodes import SeedDocument
from truetwin.network.serving.hosting import Hosted
from truetwin.network.serving.parts import DownloadError, PartError, PartReader
from truetwin.values.jsonvalue import Json, dumps, loads

CARD_PATH = "/.well-known/agent-env.json"
DATA_PLANE_PATH = "/agentenv"
MCP_PATH = "/mcp"
MAX_RESPONSE_BYTES = 64 * 1024 * 1024
MAX_BATCH = 100

_INTAKE = {
    "uri": "urn:agentenv:intake/v1",
    "description": "Replace the state with a snapshot, or take a snapshot of it.",
    "params": {
        "add": [
            {"part": "data", "format": FORMAT, "load": "replace"},
            {"part": "file", "format": FORMAT, "mimeTypes": ["application/json"], "load": "replace"},
        ],
        "get": [{"part": "data", "format": FORMAT}],
    },
}
_MAX_EXACT_ID = 2**53 - 1
_NOT_JSON, _NOT_A_REQUEST, _NO_METHOD, _BAD_PARAMS, _FAILED = -32700, -32600, -32601, -32602, -32000


def card_of(twin: Twin, operations: tuple[str, ...]) -> Json:
    """`operations` are those that its reader may call."""
    tools = [{"name": tool.name, "description": tool.description, "inputSchema": tool.schema} for tool in twin.tools]
    return {
        "name": twin.name,
        "protocolVersion": "1.0",
        "url": DATA_PLANE_PATH,
        "preferredTransport": "JSONRPC",
        "additionalInterfaces": [{"url": MCP_PATH, "transport": "mcp"}],
        "capabilities": {
            "extensions": [_INTAKE] if "data/add" in operations else None,
            "tools": tools,
            # Empty and never absent, which AgentEnv would read as every operation.
            "operations": list(operations),
        },
        "children_environments": None,
    }


def rpc_error(message: str) -> bytes:
    return _CallError(_FAILED, message).reply()


class _CallError(Exception):
    def __init__(self, code: int, message: str, **data: Json) -> None:
        super().__init__(message)
        self._error = {"code": code, "message": message, **({"data": data} if data else {})}

    def reply(self, call_id: Json = None) -> bytes:
        return _reply(call_id, error=self._error)


class DataPlane:
    def __init__(self, twin: Twin, parts: PartReader, *, is_open: bool) -> None:
        """If it is open, the shared episode's needs no key. AgentEnv's client and gateway send none."""
        self._twin, self._parts, self.is_open = twin, parts, is_open
        self.operations: tuple[str, ...] = ("data/reset",)
        if twin.service.learned:
            self.operations = ("data/reset", "data/add", "data/get")
            self._snapshots = Snapshots(twin.learned, twin.service.evidence_id)
        elif isinstance(twin.service.environment, ReplayEnvironment):
            self.operations = ()

    async def handle(self, body: bytes, hosted: Hosted) -> tuple[int, bytes]:
        """The HTTP status and body. One episode's requests run whole, in order of arrival."""
        try:
            request = _parsed(body)
        except _CallError as error:
            return 400, error.reply()
        is_batch = type(request) is list
        async with hosted.turn:
            replies = await self._replies(request if is_batch else [request], hosted)
        if not replies:
            return 202, b""
        return 200, b"[" + b",".join(replies) + b"]" if is_batch else replies[0]

    async def _replies(self, messages: list[Json], hosted: Hosted) -> list[bytes]:
        replies, room = [], MAX_RESPONSE_BYTES
        for message in messages:
            if not _is_request(message):
                replies.append(_not_a_request().reply(_id_of(message)))
                continue
            reply = await self._run(message, hosted)
            if "id" not in message:
                continue
            # Only a snapshot is held back: a change that was made is always reported as made.
            if len(reply) > room and message["method"] == "data/get":
                reply = _too_large(len(reply)).reply(message["id"])
            room -= len(reply)
            replies.append(reply)
        return replies

    async def _run(self, message: Json, hosted: Hosted) -> bytes:
        method, call_id = message["method"], message.get("id")
        try:
            if method not in self.operations:
                raise _CallError(_NO_METHOD, f"method not found: {method}")
            return _reply(call_id, result=await self._call(method, message.get("params"), hosted))
        except _CallError as error:
            return error.reply(call_id)

    async def _call(self, method: str, params: Json, hosted: Hosted) -> Json:
        if params is not None and type(params) is not dict:
            raise _CallError(_BAD_PARAMS, "`params` must be an object.", path="")
        if method == "data/get":
            state = cast(StateSession, hosted.episode.session).state
            return {"parts": [{"kind": "data", "data": self._snapshots.save(state)}]}
        if method == "data/add":
            hosted.restart(self._twin.episode(await self._seed((params or {}).get("parts"), hosted.episode.seed)))
            return {}
        try:
            hosted.restart()
        except InputError as error:  # A user's own environment may fail to open.
            raise _CallError(_FAILED, str(error)) from None
        return {}

    async def _seed(self, parts: Json, current: Seed) -> Seed:
        """From a snapshot, which keeps the current seed's clock, or from a seed as `Twin.seed` takes it."""
        if type(parts) is not list or len(parts) != 1:
            raise _CallError(_BAD_PARAMS, "`parts` must hold exactly one part: the whole state.", path="/parts")
        try:
            document = await self._parts.read(parts[0])
            if type(document) is dict and document and "rea_state" not in document:
                return self._twin.seed(document)
            environment = copy.copy(cast(LearnedEnvironment, current.environment))
            environment.initial = self._snapshots.load(document)
            return Seed(SeedDocument(), environment, self._twin.learned)
        except SnapshotError as error:
            raise _CallError(_BAD_PARAMS, f"The state was not loaded: {error}.", path=error.pointer) from None
        except PartError as error:
            code = _FAILED if isinstance(error, DownloadError) else _BAD_PARAMS
            reason = {"reason": error.reason} if error.reason else {}
            raise _CallError(code, str(error), path=f"/parts/0{error.pointer}", **reason) from None
        except InputError as error:
            raise _CallError(_BAD_PARAMS, f"The state was not loaded: {error}", path="") from None


def _parsed(body: bytes) -> Json:
    """One request, or a batch whose messages are still to be checked."""
    try:
        request = loads(body.decode())
    except ValueError:
        raise _CallError(_NOT_JSON, "The request is not JSON.") from None
    if type(request) is list:
        if not 0 < len(request) <= MAX_BATCH:
            raise _CallError(_NOT_A_REQUEST, f"A batch must hold 1 to {MAX_BATCH} messages.")
    elif not _is_request(request):
        raise _not_a_request()
    return request


def _is_request(message: Json) -> bool:
    return (
        type(message) is dict
        and message.get("jsonrpc") == "2.0"
        and type(message.get("method")) is str
        and _is_id(message.get("id"))
    )


def _is_id(value: Json) -> bool:
    """A number must be one that every client reads back unchanged."""
    if type(value) in (int, float):
        return bool(abs(value) <= _MAX_EXACT_ID)
    return value is None or type(value) is str


def _id_of(message: Json) -> Json:
    return message.get("id") if type(message) is dict and _is_id(message.get("id")) else None


def _not_a_request() -> _CallError:
    return _CallError(
        _NOT_A_REQUEST, 'A request needs `jsonrpc` "2.0", a `method`, and a string or exact number as id.'
    )


def _too_large(size: int) -> _CallError:
    message = "The replies are too large for one response. Ask for one snapshot at a time."
    return _CallError(_FAILED, message, max_response_bytes=MAX_RESPONSE_BYTES, reply_bytes=size)


def _reply(call_id: Json, **outcome: Json) -> bytes:
    return dumps({"jsonrpc": "2.0", "id": call_id, **outcome}).encode()
