"""A probe's script: everything that the loader will say about it, in order."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from truetwin.captures.loading import CaptureFile, with_secrets_of
from truetwin.comparison.alignment import CallSequence, align
from truetwin.comparison.survey import survey_of
from truetwin.files import StrPath
from truetwin.messages.commands import LoadProbe, OpenSession, ReadProbe
from truetwin.messages.events import (
    ProbeClosed,
    ProbeEvent,
    ProbeOpened,
    RecordSkipped,
    StepLoaded,
    UnobservedReason,
)
from truetwin.messages.http import Exchange, Recording, UnusableRecord
from truetwin.messages.options import Options
from truetwin.surface.groups import primary_origin

Script: TypeAlias = Iterator[ProbeEvent | OpenSession]


class _Skip(NamedTuple):
    ordinal: int
    reason: UnobservedReason


class _Step(NamedTuple):
    exchange: Exchange
    counterpart: Exchange | None = None
    only_in_other: bool = False
    id_segments: tuple[int, ...] = ()


class _Sorted(NamedTuple):
    calls: list[Exchange]
    skips: list[list[_Skip]]
    """The records skipped before each call, and after the last."""


def _sorted_out(recording: Recording) -> _Sorted:
    origin = primary_origin(recording.exchanges)
    calls: list[Exchange] = []
    skips: list[list[_Skip]] = [[]]
    for record in recording.timeline():
        if isinstance(record, UnusableRecord):
            skips[-1].append(_Skip(record.ordinal, record.reason))
        elif record.request.origin != origin:
            skips[-1].append(_Skip(record.ordinal, "other-origin"))
        else:
            calls.append(record)
            skips.append([])
    return _Sorted(calls, skips)


def _plan(live: _Sorted, other: _Sorted | None) -> Iterator[_Step | _Skip]:
    calls, skips = live
    if other is None:
        for call, skipped in zip(calls, skips, strict=False):
            yield from skipped
            yield _Step(call) if call.request.body.is_known else _Skip(call.ordinal, "request-body-unrecorded")
    else:
        ours, theirs = CallSequence(calls), CallSequence(other.calls)
        for index, counterpart in align(ours, theirs):
            answered = None if counterpart is None else theirs.exchanges[counterpart]
            if index is not None:
                yield from skips[index]
                yield _Step(calls[index], answered, False, ours.id_segments(index, theirs))
            elif answered is not None and counterpart is not None:
                yield _Step(answered, None, True, theirs.id_segments(counterpart, ours))
    yield from skips[-1]


def _left_out_of_other(plan: list[_Step | _Skip], other: _Sorted | None) -> tuple[str, ...]:
    """Records of the second recording that were skipped and have no skipped counterpart."""
    theirs = Counter(skip.reason for skips in other.skips for skip in skips) if other else Counter()
    extra = theirs - Counter(item.reason for item in plan if isinstance(item, _Skip))
    return tuple(f"the second recording has {count} more uncompared as {reason}" for reason, count in extra.items())


def read_probe(path: StrPath, options: Options) -> ReadProbe:
    file = CaptureFile(path, options)
    return ReadProbe(file.recording(as_probe=True), file.secrets())


def script_of(command: LoadProbe, options: Options) -> Script:
    if command.other_path is not None:
        options = with_secrets_of((str(command.source), command.other_path), options)
    read = command.source if isinstance(command.source, ReadProbe) else read_probe(command.source, options)
    probe, live, secrets = command.probe, read.recording, read.secrets
    other_file = None if command.other_path is None else CaptureFile(command.other_path, options)
    other = other_file.recording(as_probe=True, warned=False) if other_file else None
    ours, theirs = _sorted_out(live), _sorted_out(other) if other else None
    plan = list(_plan(ours, theirs))
    yield ProbeOpened(
        probe=probe,
        label=live.label,
        sha256=live.sha256,
        evidence_id=live.evidence_id,
        other_sha256=other.sha256 if other else None,
        survey=survey_of(ours.calls) if options.rules == "extended" else None,
        other_survey=survey_of(theirs.calls) if theirs and options.rules == "extended" else None,
        warnings=live.warnings + _left_out_of_other(plan, theirs),
    )
    counterparts = tuple(item.counterpart for item in plan if isinstance(item, _Step)) if other else None
    yield OpenSession(probe, counterparts, secrets)
    steps = 0
    for item in plan:
        if isinstance(item, _Skip):
            yield RecordSkipped(probe=probe, ordinal=item.ordinal, reason=item.reason)
            continue
        yield StepLoaded(
            probe=probe,
            step=steps,
            exchange=item.exchange,
            only_in_other=item.only_in_other,
            id_segments=item.id_segments,
        )
        steps += 1
    yield ProbeClosed(probe=probe, steps=steps)
