"""The explorer: each result that it is sent gives its next command, until the run's outcome."""

import threading
from collections.abc import Iterable

from truetwin.actors.base import Shell
from truetwin.bus.bus import Bus
from truetwin.exploring.explorer import Explorer
from truetwin.messages.base import Frozen
from truetwin.messages.exploring import CommandDone


class ExplorerActor(Shell):
    role = "explorer"
    handles = (CommandDone,)

    def __init__(self, explorer: Explorer, bus: Bus, threads: list[threading.Thread]) -> None:
        super().__init__(bus, threads)
        self._steps = explorer.run()

    def handle(self, message: CommandDone) -> Iterable[Frozen]:
        try:
            return [self._steps.send(message.result)]
        except StopIteration as ended:
            return [ended.value]
