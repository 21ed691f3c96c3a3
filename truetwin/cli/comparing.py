"""`compare` and `diff`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.output import print_json, print_lines, print_text
from truetwin.cli.progress import progress
from truetwin.errors import InputError

if TYPE_CHECKING:
    from truetwin.messages.report import Report


def print_report(report: "Report", as_json: bool, verbose: bool) -> None:
    if as_json:
        print_json(report)
    else:
        from truetwin.reports.terminal import report_lines

        print_lines(report_lines(report, verbose), whole=verbose)


def compare(
    context: typer.Context,
    capture: options.Capture,
    probe: Annotated[
        list[Path],
        typer.Option(metavar="PATH", help="A recording of the live application, or a folder of them; repeat for more."),
    ],
    more_probes: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help="More probes.")] = None,
    evidence: options.Evidence = None,
    environment: Annotated[
        str | None,
        typer.Option(
            metavar="MODULE:OBJECT|URL",
            help="Measure a Python object or an MCP server in place of the learned environment.",
        ),
    ] = None,
    deadline: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.001, help="How long an MCP server has for each call.")
    ] = 30,
    rules: options.Rules = None,
    ignore: options.Ignore = None,
    unordered: options.Unordered = None,
    compare_headers: options.CompareHeaders = None,
    template_rules: options.TemplateRules = None,
    replay_only: options.ReplayOnly = False,
    conservative: options.Conservative = False,
    format: options.Format = None,
    max_size: options.MaxSize = None,
    sensitive_values: options.SensitiveValues = None,
    redact: options.Redact = None,
    config: options.Config = None,
    log: options.Log = None,
    as_json: options.AsJson = False,
    verbose: options.Verbose = False,
    debug: options.Debug = False,
) -> None:
    """Measure the environment of a capture against probes of the live application.

    \b
    Example:
      truetwin compare capture.har --probe probes/ --log run.jsonl
    """
    # What a supplied environment prints must not end up in the report.
    with progress() as on_event, redirect_stdout(sys.stderr):
        probes = [*probe, *(more_probes or ())]
        report = truetwin.compare(
            capture,
            probes,
            evidence=evidence,
            environment=environment,
            deadline=deadline,
            log=log,
            on_event=on_event,
            **options.keywords(context),
        )
    print_report(report, as_json, verbose)


def diff(
    context: typer.Context,
    live: Annotated[Path, typer.Argument(metavar="LIVE", help="A recording of the application, or a folder of them.")],
    other: Annotated[Path, typer.Argument(metavar="OTHER", help="The same calls, recorded from something else.")],
    suggest: Annotated[
        bool, typer.Option("--suggest", help="Print the rules for noise that would make the two agree, as TOML.")
    ] = False,
    rules: options.Rules = None,
    ignore: options.Ignore = None,
    unordered: options.Unordered = None,
    compare_headers: options.CompareHeaders = None,
    format: options.Format = None,
    max_size: options.MaxSize = None,
    sensitive_values: options.SensitiveValues = None,
    redact: options.Redact = None,
    config: options.Config = None,
    log: options.Log = None,
    as_json: options.AsJson = False,
    verbose: options.Verbose = False,
    debug: options.Debug = False,
) -> None:
    """Compare two recordings of one sequence, or two folders paired by file name.

    \b
    Example:
      truetwin diff probes/ twins/ --rules extended
    """
    if suggest:
        from truetwin.reports.suggestions import as_toml

        if log:
            raise InputError("--suggest makes several runs, so it writes no log. Leave out --log.")
        found = truetwin.suggest(live, other, **options.keywords(context))
        if as_json:
            print_json(found)
        else:
            print_text(as_toml(found))
        return
    with progress() as on_event:
        report = truetwin.diff(live, other, log=log, on_event=on_event, **options.keywords(context))
    print_report(report, as_json, verbose)
