"""Made-up values, each shaped like a recorded one."""

import re
from datetime import date, timedelta
from random import Random
from uuid import UUID

from truetwin.exploring.patterns import CallPattern, name_at
from truetwin.exploring.safety import is_password
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, is_scalar
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place
from truetwin.values.secrets import is_redacted
from truetwin.values.stand_ins import stand_ins_in
from truetwin.values.tokens import is_uuid

_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"
_SYLLABLES = 4
"""That gives 24 million words, so none is met by chance."""
_MIN_CODE = 4
_MAX_DAYS_BACK = 1000
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.[a-z]+", re.IGNORECASE)
_DAY = re.compile(r"(?:19|20)\d\d-[01]\d-[0-3]\d")
_LINK = re.compile(r"[a-z]+://")
_ENDING = re.compile(r"(?<=\w)(?::[\w.:-]+|\.[a-z]{2,4})\Z")
"""A host after a name, or a file's extension."""


def is_free_text(text: str) -> bool:
    """Whether any other like it would do. A single word may be one of a fixed set."""
    is_prose = " " in text and not text.startswith(("{", "[")) and bool(_LETTERS.search(text))
    return is_prose or is_uuid(text) or bool(_EMAIL.fullmatch(text) or _LINK.match(text) or _DAY.match(text))


def _is_label(name: str, text: str) -> bool:
    last = "".join(words_of(name)[-1:])
    is_named = last in vocabulary.LABELS | vocabulary.PROSE_WORDS and bool(text) and not text.isdecimal()
    return is_named or is_free_text(text)


def _is_key_name(name: str) -> bool:
    return "".join(words_of(name)[-1:]) in (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS)


class Inventor:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._taken: set[str] = set()

    def avoid(self, text: str) -> None:
        """An earlier run with the same seed may have left its words behind."""
        self._taken.update(_LETTERS.findall(text.lower()))

    def members(
        self, pattern: CallPattern, members: dict[Place, Json], may_set_password: bool, with_keys: bool
    ) -> dict[Place, Json]:
        """New names and texts for a write. No credential is ever sent again."""
        fresh: dict[Place, Json] = {}
        for place, value in members.items():
            name, is_key = name_at(place), place in pattern.new_keys and (with_keys or place[0] == "path")
            if place in pattern.keys or not is_scalar(value):
                continue
            if is_password(name) and pattern.effect != "create" and not may_set_password:
                fresh[place] = ABSENT
            elif is_password(name) or is_redacted(value) or stand_ins_in(value):
                fresh[place] = self.password()
            elif type(value) is not str:
                fresh |= {place: self.number()} if is_key else {}
            elif place not in pattern.choices and (is_key or _is_label(name, value)):
                is_slug = pattern.source == "declared" and _is_key_name(name)
                fresh[place] = self.like(value.replace(" ", "-") if is_slug else value)
        return fresh

    def word(self, length: int = 2 * _SYLLABLES) -> str:
        while True:
            syllables = (self._random.choice(_CONSONANTS) + self._random.choice(_VOWELS) for _ in range(_SYLLABLES))
            word = "".join(syllables)[:length]
            if word not in self._taken:
                self._taken.add(word)
                return word

    def number(self) -> int:
        """Of eight digits, so that it fits in 32 bits and reads as no clock."""
        return self._random.randrange(10**7, 10**8)

    def password(self) -> str:
        return f"{self.word().title()}-{self.word()}-{self.number()}"

    def like(self, text: str) -> str:
        """Mail and links lead to domains that are reserved, and reach nobody."""
        if is_uuid(text):
            return str(UUID(int=self._random.getrandbits(128), version=4))
        if day := _DAY.match(text):
            earlier = date(int(day[0][:4]), 1, 1) - timedelta(self._random.randrange(1, _MAX_DAYS_BACK))
            return earlier.isoformat() + text[day.end() :]
        if _EMAIL.fullmatch(text):
            return f"{self.word()}@example.com"
        if _LINK.match(text):
            return f"https://{self.word()}.invalid/"
        ending = _ENDING.search(text)
        words = list(_LETTERS.finditer(text, 0, ending.start() if ending else len(text)))
        digits = sum(map(str.isdecimal, text))
        if (digits > 2 and " " not in text.strip("+0123456789 -")) or (digits and not words):
            return self._other_digits(text)
        if not words:
            return self.word()
        last = words[-1]
        is_code = last[0].isupper() and len(text) < 2 * _SYLLABLES
        word = self.word(max(len(last[0]), _MIN_CODE)) if is_code else self.word()
        word = word.upper() if last[0].isupper() else word.title() if last[0][0].isupper() else word
        return text[: last.start()] + word + text[last.end() :]

    def _other_digits(self, text: str) -> str:
        """The first stays, since it may be a prefix, or must not be a zero."""
        first = next(at for at, char in enumerate(text) if char.isdecimal())
        rest = (self._random.choice("0123456789") if char.isdecimal() else char for char in text[first + 1 :])
        other = text[: first + 1] + "".join(rest)
        return other if other != text else f"{text}{self._random.randrange(10, 100)}"
