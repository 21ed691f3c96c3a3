"""What `inspect` shows of a capture's records."""

from truetwin.messages.base import Frozen
from truetwin.messages.http import BodyKind, Unusable
from truetwin.values.jsonvalue import Json


class RecordRow(Frozen, frozen=True):
    ordinal: int
    method: str | None = None
    url: str | None = None
    status: int | None = None
    content_type: str | None = None
    request_body: BodyKind | None = None
    response_body: BodyKind | None = None
    unusable: Unusable | None = None
    notes: tuple[str, ...] = ()
    details: Json = None


class RecordsView(Frozen, frozen=True):
    format: str
    sha256: str
    evidence_id: str | None
    total_records: int
    partial: bool
    """Whether the file is cut off after these records."""
    records: tuple[RecordRow, ...]
    facts: Json
    """What the format says of the file as a whole."""
    warnings: tuple[str, ...]
