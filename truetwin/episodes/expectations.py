"""What a task expects of the data at the end of an episode.

Entities are told apart by their rows and not by their keys, which a delete can free and two parents can share.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from truetwin.environment.data.shapes import Shapes, plain_json, shape_named, stem_of
from truetwin.environment.language.context import Context
from truetwin.environment.language.store import Row, Store, texts_of
from truetwin.errors import InputError
from truetwin.messages.episodes import Changes
from truetwin.values.jsonvalue import Json, dumps, same
from truetwin.values.names import nearest_name
from truetwin.values.pointers import ABSENT

ANYTHING = "*"
MAX_SHOWN = 200
"""Characters of a value in a message."""


def refuse_unknown(given: Mapping[str, Json], members: Collection[str]) -> None:
    for name in given:
        if name not in members:
            raise InputError(f"there is no member {name!r}.{nearest_name(str(name), members)}")


def shown(value: Json) -> str:
    text = dumps(None if value is ABSENT else value)
    return text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}..."


def _entity(type_name: str, key: Json) -> str:
    return type_name if key is None else f"{type_name} {shown(key)}"


class Pattern:
    """Values for some fields of a type. An object in the place of a reference is a pattern for what it names."""

    def __init__(self, shapes: Shapes, type_name: Json, given: Json) -> None:
        self.shape, self.given = shape_named(shapes, type_name), given
        if type(given) is not dict:
            raise InputError(f"{shown(given)} is no table of fields. Write it as {{id = 3}}.")
        self.wanted: list[tuple[str, Json]] = []
        for member, value in self.shape.given_fields(given):
            field = self.shape.source_of(member)
            reference = self.shape.kind.references.get(field)
            if reference and type(value) is dict:
                self.wanted.append((field, Pattern(shapes, reference.type, value)))
            else:
                self.wanted.append((field, self.shape.held(field, value)))

    def __str__(self) -> str:
        return f"{self.shape.kind.name} where {shown(self.given)}"

    def misfits(self, row: Row, context: Context) -> Iterator[str]:
        for field, wanted in self.wanted:
            value = context.read(row, self.shape.version_in(row, field))
            if isinstance(wanted, Pattern):
                named = context.follow(self.shape.kind.references[field], value, row)
                fits, wanted = type(named) is Row and wanted.fits(named, context), wanted.given
            elif field.startswith("@"):
                fits = texts_of(value) == texts_of(wanted)  # A path gives its values as text.
            else:
                fits = same(None if value is ABSENT else value, wanted)
            if not fits:
                yield f"{self.shape.name_of(field)} is {shown(value)} and not {shown(wanted)}"

    def fits(self, row: Row, context: Context) -> bool:
        return next(self.misfits(row, context), None) is None

    def rows(self, context: Context) -> list[Row]:
        context.doubt |= self.shape.kind.name in context.store.doubted
        return [row for row in context.store.rows(self.shape.kind.name) if self.fits(row, context)]

    def named(self, row: Row, context: Context) -> str:
        doubt, key = context.doubt, self.shape.key_of(row, context)
        context.doubt = doubt
        return _entity(row.type, key)


class Exists(NamedTuple):
    where: Pattern
    number: int

    def settle(self, start: Context, end: Context, expected: Store) -> None:
        """Make in `expected` the changes that this expectation asks for, as the episode made them."""
        for row in self.where.rows(end):
            if start.store.current(row) is None:
                expected.put(row)

    def failures(self, start: Context, end: Context, expected: Store) -> Iterator[str]:
        found = len(self.where.rows(end))
        if found != self.number:
            yield f"{self.where}: {found} found, and {self.number} expected"


class Gone(NamedTuple):
    where: Pattern

    def settle(self, start: Context, end: Context, expected: Store) -> None:
        for row in self.where.rows(start):
            if end.store.current(row) is None:
                expected.remove(row)

    def failures(self, start: Context, end: Context, expected: Store) -> Iterator[str]:
        for row in self.where.rows(start):
            if end.store.current(row):
                yield f"{self.where.named(row, start)} is still there"
        for row in self.where.rows(end):
            if expected.current(row) is None:
                yield f"{self.where.named(row, end)} was made in its place"


class Changed(NamedTuple):
    where: Pattern
    """In the seed."""
    to: Pattern

    def settle(self, start: Context, end: Context, expected: Store) -> None:
        stems = {stem_of(field) for field, _ in self.to.wanted}
        for row in self.where.rows(start):
            old, new = expected.current(row), end.store.current(row)
            if old and new:
                kept = {field: value for field, value in old.fields.items() if stem_of(field) not in stems}
                taken = {field: value for field, value in new.fields.items() if stem_of(field) in stems}
                expected.put(replace(old, fields=kept | taken))

    def failures(self, start: Context, end: Context, expected: Store) -> Iterator[str]:
        for row in self.where.rows(start):
            name, now = self.where.named(row, start), end.store.current(row)
            if now is None:
                yield f"{name} was deleted"
            else:
                yield from (f"{name}: {misfit}" for misfit in self.to.misfits(now, end))


Expectation: TypeAlias = Exists | Gone | Changed

_MEMBERS = {"exists": ("where", "count"), "gone": ("where",), "changed": ("where", "to")}


def expectation_of(given: Json, shapes: Shapes, seed: Context) -> Expectation:
    """One that names nothing in the seed, or that asks for no change there, would pass whatever happens, and is refused."""
    given = plain_json(given)
    if type(given) is not dict:
        raise InputError('must be a table, such as {exists = "books", where = {title = "Salt"}}.')
    kind = next((name for name in _MEMBERS if name in given), None)
    refuse_unknown(given, (kind, *_MEMBERS[kind]) if kind else (*_MEMBERS, "where", "count", "to"))
    if kind is None:
        raise InputError("needs one of exists, gone and changed, with the name of a type.")
    if "where" not in given:
        raise InputError("needs `where`, with the fields that tell which entities are meant. An empty one means all.")
    where = Pattern(shapes, given[kind], given["where"])
    if kind == "exists":
        count = given.get("count", 1)
        if type(count) is not int or count < 0:
            raise InputError(f"the count is {shown(count)}. Give a whole number.")
        return Exists(where, count)
    rows = where.rows(seed)
    if not rows:
        raise InputError(f"the seed has no {where}. `where` tells an entity as it is at the start.")
    if kind == "gone":
        return Gone(where)
    if "to" not in given:
        raise InputError("needs `to`, with the new values.")
    to = Pattern(shapes, given[kind], given["to"])
    if all(to.fits(row, seed) for row in rows):
        raise InputError(f"the seed's {where} already has {shown(to.given)}. Change the seed, or use `exists`.")
    return Changed(where, to)


class Allowance:
    """What may change though no expectation asks for it: `*`, a type, or `type.field`."""

    def __init__(self, given: Collection[str], shapes: Shapes) -> None:
        self._allowed: set[tuple[str, ...]] = set()
        for text in given:
            if text == ANYTHING or text in shapes:
                self._allowed.update((name,) for name in shapes if text in (name, ANYTHING))
                continue
            owners = [name for name in shapes if text.startswith(f"{name}.")]
            shape = shape_named(shapes, max(owners, key=len, default=text.partition(".")[0]))
            [field] = shape.fields_of({text.removeprefix(f"{shape.kind.name}."): None})
            self._allowed.add((shape.kind.name, shape.name_of(field)))

    def breaches(self, changes: Changes) -> Iterator[str]:
        for verb, entities in (("created", changes.created), ("deleted", changes.deleted)):
            for entity in entities:
                if (entity.type,) not in self._allowed:
                    yield f"{_entity(entity.type, entity.key)} was {verb}: {shown(entity.fields)}"
        for change in changes.changed:
            if self._allowed.isdisjoint([(change.type,), (change.type, change.field)]):
                values = f"from {shown(change.before)} to {shown(change.after)}"
                yield f"{_entity(change.type, change.key)}: {change.field} changed {values}"
