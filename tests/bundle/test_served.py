import asyncio
import json
import os
import runpy
import subprocess
import sys

import httpx
import pytest

from truetwin.api.building import build
from truetwin.api.sources.capture import Capture
from truetwin.bundle.wheel import PACKAGE

pytest.importorskip("mcp")

CALLERS = [
    *(({"host": host}, 200) for host in ("library:18765", "host.docker.internal:4321", "a1.tunnel.test", "[fd00::2]")),
    ({"host": "a1.tunnel.test", "origin": "http://a1.tunnel.test"}, 403),
    ({"host": "a1.tunnel.test", "user-agent": "Mozilla/5.0"}, 421),
    ({"host": "library", "user-agent": "Mozilla/5.0"}, 200),
]


def plane_statuses(http, base, key):
    """Without the key: the shared data plane, the control of episodes, and both data planes once an episode is open."""
    get, episodes = {"jsonrpc": "2.0", "id": 1, "method": "data/get"}, f"{base}/.well-known/truetwin/episodes"
    before = [http.post(f"{base}/agentenv", json=get), http.post(episodes)]
    own = http.post(episodes, headers={"authorization": f"Bearer {key}"}).json()["url"]
    return [it.status_code for it in (*before, *(http.post(f"{url}/agentenv", json=get) for url in (own, base)))]


def test_the_start_command_serves_the_same_tools_and_satisfies_the_verifier(example, tmp_path):
    build(example / "capture.har", tmp_path, name="library")
    context = tmp_path / "envs" / "library"
    lines = [line.split(" ", 1) for line in (context / "Dockerfile").read_text().splitlines()]
    variables = dict(rest.split("=") for word, rest in lines if word == "ENV")
    variables |= {"MCP_HOST": "127.0.0.1", "MCP_PORT": "0", "PYTHONPATH": str(PACKAGE.parent)}
    command = [sys.executable, "-m", *json.loads(dict(lines)["CMD"])]
    verifier = runpy.run_path(str(tmp_path / "artifacts" / "check_library" / "verify.py"))
    assert verifier["TOOLS"] == sorted(Capture(example / "capture.har").environment().tools)
    assert verifier["READ"][1] == 200
    with subprocess.Popen(command, cwd=context, env=os.environ | variables, stderr=subprocess.PIPE) as server:
        try:
            said = next(line for line in server.stderr if b'"url"' in line)
            url = json.loads(said)["url"]
            card = url.replace("/mcp", "/.well-known/agent-env.json")
            with httpx.Client(trust_env=False) as http:
                statuses = [http.get(card, headers=headers).status_code for headers, _ in CALLERS]
            [passed] = asyncio.run(verifier["verify"](url))
            verifier["TOOLS"].append("absent")
            [failed] = asyncio.run(verifier["verify"](url))
            with httpx.Client(trust_env=False) as http:
                key = json.loads(said)["key"]
                statuses += plane_statuses(http, url.removesuffix("/mcp"), key)
        finally:
            server.terminate()
    assert statuses == [status for _, status in CALLERS] + [200, 401, 401, 401]
    assert passed["result"] is True, passed
    assert failed["result"] is False and "absent" in failed["description"]
