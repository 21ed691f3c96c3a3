"""Messages that have one handler and are not logged."""

from truetwin.messages.base import Frozen
from truetwin.messages.events import SegmentEvent
from truetwin.messages.http import Exchange, Recording
from truetwin.messages.report import ProbeReport


class ReadProbe(Frozen, frozen=True):
    """A probe that is already in memory, and what was removed from it."""

    recording: Recording
    secrets: tuple[str, ...] = ()


class LoadProbe(Frozen, frozen=True):
    probe: int
    source: str | ReadProbe
    other_path: str | None = None
    """The second recording, in a diff."""


class OpenSession(Frozen, frozen=True):
    probe: int
    counterparts: tuple[Exchange | None, ...] | None = None
    """In a diff: for each step, the second recording's exchange."""
    secrets: tuple[str, ...] = ()
    """What to remove from this probe's answers: the declared values, and the strings that `--redact` follows."""


class FoldSegment(Frozen, frozen=True):
    probe: int
    events: tuple[SegmentEvent, ...]


class DeliverReport(Frozen, frozen=True):
    probe: int
    report: ProbeReport
