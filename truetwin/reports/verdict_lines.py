"""The gate's verdict for the terminal."""

from collections.abc import Iterator

from truetwin.messages.gate import GateCheck, Verdict
from truetwin.reports.lines import BLANK, Line, line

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
    yield line((verdict.target, "bold"), f": {candidate}, {verdict.settings.rules.name} rules")
    yield BLANK
    for check in verdict.checks:
        yield line(f"{check.name:11}", _status(check), check.summary)
        shown = check.findings if verbose else check.findings[:FINDINGS]
        yield from (line("  ", (f"survived: {it}" if check.name == "mutation" else it, "dim")) for it in shown)
        if len(shown) < len(check.findings):
            yield line("  ", (f"and {len(check.findings) - len(shown):,} more; --verbose lists them", "dim"))
    yield BLANK
    yield _conclusion(verdict)
