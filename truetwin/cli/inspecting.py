"""`inspect`."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer

from truetwin.cli import options
from truetwin.cli.output import print_json, print_lines
from truetwin.errors import InputError
from truetwin.reports.terminal.lines import Line

Document = TypeVar("Document")


class View(StrEnum):
    records = "records"
    surface = "surface"
    manifest = "manifest"
    state = "state"
    coverage = "coverage"


Records = Annotated[
    list[int] | None, typer.Option("--record", metavar="N", help="Show this record whole; repeat for more.")
]
Schema = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A descriptor set for the chosen records' protobuf bodies.")
]
Message = Annotated[str | None, typer.Option(metavar="TYPE", help="The full name of their message type.")]
Framing = Annotated[
    Literal["raw", "grpc", "grpc-web", "grpc-web-text"] | None,
    typer.Option(metavar="FRAMING", help="Read their bodies as protobuf: raw, grpc, grpc-web or grpc-web-text."),
]


def inspect(
    context: typer.Context,
    capture: Annotated[Path, typer.Argument(metavar="CAPTURE", help="A recording.")],
    view: Annotated[
        View, typer.Option("--view", metavar="VIEW", help="records, surface, manifest, state or coverage.")
    ] = View.records,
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
    protobuf_schema: Schema = None,
    protobuf_message: Message = None,
    protobuf_framing: Framing = None,
    also: options.Also = None,
    evidence: options.Evidence = None,
    overrides: options.Overrides = None,
    template_rules: options.TemplateRules = None,
    format: options.Format = None,
    max_size: options.MaxSize = None,
    origin: options.Origin = None,
    sensitive_values: options.SensitiveValues = None,
    redact: options.Redact = None,
    keep_secrets: options.KeepSecrets = None,
    config: options.Config = None,
    as_json: options.AsJson = False,
    debug: options.Debug = False,
) -> None:
    """Show what a capture holds, and what can be learned from it.

    Example:
      truetwin inspect capture.har --view coverage
      truetwin inspect capture.har --explain post_books
    """
    from truetwin.api.configuration import load_options
    from truetwin.api.inspecting import Inspection, Protobuf
    from truetwin.reports.terminal import capture_views, state_views

    def show(document: Document, lines: Callable[[Document], Iterable[Line]]) -> None:
        if as_json:
            print_json(document)
        else:
            print_lines(lines(document), whole=view in (View.coverage, View.state) or bool(record or explain))

    if (record and view is not View.records) or (as_evidence and view not in (View.records, View.manifest)):
        raise InputError("--record goes with the records view, and --as-evidence with that or the manifest view.")
    if explain is not None and (record or as_evidence or view is not View.records):
        raise InputError("--explain is a view of its own. Leave out --view, --record and --as-evidence.")
    if also and explain is None and (as_evidence or view is View.records):
        raise InputError("Records and Evidence are of one file. Give --also with another --view, such as coverage.")
    inspection = Inspection(capture, load_options(options.keywords(context)), strict, evidence, also or ())
    match view:
        case _ if explain is not None:
            show(inspection.explanation(explain), state_views.explanation_lines)
        case View.records if as_evidence:
            print_json(inspection.records_evidence(evidence_generation, record or ()))
        case View.manifest if as_evidence:
            print_json(inspection.manifest_evidence(evidence_generation))
        case View.records:
            protobuf = Protobuf(protobuf_schema, protobuf_message, protobuf_framing)
            show(inspection.records(record or (), protobuf), capture_views.records_lines)
        case View.surface:
            show(inspection.surface(), capture_views.surface_lines)
        case View.manifest:
            show(inspection.manifest(), capture_views.manifest_lines)
        case View.state:
            show(inspection.state(), state_views.state_lines)
        case View.coverage:
            show(inspection.coverage(), state_views.coverage_lines)


def inspect_web_network_capture(
    context: typer.Context,
    capture: Annotated[Path, typer.Argument(metavar="FILE", help="A recording.")],
    format: Annotated[
        Literal["har", "mitmproxy", "saz", "qlog"],
        typer.Argument(metavar="FORMAT", help="har, mitmproxy, saz or qlog."),
    ],
    record: Records = None,
    protobuf_schema: Schema = None,
    protobuf_message: Message = None,
    protobuf_framing: Framing = None,
    sensitive_values: options.SensitiveValues = None,
    as_json: options.AsJson = False,
) -> None:
    """REA's name for `inspect`. With --json, a HAR file is printed as Evidence.

    Example:
      truetwin inspect-web-network-capture capture.har har --record 0 --json
    """
    inspect(
        context,
        capture,
        record=record,
        as_evidence=as_json and format == "har" and not (protobuf_schema or protobuf_framing),
        protobuf_schema=protobuf_schema,
        protobuf_message=protobuf_message,
        protobuf_framing=protobuf_framing,
        as_json=as_json,
    )
