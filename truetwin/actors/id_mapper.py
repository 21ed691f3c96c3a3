"""The id mapper: it owns each running probe's id map."""

from typing import Any

from truetwin.actors.base import Actor
from truetwin.comparison.context import RunContext
from truetwin.comparison.mapper import ProbeMapper
from truetwin.messages.events import ProbeClosed, ProbeOpened, StepEvent
from truetwin.messages.steps import Answered, Matched


class IdMapper(Actor):
    role = "id-mapper"
    handles = (ProbeOpened, Matched, Answered, ProbeClosed)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._context = RunContext(self.setup.opened)
        self._mappers: dict[int, ProbeMapper] = {}

    def handle(self, message: ProbeOpened | Matched | Answered | ProbeClosed) -> list[StepEvent]:
        match message:
            case Answered():
                return [self._mappers[message.loaded.probe].learn(message)]
            case Matched():
                return [self._mappers[message.loaded.probe].translate(message)]
            case ProbeOpened():
                self._mappers[message.probe] = ProbeMapper(self._context, message)
            case ProbeClosed():
                del self._mappers[message.probe]
        return []
