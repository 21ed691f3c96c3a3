"""The command line: read arguments, call the API, print. No rule lives here.

A command imports its job when it runs, since all of them together take longer to import than `--help` may.
"""

import gc
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from truetwin.cli import comparing, exploring, gating, inspecting, learning, logs, recording, rerunning, serving
from truetwin.cli.help import Command, CommandGroup
from truetwin.cli.output import print_text, with_exit_status

COMMANDS: dict[str, Callable[..., None]] = {
    "record": recording.record,
    "explore": exploring.explore,
    "learn": learning.learn,
    "compare": comparing.compare,
    "diff": comparing.diff,
    "replay": logs.replay,
    "inspect": inspecting.inspect,
    "serve": serving.serve,
    "build": serving.build,
    "gate": gating.gate,
    "rerun": rerunning.rerun,
    "scrub": recording.scrub,
    "tasks check": learning.check_tasks,
    "log check": logs.check,
    "log diff": logs.diff,
}
GROUPS = {
    "tasks": "Check a file of tasks.\n\nExample:\n  truetwin tasks check capture.har tasks.toml",
    "log": "Check an event log, or compare two.\n\nExample:\n  truetwin log check run.jsonl",
}
REA_NAMES: dict[str, Callable[..., None]] = {
    "environment-build": serving.build,
    "environment-export": serving.build,
    "environment-compare": comparing.compare,
    "environment-serve": serving.serve,
    "inspect-web-network-capture": inspecting.inspect_web_network_capture,
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print_text(f"truetwin {version('truetwin')}\n")
        raise typer.Exit


def _truetwin(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the release and exit.")
    ] = False,
) -> None:
    """Learn a stand-in for a web application from recordings, and measure how faithful it is.

    Example:
      truetwin compare capture.har --probe probes/
    """


app = typer.Typer(
    name="truetwin",
    cls=CommandGroup,
    callback=_truetwin,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_holders = {"": app}
for name, about in GROUPS.items():
    _holders[name] = typer.Typer(cls=CommandGroup, help=about, no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(_holders[name], name=name)
for words, command in COMMANDS.items():
    group, _, name = words.rpartition(" ")
    settings = {"allow_extra_args": command is logs.check}
    _holders[group].command(name, cls=Command, context_settings=settings)(with_exit_status(command))
for name, command in REA_NAMES.items():
    app.command(name, cls=Command, hidden=True)(with_exit_status(command, json_errors=True))


def main() -> None:
    # Parsed JSON is many objects and no cycles, which the collector would otherwise search again and again.
    gc.set_threshold(200_000, 20, 100)
    app(prog_name="truetwin")
