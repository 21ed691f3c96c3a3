"""The view that answers with a list of entities."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from truetwin.environment.state import Address, State
from truetwin.environment.views.base import EntityView, Query, Replay, Responses, query_of_request, state_answer
from truetwin.environment.views.roles import Limit, Role, Selected, select
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer
from truetwin.messages.http import Request
from truetwin.messages.state import Entity
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import ABSENT, Place, replaced, value_at

Membership: TypeAlias = Literal["all", "query", "recorded"]
Measure: TypeAlias = Literal["matches", "listed", "held"]


class Line(Frozen, frozen=True):
    """A request line that the capture listed, and how it is answered now."""

    collection: str
    query: Query
    ordinal: int
    membership: Membership
    ids: tuple[str, ...]
    """What its recording listed."""


class Listing(NamedTuple):
    line: Line
    """The recording whose envelope the answer takes."""
    membership: Membership
    page: Sequence[Entity]
    matches: int


def _page_size(query: Query) -> int | None:
    sizes = (value for name, value in query if any(Limit.propose(name, ())))
    return next((int(size) for size in sizes if size.isascii() and size.isdigit() and len(size) < 16), None) or None


class ListView(EntityView, frozen=True, kw_only=True, dict=True, tag="list"):
    lines: tuple[Line, ...]
    query: dict[str, Role]
    counters: tuple[tuple[Place, Measure], ...] = ()
    """Members of the envelope that count entities."""
    listed_ids: tuple[str, ...] = ()
    """Members of the envelope that repeat the listed ids."""
    volatile_members: tuple[str, ...] = ()
    """Members of the envelope that changed between two reads with no write between them."""

    @cached_property
    def _lines(self) -> dict[str, dict[Query, Line]]:
        by_collection: dict[str, dict[Query, Line]] = {}
        for line in self.lines:
            by_collection.setdefault(line.collection, {})[line.query] = line
        return by_collection

    def listing(self, request: Request, state: State) -> Listing | Replay:
        query, collection = query_of_request(request), Address.of(request.path, 0).collection
        if replay := self.other_representation(query):
            return replay
        held, lines = state.collection(collection), self._lines.get(collection, {})
        line = lines.get(query)
        if line and line.membership == "recorded":
            page = [held[key] for key in line.ids if key in held]
            return Listing(line, "recorded", page, len(page))
        whole = line or (None if query else next((it for it in lines.values() if it.membership == "all"), None))
        if whole and whole.membership == "all":
            if line and len(held) > (_page_size(query) or len(held)):
                return Replay("page-exceeded")
            return Listing(whole, "all", list(held.values()), len(held))
        # The line with the most similar names has the most similar envelope.
        computed = [it for it in lines.values() if it.membership != "recorded"]
        line = line or min(computed, key=lambda it: len(dict(it.query).keys() ^ dict(query).keys()), default=None)
        selected: Selected | None = select(self.query, query, held.values()) if line and query else None
        return Listing(line, "query", *selected) if line and selected else Replay("unrecorded-request")

    def answer(self, request: Request, state: State, responses: Responses) -> Answer | Replay:
        listing = self.listing(request, state)
        if isinstance(listing, Replay):
            return listing
        line, recorded = listing.line, responses[listing.line.ordinal]
        value = replaced(recorded.body.value, self.place, [self.show(entity) for entity in listing.page])
        value = self._with_counts(value, listing, len(state.collection(line.collection)))
        if listing.matches == len(listing.page):
            ids = [entity.fields[self.id_field] for entity in listing.page]
            for member in self.listed_ids:
                if member in value and (listing.membership != "recorded" or len(value[member]) == len(line.ids)):
                    value = value | {member: ids}
        about = {
            "type": self.type,
            "collection": line.collection,
            "membership": listing.membership,
            "listed": len(listing.page),
        }
        return state_answer(recorded, line.ordinal, value, "list", about)

    def _with_counts(self, value: Json, listing: Listing, held: int) -> Json:
        counts = {"matches": listing.matches, "listed": len(listing.page), "held": held}
        for place, measure in self.counters:
            recorded = value_at(value, place)
            # A line that no query explains has matches beyond its page only if its recording says so.
            unknown = (
                listing.membership == "recorded"
                and measure == "matches"
                and str(recorded) != str(len(listing.line.ids))
            )
            if recorded is not ABSENT and not unknown:
                value = replaced(value, place, str(counts[measure]) if type(recorded) is str else counts[measure])
        return value
