"""From a capture to an AgentEnv bundle."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Unpack

from msgspec.structs import asdict

from truetwin.api.configuration import Also, Keywords, load_options
from truetwin.api.door import admit
from truetwin.api.learning import Capture, open_source
from truetwin.api.source import Source
from truetwin.api.twin_file import twin_bytes
from truetwin.bundle.folder import refuse_occupied, write_folder
from truetwin.bundle.layout import bundle_files
from truetwin.bundle.names import checked_name, default_name
from truetwin.bundle.overrides import with_overrides
from truetwin.bundle.payload import CONFIG, Payload, capture_payload, manifest_payload, twin_payload
from truetwin.bundle.summary import Build, BundleFile
from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.secrets.scrubbing import Scrubber
from truetwin.environment.inspection.coverage import coverage_of
from truetwin.environment.overriding.declarations import Overrides
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.messages.options import Options


def build(
    capture: StrPath,
    directory: StrPath,
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    name: str | None = None,
    verdict: StrPath | None = None,
    dry_run: bool = False,
    **keywords: Unpack[Keywords],
) -> Build:
    """Write the bundle into a new or empty folder. With `evidence`, `capture` is a manifest of that file."""
    options = load_options(keywords)
    name = name if name is None else checked_name(name)
    refuse_occupied(directory)
    given = open_source(capture, options, evidence, also)
    if verdict is not None:
        admit(verdict, given, name, keywords.get("config"))
    origin, manifest, payload = given.provenance, given.manifest, _payload(given)
    if given.overrides:
        _refuse_secrets_in_overrides(given.probe_options, given.overrides)
        payload = with_overrides(payload, given.overrides)
    served = _as_served(payload)
    environment = served.environment()
    if not environment.tools:
        raise InputError(f"{capture}: gives no tool to serve. `truetwin inspect --view coverage` shows why.")
    first, *others = map(asdict, origin.captures)
    name = name or default_name(manifest.name, manifest.origin, first["file"])
    coverage = None if options.replay_only else coverage_of(served.model)
    provenance = first | {"origin": manifest.origin, "warnings": origin.warnings} | ({"also": others} if others else {})
    files = bundle_files(name, payload, environment, coverage, provenance)
    if not dry_run:
        write_folder(directory, files)
    return Build(
        status="planned" if dry_run else "built",
        directory=os.fspath(directory),
        name=name,
        tool_count=len(environment.tools),
        evidence_id=origin.evidence_id,
        manifest_evidence_id=origin.manifest_evidence_id,
        coverage=coverage,
        files=tuple(BundleFile(path, len(data)) for path, data in files.items()),
        warnings=origin.warnings,
        next=shlex.join(["agent-env", "run", os.fspath(directory)]),
    )


def _payload(given: Source) -> Payload:
    if not isinstance(given, Capture) or given.options.schema:
        return twin_payload(twin_bytes(given), given.options)
    if given.provenance.manifest_evidence_id is None:
        return capture_payload(given.recordings, given.manifest, given.options)
    given.refuse_secrets_in_manifest()
    return manifest_payload(given.recording, given.manifest, given.options)


def _refuse_secrets_in_overrides(options: Options, overrides: Overrides) -> None:
    """Code cannot lose a value and stay the same code."""
    redactor, scrubber = Redactor(options.sensitive_values), Scrubber(options.keep_secrets)
    for value, name in options.known_credentials:
        scrubber.follow(value, name)
    for number, line in enumerate(overrides.source.split("\n"), 1):
        if scrubber.text(redactor.text(line)) != line:
            raise InputError(
                f"{overrides.name}:{number}: holds a declared secret or a recorded credential. Take it out."
            )


def _as_served(payload: Payload) -> Source:
    """The payload as the bundle's server will read it, so that coverage and verifier describe that server."""
    with tempfile.TemporaryDirectory(prefix="truetwin-") as temporary:
        folder = Path(temporary)
        write_folder(folder, payload.files)
        evidence = folder / payload.evidence if payload.evidence else None
        also = [folder / name for name in payload.also]
        return open_source(folder / payload.source, load_options({"config": folder / CONFIG}), evidence, also)
