"""The views that answer with a list of entities, or with a summary of one."""

from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from msgspec.structs import replace

from truetwin.environment.state import Address, Collection, State
from truetwin.environment.views.base import (
    EntityView,
    Query,
    ReadError,
    Replay,
    Responses,
    pattern_of,
    read_query,
    state_answer,
)
from truetwin.environment.views.conventions import Conventions
from truetwin.environment.views.counters import Counter, Extent
from truetwin.environment.views.filters import Filter, is_known
from truetwin.environment.views.links import PageLink
from truetwin.environment.views.operators import holds
from truetwin.environment.views.references import References
from truetwin.environment.views.roles import Inert, Limit, Role, Selection, asks_for_order
from truetwin.environment.views.selecting import select
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json, same
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place, replaced, value_at
from truetwin.values.urls import decode_segment, segments_of

Membership: TypeAlias = Literal["all", "query", "recorded"]


class Line(Frozen, frozen=True):
    """A request line that the capture listed, and how it is answered now."""

    path: str
    query: Query
    ordinal: int
    membership: Membership
    ids: tuple[str, ...]
    """What its recording listed."""


class Listing(NamedTuple):
    line: Line
    """The recording whose envelope the answer takes."""
    membership: Membership
    extent: Extent
    inferred: bool = False


def _page_size(query: Query) -> int | None:
    numbers = {name: int(value) for name, value in query if value.isascii() and value.isdigit() and len(value) < 16}
    if "_end" in numbers:
        return numbers["_end"] - numbers.get("_start", 0)
    return next((size for name, size in numbers.items() if any(Limit.propose(name, ()))), None) or None


def _asks_about(request: Request, place: Place, value: Json) -> bool:
    asked = {word for pair in read_query(request) for text in pair for word in words_of(text)}
    return not asked.isdisjoint(words_of(value if type(value) is str else str(place[-1]))[-1:])


class ListView(EntityView, frozen=True, kw_only=True, dict=True, tag="list"):
    lines: tuple[Line, ...] = ()
    query: dict[str, Role] = {}  # noqa: RUF012 - msgspec copies an empty default
    hidden: tuple[tuple[Place, Json], ...] = ()
    """Values, such as a status `archived`, that take an entity out of the list while it can still be read."""
    default_query: Query = ()
    """Filters that apply to a call which does not name them."""
    page_size: int | None = None
    """For a call that names none."""
    links: tuple[PageLink, ...] = ()
    borrows_paging: bool = False
    """Whether the page size or the links are another list's."""
    past_the_end: ReadError | None = None
    """The error for a page after the last, where the application does not answer with an empty one."""
    unexplained_names: tuple[str, ...] = ()
    """Recorded parameters for which no role was found, and to which no convention is extended."""
    conventions: Conventions = Conventions()
    counters: tuple[Counter, ...] = ()
    listed_ids: tuple[str, ...] = ()
    """Members of the envelope that repeat the listed ids."""
    volatile_members: tuple[str, ...] = ()
    """Members of the envelope that changed between two reads with no write between them."""

    @cached_property
    def _lines(self) -> dict[str, dict[Query, Line]]:
        by_path: dict[str, dict[Query, Line]] = {}
        for line in self.lines:
            by_path.setdefault(line.path, {})[line.query] = line
        return by_path

    def role_of(self, name: str) -> Role | None:
        return self.query.get(name) or (None if name in self.unexplained_names else self.conventions.role_of(name))

    def may_repeat(self, name: str) -> bool:
        role = self.role_of(name)
        return name in self.shapers or (role is not None and role.repeatable)

    def names_pattern(self) -> str | None:
        return pattern_of((*self.conventions.names(), *self.shapers), self.conventions.patterns())

    def held(self, request: Request, state: State) -> Collection:
        """The entities that a call on this path chooses from."""
        held = state.collection(self.home_of(Address.of(request.path, 0).collection))
        for place, value in self.hidden:
            if not _asks_about(request, place, value):
                held = {key: it for key, it in held.items() if not same(value_at(it.fields, place), value)}
        if self.parent is None:
            return held
        index, field = self.parent
        named = decode_segment(segments_of(request.path)[index])
        return {key: entity for key, entity in held.items() if holds(entity.fields.get(field, ABSENT), named)}

    def with_defaults(self, query: Query) -> Query:
        return (*query, *(pair for pair in self.default_query if pair[0] not in dict(query)))

    def listing(self, request: Request, state: State) -> Listing | Replay:
        switches, path = [it.pair for it in self.conventions.switches], Address.of(request.path, 0).collection
        query = tuple(pair for pair in self.unshaped(read_query(request)) if pair not in switches)
        if replay := self.other_representation(query):
            return replay
        held, lines = self.held(request, state), self._lines.get(path)
        inferred = lines is None
        if lines is None:
            # The capture never listed this path, but its children are known if they are filtered, mirrored or all new.
            known = self.parent is not None or bool(held) or state.is_complete(self.type, path)
            lines = {line.query: line for line in self.lines if line.membership != "recorded"} if known else {}
        line = lines.get(query)
        if line and line.membership == "recorded":
            page = [held[key] for key in line.ids if key in held]
            return Listing(line, "recorded", Extent(held.values(), page, page, Selection()))
        whole = line or (None if query else next((it for it in lines.values() if it.membership == "all"), None))
        size = _page_size(query) if line else None
        outgrown = not size and self.page_size is not None and len(held) > self.page_size
        if whole and whole.membership == "all" and not self.default_query and not outgrown:
            if size and len(held) > size:
                return Replay("page-exceeded")
            everything = list(held.values())
            extent = Extent(everything, everything, everything, Selection(limit=size or self.page_size))
            return Listing(whole, "all", extent, inferred)
        line = line or self._most_alike(query, lines)
        listing = line and self._computed(self.with_defaults(query), held, line, References(state))
        return listing._replace(inferred=inferred or listing.inferred) if listing else Replay("unrecorded-request")

    def _most_alike(self, query: Query, lines: dict[Query, Line]) -> Line | None:
        """The line with the most similar names has the most similar envelope. An inert one may switch a member on."""
        names = dict(query).keys()

        def distance(line: Line) -> tuple[int, int, int]:
            others = dict(line.query).keys()
            switched = sum(isinstance(self.query.get(name), Inert) for name, _ in set(query) ^ set(line.query))
            return switched, len(others - names), len(names - others)

        return min((it for it in lines.values() if it.membership != "recorded"), key=distance, default=None)

    def _computed(self, query: Query, held: Collection, line: Line, references: References) -> Listing | None:
        extended = {name: role for name, _ in query if name not in self.query and (role := self.role_of(name))}
        selected = select(self.query | extended, query, held.values(), self.page_size, references)
        if selected is None or not (query or self.page_size):
            return None
        page, matches, selection = selected
        paths = (role.field for role in extended.values() if isinstance(role, Filter) and "." in role.field)
        if not all(is_known(it, selection) for it in paths) or (matches[1:] and self._lacks_order(selection)):
            return None
        inferred = bool(extended) or selection.inferred or (self.borrows_paging and len(page) < len(matches))
        return Listing(line, "query", Extent(held.values(), matches, page, selection), inferred)

    def _lacks_order(self, selection: Selection) -> bool:
        """The own order of a list that was only recorded sorted is not known."""
        return not selection.orders and all(any(asks_for_order(name) for name, _ in it.query) for it in self.lines)

    def answer(self, request: Request, state: State, responses: Responses) -> Answer | Replay:
        listing, query = self.listing(request, state), read_query(request)
        if isinstance(listing, Replay):
            return listing
        if self.past_the_end and listing.extent.selection.page and not listing.extent.listed:
            return self.past_the_end.answer(query, responses)
        line, recorded = listing.line, responses[listing.line.ordinal]
        value = self.render(recorded.body.value, listing, request, state)
        if value is ABSENT:
            return Replay("projection")
        collection = self.home_of(Address.of(request.path, 0).collection)
        about = {
            "type": self.type,
            "collection": collection,
            "membership": listing.membership,
            "listed": len(listing.extent.listed),
        }
        switched = any(it.pair in query for it in self.conventions.switches)
        answer = state_answer(recorded, line.ordinal, value, "list", about)
        return replace(answer, inferred=listing.inferred or switched or self.infers_shape(query))

    def render(self, envelope: Json, listing: Listing, request: Request, state: State) -> Json:
        """ABSENT if the entities cannot be shown as asked."""
        extent, as_recorded, query = listing.extent, listing.membership == "recorded", read_query(request)
        shown = self.shaped(extent.listed, query, state)
        if shown is None:
            return ABSENT
        value, counters = replaced(envelope, self.place, shown), self.counters
        for switch in (it for it in self.conventions.switches if it.pair in query):
            value, counters = switch.members | value, counters + switch.counters
        for link in () if as_recorded else self.links:
            value = link.put(value, request, extent)
        for counter in counters:
            recorded, number = value_at(value, counter.place), counter.value(extent)
            # On a line that no query explains, only a count of what it listed can be kept up.
            follows = (
                not as_recorded
                or counter.measure in ("held", "values")
                or (counter.measure in ("listed", "matches") and str(recorded) == str(len(listing.line.ids)))
            )
            if recorded is not ABSENT and number is not None and follows:
                value = replaced(value, counter.place, str(number) if type(recorded) is str else number)
        for member in self.listed_ids if len(extent.matches) == len(extent.listed) else ():
            ids = value.get(member)
            if member in value and (not as_recorded or (type(ids) is list and len(ids) == len(listing.line.ids))):
                value = value | {member: [entity.fields[self.id_field] for entity in extent.listed]}
        return value


class SummaryView(ListView, frozen=True, kw_only=True, tag="summary"):
    """Answers with one measure of a list and no entities: how many match, or the values in use."""

    def _lacks_order(self, selection: Selection) -> bool:
        return False

    def render(self, envelope: Json, listing: Listing, request: Request, state: State) -> Json:
        return replaced(envelope, self.counters[0].place, self.counters[0].value(listing.extent))
