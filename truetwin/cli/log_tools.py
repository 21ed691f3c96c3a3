"""The `log` commands: judge one event log, or compare two."""

from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.help import Command, Group
from truetwin.cli.output import CHECK_FAILED, print_json, print_lines, with_exit_status

app = typer.Typer(
    cls=Group,
    help="Check an event log, or compare two.\n\nExample:\n  truetwin log check run.jsonl",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _log_and_checks(words: list[str], checks: list[str]) -> tuple[str, list[str]]:
    """An option takes one value, so the further names of `--check a b` arrive as arguments, on either side of LOG."""
    from truetwin.messages.log_evidence import CHECK_NAMES

    if len(words) > 1 and not checks:
        raise typer.BadParameter("give one log, and name checks after --check.")
    at = next((index for index, word in enumerate(words) if word not in CHECK_NAMES), 0)
    return words[at], [*checks, *words[:at], *words[at + 1 :]]


@app.command(cls=Command, context_settings={"allow_extra_args": True})
@with_exit_status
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
    debug: options.Debug = False,
) -> None:
    """Judge one log, and exit 1 if there is a finding.

    Example:
      truetwin log check run.jsonl --check closure --expected 'crud.har#3'
    """
    from truetwin.reports.terminal.outcomes import check_lines

    log, names = _log_and_checks([file, *context.args], checks or [])
    checked = truetwin.check_log(log, names or None, expected=expected or None, forbidden=forbidden or None)
    if as_json:
        print_json(checked)
    else:
        print_lines(check_lines(checked))
    if not checked.passed:
        raise typer.Exit(CHECK_FAILED)


@app.command(cls=Command)
@with_exit_status
def diff(
    wanted: Annotated[Path, typer.Argument(metavar="A", help="The log of the run to reproduce.")],
    got: Annotated[Path, typer.Argument(metavar="B", help="The log of the run that should reproduce it.")],
    as_json: options.AsJson = False,
    debug: options.Debug = False,
) -> None:
    """List where two logs diverge, and exit 1 if they do.

    Example:
      truetwin log diff before.jsonl after.jsonl
    """
    from truetwin.reports.terminal.outcomes import diff_lines

    diffed = truetwin.diff_logs(wanted, got)
    if as_json:
        print_json(diffed)
    else:
        print_lines(diff_lines(diffed))
    if not diffed.reproduced:
        raise typer.Exit(CHECK_FAILED)
