"""Jobs that read what an earlier run stored, and nothing else: its event log, its report or its verdict."""

from collections.abc import Callable, Iterable
from io import BytesIO
from typing import TypeVar

import msgspec

from truetwin.bus.log import LogReader, scan_log
from truetwin.comparison.context import RunContext
from truetwin.comparison.findings import shown
from truetwin.comparison.recompute import recompute as recompute_segment
from truetwin.errors import InputError
from truetwin.files import StrPath, decoded_text, reading
from truetwin.messages.base import Heading
from truetwin.messages.events import LOG_FORMAT, Event, ProbeOpened
from truetwin.messages.gate import VERDICT_FORMAT, VERDICT_VERSION, Verdict
from truetwin.messages.report import REPORT_FORMAT, REPORT_VERSION, ChangedStep, Recomputation, Report
from truetwin.messages.results import CHECK_NAMES, LogCheck, LogCheckName, LogDiff
from truetwin.reports.fold import fold_probe, merge, step_result
from truetwin.reports.log_checks import judge_log
from truetwin.reports.log_rows import LogRow, diff_rows, rows_of

Stored = TypeVar("Stored")

_LOG_HEAD = 200
"""In bytes. A log names its format at the start of its first line."""


def replay(log: StrPath, *, on_event: Callable[[Event], None] | None = None) -> Report:
    """The report of a logged run, from the log alone. `on_event` is called with each event of its probes."""
    with reading(log) as file:
        return _replayed(LogReader(log, file), on_event)


def _replayed(reader: LogReader, on_event: Callable[[Event], None] | None) -> Report:
    probes = []
    for segment in reader.segments():
        probes.append(fold_probe(segment))
        if on_event:
            for event in segment:
                on_event(event)
    return merge(reader.opened, probes)


def load_report(path: StrPath) -> Report:
    """From a log, or from what `--json` printed."""
    with reading(path) as file:
        data = file.read()
    if LOG_FORMAT.encode() in data[:_LOG_HEAD]:
        return _replayed(LogReader(path, BytesIO(data)), None)
    wanted = "the output of --json, or a file that --log wrote"
    return _decoded(path, data, Report, REPORT_FORMAT, REPORT_VERSION, wanted)


def load_verdict(path: StrPath) -> Verdict:
    with reading(path) as file:
        return _decoded(path, file.read(), Verdict, VERDICT_FORMAT, VERDICT_VERSION, "a file that `gate -o` wrote")


def recompute(log: StrPath) -> Recomputation:
    """Run the id mapper and the differ again over a logged run, and list the steps whose verdict changes."""
    checked, changed = 0, []
    with reading(log) as file:
        reader = LogReader(log, file)
        # A log is checked only at its end, and a damaged one must be refused before the rules run on it.
        segments = list(reader.segments())
    context = RunContext(reader.opened)
    for segment in segments:
        assert isinstance(segment[0], ProbeOpened)
        for logged, fresh in recompute_segment(context, segment):
            before, after = step_result(logged), step_result(fresh) if fresh else None
            checked += 1
            if after is None or (before.categories, before.differences) != (after.categories, after.differences):
                changed.append(ChangedStep(segment[0].label, before, after))
    return Recomputation(checked, tuple(changed))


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


def _decoded(path: StrPath, data: bytes, kind: type[Stored], format: str, version: int, wanted: str) -> Stored:
    noun = format.removeprefix("truetwin-")
    try:
        text = decoded_text(data)
        heading = msgspec.json.decode(text, type=Heading)
        if heading.format != format:
            raise InputError(f"{path}: is no {noun}. Give {wanted}.")
        if heading.version > version:
            raise InputError(f"{path}: is a version {heading.version} {noun}, newer than this truetwin. Upgrade it.")
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: is no whole {noun} ({error}). Give {wanted}.") from None
