"""From whatever a user names as their environment, such as a function or a WSGI application, to an `Environment`."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeAlias
from wsgiref.types import WSGIApplication

from truetwin.adapters.wsgi import call_wsgi
from truetwin.environment.seam import Environment, Session
from truetwin.errors import InputError
from truetwin.messages.calls import Answer, Call, Outcome
from truetwin.messages.http import NO_BODY, Body, Request, Response

Handler: TypeAlias = Callable[[Request], Any]
"""Returns a `Response`, a `(status, value)` pair, or a JSON value for a 200. A value of None is no body."""


def _response_of(result: Any) -> Response:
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
        return Answer(_response_of(self._handler(call.request)))


class WsgiEnvironment(FunctionEnvironment):
    """Probes run in turn, and `reset` is called before each."""

    def __init__(self, application: WSGIApplication, reset: Callable[[], object] | None = None) -> None:
        super().__init__(partial(call_wsgi, application), reset)


_WHAT_IT_MAY_BE = "an Environment, a function of one request, a WSGI application, or a function that makes one of those"


class _Factory(Environment):
    """Each session gets a newly made environment. They may still share a database, unless the maker says that they do not."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make, self.shared_state = make, bool(getattr(make, "shared_state", True))

    def open(self) -> Session:
        return as_environment(self._make()).open()


def _required_arguments(target: Any) -> int | None:
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):
        return None
    positional = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    return sum(parameter.default is parameter.empty and parameter.kind in positional for parameter in parameters)


def as_environment(target: Any) -> Environment:
    """A callable is told apart by how many arguments it needs. Its `reset` attribute, if any, runs before each probe."""
    if isinstance(target, Environment):
        return target
    arguments, reset = _required_arguments(target), getattr(target, "reset", None)
    if arguments == 0 and isinstance(target, type) and issubclass(target, Environment):
        try:
            return target()
        except Exception as error:
            raise InputError(
                f"The environment {target.__name__} cannot be made ({type(error).__name__}: {error})."
            ) from error
    if arguments == 0:
        return _Factory(target)
    if arguments in (1, 2) and not isinstance(target, type):
        return FunctionEnvironment(target, reset) if arguments == 1 else WsgiEnvironment(target, reset)
    raise InputError(f"A {type(target).__name__} is no environment. Give {_WHAT_IT_MAY_BE}.")


def import_object(name: str) -> Any:
    """`module:object`, where the module may also be in the working folder."""
    module, _, attribute = name.partition(":")
    if not module or not attribute or "/" in name:
        raise InputError(f"{name!r} does not name an environment. Write it as module:object.")
    folder = str(Path.cwd())
    sys.path.insert(0, folder)
    try:
        return attrgetter(attribute)(import_module(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{name}: cannot be imported ({type(error).__name__}: {error}). Check the name and the module."
        ) from error
    finally:
        sys.path.remove(folder)
