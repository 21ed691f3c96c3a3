"""The environment actor: it owns each running probe's session."""

import os
from typing import Any

from msgspec.structs import replace

from truetwin.actors.base import Actor
from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.secrets.sessions import SessionSecrets
from truetwin.environment.counterparts import SecondRecording
from truetwin.environment.dispatch import Dispatcher
from truetwin.environment.seam import Session
from truetwin.messages.calls import Refusal
from truetwin.messages.commands import OpenSession
from truetwin.messages.events import CallAnswered, ProbeClosed
from truetwin.messages.http import Exchange
from truetwin.messages.steps import Translated


class EnvironmentActor(Actor):
    role = "environment"
    handles = (OpenSession, Translated, ProbeClosed)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._dispatcher = Dispatcher(self.setup.environment or SecondRecording(()))
        self._redactors: dict[int, Redactor] = {}
        self._secrets: dict[int, SessionSecrets] = {}
        self._sessions: dict[int, Session] = {}

    def handle(self, message: OpenSession | Translated | ProbeClosed) -> list[CallAnswered]:
        match message:
            case Translated():
                return [self._answer(message)]
            case OpenSession():
                environment = self.setup.environment or SecondRecording(message.counterparts or ())
                self._sessions[message.probe] = environment.open()
                self._redactors[message.probe] = Redactor(message.secrets, self.setup.options.redact)
                is_foreign = self.setup.opened.environment.kind == "supplied"
                self._secrets[message.probe] = SessionSecrets(self.setup.options.keep_secrets, os.environ, is_foreign)
            case ProbeClosed():
                del self._redactors[message.probe], self._secrets[message.probe]
                self._sessions.pop(message.probe).close()
        return []

    def _answer(self, step: Translated) -> CallAnswered:
        request, route, redactor = step.sent, step.matched.route, self._redactors[step.probe]
        if self.setup.router and request.path != step.loaded.exchange.request.path:
            route = self.setup.router.route(request)
        secrets = self._secrets[step.probe]
        restored = secrets.restored(request)
        outcome, ignored = self._dispatcher.dispatch(self._sessions[step.probe], restored, route)
        if isinstance(outcome, Refusal):
            nearest = (
                self.setup.router.nearest(request.method, request.path)
                if self.setup.router and outcome.category == "no-tool"
                else ""
            )
            outcome = replace(outcome, message=redactor.text(secrets.text(nearest or outcome.message)))
        else:
            response = secrets.hidden(Exchange(0, restored, outcome.response), step.loaded.exchange.response).response
            assert response is not None
            outcome = replace(outcome, response=redactor.response(response, request) if redactor else response)
        tool = route.tool if route else None
        return CallAnswered(probe=step.probe, step=step.step, outcome=outcome, tool=tool, ignored_query=ignored)

    def on_stop(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].close()
