"""`compare` and `diff`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.api.configuration import load_options
from truetwin.cli import options, reporting
from truetwin.cli.help import OUTPUT
from truetwin.cli.output import print_json, print_text
from truetwin.errors import InputError
from truetwin.messages.options import Options
from truetwin.reports.suggestions import as_toml

Jobs = Annotated[int, typer.Option("--jobs", "-j", metavar="N", min=1, help="Run the probes in N processes.")]


@options.taking(*options.COMPARING, *options.LEARNING, *options.ANSWERING, *options.READING, *options.REPORTING)
def compare(
    context: typer.Context,
    capture: options.CapturePath,
    probe: options.Probes = None,
    more_probes: options.MoreProbes = None,
    also: options.MoreCaptures = None,
    evidence: options.EvidencePath = None,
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
    jobs: Jobs = 1,
    log: options.LogPath = None,
    scaffold: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Start a new file of overrides for the costliest causes.", rich_help_panel=OUTPUT
        ),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure a capture's environment against probes of the application.

    Example:
      truetwin compare capture.har --probe probes/ --log run.jsonl
    """
    probes = [*(probe or ()), *(more_probes or ())]
    if not probes:
        raise InputError("There is no probe to compare with. Give a recording, or a folder of them, with --probe.")
    job = partial(
        truetwin.compare,
        capture,
        probes,
        also=also or (),
        evidence=evidence,
        environment=environment,
        deadline=deadline,
        log=log,
        scaffold=scaffold,
    )
    keywords = options.keywords(context)
    if context.info_name == "environment-compare":
        # REA's name for the command keeps the rules of REA's specification.
        keywords.setdefault("rules", load_options({"config": keywords["config"]}, Options(rules="standard")).rules)
        keywords["nearest_recording"] = True
    reporting.report(context, [capture, evidence, *(also or ()), *probes], partial(job, jobs=jobs, **keywords))


@options.taking(*options.COMPARING, *options.READING, *options.REPORTING)
def diff(
    context: typer.Context,
    live: Annotated[Path, typer.Argument(metavar="LIVE", help="A recording of the application, or a folder of them.")],
    other: Annotated[Path, typer.Argument(metavar="OTHER", help="The same calls, recorded from something else.")],
    suggest: Annotated[
        bool, typer.Option("--suggest", help="Print the rules that would make the two agree, as TOML.")
    ] = False,
    jobs: Jobs = 1,
    log: options.LogPath = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare two recordings of the same calls.

    Two folders are paired by file name.

    Example:
      truetwin diff probes/ twins/
    """
    if suggest:
        reporting.refuse_report_options(context, "--suggest")
        found = truetwin.suggest(live, other, **options.keywords(context))
        if as_json:
            print_json(found)
        else:
            print_text(as_toml(found))
        return
    reporting.report(
        context, [live, other], partial(truetwin.diff, live, other, jobs=jobs, log=log, **options.keywords(context))
    )
