import asyncio
import json
import os
import runpy
import subprocess
import sys

import pytest

from truetwin.api.building import build
from truetwin.api.learning import Capture
from truetwin.bundle.wheel import PACKAGE

pytest.importorskip("mcp")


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
            url = next(json.loads(line)["url"] for line in server.stderr if b'"url"' in line)
            [passed] = asyncio.run(verifier["verify"](url))
            verifier["TOOLS"].append("absent")
            [failed] = asyncio.run(verifier["verify"](url))
        finally:
            server.terminate()
    assert passed["result"] is True, passed
    assert failed["result"] is False and "absent" in failed["description"]
