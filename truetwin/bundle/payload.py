"""What the bundle's server reads: a capture, written anew from its redacted records, or a twin's file; the options; and
the user's own code, with the packages that it imports."""

import ast
import hashlib
import json
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib import metadata
from typing import NamedTuple

from truetwin.captures.evidence import inspection_evidence, manifest_evidence
from truetwin.captures.har.journal import with_paths
from truetwin.captures.har.writer import har_bytes
from truetwin.captures.secrets.redaction import shareable_paths
from truetwin.environment.overriding.declarations import Overrides
from truetwin.errors import InputError
from truetwin.messages.http import Recording
from truetwin.messages.manifest import Manifest
from truetwin.messages.options import CONFIG_VERSION, DEFAULT_MAX_SIZE, Options
from truetwin.values.jsonvalue import json_bytes

CONFIG = "truetwin.toml"
OVERRIDES = "overrides.py"


class Payload(NamedTuple):
    files: dict[str, bytes]
    source: str
    """The file to serve."""
    evidence: str | None = None
    """The capture, if `source` is a manifest."""
    also: tuple[str, ...] = ()
    """The further captures."""
    environment: str | None = None
    """The user's own, as `module:object`."""
    requirements: tuple[str, ...] = ()
    """What the user's code needs beside truetwin."""


def capture_payload(recordings: Sequence[Recording], manifest: Manifest, options: Options) -> Payload:
    names = ["capture.har", *(f"capture-{number}.har" for number in range(2, len(recordings) + 1))]
    paths = shareable_paths(options)
    files = {name: with_paths(har_bytes(part), paths) for name, part in zip(names, recordings, strict=True)}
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


def with_overrides(payload: Payload, overrides: Overrides) -> Payload:
    """The server's command names the configuration, and that names the file."""
    config = payload.files[CONFIG] + f'overrides = "{OVERRIDES}"\n'.encode()
    files = payload.files | {OVERRIDES: overrides.source.encode(), CONFIG: config}
    return payload._replace(files=files, requirements=_requirements({overrides.name: overrides.tree}))


def with_environment(payload: Payload, name: str, files: Mapping[str, bytes], loaded: Collection[str]) -> Payload:
    """`loaded` are the files that the environment imports. Its tests' needs are not its own."""
    own = {path.partition("/")[0].partition(".")[0] for path in files}
    try:
        trees = {path: ast.parse(files[path], path) for path in sorted(loaded)}
    except SyntaxError as error:
        raise InputError(f"{error.filename or name}:{error.lineno or 1}: is not valid Python: {error.msg}.") from None
    return payload._replace(files={**files, **payload.files}, environment=name, requirements=_requirements(trees, own))


def _requirements(trees: Mapping[str, ast.AST], own: Collection[str] = ()) -> tuple[str, ...]:
    """Each at the version that is installed here, since that is the one that was measured."""
    places = {name: f"{path}:{line}" for path, tree in trees.items() for name, line in _imported_packages(tree)}
    foreign = sorted(places.keys() - {*sys.stdlib_module_names, "truetwin", *own})
    providers = metadata.packages_distributions() if foreign else {}
    for name in foreign:
        if name not in providers:
            raise InputError(
                f"{places[name]}: imports {name}, which is no installed package, and would not be in the bundle. "
                "Move what it needs into this file."
            )
    return tuple(sorted({f"{package}=={metadata.version(package)}" for name in foreign for package in providers[name]}))


def _imported_packages(tree: ast.AST) -> Iterator[tuple[str, int]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0], node.lineno
