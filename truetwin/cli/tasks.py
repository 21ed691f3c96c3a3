"""`tasks check`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.help import Command, Group
from truetwin.cli.output import CHECK_FAILED, print_json, print_lines, with_exit_status
from truetwin.reports.terminal.lines import BLANK, Line, line
from truetwin.reports.words import counted

if TYPE_CHECKING:
    from truetwin.messages.tasks import TaskCheck

app = typer.Typer(
    cls=Group,
    help="Check a file of tasks.\n\nExample:\n  truetwin tasks check capture.har tasks.toml",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _lines(checks: Sequence["TaskCheck"]) -> Iterator[Line]:
    for check in checks:
        yield line(("ok      ", "green") if check.passed else ("FAILED  ", "bold red"), check.task)
        yield from (line(f"        {problem}") for problem in check.problems)
        yield from (line((f"        {guess}", "yellow")) for guess in check.guesses)
    yield BLANK
    sound = sum(check.passed for check in checks)
    yield line(f"{sound:,} of {counted(len(checks), 'task')} proven: the reference calls pass, and doing nothing fails")


@app.command(cls=Command)
@with_exit_status
def check(
    context: typer.Context,
    capture: options.Capture,
    file: Annotated[Path, typer.Argument(metavar="TASKS", help="A TOML or JSON file of tasks.")],
    also: options.Also = None,
    evidence: options.Evidence = None,
    template_rules: options.TemplateRules = None,
    overrides: options.Overrides = None,
    conservative: options.Conservative = False,
    format: options.Format = None,
    max_size: options.MaxSize = None,
    origin: options.Origin = None,
    sensitive_values: options.SensitiveValues = None,
    redact: options.Redact = None,
    keep_secrets: options.KeepSecrets = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
    debug: options.Debug = False,
) -> None:
    """Prove that each task's reference calls pass, and that doing nothing fails.

    A task for which either is not so exits 1.

    Example:
      truetwin tasks check capture.har tasks.toml
    """
    twin = truetwin.learn(capture, also=also or (), evidence=evidence, **options.keywords(context))
    checks = [task.check() for task in truetwin.load_tasks(twin, file).values()]
    if as_json:
        print_json({"passed": all(checks), "tasks": checks})
    else:
        print_lines(_lines(checks))
    if not all(checks):
        raise typer.Exit(CHECK_FAILED)
