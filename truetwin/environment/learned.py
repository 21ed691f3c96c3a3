"""The learned environment: a model, and a store for each episode."""

from truetwin.environment.interpreter import run
from truetwin.environment.language.store import Store
from truetwin.environment.model import Model, Operation
from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Answer, Call, Outcome, Refusal, ToolInputs
from truetwin.surface.inputs import inputs_of

GUESS_REFUSED = Refusal("The capture does not show this answer, and guesses are turned off.")
_ANY_QUERY_NAME = r"^[^\n]{1,200}$"


class LearnedEnvironment(Environment):
    def __init__(self, model: Model, seed: str, conservative: bool = False) -> None:
        self.model, self._seed, self._conservative = model, seed, conservative
        self.initial = Store(model.rows)
        self.tools = {name: _inputs(operation) for name, operation in model.operations.items()}

    def open(self) -> "StateSession":
        return StateSession(self, self.initial.fork())

    def answer(self, call: Call, store: Store) -> Outcome:
        operation = self.model.operations[call.tool or ""]
        if self._conservative:
            # A call that is refused for its guesses must not have been made.
            trial = run(self.model, operation, call.request, store.fork(), self._seed)
            if isinstance(trial, Answer) and trial.inferred:
                return GUESS_REFUSED
        return run(self.model, operation, call.request, store, self._seed)


class StateSession(Session):
    def __init__(self, environment: LearnedEnvironment, store: Store) -> None:
        self._environment = environment
        self.store = store

    def answer(self, call: Call) -> Outcome:
        return self._environment.answer(call, self.store)


def _inputs(operation: Operation) -> ToolInputs:
    """Any body and any query name reach the model, which answers as the application would, or says that it cannot."""
    takes_body = ("body",) in operation.arguments or operation.tool.method in ("POST", "PUT", "PATCH")
    return inputs_of(operation.tool, body_schema={} if takes_body else None, query_pattern=_ANY_QUERY_NAME)
