"""The reasons for which a call could be refused, each as a test on its arguments and the data."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import (
    Array,
    At,
    Constant,
    If,
    IsKind,
    Name,
    Rows,
    Where,
    apply,
    parts_of,
)
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.primitives import is_number
from truetwin.environment.language.roles import Filter, Paging, Sort, Stated, Unreadable
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.offers import states_of
from truetwin.environment.learning.recording.calls import Endpoint, Recorded
from truetwin.environment.learning.recording.procedures import is_positional
from truetwin.environment.learning.types.layout import scope_name
from truetwin.environment.learning.types.sites import Kind
from truetwin.environment.learning.writes.examples import SentValue
from truetwin.environment.model import GuardKind
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, dumps, is_blank, is_scalar, kind_of
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place
from truetwin.values.stand_ins import is_stand_in

UNREADABLE = "unreadable"
"""A word for a number or a flag. Any application refuses that, so any error about a value may stand in."""
SOME = "some"
"""Of a list of keys."""


class Objection(NamedTuple):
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
    is_stretched: bool = False
    """Whether the test takes in more than an error could show, such as every value that was never seen."""

    @property
    def is_certain(self) -> bool:
        """No call succeeds on an entity that is not there. One that seems to shows a gap in the capture."""
        return self.kind == "missing" and SOME not in self.expects


class Target(NamedTuple):
    """What the guards of one endpoint may look at."""

    endpoint: Endpoint
    subjects: dict[str, Rows]
    optional: frozenset[str]
    kind: Kind | None
    sent: dict[str, SentValue]
    creates: bool
    listing: Listing | None


class Objections:
    def __init__(self, world: World, target: Target) -> None:
        self._world, self._target = world, target
        self._successes = world.examples[target.endpoint]
        self._listed = {site.kind for site in world.timeline.main.values() if site.is_list}

    def general(self) -> Iterator[Objection]:
        """What any call of this endpoint could be refused for."""
        target, world = self._target, self._world
        for name, rows in target.subjects.items():
            kind = world.kinds[rows.type]
            if name not in target.optional and rows.match and rows.match[0][0] != "@query":
                values = tuple(value for _, value in rows.match)
                yield Objection(
                    "missing", apply("not", Name(name)), rows.match[0][0].lstrip("@"), values, kind, is_likely=True
                )
            elif rows.match and not target.creates and not target.endpoint.puts and target.endpoint.named_steps:
                yield _some_missing(kind, *rows.match[0])
        if any(type(call.arguments.get("body")) is dict for call in target.endpoint.calls):
            yield Objection("malformed", apply("given", Name("args", ("text",))), is_likely=True)
        if "self" in target.optional and target.kind and target.endpoint.puts:
            yield from self._without_consent(target.kind)
        yield from self._required()
        yield from self._of_query(target.listing) if target.listing else ()
        for field, sent in target.sent.items():
            if target.kind and sent.place[:1] in (("body",), ("query",)):
                yield from self._of_member(field, sent)
        if target.kind and "self" in target.subjects and target.endpoint.is_write:
            yield from self._stale_header(target.kind)

    def _without_consent(self, kind: Kind) -> Iterator[Objection]:
        """A put may replace what is there only if it sends a flag, such as `overwrite`."""
        flags = {place for call in self._successes for place, value in call.sent.items() if value is True}
        key = tuple(value for _, value in self._target.subjects["self"].match)
        for place in sorted(flags, key=str):
            yield Objection(
                "duplicate", apply("and", Name("self"), apply("not", Name("args", place))), str(place[-1]), key, kind
            )

    def _of_query(self, listing: Listing) -> Iterator[Objection]:
        kind = self._world.kinds[listing.type]
        for name, role in listing.roles.items():
            given = Name("parameters", (name,))
            if is_positional(name) and isinstance(role, Filter) and role.places == (kind.key[:1],):
                yield _some_missing(kind, kind.key[0], given)
            if isinstance(role, (Paging, Sort, Stated)):
                is_wrong = Unreadable(listing.type, name, role)
                yield Objection("query", is_wrong, name, (given,), kind, (type(role).__name__,), is_likely=True)
            if isinstance(role, Paging) and role.part == "page":
                is_beyond = If(apply("given", given), At(listing, ("is_beyond",)), Constant(False))
                yield Objection("page", is_beyond, name, (given,), kind, is_likely=True)

    def _required(self) -> Iterator[Objection]:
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
            has_no_default = len({dumps(value) for value in values if value is not ABSENT}) == len(values) > 0
            is_reference = target.kind and fields.get(place) in self._world.relations.references[target.kind]
            is_apt = str(place[-1]).lower() in vocabulary.LABELS or (
                len(shapes) > 1 and bool(has_no_default or is_reference)
            )
            is_likely = target.creates and is_never_blank and is_apt
            is_likely &= is_scalar(successes[0].sent[place]) or (
                len(place) == 2 and any(field[:2] == place for field in fields)
            )
            parent = apply("not", apply("given", Name("args", ("text",))))
            if "self" in target.optional and target.endpoint.tool.method == "POST":
                parent = apply("and", apply("not", Name("self")), parent)
            lacks = apply("and", parent, apply("not", apply("given", Name("args", place))))
            yield Objection("required", lacks, str(place[-1]), (), target.kind, is_likely=is_likely)
            if type(successes[0].sent[place]) is str:
                is_empty = apply("among", Name("args", place), ["", None])
                yield Objection("required", is_empty, str(place[-1]), (), target.kind, ("blank",), is_likely)

    def _of_member(self, field: str, sent: SentValue) -> Iterator[Objection]:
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
            yield Objection(
                "type", is_wrong, member, (argument,), kind, tuple(kinds), is_likely=not world.types[kind.name].is_open
            )
        if kinds in ({"number"}, {"boolean"}) and not world.types[kind.name].is_open:
            is_word = apply(
                "and", IsKind(argument, ("string",)), is_filled, apply("not", apply("given", apply("parse", argument)))
            )
            yield Objection("type", is_word, member, (argument,), kind, (UNREADABLE,), is_likely=True)
        if named := world.relations.references[kind].get(field):
            lookups = [part for part in parts_of(sent.stored) if isinstance(part, Rows)] or [
                Rows(named[0].name, ((named[1], apply("keys", argument, named[1])),))
            ]
            yield Objection(
                "dangling",
                apply(
                    "and",
                    is_filled,
                    apply("below", apply("count", lookups[0]), apply("count", apply("distinct", argument))),
                ),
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
            yield Objection("stale", is_stale, member, (argument,), kind)

    def _duplicate(self, field: str, sent: SentValue, is_likely: bool) -> Objection:
        target, argument = self._target, Name("args", sent.place)
        assert target.kind is not None
        scope = [
            (scope_name(slot), Name("args", ("path", parameter)))
            for parameter, slot in target.endpoint.slots.items()
            if scope_name(slot) in self._world.types[target.kind.name].fields
        ]
        rows: Expression = Rows(target.kind.name, ((field, argument), *scope))
        if "self" in target.subjects:
            rows = Where(rows, apply("not", apply("eq", Name("item", (field,)), Name("self", (field,)))))
        values = (argument, *(value for _, value in scope))
        return Objection(
            "duplicate", apply("filled", rows), str(sent.place[-1]), values, target.kind, is_likely=is_likely
        )

    def _stale_header(self, kind: Kind) -> Iterator[Objection]:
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
            yield Objection(
                "stale", apply("and", apply("given", sent), Name("self"), differs), "if-match", (), kind, is_likely=True
            )

    def shown_by(self, call: Recorded, context: Context) -> Iterator[Objection]:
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
                good = [*(sent for sent in given if sent not in held), *(kept for kept in held if kept is not ABSENT)]
                yield from self._of_value(place, value, good, call)
                if target.kind and place in fields and type(value) is str:
                    yield self._duplicate(fields[place], target.sent[fields[place]], False)
        if not self._successes:
            for sent in target.sent.values():
                yield Objection(
                    "required",
                    apply("not", apply("given", Name("args", sent.place))),
                    str(sent.place[-1]),
                    (),
                    target.kind,
                )
        for bound in list(target.subjects)[-1:]:
            row = context.names.get(bound)
            if row and target.endpoint.is_write:
                yield from self._of_state(bound, world.kinds[row.type], call)
            if row:
                marks = (Name(bound, (field,)) for field in row.fields if "deleted" in words_of(field))
                kind = world.kinds[row.type]
                yield from (Objection("state", apply("filled", mark), "deleted", (), kind) for mark in marks)

    def _of_value(self, place: Place, value: Json, good: list[Json], call: Recorded) -> Iterator[Objection]:
        argument, member, kind = Name("args", place), str(place[-1]), self._target.kind
        is_given, quoted = apply("given", argument), (argument,)
        if value is None or value == "":
            yield Objection("required", apply("among", argument, [value]), member, (), kind, ("blank",))
            return
        good = [other for other in good if other is not None]
        stated = [int(number) for number in re.findall(r"(?<![\w.])-?\d{1,9}(?![\w.]\w)", call.response.body.text)]
        if good and kind_of(value) not in {kind_of(other) for other in good}:
            kinds = tuple(sorted({kind_of(other) for other in good}))
            yield Objection(
                "type",
                apply("and", is_given, apply("not", IsKind(argument, (*kinds, "null")))),
                member,
                quoted,
                kind,
                kinds,
            )
        size = apply("count", argument) if type(value) is str else argument
        sizes = [
            len(sample) if type(sample) is str else sample
            for sample in (value, *good)
            if type(sample) is type(value) or (is_number(sample) and is_number(value))
        ]
        if type(value) is not bool and sizes[1:] and not min(sizes[1:]) <= sizes[0] <= max(sizes[1:]):
            is_low = sizes[0] < min(sizes[1:])
            low, high = (sizes[0], min(sizes[1:])) if is_low else (max(sizes[1:]), sizes[0])
            bound = next(
                (bound for bound in stated if low <= bound <= high and bound != sizes[0]),
                sizes[0] + (1 if is_low else -1),
            )
            beyond = apply("below", size, bound) if is_low else apply("below", bound, size)
            yield Objection("range", apply("and", IsKind(argument, (kind_of(value),)), beyond), member, quoted, kind)
        if type(value) is str and value not in good:
            known = {sample for sample in good if type(sample) is str}
            offered = _offered(call, known, value)
            is_set = offered or (
                known and (len(known) <= len(good) / 2 or not vocabulary.STATE_WORDS.isdisjoint(words_of(member)))
            )
            is_set = is_set and not is_stand_in(value)
            is_other = apply("not", apply("among", argument, [None, *sorted(known | offered)]))
            yield Objection(
                "enum",
                apply("and", is_given, is_other) if is_set else apply("eq", argument, value),
                member,
                quoted,
                kind,
                is_stretched=bool(is_set and not offered),
            )

    def _of_state(self, bound: str, kind: Kind, call: Recorded) -> Iterator[Objection]:
        key = tuple(Name(bound, (name,)) for name in kind.key[:1])
        for field, value in states_of(self._world, kind):
            yield Objection(
                "state", apply("eq", Name(bound, (field,)), value), value if type(value) is str else field, key, kind
            )
        if not call.endpoint.deletes:
            return
        for other, references in self._world.relations.references.items():
            for field, (named, by) in references.items():
                if named is kind:
                    yield Objection(
                        "state",
                        apply("filled", Rows(other.name, ((field, Name(bound, (by,))),))),
                        other.name,
                        key,
                        kind,
                    )


def _some_missing(kind: Kind, field: str, keys: Expression) -> Objection:
    """A list of keys may be refused for one that names nothing, or that one may be passed over."""
    rows = Rows(kind.name, ((field, keys),))
    test = apply("below", apply("count", rows), apply("count", apply("distinct", keys)))
    first = apply("first", apply("without", keys, At(rows, (field,))))
    return Objection("missing", test, field, (first,), kind, (SOME,), is_likely=True)


def _offered(call: Recorded, known: set[str], value: str) -> set[str]:
    """The values that an error lists as allowed, if a known one is among them."""
    lists = re.findall(
        r"""(?:\\?["'][\w -]+\\?["'](?:,\s*|\s+or\s+|,\s*or\s+))+\\?["'][\w -]+\\?["']|(?:\w+, )+(?:or )?\w+""",
        dumps(call.value.get("body")),
    )
    options = ({word for word in re.findall(r"\w[\w-]*", text) if word != "or"} for text in lists)
    return next((found - {value} for found in options if found & known), set())
