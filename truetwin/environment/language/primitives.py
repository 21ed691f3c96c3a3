"""The language's pure functions. Each gives ABSENT for values that it does not take, and never raises."""

import base64
import hashlib
import re
from collections.abc import Callable
from decimal import Decimal
from urllib.parse import quote

from truetwin.values import vocabulary
from truetwin.values.clocks import ClockFormat, any_clock
from truetwin.values.jsonvalue import Json, dumps, fingerprint, is_blank, is_scalar, list_at, loads, same, well_formed
from truetwin.values.names import id_text
from truetwin.values.pointers import ABSENT
from truetwin.values.tokens import slug

_LIGATURES = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ß": "ss", "đ": "d", "ð": "d", "ł": "l", "þ": "th", "'": ""}
)
"""What Unicode does not take apart."""
LARGEST_NUMBER = 10**30
"""Arithmetic stops here, so that a call cannot make the server multiply without end."""


def is_number(value: Json) -> bool:
    return type(value) in (int, float, Decimal)


def text_of(value: Json) -> str | None:
    """A scalar as it stands in a query or a sentence."""
    if type(value) is str:
        return value
    if type(value) is int:
        return str(value)
    return dumps(value) if type(value) is bool or is_number(value) else None


def parsed(value: Json) -> Json:
    """Text as the JSON that it spells."""
    try:
        return loads(value) if type(value) is str else value
    except ValueError:
        return ABSENT


def _on_text(function: Callable[[str], Json]) -> Callable[[Json], Json]:
    return lambda value: function(value) if type(value) is str else (None if value is None else ABSENT)


def _arithmetic(function: Callable[[Decimal, Decimal], Decimal]) -> Callable[[Json, Json], Json]:
    def apply(left: Json, right: Json) -> Json:
        if not all(is_number(side) and abs(side) < LARGEST_NUMBER for side in (left, right)):
            return ABSENT
        result = function(Decimal(str(left)), Decimal(str(right)))
        return int(result) if type(left) is type(right) is int else float(result)

    return apply


def _sum(values: Json) -> Json:
    total: Json = 0
    for number in filter(is_number, list_at(values)):
        total = PRIMITIVES["add"](total, number)
    return total


def _items(value: Json) -> list[Json]:
    return value if type(value) is list else [] if value is None or value is ABSENT else [value]


def _distinct(values: Json) -> Json:
    return list({fingerprint(value): value for value in _items(values)}.values())


def _keys(value: Json, member: str) -> Json:
    """A reference that was sent as an object, as its key. The object may be an order, as `{"connect": 7}` is."""
    if type(value) is list:
        return [_keys(item, member) for item in value]
    if type(value) is not dict:
        return value
    linked = (_keys(value[word], member) for word in vocabulary.LINK_ORDERS if word in value)
    return value[member] if member in value else next(linked, None)


def _relinked(held: Json, sent: Json, member: str) -> Json:
    """A list of references after one that was sent, or after orders to `set`, `add` or `remove` some."""
    if type(sent) is list and sent and all(type(order) is list and len(order) == 2 for order in sent):
        sent = {str(word): keys for word, keys in sent}
    if type(sent) is not dict or type(held) is not list:
        return _keys(sent, member)
    for word in (word for word in vocabulary.LINK_ORDERS if word in sent):
        held = _distinct([*([] if word == "set" else held), *_items(_keys(sent[word], member))])
    return _without(held, [key for word in vocabulary.UNLINK_ORDERS for key in _items(_keys(sent.get(word), member))])


def _sorted(values: Json, member: str | None = None) -> Json:
    if type(values) is not list:
        return values
    if member:
        return sorted(values, key=lambda item: str(_keys(item, member)))
    is_sortable = all(type(value) is str for value in values) or all(map(is_number, values))
    return sorted(values) if is_sortable else values


def _merge(old: Json, new: Json) -> Json:
    if type(old) is not dict or type(new) is not dict:
        return new
    return old | {name: _merge(old.get(name), value) for name, value in new.items()}


def _without(values: Json, gone: Json, member: str | None = None) -> Json:
    """A list less some items, or less the objects whose member has one of the values; or an object less some names."""
    texts = {id_text(item) for item in _items(gone) if is_scalar(item)}
    if type(values) is dict:
        return {name: value for name, value in values.items() if name not in texts}
    if type(values) is not list:
        return values
    return [item for item in values if id_text(item.get(member) if type(item) is dict else item) not in texts]


def _put(values: Json, new: Json, member: str) -> Json:
    """A list of objects in which each new one replaces the one that has the same member, or else comes last."""
    items = [*_items(values), *_items(new)]
    return list({fingerprint(item.get(member) if type(item) is dict else item): item for item in items}.values())


def _respell(value: Json, separator: str, digits: int, zone: str) -> Json:
    clock = any_clock(f"{value}T00:00:00Z" if type(value) is str and len(value) == len("2000-01-01") else value)
    try:
        return ClockFormat(separator, digits, zone).spell(clock.instant) if clock else value
    except OverflowError:
        return value


def _decimal(value: Json, digits: int) -> Json:
    """An amount as text, with so many digits after the point."""
    text = text_of(value) or ""
    return f"{Decimal(text):.{digits}f}" if re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]{1,20})?", text) else value


def _text(*parts: Json) -> Json:
    texts = [part if type(part) is str else text_of(part) for part in parts]
    return ABSENT if None in texts else "".join(filter(None, texts))


def _join(values: Json, separator: str) -> Json:
    return separator.join(text_of(value) or "" for value in values) if type(values) is list else ABSENT


def _equal(left: Json, right: Json) -> bool:
    """As JSON, or as the same key."""
    return same(left, right) or ((text := id_text(left)) is not None and text == id_text(right))


PRIMITIVES: dict[str, Callable[..., Json]] = {
    "eq": _equal,
    "not": lambda value: value is ABSENT or not value,
    "and": lambda *values: ABSENT not in values and all(values),
    "any": lambda *values: any(value is not ABSENT and value for value in values),
    "given": lambda value: value is not ABSENT,
    "filled": lambda value: value is not ABSENT and not is_blank(value),
    "among": lambda value, values: any(_equal(value, other) for other in _items(values)),
    "below": lambda left, right: is_number(left) and is_number(right) and left < right,
    "add": _arithmetic(Decimal.__add__),
    "subtract": _arithmetic(Decimal.__sub__),
    "multiply": _arithmetic(Decimal.__mul__),
    "count": lambda values: len(values) if type(values) in (list, dict, str) else 0,
    "sum": _sum,
    "first": lambda values: next(iter(_items(values)), None),
    "last": lambda values: next(reversed(_items(values)), None),
    "list": _items,
    "distinct": _distinct,
    "sorted": _sorted,
    "keys": _keys,
    "relink": _relinked,
    "entry": lambda name, value: {name: value} if type(name) is str else ABSENT,
    "lookup": lambda table, key: table.get(key, ABSENT) if type(key) is str else ABSENT,
    "canonical": lambda members: dumps(dict(sorted(members.items()))),
    "quote": lambda value: "" if value is ABSENT else value if type(value) is str else dumps(value),
    "reversed": lambda values: _items(values)[::-1],
    "union": lambda old, new: _distinct([*_items(old), *_items(new)]),
    "append": lambda old, new: [*_items(old), *_items(new)],
    "without": _without,
    "put": _put,
    "merge": _merge,
    "text": _text,
    "join": _join,
    "split": lambda value, separator: value.split(separator) if type(value) is str else ABSENT,
    "parse": parsed,
    "json": lambda value: ABSENT if value is ABSENT else dumps(value),
    "clock": _respell,
    "decimal": _decimal,
    "lower": _on_text(str.lower),
    "upper": _on_text(str.upper),
    "title": _on_text(str.title),
    "trim": _on_text(str.strip),
    "bare": _on_text(lambda text: text.lstrip("#@/").strip('"')),
    "slug": _on_text(lambda text: slug(text.lower().translate(_LIGATURES))),
    "escape": _on_text(lambda text: quote(text, safe="", errors="backslashreplace")),
    "tail": _on_text(lambda text: text.rstrip("/").rpartition("/")[2]),
    "base64": _on_text(lambda text: base64.b64encode(well_formed(text).encode()).decode()),
    "md5": _on_text(lambda text: hashlib.md5(well_formed(text).encode(), usedforsecurity=False).hexdigest()),
}
