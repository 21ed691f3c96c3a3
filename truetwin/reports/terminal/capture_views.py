"""A capture's records, surface and manifest, for the terminal."""

from collections.abc import Iterable, Iterator

from truetwin.messages.http import essence_of
from truetwin.messages.manifest import ApiSurface, Manifest
from truetwin.messages.results import RecordRow, RecordsView
from truetwin.reports.terminal.lines import BLANK, Line, heading, line, table
from truetwin.reports.words import counted
from truetwin.values.jsonvalue import Json, children, dumps, is_scalar

_LONGEST_INLINE = 100
"""With its name and indent, a value of this length still fits a wide terminal."""


def _listed(values: Iterable[object]) -> str:
    return ",".join(map(str, values))


def _record_cells(row: RecordRow) -> tuple[str, ...]:
    kind = "(not recorded)" if row.response_body == "unrecorded" else essence_of(row.content_type) or ""
    target = f"{row.url}  {row.operation}" if row.operation else row.url
    return (
        str(row.ordinal),
        row.method or "",
        str(row.status or "-"),
        kind,
        target or f"({', '.join(row.notes) or row.unusable})",
    )


def _outline(value: Json, depth: int = 0) -> Iterator[str]:
    """A value on one line if it is short, and otherwise a member to a line."""
    for name, member in children(value):
        text = dumps(member)
        if is_scalar(member) or len(text) <= _LONGEST_INLINE:
            yield f"{'  ' * depth}{name}: {text}"
        else:
            yield f"{'  ' * depth}{name}:"
            yield from _outline(member, depth + 1)


def records_lines(view: RecordsView) -> Iterator[Line]:
    yield line((view.format, "bold"), f": {counted(view.total_records, 'record')}")
    for warning in view.warnings:
        yield line(("Warning: ", "yellow"), warning)
    yield BLANK
    yield from table(map(_record_cells, view.records), "><><<", ("#", "method", "status", "answer", "URL"))
    are_chosen = len(view.records) < view.total_records
    whole = [
        (f"Record {row.ordinal}", row.details)
        for row in view.records
        if row.details and (are_chosen or "request" in row.details)
    ]
    if view.facts:
        whole.append(("Facts", view.facts))
    for title, value in whole:
        yield from heading(title)
        yield from (line(f"  {text}") for text in _outline(value))


def surface_lines(surface: ApiSurface) -> Iterator[Line]:
    yield line(f"{counted(len(surface.groups), 'route')}; {counted(len(surface.excluded), 'record')} unusable")
    for origin in dict.fromkeys(group.origin for group in surface.groups):
        yield from heading(origin)
        rows = (
            (str(len(group.record_ordinals)), _listed(group.statuses), group.method, group.path_template)
            for group in surface.groups
            if group.origin == origin
        )
        yield from table(rows, "><<<", ("calls", "statuses", "method", "path"))


def manifest_lines(manifest: Manifest) -> Iterator[Line]:
    yield line((manifest.name or "no origin", "bold"), f": {counted(len(manifest.tools), 'tool')} on {manifest.origin}")
    yield BLANK
    rows = (
        (str(len(tool.record_ordinals)), tool.name, _listed(tool.statuses), f"{tool.method} {tool.path_template}")
        for tool in manifest.tools
    )
    yield from table(rows, "><<<", ("calls", "tool", "statuses", "route"))
    if manifest.excluded:
        yield from heading("Not tools")
        yield from table(
            ((group.reason, group.method, group.origin + group.path_template) for group in manifest.excluded), "<<<"
        )
