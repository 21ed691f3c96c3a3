"""Check a bundle as far as is possible without a Docker engine. It installs packages, so it takes a minute or two.

    python benchmarks/bundle_check.py [CAPTURE [BUILD FLAGS...]]

One fresh virtual environment holds agentenv-framework, whose parser reads the bundle and whose `mcp` runs the verifier.
Another stands for the image: the Dockerfile's own install and start commands run in it, bound to loopback.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

EXAMPLE = Path(__file__).parent.parent / "examples" / "library" / "capture.har"
START_SECONDS = 60

PARSE = """
import pathlib, sys
from agent_env.bundle.parse import parse_bundle
print(repr(parse_bundle(pathlib.Path(sys.argv[1]))))
"""
VERIFY = """
import asyncio, importlib.metadata, json, runpy, sys
rows = asyncio.run(runpy.run_path(sys.argv[1])["verify"](sys.argv[2]))
print(json.dumps({"mcp": importlib.metadata.version("mcp"), "rows": rows}))
"""
RELOAD = """
import asyncio, json, pathlib, sys
from agentenv_protocol import FilePart, client
async def reload(base, file):
    state = (await client.get_data(base)).parts[0].data
    file.write_text(json.dumps(state))
    await client.reset_data(base)
    await client.add_data(base, [FilePart(file={"uri": file.as_uri(), "mimeType": "application/json"})])
    assert (await client.get_data(base)).parts[0].data == state
asyncio.run(reload(sys.argv[1], pathlib.Path(sys.argv[2])))
"""


def run(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    done = subprocess.run([*map(str, command)], cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"failed: {command}\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def fresh_environment(folder: Path) -> dict[str, str]:
    """The variables under which commands find this virtual environment alone."""
    venv.create(folder, with_pip=True)
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return inherited | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}


def instructions(context: Path, keyword: str) -> list[str]:
    lines = (line.partition(" ") for line in (context / "Dockerfile").read_text().splitlines())
    return [rest for word, _, rest in lines if word == keyword]


def install(context: Path, workdir: Path, image: dict[str, str]) -> None:
    """The one RUN that is not in exec form adds a user and its /data, and is left out."""
    workdir.mkdir()
    for copy in instructions(context, "COPY"):
        for name in copy.split()[1:-1]:
            shutil.copy(context / name, workdir)
    for command in instructions(context, "RUN"):
        if command.startswith("["):
            run(*json.loads(command), cwd=workdir, env=image)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def start(context: Path, workdir: Path, image: dict[str, str], port: int) -> subprocess.Popen[bytes]:
    variables = dict(it.split("=", 1) for it in instructions(context, "ENV"))
    variables |= {"MCP_HOST": "127.0.0.1", "MCP_PORT": str(port)}
    [command] = instructions(context, "CMD")
    return subprocess.Popen(json.loads(command), cwd=workdir, env=image | variables, stdout=subprocess.DEVNULL)


def wait_for(server: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return socket.create_connection(("127.0.0.1", port), 1).close()
        except OSError:
            time.sleep(0.1)
    sys.exit("failed: the server did not start")


def check(folder: Path, arguments: list[str]) -> None:
    bundle, workdir = folder / "bundle", folder / "workdir"
    built = json.loads(run(sys.executable, "-m", "truetwin", "build", arguments[0], bundle, *arguments[1:], "--json"))
    context = bundle / "envs" / built["name"]
    print(f"built {built['name']}, with {built['tool_count']} tools")

    framework = fresh_environment(folder / "framework")
    run("python3", "-m", "pip", "install", "agentenv-framework", cwd=folder, env=framework)
    print("parsed:", run("python3", "-c", PARSE, bundle, cwd=folder, env=framework))

    image = fresh_environment(folder / "image")
    install(context, workdir, image)
    print("installed by the Dockerfile's command")

    port = free_port()
    with start(context, workdir, image, port) as server:
        try:
            wait_for(server, port)
            [script] = bundle.glob("artifacts/*/verify.py")
            url = f"http://127.0.0.1:{port}/mcp"
            verdict = json.loads(run("python3", "-c", VERIFY, script, url, cwd=folder, env=framework))
            if built["coverage"]:
                run("python3", "-c", RELOAD, url.removesuffix("/mcp"), folder / "state.json", cwd=folder, env=framework)
                print("reset, and loaded a state from a file")
        finally:
            server.terminate()
    print(f"verified with mcp {verdict['mcp']}: {verdict['rows']}")
    if not verdict["rows"] or not all(row["result"] is True for row in verdict["rows"]):
        sys.exit("failed: the verifier is not satisfied")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        check(Path(temporary), sys.argv[1:] or [str(EXAMPLE)])
