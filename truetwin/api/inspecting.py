"""What a capture holds, and what can be learned from it."""

import base64
import difflib
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from google.protobuf.descriptor import Descriptor
from msgspec.structs import asdict

from truetwin.api.configuration import Also, paths_of
from truetwin.api.sources.base import TwinSource
from truetwin.api.sources.capture import Capture, open_source
from truetwin.api.sources.typed_json import to_json
from truetwin.captures.evidence import inspection_evidence, manifest_evidence, read_manifest
from truetwin.captures.har.reader import LARGE_FILE
from truetwin.captures.har.redaction import redacted_entry, with_stand_ins
from truetwin.captures.har.strict import har_breaches
from truetwin.captures.loading import CaptureFile
from truetwin.captures.protobuf.descriptors import load_schema
from truetwin.captures.protobuf.framing import decode_body
from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.sniffing import is_twin_file
from truetwin.environment.inspection.coverage import coverage_of, state_view_of
from truetwin.environment.inspection.explanations import explanation_of
from truetwin.errors import InputError
from truetwin.files import StrPath, reading
from truetwin.messages.dialects import Dialect
from truetwin.messages.http import Body, Exchange, Request, Response, UnusableRecord
from truetwin.messages.manifest import ApiSurface, Manifest
from truetwin.messages.options import Options
from truetwin.messages.results import RecordRow, RecordsView
from truetwin.messages.state import Coverage, Explanation, StateView
from truetwin.surface.dialects import operation_of
from truetwin.surface.groups import api_surface
from truetwin.values.forms import multipart_fields
from truetwin.values.jsonvalue import Json
from truetwin.values.secrets import masked, masked_text


class Protobuf(NamedTuple):
    """How to read the protobuf bodies of the chosen records."""

    descriptor_set: StrPath | None = None
    message_type: str | None = None
    framing: str | None = None

    def schema(self) -> Descriptor | None:
        if (self.descriptor_set is None) != (self.message_type is None):
            raise InputError("Give --protobuf-schema and --protobuf-message together.")
        if not self.descriptor_set or not self.message_type:
            return None
        with reading(self.descriptor_set) as file:
            return load_schema(file.read(), self.message_type)


def _row(record: Exchange | UnusableRecord, details: Json) -> RecordRow:
    if isinstance(record, UnusableRecord):
        return RecordRow(record.ordinal, record.method, unusable=record.reason, notes=record.notes, details=details)
    request, response = record.request, record.response
    return RecordRow(
        ordinal=record.ordinal,
        method=request.method,
        url=request.origin + masked_text(request.target),
        status=response.status if response else None,
        content_type=response.content_type if response else None,
        request_body=request.body.kind,
        response_body=response.body.kind if response else None,
        notes=record.notes,
        details=details,
        operation=operation_of(request),
    )


def _masked_upload(body: Body) -> str:
    """Bytes in base64. A multipart form with a binary file in it has its other fields masked."""
    text = body.data.decode("latin-1")
    return base64.b64encode(masked_text(text).encode("latin-1")).decode() if any(multipart_fields(text)) else body.text


class Inspection:
    def __init__(
        self, path: StrPath, options: Options, strict: bool = False, evidence: StrPath | None = None, also: Also = ()
    ) -> None:
        self._path, self._options = path, options
        self._evidence, self._also = evidence, paths_of(also)
        self._is_folder = Path(path).is_dir()
        self.is_twin = not self._is_folder and is_twin_file(self._file.data)
        self._is_recording = not self._is_folder and not self.is_twin
        if strict or self._is_recording:
            self._check(strict)

    @cached_property
    def _file(self) -> CaptureFile:
        if self._is_folder:
            raise InputError(
                f"{self._path}: is a folder. Name one file in it, or see them joined with --view coverage."
            )
        return CaptureFile(self._path, self._options)

    def _check(self, strict: bool) -> None:
        parsed = self._file.parsed
        checked = parsed.format == "har" and (strict or self._file.size <= LARGE_FILE) and not parsed.partial
        self._breaches = (
            [self._file.redactor.text(breach) for breach in har_breaches(self._file.data)] if checked else []
        )
        with self._file.explained():
            if strict and parsed.partial:
                raise InputError(parsed.unfit)
            if strict and self._breaches:
                raise InputError(f"{self._breach_summary()}. Leave out --strict to read it all the same.")

    def _breach_summary(self) -> str:
        more = f", and in {len(self._breaches) - 1:,} more places" if len(self._breaches) > 1 else ""
        return f"breaks HAR 1.2: {self._breaches[0]}{more}"

    def _chosen(self, ordinals: Sequence[int]) -> list[Exchange | UnusableRecord]:
        records = {record.ordinal: record for record in self._file.parsed.records}
        with self._file.explained():
            for ordinal in ordinals:
                if ordinal not in records or ordinals.count(ordinal) > 1:
                    raise InputError(
                        f"record {ordinal} is not among its {len(records):,}, or is chosen twice. They count from 0."
                    )
        return [records[ordinal] for ordinal in ordinals or records]

    def records(self, ordinals: Sequence[int] = (), protobuf: Protobuf = Protobuf()) -> RecordsView:  # noqa: B008
        """Chosen records are shown whole."""
        parsed, rows = self._file.parsed, []
        chosen = self._chosen(ordinals)
        schema = protobuf.schema() if ordinals and any(isinstance(record, Exchange) for record in chosen) else None
        for record in chosen:
            details = parsed.details.get(record.ordinal)
            if ordinals and isinstance(record, Exchange):
                sides = {"request": record.request, "response": record.response}
                shown = {name: self._message(side, protobuf.framing, schema) for name, side in sides.items() if side}
                details = (details or {}) | shown
            rows.append(_row(record, masked(details)))
        warnings = [*parsed.warnings, *([self._breach_summary()] if self._breaches else [])]
        warnings += [f"only the records before the cut are shown: the file {parsed.unfit}"] if parsed.partial else []
        return RecordsView(
            parsed.format,
            self._file.sha256,
            parsed.evidence_id,
            len(parsed.records),
            parsed.partial,
            tuple(rows),
            parsed.facts,
            tuple(warnings),
        )

    def _message(self, message: Request | Response, framing: str | None, schema: Descriptor | None) -> Json:
        body = message.body
        shown = {"headers": [list(pair) for pair in message.headers], "kind": body.kind}
        decoded = decode_body(body.data, message.content_type, framing=framing, schema=schema) if body.text else None
        if decoded is None:
            return shown | {"body": _masked_upload(body) if body.kind == "bytes" else body.content}
        return shown | {"protobuf": self._file.scrubber.value(self._file.redactor.value(decoded))}

    def _source(self) -> TwinSource:
        return open_source(self._path if self._is_folder else self._file, self._options, self._evidence, self._also)

    def surface(self) -> ApiSurface:
        return api_surface(self._source().recording_for("--view surface"))

    def manifest(self) -> Manifest:
        if self._is_recording and self._file.parsed.format == "environment-manifest" and self._evidence is None:
            return read_manifest(self._file.document).manifest
        return self._source().manifest

    def state(self) -> StateView:
        return state_view_of(self._source().model)

    def coverage(self) -> Coverage:
        return coverage_of(self._source().model)

    def explanation(self, tool: str) -> Explanation:
        model = self._source().model
        if tool not in model.operations:
            names = [name for name in model.operations if tool in name] or list(model.operations)
            nearest = "".join(f" The nearest is {name}." for name in difflib.get_close_matches(tool, names, 1, 0))
            message = f"{self._path}: has no tool named {tool!r}.{nearest} `--view coverage` lists them all."
            raise InputError(Redactor(self._options.sensitive_values).text(message))
        return explanation_of(model, model.operations[tool])

    def records_evidence(self, generation: Literal["E", "F"], ordinals: Sequence[int] = ()) -> Json:
        file, parsed = self._file, self._file.parsed
        file.recording()
        self._chosen(ordinals)
        if parsed.evidence_id and not file.redactor and not file.scrubber.originals and not ordinals:
            return file.document
        with file.explained():
            if parsed.format != "har":
                raise InputError("is not a HAR file, and Evidence is written only for those. Export it as HAR.")
            return inspection_evidence(
                with_stand_ins(file.document, parsed.records, file.scrubber),
                path=file.redactor.text(str(file.path.absolute())),
                sha256=file.sha256,
                size=file.size,
                generation=generation,
                ordinals=ordinals or None,
                scrub=partial(redacted_entry, file.redactor),
                sensitive_value_count=len(self._options.sensitive_values) + len(self._options.redact),
            )

    def manifest_evidence(self, generation: Literal["E", "F"]) -> Json:
        manifest = Capture(self._file, self._options, self._evidence, by_spelling_alone=True).manifest
        return manifest_evidence(manifest, self.records_evidence(generation))


def manifest_members(manifest: Manifest) -> dict[str, object]:
    """For `--json`. Its dialects have places for keys, so they are spelled as in a twin's file."""
    return asdict(manifest) | {"dialects": to_json(manifest.dialects, tuple[Dialect, ...])}
