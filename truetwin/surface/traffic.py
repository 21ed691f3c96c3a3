"""What recorded traffic says about the application, apart from what browsers, caches and networks add to it."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.messages.http import (
    BODILESS_STATUSES,
    UNRECORDED,
    WRITE_METHODS,
    Exchange,
    Headers,
    Request,
    Response,
    declares_json,
)
from truetwin.values.jsonvalue import Json, is_scalar
from truetwin.values.names import words_of
from truetwin.values.urls import query_pairs

_VALIDATORS = ("if-none-match", "if-modified-since")
_TURNED_AWAY = (408, 429, 503)
"""The statuses which say that the request was not acted on. After a 500, 502 or 504 it may have been."""
_CLIENT_LEFT = 499
"""As nginx writes it. From here on, a status says that something broke."""

USUAL_BUSTER = re.compile(r"_|_(t|ts|dc|cb)|_*(nonce|no[_-]?cache|cache[_-]?bust(er)?)", re.IGNORECASE)
_MADE_UP = re.compile(r"(?=.*[0-9])[\w.:+-]{5,}|[a-z]{16,}", re.ASCII | re.IGNORECASE)
"""A clock, a random number or a random token. A page's number or size is shorter."""
_SELECTING_WORDS = frozenset(
    {"since", "until", "before", "after", "from", "to", "start", "end", "min", "max", "gt", "gte", "lt", "lte"}
    | {"at", "date", "day", "created", "updated", "modified", "cursor", "limit", "offset", "q", "query", "search"}
)
"""A bound such as `until=<now>` also changes on every call and changes nothing, until it is given an earlier time."""


def is_preflight(exchange: Exchange) -> bool:
    """A recorder that keeps no request headers still shows one by its answer."""
    request, response = exchange.request, exchange.response
    if request.method != "OPTIONS":
        return False
    if request.headers or response is None:
        return "access-control-request-method" in dict(request.headers)
    return "access-control-allow-methods" in dict(response.headers) and response.body.kind != "json"


def is_revalidation(exchange: Exchange) -> bool:
    """A read that got a 304. A write's 304 is the application's own word for "nothing to do"."""
    response = exchange.response
    return response is not None and response.status == 304 and exchange.request.method in ("GET", "HEAD")


def validators_of(request: Request) -> Headers:
    return tuple(pair for pair in request.headers if pair[0] in _VALIDATORS)


def is_settled(exchange: Exchange) -> bool:
    """Whether the answer arrived whole, and is not of a kind that a retry may mend."""
    response = exchange.response
    if response is None or not 200 <= response.status < _CLIENT_LEFT or response.status in _TURNED_AWAY:
        return False
    if exchange.request.method == "HEAD" or response.status in BODILESS_STATUSES:
        return True
    is_broken_off = response.status == 200 and declares_json(response.content_type) and response.body.kind != "json"
    return response.body.is_known and not is_broken_off


def informative(exchanges: Sequence[Exchange]) -> list[Exchange]:
    """The exchanges to learn from, in the same order.

    Preflights and unanswered reads are left out, and so is a failed attempt at a call that also has a settled answer.
    A write that may have taken effect always stays. A 304 becomes the 200 that it stands for.
    """
    calls = [unconditional(exchange) for exchange in exchanges if not is_preflight(exchange)]
    if all(map(is_settled, calls)):
        return calls
    busters = cache_busters(calls)
    answered = {_call_key(call.request, busters) for call in calls if is_settled(call)}

    def informs(call: Exchange) -> bool:
        if is_settled(call) or _may_have_written(call):
            return True
        return call.response is not None and _call_key(call.request, busters) not in answered

    return list(filter(informs, calls))


def unconditional(exchange: Exchange) -> Exchange:
    """A read's 304 as the 200 that it stands for. Any other exchange stays as it is."""
    request, response = exchange.request, exchange.response
    if response is None or not is_revalidation(exchange):
        return exchange
    lacks_body = response.body.kind == "none" and request.method == "GET"
    return replace(
        exchange,
        request=replace(request, headers=tuple(pair for pair in request.headers if pair[0] not in _VALIDATORS)),
        response=replace(response, status=200, body=UNRECORDED if lacks_body else response.body),
    )


def _may_have_written(exchange: Exchange) -> bool:
    response = exchange.response
    return exchange.request.method in WRITE_METHODS and (response is None or response.status not in _TURNED_AWAY)


def _call_key(request: Request, without: frozenset[str]) -> Hashable:
    pairs = sorted(pair for pair in query_pairs(request.query) if pair[0] not in without)
    return request.method, request.origin, request.path, tuple(pairs), request.body_key


class _QueryUse(NamedTuple):
    """A query name's value in one call."""

    value: str
    exchange: Exchange
    writes_before: int


def cache_busters(exchanges: Sequence[Exchange]) -> frozenset[str]:
    """The query names that have a new, made-up value on every call, and do not change the answer.

    Two calls that differ in nothing else must show that, unless the name is a usual one such as `_`.
    """
    uses: defaultdict[str, list[_QueryUse]] = defaultdict(list)
    writes = 0
    for exchange in exchanges:
        if is_settled(exchange) and not is_preflight(exchange):
            for name, value in query_pairs(exchange.request.query):
                uses[name].append(_QueryUse(value, exchange, writes))
        writes += _may_have_written(exchange)
    return frozenset(name for name in uses if _busts_caches(name, uses[name]))


def _busts_caches(name: str, uses: list[_QueryUse]) -> bool:
    is_usual = USUAL_BUSTER.fullmatch(name) is not None
    if not all(_MADE_UP.fullmatch(use.value) or (is_usual and use.value.isdigit()) for use in uses):
        return False
    if not is_usual and _may_select(name, uses):
        return False
    repeats: defaultdict[Hashable, list[_QueryUse]] = defaultdict(list)
    for use in uses:
        repeats[_call_key(use.exchange.request, frozenset({name}))].append(use)
    pairs = [pair for same_call in repeats.values() for pair in pairwise(same_call)]
    changes = list(_changes(pairs))
    if is_usual:
        return not changes or not all(changes)
    return all(first.value != second.value for first, second in pairs) and bool(changes) and not any(changes)


def _may_select(name: str, uses: list[_QueryUse]) -> bool:
    """A value that comes back in its answer names something, as an id or a search term does."""
    return not _SELECTING_WORDS.isdisjoint(words_of(name)) or any(
        use.exchange.response and use.value in use.exchange.response.body.text for use in uses
    )


def _changes(pairs: list[tuple[_QueryUse, _QueryUse]]) -> Iterator[bool]:
    """Whether the answer changed, where a pair can tell. A write explains a change, and any filter may find nothing."""
    for first, second in pairs:
        before, after = first.exchange.response, second.exchange.response
        if before is None or after is None or 304 in (before.status, after.status):
            continue
        if before.status != after.status or not before.body.same_as(after.body):
            if first.writes_before == second.writes_before:
                yield True
        elif _shows_something(before):
            yield False


def _shows_something(response: Response) -> bool:
    return response.ok and response.body.kind != "none" and not _is_empty_result(response.body.content)


def _is_empty_result(value: Json) -> bool:
    """Nothing, or an envelope whose lists are all empty."""
    lists = list(_outer_lists(value))
    return not any(lists) if lists else not value


def _outer_lists(value: Json) -> Iterator[list[Json]]:
    if type(value) is list:
        yield value
    elif not is_scalar(value):
        for member in value.values():
            yield from _outer_lists(member)
