"""Options that several commands share. A parameter that is named as a keyword of the library is passed on as one."""

import inspect
import logging
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from truetwin.api.configuration import Keywords, find_config, load_options
from truetwin.cli.help import LEARNING_SECTION, OUTPUT, SECTIONS
from truetwin.errors import InputError
from truetwin.messages.events import RuleSet
from truetwin.messages.options import Format

CapturePath = Annotated[
    Path, typer.Argument(metavar="CAPTURE", help="The recording to learn from, a folder of them, or a twin's file.")
]
MoreCaptures = Annotated[
    list[Path] | None,
    typer.Option(
        "--also",
        metavar="CAPTURE",
        help="Another capture to learn behaviour from; the first gives the data. Repeat for more.",
        rich_help_panel=LEARNING_SECTION,
    ),
]
EvidencePath = Annotated[
    Path | None,
    typer.Option(
        "--evidence",
        metavar="FILE",
        help="The capture, if CAPTURE is REA's manifest of it.",
        rich_help_panel=LEARNING_SECTION,
    ),
]
Probes = Annotated[
    list[Path] | None,
    typer.Option(
        "--probe", metavar="PATH", help="A recording of the live application, or a folder of them; repeat for more."
    ),
]
MoreProbes = Annotated[list[Path] | None, typer.Argument(metavar="[PROBE]...", help="The same as --probe.")]
VerdictPath = Annotated[
    Path | None, typer.Option("--verdict", metavar="FILE", help="Go ahead only on a current, verified pass of `gate`.")
]
LogPath = Annotated[
    Path | None,
    typer.Option("--log", metavar="FILE", help="Write the event log, for `replay`.", rich_help_panel=OUTPUT),
]
GivenHeaders = Annotated[
    list[str] | None,
    typer.Option(
        "--header",
        metavar="HEADER",
        help="Send 'Name: value' or 'Name: env:VARIABLE' with each call, and never record it; repeat for more.",
    ),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.", rich_help_panel=OUTPUT)
]


def _start_diagnostics(wanted: bool) -> bool:
    if wanted:
        logger = logging.getLogger("truetwin")
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.DEBUG)
    return wanted


def _option(section: str, kind: Any, spelling: str, help: str, **settings: Any) -> Any:
    """`spelling` is as the help shows it: `--ignore PATH`, or `-v --verbose` for a switch."""
    flags = spelling.split()
    metavar = None if kind is bool else flags.pop()
    return Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=help, rich_help_panel=section, **settings)]


_own, _comparing, _learning, _reading, _output = (partial(_option, section) for section in SECTIONS)
_SHARED = {
    "rules": _comparing(
        RuleSet,
        "--rules RULES",
        "Which differences are accepted: extended, by evidence, or standard, by name.",
        show_default="extended",
    ),
    "ids": _comparing(list[str], "--id PATH=TYPE", "Pair the values at a path as ids of a type."),
    "clocks": _comparing(list[str], "--clock PATH", "Take the values at a path for clocks."),
    "literals": _comparing(list[str], "--literal PATH", "Require equal values at a path."),
    "ignore": _comparing(
        list[str], "--ignore PATH", "Accept any value of the same type at a path, such as /items/*/took or TOOL:/took."
    ),
    "unordered": _comparing(list[str], "--unordered PATH", "Accept any order in the list at a path."),
    "compare_headers": _comparing(list[str], "--compare-header NAME", "Compare a response header too."),
    "schema": _learning(
        str, "--schema FILE", "The application's OpenAPI, or its GraphQL as SDL or an introspection; or give `none`."
    ),
    "overrides": _learning(
        str, "--overrides FILE", "Run this Python file, which changes what was learned; or give `none`."
    ),
    "template_rules": _learning(
        list[str],
        "--template-rule RULE",
        "A rule that finds path parameters; repeat for more, or give `none`. The rules are after-uid-literal, "
        "opaque-token, sibling-pair-variance, sibling-variance and prefix-variance; the default is all but the third.",
    ),
    "replay_only": _learning(bool, "--replay-only", "Answer every call from a recording."),
    "conservative": _learning(bool, "--conservative", "Refuse a call rather than infer its answer."),
    "format": _reading(
        Format, "--format FORMAT", "har, mitmproxy, saz, vcr, qlog or evidence.", show_default="by the content"
    ),
    "max_size": _reading(int, "--max-size BYTES", "The most that one recording may unpack to.", show_default="1 GiB"),
    "origin": _reading(
        str,
        "--origin HOST",
        "The application's host, where a recording has several.",
        show_default="the one whose JSON says most",
    ),
    "sensitive_values": _reading(list[str], "--sensitive-value TEXT", "Remove every value that holds this text."),
    "redact": _reading(list[str], "--redact PATH", "Remove the values at a path of the bodies, such as /**/iban."),
    "keep_secrets": _reading(
        list[str], "--keep-secret NAME", "Keep the values under this name, which would be taken for credentials."
    ),
    "config": _own(Path, "--config FILE", "Read options from a file.", show_default="truetwin.toml, or pyproject.toml"),
    "html": _output(Path, "--html FILE", "Write the report as one web page."),
    "junit": _output(Path, "--junit FILE", "Write the report as JUnit XML."),
    "markdown": _output(Path, "--markdown FILE", "Write a summary in Markdown."),
    "min_agreement": _own(float, "--min-agreement SHARE", "Exit 1 below this share, or if nothing was compared."),
    "baseline": _own(Path, "--baseline FILE", "Exit 1 if a step that agreed in this report or log no longer does."),
    "verbose": _output(bool, "--verbose -v", "List every step."),
    "debug": _output(bool, "--debug", "Write diagnostics to stderr.", callback=_start_diagnostics),
}
COMPARING = ("rules", "ids", "clocks", "literals", "ignore", "unordered", "compare_headers")
LEARNING = ("schema", "overrides", "template_rules")
ANSWERING = ("replay_only", "conservative")
SECRETS = ("sensitive_values", "redact", "keep_secrets", "config")
READING = ("format", "max_size", "origin", *SECRETS)
REPORTING = ("html", "junit", "markdown", "min_agreement", "baseline", "verbose")


def taking(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command `--debug` and these shared options, which it reads through `keywords` or its context."""

    def extended(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command).parameters
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_SHARED[name])
            for name in (*names, "debug")
        ]

        @wraps(command)
        def run(**given: object) -> None:
            command(**{name: value for name, value in given.items() if name in own})

        run.__signature__ = inspect.Signature([*own.values(), *shared])  # type: ignore[attr-defined]
        return run

    return extended


def keywords(context: typer.Context) -> Any:
    """The given flags as the library's keywords, with the working folder's configuration by default."""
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
    if given.get("schema") == "none" or "schema" not in context.params:
        given["schema"] = ""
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
