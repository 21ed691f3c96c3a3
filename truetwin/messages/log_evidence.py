"""The log as evidence: its lines as they were found, a judgement of one log, and a comparison of two."""

from typing import Literal, TypeAlias, get_args

from truetwin.messages.base import Frozen
from truetwin.messages.events import LogEvent

LOG_CHECK_FORMAT = "truetwin-log-check"
LOG_CHECK_VERSION = 1
LOG_DIFF_FORMAT = "truetwin-log-diff"
LOG_DIFF_VERSION = 1

LogCheckName: TypeAlias = Literal["closure", "pairing", "no-duplicates", "stable", "expected", "forbidden"]
CHECK_NAMES: tuple[LogCheckName, ...] = get_args(LogCheckName)


class LogLine(Frozen, frozen=True):
    """One line of a log that may be damaged."""

    number: int
    data: bytes
    event: LogEvent | None
    """None if the line cannot be read."""
    problem: str = ""
    """Why it cannot."""
    in_turn: bool = True
    """False if the event cannot follow that of the line before."""
    sha256_before: str | None = None
    """For a closing line: of every byte before it."""


class LogFinding(Frozen, frozen=True):
    """One thing that is wrong with a log."""

    check: LogCheckName | Literal["readable"]
    line: int | None
    id: str | None
    """Of the row that it is about."""
    message: str


class LogCheck(Frozen, frozen=True):
    """The judgement of one log."""

    format: str
    version: int
    passed: bool
    checks: tuple[LogCheckName, ...]
    checks_made: int
    """How many single things were looked at."""
    findings: tuple[LogFinding, ...]
    """By check, then line, then id."""


class Divergence(Frozen, frozen=True):
    """A field of a row in which two logs differ. The values are short compact JSON."""

    id: str
    field: str
    """`row` if only one log has the row."""
    wanted: str | None
    got: str | None
    """None on the side that lacks the row."""


class LogDiff(Frozen, frozen=True):
    """Whether one logged run reproduces another."""

    format: str
    version: int
    reproduced: bool
    rows: int
    """How many ids the two logs have between them."""
    divergences: tuple[Divergence, ...]
    """By id, then field."""
