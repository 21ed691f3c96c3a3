"""The server's ASGI application: what every request must pass, and which plane and episode it reaches."""

import socket
from collections.abc import Callable

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.types import Message, Receive, Scope, Send

from truetwin.episodes.http import (
    CHALLENGE,
    MAX_REQUEST,
    TOO_LARGE,
    HttpReply,
    json_reply,
    origin_of,
    read_body,
    refusal_header,
    reply_to,
    request_of,
)
from truetwin.episodes.presentation import problem
from truetwin.network.listening import ANY_HOST, HttpServer, allows, allows_origin, name_in, stopping
from truetwin.network.serving.agentenv import CARD_PATH, DATA_PLANE_PATH, MCP_PATH, DataPlane, card_of, rpc_error
from truetwin.network.serving.control import CONTROL_PATH, Control
from truetwin.network.serving.hosting import EPISODE_PATH, KEY_VARIABLE, ControlKey, Episodes, Hosted, HostingError
from truetwin.network.serving.mcp_tools import HOSTED, mcp_server

_GRACE_SECONDS = 3
_BODY = "truetwin.body"
"""The member of a request's scope that holds its whole body."""
_OWN_METHODS = {MCP_PATH.encode(): "POST", DATA_PLANE_PATH.encode(): "POST", CARD_PATH.encode(): "GET"}
"""Under each episode's address. MCP lets a server that never speaks first refuse the GET of its stream."""
_SEND_THE_KEY = f"Send the key that serve printed, or that {KEY_VARIABLE} gave it, as 'Authorization: Bearer KEY'."
_NAMED = f"Episodes have no names. POST to {CONTROL_PATH}/episodes with the key, and call the URL that it gives."


class Application:
    """Without the key, a request reaches the tools and routes of the episode whose address it has, and no more."""

    def __init__(
        self, episodes: Episodes, control: Control, data_plane: DataPlane, key: ControlKey, names: frozenset[str]
    ) -> None:
        """`names` are the allowed hosts."""
        self._episodes, self._data_plane, self._key, self._names = episodes, data_plane, key, names
        self._control = control
        self._mcp = StreamableHTTPSessionManager(mcp_server(episodes.shared), json_response=True, stateless=True)
        self._for_pages = CORSMiddleware(
            self._route, allow_origin_regex=".*", allow_methods=["*"], allow_headers=["*"], allow_credentials=True
        )

    async def run(self, listener: socket.socket, started: Callable[[], None]) -> int | None:
        """Gives the signal that stopped it."""
        server = HttpServer(self, _GRACE_SECONDS)
        with stopping(server.stop) as received:
            async with self._mcp.run():
                started()
                await server.serve([listener])
        return next(iter(received), None)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Keeps out the pages of other sites, and reads each body whole before anything acts on it."""
        headers = dict(scope["headers"])
        if refusal := self._refusal(scope, headers):
            await refusal.send(send)
        elif (body := await read_body(receive)) is None:
            return
        elif len(body) > MAX_REQUEST:
            await _too_large(scope["path"]).send(send)
        elif b"origin" in headers:
            await self._for_pages({**scope, _BODY: body}, receive, _exposing_headers(send))
        else:
            await self._route({**scope, _BODY: body}, receive, send)

    def _refusal(self, scope: Scope, headers: dict[bytes, bytes]) -> HttpReply | None:
        host = headers.get(b"host", b"").decode("latin-1")
        # A browser needs a listed name even so: a page can point its own name at this server, and send no `Origin`.
        takes_any = ANY_HOST in self._names and not headers.get(b"user-agent", b"").startswith(b"Mozilla/")
        if not (name_in(host) if takes_any else allows(host, self._names)):
            message = "This Host is not allowed. Name it with --allow-host."
            return json_reply(421, problem("invalid_request", "host", message))
        origins = [value.decode("latin-1") for name, value in scope["headers"] if name == b"origin"]
        if not all(allows_origin(origin, self._names) for origin in origins):
            message = "This Origin is not allowed. Name its host with --allow-host."
            return json_reply(403, problem("invalid_request", "origin", message))
        if b"truetwin-episode" in headers:  # Passing over it would put every such client in one state.
            return json_reply(400, problem("invalid_request", "episode", _NAMED))
        return _too_large(scope["path"]) if int(headers.get(b"content-length", 0)) > MAX_REQUEST else None

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, body = scope["raw_path"], scope[_BODY]
        if path.startswith(CONTROL_PATH.encode()):
            reply = self._control.reply(scope, body) if self._has_key(scope) else _unauthorized(_SEND_THE_KEY)
            return await reply.send(send)
        if prefix := EPISODE_PATH.match(path):
            path = path[prefix.end() :]
            try:
                hosted = self._episodes.find(prefix[2].decode())
            except HostingError as error:
                gone = problem("invalid_request", "address", "This address is no longer in use.")
                return await json_reply(error.status, gone, [refusal_header(str(error))]).send(send)
        elif self._episodes.is_shared_public or self._has_key(scope):
            hosted = self._episodes.shared
        else:
            reason = f"An episode has been opened, so the shared one is closed to agents. {_SEND_THE_KEY}"
            return await _unauthorized(reason).send(send)
        if path not in _OWN_METHODS:
            request = request_of(scope["method"], path, scope["query_string"], scope["headers"], body)
            reply = reply_to(hosted.episode, request, origin_of(scope) + hosted.path)
            hosted.count_last_call()
        elif scope["method"] != (method := _OWN_METHODS[path]):
            wrong = problem("invalid_request", "method", f"This path takes only {method}.")
            reply = json_reply(405, wrong, [("allow", method)])
        elif path == MCP_PATH.encode():
            return await self._mcp.handle_request({**scope, HOSTED: hosted}, _starting_with(body, receive), send)
        else:
            reply = await self._agentenv_reply(scope, hosted, is_card=path == CARD_PATH.encode())
        return await reply.send(send)

    async def _agentenv_reply(self, scope: Scope, hosted: Hosted, *, is_card: bool) -> HttpReply:
        plane = self._data_plane
        may_use = (plane.is_open and hosted is self._episodes.shared) or self._has_key(scope)
        if is_card:
            return json_reply(200, card_of(self._episodes.twin, plane.operations if may_use else ()))
        if plane.operations and not may_use:
            return _unauthorized(f"{_SEND_THE_KEY} For AgentEnv, which sends none, serve with --open-data-plane.")
        return json_reply(*await plane.handle(scope[_BODY], hosted))

    def _has_key(self, scope: Scope) -> bool:
        return self._key.is_in(dict(scope["headers"]).get(b"authorization", b""))


def _unauthorized(reason: str) -> HttpReply:
    headers = [("www-authenticate", CHALLENGE), refusal_header(reason)]
    return json_reply(401, problem("invalid_request", "key", "This address needs a key."), headers)


def _too_large(path: str) -> HttpReply:
    return json_reply(413, rpc_error(TOO_LARGE["message"]) if path.endswith(DATA_PLANE_PATH) else TOO_LARGE)


def _exposing_headers(send: Send) -> Send:
    """A page may read every header. With credentials, a browser takes `*` for a header of that name."""

    async def exposing(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers["access-control-expose-headers"] = ", ".join(dict.fromkeys(headers))
        await send(message)

    return exposing


def _starting_with(body: bytes, receive: Receive) -> Receive:
    pending: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return pending.pop() if pending else await receive()

    return again
