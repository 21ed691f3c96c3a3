"""`tasks check`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.output import CHECK_FAILED, show
from truetwin.messages.episodes import TaskCheck
from truetwin.reports.terminal.lines import BLANK, Line, line
from truetwin.reports.words import counted


def _lines(checks: Sequence[TaskCheck]) -> Iterator[Line]:
    for check in checks:
        yield line(("ok      ", "green") if check.passed else ("FAILED  ", "bold red"), check.task)
        yield from (line(f"        {problem}") for problem in check.problems)
        yield from (line((f"        {guess}", "yellow")) for guess in check.guesses)
    yield BLANK
    sound = sum(check.passed for check in checks)
    yield line(f"{sound:,} of {counted(len(checks), 'task')} proven: the reference calls pass, and doing nothing fails")


@options.taking("conservative", *options.LEARNING, *options.READING)
def check(
    context: typer.Context,
    capture: options.CapturePath,
    file: Annotated[Path, typer.Argument(metavar="TASKS", help="A TOML or JSON file of tasks.")],
    also: options.MoreCaptures = None,
    evidence: options.EvidencePath = None,
    as_json: options.AsJson = False,
) -> None:
    """Prove that each task's reference calls pass, and that doing nothing fails.

    A task for which either is not so exits 1.

    Example:
      truetwin tasks check capture.har tasks.toml
    """
    twin = truetwin.learn(capture, also=also or (), evidence=evidence, **options.keywords(context))
    checks = [task.check() for task in truetwin.load_tasks(twin, file).values()]
    show(as_json, {"passed": all(checks), "tasks": checks}, _lines(checks))
    if not all(checks):
        raise typer.Exit(CHECK_FAILED)
