"""The views that answer with a list of entities, or with a summary of one."""

from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from msgspec.structs import replace

from truetwin.environment.state import Address, Collection, State
from truetwin.environment.views.base import EntityView, Query, Replay, Responses, read_query, state_answer
from truetwin.environment.views.conventions import Conventions
from truetwin.environment.views.counters import Counter, Extent
from truetwin.environment.views.operators import holds
from truetwin.environment.views.roles import Limit, Role, Selection, select
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import ABSENT, replaced, value_at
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


class ListView(EntityView, frozen=True, kw_only=True, dict=True, tag="list"):
    lines: tuple[Line, ...] = ()
    query: dict[str, Role] = {}  # noqa: RUF012 - msgspec copies an empty default
    default_query: Query = ()
    """Filters that apply to a call which does not name them."""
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

    def held(self, request: Request, state: State) -> Collection:
        """The entities that a call on this path chooses from."""
        held = state.collection(self.home_of(Address.of(request.path, 0).collection))
        if self.parent is None:
            return held
        index, field = self.parent
        named = decode_segment(segments_of(request.path)[index])
        return {key: entity for key, entity in held.items() if holds(entity.fields.get(field, ABSENT), named)}

    def with_defaults(self, query: Query) -> Query:
        return (*query, *(pair for pair in self.default_query if pair[0] not in dict(query)))

    def listing(self, request: Request, state: State) -> Listing | Replay:
        query, path = read_query(request), Address.of(request.path, 0).collection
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
        if whole and whole.membership == "all" and not self.default_query:
            size, everything = _page_size(query) if line else None, list(held.values())
            if size and len(held) > size:
                return Replay("page-exceeded")
            return Listing(whole, "all", Extent(everything, everything, everything, Selection(limit=size)), inferred)
        return self._computed(query, held, line, lines, inferred)

    def _computed(
        self, query: Query, held: Collection, line: Line | None, lines: dict[Query, Line], inferred: bool
    ) -> Listing | Replay:
        extended = {
            name: role
            for name, _ in query
            if name not in self.query
            and name not in self.unexplained_names
            and (role := self.conventions.role_of(name))
        }
        # The line with the most similar names has the most similar envelope.
        names = dict(query).keys()
        computed = (it for it in lines.values() if it.membership != "recorded")
        line = line or min(
            computed,
            key=lambda it: (len(dict(it.query).keys() - names), len(names - dict(it.query).keys())),
            default=None,
        )
        query = self.with_defaults(query)
        selected = select(self.query | extended, query, held.values()) if line and query else None
        if line is None or selected is None:
            return Replay("unrecorded-request")
        extent = Extent(held.values(), selected.matches, selected.page, selected.selection)
        return Listing(line, "query", extent, inferred or bool(extended))

    def answer(self, request: Request, state: State, responses: Responses) -> Answer | Replay:
        listing = self.listing(request, state)
        if isinstance(listing, Replay):
            return listing
        line, recorded = listing.line, responses[listing.line.ordinal]
        collection = self.home_of(Address.of(request.path, 0).collection)
        about = {
            "type": self.type,
            "collection": collection,
            "membership": listing.membership,
            "listed": len(listing.extent.listed),
        }
        answer = state_answer(recorded, line.ordinal, self.render(recorded.body.value, listing), "list", about)
        return replace(answer, inferred=listing.inferred)

    def render(self, envelope: Json, listing: Listing) -> Json:
        extent, as_recorded = listing.extent, listing.membership == "recorded"
        value = replaced(envelope, self.place, [self.show(entity) for entity in extent.listed])
        for counter in self.counters:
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
            if member in value and (not as_recorded or len(value[member]) == len(listing.line.ids)):
                value = value | {member: [entity.fields[self.id_field] for entity in extent.listed]}
        return value


class SummaryView(ListView, frozen=True, kw_only=True, tag="summary"):
    """Answers with one measure of a list and no entities: how many match, or the values in use."""

    def render(self, envelope: Json, listing: Listing) -> Json:
        return replaced(envelope, self.counters[0].place, self.counters[0].value(listing.extent))
