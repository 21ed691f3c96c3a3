"""Running a server, on a socket or on stdio, until a signal stops it."""

import asyncio
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import anyio
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from truetwin.errors import InputError
from truetwin.network.app import Routes
from truetwin.network.card import MCP_PATH

_GRACE_SECONDS = 3
_KEEP_ALIVE_SECONDS = 75


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        both = host == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server((host, port), family=family, backlog=2048, dualstack_ipv6=both)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"cannot listen on {host} port {port} ({cause}). Give another --host or --port.") from None
    # Connections inherit this. Without it, each answer's body waits for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}{MCP_PATH}" if ":" in host else f"http://{host}:{port}{MCP_PATH}"


@contextmanager
def _stopping(stop: Callable[[], object]) -> Iterator[list[int]]:
    """Calls `stop` on SIGINT or SIGTERM, and gives the signals that came."""
    loop, received = asyncio.get_running_loop(), []

    def handle(number: int, _frame: object) -> None:
        received.append(number)
        loop.call_soon_threadsafe(stop)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _HttpServer(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Uvicorn's own handling ends by raising the signal again, which would cut off the last line."""
        return nullcontext()

    def stop(self) -> None:
        self.should_exit = True


async def run_http(
    routes: Routes, names: frozenset[str], listener: socket.socket, started: Callable[[], None]
) -> int | None:
    """Gives the signal that stopped it."""
    config = uvicorn.Config(
        routes.guarded(names),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _HttpServer(config)
    with _stopping(server.stop) as received:
        async with routes.mcp.run():
            started()
            await server.serve([listener])
    return next(iter(received), None)


class _Input(anyio.AsyncFile[str]):
    """Reads on a thread that can be left behind, since nothing interrupts a read of stdin."""

    async def readline(self) -> str:
        line: Future[str] = Future()
        line.set_running_or_notify_cancel()
        threading.Thread(target=self._read_into, args=(line,), daemon=True).start()
        return await asyncio.wrap_future(line)

    def _read_into(self, line: Future[str]) -> None:
        try:
            line.set_result(self.wrapped.readline())
        except OSError:
            line.set_result("")


async def run_stdio(server: Server[Any], started: Callable[[], None]) -> int | None:
    """Gives the signal that stopped it, or None at the end of the input."""
    stdin = open(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115 - closing waits for the read
    scope = anyio.CancelScope()
    with _stopping(scope.cancel) as received, scope:
        async with stdio_server(_Input(stdin)) as (reader, writer):
            started()
            await server.run(reader, writer, server.create_initialization_options())
    return next(iter(received), None)
