"""What the recorder is sent, what it answers, and how a recording ends."""

from truetwin.messages.base import Frozen
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.messages.state import Coverage


class RecordExchange(Frozen, frozen=True):
    ticket: int
    exchange: Exchange


class ExchangeRecorded(Frozen, frozen=True):
    """The record is on disk, and holds no credentials."""

    ticket: int
    record: Exchange | UnusableRecord


class RecordingSummary(Frozen, frozen=True):
    file: str
    exchanges: int | None
    """None if the file cannot be read back."""
    command_status: int | None
    warnings: tuple[str, ...]
    coverage: Coverage | None
