"""An episode's data as plain values by type, to read and to edit from outside the application."""

import copy
import difflib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Protocol

import msgspec
from msgspec.structs import replace

from truetwin.environment.interpreter import now_of
from truetwin.environment.language.context import Context, Expression, Reference, Type
from truetwin.environment.language.expressions import Constant, Fresh, Guess, Name, Next, Now, Rows, parts_of
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.model import Case, Create, Delete, Model, Operation, Update
from truetwin.environment.overriding.parts import PythonField
from truetwin.environment.plain_entities import Presentation, is_document
from truetwin.environment.state import State
from truetwin.environment.writer import Writer
from truetwin.errors import InputError
from truetwin.values.clocks import ClockFormat, any_clock
from truetwin.values.jsonvalue import Json, dumps, loads, same
from truetwin.values.names import nearest_name
from truetwin.values.pointers import ABSENT, Place

_MISSPELLING = 0.75
"""How like a known field a new member of an open type must be to be refused: `titel` and `title` give 0.8."""


class Shape:
    """Where each field of a type stands in a plain entity."""

    def __init__(self, kind: Type, presentation: Presentation) -> None:
        self.kind = kind
        layouts = presentation.layouts_of[kind.name]
        main = [layout for layout in layouts if layout.is_plain] or layouts[:1]
        shown = {column.field for layout in main for column in layout.columns}
        columns = {column.field: column.place for layout in reversed(layouts) for column in layout.columns}
        self.places: dict[str, Place] = {}
        for field in kind.fields:
            name = field.lstrip("^")
            if "#" not in name and not name.startswith("headers."):
                place = columns.get(field, ())
                self.places[field] = place if ".".join(map(str, place)) == name and 0 not in place else (name,)
        shown |= {field for field, rule in kind.computed.items() if isinstance(rule, PythonField)}
        self.shown = [field for field in self.places if field in shown or field not in kind.computed]
        self.key = kind.key if is_document(kind) else (presentation.id_columns[kind.name].field, *kind.key[1:])

    def name_of(self, field: str) -> str:
        return ".".join(map(str, self.places.get(field, (field,))))

    def key_of(self, row: Row, context: Context) -> Json:
        """A tuple if it has several parts, and None for the one document of its kind."""
        parts = tuple(None if (part := context.read(row, field)) is ABSENT else part for field in self.key)
        return parts if parts[1:] else next(iter(parts), None)

    def plain(self, row: Row, context: Context, without: frozenset[str] = frozenset()) -> dict[str, Json]:
        entity: dict[str, Json] = {}
        for field in (*self.shown, *(name for name in row.fields if name not in self.kind.fields)):
            value = context.read(row, field)
            if value is not ABSENT and field not in without:
                _put(entity, self.places.get(field, (field,)), copy.deepcopy(value))
        return entity

    def fields_of(self, values: Mapping[str, Json], outer: Place = ()) -> Iterator[tuple[str, Json]]:
        """The stored field that each plain member stands for, with its value."""
        by_name = {self.name_of(field): field for field in self.places}
        for member, value in values.items():
            name = ".".join(map(str, (*outer, member)))
            if name in by_name:
                yield self._stored(by_name[name], value)
            elif type(value) is dict and any(other.startswith(f"{name}.") for other in by_name):
                yield from self.fields_of(value, (*outer, member))
            elif self.kind.is_open and not outer and not difflib.get_close_matches(name, by_name, 1, _MISSPELLING):
                yield name, value
            else:
                raise InputError(f"{self.kind.name} has no field {name!r}.{nearest_name(name, by_name)}")

    def _stored(self, field: str, value: Json) -> tuple[str, Json]:
        """A field that only repeats another sets that one, and an entity stands for its key."""
        reference, source = self.kind.references.get(field), self.kind.computed.get(field)
        if reference:
            items = [item.get(reference.field) if type(item) is dict else item for item in _listed(value)]
            value = items if type(value) is list else items[0]
        if isinstance(source, Name) and source.root == "self" and len(source.place) == 1:
            return self._stored(str(source.place[0]), value)
        return field, value


def shapes_of(model: Model) -> dict[str, Shape]:
    presentation = Presentation(model)
    return {name: Shape(kind, presentation) for name, kind in model.types.items()}


class Holder(Protocol):
    """Has the current state. A state is never changed in place, so an edit replaces it."""

    state: State


class Entities(Mapping[str, list[dict[str, Json]]]):
    """Each type's entities, as copies. A reference is a key, and an edit happens whole or not at all.

    An entity is named by its key, which is a tuple if it has several parts, or by a mapping of its fields.
    """

    def __init__(self, model: Model, shapes: Mapping[str, Shape], holder: Holder) -> None:
        self._model, self._shapes, self._holder = model, shapes, holder

    def __iter__(self) -> Iterator[str]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)

    def __getitem__(self, type_name: str) -> list[dict[str, Json]]:
        if type_name not in self._shapes:
            raise KeyError(f"There is no type {type_name!r}.{nearest_name(type_name, self._shapes)}")
        context = self._context(self._holder.state)
        return [self._shapes[type_name].plain(row, context) for row in context.store.rows(type_name)]

    def __repr__(self) -> str:
        return f"<entities: {', '.join(f'{len(self._holder.state.rows(name))} {name}' for name in self)}>"

    def shape(self, type_name: str) -> Shape:
        if type_name not in self._shapes:
            raise InputError(f"There is no type {type_name!r}.{nearest_name(type_name, self._shapes)}")
        return self._shapes[type_name]

    def find(self, type_name: str, key: Json = None) -> dict[str, Json] | None:
        context = self._context(self._holder.state)
        rows = self._rows(self.shape(type_name), key, context)
        return self._shapes[type_name].plain(rows[0], context) if rows else None

    def add(self, type_name: str, values: Mapping[str, Json]) -> dict[str, Json]:
        """What is left out gets the value that a create would give it."""
        shape, state = self.shape(type_name), self._holder.state.fork()
        context = self._context(state, f"added:{state.salt}:{state.new_row(type_name).serial}")
        row = _Addition(self._model, shape, context, dict(shape.fields_of(plain_json(values)))).made()
        self._refuse_duplicate(shape, row, context)
        self._holder.state = state
        return shape.plain(row, context)

    def change(self, type_name: str, key: Json, values: Mapping[str, Json]) -> dict[str, Json]:
        shape, state = self.shape(type_name), self._holder.state.fork()
        context = self._context(state)
        old, given = self._one(shape, key, context), dict(shape.fields_of(plain_json(values)))
        for field, value in old.fields.items():
            # Where answers differ in what they show of a field, each version has its own, such as `email#2`.
            first = field.partition("#")[0]
            if first in given and same(value, old.fields.get(first)):
                given[field] = given[first]
        row = replace(old, fields=old.fields | given, guessed=old.guessed.difference(given))
        state.put(row)
        if not given.keys().isdisjoint(shape.key):
            self._refuse_duplicate(shape, row, context)
        self._holder.state = state
        return shape.plain(row, context)

    def remove(self, type_name: str, key: Json = None) -> None:
        """With what the capture shows that a delete takes along."""
        context = self._context(state := self._holder.state.fork())
        context.names["self"] = self._one(self.shape(type_name), key, context)
        sure = tuple(dependence for dependence in self._model.dependences if not dependence.is_guess)
        Writer(replace(self._model, dependences=sure), context).apply(Delete(Name("self")))
        self._holder.state = state

    def _context(self, state: State, seed: str = "") -> Context:
        return Context(self._model.types, self._model.views, state, {}, now_of(self._model, state), seed)

    def _rows(self, shape: Shape, key: Json, context: Context) -> list[Row]:
        if isinstance(key, Mapping):
            wanted = list(shape.fields_of(plain_json(key)))
        else:
            wanted = list(zip(shape.key, key if type(key) in (tuple, list) else [key], strict=False))
        # The store finds by keys, and neither a flag nor a null is one.
        rows = context.find(shape.kind.name, [(field, value) for field, value in wanted if texts_of(value)])
        others = [(field, value) for field, value in wanted if not texts_of(value)]
        return [row for row in rows if all(same(context.read(row, field), value) for field, value in others)]

    def _one(self, shape: Shape, key: Json, context: Context) -> Row:
        rows, name = self._rows(shape, key, context), shape.kind.name
        if not rows:
            held = (str(shape.key_of(row, context)) for row in context.store.rows(name))
            raise InputError(f"{name} has no entity {key!r}.{nearest_name(str(key), held)}")
        if rows[1:]:
            raise InputError(f"{key!r} names {len(rows)} of {name}. Their key is {', '.join(shape.key)}.")
        return rows[0]

    def _refuse_duplicate(self, shape: Shape, row: Row, context: Context) -> None:
        key = [(field, context.read(row, field)) for field in shape.key]
        if lacking := [field for field, value in key if value is ABSENT or value is None]:
            raise InputError(f"An entity of {row.type} needs {shape.name_of(lacking[0])!r}, which is of its key.")
        scope = [(field, value) for field, value in row.fields.items() if field[:1] == "@" and texts_of(value)]
        if context.find(row.type, key + scope)[1:]:
            raise InputError(f"{row.type} already has the entity {shape.key_of(row, context)!r}.")


class _Addition:
    """Runs the type's create as if it had been sent the given fields."""

    def __init__(self, model: Model, shape: Shape, context: Context, given: dict[str, Json]) -> None:
        self._model, self._kind, self._context, self._given = model, shape.kind, context, given

    @cached_property
    def _captured(self) -> list[Row]:
        return [row for row in self._model.rows if row.type == self._kind.name]

    def _has(self, row: Row, field: str) -> bool:
        return bool(texts_of(self._context.read(row, field)))

    def made(self) -> Row:
        creates = sorted(self._creates(), key=lambda found: (found[2].name != "new", bool(found[2].each)))
        if not creates:
            return self._run(Create(self._kind.name, "new", self._blank_fields()))
        # Of several ways to create one, the first whose parents the given fields name.
        operation, case, create = next((way for way in creates if self._bind(way[0], way[2])), creates[0])
        has_parents = self._bind(operation, create)
        row = self._run(create)
        for field in self._kind.fields:
            is_link = field[0] == "@" or field in self._kind.references
            is_link &= not has_parents or (field[0] == "@" and field not in self._kind.computed)
            if (
                is_link
                and not self._has(row, field)
                and self._captured
                and all(self._has(other, field) for other in self._captured)
            ):
                raise InputError(f"An entity of {row.type} needs {field!r}, which says where it belongs.")
        for effect in case.effects:
            if isinstance(effect, Update) and create.name == "new":
                Writer(self._model, self._context).apply(effect)
        return self._context.store.current(row) or row

    def _creates(self) -> Iterator[tuple[Operation, Case, Create]]:
        for operation in (*self._model.operations.values(), *self._model.analogies.values()):
            for case in operation.cases:
                effects = (effect for effect in case.effects if isinstance(effect, Create))
                yield from ((operation, case, effect) for effect in effects if effect.type == self._kind.name)

    def _bind(self, operation: Operation, create: Create) -> bool:
        """Bind the arguments and the parents that the given fields stand for. Tells whether all parents were found."""
        names = self._context.names
        names["args"] = {"path": {}, "query": {}, "headers": {}, "body": {}}
        for field, value in self._given.items():
            read = (part for part in parts_of(create.fields.get(field)) if isinstance(part, Name))
            if sent := next((part for part in read if part.root == "args" and part.place[1:]), None):
                _put(names["args"], sent.place, value)
        named = {self._kind.references.get(field): value for field, value in self._given.items() if field[0] == "@"}
        for name, rows in reversed(operation.subjects.items()):
            for field, value in rows.match:
                part = named.get(Reference(rows.type, field), self._given.get(field) if field[0] == "@" else None)
                if part is not None and isinstance(value, Name) and value.root == "args":
                    _put(names["args"], value.place, part)
            known = [(field, value) for field, value in rows.wanted(self._context) if value is not ABSENT]
            found = self._named(rows.type) or (self._context.find(rows.type, known) if known else [])
            names[name] = parent = found[0] if found else None
            for field, value in rows.match:
                if parent and isinstance(value, Name) and value.root == "args":
                    _put(names["args"], value.place, self._context.read(parent, field))
        return all(names[name] for name in operation.subjects.keys() - operation.optional)

    def _named(self, type_name: str) -> list[Row]:
        for field, value in self._given.items():
            reference = self._kind.references.get(field)
            if reference and reference.type == type_name and field[0] != "@":
                return self._context.find(type_name, [(reference.field, value)])
        return []

    def _run(self, create: Create) -> Row:
        fields: dict[str, Expression] = {field: Constant(value) for field, value in self._given.items()}
        fields |= {field: value for field, value in create.fields.items() if field not in fields}
        [row] = Writer(self._model, self._context).apply(Create(create.type, create.name, fields))
        return row

    def _blank_fields(self) -> dict[str, Expression]:
        """Where nothing creates the type: a next or fresh key, and what all of the captured entities share."""
        fields: dict[str, Expression] = {}
        for field in (field for field in self._kind.fields if field not in self._kind.computed):
            values = [row.fields.get(field, ABSENT) for row in self._captured]
            if field in self._kind.key[:1] and values and type(values[0]) is int:
                fields[field] = Next(Rows(self._kind.name), field)
            elif field in self._kind.key[:1] and field.lower().endswith("id"):
                fields[field] = Fresh()
            elif values and (clock := any_clock(values[0])):
                fields[field] = Guess(Now(ClockFormat.of(clock)))
            elif field not in self._kind.key and values and ABSENT not in values:
                is_shared = bool(values[1:]) and all(same(value, values[0]) for value in values)
                blank = None if field in self._kind.references or values[0] is None else type(values[0])()
                fields[field] = Guess(Constant(values[0] if is_shared and type(values[0]) is not str else blank))
        return fields


def plain_json(values: Json) -> Json:
    """A copy in JSON's types, with dates as ISO text."""
    try:
        return loads(dumps(msgspec.to_builtins(values, str_keys=True)))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"A value cannot be held as JSON: {error}.") from None


def _listed(value: Json) -> list[Json]:
    return value if type(value) is list else [value]


def _put(tree: dict[str, Json], place: Place, value: Json) -> None:
    """Nothing is put in a list, or below a value that is no object."""
    if any(type(token) is int for token in place):
        return
    for token in place[:-1]:
        tree = tree.setdefault(str(token), {})
        if type(tree) is not dict:
            return
    tree[str(place[-1])] = value
