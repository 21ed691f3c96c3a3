"""Recording a host's own traffic."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self, Unpack

from msgspec.structs import replace

from truetwin.actors.recorder import OnRecord, RecorderActor
from truetwin.api.configuration import Keywords, load_options
from truetwin.api.extras import need_network
from truetwin.captures.har.journal import Buckets, Journal
from truetwin.captures.secrets.redaction import shareable_paths
from truetwin.captures.secrets.stripping import Stripper
from truetwin.errors import InputError, TruetwinError
from truetwin.files import StrPath
from truetwin.messages.http import Exchange

if TYPE_CHECKING:
    import httpx

    from truetwin.network.recording.transport import RecordingTransport


class Recorder:
    """Writes exchanges to a HAR file, without their credentials. Use it in a `with` block, from any thread.

    `per_endpoint` and `max_exchanges` bound the file. `on_record` is shown each record once it is on disk.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        overwrite: bool = False,
        per_endpoint: int | None = None,
        max_exchanges: int | None = None,
        on_record: OnRecord = lambda record: None,
        **keywords: Unpack[Keywords],
    ) -> None:
        for name, bound in (("per_endpoint", per_endpoint), ("max_exchanges", max_exchanges)):
            if bound is not None and bound < 1:
                raise InputError(f"{name} is {bound}, which keeps nothing. Give 1 or more.")
        options = load_options(keywords)
        self._path, self._overwrite, self._on_record = path, overwrite, on_record
        self._stripper = Stripper(options)
        self._paths = shareable_paths(options)
        self._buckets = Buckets(per_endpoint, max_exchanges) if per_endpoint or max_exchanges else None
        self._lock = threading.Lock()
        self._open = False

    def __enter__(self) -> Self:
        self._journal = Journal(
            self._path, overwrite=self._overwrite, bounded=self._buckets is not None, paths=self._paths
        )
        self._actor = RecorderActor.start(self._journal, self._stripper, self._buckets, self._on_record)
        self._open = True
        return self

    def add(self, exchange: Exchange) -> None:
        """Returns once the exchange is on disk. Its ordinal is ignored, and without a start it is taken to end now."""
        if not isinstance(exchange, Exchange):
            raise TypeError(f"add takes an Exchange, not {type(exchange).__name__}")
        elapsed = max(exchange.elapsed or 0, 0)
        started = time.time_ns() - elapsed if exchange.started is None else exchange.started
        with self._lock:
            if not self._open:
                raise InputError(f"{self._path}: the recorder is not running. Make the call inside its `with` block.")
            written = self._actor.ask(replace(exchange, started=started, elapsed=elapsed), block=False)
        failure: TruetwinError | None = written.get()
        if failure:
            raise failure

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: object) -> None:
        with self._lock:
            self._open = False
        failure: TruetwinError | None = self._actor.ask(None, block=True)
        self._actor.stop()
        self._journal.close()
        if error is None and failure:
            raise failure


@contextmanager
def record(
    path: StrPath,
    transport: "httpx.BaseTransport | httpx.AsyncBaseTransport | None" = None,
    *,
    overwrite: bool = False,
    per_endpoint: int | None = None,
    max_exchanges: int | None = None,
    **keywords: Unpack[Keywords],
) -> Iterator["RecordingTransport"]:
    """A transport for `httpx.Client` and `httpx.AsyncClient` that records what passes through it to `transport`."""
    need_network("recording", "httpx")
    from truetwin.network.recording.transport import RecordingTransport

    with Recorder(
        path, overwrite=overwrite, per_endpoint=per_endpoint, max_exchanges=max_exchanges, **keywords
    ) as recorder:
        recording = RecordingTransport(recorder.add, transport)
        try:
            yield recording
        finally:
            recording.finish()
