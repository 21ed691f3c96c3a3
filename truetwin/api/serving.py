"""Serving the environment of a capture."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Unpack

from truetwin.adapters.objects import as_environment, import_object
from truetwin.api.configuration import Also, Keywords, load_options, refuse_learning_options
from truetwin.api.gating import admit
from truetwin.api.sources.base import TwinSource
from truetwin.api.sources.capture import open_source
from truetwin.bundle.layout import opens_data_plane
from truetwin.episodes.service import Service
from truetwin.episodes.tasks import load_tasks
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.network import need_network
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
    environment: str | None = None,
    name: str | None = None,
    verdict: StrPath | None = None,
    seed: StrPath | None = None,
    tasks: StrPath | None = None,
    key: str | None = None,
    open_data_plane: bool = False,
    stdio: bool = False,
    host: str = "127.0.0.1",
    port: int = 0,
    allow_hosts: Iterable[str] = (),
    max_episodes: int = 1000,
    episode_idle: float = 1800,
    allow_file_parts: bool = False,
    allow_https_parts: bool = False,
    on_start: Callable[[dict[str, Json]], None] = lambda started: None,
    **keywords: Unpack[Keywords],
) -> Stopped:
    """Serve until SIGINT or SIGTERM, on the main thread.

    `environment`, as `module:object`, answers in place of the learned one.
    `on_start` gets the MCP endpoint's `url`, which is None for stdio, the recorded `origin`, and a `key` that was made.
    """
    need_network("serving", "httpx", "mcp", "starlette", "uvicorn")
    from truetwin.network.listening import allowed_names, listen, origin_of_listener
    from truetwin.network.serving.agentenv import MCP_PATH, DataPlane
    from truetwin.network.serving.app import Application
    from truetwin.network.serving.control import Control
    from truetwin.network.serving.hosting import ControlKey, Episodes
    from truetwin.network.serving.mcp_tools import mcp_server, run_stdio
    from truetwin.network.serving.parts import PartReader

    if name is not None and not name.strip():
        raise InputError("the environment's name is blank. Give ENVIRONMENT_NAME a value, or unset it.")
    if stdio and tasks is not None:
        raise InputError("--stdio opens no port, so nothing could grade a task. Leave out --tasks or --stdio.")
    own_key = ControlKey(key)
    names = frozenset[str]() if stdio else allowed_names(host, allow_hosts)
    options = load_options(keywords)
    if environment is not None:
        refuse_learning_options(options)
        if seed or tasks:
            raise InputError("--seed and --tasks need the learned state. Leave them out with --environment.")
    source = open_source(capture, options, evidence, also)
    if verdict is not None:
        admit(verdict, source, environment, name and name.strip(), keywords.get("config"))
    supplied = None if environment is None else as_environment(import_object(environment))
    twin = source.twin(name and name.strip(), supplied)
    episodes = Episodes(twin.episode(seed), max_episodes, episode_idle)
    started: dict[str, Json] = {"url": None, "origin": source.manifest.origin}
    if stdio:
        signal = asyncio.run(run_stdio(mcp_server(episodes.shared), partial(on_start, started)))
        return Stopped(signal, _summary(source, twin.service, None))
    control = Control(episodes, {} if tasks is None else load_tasks(twin, tasks))
    parts = PartReader(allow_file_parts, allow_https_parts)
    plane = DataPlane(twin, parts, is_open=open_data_plane or opens_data_plane(capture))
    with listen(host, port) as listener:
        url = origin_of_listener(listener) + MCP_PATH
        started |= {"url": url, "open_data_plane": plane.is_open} | ({} if key else {"key": own_key.text})
        application = Application(episodes, control, plane, own_key, names)
        signal = asyncio.run(application.run(listener, partial(on_start, started)))
    return Stopped(signal, _summary(source, twin.service, url))


def _summary(source: TwinSource, service: Service, url: str | None) -> Json:
    served = {"served": True, "evidence_id": service.evidence_id}
    reason = "replay-only" if source.options.replay_only else "supplied"
    return {
        "status": "stopped",
        "url": url,
        "environment": service.name,
        "tools": len(service.tools),
        "evidence_id": service.evidence_id,
        "manifest_evidence_id": source.provenance.manifest_evidence_id,
        "state": served if service.learned else {"served": False, "reason": reason},
    }
