"""From a capture to an AgentEnv bundle."""

import os
import shlex
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Literal, Unpack

from msgspec.structs import asdict

from truetwin.adapters.child import ChildEnvironment
from truetwin.adapters.source_files import environment_files, loaded_files
from truetwin.api.configuration import Also, Keywords, load_options, refuse_learning_options
from truetwin.api.gating import admit
from truetwin.api.sources.base import TwinSource
from truetwin.api.sources.capture import Capture, open_source
from truetwin.api.sources.twin_file import twin_bytes
from truetwin.bundle.layout import SmokeTest, bundle_files, checked_name, default_name
from truetwin.bundle.payload import (
    CONFIG,
    Payload,
    capture_payload,
    manifest_payload,
    twin_payload,
    with_environment,
    with_overrides,
)
from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.secrets.scrubbing import Scrubber
from truetwin.environment.inspection.coverage import coverage_of
from truetwin.episodes.twin import Twin
from truetwin.errors import InputError
from truetwin.files import StrPath, reading, refuse_occupied, write_folder
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Refusal
from truetwin.messages.options import Options
from truetwin.messages.state import Coverage


class BundleFile(Frozen, frozen=True):
    path: str
    bytes: int


class Build(Frozen, frozen=True):
    status: Literal["built", "planned"]
    directory: str
    name: str
    tool_count: int
    evidence_id: str | None
    """Of the input, as is `manifest_evidence_id`."""
    manifest_evidence_id: str | None
    coverage: Coverage | None
    """None if every call is replayed, or the user's `environment` answers."""
    environment: str | None
    files: tuple[BundleFile, ...]
    warnings: tuple[str, ...]
    next: str
    """The command that deploys the bundle."""


def build(
    capture: StrPath,
    directory: StrPath,
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    environment: str | None = None,
    name: str | None = None,
    verdict: StrPath | None = None,
    dry_run: bool = False,
    **keywords: Unpack[Keywords],
) -> Build:
    """Write the bundle into a new or empty folder. With `evidence`, `capture` is a manifest of that file.

    `environment`, as `module:object`, answers in place of the learned one.
    """
    options = load_options(keywords)
    if environment is not None:
        refuse_learning_options(options)
    name = name if name is None else checked_name(name)
    refuse_occupied(directory)
    given = open_source(capture, options, evidence, also)
    if verdict is not None:
        admit(verdict, given, environment, name, keywords.get("config"))
    origin, manifest, payload = given.provenance, given.manifest, _payload(given)
    if given.overrides:
        _refuse_secrets_in_code(given.probe_options, {given.overrides.name: given.overrides.source.encode()})
        payload = with_overrides(payload, given.overrides)
    if environment is not None:
        paths = environment_files(environment)
        code = {relative: _content(path) for relative, path in paths.items()}
        _refuse_secrets_in_code(given.probe_options, code)
        payload = with_environment(payload, environment, code, loaded_files(environment, paths))
    smoke_test, coverage = _tried(payload)
    if not smoke_test.tools:
        raise InputError(f"{capture}: gives no tool to serve. `truetwin inspect --view coverage` shows why.")
    first, *others = map(asdict, origin.captures)
    name = name or default_name(manifest.name, manifest.origin, first["file"])
    provenance = first | {"origin": manifest.origin, "warnings": origin.warnings} | ({"also": others} if others else {})
    files = bundle_files(name, payload, smoke_test, coverage, provenance)
    if not dry_run:
        write_folder(directory, files)
    return Build(
        status="planned" if dry_run else "built",
        directory=os.fspath(directory),
        name=name,
        tool_count=len(smoke_test.tools),
        evidence_id=origin.evidence_id,
        manifest_evidence_id=origin.manifest_evidence_id,
        coverage=coverage,
        environment=environment,
        files=tuple(BundleFile(path, len(data)) for path, data in files.items()),
        warnings=origin.warnings,
        next=shlex.join(["agent-env", "run", os.fspath(directory)]),
    )


def _payload(given: TwinSource) -> Payload:
    if not isinstance(given, Capture) or given.options.schema:
        return twin_payload(twin_bytes(given), given.options)
    if given.provenance.manifest_evidence_id is None:
        return capture_payload(given.recordings, given.manifest, given.options)
    given.refuse_secrets_in_manifest()
    return manifest_payload(given.recording, given.manifest, given.options)


def _content(path: Path) -> bytes:
    with reading(path) as file:
        return file.read()


def _refuse_secrets_in_code(options: Options, files: Mapping[str, bytes]) -> None:
    """Code cannot lose a value and stay the same code."""
    redactor, scrubber = Redactor(options.sensitive_values), Scrubber(options.keep_secrets)
    for value, name in options.known_credentials:
        scrubber.follow(value, name)
    for name, data in files.items():
        for number, line in enumerate(data.decode(errors="replace").split("\n"), 1):
            if scrubber.text(redactor.text(line)) != line:
                raise InputError(f"{name}:{number}: holds a declared secret or a recorded credential. Take it out.")


def _tried(payload: Payload) -> tuple[SmokeTest, Coverage | None]:
    """The payload is run as the bundle's server will run it, so that the bundle's files describe that server."""
    with tempfile.TemporaryDirectory(prefix="truetwin-") as temporary:
        folder = Path(temporary)
        write_folder(folder, payload.files)
        evidence = folder / payload.evidence if payload.evidence else None
        also = [folder / name for name in payload.also]
        source = open_source(folder / payload.source, load_options({"config": folder / CONFIG}), evidence, also)
        if payload.environment is None:
            return _smoke_test(source.twin()), None if source.options.replay_only else coverage_of(source.model)
        with closing(ChildEnvironment(payload.environment, folder=folder)) as child:
            try:
                return _smoke_test(source.twin(supplied=child)), None
            except InputError as error:
                raise InputError(
                    f"{payload.environment}: does not run from the bundle's files. {error} "
                    "A bundle carries its package and the modules that it imports, so keep its data in the package."
                ) from None


def _smoke_test(twin: Twin) -> SmokeTest:
    names = [tool.name for tool in twin.tools]
    plain_reads = [tool.name for tool in twin.tools if tool.is_read_only and not tool.schema.get("required")]
    with twin.episode() as episode:
        for result in map(episode.call, plain_reads):
            if not isinstance(result.outcome, Refusal):
                return SmokeTest(names, (result.tool or "", result.status))
            if result.outcome.failed:
                raise InputError(f"{result.tool}: {result.refusal}.")
    return SmokeTest(names, None)
