"""Reading the event log, and refusing one that is cut, edited, reordered or newer than this release."""

import hashlib
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO, NoReturn

import msgspec

from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.messages import events
from truetwin.messages.base import Heading
from truetwin.messages.events import LOG_FORMAT, LOG_VERSION, LogEvent, RunOpened, SegmentEvent
from truetwin.messages.steps import STAGES

_BETWEEN_STEPS = (events.RecordSkipped, events.StepLoaded, events.ProbeClosed)
_BETWEEN_PROBES = (events.ProbeOpened, events.RunClosed)
MAY_FOLLOW: dict[type, tuple[type, ...]] = {
    events.RunOpened: _BETWEEN_PROBES,
    events.ProbeOpened: _BETWEEN_STEPS,
    events.RecordSkipped: _BETWEEN_STEPS,
    **{earlier: (later,) for earlier, later in pairwise(STAGES)},
    events.StepCompared: _BETWEEN_STEPS,
    events.ProbeClosed: _BETWEEN_PROBES,
}

decode_event = msgspec.json.Decoder(LogEvent).decode
UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


def opens_a_log(path: StrPath, line: bytes) -> bool:
    """Whether this is a log's first line. One of a newer version is refused."""
    try:
        heading = msgspec.json.decode(line, type=Heading)
    except UNREADABLE:
        return False
    if heading.format == LOG_FORMAT and heading.version > LOG_VERSION:
        raise InputError(
            f"{path}: is a version {heading.version} log, newer than this truetwin reads "
            f"(version {LOG_VERSION}). Upgrade truetwin."
        )
    return heading.format == LOG_FORMAT


class LogReader:
    def __init__(self, path: StrPath, file: BinaryIO) -> None:
        self._path = path
        self._lines = enumerate(file, 1)
        self._digest = hashlib.sha256()
        self.opened = self._read_heading()

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self._path}: {cause}. Use an intact copy, or run the comparison again with --log.")

    def _read_heading(self) -> RunOpened:
        _, line = next(self._lines, (1, b""))
        if not line:
            self._refuse("is empty")
        if not opens_a_log(self._path, line):
            self._refuse("line 1 does not open a truetwin log: the file is something else, cut or reordered")
        opened = self._decode(1, line)
        if not isinstance(opened, RunOpened):
            self._refuse("line 1 does not open a run")
        self._digest.update(line)
        return opened

    def _decode(self, number: int, line: bytes) -> LogEvent:
        try:
            event: LogEvent = decode_event(line)
        except UNREADABLE as error:
            if not line.endswith(b"\n"):
                self._refuse(f"is cut off in line {number}")
            self._refuse(f"line {number} is not an event ({error})")
        return event

    def segments(self) -> Iterator[list[SegmentEvent]]:
        """Each probe's events. The digest is checked after the last, so trust nothing until the iterator ends."""
        segment: list[SegmentEvent] = []
        probe, step, number = 0, 0, 1
        previous: type = RunOpened
        for number, line in self._lines:
            event = self._decode(number, line)
            self._refuse_failure(number, event)
            in_turn = type(event) in MAY_FOLLOW[previous]
            if in_turn and isinstance(event, events.RunClosed):
                self._check_seal(number, line, event, probe)
                return
            if (
                not in_turn
                or isinstance(event, (RunOpened, events.RunClosed, events.RunFailed))
                or (event.probe, event.seq, getattr(event, "step", step)) != (probe, len(segment), step)
            ):
                # A failed run's log skips from the finished probes to the one that failed.
                for last_number, last in deque(self._lines, maxlen=1):
                    self._refuse_failure(last_number, self._decode(last_number, last))
                self._refuse(f"line {number} is out of order: a line was moved, repeated or removed")
            self._digest.update(line)
            segment.append(event)
            previous = type(event)
            step += previous is events.StepCompared
            if previous is events.ProbeClosed:
                yield segment
                segment, probe, step = [], probe + 1, 0
        self._refuse(f"is cut off after line {number}: the closing line is missing")

    def _refuse_failure(self, number: int, event: LogEvent) -> None:
        if isinstance(event, events.RunFailed):
            raise InputError(f"{self._path}: line {number}: the run failed in the {event.actor}, so it has no report.")

    def _check_seal(self, number: int, line: bytes, closed: events.RunClosed, probes: int) -> None:
        if line.endswith(b"\r\n"):
            self._refuse("has had its line endings changed to CRLF, so its digest no longer matches")
        if (closed.sha256, closed.probes) != (self._digest.hexdigest(), probes):
            self._refuse(f"was edited: the digest in line {number} does not match the lines before it")
        if any(rest.strip() for _, rest in self._lines):
            self._refuse(f"goes on after its closing line, line {number}")
