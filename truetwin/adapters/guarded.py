"""An environment that is not ours. Its failure costs one probe, and what it returns is checked before it is believed."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import TypeVar, cast

import msgspec
from msgspec.structs import replace

from truetwin.captures.parsed import clean_headers
from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.http import Body
from truetwin.values.jsonvalue import well_formed

Result = TypeVar("Result")


def _checked(outcome: Outcome) -> Outcome:
    """Only what the log can hold, with no credentials and no claim that is not an environment's to make."""
    if not isinstance(outcome, (Answer, Refusal)):
        raise TypeError(f"an answer must be an Answer or a Refusal, not a {type(outcome).__name__}")
    outcome = msgspec.json.decode(msgspec.json.encode(outcome), type=Answer | Refusal)
    if isinstance(outcome, Refusal):
        return Refusal(outcome.message)
    response, body = outcome.response, outcome.response.body
    if body.kind in ("json", "none"):
        body = Body.of_text(body.text, "application/json")
    elif body.kind == "bytes":
        body = Body.of_bytes(body.data, response.content_type)
    response = replace(response, body=body, headers=clean_headers(response.headers))
    return replace(
        outcome,
        response=response,
        request=None,
        about=None,
        source="environment" if outcome.source == "counterpart" else outcome.source,
    )


class _GuardedSession(Session):
    def __init__(self, environment: Environment) -> None:
        self._failure: str | None = None
        self._session = self._attempt(environment.open)

    def _attempt(self, action: Callable[[], Result]) -> Result | None:
        try:
            return action()
        except (Exception, SystemExit) as error:
            self._failure = well_formed(f"{type(error).__name__}: {error}")
            return None

    def answer(self, call: Call) -> Outcome:
        if self._failure is not None:
            return Refusal(f"The environment failed earlier in this probe: {self._failure}", failed=True)
        session = self._session
        # A copy, so that the environment cannot change the parsed values that the other actors read.
        body = Body(call.request.body.kind, call.request.body.text)
        own = Call(replace(call.request, body=body), call.tool, deepcopy(call.arguments))
        outcome = self._attempt(lambda: _checked(cast(Session, session).answer(own)))
        return outcome or Refusal(f"The environment failed: {self._failure}", failed=True)

    def close(self) -> None:
        with suppress(Exception, SystemExit):  # The probe's verdicts are in, and the next one gets a new session.
            if self._session is not None:
                self._session.close()


class Guarded(Environment):
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.tools, self.shared_state = environment.tools, environment.shared_state

    def open(self) -> Session:
        return _GuardedSession(self._environment)
