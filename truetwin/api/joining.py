"""Several captures of one application as one recording."""

import hashlib
from collections.abc import Sequence

from msgspec.structs import replace

from truetwin.messages.http import Exchange, Recording, UnusableRecord
from truetwin.surface.groups import primary_origin
from truetwin.values.secrets import unmatched_in_all, without_unmatched


def joined(recordings: Sequence[Recording]) -> Recording:
    """Ordinals count on from one capture to the next, and each one's main origin becomes the first's."""
    first = recordings[0]
    if len(recordings) == 1:
        return first
    origin, records, restarts = primary_origin(first.exchanges), list(first.records), []
    for recording in recordings[1:]:
        offset, own = max((it.ordinal + 1 for it in records), default=0), primary_origin(recording.exchanges)
        restarts.append(offset)
        records += [_moved(record, offset, own, origin) for record in recording.records]
    return replace(
        first,
        sha256=hashlib.sha256(" ".join(it.sha256 for it in recordings).encode()).hexdigest(),
        records=tuple(records),
        warnings=(
            *unmatched_in_all(recording.warnings for recording in recordings),
            *without_unmatched(first.warnings),
            *(f"{it.label}: {warning}" for it in recordings[1:] for warning in without_unmatched(it.warnings)),
        ),
        evidence_id=None,
        restarts=tuple(restarts),
    )


def _moved(record: Exchange | UnusableRecord, offset: int, old: str, new: str) -> Exchange | UnusableRecord:
    if isinstance(record, Exchange) and record.request.origin == old:
        record = replace(record, request=replace(record.request, origin=new))
    return replace(record, ordinal=record.ordinal + offset)
