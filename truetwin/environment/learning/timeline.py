"""The capture's calls in order, and which of them may have changed the application."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

from truetwin.environment.views.base import Query, query_of_request, read_query
from truetwin.messages.http import WRITE_METHODS, Exchange, Recording, Request, Response
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface.formats import is_version
from truetwin.surface.shapes import Shape, shape_of
from truetwin.values.clocks import SECOND
from truetwin.values.jsonvalue import Json, fingerprint
from truetwin.values.names import QUERY_SEGMENTS
from truetwin.values.urls import trimmed_segments

TIMING_SLACK = SECOND // 1000
"""Recorders round start times to the millisecond, so calls made in turn can seem to overlap by that much."""


@dataclass(eq=False)
class Seen:
    """One recorded call."""

    position: int
    exchange: Exchange
    tool: Tool | None
    writes: bool = False
    root: Shape = ()
    """The part of the application that it concerns; empty if that is not known."""
    epoch: int = 0
    """How many writes came before it."""
    capture: int = 0
    """Which of several captures it is from."""
    restarts: bool = False
    """Whether the application was back in its initial state before it."""

    @property
    def ordinal(self) -> int:
        return self.exchange.ordinal

    @property
    def request(self) -> Request:
        return self.exchange.request

    @cached_property
    def query(self) -> Query:
        return query_of_request(self.request) if self.writes else read_query(self.request)

    @property
    def line(self) -> Hashable:
        """What a read asks."""
        return self.request.method, self.request.path, self.query

    @cached_property
    def success(self) -> Response | None:
        response = self.exchange.response
        return response if response and response.ok else None

    @cached_property
    def usable(self) -> bool:
        return self.success is not None and self.success.body.kind == "json" and not self.success.body.is_large

    @cached_property
    def value(self) -> Json:
        return self.success.body.value if self.success and self.usable else None


def _listed_objects(value: Json) -> list[Json]:
    for items in value.values() if type(value) is dict and "id" not in value else (value,):
        if type(items) is list and items and all(type(item) is dict for item in items):
            return items
    return []


class Timeline:
    """Of several captures, the reads before each one's first write come first, and then the rest of each in turn."""

    def __init__(self, capture: Recording, manifest: Manifest) -> None:
        self.timed = all(record.started is not None for record in capture.records)
        self.tools = manifest.tools
        tool_of = {ordinal: tool for tool in manifest.tools for ordinal in tool.record_ordinals}
        self.calls = [
            Seen(position, exchange, tool_of.get(exchange.ordinal), capture=capture.capture_of(exchange.ordinal))
            for position, exchange in enumerate(_exchanges(capture, manifest.origin))
        ]
        self.by_tool: defaultdict[str, list[Seen]] = defaultdict(list)
        for seen in self.calls:
            self.by_tool[seen.tool.name if seen.tool else ""].append(seen)
        self.reading_posts = set(self._reading_posts())
        self.writes: list[Seen] = []
        self._mark_writes(_bases(map(shape_of, manifest.tools)))
        self.opening = [seen for seen in self.calls if self._opens_its_capture(seen)]
        """The reads that ended before any write of their own capture began."""
        self.repeats: list[Seen] = []
        """Opening reads that an earlier capture made too. They are no calls: a read with an effect would seem undone."""
        if capture.restarts:
            self._put_openings_first()

    @cached_property
    def _first_writes(self) -> dict[int, Seen]:
        return {seen.capture: seen for seen in reversed(self.writes)}

    def _opens_its_capture(self, seen: Seen) -> bool:
        first = self._first_writes.get(seen.capture)
        return first is None or self.finished_before(seen, first)

    def _put_openings_first(self) -> None:
        rest = [seen for seen in self.calls if not self._opens_its_capture(seen)]
        for earlier, later in pairwise(rest):
            later.restarts = earlier.capture != later.capture
        first_made_in: dict[Hashable, int] = {}
        for seen in self.opening:
            seen.epoch = 0
            if first_made_in.setdefault(seen.line, seen.capture) != seen.capture:
                self.repeats.append(seen)
        repeats = set(self.repeats)
        self.opening = [seen for seen in self.opening if seen not in repeats]
        self.calls = [*self.opening, *rest]
        for position, seen in enumerate(self.calls):
            seen.position = position
        for calls in self.by_tool.values():
            calls[:] = sorted((seen for seen in calls if seen not in repeats), key=lambda seen: seen.position)

    def _reading_posts(self) -> Iterator[str]:
        """POST tools named like a query, or that only ever listed what reads had shown or what they list again."""
        shown: set[Hashable] | None = None
        for tool in self.tools:
            if tool.method != "POST":
                continue
            answered = [seen for seen in self.by_tool[tool.name] if seen.success]
            if not QUERY_SEGMENTS.isdisjoint(shape_of(tool)):
                yield tool.name
            elif not tool.params and answered and all(_listed_objects(seen.value) for seen in answered):
                if shown is None:
                    shown = self._shown_before_any_write()
                calls = [(seen.request.body.text, fingerprint(seen.value)) for seen in answered]
                listed = (fingerprint(item) for seen in answered for item in _listed_objects(seen.value))
                if len(set(calls)) < len(calls) or shown.issuperset(listed):
                    yield tool.name

    def _shown_before_any_write(self) -> set[Hashable]:
        reads = takewhile(lambda seen: seen.request.method not in WRITE_METHODS, self.calls)
        return {fingerprint(item) for seen in reads for item in (seen.value, *_listed_objects(seen.value))}

    def _mark_writes(self, bases: dict[str | None, int]) -> None:
        for seen in self.calls:
            shape = shape_of(seen.tool) if seen.tool else tuple(trimmed_segments(seen.request.path))
            base = bases.get(shape[0], 0) if shape else 0
            while base < len(shape) - 1 and is_version(shape[base] or ""):
                base += 1
            seen.root, seen.epoch = shape[: base + 1], len(self.writes)
            method, response = seen.request.method, seen.exchange.response
            reads = method == "POST" and (
                seen.tool.name in self.reading_posts if seen.tool else not QUERY_SEGMENTS.isdisjoint(shape)
            )
            seen.writes = method in WRITE_METHODS and not reads and (response is None or 200 <= response.status < 400)
            if seen.writes:
                self.writes.append(seen)

    def finished_before(self, first: Seen, second: Seen) -> bool:
        started, elapsed = first.exchange.started, first.exchange.elapsed
        overlap = self.timed and (started or 0) + (elapsed or 0) > (second.exchange.started or 0) + TIMING_SLACK
        return first.position < second.position and not (overlap and first.capture == second.capture)

    def is_settled(self, read: Seen) -> bool:
        """Whether the read overlaps neither the write before it nor the one after."""
        before, after = self.writes[max(read.epoch - 1, 0) : read.epoch], self.writes[read.epoch : read.epoch + 1]
        return all(self.finished_before(it, read) for it in before) and all(
            self.finished_before(read, it) for it in after
        )

    @cached_property
    def first_write_under(self) -> dict[Shape, Seen]:
        return {seen.root: seen for seen in reversed(self.writes)}

    @property
    def write_clock(self) -> int | None:
        """The end of the last call, to the next second, if every call's end is known."""
        timings = [(seen.exchange.started, seen.exchange.elapsed) for seen in self.calls if seen.request.path]
        ends = [started + elapsed for started, elapsed in timings if started is not None and elapsed is not None]
        return -(-max(ends) // SECOND) * SECOND if ends and len(ends) == len(timings) else None


def _exchanges(capture: Recording, origin: str) -> Iterator[Exchange]:
    """A write whose URL was redacted stays in, with no path."""
    for record in capture.timeline():
        if isinstance(record, Exchange):
            if record.request.origin == origin:
                yield record
        elif record.reason == "url-redacted" and record.method in WRITE_METHODS:
            yield Exchange(record.ordinal, Request(record.method, ""), started=record.started)


def _bases(shapes: Iterable[Shape]) -> dict[str | None, int]:
    """For each first segment, how many literal segments all its tools share before their own part begins."""
    families: defaultdict[str | None, list[Sequence[str | None]]] = defaultdict(list)
    for shape in shapes:
        families[shape[0]].append(shape[:-1] if shape[-1] else shape[:-2])
    return {
        first: len(list(takewhile(lambda parts: parts[0] and len(set(parts)) == 1, zip(*family, strict=False))))
        for first, family in families.items()
    }
