"""What a model guesses, and what to record to settle each guess. No advice asks for a call that the capture has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from truetwin.environment.language.context import Expression, Type
from truetwin.environment.language.expressions import (
    Apply,
    Array,
    Guess,
    If,
    Name,
    Object,
    Rows,
    WithRest,
    parts_of,
)
from truetwin.environment.language.listing import Listing, Remembered
from truetwin.environment.language.store import Row
from truetwin.environment.model import Case, Create, Delete, Guard, Model, Operation
from truetwin.messages.state import Gap, GapKind
from truetwin.values.pointers import Place

_ONE_CALL = ("value", "values that rest on one call", "Record the call a second time, with other values.")
_ONE_READ = ("value", "values that rest on one call", "Record this read a second time, after a write that changes it.")
_NO_RULE = ("value", "values that the recorded calls do not settle", None)
_UNSENT = ("unsent", "members that no successful call sent", "Record a call that sends them.")
_DEFAULT = ("default", "members that every successful call sent", "Record a call that leaves them out.")
_UNTRIED = ("parameter", "parameters borrowed from other lists", "Record this list with them.")
_UNPROVEN = ("parameter", "parameters whose effect is not borne out", "Record other values, which change the list.")
_REMEMBERED = ("parameter", "parameters with no meaning found", "Record any other value that agents will send.")
_BORROWED = ("error", "errors borrowed from other calls", "Record a call of this tool that has each fault.")
_UNCLEAR = ("error", "errors whose reason is unclear", "Record another refused call, with only one fault.")
_DEPENDANTS = ("dependants", "what becomes of its dependants", "Delete one that has some, and then read them.")

Finding = tuple[tuple[str, str, str | None], str]
"""A gap's kind, text and advice, with one name that it is about."""


def has_guess(part: object) -> bool:
    return any(isinstance(inner, Guess) for inner in parts_of(part))


def is_shown(field: str) -> bool:
    """Not a header, a parameter of a path or a part of an envelope, which the model keeps beside an entity's fields."""
    return not field.startswith(("^", "@", "headers."))


def leaves_of(expression: Expression, place: Place = ()) -> Iterator[tuple[Place, Expression]]:
    if isinstance(expression, WithRest):
        expression = expression.known
    if isinstance(expression, Object) and (expression.members or place == ("headers",)):
        for name, member in expression.members.items():
            yield from leaves_of(member, (*place, name))
    elif isinstance(expression, Array) and expression.items:
        for index, item in enumerate(expression.items):
            yield from leaves_of(item, (*place, index))
    else:
        yield place, expression


def is_borrowed(guard: Guard, operation: Operation) -> bool:
    """Whether its reply was recorded for another tool, or for another fault."""
    sure = {other.reply.records for other in operation.guards if not other.is_guess}
    is_own = set(guard.reply.records) <= set(operation.tool.record_ordinals) and guard.reply.records not in sure
    return guard.is_guess and not is_own


def _places_read(expression: Expression) -> list[Place]:
    return [part.place for part in parts_of(expression) if isinstance(part, Name) and part.root == "args"]


def member_of(guard: Guard) -> str:
    """The argument or subject that a guard is about; empty if it is about the whole call."""
    names = [part for part in parts_of(guard.test) if isinstance(part, Name)]
    if guard.kind == "missing":
        return next((name.root for name in names if name.root != "self"), "")
    places = [place for place in _places_read(guard.test) if len(place) > 1]
    return str(places[0][-1]) if places else ""


def error_name(guard: Guard) -> str:
    return f"{guard.reply.form.status} {guard.kind} {member_of(guard)}".rstrip()


def type_reached(model: Model, operation: Operation, case: Case, rows: Expression) -> str | None:
    """The type of the rows that an effect is about."""
    source = next((part for part in parts_of(rows) if isinstance(part, Name | Rows)), None)
    if not isinstance(source, Name):
        return source.type if source else None
    bound = {name: subject.type for name, subject in operation.subjects.items()}
    bound |= {effect.name: effect.type for effect in case.effects if isinstance(effect, Create)}
    kind = bound.get(source.root.removesuffix("_all"))
    for field in source.place:
        reference = model.types[kind].references.get(str(field)) if kind else None
        kind = reference.type if reference else None
    return kind


def _grouped(findings: Iterable[Finding]) -> tuple[Gap, ...]:
    names: defaultdict[tuple[str, str, str | None], dict[str, None]] = defaultdict(dict)
    for about, name in findings:
        names[about][name] = None
    return tuple(
        Gap(kind, tuple(filter(None, found)), text, advice)  # type: ignore[arg-type]
        for (kind, text, advice), found in names.items()
    )


def gaps_of(model: Model, operation: Operation) -> tuple[Gap, ...]:
    cases = (finding for case in operation.cases for finding in _case_findings(model, operation, case))
    guards = (
        (_BORROWED if is_borrowed(guard, operation) else _UNCLEAR, error_name(guard))
        for guard in operation.guards
        if guard.is_guess
    )
    no_success = [] if operation.cases else [(("no-success", "no call succeeded", "Record a call that succeeds."), "")]
    return _grouped([*no_success, *cases, *guards])


def _case_findings(model: Model, operation: Operation, case: Case) -> Iterator[Finding]:
    if operation.is_write and not case.effects and not case.listing:
        yield ("effect", "no read shows what it changes, so it changes nothing", None), ""
    elif case.is_guess:
        yield ("status", "which calls get this status", None), str(case.reply.form.status)
    unsettled = _NO_RULE if len(case.reply.records) > 1 else _ONE_CALL if operation.is_write else _ONE_READ
    for effect in case.effects:
        if isinstance(effect, Delete):
            parent = type_reached(model, operation, case, effect.rows) if effect.cascades else None
            guessed = (found for found in model.dependences if found.parent == parent and found.is_guess)
            yield from ((_DEPENDANTS, dependence.rows.type) for dependence in guessed)
            continue
        for field, expression in effect.fields.items():
            if is_shown(field):
                yield from ((about or unsettled, field) for about in _field_findings(operation, expression))
    if case.listing:
        yield from _listing_findings(operation, case.listing)
    for place, expression in leaves_of(case.reply.value):
        if place[:1] == ("body",) and has_guess(expression):
            yield unsettled, str(place[-1])


def _field_findings(operation: Operation, expression: Expression) -> Iterator[tuple[str, str, str | None] | None]:
    """None for a guess that has nothing to do with whether the field was sent."""
    is_sent = isinstance(expression, If) and isinstance(expression.test, Apply) and expression.test.function == "given"
    places = _places_read(expression.test) if isinstance(expression, If) and is_sent else []
    if not isinstance(expression, If) or not places:
        yield from [None] * has_guess(expression)
        return
    argument = operation.arguments.get(places[0])
    if has_guess(expression.then):
        yield None if argument else _UNSENT
    # What a call gets for leaving out a required member is its error, and never the default.
    is_required = any(guard.kind == "required" and places[0] in _places_read(guard.test) for guard in operation.guards)
    if has_guess(expression.otherwise) and not is_required:
        yield _DEFAULT if argument and argument.is_always_sent else None


def _listing_findings(operation: Operation, listing: Listing) -> Iterator[Finding]:
    if listing.is_guess:
        yield ("selection", "which entities it lists, and in which order", None), ""
    for name, role in listing.roles.items():
        if isinstance(role, Remembered):
            yield _REMEMBERED, name
        elif name in listing.unproven:
            is_recorded = name in operation.tool.query_parameter_names or ("body", name) in operation.arguments
            yield _UNPROVEN if is_recorded else _UNTRIED, name


def type_gaps(model: Model, kind: Type, rows: list[Row]) -> tuple[Gap, ...]:
    findings: list[Finding] = []
    if () not in kind.whole:
        findings.append((_incompleteness(model, kind), ""))
    unseen = ("unseen", "fields that some entities never showed", "Read those entities singly, before any write.")
    findings += [(unseen, field) for row in rows for field in sorted(row.guessed) if is_shown(field)]
    drifting = ("drifting", "fields that writes may change, by no rule that was found", None)
    findings += [(drifting, field) for field in sorted(kind.drifting) if is_shown(field)]
    return _grouped(findings)


def _incompleteness(model: Model, kind: Type) -> tuple[GapKind, str, str | None]:
    if kind.whole:
        return "incomplete", "entities outside the parts that were listed whole", None
    is_listed = any(
        case.listing and case.listing.type == kind.name
        for operation in model.operations.values()
        for case in operation.cases
    )
    advice = "Record its list with no filter, through to the last page." if is_listed else None
    return "incomplete", "entities that the capture never showed", advice
