"""Bundles under the real AgentEnv: its parser, its gateway, its validation and its client. It needs no Docker.

These tests run where AgentEnv is installed, with its older `mcp`. A second virtual environment stands for the image,
and the Dockerfile's own commands install and start the server in it.
"""

import asyncio
import json
import os
import runpy
import socket
import subprocess
import sys
import venv
from contextlib import contextmanager
from unittest.mock import Mock, patch

import pytest

pytest.importorskip("agent_env")

import httpx
from agent_env.bundle.parse import parse_bundle
from agent_env.bundle.plan import check_bundle
from agent_env.bundle.resolve import resolve_bundle
from agent_env.env.env import DeployedGatewayEnv, Env
from agent_env.task_step import (
    VerifyCoreEnvironmentProtocolStep,
    VerifyEnvironmentCardStep,
    VerifyMCPToolSchemaTaskStep,
    VerifySpecConformanceTaskStep,
)
from agent_env.task_step.context import TaskStepContext
from agentenv_protocol import FilePart, client
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from tests.conftest import ROOT
from truetwin.api.building import build

CORPUS = ROOT / "benchmarks" / "corpus"
NAME = "twin"
LOOPBACK = "127.0.0.1"
VALIDATION = (
    VerifyEnvironmentCardStep,
    VerifyCoreEnvironmentProtocolStep,
    VerifyMCPToolSchemaTaskStep,
    VerifySpecConformanceTaskStep,
)
"""The steps of `MCPServerEnv.validate`, but for those that deploy a container or ask a model."""


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def instructions(bundle, keyword):
    lines = (line.partition(" ") for line in (bundle / "envs" / NAME / "Dockerfile").read_text().splitlines())
    return [rest for word, _, rest in lines if word == keyword]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The folder of its programs. The Dockerfile's other RUN adds a user."""
    folder = tmp_path_factory.mktemp("image")
    build(CORPUS / "json-server" / "capture.har", folder / "bundle", name=NAME)
    venv.create(folder / "venv", with_pip=True)
    program, *words = json.loads(instructions(folder / "bundle", "RUN")[-1])
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(
        [folder / "venv/bin" / program, *words], cwd=folder / "bundle/envs" / NAME, env=variables, check=True
    )
    return folder / "venv" / "bin"


@contextmanager
def running(command, folder, variables, sign):
    """Gives the line of stderr that has the sign."""
    with subprocess.Popen(
        command, cwd=folder, env=variables, text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        try:
            said = []
            while not said or sign not in said[-1]:
                said.append(process.stderr.readline())
                assert said[-1], "".join(said)
            yield said[-1]
        finally:
            process.kill()


@contextmanager
def deployed(bundle, image):
    """The URL of the gateway, with the bundle's server behind it."""
    [command] = map(json.loads, instructions(bundle, "CMD"))
    variables = dict(pair.split("=", 1) for pair in instructions(bundle, "ENV"))
    variables |= {"PATH": str(image), "MCP_HOST": LOOPBACK, "MCP_PORT": "0"}
    with running(command, bundle / "envs" / NAME, variables, "listening") as said:
        url = json.loads(said)["url"]
        with socket.create_server((LOOPBACK, 0)) as free:
            port = free.getsockname()[1]
        variables = {
            "PATH": str(bundle),  # With no `getent`, it does not look for a cloud's private network.
            "MCP_HOST": LOOPBACK,
            "MCP_PORT": str(port),
            "INTERNAL_MCP_SERVERS": f"{NAME}={url}",
            "REST_PROXY_URLS": f"mcp-{NAME}={url.removesuffix('/mcp')}",
            "GATEWAY_TRAJECTORY_FILE": str(bundle.with_name("trajectory.jsonl")),
        }
        with running([sys.executable, "-m", "agent_env.env.gateway.entrypoint"], bundle, variables, "Uvicorn running"):
            yield f"http://{LOOPBACK}:{port}"


async def validation(gateway):
    """Each step's verdict. AgentEnv's store, in which they would be kept, is left out."""
    card_url, context = f"{gateway}/.well-known/agent-env.json", TaskStepContext()
    card = await client.get_card(gateway)
    context.deployed_envs.append(
        DeployedGatewayEnv(
            env_id=NAME,
            env_version=1,
            sandbox_id="",
            gateway_url=gateway,
            environment_card_url=card_url,
            environment_card=card,
        )
    )
    with patch.object(Env, "get", return_value=Mock(metadata={}, environment_name=NAME)):
        for step in VALIDATION:
            await step(id=step.type, version=None, env_id=NAME).execute(context)
    return context.metadata["verifications"]


async def call(gateway, tool, arguments):
    async with streamable_http_client(f"{gateway}/mcp") as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        return json.loads((await session.call_tool(tool, arguments)).content[0].text)["body"]


@pytest.mark.parametrize("capture", sorted(CORPUS.glob("*/capture.har*")), ids=lambda file: file.parent.name)
def test_a_bundle_passes_agentenvs_validation_and_its_own_task(capture, image, tmp_path):
    bundle = tmp_path / "bundle"
    built = build(capture, bundle, name=NAME)
    check_bundle(resolve_bundle(parse_bundle(bundle)))
    verify = runpy.run_path(str(bundle / "artifacts" / f"check_{NAME}" / "verify.py"))["verify"]
    with deployed(bundle, image) as gateway:
        verdicts, [task] = asyncio.run(validation(gateway)), asyncio.run(verify(f"{gateway}/mcp"))
    schemas = verdicts["mcp_tool_schema"]
    assert (schemas["parameter_issues"], schemas["passed"], schemas["total_tools"]) == ({}, True, built.tool_count)
    assert verdicts["environment_card"]["validated_environment_card"]["name_check"]["matches"]
    assert [verdict["supported"] for verdict in verdicts["env_core_protocol"].values()] == [True] * 3
    assert verdicts["spec_conformance"]["skipped"]
    assert task["result"] is True, task


@pytest.fixture(scope="module")
def library(image, tmp_path_factory):
    bundle = tmp_path_factory.mktemp("library") / "bundle"
    build(CORPUS / "json-server" / "capture.har", bundle, name=NAME)
    with deployed(bundle, image) as gateway:
        yield gateway


def test_an_argument_with_an_underscore_passes_the_gateway_by_its_alias(library):
    assert len(asyncio.run(call(library, "get_books", {}))) == 10
    assert len(asyncio.run(call(library, "get_books", {"limit": 2}))) == 2


def test_the_gateway_reads_loads_and_resets_the_state(library, tmp_path):
    async def scenario():
        await call(library, "delete_books_by_id", {"id": 1})
        file.write_text(json.dumps((await client.get_data(library)).parts[0].data))
        await client.reset_data(library)
        whole = await call(library, "get_books", {})
        await client.add_data(library, [FilePart(file={"uri": file.as_uri(), "mimeType": "application/json"})])
        await call(library, "delete_books_by_id", {"id": 2})
        await client.reset_data(library)
        return whole, await call(library, "get_books", {})

    file = tmp_path / "state.json"
    whole, seeded = asyncio.run(scenario())
    assert (len(whole), seeded) == (10, whole[1:])


def test_the_gateway_does_not_lead_to_the_control_of_episodes(library):
    assert httpx.post(f"{library}/svc/mcp-{NAME}/.well-known/truetwin/episodes").status_code == 401
