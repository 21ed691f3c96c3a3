"""`inspect`."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from truetwin.cli import options
from truetwin.cli.output import print_json, print_lines

if TYPE_CHECKING:
    from rich.text import Text

Document = TypeVar("Document")


class View(StrEnum):
    records = "records"
    surface = "surface"
    manifest = "manifest"
    state = "state"
    coverage = "coverage"


def inspect(
    capture: Annotated[Path, typer.Argument(metavar="CAPTURE", help="A recording.")],
    view: Annotated[View, typer.Option(help="What to show.")] = View.records,
    template_rule: options.TemplateRules = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
    debug: options.Debug = False,
) -> None:
    """Show what a capture holds, and what can be learned from it.

    \b
    Example:
      truetwin inspect capture.har --view manifest
    """
    from truetwin.api import inspecting
    from truetwin.api.configuration import Options
    from truetwin.reports import capture_views, state_views

    def show(document: Document, lines: Callable[[Document], Iterable["Text"]]) -> None:
        if as_json:
            print_json(document)
        else:
            print_lines(lines(document), whole=view is View.coverage)

    rules = Options.load(
        options.chosen_config(config), template_rule=options.chosen_template_rules(template_rule)
    ).template_rule
    match view:
        case View.records:
            show(inspecting.records_view(capture), capture_views.records_lines)
        case View.surface:
            show(inspecting.surface_view(capture), capture_views.surface_lines)
        case View.manifest:
            show(inspecting.manifest_view(capture, rules), capture_views.manifest_lines)
        case View.state:
            show(inspecting.state_view(capture, rules), state_views.state_lines)
        case View.coverage:
            show(inspecting.coverage_view(capture, rules), state_views.coverage_lines)
