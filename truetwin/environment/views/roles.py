"""What a list's query parameters do. Each role proposes itself from recorded lists, and applies itself to a new one."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self, TypeAlias

from truetwin.environment.ordering import Order, sort_key
from truetwin.environment.views.base import Query
from truetwin.messages.base import Frozen
from truetwin.messages.state import Entity
from truetwin.values.jsonvalue import Json, dumps, is_scalar
from truetwin.values.names import id_text, noun_of, words_of

Fields: TypeAlias = Mapping[str, Json]

_DIRECTIONS = {"asc": False, "ascending": False, "desc": True, "descending": True}
_SORT_TERM = re.compile(r"\s*([-+]?)(.+?)(?:[:\s,.|-](asc|desc))?\s*", re.IGNORECASE)
_INTEGER = re.compile(r"-?[0-9]{1,15}")


class Use(NamedTuple):
    """One recorded value of a parameter, and the items that were listed with it."""

    value: str
    listed: Sequence[Fields]


@dataclass
class Selection:
    """What a query asks for, as its roles fill it in."""

    tests: list[Callable[[Fields], bool]] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    descending: bool | None = None
    limit: int | None = None
    offset: int = 0
    page: int = 0


def _plain(name: str) -> str:
    return "".join(words_of(name))


def _direction_named(name: str) -> bool:
    return _plain(name) in (
        "dir",
        "direction",
        "order",
        "sortdir",
        "sortorder",
        "sortdirection",
        "orderdirection",
        "orderdir",
    )


def asks_for_order(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (
        words[0] in ("sort", "sorters", "sortby", "orderby", "ordering") or _plain(name) in ("order", "orderby")
    )


class Role(Frozen, frozen=True, tag_field="role", omit_defaults=True):
    names: ClassVar[tuple[str, ...]] = ()
    """The parameter names, in lower case and without punctuation, that propose this role."""
    exclusive: ClassVar[bool] = True
    """Whether at most one parameter of a call can have it."""
    narrows: ClassVar[bool] = False
    """Whether it can leave matches out of every page."""

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if _plain(name) in cls.names:
            yield cls()

    def apply(self, value: str, selection: Selection) -> bool:
        """False if the role cannot compute this value."""
        raise NotImplementedError

    def merged(self, other: "Role") -> "Role | None":
        """One role for what two recorded lists showed, or None if they disagree."""
        return self if self == other else None


def _text(value: Json) -> str:
    return value if type(value) is str else id_text(value) or dumps(value)


def _holds(held: Json, value: str) -> bool:
    if type(held) is not list:
        return is_scalar(held) and _text(held) == value
    names = (it.get(key) if type(it) is dict else it for it in held for key in ("id", "slug", "name"))
    return any(name is not None and is_scalar(name) and _text(name) == value for name in names)


class Filter(Role, frozen=True, tag="filter"):
    exclusive: ClassVar[bool] = False
    narrows: ClassVar[bool] = True

    field: str

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if any(_plain(name) in role.names for role in (Search, Limit, Offset, Page)) or asks_for_order(name):
            return
        shown = [use for use in uses if use.listed]
        held = [
            it
            for it in (shown[0].listed[0] if shown else [name])
            if all(_holds(item.get(it), use.value) for use in shown for item in use.listed)
        ]
        yield from (cls(it) for it in sorted(held, key=lambda it: it != name) if noun_of(it) == noun_of(name))
        # A field of another name may hold one value by chance, but hardly two.
        if len({use.value for use in shown}) > 1:
            yield from (cls(it) for it in held if noun_of(it) != noun_of(name))

    def apply(self, value: str, selection: Selection) -> bool:
        selection.tests.append(lambda fields: self.field in fields and _holds(fields[self.field], value))
        return True


def _contains(held: Json, term: str) -> bool:
    return type(held) is str and term.lower() in held.lower()


class Search(Role, frozen=True, tag="search"):
    names: ClassVar[tuple[str, ...]] = ("q", "query", "search", "searchterm", "term", "keyword", "keywords")
    exclusive: ClassVar[bool] = False
    narrows: ClassVar[bool] = True

    fields: tuple[str, ...]

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        found: dict[str, None] = {}
        for use in uses if _plain(name) in cls.names else ():
            for item in use.listed if use.value else ():
                matched = [key for key, held in item.items() if _contains(held, use.value)]
                found |= dict.fromkeys([key for key in matched if "://" not in item[key]] or matched)
        if found:
            yield cls(tuple(found))

    def apply(self, value: str, selection: Selection) -> bool:
        if value:
            selection.tests.append(lambda fields: any(_contains(fields.get(key), value) for key in self.fields))
        return True


class Sort(Role, frozen=True, tag="sort"):
    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if asks_for_order(name):
            yield cls()

    def apply(self, value: str, selection: Selection) -> bool:
        for term in re.split(r",(?!(?i:asc|desc)\b)", value):
            parts = _SORT_TERM.fullmatch(term)
            if not parts:
                return False
            selection.orders.append(Order(parts[2], parts[1] == "-" or (parts[3] or "").lower() == "desc"))
        return True


class Direction(Role, frozen=True, tag="direction"):
    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if _direction_named(name) or asks_for_order(name):
            yield cls()

    def apply(self, value: str, selection: Selection) -> bool:
        selection.descending = _DIRECTIONS.get(value.lower())
        return selection.descending is not None


class Limit(Role, frozen=True, tag="limit"):
    names: ClassVar[tuple[str, ...]] = (
        *("limit", "perpage", "pagesize", "size", "count", "take", "itemsperpage", "maxsize", "maxresults"),
    )

    def apply(self, value: str, selection: Selection) -> bool:
        if _INTEGER.fullmatch(value) and int(value) > 0:
            selection.limit = int(value)
        return bool(_INTEGER.fullmatch(value))


class Offset(Role, frozen=True, tag="offset"):
    names: ClassVar[tuple[str, ...]] = ("offset", "start", "skip")

    def apply(self, value: str, selection: Selection) -> bool:
        selection.offset = int(value) if _INTEGER.fullmatch(value) else -1
        return selection.offset >= 0


class Page(Role, frozen=True, tag="page"):
    names: ClassVar[tuple[str, ...]] = ("page",)

    first: int

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if _plain(name) in cls.names:
            yield from (cls(1), cls(0))

    def apply(self, value: str, selection: Selection) -> bool:
        selection.page = int(value) - self.first if _INTEGER.fullmatch(value) else -1
        return selection.page >= 0


class Inert(Role, frozen=True, tag="inert"):
    """Changes nothing, for the recorded values."""

    exclusive: ClassVar[bool] = False

    values: tuple[str, ...]

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        pages = any(_plain(name) in role.names for role in (Limit, Offset, Page))
        for value in dict.fromkeys(use.value for use in uses):
            orders = asks_for_order(name) or (_direction_named(name) and value.lower() in _DIRECTIONS)
            reverses = _plain(name) == "reverse" and value.lower() in ("true", "1")
            if not (orders or reverses or (pages and not _INTEGER.fullmatch(value))):
                yield cls((value,))

    def apply(self, value: str, selection: Selection) -> bool:
        return value in self.values

    def merged(self, other: Role) -> Role | None:
        return Inert(tuple(dict.fromkeys(self.values + other.values))) if isinstance(other, Inert) else None


QUERY_ROLES: tuple[type[Role], ...] = (Filter, Search, Direction, Sort, Limit, Offset, Page, Inert)
"""In order of preference. To add one, write its class and give it a row."""


class Selected(NamedTuple):
    page: Sequence[Entity]
    matches: int


def select(roles: Mapping[str, Role], query: Query, entities: Iterable[Entity]) -> Selected | None:
    """The entities that a query lists, or None if the roles cannot compute it."""
    selection = Selection()
    if not all(name in roles and roles[name].apply(value, selection) for name, value in query):
        return None
    exclusive = [type(roles[name]) for name, _ in query if roles[name].exclusive]
    lone_direction = selection.descending is not None and not selection.orders
    if len(set(exclusive)) < len(exclusive) or lone_direction or (selection.page and not selection.limit):
        return None
    matches = held = list(entities)
    for test in selection.tests:
        matches = [entity for entity in matches if test(entity.fields)]
    for order in reversed(selection.orders):
        if held and not any(order.field in entity.fields for entity in held):
            return None
        descending = order.descending if selection.descending is None else selection.descending
        matches = sorted(matches, key=lambda entity: sort_key(entity.fields.get(order.field)), reverse=descending)
    start = selection.offset + selection.page * (selection.limit or 0)
    return Selected(matches[start : start + selection.limit if selection.limit else None], len(matches))
