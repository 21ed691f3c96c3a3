"""Errors as guards: why each recorded call was refused, and which other calls would be for the same reason."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.dialects.http import form_of
from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import Array, Constant, Fresh, Name, Object, apply, holds
from truetwin.environment.language.listing import UnknownEffectError
from truetwin.environment.language.primitives import text_of
from truetwin.environment.learning.generated import now_like
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.recording.calls import Recorded
from truetwin.environment.learning.refusals.objections import SOME, UNREADABLE, Objection, Objections, Target
from truetwin.environment.model import Guard, GuardKind, Reply
from truetwin.values.jsonvalue import Json, dumps, is_blank, same
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT
from truetwin.values.tokens import is_uuid

GUARD_ORDER: tuple[GuardKind, ...] = (
    *("same-call", "malformed", "missing", "required", "type", "enum", "range"),
    *("stale", "dangling", "duplicate", "state", "query", "page"),
)
_CUES: dict[GuardKind, str] = {
    "missing": r"not.?found|no such|does.?n.?t.exist|no \w+ match",
    "required": r"requir|missing|blank|empty|must (be provided|have)|null",
    "duplicate": r"exist|duplicat|uniq|taken|conflict|in.use",
    "type": r"type|pars|integer|number|string|boolean|unmarshal",
    "enum": r"enum|one of|choice|allowed|invalid|should be",
    "range": r"least|most|greater|less|minim|maxim|long|short|between|range|positive|negative|exceed",
    "dangling": r"foreign|not.?found|does.?n.?o?t.exist|invalid pk|unknown|no such",
    "stale": r"modified|conflict|stale|precondition|collision|version|someone else",
    "malformed": r"json|pars|syntax|malformed|bad request",
    "query": r"invalid|sort|order|number|pars",
    "page": r"page|not.?found",
    "state": r"already|cannot|can't|only|not allowed",
}
_GONE = (404, 410)
_ABOUT_ABSENCE = ("missing", "dangling", "page", "state")
_STATUS_CUES: dict[GuardKind, tuple[int, ...]] = {
    "missing": (403, 404, 410),
    "duplicate": (409,),
    "stale": (409, 412),
    "page": (404, 416),
}
_SURE_WEIGHT = 2
"""Two signs, such as the member's name and a cue in the message; or a status that says it all."""


class ErrorExample(NamedTuple):
    call: Recorded
    cause: Objection
    quoted: list[Json]
    is_guess: bool
    together: tuple[Objection, ...] = ()
    """Each member that the error says is lacking."""


class Guards:
    def __init__(self, world: World, targets: list[Target]) -> None:
        self._world = world
        self._successes = {
            target.endpoint: [self._context(target, call) for call in world.examples[target.endpoint]]
            for target in targets
        }
        self._causes = {target.endpoint: list(Objections(world, target).general()) for target in targets}
        self._errors = {
            target.endpoint: [self._explained(target, call) for call in world.errors[target.endpoint]]
            for target in targets
        }
        self._every = [error for errors in self._errors.values() for error in errors]

    def _context(self, target: Target, call: Recorded) -> Context:
        context = self._world.context(call, is_done=False)
        for name, rows in target.subjects.items():
            context.names[name] = next(iter(rows.evaluate(context)), None)
        return context

    def _is_refuted(self, target: Target, test: Expression) -> bool:
        return any(_holds(test, context) for context in self._successes[target.endpoint])

    def _explained(self, target: Target, call: Recorded) -> ErrorExample:
        context, text = self._context(target, call), call.response.body.text.lower()
        causes = [*self._causes[target.endpoint], *Objections(self._world, target).shown_by(call, context)]
        holding = [
            cause
            for cause in causes
            if _holds(cause.test, context) and (cause.is_certain or not self._is_refuted(target, cause.test))
        ]

        def weight(cause: Objection) -> float:
            quoted = [text_of(value.evaluate(context)) for value in cause.values[:1]]
            is_named = names_member(text, cause.member)
            cues = bool(re.search(_CUES.get(cause.kind, "(?!)"), text)) + 2 * (
                call.status in _STATUS_CUES.get(cause.kind, ())
            )
            if call.status in _GONE and cause.kind not in _ABOUT_ABSENCE and not cues:
                return 0
            return (
                1.5 * is_named + any(value and value.lower() in text for value in quoted) + cues + cause.is_likely / 2
            )

        ranked = sorted(holding, key=lambda cause: (-weight(cause), GUARD_ORDER.index(cause.kind)))
        if not ranked or (weight(ranked[0]) < 1 and len(ranked) > 1) or call.response.status in (401, 405, 429):
            is_same = apply("eq", Name("args"), call.arguments)
            test = is_same if self._world.examples[target.endpoint] else apply("given", Name("args"))
            return ErrorExample(
                call, Objection("same-call", test), [], self._is_refuted(target, is_same) or test != is_same
            )
        cause = ranked[0]
        is_guess = weight(cause) < _SURE_WEIGHT and (len(ranked) > 1 or cause.kind in ("enum", "range", "state"))
        others = {
            other.member: other
            for other in ranked
            if other.kind == cause.kind == "required" and names_member(text, other.member)
        }
        quoted = [value.evaluate(context) for value in cause.values]
        return ErrorExample(call, cause, quoted, is_guess or cause.is_stretched, tuple(others.values()))

    def of(self, target: Target) -> tuple[list[Guard], list[Expression]]:
        """The guards, and the tests of calls that may be refused in a way that no record shows."""
        guards: dict[str, Guard] = {}
        doubts, own = [], self._errors[target.endpoint]
        # What an application says of a deleted entity may not be what it says of one that never was.
        for error in sorted(own, key=lambda error: bool(self._world.timeline.deeds[error.call].subjects.get("self"))):
            if len(error.together) > 1:
                every = error.cause._replace(test=apply("and", *(other.test for other in error.together)))
                guards[str(every.test)] = guard_like(error._replace(together=()), every, error.is_guess)
                for cause in error.together:
                    guards.setdefault(str(cause.test), guard_like(error, cause, is_guess=True))
            elif error.cause.kind != "same-call" or not self._is_refuted(target, error.cause.test):
                guard = guard_like(error, error.cause, error.is_guess)
                first = guards.setdefault(str(guard.test), guard)
                # Two errors for one test show that it is not the whole reason.
                if (first.reply.form.status, first.reply.value) != (guard.reply.form.status, guard.reply.value):
                    guards[str(guard.test)] = replace(first, is_guess=True)
        for cause in self._causes[target.endpoint]:
            if str(cause.test) in guards or (not cause.is_certain and self._is_refuted(target, cause.test)):
                continue
            if donor := self._donor(target, cause):
                guards[str(cause.test)] = guard_like(donor, cause, is_guess=True)
            elif cause.kind in ("duplicate", "dangling", "stale"):
                doubts.append(cause.test)
        for error in self._every:
            cause, is_known = error.cause, str(error.cause.test) in guards
            is_about_a_value = (
                cause.kind in ("enum", "range") and cause.about is target.kind and error.call.endpoint.is_write
            )
            if target.sent and is_about_a_value and not is_known and not self._is_refuted(target, cause.test):
                guards[str(cause.test)] = guard_like(error, cause, is_guess=True)
        always = str(apply("given", Name("args")))
        return sorted(
            guards.values(),
            key=lambda guard: (
                str(guard.test) == always,
                GUARD_ORDER.index(guard.kind),
                guard.is_guess and guard.kind != "missing",
            ),
        ), doubts

    def _donor(self, target: Target, cause: Objection) -> ErrorExample | None:
        """The recorded error that is most like the one which this cause would give."""

        def closeness(error: ErrorExample) -> tuple[bool, ...]:
            endpoint, theirs = error.call.endpoint, error.cause
            return (
                # A mutation may answer with its errors as data, where a query raises them.
                not endpoint.graph or endpoint.is_write == target.endpoint.is_write,
                theirs.about is cause.about and theirs.member == cause.member,
                not error.is_guess or endpoint is target.endpoint,
                theirs.expects == cause.expects,
                theirs.about is cause.about,
                endpoint is target.endpoint,
                len(theirs.values) == len(cause.values),
                endpoint.tool.method == target.endpoint.tool.method,
                not self._world.timeline.deeds[error.call].subjects.get("self"),
            )

        alike = [example for example in self._every if example.cause.kind == cause.kind]
        if not alike and cause.expects == (UNREADABLE,):
            alike = [example for example in self._every if example.cause.kind in ("enum", "range", "required")]
        if not alike:
            return None
        best = max(alike, key=closeness)
        if SOME in cause.expects and SOME not in best.cause.expects:
            return None
        is_same_member = closeness(best)[1] and not target.creates
        if cause.kind == "query" and best.cause.expects != cause.expects:
            return None
        return (
            best
            if cause.is_likely
            or (is_same_member and (cause.kind != "required" or best.call.endpoint is target.endpoint))
            else None
        )


def guard_like(error: ErrorExample, cause: Objection, is_guess: bool) -> Guard:
    """One that answers this cause as the application answered the example's."""
    call, theirs = error.call, error.cause
    quoted = [(value, ours) for value, ours in zip(error.quoted, cause.values, strict=False) if value is not ABSENT]
    wholes = [(call.arguments[part], Name("args", (part,))) for part in ("body", "text") if call.arguments.get(part)]
    wholes.append((call.exchange.request.path, Name("request", ("path",))))
    spellings = (str, str.capitalize, lambda name: "".join(map(str.title, words_of(name))))
    words = {
        spell(theirs.member): spell(cause.member) for spell in reversed(spellings) if theirs.member != cause.member
    }
    if theirs.about and cause.about and theirs.about is not cause.about:
        words = dict(respelled(theirs.about.name, cause.about.name)) | words
    template = _ErrorTemplate(
        call, [*quoted, *wholes] if cause.kind != "same-call" else [], words, cause.kind != "missing"
    )
    value = _about_only(call.value, theirs.member, [other.member for other in error.together])
    reply = Reply(form_of(call.response), template.of(value), (call.exchange.ordinal,))
    return Guard(cause.kind, cause.test, reply, is_guess)


def names_member(text: str, member: str) -> bool:
    return bool(member and re.search(rf"(?<![a-z]){re.escape(member.lower())}(?![a-z])", text.lower()))


def _about_only(value: Json, member: str, others: list[str]) -> Json:
    """An error without the parts that speak only of other members."""

    def is_kept(part: Json) -> bool:
        return names_member(dumps(part), member) or not any(names_member(dumps(part), other) for other in others)

    if type(value) is dict:
        return {name: _about_only(inner, member, others) for name, inner in value.items() if is_kept([name, inner])}
    return [_about_only(item, member, others) for item in value if is_kept(item)] if type(value) is list else value


def _holds(test: Expression, context: Context) -> bool:
    try:
        return holds(test.evaluate(context))
    except UnknownEffectError:
        return False


def respelled(old: str, new: str) -> Iterator[tuple[str, str]]:
    """A type's name in the spellings that a message may give it."""
    ours, theirs = (tuple(word for word in words_of(name) if not word.isdigit()) for name in (old, new))
    for stems in (
        (ours, theirs),
        *([((*ours[:-1], singular(ours[-1])), (*theirs[:-1], singular(theirs[-1])))] if ours and theirs else []),
    ):
        for separator in ("_", " "):
            yield separator.join(stems[0]), separator.join(stems[1])
            yield separator.join(stems[0]).capitalize(), separator.join(stems[1]).capitalize()
        yield "".join(map(str.title, stems[0])), "".join(map(str.title, stems[1]))


class _ErrorTemplate:
    """A recorded error, with this call's values and names in place of the recorded call's."""

    def __init__(
        self, call: Recorded, quoted: list[tuple[Json, Expression]], words: dict[str, str], renames: bool
    ) -> None:
        self._names = words if renames else {}
        self._call, self._quoted = call, [(value, source) for value, source in quoted if not is_blank(value)]
        self._parts: dict[str, Expression | str] = {old: new for old, new in words.items() if old}
        self._parts |= {text: source for value, source in reversed(self._quoted) if (text := text_of(value))}
        alternatives = "|".join(map(re.escape, sorted(self._parts, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"(?<![A-Za-z0-9])({alternatives})(?![A-Za-z0-9])")

    def of(self, value: Json, name: str = "") -> Expression:
        is_status = type(value) is int and value == self._call.response.status
        if whole := next((source for quoted, source in self._quoted if same(quoted, value) and not is_status), None):
            return whole
        if type(value) is dict:
            return Object({self._names.get(key) or str(key): self.of(member, key) for key, member in value.items()})
        if type(value) is list:
            return Array(tuple(self.of(item, name) for item in value))
        if is_uuid(value):
            return Fresh()
        if (
            type(value) is int
            and (text := self._parts.get(str(value)))
            and type(text) is not str
            and not is_status
            and "id" in words_of(name)
        ):
            return apply("parse", text)
        if now := now_like(name, [(self._call, value)]):
            return now
        return self._text(value) if type(value) is str else Constant(value)

    def _text(self, text: str) -> Expression:
        pieces = [self._parts[piece] if index % 2 else piece for index, piece in enumerate(self._pattern.split(text))]
        if all(type(piece) is str for piece in pieces):
            return Constant("".join(map(str, pieces)))
        return apply(
            "text", *(piece if type(piece) is str else apply("quote", piece) for piece in pieces if piece != "")
        )
