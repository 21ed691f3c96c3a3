"""Sending a probe's calls to a running server, and recording its answers."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from truetwin.actors.system import ActorSystem
from truetwin.actors.unlearned_ids import UnlearnedIds
from truetwin.api.configuration import Keywords, load_options
from truetwin.api.recording import Recorder
from truetwin.api.sources.capture import Capture
from truetwin.captures.folders import capture_files, output_paths
from truetwin.captures.loading import CaptureFile
from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.secrets.sessions import SessionSecrets, stand_ins_of, variables_for
from truetwin.environment.seam import Environment
from truetwin.errors import InputError
from truetwin.files import StrPath, staged
from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.events import CallAnswered, Event, RecordSkipped, StepLoaded
from truetwin.messages.hints import Survey
from truetwin.messages.http import READ_METHODS, Exchange, Headers, Request, Response, UnusableRecord, essence_of
from truetwin.messages.options import Options
from truetwin.messages.results import ProbeRerun, Rerun, Unsent
from truetwin.messages.steps import ReadProbe
from truetwin.network import need_network
from truetwin.reports.words import counted
from truetwin.surface.groups import primary_origin
from truetwin.values.secrets import is_credential_header, unmatched_in_all
from truetwin.values.stand_ins import PREFIX, REFUSED
from truetwin.values.urls import Url

MAX_TIMEOUT = 24 * 3600
_LONGEST_QUOTE = 200
"""Of a failed command's last line."""


def _needed_in(request: Request, recorded: Response | None) -> list[str]:
    """The stand-ins that must be filled in. One for a credential that was refused is as wrong as that was."""
    is_refused = recorded is not None and recorded.status in (401, 403)
    return [name for name in stand_ins_of(request) if not (is_refused and name.startswith(PREFIX + REFUSED))]


class _Probe:
    """Read, checked and learned from before any call is sent."""

    def __init__(self, path: Path, options: Options, allow_writes: bool) -> None:
        file = CaptureFile(path, options)
        self.path, self.read = path, ReadProbe(file.recording(as_probe=True), file.secrets())
        self.paths, exchanges = file.paths, self.read.recording.exchanges
        origin = primary_origin(exchanges)
        timeline = (record for record in self.read.recording.timeline() if isinstance(record, Exchange))
        self.calls = [call for call in timeline if call.request.origin == origin]
        methods = {call.request.method for call in self.calls}
        if not methods:
            raise InputError(f"{path}: holds no call to send. Record it again.")
        if not allow_writes and (writes := sorted(methods.difference(READ_METHODS))):
            raise InputError(
                f"{path}: writes ({', '.join(writes)}), so nothing was sent. Give --allow-writes if the server's data may change."
            )
        self._check_variables()
        self.media_types = {essence_of(call.response.content_type) for call in exchanges if call.response}
        self._capture = Capture(file, replace(options, overrides=None, schema=None))
        _ = self._capture.model

    def _check_variables(self) -> None:
        """A credential that the probe sends before any answer has issued it must come from the environment."""
        given, shown, missing = SessionSecrets((), os.environ, foreign=True), set[str](), dict[str, Exchange]()
        for call in self.calls:
            sent = stand_ins_of(call.request)
            for name in _needed_in(call.request, call.response):
                if name not in shown and not given.value_of(name):
                    missing.setdefault(name, call)
            if call.response:
                shown.update(set(stand_ins_of(call.response)).difference(sent))
        if missing:
            wanted = (f"{variables_for(name)[0]} (record {call.ordinal})" for name, call in missing.items())
            raise InputError(
                f"{self.path}: sends credentials, so nothing was sent. Export their values as {', '.join(wanted)}. "
                "Without its number, a variable serves for all of that name."
            )

    def on(self, server: Url) -> Url:
        """A probe that was recorded under the base path has it already."""
        has_base = all(f"{call.request.path}/".startswith(f"{server.path}/") for call in self.calls)
        return server._replace(path="") if has_base else server

    def run(self, environment: Environment, origin: str, on_event: Callable[[Event], None]) -> None:
        """The probe gives the hints, but its ids and times are not the server's."""
        setup, now = self._capture.setup(environment), time.time_ns()
        hints = setup.opened.hints
        hints = replace(hints, held_ids=(), survey=Survey(origin, (now, now)))
        setup = replace(setup, opened=replace(setup.opened, hints=hints))
        with ActorSystem(setup) as system:
            system.subscribe(on_event)
            system.submit(self.read).result()


class _ProbeSupervisor:
    """Follows one probe's events. It holds back the calls that are unsafe, and tallies what became of each record."""

    def __init__(self, probe: _Probe, keep: Iterable[str], given: Headers) -> None:
        self.sent = self.hidden = self.unauthorised = 0
        self.unsent: list[Unsent] = []
        self.ended: str | None = None
        self._calls = {call.ordinal: call for call in probe.calls}
        self._exchanges: list[Exchange] = []
        self._credential_headers = tuple(pair for pair in given if is_credential_header(pair[0]))
        self._ids = UnlearnedIds(probe.calls)
        self._secrets = SessionSecrets(keep, os.environ, foreign=True)

    def objection(self, request: Request) -> str | None:
        live = self._current
        if _needed_in(request, live.response):
            return "credential-not-issued"
        if request.method not in READ_METHODS and self._ids.are_named_by(live.request, request):
            return "id-not-learned"
        return None

    def record(self, exchange: Exchange) -> None:
        self._secrets.restored(self._current.request)  # It so learns which values were sent.
        # The given credentials are dropped again, and their echoes get stand-ins, as the probe's have.
        request = replace(exchange.request, headers=exchange.request.headers + self._credential_headers)
        self._exchanges.append(self._secrets.hidden(replace(exchange, request=request), self._current.response))

    def exchanges(self) -> Iterator[Exchange]:
        """At the end, since a later answer may reveal a credential in an earlier one."""
        return map(self._secrets.without_known, self._exchanges)

    def recorded(self, record: Exchange | UnusableRecord) -> None:
        self.sent += 1
        self.hidden += isinstance(record, UnusableRecord)

    def see(self, event: Event) -> None:
        match event:
            case StepLoaded():
                self._current = event.exchange
            case RecordSkipped():
                self.unsent.append(Unsent(event.ordinal, event.reason))
                if event.ordinal in self._calls:
                    self._ids.note(self._calls[event.ordinal], None)
            case CallAnswered(outcome=Answer(response=response)):
                self._ids.note(self._current, response)
                recorded = self._current.response or response
                self.unauthorised += response.status == HTTPStatus.UNAUTHORIZED != recorded.status
            case CallAnswered(outcome=Refusal(failed=True, message=message)):
                request = self._current.request
                self.ended = f"record {self._current.ordinal}, {request.method} {request.path}, {message}"
            case CallAnswered(outcome=Refusal(message=message)):
                self.unsent.append(Unsent(self._current.ordinal, message))
                self._ids.note(self._current, None)


def run_reset(command: str, url: str, redactor: Redactor, outcome: str) -> None:
    """Its output goes to a file, since a server that it starts would hold a pipe open."""
    with tempfile.TemporaryFile() as said:
        env = os.environ | {"TRUETWIN_URL": url}
        status = subprocess.call(command, shell=True, stdin=subprocess.DEVNULL, stdout=said, stderr=said, env=env)
        if status:
            said.seek(0)
            last = redactor.text(said.read().decode(errors="replace")).strip().rpartition("\n")[2][:_LONGEST_QUOTE]
            raise InputError(
                f"the --reset command failed with status {status}{last and f' ({last})'} {outcome}. "
                "Run it by itself to see why."
            )


def rerun(
    probe: StrPath,
    url: str,
    output: StrPath,
    *,
    headers: Iterable[str] = (),
    reset: str | None = None,
    allow_writes: bool = False,
    timeout: float = 30,
    overwrite: bool = False,
    **keywords: Unpack[Keywords],
) -> Rerun:
    """Send the calls of a probe, or of a folder of them, to the server at `url`, and record its answers in `output`.

    Each of `headers` is `Name: value` or `Name: env:VARIABLE`, and is never recorded. `reset` is a shell command to
    run before each probe. `timeout` is in seconds, for each call. The rules are `extended` by default.
    A stand-in such as `REDACTED_password_1` is sent as the value of the variable `TRUETWIN_SECRET_PASSWORD_1`.
    """
    need_network("rerun", "httpx")
    from truetwin.network.live import LiveEnvironment, given_headers, secrets_in, server_url, tls_context

    options = load_options(keywords)
    given, server = given_headers([headers] if isinstance(headers, str) else headers), server_url(url)
    tls = tls_context(server.origin)
    if not 0 < timeout <= MAX_TIMEOUT:
        raise InputError(f"the timeout is {timeout:g}. Give more than 0 seconds, and at most {MAX_TIMEOUT}.")
    source, address, secrets = Path(probe), server.origin + server.path, secrets_in(given)
    redactor = Redactor((*options.sensitive_values, *secrets))
    results = []
    try:
        if redactor.text(server.origin) != server.origin:
            raise InputError(
                "the URL holds a --header's value or a sensitive one, so no call could be recorded. Leave that option out."
            )
        files = capture_files([source])
        paths = output_paths(source, files, Path(output), overwrite)
        probes = [_Probe(file, options, allow_writes) for file in files]
        warnings = unmatched_in_all(probe.read.recording.warnings for probe in probes)
        with staged(paths, Path(output) if source.is_dir() else None) as partials:
            for current, path, partial in zip(probes, paths, partials, strict=True):
                if reset:
                    run_reset(reset, address, redactor, f"before {current.path}, so nothing was recorded")
                # `Accept: application/json` is no secret, and removing it would cost every answer its type.
                hidden = *current.read.secrets, *(secret for secret in secrets if secret not in current.media_types)
                supervisor, shown = _ProbeSupervisor(current, options.keep_secrets, given), Redactor(hidden).text
                live = LiveEnvironment(current.on(server), tls, given, timeout, supervisor)
                current.run(live, server.origin, supervisor.see)
                with Recorder(
                    partial,
                    overwrite=True,
                    on_record=supervisor.recorded,
                    sensitive_values=hidden,
                    redact=current.paths,
                    keep_secrets=options.keep_secrets,
                ) as recorder:
                    for exchange in supervisor.exchanges():
                        recorder.add(exchange)
                names = shown(str(current.path)), shown(str(path))
                ended = supervisor.ended and shown(supervisor.ended)
                results.append(ProbeRerun(*names, supervisor.sent, tuple(supervisor.unsent), ended, supervisor.hidden))
                if supervisor.unauthorised:
                    calls = counted(supervisor.unauthorised, "call")
                    warnings += (f"{calls} of {names[0]} newly got 401. Give credentials with --header.",)
    except InputError as error:
        raise InputError(redactor.text(str(error))) from None
    command = shlex.join(["truetwin", "diff", str(probe), str(output), "--rules", options.rules])
    return Rerun(redactor.text(address), tuple(results), redactor.text(command), warnings)
