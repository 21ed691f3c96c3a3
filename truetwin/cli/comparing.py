"""`compare` and `diff`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.cli import options, reporting
from truetwin.cli.help import OUTPUT
from truetwin.cli.output import print_json, print_text
from truetwin.errors import InputError

Jobs = Annotated[int, typer.Option("--jobs", "-j", metavar="N", min=1, help="Run the probes in N processes.")]


def compare(
    context: typer.Context,
    capture: options.Capture,
    probe: options.Probes = None,
    more_probes: options.MoreProbes = None,
    also: options.Also = None,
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
    ids: options.Ids = None,
    clocks: options.Clocks = None,
    literals: options.Literals = None,
    ignore: options.Ignore = None,
    unordered: options.Unordered = None,
    compare_headers: options.CompareHeaders = None,
    overrides: options.Overrides = None,
    template_rules: options.TemplateRules = None,
    replay_only: options.ReplayOnly = False,
    conservative: options.Conservative = False,
    format: options.Format = None,
    max_size: options.MaxSize = None,
    origin: options.Origin = None,
    sensitive_values: options.SensitiveValues = None,
    redact: options.Redact = None,
    keep_secrets: options.KeepSecrets = None,
    config: options.Config = None,
    jobs: Jobs = 1,
    log: options.Log = None,
    scaffold: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Start a new file of overrides for the costliest causes.", rich_help_panel=OUTPUT
        ),
    ] = None,
    html: reporting.Html = None,
    junit: reporting.Junit = None,
    markdown: reporting.Markdown = None,
    min_agreement: reporting.MinAgreement = None,
    baseline: reporting.Baseline = None,
    as_json: options.AsJson = False,
    verbose: options.Verbose = False,
    debug: options.Debug = False,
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
        job = partial(job, nearest_recording=True)
    if context.info_name == "environment-compare" and rules is None:
        from truetwin.api.configuration import load_options
        from truetwin.messages.options import Options

        # REA's name for the command keeps the rules of REA's specification.
        keywords["rules"] = load_options({"config": keywords["config"]}, Options(rules="standard")).rules
    reporting.report(context, [capture, evidence, *(also or ()), *probes], partial(job, jobs=jobs, **keywords))


def diff(
    context: typer.Context,
    live: Annotated[Path, typer.Argument(metavar="LIVE", help="A recording of the application, or a folder of them.")],
    other: Annotated[Path, typer.Argument(metavar="OTHER", help="The same calls, recorded from something else.")],
    suggest: Annotated[
        bool, typer.Option("--suggest", help="Print the rules that would make the two agree, as TOML.")
    ] = False,
    rules: options.Rules = None,
    ids: options.Ids = None,
    clocks: options.Clocks = None,
    literals: options.Literals = None,
    ignore: options.Ignore = None,
    unordered: options.Unordered = None,
    compare_headers: options.CompareHeaders = None,
    format: options.Format = None,
    max_size: options.MaxSize = None,
    origin: options.Origin = None,
    sensitive_values: options.SensitiveValues = None,
    redact: options.Redact = None,
    keep_secrets: options.KeepSecrets = None,
    config: options.Config = None,
    jobs: Jobs = 1,
    log: options.Log = None,
    html: reporting.Html = None,
    junit: reporting.Junit = None,
    markdown: reporting.Markdown = None,
    min_agreement: reporting.MinAgreement = None,
    baseline: reporting.Baseline = None,
    as_json: options.AsJson = False,
    verbose: options.Verbose = False,
    debug: options.Debug = False,
) -> None:
    """Compare two recordings of the same calls.

    Two folders are paired by file name.

    Example:
      truetwin diff probes/ twins/
    """
    if suggest:
        from truetwin.reports.suggestions import as_toml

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
