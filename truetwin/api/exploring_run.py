"""Carrying out the explorer's commands: this sends, records, learns and predicts, and shrinks a probe."""

import os
import queue
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from msgspec.structs import replace

from truetwin.actors.base import Setup
from truetwin.actors.explorer import ExplorerActor
from truetwin.actors.system import ActorSystem
from truetwin.api.recording import Recorder
from truetwin.api.sources.capture import Capture
from truetwin.bus.bus import Bus
from truetwin.captures.loading import CaptureFile
from truetwin.captures.secrets.sessions import SessionSecrets
from truetwin.environment.inspection.gaps import gaps_of
from truetwin.errors import InputError
from truetwin.exploring.explorer import Explorer
from truetwin.files import writing_to
from truetwin.messages import exploring as messages
from truetwin.messages.calls import Call
from truetwin.messages.exploring import CallSent, CommandDone, Exploration, ExploredProbe, Progress
from truetwin.messages.hints import Survey
from truetwin.messages.http import Exchange, Headers, Recording, UnusableRecord
from truetwin.messages.options import Options
from truetwin.messages.report import ProbeReport, StepResult
from truetwin.messages.steps import ReadProbe
from truetwin.values.secrets import is_credential_header

if TYPE_CHECKING:
    from truetwin.network.pacing import PacedClient


_NO_SUCH_ROUTE = (404, 405, 501)


class OutputFiles:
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


class ExploringRun(ExitStack):
    """Carries out the explorer's commands, on the caller's thread."""

    def __init__(
        self,
        client: "PacedClient",
        given: Headers,
        files: OutputFiles,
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
        self._is_interrupted = self._is_guess = False
        self._recorders: list[Recorder] = []
        self._probe = self.enter_context(ExitStack())
        self._records: list[Exchange | UnusableRecord] = []
        self._unrecorded: Exchange | None = None
        self._twin: Setup | None = None
        client.on_exchange = self._record
        self.callback(client.release)

    def _record(self, exchange: Exchange) -> None:
        """The given credentials are dropped again, and their echoes get stand-ins.

        The file starts with the first success, so a run that has none makes no file and replaces none.
        """
        if self._is_guess and exchange.response and exchange.response.status in _NO_SUCH_ROUTE:
            return
        if not self._recorders:
            if not (exchange.response and exchange.response.ok):
                self._unrecorded = replace(exchange, ordinal=-1)
                return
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
            failure = None
            while not isinstance(message := inbox.get(), Exploration):
                if isinstance(message, BaseException):
                    raise message
                try:
                    bus.publish(CommandDone(self._carry_out(message)))
                except Exception as error:
                    if not isinstance(message, messages.LearnTwin | messages.Predict):
                        raise
                    failure = error
                    bus.publish(CommandDone())
            if failure:
                raise failure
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
        before, self._is_guess, self._unrecorded = len(self._records), command.is_guess, None
        outcome = self._client.answer(Call(self._secrets.restored(command.request)))
        self._is_guess = False
        if outcome is THROTTLED:
            return CallSent(None, "throttled")
        exchange = next((record for record in self._records[before:] if isinstance(record, Exchange)), self._unrecorded)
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
