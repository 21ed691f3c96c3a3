"""Completing a list view: how each recorded line is answered, and what its envelope counts."""

from collections.abc import Sequence

from msgspec.structs import replace

from truetwin.environment.learning import envelopes
from truetwin.environment.learning.paging import Paged, default_page_size, learn_links, token_roles
from truetwin.environment.learning.queries import Listed, default_filter, learn_roles
from truetwin.environment.learning.timeline import Seen
from truetwin.environment.learning.types import Reading
from truetwin.environment.state import Address, State, number_in
from truetwin.environment.views.counters import Counter, counters_for
from truetwin.environment.views.listing import Line, Listing, ListView, Membership
from truetwin.environment.views.references import References
from truetwin.environment.views.roles import Token
from truetwin.values.jsonvalue import Json
from truetwin.values.names import PAGING_PARAMETERS, words_of
from truetwin.values.pointers import Place

_ALWAYS_KNOWN = ("listed", "held", "values")


def _lists_everything(line: Listed, answer: Json) -> bool:
    """Or, for a bare line, as much of it as a page holds."""
    if line.page_size and not line.query and len(line.held) > line.page_size:
        return line.follows({})
    pages = all(name.lower() in PAGING_PARAMETERS for name, _ in line.query)
    if not pages or len(line.ids) != len(line.held) or line.ids != list(line.held) or envelopes.promises_more(answer):
        return False
    return all(total == len(line.held) for total in envelopes.totals(answer))


def complete_list_view(view: ListView, readings: Sequence[Reading], reads: Sequence[Seen], state: State) -> ListView:
    """`reads` also has the earlier calls of each line, whose tokens later ones may send."""
    references = References(state)
    listed = [Listed(it.seen.query, list(it.objects), view.held(it.seen.request, state), references) for it in readings]
    page_size = default_page_size(listed, [it.seen.value for it in readings])
    cut = page_size is not None and any(len(line.held) > page_size for line in listed)
    view = replace(view, page_size=page_size, default_query=() if cut else default_filter(listed))
    listed = [line._replace(query=view.with_defaults(line.query), page_size=page_size) for line in listed]
    roles = learn_roles(listed, token_roles(reads, view.place))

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
    listings = [(it.seen, view.listing(it.seen.request, state)) for it in readings if type(it.seen.value) is dict]
    pages = [Paged(seen, it.extent) for seen, it in listings if isinstance(it, Listing) and it.membership != "recorded"]
    links = tuple(learn_links(pages, roles))
    # A token that is made here is not the application's, so no later read can be held to it.
    tokens = (str(link.place[0]) for link in links if isinstance(link.role, Token))
    volatile = tuple(dict.fromkeys((*view.volatile_members, *tokens)))
    return replace(view, counters=_counters(view, readings, state), links=links, volatile_members=volatile)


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
            unknown = [
                it.measure for it in left if listing.membership == "recorded" and it.measure not in _ALWAYS_KNOWN
            ]
            expected = (None, recorded if type(recorded) in (bool, list) else number_in(recorded))
            left[:] = [it for it in left if it.measure in unknown or it.value(listing.extent) in expected]
    # Beside a count that says it is filtered, a plain total is of everything.
    filtered = [it for it, left in candidates.items() if left and {"filter", "filtered"} & set(words_of(str(it[-1])))]
    for place, left in candidates.items():
        if filtered and place not in filtered and "total" in words_of(str(place[-1])):
            left.sort(key=lambda counter: counter.measure != "held")
    return tuple(left[0] for left in candidates.values() if left)
