"""A report for the terminal. Without `verbose` it fits one screen."""

import re
from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from truetwin.messages.report import ProbeReport, Recomputation, Report, StepResult
from truetwin.messages.verdicts import Difference
from truetwin.reports.lines import BLANK, heading, line, table
from truetwin.reports.words import counted, percent, place_of, sides_of

WORST_TOOLS = 5
DIFFERENCE_GROUPS = 6
WARNINGS = 3

_INDEX = re.compile(r"/\d+(?=/|$)")
_KINDS = {
    "learned": "learned environment",
    "replay": "replay of the capture",
    "recording": "second recording",
    "supplied": "supplied environment",
}


def report_lines(report: Report, verbose: bool) -> Iterator[Text]:
    environment = report.environment
    probes = counted(report.summary.probes, "probe")
    about = f": {_KINDS[environment.kind]}, {probes}, {report.rules.name} rules"
    yield line((environment.name, "bold"), about)
    yield BLANK
    yield from _summary(report)
    yield from _warnings(report, verbose)
    yield from _worst_tools(report, verbose)
    yield from _difference_groups(report, verbose)
    for probe in report.probes if verbose else ():
        yield from _steps(probe)


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common() if count)


def _summary(report: Report) -> Iterator[Text]:
    summary, accepted = report.summary, report.summary.normalised
    results = [result for probe in report.probes for result in probe.results]
    if summary.steps:
        loosely = percent(sum(result.equal_ignoring_order for result in results), summary.steps)
        yield line(
            "Agreement    ",
            (percent(summary.equal, summary.steps), "bold green" if summary.equal == summary.steps else "bold yellow"),
            f" ({summary.equal:,} of {counted(summary.steps, 'step')}); {loosely} ignoring order",
        )
    else:
        yield line(("Nothing was compared", "bold red"), ": no probe has a recorded call with an answer.")
    reasons = Counter(str(record.reason) for probe in report.probes for record in probe.unobserved)
    yield line("Uncompared   ", f"{counted(summary.unobserved, 'record')}: {_tally(reasons)}" if reasons else "none")
    by_status = {"with a body over 256 KiB": accepted.large_bodies, "with no recorded body": accepted.unobserved_bodies}
    rows = {
        "Status only": Counter(by_status),
        "Redacted": Counter({"values, not compared": summary.accepted.get("redacted", 0)}),
        "Accepted": Counter(
            {
                rule: count
                for rule, count in summary.accepted.items()
                if not rule.endswith("-body") and rule != "redacted"
            }
        ),
        "Answered by": Counter(
            "inference" if it.inferred else str(it.source) for it in results if it.source in ("state", "recording")
        ),
        "Differing": Counter({str(category): steps for category, steps in summary.categories.items()}),
    }
    for title, counts in rows.items():
        if counts.total():
            yield line(f"{title:13}", _tally(counts))
    if summary.unmatched_rules:
        yield line(("Unmatched    ", "yellow"), f"rules that matched nothing: {', '.join(summary.unmatched_rules)}")
    if summary.explainable:
        yield line(
            f"{'Hint':13}",
            f"--rules extended explains the kind of difference in {counted(summary.explainable, 'step')}",
        )


def _warnings(report: Report, verbose: bool) -> Iterator[Text]:
    warnings = [*report.environment.warnings]
    warnings += [f"{probe.label}: {warning}" for probe in report.probes for warning in probe.warnings]
    for warning in warnings if verbose else warnings[:WARNINGS]:
        yield line(("Warning      ", "yellow"), warning)
    if not verbose and len(warnings) > WARNINGS:
        yield line(" " * 13, (f"and {len(warnings) - WARNINGS} more", "dim"))


def _worst_tools(report: Report, verbose: bool) -> Iterator[Text]:
    failing = [tool for tool in report.tools if tool.equal < tool.steps]
    if not failing:
        return
    shown = report.tools if verbose else sorted(failing, key=lambda tool: (tool.agreement, -tool.steps))[:WORST_TOOLS]
    yield from heading(f"Worst tools ({len(failing)} of {len(report.tools)} disagree)")
    yield from table(((percent(t.equal, t.steps), f"{t.equal}/{t.steps}", t.tool) for t in shown), ">><")


def _difference_groups(report: Report, verbose: bool) -> Iterator[Text]:
    steps: Counter[tuple[str, str, str]] = Counter()
    examples: dict[tuple[str, str, str], tuple[str, Difference]] = {}
    for probe in report.probes:
        for result in probe.results:
            tool = result.tool or f"{result.method} {result.path}"
            groups = {(tool, _INDEX.sub("/*", place_of(it)), str(it.category)): it for it in result.differences}
            steps.update(groups.keys())
            for group, found in groups.items():
                examples.setdefault(group, (f"{probe.label} #{result.ordinal}", found))
    if not steps:
        return
    yield from heading("Differences by tool and field, in steps")
    shown = steps.most_common(None if verbose else DIFFERENCE_GROUPS)
    for group, count in shown:
        tool, field, category = group
        where, example = examples[group]
        yield line(f"{count:5}  {tool}  ", (field + "  " if field else "", "cyan"), (category, "yellow"))
        yield line("       ", (f"{where}: {sides_of(example)}", "dim"))
    if len(shown) < len(steps):
        yield line("       ", (f"and {len(steps) - len(shown):,} more; --verbose lists every step", "dim"))


def _verdict(result: StepResult) -> str:
    return ", ".join(result.categories) or "agrees"


def _source(result: StepResult) -> str:
    note = "inferred" if result.inferred else result.source_reason
    return f"{result.source} ({note})" if note else result.source or ""


def _steps(probe: ProbeReport) -> Iterator[Text]:
    yield from heading(f"{probe.label}: {probe.equal} of {counted(probe.steps, 'step')} agree")
    for result in probe.results:
        statuses = f"{result.live_status or '-'} / {result.env_status or '-'}"
        yield line(
            ("  ok      ", "green") if result.equal else ("  differs ", "red"),
            f"#{result.ordinal} {result.method} {result.path}  ",
            (f"{statuses}  {_source(result)}".rstrip(), "dim"),
        )
        for found in result.differences:
            yield line(" " * 12, (found.category, "yellow"), f" {place_of(found)}".rstrip(), f": {sides_of(found)}")
        if result.nearest_tool:
            yield line(" " * 12, (f"nearest: {result.nearest_tool}", "dim"))
        for it in result.accepted:
            values = f": {it.live} = {it.env}" if it.live else ""
            learned = "" if it.learned_at is None else f", learned at #{it.learned_at}"
            yield line(" " * 12, (f"accepted {place_of(it)}{values} ({it.rule}{learned})", "dim"))
        if result.differences_omitted:
            yield line(" " * 12, (f"and {result.differences_omitted:,} more", "dim"))
        if result.ignored_query:
            yield line(" " * 12, (f"query names not taken: {', '.join(result.ignored_query)}", "dim"))
    for record in probe.unobserved:
        yield line(("  skipped ", "dim"), f"#{record.ordinal} {record.reason}")


def recomputation_lines(recomputed: Recomputation) -> Iterator[Text]:
    checked = counted(recomputed.steps_checked, "step")
    if not recomputed.changed:
        yield line(f"Recomputed {checked}: no verdict changed.")
        return
    yield line(f"Recomputed {checked}: ", (f"{len(recomputed.changed):,} changed", "bold yellow"))
    for change in recomputed.changed:
        before, after = change.before, change.after
        yield line(f"  {change.probe} #{before.ordinal} {before.method} {before.path}")
        if after is None:
            yield line("    would now be translated differently; the rest of this probe needs a new run")
        else:
            yield line(f"    was: {_verdict(before)}; now: {_verdict(after)}")
