"""What a model serves, and in plain words what to record next for the rest."""

from collections import Counter

import msgspec

from truetwin.environment.explanations import explanations
from truetwin.environment.model import Model
from truetwin.environment.plans import WritePlan
from truetwin.environment.views.base import RecordedView
from truetwin.messages.events import Advice
from truetwin.messages.state import (
    Coverage,
    ReadCoverage,
    RecordedRead,
    RecordedReason,
    ServedWrite,
    StateView,
    WithheldReason,
    WithheldWrite,
    WriteCoverage,
)
from truetwin.values.clocks import ClockFormat
from truetwin.values.jsonvalue import Json, well_formed

_READ_HINTS: dict[RecordedReason, str] = {
    "query-body": "A read by POST is replayed. Record it with each body that agents will send.",
    "method-replay": "HEAD, OPTIONS and TRACE are replayed. Record each path that agents will ask for.",
    "no-init-recording": "Record this read, with a successful answer, before the first write.",
    "body-unusable": "Record it with a JSON answer of at most 256 KiB, and keep response bodies in the capture.",
    "no-identity": "No field of the answers repeats the path's last value. Record each path that agents will ask for.",
    "path-varies": "Its answers differ by path and list no entities with ids. Record each path that agents will ask for.",
    "query-varies": "Its answers differ by query and list no entities with ids. Record one query only, or all that agents need.",
    "rendered-oversize": "Its value is over 256 KiB as JSON. Record it on less data.",
    "envelope-varies": "What surrounds the entities changes between answers. Record the same read twice, to show what is noise.",
    "fields-differ": "Its answers disagree with each other. Record all reads first, while nothing else writes.",
    "list-differs": "The same request listed other entities. Record all reads first, while nothing else writes.",
}
_WRITE_HINTS: dict[WithheldReason, str] = {
    "no-state-target": "Record a read of what this call changes: its list or its item, before the call and after it.",
    "no-call": "Record a call that succeeds.",
    "body-unusable": "Record a call whose body is a JSON object, with a recorder that keeps request bodies.",
    "no-observation": "Read the entity before the call, and again straight after it, before any other write.",
    "unexplained-change": "No rule explains {fields}. Record calls that each send one member, with a read before and after.",
    "contradicted": "Record {read} disagreed with the plan. Record the call again, with a read straight after it.",
    "side-effect": "Something else changed after this call. Read the related entities before and after each write, to find which.",
    "unconfirmed": "Record a read of the entity, and of its list, after the call.",
    "incomplete-entities": "Its answer has fields that no initial read shows. Read each entity by id before the first write.",
    "unknown-clock": "It stamps a clock, but some calls have no start or duration. Record with timings.",
}
_ACTION_HINT = "Record the action twice on one entity, with a read after each, to show whether it sets or toggles."


def _withheld(plan: WritePlan, reason: WithheldReason) -> WithheldWrite:
    fields = ", ".join(plan.unexplained_fields) or "its answer"
    hint = _WRITE_HINTS[reason].format(fields=fields, read=plan.contradicted_by)
    if reason == "unconfirmed" and plan.target.kind == "action":
        hint = _ACTION_HINT
    return WithheldWrite(plan.tool, plan.target.effect, reason, hint, plan.exemplar_ordinal, plan.contradicted_by)


def coverage_of(model: Model) -> Coverage:
    recorded = tuple(
        RecordedRead(it.tool, it.reason, _READ_HINTS[it.reason]) for it in model.views if isinstance(it, RecordedView)
    )
    reasons = Counter(str(read.reason) for read in recorded)
    return Coverage(
        ReadCoverage(len(model.views) - len(recorded), len(recorded), dict(sorted(reasons.items())), recorded),
        WriteCoverage(
            tuple(ServedWrite(plan.tool, plan.target.effect) for plan in model.writes if plan.reason is None),
            tuple(_withheld(plan, plan.reason) for plan in model.writes if plan.reason),
        ),
        tuple(map(well_formed, explanations(model))),
    )


def advice_of(model: Model) -> tuple[Advice, ...]:
    coverage = coverage_of(model)
    unserved: tuple[RecordedRead | WithheldWrite, ...] = (*coverage.reads.recorded_tools, *coverage.writes.withheld)
    return tuple(Advice(it.tool, it.reason, well_formed(it.hint)) for it in unserved)


def _plan_as_json(plan: WritePlan) -> Json:
    summary = {"tool": plan.tool, "effect": plan.target.effect, "served": plan.reason is None}
    return summary | msgspec.to_builtins(plan)


def state_view_of(model: Model) -> StateView:
    clock = None if model.write_clock is None else str(ClockFormat("T", 0, "Z").spell(model.write_clock))
    views, writes = tuple(map(msgspec.to_builtins, model.views)), tuple(map(_plan_as_json, model.writes))
    return StateView(model.timeline, clock, model.types, model.entities, model.documents, views, writes)
