"""Jobs that read an event log and nothing else."""

from collections.abc import Callable
from io import BytesIO

from truetwin.api.stored import decode_document
from truetwin.bus.log import LogReader
from truetwin.comparison.context import RunContext
from truetwin.comparison.recompute import recompute as recompute_segment
from truetwin.files import StrPath, reading
from truetwin.messages.events import LOG_FORMAT, Event, ProbeOpened
from truetwin.messages.report import REPORT_FORMAT, REPORT_VERSION, ChangedStep, Recomputation, Report
from truetwin.reports.fold import fold_probe, merge, step_result


def replay(log: StrPath, *, on_event: Callable[[Event], None] | None = None) -> Report:
    """The report of a logged run, from the log alone. `on_event` is called with each event of its probes."""
    with reading(log) as file:
        return _replayed(LogReader(log, file), on_event)


def _replayed(reader: LogReader, on_event: Callable[[Event], None] | None) -> Report:
    probes = []
    for segment in reader.segments():
        probes.append(fold_probe(segment))
        for event in segment if on_event else ():
            on_event(event)  # type: ignore[misc]
    return merge(reader.opened, probes)


def load_report(path: StrPath) -> Report:
    """From a log, or from what `--json` printed."""
    with reading(path) as file:
        data = file.read()
    if LOG_FORMAT.encode() in data[:200]:
        return _replayed(LogReader(path, BytesIO(data)), None)
    wanted = "the output of --json, or a file that --log wrote"
    return decode_document(path, data, Report, REPORT_FORMAT, REPORT_VERSION, wanted)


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
