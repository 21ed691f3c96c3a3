"""What a tool does, line by line in the expression language, with the records that taught each line."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from truetwin.environment.inspection.coverage import action_of
from truetwin.environment.inspection.gaps import (
    error_name,
    gaps_of,
    has_guess,
    is_borrowed,
    is_lookup,
    leaves_of,
    member_name,
    place_tested,
    places_read,
    type_gaps,
    type_reached,
)
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Array, Constant, If, Name, Object, Show, parts_of
from truetwin.environment.model import Case, Create, Delete, Effect, Model, Operation
from truetwin.environment.overriding.parts import hooks_of, is_replaced
from truetwin.messages.state import VIEW_VERSION, ExplainedLine, Explanation
from truetwin.values.jsonvalue import well_formed
from truetwin.values.pointers import Place

_WIDEST_CONSTANT = 60
"""In characters. A wider one would push the rest of its expression off the screen."""
_FATES = {"deleted": "delete", "unlinked": "unlink", "kept": "keep"}


def spelled(expression: Expression) -> str:
    """With each wide constant cut short."""
    text = str(expression)
    for part in parts_of(expression):
        is_fixed = all(isinstance(inner, Constant | Object | Array) for inner in parts_of(part))
        if is_fixed and len(whole := str(part)) > _WIDEST_CONSTANT:
            text = text.replace(whole, f"{whole[:_WIDEST_CONSTANT]}…{whole[-1]}")
    return well_formed(text)


def explanation_of(model: Model, operation: Operation) -> Explanation:
    """Its guesses are the tool's own, and then those about the data that it shows or changes."""
    tool, lines, gaps = operation.tool, tuple(_lines(model, operation)), gaps_of(model, operation)
    if kind := action_of(model, operation)[1]:
        gaps += type_gaps(model, model.types[kind], [row for row in model.rows if row.type == kind])
    return Explanation(VIEW_VERSION, tool.name, tool.method, tool.path_template, lines, gaps)


def _lines(model: Model, operation: Operation) -> Iterator[ExplainedLine]:
    yield from (ExplainedLine(0, f"override: {hook}") for hook in hooks_of(operation))
    if is_replaced(operation):
        return
    if is_lookup(model, operation):
        yield ExplainedLine(0, "the entity, of any type, that has this global id", operation.tool.record_ordinals)
    for name, rows in operation.subjects.items():
        yield ExplainedLine(0, f"{name} = {spelled(rows)}")
    yield from _guard_lines(operation)
    if doubted := dict.fromkeys(str(place[-1]) for test in operation.doubts for place in places_read(test)[:1]):
        text = f"may be refused for a taken, unknown or stale value of: {', '.join(doubted)}"
        yield ExplainedLine(0, text, is_guess=True)
    for case in operation.cases:
        has_heading = len(operation.cases) > 1 or case.when is not None
        if has_heading:
            text = f"when {spelled(case.when)}:" if case.when else "otherwise:"
            yield ExplainedLine(0, text, case.reply.records, case.is_guess)
        yield from _case_lines(model, operation, case, int(has_heading))


def _guard_lines(operation: Operation) -> Iterator[ExplainedLine]:
    """The borrowed ones share a line."""
    borrowed = [guard for guard in operation.guards if is_borrowed(guard, operation)]
    for guard in operation.guards:
        if guard not in borrowed:
            text = f"guard {guard.kind}: {spelled(guard.test)} -> {guard.reply.form.status}"
            yield ExplainedLine(0, text, guard.reply.records, guard.is_guess)
    if borrowed:
        names = dict.fromkeys(error_name(guard, operation) for guard in borrowed)
        records = sorted({record for guard in borrowed for record in guard.reply.records})
        yield ExplainedLine(0, f"borrowed guards: {', '.join(names)}", tuple(records), is_guess=True)


def _case_lines(model: Model, operation: Operation, case: Case, depth: int) -> Iterator[ExplainedLine]:
    records = case.reply.records
    for effect in case.effects:
        yield from _effect_lines(model, operation, case, effect, depth)
    if listing := case.listing:
        yield ExplainedLine(depth, f"page = {spelled(listing)}", records, listing.is_guess)
        for name, role in listing.roles.items():
            is_guess = name in listing.unproven
            yield ExplainedLine(depth + 1, f"{name}: {role}", () if is_guess else records, is_guess)
    shapings: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for shaping in case.shapings:
        shapings[shaping.mode, shaping.is_guess].append(shaping.parameter)
    for (mode, is_guess), names in shapings.items():
        text = f"{', '.join(names)}: the members to {mode}"
        yield ExplainedLine(depth, text, is_guess=is_guess)
    yield ExplainedLine(depth, f"answer {case.reply.form.status}", records, case.is_guess)
    leaves = [(_dotted(place), expression) for place, expression in leaves_of(case.reply.value)]
    yield from _assignments(leaves, depth + 1, records)
    yield from _assignments(_computed(model, case.reply.value), depth + 1, ())


def _dotted(place: Place) -> str:
    return ".".join(map(str, place))


def _effect_lines(
    model: Model, operation: Operation, case: Case, effect: Effect, depth: int
) -> Iterator[ExplainedLine]:
    records = case.reply.records
    if isinstance(effect, Delete):
        yield ExplainedLine(depth, f"delete {spelled(effect.rows)}", records)
        parent = type_reached(model, operation, case, effect.rows) if effect.cascades else None
        for dependence in model.dependences:
            if dependence.parent == parent:
                text = f"{_FATES[dependence.fate]} {spelled(dependence.rows)}"
                yield ExplainedLine(depth + 1, text, is_guess=dependence.is_guess)
        return
    if isinstance(effect, Create):
        each = f" for each item of {spelled(effect.each)}" if effect.each else ""
        yield ExplainedLine(depth, f"{effect.name} = create {effect.type}{each}", records)
    else:
        yield ExplainedLine(depth, f"update {spelled(effect.rows)}", records)
    unsent = {name: found for name, expression in effect.fields.items() if (found := _unsent(operation, expression))}
    # What is never sent and stays as it was needs no line.
    fields = [(name, value) for name, value in (effect.fields | unsent).items() if value != Name("self", (name,))]
    yield from _assignments(fields, depth + 1, records)
    if unsent:
        text = f"taken if sent, which no call did: {', '.join(dict.fromkeys(map(member_name, unsent)))}"
        yield ExplainedLine(depth + 1, text, is_guess=True)
    if effect.rest:
        yield ExplainedLine(depth + 1, f"and every other member of {spelled(effect.rest)}", records)


def _unsent(operation: Operation, expression: Expression) -> Expression | None:
    """What a field gets from every recorded call, if only a call that sends it would set it otherwise."""
    place = place_tested(expression)
    if isinstance(expression, If) and place and place not in operation.arguments and has_guess(expression.then):
        return expression.otherwise
    return None


def _computed(model: Model, answer: Expression) -> Iterator[tuple[str, Expression]]:
    """The fields that an answer's entities compute when they are read."""
    for name in dict.fromkeys(part.view for part in parts_of(answer) if isinstance(part, Show)):
        view = model.views[name]
        shown = {part.place[0] for part in parts_of(view.value) if isinstance(part, Name) and part.place}
        for field, expression in model.types[view.type].computed.items():
            if field in shown:
                yield f"{view.type}.{field}", expression


def folded(named: Iterable[tuple[str, Expression]]) -> Iterator[tuple[tuple[str, ...], str, bool]]:
    """Names that are set alike, their expression, in which `*` stands for each of several, and whether it guesses."""
    alike: defaultdict[str, dict[str, Expression]] = defaultdict(dict)
    for name, expression in named:
        alike[_starred(str(expression), name)][name] = expression
    for fields in alike.values():
        name, expression = next(iter(fields.items()))
        text = spelled(expression) if len(fields) == 1 else _starred(spelled(expression), name)
        yield tuple(map(well_formed, fields)), text, has_guess(expression)


def _starred(text: str, name: str) -> str:
    return re.sub(rf"(?<=\w\.){re.escape(name)}(?=$|[,)])", "*", text)


def _assignments(
    named: Iterable[tuple[str, Expression]], depth: int, records: tuple[int, ...]
) -> Iterator[ExplainedLine]:
    for names, text, is_guess in folded(named):
        yield ExplainedLine(depth, f"{', '.join(names)} = {text}", records, is_guess)
