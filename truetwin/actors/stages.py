"""The six actors of a run, in the order in which a step passes through them."""

import os
from collections import deque
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from truetwin.actors.base import Actor
from truetwin.actors.script import Script, script_of
from truetwin.captures.secrets.redaction import Redactor
from truetwin.captures.secrets.sessions import SessionSecrets
from truetwin.comparison.context import RunContext
from truetwin.comparison.judge import ProbeJudge
from truetwin.comparison.mapper import ProbeMapper
from truetwin.environment.counterparts import SecondRecording
from truetwin.environment.dispatch import Dispatcher
from truetwin.environment.seam import Session
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Refusal
from truetwin.messages.events import (
    CallAnswered,
    ProbeClosed,
    ProbeOpened,
    StepCompared,
    StepEvent,
    StepLoaded,
    StepMatched,
)
from truetwin.messages.http import Exchange
from truetwin.messages.steps import (
    Answered,
    Compared,
    DeliverReport,
    FoldSegment,
    Learned,
    Loaded,
    LoadProbe,
    Matched,
    OpenSession,
    Translated,
)
from truetwin.reports.fold import fold_probe
from truetwin.surface.router import own_route

WINDOW = 16
"""How far a probe may run ahead of the oldest unfinished one. It bounds the memory of a run."""


class Loader(Actor):
    """It reads each probe, and sends out its steps one at a time."""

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


class Matcher(Actor):
    """It finds the route of each live request."""

    role = "matcher"
    handles = (Loaded,)

    def handle(self, message: Loaded) -> list[StepMatched]:
        request, router = message.loaded.exchange.request, self.setup.router
        route = router.route(request) if router else own_route(request, message.loaded.id_segments)
        return [StepMatched(probe=message.probe, step=message.step, route=route)]


class IdMapper(Actor):
    """It owns each running probe's id map."""

    role = "id-mapper"
    handles = (ProbeOpened, Matched, Answered, ProbeClosed)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._context = RunContext(self.setup.opened)
        self._mappers: dict[int, ProbeMapper] = {}

    def handle(self, message: ProbeOpened | Matched | Answered | ProbeClosed) -> list[StepEvent]:
        match message:
            case Answered():
                return [self._mappers[message.loaded.probe].learn(message)]
            case Matched():
                return [self._mappers[message.loaded.probe].translate(message)]
            case ProbeOpened():
                self._mappers[message.probe] = ProbeMapper(self._context, message)
            case ProbeClosed():
                del self._mappers[message.probe]
        return []


class EnvironmentActor(Actor):
    """It owns each running probe's session."""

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


class Differ(Actor):
    """It gives each step its verdict."""

    role = "differ"
    handles = (ProbeOpened, Learned, ProbeClosed)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._context = RunContext(self.setup.opened)
        self._judges: dict[int, ProbeJudge] = {}

    def handle(self, message: ProbeOpened | Learned | ProbeClosed) -> list[StepCompared]:
        match message:
            case Learned():
                return [self._judges[message.loaded.probe].compare(message)]
            case ProbeOpened():
                self._judges[message.probe] = ProbeJudge(self._context, message)
            case ProbeClosed():
                del self._judges[message.probe]
        return []


class Reporter(Actor):
    """It folds each probe's segment of the log."""

    role = "report"
    handles = (FoldSegment,)

    def handle(self, message: FoldSegment) -> list[DeliverReport]:
        return [DeliverReport(message.probe, fold_probe(message.events))]
