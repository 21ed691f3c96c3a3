"""The loader: it reads each probe, and sends out its steps one at a time."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from truetwin.actors.base import Actor
from truetwin.actors.script import Script, script_of
from truetwin.messages.base import Frozen
from truetwin.messages.commands import LoadProbe
from truetwin.messages.events import ProbeClosed, StepLoaded
from truetwin.messages.steps import Compared

WINDOW = 16
"""How far a probe may run ahead of the oldest unfinished one. It bounds the memory of a run."""


class Loader(Actor):
    role = "loader"
    handles = (LoadProbe, Compared)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        environment = self.setup.environment
        self._window = 1 if environment and environment.shared_state else WINDOW
        self._waiting: deque[LoadProbe] = deque()
        self._running: dict[int, Script] = {}

    def handle(self, message: LoadProbe | Compared) -> Iterator[Frozen]:
        if isinstance(message, LoadProbe):
            self._waiting.append(message)
        else:
            yield from self._advance(message.probe)
        while self._waiting and self._has_room_for(self._waiting[0].probe):
            command = self._waiting.popleft()
            self._running[command.probe] = script_of(command, self.setup.options)
            yield from self._advance(command.probe)

    def _has_room_for(self, probe: int) -> bool:
        return probe - next(iter(self._running), probe) < self._window

    def _advance(self, probe: int) -> Iterator[Frozen]:
        """The probe's messages up to its next step, or to its end."""
        for message in self._running[probe]:
            yield message
            if type(message) is StepLoaded:
                return
            if type(message) is ProbeClosed:
                del self._running[probe]
