"""The live recordings, as the gate reads them."""

from collections.abc import Iterator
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
        route = router.route(exchange.request)
        if exchange.response:
            segments = enumerate(segments_of(exchange.request.path))
            literal = path_of(it for index, it in segments if not route or index not in route.parameters)
            yield LiveCall(exchange, exchange.response, route.tool if route else "", noun_of_path(literal))
