"""Guards for what only a schema rules out. Each answers with the recorded error that is most like its own."""

import copy
from collections.abc import Iterator
from functools import cache
from http import HTTPStatus
from typing import NamedTuple

from truetwin.environment.inspection.gaps import is_borrowed, places_read
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Constant, Name, Object, Rows, apply, parts_of
from truetwin.environment.learning.calls import Endpoint, Recorded
from truetwin.environment.learning.declared.constraints import Constraint, context_of
from truetwin.environment.learning.refusals.guards import GUARD_ORDER, ErrorExample, guard_like, names_member
from truetwin.environment.learning.refusals.objections import Objection
from truetwin.environment.learning.types.sites import Kind
from truetwin.environment.model import Guard, GuardKind, Operation, Reply
from truetwin.messages.http import Body, Response
from truetwin.messages.schemas import DeclaredOperation
from truetwin.values.json_schemas import blank_of
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place, last_name, leaves, replaced

_ABOUT_A_VALUE = ("required", "type", "enum", "range", "query")
_INVALID = (HTTPStatus.UNPROCESSABLE_ENTITY, HTTPStatus.BAD_REQUEST)
_STATUSES: dict[GuardKind, tuple[int, ...]] = {"missing": (HTTPStatus.NOT_FOUND,), "duplicate": (HTTPStatus.CONFLICT,)}


class _RecordedError(NamedTuple):
    call: Recorded
    cause: Objection
    place: Place = ()
    constraint: Constraint | None = None


class Errors:
    def __init__(self) -> None:
        self._recorded: list[_RecordedError] = []
        self._malformed: list[Guard] = []
        self._kind = cache(lambda name: Kind([], name=name))

    def note(self, endpoint: Endpoint, operation: Operation, constraints: list[Constraint]) -> None:
        """The tool's own errors: those that a constraint explains, and those for which the learner found a reason."""
        calls = {call.exchange.ordinal: call for call in endpoint.calls if not call.ok}
        for call in calls.values():
            broken = [found for found in constraints if call.status in _INVALID and found.is_broken_by(call)]
            named = [found for found in broken if names_member(call.response.body.text, last_name(found.place))]
            for constraint in (named or broken)[:1] if len({found.place for found in named or broken}) == 1 else ():
                self._recorded.append(_RecordedError(call, _cause_of(constraint), constraint.place, constraint))
        for guard in operation.guards:
            if calls.keys().isdisjoint(guard.reply.records[:1]) or is_borrowed(guard, operation):
                continue
            call = calls[guard.reply.records[0]]
            if guard.kind == "malformed":
                self._malformed.append(guard)
            elif guard.kind == "missing":
                names = (part.root for part in parts_of(guard.test) if isinstance(part, Name))
                missing = (
                    self._missing(name, operation.subjects[name]) for name in names if name in operation.subjects
                )
                self._recorded += [_RecordedError(call, cause) for cause in missing]
            elif place := _place_of(guard):
                values = () if guard.kind == "required" else (Name("args", place),)
                rows = next((part for part in parts_of(guard.test) if isinstance(part, Rows)), None)
                cause = Objection(
                    guard.kind, guard.test, last_name(place), values, self._kind(rows.type) if rows else None
                )
                self._recorded.append(_RecordedError(call, cause, place))

    def _missing(self, name: str, rows: Rows) -> Objection:
        values = tuple(value for _, value in rows.match)
        member = rows.match[0][0].lstrip("@") if rows.match else ""
        return Objection("missing", apply("not", Name(name)), member, values, self._kind(rows.type))

    def of_entities(self, operation: Operation, taken: Rows | None, declared: DeclaredOperation) -> Iterator[Guard]:
        """For an operation that no call reached: an entity that it names is missing, or one that it makes exists."""
        yield from self._malformed[:1] if "body" in declared.arguments["properties"] else ()
        needed = {name: rows for name, rows in operation.subjects.items() if name not in operation.optional}
        causes = [self._missing(name, rows) for name, rows in needed.items()]
        if taken:
            field, value = taken.match[0]
            causes.append(Objection("duplicate", apply("filled", taken), field, (value,), self._kind(taken.type)))
        for cause in causes:
            alike = [error for error in self._recorded if error.cause.kind == cause.kind]
            if alike:
                ranks = [
                    (error.cause.about is cause.about, len(error.cause.values) <= len(cause.values)) for error in alike
                ]
                yield _like(alike[ranks.index(max(ranks))], cause)
            elif guard := _as_declared(cause, declared, "Not found" if cause.kind == "missing" else "Already exists"):
                yield guard

    def enforcing(
        self, operation: Operation, constraints: list[Constraint], declared: DeclaredOperation
    ) -> tuple[list[Guard], list[Expression]]:
        """The operation's guards with those of the constraints, and the tests for which no kind of error is known."""
        guards, doubts = (
            [guard for guard in operation.guards if not self._is_outdone(guard, operation, constraints)],
            [],
        )
        for constraint in constraints:
            if guard := self._guard(constraint, operation.tool.name, declared):
                guards.append(guard)
            else:
                doubts.append(constraint.test)
        refuses_all = apply("given", Name("args"))
        guards.sort(key=lambda guard: (guard.test == refuses_all, GUARD_ORDER.index(guard.kind)))
        return guards, doubts

    def _is_outdone(self, guard: Guard, operation: Operation, constraints: list[Constraint]) -> bool:
        """Whether the learner only guessed at something that the schema states."""
        place = _place_of(guard)
        if not guard.is_guess or guard.kind not in ("required", "type", "enum", "range") or not place:
            return False
        explained = {error.call.exchange.ordinal for error in self._recorded if error.constraint}
        if not is_borrowed(guard, operation) and not explained.issuperset(guard.reply.records):
            return False
        if guard.kind == "required":
            is_demand = any(part == apply("given", Name("args", place)) for part in parts_of(guard.test))
            return is_demand and any(
                found.kind == "required" and found.place[:-1] == place[:-1] for found in constraints
            )
        return any((found.kind, found.place) == (guard.kind, place) for found in constraints)

    def _guard(self, constraint: Constraint, tool: str, declared: DeclaredOperation) -> Guard | None:
        cause = _cause_of(constraint)

        def says_the_same(error: _RecordedError) -> bool:
            if error.constraint is None:
                return error.cause.kind == "required" == constraint.keyword
            return error.constraint.demand == constraint.demand

        def closeness(error: _RecordedError) -> tuple[bool, ...]:
            return (
                says_the_same(error),
                error.place[:1] == constraint.place[:1],
                error.cause.kind == cause.kind,
                error.cause.member == cause.member,
                bool(error.cause.values) == bool(cause.values),
                error.call.endpoint.tool.name == tool,
            )

        best = max(
            (error for error in self._recorded if error.cause.kind in _ABOUT_A_VALUE), key=closeness, default=None
        )
        if best is None:
            return _as_declared(cause, declared, constraint.statement)
        if not says_the_same(best):
            best = best._replace(call=copy.copy(best.call))
            best.call.value = best.call.value | {"body": _reworded(best.call.value.get("body"), constraint.statement)}
        return _like(best, cause)


def _cause_of(constraint: Constraint) -> Objection:
    values = () if constraint.keyword == "required" else (constraint.value,)
    return Objection(constraint.kind, constraint.test, last_name(constraint.place), values)


def _place_of(guard: Guard) -> Place:
    return max((place for place in places_read(guard.test) if place[1:] and place[0] != "path"), key=len, default=())


def _like(error: _RecordedError, cause: Objection) -> Guard:
    # A subject may be named by its parent's field, which the arguments alone do not give.
    values = error.cause.values
    quoted = [value.evaluate(context_of(error.call)) if isinstance(value, Name) else None for value in values]
    return guard_like(ErrorExample(error.call, error.cause, quoted, is_guess=True), cause, is_guess=True)


def _as_declared(cause: Objection, declared: DeclaredOperation, statement: str) -> Guard | None:
    """Where the capture holds no error of the kind: the status and the body that the schema gives for one."""
    status = next((int(status) for status in _STATUSES.get(cause.kind, _INVALID) if status in declared.answers), None)
    if status is None:
        return None
    body = _reworded(blank_of(declared.answers[status] or {}, is_filled=True), statement)
    reply = Reply(Response(status, "application/json", Body("json")), Object({"body": Constant(body)}))
    return Guard(cause.kind, cause.test, reply, is_guess=True)


def _reworded(body: Json, statement: str) -> Json:
    """An error with another message, since the recorded one would send its reader after the wrong fault."""

    def likeness(found: tuple[Place, str]) -> tuple[bool, int, bool]:
        place, text = found
        return (
            last_name(place).lower() in ("message", "msg", "detail"),
            text.count(" "),
            bool(place) and type(place[-1]) is str,
        )

    best = max((leaf for leaf in leaves(body) if type(leaf[1]) is str), key=likeness, default=None)
    return replaced(body, best[0], statement) if best else body or {"message": statement}
