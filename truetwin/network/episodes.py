"""Episodes: a state of its own for each client that names one."""

import re
import time
from collections import OrderedDict
from collections.abc import Callable

from truetwin.environment.seam import Environment, Session
from truetwin.episodes.service import problem
from truetwin.errors import TruetwinError

EPISODE_HEADER = "Truetwin-Episode"
EPISODE_PATH = "/.well-known/truetwin/episode"

_NAME = re.compile(r"[!-~]{1,128}")


class EpisodeError(TruetwinError):
    """The episode cannot be had: its name is unfit (400), it has expired (410), or there is no room (503)."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status, full = status, status == 503
        self.problem = problem("resource_constraint" if full else "invalid_request", "episode", message, retryable=full)


class Episodes:
    """An episode starts with its first call, and lasts until it is ended or has been idle too long."""

    def __init__(
        self, environment: Environment, limit: int, idle: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._environment, self._limit, self._idle, self._clock = environment, limit, idle, clock
        self._shared = environment.open()
        self._live: OrderedDict[str, tuple[Session, float]] = OrderedDict()
        """With the time of the last call, the longest idle first."""
        self._expired: set[str] = set()
        """Their clients must be told that the state is gone, however late they come back."""

    def session(self, name: str | None) -> Session:
        """Without a name, the session that all such clients share, which never ends."""
        if name is None:
            return self._shared
        if not _NAME.fullmatch(name):
            raise EpisodeError(f"{EPISODE_HEADER} must be 1 to 128 ASCII characters, without spaces.")
        now = self._clock()
        self._expire(now)
        if name in self._expired:
            raise EpisodeError(
                f"This episode expired after {self._idle:g} s without a call, and its state is gone. Use a new name, "
                f"or DELETE {EPISODE_PATH} to use this one afresh. --episode-idle sets the time.",
                410,
            )
        held = self._live.pop(name, None)
        if held is None and len(self._live) >= self._limit:
            raise EpisodeError(f"All {self._limit} episodes are in use. End one, or raise --max-episodes.", 503)
        session = held[0] if held else self._environment.open()
        self._live[name] = session, now
        return session

    def allow_restart(self, name: str) -> None:
        """If the episode has expired, its next call starts it afresh."""
        self._expire(self._clock())
        self._expired.discard(name)

    def end(self, name: str) -> None:
        self._expired.discard(name)
        if held := self._live.pop(name, None):
            held[0].close()

    def _expire(self, now: float) -> None:
        while self._live:
            name, (_, used) = next(iter(self._live.items()))
            if now - used < self._idle:
                return
            self.end(name)
            self._expired.add(name)
