"""The real server, in a process of its own on a free loopback port, and real clients for it."""

import json
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.commands import in_background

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
def started(capture, *flags, env=None, command="serve", folder=ROOT):
    """The process, and the URL that it announced."""
    with in_background([command, capture, *flags], folder, {"TRUETWIN_KEY": KEY, **(env or {})}) as process:
        said = process.stderr.readline()
        assert "MCP transport listening" in said, said
        yield process, json.loads(said)["url"]


@contextmanager
def serving(capture, *flags, env=None, key=KEY, folder=ROOT):
    with started(capture, *flags, env=env, folder=folder) as (_, url):
        base = url.removesuffix("/mcp")
        with client_at(base, key and {"authorization": f"Bearer {key}"}) as http:
            yield Running(url, base, http)


@asynccontextmanager
async def mcp_client(server, **options):
    headers = {name: value for name, value in server.http.headers.items() if name == "authorization"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=30) as http,
        Client(streamable_http_client(server.url, http_client=http), **options) as client,
    ):
        yield client
