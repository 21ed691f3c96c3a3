"""Completing a list view: how each recorded line is answered, and what its envelope counts."""

from collections.abc import Sequence

from msgspec.structs import replace

from truetwin.environment.learning import envelopes
from truetwin.environment.learning.queries import Listed, default_filter, learn_roles
from truetwin.environment.learning.types import Reading
from truetwin.environment.state import Address, State, number_in
from truetwin.environment.views.counters import Counter, counters_for
from truetwin.environment.views.listing import Line, Listing, ListView, Membership
from truetwin.values.jsonvalue import Json
from truetwin.values.names import PAGING_PARAMETERS, words_of
from truetwin.values.pointers import Place

_PLAIN_COUNT_WORDS = frozenset("total count totalcount itemcount item items rows results number of elements".split())  # noqa: SIM905


def _lists_everything(line: Listed, answer: Json) -> bool:
    pages = all(name.lower() in PAGING_PARAMETERS for name, _ in line.query)
    if not pages or len(line.ids) != len(line.held) or line.ids != list(line.held) or envelopes.promises_more(answer):
        return False
    members = ((words_of(str(place[-1])), number_in(value)) for place, value in envelopes.beside_list(answer))
    return all(
        number in (None, len(line.held)) for words, number in members if words and _PLAIN_COUNT_WORDS.issuperset(words)
    )


def complete_list_view(view: ListView, readings: Sequence[Reading], state: State) -> ListView:
    listed = [Listed(it.seen.query, list(it.objects), view.held(it.seen.request, state)) for it in readings]
    view = replace(view, default_query=default_filter(listed))
    listed = [line._replace(query=view.with_defaults(line.query)) for line in listed]
    roles = learn_roles(listed)

    def membership(line: Listed, reading: Reading) -> Membership:
        if _lists_everything(line, reading.seen.value):
            return "all"
        return "query" if line.query and line.follows(roles) else "recorded"

    lines = (
        Line(
            Address.of(it.seen.request.path, 0).collection,
            it.seen.query,
            it.seen.ordinal,
            membership(line, it),
            tuple(line.ids),
        )
        for line, it in zip(listed, readings, strict=True)
    )
    ids = [(it.seen.value, [entity[view.id_field] for entity in it.objects.values()]) for it in readings]
    unexplained = dict.fromkeys(name for line in listed for name, _ in line.query if name not in roles)
    view = replace(
        view, lines=tuple(lines), query=roles, unexplained_names=tuple(unexplained), listed_ids=envelopes.id_lists(ids)
    )
    return replace(view, counters=_counters(view, readings, state))


def _counters(view: ListView, readings: Sequence[Reading], state: State) -> tuple[Counter, ...]:
    """Each member takes the first measure that it follows on every line whose matches are known."""
    sample: Json = next((entity for reading in readings for entity in reading.objects.values()), {})
    candidates: dict[Place, list[Counter]] = {}
    for reading in readings:
        members = [
            (place, it)
            for place, it in envelopes.beside_list(reading.seen.value)
            if type(it) in (bool, list) or number_in(it) is not None
        ]
        listing = view.listing(reading.seen.request, state) if members else None
        if not isinstance(listing, Listing):
            continue
        for place, recorded in members:
            if place == view.place:
                continue
            left = candidates.setdefault(place, list(counters_for(place, recorded, sample)))
            unknown = (
                ("matches", "limit", "offset", "page", "pages", "more") if listing.membership == "recorded" else ()
            )
            expected = (None, recorded if type(recorded) in (bool, list) else number_in(recorded))
            left[:] = [it for it in left if it.measure in unknown or it.value(listing.extent) in expected]
    return tuple(left[0] for left in candidates.values() if left)
