"""What the jobs that make no report give back: `inspect`, `record`, `scrub`, `rerun`, and the checks of a log."""

from typing import Literal, TypeAlias, get_args

from truetwin.messages.base import Frozen
from truetwin.messages.events import LogEvent
from truetwin.messages.http import BodyKind, Unusable
from truetwin.messages.state import Coverage
from truetwin.values.jsonvalue import Json


class RecordRow(Frozen, frozen=True):
    ordinal: int
    method: str | None = None
    url: str | None = None
    status: int | None = None
    content_type: str | None = None
    request_body: BodyKind | None = None
    response_body: BodyKind | None = None
    unusable: Unusable | None = None
    notes: tuple[str, ...] = ()
    details: Json = None
    operation: str | None = None
    """The GraphQL field or the remote procedure that it calls, where the request alone shows one."""


class RecordsView(Frozen, frozen=True):
    format: str
    sha256: str
    evidence_id: str | None
    total_records: int
    partial: bool
    """Whether the file is cut off after these records."""
    records: tuple[RecordRow, ...]
    facts: Json
    """What the format says of the file as a whole."""
    warnings: tuple[str, ...]


class RecordingSummary(Frozen, frozen=True):
    file: str
    exchanges: int | None
    """None if the file cannot be read back."""
    command_status: int | None
    warnings: tuple[str, ...]
    coverage: Coverage | None


class ScrubbedFile(Frozen, frozen=True):
    recording: str
    output: str
    records: int
    stand_ins: dict[str, int]
    """How many different ones it holds, by label."""


class Scrub(Frozen, frozen=True):
    files: tuple[ScrubbedFile, ...]
    warnings: tuple[str, ...]


class Unsent(Frozen, frozen=True):
    """A record of a probe that did not go to the server."""

    ordinal: int
    reason: str


class ProbeRerun(Frozen, frozen=True):
    probe: str
    output: str
    sent: int
    unsent: tuple[Unsent, ...] = ()
    ended: str | None = None
    """Which call got no answer and so ended the probe, and why."""
    hidden: int = 0
    """How many calls were recorded without their URL, because it holds a secret."""


class Rerun(Frozen, frozen=True):
    url: str
    probes: tuple[ProbeRerun, ...]
    next: str
    """The command that compares the answers with the probes'."""
    warnings: tuple[str, ...] = ()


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
