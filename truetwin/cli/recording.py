"""`record` and `scrub`: the commands that write a recording without its secrets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.output import say, show
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.messages.results import RecordingSummary, Scrub
from truetwin.reports.terminal.lines import Line, line
from truetwin.reports.terminal.state_views import coverage_summary_lines
from truetwin.reports.words import counted


def _announce(record: Exchange | UnusableRecord) -> None:
    if isinstance(record, UnusableRecord):
        say(f"--- {record.method} ({record.reason})")
        return
    request, response = record.request, record.response
    is_cut = request.body.kind == "cut" or (response and response.body.kind == "cut")
    say(f"{response.status if response else '---'} {request.method} {request.target}{' (cut)' if is_cut else ''}")


def _recording_lines(summary: RecordingSummary) -> Iterator[Line]:
    held = "" if summary.exchanges is None else f" {counted(summary.exchanges, 'exchange')}"
    yield line(f"Recorded{held} in {summary.file}")
    yield from (line(f"Warning: {warning}") for warning in summary.warnings)
    if summary.coverage:
        yield from coverage_summary_lines(summary.coverage)


@options.taking(*options.SECRETS)
def record(
    context: typer.Context,
    url: Annotated[str, typer.Argument(metavar="URL", help="The running application.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The HAR file to write.")],
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND...]", help="What to run, with the proxy's address in TRUETWIN_URL."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    port: Annotated[
        int, typer.Option("--port", metavar="PORT", min=0, max=65535, help="The proxy's port; 0 takes a free one.")
    ] = 0,
    per_endpoint: Annotated[
        int | None, typer.Option(metavar="COUNT", min=1, help="Keep only the newest exchanges of each endpoint.")
    ] = None,
    max_exchanges: Annotated[
        int | None, typer.Option(metavar="COUNT", min=1, help="Keep no more exchanges than this in all.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Record an application through a proxy.

    It records while a command runs, or until Ctrl-C.

    Example:
      truetwin record http://localhost:8000 -o capture.har -- python walk.py
    """
    from truetwin.api.recording import record_through_proxy

    summary = record_through_proxy(
        url,
        output,
        command or (),
        port=port,
        overwrite=force,
        per_endpoint=per_endpoint,
        max_exchanges=max_exchanges,
        command_to_stderr=as_json,
        on_record=_announce,
        on_notice=say,
        **options.keywords(context),
    )
    show(as_json, summary, _recording_lines(summary))
    if summary.command_status:
        raise typer.Exit(summary.command_status)


def _scrub_lines(result: Scrub) -> Iterator[str]:
    for file in result.files:
        yield f"{file.recording}: {counted(file.records, 'record')} written to {file.output}"
        yield "  Stand-ins: " + (", ".join(f"{count} {label}" for label, count in file.stand_ins.items()) or "none")
    yield from (f"Warning: {warning}" for warning in result.warnings)
    yield "Next: read it before you share it. Names, addresses and other data stay; --redact PATH removes them."


@options.taking("format", "max_size", *options.SECRETS)
def scrub(
    context: typer.Context,
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="A recording, or a folder of them.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="PATH", help="The HAR file to write; a folder if RECORDING is one."),
    ],
    force: Annotated[bool, typer.Option("--force", help="Replace outputs that exist.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write a recording without its secrets, fit to share.

    Example:
      truetwin scrub capture.har -o shared.har --redact /**/email
    """
    result = truetwin.scrub(recording, output, overwrite=force, **options.keywords(context))
    show(as_json, result, map(line, _scrub_lines(result)))
