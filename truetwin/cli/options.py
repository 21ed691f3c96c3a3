"""Options that several commands share. A parameter that is named as a keyword of the library is passed on as one."""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from truetwin.cli.help import COMPARING, LEARNING, OUTPUT, READING
from truetwin.errors import InputError


def _start_diagnostics(wanted: bool) -> bool:
    if wanted:
        logger = logging.getLogger("truetwin")
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.DEBUG)
    return wanted


AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.", rich_help_panel=OUTPUT)
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every step.", rich_help_panel=OUTPUT)]
Debug = Annotated[
    bool,
    typer.Option("--debug", callback=_start_diagnostics, help="Write diagnostics to stderr.", rich_help_panel=OUTPUT),
]
Rules = Annotated[
    Literal["standard", "extended"] | None,
    typer.Option(
        "--rules",
        metavar="RULES",
        help="Which differences are accepted: extended, by evidence, or standard, by name.",
        show_default="extended",
        rich_help_panel=COMPARING,
    ),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore",
        metavar="PATH",
        help="Accept any value of the same type at a path, such as /items/*/took or TOOL:/took.",
        rich_help_panel=COMPARING,
    ),
]
Unordered = Annotated[
    list[str] | None,
    typer.Option(
        "--unordered", metavar="PATH", help="Accept any order in the list at a path.", rich_help_panel=COMPARING
    ),
]
Ids = Annotated[
    list[str] | None,
    typer.Option(
        "--id", metavar="PATH=TYPE", help="Pair the values at a path as ids of a type.", rich_help_panel=COMPARING
    ),
]
Clocks = Annotated[
    list[str] | None,
    typer.Option("--clock", metavar="PATH", help="Take the values at a path for clocks.", rich_help_panel=COMPARING),
]
Literals = Annotated[
    list[str] | None,
    typer.Option("--literal", metavar="PATH", help="Require equal values at a path.", rich_help_panel=COMPARING),
]
CompareHeaders = Annotated[
    list[str] | None,
    typer.Option("--compare-header", metavar="NAME", help="Compare a response header too.", rich_help_panel=COMPARING),
]
Config = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="Read options from a file.", show_default="truetwin.toml, or pyproject.toml"
    ),
]
ReplayOnly = Annotated[
    bool, typer.Option("--replay-only", help="Answer every call from a recording.", rich_help_panel=LEARNING)
]
Conservative = Annotated[
    bool, typer.Option("--conservative", help="Refuse a call rather than infer its answer.", rich_help_panel=LEARNING)
]
Overrides = Annotated[
    str | None,
    typer.Option(
        "--overrides",
        metavar="FILE",
        help="Run this Python file, which changes what was learned; or give `none`.",
        rich_help_panel=LEARNING,
    ),
]
Log = Annotated[
    Path | None,
    typer.Option("--log", metavar="FILE", help="Write the event log, for `replay`.", rich_help_panel=OUTPUT),
]
TemplateRules = Annotated[
    list[str] | None,
    typer.Option(
        "--template-rule",
        metavar="RULE",
        help="A rule that finds path parameters; repeat for more, or give `none`. The rules are after-uid-literal, "
        "opaque-token, sibling-pair-variance, sibling-variance and prefix-variance; the default is all but the third.",
        rich_help_panel=LEARNING,
    ),
]


Capture = Annotated[Path, typer.Argument(metavar="CAPTURE", help="The recording to learn from, or a folder of them.")]
Probes = Annotated[
    list[Path] | None,
    typer.Option(
        "--probe", metavar="PATH", help="A recording of the live application, or a folder of them; repeat for more."
    ),
]
MoreProbes = Annotated[list[Path] | None, typer.Argument(metavar="[PROBE]...", help="The same as --probe.")]
Verdict = Annotated[
    Path | None, typer.Option("--verdict", metavar="FILE", help="Go ahead only on a current, verified pass of `gate`.")
]
Also = Annotated[
    list[Path] | None,
    typer.Option(
        "--also",
        metavar="CAPTURE",
        help="Another capture to learn behaviour from; the first gives the data. Repeat for more.",
        rich_help_panel=LEARNING,
    ),
]
Evidence = Annotated[
    Path | None,
    typer.Option(
        "--evidence", metavar="FILE", help="The capture, if CAPTURE is REA's manifest of it.", rich_help_panel=LEARNING
    ),
]
Format = Annotated[
    Literal["har", "mitmproxy", "saz", "vcr", "qlog", "evidence"] | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help="har, mitmproxy, saz, vcr, qlog or evidence.",
        show_default="by the content",
        rich_help_panel=READING,
    ),
]
MaxSize = Annotated[
    int | None,
    typer.Option(
        "--max-size",
        metavar="BYTES",
        help="The most that one recording may unpack to.",
        show_default="1 GiB",
        rich_help_panel=READING,
    ),
]
Origin = Annotated[
    str | None,
    typer.Option(
        "--origin",
        metavar="HOST",
        help="The application's host, where a recording has several.",
        show_default="the one whose JSON says most",
        rich_help_panel=READING,
    ),
]
SensitiveValues = Annotated[
    list[str] | None,
    typer.Option(
        "--sensitive-value", metavar="TEXT", help="Remove every value that holds this text.", rich_help_panel=READING
    ),
]
Redact = Annotated[
    list[str] | None,
    typer.Option(
        "--redact",
        metavar="PATH",
        help="Remove the values at a path of the bodies, such as /**/iban.",
        rich_help_panel=READING,
    ),
]
KeepSecrets = Annotated[
    list[str] | None,
    typer.Option(
        "--keep-secret",
        metavar="NAME",
        help="Keep the values under this name, which would be taken for credentials.",
        rich_help_panel=READING,
    ),
]


def keywords(context: typer.Context) -> Any:
    """The given flags as the library's keywords, with the working folder's configuration by default."""
    from truetwin.api.configuration import Keywords, find_config, load_options

    flags = context.params.items()
    given = {
        name: value
        for name, value in flags
        if name in Keywords.__annotations__ and value is not False and value not in (None, (), [])
    }
    if "none" in given.get("template_rules", ()):
        if len(given["template_rules"]) > 1:
            raise InputError("--template-rule none cannot be combined with another rule. Give one or the other.")
        given["template_rules"] = []
    config = given.get("config") or find_config()
    if given.get("overrides") == "none" or "overrides" not in context.params:
        given["overrides"] = ""
    elif "overrides" not in given and "config" not in given and (found := load_options({"config": config}).overrides):
        # Whoever runs a command in a folder that they have only downloaded has not asked for its code.
        raise InputError(
            f"{config}: names the overrides {found}, and code runs only when you name it. "
            f"Add `--config {config}` to run it, or `--overrides none`."
        )
    return given | {"config": config}
