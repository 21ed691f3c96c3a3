"""Pairing the items of two lists of objects: by natural key, by known ids, by the values that both hold, by position."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from truetwin.comparison.extended.reading.shapes import MIN_PREFIXED_LENGTH, random_words
from truetwin.comparison.extended.reading.words import names_an_id
from truetwin.comparison.pairing import Pairing, Pairs, by_natural_key, in_any_order, is_reordered, pair_equal, unpaired
from truetwin.values.jsonvalue import Json, fingerprint
from truetwin.values.pointers import Place, leaves

_MIN_SHARED_TEXTS = 0.5
"""Two items that differ in most of their texts are more likely two entities than one that changed."""


def pair_in_place(live: Sequence[Hashable], env: Sequence[Hashable]) -> Pairs:
    """Pair equal keys. Duplicates keep their places where that loses no pair, so a change shows where it is."""
    pairs = pair_equal(live, env)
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
    return sum(live[place] == env.get(place) for place in texts) >= _MIN_SHARED_TEXTS * len(texts)


def pair_objects(
    live: Sequence[Json],
    env: Sequence[Json],
    expected_key: Callable[[Json], Hashable],
    own_key: Callable[[Json], Hashable],
    is_unfit: Callable[[Place, Json], bool],
) -> Pairing:
    """`expected_key` is for a live item and `own_key` for the environment's. `is_unfit` tells what is no key."""
    by_name = by_natural_key(live, env, lambda name: is_unfit((name,), live[0][name])) or []
    if len(by_name) == min(len(live), len(env)):
        return in_any_order(by_name)

    ours, theirs = unpaired(by_name, live, env)
    by_id = pair_equal([expected_key(live[at]) or object() for at in ours], [own_key(env[at]) for at in theirs])
    found = by_name + [(ours[first], theirs[second]) for first, second in by_id]

    ours, theirs = unpaired(found, live, env)
    live_facts = {at: _facts(live[at], is_unfit) for at in ours}
    env_facts = {at: _facts(env[at], is_unfit) for at in theirs}
    guessed = []
    has_a_choice = len(ours) > 1 or len(theirs) > 1
    if has_a_choice and not by_name:
        by_values = _by_shared_values(list(live_facts.values()), list(env_facts.values()))
        guessed = [(ours[first], theirs[second]) for first, second in by_values]
    reordered = is_reordered(sorted(found + guessed))

    ours, theirs = unpaired(found + guessed, live, env)
    doubtful = set()
    if len(ours) == len(theirs):
        guessed += zip(ours, theirs, strict=True)
    elif not found and not guessed:
        guessed += zip(ours, theirs, strict=False)
        doubtful.update(ours)
    doubtful.update(one for one, other in guessed if not _resemble(live_facts[one], env_facts[other]))
    return Pairing(sorted(found + guessed), reordered, frozenset(doubtful))
