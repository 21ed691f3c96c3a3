"""The command line: read arguments, call the API, print. No rule lives here."""

import gc
from collections.abc import Callable

import typer

from truetwin.cli import building, comparing, gating, inspecting, log_tools, logs, recording, rerunning, serving
from truetwin.cli.output import with_exit_status

app = typer.Typer(
    name="truetwin",
    help="Learn a stand-in for a web application from recordings, and measure how faithful it is.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    comparing.compare,
    comparing.diff,
    rerunning.rerun,
    logs.replay,
    inspecting.inspect,
    recording.record,
    serving.serve,
    building.build,
    gating.gate,
):
    app.command()(with_exit_status(command))
app.add_typer(log_tools.app, name="log")

REA_NAMES: dict[str, Callable[..., None]] = {
    "environment-build": building.build,
    "environment-export": building.build,
    "environment-compare": comparing.compare,
    "environment-serve": serving.serve,
    "inspect-web-network-capture": inspecting.inspect_web_network_capture,
}
for name, alias in REA_NAMES.items():
    app.command(name, hidden=True)(with_exit_status(alias, json_errors=True))


def main() -> None:
    # Parsed JSON is many objects and no cycles, which the collector would otherwise search again and again.
    gc.set_threshold(200_000, 20, 100)
    app(prog_name="truetwin")
