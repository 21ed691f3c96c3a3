"""A probe's script: everything that the loader will say about it, in order."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from truetwin.captures.loading import CaptureFile, read_together
from truetwin.comparison.alignment import CallSequence, align
from truetwin.comparison.extended.survey import survey_of
from truetwin.files import StrPath
from truetwin.messages.base import Frozen
from truetwin.messages.events import (
    ProbeClosed,
    ProbeEvent,
    ProbeOpened,
    RecordSkipped,
    StepLoaded,
    UnobservedReason,
)
from truetwin.messages.hints import Survey
from truetwin.messages.http import WRITE_METHODS, Exchange, Recording, UnusableRecord
from truetwin.messages.options import Options
from truetwin.messages.steps import LoadProbe, OpenSession, ReadProbe
from truetwin.surface.groups import primary_origin
from truetwin.surface.traffic import is_preflight

Script: TypeAlias = Iterator[ProbeEvent | OpenSession]


class _Skip(NamedTuple):
    ordinal: int
    reason: UnobservedReason
    lost_write: tuple[str, str] | None = None


class _PlannedStep(Frozen, frozen=True):
    exchange: Exchange
    counterpart: Exchange | None = None
    only_in_other: bool = False
    id_segments: tuple[int, ...] = ()


class _Sorted(NamedTuple):
    calls: CallSequence
    skips: defaultdict[int, list[_Skip]]
    """The records skipped before each call, and after the last."""

    def survey(self) -> Survey:
        return survey_of(self.calls.exchanges)


def _sorted_out(recording: Recording) -> _Sorted:
    origin = primary_origin(recording.exchanges)
    calls: list[Exchange] = []
    skips: defaultdict[int, list[_Skip]] = defaultdict(list)
    for record in recording.timeline():
        if isinstance(record, UnusableRecord):
            skips[len(calls)].append(_Skip(record.ordinal, record.reason))
        elif record.request.origin != origin:
            skips[len(calls)].append(_Skip(record.ordinal, "other-origin"))
        elif is_preflight(record):
            skips[len(calls)].append(_Skip(record.ordinal, "preflight"))
        else:
            calls.append(record)
    return _Sorted(CallSequence(calls), skips)


def _without_body(call: Exchange) -> _Skip:
    request = call.request
    is_lost = request.method in WRITE_METHODS and call.response is not None and call.response.status < 400
    return _Skip(call.ordinal, "request-body-unrecorded", (request.method, request.path) if is_lost else None)


def _plan(live: _Sorted, other: _Sorted | None) -> Iterator[_PlannedStep | _Skip]:
    ours, skips = live
    if other is None:
        for at, call in enumerate(ours.exchanges):
            yield from skips.get(at, ())
            yield _PlannedStep(call) if call.request.body.is_known else _without_body(call)
    else:
        theirs, aligned = other.calls, align(ours, other.calls)
        our_ids = ours.id_segments(theirs)
        their_ids = theirs.id_segments(ours) if len(aligned) > len(ours.exchanges) else []
        for index, counterpart in aligned:
            answered = None if counterpart is None else theirs.exchanges[counterpart]
            if index is not None:
                yield from skips.get(index, ())
                yield _PlannedStep(ours.exchanges[index], answered, False, our_ids[index])
            elif answered is not None and counterpart is not None:
                yield _PlannedStep(answered, None, True, their_ids[counterpart])
    yield from skips.get(len(ours.exchanges), ())


def _left_out_of_other(plan: list[_PlannedStep | _Skip], other: _Sorted | None) -> tuple[str, ...]:
    """Records of the second recording that were skipped and have no skipped counterpart."""
    if not other or not other.skips:
        return ()
    theirs = Counter(skip.reason for skips in other.skips.values() for skip in skips)
    extra = theirs - Counter(item.reason for item in plan if isinstance(item, _Skip))
    return tuple(f"the second recording has {count} more uncompared as {reason}" for reason, count in extra.items())


def read_probe(path: StrPath, options: Options) -> ReadProbe:
    file = CaptureFile(path, options)
    return ReadProbe(file.recording(as_probe=True), file.secrets())


def script_of(command: LoadProbe, options: Options) -> Script:
    read, other_file = command.source, None
    if command.other_path is not None:
        file, other_file = read_together((str(read), command.other_path), options)
        read = ReadProbe(file.recording(as_probe=True), file.secrets())
    elif not isinstance(read, ReadProbe):
        read = read_probe(read, options)
    probe, live, secrets = command.probe, read.recording, read.secrets
    other = other_file.recording(as_probe=True, warned=False) if other_file else None
    ours, theirs = _sorted_out(live), _sorted_out(other) if other else None
    plan = list(_plan(ours, theirs))
    yield ProbeOpened(
        probe=probe,
        label=live.label,
        sha256=live.sha256,
        evidence_id=live.evidence_id,
        other_sha256=other.sha256 if other else None,
        survey=ours.survey() if options.rules == "extended" else None,
        other_survey=theirs.survey() if theirs and options.rules == "extended" else None,
        warnings=live.warnings + _left_out_of_other(plan, theirs),
    )
    counterparts = tuple(item.counterpart for item in plan if isinstance(item, _PlannedStep)) if other else None
    yield OpenSession(probe, counterparts, secrets)
    steps = 0
    for item in plan:
        if isinstance(item, _Skip):
            yield RecordSkipped(probe=probe, ordinal=item.ordinal, reason=item.reason, lost_write=item.lost_write)
            continue
        yield StepLoaded(
            probe=probe,
            step=steps,
            exchange=item.exchange,
            only_in_other=item.only_in_other,
            id_segments=item.id_segments,
            other_started=item.counterpart.started if item.counterpart else None,
        )
        steps += 1
    yield ProbeClosed(probe=probe, steps=steps)
