"""Which known parameter a literal is spelled like."""

import re
import string
from collections import defaultdict
from collections.abc import Set

from truetwin.surface.groups import Slot

_MIN_FIXED_LENGTH = 8
_DIGIT = re.compile(r"[0-9]")
_TO_CLASS = str.maketrans(
    string.digits + string.ascii_lowercase + string.ascii_uppercase, "0" * 10 + "a" * 26 + "A" * 26
)


def _classes(text: str) -> frozenset[str]:
    """Digits, lower case and upper case are a class each, and so is every other character."""
    return frozenset(text.translate(_TO_CLASS))


class Spellings:
    """The parameters that follow one prefix, indexed by how their values are written. Add the earliest first."""

    def __init__(self) -> None:
        self._slots: list[Slot] = []
        self._by_value: dict[str, int] = {}
        self._by_pattern: dict[tuple[int, frozenset[str]], int] = {}
        self._by_fixed_length: defaultdict[int, dict[frozenset[str], int]] = defaultdict(dict)

    def add(self, slot: Slot, values: Set[str]) -> None:
        rank = len(self._slots)
        self._slots.append(slot)
        for value in values:
            self._by_value.setdefault(value, rank)
            self._by_pattern.setdefault((len(value), _classes(value)), rank)
        length, *other_lengths = set(map(len, values))
        if length >= _MIN_FIXED_LENGTH and not other_lengths:
            self._by_fixed_length[length].setdefault(_classes("".join(values)), rank)

    def slot_for(self, literal: str) -> Slot | None:
        """The parameter that observed the literal, else the earliest whose values it resembles."""
        if literal in self._by_value:
            return self._slots[self._by_value[literal]]
        length, classes = len(literal), _classes(literal)
        ranks = [rank for allowed, rank in self._by_fixed_length.get(length, {}).items() if classes <= allowed]
        if _DIGIT.search(literal) and (length, classes) in self._by_pattern:
            ranks.append(self._by_pattern[length, classes])
        return self._slots[min(ranks)] if ranks else None
