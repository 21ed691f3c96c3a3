"""A reverse proxy to one origin, over a transport that records."""

import asyncio
from collections.abc import AsyncIterator, Callable

import anyio
import httpx
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope, Send

from truetwin.errors import TruetwinError
from truetwin.network.guards import allows, allows_origin
from truetwin.network.upstream import CONNECT_SECONDS, Upstream

_TIMEOUTS = httpx.Timeout(None, connect=CONNECT_SECONDS).as_dict()
_LINGER_SECONDS = 0.5
"""How long an answer is still read after its client has left, as one does that wants only the status."""


def _refusal(scope: Scope) -> tuple[int, str] | None:
    headers = Headers(scope=scope)
    if scope["method"] == "CONNECT" or not scope["raw_path"].startswith(b"/"):
        return 400, "this is no forward proxy. Call its address in place of the application's."
    if not allows(headers.get("host", "")):
        return 421, "this Host is not allowed. Call the proxy by a loopback address."
    if not all(map(allows_origin, headers.getlist("origin"))):
        return 403, "this Origin is not allowed. Only pages on loopback may call the proxy."
    return None


class _Client(httpx.AsyncByteStream):
    """The request's body as it comes."""

    def __init__(self) -> None:
        self._messages: asyncio.Queue[Message] = asyncio.Queue(1)

    async def listen(self, receive: Receive, left: Callable[[], None]) -> None:
        while (message := await receive())["type"] == "http.request":
            await self._messages.put(message)
        await anyio.sleep(_LINGER_SECONDS)
        left()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while True:
            message = await self._messages.get()
            yield message.get("body", b"")
            if not message.get("more_body"):
                return


class Proxy:
    """`notify` is told of each call that fails. `halt` is called once nothing more can be recorded."""

    def __init__(
        self,
        upstream: Upstream,
        transport: httpx.AsyncBaseTransport,
        notify: Callable[[str], None],
        halt: Callable[[], None],
    ) -> None:
        self._upstream, self._transport, self._notify, self._halt = upstream, transport, notify, halt

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := _refusal(scope):
            await self._refuse(*refusal)(scope, receive, send)
            return
        client = _Client()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client.listen, receive, tasks.cancel_scope.cancel)
            try:
                await self._forward(scope, client, receive, send)
            except TruetwinError:
                self._halt()
            tasks.cancel_scope.cancel()

    def _refuse(self, status: int, message: str) -> PlainTextResponse:
        self._notify(f"{status}: {message}")
        return PlainTextResponse(f"truetwin: {message}\n", status)

    async def _forward(self, scope: Scope, client: _Client, receive: Receive, send: Send) -> None:
        upstream, proxy = self._upstream, f"http://{Headers(scope=scope)['host'].lower()}"
        # As an extension, the target escapes httpx's normalising.
        target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
        request = httpx.Request(
            scope["method"],
            upstream.url,
            headers=upstream.request_headers(scope["headers"], proxy),
            stream=client,
            extensions={"target": target, "timeout": _TIMEOUTS},
        )
        try:
            response = await self._transport.handle_async_request(request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            await self._refuse(502, upstream.unreachable(str(error) or "timed out"))(scope, receive, send)
            return
        except httpx.TransportError as error:
            message = f"{upstream.origin} gave no answer ({type(error).__name__}). See the application's log."
            await self._refuse(502, message)(scope, receive, send)
            return
        try:
            headers = upstream.response_headers(response.headers.raw, proxy)
            await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            async for chunk in response.aiter_raw():
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        except httpx.TransportError:
            # Leaving the answer unfinished drops the connection, so the client sees the break too.
            self._notify(f"{upstream.origin} broke off an answer, which is marked cut.")
        finally:
            with anyio.CancelScope(shield=True):
                await response.aclose()
