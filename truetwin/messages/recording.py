"""What the recorder is sent, what it answers, how a recording ends, and what `scrub` wrote."""

from truetwin.messages.base import Frozen
from truetwin.messages.state import Coverage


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
