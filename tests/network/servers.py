"""The real server, in a process of its own on a free loopback port, and real clients for it."""

import json
import multiprocessing
import os
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from truetwin.cli import app

ROOT = Path(__file__).parent.parent.parent
LIBRARY = ROOT / "benchmarks" / "corpus" / "json-server" / "capture.har"
TRUETWIN = [sys.executable, "-m", "truetwin"]
CARD = "/.well-known/agent-env.json"
EPISODES = "/.well-known/truetwin/episodes"
KEY = "a-key-for-the-tests"


class Running(NamedTuple):
    """An episode's address, and a client for it. That of the server's root has the key, and an agent's has none."""

    url: str
    """Of the MCP endpoint."""
    base: str
    http: httpx.Client
    control: str = f"{EPISODES}/shared"


def client_at(base, headers=None):
    return httpx.Client(base_url=base, headers=headers, trust_env=False, verify=False, timeout=30)


@contextmanager
def episode(server, **start):
    """A new one, as its agent knows it."""
    opened = server.http.post(EPISODES, json=start).raise_for_status().json()
    control = f"{EPISODES}/{opened['id']}"
    try:
        with client_at(opened["url"]) as http:
            yield Running(opened["mcp_url"], opened["url"], http, control)
    finally:
        server.http.delete(control)


def rpc(server, method, **params):
    """The reply to one call of the data plane, with the key."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return server.http.post("/agentenv", json=request, headers={"authorization": f"Bearer {KEY}"}).json()


@contextmanager
def started(capture, *flags, env=None, command="serve"):
    """The process, and the URL that it announced."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    line = [*TRUETWIN, command, *map(str, (capture, *flags))]
    with subprocess.Popen(
        line, cwd=ROOT, env={**os.environ, "TRUETWIN_KEY": KEY, **(env or {})}, text=True, **pipes
    ) as process:
        try:
            said = process.stderr.readline()
            assert "MCP transport listening" in said, said
            yield process, json.loads(said)["url"]
        finally:
            process.kill()


def _serve(words, folder, variables, announcements):
    os.environ.update(variables)
    os.chdir(folder)
    with patch("truetwin.cli.serving.say", announcements.send):
        app(words)


@contextmanager
def serving(capture, *flags, env=None, key=KEY, folder=ROOT):
    """Forked from a process that has imported the packages once, since that takes longer than all the rest."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__, "truetwin.api.serving", "truetwin.network.serving.app"])
    heard, said = processes.Pipe(duplex=False)
    words = ["serve", *map(str, (capture, *flags))]
    process = processes.Process(target=_serve, args=(words, folder, {"TRUETWIN_KEY": KEY, **(env or {})}, said))
    process.start()
    try:
        with heard:
            said.close()
            url = json.loads(heard.recv())["url"]
        base = url.removesuffix("/mcp")
        with client_at(base, key and {"authorization": f"Bearer {key}"}) as http:
            yield Running(url, base, http)
    finally:
        process.kill()
        process.join()


@asynccontextmanager
async def mcp_client(server, **options):
    headers = {name: value for name, value in server.http.headers.items() if name == "authorization"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=30) as http,
        Client(streamable_http_client(server.url, http_client=http), **options) as client,
    ):
        yield client
