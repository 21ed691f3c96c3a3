"""A report in Markdown, short enough for a comment on a pull request.

Recorded text goes only into code spans, where it cannot link, mention or mark up, and never into a table, where a `|`
ends a cell even inside a span.
"""

import re
from collections.abc import Iterator, Sequence

from truetwin.messages.report import Cause, Check, Report, StepResult
from truetwin.reports import overview
from truetwin.reports.words import cost_of, named, percent, printable, step_id, steps_by_id
from truetwin.values.names import some

LISTED = 10
MAX_SPAN = 300


def _code(text: str) -> str:
    text = printable(text if len(text) <= MAX_SPAN else text[:MAX_SPAN] + "…")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"


def _listed(items: Sequence[str], bullet: str = "-") -> Iterator[str]:
    yield from (f"{bullet} {item}" for item in items[:LISTED])
    yield from ("", f"And {len(items) - LISTED:,} more.") if len(items) > LISTED else ()
    yield ""


def _section(title: str, items: Sequence[str], bullet: str = "-") -> Iterator[str]:
    if items:
        yield from (f"### {title}", "", *_listed(items, bullet))


def _cause(cause: Cause, example: StepResult) -> str:
    problem = cause.title.removeprefix(f"`{cause.subject}` ")
    lines = [f"**{_code(cause.subject)} {problem}**: {cost_of(cause, _code)}."]
    lines += [f"From: {_code(expression)}" for expression in cause.expressions]
    lines += [f"Next: {_code(cause.advice)}"] if cause.advice else []
    lines.append(f"Example: {_code(cause.example)} {_code(cause.detail)}")
    lines += [f"Guessed there: {_code(some(example.guessed))}"] if example.guessed else []
    return "  \n   ".join(lines)


def _check(check: Check) -> Iterator[str]:
    yield from (f"**{'Passed' if check.passed else 'Failed'}** `--{check.name}`: {check.message}.", "")
    for word, changes in (("Regressed", check.regressed), ("Mended", check.mended)):
        if changes:
            yield from _listed(
                [f"{word}: {_code(change.id)} {_code(change.call)} {_code(change.detail)}" for change in changes]
            )


def _lines(report: Report) -> Iterator[str]:
    figure, rest = overview.agreement_in_words(report)
    yield from (f"## truetwin: {_code(report.environment.name)}", "", f"{overview.about(report).capitalize()}.", "")
    yield f"- {'Agreement: ' if report.summary.steps else ''}**{figure}**{rest}"
    for title, text in overview.facts(report):
        yield f"- {title}: {_code(text) if title in ('Accepted', 'Unmatched') else text}"
    yield ""
    for check in report.checks:
        yield from _check(check)
    steps = steps_by_id(report.probes)
    yield from _section(
        "Causes, costliest first", [_cause(cause, steps[cause.example]) for cause in report.causes], "1."
    )
    failing = [tool for tool in report.tools if tool.equal < tool.steps]
    yield from _section(
        "Tools, worst first",
        [f"{_code(tool.tool)}: {percent(tool.equal, tool.steps)} of {tool.steps:,}" for tool in failing],
    )
    yield from _section(
        "Probes that differ",
        [
            f"{_code(name)}: {probe.equal:,} of {probe.steps:,} agree, first diverging at {_code(step_id(name, first))}"
            for name, probe in named(report.probes)
            if (first := probe.first_divergence) is not None
        ],
    )
    yield from _section("Warnings", [_code(warning) for warning in overview.warnings(report)])


def markdown_bytes(report: Report) -> bytes:
    return ("\n".join(_lines(report)).rstrip() + "\n").encode()
