"""The recorder: it strips each exchange that it is sent, and answers once that is on disk."""

import threading
from collections.abc import Hashable, Iterable

from msgspec.structs import replace

from truetwin.actors.base import Shell
from truetwin.bus.bus import Bus
from truetwin.captures.buckets import Buckets, Kept
from truetwin.captures.har_writer import strict_line
from truetwin.captures.journal import Journal
from truetwin.captures.stripping import Stripper
from truetwin.messages.base import Frozen
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.messages.recording import ExchangeRecorded, RecordExchange
from truetwin.surface.groups import format_parts, template_of
from truetwin.values.urls import segments_of


def _endpoint(record: Exchange | UnusableRecord) -> Hashable:
    if isinstance(record, UnusableRecord):
        return record.method, record.reason
    request = record.request
    return request.method, request.origin, template_of(format_parts(segments_of(request.path)))


class RecorderActor(Shell):
    role = "recorder"
    handles = (RecordExchange,)

    def __init__(
        self, journal: Journal, stripper: Stripper, buckets: Buckets | None, bus: Bus, threads: list[threading.Thread]
    ) -> None:
        super().__init__(bus, threads)
        self._journal, self._stripper, self._buckets = journal, stripper, buckets
        self._count = 0

    def handle(self, message: RecordExchange) -> Iterable[Frozen]:
        record = self._stripper.stripped(replace(message.exchange, ordinal=self._count))
        self._count += 1
        kept = Kept(record.started or 0, record.ordinal, strict_line(record))
        if self._buckets is not None and self._buckets.add(_endpoint(record), kept):
            self._journal.replace(self._buckets.lines())
        else:
            self._journal.append(kept.line)
        yield ExchangeRecorded(message.ticket, record)
