"""Judging one log, whole or damaged. Each check yields once for each thing it looks at: a fault, or None."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Literal, TypeAlias

import msgspec

from truetwin.messages import events
from truetwin.messages.events import LogEvent, ProbeEvent, StepEvent
from truetwin.messages.results import (
    LOG_CHECK_FORMAT,
    LOG_CHECK_VERSION,
    LogCheck,
    LogCheckName,
    LogFinding,
    LogLine,
)
from truetwin.messages.steps import STAGES
from truetwin.reports.log_rows import RUN_ROWS, id_order, record_id
from truetwin.reports.words import counted, probe_names
from truetwin.values.jsonvalue import Json, dumps, loads, same
from truetwin.values.secrets import masked_text

Fault: TypeAlias = tuple[int | None, str | None, str]
"""A line, a row id and a message."""
CheckResults: TypeAlias = Iterator[Fault | None]


class _IndexedLog:
    """The readable events with their line numbers, by probe and by step."""

    def __init__(self, lines: Sequence[LogLine]) -> None:
        self.lines = lines
        self.events = [(line.number, line.event) for line in lines if line.event]
        self.probes: defaultdict[int, list[tuple[int, ProbeEvent]]] = defaultdict(list)
        self.steps: defaultdict[tuple[int, int], list[tuple[int, StepEvent]]] = defaultdict(list)
        labels: dict[int, str] = {}
        self._loaded: dict[tuple[int, int], events.StepLoaded] = {}
        for number, event in self.events:
            if isinstance(event, ProbeEvent):
                self.probes[event.probe].append((number, event))
            if isinstance(event, StepEvent):
                self.steps[event.probe, event.step].append((number, event))
            if isinstance(event, events.ProbeOpened):
                labels.setdefault(event.probe, event.label)
            if isinstance(event, events.StepLoaded):
                self._loaded.setdefault((event.probe, event.step), event)
        self._names = dict(zip(labels, probe_names(labels.values()), strict=True))

    def id_of(self, event: LogEvent | ProbeEvent | None) -> str | None:
        """The row that an event belongs to; its probe's, if the step's first event is lost."""
        if not isinstance(event, ProbeEvent) or event.probe not in self._names:
            return None
        name = self._names[event.probe]
        if isinstance(event, (events.RecordSkipped, events.StepLoaded)):
            return record_id(name, event)
        loaded = self._loaded.get((event.probe, event.step)) if isinstance(event, StepEvent) else None
        return record_id(name, loaded) if loaded else name

    def row_lines(self) -> dict[str, int]:
        """Where each row starts."""
        starts: dict[str, int] = {}
        for number, event in reversed(self.events):
            if isinstance(event, events.RunOpened):
                starts |= dict.fromkeys(RUN_ROWS, number)
            elif row_id := self.id_of(event):
                starts[row_id] = number
        return starts


def _unless(holds: object, line: int | None, row_id: str | None, message: str) -> Fault | None:
    return None if holds else (line, row_id, message)


def _tag(kind: type[events.Event]) -> str:
    return str(kind.__struct_config__.tag)


def _readable(log: _IndexedLog) -> CheckResults:
    yield _unless(log.lines, None, None, "the file is empty")
    for line in log.lines:
        yield _unless(line.event, line.number, None, f"the line {masked_text(line.problem)[:200]}")


def _run_closure(log: _IndexedLog) -> CheckResults:
    opened = log.lines and isinstance(log.lines[0].event, events.RunOpened)
    yield _unless(opened, 1 if log.lines else None, None, "the first line does not open a run")
    ended = False
    for line in log.lines:
        event = line.event
        moved = "out of order: a line was moved, repeated or removed"
        yield _unless(line.in_turn, line.number, log.id_of(event), moved)
        if isinstance(event, events.RunFailed):
            ended = True
            yield line.number, None, f"the run failed in the {event.actor}"
        elif isinstance(event, events.RunClosed):
            ended = True
            edited = "the closing digest does not match the lines before it"
            yield _unless(event.sha256 == line.sha256_before, line.number, None, edited)
            miscounted = f"the run closes with {counted(event.probes, 'probe')}, and the log has {len(log.probes)}"
            yield _unless(event.probes == len(log.probes), line.number, None, miscounted)
            yield _unless(not line.data.endswith(b"\r\n"), line.number, None, "the line ending was changed to CRLF")
    yield _unless(ended, None, None, "the run is never closed: the closing line and its digest are missing")


def _closure(log: _IndexedLog) -> CheckResults:
    yield from _run_closure(log)
    for probe, segment in log.probes.items():
        start, name = segment[0][0], log.id_of(segment[0][1])
        kinds = {type(event) for _, event in segment}
        yield _unless(events.ProbeOpened in kinds, start, name, f"probe {probe} is never opened")
        yield _unless(events.ProbeClosed in kinds, start, name, "the probe is never closed")
        steps = len({event.step for _, event in segment if isinstance(event, StepEvent)})
        for number, event in segment:
            if isinstance(event, events.ProbeClosed):
                miscounted = f"the probe closes with {counted(event.steps, 'step')}, and the log has {steps}"
                yield _unless(event.steps == steps, number, name, miscounted)
    for step in log.steps.values():
        start, first = step[0]
        missing = [_tag(stage) for stage in STAGES if not any(type(event) is stage for _, event in step)]
        yield _unless(not missing, start, log.id_of(first), f"the step lacks {', '.join(missing)}")


def _pairing(log: _IndexedLog) -> CheckResults:
    paired = False
    for step in log.steps.values():
        calls = [number for number, event in step if isinstance(event, events.CallTranslated)]
        answers = [number for number, event in step if isinstance(event, events.CallAnswered)]
        if not calls and not answers:
            continue
        paired = True
        start, row_id = min(calls + answers), log.id_of(step[0][1])
        if (len(calls), len(answers)) == (1, 1):
            yield _unless(calls[0] < answers[0], start, row_id, "the answer comes before its call")
        else:
            yield start, row_id, f"{counted(len(calls), 'call')} and {counted(len(answers), 'answer')}"
    yield _unless(paired, None, None, "the log has no steps to check: it holds no call")


def _no_duplicates(log: _IndexedLog) -> CheckResults:
    seen: dict[Hashable, int] = {}
    for number, event in log.events:
        row_id = log.id_of(event)
        keys: list[tuple[object, ...]] = []
        if not isinstance(event, events.RecordSkipped):
            keys.append((_tag(type(event)), getattr(event, "probe", None), getattr(event, "step", None)))
        if row_id and isinstance(event, (events.RecordSkipped, events.StepLoaded)):
            keys.append(("row id", row_id))
        if isinstance(event, ProbeEvent):
            keys.append(("sequence number", event.probe, event.seq))
        repeated = [key for key in keys if seen.setdefault(key, number) != number]
        yield (number, row_id, f"repeats the {repeated[0][0]} of line {seen[repeated[0]]}") if repeated else None


def _kept(written: Json, rewritten: Json) -> bool:
    """Members may be gained, since a later release adds some with defaults."""
    if type(written) is dict and type(rewritten) is dict:
        return all(name in rewritten and _kept(member, rewritten[name]) for name, member in written.items())
    if type(written) is list and type(rewritten) is list:
        return len(written) == len(rewritten) and all(map(_kept, written, rewritten))
    return same(written, rewritten)


def _survives(line: LogLine) -> bool:
    try:
        written, rewritten = line.data.decode().strip(), dumps(line.event)
        return written == rewritten or _kept(loads(written), loads(rewritten))
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return False


def _stable(log: _IndexedLog) -> CheckResults:
    for line in log.lines:
        if line.event:
            changed = "the event changes when it is read and written again"
            yield _unless(_survives(line), line.number, log.id_of(line.event), changed)


def _expected(log: _IndexedLog, ids: Iterable[str]) -> CheckResults:
    rows = log.row_lines()
    return (_unless(row_id in rows, None, row_id, "the log has no such row") for row_id in set(ids))


def _forbidden(log: _IndexedLog, ids: Iterable[str]) -> CheckResults:
    rows = log.row_lines()
    return (_unless(row_id not in rows, rows.get(row_id), row_id, "the log has this row") for row_id in set(ids))


def judge_log(
    lines: Sequence[LogLine], checks: Sequence[LogCheckName], expected: Iterable[str], forbidden: Iterable[str]
) -> LogCheck:
    """Whichever checks are named, each line must be readable."""
    table: dict[LogCheckName | Literal["readable"], Callable[[_IndexedLog], CheckResults]] = {
        "readable": _readable,
        "closure": _closure,
        "pairing": _pairing,
        "no-duplicates": _no_duplicates,
        "stable": _stable,
        "expected": lambda log: _expected(log, expected),
        "forbidden": lambda log: _forbidden(log, forbidden),
    }
    log = _IndexedLog(lines)
    looks = [
        (name, fault) for name, check in table.items() if name == "readable" or name in checks for fault in check(log)
    ]
    findings = sorted(
        (LogFinding(name, *fault) for name, fault in looks if fault),
        key=lambda finding: (finding.check, finding.line or 0, id_order(finding.id or ""), finding.message),
    )
    return LogCheck(LOG_CHECK_FORMAT, LOG_CHECK_VERSION, not findings, tuple(checks), len(looks), tuple(findings))
