"""A first look over a whole recording, for the evidence that one step alone does not give."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from truetwin.messages.hints import Survey
from truetwin.messages.http import Exchange
from truetwin.values.names import is_cursor_name, noun_of, noun_of_path
from truetwin.values.pointers import leaves
from truetwin.values.urls import query_pairs, segments_of

_STRING_ID = re.compile(r'"(?:_?id|Id|ID|uid|uuid|guid)"\s*:\s*"([^"\\]+)"')
_INTEGER_ID = re.compile(r'"(?:id|ID|Id|pk|uid)"\s*:\s*"?\d+"?\s*[,}]')
_EMBEDDED = re.compile(r':\s*(?:\[\s*)?\{\s*"(?:id|ID|Id)"\s*:\s*(?:\d|"\d+")')
_NAME_BEFORE = re.compile(r'"(\w+)"\s*$')
_LONGEST_NAME = 80
_NAMED_ID = re.compile(r'"(\w+(?:_id|Id|ID))"\s*:\s*(?:\d|"\d+")')
_SELF_LINK = re.compile(r'"(?:url|href|self)"\s*:\s*"[^"]*/([\w-]+)/\d+/?"')


def string_ids(text: str) -> list[str]:
    """The strings that a JSON text gives as an entity's own id."""
    return _STRING_ID.findall(text)


def _integer_nouns(exchange: Exchange) -> Iterator[str]:
    path, response = exchange.request.path, exchange.response
    yield from (noun_of(name) for name, value in pairwise(segments_of(path)) if value.isdigit())
    text, own = response.body.text if response and response.ok else "", noun_of_path(path)
    if _INTEGER_ID.search(text):
        yield own
        yield from (
            noun_of_path(found[1])
            for it in _EMBEDDED.finditer(text)
            if (found := _NAME_BEFORE.search(text, max(0, it.start() - _LONGEST_NAME), it.start()))
        )
    elif own in map(noun_of, (*_NAMED_ID.findall(text), *_SELF_LINK.findall(text))):
        yield own


def _cursors(exchange: Exchange) -> Iterator[str]:
    request = exchange.request
    sent = [
        *query_pairs(request.query),
        *request.headers,
        *((str(place[-1]), it) for place, it in leaves(request.body.value) if place),
    ]
    return (value.strip('"') for name, value in sent if type(value) is str and value.isascii() and is_cursor_name(name))


def survey_of(exchanges: Sequence[Exchange]) -> Survey:
    starts = [exchange.started for exchange in exchanges if exchange.started is not None]
    return Survey(
        origin=exchanges[0].request.origin if exchanges else "",
        period=(min(starts), max(starts)) if starts else None,
        nouns=tuple(sorted({noun for exchange in exchanges for noun in _integer_nouns(exchange) if noun})),
        ids=tuple(sorted({key for it in exchanges if it.response for key in string_ids(it.response.body.text)})),
        cursors=tuple(sorted({value for exchange in exchanges for value in _cursors(exchange)})),
    )
