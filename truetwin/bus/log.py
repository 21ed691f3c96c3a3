"""The event log: JSON Lines, ordered by probe and sequence whatever the order of arrival.

It is read line by line as far as it goes, or whole, and then one that is cut, edited or reordered is refused.
"""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import BinaryIO, NoReturn

import msgspec

from truetwin.errors import InputError
from truetwin.files import OutputFile, OutputKind, StrPath
from truetwin.messages import events
from truetwin.messages.base import Heading
from truetwin.messages.events import (
    LOG_FORMAT,
    LOG_VERSION,
    Event,
    LogEvent,
    RunClosed,
    RunFailed,
    RunOpened,
    SegmentEvent,
)
from truetwin.messages.results import LogLine
from truetwin.messages.steps import STAGES

_BETWEEN_STEPS = (events.RecordSkipped, events.StepLoaded, events.ProbeClosed)
_BETWEEN_PROBES = (events.ProbeOpened, events.RunClosed)
_MAY_FOLLOW: dict[type, tuple[type, ...]] = {
    events.RunOpened: _BETWEEN_PROBES,
    events.ProbeOpened: _BETWEEN_STEPS,
    events.RecordSkipped: _BETWEEN_STEPS,
    **{earlier: (later,) for earlier, later in pairwise(STAGES)},
    events.StepCompared: _BETWEEN_STEPS,
    events.ProbeClosed: _BETWEEN_PROBES,
}

decode_event = msgspec.json.Decoder(LogEvent).decode
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
_OPENING = f'{{"event":"run-opened","format":"{LOG_FORMAT}"'.encode()
encode_events = msgspec.json.Encoder(decimal_format="number").encode_lines


class LogWriter:
    """The file appears only when the run is sealed or has failed."""

    def __init__(self, path: StrPath, opened: RunOpened) -> None:
        self._file = OutputFile(path, OutputKind.LOG)
        self._digest = hashlib.sha256()
        self._written = 0
        self._waiting: dict[int, bytes] = {}
        self._write(encode_events([opened]))

    def _write(self, lines: bytes) -> None:
        self._digest.update(lines)
        self._file.write(lines)

    def add_segment(self, probe: int, lines: bytes) -> None:
        self._waiting[probe] = lines
        while self._written in self._waiting:
            self._write(self._waiting.pop(self._written))
            self._written += 1

    def seal(self) -> None:
        self._file.write(encode_events([RunClosed(self._written, self._digest.hexdigest())]))
        self._file.commit()

    def end_in_failure(self, unfinished: Iterable[Event], failure: RunFailed) -> None:
        with suppress(UnicodeError, TypeError):  # The failure may be that one of these cannot be encoded.
            self._file.write(encode_events(list(unfinished)))
        self._file.write(encode_events([failure]))
        self._file.commit()

    def discard(self) -> None:
        self._file.discard()


def _opens_a_log(path: StrPath, line: bytes) -> bool:
    """Whether this is a log's first line. One of a newer version is refused."""
    try:
        heading = msgspec.json.decode(line, type=Heading)
    except _UNREADABLE:
        return False
    if heading.format == LOG_FORMAT and heading.version > LOG_VERSION:
        raise InputError(
            f"{path}: is a version {heading.version} log, newer than this truetwin reads "
            f"(version {LOG_VERSION}). Upgrade truetwin."
        )
    return heading.format == LOG_FORMAT


def _read(data: bytes) -> tuple[LogEvent | None, str]:
    try:
        event: LogEvent = decode_event(data)
    except _UNREADABLE as error:
        return None, f"is not an event ({error})" if data.endswith(b"\n") else "is cut off"
    if isinstance(event, events.RunOpened) and event.format != LOG_FORMAT:
        return None, "names another format"
    return event, ""


def _follows(previous: LogEvent, event: LogEvent, last_step: int) -> bool:
    if isinstance(event, events.RunFailed):
        return True
    if type(event) not in _MAY_FOLLOW.get(type(previous), ()):
        return False
    if not isinstance(event, events.ProbeEvent):
        return True
    if not isinstance(previous, events.ProbeEvent):
        return (event.probe, event.seq) == (0, 0)
    if isinstance(event, events.ProbeOpened):
        return (event.probe, event.seq) == (previous.probe + 1, 0)
    if isinstance(event, events.StepEvent) and event.step != last_step + isinstance(event, events.StepLoaded):
        return False
    return (event.probe, event.seq) == (previous.probe, previous.seq + 1)


def _lines_of(file: Iterable[bytes]) -> Iterator[LogLine]:
    digest = hashlib.sha256()
    previous: LogEvent | None = None
    step = -1
    for number, data in enumerate(file, 1):
        event, problem = _read(data)
        in_turn = event is None or previous is None or _follows(previous, event, step)
        before = digest.hexdigest() if isinstance(event, events.RunClosed) else None
        yield LogLine(number, data, event, problem, in_turn, before)
        digest.update(data)
        previous = event
        if isinstance(event, events.ProbeOpened):
            step = -1
        elif isinstance(event, events.StepEvent):
            step = event.step


def scan_log(path: StrPath, file: Iterable[bytes]) -> list[LogLine]:
    """Refuses only a newer version, and a file in which nothing is of a log."""
    lines = list(_lines_of(file))
    first = lines[0].data if lines else b""
    starts_as_a_log = _opens_a_log(path, first) or _OPENING.startswith(first[: len(_OPENING)])
    if not starts_as_a_log and not any(line.event for line in lines):
        raise InputError(f"{path}: is not a truetwin log: no line of it is an event. Give a file that --log wrote.")
    return lines


class LogReader:
    def __init__(self, path: StrPath, file: BinaryIO) -> None:
        self._path, self._lines = path, _lines_of(file)
        first = next(self._lines, None)
        if first is None:
            self._refuse("is empty")
        if not _opens_a_log(path, first.data):
            self._refuse("line 1 does not open a truetwin log: the file is something else, cut or reordered")
        opened = self._event_of(first)
        if not isinstance(opened, RunOpened):
            self._refuse("line 1 does not open a run")
        self.opened = opened

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self._path}: {cause}. Use an intact copy, or run the comparison again with --log.")

    def _event_of(self, line: LogLine) -> RunOpened | SegmentEvent | events.RunClosed:
        number, event = line.number, line.event
        if event is None:
            self._refuse(
                f"line {number} {line.problem}" if line.data.endswith(b"\n") else f"is cut off in line {number}"
            )
        if isinstance(event, events.RunFailed):
            raise InputError(f"{self._path}: line {number}: the run failed in the {event.actor}, so it has no report.")
        return event

    def segments(self) -> Iterator[list[SegmentEvent]]:
        """Each probe's events. The digest is checked after the last, so trust nothing until the iterator ends."""
        segment: list[SegmentEvent] = []
        probes, number = 0, 1
        for line in self._lines:
            number, event = line.number, self._event_of(line)
            if not line.in_turn or isinstance(event, RunOpened):
                # A failed run's log skips from the finished probes to the one that failed, and its last line says so.
                for last in deque(self._lines, maxlen=1):
                    self._event_of(last)
                self._refuse(f"line {number} is out of order: a line was moved, repeated or removed")
            if isinstance(event, events.RunClosed):
                self._check_seal(line, event, probes)
                return
            segment.append(event)
            if isinstance(event, events.ProbeClosed):
                yield segment
                segment, probes = [], probes + 1
        self._refuse(f"is cut off after line {number}: the closing line is missing")

    def _check_seal(self, line: LogLine, closed: events.RunClosed, probes: int) -> None:
        if line.data.endswith(b"\r\n"):
            self._refuse("has had its line endings changed to CRLF, so its digest no longer matches")
        if (closed.sha256, closed.probes) != (line.sha256_before, probes):
            self._refuse(f"was edited: the digest in line {line.number} does not match the lines before it")
        if any(rest.data.strip() for rest in self._lines):
            self._refuse(f"goes on after its closing line, line {line.number}")
