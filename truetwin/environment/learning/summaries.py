"""Finding the tools that answer with a measure of a list."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from msgspec.structs import asdict, replace

from truetwin.environment.learning.timeline import Seen
from truetwin.environment.state import Address, State
from truetwin.environment.views.base import ReadView, RecordedView, Responses
from truetwin.environment.views.counters import Counter, counters_for
from truetwin.environment.views.listing import Line, ListView, SummaryView
from truetwin.environment.views.single import DocumentView
from truetwin.messages.calls import Answer
from truetwin.values.jsonvalue import same
from truetwin.values.pointers import leaves


def summary_views(
    views: Mapping[str, ReadView], reads: Mapping[str, Sequence[Seen]], state: State, responses: Responses
) -> Iterator[SummaryView]:
    """Tools that answer with no entities, but with a measure that one of the lists reproduces on every initial call."""
    lists = [view for view in views.values() if isinstance(view, ListView) and view.parent is None]
    for tool, calls in reads.items():
        if not calls or not isinstance(views[tool], (RecordedView, DocumentView)):
            continue
        calls = [it for it in calls if it.epoch == calls[0].epoch]  # A write elsewhere may change what it measures.
        own = Address.of(calls[0].request.path, 0).collection
        lines = tuple(
            {it.query: Line(own, it.query, it.ordinal, "query" if it.query else "all", ()) for it in calls}.values()
        )
        # A list that is asked in the same way has the roles that apply.
        for listing in sorted(lists, key=lambda view: reads[view.tool][0].request.method != calls[0].request.method):
            home = listing.home_of(listing.lines[0].path)
            base = replace(
                SummaryView(**asdict(listing)),
                tool=tool,
                lines=lines,
                homes={own: home},
                checked_record_ordinals=tuple(it.ordinal for it in calls),
            )
            candidates = (replace(base, counters=(counter,)) for counter in _measures(calls[0], home, state))
            if view := next(
                (it for it in candidates if all(_reproduces(it, seen, state, responses) for seen in calls)), None
            ):
                yield view
                break


def _measures(seen: Seen, collection: str, state: State) -> Iterator[Counter]:
    """A count must stand beside its collection, since any small number may be equal to a length."""
    found = list(leaves(seen.value))
    if len(found) == 1 and type(found[0][1]) is int and Address.of(seen.request.path, 1).collection == collection:
        yield Counter(found[0][0], "matches")
    if type(seen.value) is list:
        for entity in islice(state.collection(collection).values(), 1):
            yield from counters_for((), seen.value, entity.fields)


def _reproduces(view: ReadView, seen: Seen, state: State, responses: Responses) -> bool:
    answer = view.answer(seen.request, state, responses)
    return isinstance(answer, Answer) and same(answer.response.body.value, seen.value)
