"""Inference for reads: extending each list with the conventions that the others showed."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from truetwin.environment.learning.read_errors import with_read_errors
from truetwin.environment.learning.shaping import with_shapers
from truetwin.environment.learning.summaries import summary_views
from truetwin.environment.learning.timeline import Seen, Timeline
from truetwin.environment.state import State
from truetwin.environment.views.base import ReadView, Responses
from truetwin.environment.views.conventions import Conventions, Switch, frames_of
from truetwin.environment.views.filters import Condition, Filter, Prefixed
from truetwin.environment.views.listing import ListView
from truetwin.environment.views.roles import Inert, Role, Sort, Token, sizes_a_page
from truetwin.environment.views.searches import Search
from truetwin.values.jsonvalue import Json
from truetwin.values.names import noun_of_path
from truetwin.values.pointers import leaves, value_at

_SAMPLE = 200


def extended_views(
    views: Mapping[str, ReadView],
    timeline: Timeline,
    reads: Mapping[str, Sequence[Seen]],
    state: State,
    responses: Responses,
) -> dict[str, ReadView]:
    """`reads` has each tool's initial calls."""
    extended = dict(views)
    for lists in _lists_by_method(views, timeline):
        extended |= {view.tool: view for view in _with_conventions(lists, state, responses)}
    summaries = {view.tool: view for view in summary_views(extended, reads, state, responses)}
    extended = with_shapers(extended, reads, state, responses) | summaries
    return with_read_errors(extended, timeline, state)


def _lists_by_method(views: Mapping[str, ReadView], timeline: Timeline) -> Iterator[list[ListView]]:
    """Lists that take their query in the URL share their conventions, and so do those that take it in a body."""
    for method in ("GET", "POST"):
        tools = (tool.name for tool in timeline.tools if tool.method == method)
        yield [view for tool in tools if isinstance(view := views.get(tool), ListView)]


def _members(view: ListView, responses: Responses) -> set[str]:
    """Those of its plainest envelope."""
    value = responses[min(view.lines, key=lambda line: len(line.query)).ordinal].body.value
    return set(value) - {str(it) for it in view.place} if type(value) is dict else set()


def with_shared_paging(views: Mapping[str, ReadView], timeline: Timeline, responses: Responses) -> dict[str, ReadView]:
    """A list that fitted one page is cut like the others with its envelope, unless a call of it listed more."""
    shared = dict(views)
    for lists in _lists_by_method(views, timeline):
        paged = [it for it in lists if it.page_size or it.links]
        for view in (it for it in lists if paged and not it.links and any(x.membership == "all" for x in it.lines)):
            members = _members(view, responses)
            alike = [it for it in paged if it is not view and members and _members(it, responses) == members]
            if len({it.page_size for it in alike}) != 1:
                continue
            calls = timeline.by_tool[view.tool]
            free = (value_at(it.value, view.place) for it in calls if not any(sizes_a_page(x) for x, _ in it.query))
            longest = max((len(it) for it in free if type(it) is list), default=0)
            size = view.page_size or alike[0].page_size
            links = tuple(it for it in alike[0].links if not isinstance(it.role, Token))
            if longest <= (size or longest) and (size, links) != (view.page_size, ()):
                conventions = Conventions(borrowed=tuple({it.parameter: it.role for it in links}.items()))
                shared[view.tool] = replace(
                    view, page_size=size, links=links, borrows_paging=True, conventions=conventions
                )
    return shared


def _lent(role: Role) -> Role | None:
    """What of a role holds for a list with other fields."""
    if isinstance(role, Search):
        return Search(()) if type(role) is Search else None
    if isinstance(role, Sort):
        return replace(role, aliases=())
    if isinstance(role, Condition):
        return Condition()
    return None if role.narrows or isinstance(role, (Inert, Token)) else role


def _with_conventions(lists: Sequence[ListView], state: State, responses: Responses) -> Iterator[ListView]:
    frames = tuple(dict.fromkeys(it for view in lists for it in frames_of(view.query.items(), noun_of_path(view.type))))
    roles = [pair for view in lists for pair in view.query.items()]
    prefixed = any(isinstance(role, Prefixed) for _, role in roles)
    # Brackets spell an object, so the object itself may be sent as JSON.
    shared: dict[str, Role | None] = {it.partition("[")[0]: Condition() for it in frames if "[{field}][" in it}
    for name, role in roles:
        if lent := _lent(role):
            earlier = shared.setdefault(name, lent)
            shared[name] = earlier and earlier.merged(lent)
    switches = [(view, switch) for view in lists for switch in _switches(view, responses)]
    for view in lists:
        own = {link.parameter: link.role for link in view.links} | (
            _plurals(view, state) if "{field}" in frames else {}
        )
        borrowed = tuple((name, role) for name, role in (shared | own).items() if role and name not in view.query)
        taken = {
            it.pair: it
            for lender, it in switches
            if it.pair[0] not in (*view.query, *view.unexplained_names)
            and (lender.place, _members(lender, responses)) == (view.place, _members(view, responses))
        }
        segment = view.type.rpartition("/")[2]
        yield replace(
            view, conventions=Conventions(frames, view.fields, segment, borrowed, prefixed, tuple(taken.values()))
        )


def _plurals(view: ListView, state: State) -> dict[str, Role]:
    """`milestones=1,2` asks for the entities whose embedded `milestone` is one of those."""
    entities = islice(state.entities(view.type), _SAMPLE)
    embedded = (name for it in entities for name, value in it.fields.items() if type(value) is dict and "id" in value)
    return {f"{name}s": Filter(name) for name in embedded if name in view.fields and f"{name}s" not in view.fields}


def _switches(view: ListView, responses: Responses) -> Iterator[Switch]:
    """Members that only the lines with one inert parameter have, and that hold nothing but counters."""
    plain = {*_members(view, responses), *view.place}
    for line in view.lines:
        inert = [pair for pair in line.query if isinstance(view.query.get(pair[0]), Inert)]
        value: Json = responses[line.ordinal].body.value
        if len(inert) == 1 and type(value) is dict and (added := {k: v for k, v in value.items() if k not in plain}):
            counters = tuple(it for it in view.counters if it.place[0] in added)
            if {place for place, _ in leaves(added)} == {it.place for it in counters}:
                yield Switch(inert[0], added, counters)
