"""`serve` and `build`: a twin for agents, run here or written as a bundle."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from truetwin.cli import options
from truetwin.cli.help import OUTPUT
from truetwin.cli.output import print_text, say, show
from truetwin.reports.terminal.lines import BLANK, Line, heading, line, table
from truetwin.reports.terminal.state_views import coverage_summary_lines
from truetwin.reports.words import counted
from truetwin.values.jsonvalue import Json

if TYPE_CHECKING:
    from truetwin.api.building import Build

_SIGNALLED = 128
_OwnEnvironment = Annotated[
    str | None,
    typer.Option(metavar="MODULE:OBJECT", help="A Python object that answers in place of the learned environment."),
]


def _build_lines(build: "Build") -> Iterator[Line]:
    verb = "Built" if build.status == "built" else "Would build"
    yield line(f"{verb} ", (build.name, "bold"), f", with {counted(build.tool_count, 'tool')}, in {build.directory}")
    yield from table(((f"{file.bytes:,}", file.path) for file in build.files), "><")
    yield BLANK
    if build.coverage:
        yield from coverage_summary_lines(build.coverage)
    else:
        yield line(f"{build.environment} answers every call." if build.environment else "Every call is replayed.")
    if build.warnings:
        yield from heading("Warnings")
        yield from (line("  ", (warning, "yellow")) for warning in build.warnings)
    yield BLANK
    yield line(f"Next: {build.next}" if build.status == "built" else "Nothing was written.")


def _announce(started: dict[str, Json]) -> None:
    say(json.dumps({"msg": "MCP transport listening", **started}))


@options.taking(*options.LEARNING, *options.ANSWERING, *options.READING)
def serve(
    context: typer.Context,
    capture: options.CapturePath,
    also: options.MoreCaptures = None,
    evidence: options.EvidencePath = None,
    environment: _OwnEnvironment = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", envvar="ENVIRONMENT_NAME", help="The environment's name.")
    ] = None,
    seed: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The seed of the shared episode, as JSON or TOML.")
    ] = None,
    tasks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Tasks for which episodes can be opened and graded.")
    ] = None,
    stdio: Annotated[bool, typer.Option("--stdio", help="Speak MCP on stdin and stdout, and open no port.")] = False,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", envvar="MCP_HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[
        int,
        typer.Option(
            "--port",
            metavar="PORT",
            envvar="MCP_PORT",
            min=0,
            max=65535,
            help="The port to listen on; 0 takes a free one.",
        ),
    ] = 0,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name to accept in Host and Origin, besides loopback; repeat for more."),
    ] = None,
    max_episodes: Annotated[
        int, typer.Option(metavar="COUNT", min=0, help="How many episodes may be live at once.")
    ] = 1000,
    episode_idle: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.001, help="How long an episode lasts without a call.")
    ] = 1800,
    open_data_plane: Annotated[
        bool,
        typer.Option(
            "--open-data-plane",
            help="Let any client read and reset the shared episode without the key, as AgentEnv does.",
        ),
    ] = False,
    allow_file_parts: Annotated[
        bool, typer.Option("--allow-file-parts", help="Let data/add read a state from a file:// address.")
    ] = False,
    allow_https_parts: Annotated[
        bool, typer.Option("--allow-https-parts", help="Let data/add download a state from an https:// address.")
    ] = False,
    verdict: options.VerdictPath = None,
    as_json: Annotated[
        bool,
        typer.Option(
            "--json",
            help="Print the closing summary as one JSON document, as serve always does; with --stdio, on stderr.",
            rich_help_panel=OUTPUT,
        ),
    ] = False,
) -> None:
    """Serve a capture's environment over MCP and HTTP.

    It answers as MCP tools and on the application's own routes, until Ctrl-C. Episodes are opened, read and graded with
    a key: that of TRUETWIN_KEY, or else a new one, which is printed.

    Example:
      truetwin serve capture.har --port 8000
    """
    from truetwin.api import serving
    from truetwin.network.serving.hosting import KEY_VARIABLE

    listed = [name.strip() for name in os.environ.get("MCP_ALLOWED_HOSTS", "").split(",") if name.strip()]
    stopped = serving.serve(
        capture,
        also=also or (),
        evidence=evidence,
        environment=environment,
        name=name,
        verdict=verdict,
        seed=seed,
        tasks=tasks,
        key=os.environ.get(KEY_VARIABLE),
        open_data_plane=open_data_plane,
        stdio=stdio,
        host=host,
        port=port,
        allow_hosts=[*listed, *(allow_host or ())],
        max_episodes=max_episodes,
        episode_idle=episode_idle,
        allow_file_parts=allow_file_parts,
        allow_https_parts=allow_https_parts,
        on_start=_announce,
        **options.keywords(context),
    )
    if stdio:
        say(json.dumps(stopped.summary))
    else:
        print_text(json.dumps(stopped.summary) + "\n")
    if stopped.signal:
        raise typer.Exit(_SIGNALLED + stopped.signal)


@options.taking(*options.LEARNING, *options.ANSWERING, *options.READING)
def build(
    context: typer.Context,
    capture: options.CapturePath,
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    also: options.MoreCaptures = None,
    evidence: options.EvidencePath = None,
    environment: _OwnEnvironment = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="The environment's name.", show_default="after the host, or the file"
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what would be built, and write nothing.")] = False,
    verdict: options.VerdictPath = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a capture's environment as an AgentEnv bundle.

    Example:
      truetwin build capture.har bundle/ --name shop
    """
    from truetwin.api import building

    keywords = options.keywords(context)
    result = building.build(
        capture,
        directory,
        also=also or (),
        evidence=evidence,
        environment=environment,
        name=name,
        verdict=verdict,
        dry_run=dry_run,
        **keywords,
    )
    show(as_json, result, _build_lines(result))
