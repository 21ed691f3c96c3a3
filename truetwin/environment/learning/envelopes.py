"""What surrounds the entities in an answer: members that change by themselves, counts, and repeated ids."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence

from truetwin.environment.learning.timeline import Seen
from truetwin.environment.state import number_in
from truetwin.values.clocks import clock_of
from truetwin.values.jsonvalue import Json, same
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place, replaced, value_at
from truetwin.values.tokens import is_uuid

_MORE_WORDS = frozenset({"next", "more"})
_PLAIN_COUNT_WORDS = frozenset("total count totalcount itemcount item items rows results number of elements".split())  # noqa: SIM905


def without(value: Json, members: Container[str]) -> Json:
    return {name: it for name, it in value.items() if name not in members} if type(value) is dict else value


def envelope_of(value: Json, place: Place, ignored: Container[str]) -> Json:
    return ABSENT if value_at(value, place) is ABSENT else without(replaced(value, place, None), ignored)


def changing_members(reads: Iterable[Seen]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Top-level members that changed between repeats with no write between: the minted ones, and the rest."""
    last: dict[Hashable, Json] = {}
    minted: defaultdict[str, bool] = defaultdict(lambda: True)
    changed: dict[str, None] = {}
    for seen in reads:
        line = (seen.request.path, seen.query, seen.epoch)
        earlier, last[line] = last.get(line), seen.value
        for name, value in seen.value.items() if type(earlier) is dict and type(seen.value) is dict else ():
            differs = not same(value_at(earlier, (name,)), value)
            minted[name] &= differs and (is_uuid(value) or clock_of(value, name) is not None)
            if differs:
                changed[name] = None
    return tuple(name for name in changed if minted[name]), tuple(name for name in changed if not minted[name])


def beside_list(value: Json) -> Iterator[tuple[Place, Json]]:
    """The envelope's members, and those of the objects in it."""
    for name, member in value.items() if type(value) is dict else ():
        if type(member) is dict:
            yield from (((name, inner), it) for inner, it in member.items())
        else:
            yield (name,), member


def promises_more(value: Json) -> bool:
    return any(member for place, member in beside_list(value) if not _MORE_WORDS.isdisjoint(words_of(str(place[-1]))))


def totals(value: Json) -> list[int]:
    """The envelope's plain counts."""
    members = ((words_of(str(place[-1])), number_in(member)) for place, member in beside_list(value))
    return [it for words, it in members if it is not None and words and _PLAIN_COUNT_WORDS.issuperset(words)]


def id_lists(listings: Sequence[tuple[Json, list[Json]]]) -> tuple[str, ...]:
    """Top-level members that repeat the listed ids, given each answer with its ids."""
    found = (
        name
        for value, ids in listings
        if len(ids) > 1 and type(value) is dict
        for name, member in value.items()
        if same(member, ids)
    )
    return tuple(dict.fromkeys(found))
