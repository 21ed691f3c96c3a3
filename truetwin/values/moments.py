"""Clocks in the rarer spellings. Each is a `Clock` whose separator names its spelling, so that two spellings differ."""

import re
from datetime import date
from functools import lru_cache

from msgspec.structs import replace

from truetwin.values.clocks import (
    CLOCK_LENGTHS,
    ISO_PATTERN,
    MAIL_DATE_PATTERN,
    MAX_EPOCH_DIGITS,
    SECOND,
    Clock,
    any_clock,
    epoch_clock,
    iso_clock,
)
from truetwin.values.jsonvalue import Json
from truetwin.values.names import words_of

DATE_ONLY = "date"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?(?: ?(?P<half>[AP]M))?"
_ZONE = r" ?(?P<zone>Z|[+-]\d\d(?::?\d\d)?)?(?: ?(?P<utc>UTC|GMT))?(?:\[[\w/+-]+\])?"
_SPELLINGS = {
    "year first": rf"(?P<year>\d{{4}})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[T ]{_TIME}{_ZONE}",
    "compact": r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)T?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?P<zone>Z)?",
    "day first": rf"(?P<day>\d\d?)[-./ ](?P<month>[A-Z][a-z]{{2}}|(?<=\.)\d\d)[-./ ](?P<year>\d{{4}}),?[ :]{_TIME}{_ZONE}",
    "month first": rf"(?P<month>[A-Z][a-z]{{2,8}}|\d\d?)\.?[ /](?P<day>\d\d?)(?:, |/)(?P<year>\d{{4}}),? {_TIME}{_ZONE}",
    "year last": rf"[A-Z][a-z]{{2}} (?P<month>[A-Z][a-z]{{2}}) +(?P<day>\d\d?) {_TIME}{_ZONE} (?P<year>\d{{4}})",
    DATE_ONLY: r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
}
_PATTERNS = {name: re.compile(pattern, re.ASCII) for name, pattern in _SPELLINGS.items()}
_FRACTIONAL_EPOCH = re.compile(r"(\d{10})\.(\d{1,9})", re.ASCII)
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_MAX_MEMBERS = 11
"""The parts, a fraction, and a few such as a zone and a weekday. A larger object is an entity."""
_SUBSECONDS = {"nano": 1, "nanosecond": 1, "microsecond": 10**3, "milli": 10**6, "millisecond": 10**6}

CLOCK_IN_TEXT = rf"{ISO_PATTERN}|{MAIL_DATE_PATTERN}|(?<![\d.])\d{{10}}\.\d{{1,9}}(?![\d.])"


def moment_of(value: Json) -> Clock | None:
    """Whatever is spelled like a clock. That alone proves nothing."""
    if type(value) is str:
        return _in_text(value) if len(value) in CLOCK_LENGTHS else None
    if type(value) is dict:
        return _of_parts(value)
    if type(value) is list:
        is_parts = len(value) in (6, 7) and all(type(part) is int for part in value)
        return _of_parts(dict(zip((*_PARTS, "nano"), value, strict=False))) if is_parts else None
    return any_clock(value)


@lru_cache(maxsize=4096)
def _in_text(text: str) -> Clock | None:
    if clock := any_clock(text):
        return clock
    if (found := _FRACTIONAL_EPOCH.fullmatch(text)) and (whole := epoch_clock(int(found[1]))):
        return replace(whole, instant=whole.instant + int(found[2].ljust(9, "0")))
    for spelling, pattern in _PATTERNS.items():
        if found := pattern.fullmatch(text):
            return _of_fields(spelling, found.groupdict(""))
    return None


def _of_fields(spelling: str, fields: dict[str, str]) -> Clock | None:
    month, zone = fields["month"], fields.get("zone") or ("Z" if fields.get("utc") else "")
    if month[:3].lower() in _MONTHS:
        month = str(_MONTHS.index(month[:3].lower()) + 1)
    hour, minute, second = (int(fields.get(name) or 0) for name in _PARTS[3:])
    if half := fields.get("half"):
        hour = hour % 12 + (12 if half == "PM" else 0)
    fraction = f".{fields['fraction']}" if fields.get("fraction") else ""
    day = f"{fields['year']}-{month:0>2}-{fields['day']:0>2}"
    clock = iso_clock(f"{day}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}{'00' if len(zone) == 3 else ''}")
    to_the_minute = "hour" in fields and not fields["second"]
    return clock and replace(clock, separator=f"{spelling}, to the minute" if to_the_minute else spelling)


def _of_parts(value: dict[str, Json]) -> Clock | None:
    """`{"year": 2026, "month": 3, ...}`, or `{"seconds": 1773144000, "nanos": 5}`."""
    if not 1 < len(value) <= _MAX_MEMBERS:
        return None
    parts = {_part_named(name): number for name, number in value.items() if type(number) in (int, str)}
    numbers = {
        name: int(part) for name, part in parts.items() if str(part).isdecimal() and len(str(part)) <= MAX_EPOCH_DIGITS
    }
    fraction = sum(numbers.get(name, 0) * unit for name, unit in _SUBSECONDS.items()) % SECOND
    if len(numbers) == len(value) == 2 and not numbers.keys().isdisjoint(_SUBSECONDS):
        whole = epoch_clock(numbers.get("second", 0))
        return whole and Clock(whole.instant + fraction, "seconds and a fraction", 0, "Z")
    if not numbers.keys() >= set(_PARTS[:5]) or not date.min.year < numbers["year"] < date.max.year:
        return None
    clock = _of_fields("parts", {name: str(numbers.get(name, 0)) for name in _PARTS})
    return clock and replace(clock, instant=clock.instant + fraction)


def is_clock_part(name: str) -> bool:
    """Other members of a clock's object, such as its zone, are data."""
    return _part_named(name) in (*_PARTS, *_SUBSECONDS)


@lru_cache(maxsize=1024)
def _part_named(name: str) -> str:
    """`dayOfMonth`, `epochSecond` and `_nanoseconds` are a day, a second and a nanosecond."""
    named = [word.removesuffix("s") for word in words_of(name) if word not in ("epoch", "since", "value", "of")]
    part = "day" if named == ["day", "month"] else "".join(named)
    return "second" if part == "sec" else part
