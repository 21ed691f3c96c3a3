"""`gate`."""

from pathlib import Path
from typing import Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.help import OUTPUT
from truetwin.cli.output import CHECK_FAILED, show
from truetwin.reports.terminal.outcomes import verdict_lines


@options.taking(*options.COMPARING, *options.LEARNING, *options.ANSWERING, *options.READING)
def gate(
    context: typer.Context,
    capture: options.CapturePath,
    probe: options.Probes = None,
    more_probes: options.MoreProbes = None,
    also: options.MoreCaptures = None,
    evidence: options.EvidencePath = None,
    environment: Annotated[
        str | None,
        typer.Option(metavar="MODULE:OBJECT", help="Judge a Python object in place of the learned environment."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the verdict.")] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The target: the name to build or serve it under.")
    ] = None,
    min_agreement: Annotated[float, typer.Option(metavar="SHARE", help="The share of steps that must agree.")] = 0.9,
    hold_out: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Further probes, of which only totals are shown; repeat for more."),
    ] = None,
    max_drop: Annotated[
        float, typer.Option(metavar="SHARE", help="How far the held-out probes' agreement may fall below the others'.")
    ] = 0.1,
    min_kill: Annotated[float, typer.Option(metavar="SHARE", help="The share of mutants that must be noticed.")] = 0.8,
    require_verified: Annotated[bool, typer.Option("--require-verified", help="Fail an unverified pass.")] = False,
    deadline: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.001, help="How long a Python candidate has for each call.")
    ] = 10,
    max_memory: Annotated[
        int, typer.Option(metavar="BYTES", min=1, help="The address space of a Python candidate.", show_default="2 GiB")
    ] = 2 * 1024**3,
    log: options.LogPath = None,
    as_json: options.AsJson = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List every finding.", rich_help_panel=OUTPUT)
    ] = False,
) -> None:
    """Judge whether an environment is fit to ship.

    The evidence is the recordings, which it cannot edit. A failure exits 1.

    Example:
      truetwin gate capture.har --probe probes/ --name shop -o verdict.json
    """
    verdict = truetwin.judge(
        capture,
        [*(probe or ()), *(more_probes or ())],
        also=also or (),
        evidence=evidence,
        environment=environment,
        name=name,
        min_agreement=min_agreement,
        hold_out=hold_out or (),
        max_drop=max_drop,
        min_kill=min_kill,
        require_verified=require_verified,
        deadline=deadline,
        max_memory=max_memory,
        output=output,
        log=log,
        **options.keywords(context),
    )
    show(as_json, verdict, verdict_lines(verdict, verbose))
    if not verdict.passed:
        raise typer.Exit(CHECK_FAILED)
