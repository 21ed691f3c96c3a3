"""The live recordings, as the gate reads them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truetwin.messages.http import Exchange, Recording, Response
from truetwin.surface.groups import primary_origin
from truetwin.surface.router import Router
from truetwin.values.names import noun_of_path
from truetwin.values.urls import path_of, segments_of


class LiveCall(NamedTuple):
    exchange: Exchange
    response: Response
    tool: str
    noun: str
    """The kind of thing that its path is about."""


def calls_of(recording: Recording) -> list[Exchange]:
    """Those on its main origin, in the order in which they are made."""
    origin = primary_origin(recording.exchanges)
    return [it for it in recording.timeline() if isinstance(it, Exchange) and it.request.origin == origin]


def live_calls(recording: Recording, router: Router) -> Iterator[LiveCall]:
    """The answered calls. One that has no tool has an empty name."""
    for exchange in calls_of(recording):
        route = router.match(exchange.request.method, exchange.request.path)
        if exchange.response:
            segments = enumerate(segments_of(exchange.request.path))
            literal = path_of(it for index, it in segments if not route or index not in route.parameters)
            yield LiveCall(exchange, exchange.response, route.tool if route else "", noun_of_path(literal))


def _dialogue(recording: Recording) -> list[tuple[object, ...]]:
    return [
        (it.request.method, it.request.target, it.response.status, it.response.body.text)
        for it in calls_of(recording)
        if it.response
    ]


def independence(capture: Recording, probes: Sequence[Recording]) -> list[bool]:
    """A probe is no evidence of its own if it repeats another, or a stretch of the capture, answer for answer."""
    own, seen, found = _dialogue(capture), set(), []
    for dialogue in map(_dialogue, probes):
        starts = (at for at, call in enumerate(own) if [call] == dialogue[:1])
        copied = any(own[at : at + len(dialogue)] == dialogue for at in starts)
        found.append(not copied and tuple(dialogue) not in seen)
        seen.add(tuple(dialogue))
    return found
