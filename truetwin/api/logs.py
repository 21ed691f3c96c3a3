"""Jobs that read an event log and nothing else."""

from truetwin.bus.log_reader import LogReader
from truetwin.comparison.context import RunContext
from truetwin.comparison.recompute import recompute as recompute_segment
from truetwin.files import StrPath, reading
from truetwin.messages.events import ProbeOpened
from truetwin.messages.report import ChangedStep, Recomputation, Report
from truetwin.reports.fold import fold_probe, merge, step_result


def replay(log: StrPath) -> Report:
    """The report of a logged run, from the log alone."""
    with reading(log) as file:
        reader = LogReader(log, file)
        return merge(reader.opened, [fold_probe(segment) for segment in reader.segments()])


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
