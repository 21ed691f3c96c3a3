"""One probe's differ: it keeps its own copy of the id map from the events, and gives each step its verdict."""

from truetwin.comparison.context import RunContext, Sides
from truetwin.comparison.findings import Findings, normalised_of, shortened, shown
from truetwin.comparison.mapper import new_memory
from truetwin.comparison.ruleset import Walk
from truetwin.comparison.stand_ins import Recurrences
from truetwin.messages.calls import Outcome, Refusal
from truetwin.messages.events import ProbeOpened, StepCompared
from truetwin.messages.http import BODILESS_STATUSES, NO_BODY, Body, Response, canonical
from truetwin.messages.steps import Learned
from truetwin.values.jsonvalue import well_formed
from truetwin.values.secrets import masked_text

MAX_MESSAGE_UNITS = 199
_BODY_WORDS = {"none": "(no body)", "unrecorded": "(body not recorded)", "cut": "(body cut short)"}


def effective_body(method: str, response: Response) -> Body:
    """JSON null is no body, and an answer that has none by definition cannot have lost one."""
    body = NO_BODY if response.status == 304 else response.body  # A browser records its cached copy with a 304.
    if body.kind == "json":
        return NO_BODY if body.value is None else body
    bodiless = method == "HEAD" or response.status in BODILESS_STATUSES
    return NO_BODY if bodiless and not body.is_known else canonical(body, response.content_type)


def _described(body: Body) -> str | None:
    if body.kind == "bytes":
        return f"({len(body.data)} bytes)"
    return _BODY_WORDS.get(body.kind) or shown(body.content, ())


class ProbeJudge:
    def __init__(self, context: RunContext, opened: ProbeOpened) -> None:
        self._context = context
        self._memory = new_memory(context, opened)
        self._recurrences = Recurrences()

    def compare(self, step: Learned) -> StepCompared:
        self._memory.recall(step.learned.lessons, step.loaded.exchange.ordinal)
        live, outcome = step.loaded.exchange.response, step.answered.outcome
        findings = Findings()
        if live and live.ok and step.translated.unmapped and self._is_explained_by_an_unknown_id(outcome):
            findings.remark("unmapped-id", ())
        if isinstance(outcome, Refusal) and outcome.category == "request":
            self._report_lone_call(step, outcome, findings)
        elif live is None:
            return StepCompared(probe=step.probe, step=step.step, uncompared="no-response")
        elif isinstance(outcome, Refusal):
            message = shortened(masked_text(well_formed(outcome.message)), MAX_MESSAGE_UNITS)
            findings.remark(outcome.category, (), env=message if outcome.category == "refused" else None)
        else:
            self._compare_answers(step, findings)
            if outcome.request:
                self._recurrences.compare_requests(step.loaded.exchange.request, outcome.request, findings)
            self._recurrences.compare_answers(live.body, outcome.response.body, findings)
        accepted = tuple(findings.accepted.items())
        return StepCompared(
            probe=step.loaded.probe,
            step=step.loaded.step,
            categories=tuple(findings.categories),
            differences=tuple(findings.differences),
            total=findings.total,
            normalised=normalised_of(accepted),
            accepted=accepted,
            acceptances=tuple(findings.acceptances),
            explainable=findings.explainable,
        )

    def _is_explained_by_an_unknown_id(self, outcome: Outcome) -> bool:
        """An environment that has never seen a 404 refuses such a call, or replays one for another entity."""
        if isinstance(outcome, Refusal):
            return self._context.rules.name == "standard" and outcome.category == "refused" and not outcome.failed
        replays_another = outcome.source == "recording" and not outcome.same_call
        return not outcome.response.ok or (replays_another and self._context.rules.name == "standard")

    def _report_lone_call(self, step: Learned, refusal: Refusal, findings: Findings) -> None:
        request = step.loaded.exchange.request
        texts = [shortened(f"{request.method} {request.path}"), f"({refusal.message})"]
        findings.remark("request", (), *(reversed(texts) if step.loaded.only_in_other else texts))

    def _compare_answers(self, step: Learned, findings: Findings) -> None:
        sides = self._context.sides_of(step)
        assert sides is not None
        live, env, method = sides.live, sides.env, sides.live_request.method
        for mismatch in step.learned.mismatches:
            findings.add(mismatch)
        if live.status != env.status:
            findings.remark("status", (), str(live.status), str(env.status))
        walk = self._memory.walk(findings, sides)
        for name in self._context.rules.headers:
            _compare_header(name, sides, walk)
        ours, theirs = effective_body(method, live), effective_body(method, env)
        # Only the live side can excuse a body: an environment's unknown or oversize one is a difference.
        if not ours.is_known:
            findings.accept("unobserved-body")
        elif not self._memory.compares_large_bodies and ours.is_large:
            findings.accept("large-body")
        elif ours.kind == theirs.kind == "json":
            walk.compare(ours.value, theirs.value)
        else:
            as_text = self._context.rules.name == "extended" or sides.subject.hint.bare_id == () or sides.skips(())
            _compare_other_bodies(ours, theirs, walk, as_text)
        if not findings.total and ours.is_known and not self._memory.has_the_same_errors(sides):
            findings.remark("value", (), _described(ours), _described(theirs))


def _compare_header(name: str, sides: Sides, walk: Walk) -> None:
    """A repeated header is one value, joined by commas."""
    live, env = ([value for key, value in side.headers if key == name] for side in (sides.live, sides.env))
    if not live and not env:
        return
    findings = walk.findings
    findings.header = name
    findings.accepted[f"header {name}"] += 0
    if live and env:
        walk.compare(", ".join(live), ", ".join(env), (name,))
    elif live:
        findings.differ("missing-field", (name,), live=", ".join(live))
    else:
        findings.differ("extra-field", (name,), env=", ".join(env))
    findings.header = None


def _compare_other_bodies(live: Body, env: Body, walk: Walk, as_text: bool) -> None:
    """Plain text goes through the rules only `as_text`; otherwise it must be identical."""
    if live.kind == env.kind == "text" and as_text:
        walk.compare(live.text, env.text)
    elif not (env.is_known and live.data == env.data and (live.kind == "json") == (env.kind == "json")):
        ours, theirs = _described(live), _described(env)
        if ours == theirs and live.kind != env.kind:
            ours, theirs = f"{ours} as {live.kind}", f"{theirs} as {env.kind}"
        walk.findings.remark("value", (), ours, theirs)
