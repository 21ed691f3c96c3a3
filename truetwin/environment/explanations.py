"""What a tool does, line by line in the expression language, with the records that taught each line."""

from collections.abc import Iterator

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Array, Guess, Object, Show, WithRest, parts_of
from truetwin.environment.model import Case, Create, Delete, Effect, Model, Operation
from truetwin.messages.state import ExplainedLine


def explain(model: Model, operation: Operation) -> Iterator[ExplainedLine]:
    for name, rows in operation.subjects.items():
        yield ExplainedLine(0, f"{name} = {rows}")
    for guard in operation.guards:
        text = f"guard {guard.kind}: {guard.test} -> {guard.reply.form.status}"
        yield ExplainedLine(0, text, guard.reply.records, guard.is_guess)
    for case in operation.cases:
        yield from _case_lines(model, case)


def _case_lines(model: Model, case: Case) -> Iterator[ExplainedLine]:
    records = case.reply.records
    yield ExplainedLine(0, f"when {case.when}:" if case.when else "otherwise:", records, case.is_guess)
    for effect in case.effects:
        yield from _effect_lines(effect, records)
    if listing := case.listing:
        yield ExplainedLine(1, f"page = {listing}", records, listing.is_guess)
        for name, role in listing.roles.items():
            yield ExplainedLine(2, f"{name}: {role}", is_guess=name in listing.unproven)
    for shaping in case.shapings:
        text = f"{shaping.parameter}: the members to {'keep' if shaping.keeps else 'leave out'}"
        yield ExplainedLine(1, text, is_guess=shaping.is_guess)
    yield ExplainedLine(1, f"answer {case.reply.form.status}", records)
    for place, expression in _leaves(case.reply.value, ""):
        yield _line(2, place.removeprefix("/"), expression, ())
        for show in (part for part in parts_of(expression) if isinstance(part, Show)):
            yield from _view_lines(model, show)


def _effect_lines(effect: Effect, records: tuple[int, ...]) -> Iterator[ExplainedLine]:
    if isinstance(effect, Delete):
        yield ExplainedLine(1, f"delete {effect.rows}", records)
        return
    if isinstance(effect, Create):
        each = f" for each item of {effect.each}" if effect.each else ""
        yield ExplainedLine(1, f"{effect.name} = create {effect.type}{each}", records)
    else:
        yield ExplainedLine(1, f"update {effect.rows}", records)
    for name, expression in effect.fields.items():
        yield _line(2, name, expression, records)


def _view_lines(model: Model, show: Show) -> Iterator[ExplainedLine]:
    """Only what is computed; a stored field is shown as it is held."""
    kind = model.types[model.views[show.view].type]
    shown = {str(part).removeprefix("self.") for part in parts_of(model.views[show.view])}
    for name, expression in kind.computed.items():
        if name in shown:
            yield _line(3, f"{kind.name}.{name}", expression, ())


def _line(depth: int, name: str, expression: Expression, records: tuple[int, ...]) -> ExplainedLine:
    is_guess = any(isinstance(part, Guess) for part in parts_of(expression))
    return ExplainedLine(depth, f"{name} = {expression}", records, is_guess)


def _leaves(expression: Expression, place: str) -> Iterator[tuple[str, Expression]]:
    if isinstance(expression, WithRest):
        expression = expression.known
    if isinstance(expression, Object) and (expression.members or place == "/headers"):
        for name, member in expression.members.items():
            yield from _leaves(member, f"{place}/{name}")
    elif isinstance(expression, Array) and expression.items:
        for index, item in enumerate(expression.items):
            yield from _leaves(item, f"{place}/{index}")
    else:
        yield place, expression
