"""What the spelling of a string shows: that a generator made it or its like, or that it wraps a type and a key."""

import base64
import binascii
import re
import zlib
from functools import lru_cache
from typing import NamedTuple

from truetwin.values.jsonvalue import well_formed
from truetwin.values.names import is_number_text, noun_of
from truetwin.values.tokens import is_uuid

MIN_RANDOM_LENGTH = 6
"""The shortest random tail in common use."""
SURELY_RANDOM_LENGTH = 16
"""From here on a shape is evidence enough. Shorter ones are also those of colours, codes and part numbers."""
MIN_PREFIXED_LENGTH = 12
"""The same for the tail of `cus_...`, whose prefix is evidence too."""
_MAX_READABLE_SHARE = 0.5
"""Of a random string, the share that spells syllables by chance is seldom higher."""
_ULID_LENGTH = 26
_MIN_VOWEL_SHARE = 0.25
"""Most words have one vowel in four letters or more, and random letters fewer."""
_MIN_KEY_LENGTH = 4
"""A shorter key that is no number is as likely an abbreviation."""
_MIN_CHANGED_SHARE = 0.125
"""Ids that start with the time share their head. Two strings that share more than this are one with a slip in it."""

LINK_QUERY = re.compile(r"\?([^\s>#]+)")
_WORD = re.compile(rf"[\w-]{{{MIN_RANDOM_LENGTH},}}", re.ASCII)
_LETTERS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CONSONANTS = re.compile(r"[^aeiouy]{5}|^[^aeiouy]{4}")
_PREFIX = re.compile(r"(?:[a-z]{2,10}_)+(?=.{6})")
_HEX = re.compile(r"[0-9a-fA-F-]+")
_BASE64 = re.compile(r"[\w+/-]{8,}={0,2}", re.ASCII)
_EPOCH_INSIDE = re.compile(r"(?<!\d)1\d{9}(?:\d{3})?(?!\d)")
_SHORT_CODE = re.compile(r"[A-Z0-9]{5,15}|(?=.*\d)[a-z0-9]{5,15}")
_DIGITS = re.compile(r"\d+")
_URI = re.compile(r"gid://[\w.-]+/(?P<type>[\w:]+)/(?P<key>[\w-]+)", re.ASCII)
_ENCODED_FORMS = (
    _URI,
    re.compile(r"(?P<type>[A-Za-z]\w*):(?P<key>[\w-]+)", re.ASCII),
    re.compile(r"\d+:(?P<type>[A-Za-z]+)(?P<key>\d+)", re.ASCII),
    re.compile(r'\["(?P<type>\w+)", ?"?(?P<key>[\w-]+)"?\]', re.ASCII),
)


def digest_of(text: str) -> str:
    """Stands for a value in a survey, which only asks whether two recordings show the same one."""
    return f"{zlib.crc32(well_formed(text).encode()):08x}"


def differ_only_in_numbers(live: str, env: str) -> bool:
    return _DIGITS.sub("0", live) == _DIGITS.sub("0", env)


def _differ_mostly(live: str, env: str) -> bool:
    return sum(map(str.__ne__, live, env)) > len(live) / 2


def _is_readable(word: str) -> bool:
    vowels = sum(map(word.count, "aeiouy"))
    return len(word) > 2 and vowels >= _MIN_VOWEL_SHARE * len(word) and not _CONSONANTS.search(word)


@lru_cache(maxsize=4096)
def _readable_share(text: str) -> float:
    readable = sum(len(word) for word in _LETTERS.findall(text) if _is_readable(word.lower()))
    return readable / max(1, sum(map(str.isalnum, text)))


def is_random(text: str) -> bool:
    """Long enough, with letters, and spelling few syllables."""
    if len(text) < MIN_RANDOM_LENGTH or not text.isascii() or " " in text or not _LETTERS.search(text):
        return False
    return is_uuid(text) or _readable_share(text) <= _MAX_READABLE_SHARE


def _is_plain_words(text: str) -> bool:
    """Syllables only, in one case or as a title."""
    return _readable_share(text) == 1 and (text.islower() or text.isupper() or text.istitle())


def random_words(text: str) -> list[str]:
    return list(filter(_ends_at_random, _WORD.findall(text)))


@lru_cache(maxsize=4096)
def _ends_at_random(word: str) -> bool:
    return is_random(word) or is_random(re.split("[_-]", word)[-1])


def may_be_a_hash(text: str) -> bool:
    return not is_uuid(text) and not prefix_of(text)


def is_a_code(text: str) -> bool:
    """Capitals and digits, as on an account, a vehicle or a parcel. Of the minted shapes, only a ULID is spelled so."""
    return text.isupper() and not is_uuid(text) and len(text) != _ULID_LENGTH


def is_a_short_code(text: str) -> bool:
    """Such as a booking's `X7K2Q`. It may as well be a name, so only its use can show that it was minted."""
    return _SHORT_CODE.fullmatch(text) is not None and not text.isdigit()


def are_short_codes_alike(live: str, env: str) -> bool:
    if len(live) != len(env) or not (is_a_short_code(live) or is_a_short_code(env)):
        return False
    is_one_alphabet = _SHORT_CODE.fullmatch(live) and _SHORT_CODE.fullmatch(env)
    return bool(is_one_alphabet) and _differ_mostly(live, env)


def prefix_of(text: str) -> str:
    found = _PREFIX.match(text)
    return found[0] if found else ""


def are_random_alike(live: str, env: str) -> bool:
    """Two draws from one alphabet, of one length."""
    if is_uuid(live) or is_uuid(env):
        return is_uuid(live) and is_uuid(env)
    if len(live) != len(env) or not (is_random(live) or is_random(env)) or " " in live + env:
        return False
    if _is_plain_words(live) or _is_plain_words(env) or _have_other_prefixes(live, env):
        return False
    if len(live) >= SURELY_RANDOM_LENGTH and _alphabet_of(live) != _alphabet_of(env):
        return False
    return sum(map(str.__ne__, live, env)) >= max(2, _MIN_CHANGED_SHARE * len(live))


def are_tails_alike(live: str, env: str) -> bool:
    """For the short end of an id, which too often spells a syllable by chance: one has capitals inside it."""
    if len(live) != len(env) or len(live) < MIN_RANDOM_LENGTH or not (live + env).isalnum():
        return False
    is_mixed = any(not (side.islower() or side.isupper() or side.istitle()) for side in (live, env))
    return is_mixed and min(_readable_share(live), _readable_share(env)) < 1 and _differ_mostly(live, env)


def are_stamped_alike(live: str, env: str) -> bool:
    """Two ids that are built alike around an epoch, such as `m1773144000123.7`."""
    stamps = [_EPOCH_INSIDE.findall(side) for side in (live, env)]
    return all(stamps) and stamps[0] != stamps[1] and differ_only_in_numbers(live, env) and not live.isdecimal()


def _have_other_prefixes(live: str, env: str) -> bool:
    ours, theirs = prefix_of(live), prefix_of(env)
    return bool(ours and theirs) and ours != theirs


def _alphabet_of(text: str) -> tuple[bool, bool, bool]:
    return _HEX.fullmatch(text) is not None, text == text.lower(), text == text.upper()


def are_keys_alike(live: str, env: str) -> bool:
    """For two entities' own keys, whose place is evidence already: `ORD-7` and `ORD-12`, or `a3f1` and `907c`."""
    if differ_only_in_numbers(live, env):
        return True
    if is_uuid(live) or is_uuid(env) or _have_other_prefixes(live, env) or " " in live + env:
        return is_uuid(live) and is_uuid(env)
    if len(live) < MIN_RANDOM_LENGTH:
        return len(live) == len(env) >= _MIN_KEY_LENGTH and bool(
            _HEX.fullmatch(live + env) or _DIGITS.search(live + env)
        )
    # A number in base 36 or 62 that is not padded is sometimes a character shorter.
    if abs(len(live) - len(env)) > 1 or live.startswith(env) or env.startswith(live):
        return False
    tails = [side.removeprefix(prefix_of(side)) for side in (live, env)]
    may_be_a_word = any(len(tail) < MIN_PREFIXED_LENGTH and _is_plain_words(tail) for tail in tails)
    return are_tails_alike(*tails) or (any(map(is_random, tails)) and not may_be_a_word)


def decoded_text(text: str) -> str | None:
    """The text that a value holds in base64, as the ids and cursors of GraphQL do."""
    if not _BASE64.fullmatch(text):
        return None
    try:
        decoded = base64.urlsafe_b64decode(text.rstrip("=") + "==").decode()
    except (binascii.Error, UnicodeError):
        return None
    return decoded if "".join(decoded.split()).isprintable() and len(decoded) >= len(text) // 2 else None


class GlobalId(NamedTuple):
    """`gid://shop/Book/7`, or base64 of that, of `Book:7` or of `["books",7]`."""

    noun: str
    key: str
    frame: tuple[str, str]
    """The text before and after the key."""
    is_encoded: bool

    def is_built_like(self, other: "GlobalId") -> bool:
        return self.frame == other.frame and self.is_encoded == other.is_encoded

    def with_key(self, key: str) -> str:
        text = key.join(self.frame)
        return base64.b64encode(text.encode()).decode() if self.is_encoded else text


@lru_cache(maxsize=4096)
def global_id_of(text: str) -> GlobalId | None:
    decoded = decoded_text(text)
    plain, forms = (decoded, _ENCODED_FORMS) if decoded else (text, (_URI,))
    for form in forms:
        found = form.fullmatch(plain)
        if found and (is_number_text(found["key"]) or is_random(found["key"])):
            frame = plain[: found.start("key")], plain[found.end("key") :]
            return GlobalId(noun_of_type(found["type"]), found["key"], frame, bool(decoded))
    return None


def noun_of_type(name: str) -> str:
    """`Book`, `books`, `BookNode` and `Shop::Book` all give `book`."""
    return noun_of(name.rpartition(":")[2].removesuffix("Node") or name)
