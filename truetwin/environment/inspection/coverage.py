"""A model in summary: its data, and for each tool what is sure and what is a guess."""

from collections import defaultdict
from collections.abc import Iterator

from truetwin.environment.inspection.gaps import (
    error_name,
    gaps_of,
    is_lookup,
    is_shown,
    member_name,
    type_gaps,
    type_reached,
)
from truetwin.environment.language.context import Context, Type
from truetwin.environment.language.expressions import Show, parts_of
from truetwin.environment.language.listing import key_text
from truetwin.environment.language.store import Row, Store
from truetwin.environment.model import Create, Delete, Model, Operation, Update
from truetwin.environment.overriding.parts import hooks_of, is_hidden, is_replaced
from truetwin.messages.state import (
    VIEW_VERSION,
    Action,
    Coverage,
    EntityView,
    Gap,
    StateView,
    ToolCoverage,
    TypeCoverage,
    TypeView,
)
from truetwin.values.clocks import ClockFormat
from truetwin.values.jsonvalue import well_formed


def coverage_of(model: Model) -> Coverage:
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    for row in model.rows:
        rows[row.type].append(row)
    types = (
        TypeCoverage(name, len(rows[name]), type_gaps(model, kind, rows[name])) for name, kind in model.types.items()
    )
    endpoints = {dialect.endpoint for dialect in model.dialects}
    operations = (operation for name, operation in model.operations.items() if name not in endpoints)
    tools = (_tool_coverage(model, operation) for operation in operations if not is_hidden(operation))
    return Coverage(VIEW_VERSION, tuple(tools), tuple(types), model.schema)


def _tool_coverage(model: Model, operation: Operation) -> ToolCoverage:
    gaps, tool = gaps_of(model, operation), operation.tool
    action, kind = action_of(model, operation)
    learned = () if is_replaced(operation) or not tool.record_ordinals else _sure(operation, gaps)
    sure = (*(f"override: {hook}" for hook in hooks_of(operation)), *learned)
    return ToolCoverage(tool.name, action, kind, len(tool.record_ordinals), sure, gaps)


def action_of(model: Model, operation: Operation) -> tuple[Action, str | None]:
    if is_replaced(operation) or is_lookup(model, operation):
        return "write" if operation.is_write else "read", None
    if not operation.cases:
        return "refuse", None
    case = operation.cases[-1]
    deletes = [effect for effect in case.effects if isinstance(effect, Delete) and effect.cascades]
    if deletes:
        return "delete", type_reached(model, operation, case, deletes[0].rows)
    for effect in case.effects:
        if isinstance(effect, Create) and effect.name == "new":
            return "create", effect.type
    for effect in case.effects:
        if isinstance(effect, Update):
            return "update", type_reached(model, operation, case, effect.rows)
    if case.listing:
        return "list", case.listing.type
    shown = [model.views[part.view].type for part in parts_of(case.reply.value) if isinstance(part, Show)]
    shown += [subject.type for subject in reversed(operation.subjects.values())]
    return "write" if operation.is_write else "read", next(iter(shown), None)


def _sure(operation: Operation, gaps: tuple[Gap, ...]) -> Iterator[str]:
    guessed = {name for gap in gaps for name in gap.names}
    statuses = [str(case.reply.form.status) for case in operation.cases if not case.is_guess]
    effects = [effect for case in operation.cases for effect in case.effects if not isinstance(effect, Delete)]
    fields = [member_name(field) for effect in effects for field in effect.fields if is_shown(field)]
    parts = {
        "status": statuses,
        "fields": [field for field in fields if field not in guessed],
        "parameters": [
            name for case in operation.cases if case.listing for name in case.listing.roles if name not in guessed
        ],
        "errors": [error_name(guard, operation) for guard in operation.guards if not guard.is_guess],
    }
    return (f"{title}: {', '.join(dict.fromkeys(names))}" for title, names in parts.items() if names)


def state_view_of(model: Model) -> StateView:
    context = Context(model.types, model.views, Store(model.rows), {})
    entities = (
        EntityView(row.type, well_formed(key_text(row, context)), row.fields, tuple(sorted(row.guessed)))
        for row in model.rows
    )
    start = str(ClockFormat("T", 0, "Z").spell(model.start))
    return StateView(VIEW_VERSION, start, tuple(map(_type_view, model.types.values())), tuple(entities))


def _type_view(kind: Type) -> TypeView:
    return TypeView(
        name=kind.name,
        key=kind.key,
        collection=kind.collection,
        is_complete=() in kind.whole,
        fields=kind.fields,
        references={field: f"{named.type}.{named.field}" for field, named in kind.references.items()},
        computed={field: str(expression) for field, expression in kind.computed.items()},
        volatile=tuple(sorted(kind.volatile)),
        drifting=tuple(sorted(kind.drifting)),
    )
