"""What the server and the recording proxy share: a socket, the names it answers to, an HTTP server, and stopping."""

import asyncio
import signal
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from truetwin.episodes.http import AUTHORITY
from truetwin.episodes.links import is_loopback
from truetwin.errors import InputError

ANY_HOST = "*"
"""For a server whose address is made when it is deployed. It allows no `Origin`."""

_KEEP_ALIVE_SECONDS = 75


def name_in(authority: str) -> str | None:
    found = AUTHORITY.fullmatch(authority.lower())
    return (found[1] or found[2]) if found else None


def allowed_names(bound: str, given: Iterable[str]) -> frozenset[str]:
    """The names by which the server may be called besides loopback's, on any port."""
    names = set()
    for text in given:
        if (name := text if text == ANY_HOST else name_in(text) or name_in(f"[{text}]")) is None:
            raise InputError(f"the allowed host {text!r} is no host name. Give one such as shop.internal.")
        names.add(name)
    if not names and not is_loopback(bound):
        raise InputError(
            f"{bound!r} can be reached from other machines. Say by which names, with --allow-host or MCP_ALLOWED_HOSTS."
        )
    return frozenset(names)


@lru_cache(maxsize=256)
def allows(authority: str, names: frozenset[str] = frozenset()) -> bool:
    name = name_in(authority)
    return name is not None and (name in names or is_loopback(name))


def allows_origin(origin: str, names: frozenset[str] = frozenset()) -> bool:
    scheme, _, authority = origin.partition("://")
    return scheme in ("http", "https") and allows(authority, names)


def listen(host: str, port: int, flags: str = "--host or --port") -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        both = host == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server((host, port), family=family, backlog=2048, dualstack_ipv6=both)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"cannot listen on {host} port {port} ({cause}). Give another {flags}.") from None
    # Connections inherit this. Without it, each answer's body waits for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def origin_of_listener(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def stopping(stop: Callable[[], object]) -> Iterator[list[int]]:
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


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, grace_seconds: int, **settings: Any) -> None:
        """`settings` are further ones of `uvicorn.Config`."""
        config = uvicorn.Config(
            app,
            # httptools, where it is installed, refuses unusual methods and drops the body of an offer to upgrade.
            http="h11",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=grace_seconds,
            **settings,
        )
        super().__init__(config)

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Uvicorn's own handling ends by raising the signal again, which would cut off the last line."""
        return nullcontext()

    def stop(self) -> None:
        self.should_exit = True
