"""What the name of a field or parameter says about its value."""

import difflib
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from truetwin.values.jsonvalue import Json, well_formed
from truetwin.values.vocabulary import CURSOR_WORDS, IDENTITY_FIELDS, NOUNLESS_WORDS, PAGING_NAMES, TIME_WORDS

_TIME_NAME = re.compile(
    rf"(?i:(?:^|[_-])(?:{'|'.join(TIME_WORDS)}))\Z|[a-z0-9](?:{'|'.join(map(str.title, TIME_WORDS))})\Z"
)
_MAX_NUMBER_DIGITS = 39
"""Those of 128 bits, which is the widest that ids are."""
_COMPARED_LENGTH = 200
"""An agent may send a name of any length, and comparing is quadratic."""
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|[0-9]+")


@lru_cache(maxsize=4096)
def is_identifier_field(name: str) -> bool:
    return name in IDENTITY_FIELDS or name.endswith(("_id", "Id", "ID", "_uuid", "Uuid"))


@lru_cache(maxsize=4096)
def is_paging_name(name: str) -> bool:
    """However it is spelled: `_limit`, `$top`, `per-page` and `page[size]` all count items."""
    words = words_of(name)
    if not words or words[-1] in ("id", "ids", "uuid"):
        return False
    is_nested = words[0] in ("page", "paging", "pagination") and len(words) > 1
    return is_nested or "".join(words) in PAGING_NAMES or words[-1] in ("limit", "offset")


@lru_cache(maxsize=4096)
def is_time_field(name: str) -> bool:
    return _TIME_NAME.search(name) is not None


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """`favouriteBook`, `favourite_book` and `favourite[book]` have the same two words."""
    return tuple(word.lower() for word in _WORD.findall(name))


def id_text(value: Json) -> str | None:
    """The text of a value that can be an id (a number or a non-empty string), so that 7 and "7" are one id."""
    if type(value) is str:
        return well_formed(value) or None
    if type(value) is int:
        return str(value)
    if type(value) is float:
        return str(int(value)) if value.is_integer() else repr(value)
    return None


@lru_cache(maxsize=4096)
def singular(word: str) -> str:
    if word.endswith("ies"):
        return word.removesuffix("ies") + "y"
    return word[:-1] if word.endswith("s") and not word.endswith("ss") else word


@lru_cache(maxsize=4096)
def noun_of(name: str) -> str:
    """The kind of thing that a name is about: `bookIds`, `book_id` and `books` all give `book`."""
    words = words_of(name)
    return singular("".join(words[:-1] if len(words) > 1 and words[-1] in ("id", "ids", "uuid", "uuids") else words))


@lru_cache(maxsize=4096)
def noun_of_path(path: str) -> str:
    """The kind of thing that a path is about: its last segment that is no id, without any verb."""
    for segment in reversed(path.split("/")):
        words = [word for word in words_of(segment) if word not in NOUNLESS_WORDS]
        if words and not any(word.isdigit() for word in words):
            return noun_of("_".join(words))
    return ""


def is_number_text(text: str) -> bool:
    return text.isdigit() and text.isascii() and len(text) <= _MAX_NUMBER_DIGITS


@lru_cache(maxsize=4096)
def is_cursor_name(name: str) -> bool:
    """A name under which an application hands out a position or a version, for the client to send back."""
    return not CURSOR_WORDS.isdisjoint(words_of(name))


def nearest_name(name: str, names: Iterable[str]) -> str:
    """For the end of an error: " Did you mean 'title'?", or nothing if there are no names."""
    matches = difflib.get_close_matches(name[:_COMPARED_LENGTH], list(names), 1, 0)
    return "".join(f" Did you mean {near!r}?" for near in matches)


def some(names: Sequence[object], limit: int = 8) -> str:
    """As many as fit a line. JSON has them all."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + more
