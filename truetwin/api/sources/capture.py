"""Captures as the source of a twin: reading them, joining them into one recording, and learning from that."""

# mypy: disable-error-code="override"
# mypy does not know that a cached property can be assigned to, as the attributes of `TwinSource` can.

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from truetwin.api.configuration import Also, paths_of
from truetwin.api.sources.base import CaptureInfo, Provenance, TwinSource
from truetwin.api.sources.twin_file import SavedTwin
from truetwin.captures.folders import capture_files, title_of
from truetwin.captures.loading import CaptureFile, share_credentials, sharing_secrets
from truetwin.captures.origins import of_one_application, refuse_absent
from truetwin.captures.schemas import schema_of
from truetwin.captures.secrets.scrubbing import map_strings
from truetwin.captures.sniffing import is_twin_file
from truetwin.comparison.extended.survey import survey_of
from truetwin.comparison.standard.hints import hints_of
from truetwin.environment.learning import learn as learn_model
from truetwin.environment.model import Model
from truetwin.environment.recorded import RecordedFacts, recorded_facts
from truetwin.episodes.service import Traffic, traffic_of
from truetwin.errors import InputError
from truetwin.files import StrPath
from truetwin.gate.evidence import GateFacts, gate_facts, reading_tools
from truetwin.messages.hints import Hints
from truetwin.messages.http import Exchange, Recording, UnusableRecord
from truetwin.messages.manifest import DEFAULT_TEMPLATE_RULES, ApiSchema, Manifest, Tool
from truetwin.messages.options import Options
from truetwin.surface.groups import primary_origin
from truetwin.surface.manifest import build_manifest
from truetwin.surface.router import Router
from truetwin.values.secrets import unmatched_in_all, without_unmatched
from truetwin.values.urls import is_anonymous


def open_source(
    given: StrPath | CaptureFile, options: Options, evidence: StrPath | None = None, also: Also = ()
) -> TwinSource:
    """A capture, a folder of them or a twin's file, told by its content."""
    if not isinstance(given, CaptureFile) and not Path(given).is_dir():
        given = CaptureFile(given, options)
    if not isinstance(given, CaptureFile) or not is_twin_file(given.data):
        return Capture(given, options, evidence, also=also)
    if evidence is not None or paths_of(also):
        raise InputError(f"{given.path}: is a twin's file, which learns no more. Give --also or --evidence to `learn`.")
    return SavedTwin(given, options)


class Capture(TwinSource):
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
        files, self.recordings = _read_captures([source, *others], self.options)
        self._removed_names = {name for read in files for name in read.removed_names()}
        self.recording, rules = _joined(self.recordings), self.options.template_rules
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

        def with_own_records(tool: Tool) -> Tool:
            depth = tool.path_template.count("/")
            own = (ordinal for ordinal in tool.record_ordinals if paths.get(ordinal, "").count("/") == depth)
            return replace(tool, record_ordinals=tuple(own))

        tools = map(with_own_records, manifest.tools)
        return replace(manifest, tools=tuple(tool for tool in tools if tool.record_ordinals)), own_id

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


def _read_captures(
    sources: Sequence[StrPath | CaptureFile], options: Options
) -> tuple[list[CaptureFile], list[Recording]]:
    """The files that were read, and the recordings to join. A folder stands for its captures that are not yet read."""
    groups: list[list[CaptureFile]] = []
    for source in sources:
        if isinstance(source, CaptureFile):
            groups.append([source])
        elif Path(source).is_dir():
            known = {file.path.resolve() for group in groups for file in group}
            paths = capture_files([source], options.sensitive_values)
            groups.append([CaptureFile(path, options) for path in paths if path.resolve() not in known])
        else:
            groups.append([CaptureFile(source, options)])
    files = [file for group in groups for file in group]
    share_credentials(files)
    first, *others = ([file.recording() for file in group] for group in groups)
    recordings = _most_data_first(of_one_application(first, options.origin))
    if options.origin:
        with files[0].explained():
            refuse_absent(recordings[0], options.origin)
    for group in others:
        recordings += of_one_application(group, primary_origin(recordings[0].exchanges))
    return files, recordings


def _most_data_first(recordings: list[Recording]) -> list[Recording]:
    """Only the first gives the data, and the order of a folder's names says nothing of that."""
    if len(recordings) == 1:
        return recordings
    first = max(recordings, key=_size_of_reads)
    others = [recording for recording in recordings if recording is not first]
    warning = (
        f"{first.label} reads the most, so it gives the data, and the folder's other captures only behaviour; "
        "to choose, name a capture and give the folder with --also"
    )
    return [replace(first, warnings=(*first.warnings, warning)), *others]


def _size_of_reads(recording: Recording) -> int:
    answers = (exchange.response for exchange in recording.exchanges if exchange.request.method == "GET")
    return sum(
        map(len, {answer.body.text for answer in answers if answer and answer.ok and answer.body.kind == "json"})
    )


def _joined(recordings: Sequence[Recording]) -> Recording:
    """Ordinals count on from one capture to the next, and each one's main origin becomes the first's."""
    first = recordings[0]
    if len(recordings) == 1:
        return first
    origin, records, restarts = primary_origin(first.exchanges), list(first.records), []
    for recording in recordings[1:]:
        offset, own = max((record.ordinal + 1 for record in records), default=0), primary_origin(recording.exchanges)
        restarts.append(offset)
        records += [_moved(record, offset, own, origin) for record in recording.records]
    return replace(
        first,
        sha256=hashlib.sha256(" ".join(recording.sha256 for recording in recordings).encode()).hexdigest(),
        records=tuple(records),
        warnings=(
            *unmatched_in_all(recording.warnings for recording in recordings),
            *without_unmatched(first.warnings),
            *(f"{other.label}: {warning}" for other in recordings[1:] for warning in without_unmatched(other.warnings)),
        ),
        evidence_id=None,
        restarts=tuple(restarts),
    )


def _moved(record: Exchange | UnusableRecord, offset: int, old: str, new: str) -> Exchange | UnusableRecord:
    if isinstance(record, Exchange) and record.request.origin == old:
        record = replace(record, request=replace(record.request, origin=new))
    return replace(record, ordinal=record.ordinal + offset)
