"""An environment that is not ours. Its failure is a refusal, and what it returns is checked before it is believed."""

from contextlib import suppress
from copy import deepcopy
from typing import cast

import msgspec
from msgspec.structs import replace

from truetwin.captures.parsed import clean_headers
from truetwin.environment.seam import Environment, Session
from truetwin.errors import InputError
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.http import Body
from truetwin.values.jsonvalue import well_formed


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


def _cause(error: BaseException) -> str:
    return well_formed(f"{type(error).__name__}: {error}")


class _CheckedSession(Session):
    """A failure costs the call."""

    def __init__(self, session: Session | None, origin: str = "") -> None:
        self._session, self._origin = session, origin
        self.failure: str | None = None

    def answer(self, call: Call) -> Outcome:
        # A copy, so that the environment cannot change the parsed values that others read.
        body = Body(call.request.body.kind, call.request.body.text)
        request = replace(call.request, body=body, origin=call.request.origin or self._origin)
        try:
            return _checked(cast(Session, self._session).answer(Call(request, call.tool, deepcopy(call.arguments))))
        except (Exception, SystemExit) as error:
            self.failure = _cause(error)
            return Refusal(f"The environment failed: {self.failure}", failed=True)

    def close(self) -> None:
        with suppress(Exception, SystemExit):  # Its answers are in, and whoever comes next gets a new session.
            if self._session is not None:
                self._session.close()


class _ProbeSession(_CheckedSession):
    """A failure costs the rest of the probe, whose steps would be judged on a damaged state."""

    def answer(self, call: Call) -> Outcome:
        if self.failure is None:
            return super().answer(call)
        return Refusal(f"The environment failed earlier in this probe: {self.failure}", failed=True)


class Guarded(Environment):
    """For measuring."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.tools, self.shared_state = environment.tools, environment.shared_state

    def open(self) -> Session:
        try:
            return _ProbeSession(self._environment.open())
        except (Exception, SystemExit) as error:
            broken = _ProbeSession(None)
            broken.failure = _cause(error)
            return broken


class Served(Guarded):
    """For episodes. It is called as if at `origin`, the recorded one, so that its links are known as the application's."""

    def __init__(self, environment: Environment, origin: str) -> None:
        super().__init__(environment)
        self._origin = origin

    def open(self) -> Session:
        try:
            return _CheckedSession(self._environment.open(), self._origin)
        except (Exception, SystemExit) as error:
            raise InputError(f"The environment cannot be opened ({_cause(error)}).") from error
