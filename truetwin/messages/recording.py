"""What the recorder is sent, and what it answers."""

from truetwin.messages.base import Frozen
from truetwin.messages.http import Exchange, UnusableRecord


class RecordExchange(Frozen, frozen=True):
    ticket: int
    exchange: Exchange


class ExchangeRecorded(Frozen, frozen=True):
    """The record is on disk, and holds no credentials."""

    ticket: int
    record: Exchange | UnusableRecord
