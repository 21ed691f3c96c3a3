"""`compare` and `diff`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.output import print_json, print_lines
from truetwin.cli.progress import progress

if TYPE_CHECKING:
    from truetwin.messages.report import Report


def print_report(report: "Report", as_json: bool, verbose: bool) -> None:
    if as_json:
        print_json(report)
    else:
        from truetwin.reports.terminal import report_lines

        print_lines(report_lines(report, verbose), whole=verbose)


def compare(
    capture: Annotated[Path, typer.Argument(metavar="CAPTURE", help="The recording to learn the environment from.")],
    probe: Annotated[
        list[Path],
        typer.Option(metavar="PATH", help="A recording of the live application, or a folder of them; repeat for more."),
    ],
    more_probes: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help="More probes.")] = None,
    rules: options.Rules = options.RuleChoice.standard,
    template_rule: options.TemplateRules = None,
    replay_only: Annotated[bool, typer.Option("--replay-only", help="Answer every call from a recording.")] = False,
    conservative: options.Conservative = False,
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
    with progress() as on_event:
        report = truetwin.compare(
            capture,
            [*probe, *(more_probes or ())],
            rules=rules.value,
            template_rules=options.chosen_template_rules(template_rule),
            replay_only=replay_only,
            conservative=conservative,
            log=log,
            on_event=on_event,
        )
    print_report(report, as_json, verbose)


def diff(
    live: Annotated[Path, typer.Argument(metavar="LIVE", help="A recording of the application, or a folder of them.")],
    other: Annotated[Path, typer.Argument(metavar="OTHER", help="The same calls, recorded from something else.")],
    rules: options.Rules = options.RuleChoice.standard,
    log: options.Log = None,
    as_json: options.AsJson = False,
    verbose: options.Verbose = False,
    debug: options.Debug = False,
) -> None:
    """Compare two recordings of one sequence, or two folders paired by file name.

    \b
    Example:
      truetwin diff probes/ twins/
    """
    with progress() as on_event:
        report = truetwin.diff(live, other, rules=rules.value, log=log, on_event=on_event)
    print_report(report, as_json, verbose)
