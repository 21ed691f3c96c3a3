"""Removing what the user declared secret, from recordings and from environments' answers alike."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeAlias
from urllib.parse import quote, unquote_plus

from msgspec.structs import replace

from truetwin.captures.secrets.scrubbing import MIN_FOLLOWED_LENGTH, body_text, messages_of
from truetwin.captures.secrets.spellings import SecretSpellings
from truetwin.errors import InputError
from truetwin.messages.http import UNRECORDED, Body, Exchange, Headers, Request, Response, UnusableRecord
from truetwin.messages.options import Options
from truetwin.values.forms import Field, form_fields, is_urlencoded, multipart_fields, place_of, query_fields
from truetwin.values.json_text import document_in, edited, spans_at, spliced, strings_in
from truetwin.values.jsonvalue import MAX_DEPTH, Json, children, dumps, is_scalar
from truetwin.values.patterns import PathPattern
from truetwin.values.pointers import Place
from truetwin.values.secrets import REDACTED

Paths: TypeAlias = Sequence[PathPattern]

_STARTS_AS_JSON = re.compile(r"(?>(?:[\w$.]*+\(|while\s*\(1\);|for\s*\(;;\);|data:|[\s\d\ufeff\x1e)\]}',])*)[\[{]")
_QUERY = re.compile(r"(?<=\?)[^#\s>]+")
_HOST_HEADERS = ("host", ":authority", "x-forwarded-host")
_BINARY_OPCODE = 2


def _covers(paths: Paths, place: Place) -> bool:
    return any(path.matches(place[:end]) for path in paths for end in range(len(place) + 1))


def covers_field(paths: Paths, name: str) -> bool:
    """A form's field is known by its whole name, and by the place that its brackets spell."""
    return _covers(paths, (name,)) or _covers(paths, place_of(name))


def _json_spans(text: str, content_type: str | None, paths: Paths) -> Iterator[tuple[int, int]]:
    label = (content_type or "").lower()
    if paths and ("json" in label or "event-stream" in label or _STARTS_AS_JSON.match(text)):
        yield from spans_at(text, lambda place: _covers(paths, place))


def _removed_from_value(value: Json, paths: Paths, place: Place = ()) -> Iterator[Json]:
    """Each scalar at the paths, which go on into a string that holds JSON."""
    if _covers(paths, place) and (is_scalar(value) or not value):
        yield value or None
    if type(value) is str and len(place) < MAX_DEPTH:
        value = document_in(value)
    for token, member in children(value):
        yield from _removed_from_value(member, paths, (*place, token))


def _removed_from_fields(fields: Iterable[Field], paths: Paths) -> Iterator[Json]:
    for field in fields:
        if _covers(paths, (field.name,)):
            yield field.value
        yield from _removed_from_value(field.value, paths, place_of(field.name))


def _removed_from_text(text: str, content_type: str | None, paths: Paths) -> Iterator[Json]:
    if fields := form_fields(text, content_type):
        yield from _removed_from_fields(fields, paths)
    else:
        for start, end in _json_spans(text, content_type, paths):
            yield from strings_in(text[start:end]) or [""]


def _texts_of(websocket_message: Json) -> dict[str, str]:
    return {name: websocket_message[name] for name in ("data", "text") if type(websocket_message.get(name)) is str}


def _removed_from(record: Exchange, details: Json, paths: Paths) -> Iterator[Json]:
    yield from _removed_from_fields(query_fields(record.request.query or ""), paths)
    for message in messages_of(record):
        if message.body.kind == "json":
            yield from _removed_from_value(message.body.value, paths)
        elif message.body.kind != "none":
            yield from _removed_from_value(None, paths)
            yield from _removed_from_text(body_text(message.body), message.content_type, paths)
    for sent in details.get("websocket_messages", ()):
        for text in _texts_of(sent).values():
            yield from _removed_from_text(text, None, paths)


class Redactor:
    def __init__(self, values: Iterable[str] = (), paths: Iterable[str] = ()) -> None:
        self.values = tuple(dict.fromkeys(values))
        """The declared strings, and the followed ones."""
        if "" in self.values:
            raise InputError("A sensitive value is empty. Give the text to remove, or leave the option out.")
        self._paths = [PathPattern.parse(text) for text in paths]
        self.spellings = SecretSpellings(self.values)
        self._holds = self.spellings.in_text

    def __bool__(self) -> bool:
        return bool(self.values or self._paths)

    def text(self, text: str) -> str:
        """For a message or a name."""
        return self.spellings.replaced(text)

    def _holds_encoded(self, text: str) -> bool:
        try:
            return self.spellings.in_bytes(base64.b64decode(text))
        except ValueError:
            return False

    def paths_for(self, request: Request | None) -> Paths:
        """A recording has no tools yet, so a path for one tool holds for all."""
        return [
            path
            for path in self._paths
            if request is None or " " not in (path.scope or "") or path.applies(None, request.method, request.path)
        ]

    def value(self, value: Json, paths: Paths = (), place: Place = ()) -> Json:
        """A value that holds a secret goes whole, and so does a member that is named with one."""
        if any(pattern.matches(place) for pattern in paths):
            return REDACTED
        if type(value) is str and paths and not self._holds(value):
            return self._nested(value, paths, place)
        if is_scalar(value):
            return REDACTED if value is not None and type(value) is not bool and self._holds(str(value)) else value
        if type(value) is list:
            return [self.value(item, paths, (*place, index)) for index, item in enumerate(value)]
        kept = {name: self.value(item, paths, (*place, name)) for name, item in value.items() if not self._holds(name)}
        encoded = "text" if str(value.get("encoding")).lower() == "base64" else "base64"
        if type(kept.get(encoded)) is str and self._holds_encoded(kept[encoded]):
            kept[encoded] = REDACTED
        return kept if len(kept) == len(value) else kept | {REDACTED: REDACTED}

    def _nested(self, text: str, paths: Paths, place: Place) -> str:
        """A path goes on into a string that holds JSON."""
        document = document_in(text) if paths and len(place) < MAX_DEPTH else None
        cleaned = document and self.value(document, paths, place)
        return text if cleaned == document else dumps(cleaned)

    def _form(self, text: str, paths: Paths) -> str:
        def cleaned(pair: str) -> str:
            name, _, value = pair.partition("=")
            if self._holds(name):
                return quote(REDACTED)
            if self._holds(value) or covers_field(paths, unquote_plus(name)):
                return f"{name}={quote(REDACTED)}"
            nested = self._nested(plain := unquote_plus(value), paths, place_of(unquote_plus(name)))
            return pair if nested == plain else f"{name}={quote(nested, safe='')}"

        result = "&".join(map(cleaned, text.split("&")))
        return quote(REDACTED) if self._holds(result.replace(quote(REDACTED), "")) else result

    def url(self, text: str, paths: Paths) -> str:
        """For any text that may hold URLs: without the query values at the paths."""
        return _QUERY.sub(lambda found: self._form(found[0], paths), text) if paths else text

    def _part(self, field: Field, paths: Paths) -> str:
        if covers_field(paths, field.name) or self._holds(field.value):
            return REDACTED
        return self._nested(field.value, paths, place_of(field.name))

    def _without_paths(self, text: str, content_type: str | None, paths: Paths) -> str:
        if fields := list(multipart_fields(text)):
            return edited(text, ((field.start, field.end, self._part(field, paths)) for field in fields))
        if is_urlencoded(text, content_type):
            return self._form(text, paths)
        return spliced(text, _json_spans(text, content_type, paths), dumps(REDACTED))

    def body(self, body: Body, content_type: str | None, paths: Paths) -> Body:
        if body.kind == "json":
            value = self.value(body.value, paths)
            return body if value == body.value and self.text(body.text) == body.text else Body.of_json(value)
        if body.kind == "none":
            return body
        text = body_text(body)
        if _covers(paths, ()) and not is_urlencoded(text, content_type):
            return UNRECORDED
        cleaned = self._without_paths(text, content_type, paths)
        data = cleaned.encode("utf-8", "surrogateescape")
        if self.spellings.in_bytes(data.replace(REDACTED.encode(), b"")):
            return UNRECORDED
        return body if cleaned == text else Body.of_bytes(data, None)

    def header(self, name: str, value: str, paths: Paths) -> str:
        is_host = name.lower() in _HOST_HEADERS and self.spellings.in_any_case(value)
        return REDACTED if is_host or self._holds(value) else self.url(value, paths)

    def _headers(self, headers: Headers, paths: Paths) -> Headers:
        return tuple(
            (name, self.header(name, value, paths))
            for name, value in headers
            if not (self._holds(name) or self.spellings.in_any_case(name))
        )

    def response(self, response: Response, request: Request) -> Response:
        paths = self.paths_for(request)
        return replace(
            response,
            content_type=response.content_type and self.text(response.content_type),
            body=self.body(response.body, response.content_type, paths),
            headers=self._headers(response.headers, paths),
        )

    def _record(self, record: Exchange | UnusableRecord) -> Exchange | UnusableRecord:
        if isinstance(record, UnusableRecord):
            return replace(record, notes=tuple(map(self.text, record.notes)))
        request, paths = record.request, self.paths_for(record.request)
        if self._holds(request.origin + request.path):
            return UnusableRecord(record.ordinal, "url-redacted", record.started, request.method)
        request = replace(
            request,
            query=request.query and self._form(request.query, paths),
            headers=self._headers(request.headers, paths),
            content_type=request.content_type and self.text(request.content_type),
            body=self.body(request.body, request.content_type, paths),
        )
        return replace(
            record, request=request, response=record.response and self.response(record.response, record.request)
        )

    def following(self, records: Iterable[Exchange | UnusableRecord], details: dict[int, Json]) -> "Redactor":
        """A redactor that also knows the strings which the paths remove from these records."""
        found: set[Json] = set()
        for record in records:
            if self._paths and isinstance(record, Exchange):
                found.update(_removed_from(record, details.get(record.ordinal, {}), self.paths_for(record.request)))
        followed = sorted(text for text in found - {REDACTED} if type(text) is str and len(text) >= MIN_FOLLOWED_LENGTH)
        return Redactor((*self.values, *followed), (path.text for path in self._paths))

    def unmatched(self, records: Iterable[Exchange | UnusableRecord], details: Mapping[int, Json]) -> list[str]:
        """The paths at which none of these records has a value."""
        waiting = list(self._paths)
        for record in records:
            if waiting and isinstance(record, Exchange):
                for path in set(waiting).intersection(self.paths_for(record.request)):
                    if list(islice(_removed_from(record, details.get(record.ordinal, {}), [path]), 1)):
                        waiting = [other for other in waiting if other != path]
        return [path.text for path in waiting]

    def records(self, records: Iterable[Exchange | UnusableRecord]) -> list[Exchange | UnusableRecord]:
        return [self._record(record) for record in records]

    def websocket_message(self, message: Json, paths: Paths) -> Json:
        """Its text is read as a body is. A binary one is in base64."""
        cleaned = dict(message)
        for name, text in _texts_of(message).items():
            hidden = message.get("opcode") == _BINARY_OPCODE and self._holds_encoded(text)
            cleaned[name] = REDACTED if hidden else self._without_paths(text, None, paths)
        return cleaned

    def details(self, details: Json, record: Exchange | UnusableRecord | None) -> Json:
        """What only `inspect` shows of a record."""
        paths = self.paths_for(record.request if isinstance(record, Exchange) else None)
        messages = [self.websocket_message(sent, paths) for sent in details.get("websocket_messages", ())]
        return self.value(details | ({"websocket_messages": messages} if messages else {}))


def shareable_paths(options: Options) -> list[str]:
    """The paths to redact that a file may name, since they spell no declared secret."""
    declared = SecretSpellings(options.sensitive_values)
    return [path for path in dict.fromkeys(options.redact) if not declared.in_text(path)]
