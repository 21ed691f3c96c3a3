"""What a report needs of a model to say why a step differs. It goes into the log, which is all that a report reads."""

from collections.abc import Iterator

from truetwin.environment.inspection.explanations import folded, spelled
from truetwin.environment.inspection.gaps import gaps_of, is_shown, leaves_of, member_name, type_gaps, type_reached
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Show, parts_of
from truetwin.environment.model import Case, Create, Delete, Model, Operation
from truetwin.messages.events import Advice, Derivations, FieldRule, StatusRule, ToolRules
from truetwin.messages.state import Gap
from truetwin.values.jsonvalue import well_formed
from truetwin.values.pointers import Place, pointer_of

_LONGEST_EXPRESSION = 200
"""In characters. `inspect --explain` has the rest."""
_DEEPEST_EMBEDDING = 3
"""Views may embed each other in a circle."""


def advice_of(model: Model) -> tuple[Advice, ...]:
    """For each tool's gaps and those of what it lists. A report finds its own advice for a wrong status."""
    return tuple(
        Advice(name, gap.kind, gap.advice, gap.names)
        for name, operation in model.operations.items()
        for gap in (*gaps_of(model, operation), *_listed_gaps(model, operation))
        if gap.advice and gap.kind not in ("error", "dependants")
    )


def _listed_gaps(model: Model, operation: Operation) -> Iterator[Gap]:
    for name in dict.fromkeys(case.listing.type for case in operation.cases if case.listing):
        yield from type_gaps(model, model.types[name], [])


def derivations_of(model: Model, conservative: bool) -> Derivations:
    computed = (rule for kind in model.types.values() for rule in _field_rules(kind.name, kind.computed))
    return Derivations(
        tuple(_tool_rules(model, operation) for operation in model.operations.values()), tuple(computed), conservative
    )


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_EXPRESSION else f"{text[:_LONGEST_EXPRESSION]}…"


def _short(expression: Expression) -> str:
    return _cut(spelled(expression))


def _field_rules(kind: str, fields: dict[str, Expression]) -> Iterator[FieldRule]:
    for names, text, _ in folded((name, expression) for name, expression in fields.items() if is_shown(name)):
        yield FieldRule(kind, tuple(dict.fromkeys(map(member_name, names))), _cut(text))


def _tool_rules(model: Model, operation: Operation) -> ToolRules:
    cases = operation.cases
    statuses = [StatusRule(case.reply.form.status, None) for case in cases]
    statuses += [StatusRule(guard.reply.form.status, _short(guard.test)) for guard in operation.guards]
    shows: list[tuple[str, str]] = []
    answers: list[tuple[str, str]] = []
    for place, expression in (leaf for case in cases for leaf in leaves_of(case.reply.value)):
        if place[:1] == ("body",):
            shown = list(_shown(model, expression, place[1:]))
            shows += shown
            answers += [] if shown else [(_names_in(place[1:]), _short(expression))]
    return ToolRules(
        tool=operation.tool.name,
        recorded=operation.tool.statuses,
        statuses=tuple(dict.fromkeys(statuses)),
        sets=tuple(dict.fromkeys(rule for case in cases for rule in _set_by(model, operation, case))),
        shows=tuple(dict.fromkeys(shows)),
        answers=tuple(dict.fromkeys(answers)),
        listing=next((_short(case.listing) for case in reversed(cases) if case.listing), None),
    )


def _set_by(model: Model, operation: Operation, case: Case) -> Iterator[FieldRule]:
    for effect in case.effects:
        if not isinstance(effect, Delete):
            kind = effect.type if isinstance(effect, Create) else type_reached(model, operation, case, effect.rows)
            yield from _field_rules(kind or "", effect.fields)


def _names_in(place: Place) -> str:
    return well_formed(pointer_of(tuple(token for token in place if type(token) is str)))


def _shown(model: Model, expression: Expression, place: Place, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The type of the entities at each place."""
    show = next((part for part in parts_of(expression) if isinstance(part, Show)), None)
    if show is None or depth > _DEEPEST_EMBEDDING:
        return
    view = model.views[show.view]
    yield _names_in(place), view.type
    for inner, member in leaves_of(view.value):
        yield from _shown(model, member, (*place, *inner), depth + 1)
