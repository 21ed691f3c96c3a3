"""Why a step differs, in words that group the steps which one repair would mend."""

from collections.abc import Iterable
from functools import lru_cache
from http import HTTPStatus

from msgspec.structs import replace

from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer
from truetwin.messages.events import RunOpened
from truetwin.messages.http import Request
from truetwin.messages.report import Cause, CauseKind, ProbeReport, StepResult
from truetwin.messages.steps import Compared
from truetwin.messages.verdicts import Difference
from truetwin.reports.diagnosis import NOT_IN_THE_CAPTURE, Diagnosis, advised
from truetwin.reports.words import described, is_guess, named, step_id
from truetwin.values.jsonvalue import well_formed
from truetwin.values.pointers import objects_in, tokens_of
from truetwin.values.tokens import looks_like_an_id
from truetwin.values.urls import path_of, query_pairs, segments_of

_LIST_PROBLEMS = {"length": "lists other items", "order": "lists its items in another order"}
_FIELD_PROBLEMS = {
    "value": "has another value",
    "missing-field": "is missing",
    "extra-field": "is extra",
    "clock-format": "spells its clock otherwise",
}
_MAX_ARGUMENTS = 50
_REPLAY_ADVICE = "A replay shows no write. Leave out --replay-only, or add this very call to the capture."
_LOST_WRITE_ADVICE = "Record the probe again with a recorder that keeps this body, such as `truetwin record`."


class StepReason(Frozen, frozen=True):
    kind: CauseKind
    subject: str
    problem: str
    evidence: Difference

    @property
    def title(self) -> str:
        return f"`{self.subject}` {self.problem}"


def field_of(found: Difference) -> str:
    """The last name on the way to the difference; empty for a whole body."""
    return found.header or _last_name(found.pointer)


@lru_cache(maxsize=1024)
def _last_name(pointer: str) -> str:
    return next((token for token in reversed(tokens_of(pointer)) if not looks_like_an_id(token)), "")


def tool_of(result: StepResult) -> str:
    """Its route, for a call that has no tool."""
    return result.tool or route_of(result.method, result.path)


def route_of(method: str, path: str) -> str:
    """With a `*` for each segment that looks like a value."""
    segments = ("*" if looks_like_an_id(segment) or "%" in segment else segment for segment in segments_of(path))
    return f"{method} {path_of(segments)}"


def lost_write_cause(method: str, path: str) -> Cause:
    """It is no step, so it costs only those that follow from it, and the first of them becomes its example."""
    route = route_of(method, path)
    title = f"`{route}` is skipped, since the probe lacks its body"
    return Cause(title, "skipped", route, (route,), 0, 0, "", "", _LOST_WRITE_ADVICE, remedy="record")


def reason_of(step: Compared, result: StepResult) -> StepReason:
    """What is wrong with a differing step, taken by itself."""
    tool, outcome = tool_of(result), step.answered.outcome
    found = {difference.category: difference for difference in reversed(result.differences)}
    first = result.differences[0]
    if "request" in found:
        return StepReason("request", tool, "is not called alike in both recordings", found["request"])
    if not isinstance(outcome, Answer):
        if outcome.category == "not-served":
            return StepReason("withheld", tool, "is withheld", first)
        if outcome.category == "no-tool":
            return StepReason("no-tool", tool, "is not in the capture", first)
        if outcome.failed:
            return StepReason("failed", tool, "breaks the environment", first)
        return StepReason("refused", tool, "refuses the call", first)
    if outcome.source == "recording" and not outcome.same_call:
        return StepReason("replayed", tool, "is answered by the recording of another call", first)
    if "status" in found:
        problem = f"answers {result.env_status} where the application answers {result.live_status}"
        return StepReason("status", tool, problem, found["status"])
    if outcome.source == "recording":
        return StepReason("replayed", tool, "is answered by a recording", first)
    if listed := found.get("length") or found.get("order"):
        if (result.live_status or 0) >= HTTPStatus.BAD_REQUEST:
            return StepReason("field", tool, f"answers {result.live_status} with another body", listed)
        return StepReason("list", tool, _LIST_PROBLEMS[listed.category], listed)
    if field := field_of(first):
        return StepReason("field", field, _FIELD_PROBLEMS[first.category], first)
    return StepReason("field", tool, "answers with another body", first)


def cause_of(reason: StepReason, step: Compared, result: StepResult, step_id: str) -> Cause:
    evidence = reason.evidence
    detail = f"{result.method} {result.path}" if reason.kind == "withheld" else described(evidence)
    detail = f"nearest: {result.nearest_tool}" if result.nearest_tool else detail
    is_in_body = reason.kind in ("field", "list") and not evidence.header
    return replace(
        Cause(reason.title, reason.kind, reason.subject, (tool_of(result),), 1, 0, step_id, detail),
        guesses=int(result.wrong is not None and is_guess(result, evidence)),
        sure=int(result.wrong is not None and not is_guess(result, evidence)),
        pointer=(evidence.env_pointer or evidence.pointer) if is_in_body else None,
        arguments=_names_sent(step.sent),
    )


def _names_sent(request: Request) -> tuple[str, ...]:
    names = [name for name, _ in query_pairs(request.query)]
    names += [name for _, members in objects_in(request.body.value) for name in members]
    return tuple(map(well_formed, dict.fromkeys(names)))[:_MAX_ARGUMENTS]


def merged(causes: Iterable[Cause]) -> tuple[Cause, ...]:
    """Causes of one title as one, costliest first."""
    groups: dict[str, list[Cause]] = {}
    for cause in causes:
        groups.setdefault(cause.title, []).append(cause)
    summed = (
        group[0]
        if len(group) == 1
        else replace(
            group[0],
            tools=tuple(dict.fromkeys(tool for cause in group for tool in cause.tools)),
            steps=sum(cause.steps for cause in group),
            following=sum(cause.following for cause in group),
            guesses=sum(cause.guesses for cause in group),
            sure=sum(cause.sure for cause in group),
        )
        for group in groups.values()
    )
    return tuple(sorted(summed, key=lambda cause: (-cause.steps - cause.following, cause.title)))


def ranked(opened: RunOpened, probes: Iterable[ProbeReport]) -> tuple[Cause, ...]:
    """The causes of a whole run, each with what to do about it where the log says."""
    named_probes = dict(named(probes))
    causes = merged(
        replace(cause, example=name + cause.example.removeprefix(probe.label))
        for name, probe in named_probes.items()
        for cause in probe.causes
    )
    if opened.derivations is None:
        return tuple(replace(cause, advice=cause.advice or _plain_advice(opened, cause)) for cause in causes)
    diagnosis = Diagnosis(opened.derivations, opened.advice, opened.environment.overrides is not None)

    def diagnosed(cause: Cause) -> Cause:
        if cause.kind == "skipped":
            return cause
        name = cause.example.rpartition("#")[0]
        probe = named_probes[name]
        last = [step_id(name, result.ordinal) for result in probe.results].index(cause.example)
        finding = diagnosis.of(cause, probe.results[: last + 1])
        is_the_capture = probe.sha256 == opened.environment.sha256
        return advised(cause, finding._replace(to_record=None) if is_the_capture else finding)

    return tuple(map(diagnosed, causes))


def _plain_advice(opened: RunOpened, cause: Cause) -> str | None:
    """For a replay, and for a log that says only which tools its environment withheld or replayed."""
    kind = opened.environment.kind
    if kind in ("learned", "replay") and cause.kind == "no-tool":
        return NOT_IN_THE_CAPTURE
    if kind == "replay" and cause.kind in ("replayed", "refused"):
        return _REPLAY_ADVICE
    own = (advice.text for advice in opened.advice if advice.tool == cause.subject)
    return next(own, None) if cause.kind in ("withheld", "replayed") else None
