"""What `inspect` shows of a capture's records."""

from truetwin.messages.base import Frozen
from truetwin.messages.http import BodyKind, Unusable


class RecordRow(Frozen, frozen=True):
    ordinal: int
    method: str | None = None
    url: str | None = None
    status: int | None = None
    content_type: str | None = None
    request_body: BodyKind | None = None
    response_body: BodyKind | None = None
    unusable: Unusable | None = None


class RecordsView(Frozen, frozen=True):
    format: str
    sha256: str
    total_records: int
    records: tuple[RecordRow, ...]
    warnings: tuple[str, ...]
