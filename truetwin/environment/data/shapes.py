"""A row as an entity, and back: plain, with each fact once, or as the application's answers show it."""

import copy
import difflib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import msgspec

from truetwin.environment.interpreter import now_of
from truetwin.environment.language.context import Context, Expression, Type
from truetwin.environment.language.expressions import Array, Guess, If, Name, Object, Show, WithRest, parts_of
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.model import Delete, Model, Operation
from truetwin.environment.overriding.parts import PythonField
from truetwin.environment.state import EpisodeStore
from truetwin.errors import InputError
from truetwin.values.jsonvalue import Json, dumps, loads, same
from truetwin.values.names import nearest_name
from truetwin.values.pointers import ABSENT, Place, value_at

_MISSPELLING = 0.75
"""How like a known field a new member of an open type must be to be refused: `titel` and `title` give 0.8."""
_SUBJECTS = (("self", ()), ("page", ("items",)), ("page", ("matches",)))
"""The names of what a call is about."""


class ShownField(NamedTuple):
    """Where an answer shows one field."""

    place: Place
    field: str
    view: str | None = None
    """If it shows the entities that the field names, and not their keys."""


class ViewLayout(NamedTuple):
    """One view of a type."""

    type: str
    tool: str
    value: Expression
    own: Place
    """Where the entity's own object lies in the view."""
    fields: list[ShownField]
    """Placed as in `members_of`."""
    is_direct: bool
    """Whether a read shows the entity so unasked, and by itself."""

    def members_of(self, shown: Json) -> dict[str, Json]:
        """Those of the entity's own object, and those that stand beside it in the view."""
        own = value_at(shown, self.own)
        if type(own) is not dict:
            return {}
        return own | {name: member for name, member in shown.items() if (name,) != self.own[:1] and name not in own}


def shown_fields(value: Expression, model: Model, place: Place = ()) -> Iterator[ShownField]:
    """The fields of `self` that an expression shows as they are."""
    match value:
        case Name("self", (str(field),)):
            yield ShownField(place, field)
        case Show(Name("self", ()), view):
            yield from shown_fields(model.views[view].value, model, place)
        case Show(Name("self", (str(field),)) | Guess(Name("self", (str(field),))), view):
            yield ShownField(place, field, view)
        case Object(members):
            for name, member in members.items():
                yield from shown_fields(member, model, (*place, name))
        case Array(items):
            for index, item in enumerate(items):
                yield from shown_fields(item, model, (*place, index))
        case Guess(inner) | WithRest(inner) | If(_, inner, _):
            yield from shown_fields(inner, model, place)


def _layout_of(view_name: str, model: Model) -> ViewLayout:
    view, tool = model.views[view_name], view_name.partition(":")[0]
    fields = list(shown_fields(view.value, model))
    own = next((_own_place(shown) for shown in fields if not shown.field.startswith(("^", "/"))), ())
    operation = model.operations.get(tool)
    replies = [case.reply.value for case in operation.cases] if operation and not operation.is_write else []
    sources = (part.source for part in parts_of(tuple(replies)) if isinstance(part, Show) and part.view == view_name)
    is_direct = any(isinstance(source, Name) and (source.root, source.place) in _SUBJECTS for source in sources)
    within = [
        shown._replace(place=shown.place[len(own) :]) if shown.place[: len(own)] == own else shown for shown in fields
    ]
    return ViewLayout(view.type, tool, view.value, own, within, is_direct)


def _own_place(shown: ShownField) -> Place:
    """A field is named after the way to it from the entity's own object."""
    depths = range(len(shown.place))
    return next((shown.place[:depth] for depth in depths if dotted(shown.place[depth:]) == stem_of(shown.field)), ())


def dotted(place: Place) -> str:
    return ".".join(map(str, place))


def stem_of(field: str) -> str:
    """Where answers differ in what they show of a field, each version has its own, such as `email#2`."""
    return field.partition("#")[0]


def is_document(kind: Type) -> bool:
    """Whether its answers show no key, so that only a path names them."""
    return all(part.startswith("@") for part in kind.key)


def _always_deletes(operation: Operation | None) -> bool:
    return operation is not None and all(
        any(isinstance(effect, Delete) for effect in case.effects) for case in operation.cases
    )


class EntityShape:
    """Where each field of a type stands in an entity."""

    def __init__(self, kind: Type, model: Model, layouts: Mapping[str, ViewLayout]) -> None:
        self.kind, self._model, self.all_layouts = kind, model, layouts
        own = (layout for layout in layouts.values() if layout.type == kind.name)
        self.layouts = sorted(own, key=lambda layout: (not layout.is_direct, -len(layout.fields)))
        """The fullest direct one first."""
        self._main_layouts = [layout for layout in self.layouts if layout.is_direct] or self.layouts[:1]
        self._main = {shown.field: shown for layout in reversed(self._main_layouts) for shown in layout.fields}
        self.places = dict(self._places())
        """Of the fields that a plain entity may have."""
        self._by_name = {self.name_of(field): field for field in self.places}
        self.key = kind.key if is_document(kind) else (self.id_field.field, *kind.key[1:])

    def _places(self) -> Iterator[tuple[str, Place]]:
        """What the model keeps for itself is left out."""
        shown_at = {shown.field: shown.place for layout in reversed(self.layouts) for shown in layout.fields}
        for stem in self.kind.fields:
            name = stem.lstrip("^")
            if "#" not in name and not name.startswith("headers.") and not self._is_of_deletion(stem):
                field = stem if stem in self.kind.key else self._best_version(stem)
                place = shown_at.get(field, ())
                yield field, place if dotted(place) == name and 0 not in place else (name,)

    def _best_version(self, stem: str) -> str:
        """Of those that direct reads show, the one that the most entities hold. A computed one would hide what writes store."""

        def known(field: str) -> tuple[int, bool]:
            held = sum(field in row.fields and field not in row.guessed for row in self.captured)
            return held, field in self.kind.computed

        versions = [field for field in self.kind.fields if field in self._main and stem_of(field) == stem]
        return max(versions, key=known) if versions[1:] else next(iter(versions), stem)

    def version_in(self, row: Row, field: str) -> str:
        """The field; or, for an entity that only other answers showed, the version of it that those gave."""
        known = (version for version in self._versions.get(field, ()) if version in row.fields.keys() - row.guessed)
        return next(known, field)

    @cached_property
    def _versions(self) -> dict[str, list[str]]:
        """For each stored field of a plain entity that has several: itself, and then the others."""
        others = {
            field: [other for other in self.kind.fields if other != field and stem_of(other) == stem_of(field)]
            for field in self.places
        }
        return {field: [field, *found] for field, found in others.items() if found and field not in self.kind.computed}

    def _is_of_deletion(self, field: str) -> bool:
        """Whether only the answer to a delete that leaves no row shows it, as with `deleted: true`."""
        tools = {layout.tool for layout in self.layouts for shown in layout.fields if shown.field == field}
        is_known = any(field in row.fields and field not in row.guessed for row in self.captured)
        return bool(tools) and not is_known and all(_always_deletes(self._model.operations.get(tool)) for tool in tools)

    @cached_property
    def captured(self) -> list[Row]:
        return [row for row in self._model.rows if row.type == self.kind.name]

    @cached_property
    def optional(self) -> frozenset[str]:
        """The fields that some captured entity lacks."""
        return frozenset(field for row in self.captured for field in self.kind.field_set - row.fields.keys())

    @cached_property
    def id_field(self) -> ShownField:
        """Its key; or, if its own answers do not show that, the field by which a path names it."""
        operations = sorted(self._model.operations.values(), key=lambda other: (len(other.tool.params), other.is_write))
        subjects = (operation.subjects["self"] for operation in operations if "self" in operation.subjects)
        named_by = (rows.match[0][0] for rows in subjects if rows.type == self.kind.name and rows.match)
        shown = (self._main[field] for field in (self.kind.key[0], *named_by) if field in self._main)
        return next(shown, ShownField(self.kind.key[:1], self.kind.key[0]))

    def name_of(self, field: str) -> str:
        return dotted(self.places.get(field, (field,)))

    def key_of(self, row: Row, context: Context) -> Json:
        """A tuple if it has several parts, and None for the one document of its kind."""
        parts = tuple(None if (part := context.read(row, field)) is ABSENT else part for field in self.key)
        return parts if parts[1:] else next(iter(parts), None)

    @cached_property
    def _plain_fields(self) -> list[str]:
        """What is computed only for some other answer is no part of the entity."""
        computed = self.kind.computed
        return [
            field
            for field in self.places
            if field not in computed or field in self._main or isinstance(computed[field], PythonField)
        ]

    def is_extra(self, field: str) -> bool:
        """Whether an open type kept it as it was sent. `+comments` is ours: the part of a count that was never shown."""
        return field not in self.kind.field_set and not (field[:1] == "+" and field[1:] in self.kind.computed)

    def plain(self, row: Row, context: Context, without: frozenset[str] = frozenset()) -> dict[str, Json]:
        """A reference is a key."""
        entity: dict[str, Json] = {}
        for field in (*self._plain_fields, *filter(self.is_extra, row.fields)):
            value = context.read(row, self.version_in(row, field))
            if value is not ABSENT and field not in without:
                put(entity, self.places.get(field, (field,)), copy.deepcopy(value))
        return entity

    def shown(self, row: Row, context: Context) -> tuple[dict[str, Json], dict[str, dict[str, Json]]]:
        """Its members as the application shows them, and by tool those that one read shows otherwise."""
        members: dict[str, Json] = {}
        by_tool: dict[str, dict[str, Json]] = {}
        for layout in self._main_layouts:
            for name, member in layout.members_of(context.within("self", row, layout.value)).items():
                if not same(members.setdefault(name, member), member):
                    by_tool.setdefault(layout.tool, {})[name] = member
        context.guessed.clear()
        members |= {name: row.fields[name] for name in filter(self.is_extra, row.fields)}
        if len(self.id_field.place) == 1 and (key := context.read(row, self.id_field.field)) is not ABSENT:
            members.setdefault(str(self.id_field.place[0]), key)
        return members, by_tool

    def fields_of(self, values: Mapping[str, Json]) -> dict[str, Json]:
        """What a plain entity's members stand for. One that only repeats another sets that one, unless both are given."""
        given = {field: self.held(field, value) for field, value in self.given_fields(values)}
        repeats = {self.source_of(field): value for field, value in given.items()}
        return repeats | {field: value for field, value in given.items() if field in repeats}

    def given_fields(self, values: Mapping[str, Json], outer: Place = ()) -> Iterator[tuple[str, Json]]:
        """Each field that the members name, with its value as it is given."""
        by_name = self._by_name
        for member, value in values.items():
            name = dotted((*outer, member))
            if name in by_name:
                yield by_name[name], value
            elif type(value) is dict and any(other.startswith(f"{name}.") for other in by_name):
                yield from self.given_fields(value, (*outer, member))
            elif self.kind.is_open and not outer and not difflib.get_close_matches(name, by_name, 1, _MISSPELLING):
                yield name, value
            else:
                raise InputError(f"{self.kind.name} has no field {name!r}.{nearest_name(name, by_name)}")

    def source_of(self, field: str) -> str:
        """The field that this one only repeats, or else itself."""
        match self.kind.computed.get(field):
            case Name("self", (str(source),)):
                return self.source_of(source)
        return field

    def held(self, field: str, value: Json, view: str | None = None) -> Json:
        """What the field holds for this value: an embedded entity, which `view` may show, is held as its key."""
        reference = self.kind.references.get(field)
        if reference is None:
            return value
        if type(value) is list:
            return [self.held(field, item, view) for item in value]
        if type(value) is not dict:
            return value
        if view is None:
            if reference.field not in value:
                raise InputError(f"{self.name_of(field)} takes the {reference.field!r} of one of {reference.type}.")
            return value[reference.field]
        layout = self.all_layouts[view]
        place = next((shown.place for shown in layout.fields if shown.field == reference.field), (reference.field,))
        return None if (key := value_at(layout.members_of(value), place)) is ABSENT else key

    def find(self, key: Json, context: Context) -> list[Row]:
        """By a key, which is a tuple if it has several parts, or by a mapping of members."""
        if isinstance(key, Mapping):
            wanted = list(self.fields_of(plain_json(key)).items())
        else:
            parts = key if type(key) in (tuple, list) else [key]
            if len(parts) > max(len(self.key), 1):
                raise InputError(f"{key!r} is no key of {self.kind.name}. Their key is {', '.join(self.key)}.")
            wanted = list(zip(self.key, parts, strict=False))
        # The store finds by keys, and neither a flag nor a null is one.
        rows = context.find(self.kind.name, [(field, value) for field, value in wanted if texts_of(value)])
        others = [(field, value) for field, value in wanted if not texts_of(value)]
        return [row for row in rows if all(same(context.read(row, field), value) for field, value in others)]

    def find_one(self, key: Json, context: Context) -> Row:
        rows, name = self.find(key, context), self.kind.name
        if not rows:
            held = (str(self.key_of(row, context)) for row in context.store.rows(name))
            raise InputError(f"{name} has no entity {key!r}.{nearest_name(str(key), held)}")
        if rows[1:]:
            raise InputError(f"{key!r} names {len(rows)} of {name}. Their key is {', '.join(self.key)}.")
        return rows[0]


Shapes: TypeAlias = Mapping[str, EntityShape]


def shapes_of(model: Model, shape_class: type[EntityShape] = EntityShape) -> Shapes:
    layouts = {name: _layout_of(name, model) for name in model.views}
    return {name: shape_class(kind, model, layouts) for name, kind in model.types.items()}


def shape_named(shapes: Shapes, name: Json) -> EntityShape:
    if type(name) is not str or name not in shapes:
        raise InputError(f"there is no type {name!r}.{nearest_name(str(name), shapes)}")
    return shapes[name]


def context_of(model: Model, state: EpisodeStore) -> Context:
    """For reading and editing outside any call."""
    return Context(model.types, model.views, state, {}, now_of(model, state), f"added:{state.salt}")


def plain_json(values: Json) -> Json:
    """A copy in JSON's types, with dates as ISO text."""
    try:
        return loads(dumps(msgspec.to_builtins(values, str_keys=True)))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"A value cannot be held as JSON: {error}.") from None


def put(tree: dict[str, Json], place: Place, value: Json) -> None:
    """Nothing is put in a list, or below a value that is no object. An object keeps the members that were put before it."""
    if any(type(token) is int for token in place):
        return
    for token in place[:-1]:
        tree = tree.setdefault(str(token), {})
        if type(tree) is not dict:
            return
    earlier = tree.get(str(place[-1]))
    tree[str(place[-1])] = value | earlier if type(value) is dict and type(earlier) is dict else value
