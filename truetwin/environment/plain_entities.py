"""A store's rows as the application shows them: the path under which each lies, and the object that it is."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from truetwin.environment.language.context import Context, Expression, Type
from truetwin.environment.language.expressions import Array, Guess, If, Name, Object, Rows, Show, WithRest, parts_of
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.store import Row, Store, texts_of
from truetwin.environment.model import Model, Operation
from truetwin.values.jsonvalue import Json, same
from truetwin.values.pointers import ABSENT, Place, value_at
from truetwin.values.urls import decode_segment, encode_segment, path_of, trimmed_segments

_UNKNOWN_SEGMENT = "-"


class Column(NamedTuple):
    """Where an answer shows one field."""

    place: Place
    field: str
    view: str | None = None
    """If it shows the entities that the field names, and not their keys."""


class Layout(NamedTuple):
    """One view of a type."""

    tool: str
    value: Expression
    own: Place
    """Where the entity's own object lies in the view."""
    columns: list[Column]
    """Placed as in `members_of`."""
    is_plain: bool
    """Whether a read shows the entity so unasked, and by itself."""

    def members_of(self, shown: Json) -> dict[str, Json]:
        """Those of the entity's own object, and those that stand beside it in the view."""
        own = value_at(shown, self.own)
        beside = (
            {name: member for name, member in shown.items() if (name,) != self.own[:1]} if type(shown) is dict else {}
        )
        return own | {name: beside[name] for name in beside if name not in own} if type(own) is dict else {}


class Route(NamedTuple):
    """A path at which an operation reads or writes the rows of a type."""

    template: list[str]
    rows: Rows
    operation: Operation
    listing: Listing | None = None

    def parameters(self) -> dict[int, str]:
        """For each segment that holds a field's value, that field."""
        indexes = {parameter.name: parameter.index for parameter in self.operation.tool.params}
        return {
            indexes[name]: field
            for field, value in self.rows.match
            if isinstance(value, Name) and value.place[:1] == ("path",)
            if (name := str(value.place[-1])) in indexes and indexes[name] < len(self.template)
        }

    def path_of(self, row: Row, context: Context) -> str:
        segments = [_UNKNOWN_SEGMENT if is_placeholder(part) else part for part in self.template]
        for index, field in self.parameters().items():
            if texts := texts_of(context.read(row, field)):
                segments[index] = encode_segment(texts[0]) + self.template[index].partition("}")[2]
        return path_of(segments)

    def scope_of(self, path: str) -> dict[str, str]:
        """The fields that a path of this route gives."""
        segments = trimmed_segments(path)
        return {
            field: decode_segment(segments[index]).removesuffix(self.template[index].partition("}")[2])
            for index, field in self.parameters().items()
            if segments[index] != _UNKNOWN_SEGMENT
        }


def is_placeholder(segment: str) -> bool:
    return segment.startswith("{") and "}" in segment


def fits(path: str, template: list[str]) -> bool:
    segments = trimmed_segments(path)
    return len(segments) == len(template) and all(
        bool(segment) if is_placeholder(part) else _bare(segment) == _bare(part)
        for segment, part in zip(segments, template, strict=True)
    )


def _bare(segment: str) -> str:
    return decode_segment(segment).removesuffix(".json")


def is_document(kind: Type) -> bool:
    """Whether its answers show no key, so that only a path names them."""
    return all(part.startswith("@") for part in kind.key)


def columns_of(value: Expression, model: Model, place: Place = ()) -> Iterator[Column]:
    """The fields of `self` that an expression shows as they are."""
    match value:
        case Name("self", (str(field),)):
            yield Column(place, field)
        case Show(Name("self", ()), view):
            yield from columns_of(model.views[view].value, model, place)
        case Show(Name("self", (str(field),)) | Guess(Name("self", (str(field),))), view):
            yield Column(place, field, view)
        case Object(members):
            yield from (found for name in members for found in columns_of(members[name], model, (*place, name)))
        case Array(items):
            yield from (found for index, item in enumerate(items) for found in columns_of(item, model, (*place, index)))
        case Guess(inner) | WithRest(inner) | If(_, inner, _):
            yield from columns_of(inner, model, place)


class Presentation:
    """How the answers of one model show each of its types."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.layouts = {name: self._layout(name) for name in model.views}
        self.layouts_of: defaultdict[str, list[Layout]] = defaultdict(list)
        """By type, the fullest plain one first."""
        for name, layout in sorted(
            self.layouts.items(), key=lambda pair: (not pair[1].is_plain, -len(pair[1].columns))
        ):
            self.layouts_of[model.views[name].type].append(layout)
        self.collections = sorted(self._collections(), key=_specific_first)
        self.items = sorted(self._items(), key=_specific_first)
        self.homes: dict[str, Route] = {}
        """For each type that has a key, the collection after which it is named."""
        for kind in sorted(model.types.values(), key=lambda kind: not self.is_addressed(kind.name)):
            if not is_document(kind):
                self.homes[kind.name] = self._home(kind)
        self.id_columns = {name: self._id_column(model.types[name]) for name in self.homes}

    def context(self, store: Store) -> Context:
        return Context(self.model.types, self.model.views, store, {})

    def is_addressed(self, type_name: str) -> bool:
        """Whether some call lists it or names one, so that it is more than a part of other answers."""
        return any(route.rows.type == type_name for route in self.collections)

    def _layout(self, view_name: str) -> Layout:
        model, view = self.model, self.model.views[view_name]
        columns, tool = list(columns_of(view.value, model)), view_name.partition(":")[0]
        inner = next((column for column in columns if column.field[0] not in "^/"), None)
        own = _own_place(inner) if inner else ()
        replies = (case.reply.value for case in model.operations[tool].cases) if tool in model.operations else ()
        shown = (part for reply in replies for part in parts_of(reply) if isinstance(part, Show))
        is_main = any(part.view == view_name and _is_subject(part.source) for part in shown)
        within = [
            column._replace(place=column.place[len(own) :]) if column.place[: len(own)] == own else column
            for column in columns
        ]
        return Layout(tool, view.value, own, within, is_main and not model.operations[tool].is_write)

    def _items(self) -> Iterator[Route]:
        for operation in self.model.operations.values():
            if "self" in operation.subjects:
                yield Route(_template_of(operation), operation.subjects["self"], operation)

    def _collections(self) -> Iterator[Route]:
        for operation in self.model.operations.values():
            template = _template_of(operation)
            for listing in [case.listing for case in operation.cases if case.listing][:1]:
                rows = listing.source if isinstance(listing.source, Rows) else Rows(listing.type)
                yield Route(template, rows, operation, listing)
        for route in self._items():
            if not is_document(self.model.types[route.rows.type]):
                # The path either ends in the key, or in a verb whose arguments hold the key.
                end = max(route.parameters(), default=len(route.template) - 1)
                yield route._replace(template=route.template[:end])

    def _home(self, kind: Type) -> Route:
        """Its usual path where it has one; else a path below that of the answers which hold it."""
        usual = trimmed_segments(kind.collection)
        taken = [route.template for route in self.homes.values()]
        routes = [route for route in self.collections if route.rows.type == kind.name and route.template not in taken]
        routes.sort(
            key=lambda route: (
                route.operation.is_write or bool(route.listing),
                not fits(path_of(route.template), usual),
            )
        )
        if routes:
            template = routes[0].template
            lists = [route for route in self.collections if route.rows.type == kind.name and route.listing]
            lists.sort(key=lambda route: route.template[: len(template)] != template)
            return routes[0]._replace(listing=lists[0].listing if lists else None)
        literal = [part for part in usual if not is_placeholder(part)]
        return Route([*literal, encode_segment(kind.name)], Rows(kind.name), next(iter(self.model.operations.values())))

    def collection_at(self, path: str) -> list[Route]:
        """The routes that a collection's path may stand for, likeliest first."""
        return [route for route in (*self.collections, *self.homes.values()) if fits(path, route.template)]

    def _id_column(self, kind: Type) -> Column:
        """Its key; or, if its own answers do not show that, the field by which a path names it."""
        layouts = self.layouts_of[kind.name]
        shown = {column.field: column for layout in reversed(self._main(layouts)) for column in layout.columns}
        named = (route.rows.match[0][0] for route in self.items if route.rows.type == kind.name and route.rows.match)
        return next(
            (shown[field] for field in (kind.key[0], *named) if field in shown), Column(kind.key[:1], kind.key[0])
        )

    @staticmethod
    def _main(layouts: list[Layout]) -> list[Layout]:
        return [layout for layout in layouts if layout.is_plain] or layouts[:1]

    def shown(self, row: Row, context: Context) -> tuple[dict[str, Json], dict[str, dict[str, Json]]]:
        """The entity's members, and by tool those that one read shows otherwise."""
        kind, layouts = self.model.types[row.type], self.layouts_of[row.type]
        members: dict[str, Json] = {}
        by_tool: dict[str, dict[str, Json]] = {}
        for layout in self._main(layouts):
            for name, member in layout.members_of(context.within("self", row, layout.value)).items():
                if not same(members.setdefault(name, member), member):
                    by_tool.setdefault(layout.tool, {})[name] = member
        context.guessed.clear()
        members |= {name: value for name, value in row.fields.items() if name not in kind.fields}
        named_by = self.id_columns[row.type]
        if len(named_by.place) == 1 and (key := context.read(row, named_by.field)) is not ABSENT:
            members.setdefault(str(named_by.place[0]), key)
        return members, by_tool

    def reply_columns(self, operation: Operation) -> list[Column]:
        """The fields of its subject that the body of a read shows."""
        plain = operation.cases[-1:]
        found = (column for case in plain for column in columns_of(case.reply.value, self.model))
        return [column._replace(place=column.place[1:]) for column in found if column.place[:1] == ("body",)]


def _template_of(operation: Operation) -> list[str]:
    """The operations of one URL lie below it."""
    tool = operation.tool
    return (
        [*filter(None, trimmed_segments(tool.path_template)), tool.name]
        if tool.operation
        else trimmed_segments(tool.path_template)
    )


def _specific_first(route: Route) -> tuple[int, bool, bool]:
    return sum(map(is_placeholder, route.template)), not route.listing, route.operation.is_write


def _is_subject(source: Expression) -> bool:
    return isinstance(source, Name) and (source.root, source.place) in (
        ("self", ()),
        ("page", ("items",)),
        ("page", ("matches",)),
    )


def _own_place(column: Column) -> Place:
    """A field is named after the way to it from the entity's own object."""
    name = column.field.partition("#")[0]
    depths = range(len(column.place))
    return next((column.place[:depth] for depth in depths if ".".join(map(str, column.place[depth:])) == name), ())
