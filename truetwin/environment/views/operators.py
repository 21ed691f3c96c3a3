"""How a filter tests a field against the text of a query, and how a name asks for one test or another."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from truetwin.values.jsonvalue import Json, dumps, is_empty, is_scalar, kind_of
from truetwin.values.names import id_text, words_of
from truetwin.values.pointers import ABSENT, leaves, value_at

Test: TypeAlias = Callable[[Json, str], bool]


def text_of(value: Json) -> str:
    return value if type(value) is str else id_text(value) or dumps(value)


def field_value(fields: Mapping[str, Json], name: str) -> Json:
    """A name with dots reaches into objects."""
    return fields[name] if name in fields else value_at(fields, tuple(name.split(".")))


def holds(held: Json, value: str) -> bool:
    """Equal as text; for an array, held directly or as an object's id, slug or name."""
    if type(held) is not list:
        return held is not ABSENT and is_scalar(held) and text_of(held) == value
    names = (it.get(key) if type(it) is dict else it for it in held for key in ("id", "slug", "name"))
    return any(name is not None and is_scalar(name) and text_of(name) == value for name in names)


def contains(held: Json, term: str) -> bool:
    """Whether any string in the value has the term, in any case."""
    term = term.lower()
    return any(type(text) is str and term in text.lower() for _, text in leaves(held))


def _any_of(held: Json, values: str) -> bool:
    return any(holds(held, value) for value in values.split(","))


def _ordered(compare: Callable[[Any, Any], bool]) -> Test:
    def test(held: Json, value: str) -> bool:
        if held is ABSENT or kind_of(held) not in ("number", "string"):
            return False
        try:
            return compare(held, value if type(held) is str else float(value))
        except (ValueError, ArithmeticError):
            return False

    return test


_TESTS: dict[tuple[str, ...], Test] = {
    ("eq",): holds,
    ("ne", "neq", "not"): lambda held, value: not holds(held, value),
    ("gt",): _ordered(operator.gt),
    ("gte", "ge", "min"): _ordered(operator.ge),
    ("lt",): _ordered(operator.lt),
    ("lte", "le", "max"): _ordered(operator.le),
    ("in", "any"): _any_of,
    ("nin",): lambda held, value: not _any_of(held, value),
    ("all",): lambda held, values: all(holds(held, value) for value in values.split(",")),
    ("like", "ilike", "contains", "icontains"): lambda held, value: contains(held, value.strip('*%"')),
    ("null", "isnull"): lambda held, value: (held is ABSENT or is_empty(held)) == (value.lower() == "true"),
}
OPERATORS: dict[str, Test] = {word: test for words, test in _TESTS.items() for word in words}


def operator_in(name: str) -> str | None:
    """The operator that a name ends or starts with, as in `year_gte`, `min_year` and `filter[year][_gte]`."""
    words = words_of(name)
    return next((word for word in (words[-1], words[0]) if word in OPERATORS), None) if len(words) > 1 else None
