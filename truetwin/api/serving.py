"""Serving the environment of a capture."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Unpack

from truetwin.api.configuration import Also, Keywords, load_options
from truetwin.api.door import admit
from truetwin.api.extras import need_network
from truetwin.api.learning import Capture
from truetwin.episodes.service import Service
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.network.episodes import Episodes
from truetwin.values.jsonvalue import Json


class Stopped(NamedTuple):
    signal: int | None
    """None if stdin ended."""
    summary: Json


def serve(
    capture: StrPath,
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    name: str | None = None,
    verdict: StrPath | None = None,
    stdio: bool = False,
    host: str = "127.0.0.1",
    port: int = 0,
    allow_hosts: Iterable[str] = (),
    max_episodes: int = 1000,
    episode_idle: float = 1800,
    allow_file_parts: bool = False,
    allow_https_parts: bool = False,
    on_start: Callable[[str | None, str], None] = lambda url, origin: None,
    **keywords: Unpack[Keywords],
) -> Stopped:
    """Serve until SIGINT or SIGTERM, on the main thread.

    `on_start` gets the MCP endpoint's URL, or None for stdio, and the recorded origin that is served.
    """
    need_network("serving", "httpx", "mcp", "starlette", "uvicorn")
    from truetwin.network import running
    from truetwin.network.app import Routes
    from truetwin.network.data_plane import DataPlane
    from truetwin.network.guards import allowed_names
    from truetwin.network.listening import listen
    from truetwin.network.mcp_tools import catalog_of, mcp_server

    if name is not None and not name.strip():
        raise InputError("the environment's name is blank. Give ENVIRONMENT_NAME a value, or unset it.")
    names = frozenset[str]() if stdio else allowed_names(host, allow_hosts)
    source = Capture(capture, load_options(keywords), evidence, also=also)
    if verdict is not None:
        admit(verdict, source, name and name.strip(), keywords.get("config"))
    service = Service((name or source.manifest.name).strip(), source.recording, source.manifest, source.environment())
    episodes = Episodes(service.environment, max_episodes, episode_idle)
    if stdio:
        server = mcp_server(service, episodes, catalog_of(service))
        signal = asyncio.run(running.run_stdio(server, partial(on_start, None, source.manifest.origin)))
        return Stopped(signal, _summary(source, service, None))
    plane = DataPlane(
        service.learned, service.evidence_id, allow_files=allow_file_parts, allow_downloads=allow_https_parts
    )
    with listen(host, port) as listener:
        url = running.url_of(listener)
        started = partial(on_start, url, source.manifest.origin)
        signal = asyncio.run(running.run_http(Routes(service, episodes, plane), names, listener, started))
    return Stopped(signal, _summary(source, service, url))


def _summary(source: Capture, service: Service, url: str | None) -> Json:
    served = {"served": True, "evidence_id": service.evidence_id}
    return {
        "status": "stopped",
        "url": url,
        "environment": service.name,
        "tools": len(service.tools),
        "evidence_id": service.evidence_id,
        "manifest_evidence_id": source.manifest_evidence_id,
        "state": served if service.learned else {"served": False, "reason": "replay-only"},
    }
