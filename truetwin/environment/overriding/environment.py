"""The learned environment, with each call passing through the user's functions."""

import copy
import logging
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from truetwin.environment.data.entities import Entities
from truetwin.environment.data.shapes import Shapes, shapes_of
from truetwin.environment.interpreter import now_of
from truetwin.environment.language.context import Context
from truetwin.environment.learned import ANSWER_TOO_LARGE, STATE_TOO_LARGE, LearnedEnvironment
from truetwin.environment.model import Operation
from truetwin.environment.overriding.calls import (
    RejectedError,
    ToolCall,
    ToolReply,
    UnansweredError,
    editable,
    reply_of,
    response_of,
)
from truetwin.environment.overriding.declarations import Hook, NewTool, OverrideError, Trace, tracing
from truetwin.environment.overriding.parts import OverriddenOperation, ToolHook, hooks_of, is_hidden
from truetwin.environment.state import MAX_STATE_BYTES, EpisodeStore
from truetwin.errors import InputError
from truetwin.messages.calls import OVERRIDE_FAILED, Answer, Call, Outcome, Refusal, ToolInputs
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json, same, well_formed
from truetwin.values.pointers import tokens_of, value_at
from truetwin.values.urls import query_pairs


class OverriddenEnvironment(LearnedEnvironment):
    """For a model that `overridden_model` made."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        offered = {name: operation for name, operation in self.model.operations.items() if not is_hidden(operation)}
        self.tools = {name: _as_declared((self.tools or {})[name], operation) for name, operation in offered.items()}

    @cached_property
    def shapes(self) -> Shapes:
        return shapes_of(self.model)

    def best_answer(self, call: Call, state: EpisodeStore) -> tuple[Outcome, EpisodeStore]:
        trace = Trace()
        token = tracing.set(trace)
        try:
            operation = self._operations[call.tool or ""]
            if hooks_of(operation):
                outcome, after = _HookedCall(self, operation, call, state, trace).outcome(
                    f"{self.recorded.seed}{state.salt}"
                )
            else:
                outcome, after = self.learned_answer(call, state, trace)
        except OverrideError as error:
            logging.getLogger("truetwin").debug("%s failed", call.tool, exc_info=True)
            outcome, after = Refusal(f"{OVERRIDE_FAILED}{error}"), state
        finally:
            tracing.reset(token)
        if trace.labels and not _is_a_limit(outcome):
            outcome = replace(outcome, overrides=tuple(trace.labels))
        return outcome, after

    def learned_answer(self, call: Call, state: EpisodeStore, trace: Trace) -> tuple[Outcome, EpisodeStore]:
        trace.failure = None
        outcome, after = super().best_answer(call, state)
        if trace.failure and isinstance(outcome, Refusal):
            raise trace.failure
        return outcome, after


def _is_a_limit(outcome: Outcome) -> bool:
    """Such a refusal is known by its value."""
    return outcome in (STATE_TOO_LARGE, ANSWER_TOO_LARGE)


def _as_declared(inputs: ToolInputs, operation: Operation) -> ToolInputs:
    added: NewTool | None = operation.added if isinstance(operation, OverriddenOperation) else None
    if added is None:
        return inputs
    schemas = {argument: added.query[name] for name, argument in inputs.query if added.query.get(name)}
    required = list(inputs.schema.get("required", ()))
    if inputs.body and added.body is not None:
        schemas[inputs.body] = added.body
        required += [inputs.body] if added.body.get("required") and inputs.body not in required else []
    properties = inputs.schema["properties"] | schemas
    return replace(inputs, schema=inputs.schema | {"properties": properties, "required": required})


class _HookedCall:
    """One call of an operation that has hooks. It holds the state while they change it."""

    def __init__(
        self, environment: OverriddenEnvironment, operation: Operation, call: Call, state: EpisodeStore, trace: Trace
    ) -> None:
        self._environment, self._operation, self._call, self._trace = environment, operation, call, trace
        self._before = self.state = state
        self._learned: Answer | None = None

    def outcome(self, seed: str) -> tuple[Outcome, EpisodeStore]:
        environment, before, request = self._environment, self._before, self._call.request
        model = environment.model
        seed = f"override:{seed}:{well_formed(request.target)}"
        context = Context(model.types, model.views, before, {}, now_of(model, before), seed)
        try:
            reply = self._reply(hooks_of(self._operation), context, request)
        except RejectedError as error:
            reply, self.state, self._learned = error.reply, before, None
        except UnansweredError as error:
            return error.refusal, before
        answer = self._answer(reply)
        if self.state.size > max(before.size, MAX_STATE_BYTES):
            return STATE_TOO_LARGE, before
        is_write = self.state is not before and self._learned is None
        if self.state.writes == before.writes and (
            context.minted or is_write or (self._operation.is_write and reply.ok)
        ):
            self.state = self.state.fork()
            self.state.writes += 1
        return answer, self.state

    def _reply(self, hooks: tuple[ToolHook, ...], context: Context, request: Request) -> ToolReply:
        if not hooks:
            return self._learned_reply(request)
        function, environment = hooks[0].function, self._environment
        hook = function.hook
        untouched: tuple[EpisodeStore, ToolReply] | None = None
        before = self.state

        def proceed(sent: Request) -> ToolReply:
            nonlocal untouched
            is_first = self.state is before and untouched is None
            inner = self._reply(hooks[1:], context, sent)
            if is_first and _asks_the_same(sent, request):
                untouched = self.state, copy.deepcopy(inner)
            return inner

        state = Entities(environment.model, environment.shapes, self)
        call = ToolCall(
            self._operation.tool, request, hooks[0].parameters, state, context, proceed if hook.kind == "wrap" else None
        )
        try:
            reply = _result_of(hook, call)
        except (RejectedError, UnansweredError):
            self._trace.labels[hook.label] = None
            raise
        except (Exception, SystemExit) as error:
            self._trace.labels[hook.label] = None
            raise function.failure(error) from error
        if reply is None:
            return self._reply(hooks[1:], context, request)
        # A wrap that only passed the call on gave no part of the answer, and is not to blame for it.
        if untouched is None or untouched[0] is not self.state or not _says_the_same(untouched[1], reply):
            self._trace.labels[hook.label] = None
        return reply

    def _learned_reply(self, request: Request) -> ToolReply:
        call = replace(self._call, request=request)
        outcome, self.state = self._environment.learned_answer(call, self.state, self._trace)
        if isinstance(outcome, Refusal):
            raise UnansweredError(outcome)
        self._learned = outcome
        return editable(outcome)

    def _answer(self, reply: ToolReply) -> Answer:
        """What the user's function made is taken at its word. What it kept of a guess is still a guess."""
        learned = self._learned
        response = response_of(reply, learned.response if learned else None)
        if learned is None:
            recorded = self._environment.recorded.of(self._operation.tool.name)
            headers = dict(recorded.with_headers(response).headers) | dict(response.headers)
            return Answer(replace(response, headers=tuple(headers.items())), "state", inferred=bool(reply.is_guess))
        old, new = learned.response.body.value, response.body.value
        guessed = tuple(pointer for pointer in learned.guessed if same(_at(old, pointer), _at(new, pointer)))
        view = learned.view if response.status == learned.response.status else None
        if reply.is_guess is not None:
            return replace(learned, response=response, view=view, inferred=reply.is_guess, guessed=())
        return replace(learned, response=response, view=view, guessed=guessed)


def _asks_the_same(sent: Request, received: Request) -> bool:
    return query_pairs(sent.query) == query_pairs(received.query) and sent.body.same_as(received.body)


def _says_the_same(given: ToolReply, returned: ToolReply) -> bool:
    return given == returned and same(given.body, returned.body)


def _result_of(hook: Hook, call: ToolCall) -> ToolReply | None:
    """None if a guard lets the call pass. A reply that cannot be sent fails here, where its function is known."""
    try:
        result = hook.function(call)
    except RejectedError as error:
        response_of(reply_of(error.reply), None)
        raise
    if hook.kind == "guard" and result is None:
        return None
    if hook.kind == "guard" and not isinstance(result, ToolReply | tuple):
        raise InputError("a guard returns `status, body` to refuse the call, or None to let it pass.")
    reply = reply_of(result)
    response_of(reply, None)
    if hook.kind == "guard":
        rejection = RejectedError(reply.status)
        rejection.reply = reply
        raise rejection
    return reply


def _at(value: Json, pointer: str) -> Json:
    for token in tokens_of(pointer):
        value = value_at(value, (int(token) if type(value) is list and token.isdecimal() else token,))
    return value
