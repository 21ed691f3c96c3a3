"""Several captures of one application as one recording."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from truetwin.captures.folders import capture_files
from truetwin.captures.loading import CaptureFile, share_credentials
from truetwin.captures.origins import of_one_application, refuse_absent
from truetwin.files import StrPath
from truetwin.messages.http import Exchange, Recording, UnusableRecord
from truetwin.messages.options import Options
from truetwin.surface.groups import primary_origin
from truetwin.values.secrets import unmatched_in_all, without_unmatched


def read_captures(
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


def joined(recordings: Sequence[Recording]) -> Recording:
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
