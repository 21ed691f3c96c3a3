"""Which item of one answer is which item of the other, and which id is which."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence, Sized
from itertools import chain, filterfalse
from operator import itemgetter
from typing import TypeAlias

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json, loads
from truetwin.values.names import id_text, is_identifier_field, words_of
from truetwin.values.secrets import REDACTED_MARK
from truetwin.values.tokens import is_token, is_uuid
from truetwin.values.vocabulary import IDENTITY_FIELDS

Pairs: TypeAlias = list[tuple[int, int]]
"""Live index and environment index, in live order."""


class Pairing(Frozen, frozen=True):
    pairs: Pairs
    reordered: bool = False
    doubtful: frozenset[int] = frozenset()
    """Live items that were paired for want of better, and so teach no ids."""


def in_step(count: int) -> Pairs:
    return list(enumerate(range(count)))


def by_position(live: Sequence[Json], env: Sequence[Json]) -> Pairing:
    return Pairing(in_step(min(len(live), len(env))))


def is_reordered(pairs: Pairs) -> bool:
    return pairs != sorted(pairs, key=itemgetter(1))


def in_any_order(pairs: Pairs) -> Pairing:
    return Pairing(pairs, is_reordered(pairs))


def pair_equal(live: Sequence[Hashable], env: Sequence[Hashable]) -> Pairs:
    """Pair equal keys, and duplicates in order."""
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, key in enumerate(env):
        waiting[key].append(index)
    return [(index, waiting[key].popleft()) for index, key in enumerate(live) if waiting.get(key)]


def unpaired(pairs: Pairs, live: Sized, env: Sized) -> tuple[list[int], list[int]]:
    """The indexes on each side that no pair has."""
    ours, theirs = {index for index, _ in pairs}, {index for _, index in pairs}
    return sorted(set(range(len(live))) - ours), sorted(set(range(len(env))) - theirs)


def with_leftovers(pairs: Pairs, live: Sized, env: Sized) -> Pairing:
    """Pair what is left by position. Only the given pairs count toward order."""
    return Pairing(sorted([*pairs, *zip(*unpaired(pairs, live, env), strict=False)]), is_reordered(pairs))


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
    live: Sequence[Json], env: Sequence[Json], unfit: Callable[[str], bool] = lambda _: False
) -> Pairs | None:
    """The pairs under the key with the most matches, or None if the two sides share no candidate key."""
    if not live or not env or type(live[0]) is not dict:
        return None
    best: Pairs | None = None
    for field in sorted(filterfalse(is_identifier_field, live[0])):
        ours = _positions(live, field)
        theirs = ours and _positions(env, field)
        if not ours or not theirs or unfit(field):
            continue
        pairs = [(index, theirs[value]) for value, index in ours.items() if value in theirs]
        if best is None or len(pairs) > len(best):
            best = pairs
            if len(best) == len(live) or len(best) == len(env):
                break
    return best


def _is_id_key(key: str, entry: dict[str, Json]) -> bool:
    is_id_shaped = (key.isascii() and key.isdigit()) or is_uuid(key)
    return is_id_shaped or any(id_text(entry.get(field)) == key for field in IDENTITY_FIELDS)


def pair_keys(live: dict[str, Json], env: dict[str, Json]) -> dict[str, str]:
    """The environment's key for each live key, if these are two objects keyed by ids whose values pair."""
    if not all(type(entry) is dict for entry in chain(live.values(), env.values())):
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


class OneToOne:
    """Pairs in which each live id and each environment id appears once. The first pair wins."""

    def __init__(self) -> None:
        self.forward: dict[str, str] = {}
        self.backward: dict[str, str] = {}

    def add(self, live: str, env: str) -> bool:
        """Whether the pair is new and was kept."""
        if live in self.forward or env in self.backward:
            return False
        self.forward[live] = env
        self.backward[env] = live
        return True

    def release(self, live: str, env: str) -> None:
        """Forget whatever either id was paired with."""
        self.backward.pop(self.forward.pop(live, ""), None)
        self.forward.pop(self.backward.pop(env, ""), None)

    def contradicts(self, live: str, env: str) -> bool:
        return self.forward.get(live, env) != env or self.backward.get(env, live) != live


def spelled_like(original: Json, text: str) -> Json:
    """A string stays a string, and a number a number where the new id is one."""
    if type(original) is not str:
        try:
            number = loads(text)
        except ValueError:
            return text
        if type(number) in (int, float):
            return number
    return text
