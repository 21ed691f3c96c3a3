"""Durations that follow the clock: an age, a time that is left, an uptime, or the span between two clocks."""

import re
from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from truetwin.comparison.context import Sides
from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.entities import Leaf
from truetwin.comparison.extended.rules.clocks import ClockRules
from truetwin.messages.http import Exchange
from truetwin.values.clocks import SECOND
from truetwin.values.jsonvalue import Json, is_scalar, kind_of
from truetwin.values.moments import moment_of
from truetwin.values.pointers import value_at

MIN_AGES = 3
"""So many different numbers do not all equal the time since a clock by chance, whatever their name, unless one age fits
them all: years that are close together are, in milliseconds, the age of what was made two seconds ago."""
_MIN_SLACKS = 4
_MILLISECOND = SECOND // 1000
_UNITS = (SECOND, _MILLISECOND)
_LATENCY = SECOND // 4
"""Between the start of a call as it was recorded, and the moment at which the server reads its clock."""
_ISO_SECONDS = re.compile(r"PT(\d{1,9}(?:\.\d+)?)S")
_RECENT = re.compile(r"(?:just |right )?now|(?:about |less than )?(?:an?|a few|\d+)\s(?:second|minute|hour)s?(?: ago)?")


def _amount(value: Json) -> float | None:
    if type(value) is str:
        found = _ISO_SECONDS.fullmatch(value)
        return float(found[1]) if found else None
    return float(value) if kind_of(value) == "number" and abs(value) < SECOND**2 else None


def _clocks_beside(leaf: Leaf, answer: Json) -> list[int]:
    """In the value's own object, and in the one around that."""
    objects = [value_at(answer, leaf.place[:-depth]) for depth in (1, 2) if len(leaf.place) >= depth]
    return _clocks_in(objects)


def _clocks_in(objects: list[Json]) -> list[int]:
    values = (value for found in objects if type(found) is dict for value in found.values() if is_scalar(value))
    return [clock.instant for value in values if (clock := moment_of(value))]


class _Fit(NamedTuple):
    unit: int
    length: float
    error: int

    @property
    def is_telling(self) -> bool:
        """Well above the slack. Any small number is, in milliseconds, the age of what was just made."""
        return self.length >= _MIN_SLACKS * self.error


def _fits(amount: float, spans: list[int], slack: int) -> list[_Fit]:
    """The units in which the amount is one of the spans. A whole number may have been rounded."""
    fits = []
    for unit in _UNITS:
        length, error = abs(amount) * unit, slack + unit * amount.is_integer()
        if any(abs(length - abs(span)) <= error for span in spans):
            fits.append(_Fit(unit, length, error))
    return fits


def _fits_as_an_age(amount: float, leaf: Leaf, exchange: Exchange) -> list[_Fit]:
    if exchange.started is None or exchange.response is None:
        return []
    ages = [exchange.started - instant for instant in _clocks_beside(leaf, exchange.response.body.value)]
    return _fits(amount, ages, _LATENCY + (exchange.elapsed or 0))


def _fits_as_a_span(amount: float, clocks: list[int]) -> list[_Fit]:
    return _fits(amount, [second - first for first, second in combinations(clocks, 2)], _MILLISECOND)


class DurationNames:
    """Finds the names whose numbers follow the clock throughout one recording."""

    def __init__(self) -> None:
        self._ages: defaultdict[str, dict[float, _Fit]] = defaultdict(dict)
        self._not_ages: set[str] = set()
        self._readings: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)

    def see(self, leaf: Leaf, exchange: Exchange) -> None:
        amount = _amount(leaf.live)
        if not amount or exchange.started is None:
            return
        if words.names_a_duration(leaf.name):
            self._readings[leaf.name].append((exchange.started, amount))
        fits = [] if leaf.name in self._not_ages else _fits_as_an_age(amount, leaf, exchange)
        if not fits:
            self._not_ages.add(leaf.name)
        elif telling := [fit for fit in fits if fit.is_telling]:
            self._ages[leaf.name].setdefault(amount, telling[0])

    def names(self) -> tuple[str, ...]:
        ages = {name for name, seen in self._ages.items() if _vary([*seen.values()]) or words.names_a_duration(name)}
        running = {name for name, readings in self._readings.items() if _runs(readings)}
        return tuple(sorted((ages - self._not_ages) | running))


def _vary(ages: list[_Fit]) -> bool:
    """Whether there are enough of them, and no one age is within the error of each."""
    are_apart = max(age.length - age.error for age in ages) > min(age.length + age.error for age in ages)
    return len(ages) >= MIN_AGES and are_apart


def _runs(readings: list[tuple[int, float]]) -> bool:
    """Whether each reading is as far from the first as its call is, as those of an uptime are."""
    (start, first), (end, last) = readings[0], readings[-1]
    is_one_a_call = len(dict(readings)) == len(set(readings))
    keeps_pace = all(_fits(amount - first, [at - start], _LATENCY) for at, amount in readings)
    return end - start >= SECOND and last > first and is_one_a_call and keeps_pace


def are_durations(leaf: Leaf, sides: Sides, clocks: ClockRules, is_known: bool) -> bool:
    """`is_known` says that the recordings show the name to follow the clock throughout."""
    if type(leaf.live) is str and _RECENT.fullmatch(leaf.live) and _RECENT.fullmatch(leaf.env):
        return "ago" in f"{leaf.name} {leaf.live} {leaf.env}"
    ours, theirs = _amount(leaf.live), _amount(leaf.env)
    if ours is None or theirs is None or ours * theirs < 0 or not (is_known or words.names_a_duration(leaf.name)):
        return False
    beside = _clocks_in([leaf.holder.env]) + _clocks_beside(leaf, sides.env.body.value)
    as_a_span = _fits_as_a_span(ours, _clocks_beside(leaf, sides.live.body.value))
    if any(fit.is_telling or not ours.is_integer() for fit in as_a_span) and _fits_as_a_span(theirs, beside):
        return True
    fits = _fits_as_an_age(ours, leaf, sides.exchange)
    if not fits:
        return is_known
    units = [fit.unit for fit in fits if fit.is_telling or is_known or not ours.is_integer()]
    ends = (at + sign * int(theirs * unit) for at in beside for unit in units for sign in (1, -1))
    return any(map(clocks.is_env_time, ends))
