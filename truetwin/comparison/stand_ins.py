"""Comparing around stand-ins. Recordings number them apart, so only where one recurs says anything."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec.structs import replace

from truetwin.comparison.findings import Findings
from truetwin.comparison.pairing import OneToOne
from truetwin.messages.http import Body, Request, Response
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place
from truetwin.values.stand_ins import (
    NUMBER_BASE,
    PREFIX,
    REFUSED,
    STAND_IN,
    is_stand_in,
    may_hold_a_stand_in,
    opposite_values,
    stand_in,
    stand_ins_in,
    stand_ins_in_text,
)

Message = TypeVar("Message", Request, Response)

_LABEL = "credential"


def unnumbered_text(text: str, number: int = 0) -> str:
    return STAND_IN.sub(stand_in(_LABEL, number), text) if PREFIX in text else text


def _unnumbered_value(value: Json) -> Json:
    """Members' names must stay apart, so a stand-in in one is numbered by its position among them."""
    if type(value) is dict:
        positions = {name: at for at, name in enumerate(name for name in value if PREFIX in name)}
        return {unnumbered_text(name, positions.get(name, 0)): _unnumbered_value(item) for name, item in value.items()}
    if type(value) is list:
        return list(map(_unnumbered_value, value))
    if type(value) is str:
        return unnumbered_text(value)
    return NUMBER_BASE + 1 if is_stand_in(value) else value


def unnumbered(message: Message) -> Message:
    """With one and the same stand-in for every credential, so that no rule takes two numbers for a difference."""
    if any(PREFIX in value for _, value in message.headers):
        message = replace(message, headers=tuple((name, unnumbered_text(value)) for name, value in message.headers))
    if isinstance(message, Request) and PREFIX in message.target:
        query = message.query and unnumbered_text(message.query)
        message = replace(message, path=unnumbered_text(message.path), query=query)
    body = message.body
    if body.kind == "json" and may_hold_a_stand_in(body.text):
        return replace(message, body=Body.of_json(_unnumbered_value(body.value)))
    if body.kind == "text" and PREFIX in body.text:
        return replace(message, body=Body("text", unnumbered_text(body.text)))
    return message


def _pairs(live: Body, env: Body) -> Iterator[tuple[Place, str, str]]:
    if may_hold_a_stand_in(live.text):
        for place, ours, theirs in opposite_values(live.content, env.content):
            names, others = stand_ins_in(ours), stand_ins_in(theirs)
            if len(names) == len(others):
                yield from ((place, name, other) for name, other in zip(names, others, strict=True))


class Recurrences:
    """For one probe: where one side shows a credential again, the other must show its own again."""

    def __init__(self) -> None:
        self._paired = OneToOne()
        self._chosen: set[str] = set()
        """The live stand-ins of values that the client chose."""
        self._loose: set[str] = set()
        """Those of them that the two clients did not choose alike, which so say nothing of the application."""

    def compare_requests(self, live: Request, other: Request, findings: Findings) -> None:
        """For two recordings. Each client must send back the credential that the other does."""
        in_lines = (stand_ins_in_text(request.target) for request in (live, other))
        in_bodies = ((name, counterpart) for _, name, counterpart in _pairs(live.body, other.body))
        for name, counterpart in (*zip(*in_lines, strict=False), *in_bodies):
            if name not in self._paired.forward:
                self._chosen.add(name)
            if not self._contradicts(name, counterpart):
                continue
            if name in self._chosen:
                self._loose.add(name)
            else:
                findings.remark("request", (), *self._described(name))

    def compare_answers(self, live: Body, env: Body, findings: Findings) -> None:
        """Stand-ins go together by their places, which is sure only where all else agrees."""
        all_else_agrees = not findings.total
        for place, name, counterpart in _pairs(live, env):
            findings.accept("redacted", place)
            if all_else_agrees and self._contradicts(name, counterpart):
                findings.remark("value", place, *self._described(name))

    def _contradicts(self, live: str, env: str) -> bool:
        """A refused credential gets a new stand-in once it is accepted, so it is not followed."""
        if live in self._loose or live.startswith(PREFIX + REFUSED) or env.startswith(PREFIX + REFUSED):
            return False
        self._paired.add(live, env)
        return self._paired.contradicts(live, env)

    def _described(self, live: str) -> tuple[str, str]:
        if live in self._paired.forward:
            return "(the same credential as before)", "(another credential)"
        return "(a new credential)", "(the same credential as before)"
