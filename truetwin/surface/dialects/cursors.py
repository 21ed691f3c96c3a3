"""The cursors of GraphQL's connections: how the application spells them, and one for any item."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from string import Template
from typing import NamedTuple

from truetwin.messages.dialects import CursorStyle
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, dumps, is_scalar, well_formed
from truetwin.values.names import words_of
from truetwin.values.tokens import base64_text

_OWN_STYLE = CursorStyle("cursor:$key")
_ANY_ORDER = "*"


class Item(NamedTuple):
    """One of a connection, with all that its cursor may hold."""

    key: Json
    position: int
    order: str
    sorted_by: Json
    """Its value in the field that the order names, if there is one."""

    def parts(self) -> dict[str, str]:
        key = self.key if type(self.key) is str else dumps(self.key)
        numbers = {"index": str(self.position), "number": str(self.position + 1)}
        return {"order": self.order, "sorted": dumps(self.sorted_by), "key": key} | numbers


def order_of(arguments: Mapping[str, Json]) -> str:
    asked = next((value for name, value in arguments.items() if "".join(words_of(name)) in vocabulary.SORT_NAMES), "")
    words = asked if type(asked) is list else [asked]
    return ",".join(word.lower() for word in words if type(word) is str)


def sorted_field(order: str, fields: Iterable[str]) -> str | None:
    words = [word for word in words_of(order) if word not in ("asc", "desc")]
    return next((field for field in fields if list(words_of(field)) == words), None)


def cursor_of(item: Item, styles: Mapping[str, CursorStyle]) -> str:
    style = styles.get(item.order) or (item.order and styles.get(_ANY_ORDER)) or styles.get("") or _OWN_STYLE
    return _spelled(item, style)


def _spelled(item: Item, style: CursorStyle) -> str:
    text = Template(style.template).safe_substitute(item.parts())
    return base64.b64encode(well_formed(text).encode()).decode() if style.is_encoded else text


def cursor_styles(seen: Iterable[tuple[Item, str]]) -> dict[str, CursorStyle]:
    """For each order, the style that gives most of its recorded cursors."""
    votes: defaultdict[str, Counter[CursorStyle]] = defaultdict(Counter)
    counts: Counter[str] = Counter()
    for item, cursor in seen:
        orders = {item.order} if item.sorted_by is None else {item.order, _ANY_ORDER}
        for order in orders:
            votes[order].update(_styles_of(item, cursor))
            counts[order] += 1
    best = {order: found.most_common(1)[0] for order, found in sorted(votes.items()) if found}
    styles = {order: style for order, (style, count) in best.items() if count > counts[order] / 2}
    # With no order asked for, the application uses one that names no field.
    for order, style in list(styles.items()):
        if "${sorted}" not in style.template:
            styles.setdefault("", CursorStyle(style.template.replace("${order}", order), style.is_encoded))
    return styles


def _styles_of(item: Item, cursor: str) -> Iterator[CursorStyle]:
    decoded, parts = base64_text(cursor), item.parts()
    text = (decoded or cursor).replace("$", "$$")
    for name in ("order", "sorted"):
        if parts[name] and (name == "order" or (item.sorted_by is not None and is_scalar(item.sorted_by))):
            text = text.replace(parts[name], f"${{{name}}}", 1)
    for name in ("key", "index", "number"):
        before, found, after = text.rpartition(parts[name])
        style = CursorStyle(f"{before}${{{name}}}{after}", decoded is not None)
        if found and _spelled(item, style) == cursor:
            yield style
