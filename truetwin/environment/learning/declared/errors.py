"""Guards for what only a schema rules out. Each answers with the recorded error that is most like its own."""

import copy
import re
from collections.abc import Iterator
from functools import cache
from http import HTTPStatus
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.inspection.gaps import is_borrowed, places_read
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Constant, Name, Object, Rows, apply, parts_of
from truetwin.environment.learning.declared.constraints import Constraint, context_of
from truetwin.environment.learning.declared.unrecorded import Unrecorded, rewritten
from truetwin.environment.learning.recording.calls import Endpoint, Recorded
from truetwin.environment.learning.refusals.guards import GUARD_ORDER, ErrorExample, guard_like, names_member
from truetwin.environment.learning.refusals.objections import Objection
from truetwin.environment.learning.types.sites import Kind
from truetwin.environment.model import Guard, GuardKind, Operation, Reply
from truetwin.messages.http import Body, Response
from truetwin.messages.manifest import DeclaredOperation
from truetwin.values.json_schemas import blank_of
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place, last_name, leaves, replaced

_ABOUT_A_VALUE = ("required", "type", "enum", "range", "query")
_INVALID = (HTTPStatus.UNPROCESSABLE_ENTITY, HTTPStatus.BAD_REQUEST)
_STATUSES: dict[GuardKind, tuple[int, ...]] = {"missing": (HTTPStatus.NOT_FOUND,), "duplicate": (HTTPStatus.CONFLICT,)}
_MAX_NESTED_GUARDS = 50
"""For one tool, of rules below the body's own members. A filter may have hundreds, and each guard holds an answer."""
_MESSAGE = "\0"
"""Keeps a message's place while the recorded call's values are taken out of an error."""


class _RecordedError(NamedTuple):
    call: Recorded
    cause: Objection
    place: Place = ()
    constraint: Constraint | None = None


class RecordedErrors:
    def __init__(self) -> None:
        self._recorded: list[_RecordedError] = []
        self._malformed: list[Guard] = []
        self._looks_up_any_key = False
        """Whether a key of the wrong form was answered as one that names nothing."""
        self._kind = cache(lambda name: Kind([], name=name))

    def note(self, endpoint: Endpoint, operation: Operation, constraints: list[Constraint]) -> None:
        """The tool's own errors: those that a constraint explains, and those for which the learner found a reason."""
        calls = {call.exchange.ordinal: call for call in endpoint.calls if not call.ok}
        for call in calls.values():
            broken = [found for found in constraints if found.is_broken_by(call)]
            named = [found for found in broken if names_member(call.response.body.text, last_name(found.place))]
            blamed = named or broken
            if call.status in _INVALID and len({found.place for found in blamed}) == 1:
                self._recorded.append(_RecordedError(call, _cause_of(blamed[0]), blamed[0].place, blamed[0]))
            elif call.status == HTTPStatus.NOT_FOUND:
                self._looks_up_any_key |= any(found.place[0] == "path" for found in broken)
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

    def of_entities(self, unrecorded: Unrecorded, declared: DeclaredOperation) -> Iterator[Guard]:
        """For an operation that no call reached: an entity that it names is missing, or one that it makes exists."""
        if "body" in declared.arguments["properties"]:
            yield from self._malformed[:1]
        for cause, statement in self._objections(unrecorded):
            alike = [error for error in self._recorded if error.cause.kind == cause.kind]
            ranks = [
                (error.cause.about is cause.about, len(error.cause.values) <= len(cause.values)) for error in alike
            ]
            if alike:
                yield _like(alike[ranks.index(max(ranks))], cause)
            elif guard := _as_declared(cause, declared, statement):
                yield guard

    def _objections(self, unrecorded: Unrecorded) -> Iterator[tuple[Objection, str]]:
        """Each with its words, should no recorded error have them."""
        for name, rows in unrecorded.operation.subjects.items():
            if name not in unrecorded.operation.optional:
                yield self._missing(name, rows), "Not found"
        for field, rows in unrecorded.referred.items():
            [(_, value)] = rows.match
            test = apply("and", apply("filled", value), apply("not", apply("filled", rows)))
            yield Objection("dangling", test, field, (value,), self._kind(rows.type)), f"{field} names nothing"
        if taken := unrecorded.taken:
            field, value = taken.match[0]
            test = apply("filled", taken)
            yield Objection("duplicate", test, field, (value,), self._kind(taken.type)), "Already exists"

    def enforcing(
        self, operation: Operation, constraints: list[Constraint], declared: DeclaredOperation
    ) -> tuple[list[Guard], list[Expression]]:
        """The operation's guards with those of the constraints, and the tests that only make a success a guess."""
        guards = [guard for guard in operation.guards if not self._is_outdone(guard, operation, constraints)]
        nested = sorted((found for found in constraints if found.place[2:]), key=lambda found: len(found.place))
        surplus = {(found.place, found.keyword) for found in nested[_MAX_NESTED_GUARDS:]}
        doubts = []
        for constraint in constraints:
            if constraint.place[0] == "path":
                guards[:0] = self._key_guards(constraint, operation)
            elif (constraint.place, constraint.keyword) in surplus:
                doubts.append(constraint.test)
            elif guard := self._guard(constraint, operation.tool.name, declared):
                guards.append(replace(guard, is_declared=True))
            else:
                doubts.append(constraint.test)
        refuses_all = apply("given", Name("args"))
        guards.sort(key=lambda guard: (guard.test == refuses_all, GUARD_ORDER.index(guard.kind)))
        return guards, doubts

    def _key_guards(self, constraint: Constraint, operation: Operation) -> Iterator[Guard]:
        """Some applications call a key of the wrong form invalid, and others say that it names nothing."""
        invalid = next((error for error in self._recorded if error.place[:1] == ("path",)), None)
        if self._looks_up_any_key and invalid is None:
            return
        for guard in operation.guards:
            if guard.kind == "missing":
                reply = _restated(invalid, constraint).reply if invalid else guard.reply
                test = apply("and", constraint.test, guard.test)
                yield Guard(guard.kind, test, reply, is_guess=True, is_declared=True)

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

        def closeness(error: _RecordedError) -> tuple[bool, ...]:
            return (
                _says_the_same(error, constraint),
                error.constraint is not None and error.constraint.keyword == constraint.keyword,
                error.place[:1] == constraint.place[:1],
                error.cause.kind == cause.kind,
                error.cause.member == cause.member,
                bool(error.cause.values) == bool(cause.values),
                error.call.endpoint.tool.name == tool,
            )

        about_values = (error for error in self._recorded if error.cause.kind in _ABOUT_A_VALUE)
        best = max(about_values, key=closeness, default=None)
        return _restated(best, constraint) if best else _as_declared(cause, declared, constraint.statement)


def _says_the_same(error: _RecordedError, constraint: Constraint) -> bool:
    if error.constraint is None:
        return error.cause.kind == "required" == constraint.keyword
    return error.constraint.demand == constraint.demand


def _restated(error: _RecordedError, constraint: Constraint) -> Guard:
    """A recorded error, made to speak of this constraint: of its part of the call, and of its bound or its demand."""
    theirs, call = error.constraint, copy.copy(error.call)
    is_same_rule = theirs is not None and theirs.keyword == constraint.keyword and constraint.kind == "range"
    old_bound = re.compile(rf"(?<![\w.-]){re.escape(str(theirs and theirs.bound))}(?!\.?\w)")
    states_bound = is_same_rule and old_bound.search(call.response.body.text)
    if not states_bound and not _says_the_same(error, constraint):
        call.value = call.value | {"body": _reworded(call.value.get("body"), _MESSAGE)}

    def restate(leaf: Name | Constant) -> Expression:
        value = leaf.value if isinstance(leaf, Constant) else None
        if value == _MESSAGE:
            return Constant(constraint.statement)
        if error.place[1:] and value == error.place[0]:
            return Constant(constraint.place[0])
        if states_bound and old_bound.search(str(value)):
            return Constant(old_bound.sub(str(constraint.bound), value) if type(value) is str else constraint.bound)
        return leaf

    guard = _like(error._replace(call=call), _cause_of(constraint))
    return replace(guard, reply=rewritten(guard.reply, restate))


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
