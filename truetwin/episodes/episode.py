"""One agent's own copy of the application."""

import copy
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Self
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from truetwin.captures.har.journal import with_paths
from truetwin.captures.har.writer import har_bytes
from truetwin.captures.secrets.redaction import Redactor, shareable_paths
from truetwin.captures.secrets.scrubbing import Scrubber
from truetwin.environment.data.entities import Entities
from truetwin.environment.data.shapes import plain_json
from truetwin.environment.dispatch import Dispatched
from truetwin.environment.interpreter import now_of
from truetwin.environment.learned import LearnedEnvironment, StateSession
from truetwin.environment.seam import Environment, Session
from truetwin.episodes.http import EpisodeApplication
from truetwin.episodes.links import NOWHERE, Mover
from truetwin.episodes.presentation import headers_of, observation_of, problem_of
from truetwin.errors import InputError
from truetwin.files import OutputKind, StrPath, write_whole
from truetwin.messages.calls import Answer, Refusal, Route
from truetwin.messages.episodes import Changes, SeedDocument
from truetwin.messages.http import JSON_TYPE, NO_BODY, Body, Exchange, Recording, Request, Response
from truetwin.values.jsonvalue import Json, loads

if TYPE_CHECKING:
    from truetwin.episodes.transport import EpisodeTransport
    from truetwin.episodes.twin import Twin

NOT_ANSWERED = 501
_REASONS = {"no-tool": "The capture has no such call.", "not-served": "The twin does not offer this tool."}
"""For the refusals that carry no message."""
_URL_SIGNS = "%/:=&?~+!$,;'@()*[]"


class Seed:
    """The data with which episodes start, checked and built by `Twin.seed`."""

    def __init__(self, document: SeedDocument, environment: Environment, source: Environment | None = None) -> None:
        self.document, self.environment = document, environment
        self._source = source or environment

    def is_of(self, environment: Environment) -> bool:
        return self._source is environment


class Result:
    """A call and its answer. One that the twin cannot answer has the status 501, and a `refusal` that says why."""

    def __init__(
        self, tool: str | None, request: Request | None, dispatched: Dispatched, outward: Mover, ended: int
    ) -> None:
        self.tool = tool
        self.request = request
        """With its links as they were recorded. None for arguments that make no request."""
        self.outcome, self.ignored = dispatched
        self._outward = outward
        self._ended = ended
        """By the episode's clock."""
        # Before Python 3.12, `cached_property` takes one lock for all results, in every thread.
        self._response: Response | None = None
        self._body: Json = None

    def __repr__(self) -> str:
        return f"<{self.status} from {self.tool or 'no tool'}{', a guess' * self.is_guess}>"

    @property
    def response(self) -> Response:
        """With its links leading to the twin."""
        if self._response is None:
            if isinstance(self.outcome, Answer):
                response = self.outcome.response
            else:
                response = Response(NOT_ANSWERED, JSON_TYPE, Body.of_json(problem_of(self.outcome, self.request)))
            self._response = self._outward.response(response)
        return self._response

    @property
    def status(self) -> int:
        return self.outcome.response.status if isinstance(self.outcome, Answer) else NOT_ANSWERED

    @property
    def body(self) -> Json:
        """Parsed JSON, text, bytes, or None if there is none. It shares nothing with the state."""
        if self._body is None:
            body = self.response.body
            if body.kind == "json":
                self._body = loads(body.text)
            else:
                self._body = body.data if body.kind == "bytes" else body.text or None
        return self._body

    @property
    def headers(self) -> dict[str, str]:
        """Those that are served. The values of a repeated one are joined."""
        return headers_of(self.response, self._outward.target)

    @property
    def observation(self) -> Json:
        """All that a model should see: the status, type, body and headers, or that the call is not supported."""
        return observation_of(self.response, self._outward.target) if isinstance(self.outcome, Answer) else self.body

    @property
    def is_guess(self) -> bool:
        return isinstance(self.outcome, Answer) and self.outcome.inferred

    @property
    def guessed(self) -> tuple[str, ...]:
        """Pointers to the parts of the body that are guesses."""
        return self.outcome.guessed if isinstance(self.outcome, Answer) else ()

    @property
    def refusal(self) -> str | None:
        """Why there is no answer. It speaks of the capture, so it is not for the agent."""
        if isinstance(self.outcome, Answer):
            return None
        return _REASONS.get(self.outcome.category, self.outcome.message)


class Episode:
    """Its calls must come one at a time. Episodes share whatever they have not changed."""

    def __init__(self, twin: "Twin", seed: Seed, random_seed: int | str | None = None) -> None:
        self.twin, self.seed, self._random_seed = twin, seed, random_seed
        self.calls: list[Result] = []
        self.session = self._open()
        self._started = self._now()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _open(self) -> Session:
        session = self.seed.environment.open()
        if self._random_seed is not None:
            if not isinstance(session, StateSession):
                raise InputError("only a learned twin takes a random seed.")
            session.state = session.state.fork()
            session.state.salt = f":{self._random_seed}"
        return session

    def call(self, tool: str, arguments: Mapping[str, Json] | None = None) -> Result:
        if not isinstance(arguments, Mapping | None):
            raise InputError(f"the arguments of {tool} must be a mapping. Parse a model's JSON text first.")
        service = self.twin.service
        request = service.request_of(tool, service.links.inward(NOWHERE).value(dict(arguments or {})))
        if isinstance(request, Refusal):
            return self._noted(tool, None, Dispatched(request), NOWHERE)
        dispatched = service.dispatch(self.session, request, Route(tool), is_checked=True)
        return self._noted(tool, request, dispatched, NOWHERE)

    def request(
        self, method: str, target: str, body: Json = None, *, headers: Mapping[str, str] | None = None
    ) -> Result:
        """`target` is a path with its query, or a link from an answer. `body` is a JSON value, or bytes to send as they are."""
        pairs = {name.lower(): value for name, value in (headers or {}).items()}
        content_type = None if body is None else pairs.get("content-type", JSON_TYPE)
        if isinstance(body, bytes):
            sent = Body.of_bytes(body, content_type)
        else:
            sent = NO_BODY if body is None else Body.of_json(plain_json(body))
        url = urlsplit(quote(target, _URL_SIGNS))
        path = "/" + url.path.removeprefix("/")
        return self.send(Request(method.upper(), path, url.query or None, "", tuple(pairs.items()), content_type, sent))

    def send(self, request: Request, origin: str = NOWHERE) -> Result:
        """`origin` is the address by which the client knows the twin, and which its links name. It may have a path."""
        service = self.twin.service
        request = service.links.inward(origin).request(request)
        route = service.router.route(request)
        return self._noted(
            route.tool if route else None, request, service.request(self.session, request, route), origin
        )

    def transport(self) -> "EpisodeTransport":
        """For `httpx.Client(transport=...)` and `httpx.AsyncClient`, which then open no socket."""
        from truetwin.episodes.transport import EpisodeTransport

        return EpisodeTransport(self)

    def asgi(self) -> EpisodeApplication:
        """The application's own routes, and nothing that reads or resets the episode."""
        return EpisodeApplication(self)

    def _noted(self, tool: str | None, request: Request | None, dispatched: Dispatched, origin: str) -> Result:
        result = Result(tool, request, dispatched, self.twin.service.links.outward(origin), self._now())
        self.calls.append(result)
        return result

    def _now(self) -> int:
        environment, session = self.seed.environment, self.session
        if isinstance(session, StateSession) and isinstance(environment, LearnedEnvironment):
            return now_of(environment.model, session.state)
        return 0

    def save_probe(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write its calls and their answers as a HAR file, for `rerun` and `diff`. It holds no secret."""
        exchanges, options = list(self._exchanges()), self.twin.options
        if not exchanges:
            raise InputError("the episode has sent no request, so there is no probe to save.")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path}: exists already. Choose another name, or give overwrite=True.")
        redactor = Redactor(options.sensitive_values, options.redact).following(exchanges, {})
        records = Scrubber(options.keep_secrets).records(redactor.records(exchanges) if redactor else exchanges)
        har = har_bytes(Recording("", "", "har", tuple(records)))
        write_whole(path, OutputKind.RECORDING, with_paths(har, shareable_paths(options)))

    def _exchanges(self) -> Iterator[Exchange]:
        started = self._started
        for ordinal, result in enumerate(self.calls):
            if result.request is not None:
                # A refusal stays, and will differ.
                response = result.outcome.response if isinstance(result.outcome, Answer) else result.response
                yield Exchange(ordinal, replace(result.request, origin=self.twin.service.origin), response, started, 0)
            started = result._ended

    def _with_state(self) -> tuple[LearnedEnvironment, StateSession]:
        environment = self.seed.environment
        if not isinstance(environment, LearnedEnvironment) or not isinstance(self.session, StateSession):
            raise InputError("only a learned twin has data to read or to fork, and this one has none.")
        return environment, self.session

    @property
    def state(self) -> Entities:
        environment, session = self._with_state()
        return Entities(environment.model, self.twin.shapes, session)

    def changes(self) -> Changes:
        """Since the seed."""
        environment, session = self._with_state()
        return self.twin.change_finder.between(environment.initial, session.state, environment.model.start)

    def fork(self) -> Self:
        """An episode that has made the same calls, and goes on by itself."""
        environment, session = self._with_state()
        other = copy.copy(self)
        other.calls, other.session = list(self.calls), environment.open()
        other.session.state = session.state
        return other

    def reset(self) -> None:
        """Back to the seed."""
        self.close()
        self.calls, self.session = [], self._open()

    def close(self) -> None:
        """Its calls, state and changes can still be read."""
        self.session.close()
