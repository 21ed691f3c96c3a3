"""Commands that read an event log."""

from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.comparing import print_report
from truetwin.cli.output import CHECK_FAILED, print_json, print_lines


def replay(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="An event log that --log wrote.")],
    recompute: Annotated[
        bool,
        typer.Option("--recompute", help="Run the id mapper and the differ again, and exit 1 if a verdict changes."),
    ] = False,
    as_json: options.AsJson = False,
    verbose: options.Verbose = False,
    debug: options.Debug = False,
) -> None:
    """Print the report of a logged run again, byte for byte.

    \b
    Example:
      truetwin replay run.jsonl
    """
    if not recompute:
        print_report(truetwin.replay(log), as_json, verbose)
        return
    from truetwin.reports.terminal import recomputation_lines

    recomputed = truetwin.recompute(log)
    if as_json:
        print_json(recomputed)
    else:
        print_lines(recomputation_lines(recomputed))
    if recomputed.changed:
        raise typer.Exit(CHECK_FAILED)
