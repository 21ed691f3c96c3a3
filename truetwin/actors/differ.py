"""The differ: it gives each step its verdict."""

from typing import Any

from truetwin.actors.base import Actor
from truetwin.comparison.context import RunContext
from truetwin.comparison.judge import ProbeJudge
from truetwin.messages.events import ProbeClosed, ProbeOpened, StepCompared
from truetwin.messages.steps import Learned


class Differ(Actor):
    role = "differ"
    handles = (ProbeOpened, Learned, ProbeClosed)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._context = RunContext(self.setup.opened)
        self._judges: dict[int, ProbeJudge] = {}

    def handle(self, message: ProbeOpened | Learned | ProbeClosed) -> list[StepCompared]:
        match message:
            case Learned():
                return [self._judges[message.loaded.probe].compare(message)]
            case ProbeOpened():
                self._judges[message.probe] = ProbeJudge(self._context, message)
            case ProbeClosed():
                del self._judges[message.probe]
        return []
