"""A GraphQL application's recorded exchanges, as one plain call for each root field.

A plain answer has no aliases, each entity has its key, and a connection is the list of its items.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.messages.dialects import Graph, GraphType
from truetwin.messages.http import JSON_TYPE, Body, Exchange, Request
from truetwin.surface.dialects.cursors import Item, order_of, sorted_field
from truetwin.surface.dialects.documents import (
    TYPE_NAME,
    DocumentError,
    GraphDocument,
    Selection,
    document_of,
    payloads_of,
)
from truetwin.surface.dialects.graph_types import is_telling, objects_of, type_name_of
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, fingerprint, is_scalar, member
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, leaves

LOOKUP = "node"
"""The root field that finds an entity of any type by its global id."""
ECHOED = "clientMutationId"


class Resolved(NamedTuple):
    """One root field of one recorded document."""

    exchange: Exchange
    document: GraphDocument
    root: Selection
    answer: dict[str, Json]
    """The whole document's."""

    @property
    def value(self) -> Json:
        data = self.answer.get("data")
        return data.get(self.root.key, ABSENT) if type(data) is dict else ABSENT

    @property
    def errors(self) -> list[Json]:
        """Those that name no path are of a document's only root, or of none."""
        errors = list(objects_of(self.answer.get("errors")))
        is_alone = len(self.document.roots) == 1
        return [
            error
            for error in errors
            if (error.get("path") or [self.root.key if is_alone else None])[0] == self.root.key
        ]


def answers_of(exchange: Exchange) -> Iterator[tuple[Json, dict[str, Json]]]:
    """Each payload of a request, with its answer."""
    sent, answered = payloads_of(exchange.request), exchange.response.body.value if exchange.response else None
    payloads, answers = (value if type(value) is list else [value] for value in (sent, answered))
    if sent is not None and len(payloads) == len(answers):
        yield from (
            (payload, answer) for payload, answer in zip(payloads, answers, strict=True) if type(answer) is dict
        )


def resolved_in(exchanges: Sequence[Exchange], persisted: Mapping[str, str]) -> Iterator[Resolved]:
    for exchange in exchanges:
        for payload, answer in answers_of(exchange):
            try:
                document = document_of(payload, persisted)
            except DocumentError:
                continue
            roots = (root for root in document.roots if not root.name.startswith("__"))
            yield from (Resolved(exchange, document, root, answer) for root in roots)


def is_about_the_document(error: Json) -> bool:
    """As one is that names no path and no value: a field or an argument does not exist."""
    return "path" not in error and not str(error.get("message")).startswith(("Variable", "Expected", "Field"))


def plain_request(graph: Graph, arguments: dict[str, Json]) -> Request:
    if type(arguments.get("input")) is dict:
        arguments = arguments | {"input": {name: value for name, value in arguments["input"].items() if name != ECHOED}}
    return Request(graph.method, graph.path, content_type=JSON_TYPE, body=Body.of_json(arguments))


class PlainCalls:
    def __init__(self, graph: Graph, exchanges: Sequence[Exchange]) -> None:
        self._graph = graph
        self._resolved = [found for found in resolved_in(exchanges, graph.persisted) if found.root.name in graph.roots]
        self._keys: defaultdict[tuple[str, str, Json], set[Json]] = defaultdict(set)
        """For a type, a field and a text, the keys of the entities that had it."""
        self._positions: dict[tuple[Json, str], int] = {}
        """For a list and a cursor, how many items come up to it."""
        self.cursors: list[tuple[Item, str]] = []
        for found in self._resolved:
            # The first reading only notes keys, since an object may lack one that a later answer gives.
            self._plain(graph.roots[found.root.name].type, found.root, found.value)
        self.cursors.clear()

    def plain(self) -> Iterator[tuple[str, Exchange]]:
        """Each with its tool. A read that teaches nothing of its entities is left out."""
        for found in self._resolved:
            root = self._graph.roots[found.root.name]
            call = self._call(found) if found.root.name != LOOKUP else None
            if call and found.exchange.response:
                request = replace(plain_request(self._graph, call[0]), origin=found.exchange.request.origin)
                response = replace(found.exchange.response, body=Body.of_json(call[1]), headers=())
                yield root.tool, replace(found.exchange, request=request, response=response)

    def _call(self, found: Resolved) -> tuple[dict[str, Json], dict[str, Json]] | None:
        root, arguments = self._graph.roots[found.root.name], found.root.arguments
        if found.errors and found.value in (None, ABSENT):
            errors = [error | ({"path": [found.root.name]} if "path" in error else {}) for error in found.errors]
            data = {} if "data" not in found.answer else {"data": None, "is_fatal": found.answer["data"] is None}
            return None if all(map(is_about_the_document, errors)) else (arguments, {"errors": errors} | data)
        if found.value is ABSENT:
            return None
        if root.type and self._graph.types[root.type].items and found.value is not None:
            return self._page(self._graph.types[root.type], found.root, found.value)
        if not root.is_mutation and root.type and self._lacks_items(self._graph.types[root.type], found.root):
            return None
        value = self._plain(root.type, found.root, found.value, arguments)
        if value is ABSENT:
            return (arguments, {"data": {}}) if root.is_mutation else None
        return arguments, {"data": value}

    def _lacks_items(self, kind: GraphType, root: Selection) -> bool:
        """Whether a page is asked only what it says of itself, such as its total."""
        held = {name for name, label in kind.fields.items() if label and self._graph.types[label].key}
        return not kind.key and len(held) == 1 and held.isdisjoint(inner.name for inner in root.inner)

    def _page(self, kind: GraphType, root: Selection, shown: Json) -> tuple[dict[str, Json], dict[str, Json]] | None:
        """With an offset in place of a cursor."""
        arguments = {name: value for name, value in root.arguments.items() if value is not None}
        listed = fingerprint([root.name, {name: arguments[name] for name in arguments if not _is_paging(name)}])
        if "after" in arguments:
            arguments["offset"] = self._positions.get((listed, str(arguments.pop("after"))))
        offset = arguments.get("offset", 0)
        if type(offset) is not int or "last" in arguments or "before" in arguments:
            return None
        noted, items = len(self.cursors), self._items(kind, root, shown, offset)
        self._positions |= {(listed, cursor): item.position + 1 for item, cursor in self.cursors[noted:]}
        facts = {
            "total": selected(root, shown, "totalCount"),
            "has_next": selected(root, shown, "pageInfo", "hasNextPage"),
        }
        known = {name: fact for name, fact in facts.items() if fact is not ABSENT}
        return None if items is ABSENT else (arguments, {"data": items} | known)

    def _plain(self, label: str | None, selection: Selection, shown: Json, arguments: Json = None) -> Json:
        """ABSENT if it holds an entity that cannot be told."""
        if label is None or is_scalar(shown):
            return shown
        if type(shown) is list:
            items = [self._plain(label, selection, item) for item in shown]
            return ABSENT if any(item is ABSENT for item in items) else items
        kind, plain = self._graph.types[label], {}
        if kind.items:
            return self._items(kind, selection, shown, None if "after" in selection.arguments else 0)
        named = (
            other for other in kind.variants if self._graph.types[other].name == type_name_of(selection.inner, shown)
        )
        if variant := next(named, None):
            if variant != self._graph.only_entity(kind):
                plain[TYPE_NAME] = self._graph.types[variant].name
            label, kind = variant, self._graph.types[variant]
        for inner in selection.inner:
            if inner.key in shown and inner.name in kind.fields and inner.name != ECHOED:
                value = self._plain(
                    kind.fields[inner.name], inner, shown[inner.key], arguments if not kind.key else None
                )
                if value is not ABSENT and _shows_all(inner, value):
                    plain[inner.name] = value
        return self._with_key(label, kind.key, plain, arguments) if kind.key else plain

    def _with_key(self, label: str, key: str, plain: dict[str, Json], arguments: Json) -> Json:
        texts = [(label, name, value) for name, value in plain.items() if is_telling(value)]
        if plain.get(key) is not None and is_scalar(plain[key]):
            for text in texts:
                self._keys[text].add(plain[key])
            return plain
        sent = [(str(place[-1]), value) for place, value in leaves(arguments) if place]
        holders = [self._keys[text] for text in (*texts, *((label, *pair) for pair in sent)) if text in self._keys]
        keys = {value for name, value in sent if name == key} or (set.intersection(*holders) if holders else set())
        return {key: keys.pop()} | plain if len(keys) == 1 else ABSENT

    def _items(self, kind: GraphType, selection: Selection, shown: Json, offset: int | None) -> Json:
        """Of a connection. Its cursors are noted."""
        edges = next((inner for inner in selection.inner if inner.name == "edges" and _inner(inner, "node")), None)
        nodes = _inner(edges, "node") if edges else _inner(selection, "nodes")
        if nodes is None or kind.items is None:
            return ABSENT
        listed = list(objects_of(shown.get((edges or nodes).key)))
        items = self._plain(kind.items, nodes, [edge.get(nodes.key) for edge in listed] if edges else listed)
        cursors = {index: selected(edges, edge, "cursor") for index, edge in enumerate(listed)} if edges else {}
        for index, name in ((0, "startCursor"), (len(listed) - 1, "endCursor")):
            if listed and type(cursors.get(index)) is not str:
                cursors[index] = selected(selection, shown, "pageInfo", name)
        order, item_type = order_of(selection.arguments), self._graph.types[kind.items]
        field = sorted_field(order, item_type.fields)
        for index, cursor in cursors.items():
            if items is not ABSENT and offset is not None and type(cursor) is str:
                key, sorted_by = (member(items[index], name or "") for name in (item_type.key, field))
                self.cursors.append((Item(key, offset + index, order, sorted_by), cursor))
        return items


def _inner(selection: Selection, name: str) -> Selection | None:
    return next((inner for inner in selection.inner if inner.name == name), None)


def selected(selection: Selection, shown: Json, *names: str) -> Json:
    """The value of a field, under whatever alias."""
    for name in names:
        inner = _inner(selection, name)
        if inner is None or type(shown) is not dict:
            return ABSENT
        selection, shown = inner, shown.get(inner.key, ABSENT)
    return shown


def _is_paging(name: str) -> bool:
    return name in ("first", "last", "after", "before", "offset")


def _shows_all(selection: Selection, value: Json) -> bool:
    """Whether a list within an entity is whole, and in the order that it has unasked."""
    if type(value) is not list:
        return True
    for name, asked in selection.arguments.items():
        spelled = "".join(words_of(name))
        has_room = spelled in vocabulary.LIMIT_NAMES and type(asked) is int and len(value) < asked
        is_in_order = spelled in vocabulary.SORT_NAMES and (
            len(value) < 2 or "id" in words_of(str(asked)) or "primary" in words_of(str(asked))
        )
        if asked not in (None, {}, [], 0) and not has_room and not (is_in_order and "desc" not in words_of(str(asked))):
            return False
    return True
