"""The checks that CI can hold a report to."""

from fractions import Fraction

from truetwin.messages.events import Rules
from truetwin.messages.http import BODILESS_STATUSES
from truetwin.messages.report import BaselineChange, Check, Report, StepResult
from truetwin.reports.words import counted, percent, steps_by_id, verdict_of


def reaches(part: int, whole: int, minimum: float) -> bool:
    """On the exact share, so that rounding never passes a run."""
    return Fraction(part, whole) >= Fraction(str(minimum))


def _is_status_only(step: StepResult) -> bool:
    """Whether the step had a body, and all of it went uncompared."""
    whole = (found.rule for found in step.accepted if not found.pointer and not found.header)
    return any(rule in ("unobserved-body", "large-body", "redacted") or rule.startswith("ignore ") for rule in whole)


def _why_nothing_was_compared(report: Report) -> str | None:
    steps = [step for probe in report.probes for step in probe.results]
    if not steps:
        return "nothing was compared"
    with_bodies = [step for step in steps if step.method != "HEAD" and step.live_status not in BODILESS_STATUSES]
    if with_bodies and all(map(_is_status_only, with_bodies)):
        return "nothing but statuses was compared: every body is unrecorded, too large, removed or ignored"
    return None


def agreement_check(report: Report, minimum: float) -> Check:
    equal, steps, wanted = report.summary.equal, report.summary.steps, f"{minimum * 100:.10g}%"
    if reason := _why_nothing_was_compared(report):
        return Check("min-agreement", False, reason)
    passed = reaches(equal, steps, minimum)
    share = f"{percent(equal, steps)} ({equal:,} of {counted(steps, 'step')})"
    return Check("min-agreement", passed, f"agreement of {share} {'reaches' if passed else 'is below'} {wanted}")


def _change(step_id: str, step: StepResult, detail: str) -> BaselineChange:
    return BaselineChange(step_id, f"{step.method} {step.path}", detail)


def baseline_check(report: Report, baseline: Report) -> Check:
    """A step that agreed and is now gone has regressed too, or removing a probe would hide what it shows."""
    before, now = steps_by_id(baseline.probes), steps_by_id(report.probes)
    regressed, mended = [], []
    for step_id, old in before.items():
        new = now.get(step_id)
        if new is None or new.method != old.method:
            regressed += [_change(step_id, old, "is no longer compared")] if old.equal else []
        elif old.equal and not new.equal:
            regressed.append(_change(step_id, new, verdict_of(new)))
        elif new.equal and not old.equal:
            mended.append(_change(step_id, new, f"was {verdict_of(old)}"))
    message = f"{counted(len(regressed), 'step')} regressed, {len(mended):,} mended"
    reason = _why_nothing_was_compared(report)
    message = "; ".join(filter(None, (message, reason, _other_rules(baseline.rules, report.rules))))
    return Check("baseline", not (regressed or reason), message, tuple(regressed), tuple(mended))


def _other_rules(then: Rules, now: Rules) -> str | None:
    if then.name != now.name:
        return (
            f"the baseline was made under other rules ({then.name}, and this run's are {now.name}), so a change may be "
            f"the rules' own. Pass --rules {then.name}, or make a new baseline"
        )
    changed = [name for name in Rules.__struct_fields__ if getattr(then, name) != getattr(now, name)]
    return f"the baseline was made under other rules, which differ in {' and '.join(changed)}" if changed else None
