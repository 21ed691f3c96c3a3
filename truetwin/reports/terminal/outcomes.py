"""The outcomes of `gate`, `log check` and `log diff`, for the terminal."""

from collections.abc import Iterator

from truetwin.messages.gate import GateCheck, Verdict
from truetwin.messages.results import LogCheck, LogDiff
from truetwin.reports.terminal.lines import BLANK, Line, line, table
from truetwin.reports.words import counted

FINDINGS = 8


def _status(check: GateCheck) -> tuple[str, str]:
    if check.status == "passed":
        return ("passed     ", "green") if check.verified else ("unverified ", "yellow")
    return ("FAILED     ", "bold red") if check.status == "failed" else ("not run    ", "dim")


def _conclusion(verdict: Verdict) -> Line:
    unverified = "no independent probe was replayed. Record probes of the live application, apart from the capture."
    if verdict.passed and verdict.verified:
        return line(("PASS", "bold green"), f", verified. Digest {verdict.digest[:16]}")
    if verdict.passed:
        return line(("UNVERIFIED", "bold yellow"), f" pass: {unverified}")
    failed = next((check.name for check in verdict.checks if check.status == "failed"), None)
    return line(("FAIL", "bold red"), f" at the {failed} check" if failed else f", as it is unverified: {unverified}")


def verdict_lines(verdict: Verdict, verbose: bool) -> Iterator[Line]:
    candidate = "learned environment" if verdict.candidate == "learned" else verdict.candidate
    yield line((verdict.title or verdict.target, "bold"), f": {candidate}, {verdict.settings.rules.name} rules")
    yield BLANK
    for check in verdict.checks:
        yield line(f"{check.name:11}", _status(check), check.summary)
        shown = check.findings if verbose else check.findings[:FINDINGS]
        yield from (
            line("  ", (f"survived: {finding}" if check.name == "mutation" else finding, "dim")) for finding in shown
        )
        if len(shown) < len(check.findings):
            yield line("  ", (f"and {len(check.findings) - len(shown):,} more; --verbose lists them", "dim"))
    yield BLANK
    yield _conclusion(verdict)


def check_lines(checked: LogCheck) -> Iterator[Line]:
    made = f"{counted(checked.checks_made, 'check')} ({', '.join(checked.checks)})"
    if checked.passed:
        yield line(("Passed", "bold green"), f": no findings in {made}.")
        return
    yield line(("Failed", "bold red"), f": {counted(len(checked.findings), 'finding')} in {made}.")
    rows = [(finding.check, str(finding.line or ""), finding.id or "", finding.message) for finding in checked.findings]
    yield from table(rows, "<><<", ("check", "line", "id", "finding"))


def diff_lines(diffed: LogDiff) -> Iterator[Line]:
    rows = counted(diffed.rows, "row")
    if diffed.reproduced:
        yield line(("Reproduced", "bold green"), f": no divergence in {rows}.")
        return
    yield line(("Not reproduced", "bold red"), f": {counted(len(diffed.divergences), 'divergence')} in {rows}.")
    for found in diffed.divergences:
        yield line(
            "  ",
            (found.id, "bold"),
            f" {found.field}: wanted {found.wanted or '(absent)'}, got {found.got or '(absent)'}",
        )
