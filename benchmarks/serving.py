"""Calls a second, and the memory of episodes, of the real server: `python benchmarks/serving.py`. Linux only."""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from truetwin.values.jsonvalue import Json

CAPTURE = Path(__file__).parent.parent / "examples" / "library" / "capture.har"
CLIENTS = 50
ROUNDS = 3
EPISODES = 1000
WRITES = 10
BOOK = {"title": "A Short Book", "authorId": 1, "year": 2020}


class Call(NamedTuple):
    method: str
    path: str
    body: Json = None


def tool(name: str, **arguments: Json) -> Call:
    params = {"name": name, "arguments": arguments}
    return Call("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


CALLS = {
    "HTTP read": Call("GET", "/books/1"),
    "HTTP create": Call("POST", "/books", BOOK),
    "MCP read": tool("get_books_by_id", id="1"),
    "MCP create": tool("post_books", body=BOOK),
}


class Server(NamedTuple):
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def resident_mib(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    async def send(self, calls: list[tuple[str, Call]]) -> None:
        """Each call in its episode, on one bare connection: a full client would cost more than the server."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        for episode, call in calls:
            body = "" if call.body is None else json.dumps(call.body)
            writer.write(
                f"{call.method} {call.path} HTTP/1.1\r\nHost: localhost\r\nTruetwin-Episode: {episode}\r\n"
                "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2025-11-25\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            if not head.startswith(b"HTTP/1.1 2") or (call.path == "/mcp" and b'"status":20' not in answer):
                raise SystemExit(f"{call} failed: {answer!r}")
        writer.close()


@contextmanager
def serving() -> Iterator[Server]:
    command = [sys.executable, "-m", "truetwin", "serve", str(CAPTURE), "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process.pid, urlsplit(json.loads(process.stderr.readline())["url"]).port)
        finally:
            process.terminate()


async def rates(server: Server, label: str, call: Call, each: int) -> list[float]:
    """Calls a second by the wall clock, and by the server's CPU time."""
    clocks: list[Callable[[], float]] = [time.perf_counter, server.cpu_seconds]
    before = [clock() for clock in clocks]
    await asyncio.gather(*(server.send([(f"{label}-{client}", call)] * each) for client in range(CLIENTS)))
    return [CLIENTS * each / (clock() - start) for clock, start in zip(clocks, before, strict=True)]


async def measure(each: int) -> None:
    print(f"{'call':<14}{'a second':>10}{'a CPU second':>14}")
    with serving() as server:
        for index, (label, call) in enumerate(CALLS.items()):
            rounds = [await rates(server, f"{index}-{turn}", call, each) for turn in range(ROUNDS)]
            wall, cpu = map(statistics.median, zip(*rounds, strict=True))
            print(f"{label:<14}{wall:>10.0f}{cpu:>14.0f}")
    with serving() as server:
        await server.send([("0", CALLS["HTTP read"])])
        print(f"{server.resident_mib():.1f} MiB with one episode")
        for label, times in (("HTTP read", 1), ("HTTP create", WRITES)):
            await server.send([(str(episode), CALLS[label]) for episode in range(EPISODES)] * times)
            print(f"{server.resident_mib():.1f} MiB with {EPISODES} episodes, after {times} {label} in each")


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the server's calls a second, and its memory with episodes.")
    parser.add_argument("--calls", type=int, default=60, help="how many calls each client makes in a round")
    asyncio.run(measure(parser.parse_args().calls))


if __name__ == "__main__":
    main()
