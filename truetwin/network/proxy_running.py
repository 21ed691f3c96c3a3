"""Running the recording proxy, for as long as a command runs or until a signal stops it."""

import asyncio
import os
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import httpx

from truetwin.errors import InputError
from truetwin.messages.http import Exchange
from truetwin.network.listening import HttpServer, stopping
from truetwin.network.proxy import Proxy
from truetwin.network.transport import RecordingTransport
from truetwin.network.upstream import Upstream

_GRACE_SECONDS = 1
_SIGNALLED = 128


class Command(NamedTuple):
    words: Sequence[str]
    to_stderr: bool = False
    """Whether its stdout goes to stderr."""


def _environment(url: str) -> dict[str, str]:
    """The command must not hand its calls to a proxy that the environment names."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    exempt = exempt if exempt == "*" else ",".join(filter(None, (exempt, "127.0.0.1")))
    return {**os.environ, "TRUETWIN_URL": url, "NO_PROXY": exempt, "no_proxy": exempt}


async def _run(command: Command, url: str, stopped: asyncio.Event) -> int:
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
    command: Command,
    notify: Callable[[str], None],
) -> int | None:
    """Gives the command's exit status, or None without one."""
    url = f"http://127.0.0.1:{listener.getsockname()[1]}{upstream.base_path}"
    stopped = asyncio.Event()
    limits = httpx.Limits(max_connections=None, keepalive_expiry=1)
    direct = httpx.AsyncHTTPTransport(verify=upstream.tls, trust_env=False, limits=limits)
    transport = RecordingTransport(add, direct)
    proxy = Proxy(upstream, transport, notify, stopped.set)
    server = HttpServer(proxy, _GRACE_SECONDS, http="h11", log_level="critical", date_header=False)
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
