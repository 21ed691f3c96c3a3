"""Exploring a running application: the explorer chooses the calls, and this sends, records, learns and predicts."""

import os
import queue
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, get_args

from msgspec.structs import replace

from truetwin.actors.base import Setup
from truetwin.actors.explorer import ExplorerActor
from truetwin.actors.system import ActorSystem
from truetwin.api.configuration import Keywords, load_options
from truetwin.api.recording import Recorder
from truetwin.api.rerunning import MAX_TIMEOUT, run_reset
from truetwin.api.sources.capture import Capture
from truetwin.bus.bus import Bus
from truetwin.captures.loading import CaptureFile
from truetwin.captures.schemas import read_schema
from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.secrets.sessions import SessionSecrets
from truetwin.environment.inspection.gaps import gaps_of
from truetwin.errors import InputError
from truetwin.exploring.conventions import complete, guessed_patterns
from truetwin.exploring.declared import with_declared
from truetwin.exploring.explorer import PROBE_SHARE, Explorer
from truetwin.exploring.patterns import CallPattern
from truetwin.exploring.recorded import recorded_patterns, shown_keys
from truetwin.exploring.safety import Permissions, Safety, covers, names
from truetwin.exploring.wire import Wire
from truetwin.files import StrPath, refuse_to_overwrite, writing_to
from truetwin.messages import exploring as messages
from truetwin.messages.calls import Call
from truetwin.messages.exploring import CallSent, CommandDone, Exploration, ExploredProbe, PlannedCall, Progress
from truetwin.messages.hints import Survey
from truetwin.messages.http import Exchange, Headers, Recording, UnusableRecord
from truetwin.messages.options import Options
from truetwin.messages.report import ProbeReport, StepResult
from truetwin.messages.steps import ReadProbe
from truetwin.network import need_network
from truetwin.values.secrets import is_credential_header

if TYPE_CHECKING:
    from truetwin.network.pacing import PacedClient


def explore(
    url: str,
    output: StrPath | None = None,
    *,
    recording: StrPath | None = None,
    allow_writes: bool = False,
    reset: str | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    dry_run: bool = False,
    probes_to: StrPath | None = None,
    headers: Iterable[str] = (),
    max_calls: int = 500,
    max_time: float | None = None,
    rate: float | None = None,
    timeout: float = 30,
    seed: int = 0,
    overwrite: bool = False,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    **keywords: Unpack[Keywords],
) -> Exploration:
    """Call the application at `url` as a `recording` or a `schema` suggests, and write a capture to `output`.

    Each of `headers` is `Name: value` or `Name: env:VARIABLE`, and is never recorded. `reset` is a shell command that
    restores the application's data. `rate` is in calls a second, and the times are in seconds. On the main thread a
    first Ctrl-C ends the run early, after it has cleaned up.
    """
    need_network("explore", "httpx")
    from truetwin.network.live import given_headers, secrets_in, server_url, tls_context
    from truetwin.network.pacing import PacedClient

    options, given, server = load_options(keywords), given_headers(_texts(headers)), server_url(url)
    for name, number in {"max-calls": max_calls, "max-time": max_time, "rate": rate, "timeout": timeout}.items():
        if number is not None and not 0 < number <= MAX_TIMEOUT:
            raise InputError(f"--{name} is {number:g}. Give more than 0, and at most {MAX_TIMEOUT}.")
    if output is None and not dry_run:
        raise InputError("There is no file to write. Name one with -o, or give --dry-run.")
    hidden = (*options.sensitive_values, *(secret for secret in secrets_in(given) if "application/" not in secret))
    redactor = Redactor(hidden)
    try:
        if redactor.text(server.origin) != server.origin:
            raise InputError(
                "the URL holds a --header's value or a sensitive one, so no call could be recorded. Leave that option out."
            )
        patterns, wire = _patterns(recording, options, server.path)
        permissions = Permissions(allow_writes, reset is not None, _texts(include), _texts(exclude))
        safety, address = Safety(permissions, patterns), redactor.text(server.origin + server.path)
        _check_routes(permissions, patterns)
        plan = tuple(
            PlannedCall(str(found.signature), found.effect, found.source, safety.objection(found)) for found in patterns
        )
        if output is None or dry_run:
            return Exploration(url=address, plan=plan)
        if all(call.objection for call in plan):
            raise InputError("No call may be made. Give --dry-run to see why.")
        refuse_to_overwrite(output, filter(None, (recording, options.schema)))
        client = PacedClient(server._replace(path=""), tls_context(server.origin), given, timeout, rate)
        files = _Files(
            Path(output), Path(probes_to) if probes_to else None, overwrite, replace(options, sensitive_values=hidden)
        )
        restore = (
            (lambda: run_reset(reset, server.origin + server.path, redactor, "and the run has ended"))
            if reset
            else lambda: None
        )
        shrinking = int(PROBE_SHARE * max_calls) if reset and probes_to else 0
        explorer = Explorer(patterns, safety, wire, seed, max_calls - shrinking, probes_to is not None)
        with _Run(client, given, files, restore, max_time, on_progress) as run:
            return replace(run.explored(explorer, shrinking), url=address, plan=plan)
    except InputError as error:
        raise InputError(redactor.text(str(error))) from None


def _texts(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _patterns(recording: StrPath | None, options: Options, base: str) -> tuple[list[CallPattern], Wire]:
    """`base` is the URL's path. A recording that was made under it has it already."""
    if recording is None and not options.schema:
        raise InputError("There is nothing to start from. Give a recording with --from, or a schema with --schema.")
    patterns, shown, dialects = list[CallPattern](), dict[str, str](), {}
    if recording is not None:
        capture = Capture(recording, replace(options, overrides=None, schema=None))
        shown = shown_keys(capture.recording)
        patterns = recorded_patterns(capture.recording, capture.manifest, capture.model, shown)
        paths = {tool.name: tool.path_template for tool in capture.manifest.tools}
        dialects = {paths[dialect.endpoint]: dialect for dialect in capture.manifest.dialects}
    if options.schema:
        schema = read_schema(options.schema)
        if schema.language == "graphql":
            raise InputError("A GraphQL schema is not explored yet. Give a recording with --from.")
        fitting = (
            path for path in schema.base_paths if any(found.signature.path.startswith(f"{path}/") for found in patterns)
        )
        patterns = with_declared(patterns, schema, next(fitting, "" if base else schema.base_paths[0]))
    complete(patterns, shown)
    has_base = all(f"{pattern.signature.path}/".startswith(f"{base}/") for pattern in patterns)
    return [*patterns, *([] if options.schema else guessed_patterns(patterns))], Wire(
        dialects, "" if has_base else base
    )


def _check_routes(permissions: Permissions, patterns: list[CallPattern]) -> None:
    """A misspelt `--exclude` would let through the very call that it was meant to keep back."""
    for option, routes in (("--include", permissions.include), ("--exclude", permissions.exclude)):
        for route in routes:
            if option == "--include":
                is_known = any(names(route, pattern.signature) for pattern in patterns)
            else:
                is_known = any(
                    covers(route, pattern.signature)
                    or (
                        covers(pattern.signature.path.replace("{}", "*"), pattern.signature, route.rpartition(" ")[2])
                        and "{}" in pattern.signature.path
                    )
                    for pattern in patterns
                )
            if not is_known:
                raise InputError(
                    f"{option} {route!r} names no known call, so nothing was sent. Give --dry-run without it to list them."
                )


class _Files:
    def __init__(self, capture: Path, folder: Path | None, overwrite: bool, options: Options) -> None:
        self.capture, self.folder, self.options, self._overwrite = capture, folder, options, overwrite
        self.probes: list[Path] = []
        taken = [capture, *(sorted(folder.glob("explored-*.har")) if folder else ())]
        if not overwrite and (existing := next(filter(os.path.lexists, taken), None)):
            raise InputError(f"{existing}: exists already. Choose another name, or give --force.")

    def recorder(self, path: Path, on_record: Callable[[Exchange | UnusableRecord], None]) -> Recorder:
        options = self.options
        with writing_to(path):
            path.parent.mkdir(parents=path != self.capture, exist_ok=True)
        return Recorder(
            path,
            overwrite=self._overwrite,
            on_record=on_record,
            sensitive_values=options.sensitive_values,
            redact=options.redact,
            keep_secrets=options.keep_secrets,
        )

    def next_probe(self) -> Path:
        assert self.folder is not None
        self.probes.append(self.folder / f"explored-{len(self.probes) + 1}.har")
        return self.probes[-1]


class _Run(ExitStack):
    """Carries out the explorer's commands, on the caller's thread."""

    def __init__(
        self,
        client: "PacedClient",
        given: Headers,
        files: _Files,
        reset: Callable[[], None],
        max_time: float | None,
        on_progress: Callable[[Progress], None],
    ) -> None:
        super().__init__()
        self._client, self._files, self._reset, self._on_progress = client, files, reset, on_progress
        self._credentials = tuple(pair for pair in given if is_credential_header(pair[0]))
        self._secrets = SessionSecrets(files.options.keep_secrets, os.environ, foreign=True)
        self._options = replace(files.options, overrides=None, origin=None, format=None)
        self._deadline = time.monotonic() + max_time if max_time else None
        self._is_interrupted = False
        self._recorders: list[Recorder] = []
        self._probe = self.enter_context(ExitStack())
        self._records: list[Exchange | UnusableRecord] = []
        self._twin: Setup | None = None
        client.on_exchange = self._record
        self.callback(client.release)

    def _record(self, exchange: Exchange) -> None:
        """The given credentials are dropped again, and their echoes get stand-ins. The file starts with its first call."""
        if not self._recorders:
            self._recorders.append(self.enter_context(self._files.recorder(self._files.capture, self._records.append)))
        request = replace(exchange.request, headers=exchange.request.headers + self._credentials)
        self._recorders[-1].add(replace(exchange, request=request))

    @contextmanager
    def _recording_in(self, path: Path) -> Iterator[None]:
        with self._files.recorder(path, self._records.append) as recorder:
            self._recorders.append(recorder)
            try:
                yield
            finally:
                self._recorders.remove(recorder)

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """A first Ctrl-C lets the call in flight end, since its answer may name a new entity. A second is at once."""

        def stop(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            self._is_interrupted = True
            self._client.stop.set()

        is_ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        with ExitStack() as stack:
            if is_ours:
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, stop))
            if self._deadline:
                timer = threading.Timer(self._deadline - time.monotonic(), self._client.stop.set)
                stack.callback(timer.cancel)
                timer.start()
            yield

    def explored(self, explorer: Explorer, shrinking: int) -> Exploration:
        inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        bus, threads = Bus(None, inbox.put), list[threading.Thread]()
        actor = ExplorerActor.start(explorer, bus, threads)
        self.callback(actor.stop)
        bus.route(CommandDone, actor.tell)
        for message_type in (*get_args(messages.ExplorerCommand), Exploration):
            bus.route(message_type, lambda batch: inbox.put(*batch))
        with self._interruptible():
            bus.publish(CommandDone())
            while not isinstance(message := inbox.get(), Exploration):
                if isinstance(message, BaseException):
                    raise message
                bus.publish(CommandDone(self._carry_out(message)))
            self._on_progress(message.progress)
            message = replace(message, output=str(self._files.capture) if self._recorders else None)
            if self._is_interrupted or not self._recorders or not message.progress.tools_covered:
                return message
            self._learn()
            unexplained = self._compared(self._files.capture).causes
            probes = [found for path in self._files.probes for found in self._judged(path)]
            before = len(self._records)
            if (
                shrinking
                and not self._client.stop.is_set()
                and message.ending not in ("unauthorised", "failing", "throttled")
            ):
                probes += self._shrunk_probes(probes, before + shrinking)
            progress = replace(
                message.progress,
                calls=message.progress.calls + len(self._records) - before,
                max_calls=message.progress.max_calls + shrinking,
            )
            return replace(message, unexplained=unexplained, probes=tuple(probes), progress=progress)

    def _carry_out(self, command: messages.ExplorerCommand) -> CallSent | messages.TwinLearned | ProbeReport | None:
        match command:
            case messages.SendCall():
                return self._send(command)
            case messages.LearnTwin():
                capture = self._learn()
                gaps = (
                    (operation.tool, gaps_of(capture.model, operation))
                    for operation in capture.model.operations.values()
                )
                return messages.TwinLearned(
                    {
                        ordinal: tuple(name for gap in found for name in gap.names or ("",))
                        for tool, found in gaps
                        for ordinal in tool.record_ordinals
                    }
                )
            case messages.Predict():
                return self._compared(self._files.capture)
            case messages.OpenProbe():
                self._probe.enter_context(self._recording_in(self._files.next_probe()))
            case messages.CloseProbe():
                self._probe.close()
            case messages.ResetApplication():
                self._reset()
        return None

    def _send(self, command: messages.SendCall) -> CallSent:
        from truetwin.network.pacing import THROTTLED

        self._on_progress(command.progress)
        before = len(self._records)
        if self._client.answer(Call(self._secrets.restored(command.request))) is THROTTLED:
            return CallSent(None, "throttled")
        exchange = next((record for record in self._records[before:] if isinstance(record, Exchange)), None)
        return CallSent(
            exchange, "interrupted" if self._is_interrupted else "max-time" if self._client.stop.is_set() else None
        )

    def _learn(self) -> Capture:
        capture = Capture(self._files.capture, self._options)
        self._twin = capture.setup()
        return capture

    def _compared(self, probe: Path, setup: Setup | None = None) -> ProbeReport:
        setup = setup or self._twin
        assert setup is not None
        with ActorSystem(setup) as system:
            return system.submit(probe).result()

    def _judged(self, path: Path, shrunk_from: str | None = None) -> list[ExploredProbe]:
        report = self._compared(path)
        return [ExploredProbe(str(path), report.steps, report.equal, shrunk_from)]

    def _shrunk_probes(self, probes: list[ExploredProbe], end: int) -> list[ExploredProbe]:
        shrunk = []
        for probe in (probe for probe in probes if probe.equal < probe.steps):
            path = Path(probe.file)
            target = path.parent / "shrunk" / path.name
            if self._shrink(path, target, end):
                shrunk += self._judged(target, probe.file)
        self._reset()
        return shrunk

    def _shrink(self, probe: Path, target: Path, end: int) -> bool:
        """Ever smaller runs of the earlier calls are left out, and the rest is sent again to a reset application."""
        wrong = next(result for result in self._compared(probe).results if not result.equal)
        recording = CaptureFile(probe, self._options).recording(as_probe=True)
        *kept, last = (call for call in recording.exchanges if call.ordinal <= wrong.ordinal)
        setup = Capture(probe, self._options).setup(self._client)
        now = time.time_ns()
        hints = replace(setup.opened.hints, held_ids=(), survey=Survey(last.request.origin, (now, now)))
        setup, best = replace(setup, opened=replace(setup.opened, hints=hints)), None
        size, at = len(kept), 0
        while size or best is None:
            trial = [*kept[:at], *kept[at + size :], last]
            if len(self._records) + len(trial) > end or self._client.stop.is_set():
                break
            if data := self._still_wrong(replace(recording, records=tuple(trial)), setup, wrong):
                kept, best = trial[:-1], data
            elif not size:
                break
            else:
                at += size
            if at >= len(kept):
                size, at = min(size // 2, len(kept)), 0
        if best:
            with self._files.recorder(target, lambda record: None) as recorder:
                for exchange in best:
                    recorder.add(exchange)
        return best is not None

    def _still_wrong(self, calls: Recording, setup: Setup, wrong: StepResult) -> list[Exchange] | None:
        """The new exchanges, if the last shows the same disagreement."""
        self._reset()
        with tempfile.TemporaryDirectory() as folder:
            path, before = Path(folder, "trial.har"), len(self._records)
            with self._recording_in(path), ActorSystem(setup) as system:
                system.submit(ReadProbe(calls)).result()
            sent = [record for record in self._records[before:] if isinstance(record, Exchange)]
            if len(sent) < len(calls.records):
                return None
            last = self._compared(path).results[-1]
        is_same = not last.equal and (last.live_status, last.tool, last.categories) == (
            wrong.live_status,
            wrong.tool,
            wrong.categories,
        )
        return sent if is_same else None
