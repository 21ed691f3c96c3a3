"""The learned environment: a model, and a state for each episode."""

import copy
import logging
import re
from collections.abc import Callable, Hashable
from functools import partial
from http import HTTPStatus
from typing import Self, TypeAlias

from msgspec.structs import replace

from truetwin.environment.descriptions.schemas import open_inputs
from truetwin.environment.dialects.http import arguments_of
from truetwin.environment.dialects.rpc import Ask, answer_rpc
from truetwin.environment.dispatch import NO_TOOL, unknown_query_name
from truetwin.environment.interpreter import NO_SUCH_CASE, NO_SUCH_ENTITY, run
from truetwin.environment.learning.types.layout import QUERY_FIELD
from truetwin.environment.model import Model, Operation
from truetwin.environment.recorded import RecordedFacts
from truetwin.environment.seam import Environment, Session
from truetwin.environment.state import MAX_STATE_BYTES, EpisodeStore
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.dialects import Rpc
from truetwin.messages.http import NO_BODY, REPLAY_LIMIT, Request, Response
from truetwin.surface.router import Router
from truetwin.surface.traffic import USUAL_BUSTER
from truetwin.values.jsonvalue import kind_of
from truetwin.values.urls import query_pairs

GUESS_REFUSED = Refusal("The capture does not show this answer, and guesses are turned off.")
STATE_TOO_LARGE = Refusal(f"The state would be larger than {MAX_STATE_BYTES >> 20} MiB.")
ANSWER_TOO_LARGE = Refusal(f"The answer would be larger than {REPLAY_LIMIT >> 10} KiB.")

is_api_key = re.compile(r"api[_-]?(key|token)|(access|auth|private)[_-]?token", re.IGNORECASE).fullmatch
"""For a query name that says who asks, and not what for."""

Speaker: TypeAlias = Callable[[Request, EpisodeStore, Ask], tuple[Outcome, EpisodeStore]]
"""Answers a whole request in a dialect, by asking for each of its operations."""

_MAX_VALIDATORS = 1000
"""That an episode remembers. Past it they are forgotten, which costs a client a whole answer and nothing else."""


class LearnedEnvironment(Environment):
    def __init__(self, model: Model, recorded: RecordedFacts, conservative: bool = False) -> None:
        self.model, self.recorded, self._conservative = model, recorded, conservative
        self.initial = EpisodeStore(model.rows)
        self.tools = {name: open_inputs(operation) for name, operation in model.operations.items()}
        self._dialects = _dialects_of(model)
        self._operations = model.operations | model.analogies
        self.analogies = Router(operation.tool for operation in model.analogies.values())
        self.revalidates = any(
            HTTPStatus.NOT_MODIFIED in operation.tool.statuses for operation in model.operations.values()
        )

    def ignores(self, tool: str, query_name: str) -> bool:
        if query_name in self.model.ignored:
            return True
        is_recorded = tool in self._operations and query_name in self._operations[tool].tool.query_parameter_names
        return not is_recorded and bool(USUAL_BUSTER.fullmatch(query_name) or is_api_key(query_name))

    def with_model(self, model: Model) -> Self:
        """The same tools on a model that a seed has adapted: it has other rows, constants or a start."""
        other = copy.copy(self)
        other.model, other._operations = model, model.operations | model.analogies
        other._dialects = _dialects_of(model)
        other.initial = self.initial if model.rows is self.model.rows else EpisodeStore(model.rows)
        return other

    def open(self) -> "StateSession":
        return StateSession(self, self.initial)

    def answer(self, call: Call, state: EpisodeStore) -> tuple[Outcome, EpisodeStore]:
        """With the state after the call. The given one is never changed, so a call happens whole or not at all."""
        endpoint = self._operations[call.tool or ""].tool.endpoint
        outcome, after = self.best_answer(replace(call, tool=endpoint) if endpoint else call, state)
        is_refused = self._conservative and isinstance(outcome, Answer) and outcome.inferred
        return (GUESS_REFUSED, state) if is_refused else (outcome, after)

    def best_answer(self, call: Call, state: EpisodeStore) -> tuple[Outcome, EpisodeStore]:
        """As `answer`, with guesses even where they are turned off. An operation of a dialect takes a plain call."""
        tool = call.tool or ""
        if dialect := self._dialects.get(tool):
            return self._spoken_answer(dialect, call, state)
        operation, recorded, draft = self._operations[tool], self.recorded.of(tool), state.fork()
        request = recorded.with_keys(call.request) if recorded.keys else call.request
        try:
            outcome = run(self.model, operation, request, draft, self.recorded.seed + state.salt)
        except Exception as error:
            return _bug(tool, error), state
        if isinstance(outcome, Refusal):
            return self._explained(outcome, operation, request), state
        if (
            outcome.inferred
            and outcome.view not in ("missing", "rejected")
            and (refusal := _unread_body(operation, request))
        ):
            return refusal, state
        if outcome.response.body.is_large and outcome.view != "delete" and not recorded.is_large:
            return ANSWER_TOO_LARGE, state
        if draft.size > max(state.size, MAX_STATE_BYTES) and outcome.view != "delete":
            return STATE_TOO_LARGE, state
        return replace(outcome, response=recorded.with_headers(outcome.response)), draft

    def _spoken_answer(self, dialect: Speaker, call: Call, state: EpisodeStore) -> tuple[Outcome, EpisodeStore]:
        def ask(plain: Call, before: EpisodeStore) -> tuple[Outcome, EpisodeStore]:
            return self.best_answer(plain, before) if plain.tool in (self.tools or ()) else (NO_TOOL, before)

        try:
            outcome, after = dialect(call.request, state, ask)
        except Exception as error:
            return _bug(call.tool or "", error), state
        is_large = isinstance(outcome, Answer) and outcome.response.body.is_large
        return (
            (ANSWER_TOO_LARGE, state)
            if is_large and not self.recorded.of(call.tool or "").is_large
            else (outcome, after)
        )

    def _explained(self, refusal: Refusal, operation: Operation, request: Request) -> Refusal:
        """In the words that tell a user what to record."""
        subject = operation.subjects.get("self")
        if refusal == NO_SUCH_CASE and self.recorded.of(operation.tool.name).lacks_body:
            return Refusal("The capture does not hold the body of this answer.")
        if refusal == NO_SUCH_ENTITY and subject and QUERY_FIELD in dict(subject.match):
            names = (name for name, _ in query_pairs(request.query) if name not in operation.tool.query_parameter_names)
            other = Refusal("The capture has answers on this route only for other queries or paths.")
            return next(map(unknown_query_name, names), other)
        return refusal


class StateSession(Session):
    def __init__(self, environment: LearnedEnvironment, state: EpisodeStore) -> None:
        self._environment = environment
        self.state = state
        self._first_bodies: dict[Hashable, int] = {}
        """For a target and a validator, the hash of the body with which it was first served."""

    def answer(self, call: Call) -> Outcome:
        outcome, self.state = self._environment.answer(call, self.state)
        if self._environment.revalidates and isinstance(outcome, Answer) and self._is_unchanged(call, outcome.response):
            return replace(
                outcome,
                response=replace(outcome.response, status=HTTPStatus.NOT_MODIFIED.value, body=NO_BODY),
                guessed=(),
            )
        return outcome

    def answer_without_tool(self, request: Request) -> Outcome | None:
        route = self._environment.analogies.match(request.method, request.path)
        outcome = route and self.answer(Call(request, route.tool))
        return outcome if isinstance(outcome, Answer) else None

    def _is_unchanged(self, call: Call, response: Response) -> bool:
        """A learned validator may stay as it was while the body changes, so the bodies must be the same too."""
        request = call.request
        if request.method not in ("GET", "HEAD") or response.status != HTTPStatus.OK:
            return False
        if len(self._first_bodies) >= _MAX_VALIDATORS:
            self._first_bodies.clear()
        validator, body = _matched_validator(request, response), hash(response.body.text)
        if validator is None:
            for header in response.headers:
                if header[0] in ("etag", "last-modified"):
                    self._first_bodies.setdefault((request.target, header), body)
            return False
        at_start, _ = self._environment.answer(call, self._environment.initial)
        if isinstance(at_start, Answer) and validator in at_start.response.headers:
            return at_start.response.body == response.body
        return self._first_bodies.get((request.target, validator)) == body


def _bug(tool: str, error: Exception) -> Refusal:
    logging.getLogger("truetwin").debug("%s failed", tool, exc_info=True)
    return Refusal(f"A bug in truetwin ({type(error).__name__}) stopped this call. --debug shows where.")


def _matched_validator(request: Request, response: Response) -> tuple[str, str] | None:
    """The answer's header that the client says it already holds. Tags compare weakly, and a tag overrules a date."""
    asked, given = dict(request.headers), dict(response.headers)
    if "if-none-match" in asked:
        held = {tag.strip().removeprefix("W/") for tag in asked["if-none-match"].split(",")}
        return ("etag", given["etag"]) if "etag" in given and given["etag"].removeprefix("W/") in held else None
    since = asked.get("if-modified-since")
    return ("last-modified", since) if since and since == given.get("last-modified") else None


def _dialects_of(model: Model) -> dict[str, Speaker]:
    """By the tool of each one's URL."""
    answering: dict[str, Speaker] = {}
    for dialect in model.dialects:
        if isinstance(dialect, Rpc):
            answering[dialect.endpoint] = partial(answer_rpc, dialect)
        else:
            from truetwin.environment.dialects.graph import GraphEndpoint

            answering[dialect.endpoint] = GraphEndpoint(dialect, model).answer
    return answering


def _unread_body(operation: Operation, request: Request) -> Refusal | None:
    """A call must not succeed by passing over a body of another kind than any that the application took."""
    sent = operation.arguments.get(("body",))
    if sent is None or not request.body.text:
        return None
    arguments = arguments_of(request, operation.tool, frozenset())
    if kind_of(arguments["body"]) in sent.kinds if "body" in arguments else ("text",) in operation.arguments:
        return None
    return Refusal(f"The capture shows this call only where /body is a JSON {' or '.join(sorted(sent.kinds))}.")
