"""The log as evidence: judging one, and comparing two."""

from collections.abc import Iterable

from truetwin.bus.log import LogReader, scan_log
from truetwin.comparison.findings import shown
from truetwin.errors import InputError
from truetwin.files import StrPath, reading
from truetwin.messages.log_evidence import CHECK_NAMES, LogCheck, LogCheckName, LogDiff
from truetwin.reports.log_checks import judge_log
from truetwin.reports.log_rows import LogRow, diff_rows, rows_of


def check_log(
    log: StrPath,
    checks: Iterable[str] | None = None,
    *,
    expected: Iterable[str] | None = None,
    forbidden: Iterable[str] | None = None,
) -> LogCheck:
    """Judge a log, reading a damaged one as far as it goes.

    Without `checks`, all that need no list are run. Giving `expected` or `forbidden` row ids adds that check.
    An empty list is an error, never a pass.
    """
    lists = {"expected": _listed("expected", expected), "forbidden": _listed("forbidden", forbidden)}
    chosen = _chosen(_listed("checks", checks), lists)
    with reading(log) as file:
        lines = scan_log(log, file)
    return judge_log(lines, chosen, lists["expected"], lists["forbidden"])


def _listed(name: str, given: Iterable[str] | None) -> list[str]:
    if given is None:
        return []
    items = [given] if isinstance(given, str) else list(given)
    if not items or "" in items:
        raise InputError(f"{name}: is empty or has an empty entry, which checks nothing. Fill it in, or leave it out.")
    return items


def _chosen(named: list[str], lists: dict[str, list[str]]) -> list[LogCheckName]:
    for name in named:
        if name not in CHECK_NAMES:
            raise InputError(f"{name}: is not a check. Choose from {', '.join(CHECK_NAMES)}.")
        if name in lists and not lists[name]:
            raise InputError(f"{name}: this check needs row ids. Give each with --{name} ID.")
    base = named or [name for name in CHECK_NAMES if name not in lists]
    return [name for name in CHECK_NAMES if name in base or lists.get(name)]


def diff_logs(wanted: StrPath, got: StrPath) -> LogDiff:
    """Where the second logged run does not reproduce the first. Both logs must be whole."""
    return diff_rows(_rows(wanted), _rows(got), lambda value: shown(value, ()))


def _rows(log: StrPath) -> dict[str, LogRow]:
    with reading(log) as file:
        reader = LogReader(log, file)
        return rows_of(reader.opened, reader.segments())
