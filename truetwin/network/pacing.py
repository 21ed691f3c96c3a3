"""A client that keeps to a rate, and waits for as long as the server asks."""

import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus

from truetwin.environment.seam import Environment, Session
from truetwin.errors import InputError
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.http import Exchange, Headers, Request, Response
from truetwin.network.live import LiveEnvironment
from truetwin.values.urls import Url

MAX_WAIT = 300
"""Seconds. A server that asks for more has ended the run."""
THROTTLED = Refusal("the server asked for a longer wait than the run has")


class PacedClient(Environment, Session):
    """One call at a time, at one origin. `on_exchange` is shown each, without the given headers."""

    shared_state = True

    def __init__(self, url: Url, tls: ssl.SSLContext, headers: Headers, timeout: float, rate: float | None) -> None:
        self._live = LiveEnvironment(url, tls, headers, timeout, self)
        self._session = self._live.open()
        self._interval = 1 / rate if rate else 0
        self._due = self._refusals = 0.0
        self._was_reached = False
        self.on_exchange: Callable[[Exchange], None] = lambda exchange: None
        self.stop = threading.Event()
        """Once it is set, a wait that the server asks for is not sat out, and the call is not sent."""

    def open(self) -> Session:
        return self

    def objection(self, request: Request) -> str | None:
        return None

    def record(self, exchange: Exchange) -> None:
        self._was_reached = True
        self.on_exchange(exchange)

    def answer(self, call: Call) -> Outcome:
        wait = self._due - time.monotonic()
        if wait > max(self._interval, 1) and (wait > MAX_WAIT + self._interval or self.stop.wait(wait)):
            return THROTTLED
        time.sleep(max(self._due - time.monotonic(), 0))
        self._due = time.monotonic() + self._interval
        try:
            outcome = self._session.answer(call)
        except InputError as error:
            if not self._was_reached:
                raise
            return Refusal(str(error))
        if isinstance(outcome, Answer):
            self._due = max(self._due, time.monotonic() + self._asked_wait(outcome.response))
        elif outcome.failed:
            self._session.close()
            self._session = self._live.open()
        return outcome

    def _asked_wait(self, response: Response) -> float:
        """`Retry-After` is seconds or a date. Without it, each 429 in a row doubles the wait."""
        self._refusals = self._refusals + 1 if response.status == HTTPStatus.TOO_MANY_REQUESTS else 0
        asked = dict(response.headers).get("retry-after", "").strip()
        if asked.isdecimal():
            return float(asked)
        with suppress(ValueError):
            return parsedate_to_datetime(asked).timestamp() - time.time()
        return 2 ** (self._refusals - 1) if self._refusals else 0

    def release(self) -> None:
        self._session.close()
