"""The figures of docs/reference/performance.md. Each is of whole processes.

pip install deepdiff
python benchmarks/speed.py [memory] [peers] [scale] [start] [jobs]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
APPLICATIONS = sorted(file.parent for file in HERE.glob("corpus/*/capture.har"))
TRUETWIN = [sys.executable, "-m", "truetwin"]
CORPUS_STEPS, COPIES, ROUNDS = 779, 26, 3
RULES = ("standard", "extended")


class Cost(NamedTuple):
    cpu: float
    wall: float
    mebibytes: float


def cost(command, runs=2):
    def once():
        start = time.perf_counter()
        process = subprocess.Popen([str(it) for it in command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)

    return Cost(*map(min, zip(*(once() for _ in range(runs)), strict=True)))


def copied(folder, applications, copies):
    """Two folders with the applications' probes and twins, so many times over."""
    sides = folder / "probes", folder / "twins"
    for side in sides:
        shutil.rmtree(side, ignore_errors=True)
        side.mkdir(parents=True)
        for copy in range(copies):
            for file in (file for it in applications for file in (it / side.name).iterdir()):
                (side / f"{copy:04}-{file.parent.parent.name}-{file.name}").symlink_to(file.resolve())
    return sides


def peers(folder):
    """The commands take turns and their times are averaged, since a shared machine's speed drifts."""
    steps, sides = CORPUS_STEPS * COPIES, copied(folder, APPLICATIONS, COPIES)
    peer = [sys.executable, HERE / "deepdiff_peer.py", *sides]
    commands = {"DeepDiff": [peer], "floor": [[*peer, "--floor"]]}
    commands |= {f"diff, {it}": [[*TRUETWIN, "diff", *sides, "--rules", it]] for it in RULES}
    for application in APPLICATIONS:
        probes, _ = copied(folder / application.name, [application], COPIES)
        command = [*TRUETWIN, "compare", application / "capture.har", "--probe", probes, "--log", folder / "log"]
        for rules in RULES:
            commands.setdefault(f"compare --log, {rules}", []).append([*command, "--rules", rules])
    seconds = dict.fromkeys(commands, 0)
    for _ in range(ROUNDS):
        for name, lines in commands.items():
            seconds[name] += sum(cost(line, 1).cpu for line in lines) / ROUNDS
    for name, spent in seconds.items():
        print(f"{name:26}{spent / steps * 1e6:7,.0f} us a step {seconds['DeepDiff'] / spent:6.1f} x DeepDiff's speed")


def har(path, calls):
    entries = [
        {
            "startedDateTime": "2026-01-05T09:00:00Z",
            "time": 0,
            "request": {"method": "GET", "url": f"http://shop.test{target}", "headers": []},
            "response": {
                "status": 200,
                "headers": [],
                "content": {"mimeType": "application/json", "text": json.dumps(body)},
            },
        }
        for target, body in calls
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))
    return path


def thing(number, side):
    return {"id": number + 7 * side, "key": str(uuid.UUID(int=2 * number + side + 2**120)), "name": f"thing {number}"}


def many_steps(folder, count):
    calls = ([(f"/things/{n + 7 * side}", thing(n, side)) for n in range(count)] for side in (0, 1))
    return ["diff", *(har(folder / f"{side}.har", it) for side, it in enumerate(calls))]


def many_probes(folder, count):
    for side in (0, 1):
        for probe in range(count):
            har(
                folder / f"{count}-{side}" / f"{probe}.har",
                [(f"/things/{n + 7 * side}", thing(n, side)) for n in range(5)],
            )
    return ["diff", folder / f"{count}-0", folder / f"{count}-1"]


def many_tools(folder, count):
    names = ["".join(chr(ord("a") + int(digit)) for digit in str(n)) + "s" for n in range(count)]
    calls = [(f"/{name}", [{"id": 1, "name": f"one of {name}"}, {"id": 2, "name": f"two of {name}"}]) for name in names]
    return ["compare", har(folder / "capture.har", calls), "--probe", folder / "capture.har"]


def many_items(folder, count):
    return [
        "diff",
        *(har(folder / f"{side}.har", [("/things", [thing(n, side) for n in range(count)])]) for side in (0, 1)),
    ]


def scale(folder):
    for make, count in ((many_steps, 2000), (many_probes, 400), (many_tools, 200), (many_items, 10_000)):
        small, large = (
            cost([*TRUETWIN, *make(folder, it), "--rules", "extended"], 1).cpu for it in (count, 10 * count)
        )
        print(f"{make.__name__:12}{count:7,}: {small:5.2f} s; ten times that: {large:6.2f} s, {large / small:4.1f} x")


def memory(folder):
    for copies in (1, COPIES):
        sides = copied(folder, APPLICATIONS, copies)
        size = sum(file.stat().st_size for side in sides for file in side.iterdir()) / 2**20
        peak = cost([*TRUETWIN, "diff", *sides, "--log", folder / "log"], 1).mebibytes
        print(f"{copies * CORPUS_STEPS:7,} steps in {size:4.0f} MiB of files: {peak:4.0f} MiB at most")


def start(_folder):
    print(f"--help {cost([*TRUETWIN, '--help'], 5).wall:.2f} s")
    for it in APPLICATIONS:
        walls = (
            cost([*TRUETWIN, "compare", it / "capture.har", "--probe", it / "probes", "--rules", rules], 3).wall
            for rules in RULES
        )
        print(f"{it.name:12}", *(f"{rules} {wall:.2f} s" for rules, wall in zip(RULES, walls, strict=True)))


def jobs(folder):
    command = [*TRUETWIN, "diff", *copied(folder, APPLICATIONS, COPIES), "--rules", "extended", "--jobs"]
    one, two = (cost([*command, count], 1).wall for count in (1, 2))
    print(f"--jobs 1: {one:.1f} s; --jobs 2: {two:.1f} s, {one / two:.2f} x")


if __name__ == "__main__":
    # Memory comes first: on Linux a child's peak is at least its parent's, and other parts grow this process.
    for part in (memory, peers, scale, start, jobs):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
