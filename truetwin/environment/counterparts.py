"""A second recording as an environment."""

from collections.abc import Iterable

from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.http import Exchange

NO_COUNTERPART = Refusal("no such call", "request")


class SecondRecording(Environment):
    """Answers each step of one probe with the exchange that was aligned with it."""

    def __init__(self, counterparts: Iterable[Exchange | None]) -> None:
        self._counterparts = tuple(counterparts)

    def open(self) -> Session:
        return _Counterparts(self._counterparts)


class _Counterparts(Session):
    def __init__(self, counterparts: Iterable[Exchange | None]) -> None:
        self._remaining = iter(counterparts)

    def answer(self, call: Call) -> Outcome:
        exchange = next(self._remaining)
        if exchange is None:
            return NO_COUNTERPART
        if exchange.response is None:
            return Refusal("The second recording has no answer to this call.")
        return Answer(exchange.response, "counterpart", exchange.ordinal, request=exchange.request)
