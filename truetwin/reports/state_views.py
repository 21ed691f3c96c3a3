"""A learned state and its coverage, for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from truetwin.messages.state import Coverage, RecordedRead, StateView, WithheldWrite
from truetwin.reports.lines import Line, heading, line, table
from truetwin.reports.words import counted
from truetwin.values.jsonvalue import Json


def _read_cells(view: Json) -> tuple[str, ...]:
    roles = (
        ", ".join(f"{name} ({role['role']})" for name, role in view["query"].items()) if view["shape"] == "list" else ""
    )
    return view["shape"], view["tool"], view.get("reason", roles)


def _write_cells(plan: Json) -> tuple[str, ...]:
    rules = plan["procedures"][0]["rules"] if plan["procedures"] else {}
    notable = ", ".join(f"{name} ({rule['rule']})" for name, rule in rules.items() if rule["rule"] != "constant")
    return plan["effect"], plan["tool"], notable if plan["served"] else f"withheld: {plan['reason']}"


def state_lines(state: StateView) -> Iterator[Line]:
    entities = counted(len(state.entities), "entity", "entities")
    yield line(f"{entities} of {counted(len(state.types), 'type')}, and {counted(len(state.documents), 'document')}")
    held = Counter(entity.type for entity in state.entities)
    yield from heading("Types")
    rows = (
        (str(held[it.collection_template]), it.id_field, it.collection_template, ", ".join(it.volatile_fields))
        for it in state.types
    )
    yield from table(rows, "><<<", ("entities", "id", "collection", "volatile fields"))
    yield from heading("Reads")
    yield from table(map(_read_cells, state.views), "<<<")
    yield from heading("Writes")
    yield from table(map(_write_cells, state.writes), "<<<")


def _advice(title: str, gaps: Iterable[RecordedRead | WithheldWrite]) -> Iterator[Line]:
    tools = defaultdict(list)
    for gap in gaps:
        tools[gap.reason, gap.hint].append(gap.tool)
    if tools:
        yield from heading(title)
    for (reason, hint), names in tools.items():
        yield line("  ", (reason, "yellow"), f": {hint}")
        yield from (line(f"      {name}") for name in names)


def coverage_lines(coverage: Coverage) -> Iterator[Line]:
    reads, writes = coverage.reads, coverage.writes
    yield line("Reads   ", (f"{reads.state} from the state", "bold"), f", {reads.recorded} replayed")
    yield line("Writes  ", (f"{len(writes.served)} served", "bold"), f", {len(writes.withheld)} withheld")
    if coverage.beyond:
        yield from heading("Learned beyond single calls")
        yield from (line(f"  {it}") for it in coverage.beyond)
    yield from _advice("Withheld writes, and what to record next", writes.withheld)
    yield from _advice("Replayed reads, and what to record next", reads.recorded_tools)
