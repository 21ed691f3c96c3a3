"""Durations that follow the clock: an age, a time that is left, an uptime, or the span between two clocks."""

import re
from collections import defaultdict
from itertools import combinations

from truetwin.comparison.extended import words
from truetwin.comparison.extended.clocks import ClockRules
from truetwin.comparison.extended.entities import Spot
from truetwin.comparison.walk import Scene
from truetwin.messages.http import Exchange
from truetwin.values.clocks import SECOND
from truetwin.values.jsonvalue import Json, is_scalar, kind_of
from truetwin.values.moments import moment_of
from truetwin.values.pointers import value_at

MIN_AGES = 3
"""So many different numbers do not all equal the time since a clock by chance, whatever their name."""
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


def _clocks_beside(spot: Spot, answer: Json) -> list[int]:
    """In the value's own object, and in the one around that."""
    objects = [value_at(answer, spot.place[:-depth]) for depth in (1, 2) if len(spot.place) >= depth]
    return _clocks_in(objects)


def _clocks_in(objects: list[Json]) -> list[int]:
    values = (value for found in objects if type(found) is dict for value in found.values() if is_scalar(value))
    return [clock.instant for value in values if (clock := moment_of(value))]


def _units_of(amount: float, spans: list[int], slack: int) -> list[int]:
    """The units in which the amount is one of the spans. A whole number may have been rounded."""
    return [
        unit
        for unit in _UNITS
        if any(abs(abs(amount) * unit - abs(span)) <= slack + unit * amount.is_integer() for span in spans)
    ]


def _units_as_an_age(amount: float, spot: Spot, exchange: Exchange) -> list[int]:
    if exchange.started is None or exchange.response is None:
        return []
    ages = [exchange.started - instant for instant in _clocks_beside(spot, exchange.response.body.value)]
    return _units_of(amount, ages, _LATENCY + (exchange.elapsed or 0))


def _spans_two(amount: float, clocks: list[int]) -> bool:
    return bool(_units_of(amount, [second - first for first, second in combinations(clocks, 2)], _MILLISECOND))


class DurationNames:
    """Finds the names whose numbers follow the clock throughout one recording."""

    def __init__(self) -> None:
        self._ages: defaultdict[str, set[float]] = defaultdict(set)
        self._not_ages: set[str] = set()
        self._readings: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)

    def see(self, spot: Spot, exchange: Exchange) -> None:
        amount = _amount(spot.live)
        if not amount or exchange.started is None:
            return
        if words.names_a_duration(spot.name):
            self._readings[spot.name].append((exchange.started, amount))
        if spot.name not in self._not_ages and _units_as_an_age(amount, spot, exchange):
            self._ages[spot.name].add(amount)
        else:
            self._not_ages.add(spot.name)

    def names(self) -> tuple[str, ...]:
        ages = {name for name, seen in self._ages.items() if len(seen) >= MIN_AGES} - self._not_ages
        return tuple(sorted(ages | {name for name, readings in self._readings.items() if _runs(readings)}))


def _runs(readings: list[tuple[int, float]]) -> bool:
    """Whether each reading is as far from the first as its call is, as those of an uptime are."""
    (start, first), *later = readings
    has_changed = any(amount != first for _, amount in later)
    return has_changed and all(_units_of(amount - first, [at - start], _LATENCY) for at, amount in later)


def are_durations(spot: Spot, scene: Scene, clocks: ClockRules, is_known: bool) -> bool:
    """`is_known` says that the recordings show the name to follow the clock throughout."""
    if type(spot.live) is str and _RECENT.fullmatch(spot.live) and _RECENT.fullmatch(spot.env):
        return "ago" in f"{spot.name} {spot.live} {spot.env}"
    ours, theirs = _amount(spot.live), _amount(spot.env)
    if ours is None or theirs is None or ours * theirs < 0 or not (is_known or words.names_a_duration(spot.name)):
        return False
    beside = _clocks_in([spot.holder.env]) + _clocks_beside(spot, scene.env.body.value)
    if ours and _spans_two(ours, _clocks_beside(spot, scene.live.body.value)) and _spans_two(theirs, beside):
        return True
    if not (units := _units_as_an_age(ours, spot, scene.exchange)):
        return is_known
    ends = (at + sign * int(theirs * unit) for at in beside for unit in units for sign in (1, -1))
    return bool(ours or is_known) and any(map(clocks.is_env_time, ends))
