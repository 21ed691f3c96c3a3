"""AgentEnv's data plane: JSON-RPC calls that reset, replace and report a session's state."""

import asyncio
from weakref import WeakKeyDictionary

from truetwin.environment.learned import LearnedEnvironment, StateSession
from truetwin.environment.snapshots import SnapshotError, Snapshots
from truetwin.environment.state import State
from truetwin.network.card import OPERATIONS
from truetwin.network.parts import DownloadError, PartError, PartReader
from truetwin.values.jsonvalue import Json, dumps, loads

MAX_RESPONSE_BYTES = 64 * 1024 * 1024
MAX_BATCH = 100

_MAX_EXACT_ID = 2**53 - 1
_NOT_JSON, _NOT_A_REQUEST, _NO_METHOD, _BAD_PARAMS, _FAILED = -32700, -32600, -32601, -32602, -32000


class _CallError(Exception):
    def __init__(self, code: int, message: str, **data: Json) -> None:
        super().__init__(message)
        self._error = {"code": code, "message": message, **({"data": data} if data else {})}

    def reply(self, call_id: Json = None) -> bytes:
        return _reply(call_id, error=self._error)


class DataPlane:
    def __init__(
        self, environment: LearnedEnvironment | None, state_id: str, *, allow_files: bool, allow_downloads: bool
    ) -> None:
        """Without an environment, as in replay mode, there are no methods."""
        parts = PartReader(allow_files, allow_downloads)
        self._methods = _Methods(environment, state_id, parts) if environment else None
        self._turns: WeakKeyDictionary[StateSession, asyncio.Lock] = WeakKeyDictionary()

    async def handle(self, body: bytes, session: StateSession | None) -> tuple[int, bytes]:
        """The HTTP status and body. One session's requests run whole, in order of arrival."""
        try:
            request = _parsed(body)
        except _CallError as error:
            return 400, error.reply()
        is_batch = type(request) is list
        async with self._turns.setdefault(session, asyncio.Lock()) if session else asyncio.Lock():
            replies = await self._replies(request if is_batch else [request], session)
        if not replies:
            return 202, b""
        return 200, b"[" + b",".join(replies) + b"]" if is_batch else replies[0]

    async def _replies(self, messages: list[Json], session: StateSession | None) -> list[bytes]:
        replies, room = [], MAX_RESPONSE_BYTES
        for message in messages:
            if not _is_request(message):
                replies.append(_not_a_request().reply(_id_of(message)))
                continue
            reply = await self._run(message, session)
            if "id" not in message:
                continue
            # Only a snapshot is held back: a change that was made is always reported as made.
            if len(reply) > room and message["method"] == "data/get":
                reply = _too_large(len(reply)).reply(message["id"])
            room -= len(reply)
            replies.append(reply)
        return replies

    async def _run(self, message: Json, session: StateSession | None) -> bytes:
        method, call_id = message["method"], message.get("id")
        try:
            if self._methods is None or session is None or method not in OPERATIONS:
                raise _CallError(_NO_METHOD, f"method not found: {method}")
            return _reply(call_id, result=await self._methods.call(method, message.get("params"), session))
        except _CallError as error:
            return error.reply(call_id)


class _Methods:
    def __init__(self, environment: LearnedEnvironment, state_id: str, parts: PartReader) -> None:
        self._environment = environment
        self._snapshots = Snapshots(environment, state_id)
        self._parts = parts

    async def call(self, method: str, params: Json, session: StateSession) -> Json:
        if params is not None and type(params) is not dict:
            raise _CallError(_BAD_PARAMS, "`params` must be an object.", path="")
        if method == "data/get":
            return {"parts": [{"kind": "data", "data": self._snapshots.save(session.state)}]}
        if method == "data/add":
            session.state = await self._loaded((params or {}).get("parts"))
        else:
            session.state = self._environment.initial
        return {}

    async def _loaded(self, parts: Json) -> State:
        if type(parts) is not list or len(parts) != 1:
            raise _CallError(_BAD_PARAMS, "`parts` must hold exactly one part: the whole state.", path="/parts")
        try:
            return self._snapshots.load(await self._parts.read(parts[0]))
        except SnapshotError as error:
            raise _CallError(_BAD_PARAMS, f"The state was not loaded: {error}.", path=error.pointer) from None
        except PartError as error:
            code = _FAILED if isinstance(error, DownloadError) else _BAD_PARAMS
            reason = {"reason": error.reason} if error.reason else {}
            raise _CallError(code, str(error), path=f"/parts/0{error.pointer}", **reason) from None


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
