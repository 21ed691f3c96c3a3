"""What a build reports."""

from collections.abc import Iterator
from typing import Literal

from truetwin.messages.base import Frozen
from truetwin.messages.state import Coverage
from truetwin.reports.terminal.lines import BLANK, Line, heading, line, table
from truetwin.reports.terminal.state_views import coverage_summary_lines
from truetwin.reports.words import counted


class BundleFile(Frozen, frozen=True):
    path: str
    bytes: int


class Build(Frozen, frozen=True):
    status: Literal["built", "planned"]
    directory: str
    name: str
    tool_count: int
    evidence_id: str | None
    """Of the input, as is `manifest_evidence_id`."""
    manifest_evidence_id: str | None
    coverage: Coverage | None
    """None if every call is replayed, or the user's `environment` answers."""
    environment: str | None
    files: tuple[BundleFile, ...]
    warnings: tuple[str, ...]
    next: str
    """The command that deploys the bundle."""


def build_lines(build: Build) -> Iterator[Line]:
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
