"""Replay: every call is answered by the recording that is most like it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from http import HTTPStatus

from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.http import NO_BODY, Exchange, Recording, Request, Response
from truetwin.messages.manifest import Manifest, Tool
from truetwin.surface.inputs import body_schema_of, inputs_of
from truetwin.surface.traffic import cache_busters, informative, is_revalidation, is_settled, validators_of
from truetwin.values.forms import is_urlencoded
from truetwin.values.jsonvalue import Json, fingerprint, is_scalar, kind_of
from truetwin.values.pointers import Place
from truetwin.values.stand_ins import PREFIX, is_stand_in, may_hold_a_stand_in
from truetwin.values.urls import decode_segment, query_pairs, segments_of, values_by_name

_RANK = 2**32
"""More than the features that a request can have, so that no number of lesser ones outweighs a greater."""
_SAME_BUSTERS, _SUCCESS, _FITTING_BODY, _SAME_BODY, _SAME_QUERY, _SAME_VALUES, _SAME_SPELLING, _SAME_SEGMENT = (
    _RANK**rank for rank in range(8)
)


def fits_body(request: Request, recorded: Request) -> bool:
    """Whether the bodies are the same, but for the client's own credentials where the recording has stand-ins."""
    places = _open_places(recorded)
    return request.same_body(recorded) or (
        bool(places) and _key_without(request, places) == _key_without(recorded, places)
    )


def _members(request: Request) -> Json:
    body = request.body
    is_form = body.kind == "text" and is_urlencoded(body.text, request.content_type)
    return values_by_name(query_pairs(body.text)) if is_form else body.value


def _open_places(recorded: Request) -> frozenset[Place]:
    """Where any value will do. The stand-in of a credential that was refused matches only itself."""

    def places(value: Json, place: Place) -> Iterator[Place]:
        if not is_scalar(value):
            members = value.items() if type(value) is dict else enumerate(value)
            for token, member in members:
                yield from places(member, (*place, token))
        elif is_stand_in(value) and not str(value).startswith(f"{PREFIX}refused_"):
            yield place

    return frozenset(places(_members(recorded), ()) if may_hold_a_stand_in(recorded.body.text) else ())


def _key_without(request: Request, places: frozenset[Place]) -> Hashable:
    def key(value: Json, place: Place) -> Hashable:
        if type(value) is dict:
            return frozenset((name, key(member, (*place, name))) for name, member in value.items())
        if type(value) is list:
            return tuple(key(item, (*place, index)) for index, item in enumerate(value))
        return kind_of(value) if place in places else fingerprint(value)

    return places, key(_members(request), ())


class Recordings:
    """One tool's answered exchanges, indexed by their features: path values, query values and the body."""

    def __init__(self, tool: Tool, exchanges: Iterable[Exchange], busters: frozenset[str] = frozenset()) -> None:
        self._indexes = [parameter.index for parameter in tool.params]
        self._busters = busters
        self._recorded = list(exchanges)

    @cached_property
    def _answered(self) -> list[Exchange]:
        """In the order that breaks a tie: the settled answers first, then the earliest."""
        answered = [exchange for exchange in informative(self._recorded) if exchange.response]
        return sorted(answered, key=lambda exchange: not is_settled(exchange))

    @cached_property
    def _holders(self) -> dict[Hashable, dict[int, None]]:
        """For each feature, the positions in `_answered` that have it, as an ordered set."""
        holders: defaultdict[Hashable, dict[int, None]] = defaultdict(dict)
        for position, exchange in enumerate(self._answered):
            for index, segment in enumerate(self._segments(exchange.request)):
                holders["segment", index, segment][position] = None
                if (decoded := decode_segment(segment)) != segment:
                    holders["decoded", index, decoded][position] = None
            if exchange.response and exchange.response.status < HTTPStatus.BAD_REQUEST:
                holders["success"][position] = None
            if places := _open_places(exchange.request):
                holders[_key_without(exchange.request, places)][position] = None
            for feature, _ in self._beyond_path(exchange.request):
                holders[feature][position] = None
        return dict(holders)

    @cached_property
    def _credential_places(self) -> set[frozenset[Place]]:
        return {places for exchange in self._answered if (places := _open_places(exchange.request))}

    @cached_property
    def _paths(self) -> set[tuple[str, ...]]:
        return {self._segments(exchange.request) for exchange in self._answered}

    @cached_property
    def _revalidations(self) -> dict[Hashable, Exchange]:
        return {self._condition(call.request): call for call in self._recorded if is_revalidation(call)}

    def _condition(self, request: Request) -> Hashable:
        return self._segments(request), self._query(request), validators_of(request)

    def _segments(self, request: Request) -> tuple[str, ...]:
        segments = segments_of(request.path)
        return tuple(segments[index] for index in self._indexes)

    def _query(self, request: Request) -> tuple[tuple[str, str], ...] | None:
        """A query of cache-busters alone is no query."""
        pairs = query_pairs(request.query)
        kept = tuple(pair for pair in pairs if pair[0] not in self._busters)
        return None if request.query is None or (pairs and not kept) else kept

    def _beyond_path(self, request: Request) -> Iterator[tuple[Hashable, int]]:
        query = self._query(request)
        for name, values in values_by_name(query or ()).items():
            yield ("values", name, *values), _SAME_VALUES
        yield ("query", query), _SAME_QUERY
        if request.body.is_known:
            yield ("body", request.body_key), _SAME_BODY
        if self._busters:
            yield ("busters", *(pair for pair in query_pairs(request.query) if pair[0] in self._busters)), _SAME_BUSTERS

    def _weights(self, request: Request) -> dict[Hashable, int]:
        """What each feature is worth in a recording that is to answer this request."""
        weights = dict(self._beyond_path(request))
        if ("body", request.body_key) not in self._holders:
            weights["success"] = _SUCCESS
            weights |= {_key_without(request, places): _FITTING_BODY for places in self._credential_places}
        for index, segment in enumerate(self._segments(request)):
            weights["segment", index, decode_segment(segment)] = _SAME_SEGMENT
            weights["decoded", index, segment] = _SAME_SEGMENT
            weights["segment", index, segment] = _SAME_SEGMENT + _SAME_SPELLING
        return weights

    def _nearest(self, request: Request) -> tuple[Exchange, int]:
        """With its score. The rarest features are searched first, until the others together could not do better."""
        weights = self._weights(request)
        shared = [(self._holders[feature], weight) for feature, weight in weights.items() if feature in self._holders]
        shared.sort(key=lambda found: len(found[0]))
        attainable = sum(weight for _, weight in shared)
        best_score, best = 0, 0
        for holders, weight in shared:
            if best_score > attainable:
                break
            for position in holders:
                score = sum(worth for others, worth in shared if position in others)
                if (score, -position) > (best_score, -best):
                    best_score, best = score, position
                if score == attainable:
                    break
            attainable -= weight
        return self._answered[best], best_score

    def has_path(self, request: Request) -> bool:
        return self._segments(request) in self._paths

    def choose(self, request: Request) -> Outcome:
        """The best line wins; then the same body, or else a success. Only a recorded validator gets its 304."""
        if validators_of(request) and (unchanged := self._revalidations.get(self._condition(request))):
            assert unchanged.response is not None
            response = Response(304, unchanged.response.content_type, NO_BODY, unchanged.response.headers)
            return Answer(response, "recording", unchanged.ordinal, same_call=True)
        if not self._answered:
            return Refusal("The capture has no answer for this tool.")
        exchange, score = self._nearest(request)
        same_line = score // _SAME_SEGMENT == len(self._indexes) and self._query(request) == self._query(
            exchange.request
        )
        assert exchange.response is not None
        return Answer(
            exchange.response, "recording", exchange.ordinal, same_line and request.same_body(exchange.request)
        )


class ReplayEnvironment(Environment, Session):
    """Offers every tool of the manifest. It holds no state, so it is its own session."""

    def __init__(self, capture: Recording, manifest: Manifest) -> None:
        self.exchanges = by_ordinal = {exchange.ordinal: exchange for exchange in capture.exchanges}
        busters = cache_busters([call for call in capture.exchanges if call.request.origin == manifest.origin])
        offered, self._recordings = {}, {}
        for tool in manifest.tools:
            exchanges = [by_ordinal[ordinal] for ordinal in tool.record_ordinals if ordinal in by_ordinal]
            # An operation of a dialect is replayed whole, with the query that names it.
            sent = (name for exchange in exchanges if tool.operation for name, _ in query_pairs(exchange.request.query))
            offered[tool.name] = inputs_of(tool, body_schema=body_schema_of(exchanges), more_query=sent)
            self._recordings[tool.name] = Recordings(tool, exchanges, busters)
        self.tools = offered

    def open(self) -> Session:
        return self

    def answer(self, call: Call) -> Outcome:
        return self._recordings[call.tool or ""].choose(call.request)

    def has_path(self, tool: str, request: Request) -> bool:
        return self._recordings[tool].has_path(request)
