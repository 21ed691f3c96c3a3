"""Pairing the items of two lists of objects: by natural key, by known ids, by the values that both hold, by position."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from truetwin.comparison.extended.shapes import MIN_PREFIXED_LENGTH, random_words
from truetwin.comparison.extended.words import names_an_id
from truetwin.comparison.pairing import Pairs, by_natural_key, is_reordered, pair_equal
from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json, fingerprint
from truetwin.values.pointers import Place, leaves


class ItemPairs(Frozen, frozen=True):
    pairs: Pairs
    reordered: bool
    doubtful: set[int]
    """Live items that were paired for want of better, and so teach no ids."""


def pair_in_place(live: Sequence[Hashable], env: Sequence[Hashable]) -> Pairs:
    """Pair equal keys. Duplicates keep their places where that loses no pair, so a change shows where it is."""
    pairs = pair_equal(live, env)
    if live == env:
        return pairs
    kept = [(index, index) for index, (ours, theirs) in enumerate(zip(live, env, strict=False)) if ours == theirs]
    return kept if len(kept) == len(pairs) else pairs


def _is_minted(value: Json) -> bool:
    return type(value) is str and any(len(word) >= MIN_PREFIXED_LENGTH for word in random_words(value))


def _facts(item: Json, is_unfit: Callable[[Place, Json], bool]) -> dict[Place, Hashable]:
    return {
        place: fingerprint(value)
        for place, value in leaves(item)
        if not (place and names_an_id(str(place[-1]))) and not is_unfit(place, value) and not _is_minted(value)
    }


def _by_shared_values(live: Sequence[dict[Place, Hashable]], env: Sequence[dict[Place, Hashable]]) -> Pairs:
    """The key is every place at which the shorter list's values all occur in the longer one's."""
    columns: defaultdict[Place, tuple[Counter[Hashable], Counter[Hashable]]] = defaultdict(
        lambda: (Counter(), Counter())
    )
    for side, items in enumerate(sorted((live, env), key=len)):
        for item in items:
            for place, value in item.items():
                columns[place][side][value] += 1
    key = [
        place
        for place, (fewer, more) in columns.items()
        if fewer and fewer <= more and (len(live) != len(env) or fewer == more)
    ]
    return pair_equal(*([tuple(map(item.get, key)) for item in items] for items in (live, env))) if key else []


def _resemble(live: dict[Place, Hashable], env: dict[Place, Hashable]) -> bool:
    texts = [place for place, value in live.items() if type(value) is str]
    return 2 * sum(live[place] == env.get(place) for place in texts) >= len(texts)


def pair_objects(
    live: Sequence[Json],
    env: Sequence[Json],
    ids: tuple[Callable[[Json], Hashable], Callable[[Json], Hashable]],
    is_unfit: Callable[[Place, Json], bool],
) -> ItemPairs:
    """`ids` gives the environment's id for a live item, and an environment item's own. `is_unfit` tells what is no key."""
    if not live or not env:
        return ItemPairs([], False, set())
    first = live[0] if type(live[0]) is dict else {}
    found = by_natural_key(live, env, lambda name: is_unfit((name,), first[name])) or []
    if len(found) == min(len(live), len(env)):
        return ItemPairs(found, is_reordered(found), set())
    keyed = bool(found)

    def left() -> tuple[list[int], list[int]]:
        ours, theirs = {pair[0] for pair in found}, {pair[1] for pair in found}
        return [it for it in range(len(live)) if it not in ours], [it for it in range(len(env)) if it not in theirs]

    ours, theirs = left()
    by_id = pair_equal([ids[0](live[it]) or object() for it in ours], [ids[1](env[it]) for it in theirs])
    found += [(ours[first], theirs[second]) for first, second in by_id]
    ours, theirs = left()
    facts = [_facts(live[it], is_unfit) for it in ours], [_facts(env[it], is_unfit) for it in theirs]
    unlike = set()
    for one, other in _by_shared_values(*facts) if not keyed and len(ours) + len(theirs) > 2 else ():
        found.append((ours[one], theirs[other]))
        unlike |= set() if _resemble(facts[0][one], facts[1][other]) else {ours[one]}
    reordered = is_reordered(sorted(found))
    ours, theirs = left()
    if len(ours) == len(theirs) or not found:
        for one, other in zip(ours, theirs, strict=False):
            found.append((one, other))
            if len(ours) != len(theirs) or not _resemble(_facts(live[one], is_unfit), _facts(env[other], is_unfit)):
                unlike.add(one)
    return ItemPairs(sorted(found), reordered, unlike)
