"""From a capture to an AgentEnv bundle."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Unpack

import msgspec

from truetwin.api.configuration import Also, Keywords, load_options
from truetwin.api.door import admit
from truetwin.api.learning import Capture
from truetwin.bundle.folder import refuse_occupied, write_folder
from truetwin.bundle.layout import bundle_files
from truetwin.bundle.names import checked_name, default_name
from truetwin.bundle.overrides import with_overrides
from truetwin.bundle.payload import CONFIG, Payload, capture_payload, manifest_payload
from truetwin.bundle.summary import Build, BundleFile
from truetwin.captures.loading import CaptureFile
from truetwin.captures.secrets.scrubbing import map_strings
from truetwin.environment.coverage import coverage_of
from truetwin.environment.overriding.declarations import Overrides
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.values.jsonvalue import Json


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
    given = Capture(capture, options, evidence, also=also)
    if verdict is not None:
        admit(verdict, given, name, keywords.get("config"))
    recording, manifest = given.recording, given.manifest
    if evidence is not None:
        _refuse_secrets_in_manifest(given, capture)
        payload = manifest_payload(recording, manifest, options)
    else:
        payload = capture_payload(given.recordings, manifest, options)
    if given.overrides:
        _refuse_secrets_in_overrides(given, given.overrides)
        payload = with_overrides(payload, given.overrides)
    served = _as_served(payload)
    environment = served.environment()
    if not environment.tools:
        raise InputError(f"{capture}: gives no tool to serve. `truetwin inspect --view coverage` shows why.")
    name = name or default_name(manifest.name, manifest.origin, recording.label)
    coverage = None if options.replay_only else coverage_of(served.model)
    provenance: Json = {
        "file": recording.label,
        "format": recording.format,
        "sha256": given.recordings[0].sha256,
        "origin": manifest.origin,
        "warnings": recording.warnings,
    }
    if others := given.recordings[1:]:
        provenance["also"] = [{"file": it.label, "format": it.format, "sha256": it.sha256} for it in others]
    files = bundle_files(name, payload, environment, coverage, provenance)
    if not dry_run:
        write_folder(directory, files)
    return Build(
        status="planned" if dry_run else "built",
        directory=os.fspath(directory),
        name=name,
        tool_count=len(environment.tools),
        evidence_id=recording.evidence_id,
        manifest_evidence_id=given.manifest_evidence_id,
        coverage=coverage,
        files=tuple(BundleFile(path, len(data)) for path, data in files.items()),
        warnings=recording.warnings,
        next=shlex.join(["agent-env", "run", os.fspath(directory)]),
    )


def _refuse_secrets_in_manifest(given: Capture, path: StrPath) -> None:
    """A manifest repeats paths and names, and cannot lose them and stay the same manifest."""
    file = CaptureFile(given.path, given.options)
    file.recording()  # Reading finds the credentials, and the strings that `--redact` removes.
    content = msgspec.json.decode(msgspec.json.encode(given.manifest))
    if map_strings(file.redactor.value(content), file.scrubber.text) != content:
        raise InputError(
            f"{path}: holds a declared secret or a credential. Build from its capture alone, without the manifest."
        )


def _refuse_secrets_in_overrides(given: Capture, overrides: Overrides) -> None:
    """Code cannot lose a value and stay the same code."""
    file = CaptureFile(given.path, given.probe_options)
    file.recording()
    for number, line in enumerate(overrides.source.split("\n"), 1):
        if file.scrubber.text(file.redactor.text(line)) != line:
            raise InputError(
                f"{overrides.name}:{number}: holds a declared secret or a recorded credential. Take it out."
            )


def _as_served(payload: Payload) -> Capture:
    """The payload as the bundle's server will read it, so that coverage and verifier describe that server."""
    with tempfile.TemporaryDirectory(prefix="truetwin-") as temporary:
        folder = Path(temporary)
        write_folder(folder, payload.files)
        evidence = folder / payload.evidence if payload.evidence else None
        also = [folder / name for name in payload.also]
        return Capture(folder / payload.source, load_options({"config": folder / CONFIG}), evidence, also=also)
