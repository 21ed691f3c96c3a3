"""Commands that read an event log."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.cli import options, reporting
from truetwin.cli.output import CHECK_FAILED, print_json, print_lines


def replay(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="LOG", help="An event log that --log wrote.")],
    recompute: Annotated[
        bool,
        typer.Option("--recompute", help="Run the id mapper and the differ again, and exit 1 if a verdict changes."),
    ] = False,
    html: reporting.Html = None,
    junit: reporting.Junit = None,
    markdown: reporting.Markdown = None,
    min_agreement: reporting.MinAgreement = None,
    baseline: reporting.Baseline = None,
    as_json: options.AsJson = False,
    verbose: options.Verbose = False,
    debug: options.Debug = False,
) -> None:
    """Print the report of a logged run again, byte for byte.

    Example:
      truetwin replay run.jsonl --html report.html
    """
    if not recompute:
        reporting.report(context, [file], partial(truetwin.replay, file))
        return
    from truetwin.reports.terminal.report import recomputation_lines

    reporting.refuse_report_options(context, "--recompute")
    recomputed = truetwin.recompute(file)
    if as_json:
        print_json(recomputed)
    else:
        print_lines(recomputation_lines(recomputed))
    if recomputed.changed:
        raise typer.Exit(CHECK_FAILED)
