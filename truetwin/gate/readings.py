"""A read and the list in its answer, as relations look at them."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

from truetwin.messages.http import Exchange
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, fingerprint, kind_of
from truetwin.values.names import OWN_ID_NAMES, PAGING_PARAMETERS, is_cursor_name, words_of
from truetwin.values.pointers import Place, value_at
from truetwin.values.urls import query_pairs

Pairs = frozenset[tuple[str, str]]
Items = list[dict[str, Json]]

_PAGING_NAMES = vocabulary.LIMIT_NAMES | vocabulary.OFFSET_NAMES | vocabulary.PAGE_NAMES | vocabulary.END_NAMES
_ORDERING_NAMES = vocabulary.SORT_NAMES | vocabulary.DIRECTION_NAMES | {"orderdir", "orderdirection"}


def list_place(value: Json, depth: int = 2) -> Place | None:
    """Where an answer that is no entity itself holds its list of objects."""
    if type(value) is list:
        return () if value and all(type(it) is dict for it in value) else None
    for name, member in value.items() if type(value) is dict and depth and not id_field_of([value]) else ():
        if (place := list_place(member, depth - 1)) is not None:
            return (name, *place)
    return None


def items_at(value: Json, place: Place | None) -> Items | None:
    items = None if place is None else value_at(value, place)
    return items if type(items) is list and all(type(it) is dict for it in items) else None


def id_field_of(items: Items) -> str | None:
    return next((name for name in OWN_ID_NAMES if all(name in it for it in items)), None)


def keys_of(items: Items) -> list[Hashable]:
    field = id_field_of(items)
    return [fingerprint(it[field] if field else it) for it in items]


def is_sorted(items: Items, field: str, descending: bool) -> bool | None:
    """Text may be in either collation, and null anywhere. None if the list has too few values to tell."""
    values = [it[field] for it in items if kind_of(it.get(field)) in ("number", "string")]
    if len(set(map(kind_of, values))) != 1 or len(set(values)) < 2:
        return None
    spellings = (values, [it.lower() for it in values]) if type(values[0]) is str else (values,)
    return any(all(b <= a if descending else a <= b for a, b in pairwise(it)) for it in spellings)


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


class Reading(NamedTuple):
    tool: str
    exchange: Exchange
    status: int
    items: Items | None

    @property
    def pairs(self) -> Sequence[tuple[str, str]]:
        return query_pairs(self.exchange.request.query)

    @property
    def ordering(self) -> Pairs:
        return frozenset(pair for pair in self.pairs if is_ordering(pair[0]))

    @property
    def filters(self) -> Pairs:
        return frozenset(pair for pair in self.pairs if not is_ordering(pair[0]) and not is_paging(pair[0]))

    @property
    def is_paged(self) -> bool:
        return any(is_paging(name) for name, _ in self.pairs)
