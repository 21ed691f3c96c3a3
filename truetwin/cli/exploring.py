"""`explore`."""

import shlex
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.output import CHECK_FAILED, INTERRUPTED, show
from truetwin.reports.terminal.lines import line
from truetwin.reports.words import counted, percent
from truetwin.values.names import some

if TYPE_CHECKING:
    from truetwin.messages.exploring import Exploration, Progress

_ENDINGS = {
    "max-calls": "the calls are spent",
    "max-time": "the time is up",
    "no-surprises": "the twin foresaw every answer of a round",
    "no-experiments": "nothing is left to ask",
    "interrupted": "interrupted",
    "unauthorised": "the server answered 401 again and again. Give credentials with --header",
    "failing": "the server failed again and again. See its log",
    "throttled": "the server asked for fewer calls. Try later, or with a lower --rate",
}
_TROUBLES = ("unauthorised", "failing", "throttled")
_LISTED = 8


def _plan(result: "Exploration") -> Iterator[str]:
    allowed = [call for call in result.plan if not call.objection]
    yield f"Would call, at {result.url}:" if allowed else "Would call nothing."
    yield from (f"  {call.effect:<6}  {call.call}{'  (a guess)' * (call.source == 'guessed')}" for call in allowed)
    kept_back = [call for call in result.plan if call.objection and call.source != "guessed"]
    if kept_back:
        yield "Would not call:"
    yield from (f"  {call.call}: {call.objection}" for call in kept_back)


def _summary(result: "Exploration", probes_to: Path | None, schema: str | None) -> Iterator[str]:
    progress = result.progress
    ending, spare = _ENDINGS[str(result.ending)], progress.max_calls - progress.calls
    if result.ending == "max-calls" and spare > 0:
        ending = f"the other {spare} of --max-calls went unused: they were kept for cleaning up and for probes"
    yield f"{counted(progress.calls, 'call')} sent to {result.url}; {ending}."
    yield f"{progress.tools_covered} of {counted(progress.tools, 'tool')} succeeded."
    if not result.output:
        yield "No capture was written."
    if kept_back := sum(bool(call.objection) and call.source != "guessed" for call in result.plan):
        yield f"{counted(kept_back, 'other')} may not be called: --dry-run says why."
    if progress.predicted:
        foreseen = f"{progress.agreed} of {counted(progress.predicted, 'ordinary call')}"
        yield f"Estimate: {percent(progress.agreed, progress.predicted)}. The twin foresaw {foreseen} to those tools."
    if result.unexplained:
        yield "Still unexplained:"
    for cause in result.unexplained[:_LISTED]:
        yield f"  {cause.title} ({counted(cause.steps, 'call')}){f': {cause.mend}' if cause.mend else ''}"
    if more := result.unexplained[_LISTED:]:
        yield f"  and {len(more)} more"
    for probe in result.probes:
        shrunk = f", shrunk from {probe.shrunk_from}" if probe.shrunk_from else ""
        yield f"{probe.file}: {probe.equal} of {counted(probe.steps, 'step')} agree{shrunk}"
    left = defaultdict(list)
    for leftover in result.leftovers:
        left[leftover.kind, leftover.reason].append(leftover.key or f"one by {leftover.made_by}")
    if left:
        yield "Left on the server:"
    yield from (f"  {kind} {some(keys, len(keys))}: {reason}" for (kind, reason), keys in left.items())
    yield from (f"Warning: {warning}" for warning in result.warnings)
    if result.output and progress.tools_covered:
        command = ["compare", result.output, "--probe", str(probes_to)] if result.probes else ["serve", result.output]
        yield f"Next: truetwin {shlex.join([*command, '--schema', schema] if schema else command)}"


@contextmanager
def _progress_bar() -> Iterator[Callable[["Progress"], None]]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda progress: None
        return
    from rich import console, progress

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TextColumn("calls, {task.description}")
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("")

        def draw(now: "Progress") -> None:
            estimate = f", estimate {percent(now.agreed, now.predicted)}" if now.predicted else ""
            text = f"{now.tools_covered}/{now.tools} tools{estimate}"
            bar.update(task, completed=now.calls, total=now.max_calls, description=text)

        yield draw


@options.taking("schema", *options.COMPARING, *options.READING)
def explore(
    context: typer.Context,
    url: Annotated[str, typer.Argument(metavar="URL", help="The server's origin, with any base path.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="The capture to write.")] = None,
    recording: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="A recording of the application, to start from.")
    ] = None,
    allow_writes: Annotated[
        bool, typer.Option("--allow-writes", help="Make entities too, and change and delete those.")
    ] = False,
    reset: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND", help="A shell command that restores the data, so that any of it may be changed."
        ),
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="ROUTE", help="Call this too, though it looks dangerous; repeat for more."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="ROUTE", help="Never call this, as in '/admin' or 'DELETE /users/*'; repeat for more."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be called, and send nothing.")] = False,
    probes_to: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Record probes there too, which learning never sees.")
    ] = None,
    headers: options.GivenHeaders = None,
    max_calls: Annotated[int, typer.Option(metavar="N", help="Make no more calls than this, in all.")] = 500,
    max_time: Annotated[float | None, typer.Option(metavar="SECONDS", help="Clean up and end after so long.")] = None,
    rate: Annotated[float | None, typer.Option(metavar="N", help="Make at most so many calls a second.")] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="How long the server has for each call.")] = 30,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed and answers give the same calls.")] = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace outputs that exist.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Call a running application to write its capture, and estimate how faithful the twin is.

    Example:
      truetwin explore http://localhost:8000 --from everyday.har --allow-writes -o capture.har
    """
    with _progress_bar() as draw:
        result = truetwin.explore(
            url,
            output,
            recording=recording,
            allow_writes=allow_writes,
            reset=reset,
            include=include or (),
            exclude=exclude or (),
            dry_run=dry_run,
            probes_to=probes_to,
            headers=headers or (),
            max_calls=max_calls,
            max_time=max_time,
            rate=rate,
            timeout=timeout,
            seed=seed,
            overwrite=force,
            on_progress=draw,
            **options.keywords(context),
        )
    show(
        as_json, result, map(line, _plan(result) if dry_run else _summary(result, probes_to, context.params["schema"]))
    )
    if result.ending == "interrupted" or result.ending in _TROUBLES:
        raise typer.Exit(INTERRUPTED if result.ending == "interrupted" else CHECK_FAILED)
