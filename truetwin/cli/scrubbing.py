"""`scrub`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import truetwin
from truetwin.cli import options
from truetwin.cli.output import print_json, print_text
from truetwin.reports.words import counted, printable

if TYPE_CHECKING:
    from truetwin.messages.recording import Scrub


def _summary(result: "Scrub") -> Iterator[str]:
    for file in result.files:
        yield f"{file.recording}: {counted(file.records, 'record')} written to {file.output}"
        yield "  Stand-ins: " + (", ".join(f"{count} {label}" for label, count in file.stand_ins.items()) or "none")
    yield from (f"Warning: {warning}" for warning in result.warnings)
    yield "Next: read it before you share it. Names, addresses and other data stay; --redact PATH removes them."


def scrub(
    context: typer.Context,
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="A recording, or a folder of them.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="PATH", help="The HAR file to write; a folder if RECORDING is one."),
    ],
    force: Annotated[bool, typer.Option("--force", help="Replace outputs that exist.")] = False,
    format: options.Format = None,
    max_size: options.MaxSize = None,
    sensitive_values: options.SensitiveValues = None,
    redact: options.Redact = None,
    keep_secrets: options.KeepSecrets = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
    debug: options.Debug = False,
) -> None:
    """Write a recording without its secrets, fit to share.

    Example:
      truetwin scrub capture.har -o shared.har --redact /**/email
    """
    result = truetwin.scrub(recording, output, overwrite=force, **options.keywords(context))
    if as_json:
        print_json(result)
    else:
        print_text("".join(f"{printable(line)}\n" for line in _summary(result)))
