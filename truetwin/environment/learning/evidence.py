"""How much it tells that two values, or two names, match."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

from truetwin.environment.language.primitives import is_number
from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.types.sites import is_minted
from truetwin.values.jsonvalue import Json, fingerprint, is_blank
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT

SAME_NAME_GAIN, SHARED_WORD_GAIN = 3, 1
MIN_EVIDENCE = 4.0
"""In bits: what values must tell before a match with something of another name is taken for more than chance."""


def evidence(values: Iterable[Json]) -> float:
    """Roughly how unlikely it is, in bits, that something else has these values by chance."""
    by_print = {}
    counts: Counter[Hashable] = Counter()
    for value in values:
        by_print[fingerprint(value)] = value
        counts[fingerprint(value)] += 1
    total = counts.total()
    return sum(count * math.log2(total / count) + rarity(by_print[key]) for key, count in counts.items())


def rarity(value: Json) -> float:
    if value is ABSENT or type(value) is bool or is_blank(value):
        return 0
    if is_number(value):
        return min(math.log2(abs(value) + 1), 4) if value == value // 1 and abs(value) < 10**30 else 3
    if type(value) is str and value.isdecimal():
        return min(len(value) * 1.5, 4)
    return 2 if type(value) is str and value.isalpha() and value.islower() and len(value) < 12 else 4


def is_telling(value: Json) -> bool:
    """Whether it could hardly stand in two places by chance."""
    return is_minted(value) or (type(value) is dict and bool(value))


def name_gain(first: str, second: str) -> int:
    ours, theirs = (words_of(name.partition("#")[0]) for name in (first, second))
    if spelling_of(ours) == spelling_of(theirs):
        return SAME_NAME_GAIN
    return SHARED_WORD_GAIN * (not set(map(singular, ours)).isdisjoint(map(singular, theirs)))
