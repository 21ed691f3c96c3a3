"""Values that an application makes up: the time of a call, and tokens."""

import re
import string
from itertools import pairwise, takewhile

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Fresh, Now, apply, guess
from truetwin.environment.learning.recording.calls import Recorded
from truetwin.values import vocabulary
from truetwin.values.clocks import ISO_PATTERN, SECOND, Clock, ClockFormat, any_clock
from truetwin.values.jsonvalue import Json
from truetwin.values.names import is_time_field, words_of
from truetwin.values.pointers import ABSENT
from truetwin.values.stand_ins import is_stand_in
from truetwin.values.tokens import base64_text, is_uuid

_MAX_SKEW = 3
"""Seconds by which clocks that are the same time from their calls may differ."""
_MAX_TERM = 400 * 24 * 3600
"""Seconds after a call within which a number is taken for a time, whatever its name: a year's term, and some."""
_MIN_RANDOM = 6
"""Characters that differ between tokens."""
_FRACTIONAL_EPOCH = re.compile(r"[0-9]{10}\.[0-9]{1,9}")
_GLOBAL_ID = re.compile(r"(.*\w[:/])[0-9]+")
_ALPHABETS = (string.digits, "0123456789abcdef", "0123456789ABCDEF")
_CLASSES = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
_TOKEN_WORDS = frozenset({*vocabulary.OWN_KEYS, *vocabulary.VERSION_WORDS, "token", "key", "secret", "hash", "code"})
_MAX_LENGTH_GAP = 2
"""Between tokens of one shape."""
_MIN_CHANGES = 0.3
"""Of neighbouring characters, between digits, small letters and capitals. Words change far less often."""
_MIN_LONE_TOKEN = 16
"""Characters, where neither a name nor a second example says that a text is random."""


def now_like(name: str, examples: list[tuple[Recorded, Json]]) -> Expression | None:
    """The time of the call, or a fixed time from it, spelled as these are."""
    if examples and all(type(value) is str and _FRACTIONAL_EPOCH.fullmatch(value) for _, value in examples):
        as_number = now_like(name, [(call, float(value)) for call, value in examples])
        return as_number and apply("text", as_number)
    clocks = [clock for _, value in examples if value is not ABSENT and (clock := any_clock(value))]
    if len(clocks) < len(examples):
        return None
    first = examples[0][1]
    now = Now(_format(clocks, is_fraction=type(first) is not int and type(first) is not str))
    spelled: Expression = apply("text", now) if type(first) is str and not clocks[0].separator else now
    pairs = [(call, clock) for (call, _), clock in zip(examples, clocks, strict=True)]
    if all(call.happened_at(clock) for call, clock in pairs):
        return spelled
    if any(value in call.sent.values() for call, value in examples):
        return None
    if any(call.exchange.started is None for call, _ in pairs):
        return spelled if clocks[0].separator or is_time_field(name) else None
    offsets = [round((clock.instant - (call.exchange.started or 0)) / SECOND) for call, clock in pairs]
    is_stamp = not (vocabulary.CREATION_WORDS | vocabulary.CHANGE_WORDS).isdisjoint(words_of(name))
    is_near = abs(offsets[0]) <= _MAX_SKEW
    is_later = (
        offsets[0] > 0
        and (clocks[0].separator != "" or is_time_field(name) or offsets[0] < _MAX_TERM)
        and clocks[0].instant % (60 * SECOND)
    )
    is_shown = len({clock.instant for clock in clocks}) > 1 or (is_near and is_stamp) or bool(is_later)
    if max(offsets) - min(offsets) > _MAX_SKEW or not is_shown:
        return None
    moved = Now(now.format, 0 if is_near else offsets[0])
    return guess(moved if spelled is now else apply("text", moved), len(examples) == 1)


def _format(clocks: list[Clock], is_fraction: bool = False) -> ClockFormat:
    widest = max(clocks, key=lambda clock: clock.digits)
    separator = "." if is_fraction and not widest.digits else widest.separator
    return ClockFormat(separator.replace("D", ","), widest.digits, widest.zone)


def clock_in(texts: list[str], calls: list[Recorded]) -> tuple[list[str], Expression] | None:
    """The time of each call as it stands within its text."""
    spelled, clocks = [], []
    for text, call in zip(texts, calls, strict=True):
        found = ((part, any_clock(part)) for part in re.findall(rf"{ISO_PATTERN}|\d{{10,19}}", text))
        part, clock = next(((part, clock) for part, clock in found if clock and call.happened_at(clock)), ("", None))
        if clock is None:
            return None
        spelled.append(part)
        clocks.append(clock)
    return spelled, Now(_format(clocks))


def fresh_like(name: str, values: list[Json], siblings: list[Json] | None = None) -> Expression | None:
    """A new token of the shape that these have, if they seem to be random."""
    if not all(type(value) is str for value in values) or len(set(values)) < len(values) or any_clock(values[0]):
        return None
    if all(map(is_stand_in, values)):
        return apply("text", values[0].rstrip(string.digits), Fresh(string.digits[1:], _MIN_RANDOM))
    if all(map(is_uuid, values)):
        return Fresh()
    numbered = [_GLOBAL_ID.fullmatch(base64_text(value) or "") for value in values]
    if all(numbered) and len(stems := {found[1] for found in numbered if found}) == 1:
        return apply("base64", apply("text", stems.pop(), Fresh(string.digits[1:], _MIN_RANDOM)))
    others = [
        value for value in siblings or () if type(value) is str and abs(len(value) - len(values[0])) <= _MAX_LENGTH_GAP
    ]
    texts = list(dict.fromkeys([*values, *others]))
    if pieces := _pieces(name, texts):
        return guess(apply("text", *pieces), not _is_named(name))
    if len(texts) > 1:
        prefix, suffix = _shared_start(texts), _shared_start([text[::-1] for text in texts])[::-1]
    else:
        prefix, suffix = texts[0], ""
    # What two tokens share by chance, or because it counts the time, is no part of their shape.
    prefix = re.sub(r"[A-Za-z0-9]+$", "", prefix.rstrip('"') if len(texts) == 1 else prefix)
    suffix = re.sub(r"^[A-Za-z0-9]+", "", suffix) if len(texts) > 1 else '"' * texts[0].endswith('"')
    middles = [text[len(prefix) : len(text) - len(suffix)] for text in texts]
    if all(map(is_uuid, middles)):
        return apply("text", prefix, Fresh(), suffix)
    if not _seem_random(name, middles):
        return None
    fresh, is_named = _fresh(middles), _is_named(name)
    return guess(apply("text", prefix, fresh, suffix) if prefix or suffix else fresh, not is_named)


def random_ending(texts: list[str]) -> Expression | None:
    """What is added to a name to keep it apart from an earlier one of the same name."""
    is_alike = len(set(map(len, texts))) == 1 and len(set(texts)) == len(texts) and "".join(texts).isalnum()
    return _fresh(texts) if is_alike and _seem_random("id", texts) else None


def _shared_start(texts: list[str]) -> str:
    return "".join(letters[0] for letters in takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False)))


def _is_named(name: str) -> bool:
    return not _TOKEN_WORDS.isdisjoint(words_of(name)[-1:])


def _fresh(texts: list[str]) -> Fresh:
    used = set("".join(texts))
    alphabet = next(
        (letters for letters in _ALPHABETS if used <= set(letters)),
        "".join(letters for letters in _CLASSES if used & set(letters)),
    )
    return Fresh(alphabet, len(texts[0]))


def _pieces(name: str, texts: list[str]) -> list[str | Fresh] | None:
    """Tokens with the same marks between their parts, as `2-9f3a…` and `1-c07e…`. A short part stays as the first's."""
    parts = [re.split(r"([^A-Za-z0-9]+)", text) for text in texts]
    if (
        len(parts[0]) == 1
        or any(other[1::2] != parts[0][1::2] for other in parts)
        or any(is_uuid(text[-36:]) for text in texts)
    ):
        return None
    columns = [list(column) for column in zip(*parts, strict=True)]
    is_random = [len(set(column)) == len(texts) and _seem_random(name, column) for column in columns]
    return (
        [_fresh(column) if random else column[0] for column, random in zip(columns, is_random, strict=True)]
        if any(is_random)
        else None
    )


def _seem_random(name: str, texts: list[str]) -> bool:
    if not all(len(text) >= _MIN_RANDOM and re.fullmatch(r"[\w+/=.-]+", text, re.ASCII) for text in texts):
        return False
    joined = "".join(texts)
    changes = sum(_class_of(a) != _class_of(b) for a, b in pairwise(joined)) / len(joined)
    is_named = _is_named(name)
    return (changes > _MIN_CHANGES and (is_named or len(texts) > 1 or len(joined) >= _MIN_LONE_TOKEN)) or (
        is_named and len(texts) > 1 and len(set(map(len, texts))) == 1
    )


def _class_of(character: str) -> int:
    return next((index for index, letters in enumerate(_CLASSES) if character in letters), -1)
