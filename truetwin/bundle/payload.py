"""What the bundle's server reads: the capture, written anew from its redacted records, or a twin's file; and its options."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from truetwin.captures.evidence import inspection_evidence, manifest_evidence
from truetwin.captures.har.journal import with_paths
from truetwin.captures.har.writer import har_bytes
from truetwin.captures.secrets.redaction import shareable_paths
from truetwin.messages.http import Recording
from truetwin.messages.manifest import Manifest
from truetwin.messages.options import CONFIG_VERSION, DEFAULT_MAX_SIZE, Options
from truetwin.values.jsonvalue import json_bytes

CONFIG = "truetwin.toml"


class Payload(NamedTuple):
    files: dict[str, bytes]
    source: str
    """The file to serve."""
    evidence: str | None = None
    """The capture, if `source` is a manifest."""
    also: tuple[str, ...] = ()
    """The further captures."""
    requirements: tuple[str, ...] = ()
    """What the user's code needs beside truetwin."""


def capture_payload(recordings: Sequence[Recording], manifest: Manifest, options: Options) -> Payload:
    names = ["capture.har", *(f"capture-{number}.har" for number in range(2, len(recordings) + 1))]
    paths = shareable_paths(options)
    files = {name: with_paths(har_bytes(it), paths) for name, it in zip(names, recordings, strict=True)}
    is_evidence = len(recordings) == 1 and recordings[0].evidence_id
    # Evidence gets its template rules by default, but a HAR gets them only when they are named.
    rules = manifest.template_rules if is_evidence or options.template_rules is not None else None
    config = _config(options, rules, max(map(len, files.values())))
    return Payload(files | {CONFIG: config}, names[0], also=tuple(names[1:]))


def manifest_payload(recording: Recording, manifest: Manifest, options: Options) -> Payload:
    """A given manifest's tools may follow no rule of ours, so it goes along, tied to the new capture."""
    har = har_bytes(recording)
    evidence = inspection_evidence(
        json.loads(har),
        path="capture.har",
        sha256=hashlib.sha256(har).hexdigest(),
        size=len(har),
        generation="F",
        ordinals=None,
        scrub=lambda value: value,
        sensitive_value_count=0,
    )
    files = {"manifest.json": json_bytes(manifest_evidence(manifest, evidence)), "evidence.json": json_bytes(evidence)}
    config = _config(options, None, max(map(len, files.values())))
    return Payload(files | {CONFIG: config}, "manifest.json", "evidence.json")


def twin_payload(twin: bytes, options: Options) -> Payload:
    return Payload({"twin.json": twin, CONFIG: _config(options, None, len(twin))}, "twin.json")


def _config(options: Options, template_rules: tuple[str, ...] | None, size: int) -> bytes:
    """Only what decides how the files are served, so never a declared secret."""
    table = {
        "version": CONFIG_VERSION,
        "max-size": size if size > DEFAULT_MAX_SIZE else None,
        "template-rule": template_rules,
        "keep-secret": options.keep_secrets or None,
        "replay-only": options.replay_only,
        "conservative": options.conservative,
    }
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items() if value is not None).encode()
