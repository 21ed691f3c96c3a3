"""Learning when the application turns a read down: for a missing parameter, or for a page after the last."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from truetwin.environment.learning.timeline import Seen, Timeline
from truetwin.environment.state import State
from truetwin.environment.views.base import ReadError, ReadView
from truetwin.environment.views.listing import Listing, ListView
from truetwin.environment.views.roles import Page
from truetwin.values.names import words_of
from truetwin.values.pointers import value_at


def with_read_errors(views: Mapping[str, ReadView], timeline: Timeline, state: State) -> dict[str, ReadView]:
    lists = [view for view in views.values() if type(view) is ListView]
    beyond = {view.tool: list(_past_the_end(view, timeline.by_tool[view.tool], state)) for view in lists}
    every = [seen for calls in beyond.values() for seen in calls]
    extended = {}
    for tool, view in views.items():
        extended[tool] = replace(view, required_parameters=dict(_required(timeline.by_tool[tool])))
        calls = beyond.get(tool) or every
        if tool in beyond and calls and all(_failed(it, (400, 404, 422)) for it in calls):
            error = ReadError(calls[0].ordinal, calls[0].query if beyond[tool] else ())
            extended[tool] = replace(extended[tool], past_the_end=error)
    return extended


def _failed(seen: Seen, statuses: Sequence[int]) -> bool:
    return seen.exchange.response is not None and seen.exchange.response.status in statuses


def _past_the_end(view: ListView, calls: Sequence[Seen], state: State) -> Iterator[Seen]:
    """The calls for a page after the last, unless they listed something that a write had added."""
    paths = {seen.request.path for seen in calls if seen.success}
    for seen in calls:
        empty = not seen.success or value_at(seen.value, view.place) == []
        if empty and seen.request.path in paths and any(isinstance(view.role_of(it), Page) for it, _ in seen.query):
            listing = view.listing(seen.request, state)
            if isinstance(listing, Listing) and listing.extent.selection.page and not listing.extent.listed:
                yield seen


def _required(calls: Sequence[Seen]) -> Iterator[tuple[str, ReadError]]:
    """A parameter that every answered call has, and whose lack is all that sets a failed call apart."""
    answered = [seen for seen in calls if seen.success]
    failed = [seen for seen in calls if _failed(seen, (400, 422))]
    if not answered or not failed:
        return
    always = [name for name in dict(answered[0].query) if all(dict(it.query).get(name) for it in answered)]
    pairs, paths = {pair for it in answered for pair in it.query}, {it.request.path for it in answered}
    for seen in failed:
        assert seen.exchange.response is not None
        lacking = [name for name in always if not dict(seen.query).get(name)]
        if len(lacking) > 1:
            said = set(words_of(seen.exchange.response.body.text))
            lacking = [name for name in lacking if said.issuperset(words_of(name))]
        if len(lacking) == 1 and seen.request.path in paths and all(it in pairs or not it[1] for it in seen.query):
            yield lacking[0], ReadError(seen.ordinal, seen.query)
