"""Clock values: recognising one, its format, and the instant that it names."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import NamedTuple

import msgspec

from truetwin.values.jsonvalue import Json
from truetwin.values.names import is_time_field

SECOND = 10**9
"""Instants are whole nanoseconds since the epoch."""

_ISO = re.compile(r"(\d\d\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:?\d\d)?", re.ASCII)
ISO_PATTERN = r"\d\d\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
MAIL_DATE_PATTERN = r"(?:[A-Z][a-z]{2}, {1,2})?\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d (?:GMT|UTC?|[+-]\d{4})"
_MAIL_DATE = re.compile(MAIL_DATE_PATTERN)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DATE = re.compile(r"\d{4}-\d\d-\d\d")
CLOCK_LENGTHS = range(10, 65)
"""From a date, or an epoch in seconds, to the longest spelling with a zone's name."""
_EPOCH_SECONDS = range(10**9, 10**10)
"""From 2001 to 2286. Other numbers are far more often counts or ids."""
MAX_EPOCH_DIGITS = 19
"""Those of nanoseconds."""


class Clock(msgspec.Struct, frozen=True, gc=False):
    """An instant and how it was spelled. A clock with no zone is read as UTC."""

    instant: int
    separator: str
    """`T` or a space; empty for an epoch number."""
    digits: int
    """Fraction digits; for an epoch number, 0 for seconds and 3 for milliseconds."""
    zone: str

    def is_spelled_like(self, other: "Clock | ClockFormat", any_width: bool = False) -> bool:
        """All offsets are one kind of zone."""
        return (
            self.separator == other.separator
            and (any_width or self.digits == other.digits)
            and (self.zone == other.zone or (len(self.zone) > 1 and len(other.zone) > 1))
        )


class ClockFormat(NamedTuple):
    """How to spell any instant as one field spells its own."""

    separator: str
    digits: int
    zone: str
    trimmed: bool = False
    """Whether trailing zeros of the fraction are dropped, so that `digits` is only the most."""

    @classmethod
    def of(cls, clock: Clock) -> "ClockFormat":
        return cls(clock.separator, clock.digits, clock.zone)

    def fits(self, clock: Clock) -> bool:
        return clock.is_spelled_like(self, any_width=self.trimmed)

    def spell(self, instant: int) -> str | int:
        if not self.separator:
            return int(instant // 10 ** (9 - self.digits))
        fraction = f"{instant % SECOND:09}"[: self.digits]
        fraction = fraction.rstrip("0") if self.trimmed else fraction
        time = local_time(instant, self.zone).replace(tzinfo=None).isoformat(self.separator, "seconds")
        return f"{time}{'.' if fraction else ''}{fraction}{self.zone}"


@lru_cache(maxsize=512)
def local_time(instant: int, zone: str) -> datetime:
    """To the second, in a zone as ISO 8601 spells it. The instant itself may lie outside the years 1 to 9999."""
    epoch = EPOCH.astimezone(datetime.strptime(zone or "Z", "%z").tzinfo)
    return epoch + timedelta(seconds=instant // SECOND)


def same_instant(first: Clock, second: Clock) -> bool:
    """At the coarser of the two precisions, whether it was reached by cutting or by rounding."""
    return bool(abs(first.instant - second.instant) < 10 ** (9 - min(first.digits, second.digits)))


@lru_cache(maxsize=512)
def iso_clock(text: str) -> Clock | None:
    parts = _ISO.fullmatch(text)
    if not parts:
        return None
    second, fraction, zone = parts.groups("")
    try:
        since = datetime.fromisoformat(second + (zone or "Z")) - EPOCH
    except ValueError:
        return None
    return Clock(since // timedelta(seconds=1) * SECOND + int(fraction.ljust(9, "0")), second[10], len(fraction), zone)


def epoch_clock(number: int, finer: bool = False) -> Clock | None:
    """Seconds or milliseconds; with `finer`, microseconds and nanoseconds too."""
    if number < _EPOCH_SECONDS.start:
        return None
    precisions = (0, 3, 6, 9) if finer else (0, 3)
    for digits in precisions:
        if number // 10**digits in _EPOCH_SECONDS:
            return Clock(number * 10 ** (9 - digits), "", digits, "")
    return None


def clock_of(value: Json, field: str) -> Clock | None:
    """An ISO 8601 string under any name, or a whole epoch number under a time-named field."""
    if type(value) is str:
        return iso_clock(value)
    whole = type(value) is int or (type(value) is float and value.is_integer())
    return epoch_clock(int(value)) if whole and is_time_field(field) else None


def mail_clock(text: str) -> Clock | None:
    """An HTTP or RFC 2822 date. Its separator is the comma after the weekday, or else `D`."""
    if not _MAIL_DATE.fullmatch(text):
        return None
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(seconds=1)
    return Clock(seconds * SECOND, "," if "," in text else "D", 0, "+0000" if text[-1].isdigit() else "Z")


def any_clock(value: Json) -> Clock | None:
    """Whatever is spelled like a clock. That alone proves nothing."""
    if type(value) is str:
        if len(value) not in CLOCK_LENGTHS:
            return None
        if value[4] == "-":
            return iso_clock(value)
        is_epoch = value.isascii() and value.isdigit() and len(value) <= MAX_EPOCH_DIGITS
        return epoch_clock(int(value), True) if is_epoch else mail_clock(value)
    if type(value) is int:
        return epoch_clock(value, True)
    if type(value) not in (float, Decimal) or not 0 < value < 10**MAX_EPOCH_DIGITS:
        return None
    whole = epoch_clock(int(value), True)
    return whole and Clock(whole.instant + int(value % 1 * 10 ** (9 - whole.digits)), "", whole.digits, "")


def is_padded(clock: Clock) -> bool:
    return bool(clock.separator and clock.digits and clock.instant // 10 ** (9 - clock.digits) % 10 == 0)
