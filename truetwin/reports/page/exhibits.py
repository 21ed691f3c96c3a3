"""The requests and answers that the page shows, taken from the events, with credential-named values masked."""

from collections.abc import Sequence
from typing import TypeAlias

from truetwin.messages.calls import Answer
from truetwin.messages.events import ProbeEvent, RecordSkipped, StepCompared
from truetwin.messages.http import Body, Request, Response
from truetwin.messages.steps import Compared, finished_steps
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.secrets import masked, masked_text

MAX_BODY_LENGTH = 1024 * 1024

_NOTES = {"none": "No body", "unrecorded": "The body was not recorded", "cut": "The body was cut short"}

Exhibit: TypeAlias = tuple[int, str | None, dict[str, Json]]
"""A record's ordinal, why it was not compared, and what there is to show of it."""


class Exhibits:
    """Each body is kept once, however many steps have it."""

    def __init__(self) -> None:
        self._probes: dict[int, list[Exhibit]] = {}
        self._numbers: dict[tuple[str, str], int] = {}

    def take(self, segment: Sequence[ProbeEvent]) -> None:
        found: list[Exhibit] = []
        steps = finished_steps(segment)
        for event in segment:
            if type(event) is RecordSkipped:
                found.append((event.ordinal, event.reason, {}))
            elif type(event) is StepCompared:
                step = next(steps)
                found.append((step.loaded.exchange.ordinal, event.uncompared, _exhibit(step)))
        self._probes[segment[0].probe] = found

    def of(self, probe: int) -> list[Exhibit]:
        """Bodies are numbered here, in the report's order, since probes close in any."""
        return [
            (
                ordinal,
                reason,
                {name: side and side | {"body": self._number(side["body"])} for name, side in shown.items()},
            )
            for ordinal, reason, shown in self._probes[probe]
        ]

    def _number(self, body: tuple[str, str]) -> int:
        return self._numbers.setdefault(body, len(self._numbers))

    @property
    def bodies(self) -> list[tuple[str, str]]:
        return list(self._numbers)


def _body(body: Body) -> tuple[str, str]:
    """`json`, `text` or `note`, and the text."""
    if body.kind in _NOTES:
        return "note", _NOTES[body.kind]
    if body.kind == "bytes" or len(body.text) > MAX_BODY_LENGTH:
        return "note", f"{len(body.data):,} bytes, which only the log holds"
    return body.kind, dumps(masked(body.value)) if body.kind == "json" else masked_text(body.text)


def _request(request: Request, other: Request) -> Json:
    """With the headers that translation changed."""
    changed = [f"{name}: {masked_text(value)}" for name, value in request.headers if (name, value) not in other.headers]
    return {"head": [f"{request.method} {masked_text(request.target)}", *changed], "body": _body(request.body)}


def _response(response: Response | None) -> Json:
    return response and {"head": [f"{response.status} {response.content_type or ''}"], "body": _body(response.body)}


def _exhibit(step: Compared) -> dict[str, Json]:
    exchange, outcome = step.loaded.exchange, step.answered.outcome
    answer = outcome if isinstance(outcome, Answer) else None
    recorded, sent = exchange.request, step.sent
    if step.loaded.only_in_other:
        return {"asked": None, "sent": _request(sent, sent), "live": None, "env": _response(exchange.response)}
    counterpart = answer and answer.request
    return {
        "asked": _request(recorded, sent),
        "sent": _request(counterpart, counterpart) if counterpart else _request(sent, recorded),
        "live": _response(exchange.response),
        "env": _response(answer.response if answer else None),
    }
