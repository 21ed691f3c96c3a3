"""`build`."""

from pathlib import Path
from typing import Annotated

import typer

from truetwin.cli import options
from truetwin.cli.output import print_json, print_lines


def build(
    context: typer.Context,
    capture: options.Capture,
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    also: options.Also = None,
    evidence: options.Evidence = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="The environment's name.", show_default="after the host, or the file"
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what would be built, and write nothing.")] = False,
    verdict: options.Verdict = None,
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
    as_json: options.AsJson = False,
    debug: options.Debug = False,
) -> None:
    """Write a capture's environment as an AgentEnv bundle.

    Example:
      truetwin build capture.har bundle/ --name shop
    """
    from truetwin.api import building
    from truetwin.bundle.summary import build_lines

    keywords = options.keywords(context)
    result = building.build(
        capture, directory, also=also or (), evidence=evidence, name=name, verdict=verdict, dry_run=dry_run, **keywords
    )
    if as_json:
        print_json(result)
    else:
        print_lines(build_lines(result))
