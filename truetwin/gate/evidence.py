"""The live recordings, as the gate reads them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truetwin.messages.http import Body, Exchange, Recording, Response
from truetwin.surface.groups import primary_origin
from truetwin.surface.router import Router
from truetwin.values.jsonvalue import fingerprint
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


def _content(body: Body) -> object:
    return fingerprint(body.value) if body.kind == "json" else body.text


def _dialogue(recording: Recording) -> dict[int, tuple[object, ...]]:
    return {
        it.ordinal: (it.request.method, it.request.target, it.response.status, _content(it.response.body))
        for it in calls_of(recording)
        if it.response
    }


def new_steps(capture: Recording, probes: Sequence[Recording]) -> list[set[int]]:
    """For each probe, the ordinals of the calls that the capture lacks, or answers otherwise. A repeated probe has none."""
    own, seen, found = set(_dialogue(capture).values()), set(), []
    for dialogue in map(_dialogue, probes):
        whole = tuple(dialogue.values())
        found.append(set() if whole in seen else {ordinal for ordinal, call in dialogue.items() if call not in own})
        seen.add(whole)
    return found
