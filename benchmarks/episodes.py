"""Calls a second, opening, forking and memory of episodes in process: `python benchmarks/episodes.py`. Linux only."""

import argparse
import resource
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import truetwin
from truetwin import Episode, Result, Seed, Twin
from truetwin.values.jsonvalue import Json

ROOT = Path(__file__).parent.parent
SCALE = 100
ROUNDS = 5
ROUND_SECONDS = 0.2
SAMPLES = 100
OPEN_EPISODES = 10_000


class Step(NamedTuple):
    kind: str
    tool: str
    arguments: Json
    method: str
    target: str
    body: Json


class Script:
    """Makes calls once, and keeps each as a tool's call and as a request. Equal episodes give equal ids."""

    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self.steps: list[Step] = []

    def __call__(self, kind: str, tool: str, **arguments: Json) -> Json:
        result = self._episode.call(tool, arguments)
        if result.status >= 300:
            raise SystemExit(f"{tool} failed: {result.status} {result.body}")
        request = result.request
        self.steps.append(Step(kind, tool, arguments, request.method, request.target, arguments.get("body")))
        return result.body


def library(call: Script) -> None:
    book = {"title": "Salt", "authorId": 1, "genreId": 2, "year": 2020, "pages": 200, "price": 9.5, "tags": ["sea"]}
    call("list", "get_books")
    call("read by id", "get_books_by_id", id="3")
    call("read by id", "get_authors_by_id", id="1")
    call("list", "get_books", authorId=1, _sort="year")
    new = str(call("create", "post_books", body=book)["id"])
    call("read by id", "get_books_by_id", id=new)
    call("update", "patch_books_by_id", id="3", body={"year": 2021})
    call("list", "get_authors_books_by_id", id="1")
    call("read by id", "get_loans_by_id", id="2")
    call("delete", "delete_books_by_id", id=new)


def gitea(call: Script) -> None:
    repository = {"repo_login": "acme", "repo_name": "storefront"}
    issues, labels = "repos_issues_by_repo_login_repo_name", "repos_labels_by_repo_login_repo_name"
    call("list", f"get_{issues}", **repository, page=1, limit=20)
    call("read by id", f"get_{issues}_id", **repository, id="1")
    call("read by id", f"get_{labels}_id", **repository, id="1")
    call("list", f"get_{issues}", **repository, state="closed", page=1, limit=20)
    new = str(call("create", f"post_{issues}", **repository, body={"title": "Salt", "body": "Too much."})["number"])
    call("read by id", f"get_{issues}_id", **repository, id=new)
    call("update", f"patch_{issues}_id", **repository, id="1", body={"title": "Pepper"})
    call("list", f"get_{labels}", **repository)
    call("read by id", f"get_{issues}_id", **repository, id="2")
    call("delete", f"delete_{issues}_id", **repository, id=new)


class Application(NamedTuple):
    capture: Path
    script: Callable[[Script], None]
    copied: dict[str, tuple[str, ...]]
    """The types that a large seed multiplies, each with the fields that a copy must get anew."""


APPLICATIONS = {
    "library": Application(
        ROOT / "examples/library/capture.har",
        library,
        dict.fromkeys(("authors", "genres", "books", "members", "loans"), ("id",)),
    ),
    "gitea": Application(
        ROOT / "benchmarks/corpus/gitea/capture.har",
        gitea,
        {"issues": ("id", "number", "url", "html_url", "comments"), "labels": ("id", "url")},
    ),
}


def by_tool(episode: Episode, step: Step) -> Result:
    return episode.call(step.tool, step.arguments)


def by_route(episode: Episode, step: Step) -> Result:
    return episode.request(step.method, step.target, step.body)


def steps_of(application: Application, twin: Twin, seed: Seed) -> list[Step]:
    application.script(script := Script(twin.episode(seed)))
    return script.steps


def large_seed(application: Application, twin: Twin) -> Seed:
    """A copy names the same parents as its original, so each parent has a hundred times the children."""
    state, added = twin.episode().state, {}
    for name, fresh in application.copied.items():
        copies = [{field: entity[field] for field in entity if field not in fresh} for entity in state[name]]
        added[name] = copies * (SCALE - 1)
    return twin.seed({"add": added})


def rates(twin: Twin, steps: list[Step], make: Callable[[Episode, Step], Result]) -> list[float]:
    """Calls a second by the wall clock, and by CPU time. Each episode is new, and each answer's body is read."""
    clocks = [time.perf_counter, time.process_time]
    before, calls = [clock() for clock in clocks], 0
    while time.process_time() < before[1] + ROUND_SECONDS:
        with twin.episode() as episode:
            calls += len([make(episode, step).body for step in steps])
    return [calls / (clock() - start) for clock, start in zip(clocks, before, strict=True)]


def sample(twin: Twin, seed: Seed, steps: list[Step]) -> dict[str, float]:
    """The CPU microseconds of each thing that one episode does. Calls of one kind are averaged."""
    spent: dict[str, list[float]] = {}

    def timed(kind: str, action: Callable[[], Json]) -> Json:
        start = time.process_time()
        outcome = action()
        spent.setdefault(kind, []).append((time.process_time() - start) * 1e6)
        return outcome

    episode = timed("open", partial(twin.episode, seed))
    for step in steps:
        if step.kind != "list":
            timed(step.kind, lambda step=step: by_tool(episode, step).body)
    timed("fork", episode.fork)
    return {kind: statistics.mean(times) for kind, times in spent.items()}


def peak_mib(twin: Twin, seed: Seed, steps: list[Step]) -> float:
    writes = [step for step in steps if step.kind in ("create", "update", "delete")]
    episodes = [twin.episode(seed) for _ in range(OPEN_EPISODES)]
    for episode in episodes:
        for step in writes:
            _ = by_tool(episode, step).body
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(name: str, with_memory: bool) -> None:
    application = APPLICATIONS[name]
    twin = truetwin.learn(application.capture)
    seeds = [twin.seed(None), large_seed(application, twin)]
    scripts = [steps_of(application, twin, seed) for seed in seeds]
    print(f"{name:<18}{'a second':>10}{'a CPU second':>14}")
    for label, make in (("episode.call", by_tool), ("episode.request", by_route)):
        rounds = [rates(twin, scripts[0], make) for _ in range(ROUNDS)]
        wall, cpu = map(statistics.median, zip(*rounds, strict=True))
        print(f"{label:<18}{wall:>10.0f}{cpu:>14.0f}")
    # The two sizes take turns, so that a busy host slows both alike.
    samples = [[sample(twin, *pair) for pair in zip(seeds, scripts, strict=True)] for _ in range(SAMPLES)]
    sizes = [sum(map(len, twin.episode(seed).state.values())) for seed in seeds]
    print(f"{'µs, with entities':<18}{sizes[0]:>10}{sizes[1]:>14}{'ratio':>8}")
    for kind in samples[0][0]:
        small, large = (statistics.median(times[kind] for times in size) for size in zip(*samples, strict=True))
        print(f"{kind:<18}{small:>10.0f}{large:>14.0f}{large / small:>8.1f}")
    if with_memory:
        peak = peak_mib(twin, seeds[1], scripts[1])
        print(f"{peak:.0f} MiB for the process, with {OPEN_EPISODES} episodes of the large seed, after 3 writes each")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the speed and the memory of episodes in process.")
    parser.add_argument("--only", choices=APPLICATIONS, help="measure one application")
    parser.add_argument("--no-memory", action="store_true", help="leave out the slowest part")
    options = parser.parse_args()
    for name in [options.only] if options.only else APPLICATIONS:
        measure(name, with_memory=name == "library" and not options.no_memory)


if __name__ == "__main__":
    main()
