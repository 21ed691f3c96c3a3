"""The expressions that give every leaf of an answer, every field that a write sets, and every guard."""

import hashlib
import uuid
from collections.abc import Iterator
from email.utils import formatdate
from functools import cached_property

import msgspec

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.primitives import PRIMITIVES
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.language.tables import numbers_in
from truetwin.values.clocks import SECOND, ClockFormat
from truetwin.values.jsonvalue import Json, dumps, kind_of
from truetwin.values.pointers import ABSENT, Place

FieldValues = tuple[tuple[str, Expression], ...]
"""Fields, and the value that each must have."""


class Constant(Expression, frozen=True, tag="constant"):
    value: Json

    def evaluate(self, context: Context) -> Json:
        return self.value

    def __str__(self) -> str:
        return dumps(self.value)


class Absent(Expression, frozen=True, tag="absent"):
    def evaluate(self, context: Context) -> Json:
        return ABSENT

    def __str__(self) -> str:
        return "absent"


def constant(value: Json) -> Expression:
    return Absent() if value is ABSENT else Constant(value)


class Name(Expression, frozen=True, tag="name"):
    """A place in `args`, `self`, `page` or whatever else the operation has bound."""

    root: str
    place: Place = ()
    to_rows: bool = False

    def evaluate(self, context: Context) -> Json:
        value = context.names.get(self.root, ABSENT)
        return context.walk(value, self.place, self.to_rows) if self.place else value

    def __str__(self) -> str:
        return ".".join(map(str, (self.root, *self.place)))


class At(Expression, frozen=True, tag="at"):
    """A place in a computed value, or in each of a list of them."""

    source: Expression
    place: Place

    def evaluate(self, context: Context) -> Json:
        return context.walk(self.source.evaluate(context), self.place)

    def __str__(self) -> str:
        source = f"({self.source})" if isinstance(self.source, (Rows, Where)) else self.source
        return ".".join(map(str, (source, *self.place)))


class Apply(Expression, frozen=True, tag="apply"):
    function: str
    arguments: tuple[Expression, ...]

    def evaluate(self, context: Context) -> Json:
        function, arguments = PRIMITIVES[self.function], self.arguments
        # Most have one or two, and a comprehension would cost more than the rest.
        if len(arguments) == 1:
            return function(arguments[0].evaluate(context))
        if len(arguments) == 2:
            return function(arguments[0].evaluate(context), arguments[1].evaluate(context))
        return function(*[argument.evaluate(context) for argument in arguments])

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(str, self.arguments))})"


def apply(function: str, *arguments: Json) -> Apply:
    """An argument that is no expression is a constant."""
    return Apply(function, tuple(part if isinstance(part, Expression) else constant(part) for part in arguments))


def holds(value: Json) -> bool:
    return value is not ABSENT and bool(value)


def passes(test: Expression, context: Context) -> bool:
    """Whether a test holds. One that fails raises no doubt, so an `and` can stop at its first false part."""
    doubt = context.doubt
    parts = test.arguments if type(test) is Apply and test.function == "and" else (test,)
    for part in parts:
        if not holds(part.evaluate(context)):
            context.doubt = doubt
            return False
    return True


class If(Expression, frozen=True, tag="if"):
    test: Expression
    then: Expression
    otherwise: Expression

    def evaluate(self, context: Context) -> Json:
        return (self.then if holds(self.test.evaluate(context)) else self.otherwise).evaluate(context)

    def __str__(self) -> str:
        if self.test == apply("given", self.then):
            return f"default({self.then}, {self.otherwise})"
        return f"if({self.test}, {self.then}, {self.otherwise})"


class Guess(Expression, frozen=True, tag="guess"):
    """The best candidate, which the capture does not bear out."""

    candidate: Expression

    def evaluate(self, context: Context) -> Json:
        value = self.candidate.evaluate(context)
        context.doubt = True
        return value

    def __str__(self) -> str:
        return f"guess({self.candidate})"


def guess(expression: Expression, doubtful: bool = True) -> Expression:
    return Guess(expression) if doubtful and not isinstance(expression, Guess) else expression


class IsKind(Expression, frozen=True, tag="is-kind"):
    source: Expression
    kinds: tuple[str, ...]

    def evaluate(self, context: Context) -> Json:
        value = self.source.evaluate(context)
        return value is not ABSENT and kind_of(value) in self.kinds

    def __str__(self) -> str:
        return f"{self.source} is {' or '.join(self.kinds)}"


def _part(context: Context, token: str | int, expression: Expression, row: Row | None = None) -> Json:
    """One member or item of an answer. If it rests on a guess, its place is noted."""
    outer, context.doubt = context.doubt, False
    context.place.append(token)
    value = expression.evaluate(context) if row is None else context.within("self", row, expression)
    if context.doubt:
        context.guessed.append(tuple(context.place))
    context.place.pop()
    context.doubt = outer
    return value


def _own_field(expression: Expression) -> str | None:
    """The field of `self`, if that is all that the expression reads."""
    if type(expression) is Name and expression.root == "self" and len(expression.place) == 1 and not expression.to_rows:
        return str(expression.place[0])
    return None


class Object(Expression, frozen=True, dict=True, tag="object"):
    members: dict[str, Expression]

    @cached_property
    def _plan(self) -> list[tuple[str, Expression, str | None]]:
        return [(name, member, _own_field(member)) for name, member in self.members.items()]

    def evaluate(self, context: Context) -> Json:
        """Most members show a stored field that is no guess. Those are copied, and only the others are evaluated."""
        row = context.names.get("self")
        sure = context.sure_fields(row) if type(row) is Row else {}
        shown = {}
        for name, member, field in self._plan:
            value = sure[field] if field and field in sure else _part(context, name, member)
            if value is not ABSENT:
                shown[name] = value
        return shown

    def __str__(self) -> str:
        return "{" + ", ".join(f"{dumps(name)}: {member}" for name, member in self.members.items()) + "}"


class Array(Expression, frozen=True, tag="array"):
    items: tuple[Expression, ...]

    def evaluate(self, context: Context) -> Json:
        values = (_part(context, index, item) for index, item in enumerate(self.items))
        return [value for value in values if value is not ABSENT]

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.items))}]"


class Each(Expression, frozen=True, tag="each"):
    """The body for each `item` of a list."""

    source: Expression
    body: Expression

    def evaluate(self, context: Context) -> Json:
        items = self.source.evaluate(context)
        if type(items) is not list:
            return items
        return [value for item in items if (value := context.within("item", item, self.body)) is not ABSENT]

    def __str__(self) -> str:
        return f"each({self.source}, {self.body})"


class Rows(Expression, frozen=True, tag="rows"):
    type: str
    match: FieldValues = ()
    other_key: str | None = None
    """A field that is tried in place of the first, if some value names no row by that."""

    def wanted(self, context: Context) -> list[tuple[str, Json]]:
        return [(field, value.evaluate(context)) for field, value in self.match]

    def evaluate(self, context: Context) -> Json:
        return self.found(context, self.wanted(context))

    def found(self, context: Context, wanted: list[tuple[str, Json]]) -> list[Row]:
        rows = context.find(self.type, wanted)
        if not self.other_key or len(rows) >= len(texts_of(wanted[0][1])):
            return rows
        return rows + context.find(self.type, [(self.other_key, wanted[0][1]), *wanted[1:]])

    def __str__(self) -> str:
        tests = " and ".join(f"{field} = {value}" for field, value in self.match)
        return f"{self.type} where {tests}" if tests else self.type


class Where(Expression, frozen=True, tag="where"):
    """The items of a list for which a test of `item` holds."""

    source: Expression
    test: Expression

    def evaluate(self, context: Context) -> Json:
        items = self.source.evaluate(context)
        if type(items) is not list:
            return []
        return [item for item in items if holds(context.within("item", item, self.test))]

    def __str__(self) -> str:
        return f"({self.source}) if {self.test}" if isinstance(self.source, Rows) else f"{self.source} if {self.test}"


class Show(Expression, frozen=True, tag="show"):
    """A row, or each of a list of rows, as one of the model's views shows `self`."""

    source: Expression
    view: str

    def evaluate(self, context: Context) -> Json:
        value, view = self.source.evaluate(context), context.views[self.view].value
        if type(value) is list:
            return [_part(context, index, view, row) for index, row in enumerate(value)]
        return context.within("self", value, view) if type(value) is Row else value

    def __str__(self) -> str:
        return f"show({self.source})"


class WithRest(Expression, frozen=True, tag="with-rest"):
    """An object, with the fields of `self` that its type does not know."""

    known: Expression

    def evaluate(self, context: Context) -> Json:
        row = context.names["self"]
        fields = context.types[row.type].field_set
        if fields.issuperset(row.fields):
            return self.known.evaluate(context)
        rest = {name: _part(context, name, Name("self", (name,))) for name in row.fields if name not in fields}
        return self.known.evaluate(context) | rest

    def __str__(self) -> str:
        return f"{self.known} with the rest"


class Now(Expression, frozen=True, tag="now"):
    format: ClockFormat
    offset: int = 0
    """In seconds."""

    def evaluate(self, context: Context) -> Json:
        instant = context.now + self.offset * SECOND
        if self.format.separator == ",":
            return formatdate(instant // SECOND, usegmt=self.format.zone == "Z").replace("-0000", "+0000")
        return instant // 1000 / 10**6 if self.format.separator == "." else self.format.spell(instant)

    def __str__(self) -> str:
        kind = {"": "epoch", ".": "epoch", ",": "http"}.get(self.format.separator, "iso")
        return f"now({kind}){f' {self.offset:+} s' if self.offset else ''}"


class Fresh(Expression, frozen=True, tag="fresh"):
    """A value that was never given before: a UUID, or so many characters of an alphabet."""

    alphabet: str = ""
    length: int = 0

    def evaluate(self, context: Context) -> Json:
        context.minted += 1
        entropy = hashlib.shake_256(f"{context.seed}:{context.store.writes}:{context.minted}".encode())
        if not self.alphabet:
            return str(uuid.UUID(bytes=entropy.digest(16), version=4))
        by_byte = self.alphabet * (256 // len(self.alphabet) + 1)
        return entropy.digest(self.length).decode("latin-1").translate(by_byte)

    def __str__(self) -> str:
        return f"fresh({self.length or 'uuid'})"


class Next(Expression, frozen=True, tag="next"):
    """The number after the highest that these rows have, or ever had; at least `start`."""

    rows: Rows
    field: str
    start: int = 1

    def evaluate(self, context: Context) -> Json:
        store, wanted = context.store, self.rows.wanted(context)
        keys = [texts_of(value) for _, value in wanted]
        sequence = dumps([self.rows.type, self.field, keys])
        last = store.highest.get(sequence)
        number = self._first(context, keys) if last is None else last + 1
        while context.find(self.rows.type, [(self.field, number), *wanted]):
            number += 1
        store.highest = store.highest.changed(sequence, number)
        return number

    def _first(self, context: Context, keys: list[list[str]]) -> int:
        """Where each part of the scope is one stored key, the store knows the highest without reading the rows."""
        rows, computed = self.rows, context.types[self.rows.type].computed
        named = zip(rows.match, keys, strict=True)
        scope = tuple((field, texts[0]) for (field, _), texts in named if len(texts) == 1 and field not in computed)
        if len(scope) == len(keys) and not rows.other_key:
            highest = context.store.highest_held(rows.type, self.field, scope)
        else:
            numbers = (number for row in rows.evaluate(context) for number in numbers_in(row, self.field))
            highest = max(numbers, default=None)
        return self.start if highest is None else max(self.start, highest + 1)

    def __str__(self) -> str:
        return f"next({self.field} of {self.rows})"


def member_names(value: Expression) -> list[str]:
    """Those of the object that it gives, as far as they are fixed."""
    known = value.known if isinstance(value, WithRest) else value
    return list(known.members) if isinstance(known, Object) else []


def parts_of(value: object) -> Iterator[Expression]:
    """Every expression in a part of a model, outermost first."""
    if isinstance(value, Expression):
        yield value
    if isinstance(value, msgspec.Struct) and not isinstance(value, Constant):
        value = msgspec.structs.astuple(value)
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple):
        for part in value:
            yield from parts_of(part)
