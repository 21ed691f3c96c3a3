"""Calls a second of the real server, beside json-server's, and the memory of episodes. Linux only.

npm install json-server@0.17.4
python benchmarks/serving.py --json-server node_modules/.bin/json-server
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import truetwin
from truetwin.values.jsonvalue import Json

CAPTURE = Path(__file__).parent.parent / "examples" / "library" / "capture.har"
KEY = os.urandom(16).hex()
CLIENTS = 50
ROUNDS = 3
EPISODES = 1000
WRITES = 10
START_SECONDS = 60
BOOK = {"title": "A Short Book", "authorId": 1, "year": 2020}


class Call(NamedTuple):
    method: str
    path: str
    body: Json = None

    def under(self, base: str) -> bytes:
        body = "" if self.body is None else json.dumps(self.body)
        headers = {"Host": "localhost", "Content-Type": "application/json", "Content-Length": len(body)}
        if self.path == "/mcp":
            headers |= {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
        if self is OPEN:
            headers["Authorization"] = f"Bearer {KEY}"
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"{self.method} {base}{self.path} HTTP/1.1\r\n{lines}\r\n{body}".encode()


def tool(name: str, **arguments: Json) -> Call:
    params = {"name": name, "arguments": arguments}
    return Call("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


OPEN = Call("POST", "/.well-known/truetwin/episodes")
HTTP = {"read": Call("GET", "/books/1"), "create": Call("POST", "/books", BOOK)}
MCP = {"read": tool("get_books_by_id", id="1"), "create": tool("post_books", body=BOOK)}


class Server(NamedTuple):
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def resident_mib(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    async def send(self, requests: list[bytes]) -> list[bytes]:
        """On one bare connection: a full client would cost more than the server."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        answers = []
        for request in requests:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            answers.append(await reader.readexactly(int(re.search(rb"(?i)content-length: *(\d+)", head)[1])))
            if not head.startswith(b"HTTP/1.1 2") or (b"/mcp " in request and b'"status":20' not in answers[-1]):
                raise SystemExit(f"{request!r} failed: {answers[-1]!r}")
        writer.close()
        return answers

    async def open_episodes(self, count: int) -> list[str]:
        """The paths of their URLs."""
        return [urlsplit(json.loads(answer)["url"]).path for answer in await self.send([OPEN.under("")] * count)]


@contextmanager
def serving() -> Iterator[Server]:
    command = [sys.executable, "-m", "truetwin", "serve", str(CAPTURE), "--host", "127.0.0.1", "--port", "0"]
    variables = os.environ | {"TRUETWIN_KEY": KEY}
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            yield Server(process.pid, urlsplit(json.loads(process.stderr.readline())["url"]).port)
        finally:
            process.terminate()


@contextmanager
def json_server(program: str) -> Iterator[Server]:
    """On the twin's data, at its quickest: quiet, and from a script, so that it writes no file."""
    data = json.dumps(dict(truetwin.learn(CAPTURE).episode().state))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "db.js").write_text(f"module.exports = () => ({data})")
        command = [Path(program).absolute(), "db.js", "--quiet", "--host", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen(command, cwd=folder, env=os.environ | {"NODE_ENV": "production"}) as process:
            try:
                wait_for(process, port)
                yield Server(process.pid, port)
            finally:
                process.terminate()


def wait_for(process: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            return socket.create_connection(("127.0.0.1", port), 1).close()
        time.sleep(0.1)
    raise SystemExit("json-server did not start")


async def rates(server: Server, bases: list[str], call: Call, each: int) -> list[float]:
    """Calls a second by the wall clock, and by the server's CPU time."""
    clocks: list[Callable[[], float]] = [time.perf_counter, server.cpu_seconds]
    before = [clock() for clock in clocks]
    await asyncio.gather(*(server.send([call.under(base)] * each) for base in bases))
    return [len(bases) * each / (clock() - start) for clock, start in zip(clocks, before, strict=True)]


async def print_rates(label: str, server: Server, bases: list[str], calls: dict[str, Call], each: int) -> None:
    """Each of the bases is one client's."""
    for name, call in calls.items():
        rounds = [await rates(server, bases, call, each) for _ in range(ROUNDS)]
        wall, cpu = map(statistics.median, zip(*rounds, strict=True))
        print(f"{label:<34}{name:<8}{wall:>10.0f}{cpu:>14.0f}", flush=True)


async def measure(each: int, peer: str | None) -> None:
    print(f"{'':<42}{'a second':>10}{'a CPU second':>14}")
    with serving() as server:
        await print_rates("HTTP, an episode for each client", server, await server.open_episodes(CLIENTS), HTTP, each)
        await print_rates(
            "MCP, an episode for each client", server, await server.open_episodes(CLIENTS), MCP, each // 3
        )
        await print_rates("HTTP, one episode for all", server, await server.open_episodes(1) * CLIENTS, HTTP, each)
    if peer:
        with json_server(peer) as server:
            await print_rates("json-server, one state for all", server, [""] * CLIENTS, HTTP, each)
    else:
        print("json-server is not on PATH. Name it with --json-server.")
    with serving() as server:
        await server.send([HTTP["read"].under("")])
        print(f"{server.resident_mib():.1f} MiB with one episode")
        bases = await server.open_episodes(EPISODES)
        for name, times in (("read", 1), ("create", WRITES)):
            await server.send([HTTP[name].under(base) for base in bases] * times)
            print(f"{server.resident_mib():.1f} MiB with {EPISODES} episodes, after {times} {name} in each")


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the server's calls a second, and its memory with episodes.")
    parser.add_argument("--calls", type=int, default=30, help="how many HTTP calls each client makes in a round")
    parser.add_argument("--json-server", default=shutil.which("json-server"), help="the program of json-server 0.17")
    arguments = parser.parse_args()
    asyncio.run(measure(arguments.calls, arguments.json_server))


if __name__ == "__main__":
    main()
