"""The recorder: it strips each exchange that it is sent, and answers once that is on disk."""

from collections.abc import Callable, Hashable
from typing import TypeAlias

import pykka
from msgspec.structs import replace

from truetwin.actors.base import failure_of
from truetwin.captures.har.journal import Buckets, Journal, Kept
from truetwin.captures.har.writer import strict_line
from truetwin.captures.secrets.stripping import Stripper
from truetwin.errors import TruetwinError
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.surface.groups import format_parts, template_of
from truetwin.values.urls import segments_of

OnRecord: TypeAlias = Callable[[Exchange | UnusableRecord], None]

MAX_SIZE_SWEPT_AT_ONCE = 256 * 1024
"""A larger file is swept only at the end, or an application that renews a token on each call would slow the recorder."""


def _endpoint(record: Exchange | UnusableRecord) -> Hashable:
    if isinstance(record, UnusableRecord):
        return record.method, record.reason
    request = record.request
    return request.method, request.origin, template_of(format_parts(segments_of(request.path)))


class RecorderActor(pykka.ThreadingActor):
    """On a thread of its own, no Ctrl-C cuts a write short."""

    use_daemon_thread = True

    def __init__(self, journal: Journal, stripper: Stripper, buckets: Buckets | None, on_record: OnRecord) -> None:
        super().__init__()
        self._journal, self._stripper, self._buckets, self._on_record = journal, stripper, buckets, on_record
        self._count = 0
        self._swept_for = stripper.secret_count
        self._failure: TruetwinError | None = None

    def on_receive(self, exchange: Exchange | None) -> TruetwinError | None:
        """None ends the recording. The reply is the first failure, after which nothing more is written."""
        if self._failure:
            return self._failure
        try:
            if exchange is None:
                self._sweep()
            else:
                self._on_record(self._write(exchange))
        except BaseException as error:
            self._failure = failure_of(error, "recorder")
        return self._failure

    def _write(self, exchange: Exchange) -> Exchange | UnusableRecord:
        record = self._stripper.stripped(replace(exchange, ordinal=self._count))
        self._count += 1
        kept = Kept(record.started or 0, record.ordinal, strict_line(record))
        if self._buckets is not None and self._buckets.add(_endpoint(record), kept):
            self._journal.replace(map(self._stripper.stripped_again, self._buckets.lines()))
        else:
            self._journal.append(kept.line)
        if self._journal.size <= MAX_SIZE_SWEPT_AT_ONCE:
            self._sweep()
        return record

    def _sweep(self) -> None:
        """Takes the newly known secrets out of the entries that are on disk."""
        if self._swept_for == self._stripper.secret_count:
            return
        self._swept_for, lines = self._stripper.secret_count, self._journal.lines()
        cleaned = list(map(self._stripper.stripped_again, lines))
        if cleaned != lines:
            self._journal.replace(cleaned)
