"""Writing recordings: of a host's own traffic, through a proxy, or anew without their secrets."""

import asyncio
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from msgspec.structs import replace

from truetwin.actors.recorder import OnRecord, RecorderActor
from truetwin.api.configuration import Keywords, load_options
from truetwin.api.inspecting import Inspection
from truetwin.captures.folders import capture_files, output_paths
from truetwin.captures.har.journal import Buckets, Journal, is_bounded, with_paths
from truetwin.captures.har.writer import har_bytes
from truetwin.captures.loading import CaptureFile, sharing_secrets
from truetwin.captures.secrets.redaction import Redactor, shareable_paths
from truetwin.captures.secrets.stripping import Stripper
from truetwin.errors import InputError, TruetwinError
from truetwin.files import StrPath, staged, writing_to
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.messages.options import Options
from truetwin.messages.results import RecordingSummary, Scrub, ScrubbedFile
from truetwin.network import need_network
from truetwin.values.jsonvalue import well_formed
from truetwin.values.secrets import unmatched_in_all
from truetwin.values.stand_ins import label_and_number, stand_ins_in_text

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


def record_through_proxy(
    url: str,
    path: StrPath,
    command: Sequence[str] = (),
    *,
    port: int = 0,
    overwrite: bool = False,
    per_endpoint: int | None = None,
    max_exchanges: int | None = None,
    command_to_stderr: bool = False,
    on_record: Callable[[Exchange | UnusableRecord], None] = lambda record: None,
    on_notice: Callable[[str], None] = lambda text: None,
    **keywords: Unpack[Keywords],
) -> RecordingSummary:
    """Record until the command ends, or SIGINT or SIGTERM comes, on the main thread."""
    need_network("recording", "httpx", "starlette", "uvicorn")
    from truetwin.network.listening import listen
    from truetwin.network.recording.proxy import ClientCommand, run_proxy
    from truetwin.network.recording.upstream import Upstream

    options, upstream = load_options(keywords), Upstream(url)
    hidden = Redactor(options.sensitive_values).text
    recorder = Recorder(
        path,
        overwrite=overwrite,
        per_endpoint=per_endpoint,
        max_exchanges=max_exchanges,
        on_record=on_record,
        **keywords,
    )
    if command and shutil.which(command[0]) is None:
        raise InputError(f"{command[0]}: is no program that can be run. Check the command after `--`.")
    try:
        upstream.check()
    except InputError as error:
        raise InputError(hidden(str(error))) from None
    with listen("127.0.0.1", port, "--port") as listener, recorder:
        run = ClientCommand(command, command_to_stderr)
        status = asyncio.run(run_proxy(upstream, listener, recorder.add, run, lambda text: on_notice(hidden(text))))
    return _summary(path, replace(options, format=None), status)


def _summary(path: StrPath, options: Options, status: int | None) -> RecordingSummary:
    """A recording that nothing can be learned from is still a recording, so that is only a warning."""
    summary = RecordingSummary(well_formed(str(path)), None, status, (), None)
    try:
        inspection = Inspection(path, options)
        records = inspection.records()
        summary = replace(summary, exchanges=records.total_records, warnings=records.warnings)
        if not records.total_records:
            return replace(summary, warnings=("no call came; send them to the proxy's address, in TRUETWIN_URL",))
        return replace(summary, coverage=inspection.coverage())
    except InputError as error:
        return replace(summary, warnings=(*summary.warnings, well_formed(str(error))))


def scrub(recording: StrPath, output: StrPath, *, overwrite: bool = False, **keywords: Unpack[Keywords]) -> Scrub:
    """Write a recording, or a folder of them, as HAR with only its calls and answers, and none of their secrets."""
    options, source = load_options(keywords), Path(recording)
    inputs = capture_files([source], options.sensitive_values)
    outputs = output_paths(source, inputs, Path(output), overwrite)
    shared = sharing_secrets((CaptureFile(path, options) for path in inputs), options) if inputs[1:] else options
    results, warnings = [], []
    with staged(outputs, Path(output) if source.is_dir() else None) as partials:
        for path, target, partial in zip(inputs, outputs, partials, strict=True):
            file = CaptureFile(path, shared)
            read, paths = file.recording(), shareable_paths(replace(options, redact=file.paths))
            data = with_paths(har_bytes(read), paths, bounded=is_bounded(file.data))
            with writing_to(target):
                partial.write_bytes(data)
            labels = Counter(label_and_number(name)[0] for name in stand_ins_in_text(data.decode()))
            given, written = (file.redactor.text(well_formed(str(name))) for name in (path, target))
            results.append(ScrubbedFile(given, written, len(read.records), dict(sorted(labels.items()))))
            warnings.append(read.warnings)
    return Scrub(tuple(results), unmatched_in_all(warnings))
