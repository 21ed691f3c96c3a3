"""The way from a request into a session: its tool, its arguments and the schema check."""

from typing import NamedTuple

from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Call, Outcome, Refusal, Route
from truetwin.messages.http import Request
from truetwin.surface.inputs import InputChecker, bind

NO_TOOL = Refusal(category="no-tool")
NOT_SERVED = Refusal(category="not-served")


class Dispatched(NamedTuple):
    outcome: Outcome
    ignored_query: tuple[str, ...] = ()


class Dispatcher:
    def __init__(self, environment: Environment) -> None:
        self._tools = environment.tools
        self._checkers = {name: InputChecker(inputs) for name, inputs in (environment.tools or {}).items()}

    def dispatch(self, session: Session, request: Request, route: Route | None) -> Dispatched:
        if self._tools is None:
            return Dispatched(session.answer(Call(request, route.tool if route else None)))
        if route is None:
            return Dispatched(NO_TOOL)
        if route.tool not in self._tools:
            return Dispatched(NOT_SERVED)
        call, ignored = bind(self._tools[route.tool], request)
        problem = self._checkers[route.tool].problem(call.arguments)
        return Dispatched(Refusal(problem) if problem else session.answer(call), ignored)
