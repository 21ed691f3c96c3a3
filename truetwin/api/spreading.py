"""Running a job's probes on an executor. The log and the report are those of one process."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeAlias

import msgspec

from truetwin.api.jobs import Job, run_batch
from truetwin.bus.log import LogWriter, decode_event, encode_events
from truetwin.errors import InputError, RunError
from truetwin.files import StrPath
from truetwin.messages.events import Event, RunFailed
from truetwin.messages.report import ProbeReport, Report
from truetwin.reports.fold import merge
from truetwin.values.jsonvalue import well_formed

MAX_BATCH = 16
BATCHES_A_WORKER = 2

Batch: TypeAlias = list[tuple[bytes, bytes]]

_decode_report = msgspec.json.Decoder(ProbeReport).decode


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
    first_line, size = encode_events([opened]), max(1, min(MAX_BATCH, len(probes) // (4 * jobs)))
    firsts, reports = range(0, len(probes), size), []
    with ExitStack() as stack:
        writer = None if log is None else LogWriter(log, opened)
        stack.callback(writer.discard if writer else lambda: None)
        workers = executor or stack.enter_context(_processes(min(jobs, len(firsts))))

        def start(first: int) -> Future[Batch]:
            paths = [
                [os.fspath(it.absolute() if executor else it) for it in files] for files in probes[first : first + size]
            ]
            return workers.submit(run_batch, portable, first_line, first, paths, bool(writer or on_event))

        try:
            for index, (report, lines) in enumerate(
                stack.enter_context(closing(_results(start, firsts, BATCHES_A_WORKER * jobs)))
            ):
                reports.append(_decode_report(report))
                if writer:
                    writer.add_segment(index, lines)
                for line in lines.splitlines() if on_event else ():
                    on_event(decode_event(line))  # type: ignore[misc]
        except RunError as error:
            if writer:
                writer.end_in_failure((), RunFailed("worker", well_formed(str(error)), len(reports)))
            raise
        if writer:
            writer.seal()
    return merge(opened, reports)
