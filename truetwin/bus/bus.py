"""The message bus: it numbers each probe's events, shows them to subscribers, and routes them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from truetwin.bus.log import LogWriter, encode_events
from truetwin.messages.base import Frozen
from truetwin.messages.events import Event, ProbeClosed, ProbeEvent, RunFailed
from truetwin.messages.steps import STAGES, FoldSegment


class Bus:
    """A probe has one message in flight, so the order of its segment never depends on the threads."""

    def __init__(self, log: LogWriter | None, on_failure: Callable[[BaseException], None]) -> None:
        self._log = log
        self._on_failure = on_failure
        self._routes: defaultdict[type, list[Callable[[list[Any]], None]]] = defaultdict(list)
        self._subscribers: tuple[Callable[[Event], None], ...] = ()
        self._segments: defaultdict[int, list[Any]] = defaultdict(list)
        self._lock = threading.RLock()
        self.halted = False
        self.failure: RunFailed | None = None

    def route(self, message_type: type, deliver: Callable[[list[Any]], None]) -> None:
        """`deliver` gets the messages that come in a row as one list, which it must not change.

        A step event is delivered as its step so far, so route by the types of `messages.steps`.
        """
        self._routes[message_type].append(deliver)

    def subscribe(self, subscriber: Callable[[Event], None]) -> None:
        """Subscribers are called one at a time, on the actors' threads, in order within each probe."""
        self._subscribers += (subscriber,)

    def publish(self, message: Frozen) -> None:
        self.deliver(self.accept(message))

    def accept(self, message: Frozen) -> tuple[Frozen, ...]:
        """Number, log and announce a message. The result is for `deliver`, which an actor may put off while it is busy."""
        if self.halted:
            return ()
        if not isinstance(message, ProbeEvent):
            return (message,)
        segment = self._segments[message.probe]
        event = replace(message, seq=len(segment))
        segment.append(event)
        if self._subscribers:
            self.announce(event)
        if stage := STAGES.get(type(event)):
            return (stage(*segment[-len(stage.__struct_fields__) :]),)
        if type(event) is not ProbeClosed:
            return (event,)
        if self._log:
            self._log.add_segment(event.probe, encode_events(segment))
        return event, FoldSegment(event.probe, tuple(self._segments.pop(event.probe)))

    def announce(self, event: Event) -> None:
        for subscriber in self._subscribers:
            with self._lock:
                subscriber(event)

    def deliver(self, messages: Iterable[Frozen]) -> None:
        for message_type, row in groupby(messages, type):
            batch = list(row)
            for deliver in self._routes.get(message_type, ()):
                deliver(batch)

    def fail(self, event: RunFailed, error: BaseException) -> None:
        """The first failure halts the run."""
        with self._lock:
            if self.halted:
                return
            self.halted, self.failure = True, event
        try:
            self.announce(event)
        except BaseException as second:
            error.add_note(f"A subscriber also failed, on the failure event: {second!r}")
        self._on_failure(error)

    def unfinished(self, probe: int | None) -> list[ProbeEvent]:
        """The events of a probe that has not closed."""
        return [] if probe is None else self._segments.get(probe, [])
