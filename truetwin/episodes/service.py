"""An environment as it is served, whatever the transport."""

from collections.abc import Collection

from msgspec.structs import replace

from truetwin.captures.parsed import header
from truetwin.environment.dispatch import NO_TOOL, Dispatched, Dispatcher, unknown_query_name
from truetwin.environment.learned import LearnedEnvironment, is_api_key
from truetwin.environment.replay import ReplayEnvironment, fits_body
from truetwin.environment.seam import Environment, Session
from truetwin.episodes.links import NOWHERE, OwnOrigins, own_origins, stays_at
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer, Refusal, Route
from truetwin.messages.http import BODILESS_STATUSES, REDIRECT_STATUSES, Recording, Request
from truetwin.messages.manifest import Manifest
from truetwin.surface.arguments import request_of
from truetwin.surface.inputs import InputChecker, bind, query_without
from truetwin.surface.router import Router
from truetwin.surface.traffic import USUAL_BUSTER, cache_busters
from truetwin.values.jsonvalue import Json
from truetwin.values.names import nearest_name
from truetwin.values.urls import canonical_path, query_pairs, segments_of


class Traffic(Frozen, frozen=True):
    """What serving takes from a capture as a whole."""

    evidence_id: str
    links: OwnOrigins
    busters: frozenset[str]
    """The query names that only get past a cache."""
    targets: dict[int, str]
    """Each record's path and query, which an answer cites."""


def traffic_of(capture: Recording, origin: str) -> Traffic:
    own = [exchange for exchange in capture.exchanges if exchange.request.origin == origin]
    targets = {exchange.ordinal: exchange.request.target for exchange in own}
    return Traffic(capture.evidence_id or f"ev_{capture.sha256}", own_origins(own, origin), cache_busters(own), targets)


class Service:
    """A call runs to its end without yielding, so the calls of one event loop never interleave."""

    def __init__(
        self,
        name: str,
        traffic: Traffic,
        manifest: Manifest,
        built_in: LearnedEnvironment | ReplayEnvironment,
        supplied: Environment | None = None,
    ) -> None:
        """The `built_in` environment gives the tools, and answers them unless another is `supplied`."""
        self.name, self.origin = name, manifest.origin
        self.evidence_id, self.links = traffic.evidence_id, traffic.links
        self.busters, self.targets = traffic.busters, traffic.targets
        self.environment = environment = supplied or built_in
        self.model = built_in.model if isinstance(built_in, LearnedEnvironment) else None
        self.learned = environment if isinstance(environment, LearnedEnvironment) else None
        self.tools = built_in.tools or {}
        self.router = Router(manifest.tools, manifest.dialects)
        self._dispatcher = Dispatcher(environment)
        self._checkers = {name: InputChecker(inputs) for name, inputs in self.tools.items()}

    def request_of(self, tool: str, arguments: dict[str, Json]) -> Request | Refusal:
        if tool not in self.tools:
            return replace(NO_TOOL, message=f"There is no such tool.{nearest_name(tool, self.tools)}")
        problem = self._checkers[tool].problem(arguments)
        request = Refusal(problem) if problem else request_of(self.tools[tool], arguments)
        if isinstance(request, Refusal) or not self.tools[tool].endpoint:
            return request
        return self.router.spelled(tool, request)

    def request(self, session: Session, request: Request, route: Route | None) -> Dispatched:
        """HEAD is answered as GET is, and by a recorded HEAD only where GET cannot be."""
        if request.method == "HEAD":
            as_get = self.request(session, replace(request, method="GET"), self.router.match("GET", request.path))
            if isinstance(as_get.outcome, Answer) or not route:
                return as_get
        outcome, ignored = dispatched = self.dispatch(session, request, route)
        gap = self._gap(request, outcome, {*ignored, *self.busters}) if isinstance(outcome, Answer) else None
        return Dispatched(Refusal(gap), ignored) if gap else dispatched

    def _gap(self, request: Request, answer: Answer, ignored: Collection[str]) -> str | None:
        """Why an answer would mislead a client that sees only HTTP."""
        response = answer.response
        if isinstance(self.environment, ReplayEnvironment) and answer.ordinal is not None:
            recorded = self.environment.exchanges[answer.ordinal].request
            if canonical_path(segments_of(request.path)) != canonical_path(segments_of(recorded.path)):
                return "The capture has answers on this route only for other paths."
            if _query(request, ignored) != _query(recorded, ignored):
                return "The capture has answers on this path only for other queries."
            if not fits_body(request, recorded):
                return "The capture has answers to this call only for other bodies."
        if not 200 <= response.status < 600:
            return "The recorded answer has no final status."
        location = header(response.headers, "location") if response.status in REDIRECT_STATUSES else None
        if location and not stays_at(self.links.outward(NOWHERE).text(location), NOWHERE):
            return "The recorded answer redirects to another host."
        needs_body = response.status not in (*BODILESS_STATUSES, *REDIRECT_STATUSES) and request.method != "HEAD"
        return (
            "The capture does not hold the body of this answer." if needs_body and not response.body.is_known else None
        )

    def dispatch(self, session: Session, request: Request, route: Route | None, is_checked: bool = False) -> Dispatched:
        """A replay drops the query names that a tool does not take. A server must not, so it refuses them first."""
        if self.model or not request.query or route is None:
            return self._dispatcher.dispatch(
                session, request, route, is_checked and self.environment.tools is self.tools
            )
        busters = tuple(name for name, _ in query_pairs(request.query) if name in self.busters)
        if busters:
            request = replace(request, query=query_without(request.query, self.busters))
        for name in bind(self.tools[route.tool], request)[1]:
            if not USUAL_BUSTER.fullmatch(name) and not is_api_key(name):
                return Dispatched(unknown_query_name(name))
        outcome, ignored = self._dispatcher.dispatch(session, request, route, is_checked)
        return Dispatched(outcome, busters + ignored)


def _query(request: Request, ignored: Collection[str]) -> list[tuple[str, str]]:
    """The order of the names does not count; that of one name's values does. Nor does the client's own key."""
    pairs = (pair for pair in query_pairs(request.query) if pair[0] not in ignored and not is_api_key(pair[0]))
    return sorted(pairs, key=lambda pair: pair[0])
