"""The way from a request into a session: its tool, its arguments and the schema check."""

from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Call, Outcome, Refusal, Route
from truetwin.messages.http import Request
from truetwin.surface.inputs import InputChecker, bind, query_without
from truetwin.values.urls import query_pairs

NO_TOOL = Refusal(category="no-tool")
NOT_SERVED = Refusal(category="not-served")


class Dispatched(NamedTuple):
    outcome: Outcome
    ignored_query: tuple[str, ...] = ()


class Dispatcher:
    def __init__(self, environment: Environment) -> None:
        self._tools, self._ignores = environment.tools, environment.ignores
        self._checkers = {name: InputChecker(inputs) for name, inputs in (environment.tools or {}).items()}

    def dispatch(self, session: Session, request: Request, route: Route | None, is_checked: bool = False) -> Dispatched:
        """`is_checked` is for a request that was made from arguments which fit the tool's schema."""
        if self._tools is None:
            return Dispatched(session.answer(Call(request, route.tool if route else None)))
        if route is None:
            request, idle = self._without_ignored(request, "")
            answer = session.answer_without_tool(request)
            return Dispatched(answer, idle) if answer else Dispatched(NO_TOOL)
        if route.tool not in self._tools:
            return Dispatched(NOT_SERVED)
        inputs = self._tools[route.tool]
        inputs = self._tools.get(inputs.endpoint) or inputs
        request, idle = self._without_ignored(request, route.tool)
        call, untaken = bind(inputs, request)
        if untaken and inputs.query_pattern:
            # A tool that takes names which it does not list would have judged this one too, had it fitted.
            return Dispatched(unknown_query_name(untaken[0]))
        problem = None if is_checked else self._checkers[inputs.name].problem(call.arguments)
        return Dispatched(Refusal(problem) if problem else session.answer(call), idle + untaken)

    def _without_ignored(self, request: Request, tool: str) -> tuple[Request, tuple[str, ...]]:
        """With each occurrence of a query name that was taken out."""
        if not request.query:
            return request, ()
        ignored = tuple(name for name, _ in query_pairs(request.query) if self._ignores(tool, name))
        return replace(request, query=query_without(request.query, ignored)) if ignored else request, ignored


def unknown_query_name(name: str) -> Refusal:
    return Refusal(f"The capture does not show what the query name {name[:80]!r} does here.")
