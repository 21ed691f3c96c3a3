"""An assertion for test suites."""

from collections.abc import Iterable
from typing import Any

from truetwin.api.comparing import compare
from truetwin.api.outputs import Checks
from truetwin.files import StrPath
from truetwin.messages.report import Report
from truetwin.reports.terminal.report import failure_lines

__all__ = ["assert_faithful"]


def assert_faithful(
    capture: StrPath | Report,
    probes: StrPath | Iterable[StrPath] = (),
    *,
    min_agreement: float | None = None,
    baseline: StrPath | Report | None = None,
    **keywords: Any,
) -> Report:
    """Compare as `truetwin.compare` does, or take a report, and raise AssertionError unless it passes.

    Every step must agree, unless `min_agreement` or `baseline` asks for less. Nothing compared never passes.
    """
    __tracebackhide__ = True
    if isinstance(capture, Report) and (probes or keywords):
        raise TypeError("a finished report takes no probes and no options of a comparison")
    checks = Checks(float(baseline is None) if min_agreement is None else min_agreement, baseline)
    report = checks.applied(capture if isinstance(capture, Report) else compare(capture, probes, **keywords))
    if not all(check.passed for check in report.checks):
        raise AssertionError("\n".join(line.plain for line in failure_lines(report)))
    return report
