"""Sending a probe's calls to a running server, and recording its answers."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from truetwin.actors.system import ActorSystem
from truetwin.api.configuration import Keywords, load_options
from truetwin.api.extras import need_network
from truetwin.api.learning import Capture
from truetwin.api.recording import Recorder
from truetwin.api.rerun_outputs import output_paths, staged
from truetwin.captures.folders import capture_files
from truetwin.captures.loading import CaptureFile
from truetwin.captures.redaction import Redactor
from truetwin.environment.seam import Environment
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.messages.calls import Refusal
from truetwin.messages.commands import ReadProbe
from truetwin.messages.events import CallAnswered, Event, RecordSkipped, StepLoaded
from truetwin.messages.hints import Survey
from truetwin.messages.http import Exchange, UnusableRecord, essence_of
from truetwin.messages.options import Options
from truetwin.messages.rerun import ProbeRerun, Rerun, Unsent
from truetwin.surface.groups import primary_origin
from truetwin.values.urls import Url

READ_METHODS = ("GET", "HEAD", "OPTIONS")
MAX_TIMEOUT = 24 * 3600


class _Probe:
    """Read, checked and learned from before any call is sent."""

    def __init__(self, path: Path, options: Options, allow_writes: bool) -> None:
        file = CaptureFile(path, options)
        self.path, self.read = path, ReadProbe(file.recording(as_probe=True), file.secrets())
        exchanges = self.read.recording.exchanges
        origin = primary_origin(exchanges)
        self._calls = [it.request for it in exchanges if it.request.origin == origin]
        methods = {it.method for it in self._calls}
        if not methods:
            raise InputError(f"{path}: holds no call to send. Record it again.")
        if not allow_writes and (writes := sorted(methods.difference(READ_METHODS))):
            raise InputError(
                f"{path}: writes ({', '.join(writes)}), so nothing was sent. Give --allow-writes if the server's data may change."
            )
        self.media_types = {essence_of(it.response.content_type) for it in exchanges if it.response}
        self._capture = Capture(file, options)
        _ = self._capture.model

    def on(self, server: Url) -> Url:
        """A probe that was recorded under the base path has it already."""
        has_base = all(f"{it.path}/".startswith(f"{server.path}/") for it in self._calls)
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


class _Tally:
    """What became of one probe's records."""

    def __init__(self) -> None:
        self.sent = self.hidden = 0
        self.unsent: list[Unsent] = []
        self.ended: str | None = None

    def recorded(self, record: Exchange | UnusableRecord) -> None:
        self.sent += 1
        self.hidden += isinstance(record, UnusableRecord)

    def see(self, event: Event) -> None:
        match event:
            case StepLoaded():
                self._current = event.exchange
            case RecordSkipped():
                self.unsent.append(Unsent(event.ordinal, event.reason))
            case CallAnswered(outcome=Refusal(failed=True, message=message)):
                request = self._current.request
                self.ended = f"record {self._current.ordinal}, {request.method} {request.path}, {message}"
            case CallAnswered(outcome=Refusal(message=message)):
                self.unsent.append(Unsent(self._current.ordinal, message))


def _reset(command: str, url: str, probe: Path, redactor: Redactor) -> None:
    """Its output goes to a file, since a server that it starts would hold a pipe open."""
    with tempfile.TemporaryFile() as said:
        env = os.environ | {"TRUETWIN_URL": url}
        status = subprocess.call(command, shell=True, stdin=subprocess.DEVNULL, stdout=said, stderr=said, env=env)
        if status:
            said.seek(0)
            last = redactor.text(said.read().decode(errors="replace")).strip().rpartition("\n")[2][:200]
            raise InputError(
                f"the --reset command failed with status {status} before {probe}{last and f' ({last})'}, "
                "so nothing was recorded. Run it by itself to see why."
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
    """
    need_network("rerun", "httpx")
    from truetwin.network.given_headers import given_headers, secrets_in
    from truetwin.network.live import LiveEnvironment, server_url
    from truetwin.network.trust import tls_context

    options = load_options(keywords, Options(rules="extended"))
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
        with staged(paths, Path(output) if source.is_dir() else None) as partials:
            for it, path, partial in zip(probes, paths, partials, strict=True):
                if reset:
                    _reset(reset, address, it.path, redactor)
                # `Accept: application/json` is no secret, and removing it would cost every answer its type.
                hidden = *it.read.secrets, *(secret for secret in secrets if secret not in it.media_types)
                tally, shown = _Tally(), Redactor(hidden).text
                with Recorder(
                    partial, overwrite=True, on_record=tally.recorded, sensitive_values=hidden, redact=options.redact
                ) as recorder:
                    it.run(LiveEnvironment(it.on(server), tls, given, timeout, recorder.add), server.origin, tally.see)
                names, ended = (shown(str(it.path)), shown(str(path))), tally.ended and shown(tally.ended)
                results.append(ProbeRerun(*names, tally.sent, tuple(tally.unsent), ended, tally.hidden))
    except InputError as error:
        raise InputError(redactor.text(str(error))) from None
    command = shlex.join(["truetwin", "diff", str(probe), str(output), "--rules", options.rules])
    return Rerun(redactor.text(address), tuple(results), redactor.text(command))
