"""Running a server, on a socket or on stdio, until a signal stops it."""

import asyncio
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from truetwin.network.app import Routes
from truetwin.network.card import MCP_PATH
from truetwin.network.listening import HttpServer, stopping

_GRACE_SECONDS = 3


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}{MCP_PATH}" if ":" in host else f"http://{host}:{port}{MCP_PATH}"


async def run_http(
    routes: Routes, names: frozenset[str], listener: socket.socket, started: Callable[[], None]
) -> int | None:
    """Gives the signal that stopped it."""
    server = HttpServer(routes.guarded(names), _GRACE_SECONDS)
    with stopping(server.stop) as received:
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
    with stopping(scope.cancel) as received, scope:
        async with stdio_server(_Input(stdin)) as (reader, writer):
            started()
            await server.run(reader, writer, server.create_initialization_options())
    return next(iter(received), None)
