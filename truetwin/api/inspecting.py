"""What a capture holds, and what can be learned from it."""

from collections.abc import Sequence

from truetwin.api.learning import Capture
from truetwin.captures.loading import load_recording
from truetwin.environment.coverage import coverage_of, state_view_of
from truetwin.files import StrPath
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.messages.inspection import RecordRow, RecordsView
from truetwin.messages.manifest import ApiSurface, Manifest
from truetwin.messages.state import Coverage, StateView
from truetwin.surface.groups import api_surface
from truetwin.values.secrets import masked_text


def _row(record: Exchange | UnusableRecord) -> RecordRow:
    if isinstance(record, UnusableRecord):
        return RecordRow(record.ordinal, unusable=record.reason)
    request, response = record.request, record.response
    return RecordRow(
        ordinal=record.ordinal,
        method=request.method,
        url=request.origin + request.path + ("" if request.query is None else f"?{masked_text(request.query)}"),
        status=response.status if response else None,
        content_type=response.content_type if response else None,
        request_body=request.body.kind,
        response_body=response.body.kind if response else None,
    )


def records_view(capture: StrPath) -> RecordsView:
    recording = load_recording(capture)
    rows = tuple(map(_row, recording.records))
    return RecordsView(recording.format, recording.sha256, len(rows), rows, recording.warnings)


def surface_view(capture: StrPath) -> ApiSurface:
    return api_surface(load_recording(capture))


def manifest_view(capture: StrPath, template_rules: Sequence[str] | None = None) -> Manifest:
    return Capture(capture, template_rules).manifest


def state_view(capture: StrPath, template_rules: Sequence[str] | None = None) -> StateView:
    return state_view_of(Capture(capture, template_rules).model)


def coverage_view(capture: StrPath, template_rules: Sequence[str] | None = None) -> Coverage:
    return coverage_of(Capture(capture, template_rules).model)
