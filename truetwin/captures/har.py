"""HAR files. Credential headers, cookies and URL userinfo stop here."""

import base64
import binascii
import json
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from truetwin.errors import InputError
from truetwin.messages.http import NO_BODY, UNRECORDED, Body, Exchange, Headers, Request, Response, UnusableRecord
from truetwin.values.clocks import SECOND, iso_clock
from truetwin.values.jsonvalue import Json, well_formed
from truetwin.values.secrets import is_credential_header
from truetwin.values.urls import split_url, without_userinfo


def read_har(data: bytes) -> tuple[Exchange | UnusableRecord, ...]:
    entries = _member(_member(_parse(data), "log"), "entries")
    if type(entries) is not list:
        raise InputError("is not a HAR file: it has no list at /log/entries. Export the recording as HAR.")
    return tuple(_record(ordinal, entry) for ordinal, entry in enumerate(entries))


def _parse(data: bytes) -> Json:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        pass
    # Slower, but it takes a BOM, NaN and lone surrogates, and says where it stops.
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        if not error.doc.lstrip().startswith("{"):
            raise InputError("is not a HAR file: it is not a JSON object. Export the recording as HAR.") from None
        if error.msg.startswith("Unterminated") or len(error.doc.rstrip()) - error.pos < 6:
            raise InputError(f"is cut off at {place}. Export or copy it again.") from None
        raise InputError(f"is not valid JSON at {place} ({error.msg}). Export it again.") from None
    except (ValueError, RecursionError):
        raise InputError("is not a HAR file: it cannot be read as JSON text. Export the recording as HAR.") from None


def _member(value: Json, name: str) -> Json:
    return value.get(name) if type(value) is dict else None


def _text(value: Json) -> str | None:
    return well_formed(value) if type(value) is str and value else None


def _record(ordinal: int, entry: Json) -> Exchange | UnusableRecord:
    request, started = _member(entry, "request"), _instant(_member(entry, "startedDateTime"))
    if type(request) is not dict:
        return UnusableRecord(ordinal, "request-unavailable", started)
    if request.get("url", "") is None:
        return UnusableRecord(ordinal, "url-redacted", started, _text(request.get("method")))
    url, method = split_url(_text(request.get("url")) or ""), _text(request.get("method"))
    if url is None:
        return UnusableRecord(ordinal, "url-unparseable", started)
    if method is None:
        return UnusableRecord(ordinal, "method-unavailable", started)
    headers = tuple(_headers(request.get("headers")))
    posted = request.get("postData")
    content_type = _text(_member(posted, "mimeType")) or _header(headers, "content-type")
    text = _member(posted, "text")
    body = Body.of_text(text, content_type) if type(text) is str else NO_BODY
    time = entry.get("time")
    return Exchange(
        ordinal,
        Request(method.upper(), url.path, url.query, url.origin, headers, content_type, body),
        _response(entry.get("response")),
        started,
        int(time * 10**6) if type(time) in (int, float) and 0 <= time < 10**12 else None,
    )


def _instant(text: Json) -> int | None:
    if type(text) is not str:
        return None
    if clock := iso_clock(text):
        return clock.instant
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * SECOND)


def _headers(listed: Json) -> Iterator[tuple[str, str]]:
    for header in listed if type(listed) is list else ():
        name, value = _text(_member(header, "name")), _member(header, "value")
        if name and type(value) is str and not is_credential_header(name.lower()):
            yield name.lower(), without_userinfo(well_formed(value))


def _header(headers: Headers, wanted: str) -> str | None:
    return next((value for name, value in headers if name == wanted), None)


def _response(response: Json) -> Response | None:
    status = _member(response, "status")
    if type(status) is not int or not 100 <= status <= 999:
        return None
    headers = tuple(_headers(response.get("headers")))
    content = response.get("content")
    content_type = _text(_member(content, "mimeType")) or _header(headers, "content-type")
    return Response(status, content_type, _response_body(content, content_type), headers)


def _response_body(content: Json, content_type: str | None) -> Body:
    text, encoding = _member(content, "text"), _member(content, "encoding")
    if type(text) is not str:
        return NO_BODY if _member(content, "size") == 0 else UNRECORDED
    if not encoding:
        return Body.of_text(text, content_type)
    if encoding != "base64":
        return UNRECORDED
    try:
        return Body.of_bytes(base64.b64decode("".join(text.split()), validate=True), content_type)
    except (binascii.Error, ValueError):
        return UNRECORDED
