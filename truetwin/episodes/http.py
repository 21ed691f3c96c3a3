"""An episode as HTTP, for the server, the ASGI application and the httpx transport alike."""

import re
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias
from urllib.parse import quote

from truetwin.captures.parsed import clean_headers, header
from truetwin.episodes.links import base_path_of, with_paths_under
from truetwin.episodes.presentation import problem, served_headers
from truetwin.messages.calls import Answer
from truetwin.messages.http import BODILESS_STATUSES, NO_BODY, WRITE_METHODS, Body, Request, Response
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import is_number_text
from truetwin.values.pointers import pointer_of, tokens_of

if TYPE_CHECKING:
    from truetwin.episodes.episode import Episode, Result

Message: TypeAlias = MutableMapping[str, Any]
"""Of ASGI, as is a scope."""
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
RawHeaders: TypeAlias = Iterable[tuple[bytes, bytes]]

MAX_REQUEST = 4 * 1024 * 1024
TOO_LARGE = problem("resource_constraint", "size", f"The request is larger than {MAX_REQUEST >> 20} MiB.")
AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?", re.ASCII)
CHALLENGE = 'Bearer realm="api"'
"""Every 401 must have one, and a browser asks its user for nothing on seeing this."""

_INERT = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; sandbox",
    "x-content-type-options": "nosniff",
}
_CONTENT_TYPE = re.compile(r"[ -~]{1,4096}")
_OTHER_CHARSET = re.compile(r"charset=(?!utf-8)[^;]*", re.IGNORECASE)
_UNPRINTABLE = re.compile(r"[^ -~]")
_MAX_OWN_HEADER = 1024
"""Some proxies take no more than 4 KiB of headers in all."""


class HttpReply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes = b""

    @property
    def raw_headers(self) -> list[tuple[bytes, bytes]]:
        return [(name.encode(), value.encode()) for name, value in self.headers]

    async def send(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body})


def json_reply(status: int, document: Json, headers: Iterable[tuple[str, str]] = ()) -> HttpReply:
    """An answer that is ours, and not the application's. `document` may be its bytes."""
    body = document if type(document) is bytes else dumps(document).encode()
    own = {"content-length": str(len(body)), "content-type": "application/json", "truetwin-source": "none"}
    return HttpReply(status, [*own.items(), *_INERT.items(), *headers], body)


def refusal_header(reason: str) -> tuple[str, str]:
    """The reason is for whoever runs the episode, so it stays out of the body."""
    return "truetwin-refusal", _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], reason)[:_MAX_OWN_HEADER].strip()


def request_of(method: str, path: bytes, query: bytes, headers: RawHeaders, data: bytes) -> Request:
    """`path` is as it was sent, and is the application's own."""
    cleaned = clean_headers((name.decode("latin-1"), value.decode("latin-1")) for name, value in headers)
    content_type = header(cleaned, "content-type")
    body = Body.of_bytes(data, content_type) if data else NO_BODY
    target = path.decode(errors="replace") or "/", query.decode(errors="replace") or None
    return Request(method, *target, headers=cleaned, content_type=content_type, body=body)


def reply_to(episode: "Episode", request: Request, address: str) -> HttpReply:
    """`address` is the URL by which the client knows the application's root. Every link stays under it."""
    result = episode.send(request, address)
    response, router = result.response, episode.twin.service.router
    if base := base_path_of(address):
        response = with_paths_under(base, response, request.path, lambda path: bool(router.match("GET", path)))
    has_body = response.status not in BODILESS_STATUSES and response.body.is_known
    data = response.prefix.encode() + response.body.data if has_body else b""
    headers = [*_framing(response, request.method, data), *_INERT.items(), *served_headers(response, address)]
    if response.status == 401 and header(tuple(headers), "www-authenticate") is None:
        headers.append(("www-authenticate", CHALLENGE))
    if isinstance(result.outcome, Answer):
        headers += _provenance(result, result.outcome, request.method)
    else:
        nearest = result.outcome.category == "no-tool" and router.nearest(request.method, request.path)
        advice = f" The nearest route is {nearest}." if nearest else ""
        headers += [("truetwin-source", "none"), refusal_header(f"{result.refusal}{advice}")]
    return HttpReply(response.status, headers, b"" if request.method == "HEAD" else data)


def _framing(response: Response, method: str, data: bytes) -> list[tuple[str, str]]:
    """The length and the type. Text is sent as UTF-8, whatever it was recorded in."""
    length: str | None = str(len(data))
    if method == "HEAD" and not data:
        recorded = header(response.headers, "content-length") or ""
        length = recorded if is_number_text(recorded) and not header(response.headers, "content-encoding") else None
    headers = [] if length is None or response.status in (204, 304) else [("content-length", length)]
    content_type = (response.content_type or "").strip()
    if _CONTENT_TYPE.fullmatch(content_type):
        is_binary = response.body.kind == "bytes"
        headers.append(
            ("content-type", content_type if is_binary else _OTHER_CHARSET.sub("charset=utf-8", content_type))
        )
    return headers


def _provenance(result: "Result", answer: Answer, method: str) -> list[tuple[str, str]]:
    is_unapplied = answer.source == "recording" and method in WRITE_METHODS
    headers = [("truetwin-source", answer.source + "; inferred" * answer.inferred + "; not-applied" * is_unapplied)]
    if answer.guessed:
        headers.append(("truetwin-guessed", _guessed(answer.guessed)))
    if result.ignored:
        names = ", ".join(quote(name, safe="[]") for name in dict.fromkeys(result.ignored))
        headers.append(("truetwin-ignored-query", names[:_MAX_OWN_HEADER].strip()))
    return headers


def _guessed(pointers: Iterable[str]) -> str:
    """As URI fragments, in which the whole body is `#`. Where they are too many, what holds them stands for them."""
    places = [tokens_of(pointer) for pointer in pointers]
    depth = max(map(len, places))
    while True:
        holders = dict.fromkeys(pointer_of(place[:depth]) for place in places)
        text = ", ".join(f"#{quote(pointer)}" for pointer in holders)
        if len(text) <= _MAX_OWN_HEADER:
            return text
        depth -= 1


def origin_of(scope: Message) -> str:
    """The one by which this client reached us."""
    headers = dict(scope["headers"])
    host = headers.get(b"host", b"").decode("latin-1").lower()
    is_tls = scope.get("scheme") == "https" or headers.get(b"x-forwarded-proto", b"").lower().startswith(b"https")
    return f"{'https' if is_tls else 'http'}://{host if AUTHORITY.fullmatch(host) else 'localhost'}"


async def read_body(receive: Receive) -> bytes | None:
    """The body, or enough of it to show that it is too large; None if the client has left."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > MAX_REQUEST or not message.get("more_body"):
            return bytes(body)
    return None


class EpisodeApplication:
    """An ASGI application. It may be mounted under a path."""

    def __init__(self, episode: "Episode") -> None:
        self._episode = episode

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            for _ in ("startup", "shutdown"):
                await send({"type": f"{(await receive())['type']}.complete"})
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif (body := await read_body(receive)) is not None:
            await (json_reply(413, TOO_LARGE) if len(body) > MAX_REQUEST else self._reply(scope, body)).send(send)

    def _reply(self, scope: Message, body: bytes) -> HttpReply:
        base = quote(scope.get("root_path", "").rstrip("/"))
        path = scope.get("raw_path") or quote(scope["path"]).encode()
        if (path + b"/").startswith(f"{base}/".encode()):
            path = path[len(base) :]
        request = request_of(scope["method"], path, scope["query_string"], scope["headers"], body)
        return reply_to(self._episode, request, origin_of(scope) + base)
