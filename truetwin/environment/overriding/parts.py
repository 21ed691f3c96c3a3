"""The parts of a model that hold a user's functions."""

from typing import Protocol

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.store import Row
from truetwin.environment.model import Operation
from truetwin.environment.overriding.declarations import Function, NewTool
from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json

REPLACING = ("replace", "add")
"""The kinds of function that answer with nothing that was learned."""


class Computation(Protocol):
    function: Function

    def value(self, row: Row, context: Context) -> Json: ...


class PythonField(Expression, frozen=True, tag="python"):
    computation: Computation

    def evaluate(self, context: Context) -> Json:
        return self.computation.value(context.names["self"], context)

    def __str__(self) -> str:
        return f"override: {self.computation.function.hook.label}"


class ToolHook(Frozen, frozen=True):
    function: Function
    parameters: dict[str, str]
    """What the function calls each parameter of the path."""

    def __str__(self) -> str:
        return str(self.function.hook.label)


class OverriddenOperation(Operation, frozen=True):
    hooks: tuple[ToolHook, ...] = ()
    """In the order in which a call meets them: guards, wraps, and last what replaces the learned behaviour."""
    is_hidden: bool = False
    added: NewTool | None = None
    own_query: tuple[str, ...] = ()
    """Names that the user's functions read, whatever the learned behaviour would make of them."""


def own_query_of(operation: Operation) -> tuple[str, ...]:
    return operation.own_query if isinstance(operation, OverriddenOperation) else ()


def hooks_of(operation: Operation) -> tuple[ToolHook, ...]:
    return operation.hooks if isinstance(operation, OverriddenOperation) else ()


def is_replaced(operation: Operation) -> bool:
    """Whether nothing that was learned of it is served."""
    return any(hook.function.hook.kind in REPLACING for hook in hooks_of(operation))


def is_hidden(operation: Operation) -> bool:
    return isinstance(operation, OverriddenOperation) and operation.is_hidden
