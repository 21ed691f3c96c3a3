"""What one parameter of a list does to the query that they make together."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from truetwin.environment.language.conditions import Condition, Junction, Test, tests_in, truth_of
from truetwin.environment.language.context import Context, Expression, Type
from truetwin.environment.language.primitives import text_of
from truetwin.environment.language.syntax import SortKey, condition_of, filter_named, prefixed, sort_keys
from truetwin.messages.base import Frozen
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import words_of
from truetwin.values.pointers import Place

_TOKEN_MARK = "position:"
_MAX_DIGITS = 12


@dataclass
class Query:
    kind: Type
    conditions: list[Condition] = field(default_factory=list)
    lifted: set[Place] = field(default_factory=set)
    """Fields of which the call asks for every value."""
    order: list[SortKey] = field(default_factory=list)
    descending: bool | None = None
    ranking: list[str] | None = None
    ranked_by: tuple[Condition, ...] = ()
    limit: int | None = None
    offset: int = 0
    page: int | None = None
    end: int | None = None
    after: Json = None
    is_recursive: bool = False
    is_guess: bool = False


class Role(Frozen, frozen=True, tag_field="role", omit_defaults=True):
    """What one parameter does."""

    def apply(self, value: Json, query: Query) -> bool:
        """False for a value that it cannot read."""
        raise NotImplementedError


class Filter(Role, frozen=True, tag="filter"):
    places: tuple[Place, ...]
    operator: str = "eq"
    several: Literal["any", "all"] = "any"
    """How repeated or comma-separated values combine."""
    keeps_order: bool = False
    """Whether the rows come in the order of the values."""

    def apply(self, value: Json, query: Query) -> bool:
        if self.operator == "eq" and type(value) is str and value.lower() in vocabulary.EVERYTHING:
            query.lifted.update(self.places)
            return True
        if type(value) is dict:
            return False
        values = value if type(value) is list and self.operator not in ("in", "nin", "all") else [value]
        if self.operator == "eq" and type(value) is str and "," in value:
            values = value.split(",")
        tests = [self._test(item) for item in values]
        query.ranked_by = tuple(filter(None, tests)) if self.keeps_order else query.ranked_by
        combined = self.several if self.operator in ("eq", "contains") else "all"
        query.is_guess |= (len(tests) > 1 and not self.keeps_order) or value == "" or None in tests
        if value != "":
            readable = tuple(filter(None, tests))
            query.conditions.append(readable[0] if len(readable) == 1 else Junction(combined, readable))
        return None not in tests

    def _test(self, value: Json) -> Condition | None:
        return (
            prefixed(self.places, str(value))
            if self.operator == "prefixed"
            else Test(self.places, self.operator, value)
        )

    def __str__(self) -> str:
        return f"filter: {' or '.join('.'.join(map(str, place)) for place in self.places)} {self.operator}"


class Stated(Role, frozen=True, tag="condition"):
    """The value is a condition, as text or as JSON."""

    colon: str = "eq"
    searched: tuple[Place, ...] = ()
    shown: frozenset[tuple[tuple[Place, ...], str]] = frozenset()
    """The fields and operators that were recorded."""

    def apply(self, value: Json, query: Query) -> bool:
        condition = condition_of(value, query.kind, self.colon, self.searched)
        if condition:
            query.conditions.append(condition)
            query.is_guess |= any((test.places, test.operator) not in self.shown for test in tests_in(condition))
        return condition is not None

    def __str__(self) -> str:
        return "a condition"


class Sort(Role, frozen=True, tag="sort"):
    aliases: dict[str, SortKey] = {}  # noqa: RUF012 (msgspec copies an empty default)
    shown: frozenset[Place] = frozenset()

    def apply(self, value: Json, query: Query) -> bool:
        keys = [self.aliases[value]] if type(value) is str and value in self.aliases else sort_keys(value, query.kind)
        query.order += keys or ()
        query.is_guess |= any(key.place not in self.shown for key in keys or ())
        return keys is not None

    def __str__(self) -> str:
        return "sort"


class Direction(Role, frozen=True, tag="direction"):
    def apply(self, value: Json, query: Query) -> bool:
        word = (text_of(value) or "").lower().partition(",")[0]
        query.descending = word in vocabulary.DESCENDING
        return query.descending or word in vocabulary.ASCENDING

    def __str__(self) -> str:
        return "direction"


class Paging(Role, frozen=True, tag="paging"):
    part: Literal["limit", "offset", "page", "end"]
    first: int = 0
    """The number of the first page or item."""

    def apply(self, value: Json, query: Query) -> bool:
        text = text_of(value) or ""
        if self.part == "limit" and text in ("-1", "all"):
            query.limit, query.is_guess = 10**_MAX_DIGITS, True
            return True
        if not text.isdecimal() or len(text) > _MAX_DIGITS:
            return False
        query.is_guess |= int(text) < self.first + (self.part == "limit")
        setattr(query, self.part, max(int(text) - self.first, 0))
        return True

    def __str__(self) -> str:
        return self.part


class After(Role, frozen=True, tag="after"):
    """The key of the last item of the page before."""

    def apply(self, value: Json, query: Query) -> bool:
        query.after = value
        return True

    def __str__(self) -> str:
        return "after this key"


class PageToken(Role, frozen=True, tag="token"):
    recorded: dict[str, int] = {}  # noqa: RUF012
    """The offset that each recorded token stood for."""

    def apply(self, value: Json, query: Query) -> bool:
        try:
            text = base64.urlsafe_b64decode(str(value)).decode()
        except ValueError:
            text = ""
        if text.startswith(_TOKEN_MARK):
            return Paging("offset").apply(text.removeprefix(_TOKEN_MARK), query)
        query.offset = self.recorded.get(str(value), 0)
        return str(value) in self.recorded

    def __str__(self) -> str:
        return "paging token"


class Recursive(Role, frozen=True, tag="recursive"):
    def apply(self, value: Json, query: Query) -> bool:
        query.is_recursive = bool(truth_of(value))
        return truth_of(value) is not None

    def __str__(self) -> str:
        return "also what lies deeper in the folder"


class Inert(Role, frozen=True, tag="inert"):
    values: frozenset[str] | None = None
    """The values, as JSON, that were seen to change nothing; None for any."""

    def apply(self, value: Json, query: Query) -> bool:
        query.is_guess |= self.values is not None and dumps(value) not in self.values
        return self.values is None or dumps(value) in self.values

    def __str__(self) -> str:
        return "selects nothing"


class Remembered(Role, frozen=True, tag="remembered"):
    """No meaning was found, so each recorded value gives the keys that it gave."""

    keys: dict[str, list[str]]

    def apply(self, value: Json, query: Query) -> bool:
        query.ranking, query.is_guess = self.keys.get(dumps(value)), True
        return query.ranking is not None

    def __str__(self) -> str:
        return "guess: the entities that this value listed"


def roles_by_name(name: str, value: Json, kind: Type) -> Iterator[Role]:
    """What a parameter would do by its name alone, likeliest first."""
    words = [word for word in words_of(name) if not word.isdigit()]
    whole, last = "".join(words), "".join(words[1:])
    spellings = {whole, last} if words and words[0] in ("page", "pagination", "paging") else {whole}
    found = filter_named(name, kind)
    if found and type(value) is str and prefixed(found[0], value):
        yield Filter(found[0], "prefixed")
    yield from (role for names, role in _NAMED_ROLES if spellings & names)
    if found:
        yield Filter(*found)
    if whole in vocabulary.SEARCH_NAMES and "*" in kind.names:
        yield Filter(kind.names["*"], "contains")


_NAMED_ROLES: list[tuple[frozenset[str], Role]] = [
    (vocabulary.LIMIT_NAMES, Paging("limit")),
    (vocabulary.OFFSET_NAMES, Paging("offset")),
    (vocabulary.END_NAMES, Paging("end")),
    (vocabulary.PAGE_NAMES, Paging("page", 1)),
    (vocabulary.SORT_NAMES, Sort()),
    (vocabulary.DIRECTION_NAMES, Direction()),
    (vocabulary.CONDITION_NAMES, Stated()),
    (frozenset({"recursive", "recurse"}), Recursive()),
]


def token_of(offset: int) -> str:
    return base64.urlsafe_b64encode(f"{_TOKEN_MARK}{offset:09}".encode()).decode()


class Unreadable(Expression, frozen=True, tag="unreadable"):
    """Whether a parameter has a value that its role cannot read."""

    type: str
    parameter: str
    role: Role

    def evaluate(self, context: Context) -> Json:
        value = context.names["parameters"].get(self.parameter)
        return value is not None and not self.role.apply(value, Query(context.types[self.type]))

    def __str__(self) -> str:
        return f"{self.parameter} is no {self.role}"
