"""A learned model for the terminal: its data, its coverage, and what one tool does."""

from collections import Counter
from collections.abc import Iterable, Iterator

from truetwin.messages.state import Coverage, Explanation, Gap, SchemaCoverage, StateView, TypeView
from truetwin.reports.terminal.lines import BLANK, Line, heading, line, table
from truetwin.reports.words import counted
from truetwin.values.names import some

_MAX_RECORDS = 4


def state_lines(state: StateView) -> Iterator[Line]:
    entities = counted(len(state.entities), "entity", "entities")
    yield line(f"{entities} of {counted(len(state.types), 'type')}, at {state.start}")
    held = Counter(entity.type for entity in state.entities)
    rows = (
        (kind.name, f"{held[kind.name]:,}", "yes" if kind.is_complete else "no", ", ".join(kind.key), kind.collection)
        for kind in state.types
    )
    yield BLANK
    yield from table(rows, "<><<<", ("type", "entities", "complete", "key", "collection"))
    for kind in state.types:
        if notes := list(_type_notes(kind)):
            yield from heading(kind.name)
            yield from (line(f"  {note}") for note in notes)


def _type_notes(kind: TypeView) -> Iterator[str]:
    yield from (f"{field} -> {named}" for field, named in kind.references.items())
    yield from (f"{field} = {expression}" for field, expression in kind.computed.items() if field[:1] != "^")
    if kind.volatile:
        yield f"changes with no write: {some(kind.volatile)}"
    if kind.drifting:
        yield f"may change with writes, by no known rule: {some(kind.drifting)}"


def _gap_lines(gaps: Iterable[Gap]) -> Iterator[Line]:
    for gap in gaps:
        yield line("  ", ("guess", "yellow"), f"  {gap.text}", f": {some(gap.names)}" if gap.names else "")
        if gap.advice:
            yield line("         ", (gap.advice, "dim"))


def _tally(coverage: Coverage) -> Line:
    sure = sum(not tool.guesses for tool in coverage.tools)
    tools = counted(len(coverage.tools), "tool")
    return line((tools, "bold"), f": {sure:,} with no guess, {len(coverage.tools) - sure:,} with some")


def _schema_tally(schema: SchemaCoverage) -> Line:
    total = counted(len(schema.reached) + len(schema.guessed) + len(schema.unserved), "operation")
    return line((schema.label, "bold"), f": the capture reaches {len(schema.reached):,} of its {total}")


def _schema_lines(schema: SchemaCoverage | None) -> Iterator[Line]:
    if schema is None:
        return
    yield _schema_tally(schema)
    lists = {"guessed": schema.guessed, "refused": schema.unserved, "not declared": schema.undeclared}
    yield from (line(f"  {title}: {some(names)}") for title, names in lists.items() if names)
    if schema.contradictions:
        yield line("  ", ("The traffic contradicts the schema, and wins:", "yellow"))
    for found in schema.contradictions:
        yield line(f"    {found.tool}: {found.statement}", (f"  # record {found.record_ordinal}", "dim"))


def coverage_summary_lines(coverage: Coverage) -> Iterator[Line]:
    """One line for each kind of guess."""
    yield _tally(coverage)
    if coverage.schema:
        yield _schema_tally(coverage.schema)
    kinds = Counter(gap.text for tool in coverage.tools for gap in tool.guesses)
    yield from table(((counted(count, "tool"), text) for text, count in kinds.most_common()), "><")
    if kinds:
        yield line(("`truetwin inspect CAPTURE --view coverage` lists them, with what to record.", "dim"))


def coverage_lines(coverage: Coverage) -> Iterator[Line]:
    yield _tally(coverage)
    yield from _schema_lines(coverage.schema)
    unrecorded = set(coverage.schema.guessed if coverage.schema else ())
    for tool in coverage.tools:
        if tool.tool in unrecorded and not tool.sure:
            continue
        yield BLANK
        yield line(
            (tool.tool, "bold"), f"  {tool.action} {tool.type or ''}".rstrip(), f", {counted(tool.calls, 'call')}"
        )
        yield from (line("  ", ("sure", "green"), f"   {text}") for text in tool.sure)
        yield from _gap_lines(tool.guesses)
    for kind in coverage.types:
        if kind.guesses:
            yield BLANK
            yield line((kind.type, "bold"), f"  {counted(kind.entities, 'entity', 'entities')}")
            yield from _gap_lines(kind.guesses)


def explanation_lines(explanation: Explanation) -> Iterator[Line]:
    """A line's records are left out where they are those of the line that it stands under."""
    yield line((explanation.tool, "bold"), f"  {explanation.method} {explanation.path_template}")
    yield BLANK
    records_at: dict[int, tuple[int, ...]] = {}
    for explained in explanation.lines:
        records = records_at[explained.depth] = explained.records
        is_news = records and records != records_at.get(explained.depth - 1)
        note = f"  # record{'s' * (len(records) > 1)} {some(records, _MAX_RECORDS)}" if is_news else ""
        yield line(
            ("? " if explained.is_guess else "  ", "yellow"), "  " * explained.depth, explained.text, (note, "dim")
        )
    if explanation.guesses:
        yield BLANK
        yield from _gap_lines(explanation.guesses)
