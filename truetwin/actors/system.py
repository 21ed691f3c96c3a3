"""The one place that wires the actors to the bus, starts them and stops them."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from types import TracebackType
from typing import Any, Self

import pykka

from truetwin.actors.base import Actor, Setup
from truetwin.actors.stages import Differ, EnvironmentActor, IdMapper, Loader, Matcher, Reporter
from truetwin.bus.bus import Bus
from truetwin.bus.log import LogWriter
from truetwin.errors import RunError
from truetwin.files import StrPath
from truetwin.messages.events import Event
from truetwin.messages.report import ProbeReport, Report
from truetwin.messages.steps import DeliverReport, LoadProbe, ReadProbe
from truetwin.reports.fold import merge

ACTORS: tuple[type[Actor], ...] = (Loader, Matcher, IdMapper, EnvironmentActor, Differ, Reporter)
GRACE_SECONDS = 0.05
"""How long an interrupted run waits for each busy handler before it leaves that daemon thread behind."""


class ActorSystem:
    """One run. Leaving the `with` block waits for the submitted probes, seals the log and stops every thread."""

    def __init__(
        self, setup: Setup, log: StrPath | None = None, actors: Iterable[type[Actor]] = (), first: int = 0
    ) -> None:
        """`first` is the index of the first probe, in a worker that runs a part of a run."""
        self._first = first
        self._setup = setup
        self._log_path = log
        self._actors = {actor.role: actor for actor in (*ACTORS, *actors)}
        self._refs: list[pykka.ActorRef[Any]] = []
        self._threads: list[threading.Thread] = []
        self._futures: list[Future[ProbeReport]] = []
        self._error: BaseException | None = None
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        self._log = None if self._log_path is None else LogWriter(self._log_path, self._setup.opened)
        self._bus = Bus(self._log, self._fail_pending)
        self._bus.route(DeliverReport, self._deliver)
        try:
            for actor in self._actors.values():
                self._refs.append(actor.start(self._setup, self._bus, self._threads))
                for message_type in actor.handles:
                    self._bus.route(message_type, self._refs[-1].tell)
        except BaseException as error:
            self._close(error)
            raise
        return self

    def subscribe(self, subscriber: Callable[[Event], None]) -> None:
        self._bus.subscribe(subscriber)

    def submit(self, probe: StrPath | ReadProbe, other: StrPath | None = None) -> Future[ProbeReport]:
        future: Future[ProbeReport] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            if self._error:
                raise self._error
            self._futures.append(future)
            source = probe if isinstance(probe, ReadProbe) else str(probe)
            self._bus.publish(
                LoadProbe(self._first + len(self._futures) - 1, source, None if other is None else str(other))
            )
        return future

    def report(self) -> Report:
        """Wait for the probes submitted so far, and merge them by index."""
        futures = list(self._futures)
        if futures:
            futures[-1].exception()  # This thread is then not woken for each probe.
        probes = [future.result() for future in futures]
        if self._bus.failure and self._error:
            raise self._error
        return merge(self._setup.opened, probes)

    def _deliver(self, batch: list[DeliverReport]) -> None:
        with self._lock:
            for message in batch:
                if not self._error:
                    self._futures[message.probe - self._first].set_result(message.report)

    def _fail_pending(self, error: BaseException) -> None:
        with self._lock:
            self._error = self._error or error
            for future in self._futures:
                if not future.done():
                    future.set_exception(self._error)

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None:
            try:
                for future in self._futures:
                    future.exception()
            except BaseException as interruption:
                self._close(interruption)
                raise
        self._close(error)
        if error is None and self._bus.failure and self._error:
            raise self._error

    def _close(self, error: BaseException | None) -> None:
        try:
            self._stop(abandon=error is not None, at_once=isinstance(error, KeyboardInterrupt))
            failure = self._bus.failure
            if self._log and failure and isinstance(self._error, RunError):
                self._log.end_in_failure(self._bus.unfinished(failure.probe), failure)
            elif self._log and not failure and error is None:
                self._log.seal()
        finally:
            if self._log:
                self._log.discard()
            self._fail_pending(RunError("the run has ended"))

    def _stop(self, abandon: bool, at_once: bool) -> None:
        """Unless the run is abandoned, each actor first handles what it was sent, and may yet fail."""
        self._bus.halted |= abandon
        for stopped in [ref.stop(block=False) for ref in self._refs]:
            if not at_once:
                stopped.get()
        for thread in self._threads:
            thread.join(GRACE_SECONDS if at_once else None)
