"""Options that several commands share."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from truetwin.errors import InputError


class RuleChoice(StrEnum):
    standard = "standard"
    extended = "extended"


def _start_diagnostics(wanted: bool) -> bool:
    if wanted:
        logger = logging.getLogger("truetwin")
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.DEBUG)
    return wanted


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every step.")]
Debug = Annotated[bool, typer.Option("--debug", callback=_start_diagnostics, help="Write diagnostics to stderr.")]
Rules = Annotated[
    RuleChoice | None, typer.Option("--rules", help="Which differences are accepted.  [default: standard]")
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore",
        metavar="PATH",
        help="Accept any value of the same type at a path, such as /items/*/took or TOOL:/took.",
    ),
]
Unordered = Annotated[
    list[str] | None, typer.Option("--unordered", metavar="PATH", help="Accept any order in the list at a path.")
]
CompareHeader = Annotated[
    list[str] | None, typer.Option("--compare-header", metavar="NAME", help="Compare a response header too.")
]
Config = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="Read options from a file.  [default: truetwin.toml, or pyproject.toml]"
    ),
]
ReplayOnly = Annotated[bool, typer.Option("--replay-only", help="Answer every call from a recording.")]
Conservative = Annotated[bool, typer.Option("--conservative", help="Refuse a call rather than infer its answer.")]
Log = Annotated[Path | None, typer.Option("--log", metavar="FILE", help="Write the event log, for `replay`.")]
TemplateRules = Annotated[
    list[str] | None,
    typer.Option(
        "--template-rule",
        metavar="RULE",
        help="A rule that finds path parameters; repeat for more, or give `none`. The rules are after-uid-literal, "
        "opaque-token, sibling-pair-variance, sibling-variance and prefix-variance; the default is all but the third.",
    ),
]


def chosen_template_rules(given: list[str] | None) -> list[str] | None:
    if given and "none" in given:
        if len(given) > 1:
            raise InputError("--template-rule none cannot be combined with another rule. Give one or the other.")
        return []
    return given or None


def chosen_config(given: Path | None) -> Path | None:
    from truetwin.api.configuration import find_config

    return given or find_config()
