"""The episodes that a server holds, and the key of whoever runs them."""

import asyncio
import base64
import hmac
import re
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator

from truetwin.episodes.episode import Episode
from truetwin.episodes.tasks import Task
from truetwin.errors import InputError, TruetwinError

KEY_VARIABLE = "TRUETWIN_KEY"
SHARED = "shared"
"""The id of the episode at the server's root."""
EPISODE_PATH = re.compile(rb"(/e/([0-9a-f]{32}))\1*(?=/|$)")
"""A client with a base URL puts it before a link's path, which has it already, so it may come twice."""
MAX_CALL_BYTES = 32 * 1024 * 1024
"""Of the calls that one episode remembers. The shared one may run for months."""

_BYTES_PER_CALL = 4096
"""About what a call takes beside its bodies."""
_KEY = re.compile(r"[\w.~+/=-]{16,256}", re.ASCII)


class HostingError(TruetwinError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ControlKey:
    def __init__(self, given: str | None = None) -> None:
        if given is not None and not _KEY.fullmatch(given):
            raise InputError(
                f"{KEY_VARIABLE} must be 16 to 256 letters, digits or signs of base64. Unset it to have a key made."
            )
        self.text = given or secrets.token_hex(16)

    def is_in(self, authorization: bytes) -> bool:
        """As a bearer token, or as a password, which a client that can add no header takes from its URL."""
        scheme, _, credential = authorization.partition(b" ")
        if scheme.lower() == b"basic":
            try:
                credential = base64.b64decode(credential).partition(b":")[2]
            except ValueError:
                return False
        return hmac.compare_digest(credential.strip(), self.text.encode())


class Hosted:
    """An episode under an id, which stays the same when the episode is seeded anew."""

    def __init__(self, episode_id: str, episode: Episode, task: Task | None = None) -> None:
        self.id, self.episode, self.task = episode_id, episode, task
        self.path = "" if episode_id == SHARED else f"/e/{episode_id}"
        self.used = 0.0
        self.turn = asyncio.Lock()
        """Held by a request of the data plane, which may wait for a download."""
        self._call_bytes = 0

    def restart(self, episode: Episode | None = None) -> None:
        """From its seed, or as another episode."""
        if episode is None:
            self.episode.reset()
        else:
            self.episode.close()
            self.episode = episode
        self._call_bytes = 0

    def count_last_call(self) -> None:
        result = self.episode.calls[-1]
        sent = result.request.body.text if result.request else ""
        self._call_bytes += _BYTES_PER_CALL + len(sent) + len(result.response.body.text)
        if not self.has_all_calls:
            self.episode.calls.clear()

    @property
    def has_all_calls(self) -> bool:
        return self._call_bytes <= MAX_CALL_BYTES


class Episodes:
    """An episode lasts until it is ended or has been idle too long. The shared one never ends."""

    def __init__(self, shared: Episode, limit: int, idle: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.twin, self.shared = shared.twin, Hosted(SHARED, shared)
        self.is_shared_public = True
        """Until the first episode is opened. From then on it would be a way out of an agent's own."""
        self._limit, self._idle, self._clock = limit, idle, clock
        self._live: OrderedDict[str, Hosted] = OrderedDict()
        """The longest idle first."""

    def __iter__(self) -> Iterator[Hosted]:
        self._expire()
        return iter(self._live.values())

    def open(self, start: Callable[[], Episode], task: Task | None = None) -> Hosted:
        """`start` is called only if there is room, since it may reset a state that is in use."""
        self._expire()
        if self._live and self.twin.service.environment.shared_state:
            raise HostingError(503, "This environment has one state, and an episode is using it. End that one first.")
        if len(self._live) >= self._limit:
            raise HostingError(503, f"All {self._limit} episodes are in use. End one, or raise --max-episodes.")
        hosted = Hosted(secrets.token_hex(16), start(), task)
        hosted.used, self._live[hosted.id], self.is_shared_public = self._clock(), hosted, False
        return hosted

    def find(self, episode_id: str) -> Hosted:
        """It counts as a use."""
        if episode_id == SHARED:
            return self.shared
        self._expire()
        if episode_id not in self._live:
            raise HostingError(
                410,
                f"There is no such episode. It was ended, or expired after {self._idle:g} s without a call; "
                "--episode-idle sets that time.",
            )
        self._live.move_to_end(episode_id)
        hosted = self._live[episode_id]
        hosted.used = self._clock()
        return hosted

    def end(self, hosted: Hosted) -> None:
        if hosted is self.shared:
            raise HostingError(400, "The shared episode never ends. Reset it instead.")
        self._live.pop(hosted.id).episode.close()

    def _expire(self) -> None:
        while self._live:
            oldest = next(iter(self._live.values()))
            if self._clock() - oldest.used < self._idle:
                return
            self.end(oldest)
