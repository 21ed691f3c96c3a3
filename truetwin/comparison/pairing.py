"""Which item of one answer is which item of the other."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from itertools import filterfalse
from operator import itemgetter
from typing import TypeAlias

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json
from truetwin.values.names import IDENTITY_FIELDS, id_text, is_identifier_field, words_of
from truetwin.values.secrets import REDACTED_MARK
from truetwin.values.tokens import is_token

Pairs: TypeAlias = list[tuple[int, int]]
"""Live index and environment index, in live order."""

_ENV_INDEX = itemgetter(1)
_ID_SHAPE = re.compile(r"[0-9]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Pairing(Frozen, frozen=True):
    pairs: Pairs
    reordered: bool = False


def in_step(count: int) -> Pairs:
    return list(enumerate(range(count)))


def by_position(live: Sequence[Json], env: Sequence[Json]) -> Pairing:
    return Pairing(in_step(min(len(live), len(env))))


def is_reordered(pairs: Pairs) -> bool:
    return len(pairs) > 1 and pairs != sorted(pairs, key=_ENV_INDEX)


def in_any_order(pairs: Pairs) -> Pairing:
    return Pairing(pairs, is_reordered(pairs))


def pair_equal(live: Sequence[Hashable], env: Sequence[Hashable]) -> Pairs:
    """Pair equal keys, and duplicates in order."""
    if live == env:
        return in_step(len(live))
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, key in enumerate(env):
        waiting[key].append(index)
    return [(index, waiting[key].popleft()) for index, key in enumerate(live) if waiting.get(key)]


def with_leftovers(pairs: Pairs, live: Sequence[Json], env: Sequence[Json]) -> Pairing:
    """Pair what is left by position. Only the given pairs count toward order."""
    if len(pairs) == len(live) == len(env):
        return in_any_order(pairs)
    live_left = sorted(set(range(len(live))).difference(index for index, _ in pairs))
    env_left = sorted(set(range(len(env))).difference(index for _, index in pairs))
    return Pairing(sorted([*pairs, *zip(live_left, env_left, strict=False)]), is_reordered(pairs))


def _positions(items: Sequence[Json], field: str) -> dict[str, int] | None:
    """Each item's index by its value of the field, if that is a unique, non-empty string on all of them."""
    positions: dict[str, int] = {}
    for index, item in enumerate(items):
        value = item.get(field) if type(item) is dict else None
        if type(value) is not str or not value or value in positions or REDACTED_MARK in value:
            return None
        positions[value] = index
    return positions


def by_natural_key(
    live: Sequence[Json], env: Sequence[Json], unfit: Callable[[str], bool] | None = None
) -> Pairs | None:
    """The pairs under the key with the most matches, or None if the two sides share no candidate key."""
    if not live or not env or type(live[0]) is not dict:
        return None
    best: Pairs | None = None
    for field in _candidate_keys(tuple(first := live[0])):
        if type(first[field]) is not str:
            continue
        ours = _positions(live, field)
        theirs = ours and _positions(env, field)
        if not ours or not theirs or (unfit and unfit(field)):
            continue
        pairs = [(index, theirs[value]) for value, index in ours.items() if value in theirs]
        if best is None or len(pairs) > len(best):
            best = pairs
            if len(best) == len(live) or len(best) == len(env):
                break
    return best


@lru_cache(maxsize=256)
def _candidate_keys(names: tuple[str, ...]) -> list[str]:
    return sorted(filterfalse(is_identifier_field, names))


def _is_id_key(key: str, entry: dict[str, Json]) -> bool:
    return bool(_ID_SHAPE.fullmatch(key)) or any(id_text(entry.get(field)) == key for field in IDENTITY_FIELDS)


def pair_keys(live: dict[str, Json], env: dict[str, Json]) -> dict[str, str]:
    """The environment's key for each live key, if these are two objects keyed by ids whose values pair."""
    for entry in live.values():
        if type(entry) is not dict:
            return {}
    if not all(type(entry) is dict for entry in env.values()):
        return {}
    pairs = by_natural_key(list(live.values()), list(env.values()))
    if not pairs:
        return {}
    live_keys, env_keys = list(live), list(env)
    keys = {live_keys[ours]: env_keys[theirs] for ours, theirs in pairs}
    id_shaped = all(_is_id_key(key, entry) for side in (live, env) for key, entry in side.items())
    all_pair = len(pairs) == len(live) == len(env)
    if not live.keys().isdisjoint(env):
        return keys if id_shaped and all_pair else {}
    if id_shaped or all(map(is_token, (*live, *env))):
        return keys
    # `owner` against `author`, or `home_town` against `homeTown`, is a changed field and not an id.
    respelled = any(words_of(ours) == words_of(theirs) for ours, theirs in keys.items())
    return keys if all_pair and len(pairs) > 1 and not respelled else {}
