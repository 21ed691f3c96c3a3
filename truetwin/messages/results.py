"""What `inspect`, `record`, `scrub` and `rerun` give back."""

from truetwin.messages.base import Frozen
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
