"""One tree of conditions on a row, whatever syntax a query spelled it in."""

import re
from decimal import Decimal
from functools import lru_cache
from operator import eq, ge, gt, le, lt
from typing import Literal, TypeAlias

from msgspec.structs import replace

from truetwin.environment.language.context import Context
from truetwin.environment.language.primitives import is_number, parsed, text_of
from truetwin.environment.language.store import Row
from truetwin.messages.base import Frozen
from truetwin.values.clocks import DATE, iso_clock
from truetwin.values.jsonvalue import Json, dumps, is_blank
from truetwin.values.pointers import ABSENT, Place

_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")
_LONGEST_SPELLING = 64
"""Of a number or a clock. Longer text is kept out of the cache."""
_ORDERINGS = {"eq": eq, "gt": gt, "gte": ge, "lt": lt}
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class Test(Frozen, frozen=True, tag="test"):
    """Holds if the value at any of the places, or any item of it, passes."""

    __test__ = False

    places: tuple[Place, ...]
    operator: str
    value: Json = None

    def holds(self, row: Row, context: Context) -> bool:
        held: list[Json] = []
        for place in self.places:
            value = context.walk(row, place)
            if type(value) is list:
                held += [None if item is ABSENT else item for item in value]
            else:
                held.append(None if value is ABSENT else value)
        return _passes(self.operator, held, self.value)

    def __str__(self) -> str:
        names = " or ".join(".".join(map(str, place)) for place in self.places)
        return f"{names} {self.operator} {dumps(self.value)}"


class Junction(Frozen, frozen=True, tag="group"):
    needs: Literal["all", "any", "none"]
    parts: tuple["Condition", ...]

    def holds(self, row: Row, context: Context) -> bool:
        deciding = self.needs != "all"
        for part in self.parts:
            if part.holds(row, context) == deciding:
                return self.needs == "any"
        return self.needs != "any"

    def __str__(self) -> str:
        return f"{self.needs}({', '.join(map(str, self.parts))})"


Condition: TypeAlias = Test | Junction


def tests_in(condition: Condition) -> list[Test]:
    return [condition] if isinstance(condition, Test) else [test for part in condition.parts for test in tests_in(part)]


def deepened(condition: Condition) -> Condition:
    """With what lies below a folder in place of what lies in it."""
    if isinstance(condition, Junction):
        return Junction(condition.needs, tuple(map(deepened, condition.parts)))
    return replace(condition, operator="below-folder") if condition.operator == "in-folder" else condition


def truth_of(value: Json) -> bool | None:
    return _TRUTHS.get((text_of(value) or "").lower())


def _passes(operator: str, held: list[Json], wanted: Json) -> bool:
    if operator in ("in", "nin", "all"):
        options = wanted.split(",") if type(wanted) is str else wanted if type(wanted) is list else [wanted]
        hits = (_passes("eq", held, option) for option in options)
        return all(hits) if operator == "all" else any(hits) == (operator == "in")
    if operator in ("null", "set"):
        is_set = any(item is not None and item != "" for item in held)
        return (is_set == (operator == "set")) == (truth_of(wanted) is not False)
    if operator == "truthy":
        return any(not is_blank(item) and item != 0 for item in held) == (truth_of(wanted) is not False)
    if operator == "ne":
        return not _passes("eq", held, wanted)
    if operator == "words":
        return all(_passes("contains", held, word) for word in (text_of(wanted) or "").split())
    if len(held) == 1:
        return _compares(operator, held[0], wanted)
    return any(_compares(operator, item, wanted) for item in held)


def _compares(operator: str, held: Json, wanted: Json) -> bool:
    if held is None or wanted is None:
        return operator == "eq" and held is None and wanted in (None, "null")
    if type(held) is dict:
        return operator == "contains" and _passes(operator, list(held.values()), wanted)
    if operator in ("in-folder", "below-folder"):
        folder, path = f"{text_of(wanted)}".rstrip("/") + "/", "/" + (text_of(held) or "").removeprefix("/")
        return path.startswith(folder) and (operator == "below-folder" or "/" not in path.removeprefix(folder))
    if operator in ("contains", "starts", "ends", "ieq", "like"):
        return _text_matches(operator, (text_of(held) or "").casefold(), (text_of(wanted) or "").casefold())
    if type(held) is bool:
        return operator == "eq" and truth_of(wanted) is held
    if operator == "eq" and type(held) is str and type(wanted) is str and not DATE.match(held):
        return held == wanted
    left, right = comparable(held), comparable(wanted)
    if left[0] != right[0]:
        return False
    return bool(_ORDERINGS.get(operator, le)(left, right))


def _text_matches(operator: str, text: str, pattern: str) -> bool:
    parts = re.split(r"[%*]", pattern)
    if len(parts) > 1 or operator == "like":
        return _fits_wildcards(text, parts)
    if operator == "contains":
        return pattern in text
    return {"starts": text.startswith(pattern), "ends": text.endswith(pattern)}.get(operator, text == pattern)


def _fits_wildcards(text: str, parts: list[str]) -> bool:
    if len(parts) == 1:
        return text == parts[0]
    at = len(parts[0])
    for part in parts[1:-1]:
        at = text.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return text.startswith(parts[0]) and text[at:].endswith(parts[-1])


def comparable(value: Json, fold: bool = False) -> tuple[int, Json]:
    """A key that orders any values: numbers and text that spells one, then clocks, then other text."""
    if type(value) is bool or is_number(value):
        return 0, value
    if type(value) is list:
        return comparable(value[0] if value else "", fold)
    if type(value) is not str:
        return 3, 0
    if len(value) <= _LONGEST_SPELLING and (spelled := _number_or_clock(value)):
        return spelled
    return 2, value.casefold() if fold else value


@lru_cache(maxsize=4096)
def _number_or_clock(text: str) -> tuple[int, Json] | None:
    """Cached, since a list compares its query's value with every row."""
    if _NUMBER.fullmatch(text):
        return 0, parsed(text) if text[0] != "0" and text[0] != "-" else Decimal(text)
    if DATE.match(text) and (clock := iso_clock(text if text[10:] else f"{text}T00:00:00")):
        return 1, clock.instant
    return None
