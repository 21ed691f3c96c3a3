"""An environment as it is served, whatever the transport."""

from msgspec.structs import replace

from truetwin.environment.dispatch import NO_TOOL, Dispatched, Dispatcher, unknown_query_name
from truetwin.environment.learned import ANSWER_TOO_LARGE, STATE_TOO_LARGE, LearnedEnvironment, is_api_key
from truetwin.environment.replay import ReplayEnvironment
from truetwin.environment.seam import Session
from truetwin.messages.calls import Refusal, Route
from truetwin.messages.http import Recording, Request
from truetwin.messages.manifest import Manifest
from truetwin.network.links import Links
from truetwin.surface.arguments import request_of
from truetwin.surface.inputs import InputChecker, bind, query_without
from truetwin.surface.router import Router
from truetwin.surface.traffic import USUAL_BUSTER, cache_busters
from truetwin.values.jsonvalue import Json
from truetwin.values.urls import query_pairs


class Service:
    """A call runs to its end without yielding, so the calls of one event loop never interleave."""

    def __init__(
        self, name: str, capture: Recording, manifest: Manifest, environment: LearnedEnvironment | ReplayEnvironment
    ) -> None:
        self.name = name
        self.links = Links(capture.exchanges, manifest.origin)
        self.busters = cache_busters([call for call in capture.exchanges if call.request.origin == manifest.origin])
        self.evidence_id = capture.evidence_id or f"ev_{capture.sha256}"
        self.environment = environment
        self.learned = environment if isinstance(environment, LearnedEnvironment) else None
        self.tools = environment.tools or {}
        self.router = Router(manifest.tools)
        self.exchanges = {exchange.ordinal: exchange for exchange in capture.exchanges}
        self._dispatcher = Dispatcher(environment)
        self._checkers = {name: InputChecker(inputs) for name, inputs in self.tools.items()}

    def call(self, session: Session, tool: str, arguments: dict[str, Json]) -> Dispatched:
        if tool not in self.tools:
            return Dispatched(NO_TOOL)
        if problem := self._checkers[tool].problem(arguments):
            return Dispatched(Refusal(problem))
        request = request_of(self.tools[tool], arguments)
        if isinstance(request, Refusal):
            return Dispatched(request)
        return self._dispatch(session, request, Route(tool))

    def request(self, session: Session, request: Request) -> Dispatched:
        return self._dispatch(session, request, self.router.match(request.method, request.path))

    def _dispatch(self, session: Session, request: Request, route: Route | None) -> Dispatched:
        """A replay drops the query names that a tool does not take. A server must not, so it refuses them first."""
        if self.learned or not request.query or route is None:
            return self._dispatcher.dispatch(session, request, route)
        busters = tuple(name for name, _ in query_pairs(request.query) if name in self.busters)
        if busters:
            request = replace(request, query=query_without(request.query, self.busters))
        for name in bind(self.tools[route.tool], request)[1]:
            if not USUAL_BUSTER.fullmatch(name) and not is_api_key(name):
                return Dispatched(unknown_query_name(name))
        outcome, ignored = self._dispatcher.dispatch(session, request, route)
        return Dispatched(outcome, busters + ignored)


def problem_of(refusal: Refusal, details: Json = None) -> Json:
    code = "resource_constraint" if refusal in (STATE_TOO_LARGE, ANSWER_TOO_LARGE) else "invalid_request"
    return problem(code, refusal.category, _message_of(refusal), details=details)


def _message_of(refusal: Refusal) -> str:
    return "The capture has no such call." if refusal.category == "no-tool" else refusal.message


def problem(code: str, category: str, message: str, *, retryable: bool = False, details: Json = None) -> Json:
    """Why a call has no answer, in the one shape that MCP and HTTP share."""
    cause = {"code": code, "category": category, "message": message}
    return cause | {"retryable": retryable, "remediation": None, "details": details or {}}
