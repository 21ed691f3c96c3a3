"""What stands in a recording where a credential was: `REDACTED_password_1`.

It needs no escaping in JSON, a URL or HTML, so it has one spelling however deeply it is nested.
"""

import re
from collections.abc import Iterator, Mapping

from truetwin.values.jsonvalue import Json
from truetwin.values.names import is_number_text, words_of
from truetwin.values.pointers import Place

PREFIX = "REDACTED_"
STAND_IN = re.compile(r"REDACTED_([a-z]+(?:_[a-z]+){0,3})_([0-9]{1,9})")
"""Its groups are the label and the number."""

REFUSED = "refused"
"""How the label starts of a credential that was only sent in refused calls."""
NUMBER_LABEL = "number"
NUMBER_BASE = 999_000_999_000_000
"""A number's stand-in counts on from here, so that it stays a number, and one that a double holds."""
_NUMBER_STAND_IN = re.compile(r"999000999(?<![0-9.]999000999)[0-9]{6}(?![0-9])")
_NUMBERS = range(NUMBER_BASE + 1, NUMBER_BASE + 10**6)
_LABEL_WORDS = 3
MAX_ITEMS_MATCHED = 200
"""In a longer list, items go together by their positions, since matching takes quadratic time."""


def label_of(name: str) -> str:
    """`accessToken` and `X-Access-Token` give `access_token`."""
    words = [word for word in words_of(name) if word.isalpha() and word != "x"]
    return "_".join(words[-_LABEL_WORDS:]) or "secret"


def stand_in(label: str, number: int) -> str:
    return f"{PREFIX}{label}_{number}"


def label_and_number(name: str) -> tuple[str, int]:
    label, _, number = name.removeprefix(PREFIX).rpartition("_")
    return label, int(number)


def is_stand_in(value: Json) -> bool:
    if type(value) is str:
        return STAND_IN.fullmatch(value) is not None
    return type(value) is int and value in _NUMBERS


def stand_ins_in(value: Json) -> list[str]:
    """Those in one scalar. A number's goes by the name `REDACTED_number_1`."""
    if type(value) is str:
        return [found[0] for found in STAND_IN.finditer(value)] if PREFIX in value else []
    return [stand_in(NUMBER_LABEL, value - NUMBER_BASE)] if is_stand_in(value) else []


def stand_ins_in_text(text: str) -> list[str]:
    """Those in a whole message, each once."""
    if not may_hold_a_stand_in(text):
        return []
    numbers = (name for digits in _NUMBER_STAND_IN.findall(text) for name in stand_ins_in(int(digits)))
    return list(dict.fromkeys((*stand_ins_in(text), *numbers)))


def with_numbers(text: str, values: Mapping[str, str]) -> str:
    """With the given digits in the place of each number's stand-in."""

    def digits(found: re.Match[str]) -> str:
        given = "".join(values.get(name, "") for name in stand_ins_in(int(found[0])))
        return given if is_number_text(given) else found[0]

    return _NUMBER_STAND_IN.sub(digits, text)


def may_hold_a_stand_in(text: str) -> bool:
    return PREFIX in text or "999000999" in text


def _counterpart(items: list[Json], index: int, item: Json) -> Json:
    """The item that has most members in common with this one, or else the one at its position."""

    def likeness(at: int) -> tuple[int, bool]:
        other = items[at] if type(items[at]) is dict else {}
        return sum(other.get(name) == value for name, value in item.items() if not stand_ins_in(value)), at == index

    if type(item) is dict and len(items) <= MAX_ITEMS_MATCHED:
        return items[max(range(len(items)), key=likeness)] if items else None
    return items[index] if index < len(items) else None


def opposite_values(live: Json, other: Json, place: Place = ()) -> Iterator[tuple[Place, Json, Json]]:
    """Each scalar of `live` that holds a stand-in, with its place, and what `other` has there."""
    if type(live) is not type(other):
        return
    if type(live) is dict:
        for name, member in live.items():
            yield from opposite_values(member, other.get(name), (*place, name))
    elif type(live) is list:
        for index, item in enumerate(live):
            if may_hold_a_stand_in(repr(item)):
                yield from opposite_values(item, _counterpart(other, index, item), (*place, index))
    elif stand_ins_in(live):
        yield place, live, other


def values_behind(live: str, other: str) -> list[str] | None:
    """What `other` has in the place of each stand-in of `live`, or None if the rest of the two differs."""
    first, *literals = STAND_IN.split(live)[::3]
    if not other.startswith(first):
        return None
    values, at = [], len(first)
    for index, literal in enumerate(literals, 1):
        if index == len(literals):
            end = len(other) - len(literal) if other.endswith(literal) else -1
        else:
            end = other.find(literal, at + 1)
        if end <= at:
            return None
        values.append(other[at:end])
        at = end + len(literal)
    return values
