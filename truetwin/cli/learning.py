"""`learn` and `tasks check`: a twin as a file, and the proof of its tasks."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.output import CHECK_FAILED, show
from truetwin.messages.episodes import TaskCheck
from truetwin.reports.terminal.lines import BLANK, Line, line
from truetwin.reports.words import counted

if TYPE_CHECKING:
    from truetwin.api.learning import TwinSummary


def _saved_lines(saved: "TwinSummary") -> Iterator[Line]:
    entities = counted(saved.entities, "entity", "entities")
    yield line((saved.file, "bold"), f": {counted(saved.tools, 'tool')}, {entities} of {counted(saved.types, 'type')}")
    yield from (line((f"warning: {warning}", "yellow")) for warning in saved.warnings)
    yield line("It holds the recorded data, without credentials. Read it before you share it.")
    if saved.overrides:
        yield line(f"It holds none of the code of {saved.overrides}. Name that file wherever you use the twin.")
    yield line(f"Next: truetwin compare {shlex.quote(saved.file)} --probe probes/")


@options.taking(*options.LEARNING, *options.READING)
def learn(
    context: typer.Context,
    capture: options.CapturePath,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The twin's file, such as app.twin.json.")
    ],
    also: options.MoreCaptures = None,
    evidence: options.EvidencePath = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a twin as a file, which other commands take in place of its capture.

    Example:
      truetwin learn capture.har -o app.twin.json
    """
    from truetwin.api.configuration import load_options
    from truetwin.api.learning import save_twin
    from truetwin.api.sources.capture import open_source

    saved = save_twin(open_source(capture, load_options(options.keywords(context)), evidence, also or ()), output)
    show(as_json, saved, _saved_lines(saved))


def _check_lines(checks: Sequence[TaskCheck]) -> Iterator[Line]:
    for check in checks:
        yield line(("ok      ", "green") if check.passed else ("FAILED  ", "bold red"), check.task)
        yield from (line(f"        {problem}") for problem in check.problems)
        yield from (line((f"        {guess}", "yellow")) for guess in check.guesses)
    yield BLANK
    sound = sum(check.passed for check in checks)
    yield line(f"{sound:,} of {counted(len(checks), 'task')} proven: the reference calls pass, and doing nothing fails")


@options.taking("conservative", *options.LEARNING, *options.READING)
def check_tasks(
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
    show(as_json, {"passed": all(checks), "tasks": checks}, _check_lines(checks))
    if not all(checks):
        raise typer.Exit(CHECK_FAILED)
