"""How much it tells that two values, or two names, match."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

from truetwin.environment.language.primitives import LARGEST_NUMBER, is_number
from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.types.sites import is_minted
from truetwin.values.jsonvalue import Json, fingerprint, is_blank
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT

SAME_NAME_GAIN, SHARED_WORD_GAIN = 3, 1
MIN_EVIDENCE = 4.0
"""In bits: what values must tell before a match with something of another name is taken for more than chance."""
MIN_EXAMPLES = 2
"""Before a value or a rule is sure: one example fits anything."""
MIN_FORMULA_EXAMPLES = 3
"""The same for what is picked from many candidates, as a sum or a condition is."""
_RARE_BITS, _FRACTION_BITS, WORD_BITS = 4, 3, 2
_MAX_WORD_LENGTH = 11
MAX_STATE_WORD = 19
"""Characters of a text that may be one of a fixed set."""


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
        is_whole = abs(value) < LARGEST_NUMBER and value == value // 1
        return min(math.log2(abs(value) + 1), _RARE_BITS) if is_whole else _FRACTION_BITS
    if type(value) is str and value.isdecimal():
        return min(len(value) * 1.5, _RARE_BITS)
    is_word = type(value) is str and value.isalpha() and value.islower() and len(value) <= _MAX_WORD_LENGTH
    return WORD_BITS if is_word else _RARE_BITS


def is_telling(value: Json) -> bool:
    """Whether it could hardly stand in two places by chance."""
    return is_minted(value) or (type(value) is dict and bool(value))


def name_gain(first: str, second: str) -> int:
    ours, theirs = (words_of(name.partition("#")[0]) for name in (first, second))
    if spelling_of(ours) == spelling_of(theirs):
        return SAME_NAME_GAIN
    return SHARED_WORD_GAIN * (not set(map(singular, ours)).isdisjoint(map(singular, theirs)))
