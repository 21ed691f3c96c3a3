"""The command line: read arguments, call the API, print. No rule lives here."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from truetwin.cli import (
    building,
    comparing,
    gating,
    inspecting,
    log_tools,
    logs,
    recording,
    rerunning,
    scrubbing,
    serving,
)
from truetwin.cli.commands import Command, Group
from truetwin.cli.output import print_text, with_exit_status

COMMANDS: dict[str, Callable[..., None]] = {
    "record": recording.record,
    "compare": comparing.compare,
    "diff": comparing.diff,
    "replay": logs.replay,
    "inspect": inspecting.inspect,
    "serve": serving.serve,
    "build": building.build,
    "gate": gating.gate,
    "rerun": rerunning.rerun,
    "scrub": scrubbing.scrub,
}
REA_NAMES: dict[str, Callable[..., None]] = {
    "environment-build": building.build,
    "environment-export": building.build,
    "environment-compare": comparing.compare,
    "environment-serve": serving.serve,
    "inspect-web-network-capture": inspecting.inspect_web_network_capture,
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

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


def _application(only: str | None = None) -> typer.Typer:
    """A line that starts with a command's name needs `only` that command, and none of the program's own options.

    typer would build every command before it ran one, and import pydantic for those options even when they are absent.
    """
    commands = COMMANDS | REA_NAMES
    is_whole = only not in commands
    application = typer.Typer(
        name="truetwin",
        cls=Group,
        callback=_truetwin,
        no_args_is_help=True,
        add_completion=is_whole,
        add_help_option=is_whole,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in (it for it in commands if is_whole or it == only):
        is_alias = name in REA_NAMES
        application.command(name, cls=Command, hidden=is_alias)(with_exit_status(commands[name], json_errors=is_alias))
    if is_whole:
        application.add_typer(log_tools.app, name="log")
    return application


app = _application()


def main() -> None:
    # Parsed JSON is many objects and no cycles, which the collector would otherwise search again and again.
    gc.set_threshold(200_000, 20, 100)
    # Python's last collections search all that is left, to free memory that the process is about to give up.
    # Only someone else's code may count on them, to close a file.
    if not any(word.startswith("--environment") for word in sys.argv):
        atexit.register(gc.freeze)
    _application(only=next(iter(sys.argv[1:]), None))(prog_name="truetwin")
