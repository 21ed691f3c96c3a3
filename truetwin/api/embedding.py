"""A comparison that stays open inside a host."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import ExitStack
from types import TracebackType
from typing import Any, Self, TypeVar, Unpack

from truetwin.actors.base import Actor
from truetwin.actors.system import ActorSystem
from truetwin.adapters.guarded import Guarded
from truetwin.adapters.objects import as_environment, import_object
from truetwin.api.configuration import Also, Keywords, load_options, paths_of
from truetwin.api.extras import need_network
from truetwin.api.learning import open_source
from truetwin.api.source import Source, refuse_learning_options
from truetwin.environment.seam import Environment
from truetwin.errors import RunError
from truetwin.files import StrPath, refuse_to_overwrite
from truetwin.messages.events import Event, ProbeClosed, ProbeEvent
from truetwin.messages.report import ProbeReport, Report
from truetwin.reports.fold import fold_probe, merge

Result = TypeVar("Result")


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
        self._paths, self._also = (capture, evidence), paths_of(also)
        self._options = load_options(keywords)
        self._environment, self._deadline = environment, deadline
        self._actors, self._log = tuple(actors), log
        self._started: ActorSystem | None = None
        if environment is not None:
            refuse_learning_options(self._options)
        if log is not None:
            refuse_to_overwrite(log, filter(None, (*self._paths, *self._also)))

    def __enter__(self) -> Self:
        source = open_source(self._paths[0], self._options, self._paths[1], self._also)
        with ExitStack() as stack:
            self._setup = source.setup(self._supplied(source, stack))
            self._started = stack.enter_context(ActorSystem(self._setup, self._log, self._actors))
            self._stack = stack.pop_all()
        return self

    def _supplied(self, source: Source, stack: ExitStack) -> Environment | None:
        given = self._environment
        if isinstance(given, str) and given.lower().startswith(("http://", "https://")):
            need_network("a remote environment", "httpx")
            from truetwin.network.remote import RemoteEnvironment

            given = RemoteEnvironment(given, source.manifest, source.traffic.links, self._deadline)
            stack.callback(given.close)
        return (
            None
            if given is None
            else Guarded(as_environment(import_object(given) if isinstance(given, str) else given))
        )

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stack.__exit__(kind, error, traceback)

    async def __aenter__(self) -> Self:
        import asyncio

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
        whole = (it for it in ordered if isinstance(it[-1], ProbeClosed) and len(it) == it[-1].seq + 1)
        return merge(self._setup.opened, [fold_probe(segment) for segment in whole])


async def _off_the_loop(action: Callable[[], Result]) -> Result:
    """On a thread of its own, since one from the loop's pool would outlive the block."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        return await asyncio.wrap_future(thread.submit(action))
