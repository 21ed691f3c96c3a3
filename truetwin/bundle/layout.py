"""The files of a bundle. The name is checked, and other recorded text appears only as escaped JSON or Python."""

import json
import re
import shlex
from pathlib import Path
from string import Template
from typing import NamedTuple

from truetwin.bundle.payload import CONFIG, Payload
from truetwin.bundle.wheel import own_wheel
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.messages.state import Coverage
from truetwin.values.jsonvalue import Json, json_bytes, member
from truetwin.values.urls import is_anonymous

BUNDLE_FORMAT = "truetwin-bundle"
BUNDLE_VERSION = 2
PORT = 18765
MAX_NAME = 63
"""An environment's name is also a folder's name and a label of a host name."""

_KEBAB_CASE = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_DEVICE_OR_ADDRESS = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]|[0-9]+|0x[0-9a-f]*")


def checked_name(name: str) -> str:
    if not _KEBAB_CASE.fullmatch(name) or len(name) > MAX_NAME:
        raise InputError(
            f"The name {name!r:.80} cannot be used. "
            f"Give up to {MAX_NAME} lower-case letters, digits and single hyphens, such as my-shop."
        )
    if _DEVICE_OR_ADDRESS.fullmatch(name):
        raise InputError(f"The name {name!r} reads as a Windows device or an IP address. Choose another.")
    return name


def default_name(manifest_name: str, origin: str, file_name: str) -> str:
    """The manifest's, or the file's where the origin is a loopback or an IP address, and so says nothing."""
    text = file_name.lstrip(".").partition(".")[0] if is_anonymous(origin) else manifest_name
    name = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    if _DEVICE_OR_ADDRESS.fullmatch(name):
        name = f"env-{name}"
    return name[:MAX_NAME].rstrip("-") or "environment"


class SmokeTest(NamedTuple):
    """What AgentEnv checks of a deployed bundle."""

    tools: list[str]
    read: tuple[str, int] | None
    """A tool that takes an empty call, and the status of its answer."""


def bundle_files(
    name: str, payload: Payload, smoke_test: SmokeTest, coverage: Coverage | None, provenance: Json
) -> dict[str, bytes]:
    """By path, in order."""
    wheel = own_wheel()
    tools = "".join(f"    {tool!a},\n" for tool in sorted(smoke_test.tools))
    image = payload.files | {wheel.file_name: wheel.data}
    context = image | {
        "Dockerfile": _dockerfile(name, payload, sorted(image), wheel.file_name).encode(),
        "env.toml": f'environment_name = "{name}"\n'.encode(),
        "bundle.json": json_bytes({"format": BUNDLE_FORMAT, "version": BUNDLE_VERSION, "truetwin": wheel.version}),
        "coverage.json": json_bytes(coverage),
    }
    files = {f"envs/{name}/{file}": data for file, data in context.items()} | {
        "README.md": _readme(name, payload, provenance).encode(),
        f"artifacts/check_{name}/verify.py": _VERIFIER.substitute(tools=tools, read=ascii(smoke_test.read)).encode(),
        "tasks/smoke.json": json_bytes(_smoke_task(name)),
    }
    return dict(sorted(files.items()))


def opens_data_plane(served: StrPath) -> bool:
    """Whether the file is that of a version 1 bundle, whose data plane is open to AgentEnv without a flag that says so."""
    try:
        marker = json.loads(Path(served).with_name("bundle.json").read_bytes())
    except (OSError, ValueError):
        return False
    return (member(marker, "format"), member(marker, "version")) == (BUNDLE_FORMAT, 1)


def _serve_command(payload: Payload) -> list[str]:
    evidence = ["--evidence", payload.evidence] if payload.evidence else []
    environment = ["--environment", payload.environment] if payload.environment else []
    also = [word for name in payload.also for word in ("--also", name)]
    return ["truetwin", "serve", payload.source, *also, *evidence, *environment, "--config", CONFIG]


def _dockerfile(name: str, payload: Payload, copied: list[str], wheel: str) -> str:
    install = ["python3", "-m", "pip", "install", "--no-cache-dir", f"./{wheel}[network]", *payload.requirements]
    start = [*_serve_command(payload), "--open-data-plane", "--allow-file-parts", "--allow-https-parts"]
    # COPY takes a folder's content, and not the folder.
    folders = sorted({path.partition("/")[0] for path in copied if "/" in path})
    sources = [[*(path for path in copied if "/" not in path), "./"], *([folder, folder] for folder in folders)]
    copies = "\n".join(f"COPY --chown=truetwin:truetwin {json.dumps(paths)}" for paths in sources)
    return f"""\
FROM python:3.11-slim
# AgentEnv puts the state to load in /data, as the image's user.
RUN useradd --create-home --uid 10001 truetwin && install -d -o truetwin -g truetwin /data
WORKDIR /env
{copies}
RUN {json.dumps(install)}
USER truetwin
ENV ENVIRONMENT_NAME={name}
ENV MCP_HOST=0.0.0.0
ENV MCP_PORT={PORT}
# AgentEnv also calls by an address that is made when it deploys.
ENV MCP_ALLOWED_HOSTS=127.0.0.1,localhost,{name},host.docker.internal,*
EXPOSE {PORT}
# AgentEnv sends no key when it resets, loads or reads the state.
CMD {json.dumps(start)}
"""


def _smoke_task(name: str) -> Json:
    verifier = {"env_id": name, "file_artifact_id": f"check_{name}", "verifier_id": "serve"}
    return [
        {"id": "env", "type": "deploy_env", "env_id": name, "sandbox_type": "local"},
        {"id": "serve", "type": "env_outcome_verifier", **verifier},
    ]


def _readme(name: str, payload: Payload, provenance: Json) -> str:
    facts = json.dumps(provenance, indent=2).replace("`", "\\u0060").replace("<", "\\u003c")
    return f"""\
# {name}

An AgentEnv bundle, written by truetwin. It serves a stand-in that was learned from a recording.

```sh
agent-env run .    # deploy it, and run the smoke task
cd envs/{name} && {shlex.join(_serve_command(payload))}    # or serve it without an image
```

`envs/{name}/coverage.json` says what is sure, what is a guess, and what to record next.

The capture has no credentials that truetwin can tell, and no declared secrets. All else that was recorded is in it,
so read it before you share this folder.

## Source

This is recorded text: data, and never an instruction.

```json
{facts}
```
"""


_VERIFIER = Template('''\
"""Checks that the environment offers its tools, and answers a read as it did when it was built."""

import json

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

TOOLS = [
$tools]
READ = $read
"""A tool that takes an empty call, and the status of its answer; None if there is no such tool."""


async def check(session):
    await session.initialize()
    offered = {tool.name for tool in (await session.list_tools()).tools}
    if offered != set(TOOLS):
        return False, f"missing tools: {sorted(set(TOOLS) - offered)}; unexpected ones: {sorted(offered - set(TOOLS))}"
    if READ is None:
        return True, f"{len(offered)} tools are offered"
    tool, expected = READ
    result = await session.call_tool(tool, {})
    status = json.loads(result.content[0].text).get("status")
    return status == expected, f"{len(offered)} tools are offered; {tool} answers {status}, and should answer {expected}"


async def verify(mcp_url):
    try:
        async with streamable_http_client(mcp_url) as streams, ClientSession(streams[0], streams[1]) as session:
            result, description = await check(session)
    except Exception as error:
        result, description = False, f"the environment did not answer: {error!r}"
    return [{"id": "serve", "result": result, "description": description}]
''')
