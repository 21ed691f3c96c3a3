"""Durations that follow the clock: an age, a time that is left, or the span between two clocks of one entity."""

import re
from itertools import combinations

from truetwin.comparison.extended import words
from truetwin.comparison.extended.entities import Spot
from truetwin.comparison.extended.moments import moment_of
from truetwin.messages.http import Exchange
from truetwin.values.clocks import SECOND
from truetwin.values.jsonvalue import Json, is_scalar, kind_of
from truetwin.values.pointers import value_at

_UNITS = (SECOND, SECOND // 1000)
_LATENCY = SECOND // 4
"""Between the start of a call as it was recorded, and the moment at which the server reads its clock."""
_ISO_SECONDS = re.compile(r"PT(\d{1,9}(?:\.\d+)?)S")
_RECENT = re.compile(r"(?:just |right )?now|(?:about |less than )?(?:an?|a few|\d+)\s(?:second|minute|hour)s?(?: ago)?")


def _amount(value: Json) -> float | None:
    if type(value) is str:
        found = _ISO_SECONDS.fullmatch(value)
        return float(found[1]) if found else None
    return float(value) if kind_of(value) == "number" and abs(value) < SECOND**2 else None


def _clocks_in(objects: list[Json]) -> list[int]:
    values = (value for found in objects if type(found) is dict for value in found.values() if is_scalar(value))
    return [clock.instant for value in values if (clock := moment_of(value))]


def _objects_around(spot: Spot, answer: Json) -> list[Json]:
    """The value's own object, and the one around that."""
    return [value_at(answer, spot.place[:-depth]) for depth in (1, 2) if len(spot.place) >= depth]


def _equals(amount: float, spans: list[int], slack: int) -> bool:
    """A whole number may have been rounded."""
    return any(
        abs(abs(amount) * unit - abs(span)) <= slack + (unit if amount.is_integer() else 0)
        for unit in _UNITS
        for span in spans
    )


def follows_the_clock(spot: Spot, exchange: Exchange) -> bool:
    """Whether the live value is the time between its call and a clock beside it."""
    amount = _amount(spot.live)
    if amount is None or exchange.started is None or exchange.response is None:
        return False
    clocks = _clocks_in(_objects_around(spot, exchange.response.body.value))
    return _equals(amount, [exchange.started - instant for instant in clocks], _LATENCY + (exchange.elapsed or 0))


def _spans_two_clocks(amount: float, objects: list[Json]) -> bool:
    spans = [second - first for first, second in combinations(_clocks_in(objects), 2)]
    return _equals(amount, spans, SECOND // 1000)


def are_durations(spot: Spot, exchange: Exchange, env_answer: Json, is_known: bool) -> bool:
    """`is_known` says that the recordings show the name to follow the clock throughout."""
    if type(spot.live) is str and _RECENT.fullmatch(spot.live) and _RECENT.fullmatch(spot.env):
        return "ago" in f"{spot.name} {spot.live} {spot.env}"
    ours, theirs = _amount(spot.live), _amount(spot.env)
    if ours is None or theirs is None or ours * theirs < 0 or not (is_known or words.names_a_duration(spot.name)):
        return False
    assert exchange.response is not None
    if ours and _spans_two_clocks(ours, _objects_around(spot, exchange.response.body.value)):
        around = _objects_around(spot, env_answer) if spot.holder.env is None else [spot.holder.env]
        if _spans_two_clocks(theirs, around):
            return True
    return bool(ours or is_known) and follows_the_clock(spot, exchange)
