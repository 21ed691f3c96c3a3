"""One probe's differ: it keeps its own copy of the id map from the events, and gives each step its verdict."""

from truetwin.comparison.context import RunContext
from truetwin.comparison.findings import Findings, shortened, shown
from truetwin.comparison.idmap import IdMap
from truetwin.comparison.standard import StandardWalk
from truetwin.comparison.walk import Walk
from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.events import StepCompared
from truetwin.messages.http import NO_BODY, Body, Response
from truetwin.messages.steps import Learned
from truetwin.values.jsonvalue import well_formed

MAX_MESSAGE_UNITS = 199
_BODILESS_STATUSES = (204, 205, 304)
_BODY_WORDS = {"none": "(no body)", "unrecorded": "(body not recorded)", "cut": "(body cut short)"}


def effective_body(method: str, response: Response) -> Body:
    """JSON null is no body, and an answer that has none by definition cannot have lost one."""
    body = response.body
    bodiless = method == "HEAD" or response.status in _BODILESS_STATUSES
    if (bodiless and not body.is_known) or (body.kind == "json" and body.value is None):
        return NO_BODY
    return body


def _described(body: Body) -> str | None:
    if body.kind == "bytes":
        return f"({len(body.data)} bytes)"
    return _BODY_WORDS.get(body.kind) or shown(body.value if body.kind == "json" else body.text, ())


class ProbeJudge:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._ids = IdMap()

    def compare(self, step: Learned) -> StepCompared:
        for pair in step.learned.pairs:
            self._ids.add(pair)
        live, outcome = step.loaded.exchange.response, step.answered.outcome
        findings = Findings()
        if isinstance(outcome, Refusal) and outcome.category == "request":
            self._report_lone_call(step, outcome, findings)
        elif live is None:
            return StepCompared(probe=step.probe, step=step.step, uncompared="no-response")
        elif isinstance(outcome, Refusal):
            message = shortened(well_formed(outcome.message), MAX_MESSAGE_UNITS)
            findings.remark(outcome.category, (), env=message if outcome.category == "refused" else None)
        else:
            self._compare_answers(step, live, outcome, findings)
        return StepCompared(
            probe=step.probe,
            step=step.step,
            categories=tuple(findings.categories),
            differences=tuple(findings.differences),
            total=findings.total,
            normalised=findings.normalised,
        )

    def _report_lone_call(self, step: Learned, refusal: Refusal, findings: Findings) -> None:
        request = step.loaded.exchange.request
        sides = [shortened(f"{request.method} {request.path}"), f"({refusal.message})"]
        findings.remark("request", (), *(reversed(sides) if step.loaded.only_in_other else sides))

    def _compare_answers(self, step: Learned, live: Response, answer: Answer, findings: Findings) -> None:
        env = answer.response
        for mismatch in step.learned.mismatches:
            findings.add(mismatch)
        if step.translated.unmapped and live.ok and not env.ok:
            findings.remark("unmapped-id", ())
        if live.status != env.status:
            findings.remark("status", (), str(live.status), str(env.status))
        method = step.loaded.exchange.request.method
        ours, theirs = effective_body(method, live), effective_body(method, env)
        # Only the live side can excuse a body: an environment's unknown or oversize one is a difference.
        if not ours.is_known:
            findings.accept("unobserved_bodies")
        elif ours.is_large:
            findings.accept("large_bodies")
        else:
            subject = self._context.subject_of(step)
            walk = StandardWalk(findings, self._ids, subject, (ours.value, theirs.value))
            _compare_bodies(ours, theirs, walk, subject.hint.bare_id == ())


def _compare_bodies(live: Body, env: Body, walk: Walk, is_bare_id: bool) -> None:
    if live.kind == env.kind == "json":
        walk.compare(live.value, env.value)
    elif live.kind == env.kind == "text" and is_bare_id:
        walk.compare(live.text, env.text)
    elif not (env.is_known and live.data == env.data and (live.kind == "json") == (env.kind == "json")):
        walk.findings.remark("value", (), _described(live), _described(env))
