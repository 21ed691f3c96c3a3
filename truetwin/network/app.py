"""The ASGI application: MCP, the card and the data plane, and under every other path the recorded application."""

from collections.abc import Awaitable, Callable

import msgspec
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from truetwin.environment.learned import StateSession
from truetwin.episodes.service import Service, problem
from truetwin.network.card import CARD_PATH, DATA_PLANE_PATH, MCP_PATH, card_of
from truetwin.network.data_plane import DataPlane
from truetwin.network.episodes import EPISODE_HEADER, EPISODE_PATH, EpisodeError, Episodes
from truetwin.network.guards import Guard, rpc_error
from truetwin.network.http_routes import json_response, respond
from truetwin.network.mcp_tools import catalog_of, mcp_server


class _Method(msgspec.Struct):
    method: str


def _is_reset(message: bytes) -> bool:
    try:
        return msgspec.json.decode(message, type=_Method).method == "data/reset"
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False


class Routes:
    """It serves MCP only inside `mcp.run()`."""

    def __init__(self, service: Service, episodes: Episodes, data_plane: DataPlane) -> None:
        catalog = catalog_of(service)
        server = mcp_server(service, episodes, catalog)
        self.mcp = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        self._service, self._episodes, self._data_plane = service, episodes, data_plane
        self._card = card_of(service.name, catalog, service.learned is not None)
        self._own: dict[str, tuple[str, Callable[[Request], Awaitable[Response]]]] = {
            CARD_PATH: ("GET", self._show_card),
            DATA_PLANE_PATH: ("POST", self._handle_data),
            EPISODE_PATH: ("DELETE", self._end_episode),
        }

    def guarded(self, names: frozenset[str]) -> ASGIApp:
        """Every origin that the guard lets through may read its answers, also with credentials."""
        shared = CORSMiddleware(
            self, allow_origin_regex=".*", allow_methods=["*"], allow_headers=["*"], allow_credentials=True
        )
        return Guard(shared, names)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == MCP_PATH:
            await self.mcp.handle_request(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await self._respond(scope["path"], request)
        except EpisodeError as error:
            is_rpc = scope["path"] == DATA_PLANE_PATH
            response = json_response(error.status, rpc_error(str(error)) if is_rpc else error.problem)
        if "origin" in request.headers:
            # With credentials, a browser takes `*` for a header of that name.
            response.headers["access-control-expose-headers"] = ", ".join(dict.fromkeys(response.headers))
        await response(scope, receive, send)

    async def _respond(self, path: str, request: Request) -> Response:
        if path not in self._own:
            session = self._episodes.session(request.headers.get(EPISODE_HEADER))
            return respond(self._service, session, request, await request.body())
        method, handler = self._own[path]
        if request.method == method:
            return await handler(request)
        response = json_response(405, problem("invalid_request", "method", f"This path takes only {method}."))
        response.headers["allow"] = method
        return response

    async def _show_card(self, _request: Request) -> Response:
        return json_response(200, self._card)

    async def _handle_data(self, request: Request) -> Response:
        name = request.headers.get(EPISODE_HEADER)
        if name is not None and _is_reset(await request.body()):
            self._episodes.allow_restart(name)
        session = self._episodes.session(name)
        with_state = session if isinstance(session, StateSession) else None
        status, body = await self._data_plane.handle(await request.body(), with_state)
        return Response(body, status, media_type="application/json" if body else None)

    async def _end_episode(self, request: Request) -> Response:
        if EPISODE_HEADER not in request.headers:
            raise EpisodeError(f"Name the episode to end in a {EPISODE_HEADER} header.")
        self._episodes.end(request.headers[EPISODE_HEADER])
        return Response(status_code=204)
