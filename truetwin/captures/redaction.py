"""Removing what the user declared secret, from recordings and from environments' answers alike."""

import base64
import json
import re
import zlib
from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from msgspec.structs import replace

from truetwin.captures.unpacking import Budget, inflate, is_compressed
from truetwin.errors import InputError
from truetwin.messages.http import UNRECORDED, Body, Exchange, Headers, Request, Response, UnusableRecord
from truetwin.values.jsonvalue import Json, dumps, is_scalar
from truetwin.values.patterns import PathPattern
from truetwin.values.pointers import Place, leaves
from truetwin.values.secrets import REDACTED
from truetwin.values.urls import query_pairs

_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+')

MIN_FOLLOWED_LENGTH = 6
"""A string that a path removes is also removed wherever else its recording has it, if it is this long."""


class Redactor:
    def __init__(self, values: Iterable[str] = (), paths: Iterable[str] = ()) -> None:
        self._values = tuple(values)
        if "" in self._values:
            raise InputError("A sensitive value is empty. Give the text to remove, or leave the option out.")
        self._paths = [PathPattern.parse(text) for text in paths]
        spellings = {spelled for it in self._values for spelled in (it, dumps(it)[1:-1], *_encodings(it))}
        self._secret = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or r"(?!)")

    def __bool__(self) -> bool:
        return bool(self._values or self._paths)

    @property
    def values(self) -> tuple[str, ...]:
        """The declared strings, and the followed ones."""
        return self._values

    def text(self, text: str) -> str:
        """For a message or a name."""
        return self._secret.sub(REDACTED, text)

    def _holds(self, text: str) -> bool:
        """Whether the text has a secret as it stands, percent-encoded, or with JSON's escapes."""
        readings = [text, unquote(text), unquote_plus(text)] if "%" in text or "+" in text else [text]
        if "\\" in text:
            readings.append(_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text))
        return any(map(self._secret.search, readings))

    def _holds_encoded(self, text: Json) -> bool:
        """For base64, which may be of compressed bytes."""
        try:
            data = base64.b64decode(text)
            return self._holds((inflate(data, Budget()) if is_compressed(data) else data).decode("utf-8", "replace"))
        except (ValueError, TypeError, zlib.error, InputError):
            return False

    def _paths_for(self, request: Request | None) -> list[PathPattern]:
        """A recording has no tools yet, so a path for one tool holds for all."""
        return [
            it
            for it in self._paths
            if request is None or " " not in (it.scope or "") or it.applies(None, request.method, request.path)
        ]

    def value(self, value: Json, paths: Iterable[PathPattern] = (), place: Place = ()) -> Json:
        """A value that holds a secret goes whole, and so does a member that is named with one."""
        if any(pattern.matches(place) for pattern in paths):
            return REDACTED
        if is_scalar(value):
            return REDACTED if value is not None and type(value) is not bool and self._holds(str(value)) else value
        if type(value) is list:
            return [self.value(item, paths, (*place, index)) for index, item in enumerate(value)]
        kept = {name: self.value(it, paths, (*place, name)) for name, it in value.items() if not self._holds(name)}
        encoded = "text" if value.get("encoding") == "base64" else "base64"
        if type(kept.get(encoded)) is str and self._holds_encoded(kept[encoded]):
            kept[encoded] = REDACTED
        return kept if len(kept) == len(value) else kept | {REDACTED: REDACTED}

    def _form(self, text: str, paths: list[PathPattern]) -> str:
        def cleaned(pair: str) -> str:
            name, _, value = pair.partition("=")
            if self._holds(name):
                return quote(REDACTED)
            hidden = self._holds(value) or any(pattern.matches((unquote_plus(name),)) for pattern in paths)
            return f"{name}={quote(REDACTED)}" if hidden else pair

        result = "&".join(map(cleaned, text.split("&")))
        return quote(REDACTED) if self._secret.search(result.replace(quote(REDACTED), "")) else result

    def _body(self, body: Body, content_type: str | None, paths: list[PathPattern]) -> Body:
        if body.kind == "json":
            value = self.value(body.value, paths)
            return body if value == body.value and not self._secret.search(body.text) else Body.of_json(value)
        if body.kind == "text" and "x-www-form-urlencoded" in (content_type or ""):
            return Body("text", self._form(body.text, paths))
        holds = self._holds(body.data.decode("utf-8", "replace")) or any(pattern.matches(()) for pattern in paths)
        return UNRECORDED if holds and body.kind != "none" else body

    def _headers(self, headers: Headers) -> Headers:
        return tuple(
            (name, REDACTED if self._holds(value) else value) for name, value in headers if not self._holds(name)
        )

    def response(self, response: Response, request: Request) -> Response:
        body = self._body(response.body, response.content_type, self._paths_for(request))
        return Response(
            response.status,
            response.content_type and self.text(response.content_type),
            body,
            self._headers(response.headers),
        )

    def _record(self, record: Exchange | UnusableRecord) -> Exchange | UnusableRecord:
        if isinstance(record, UnusableRecord):
            return replace(record, notes=tuple(map(self.text, record.notes)))
        request, paths = record.request, self._paths_for(record.request)
        if self._holds(request.origin + request.path):
            return UnusableRecord(record.ordinal, "url-redacted", record.started, request.method)
        request = replace(
            request,
            query=request.query and self._form(request.query, paths),
            headers=self._headers(request.headers),
            content_type=request.content_type and self.text(request.content_type),
            body=self._body(request.body, request.content_type, paths),
        )
        return replace(
            record, request=request, response=record.response and self.response(record.response, record.request)
        )

    def following(self, records: Iterable[Exchange | UnusableRecord]) -> "Redactor":
        """A redactor that also knows the strings which the paths remove from these records."""
        found = set()
        for record in (it for it in records if isinstance(it, Exchange) and self._paths):
            request, paths = record.request, self._paths_for(record.request)
            form = request.body.text if request.body.kind == "text" else None
            for value in (
                request.body.value,
                record.response and record.response.body.value,
                *({name: it} for name, it in (*query_pairs(request.query), *query_pairs(form))),
            ):
                for place, leaf in leaves(value):
                    if type(leaf) is str and any(
                        it.matches(place[:end]) for it in paths for end in range(len(place) + 1)
                    ):
                        found.add(leaf)
        followed = sorted(it for it in found if len(it) >= MIN_FOLLOWED_LENGTH and it != REDACTED)
        return Redactor((*self._values, *followed), (it.text for it in self._paths))

    def records(self, records: Iterable[Exchange | UnusableRecord]) -> list[Exchange | UnusableRecord]:
        return [self._record(record) for record in records]

    def har_entry(self, entry: Json) -> Json:
        """A raw entry with every string that holds a secret replaced, and every body that a path changes."""
        cleaned = self.value(entry)
        for side, holder in (("request", "postData"), ("response", "content")) if self._paths else ():
            message = cleaned.get(side) if type(cleaned) is dict else None
            content = message.get(holder) if type(message) is dict else None
            if type(content) is dict and type(content.get("text")) is str:
                body = Body.of_text(content["text"], "application/json")
                if content.get("encoding") or self._body(body, str(content.get("mimeType")), self._paths) != body:
                    content["text"] = REDACTED
        return cleaned


def _encodings(text: str) -> tuple[str, str]:
    return quote(text, safe="", errors="replace"), quote_plus(text, errors="replace")
