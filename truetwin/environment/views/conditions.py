"""Parsing a condition that is written in one parameter: as text, as a JSON object, or as a prefixed value."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from truetwin.environment.views.operators import OPERATORS, fits, text_of
from truetwin.values.jsonvalue import Json, are_scalars

MAX_LENGTH = 2000
MAX_GROUPS = 50

_TOKEN = re.compile(
    r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.|'')*'|&&|\|\||\??(?:[<>!=]=|<>|!~|[<>=~])|[(),\[\]]|[\w.:+@/-]+)"""
)
_SIGNS = {"=": "eq", "==": "eq", "!=": "ne", "<>": "ne", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
_SIGNS |= {"~": "like", "!~": "nlike", "like": "fits", "ilike": "fits"}
_TESTS = OPERATORS | {"fits": fits}
_FIELD = re.compile(r"[A-Za-z_][\w.]*")


class Comparison(NamedTuple):
    field: str
    operator: str
    value: str


class Junction(NamedTuple):
    way: Literal["and", "or", "not"]
    parts: tuple["Node", ...]


Node: TypeAlias = Comparison | Junction


def is_met(node: Node, value_of: Callable[[str], Json]) -> bool:
    if isinstance(node, Comparison):
        return _TESTS[node.operator](value_of(node.field), node.value)
    met = (is_met(part, value_of) for part in node.parts)
    return any(met) if node.way == "or" else all(met) == (node.way == "and")


def fields_in(node: Node) -> Iterator[str]:
    if isinstance(node, Comparison):
        yield node.field
    else:
        yield from (name for part in node.parts for name in fields_in(part))


def parse(text: str) -> Node | None:
    """None for anything that is not understood in full."""
    try:
        if len(text) > MAX_LENGTH or len(re.findall(r"(?i)[({]|\bnot\b", text)) > MAX_GROUPS:
            return None
        return _of_object(json.loads(text), "") if text.lstrip().startswith("{") else _Parser(text).whole()
    except (ValueError, IndexError, RecursionError):
        return None


def parse_prefixed(field: str, text: str) -> Node | None:
    """`eq.5`, `gte:5`, `in.(1,2)`, `is.null`, and each after `not.`."""
    found = re.fullmatch(r"(not\.)?([a-z]+)[.:](.*)", text, re.DOTALL)
    if not found or (found[2] != "is" and found[2] not in OPERATORS):
        return None
    operator, value = "eq" if found[2] == "is" else found[2], found[3]
    node = Comparison(field, operator, value.strip("()") if operator in ("in", "nin") else value)
    return Junction("not", (node,)) if found[1] else node


def _of_object(value: Json, field: str) -> Node:
    if type(value) is not dict:
        return _compared(field, "in" if type(value) is list else "eq", value)
    parts: list[Node] = []
    for key, member in value.items():
        word = key.lstrip("$_")
        if word.lower() in ("and", "or") and type(member) is list:
            parts.append(
                Junction("or" if word.lower() == "or" else "and", tuple(_of_object(it, field) for it in member))
            )
        elif word == "not" and type(member) is dict:
            parts.append(Junction("not", (_of_object(member, field),)))
        elif field and word in OPERATORS:
            parts.append(_compared(field, word, member))
        else:
            parts.append(_of_object(member, f"{field}.{key}" if field else key))
    return Junction("and", tuple(parts))


def _compared(field: str, operator: str, value: Json) -> Node:
    items = value if type(value) is list else [value]
    if not _FIELD.fullmatch(field) or not are_scalars(items):
        raise ValueError(field)
    return Comparison(field, operator, ",".join(map(text_of, items)))


class _Parser:
    """Comparisons, joined by `and`, `or` and `not` in words or signs, with parentheses."""

    def __init__(self, text: str) -> None:
        if _TOKEN.sub("", text).strip():
            raise ValueError(text)
        self._left: list[str] = _TOKEN.findall(text)[::-1]

    def whole(self) -> Node:
        node = self._either()
        if self._left:
            raise ValueError(self._left[-1])
        return node

    def _takes(self, *words: str) -> bool:
        return bool(self._left and self._left[-1].lower() in words and self._left.pop())

    def _expect(self, *words: str) -> None:
        if not self._takes(*words):
            raise ValueError(words)

    def _either(self) -> Node:
        parts = [self._both()]
        while self._takes("or", "||"):
            parts.append(self._both())
        return Junction("or", tuple(parts))

    def _both(self) -> Node:
        parts = [self._term()]
        while self._takes("and", "&&"):
            parts.append(self._term())
        return Junction("and", tuple(parts))

    def _term(self) -> Node:
        if self._takes("not"):
            return Junction("not", (self._term(),))
        if self._takes("("):
            node = self._either()
            self._expect(")")
            return node
        name = self._left.pop().replace("/", ".")
        if name.lower() in OPERATORS and self._takes("("):
            field, *values = self._values()
            return _compared(field, name.lower(), values)
        is_null_test, negated = self._takes("is"), self._takes("not")
        sign = "=" if is_null_test else self._left.pop().lower().removeprefix("?")
        operator = _SIGNS.get(sign, sign)
        if operator not in _TESTS:
            raise ValueError(sign)
        node = _compared(name, operator, self._values() if self._takes("(", "[") else self._value())
        return Junction("not", (node,)) if negated else node

    def _values(self) -> list[str]:
        values = [self._value()]
        while self._takes(","):
            values.append(self._value())
        self._expect(")", "]")
        return values

    def _value(self) -> str:
        token = self._left.pop()
        if token[0] in "'\"":
            return re.sub(r"\\(.)", r"\1", token[1:-1].replace("''", "'"))
        if not (token[0].isalnum() or token[0] in "+-"):
            raise ValueError(token)
        return token.lower() if token.lower() in ("true", "false", "null") else token
