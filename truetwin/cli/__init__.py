"""The command line: read arguments, call the API, print. No rule lives here."""

import gc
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
    tasks,
)
from truetwin.cli.help import Command, Group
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


app = typer.Typer(
    name="truetwin",
    cls=Group,
    callback=_truetwin,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, command in COMMANDS.items():
    app.command(name, cls=Command)(with_exit_status(command))
for name, command in REA_NAMES.items():
    app.command(name, cls=Command, hidden=True)(with_exit_status(command, json_errors=True))
app.add_typer(tasks.app, name="tasks")
app.add_typer(log_tools.app, name="log")


def main() -> None:
    # Parsed JSON is many objects and no cycles, which the collector would otherwise search again and again.
    gc.set_threshold(200_000, 20, 100)
    app(prog_name="truetwin")
