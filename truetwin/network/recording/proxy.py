"""A reverse proxy to one origin, over a transport that records, and running it until a command ends or a signal comes."""

import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import anyio
import httpx
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope, Send

from truetwin.errors import InputError, TruetwinError
from truetwin.messages.http import Exchange
from truetwin.network.listening import HttpServer, allows, allows_origin, stopping
from truetwin.network.recording.transport import RecordingTransport
from truetwin.network.recording.upstream import CONNECT_SECONDS, Upstream

_GRACE_SECONDS = 1
_SIGNALLED = 128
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


class _RequestBody(httpx.AsyncByteStream):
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
        body = _RequestBody()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(body.listen, receive, tasks.cancel_scope.cancel)
            try:
                await self._forward(scope, body, receive, send)
            except TruetwinError:
                self._halt()
            tasks.cancel_scope.cancel()

    def _refuse(self, status: int, message: str) -> PlainTextResponse:
        self._notify(f"{status}: {message}")
        return PlainTextResponse(f"truetwin: {message}\n", status)

    async def _forward(self, scope: Scope, body: _RequestBody, receive: Receive, send: Send) -> None:
        upstream, proxy = self._upstream, f"http://{Headers(scope=scope)['host'].lower()}"
        # As an extension, the target escapes httpx's normalising.
        target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
        request = httpx.Request(
            scope["method"],
            upstream.url,
            headers=upstream.request_headers(scope["headers"], proxy),
            stream=body,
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


class ClientCommand(NamedTuple):
    words: Sequence[str]
    to_stderr: bool = False
    """Whether its stdout goes to stderr."""


def _environment(url: str) -> dict[str, str]:
    """The command must not hand its calls to a proxy that the environment names."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    exempt = exempt if exempt == "*" else ",".join(filter(None, (exempt, "127.0.0.1")))
    return {**os.environ, "TRUETWIN_URL": url, "NO_PROXY": exempt, "no_proxy": exempt}


async def _run(command: ClientCommand, url: str, stopped: asyncio.Event) -> int:
    try:
        child = await asyncio.create_subprocess_exec(
            *command.words, env=_environment(url), stdout=sys.__stderr__ if command.to_stderr else None
        )
    except OSError as error:
        raise InputError(f"{command.words[0]}: cannot be run ({error.strerror}). Check the command.") from None
    ended, stop = asyncio.create_task(child.wait()), asyncio.create_task(stopped.wait())
    await asyncio.wait((ended, stop), return_when=asyncio.FIRST_COMPLETED)
    stop.cancel()
    # A terminal's Ctrl-C has reached the command too, so it first gets time to end by itself.
    for end, seconds in ((child.terminate, _GRACE_SECONDS), (child.kill, 5 * _GRACE_SECONDS)):
        if not (await asyncio.wait((ended,), timeout=seconds))[0]:
            with suppress(ProcessLookupError):
                end()
    status = await ended
    return status if status >= 0 else _SIGNALLED - status


async def run_proxy(
    upstream: Upstream,
    listener: socket.socket,
    add: Callable[[Exchange], None],
    command: ClientCommand,
    notify: Callable[[str], None],
) -> int | None:
    """Gives the command's exit status, or None without one."""
    url = f"http://127.0.0.1:{listener.getsockname()[1]}{upstream.base_path}"
    stopped = asyncio.Event()
    limits = httpx.Limits(max_connections=None, keepalive_expiry=1)
    direct = httpx.AsyncHTTPTransport(verify=upstream.tls, trust_env=False, limits=limits)
    transport = RecordingTransport(add, direct)
    proxy = Proxy(upstream, transport, notify, stopped.set)
    server = HttpServer(proxy, _GRACE_SECONDS, log_level="critical", date_header=False)
    with stopping(stopped.set):
        serving = asyncio.create_task(server.serve([listener]))
        serving.add_done_callback(lambda _: stopped.set())
        try:
            notify(f"Recording {upstream.origin} at {url}" + ("" if command.words else " until Ctrl-C"))
            if command.words:
                return await _run(command, url, stopped)
            await stopped.wait()
            return None
        finally:
            server.stop()
            await serving
            transport.finish()
            await transport.aclose()
