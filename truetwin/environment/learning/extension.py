"""Inference for reads: extending each list with the conventions that the others showed, and finding counts."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import asdict, replace

from truetwin.environment.learning.timeline import Seen, Timeline
from truetwin.environment.state import Address, State
from truetwin.environment.views.base import ReadView, RecordedView, Responses
from truetwin.environment.views.conventions import Conventions, frames_of
from truetwin.environment.views.listing import CountView, Line, ListView
from truetwin.environment.views.roles import Inert, Role
from truetwin.environment.views.single import DocumentView
from truetwin.messages.calls import Answer
from truetwin.values.names import noun_of_path
from truetwin.values.pointers import leaves


def with_conventions(views: Mapping[str, ReadView], timeline: Timeline) -> dict[str, ReadView]:
    """Lists that take their query in the URL share their conventions, and so do those that take it in a body."""
    extended = dict(views)
    for method in ("GET", "POST"):
        lists = [
            view
            for tool in timeline.tools
            if tool.method == method and isinstance(view := views.get(tool.name), ListView)
        ]
        frames = tuple(
            dict.fromkeys(frame for view in lists for frame in frames_of(view.query.items(), noun_of_path(view.type)))
        )
        shared: dict[str, Role | None] = {}
        for name, role in (pair for view in lists for pair in view.query.items()):
            if not role.narrows and not isinstance(role, Inert):
                shared[name] = role if shared.get(name, role) == role else None
        for view in lists:
            borrowed = tuple((name, role) for name, role in shared.items() if role and name not in view.query)
            conventions = Conventions(frames, view.fields, view.type.rpartition("/")[2], borrowed)
            extended[view.tool] = replace(view, conventions=conventions)
    return extended


def count_views(
    views: Mapping[str, ReadView], reads: Mapping[str, Sequence[Seen]], state: State, responses: Responses
) -> Iterator[CountView]:
    """A tool beside a list that answers with one number, which is how many entities the list's query would match."""
    for tool, calls in reads.items():
        if not calls or not isinstance(views[tool], (RecordedView, DocumentView)):
            continue
        numbers = [list(leaves(seen.value)) for seen in calls]
        if not all(len(found) == 1 and type(found[0][1]) is int for found in numbers):
            continue
        own, beside = (Address.of(calls[0].request.path, beyond).collection for beyond in (0, 1))
        for listing in views.values():
            if (
                isinstance(listing, ListView)
                and listing.parent is None
                and any(listing.home_of(it.path) == beside for it in listing.lines)
            ):
                lines = tuple(Line(own, it.query, it.ordinal, "query" if it.query else "all", ()) for it in calls)
                checked = tuple(it.ordinal for it in calls)
                view = replace(
                    CountView(**asdict(listing)),
                    tool=tool,
                    lines=lines,
                    homes={own: beside},
                    place=numbers[0][0][0],
                    counters=(),
                    checked_record_ordinals=checked,
                )
                answers = [view.answer(seen.request, state, responses) for seen in calls]
                if all(
                    isinstance(it, Answer) and it.response.body.value == seen.value
                    for it, seen in zip(answers, calls, strict=True)
                ):
                    yield view
                    break
