"""An environment as it is served, whatever the transport."""

import re

from msgspec.structs import replace

from truetwin.environment.dispatch import NO_TOOL, NOT_SERVED, Dispatched, Dispatcher
from truetwin.environment.learned import LearnedEnvironment
from truetwin.environment.replay import ReplayEnvironment
from truetwin.environment.seam import Session
from truetwin.messages.calls import Outcome, Refusal, Route
from truetwin.messages.http import Recording, Request
from truetwin.messages.manifest import Manifest
from truetwin.network.links import Links
from truetwin.surface.arguments import request_of
from truetwin.surface.inputs import InputChecker, bind, query_without
from truetwin.surface.router import Router
from truetwin.surface.traffic import USUAL_BUSTER, cache_busters
from truetwin.values.jsonvalue import Json
from truetwin.values.urls import query_pairs

is_api_key = re.compile(r"api[_-]?(key|token)|(access|auth|private)[_-]?token", re.IGNORECASE).fullmatch
"""For a query name that says who asks, and not what for."""
_SIZE_LIMIT = re.compile(r"The (state|answer) would be larger than ")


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
        self._known = {tool.name for tool in manifest.tools}
        self._dispatcher = Dispatcher(environment)
        self._checkers = {name: InputChecker(inputs) for name, inputs in self.tools.items()}

    def call(self, session: Session, tool: str, arguments: dict[str, Json]) -> Outcome:
        if tool not in self.tools:
            return NOT_SERVED if tool in self._known else NO_TOOL
        if problem := self._checkers[tool].problem(arguments):
            return Refusal(problem)
        request = request_of(self.tools[tool], arguments)
        if isinstance(request, Refusal):
            return request
        if request.query and self.busters:
            request = replace(request, query=query_without(request.query, self.busters))
        return self._dispatcher.dispatch(session, request, Route(tool)).outcome

    def request(self, session: Session, request: Request) -> Dispatched:
        """An unknown query name is refused before the call runs, since a write without it might change too much."""
        route = self.router.match(request.method, request.path)
        if not request.query or route is None or route.tool not in self.tools:
            return self._dispatcher.dispatch(session, request, route)
        busters = tuple(name for name, _ in query_pairs(request.query) if name in self.busters)
        if busters:
            request = replace(request, query=query_without(request.query, self.busters))
        for name in bind(self.tools[route.tool], request)[1]:
            if not USUAL_BUSTER.fullmatch(name) and not is_api_key(name):
                return Dispatched(Refusal(f"The capture does not show what the query name {name[:80]!r} does here."))
        outcome, ignored = self._dispatcher.dispatch(session, request, route)
        return Dispatched(outcome, busters + ignored)


def problem_of(refusal: Refusal, details: Json = None) -> Json:
    code = "resource_constraint" if _SIZE_LIMIT.match(refusal.message) else "invalid_request"
    return problem(code, refusal.category, _message_of(refusal), details=details)


def _message_of(refusal: Refusal) -> str:
    if refusal.category == "not-served":
        return "The capture does not confirm what this write does, so it is withheld."
    return "The capture has no such call." if refusal.category == "no-tool" else refusal.message


def problem(code: str, category: str, message: str, *, retryable: bool = False, details: Json = None) -> Json:
    """Why a call has no answer, in the one shape that MCP and HTTP share."""
    cause = {"code": code, "category": category, "message": message}
    return cause | {"retryable": retryable, "remediation": None, "details": details or {}}
