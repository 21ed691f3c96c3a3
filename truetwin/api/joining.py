"""Several captures of one application as one recording."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from truetwin.environment.learning.agreement import contradiction_in
from truetwin.errors import InputError
from truetwin.messages.http import Body, Exchange, Recording, UnusableRecord
from truetwin.messages.manifest import Manifest
from truetwin.surface.groups import primary_origin
from truetwin.values.secrets import masked_text, unmatched_in_all, without_unmatched
from truetwin.values.stand_ins import PREFIX, STAND_IN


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


def _unnumbered(record: Exchange | UnusableRecord) -> Exchange | UnusableRecord:
    """Each capture numbers its stand-ins apart, so their numbers contradict nothing."""
    if not isinstance(record, Exchange) or not record.response or PREFIX not in record.response.body.text:
        return record
    body = Body(record.response.body.kind, STAND_IN.sub(PREFIX, record.response.body.text))
    return replace(record, response=replace(record.response, body=body))


def refuse_contradiction(recording: Recording, manifest: Manifest, paths: Sequence[Path]) -> None:
    found = contradiction_in(replace(recording, records=tuple(map(_unnumbered, recording.records))), manifest)
    if found is None:
        return
    starts, requests = (0, *recording.restarts), {it.ordinal: it.request for it in recording.exchanges}

    def cited(ordinal: int) -> str:
        line = masked_text(f"{requests[ordinal].method} {requests[ordinal].target}")
        return f"record {ordinal - starts[recording.capture_of(ordinal)]} ({line})"

    earlier, later = (paths[recording.capture_of(it)] for it in (found.earlier, found.later))
    raise InputError(
        f"{later}: does not start from the same data as {earlier}: its {cited(found.later)} differs in {found.what} "
        f"from {cited(found.earlier)} there. Record each capture on a copy of one seeded application."
    )
