"""The real server, in a process of its own on a free loopback port, and real clients for it."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

ROOT = Path(__file__).parent.parent.parent
LIBRARY = ROOT / "benchmarks" / "corpus" / "json-server" / "capture.har"
TRUETWIN = [sys.executable, "-m", "truetwin"]
CARD = "/.well-known/agent-env.json"
EPISODE = "/.well-known/truetwin/episode"


class Running(NamedTuple):
    process: subprocess.Popen
    url: str
    """Of the MCP endpoint."""
    base: str
    http: httpx.Client


def episode(name):
    return {} if name is None else {"Truetwin-Episode": name}


def rpc(server, method, name=None, **params):
    """The reply to one call of the data plane, in the episode of that name."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return server.http.post("/agentenv", json=request, headers=episode(name)).json()


@contextmanager
def started(capture, *flags, env=None, command="serve"):
    """The process, and the URL that it announced."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    line = [*TRUETWIN, command, *map(str, (capture, *flags))]
    with subprocess.Popen(line, cwd=ROOT, env={**os.environ, **(env or {})}, text=True, **pipes) as process:
        try:
            said = process.stderr.readline()
            assert "MCP transport listening" in said, said
            yield process, json.loads(said)["url"]
        finally:
            process.kill()


@contextmanager
def serving(capture, *flags, env=None, command="serve"):
    with started(capture, *flags, env=env, command=command) as (process, url):
        base = url.removesuffix("/mcp")
        with httpx.Client(base_url=base, trust_env=False, timeout=30) as http:
            yield Running(process, url, base, http)


@asynccontextmanager
async def mcp_client(server, name=None, **options):
    """In the episode of that name."""
    async with (
        httpx2.AsyncClient(headers=episode(name), trust_env=False, verify=False, timeout=30) as http,
        Client(streamable_http_client(server.url, http_client=http), **options) as client,
    ):
        yield client
