"""What a GraphQL selection takes from an operation's answer, and from the store wherever that answer ends."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.dialects.http import parameters_of
from truetwin.environment.language.context import Context
from truetwin.environment.language.expressions import Name
from truetwin.environment.language.listing import Listing, UnknownEffectError
from truetwin.environment.language.roles import Paging, roles_by_name
from truetwin.environment.language.store import Row, Store
from truetwin.environment.model import Model
from truetwin.messages.dialects import Graph, GraphType
from truetwin.surface.dialects.cursors import Item, cursor_of, order_of, sorted_field
from truetwin.surface.dialects.documents import TYPE_NAME, DocumentError, Selection
from truetwin.surface.dialects.graph_records import ECHOED
from truetwin.values.jsonvalue import Json, is_scalar, member
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT, Place, pointer_of

CURSOR_ARGUMENTS = ("after", "before", "last")
MAX_VALUES = 200_000
"""In one answer. Entities that name each other can be selected without end."""

_PAGE_INFO = GraphType("PageInfo", dict.fromkeys(("hasNextPage", "hasPreviousPage", "startCursor", "endCursor")))


class StoredRow(NamedTuple):
    """A row, with the store that holds it: one that a call deleted is read as it was."""

    row: Row
    context: Context


class Types:
    """A graph's types, and the model's that hold their entities."""

    def __init__(self, graph: Graph, model: Model) -> None:
        self.graph = graph
        self.stored = {kind.label: name for name, kind in model.types.items() if kind.label in graph.types}
        listings = (
            case.listing
            for root in graph.roots.values()
            if root.tool in model.operations
            for case in model.operations[root.tool].cases
            if case.listing
        )
        self.listings = {listing.type: listing for listing in sorted(listings, key=lambda listing: len(listing.roles))}
        """For each type, the list that takes the most arguments. A list within an entity takes them alike."""
        self._names = {kind.name: kind for kind in graph.types.values() if kind.name}

    def variant(self, kind: GraphType, value: Json) -> GraphType:
        """The type of one value. An error that is borrowed may be of a type that this union was never seen to hold."""
        if type(value) is StoredRow:
            labels: list[str | None] = [label for label in kind.variants if self.stored.get(label) == value.row.type]
        elif type(name := member(value, TYPE_NAME)) is str and name in self._names:
            return self._names[name]
        else:
            labels = [self.graph.only_entity(kind)]
        return next((self.graph.types[label] for label in labels if label), kind)

    def inner(self, kind: GraphType, field: str) -> GraphType | None:
        """A connection has the fields that all have, whichever of them were recorded."""
        if kind.items and field in ("nodes", "edges", "pageInfo"):
            edge = GraphType("", {"cursor": None, "node": kind.items})
            return {"nodes": self.graph.types[kind.items], "edges": edge, "pageInfo": _PAGE_INFO}[field]
        label = kind.fields.get(field)
        return self.graph.types[label] if label else None

    def has(self, kind: GraphType, field: str) -> bool:
        if kind.items:
            return field in (TYPE_NAME, "nodes", "edges", "pageInfo", "totalCount")
        return field in (TYPE_NAME, ECHOED) or field in kind.fields

    def applying(self, kind: GraphType, selections: Sequence[Selection]) -> list[Selection]:
        """One for each key. A fragment on a name that no type has may be on an interface, or on this unnamed type."""
        merged: dict[str, Selection] = {}
        for selection in selections:
            is_open = selection.condition not in self._names and self.has(kind, selection.name)
            if selection.condition in (None, kind.name) or is_open:
                earlier = merged.get(selection.key)
                merged[selection.key] = (
                    earlier._replace(inner=earlier.inner + selection.inner) if earlier else selection
                )
        return list(merged.values())

    def unknown(self, kind: GraphType | None, selection: Selection) -> Iterator[tuple[GraphType, Selection]]:
        """The fields within a selection that the capture does not show."""
        if (kind is None) == bool(selection.inner):
            raise DocumentError(
                f'Field "{selection.name}" must {"not " * (kind is None)}have a selection of subfields.'
            )
        if kind is None:
            return
        for possible in [self.graph.types[label] for label in kind.variants] or [kind]:
            is_named = bool(possible.name or kind.variants)
            selected = self.applying(possible, selection.inner) if is_named else selection.inner
            for inner in selected:
                if self.has(possible, inner.name):
                    yield from self.unknown(self.inner(possible, inner.name), inner)
                elif not kind.variants or inner.condition:
                    yield possible, inner


class Selector:
    """For one root field. `guessed` gathers the places of the guesses in what it gives."""

    def __init__(
        self, types: Types, model: Model, stores: Sequence[Store], root: Selection, guesses: Sequence[str]
    ) -> None:
        """`guesses` point into the operation's answer."""
        self._types, self._graph, self._root, self._guesses = types, types.graph, root, guesses
        self._contexts = [Context(model.types, model.views, store, {}) for store in stores]
        self._labels = {id(kind): label for label, kind in self._graph.types.items()}
        self._count = 0
        self.guessed: list[Place] = []

    def value(
        self, kind: GraphType | None, selection: Selection, value: Json, place: Place, source: Place | None
    ) -> Json:
        """`source` is where the value stands in the operation's answer; None for one from the store."""
        self._count += 1
        if self._count > MAX_VALUES:
            raise DocumentError(f"The answer would hold more than {MAX_VALUES} values.")
        self._note(place, source, is_whole=kind is None)
        if kind is None or value is None:
            return value
        if type(value) is not list:
            return self._object(kind, selection, value, place, source)
        items = [(item, None if source is None else (*source, index)) for index, item in enumerate(value)]
        return [self.value(kind, selection, item, (*place, at), origin) for at, (item, origin) in enumerate(items)]

    def _note(self, place: Place, source: Place | None, is_whole: bool) -> None:
        pointer = pointer_of(source) if source and self._guesses else None
        if pointer and any(
            guess == pointer or (is_whole and guess.startswith(f"{pointer}/")) for guess in self._guesses
        ):
            self.guessed.append(place)

    def _entity(self, kind: GraphType, value: Json) -> StoredRow | None:
        stored = self._types.stored.get(self._labels.get(id(kind), ""))
        if type(value) is StoredRow or stored is None or kind.key is None:
            return value if type(value) is StoredRow else None
        rows = ((context, context.find(stored, [(kind.key, member(value, kind.key))])) for context in self._contexts)
        return next((StoredRow(found[0], context) for context, found in rows if found), None)

    def _object(self, kind: GraphType, selection: Selection, value: Json, place: Place, source: Place | None) -> Json:
        kind = self._types.variant(kind, value)
        entity, shown = self._entity(kind, value), value if type(value) is dict else {}
        selected = {}
        for inner in self._types.applying(kind, selection.inner):
            at, inner_kind = (*place, inner.key), self._types.inner(kind, inner.name)
            if inner.name in (TYPE_NAME, ECHOED):
                selected[inner.key] = self._special(kind, inner.name, at)
            elif inner.name in shown and (entity is None or inner_kind is None):
                selected[inner.key] = self.field(
                    inner_kind, inner, shown[inner.name], at, source and (*source, inner.name)
                )
            else:
                selected[inner.key] = self.field(inner_kind, inner, self._read(entity, inner, at), at, None)
        return selected

    def _special(self, kind: GraphType, name: str, place: Place) -> Json:
        if name == ECHOED:
            return member(self._root.arguments, "input", ECHOED)
        self.guessed += [] if kind.name else [place]
        words = words_of(self._labels.get(id(kind), "edge").removesuffix("_value"))
        return kind.name or "".join(singular(word).title() for word in words)

    def _read(self, entity: StoredRow | None, selection: Selection, place: Place) -> Json:
        """An object of one fixed shape is stored member by member."""
        if entity is None:
            self.guessed.append(place)
            return None
        (row, context), name = entity, selection.name
        context.doubt = False
        value = context.walk(row, (name,), to_rows=bool(selection.inner))
        parts = [field for field in context.types[row.type].fields if field.startswith(f"{name}.")]
        if value is ABSENT and parts:
            value = {}
            for field in parts:
                *outer, last = field.split(".")[1:]
                holder = value
                for step in outer:
                    holder = holder.setdefault(step, {})
                holder[last] = _entities(context.walk(row, (field,), to_rows=True), context)
        self.guessed += [place] if context.doubt or value is ABSENT else []
        return _entities(value, context)

    def field(
        self, kind: GraphType | None, selection: Selection, value: Json, place: Place, source: Place | None
    ) -> Json:
        """A field within an object, whose arguments no operation has applied."""
        item_kind = self._graph.types[kind.items] if kind and kind.items else kind
        asked = {name: given for name, given in selection.arguments.items() if given is not None}
        if kind is None or item_kind is None or (type(value) is not list and not kind.items):
            self.guessed += [place] if asked else []
            return self.value(kind, selection, value, place, source)
        items, listing = value or [], None
        if asked:
            stored = self._types.stored.get(self._labels[id(item_kind)], "")
            entities = [entity for item in items if (entity := self._entity(item_kind, item))]
            if len(entities) < len(items) or not stored:
                raise UnknownEffectError(next(iter(asked)))
            listing = self._types.listings.get(stored) or Listing(stored, Name("rows"))
            items, source = self._listed(listing, entities, asked, place, "matches" if kind.items else "items"), None
        if kind.items:
            return self.connection(kind, selection, items, place, source, listing and replace(listing, limit=None))
        return self.value(kind, selection, items, place, source)

    def _listed(
        self, listing: Listing, entities: list[StoredRow], asked: Json, place: Place, part: str
    ) -> list[StoredRow]:
        held = entities[0].context if entities else self._contexts[0]
        arguments = {"query": {}, "body": {name: asked[name] for name in asked if name not in CURSOR_ARGUMENTS}}
        names = {"rows": [entity.row for entity in entities], "parameters": parameters_of(arguments, with_body=True)}
        context = Context(held.types, held.views, held.store, names)
        page = replace(listing, source=Name("rows"), unless_asked=(), limit=None, ranking=()).evaluate(context)
        self.guessed += [place] if context.doubt else []
        return [StoredRow(row, held) for row in page[part]]

    def connection(
        self,
        kind: GraphType,
        selection: Selection,
        items: list[Json],
        place: Place,
        source: Place | None,
        listing: Listing | None,
    ) -> Json:
        """`items` are all that match, in their order."""
        item_kind, order = self._graph.types[kind.items or ""], order_of(selection.arguments)
        by = sorted_field(order, item_kind.fields)

        def cursor(position: int) -> str:
            entity, shown = self._entity(item_kind, items[position]), items[position]
            key, sorted_by = (
                entity.context.read(entity.row, name) if entity and name else member(shown, name or "")
                for name in (item_kind.key, by)
            )
            item = Item(key, position, order, sorted_by if is_scalar(sorted_by) and sorted_by is not ABSENT else None)
            return cursor_of(item, self._graph.cursors)

        start, end = self._window(selection.arguments, len(items), cursor, listing)
        self._note(place, source, is_whole=False)
        sources = {at: source and (*source, at) for at in range(start, end)}
        facts = {
            "totalCount": len(items),
            "pageInfo": {
                "hasNextPage": end < len(items),
                "hasPreviousPage": start > 0 and (self._graph.looks_back or "last" in selection.arguments),
                "startCursor": cursor(start) if sources else None,
                "endCursor": cursor(end - 1) if sources else None,
            },
        }
        selected: dict[str, Json] = {}
        for inner in self._types.applying(kind, selection.inner):
            at, inner_kind = (*place, inner.key), self._types.inner(kind, inner.name)
            if inner.name == "nodes":
                selected[inner.key] = [
                    self.value(item_kind, inner, items[index], (*at, index - start), origin)
                    for index, origin in sources.items()
                ]
            elif inner.name == "edges":
                selected[inner.key] = [
                    self._edge(item_kind, inner, items[index], cursor(index), (*at, index - start), origin)
                    for index, origin in sources.items()
                ]
            elif inner.name == TYPE_NAME:
                selected[inner.key] = self._special(kind, TYPE_NAME, at)
            else:
                selected[inner.key] = self.value(inner_kind, inner, facts[inner.name], at, None)
        return selected

    def _edge(
        self, kind: GraphType, selection: Selection, item: Json, cursor: str, place: Place, source: Place | None
    ) -> Json:
        edge, selected = GraphType("", dict.fromkeys(("cursor", "node"))), {}
        for inner in self._types.applying(edge, selection.inner):
            at = (*place, inner.key)
            if inner.name == "node":
                selected[inner.key] = self.value(kind, inner, item, at, source)
            else:
                selected[inner.key] = cursor if inner.name == "cursor" else self._special(edge, inner.name, at)
        return selected

    def _window(
        self, arguments: Mapping[str, Json], total: int, cursor: Json, listing: Listing | None
    ) -> tuple[int, int]:
        asked = {name: value for name, value in arguments.items() if value is not None}
        start, end, sizes = 0, total, {"limit": listing.limit if listing and "last" not in asked else None}
        for name in asked.keys() & {"after", "before"}:
            position = next((at for at in range(total) if cursor(at) == asked[name]), None)
            if position is None:
                raise UnknownEffectError(name, value_alone=True)
            start, end = (position + 1, end) if name == "after" else (start, position)
        for name, value in asked.items():
            if part := "last" if name == "last" else self._paging_part(name, value, listing):
                if type(value) is not int or value < 0 or part not in ("limit", "offset", "last"):
                    raise UnknownEffectError(name, value_alone=True)
                sizes[part] = value
        start = min(start + (sizes.get("offset") or 0), max(end, start))
        end = max(end if sizes["limit"] is None else min(end, start + sizes["limit"]), start)
        return (start if (last := sizes.get("last")) is None else max(start, end - last)), end

    def _paging_part(self, name: str, value: Json, listing: Listing | None) -> str | None:
        if listing is None:
            return "limit" if name == "first" else None
        role = listing.roles.get(name) or next(roles_by_name(name, value, self._contexts[0].types[listing.type]), None)
        return "limit" if name == "first" else role.part if isinstance(role, Paging) else None


def _entities(value: Json, context: Context) -> Json:
    if type(value) is list:
        return [_entities(item, context) for item in value]
    return StoredRow(value, context) if type(value) is Row else None if value is ABSENT else value
