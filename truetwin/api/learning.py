"""From a capture to its twin."""

# mypy: disable-error-code="override"
# mypy does not know that a cached property can be assigned to, as the attributes of `Source` can.

import os
from functools import cached_property
from pathlib import Path
from typing import Unpack

import msgspec
from msgspec.structs import replace

from truetwin.api.configuration import Also, Keywords, load_options, paths_of
from truetwin.api.joining import joined, read_captures
from truetwin.api.source import CaptureInfo, Provenance, Source
from truetwin.api.twin_file import SavedTwin, twin_bytes
from truetwin.captures.folders import title_of
from truetwin.captures.loading import CaptureFile, sharing_secrets
from truetwin.captures.schemas import schema_of
from truetwin.captures.secrets.scrubbing import map_strings
from truetwin.captures.sniffing import is_twin_file
from truetwin.comparison.hints import hints_of
from truetwin.comparison.survey import survey_of
from truetwin.environment.learning import learn as learn_model
from truetwin.environment.model import Model
from truetwin.environment.recorded import RecordedFacts, recorded_facts
from truetwin.episodes.service import Traffic, traffic_of
from truetwin.episodes.twin import Twin
from truetwin.errors import InputError
from truetwin.files import OutputKind, StrPath, refuse_other_kind, write_whole
from truetwin.gate.capture_facts import GateFacts, gate_facts, reading_tools
from truetwin.messages.base import Frozen
from truetwin.messages.hints import Hints
from truetwin.messages.http import Recording
from truetwin.messages.manifest import DEFAULT_TEMPLATE_RULES, Manifest, Tool
from truetwin.messages.options import Options
from truetwin.messages.schemas import ApiSchema
from truetwin.surface.manifest import build_manifest
from truetwin.surface.router import Router
from truetwin.values.urls import is_anonymous


def learn(
    capture: StrPath,
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    output: StrPath | None = None,
    **keywords: Unpack[Keywords],
) -> Twin:
    """The twin of a capture, for episodes in this process. `output` names a file for it, which `load` opens."""
    source = open_source(capture, load_options(keywords), evidence, also)
    if output is not None:
        save_twin(source, output)
    return source.twin()


def load(path: StrPath, **keywords: Unpack[Keywords]) -> Twin:
    """The twin in a file that `learn` wrote. No code runs but that of `overrides`."""
    options = load_options(keywords)
    file = CaptureFile(path, options)
    with file.explained():
        if not is_twin_file(file.data):
            raise InputError("is no twin's file, or has lost its start. To learn from a capture, use `learn`.")
    return SavedTwin(file, options).twin()


class TwinSummary(Frozen, frozen=True):
    file: str
    tools: int
    types: int
    entities: int
    overrides: str | None
    """The file whose corrections it holds, and whose code it does not."""
    warnings: tuple[str, ...]


def save_twin(source: Source, path: StrPath) -> TwinSummary:
    refuse_other_kind(path, OutputKind.TWIN)
    if isinstance(source, Capture):
        source.refuse_secrets_in_manifest()
    if not source.model.operations:
        raise InputError(f"{source.path}: gives no tool. `truetwin inspect --view manifest` shows why.")
    write_whole(path, OutputKind.TWIN, twin_bytes(source), private=False)
    model, overrides = source.learned_model, source.overrides.name if source.overrides else None
    counts = len(model.operations), len(model.types), len(model.rows)
    return TwinSummary(os.fspath(path), *counts, overrides, source.provenance.warnings)


def open_source(
    given: StrPath | CaptureFile, options: Options, evidence: StrPath | None = None, also: Also = ()
) -> Source:
    """A capture, a folder of them or a twin's file, told by its content."""
    if not isinstance(given, CaptureFile) and not Path(given).is_dir():
        given = CaptureFile(given, options)
    if not isinstance(given, CaptureFile) or not is_twin_file(given.data):
        return Capture(given, options, evidence, also=also)
    if evidence is not None or paths_of(also):
        raise InputError(f"{given.path}: is a twin's file, which learns no more. Give --also or --evidence to `learn`.")
    return SavedTwin(given, options)


class Capture(Source):
    """A capture with its tools. All else is learned from it on first use."""

    def __init__(
        self,
        source: StrPath | CaptureFile,
        options: Options | None = None,
        evidence: StrPath | None = None,
        by_spelling_alone: bool = False,
        also: Also = (),
    ) -> None:
        """With `evidence`, the source is a manifest of that capture. `recording` joins the source and `also`."""
        path = source.path if isinstance(source, CaptureFile) else Path(source)
        super().__init__(Path(evidence or path), options or Options())
        self._manifest_path = path if evidence else None
        self._manifest_evidence_id: str | None = None
        others = paths_of(also)
        if evidence is not None and others:
            raise InputError("A manifest has the tools of one capture. Give --evidence or --also, and not both.")
        self._schema: ApiSchema | None = None
        if evidence is not None and self.options.schema:
            raise InputError("A manifest already has its tools. Give --evidence or --schema, and not both.")
        if evidence is not None:
            file = source if isinstance(source, CaptureFile) else CaptureFile(source, self.options)
            recorded = CaptureFile(evidence, self.options)
            self.recording, self.probe_options = recorded.recording(), sharing_secrets([recorded], self.options)
            self.recordings, self._removed_names = [self.recording], recorded.removed_names()
            self.learned_manifest, self._manifest_evidence_id = self._given_manifest(file)
            return
        files, self.recordings = read_captures([source, *others], self.options)
        self._removed_names = {name for read in files for name in read.removed_names()}
        self.recording, rules = joined(self.recordings), self.options.template_rules
        self.probe_options = sharing_secrets(files, self.options)
        # Evidence goes back to REA, which knows only the rules that go by spelling.
        exact = rules is None and (by_spelling_alone or self.recording.evidence_id)
        self._schema = None if by_spelling_alone else schema_of(self.recording, files, self.options)
        self.learned_manifest = build_manifest(
            self.recording, DEFAULT_TEMPLATE_RULES if exact else rules, self.corrections, self._schema
        )
        self.probe_options = replace(self.probe_options, origin=self.options.origin or self.manifest.origin)

    def _given_manifest(self, file: CaptureFile) -> tuple[Manifest, str]:
        from truetwin.captures.evidence import read_manifest

        with file.explained():
            manifest, own_id, parent_id = read_manifest(file.document)
            if parent_id != self.recording.evidence_id:
                given = self.recording.evidence_id or "no Evidence, and has no id"
                raise InputError(
                    f"is a manifest of the capture {parent_id}, but {self.path} is {given}. Give its own capture."
                )
            if self.options.template_rules is not None:
                raise InputError("is a manifest, and already has its tools. Leave out --template-rule.")
        if self.corrections.templates or any(entry.name for entry in self.corrections.tools):
            raise InputError(
                f"{file.path}: is a manifest, whose routes and names overrides cannot change. Give its capture."
            )
        paths = {exchange.ordinal: exchange.request.path for exchange in self.recording.exchanges}

        def held(tool: Tool) -> tuple[int, ...]:
            return tuple(
                it for it in tool.record_ordinals if paths.get(it, "").count("/") == tool.path_template.count("/")
            )

        return replace(
            manifest, tools=tuple(replace(it, record_ordinals=held(it)) for it in manifest.tools if held(it))
        ), own_id

    def refuse_secrets_in_manifest(self) -> None:
        """One that was given repeats paths and names, and cannot lose them and stay the same manifest."""
        if self._manifest_path is None:
            return
        file = CaptureFile(self.path, self.options)
        file.recording()  # Reading finds the credentials, and the strings that `--redact` removes.
        content = msgspec.json.decode(msgspec.json.encode(self.manifest))
        if map_strings(file.redactor.value(content), file.scrubber.text) != content:
            raise InputError(
                f"{self._manifest_path}: holds a declared secret or a credential. "
                "Give its capture alone, without the manifest."
            )

    def recording_for(self, need: str) -> Recording:
        return self.recording

    @cached_property
    def provenance(self) -> Provenance:
        whole, title = self.recording, self.manifest.name
        if is_anonymous(self.manifest.origin) and not whole.evidence_id:
            title = title_of(self.path, self.probe_options.sensitive_values) or title
        captures = tuple(CaptureInfo(part.label, part.format, part.sha256) for part in self.recordings)
        return Provenance(title, captures, whole.sha256, whole.evidence_id, self._manifest_evidence_id, whole.warnings)

    @cached_property
    def learned_model(self) -> Model:
        return learn_model(self.recording, self.learned_manifest, self.corrections, self._schema)

    @cached_property
    def recorded_facts(self) -> RecordedFacts:
        return recorded_facts(self.recording, self.learned_model)

    @cached_property
    def traffic(self) -> Traffic:
        return traffic_of(self.recording, self.manifest.origin)

    @cached_property
    def hints(self) -> Hints:
        own = [exchange for exchange in self.recording.exchanges if exchange.request.origin == self.manifest.origin]
        hints = hints_of(own, self.learned_manifest)
        return replace(hints, survey=survey_of(own), removed_names=tuple(sorted(self._removed_names)))

    @cached_property
    def gate_facts(self) -> GateFacts:
        manifest = self.learned_manifest
        router = Router(manifest.tools, manifest.dialects)
        return gate_facts(self.recording, self.recordings, router, reading_tools(self.learned_model))
