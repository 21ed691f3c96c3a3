"""A run as data, from which any process can make the same setup; and its probes on an executor.

The log and the report are those of one process.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

import msgspec

from truetwin.actors.base import Setup
from truetwin.actors.system import ActorSystem
from truetwin.api.configuration import Also, paths_of, with_paths_from
from truetwin.bus.log import LogWriter, decode_event, encode_events
from truetwin.errors import InputError, RunError
from truetwin.files import StrPath
from truetwin.messages.base import Frozen
from truetwin.messages.events import LOG_FORMAT, LOG_VERSION, EnvironmentInfo, Event, ProbeEvent, RunFailed, RunOpened
from truetwin.messages.hints import Hints
from truetwin.messages.options import Options
from truetwin.messages.report import ProbeReport, Report
from truetwin.messages.steps import segment_collector
from truetwin.reports.fold import merge
from truetwin.values.jsonvalue import well_formed

if TYPE_CHECKING:
    from truetwin.api.sources.base import TwinSource


MAX_BATCH = 16
LEAST_BATCHES_A_WORKER = 4
"""So that the workers end at about the same time."""
WAITING_BATCHES_A_WORKER = 2
"""So that a worker has its next batch at hand, and few results are held."""

Batch: TypeAlias = list[tuple[bytes, bytes]]
"""Each probe's report as JSON, and its lines of the log if they are wanted."""


class Job(Frozen, frozen=True):
    options: Options
    capture: str | None = None
    """None in a diff."""
    evidence: str | None = None
    also: tuple[str, ...] = ()

    @classmethod
    def of(cls, capture: StrPath, options: Options, evidence: StrPath | None, also: Also) -> Self:
        given = os.fspath(evidence) if evidence else None
        return cls(options, os.fspath(capture), given, tuple(map(os.fspath, paths_of(also))))

    @property
    def inputs(self) -> list[str]:
        return [path for path in (self.capture, self.evidence, *self.also) if path]

    def source(self) -> "TwinSource":
        from truetwin.api.sources.capture import open_source  # A diff learns nothing, and so need not load the learner.

        assert self.capture is not None
        return open_source(self.capture, self.options, self.evidence, self.also)

    def opened(self) -> RunOpened:
        """The log's first event, for which no environment is needed."""
        if self.capture is not None:
            return self.source().bare_setup(supplied=False).opened
        info = EnvironmentInfo("other", None, None, "replay-only", "recording", None)
        return RunOpened(LOG_FORMAT, LOG_VERSION, self.options.comparison_rules, info, Hints())

    def setup(self) -> Setup:
        return Setup(self.opened(), self.options) if self.capture is None else self.source().setup()

    def portable(self) -> "Job":
        """For a process with another working folder."""
        capture, evidence = (path and _absolute(path) for path in (self.capture, self.evidence))
        return Job(with_paths_from(Path.cwd(), self.options), capture, evidence, tuple(map(_absolute, self.also)))


def _absolute(path: StrPath) -> str:
    return os.fspath(Path(path).absolute())


@lru_cache(maxsize=2)
def _setup_of(job: Job, first_line: bytes) -> Setup:
    """A worker learns once for all its batches."""
    setup = job.setup()
    if encode_events([setup.opened]) != first_line:
        raise InputError(f"{job.capture}: gives a worker another environment. Give all the same files and truetwin.")
    return setup


def _run_batch(job: Job, first_line: bytes, first: int, probes: Sequence[Sequence[str]], with_events: bool) -> Batch:
    lines: dict[int, bytes] = {}

    def keep(segment: list[ProbeEvent]) -> None:
        lines[segment[0].probe] = encode_events(segment)

    with ActorSystem(_setup_of(job, first_line), first=first) as system:
        if with_events:
            system.subscribe(segment_collector(keep))
        futures = [system.submit(*files) for files in probes]
        reports = [msgspec.json.encode(future.result()) for future in futures]
    return [(report, lines.get(index, b"")) for index, report in enumerate(reports, first)]


def _start_worker() -> None:
    """Ctrl-C is the parent's to handle, and a worker does not outlive it."""

    def leave_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_the_parent, daemon=True).start()


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    """Spawned, since a fork of a host that has threads may deadlock."""
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield pool
    except BaseException:
        for process in list(pool._processes.values()):  # Before Python 3.14, the pool has no public way to do this.
            process.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _results(
    start: Callable[[int], Future[Batch]], firsts: range, window: int
) -> Generator[tuple[bytes, bytes], None, None]:
    """In probe order, with a bounded number of batches under way."""
    waiting: deque[Future[Batch]] = deque()
    try:
        for first in firsts:
            waiting.append(start(first))
            if len(waiting) >= window:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except (InputError, RunError):
        raise
    except Exception as error:
        raise RunError(f"a worker died or could not be reached ({type(error).__name__}: {error})") from error
    finally:
        for future in waiting:
            future.cancel()


def spread(
    job: Job,
    probes: Sequence[Sequence[Path]],
    log: StrPath | None,
    on_event: Callable[[Event], None] | None,
    jobs: int,
    executor: Executor | None,
) -> Report:
    opened, portable = job.opened(), job.portable()
    first_line, size = encode_events([opened]), max(1, min(MAX_BATCH, len(probes) // (LEAST_BATCHES_A_WORKER * jobs)))
    firsts, reports = range(0, len(probes), size), []
    with ExitStack() as stack:
        writer = None if log is None else LogWriter(log, opened)
        stack.callback(writer.discard if writer else lambda: None)
        workers = executor or stack.enter_context(_processes(min(jobs, len(firsts))))

        def start(first: int) -> Future[Batch]:
            paths = [list(map(_absolute if executor else str, files)) for files in probes[first : first + size]]
            return workers.submit(_run_batch, portable, first_line, first, paths, bool(writer or on_event))

        results = stack.enter_context(closing(_results(start, firsts, WAITING_BATCHES_A_WORKER * jobs)))
        try:
            for index, (report, lines) in enumerate(results):
                reports.append(msgspec.json.decode(report, type=ProbeReport))
                if writer:
                    writer.add_segment(index, lines)
                if on_event:
                    for line in lines.splitlines():
                        on_event(decode_event(line))
        except RunError as error:
            if writer:
                writer.end_in_failure((), RunFailed("worker", well_formed(str(error)), len(reports)))
            raise
        if writer:
            writer.seal()
    return merge(opened, reports)
