"""The shell that every actor shares: it publishes what a handler returns, and turns a crash into an event."""

import logging
import threading
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import pykka

from truetwin.bus.bus import Bus
from truetwin.environment.seam import Environment
from truetwin.errors import InputError, RunError, TruetwinError
from truetwin.messages.base import Frozen
from truetwin.messages.events import RunFailed, RunOpened
from truetwin.messages.options import Options
from truetwin.surface.router import Router
from truetwin.values.jsonvalue import well_formed

MAX_HELD = 128
"""How many replies an actor may keep back while more messages wait."""


class Setup(Frozen, frozen=True):
    """What a run's actors are started with. A diff has neither a router nor one environment for all its probes."""

    opened: RunOpened
    options: Options
    router: Router | None = None
    environment: Environment | None = None


def _diagnostics(actor: str) -> Any:
    """A structlog logger over the standard `truetwin` logger, or None while the host has not asked for debug."""
    logger = logging.getLogger("truetwin")
    if not logger.isEnabledFor(logging.DEBUG):
        return None
    import structlog  # slow to import

    render = structlog.processors.KeyValueRenderer(key_order=["event", "actor", "probe", "step"], drop_missing=True)
    processors = [structlog.processors.format_exc_info, render]
    return structlog.wrap_logger(logger, processors, structlog.stdlib.BoundLogger, actor=actor)  # type: ignore[arg-type]


class Shell(pykka.ThreadingActor):
    """Knows the bus and no other actor."""

    use_daemon_thread = True
    role: ClassVar[str]
    handles: ClassVar[tuple[type, ...]]

    def __init__(self, bus: Bus, threads: list[threading.Thread]) -> None:
        super().__init__()
        self._bus = bus
        self._outbox: list[Frozen] = []
        self._threads = threads
        self._log = _diagnostics(self.role)

    @abstractmethod
    def handle(self, message: Any) -> Iterable[Frozen]:
        """The messages that follow from this one."""

    def on_start(self) -> None:
        self._threads.append(threading.current_thread())

    def on_receive(self, batch: list[Any]) -> None:
        bus, message = self._bus, None
        # pykka answers an Exception by stopping this actor in silence, and any other by stopping every actor.
        try:
            for message in batch:
                if bus.halted:
                    return
                if self._log is not None:
                    self._log.debug(type(message).__name__, **_position(message))
                for reply in self.handle(message):
                    self._outbox += bus.accept(reply)
            # Waking another thread costs more than most handlers do, so the waiting messages are handled first.
            if self.actor_inbox.empty() or len(self._outbox) >= MAX_HELD:
                held, self._outbox = self._outbox, []
                bus.deliver(held)
        except BaseException as error:
            self._fail(message, error)

    def _fail(self, message: Any, error: BaseException) -> None:
        position = _position(message)
        event = RunFailed(self.role, well_formed(f"{type(error).__name__}: {error}"), **position)
        where = "".join(f", {name} {number}" for name, number in position.items())
        self._bus.fail(event, failure_of(error, self.role + where))


class Actor(Shell):
    """One of a comparison. Subclass one of the six and override `handle` to replace it."""

    def __init__(self, setup: Setup, bus: Bus, threads: list[threading.Thread]) -> None:
        super().__init__(bus, threads)
        self.setup = setup


def failure_of(error: BaseException, where: str) -> TruetwinError:
    """Anything but bad input is our bug."""
    if isinstance(error, InputError):
        return error
    failure = RunError(well_formed(f"the run failed in the {where}: {type(error).__name__}: {error}"))
    failure.__cause__ = error
    return failure


def _position(message: Any) -> dict[str, int]:
    return {name: getattr(message, name) for name in ("probe", "step") if hasattr(message, name)}
