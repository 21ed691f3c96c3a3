"""Answers a remote procedure call, or a batch of them, from the plain operations of a model."""

from collections.abc import Callable
from http import HTTPStatus
from typing import TypeAlias

from msgspec.structs import replace

from truetwin.environment.interpreter import WHOLE
from truetwin.environment.state import EpisodeStore
from truetwin.messages.calls import Answer, Call, Outcome, Refusal
from truetwin.messages.dialects import Rpc
from truetwin.messages.http import NO_BODY, Body, Request
from truetwin.surface.dialects.rpc import name_of, plain_request, requests_of
from truetwin.values.jsonvalue import Json, member
from truetwin.values.names import nearest_name

Ask: TypeAlias = Callable[[Call, EpisodeStore], tuple[Outcome, EpisodeStore]]
"""Answers one plain call, with the state after it."""

MAX_BATCH = 100
BATCH_TOO_LARGE = Refusal(f"A batch may hold at most {MAX_BATCH} calls.")


def answer_rpc(rpc: Rpc, request: Request, state: EpisodeStore, ask: Ask) -> tuple[Outcome, EpisodeStore]:
    """If one of a batch is refused, all are."""
    calls, answers, after = requests_of(request), list[Answer](), state
    if len(calls) > MAX_BATCH:
        return BATCH_TOO_LARGE, state
    for call in calls:
        name = name_of(call, rpc.selectors) or ""
        if name not in rpc.procedures:
            return Refusal(f"There is no operation {name!r}.{nearest_name(name, rpc.procedures)}", "no-tool"), state
        outcome, after = ask(Call(plain_request(rpc, call), rpc.procedures[name].tool), after)
        if isinstance(outcome, Refusal):
            return outcome, state
        answers.append(_enveloped(outcome, call.body.value, rpc.echoed))
    return answers[0] if calls[0] is request else batched(answers), after


def _enveloped(answer: Answer, sent: Json, echoed: str | None) -> Answer:
    response, guessed = answer.response, tuple(pointer for pointer in answer.guessed if pointer != WHOLE)
    if member(sent, "jsonrpc") == "2.0" and "id" not in sent:
        # A notification gets no answer.
        response, guessed = replace(response, status=HTTPStatus.NO_CONTENT.value, body=NO_BODY), ()
    elif echoed and type(response.body.value) is dict and echoed in sent:
        response = replace(response, body=Body.of_json(response.body.value | {echoed: sent[echoed]}))
    return replace(answer, response=response, guessed=guessed)


def batched(answers: list[Answer]) -> Answer:
    given = [answer for answer in answers if answer.response.body.text]
    if not given:
        return answers[0]
    body = Body.of_json([answer.response.body.content for answer in given])
    guessed = tuple(f"/{index}{pointer}" for index, answer in enumerate(given) for pointer in answer.guessed)
    status = min(answer.response.status for answer in given)
    return replace(combined(answers), response=replace(given[0].response, status=status, body=body), guessed=guessed)


def combined(answers: list[Answer]) -> Answer:
    """The first, with what any of them rests on."""
    overrides = tuple(dict.fromkeys(name for answer in answers for name in answer.overrides))
    return replace(answers[0], inferred=any(answer.inferred for answer in answers), overrides=overrides)
