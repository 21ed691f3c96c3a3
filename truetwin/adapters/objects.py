"""From whatever a user names as their environment to an `Environment`."""

import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from truetwin.adapters.function import FunctionEnvironment
from truetwin.adapters.wsgi import WsgiEnvironment
from truetwin.environment.seam import Environment, Session
from truetwin.errors import InputError

_WHAT_IT_MAY_BE = "an Environment, a function of one request, a WSGI application, or a function that makes one of those"


class _Factory(Environment):
    """Each probe gets a newly made environment, which is its reset. They may still share a database, so they run in turn."""

    shared_state = True

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make

    def open(self) -> Session:
        return as_environment(self._make()).open()


def _required_arguments(target: Any) -> int | None:
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):
        return None
    return sum(
        it.default is it.empty and it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD) for it in parameters
    )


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
    if not module or not attribute:
        raise InputError(f"{name!r} does not name an environment. Write it as module:object, or as a URL.")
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
