"""The path under which each row lies, by which a snapshot names an entity's type and its parents."""

from collections.abc import Iterator
from typing import NamedTuple

from truetwin.environment.data.shapes import is_document
from truetwin.environment.language.context import Context, Type
from truetwin.environment.language.expressions import Name, Rows
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.store import Row, texts_of
from truetwin.environment.model import Model, Operation
from truetwin.values.urls import decode_segment, encode_segment, path_of, trimmed_segments

_UNKNOWN_SEGMENT = "-"


class EntityRoute(NamedTuple):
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


class EntityRoutes:
    """Those of one model."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.collections = sorted(self._collections(), key=_specific_first)
        self.items = sorted(self._items(), key=_specific_first)
        self.homes: dict[str, EntityRoute] = {}
        """For each type that has a key, the collection after which it is named."""
        for kind in sorted(model.types.values(), key=lambda kind: not self.is_addressed(kind.name)):
            if not is_document(kind):
                self.homes[kind.name] = self._home(kind)

    def is_addressed(self, type_name: str) -> bool:
        """Whether some call lists it or names one, so that it is more than a part of other answers."""
        return any(route.rows.type == type_name for route in self.collections)

    def _items(self) -> Iterator[EntityRoute]:
        for operation in self._model.operations.values():
            if "self" in operation.subjects:
                yield EntityRoute(_template_of(operation), operation.subjects["self"], operation)

    def _collections(self) -> Iterator[EntityRoute]:
        for operation in self._model.operations.values():
            template = _template_of(operation)
            for listing in [case.listing for case in operation.cases if case.listing][:1]:
                rows = listing.source if isinstance(listing.source, Rows) else Rows(listing.type)
                yield EntityRoute(template, rows, operation, listing)
        for route in self._items():
            # The operations of a dialect share one path, which therefore stands for no type.
            if not is_document(self._model.types[route.rows.type]) and not route.operation.tool.operation:
                # The path either ends in the key, or in a verb whose arguments hold the key.
                end = max(route.parameters(), default=len(route.template) - 1)
                yield route._replace(template=route.template[:end] or [""])

    def _home(self, kind: Type) -> EntityRoute:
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
        return EntityRoute(
            [*literal, encode_segment(kind.name)], Rows(kind.name), next(iter(self._model.operations.values()))
        )

    def collection_at(self, path: str) -> list[EntityRoute]:
        """The routes that a collection's path may stand for, likeliest first."""
        return [route for route in (*self.collections, *self.homes.values()) if fits(path, route.template)]


def _template_of(operation: Operation) -> list[str]:
    """The operations of one URL lie below it."""
    tool = operation.tool
    return (
        [*filter(None, trimmed_segments(tool.path_template)), tool.name]
        if tool.operation
        else trimmed_segments(tool.path_template)
    )


def _specific_first(route: EntityRoute) -> tuple[int, bool, bool]:
    return sum(map(is_placeholder, route.template)), not route.listing, route.operation.is_write
