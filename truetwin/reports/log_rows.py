"""A log as rows with deterministic ids, and where the rows of two logs diverge."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from msgspec.structs import asdict

from truetwin.messages.events import ProbeEvent, ProbeOpened, RecordSkipped, RunOpened, StepLoaded
from truetwin.messages.results import LOG_DIFF_FORMAT, LOG_DIFF_VERSION, Divergence, LogDiff
from truetwin.messages.steps import Compared, finished_steps
from truetwin.reports.fold import step_result
from truetwin.reports.words import probe_names, step_id
from truetwin.values.jsonvalue import Json, dumps, loads

LogRow: TypeAlias = dict[str, object]

RUN_ROWS = ("run:rules", "run:environment", "run:hints")
_RESULT_FIELDS = ("method", "path", "tool", "live_status", "env_status", "source", "categories", "differences")


def record_id(name: str, event: StepLoaded | RecordSkipped) -> str:
    if isinstance(event, RecordSkipped):
        return step_id(name, event.ordinal)
    return step_id(name, event.exchange.ordinal, event.only_in_other)


def id_order(row_id: str) -> tuple[str, str]:
    """Sorts `#9` before `#10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), row_id), row_id


def _digest(value: object) -> str:
    return hashlib.sha256(dumps(value).encode()).hexdigest()


def _step_row(step: Compared) -> LogRow:
    result, loaded, learned = step_result(step), step.loaded, step.learned
    exchange = loaded.exchange
    return {
        **{field: getattr(result, field) for field in _RESULT_FIELDS},
        "step": step.step,
        "route": step.matched.route,
        "unmapped": step.translated.unmapped,
        "ignored_query": result.ignored_query,
        "differences_total": result.differences_total,
        "normalised": step.compared.normalised,
        "accepted": step.compared.accepted,
        "acceptances": step.compared.acceptances,
        "explainable": step.compared.explainable,
        "uncompared": step.compared.uncompared,
        "record_sha256": _digest(
            (exchange.request, exchange.started, exchange.elapsed, exchange.notes, loaded.id_segments)
        ),
        "request_sha256": _digest(step.sent),
        "live_answer_sha256": _digest(exchange.response),
        "env_answer_sha256": _digest(step.answered.outcome),
        "ids_sha256": _digest((learned.lessons, learned.mapped, learned.conflicts, learned.mismatches)),
    }


def _probe_row(opened: ProbeOpened) -> LogRow:
    return {
        "position": opened.probe,
        "sha256": opened.sha256,
        "other_sha256": opened.other_sha256,
        "evidence_id": opened.evidence_id,
        "warnings": opened.warnings,
        "survey_sha256": _digest((opened.survey, opened.other_survey)),
    }


def _record_rows(segment: Sequence[ProbeEvent]) -> Iterator[tuple[StepLoaded | RecordSkipped, LogRow]]:
    for event in segment:
        if isinstance(event, RecordSkipped):
            yield event, {"uncompared": event.reason}
    for step in finished_steps(segment):
        yield step.loaded, _step_row(step)


def rows_of(opened: RunOpened, segments: Iterable[Sequence[ProbeEvent]]) -> dict[str, LogRow]:
    """Three rows for the run, one for each probe, and one for each record, compared or not."""
    hints: LogRow = {"sha256": _digest(opened.hints), "advice_sha256": _digest(opened.advice)}
    rows = dict(zip(RUN_ROWS, (asdict(opened.rules), asdict(opened.environment), hints), strict=True))
    probes = [(segment[0], list(_record_rows(segment))) for segment in segments if isinstance(segment[0], ProbeOpened)]
    for name, (probe, records) in zip(probe_names(opening.label for opening, _ in probes), probes, strict=True):
        rows[name] = _probe_row(probe)
        for event, row in records:
            row_id = record_id(name, event)
            while row_id in rows:  # Only an edited log repeats an id, and neither row may hide the other.
                row_id += "'"
            rows[row_id] = row
    return rows


def diff_rows(wanted: Mapping[str, LogRow], got: Mapping[str, LogRow], show: Callable[[Json], str | None]) -> LogDiff:
    """Values are compared whole. `show` then masks and cuts those that differ."""
    ids = sorted(wanted.keys() | got.keys(), key=id_order)
    found = []
    for row_id in ids:
        if row_id not in wanted or row_id not in got:
            left, right = (show("present") if row_id in rows else None for rows in (wanted, got))
            found.append(Divergence(row_id, "row", left, right))
            continue
        for field in sorted(wanted[row_id].keys() | got[row_id].keys()):
            values = wanted[row_id].get(field), got[row_id].get(field)
            if values[0] != values[1]:
                left, right = (show(loads(dumps(value))) for value in values)
                found.append(Divergence(row_id, field, left, right))
    return LogDiff(LOG_DIFF_FORMAT, LOG_DIFF_VERSION, not found, len(ids), tuple(found))
