"""The environment that REA compares: it never guesses, and the nearest recording answers a read in place of a guess."""

from msgspec.structs import replace

from truetwin.environment.interpreter import NO_SUCH_ENTITY
from truetwin.environment.learned import ANSWER_TOO_LARGE, GUESS_REFUSED, LearnedEnvironment
from truetwin.environment.replay import ReplayEnvironment
from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Answer, Call, Outcome


class NearestRecordingEnvironment(Environment):
    """Its tools take only the recorded query names, so that any other is dropped."""

    def __init__(self, learned: LearnedEnvironment, replay: ReplayEnvironment) -> None:
        self.learned, self._replay = learned, replay
        self.tools = self._replay.tools

    def open(self) -> Session:
        return _NearestSession(self)

    def in_place_of(self, outcome: Outcome, call: Call) -> Outcome:
        """For a call that the model refuses, or answers with a guess."""
        if isinstance(outcome, Answer) and outcome.view == "missing" and outcome.ordinal is not None:
            recorded = self._replay.exchanges[outcome.ordinal].response
            return Answer(recorded or outcome.response, "recording", outcome.ordinal, view="missing")
        operation = self.learned.model.operations.get(call.tool or "")
        if operation is None or operation.is_write or outcome in (NO_SUCH_ENTITY, ANSWER_TOO_LARGE):
            return GUESS_REFUSED if isinstance(outcome, Answer) else outcome
        replayed = self._replay.answer(call)
        return replace(replayed, reason="unrecorded-request") if isinstance(replayed, Answer) else replayed


class _NearestSession(Session):
    def __init__(self, environment: NearestRecordingEnvironment) -> None:
        self._environment, self._learned = environment, environment.learned.open()

    def answer(self, call: Call) -> Outcome:
        before, outcome = self._learned.state, self._learned.answer(call)
        if isinstance(outcome, Answer) and not outcome.inferred:
            return outcome
        self._learned.state = before
        return self._environment.in_place_of(outcome, call)
