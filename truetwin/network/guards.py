"""What every request must pass: its `Host`, its `Origin` and its size."""

import re
from collections.abc import Iterable

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from truetwin.episodes.links import is_loopback
from truetwin.episodes.service import problem
from truetwin.errors import InputError
from truetwin.network.card import DATA_PLANE_PATH
from truetwin.network.http_routes import json_response
from truetwin.values.jsonvalue import Json

MAX_REQUEST = 4 * 1024 * 1024
ANY_HOST = "*"
"""For a server whose address is made when it is deployed. It allows no `Origin`."""

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?", re.ASCII)


def _name_in(authority: str) -> str | None:
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found[1] or found[2]) if found else None


def allowed_names(bound: str, given: Iterable[str]) -> frozenset[str]:
    """The names by which the server may be called besides loopback's, on any port."""
    names = set()
    for text in given:
        if (name := text if text == ANY_HOST else _name_in(text) or _name_in(f"[{text}]")) is None:
            raise InputError(f"the allowed host {text!r} is no host name. Give one such as shop.internal.")
        names.add(name)
    if not names and not is_loopback(bound):
        raise InputError(
            f"{bound!r} can be reached from other machines. Say by which names, with --allow-host or MCP_ALLOWED_HOSTS."
        )
    return frozenset(names)


def allows(authority: str, names: frozenset[str] = frozenset()) -> bool:
    name = _name_in(authority)
    return name is not None and (name in names or is_loopback(name))


def allows_origin(origin: str, names: frozenset[str] = frozenset()) -> bool:
    scheme, _, authority = origin.partition("://")
    return scheme in ("http", "https") and allows(authority, names)


class Guard:
    """Keeps out the pages of other sites, and reads each body whole before anything acts on it."""

    def __init__(self, app: ASGIApp, names: frozenset[str]) -> None:
        self._app, self._names = app, names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if refusal := self._refusal(scope["path"], headers):
            await json_response(*refusal)(scope, receive, send)
        elif (body := await _read(receive)) is None:
            return
        elif len(body) > MAX_REQUEST:
            await json_response(*_too_large(scope["path"]))(scope, receive, send)
        else:
            await self._app(scope, _starting_with(body, receive), send)

    def _allows_host(self, headers: Headers) -> bool:
        """A browser needs a listed name even so: a page can point its own name at this server, and send no `Origin`."""
        host = headers.get("host", "")
        if ANY_HOST in self._names and not headers.get("user-agent", "").startswith("Mozilla/"):
            return _name_in(host) is not None
        return allows(host, self._names)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, Json] | None:
        if not self._allows_host(headers):
            return 421, problem("invalid_request", "host", "This Host is not allowed. Name it with --allow-host.")
        for origin in headers.getlist("origin"):
            if not allows_origin(origin, self._names):
                message = "This Origin is not allowed. Name its host with --allow-host."
                return 403, problem("invalid_request", "origin", message)
        return _too_large(path) if int(headers.get("content-length", 0)) > MAX_REQUEST else None


def rpc_error(message: str) -> Json:
    return {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": message}}


def _too_large(path: str) -> tuple[int, Json]:
    message = "The request is larger than 4 MiB."
    return 413, rpc_error(message) if path == DATA_PLANE_PATH else problem("resource_constraint", "size", message)


async def _read(receive: Receive) -> bytes | None:
    """The body, or enough of it to show that it is too large; None if the client has left."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > MAX_REQUEST or not message.get("more_body"):
            return bytes(body)
    return None


def _starting_with(body: bytes, receive: Receive) -> Receive:
    pending: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return pending.pop() if pending else await receive()

    return again
