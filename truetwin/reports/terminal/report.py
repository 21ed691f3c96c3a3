"""A report for the terminal. Without `verbose` it fits one screen."""

import re
from collections import Counter
from collections.abc import Iterator

from truetwin.messages.report import Check, ProbeReport, Recomputation, Report, StepResult
from truetwin.messages.verdicts import Difference
from truetwin.reports import overview
from truetwin.reports.terminal.lines import BLANK, Line, heading, line, table
from truetwin.reports.words import (
    confidence_of,
    cost_of,
    counted,
    described,
    percent,
    place_of,
    sides_of,
    source_of,
    steps_by_id,
)
from truetwin.values.names import some

WORST_TOOLS = 5
DIFFERENCE_GROUPS = 4
CAUSES = 3
FAILURE_CAUSES = 10
CHANGES = 20
WARNINGS = 3
"""How many of each are shown, so that the whole fits one screen."""

_INDEX = re.compile(r"/\d+(?=/|$)")


def report_lines(report: Report, verbose: bool) -> Iterator[Line]:
    yield line((report.environment.name, "bold"), f": {overview.about(report)}")
    yield BLANK
    yield from _summary(report)
    yield from _warnings(report, verbose)
    yield from _causes(report, verbose)
    yield from _worst_tools(report, verbose)
    yield from _difference_groups(report, verbose)
    if verbose:
        for probe in report.probes:
            yield from _steps(probe)
    for check in report.checks:
        yield from _check(check, verbose)


def _summary(report: Report) -> Iterator[Line]:
    figure, rest = overview.agreement_in_words(report)
    summary = report.summary
    if summary.steps:
        yield line("Agreement    ", (figure, "bold green" if summary.equal == summary.steps else "bold yellow"), rest)
    else:
        yield line((figure, "bold red"), rest)
    for title, text in overview.facts(report):
        yield line((f"{title:13}", "yellow" if title == "Unmatched" else ""), text)


def _warnings(report: Report, verbose: bool) -> Iterator[Line]:
    warnings = overview.warnings(report)
    shown = warnings if verbose else warnings[:WARNINGS]
    for warning in shown:
        yield line(("Warning      ", "yellow"), warning)
    if len(shown) < len(warnings):
        yield line(" " * 13, (f"and {len(warnings) - WARNINGS} more", "dim"))


def _causes(report: Report, verbose: bool) -> Iterator[Line]:
    shown = report.causes if verbose else report.causes[:CAUSES]
    if shown:
        yield from heading(f"Top causes ({len(shown)} of {len(report.causes)}), in steps")
    for cause in shown:
        yield line(f"{cause.steps + cause.following:5}  ", (cause.title, "yellow"), f": {cost_of(cause)}")
        notes = [*cause.expressions[: None if verbose else 1], *filter(None, [cause.advice])]
        example = [f"{cause.example} {cause.detail}"] if verbose or not notes else []
        yield from (line("       ", (note, "dim")) for note in (*example, *notes))


def _check(check: Check, verbose: bool) -> Iterator[Line]:
    yield BLANK
    yield line(
        ("Passed", "bold green") if check.passed else ("Failed", "bold red"), f" --{check.name}: {check.message}"
    )
    for word, style, changes in (("regressed", "red", check.regressed), ("mended", "green", check.mended)):
        shown = changes if verbose else changes[:CHANGES]
        for change in shown:
            yield line((f"  {word:10}", style), f"{change.id} {change.call}  ", (change.detail, "dim"))
        if len(shown) < len(changes):
            yield line(" " * 12, (f"and {len(changes) - len(shown):,} more; --verbose lists them", "dim"))


def _worst_tools(report: Report, verbose: bool) -> Iterator[Line]:
    failing = [tool for tool in report.tools if tool.equal < tool.steps]
    if not failing:
        return
    shown = report.tools if verbose else sorted(failing, key=lambda tool: (tool.agreement, -tool.steps))[:WORST_TOOLS]
    yield from heading(f"Worst tools ({len(failing)} of {len(report.tools)} disagree)")
    yield from table(((percent(t.equal, t.steps), f"{t.equal}/{t.steps}", t.tool) for t in shown), ">><")


def _difference_groups(report: Report, verbose: bool) -> Iterator[Line]:
    steps: Counter[tuple[str, str, str]] = Counter()
    examples: dict[tuple[str, str, str], tuple[str, Difference]] = {}
    for probe in report.probes:
        for result in probe.results:
            tool = result.tool or f"{result.method} {result.path}"
            groups = {
                (tool, _INDEX.sub("/*", place_of(found)), str(found.category)): found for found in result.differences
            }
            steps.update(groups.keys())
            for group, found in groups.items():
                examples.setdefault(group, (f"{probe.label}#{result.ordinal}", found))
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


def _call(result: StepResult) -> str:
    return f"{result.method} {result.path}" + (f"?{result.query}" if result.query else "")


def _steps(probe: ProbeReport) -> Iterator[Line]:
    yield from heading(f"{probe.label}: {probe.equal} of {counted(probe.steps, 'step')} agree")
    for result in probe.results:
        statuses = f"{result.live_status or '-'} / {result.env_status or '-'}"
        yield line(
            ("  ok      ", "green") if result.equal else ("  differs ", "red"),
            f"#{result.ordinal} {_call(result)}  ",
            (f"{statuses}  {source_of(result)}".rstrip(), "dim"),
        )
        if result.follows is not None or result.ordinal == probe.first_divergence:
            note = "the first divergence" if result.follows is None else f"follows from #{result.follows}"
            yield line(" " * 12, (note, "dim"))
        for found in result.differences:
            confidence = confidence_of(result, found)
            text = f" {place_of(found)}".rstrip() + f": {sides_of(found)}"
            yield line(" " * 12, (found.category, "yellow"), text, (f" ({confidence})" if confidence else "", "dim"))
        if result.guessed:
            yield line(" " * 12, (f"guessed: {some(result.guessed)}", "dim"))
        if result.nearest_tool:
            yield line(" " * 12, (f"nearest: {result.nearest_tool}", "dim"))
        for accepted in result.accepted:
            values = f": {accepted.live} = {accepted.env}" if accepted.live else ""
            learned = "" if accepted.learned_at is None else f", learned at #{accepted.learned_at}"
            yield line(" " * 12, (f"accepted {place_of(accepted)}{values} ({accepted.rule}{learned})", "dim"))
        if result.differences_omitted:
            yield line(" " * 12, (f"and {result.differences_omitted:,} more", "dim"))
        if result.ignored_query:
            yield line(" " * 12, (f"query names not taken: {', '.join(result.ignored_query)}", "dim"))
    for record in probe.unobserved:
        yield line(("  skipped ", "dim"), f"#{record.ordinal} {record.reason}")


def failure_lines(report: Report) -> Iterator[Line]:
    """For an assertion: what failed first, then the causes, and each one's first step."""
    failed = [check for check in report.checks if not check.passed]
    yield line(f"{report.environment.name} is not faithful: {'; '.join(check.message for check in failed)}")
    for check in failed:
        if check.regressed:
            yield from _check(check, False)
    steps = steps_by_id(report.probes)
    for cause in report.causes[:FAILURE_CAUSES]:
        first = steps[cause.example]
        yield from heading(f"{cause.title}: {cost_of(cause)}")
        yield line(f"  {cause.example} {_call(first)}")
        yield from (line(f"    {described(found)}") for found in first.differences[:CAUSES])
        yield from (line(f"  {expression}") for expression in cause.expressions)
        if cause.advice:
            yield line(f"  {cause.advice}")
    if len(report.causes) > FAILURE_CAUSES:
        yield from heading(f"and {counted(len(report.causes) - FAILURE_CAUSES, 'more cause')}")
    yield BLANK
    yield from _summary(report)


def recomputation_lines(recomputed: Recomputation) -> Iterator[Line]:
    checked = counted(recomputed.steps_checked, "step")
    if not recomputed.changed:
        yield line(f"Recomputed {checked}: no verdict changed.")
        return
    yield line(f"Recomputed {checked}: ", (f"{len(recomputed.changed):,} changed", "bold yellow"))
    for change in recomputed.changed:
        before, after = change.before, change.after
        yield line(f"  {change.probe} #{before.ordinal} {_call(before)}")
        if after is None:
            yield line("    would now be translated differently; the rest of this probe needs a new run")
        else:
            yield line(f"    was: {_verdict(before)}; now: {_verdict(after)}")
