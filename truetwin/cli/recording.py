"""`record`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from truetwin.cli import options
from truetwin.cli.output import print_json, print_lines, say
from truetwin.reports.words import counted

if TYPE_CHECKING:
    from truetwin.messages.http import Exchange, UnusableRecord


def _show(record: "Exchange | UnusableRecord") -> None:
    from truetwin.messages.http import UnusableRecord

    if isinstance(record, UnusableRecord):
        say(f"--- {record.method} ({record.reason})")
        return
    request, response = record.request, record.response
    is_cut = request.body.kind == "cut" or (response and response.body.kind == "cut")
    say(f"{response.status if response else '---'} {request.method} {request.target}{' (cut)' if is_cut else ''}")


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
    sensitive_values: options.SensitiveValues = None,
    redact: options.Redact = None,
    keep_secrets: options.KeepSecrets = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
    debug: options.Debug = False,
) -> None:
    """Record an application through a proxy.

    It records while a command runs, or until Ctrl-C.

    Example:
      truetwin record http://localhost:8000 -o capture.har -- python walk.py
    """
    from truetwin.api.proxying import record_through_proxy
    from truetwin.reports.terminal.lines import line
    from truetwin.reports.terminal.state_views import coverage_summary_lines

    summary = record_through_proxy(
        url,
        output,
        command or (),
        port=port,
        overwrite=force,
        per_endpoint=per_endpoint,
        max_exchanges=max_exchanges,
        command_to_stderr=as_json,
        on_record=_show,
        on_notice=say,
        **options.keywords(context),
    )
    if as_json:
        print_json(summary)
    else:
        held = "" if summary.exchanges is None else f" {counted(summary.exchanges, 'exchange')}"
        print_lines(map(line, (f"Recorded{held} in {summary.file}", *(f"Warning: {it}" for it in summary.warnings))))
        if summary.coverage:
            print_lines(coverage_summary_lines(summary.coverage))
    if summary.command_status:
        raise typer.Exit(summary.command_status)
