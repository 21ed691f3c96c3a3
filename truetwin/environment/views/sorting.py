"""Reading the value of a sort parameter."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from truetwin.environment.ordering import Order
from truetwin.values.jsonvalue import Json, kind_of
from truetwin.values.names import words_of

_TERM = re.compile(r"([-+]?)(.+?)(?:[:\s,._|-](asc|desc))?", re.IGNORECASE)
_WAYS = {"asc": False, "ascending": False, "1": False, "desc": True, "descending": True, "-1": True}
_MEANINGS = {
    **dict.fromkeys(("alpha", "alphabetical", "alphabetically", "az"), ("name", "title")),
    **dict.fromkeys(("newest", "oldest", "latest", "recent", "new", "old"), ("created", "date", "id")),
}
_MIN_SORTED = 3


def orders_in(value: str) -> list[Order]:
    """From `-a,b`, `a DESC`, `a:desc`, `["a","DESC"]`, `{"a":-1}` or `[{"field":"a","order":"desc"}]`."""
    if value.startswith(("[", "{")):
        try:
            return _orders_of(json.loads(value))
        except (ValueError, RecursionError):
            return []
    terms = [_TERM.fullmatch(term.strip()) for term in re.split(r",(?!(?i:asc|desc)\b)", value)]
    orders = [Order(it[2], it[1] == "-" or (it[3] or "").lower() == "desc") for it in terms if it]
    return orders if len(orders) == len(terms) else []


def _orders_of(value: Json) -> list[Order]:
    if type(value) is dict:
        ways = {name: _WAYS[way] for name, it in value.items() if (way := str(it).lower()) in _WAYS}
        named = [it for name, it in value.items() if name not in ways]
        if not named:
            return [Order(name, way) for name, way in ways.items()]
        return [Order(named[0], any(ways.values()))] if len(named) == 1 and type(named[0]) is str else []
    if all(type(it) is str for it in value):
        return orders_in(",".join(value)) if not any(it.startswith(("[", "{")) for it in value) else []
    return [order for it in value for order in _orders_of(it)] if all(type(it) is dict for it in value) else []


def aliases_for(value: str, listed: Sequence[Mapping[str, Json]]) -> Iterator[Order]:
    """The orders that a value which is no field may stand for: those that it hints at, or else the only one."""
    asked = orders_in(value)
    if len(asked) != 1 or len(listed) < _MIN_SORTED or asked[0].field.lower() in map(str.lower, listed[0]):
        return
    fields = [name for name, it in listed[0].items() if kind_of(it) in ("number", "string")]
    fitting = [
        order
        for name in fields
        for order in (Order(name), Order(name, True))
        if not any(order.precedes(second, first) for first, second in pairwise(listed))
        and order.precedes(listed[0], listed[-1])
    ]
    hints = [hint for word in words_of(asked[0].field) for hint in _MEANINGS.get(word, (word,))]
    fitting.sort(key=lambda order: len(order.field))
    hinted = [order for hint in hints for order in fitting if hint in words_of(order.field)]
    yield from hinted[:2] or (fitting if len(fitting) == 1 else ())
