"""The main job: measuring an environment, or a second recording, against recordings of the application."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from truetwin.actors.base import Actor
from truetwin.actors.system import ActorSystem
from truetwin.adapters.guarded import Guarded
from truetwin.adapters.objects import as_environment, import_object
from truetwin.api.configuration import Also, Keywords, load_options, paths_of, refuse_learning_options
from truetwin.api.jobs import Job, spread
from truetwin.captures.folders import capture_files, paired_files
from truetwin.environment.seam import Environment
from truetwin.errors import InputError, RunError
from truetwin.files import StrPath, refuse_to_overwrite
from truetwin.messages.events import (
    Event,
    ProbeClosed,
    ProbeEvent,
)
from truetwin.messages.report import ProbeReport, Report, Suggestion, Summary
from truetwin.messages.steps import finished_steps, segment_collector
from truetwin.network import need_network
from truetwin.reports.fold import fold_probe, merge
from truetwin.reports.suggestions import Proposals

if TYPE_CHECKING:
    from truetwin.api.sources.base import TwinSource

Returned = TypeVar("Returned")

MAX_SUGGESTION_ROUNDS = 10
EXECUTOR_WORKERS = 16
"""How many workers an executor is taken to have, unless `jobs` says."""


def compare(
    capture: StrPath,
    probes: StrPath | Iterable[StrPath],
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    environment: Any = None,
    deadline: float = 30,
    log: StrPath | None = None,
    scaffold: StrPath | None = None,
    on_event: Callable[[Event], None] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Report:
    """Make each probe's calls against the environment of `capture`, and report where the answers differ.

    A folder in `probes` stands for its captures. With `evidence`, `capture` is REA's manifest of it. `log` names a
    file for the event log, and `on_event` is called with each event, on an actor's thread. `environment` and
    `deadline` are as for `Comparison`. `also` names further captures that start from the same data.
    `scaffold` names a new file, for a start at the overrides that would mend the costliest causes.

    `jobs` runs the probes in so many worker processes, or keeps so many workers of an `executor` busy. A supplied
    environment is always called from this process.
    """
    options = load_options(keywords)
    files = capture_files(paths_of(probes), options.sensitive_values)
    if not files:
        raise InputError("There is no probe to compare with. Give at least one recording of the live application.")
    if scaffold is not None and (environment is not None or options.replay_only):
        raise InputError("A scaffold is for the learned environment. Leave out --environment and --replay-only.")
    if environment is not None:
        with Comparison(
            capture, also=also, evidence=evidence, environment=environment, deadline=deadline, log=log, **keywords
        ) as comparison:
            if on_event:
                comparison.subscribe(on_event)
            for file in files:
                comparison.submit(file)
            return comparison.report()
    job, singly = Job.of(capture, options, evidence, also), [(file,) for file in files]
    if scaffold is None:
        return _run(job, singly, log, on_event, jobs, executor)
    from truetwin.api.scaffolding import Scaffold  # It loads the learner, which a diff does not need.

    refuse_to_overwrite(scaffold, filter(None, [log]))
    starter = Scaffold(scaffold, on_event)
    report = _run(job, singly, log, starter.on_event, jobs, executor)
    starter.write(report, job.source())
    return report


def diff(
    live: StrPath,
    other: StrPath,
    *,
    log: StrPath | None = None,
    on_event: Callable[[Event], None] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Report:
    """Compare two recordings of one sequence of calls, or two folders of them, paired by file name."""
    options = load_options(keywords)
    return _run(Job(options), paired_files(live, other, options.sensitive_values), log, on_event, jobs, executor)


def suggest(live: StrPath, other: StrPath, **keywords: Unpack[Keywords]) -> Suggestion:
    """The rules that make two recordings of the real application agree, those already given included."""
    options = load_options(keywords)
    files = paired_files(live, other, options.sensitive_values)
    # One rule can uncover the next: a step lists only its first differences, and noise can keep items from pairing.
    for _ in range(MAX_SUGGESTION_ROUNDS):
        tried = options
        summary, proposals = _proposals(Job(tried), files)
        options = proposals.added_to(tried)
        if options == tried:
            break
    return Suggestion(
        tried.rules,
        tried.ignore,
        tried.unordered,
        summary.steps,
        summary.equal,
        tried.ids,
        tried.clocks,
        tried.literals,
    )


def _proposals(job: Job, files: Sequence[tuple[Path, ...]]) -> tuple[Summary, Proposals]:
    proposals = Proposals()

    def note(segment: list[ProbeEvent]) -> None:
        for step in finished_steps(segment):
            proposals.see(step)

    return _run(job, files, None, segment_collector(note)).summary, proposals


def _run(
    job: Job,
    probes: Sequence[tuple[Path, ...]],
    log: StrPath | None,
    on_event: Callable[[Event], None] | None,
    jobs: int | None = None,
    executor: Executor | None = None,
) -> Report:
    if jobs is not None and jobs < 1:
        raise InputError(f"The number of jobs is 1 or more, and not {jobs}.")
    if log is not None:
        refuse_to_overwrite(log, [*job.inputs, *(file for files in probes for file in files)])
    if executor or ((jobs or 1) > 1 and len(probes) > 1):
        return spread(job, probes, log, on_event, jobs or EXECUTOR_WORKERS, executor)
    with ActorSystem(job.setup(), log) as system:
        if on_event:
            system.subscribe(on_event)
        for files in probes:
            system.submit(*files)
        return system.report()


class Comparison:
    """One capture's actors, started once for any number of probes. Use it in a `with` or `async with` block.

    `environment` is what to measure in place of the learned one: an `Environment`, a function of one request, a WSGI
    application, a function that makes one of those, `module:object`, or the URL of an MCP server, which has `deadline`
    seconds for each call. `actors` are subclasses that replace the actors of their roles.
    """

    def __init__(
        self,
        capture: StrPath,
        *,
        also: Also = (),
        evidence: StrPath | None = None,
        environment: Any = None,
        deadline: float = 30,
        actors: Iterable[type[Actor]] = (),
        log: StrPath | None = None,
        **keywords: Unpack[Keywords],
    ) -> None:
        self._job = Job.of(capture, load_options(keywords), evidence, also)
        self._environment, self._deadline = environment, deadline
        self._actors, self._log = tuple(actors), log
        self._started: ActorSystem | None = None
        if environment is not None:
            refuse_learning_options(self._job.options)
        if log is not None:
            refuse_to_overwrite(log, self._job.inputs)

    def __enter__(self) -> Self:
        source = self._job.source()
        with ExitStack() as stack:
            self._setup = source.setup(self._supplied(source, stack))
            self._started = stack.enter_context(ActorSystem(self._setup, self._log, self._actors))
            self._stack = stack.pop_all()
        return self

    def _supplied(self, source: "TwinSource", stack: ExitStack) -> Environment | None:
        given = self._environment
        if given is None:
            return None
        if isinstance(given, str) and given.lower().startswith(("http://", "https://")):
            need_network("a remote environment", "httpx")
            from truetwin.network.remote import RemoteEnvironment

            given = RemoteEnvironment(given, source.manifest, source.traffic.links, self._deadline)
            stack.callback(given.close)
        return Guarded(as_environment(import_object(given) if isinstance(given, str) else given))

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stack.__exit__(kind, error, traceback)

    async def __aenter__(self) -> Self:
        starting = asyncio.ensure_future(_off_the_loop(self.__enter__))
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError as cancelled:
            await starting
            await self.__aexit__(type(cancelled), cancelled, None)
            raise

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await _off_the_loop(lambda: self.__exit__(kind, error, traceback))

    @property
    def _system(self) -> ActorSystem:
        if self._started is None:
            raise RunError("the comparison has not been started: use it in a `with` block")
        return self._started

    def subscribe(self, subscriber: Callable[[Event], None]) -> None:
        """It is called with each later event, one at a time and on an actor's thread, so it must not wait for a report."""
        self._system.subscribe(subscriber)

    def submit(self, probe: StrPath) -> Future[ProbeReport]:
        """Returns at once. From asyncio, await `asyncio.wrap_future` of the result."""
        if self._log is not None:
            refuse_to_overwrite(self._log, [probe])
        return self._system.submit(probe)

    def report(self) -> Report:
        """Waits for the probes submitted so far."""
        return self._system.report()

    def fold(self, events: Iterable[Event]) -> Report:
        """The report of the probes that these events show from start to end, in whatever order they arrived."""
        segments: defaultdict[int, list[ProbeEvent]] = defaultdict(list)
        for event in events:
            if isinstance(event, ProbeEvent):
                segments[event.probe].append(event)
        ordered = (sorted(segments[probe], key=lambda event: event.seq) for probe in sorted(segments))
        whole = filter(_is_whole, ordered)
        return merge(self._setup.opened, [fold_probe(segment) for segment in whole])


def _is_whole(segment: Sequence[ProbeEvent]) -> bool:
    return isinstance(segment[-1], ProbeClosed) and len(segment) == segment[-1].seq + 1


async def _off_the_loop(action: Callable[[], Returned]) -> Returned:
    """On a thread of its own, since one from the loop's pool would outlive the block."""
    with ThreadPoolExecutor(1) as thread:
        return await asyncio.wrap_future(thread.submit(action))
