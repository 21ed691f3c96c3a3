"""Two strings side by side, cut into the tokens that may differ: clocks, origins and words."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import compress
from operator import ne

from truetwin.messages.base import Frozen
from truetwin.values.clocks import ISO_PATTERN, MAIL_DATE_PATTERN

# The commonest tokens come first, since every alternative that fails costs time.
_TOKEN = re.compile(rf"[^\w-]|https?://[\w.-]+(?::\d+)?|[a-z][\w-]*|{ISO_PATTERN}|{MAIL_DATE_PATTERN}|[\w-]+")
_PIECE = re.compile(r"[^_-]+|.")


class Mismatch(Frozen, frozen=True):
    """A place at which two strings have other tokens."""

    live: str
    env: str
    before: str
    """The live text that leads up to it."""
    after: str
    """The live text that follows it, at least to the next word."""
    from_end: int


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text)


_shared_tokens = lru_cache(maxsize=256)(tokens_of)
"""The id mapper and the differ cut the same links in turn."""


def aligned_tokens(live: str, env: str, also: Collection[int] = ()) -> Iterator[Mismatch] | None:
    """The tokens that differ, and those that `also` counts from the end. None if the strings are not built alike."""
    ours, theirs = _shared_tokens(live), _shared_tokens(env)
    count = len(ours)
    if count != len(theirs):
        return None
    places: Iterable[int] = compress(range(count), map(ne, ours, theirs))
    if also:
        named = (count - it for it in also if 0 < it <= count and (len(ours[-it]) > 1 or ours[-it].isdigit()))
        places = sorted({*places, *named})
    return (
        Mismatch(ours[at], theirs[at], "".join(ours[max(0, at - 24) : at]), "".join(ours[at + 1 : at + 3]), count - at)
        for at in places
    )


def narrowed(found: Mismatch) -> Mismatch:
    """Without the words that both tokens start and end with, as `comment-7` and `comment-9` do."""
    ours, theirs, before, after = _PIECE.findall(found.live), _PIECE.findall(found.env), found.before, found.after
    while len(ours) > 1 and len(theirs) > 1 and ours[0] == theirs[0]:
        before += ours.pop(0)
        theirs.pop(0)
    while len(ours) > 1 and len(theirs) > 1 and ours[-1] == theirs[-1]:
        after = ours.pop() + after
        theirs.pop()
    return Mismatch("".join(ours), "".join(theirs), before, after, found.from_end)
