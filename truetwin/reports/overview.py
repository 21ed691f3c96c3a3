"""What every form of a report says at its top."""

from collections import Counter
from collections.abc import Iterator

from truetwin.messages.report import Report, StepResult
from truetwin.reports.words import counted, percent, wrong_answers

NOTHING_COMPARED = "Nothing was compared"

_KINDS = {
    "learned": "learned environment",
    "replay": "replay of the capture",
    "recording": "second recording",
    "supplied": "supplied environment",
}


def about(report: Report) -> str:
    overrides = report.environment.overrides
    kind = _KINDS[report.environment.kind] + (f" with {overrides.name}" if overrides else "")
    return f"{kind}, {counted(report.summary.probes, 'probe')}, {report.rules.name} rules"


def agreement_in_words(report: Report) -> tuple[str, str]:
    """The figure, and what follows it."""
    summary = report.summary
    if not summary.steps:
        return NOTHING_COMPARED, ": no probe has a recorded call with an answer."
    loosely = percent(
        sum(result.equal_ignoring_order for probe in report.probes for result in probe.results), summary.steps
    )
    counts = f"{summary.equal:,} of {counted(summary.steps, 'step')}"
    return percent(summary.equal, summary.steps), f" ({counts}); {loosely} ignoring order"


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common() if count)


def _answerer(result: StepResult) -> str:
    return "override" if result.overrides else "inference" if result.inferred else str(result.source)


def facts(report: Report) -> Iterator[tuple[str, str]]:
    """A title and its text: what went uncompared, what was accepted, what answered and what differs."""
    summary, normalised = report.summary, report.summary.normalised
    results = [result for probe in report.probes for result in probe.results]
    reasons = Counter(str(record.reason) for probe in report.probes for record in probe.unobserved)
    yield "Uncompared", f"{counted(summary.unobserved, 'record')}: {_tally(reasons)}" if reasons else "none"
    rows = {
        "Status only": Counter(
            {
                "with a body over 256 KiB": normalised.large_bodies,
                "with no recorded body": normalised.unobserved_bodies,
            }
        ),
        "Redacted": Counter({"values, not compared": summary.accepted.get("redacted", 0)}),
        "Accepted": Counter(
            {rule: n for rule, n in summary.accepted.items() if not rule.endswith("-body") and rule != "redacted"}
        ),
        "Answered by": Counter(_answerer(result) for result in results if result.source in ("state", "recording")),
        "Differing": Counter({str(category): steps for category, steps in summary.categories.items()}),
    }
    yield from ((title, _tally(counts)) for title, counts in rows.items() if counts.total())
    wrong = Counter(result.wrong for result in results if result.follows is None)
    if text := wrong_answers(wrong["guess"], wrong["sure"]):
        yield "Confidence", text
    if summary.unmatched_rules:
        yield "Unmatched", f"rules that matched nothing: {', '.join(summary.unmatched_rules)}"
    if summary.explainable:
        yield "Hint", f"--rules extended explains the kind of difference in {counted(summary.explainable, 'step')}"


def warnings(report: Report) -> list[str]:
    return [
        *report.environment.warnings,
        *(f"{probe.label}: {text}" for probe in report.probes for text in probe.warnings),
    ]
