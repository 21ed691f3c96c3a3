"""`inspect`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from truetwin.api.configuration import load_options
from truetwin.cli import options
from truetwin.cli.output import print_json, show
from truetwin.errors import InputError
from truetwin.reports.terminal import capture_views, state_views
from truetwin.reports.terminal.lines import Line

_LINES: dict[str, Callable[[Any], Iterable[Line]]] = {
    "surface": capture_views.surface_lines,
    "manifest": capture_views.manifest_lines,
    "state": state_views.state_lines,
    "coverage": state_views.coverage_lines,
}
Records = Annotated[
    list[int] | None, typer.Option("--record", metavar="N", help="Show this record whole; repeat for more.")
]
SchemaPath = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A descriptor set for the chosen records' protobuf bodies.")
]
MessageType = Annotated[str | None, typer.Option(metavar="TYPE", help="The full name of their message type.")]
Framing = Annotated[
    Literal["raw", "grpc", "grpc-web", "grpc-web-text"] | None,
    typer.Option(metavar="FRAMING", help="Read their bodies as protobuf: raw, grpc, grpc-web or grpc-web-text."),
]


@options.taking(*options.LEARNING, *options.READING)
def inspect(
    context: typer.Context,
    capture: Annotated[Path, typer.Argument(metavar="CAPTURE", help="A recording, or a twin's file.")],
    view: Annotated[
        Literal["records", "surface", "manifest", "state", "coverage"] | None,
        typer.Option(
            "--view",
            metavar="VIEW",
            help="records, surface, manifest, state or coverage.",
            show_default="records; of a twin or with --schema, coverage",
        ),
    ] = None,
    record: Records = None,
    explain: Annotated[
        str | None,
        typer.Option("--explain", metavar="TOOL", help="Show what this tool does, and which records taught it."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Refuse a HAR file that breaks HAR 1.2.")] = False,
    as_evidence: Annotated[
        bool, typer.Option("--as-evidence", help="Print the records or the manifest as REA Evidence.")
    ] = False,
    evidence_generation: Annotated[
        Literal["E", "F"], typer.Option(metavar="E|F", help="E for REA 6.6 and after; F for its newest releases.")
    ] = "F",
    protobuf_schema: SchemaPath = None,
    protobuf_message: MessageType = None,
    protobuf_framing: Framing = None,
    also: options.MoreCaptures = None,
    evidence: options.EvidencePath = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what a capture holds, and what can be learned from it.

    Example:
      truetwin inspect capture.har --view coverage
      truetwin inspect capture.har --explain post_books
    """
    from truetwin.api.inspecting import Inspection, Protobuf, manifest_members

    is_chosen, view = bool(view or record or as_evidence), view or "records"
    if (record and view != "records") or (as_evidence and view not in ("records", "manifest")):
        raise InputError("--record goes with the records view, and --as-evidence with that or the manifest view.")
    if explain is not None and (record or as_evidence or view != "records"):
        raise InputError("--explain is a view of its own. Leave out --view, --record and --as-evidence.")
    if also and explain is None and (as_evidence or view == "records"):
        raise InputError("Records and Evidence are of one file. Give --also with another --view, such as coverage.")
    inspection = Inspection(capture, load_options(options.keywords(context)), strict, evidence, also or ())
    if not is_chosen and (inspection.is_twin or context.params["schema"] not in (None, "none")):
        view = "coverage"
    if as_evidence and view == "records":
        print_json(inspection.records_evidence(evidence_generation, record or ()))
    elif as_evidence:
        print_json(inspection.manifest_evidence(evidence_generation))
    elif explain is not None:
        explanation = inspection.explanation(explain)
        show(as_json, explanation, state_views.explanation_lines(explanation))
    elif view == "records":
        records = inspection.records(record or (), Protobuf(protobuf_schema, protobuf_message, protobuf_framing))
        show(as_json, records, capture_views.records_lines(records), whole=bool(record))
    else:
        document = getattr(inspection, view)()
        members = manifest_members(document) if view == "manifest" else document
        show(as_json, members, _LINES[view](document), whole=view in ("coverage", "state"))


@options.taking("sensitive_values")
def inspect_web_network_capture(
    context: typer.Context,
    capture: Annotated[Path, typer.Argument(metavar="FILE", help="A recording.")],
    format: Annotated[
        Literal["har", "mitmproxy", "saz", "qlog"],
        typer.Argument(metavar="FORMAT", help="har, mitmproxy, saz or qlog."),
    ],
    record: Records = None,
    protobuf_schema: SchemaPath = None,
    protobuf_message: MessageType = None,
    protobuf_framing: Framing = None,
    as_json: options.AsJson = False,
) -> None:
    """REA's name for `inspect`. With --json, a HAR file is printed as Evidence.

    Example:
      truetwin inspect-web-network-capture capture.har har --record 0 --json
    """
    inspect(
        context=context,
        capture=capture,
        record=record,
        as_evidence=as_json and format == "har" and not (protobuf_schema or protobuf_framing),
        protobuf_schema=protobuf_schema,
        protobuf_message=protobuf_message,
        protobuf_framing=protobuf_framing,
        as_json=as_json,
    )
