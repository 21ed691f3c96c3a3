"""A plain function from request to response, as an environment."""

from collections.abc import Callable
from typing import Any, TypeAlias

from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Answer, Call, Outcome
from truetwin.messages.http import NO_BODY, Body, Request, Response

Handler: TypeAlias = Callable[[Request], Any]
"""Returns a `Response`, a `(status, value)` pair, or a JSON value for a 200. A value of None is no body."""


def response_of(result: Any) -> Response:
    if isinstance(result, Response):
        return result
    status, value = result if isinstance(result, tuple) else (200, result)
    return Response(status, "application/json", NO_BODY if value is None else Body.of_json(value))


class FunctionEnvironment(Environment, Session):
    """The function may keep a state, so probes run in turn, and `reset` is called before each."""

    shared_state = True

    def __init__(self, handler: Handler, reset: Callable[[], object] | None = None) -> None:
        self._handler = handler
        self._reset = reset

    def open(self) -> Session:
        if self._reset:
            self._reset()
        return self

    def answer(self, call: Call) -> Outcome:
        return Answer(response_of(self._handler(call.request)))
