"""What a query parameter of a list may do, and the roles that cut a page. Each proposes and applies itself."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self, TypeAlias

from msgspec.structs import replace

from truetwin.environment.ordering import Order, is_decimal
from truetwin.environment.views.operators import field_value
from truetwin.environment.views.sorting import aliases_for, orders_in
from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json
from truetwin.values.names import PAGING_PARAMETERS, is_cursor_name, words_of

Fields: TypeAlias = Mapping[str, Json]

_DIRECTIONS = {"asc": False, "ascending": False, "desc": True, "descending": True}
_INTEGER = re.compile(r"-?[0-9]{1,15}")


class Use(NamedTuple):
    """One recorded value of a parameter, and the items that were listed with it."""

    value: str
    listed: Sequence[Fields]
    repeated: bool = False
    """Whether the call gave the parameter other values too."""


@dataclass
class Selection:
    """What a query asks for, as its roles fill it in."""

    tests: list[Callable[[Fields], bool]] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    descending: bool | None = None
    limit: int | None = None
    offset: int = 0
    page: int = 0
    end: int | None = None
    after: str | None = None
    inferred: bool = False

    held: Sequence[Fields] = ()
    """What there is to choose from."""
    reach: Callable[[Fields, str], Json] = field_value

    @property
    def start(self) -> int:
        return self.offset + self.page * (self.limit or 0)


def plain(name: str) -> str:
    return "".join(words_of(name))


def names_a_direction(name: str) -> bool:
    return plain(name) in (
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
        words[0] in ("sort", "sorters", "sortby", "orderby", "ordering") or plain(name) in ("order", "orderby")
    )


class Role(Frozen, frozen=True, tag_field="role", omit_defaults=True):
    names: ClassVar[tuple[str, ...]] = ()
    """The parameter names, in lower case and without punctuation, that propose this role."""
    exclusive: ClassVar[bool] = True
    """Whether at most one parameter of a call can have it."""
    narrows: ClassVar[bool] = False
    """Whether it can leave matches out of every page."""
    repeatable: ClassVar[bool] = False

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if plain(name) in cls.names:
            yield cls()

    def apply(self, value: str, selection: Selection) -> bool:
        """False if the role cannot compute this value."""
        raise NotImplementedError

    def apply_several(self, values: Sequence[str], selection: Selection) -> bool:
        """For a call that repeats the parameter."""
        return self.repeatable and all(self.apply(value, selection) for value in values)

    def merged(self, other: "Role") -> "Role | None":
        """One role for what two recorded lists showed, or None if they disagree."""
        return self if self == other else None


class Sort(Role, frozen=True, tag="sort"):
    repeatable: ClassVar[bool] = True

    by_code_point: bool = False
    aliases: tuple[tuple[str, Order], ...] = ()
    """Values that name no field, such as `newest`."""

    def merged(self, other: Role) -> Role | None:
        """Most lists fit either collation, so one that needs code points decides."""
        if not isinstance(other, Sort):
            return None
        aliases = dict(self.aliases + other.aliases)
        agreed = all(aliases[value] == order for value, order in self.aliases)
        return Sort(self.by_code_point or other.by_code_point, tuple(aliases.items())) if agreed else None

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if asks_for_order(name):
            found = ((use.value, order) for use in uses for order in aliases_for(use.value, use.listed))
            for aliases in ((), *((it,) for it in dict.fromkeys(found))):
                yield from (cls(False, aliases), cls(True, aliases))

    def apply(self, value: str, selection: Selection) -> bool:
        alias = dict(self.aliases).get(value)
        orders = [alias] if alias else orders_in(value)
        for order in orders:
            values = [it[order.field] for it in selection.held if it.get(order.field) is not None]
            decimal = all(map(is_decimal, values)) and len({len(it.partition(".")[2]) for it in values}) == 1
            selection.orders.append(replace(order, by_code_point=self.by_code_point, decimal=decimal))
        return bool(orders)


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
        *("top", "pagelimit", "paginationpagesize", "paginationlimit"),
    )

    def apply(self, value: str, selection: Selection) -> bool:
        if _INTEGER.fullmatch(value):
            # Where pages have a size of their own, zero may mean that size, none or all.
            selection.inferred |= int(value) <= 0 and selection.limit is not None
            selection.limit = int(value) if int(value) > 0 else None
        return bool(_INTEGER.fullmatch(value))


class Offset(Role, frozen=True, tag="offset"):
    names: ClassVar[tuple[str, ...]] = ("offset", "start", "skip", "startat", "pageoffset", "paginationstart")

    def apply(self, value: str, selection: Selection) -> bool:
        selection.offset = int(value) if _INTEGER.fullmatch(value) else -1
        return selection.offset >= 0


class Page(Role, frozen=True, tag="page"):
    names: ClassVar[tuple[str, ...]] = ("page", "pagenumber", "pageno", "pagenum", "pageindex", "paginationpage")

    first: int

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if plain(name) in cls.names:
            yield from (cls(1), cls(0))

    def apply(self, value: str, selection: Selection) -> bool:
        selection.page = int(value) - self.first if _INTEGER.fullmatch(value) else -1
        return selection.page >= 0


class End(Role, frozen=True, tag="end"):
    """The position before which the page ends."""

    names: ClassVar[tuple[str, ...]] = ("end",)

    def apply(self, value: str, selection: Selection) -> bool:
        selection.end = int(value) if _INTEGER.fullmatch(value) else 0
        return selection.end > 0


class After(Role, frozen=True, tag="after"):
    """The id of the entity after which the page starts."""

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        if is_cursor_name(name) and any(use.value and use.listed for use in uses):
            yield cls()

    def apply(self, value: str, selection: Selection) -> bool:
        selection.after = value or None
        return True


class Token(Role, frozen=True, tag="token"):
    """A position that an earlier answer handed out: one of the capture's, or one made here."""

    positions: tuple[tuple[str, int], ...] = ()

    def spell(self, position: int, recorded: str) -> str:
        known = (token for token, it in self.positions if it == position and token == recorded)
        return next(known, base64.b32encode(f"{position:010}".encode()).decode())

    def apply(self, value: str, selection: Selection) -> bool:
        position = dict(self.positions).get(value) if value else 0
        if position is None and re.fullmatch("[A-Z2-7]{16}", value) and (digits := base64.b32decode(value)).isdigit():
            position, selection.inferred = int(digits), True
        selection.offset = position or 0
        return position is not None


def sizes_a_page(name: str) -> bool:
    return plain(name) in (*Limit.names, *End.names)


def is_paging(name: str) -> bool:
    cuts = sizes_a_page(name) or plain(name) in (*Offset.names, *Page.names)
    return cuts or name.lower() in PAGING_PARAMETERS or is_cursor_name(name)


class Inert(Role, frozen=True, tag="inert"):
    """Changes nothing, for the recorded values."""

    exclusive: ClassVar[bool] = False

    values: tuple[str, ...]

    @classmethod
    def propose(cls, name: str, uses: Sequence[Use]) -> Iterator[Self]:
        pages = any(plain(name) in role.names for role in (Limit, Offset, Page))
        for value in dict.fromkeys(use.value for use in uses):
            orders = asks_for_order(name) or (names_a_direction(name) and value.lower() in _DIRECTIONS)
            reverses = plain(name) == "reverse" and value.lower() in ("true", "1")
            if not (orders or reverses or (pages and not _INTEGER.fullmatch(value))):
                yield cls((value,))

    def apply(self, value: str, selection: Selection) -> bool:
        return value in self.values

    def merged(self, other: Role) -> Role | None:
        return Inert(tuple(dict.fromkeys(self.values + other.values))) if isinstance(other, Inert) else None
