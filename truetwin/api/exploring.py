"""`explore`: what may be called, and the run that calls it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from truetwin.api.configuration import Keywords, load_options
from truetwin.api.exploring_run import ExploringRun, OutputFiles
from truetwin.api.rerunning import MAX_TIMEOUT, run_reset
from truetwin.api.sources.capture import Capture
from truetwin.captures.schemas import read_schema
from truetwin.captures.secrets.redaction import Redactor
from truetwin.errors import InputError
from truetwin.exploring.conventions import complete, guessed_patterns
from truetwin.exploring.declared import with_declared
from truetwin.exploring.explorer import PROBE_SHARE, Explorer
from truetwin.exploring.patterns import CallPattern
from truetwin.exploring.recorded import recorded_patterns, shown_keys
from truetwin.exploring.safety import Permissions, Safety, covers, names
from truetwin.exploring.wire import Wire
from truetwin.files import StrPath, refuse_to_overwrite
from truetwin.messages.dialects import Graph
from truetwin.messages.exploring import Exploration, PlannedCall, Progress
from truetwin.messages.options import Options
from truetwin.network import need_network


def explore(
    url: str,
    output: StrPath | None = None,
    *,
    recording: StrPath | None = None,
    allow_writes: bool = False,
    reset: str | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    dry_run: bool = False,
    probes_to: StrPath | None = None,
    headers: Iterable[str] = (),
    max_calls: int = 500,
    max_time: float | None = None,
    rate: float | None = None,
    timeout: float = 30,
    seed: int = 0,
    overwrite: bool = False,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    **keywords: Unpack[Keywords],
) -> Exploration:
    """Call the application at `url` as a `recording` or a `schema` suggests, and write a capture to `output`.

    Each of `headers` is `Name: value` or `Name: env:VARIABLE`, and is never recorded. `reset` is a shell command that
    restores the application's data. `rate` is in calls a second, and the times are in seconds. On the main thread a
    first Ctrl-C ends the run early, after it has cleaned up.
    """
    need_network("explore", "httpx")
    from truetwin.network.live import given_headers, secrets_in, server_url, tls_context
    from truetwin.network.pacing import PacedClient

    options, given, server = load_options(keywords), given_headers(_texts(headers)), server_url(url)
    for name, number in {"max-calls": max_calls, "max-time": max_time, "rate": rate, "timeout": timeout}.items():
        if number is not None and not 0 < number <= MAX_TIMEOUT:
            raise InputError(f"--{name} is {number:g}. Give more than 0, and at most {MAX_TIMEOUT}.")
    if output is None and not dry_run:
        raise InputError("There is no file to write. Name one with -o, or give --dry-run.")
    hidden = (*options.sensitive_values, *(secret for secret in secrets_in(given) if "application/" not in secret))
    redactor = Redactor(hidden)
    try:
        if redactor.text(server.origin) != server.origin:
            raise InputError(
                "the URL holds a --header's value or a sensitive one, so no call could be recorded. Leave that option out."
            )
        patterns, wire = _patterns(recording, options, server.path)
        permissions = Permissions(allow_writes, reset is not None, _texts(include), _texts(exclude))
        safety, address = Safety(permissions, patterns), redactor.text(server.origin + server.path)
        _check_routes(permissions, patterns)
        plan = tuple(
            PlannedCall(str(found.signature), found.effect, found.source, safety.objection(found)) for found in patterns
        )
        if output is None or dry_run:
            return Exploration(url=address, plan=plan)
        if all(call.objection for call in plan):
            raise InputError("No call may be made. Give --dry-run to see why.")
        refuse_to_overwrite(output, filter(None, (recording, options.schema)))
        client = PacedClient(server._replace(path=""), tls_context(server.origin), given, timeout, rate)
        files = OutputFiles(
            Path(output), Path(probes_to) if probes_to else None, overwrite, replace(options, sensitive_values=hidden)
        )
        restore = (
            (lambda: run_reset(reset, server.origin + server.path, redactor, "and the run has ended"))
            if reset
            else lambda: None
        )
        shrinking = int(PROBE_SHARE * max_calls) if reset and probes_to else 0
        explorer = Explorer(patterns, safety, wire, seed, max_calls - shrinking, probes_to is not None)
        with ExploringRun(client, given, files, restore, max_time, on_progress) as run:
            return replace(run.explored(explorer, shrinking), url=address, plan=plan)
    except InputError as error:
        raise InputError(redactor.text(str(error))) from None


def _texts(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _patterns(recording: StrPath | None, options: Options, base: str) -> tuple[list[CallPattern], Wire]:
    """`base` is the URL's path. A recording that was made under it has it already."""
    if recording is None and not options.schema:
        raise InputError("There is nothing to start from. Give a recording with --from, or a schema with --schema.")
    patterns, shown, dialects = list[CallPattern](), dict[str, str](), {}
    if recording is not None:
        capture = Capture(recording, replace(options, overrides=None, schema=None))
        shown = shown_keys(capture.recording)
        patterns = recorded_patterns(capture.recording, capture.manifest, capture.model, shown)
        paths = {tool.name: tool.path_template for tool in capture.manifest.tools}
        dialects = {paths[dialect.endpoint]: dialect for dialect in capture.manifest.dialects}
    if options.schema:
        schema = read_schema(options.schema)
        if schema.language == "graphql":
            from truetwin.exploring.graphs import declared_graph  # graphql-core is slow to import.

            graph = next((dialect for dialect in dialects.values() if isinstance(dialect, Graph)), None)
            path = graph.path if graph else base or "/graphql"
            dialects[path] = declared_graph(schema.sdl, path, graph)
        else:
            recorded = {found.signature.path for found in patterns}
            fitting = (path for path in schema.base_paths if any(found.startswith(f"{path}/") for found in recorded))
            path = next(fitting, "" if base else schema.base_paths[0])
        patterns = with_declared(patterns, schema, path)
    complete(patterns, shown)
    has_base = all(f"{pattern.signature.path}/".startswith(f"{base}/") for pattern in patterns)
    patterns += [] if options.schema else list(guessed_patterns(patterns))
    for path in (path for path, dialect in dialects.items() if isinstance(dialect, Graph)):
        from truetwin.exploring.graphs import introspection

        patterns += [introspection(like) for like in patterns if like.signature.path == path][:1]
    return patterns, Wire(dialects, "" if has_base else base)


def _check_routes(permissions: Permissions, patterns: list[CallPattern]) -> None:
    """A misspelt `--exclude` would let through the very call that it was meant to keep back."""
    for option, routes in (("--include", permissions.include), ("--exclude", permissions.exclude)):
        for route in routes:
            if option == "--include":
                is_known = any(names(route, pattern.signature) for pattern in patterns)
            else:
                is_known = any(
                    covers(route, pattern.signature)
                    or (
                        covers(pattern.signature.path.replace("{}", "*"), pattern.signature, route.rpartition(" ")[2])
                        and "{}" in pattern.signature.path
                    )
                    for pattern in patterns
                )
            if not is_known:
                raise InputError(
                    f"{option} {route!r} names no known call, so nothing was sent. Give --dry-run without it to list them."
                )
