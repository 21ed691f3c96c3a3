"""The id mapper for a running server, whose ids cannot be surveyed before it has answered."""

from truetwin.actors.id_mapper import IdMapper
from truetwin.comparison.context import RunContext
from truetwin.comparison.extended import ExtendedMemory
from truetwin.comparison.mapper import ProbeMapper
from truetwin.comparison.ruleset import Learned
from truetwin.comparison.walk import Scene
from truetwin.messages.events import ProbeClosed, ProbeOpened, StepEvent
from truetwin.messages.http import Request
from truetwin.messages.steps import Answered, Matched
from truetwin.values.pointers import leaves
from truetwin.values.tokens import is_token


class _UnsurveyedMemory(ExtendedMemory):
    def learn(self, scene: Scene) -> Learned:
        """A new token counts as an id of the server's, so it pairs where the probe has one of its own ids."""
        tokens = {it for _, it in leaves(scene.env.body.value) if type(it) is str and is_token(it)}
        self._known.only_env = frozenset(tokens - self._known.only_live)
        return super().learn(scene)

    def translate(self, step: Matched) -> Request | None:
        """One probe shows too few paths to tell all their parameters, so any segment may be a known id."""
        return self._translator(step).translate(step.loaded.exchange, None)


class _UnsurveyedMapper(ProbeMapper):
    def __init__(self, context: RunContext, opened: ProbeOpened) -> None:
        super().__init__(context, opened)
        if context.rules.name == "extended":
            self._memory = _UnsurveyedMemory(context, opened)


class RerunIdMapper(IdMapper):
    def handle(self, message: ProbeOpened | Matched | Answered | ProbeClosed) -> list[StepEvent]:
        if not isinstance(message, ProbeOpened):
            return super().handle(message)
        self._mappers[message.probe] = _UnsurveyedMapper(self._context, message)
        return []
