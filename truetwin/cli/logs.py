"""`replay`, `log check` and `log diff`: the commands that read an event log."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.cli import options, reporting
from truetwin.cli.output import CHECK_FAILED, show
from truetwin.messages.results import CHECK_NAMES
from truetwin.reports.terminal.outcomes import check_lines, diff_lines
from truetwin.reports.terminal.report import recomputation_lines


@options.taking(*options.REPORTING)
def replay(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="LOG", help="An event log that --log wrote.")],
    recompute: Annotated[
        bool,
        typer.Option("--recompute", help="Run the id mapper and the differ again, and exit 1 if a verdict changes."),
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Print the report of a logged run again, byte for byte.

    Example:
      truetwin replay run.jsonl --html report.html
    """
    if not recompute:
        reporting.report(context, [file], partial(truetwin.replay, file))
        return
    reporting.refuse_report_options(context, "--recompute")
    recomputed = truetwin.recompute(file)
    show(as_json, recomputed, recomputation_lines(recomputed))
    if recomputed.changed:
        raise typer.Exit(CHECK_FAILED)


def _log_and_checks(words: list[str], checks: list[str]) -> tuple[str, list[str]]:
    """An option takes one value, so the further names of `--check a b` arrive as arguments, on either side of LOG."""
    if len(words) > 1 and not checks:
        raise typer.BadParameter("give one log, and name checks after --check.")
    at = next((index for index, word in enumerate(words) if word not in CHECK_NAMES), 0)
    return words[at], [*checks, *words[:at], *words[at + 1 :]]


@options.taking()
def check(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="LOG", help="An event log that --log wrote, whole or damaged.")],
    checks: Annotated[
        list[str] | None,
        typer.Option(
            "--check",
            metavar="NAME...",
            help="closure, pairing, no-duplicates, stable, expected or forbidden. By default, the first four.",
        ),
    ] = None,
    expected: Annotated[
        list[str] | None, typer.Option("--expected", metavar="ID", help="A row that must be there; repeat for more.")
    ] = None,
    forbidden: Annotated[
        list[str] | None, typer.Option("--forbidden", metavar="ID", help="A row that must be absent; repeat for more.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Judge one log, and exit 1 if there is a finding.

    Example:
      truetwin log check run.jsonl --check closure --expected 'crud.har#3'
    """
    log, names = _log_and_checks([file, *context.args], checks or [])
    checked = truetwin.check_log(log, names or None, expected=expected or None, forbidden=forbidden or None)
    show(as_json, checked, check_lines(checked))
    if not checked.passed:
        raise typer.Exit(CHECK_FAILED)


@options.taking()
def diff(
    wanted: Annotated[Path, typer.Argument(metavar="A", help="The log of the run to reproduce.")],
    got: Annotated[Path, typer.Argument(metavar="B", help="The log of the run that should reproduce it.")],
    as_json: options.AsJson = False,
) -> None:
    """List where two logs diverge, and exit 1 if they do.

    Example:
      truetwin log diff before.jsonl after.jsonl
    """
    diffed = truetwin.diff_logs(wanted, got)
    show(as_json, diffed, diff_lines(diffed))
    if not diffed.reproduced:
        raise typer.Exit(CHECK_FAILED)
