"""The calls of the live recordings, and the lists in their answers, as the gate reads them."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from truetwin.messages.http import Exchange, Recording, Response
from truetwin.surface.groups import primary_origin
from truetwin.surface.router import Router
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, fingerprint, kind_of
from truetwin.values.names import is_cursor_name, noun_of_path, words_of
from truetwin.values.pointers import Place, value_at
from truetwin.values.urls import path_of, query_pairs, segments_of
from truetwin.values.vocabulary import OWN_ID_NAMES, PAGING_PARAMETERS

Parameters = frozenset[tuple[str, str]]
Items = list[dict[str, Json]]

_PAGING_NAMES = vocabulary.LIMIT_NAMES | vocabulary.OFFSET_NAMES | vocabulary.PAGE_NAMES | vocabulary.END_NAMES
_ORDERING_NAMES = vocabulary.SORT_NAMES | vocabulary.DIRECTION_NAMES | {"orderdir", "orderdirection"}
_ENVELOPE_DEPTH = 2
"""A list lies at most so deep, as in `{"result": {"items": []}}`."""


class LiveCall(NamedTuple):
    exchange: Exchange
    response: Response
    tool: str
    noun: str
    """The kind of thing that its path is about."""


def calls_of(recording: Recording) -> list[Exchange]:
    """Those on its main origin, in the order in which they are made."""
    origin = primary_origin(recording.exchanges)
    return [call for call in recording.timeline() if isinstance(call, Exchange) and call.request.origin == origin]


def live_calls(recording: Recording, router: Router) -> Iterator[LiveCall]:
    """The answered calls. One that has no tool has an empty name."""
    for exchange in calls_of(recording):
        route = router.route(exchange.request)
        if exchange.response:
            segments = enumerate(segments_of(exchange.request.path))
            literal = path_of(segment for index, segment in segments if not route or index not in route.parameters)
            yield LiveCall(exchange, exchange.response, route.tool if route else "", noun_of_path(literal))


def list_place(value: Json, depth: int = _ENVELOPE_DEPTH) -> Place | None:
    """Where an answer that is no entity itself holds its list of objects."""
    if type(value) is list:
        return () if value and all(type(item) is dict for item in value) else None
    if type(value) is not dict or not depth or id_field_of([value]):
        return None
    for name, member in value.items():
        if (place := list_place(member, depth - 1)) is not None:
            return (name, *place)
    return None


def items_at(value: Json, place: Place | None) -> Items | None:
    items = None if place is None else value_at(value, place)
    return items if type(items) is list and all(type(item) is dict for item in items) else None


def id_field_of(items: Items) -> str | None:
    return next((name for name in OWN_ID_NAMES if all(name in item for item in items)), None)


def keys_of(items: Items) -> list[Hashable]:
    field = id_field_of(items)
    return [fingerprint(item[field] if field else item) for item in items]


def is_sorted(items: Items, field: str, descending: bool) -> bool | None:
    """Text may be in either collation, and null anywhere. None if the list has too few values to tell."""
    values = [item[field] for item in items if kind_of(item.get(field)) in ("number", "string")]
    if len(set(map(kind_of, values))) != 1 or len(set(values)) < 2:
        return None
    spellings = (values, [text.lower() for text in values]) if type(values[0]) is str else (values,)
    return any(spelling == sorted(spelling, reverse=descending) for spelling in spellings)


def is_paging(name: str) -> bool:
    plain = "".join(words_of(name))
    return (
        name.lower() in PAGING_PARAMETERS
        or plain in _PAGING_NAMES
        or plain.startswith(("page", "pagination"))
        or is_cursor_name(name)
    )


def is_ordering(name: str) -> bool:
    words = words_of(name)
    return words[:1] in (("sort",), ("sorters",)) or "".join(words) in _ORDERING_NAMES


class LiveRead(NamedTuple):
    tool: str
    exchange: Exchange
    status: int
    items: Items | None

    @property
    def pairs(self) -> Sequence[tuple[str, str]]:
        return query_pairs(self.exchange.request.query)

    @property
    def ordering(self) -> Parameters:
        return frozenset(pair for pair in self.pairs if is_ordering(pair[0]))

    @property
    def filters(self) -> Parameters:
        return frozenset(pair for pair in self.pairs if not is_ordering(pair[0]) and not is_paging(pair[0]))

    @property
    def is_paged(self) -> bool:
        return any(is_paging(name) for name, _ in self.pairs)
