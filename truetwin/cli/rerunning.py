"""`rerun`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.output import CHECK_FAILED, show
from truetwin.messages.events import RuleSet
from truetwin.messages.results import Rerun
from truetwin.reports.terminal.lines import line
from truetwin.reports.words import counted

_REASONS = {
    "request-body-unrecorded": "the body was not recorded",
    "holds-a-redacted-value": "a value was redacted",
    "credential-not-issued": "the server did not issue a credential that it sends",
    "id-not-learned": "it writes by an id that the server did not give, and might change another entity",
    "url-redacted": "the URL was redacted",
    "other-origin": "made to another origin",
    "after-the-end": "the probe had ended",
}
_LISTED = 8


def _rerun_lines(result: Rerun) -> Iterator[str]:
    for probe in result.probes:
        yield f"{probe.probe}: {counted(probe.sent, 'call')} sent to {result.url}, recorded in {probe.output}"
        if probe.ended:
            yield f"  Ended early: {probe.ended}. It is recorded without an answer, and was not sent again."
        for reason in dict.fromkeys(call.reason for call in probe.unsent):
            ordinals = [str(call.ordinal) for call in probe.unsent if call.reason == reason]
            listed = ", ".join(ordinals[:_LISTED]) + ", ..." * (len(ordinals) > _LISTED)
            yield f"  {counted(len(ordinals), 'call')} not sent: {_REASONS.get(reason, reason)} (record {listed})"
        if probe.hidden:
            yield f"  {counted(probe.hidden, 'call')} cannot be compared: the URL holds a secret, so it was removed"
    yield from (f"Warning: {warning}" for warning in result.warnings)
    yield f"Next: {result.next}"


@options.taking(*options.READING)
def rerun(
    context: typer.Context,
    probe: Annotated[Path, typer.Argument(metavar="PROBE", help="A recording of calls, or a folder of them.")],
    url: Annotated[str, typer.Argument(metavar="URL", help="The server's origin, with any base path.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PATH", help="The HAR file to write; a folder if PROBE is one.")
    ],
    headers: options.GivenHeaders = None,
    reset: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="A shell command to run before each probe.")
    ] = None,
    allow_writes: Annotated[
        bool, typer.Option("--allow-writes", help="Send methods other than GET, HEAD and OPTIONS too.")
    ] = False,
    timeout: Annotated[
        float, typer.Option("--timeout", "--deadline", metavar="SECONDS", help="How long the server has for each call.")
    ] = 30,
    force: Annotated[bool, typer.Option("--force", help="Replace outputs that exist.")] = False,
    rules: Annotated[
        RuleSet | None,
        typer.Option(
            "--rules",
            metavar="RULES",
            help="How ids are learned and translated: standard or extended.",
            show_default="extended",
        ),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Send a probe's calls to a server, and record its answers for diff.

    Example:
      truetwin rerun probes/ http://127.0.0.1:8000 -o twins/ --allow-writes --reset ./seed.sh
    """
    result = truetwin.rerun(
        probe,
        url,
        output,
        headers=headers or (),
        reset=reset,
        allow_writes=allow_writes,
        timeout=timeout,
        overwrite=force,
        **options.keywords(context),
    )
    show(as_json, result, map(line, _rerun_lines(result)))
    if any(outcome.ended for outcome in result.probes):
        raise typer.Exit(CHECK_FAILED)
