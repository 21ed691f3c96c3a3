"""The progress line and the ending that `compare`, `diff` and `replay` share."""

import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing, redirect_stdout
from pathlib import Path

import typer

from truetwin.cli.output import CHECK_FAILED, print_lines, show
from truetwin.errors import InputError
from truetwin.files import refuse_to_overwrite
from truetwin.messages.events import Event, ProbeClosed, StepCompared
from truetwin.messages.report import Report
from truetwin.reports.terminal.lines import BLANK, line
from truetwin.reports.terminal.report import report_lines

QUIET_SECONDS = 0.5
REDRAW_SECONDS = 0.1
_CLEAR_LINE = "\r\x1b[K"
_FORMATS = ("html", "junit", "markdown")


class _Progress:
    """A line on stderr, for a run that takes a while."""

    def __init__(self) -> None:
        self._probes = self._steps = 0
        self._due = time.monotonic() + QUIET_SECONDS
        self._is_drawn = False

    def see(self, event: Event) -> None:
        self._probes += type(event) is ProbeClosed
        self._steps += type(event) is StepCompared
        if (now := time.monotonic()) >= self._due:
            self._due, self._is_drawn = now + REDRAW_SECONDS, True
            counts = f"{self._steps:,} steps, {self._probes:,} probes"
            print(f"{_CLEAR_LINE}Compared {counts}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._is_drawn:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


def refuse_report_options(context: typer.Context, flag: str) -> None:
    for name in (*_FORMATS, "min_agreement", "baseline", "log"):
        if context.params.get(name) is not None:
            raise InputError(f"{flag} makes no report and no log. Leave out --{name.replace('_', '-')}.")


def report(context: typer.Context, inputs: Iterable[Path | None], job: Callable[..., Report]) -> None:
    """Run the job, write and print its report as the flags ask, and exit 1 if a check fails."""
    from truetwin.api.outputs import Checks, ReportFiles
    from truetwin.captures.folders import capture_files

    flags = context.params
    checks = Checks(flags["min_agreement"], flags["baseline"])
    if flags.get("log") and flags["baseline"]:
        refuse_to_overwrite(flags["log"], [flags["baseline"]])
    paths = {name: flags[name] for name in _FORMATS if flags[name] is not None}
    others = [flags.get(name) for name in ("log", "baseline", "config", "scaffold")]
    taken = capture_files(filter(None, (*inputs, *others))) if paths else []
    # What a supplied environment prints must not end up in the report.
    with ReportFiles(paths, taken) as files, closing(_Progress()) as progress, redirect_stdout(sys.stderr):
        subscribers = [files.on_event] if files.on_event else []
        if sys.stderr and sys.stderr.isatty():
            subscribers.append(progress.see)

        def on_event(event: Event) -> None:
            for subscriber in subscribers:
                subscriber(event)

        done = checks.applied(job(on_event=on_event if subscribers else None))
        files.write(done)
    show(flags["as_json"], done, report_lines(done, flags["verbose"]), whole=flags["verbose"])
    if flags.get("scaffold") and not flags["as_json"]:
        print_lines([BLANK, line(f"Wrote {flags['scaffold']}. Fill it in, and compare again with --overrides.")])
    if not all(check.passed for check in done.checks):
        raise typer.Exit(CHECK_FAILED)
