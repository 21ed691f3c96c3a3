"""The recorder: it strips each exchange that it is sent, and answers once that is on disk."""

import threading
from collections.abc import Hashable, Iterable

from msgspec.structs import replace

from truetwin.actors.base import Shell
from truetwin.bus.bus import Bus
from truetwin.captures.har.journal import Buckets, Journal, Kept
from truetwin.captures.har.writer import strict_line
from truetwin.captures.secrets.stripping import Stripper
from truetwin.messages.base import Frozen
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.messages.recording import ExchangeRecorded, FinishRecording, RecordExchange
from truetwin.surface.groups import format_parts, template_of
from truetwin.values.urls import segments_of

MAX_SIZE_SWEPT_AT_ONCE = 256 * 1024
"""A larger file is swept only at the end, or an application that renews a token on each call would slow the recorder."""


def _endpoint(record: Exchange | UnusableRecord) -> Hashable:
    if isinstance(record, UnusableRecord):
        return record.method, record.reason
    request = record.request
    return request.method, request.origin, template_of(format_parts(segments_of(request.path)))


class RecorderActor(Shell):
    role = "recorder"
    handles = (RecordExchange, FinishRecording)

    def __init__(
        self, journal: Journal, stripper: Stripper, buckets: Buckets | None, bus: Bus, threads: list[threading.Thread]
    ) -> None:
        super().__init__(bus, threads)
        self._journal, self._stripper, self._buckets = journal, stripper, buckets
        self._count = 0
        self._swept_for = stripper.secret_count

    def handle(self, message: RecordExchange | FinishRecording) -> Iterable[Frozen]:
        if isinstance(message, FinishRecording):
            self._sweep()
            return
        record = self._stripper.stripped(replace(message.exchange, ordinal=self._count))
        self._count += 1
        kept = Kept(record.started or 0, record.ordinal, strict_line(record))
        if self._buckets is not None and self._buckets.add(_endpoint(record), kept):
            self._journal.replace(map(self._stripper.stripped_again, self._buckets.lines()))
        else:
            self._journal.append(kept.line)
        if self._journal.size <= MAX_SIZE_SWEPT_AT_ONCE:
            self._sweep()
        yield ExchangeRecorded(message.ticket, record)

    def _sweep(self) -> None:
        """Takes the newly known secrets out of the entries that are on disk."""
        if self._swept_for == self._stripper.secret_count:
            return
        self._swept_for, lines = self._stripper.secret_count, self._journal.lines()
        cleaned = list(map(self._stripper.stripped_again, lines))
        if cleaned != lines:
            self._journal.replace(cleaned)
