"""The checks that CI can hold a report to."""

from fractions import Fraction

from truetwin.messages.report import Change, Check, Report, StepResult
from truetwin.reports.step_ids import steps_by_id
from truetwin.reports.words import counted, percent, verdict_of


def reaches(part: int, whole: int, minimum: float) -> bool:
    """On the exact share, so that rounding never passes a run."""
    return Fraction(part, whole) >= Fraction(str(minimum))


def agreement_check(report: Report, minimum: float) -> Check:
    equal, steps, wanted = report.summary.equal, report.summary.steps, f"{minimum * 100:.10g}%"
    if not steps:
        return Check("min-agreement", False, "nothing was compared")
    passed = reaches(equal, steps, minimum)
    share = f"{percent(equal, steps)} ({equal:,} of {counted(steps, 'step')})"
    return Check("min-agreement", passed, f"agreement of {share} {'reaches' if passed else 'is below'} {wanted}")


def _change(step_id: str, step: StepResult, detail: str) -> Change:
    return Change(step_id, f"{step.method} {step.path}", detail)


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
    if baseline.rules != report.rules:
        message += "; the baseline was made under other rules"
    return Check("baseline", not regressed, message, tuple(regressed), tuple(mended))
