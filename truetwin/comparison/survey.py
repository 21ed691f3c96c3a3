"""A first look over a whole recording, for the evidence that one step alone does not give."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from truetwin.messages.hints import Survey
from truetwin.messages.http import Exchange, Request
from truetwin.values.jsonvalue import Json
from truetwin.values.names import is_cursor_name, noun_of, noun_of_path
from truetwin.values.pointers import leaves
from truetwin.values.urls import query_pairs, segments_of

_STRING_ID = re.compile(r'"(?:id|_id|Id|ID|uid|uuid|guid)"\s*:\s*"([^"\\]+)"')
_INTEGER_ID = re.compile(r'"(?:id|ID|Id|pk|uid)"\s*:\s*"?\d+"?\s*[,}]')
_EMBEDDED = re.compile(r':\s*(?:\[\s*)?\{\s*"(?:id|ID|Id)"\s*:\s*(?:\d|"\d+")')
_NAME_BEFORE = re.compile(r'"(\w+)"\s*$')
_LONGEST_NAME = 80
_NAMED_ID = re.compile(r'"(\w++)(?:(?<=\w_id)|(?<=\wI[dD]))"\s*:\s*(?:\d|"\d+")')
_HAS_A_NAMED_ID = re.compile(r'"(?<=[dD]")\s*:\s*(?:\d|"\d+")')
_SELF_LINK = re.compile(r'"(?:url|href|self)"\s*:\s*"[^"]*/([\w-]+)/\d+/?"')


def string_ids(exchanges: Iterable[Exchange]) -> set[str]:
    """The strings that the answers give as an entity's own id."""
    return {key for it in exchanges if it.response for key in _STRING_ID.findall(it.response.body.text)}


def _integer_nouns(exchanges: Iterable[Exchange]) -> set[str]:
    nouns: set[str] = set()
    for exchange in exchanges:
        path, response = exchange.request.path, exchange.response
        nouns.update([noun_of(name) for name, value in pairwise(segments_of(path)) if value.isdigit()])
        if response is None or not response.ok:
            continue
        text, own = response.body.text, noun_of_path(path)
        if _INTEGER_ID.search(text):
            nouns.add(own)
            for it in _EMBEDDED.finditer(text):
                if found := _NAME_BEFORE.search(text, max(0, it.start() - _LONGEST_NAME), it.start()):
                    nouns.add(noun_of_path(found[1]))
        elif own not in nouns and own in map(noun_of, _types_named_in(text)):
            nouns.add(own)
    return nouns - {""}


def _types_named_in(text: str) -> list[str]:
    """Those that stand before an integer, as a member's name or in a link."""
    return (_NAMED_ID.findall(text) if _HAS_A_NAMED_ID.search(text) else []) + _SELF_LINK.findall(text)


def _cursors(request: Request) -> list[str]:
    sent: list[tuple[str, Json]] = [*query_pairs(request.query), *request.headers]
    if request.body.kind == "json":
        sent += [(str(place[-1]), it) for place, it in leaves(request.body.value) if place]
    return [value.strip('"') for name, value in sent if is_cursor_name(name) and type(value) is str and value.isascii()]


def survey_of(exchanges: Sequence[Exchange], ids: Iterable[str] | None = None) -> Survey:
    """`ids` are their `string_ids`, where those have been found already."""
    starts = [exchange.started for exchange in exchanges if exchange.started is not None]
    return Survey(
        origin=exchanges[0].request.origin if exchanges else "",
        period=(min(starts), max(starts)) if starts else None,
        nouns=tuple(sorted(_integer_nouns(exchanges))),
        ids=tuple(sorted(string_ids(exchanges) if ids is None else ids)),
        cursors=tuple(sorted({value for exchange in exchanges for value in _cursors(exchange.request)})),
    )
