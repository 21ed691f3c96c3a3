"""The options and the ending that `compare`, `diff` and `replay` share."""

import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from truetwin.cli.help import OUTPUT
from truetwin.cli.output import CHECK_FAILED, print_json, print_lines
from truetwin.errors import InputError

if TYPE_CHECKING:
    from truetwin.messages.events import Event
    from truetwin.messages.report import Report

    Subscriber = Callable[[Event], None] | None

Html = Annotated[
    Path | None,
    typer.Option("--html", metavar="FILE", help="Write the report as one web page.", rich_help_panel=OUTPUT),
]
Junit = Annotated[
    Path | None, typer.Option("--junit", metavar="FILE", help="Write the report as JUnit XML.", rich_help_panel=OUTPUT)
]
Markdown = Annotated[
    Path | None, typer.Option("--markdown", metavar="FILE", help="Write a summary in Markdown.", rich_help_panel=OUTPUT)
]
MinAgreement = Annotated[
    float | None,
    typer.Option("--min-agreement", metavar="SHARE", help="Exit 1 below this share, or if nothing was compared."),
]
Baseline = Annotated[
    Path | None,
    typer.Option(
        "--baseline", metavar="FILE", help="Exit 1 if a step that agreed in this report or log no longer does."
    ),
]

_FORMATS = ("html", "junit", "markdown")


def refuse_report_options(context: typer.Context, flag: str) -> None:
    for name in (*_FORMATS, "min_agreement", "baseline", "log"):
        if context.params.get(name) is not None:
            raise InputError(f"{flag} makes no report and no log. Leave out --{name.replace('_', '-')}.")


def report(context: typer.Context, inputs: Iterable[Path | None], job: "Callable[..., Report]") -> None:
    """Run the job, write and print its report as the flags ask, and exit 1 if a check fails."""
    from truetwin.api.outputs import Checks, ReportFiles
    from truetwin.captures.folders import capture_files
    from truetwin.cli.progress import progress
    from truetwin.files import refuse_to_overwrite

    flags = context.params
    checks = Checks(flags["min_agreement"], flags["baseline"])
    if flags.get("log") and flags["baseline"]:
        refuse_to_overwrite(flags["log"], [flags["baseline"]])
    paths = {name: flags[name] for name in _FORMATS if flags[name] is not None}
    others = [flags.get(name) for name in ("log", "baseline", "config", "scaffold")]
    taken = capture_files(filter(None, (*inputs, *others))) if paths else []
    with ReportFiles(paths, taken) as files:
        # What a supplied environment prints must not end up in the report.
        with progress() as shown, redirect_stdout(sys.stderr):
            done = checks.applied(job(on_event=_both(shown, files.on_event)))
        files.write(done)
    if flags["as_json"]:
        print_json(done)
    else:
        from truetwin.reports.terminal.lines import BLANK, line
        from truetwin.reports.terminal.report import report_lines

        print_lines(report_lines(done, flags["verbose"]), whole=flags["verbose"])
        if flags.get("scaffold"):
            print_lines([BLANK, line(f"Wrote {flags['scaffold']}. Fill it in, and compare again with --overrides.")])
    if not all(check.passed for check in done.checks):
        raise typer.Exit(CHECK_FAILED)


def _both(first: "Subscriber", second: "Subscriber") -> "Subscriber":
    if first is None or second is None:
        return first or second

    def each(event: "Event") -> None:
        first(event)
        second(event)

    return each
