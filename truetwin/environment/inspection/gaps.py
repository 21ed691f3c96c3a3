"""What a model guesses, and what to record to settle each guess. No advice asks for a call that the capture has."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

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
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.roles import Remembered
from truetwin.environment.language.store import Row
from truetwin.environment.model import Case, Create, Delete, Guard, Model, Operation
from truetwin.environment.overriding.parts import is_replaced
from truetwin.messages.dialects import Graph
from truetwin.messages.state import Gap, GapKind
from truetwin.surface.dialects.graph_records import LOOKUP
from truetwin.values.jsonvalue import well_formed
from truetwin.values.pointers import Place


class Doubt(NamedTuple):
    kind: GapKind
    text: str
    advice: str | None = None


_ONE_CALL = Doubt("value", "values that rest on one call", "Record the call a second time, with other values.")
_ONE_READ = Doubt(
    "value", "values that rest on one call", "Record this read a second time, after a write that changes it."
)
_NO_RULE = Doubt("value", "values that the recorded calls do not settle")
_UNSENT = Doubt("unsent", "members that no successful call sent", "Record a call that sends each one that matters.")
_DEFAULT = Doubt(
    "default", "defaults of members that every successful call sent", "Record a call that leaves them out."
)
_UNTRIED = Doubt("parameter", "parameters borrowed from other lists", "Record this list with them.")
_UNPROVEN = Doubt(
    "parameter", "parameters whose effect is not borne out", "Record other values, which change the list."
)
_REMEMBERED = Doubt("parameter", "parameters with no meaning found", "Record any other value that agents will send.")
_BORROWED = Doubt("error", "errors borrowed from other calls", "Record a call of this tool that has each fault.")
_UNCLEAR = Doubt("error", "errors whose reason is unclear", "Record another refused call, with only one fault.")
_DECLARED = Doubt("error", "errors for rules of the schema", "Record a call that breaks each rule that matters.")
_UNRECORDED = Doubt("unrecorded", "all that it does, since only the schema has it", "Record a call.")
_DEPENDANTS = Doubt("dependants", "what becomes of its dependants", "Delete one that has some, and then read them.")

NamedDoubt = tuple[Doubt, str]
"""With one name that it is about, or none."""


def has_guess(part: object) -> bool:
    return any(isinstance(inner, Guess) for inner in parts_of(part))


def is_shown(field: str) -> bool:
    """Not one of those that the model keeps beside an entity's own: a header, a path's parameter, an unseen part of a count."""
    return not field.startswith(("^", "@", "+", "headers."))


def member_name(field: str) -> str:
    """Without the number that tells apart the versions of a field that different answers show."""
    return well_formed(re.sub(r"#\d+$", "", field))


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


def places_read(expression: Expression) -> list[Place]:
    return [part.place for part in parts_of(expression) if isinstance(part, Name) and part.root == "args"]


def place_tested(expression: Expression) -> Place | None:
    """The argument on whose being sent an expression turns."""
    if isinstance(expression, If) and isinstance(expression.test, Apply) and expression.test.function == "given":
        return next(iter(places_read(expression.test)), None)
    return None


def error_name(guard: Guard, operation: Operation) -> str:
    """Its status, its kind, and the argument or type that it is about."""
    names = [part for part in parts_of(guard.test) if isinstance(part, Name)]
    about = [str(place[-1]) for place in places_read(guard.test) if len(place) > 1]
    if guard.kind == "missing":
        about = [operation.subjects[name.root].type for name in names if name.root in operation.subjects]
    is_blank = guard.kind == "required" and isinstance(guard.test, Apply) and guard.test.function == "among"
    return well_formed(" ".join([str(guard.reply.form.status), "blank" if is_blank else guard.kind, *about[:1]]))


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


def _grouped(findings: Iterable[NamedDoubt]) -> tuple[Gap, ...]:
    names: defaultdict[Doubt, dict[str, None]] = defaultdict(dict)
    for about, name in findings:
        names[about][member_name(name)] = None
    return tuple(Gap(kind, tuple(filter(None, found)), text, advice) for (kind, text, advice), found in names.items())


def is_lookup(model: Model, operation: Operation) -> bool:
    """Whether it finds any entity by its global id, which the dialect does with nothing learned."""
    graphs = (dialect.endpoint for dialect in model.dialects if isinstance(dialect, Graph))
    return operation.tool.operation == LOOKUP and operation.tool.endpoint in graphs


def gaps_of(model: Model, operation: Operation) -> tuple[Gap, ...]:
    if is_replaced(operation) or is_lookup(model, operation):
        return ()
    if model.schema and operation.tool.name in model.schema.guessed:
        return _grouped([(_UNRECORDED, "")])
    cases = (finding for case in operation.cases for finding in _case_findings(model, operation, case))
    guards = (
        (_guard_doubt(guard, operation), error_name(guard, operation)) for guard in operation.guards if guard.is_guess
    )
    no_success = (
        [] if operation.cases else [(Doubt("no-success", "no call succeeded", "Record a call that succeeds."), "")]
    )
    return _grouped([*no_success, *cases, *guards])


def _guard_doubt(guard: Guard, operation: Operation) -> Doubt:
    if guard.is_declared:
        return _DECLARED
    return _BORROWED if is_borrowed(guard, operation) else _UNCLEAR


def _case_findings(model: Model, operation: Operation, case: Case) -> Iterator[NamedDoubt]:
    if operation.is_write and not case.effects and not case.listing:
        yield Doubt("effect", "no read shows what it changes, so it changes nothing"), ""
    elif case.is_guess:
        yield Doubt("status", "which calls get this status"), str(case.reply.form.status)
    errors = {record for guard in operation.guards for record in guard.reply.records}
    is_repeated = len(set(operation.tool.record_ordinals) - errors) > 1
    unsettled = _NO_RULE if is_repeated else _ONE_CALL if operation.is_write else _ONE_READ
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


def _field_findings(operation: Operation, expression: Expression) -> Iterator[Doubt | None]:
    """None for a guess that has nothing to do with whether the field was sent."""
    place = place_tested(expression)
    if not isinstance(expression, If) or place is None:
        yield from [None] * has_guess(expression)
        return
    argument = operation.arguments.get(place)
    if has_guess(expression.then):
        is_sent = any(other[0] != "path" and other[-1] == place[-1] for other in operation.arguments)
        yield None if is_sent else _UNSENT
    # What a call gets for leaving out a required member is its error, and never the default.
    is_required = any(guard.kind == "required" and place in places_read(guard.test) for guard in operation.guards)
    if has_guess(expression.otherwise) and not is_required:
        yield _DEFAULT if argument and argument.is_always_sent else None


def _listing_findings(operation: Operation, listing: Listing) -> Iterator[NamedDoubt]:
    if listing.is_guess:
        yield Doubt("selection", "which entities it lists, and in which order"), ""
    for name, role in listing.roles.items():
        if isinstance(role, Remembered):
            yield _REMEMBERED, name
        elif name in listing.unproven:
            is_recorded = name in operation.tool.query_parameter_names or ("body", name) in operation.arguments
            yield _UNPROVEN if is_recorded else _UNTRIED, name


def type_gaps(model: Model, kind: Type, rows: list[Row]) -> tuple[Gap, ...]:
    findings: list[NamedDoubt] = []
    if () not in kind.whole:
        findings.append((_incompleteness(model, kind), ""))
    unseen = Doubt("unseen", "fields that some entities never showed", "Read those entities singly, before any write.")
    findings += [(unseen, field) for row in rows for field in sorted(row.guessed) if is_shown(field)]
    drifting = Doubt("drifting", "fields that writes may change, by no rule that was found")
    findings += [(drifting, field) for field in sorted(kind.drifting) if is_shown(field)]
    volatile = Doubt("volatile", "fields that change with no write")
    findings += [(volatile, field) for field in sorted(kind.volatile) if is_shown(field)]
    return _grouped(findings)


def _incompleteness(model: Model, kind: Type) -> Doubt:
    if kind.whole:
        return Doubt("incomplete", "entities outside the lists that were recorded whole")
    is_listed = any(
        case.listing and case.listing.type == kind.name
        for operation in model.operations.values()
        for case in operation.cases
    )
    advice = "Record its list with no filter, through to the last page." if is_listed else None
    return Doubt("incomplete", "entities that the capture never showed", advice)
