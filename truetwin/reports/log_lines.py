"""The judgement of a log, and the comparison of two, for the terminal."""

from collections.abc import Iterator

from truetwin.messages.log_evidence import LogCheck, LogDiff
from truetwin.reports.lines import Line, line, table
from truetwin.reports.words import counted


def check_lines(checked: LogCheck) -> Iterator[Line]:
    made = f"{counted(checked.checks_made, 'check')} ({', '.join(checked.checks)})"
    if checked.passed:
        yield line(("Passed", "bold green"), f": no findings in {made}.")
        return
    yield line(("Failed", "bold red"), f": {counted(len(checked.findings), 'finding')} in {made}.")
    rows = [(it.check, str(it.line or ""), it.id or "", it.message) for it in checked.findings]
    yield from table(rows, "<><<", ("check", "line", "id", "finding"))


def diff_lines(diffed: LogDiff) -> Iterator[Line]:
    rows = counted(diffed.rows, "row")
    if diffed.reproduced:
        yield line(("Reproduced", "bold green"), f": no divergence in {rows}.")
        return
    yield line(("Not reproduced", "bold red"), f": {counted(len(diffed.divergences), 'divergence')} in {rows}.")
    for it in diffed.divergences:
        yield line("  ", (it.id, "bold"), f" {it.field}: wanted {it.wanted or '(absent)'}, got {it.got or '(absent)'}")
