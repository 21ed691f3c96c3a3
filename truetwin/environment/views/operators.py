"""How a filter tests a field against the text of a query, and how a name asks for one test or another."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from truetwin.environment.ordering import is_decimal
from truetwin.values.jsonvalue import Json, dumps, is_empty, is_scalar, kind_of
from truetwin.values.names import id_text, words_of
from truetwin.values.pointers import ABSENT, leaves, value_at

Test: TypeAlias = Callable[[Json, str], bool]

_LABELS = ("id", "slug", "name", "title", "login", "username")


def text_of(value: Json) -> str:
    return value if type(value) is str else id_text(value) or dumps(value)


def field_value(fields: Mapping[str, Json], name: str) -> Json:
    """A name with dots reaches into objects."""
    return fields[name] if name in fields else value_at(fields, tuple(name.split(".")))


def holds(held: Json, value: str) -> bool:
    """Equal as text; for an object, to its id or name; for an array, to one of its items."""
    if type(held) is list:
        return any(item is not None and holds(item, value) for item in held)
    if type(held) is dict:
        return any(held.get(key) is not None and holds(held[key], value) for key in _LABELS)
    return held is not ABSENT and is_scalar(held) and text_of(held) == value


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
            held = float(held) if is_decimal(held) else held
            return compare(held, value if type(held) is str else float(value))
        except (ValueError, ArithmeticError):
            return False

    return test


def _text(compare: Callable[[str, str], bool]) -> Test:
    return lambda held, value: type(held) is str and compare(held.lower(), value.lower())


def fits(held: Json, pattern: str) -> bool:
    """As SQL's LIKE, in any case: the whole text, with `%` or `*` for any run of characters."""
    if type(held) is not str:
        return False
    text, (first, *rest) = held.lower(), pattern.lower().replace("*", "%").split("%")
    if not rest or not text.startswith(first):
        return text == first
    at = len(first)
    for piece in rest[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text[at:].endswith(rest[-1])


def _like(held: Json, value: str) -> bool:
    """Anywhere in the text, unless wildcards or anchors say where."""
    value = value.strip('"')
    if value.startswith("^") or value.endswith("$"):
        return fits(held, f"%{value}%".replace("%^", "", 1).replace("$%", "", 1))
    return fits(held, value) if type(held) is str and {"%", "*"} & set(value) else contains(held, value.strip("*%"))


def _between(held: Json, values: str) -> bool:
    low, _, high = values.partition(",")
    return _ordered(operator.ge)(held, low) and _ordered(operator.le)(held, high)


def _is_null(held: Json, value: str) -> bool:
    return (held is ABSENT or is_empty(held)) == (value.lower() in ("true", "1"))


_TESTS: dict[tuple[str, ...], Test] = {
    ("eq", "exact", "equals"): holds,
    ("ne", "neq", "not"): lambda held, value: not holds(held, value),
    ("gt",): _ordered(operator.gt),
    ("gte", "ge", "min"): _ordered(operator.ge),
    ("lt",): _ordered(operator.lt),
    ("lte", "le", "max"): _ordered(operator.le),
    ("in", "any"): _any_of,
    ("nin",): lambda held, value: not _any_of(held, value),
    ("all",): lambda held, values: all(holds(held, value) for value in values.split(",")),
    ("like", "ilike"): _like,
    ("contains", "icontains"): lambda held, value: contains(held, value.strip('*%"')),
    ("nlike", "ncontains"): lambda held, value: not _like(held, value),
    ("iexact", "ieq"): _text(operator.eq),
    ("startswith", "istartswith", "starts_with", "startsWith"): _text(str.startswith),
    ("endswith", "iendswith", "ends_with", "endsWith"): _text(str.endswith),
    ("between", "range"): _between,
    ("null", "isnull", "empty"): _is_null,
    ("nnull", "notnull", "nempty"): lambda held, value: not _is_null(held, value),
}
OPERATORS: dict[str, Test] = {word: test for words, test in _TESTS.items() for word in words}


def operator_in(name: str) -> str | None:
    """The operator that a name ends or starts with, as in `year_gte`, `min_year` and `filter[year][_gte]`."""
    words = words_of(name)
    ends = ("_".join(words[-2:]), words[-1], words[0]) if len(words) > 1 else ()
    return next((word for word in ends if word in OPERATORS), None)
