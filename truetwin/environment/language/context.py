"""The types of a model, and the context in which its expressions are evaluated."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from truetwin.environment.language.store import Row, Store, texts_of
from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json, as_list
from truetwin.values.pointers import ABSENT, Place

MAX_NESTING = 12
"""Of views and computed fields within each other. Data may refer to itself, so this is what ends a circle."""


class Expression(Frozen, frozen=True, tag_field="is", omit_defaults=True):
    """Gives JSON, a row, a list of rows, or ABSENT. `str` spells it for a reader."""

    def evaluate(self, context: "Context") -> Json:
        raise NotImplementedError


class Reference(NamedTuple):
    """What a field's value, or each item of it, names."""

    type: str
    field: str


class Type(Frozen, frozen=True, dict=True, omit_defaults=True):
    name: str
    key: tuple[str, ...]
    """A field that starts with `@` is not shown: it holds a parameter of the path under which the entity lies."""
    collection: str
    """The template of the path that lists it, or else that reads it."""
    fields: tuple[str, ...] = ()
    references: dict[str, Reference] = {}  # noqa: RUF012 (msgspec copies an empty default)
    computed: dict[str, Expression] = {}  # noqa: RUF012
    """Over `self`. A row that holds the field all the same is an exception to the rule."""
    drifting: frozenset[str] = frozenset()
    """Fields that writes change in a way that was not learned."""
    volatile: frozenset[str] = frozenset()
    """Fields that change with no write."""
    whole: frozenset[tuple[tuple[str, str], ...]] = frozenset()
    """The parts of which every entity is known, each as fields with their values; `()` is the whole type."""
    is_open: bool = False
    """Whether an entity keeps whatever members it is sent."""
    view: str | None = None
    """The one that shows most of an entity by itself."""
    names: dict[str, tuple[Place, ...]] = {}  # noqa: RUF012
    """What a query may mean by each name."""
    label: str = ""
    """What its dialect calls it."""

    @cached_property
    def field_set(self) -> frozenset[str]:
        return frozenset(self.fields)


class View(Frozen, frozen=True):
    """How answers show the rows of a type at one place."""

    type: str
    value: Expression
    """Over `self`."""


class Context:
    """A call's names and store. `doubt` is raised by whatever rests on a guess, and lowered by whoever notes it."""

    def __init__(
        self,
        types: Mapping[str, Type],
        views: Mapping[str, View],
        store: Store,
        names: dict[str, Json],
        now: int = 0,
        seed: str = "",
    ) -> None:
        self.types, self.views, self.store, self.names, self.now, self.seed = types, views, store, names, now, seed
        self.doubt = False
        self.place: list[str | int] = []
        self.guessed: list[Place] = []
        self.minted = 0
        self._nesting = 0

    def within(self, name: str, value: Json, expression: Expression) -> Json:
        if self._nesting >= MAX_NESTING:
            self.doubt = True
            return None
        outer = self.names.get(name, ABSENT)
        self.names[name] = value
        self._nesting += 1
        try:
            return expression.evaluate(self)
        finally:
            self.names[name] = outer
            self._nesting -= 1

    def read(self, row: Row, field: str) -> Json:
        kind = self.types[row.type]
        if field in row.guessed or field in kind.volatile or (field in kind.drifting and self.store.writes):
            self.doubt = True
        if field in row.fields:
            return row.fields[field]
        return self.within("self", row, kind.computed[field]) if field in kind.computed else ABSENT

    def sure_fields(self, row: Row) -> Mapping[str, Json]:
        """The stored fields that `read` gives with no doubt."""
        kind = self.types[row.type]
        if not (row.guessed or kind.volatile or kind.drifting):
            return row.fields
        fields = row.fields.copy()
        for field in (*row.guessed, *kind.volatile, *(kind.drifting if self.store.writes else ())):
            fields.pop(field, None)
        return fields

    def walk(self, value: Json, place: Place, to_rows: bool = False) -> Json:
        """The value at a place, through references and across lists. With `to_rows`, a last reference is followed."""
        left = len(place)
        for token in place:
            left -= 1
            if type(value) is dict:
                value = value.get(token, ABSENT)
            elif type(value) is Row:
                row, value = value, self.read(value, str(token))
                if (to_rows or left) and (reference := self.types[row.type].references.get(str(token))):
                    value = self.follow(reference, value, row)
            elif type(value) is not list:
                return value if value is None else ABSENT
            elif type(token) is int:
                value = value[token] if token < len(value) else ABSENT
            else:
                return self._across(value, place[-left - 1 :], to_rows)
        return value

    def _across(self, items: list[Json], place: Place, to_rows: bool) -> Json:
        if items and all(type(item) is dict and "value" in item and place[0] not in item for item in items):
            # A list of named values stands for an object.
            named = (item["value"] for item in items if place[0] in (item.get("key"), item.get("name")))
            return next(named, ABSENT)
        found = (self.walk(item, place, to_rows) for item in items)
        return [part for value in found for part in as_list(value) if part is not ABSENT]

    def follow(self, reference: Reference, value: Json, holder: Row) -> Json:
        """The row that a key names, or the rows that a list of keys names."""
        if type(value) is list:
            return [row for key in value if type(row := self.follow(reference, key, holder)) is Row]
        if value is None or value is ABSENT:
            return value
        rows = self.find(reference.type, [(reference.field, value)])
        if len(rows) > 1:
            rows.sort(key=lambda row: sum(self._differ(row, holder, part) for part in self.types[row.type].key))
        return rows[0] if rows else None

    def _differ(self, row: Row, holder: Row, field: str) -> bool:
        return field in holder.fields and texts_of(self.read(row, field)) != texts_of(holder.fields[field])

    def find(self, type_name: str, wanted: list[tuple[str, Json]]) -> list[Row]:
        """The rows in which each field has the value, or one of a list of values."""
        computed, doubt = self.types[type_name].computed, self.doubt
        rows, tests = None, []
        for field, value in wanted:
            if rows is None and field not in computed:
                rows = self._holding(type_name, field, texts_of(value))
            else:
                tests.append((field, set(texts_of(value))))
        if rows is None:
            rows = self.store.rows(type_name)
        for field, texts in tests:
            rows = [row for row in rows if not texts.isdisjoint(texts_of(self.read(row, field)))]
        self.doubt = doubt or type_name in self.store.doubted
        return rows

    def _holding(self, type_name: str, field: str, texts: list[str]) -> list[Row]:
        if len(texts) == 1:
            return self.store.holding(type_name, field, texts[0])
        return [row for text in dict.fromkeys(texts) for row in self.store.holding(type_name, field, text)]

    def knows_all(self, type_name: str, wanted: list[tuple[str, Json]]) -> bool:
        """Whether no entity that the capture never showed could have these values."""
        whole = self.types[type_name].whole
        if () in whole:
            return True
        given = {(field, text) for field, value in wanted for text in texts_of(value)[:1] or [str(value).lower()]}
        return any(given.issuperset(part) for part in whole)
