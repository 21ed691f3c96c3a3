"""Credentials on the way to an environment and back, for one probe."""

import html
import re
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import quote

from msgspec.structs import replace

from truetwin.captures.secrets.credentials import is_opaque
from truetwin.captures.secrets.scrubbing import Scrubber, body_text, searchable, with_body
from truetwin.messages.http import Body, Exchange, Request, Response
from truetwin.values.forms import is_urlencoded, multipart_fields, query_fields
from truetwin.values.json_text import edited
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import is_number_text
from truetwin.values.stand_ins import (
    PREFIX,
    STAND_IN,
    is_stand_in,
    may_hold_a_stand_in,
    opposite_values,
    stand_ins_in,
    stand_ins_in_text,
    values_behind,
    with_numbers,
)

VARIABLE_PREFIX = "TRUETWIN_SECRET_"

_ORIGIN = re.compile(r"\bhttps?://[^/?#\s@]+(?=/)")
_GRAPH_OPERATION = re.compile(r"\s*+(?:#.*+\s*+)*+(?:query|mutation|subscription|fragment)\b[^{]*+\{")
"""Its strings are escaped as JSON's are."""


def variables_for(name: str) -> tuple[str, str]:
    """The environment variables that give a stand-in's value: its own, and the one for all with its label."""
    own = VARIABLE_PREFIX + name.removeprefix(PREFIX).upper()
    return own, own.rpartition("_")[0]


def stand_ins_of(message: Request | Response) -> list[str]:
    return stand_ins_in_text(searchable(message))


def _values_in_place_of(live: Json, other: Json) -> list[str]:
    """One for each stand-in of `live`, or none."""
    if is_stand_in(live):
        return [str(other)]
    count = len(stand_ins_in(live))
    values = stand_ins_in(other)
    if len(values) != count:
        values = list(filter(is_opaque, values_behind(_ORIGIN.sub("", live), _ORIGIN.sub("", other)) or ()))
    return values if len(values) == count else []


def _parts(response: Response) -> Json:
    return {"body": response.body.content if response.body.kind != "bytes" else None, "headers": dict(response.headers)}


class SessionSecrets:
    """A stand-in that a probe sends becomes what the environment issued in its place, or else a variable's value.

    The answers then lose their credentials, as a recording's do. Those of an environment that was made from
    recordings have lost them already, so only a `foreign` one's are searched by name, and only it gets the variables.
    """

    def __init__(self, keep: Iterable[str], variables: Mapping[str, str], foreign: bool) -> None:
        self._scrubber, self._foreign = Scrubber(keep), foreign
        self._variables = (
            {name: variables[name] for name in variables if name.startswith(VARIABLE_PREFIX)} if foreign else {}
        )
        for name, value in sorted(self._variables.items()):
            self._scrubber.follow(value, name.removeprefix(VARIABLE_PREFIX))
        self._issued: dict[str, str] = {}
        self._sent: set[str] = set()

    def value_of(self, name: str) -> str | None:
        given = (self._variables.get(variable) for variable in variables_for(name))
        return self._issued.get(name) or next(filter(None, given), None)

    def restored(self, request: Request) -> Request:
        names = stand_ins_of(request)
        self._sent.update(names)
        values = {name: value for name in names if (value := self.value_of(name))}
        for name, value in values.items():
            self._scrubber.follow(value, name.removeprefix(PREFIX))
        return _Restorer(values).request(request) if values else request

    def hidden(self, exchange: Exchange, live: Response | None) -> Exchange:
        """`live` is the probe's answer to the same call, whose stand-ins show where this one has credentials."""
        if self._foreign:
            exchange = self._scrubber.exchange(exchange)
        if live and exchange.response and live.ok == exchange.response.ok and stand_ins_of(live):
            for _, ours, theirs in opposite_values(_parts(live), _parts(exchange.response)):
                for name, value in zip(stand_ins_in(ours), _values_in_place_of(ours, theirs), strict=False):
                    self._note_issued(name, value)
        return self._scrubber.without_followed(exchange)

    def without_known(self, exchange: Exchange) -> Exchange:
        return self._scrubber.without_followed(exchange)

    def text(self, text: str) -> str:
        return self._scrubber.text(text)

    def _note_issued(self, name: str, value: str) -> None:
        if value and name not in self._sent:
            self._issued.setdefault(name, self._scrubber.originals.get(value, value))
        if is_opaque(value):
            self._scrubber.follow(value, name.removeprefix(PREFIX))


def _in_url(value: str) -> str:
    return quote(value, safe="", errors="surrogateescape")


class _Restorer:
    """Puts values in the place of stand-ins, each escaped as the text around it needs."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    def _filled(self, text: str, escaped: Callable[[str], str] = str) -> str:
        text = with_numbers(text, self._values)
        return STAND_IN.sub(lambda found: escaped(self._values.get(found[0], found[0])), text)

    def _text(self, text: str) -> str:
        if text.lstrip().startswith(("{", "[")) or _GRAPH_OPERATION.match(text):
            return self._filled(text, lambda value: dumps(value)[1:-1])
        if text.lstrip().startswith("<"):
            return self._filled(text, html.escape)
        return self._filled(text, _in_url if "://" in text and " " not in text else str)

    def _form(self, text: str) -> str:
        fields = (field for field in query_fields(text) if may_hold_a_stand_in(field.value))
        return edited(text, ((field.start, field.end, _in_url(self._text(field.value))) for field in fields))

    def _json(self, value: Json) -> Json:
        if type(value) is dict:
            return {self._filled(name): self._json(member) for name, member in value.items()}
        if type(value) is list:
            return list(map(self._json, value))
        if type(value) is int and is_stand_in(value):
            digits = self._values.get(stand_ins_in(value)[0], "")
            return int(digits) if is_number_text(digits) else value
        return self._text(value) if type(value) is str else value

    def _body(self, body: Body, content_type: str | None) -> Body:
        text = body_text(body)
        if not may_hold_a_stand_in(text):
            return body
        if body.kind == "json":
            return Body.of_json(self._json(body.value))
        if parts := list(multipart_fields(text)):
            text = edited(text, ((part.start, part.end, self._text(part.value)) for part in parts))
        else:
            text = self._form(text) if is_urlencoded(text, content_type) else self._text(text)
        return Body.of_bytes(text.encode("utf-8", "surrogateescape"), None)

    def request(self, request: Request) -> Request:
        request = replace(
            request,
            path=self._filled(request.path, _in_url),
            query=request.query and self._form(request.query),
            headers=tuple((name, self._text(value)) for name, value in request.headers),
        )
        return with_body(request, self._body(request.body, request.content_type))
