"""Errors as guards: why each recorded call was refused, and which other calls would be for the same reason."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from truetwin.environment.dialect import form_of
from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import (
    Array,
    At,
    Constant,
    Fresh,
    If,
    IsKind,
    Name,
    Object,
    Rows,
    Where,
    apply,
    holds,
)
from truetwin.environment.language.listing import Listing, Paging, Sort, Stated, UnknownEffectError, Unreadable
from truetwin.environment.language.primitives import is_number, text_of
from truetwin.environment.learning.calls import Endpoint, Recorded
from truetwin.environment.learning.computed import states_of
from truetwin.environment.learning.effects import Sent
from truetwin.environment.learning.generated import now_like
from truetwin.environment.learning.sites import Kind
from truetwin.environment.learning.world import World
from truetwin.environment.model import Guard, GuardKind, Reply
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, dumps, is_blank, is_scalar, kind_of, same
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT, Place
from truetwin.values.stand_ins import is_stand_in
from truetwin.values.tokens import is_uuid

_ORDER: tuple[GuardKind, ...] = (
    *(
        "same-call",
        "malformed",
        "missing",
        "required",
        "type",
        "enum",
        "range",
        "stale",
        "dangling",
        "duplicate",
        "state",
    ),
    *("query", "page"),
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
_STATUS_CUES: dict[GuardKind, tuple[int, ...]] = {
    "missing": (403, 404, 410),
    "duplicate": (409,),
    "stale": (409, 412),
    "page": (404, 416),
}


class Cause(NamedTuple):
    """A reason for which a call could be refused."""

    kind: GuardKind
    test: Expression
    member: str = ""
    values: tuple[Expression, ...] = ()
    """What the error may quote, most telling first."""
    about: Kind | None = None
    expects: tuple[str, ...] = ()
    is_likely: bool = False
    """Whether the application probably refuses this, even if no recorded call shows it."""


class Lesson(NamedTuple):
    call: Recorded
    cause: Cause
    quoted: list[Json]
    is_guess: bool


class Target(NamedTuple):
    """What the guards of one endpoint may look at."""

    endpoint: Endpoint
    subjects: dict[str, Rows]
    optional: frozenset[str]
    kind: Kind | None
    sent: dict[str, Sent]
    creates: bool
    listing: Listing | None


class Guards:
    def __init__(self, world: World, targets: list[Target]) -> None:
        self._world = world
        self._causes = {target.endpoint: list(_Causes(world, target).general()) for target in targets}
        self._lessons = {
            target.endpoint: [self._lesson(target, call) for call in world.errors[target.endpoint]]
            for target in targets
        }
        self._every = [lesson for lessons in self._lessons.values() for lesson in lessons]

    def _context(self, target: Target, call: Recorded) -> Context:
        context = self._world.context(call, is_done=False)
        for name, rows in target.subjects.items():
            context.names[name] = next(iter(rows.evaluate(context)), None)
        return context

    def _is_refuted(self, target: Target, test: Expression) -> bool:
        cache = self.__dict__.setdefault("_contexts", {})
        if target.endpoint not in cache:
            cache[target.endpoint] = [self._context(target, call) for call in self._world.examples[target.endpoint]]
        return any(_holds(test, context) for context in cache[target.endpoint])

    def _lesson(self, target: Target, call: Recorded) -> Lesson:
        context, text = self._context(target, call), call.response.body.text.lower()
        causes = [*self._causes[target.endpoint], *_Causes(self._world, target).shown_by(call, context)]
        holding = [
            it
            for it in causes
            if _holds(it.test, context) and (it.kind == "missing" or not self._is_refuted(target, it.test))
        ]

        def weight(cause: Cause) -> float:
            quoted = [text_of(value.evaluate(context)) for value in cause.values[:1]]
            is_named = bool(cause.member) and re.search(rf"(?<![a-z]){re.escape(cause.member.lower())}(?![a-z])", text)
            cues = bool(re.search(_CUES.get(cause.kind, "$^"), text)) + 2 * (
                call.response.status in _STATUS_CUES.get(cause.kind, ())
            )
            return 1.5 * bool(is_named) + any(it and it.lower() in text for it in quoted) + cues + cause.is_likely / 2

        ranked = sorted(holding, key=lambda cause: (-weight(cause), _ORDER.index(cause.kind)))
        if not ranked or (weight(ranked[0]) < 1 and len(ranked) > 1) or call.response.status in (401, 405, 429):
            is_same = apply("eq", Name("args"), call.arguments)
            test = is_same if self._world.examples[target.endpoint] else apply("given", Name("args"))
            return Lesson(call, Cause("same-call", test), [], self._is_refuted(target, is_same) or test != is_same)
        cause = ranked[0]
        is_guess = weight(cause) < 2 and (len(ranked) > 1 or cause.kind in ("enum", "range", "state"))
        return Lesson(call, cause, [value.evaluate(context) for value in cause.values], is_guess)

    def of(self, target: Target) -> tuple[list[Guard], list[Expression]]:
        """The guards, and the tests of calls that may be refused in a way that no record shows."""
        guards, doubts, own = {}, [], self._lessons[target.endpoint]
        # What an application says of a deleted entity may not be what it says of one that never was.
        for lesson in sorted(
            own, key=lambda lesson: bool(self._world.timeline.deeds[lesson.call].subjects.get("self"))
        ):
            if lesson.cause.kind != "same-call" or not self._is_refuted(target, lesson.cause.test):
                guards.setdefault(str(lesson.cause.test), self._guard(lesson, lesson.cause, lesson.is_guess))
        for cause in self._causes[target.endpoint]:
            if str(cause.test) in guards or (cause.kind != "missing" and self._is_refuted(target, cause.test)):
                continue
            if donor := self._donor(target, cause):
                guards[str(cause.test)] = self._guard(donor, cause, is_guess=True)
            elif cause.kind in ("duplicate", "dangling", "stale"):
                doubts.append(cause.test)
        always = str(apply("given", Name("args")))
        return sorted(
            guards.values(),
            key=lambda it: (str(it.test) == always, _ORDER.index(it.kind), it.is_guess and it.kind != "missing"),
        ), doubts

    def _donor(self, target: Target, cause: Cause) -> Lesson | None:
        """The recorded error that is most like the one which this cause would give."""

        def closeness(lesson: Lesson) -> tuple[bool, ...]:
            endpoint, theirs = lesson.call.endpoint, lesson.cause
            return (
                theirs.about is cause.about and theirs.member == cause.member,
                theirs.expects == cause.expects,
                theirs.about is cause.about,
                endpoint is target.endpoint,
                len(theirs.values) == len(cause.values),
                endpoint.tool.method == target.endpoint.tool.method,
                not self._world.timeline.deeds[lesson.call].subjects.get("self"),
            )

        best = max((it for it in self._every if it.cause.kind == cause.kind), key=closeness, default=None)
        is_same_member = best is not None and closeness(best)[0] and not target.creates
        if best and cause.kind == "query" and best.cause.expects != cause.expects:
            return None
        return (
            best if cause.is_likely or (is_same_member and (cause.kind != "required" or closeness(best)[3])) else None
        )

    def _guard(self, lesson: Lesson, cause: Cause, is_guess: bool) -> Guard:
        call, theirs = lesson.call, lesson.cause
        quoted = [
            (value, ours) for value, ours in zip(lesson.quoted, cause.values, strict=False) if value is not ABSENT
        ]
        wholes = [
            (call.arguments[part], Name("args", (part,))) for part in ("body", "text") if call.arguments.get(part)
        ]
        wholes.append((call.exchange.request.path, Name("request", ("path",))))
        spellings = (str, str.capitalize, lambda name: "".join(map(str.title, words_of(name))))
        words = {
            spell(theirs.member): spell(cause.member) for spell in reversed(spellings) if theirs.member != cause.member
        }
        if theirs.about and cause.about and theirs.about is not cause.about:
            words = dict(respelled(theirs.about.name, cause.about.name)) | words
        template = _Template(
            call, [*quoted, *wholes] if cause.kind != "same-call" else [], words, cause.kind != "missing"
        )
        reply = Reply(form_of(call.response), template.of(call.value), (call.exchange.ordinal,))
        return Guard(cause.kind, cause.test, reply, is_guess)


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


class _Template:
    """A recorded error, with this call's values and names in place of the recorded call's."""

    def __init__(
        self, call: Recorded, quoted: list[tuple[Json, Expression]], words: dict[str, str], renames: bool
    ) -> None:
        self._names = words if renames else {}
        self._call, self._quoted = call, [(value, it) for value, it in quoted if not is_blank(value)]
        self._parts: dict[str, Expression | str] = {old: new for old, new in words.items() if old}
        self._parts |= {text: it for value, it in reversed(self._quoted) if (text := text_of(value))}
        alternatives = "|".join(map(re.escape, sorted(self._parts, key=len, reverse=True))) or "$^"
        self._pattern = re.compile(rf"(?<![A-Za-z0-9])({alternatives})(?![A-Za-z0-9])")

    def of(self, value: Json, name: str = "") -> Expression:
        is_status = type(value) is int and value == self._call.response.status
        if whole := next((it for quoted, it in self._quoted if same(quoted, value) and not is_status), None):
            return whole
        if type(value) is dict:
            members = {self._names.get(it, it): self.of(member, it) for it, member in value.items()}
            return Object(members)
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


class _Causes:
    def __init__(self, world: World, target: Target) -> None:
        self._world, self._target = world, target
        self._successes = world.examples[target.endpoint]
        self._listed = {site.kind for site in world.timeline.main.values() if site.is_list}

    def general(self) -> Iterator[Cause]:
        """What any call of this endpoint could be refused for."""
        target, world = self._target, self._world
        for name, rows in target.subjects.items():
            kind = world.kinds[rows.type]
            if name not in target.optional and rows.match and rows.match[0][0] != "@query":
                values = tuple(value for _, value in rows.match)
                yield Cause(
                    "missing", apply("not", Name(name)), rows.match[0][0].lstrip("@"), values, kind, is_likely=True
                )
        if any(type(call.arguments.get("body")) is dict for call in target.endpoint.calls):
            yield Cause("malformed", apply("given", Name("args", ("text",))), is_likely=True)
        yield from self._required()
        yield from self._of_query(target.listing) if target.listing else ()
        for field, sent in target.sent.items() if target.kind else ():
            if sent.place[:1] in (("body",), ("query",)):
                yield from self._of_member(field, sent)
        if target.kind and "self" in target.subjects and target.endpoint.is_write:
            yield from self._stale_header(target.kind)

    def _of_query(self, listing: Listing) -> Iterator[Cause]:
        kind = self._world.kinds[listing.type]
        for name, role in listing.roles.items():
            given = Name("parameters", (name,))
            if isinstance(role, (Paging, Sort, Stated)):
                is_wrong = Unreadable(listing.type, name, role)
                yield Cause("query", is_wrong, name, (given,), kind, (type(role).__name__,), is_likely=True)
            if isinstance(role, Paging) and role.part == "page":
                is_beyond = If(apply("given", given), At(listing, ("is_beyond",)), Constant(False))
                yield Cause("page", is_beyond, name, (given,), kind, is_likely=True)

    def _required(self) -> Iterator[Cause]:
        target, successes = self._target, self._successes
        shapes = {frozenset(call.sent) for call in successes}
        always = [place for place in successes[0].sent if all(place in shape for shape in shapes)] if successes else []
        fields = {sent.place: field for field, sent in target.sent.items()}
        for place in (place for place in always if len(place) > 1 and type(place[-1]) is str):
            values = (
                self._world.relations.values[target.kind].get(fields[place], [])
                if target.kind and place in fields
                else []
            )
            is_never_blank = all(value is not ABSENT and not is_blank(value) for value in values)
            is_likely = (
                target.creates and is_never_blank and (len(shapes) > 1 or str(place[-1]).lower() in vocabulary.LABELS)
            )
            is_likely &= is_scalar(successes[0].sent[place]) or (
                len(place) == 2 and any(it[:2] == place for it in fields)
            )
            parent = apply("not", apply("given", Name("args", ("text",))))
            lacks = apply("and", parent, apply("not", apply("given", Name("args", place))))
            yield Cause("required", lacks, str(place[-1]), (), target.kind, is_likely=is_likely)
            if type(successes[0].sent[place]) is str:
                is_empty = apply("among", Name("args", place), ["", None])
                yield Cause("required", is_empty, str(place[-1]), (), target.kind, ("blank",), is_likely)

    def _of_member(self, field: str, sent: Sent) -> Iterator[Cause]:
        world, target, kind = self._world, self._target, self._target.kind
        assert kind is not None
        argument, member = Name("args", sent.place), str(sent.place[-1])
        given = [call.sent[sent.place] for call in self._successes if sent.place in call.sent]
        held = [value for value in world.relations.values[kind][field][:50] if value is not ABSENT]
        kinds = {kind_of(value) for value in given or held} - {"null"}
        is_filled = apply("filled", argument)
        if (
            len(kinds) == 1
            and len({kind_of(value) for value in held} - {"null"}) <= 1
            and (given or field not in world.relations.references[kind])
        ):
            is_wrong = apply("and", apply("given", argument), apply("not", IsKind(argument, (*kinds, "null"))))
            yield Cause(
                "type", is_wrong, member, (argument,), kind, tuple(kinds), is_likely=not world.types[kind.name].is_open
            )
        if named := world.relations.references[kind].get(field):
            lookups = [part for part in _rows_in(sent.stored)] or [
                Rows(named[0].name, ((named[1], apply("keys", argument, named[1])),))
            ]
            yield Cause(
                "dangling",
                apply("and", is_filled, apply("not", lookups[0])),
                member,
                (apply("first", argument),),
                kind,
                is_likely=named[0] in self._listed,
            )
        is_lookup = field in kind.key[:1] or field in world.timeline.addresses.lookup_fields()[kind]
        if is_lookup or (
            kinds == {"string"} and world.relations.is_identifying(kind, field) and member.lower() in vocabulary.LABELS
        ):
            yield self._duplicate(
                field, sent, is_lookup and target.creates and bool(given) and "self" not in target.subjects
            )
        if (
            "self" in target.subjects
            and given
            and not (vocabulary.VERSION_WORDS | vocabulary.CHANGE_WORDS).isdisjoint(words_of(field))
        ):
            is_stale = apply("and", is_filled, apply("not", apply("eq", argument, Name("self", (field,)))))
            yield Cause("stale", is_stale, member, (argument,), kind)

    def _duplicate(self, field: str, sent: Sent, is_likely: bool) -> Cause:
        target, argument = self._target, Name("args", sent.place)
        assert target.kind is not None
        scope = [
            (name, Name("args", ("path", parameter)))
            for parameter, name in _scopes(target.endpoint)
            if name in self._world.types[target.kind.name].fields
        ]
        rows: Expression = Rows(target.kind.name, ((field, argument), *scope))
        if "self" in target.subjects:
            rows = Where(rows, apply("not", apply("eq", Name("item", (field,)), Name("self", (field,)))))
        values = (argument, *(value for _, value in scope))
        return Cause("duplicate", apply("filled", rows), str(sent.place[-1]), values, target.kind, is_likely=is_likely)

    def _stale_header(self, kind: Kind) -> Iterator[Cause]:
        sent = Name("args", ("headers", "if-match"))
        fields = [name for name in self._world.relations.values[kind] if name.endswith("etag")]
        fields += [
            name
            for name in self._world.relations.values[kind]
            if not (vocabulary.VERSION_WORDS | vocabulary.CHANGE_WORDS).isdisjoint(words_of(name))
        ]
        for field in fields[:1]:
            held = apply("bare", apply("text", Name("self", (field,))))
            differs = apply("not", apply("among", apply("bare", sent), Array((held, Constant("*")))))
            yield Cause(
                "stale", apply("and", apply("given", sent), Name("self"), differs), "if-match", (), kind, is_likely=True
            )

    def shown_by(self, call: Recorded, context: Context) -> Iterator[Cause]:
        """What sets one refused call apart from those that succeeded."""
        target, world = self._target, self._world
        fields = {sent.place: field for field, sent in target.sent.items()}
        for place, value in call.sent.items():
            if len(place) > 1 and type(place[-1]) is str and is_scalar(value):
                held = (
                    world.relations.values[target.kind].get(fields[place], [])
                    if target.kind and place in fields
                    else []
                )
                given = [other.sent[place] for other in self._successes if place in other.sent]
                yield from self._of_value(place, value, [it for it in (*given, *held) if it is not ABSENT], call)
                if target.kind and place in fields and type(value) is str:
                    yield self._duplicate(fields[place], target.sent[fields[place]], False)
        if not self._successes:
            for field, sent in target.sent.items():
                yield Cause(
                    "required",
                    apply("not", apply("given", Name("args", sent.place))),
                    str(sent.place[-1]),
                    (),
                    target.kind,
                )
        row = context.names.get("self")
        if row and target.endpoint.is_write:
            yield from self._of_state(world.kinds[row.type], call)

    def _of_value(self, place: Place, value: Json, good: list[Json], call: Recorded) -> Iterator[Cause]:
        argument, member, kind = Name("args", place), str(place[-1]), self._target.kind
        is_given, quoted = apply("given", argument), (argument,)
        if value is None or value == "":
            yield Cause("required", apply("among", argument, [value]), member, (), kind, ("blank",))
            return
        good = [other for other in good if other is not None]
        stated = [int(number) for number in re.findall(r"(?<![\w.])-?\d{1,9}(?![\w.]\w)", call.response.body.text)]
        if good and kind_of(value) not in {kind_of(other) for other in good}:
            kinds = tuple(sorted({kind_of(other) for other in good}))
            yield Cause(
                "type",
                apply("and", is_given, apply("not", IsKind(argument, (*kinds, "null")))),
                member,
                quoted,
                kind,
                kinds,
            )
        size = apply("count", argument) if type(value) is str else argument
        sizes = [
            len(it) if type(it) is str else it
            for it in (value, *good)
            if type(it) is type(value) or (is_number(it) and is_number(value))
        ]
        if type(value) is not bool and sizes[1:] and not min(sizes[1:]) <= sizes[0] <= max(sizes[1:]):
            is_low = sizes[0] < min(sizes[1:])
            low, high = (sizes[0], min(sizes[1:])) if is_low else (max(sizes[1:]), sizes[0])
            bound = next(
                (it for it in stated if low <= it <= high and it != sizes[0]), sizes[0] + (1 if is_low else -1)
            )
            beyond = apply("below", size, bound) if is_low else apply("below", bound, size)
            yield Cause("range", apply("and", IsKind(argument, (kind_of(value),)), beyond), member, quoted, kind)
        if type(value) is str and value not in good:
            known = {it for it in good if type(it) is str}
            offered = _offered(call, known, value)
            is_set = offered or (
                known and (len(known) * 2 <= len(good) or not vocabulary.STATE_WORDS.isdisjoint(words_of(member)))
            )
            is_set = is_set and not is_stand_in(value)
            is_other = apply("not", apply("among", argument, [None, *sorted(known | offered)]))
            yield Cause(
                "enum",
                apply("and", is_given, is_other) if is_set else apply("eq", argument, value),
                member,
                quoted,
                kind,
            )

    def _of_state(self, kind: Kind, call: Recorded) -> Iterator[Cause]:
        key = tuple(Name("self", (name,)) for name in kind.key[:1])
        for field, value in states_of(self._world, kind):
            yield Cause(
                "state", apply("eq", Name("self", (field,)), value), value if type(value) is str else field, key, kind
            )
        for other, references in self._world.relations.references.items() if call.endpoint.deletes else ():
            for field, (named, by) in references.items():
                if named is kind:
                    yield Cause(
                        "state",
                        apply("filled", Rows(other.name, ((field, Name("self", (by,))),))),
                        other.name,
                        key,
                        kind,
                    )


def _offered(call: Recorded, known: set[str], value: str) -> set[str]:
    """The values that an error lists as allowed, if a known one is among them."""
    lists = re.findall(
        r"""(?:\\?["'][\w -]+\\?["'](?:,\s*|\s+or\s+|,\s*or\s+))+\\?["'][\w -]+\\?["']|(?:\w+, )+(?:or )?\w+""",
        dumps(call.value.get("body")),
    )
    options = ({word for word in re.findall(r"\w[\w-]*", text) if word != "or"} for text in lists)
    return next((found - {value} for found in options if found & known), set())


def _rows_in(expression: Expression) -> list[Rows]:
    from truetwin.environment.language.expressions import parts_of

    return [part for part in parts_of(expression) if isinstance(part, Rows)]


def _scopes(endpoint: Endpoint) -> list[tuple[str, str]]:
    from truetwin.environment.learning.layout import scope_name

    return [(name, scope_name(slot)) for name, slot in endpoint.slots.items()]
