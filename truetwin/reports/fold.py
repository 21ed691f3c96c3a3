"""The report as a fold over the events. A live run and a replay both come through here, and read nothing else."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import astuple, replace

from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.events import EnvironmentInfo, ProbeEvent, ProbeOpened, RecordSkipped, RunOpened, StepCompared
from truetwin.messages.report import (
    REPORT_FORMAT,
    REPORT_VERSION,
    Cause,
    ProbeReport,
    Report,
    StepResult,
    Summary,
    ToolReport,
    Unobserved,
)
from truetwin.messages.steps import Compared, finished_steps
from truetwin.messages.verdicts import CATEGORIES, Difference, Normalised
from truetwin.reports.causes import cause_of, lost_write_cause, merged, ranked, reason_of
from truetwin.reports.consequences import Consequences, Root
from truetwin.reports.words import described, is_guess, per_mille, step_id
from truetwin.values.secrets import masked_text, unmatched_in_all, without_unmatched


def agreement(equal: int, steps: int) -> float | None:
    return per_mille(equal, steps) / 1000 if steps else None


def _summed(counters: Iterable[Normalised]) -> Normalised:
    return Normalised(*map(sum, zip(*map(astuple, counters), strict=True)))


def _masked(found: Difference) -> Difference:
    """An environment's reason for a refusal may quote the call."""
    return replace(found, env=masked_text(found.env)) if found.category == "refused" and found.env else found


def step_result(step: Compared) -> StepResult:
    exchange, outcome, verdict = step.loaded.exchange, step.answered.outcome, step.compared
    answer = outcome if isinstance(outcome, Answer) else None
    recorded = exchange.response.status if exchange.response else None
    answered = answer.response.status if answer else None
    live_status, env_status = (None, recorded) if step.loaded.only_in_other else (recorded, answered)
    nearest = outcome.message if isinstance(outcome, Refusal) and outcome.category == "no-tool" else None
    return StepResult(
        ordinal=exchange.ordinal,
        method=exchange.request.method,
        path=exchange.request.path,
        query=exchange.request.query and masked_text(f"?{exchange.request.query}")[1:],
        live_status=live_status,
        tool=step.answered.tool,
        env_status=env_status,
        equal=not verdict.categories,
        equal_ignoring_order=verdict.categories in ((), ("order",)),
        categories=verdict.categories,
        differences=tuple(map(_masked, verdict.differences)),
        differences_total=verdict.total,
        differences_omitted=verdict.total - len(verdict.differences),
        differences_truncated=verdict.total > len(verdict.differences),
        ignored_query=step.answered.ignored_query,
        source=answer.source if answer else None,
        source_reason=answer.reason if answer else None,
        inferred=bool(answer and answer.inferred),
        nearest_tool=nearest or None,
        accepted=verdict.acceptances,
        only_in_other=step.loaded.only_in_other,
        guessed=answer.guessed if answer else (),
        overrides=outcome.overrides,
    )


class _ProbeCauses:
    """Gives each differing step of one probe its cause."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._consequences = Consequences()
        self._own: list[Cause] = []
        self._following: Counter[str] = Counter()
        self._lost: dict[str, Cause] = {}

    def note_lost_write(self, ordinal: int, method: str, path: str) -> None:
        cause = lost_write_cause(method, path)
        self._lost[cause.title] = cause
        self._consequences.note_lost_write(path, Root(ordinal, cause.title))

    def of(self, step: Compared, result: StepResult) -> StepResult:
        reason = reason_of(step, result)
        if result.source == "state":
            result = replace(
                result, wrong="guess" if all(is_guess(result, found) for found in result.differences) else "sure"
            )
        own_id = step_id(self._label, result.ordinal, result.only_in_other)
        if root := self._consequences.root_of(step, result, reason):
            if lost := self._lost.pop(root.title, None):
                self._own.append(replace(lost, example=own_id, detail=described(reason.evidence)))
            self._following[root.title] += 1
            return replace(result, cause=root.title, follows=root.ordinal)
        self._own.append(cause_of(reason, step, result, own_id))
        return replace(result, cause=reason.title)

    def merged(self) -> tuple[Cause, ...]:
        return merged(replace(cause, following=self._following.pop(cause.title, 0)) for cause in self._own)


def fold_probe(segment: Sequence[ProbeEvent]) -> ProbeReport:
    opened = segment[0]
    assert isinstance(opened, ProbeOpened)
    results, unobserved, normalised = [], [], []
    mapped = conflicts = explainable = 0
    accepted: defaultdict[str, int] = defaultdict(int)
    causes = _ProbeCauses(opened.label)
    steps = finished_steps(segment)
    for event in segment:
        if type(event) is RecordSkipped:
            unobserved.append(Unobserved(event.ordinal, event.reason))
            if event.lost_write:
                causes.note_lost_write(event.ordinal, *event.lost_write)
        elif type(event) is StepCompared:
            step = next(steps)
            mapped, conflicts = step.learned.mapped, conflicts + step.learned.conflicts
            if event.uncompared:
                unobserved.append(Unobserved(step.loaded.exchange.ordinal, event.uncompared))
                continue
            result = step_result(step)
            results.append(result if result.equal else causes.of(step, result))
            normalised.append(event.normalised)
            for rule, count in event.accepted:
                accepted[rule] += count
            explainable += event.explainable
    equal = sum(result.equal for result in results)
    return ProbeReport(
        label=opened.label,
        evidence_id=opened.evidence_id,
        sha256=opened.sha256,
        steps=len(results),
        equal=equal,
        agreement=agreement(equal, len(results)),
        agreement_ignoring_order=agreement(sum(result.equal_ignoring_order for result in results), len(results)),
        ids_mapped=mapped,
        id_conflicts=conflicts,
        normalised=_summed(normalised),
        accepted=dict(sorted(accepted.items())),
        explainable=explainable,
        results=tuple(results),
        unobserved=tuple(unobserved),
        warnings=opened.warnings,
        first_divergence=next((result.ordinal for result in results if not result.equal), None),
        causes=causes.merged(),
    )


def _tools(results: Sequence[StepResult]) -> tuple[ToolReport, ...]:
    steps = Counter(result.tool for result in results if result.tool is not None)
    equal = Counter(result.tool for result in results if result.equal)
    worst_first = sorted(steps, key=lambda tool: (equal[tool] / steps[tool], tool))
    return tuple(
        ToolReport(tool, steps[tool], equal[tool], agreement(equal[tool], steps[tool])) for tool in worst_first
    )


def _with_unmatched_paths_once(
    opened: RunOpened, probes: Sequence[ProbeReport]
) -> tuple[EnvironmentInfo, list[ProbeReport]]:
    """A `--redact` path need not match in every recording, so it is warned of only if it matches in none."""
    info = opened.environment
    captures = [] if info.kind == "recording" else [info.warnings]
    unmatched = unmatched_in_all((*captures, *(probe.warnings for probe in probes)))
    info = replace(info, warnings=(*unmatched, *without_unmatched(info.warnings)))
    return info, [replace(probe, warnings=without_unmatched(probe.warnings)) for probe in probes]


def merge(opened: RunOpened, probes: Sequence[ProbeReport]) -> Report:
    results = [result for probe in probes for result in probe.results]
    equal = sum(probe.equal for probe in probes)
    categories = Counter(category for result in results for category in result.categories)
    accepted: Counter[str] = Counter()
    for probe in probes:
        accepted.update(probe.accepted)
    rules = opened.rules
    named = {"ignore": rules.ignore, "unordered": rules.unordered, "header": rules.headers}
    named |= {"id": rules.ids, "clock": rules.clocks, "literal": rules.literals}
    environment, probes = _with_unmatched_paths_once(opened, probes)
    summary = Summary(
        probes=len(probes),
        steps=len(results),
        equal=equal,
        agreement=agreement(equal, len(results)),
        agreement_ignoring_order=agreement(sum(result.equal_ignoring_order for result in results), len(results)),
        unobserved=sum(len(probe.unobserved) for probe in probes),
        categories={category: categories[category] for category in CATEGORIES},
        normalised=_summed(probe.normalised for probe in probes),
        accepted={rule: count for rule, count in sorted(accepted.items()) if not rule.startswith("header ")},
        unmatched_rules=tuple(
            f"{kind} {text}" for kind, texts in named.items() for text in texts if f"{kind} {text}" not in accepted
        ),
        explainable=sum(probe.explainable for probe in probes),
    )
    return Report(
        format=REPORT_FORMAT,
        version=REPORT_VERSION,
        status="complete",
        rules=opened.rules,
        environment=environment,
        summary=summary,
        tools=_tools(results),
        probes=tuple(probes),
        causes=ranked(opened, probes),
    )
