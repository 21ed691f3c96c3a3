"""Plain arguments as the request that the application takes, and its answer as a plain value."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from msgspec.structs import replace

from truetwin.exploring.patterns import CallArguments, CallPattern, as_text, parts_of
from truetwin.messages.dialects import Dialect, Graph
from truetwin.messages.http import NO_BODY, Body, Exchange, Request, Response
from truetwin.surface import dialects
from truetwin.values.jsonvalue import Json, member
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, last_name, leaves
from truetwin.values.urls import query_of, query_pairs, values_by_name

_NEXT_LINK = re.compile(r'<([^>]*)>[^,]*rel="?next')


class Heard(NamedTuple):
    ok: bool = False
    value: Json = None
    """Without the envelope of a dialect."""
    response: Response | None = None
    is_sent: bool = True

    @property
    def is_refusal(self) -> bool:
        """The application said no, and not since it is in trouble."""
        return not self.ok and self.response is not None and self.response.status not in (401, 429, *range(500, 600))

    @property
    def says_missing(self) -> bool:
        return self.response is not None and self.response.status in (404, 410)

    @property
    def envelope(self) -> dict[str, Json]:
        """The scalars that lie in no list, by their last name."""
        outer = ((place, leaf) for place, leaf in leaves(self.value) if all(type(token) is str for token in place))
        return {last_name(place): leaf for place, leaf in outer}

    @property
    def next_query(self) -> dict[str, Json] | None:
        """Only the query of a link is taken, so no link can lead to another origin or route."""
        headers = dict(self.response.headers) if self.response else {}
        linked = _NEXT_LINK.findall(headers.get("link", ""))
        named = (leaf for name, leaf in (self.envelope | headers).items() if "next" in words_of(name))
        links = (link for link in (*linked, *named) if type(link) is str and "?" in link)
        return next((fields_of(link.partition("?")[2]) for link in links), None)


def fields_of(query: str | None) -> dict[str, Json]:
    return {name: values if values[1:] else values[0] for name, values in values_by_name(query_pairs(query)).items()}


def is_success(response: Response, has_dialect: bool) -> bool:
    """Some failures have the status of a success, and in a dialect a missing entity is a null."""
    value = response.body.value
    is_null = (
        has_dialect and type(value) is dict and any(value.get(name, ABSENT) is None for name in ("data", "result"))
    )
    return response.ok and not is_null and not dialects.says_failure(value)


class Wire(NamedTuple):
    dialects: dict[str, Dialect]
    """By path."""
    base: str = ""
    """What stands before each path."""

    def request(self, pattern: CallPattern, arguments: CallArguments) -> Request | None:
        """None if its dialect cannot say it."""
        signature, body = pattern.signature, arguments.get("body", ABSENT)
        if body is ABSENT:
            sent, content_type = NO_BODY, None
        elif "urlencoded" in pattern.content_type:
            sent, content_type = Body.of_text(urlencode(list(_pairs(body))), None), pattern.content_type
        else:
            sent, content_type = Body.of_json(body), pattern.content_type
        path, query = signature.filled(arguments["path"]), query_of(_pairs(arguments["query"]))
        plain = Request(signature.method, path, query, "", (), content_type, sent)
        spelled = (
            dialects.spelled(self.dialects[signature.path], signature.operation, plain)
            if signature.operation
            else plain
        )
        if not isinstance(spelled, Request):
            return None
        headers = tuple((dict(pattern.headers) | dict(spelled.headers)).items())
        return replace(spelled, path=self.base + spelled.path, headers=headers)

    def asks_for_schema(self, pattern: CallPattern) -> bool:
        return not pattern.signature.operation and isinstance(self.dialects.get(pattern.signature.path), Graph)

    def note_schema(self, pattern: CallPattern, heard: Heard) -> None:
        from truetwin.exploring.graphs import introspected  # graphql-core is slow to import.

        graph = self.dialects[pattern.signature.path]
        assert isinstance(graph, Graph)
        self.dialects[pattern.signature.path] = introspected(graph, heard.value)

    def heard(self, pattern: CallPattern, exchange: Exchange | None) -> Heard:
        if exchange is None or exchange.response is None:
            return Heard()
        response, operation = exchange.response, pattern.signature.operation
        dialect = self.dialects[pattern.signature.path] if operation else None
        value = response.body.value
        if isinstance(dialect, Graph):
            value = member(value, "data", operation)
            return Heard(response.ok and value is not None, value, response)
        if dialect and dialect.holder and type(value) is dict:
            value = {name: inner for name, inner in value.items() if name != dialect.echoed}
        return Heard(is_success(response, bool(dialect)), value, response)


def _pairs(fields: Json) -> Iterator[tuple[str, str]]:
    for name, given in parts_of(fields):
        yield from ((str(name), as_text(value)) for value in (given if type(given) is list else [given]))
