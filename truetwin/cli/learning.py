"""`learn`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from truetwin.cli import options
from truetwin.cli.output import show
from truetwin.reports.terminal.lines import Line, line
from truetwin.reports.words import counted

if TYPE_CHECKING:
    from truetwin.api.learning import TwinSummary


def _lines(saved: "TwinSummary") -> Iterator[Line]:
    entities = counted(saved.entities, "entity", "entities")
    yield line((saved.file, "bold"), f": {counted(saved.tools, 'tool')}, {entities} of {counted(saved.types, 'type')}")
    yield from (line((f"warning: {warning}", "yellow")) for warning in saved.warnings)
    yield line("It holds the recorded data, without credentials. Read it before you share it.")
    if saved.overrides:
        yield line(f"It holds none of the code of {saved.overrides}. Name that file wherever you use the twin.")
    yield line(f"Next: truetwin compare {shlex.quote(saved.file)} --probe probes/")


@options.taking(*options.LEARNING, *options.READING)
def learn(
    context: typer.Context,
    capture: options.CapturePath,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The twin's file, such as app.twin.json.")
    ],
    also: options.MoreCaptures = None,
    evidence: options.EvidencePath = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a twin as a file, which other commands take in place of its capture.

    Example:
      truetwin learn capture.har -o app.twin.json
    """
    from truetwin.api.configuration import load_options
    from truetwin.api.learning import save_twin
    from truetwin.api.sources.capture import open_source

    saved = save_twin(open_source(capture, load_options(options.keywords(context)), evidence, also or ()), output)
    show(as_json, saved, _lines(saved))
