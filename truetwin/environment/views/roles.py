"""What a list's query parameters do. Each role proposes itself from recorded lists, and applies itself to a new one."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self, TypeAlias

from msgspec.structs import replace

from truetwin.environment.ordering import Order
from truetwin.environment.views.base import Query
from truetwin.environment.views.operators import OPERATORS, contains, field_value, operator_in
from truetwin.messages.base import Frozen
from truetwin.messages.state import Entity
from truetwin.values.jsonvalue import Json
from truetwin.values.names import noun_of, words_of

Fields: TypeAlias = Mapping[str, Json]

_DIRECTIONS = {"asc": False, "ascending": False, "desc": True, "descending": True}
_SORT_TERM = re.compile(r"\s*([-+]?)(.+?)(?:[:\s,._|-](asc|desc))?\s*", re.IGNORECASE)
_TERM = re.compile(r'([-!]?)(?:([A-Za-z][\w-]*):)?("[^"]*"|\S+)')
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


def names_a_direction(name: str) -> bool:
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


class Filter(Role, frozen=True, tag="filter"):
    exclusive: ClassVar[bool] = False
    narrows: ClassVar[bool] = True

    field: str
    operator: str = "eq"
    everything: tuple[str, ...] = ()
    """Values, such as `all`, that lift the filter."""

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if any(_plain(name) in role.names for role in (Search, Limit, Offset, Page)) or asks_for_order(name):
            return
        lifting = tuple(dict.fromkeys(use.value for use in uses if use.value.lower() in ("all", "any", "*")))
        shown = [use for use in uses if use.listed and use.value not in lifting]
        fields = list(shown[0].listed[0]) if shown else [] if lifting else [name]
        fields += [name] if "." in name and name not in fields else []
        for operator in dict.fromkeys((operator_in(name) or "eq", "eq")):
            test = OPERATORS[operator]
            held = [
                it
                for it in fields
                if all(test(field_value(item, it), use.value) for use in shown for item in use.listed)
            ]
            named = sorted((it for it in held if _names_field(name, it)), key=len, reverse=True)
            # A field of another name may hold one value by chance, but hardly two.
            others = [it for it in held if it not in named] if len({use.value for use in shown}) > 1 else []
            yield from (cls(it, operator, lifting) for it in (*named, *others))

    def apply(self, value: str, selection: Selection) -> bool:
        if value not in self.everything:
            selection.tests.append(lambda fields: OPERATORS[self.operator](field_value(fields, self.field), value))
        return True


def _names_field(name: str, field: str) -> bool:
    """`shelf_id` names `shelf`, and so does `filter[shelf][eq]`."""
    words, wanted = words_of(name), words_of(field)
    rest = [word for word in words if word not in OPERATORS and word not in ("filter", "filters", "where")]
    return noun_of(name) == noun_of(field) or (
        bool(wanted) and tuple(rest[-len(wanted) :]) == wanted and (len(rest) == len(wanted) or "." in name)
    )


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
                matched = [key for key, held in item.items() if contains(held, use.value)]
                found |= dict.fromkeys([key for key in matched if not contains(item[key], "://")] or matched)
        if found:
            yield cls(tuple(found))

    def matches(self, fields: Fields, term: str) -> bool:
        return any(contains(fields.get(key), term) for key in self.fields)

    def apply(self, value: str, selection: Selection) -> bool:
        if value:
            selection.tests.append(lambda fields: self.matches(fields, value))
        return True


class Expression(Search, frozen=True, tag="expression"):
    """A search in terms that must all hold: words, `field:text`, `is:flag` and `has:field`, each negated by a `-`."""

    known: tuple[str, ...] = ()

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        known = tuple(dict.fromkeys(key for use in uses for item in use.listed[:1] for key in item))
        terms = [term for use in uses for term in _TERM.findall(use.value)]
        if _plain(name) in cls.names and any(key and cls((), known)._test(key, text) for _, key, text in terms):
            words = next(Search.propose(name, [use for use in uses if ":" not in use.value]), None)
            yield cls(words.fields if words else known, known)

    def _test(self, key: str, text: str) -> Callable[[Fields], bool] | None:
        if not key:
            return lambda fields: self.matches(fields, text)
        wanted = noun_of(key if key not in ("is", "has") else text)
        for field_name in self.known:
            noun = noun_of(field_name)
            if key not in ("is", "has") and noun == wanted:
                return lambda fields: contains(fields.get(field_name), text)
            if key in ("is", "has") and re.fullmatch(rf"(un)?{noun}(.?ed)?", wanted):
                absent = wanted.startswith("un") and not noun.startswith("un")
                return lambda fields: bool(fields.get(field_name)) != absent
        return None

    def apply(self, value: str, selection: Selection) -> bool:
        for negated, key, text in _TERM.findall(value):
            test = self._test(key, text.strip('"'))
            if test is None:
                return False
            selection.tests.append(_negation(test) if negated else test)
        return True


def _negation(test: Callable[[Fields], bool]) -> Callable[[Fields], bool]:
    return lambda fields: not test(fields)


class Sort(Role, frozen=True, tag="sort"):
    by_code_point: bool = False

    def merged(self, other: Role) -> Role | None:
        """Most lists fit either collation, so one that needs code points decides."""
        return Sort(self.by_code_point or other.by_code_point) if isinstance(other, Sort) else None

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if asks_for_order(name):
            yield from (cls(), cls(by_code_point=True))

    def apply(self, value: str, selection: Selection) -> bool:
        for term in re.split(r",(?!(?i:asc|desc)\b)", value):
            parts = _SORT_TERM.fullmatch(term)
            if not parts:
                return False
            selection.orders.append(
                Order(parts[2], parts[1] == "-" or (parts[3] or "").lower() == "desc", self.by_code_point)
            )
        return True


class Direction(Role, frozen=True, tag="direction"):
    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if names_a_direction(name) or asks_for_order(name):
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
            orders = asks_for_order(name) or (names_a_direction(name) and value.lower() in _DIRECTIONS)
            reverses = _plain(name) == "reverse" and value.lower() in ("true", "1")
            if not (orders or reverses or (pages and not _INTEGER.fullmatch(value))):
                yield cls((value,))

    def apply(self, value: str, selection: Selection) -> bool:
        return value in self.values

    def merged(self, other: Role) -> Role | None:
        return Inert(tuple(dict.fromkeys(self.values + other.values))) if isinstance(other, Inert) else None


QUERY_ROLES: tuple[type[Role], ...] = (Filter, Expression, Search, Direction, Sort, Limit, Offset, Page, Inert)
"""In order of preference. To add one, write its class and give it a row."""


class Selected(NamedTuple):
    page: Sequence[Entity]
    matches: Sequence[Entity]
    selection: Selection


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
        spellings = (name for entity in held for name in entity.fields if name.lower() == order.field.lower())
        name = order.field if not held or any(order.field in entity.fields for entity in held) else next(spellings, "")
        if not name:
            return None
        descending = order.descending if selection.descending is None else selection.descending
        key = replace(order, field=name).key
        matches = sorted(matches, key=lambda entity: key(entity.fields), reverse=descending)
    start = selection.offset + selection.page * (selection.limit or 0)
    return Selected(matches[start : start + selection.limit if selection.limit else None], matches, selection)
