"""HAR entries, as browsers and proxies really write them."""

import base64
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from msgspec.structs import replace

from truetwin.captures.bodies import unguarded
from truetwin.captures.har.bodies import Attachments, BodyReader, number
from truetwin.captures.har.entries import NO_CONTENT, Entry, Received, entry_of
from truetwin.captures.json_files import CutOffError
from truetwin.captures.parsed import Header, Parsed, header, plain_headers
from truetwin.captures.unpacking import Budget
from truetwin.messages.http import (
    BODILESS_STATUSES,
    NO_BODY,
    REDIRECT_STATUSES,
    UNRECORDED,
    Exchange,
    Headers,
    Request,
    Response,
    UnusableRecord,
)
from truetwin.values.clocks import SECOND, iso_clock
from truetwin.values.jsonvalue import Json, dumps, member, well_formed
from truetwin.values.secrets import REDACTED
from truetwin.values.urls import split_url

_HTTP_VERSIONS = {
    "h2": "HTTP/2",
    "2": "HTTP/2",
    "2.0": "HTTP/2",
    "h3": "HTTP/3",
    "3": "HTTP/3",
    "3.0": "HTTP/3",
    "1.1": "HTTP/1.1",
    "1.0": "HTTP/1.0",
}
_USERINFO = re.compile(r"\w+://([^/?#]*)@")
_OPCODES = (0, 1, 2, 8, 9, 10)


def read_har(entries: Iterable[Entry], budget: Budget, attachments: Attachments | None, is_large: bool) -> Parsed:
    records: list[Exchange | UnusableRecord] = []
    details = {}
    reader = _EntryReader(budget, attachments, is_large)
    try:
        for ordinal, entry in enumerate(entries):
            records.append(reader.record(ordinal, entry))
            if more := _details(entry, is_large):
                details[ordinal] = more
    except CutOffError as error:
        if not records:
            raise
        return Parsed("har", records, details=details, unfit=str(error), partial=True)
    return Parsed("har", records, details=details)


def record_of(ordinal: int, entry: Json, budget: Budget) -> Exchange | UnusableRecord:
    """For an entry that another format holds."""
    return _EntryReader(budget, None, is_large=False).record(ordinal, entry_of(entry))


def _text(value: Json) -> str | None:
    return well_formed(value) if type(value) is str and value else None


class _EntryReader:
    """In a large file, memory comes first: equal headers are held once, and bodies are parsed again when needed."""

    def __init__(self, budget: Budget, attachments: Attachments | None, is_large: bool) -> None:
        self._notes: list[str] = []
        self._bodies = BodyReader(budget, attachments, self._notes)
        self._is_large = is_large
        self._shared: dict[tuple[str, str], tuple[str, str]] = {}

    def record(self, ordinal: int, entry: Entry) -> Exchange | UnusableRecord:
        request, started = entry.request, _instant(entry.started_date_time)
        if request is None:
            return UnusableRecord(ordinal, "request-unavailable", started)
        method = (_text(request.method) or "").strip().upper() or None
        if request.url is None or request.url == REDACTED:
            return UnusableRecord(ordinal, "url-redacted", started, method)
        if method == "CONNECT":
            return UnusableRecord(ordinal, "not-http", started, method, ("a CONNECT tunnel",))
        url = split_url(_text(request.url) or "")
        if url is None:
            return UnusableRecord(ordinal, "url-unparseable", started, method)
        if method is None:
            return UnusableRecord(ordinal, "method-unavailable", started)
        self._notes.clear()
        headers = self._headers(request.headers) + _login_of(str(request.url))
        content_type = (request.post_data and _text(request.post_data.mime_type)) or header(headers, "content-type")
        body = self._bodies.request(request, content_type, headers)
        if entry.polly_order is not None and request.post_data and request.post_data.text is None:
            body = UNRECORDED  # Polly keeps only a body that is a string, and gives any other the size 0.
        response = self._response(entry, entry.response, method) if entry.response else None
        if self._is_large:
            body.forget_value()
            if response:
                response.body.forget_value()
        origin, path, query = url
        call, time = Request(method, path, query, origin, headers, content_type, body), number(entry.time)
        elapsed = None if time is None else int(time * 10**6)
        return Exchange(ordinal, call, response, started, elapsed, tuple(self._notes))

    def _headers(self, listed: tuple[Header, ...]) -> Headers:
        headers = plain_headers(listed)
        return tuple(self._shared.setdefault(pair, pair) for pair in headers) if self._is_large else headers

    def _response(self, entry: Entry, response: Received, method: str) -> Response | None:
        status = number(response.status)
        if status is None or not 100 <= status <= 999:
            return None
        headers, content = self._headers(response.headers), response.content or NO_CONTENT
        if status in REDIRECT_STATUSES and not header(headers, "location") and (url := _text(response.redirect_url)):
            headers += self._headers((Header("location", url),))
        declared = _text(content.mime_type)
        content_type = declared if declared and "/" in declared else header(headers, "content-type")
        cached = status == 304 or entry.from_cache or (entry.fetch_type and "Cache" in str(entry.fetch_type))
        if cached:
            self._notes.append("answered from a cache, so the body is not the server's")
        is_bodiless = method == "HEAD" or status in BODILESS_STATUSES
        if is_bodiless and not content.text and not content.file:
            body = NO_BODY
        elif cached and status != 304:
            body = NO_BODY if is_bodiless else UNRECORDED
        else:
            body = self._bodies.response(content, content_type, headers)
        answer = unguarded(Response(int(status), content_type, body, headers))
        if answer.body.kind == "json":
            return answer if content_type else replace(answer, content_type="application/json")
        if _error_of(entry) and not is_bodiless and 200 <= status < 300:
            self._notes.append("the call was broken off, so its body is not whole")
            return replace(answer, body=UNRECORDED)
        return answer


def _error_of(entry: Entry) -> str | None:
    response = entry.response
    return _text((response and (response.error or response.failure)) or entry.error)


def _login_of(url: str) -> Headers:
    """A URL's userinfo as the header that it stands for, so that the loader looks for it in other places."""
    found = _USERINFO.match(url) if "@" in url else None
    return (
        (("authorization", f"Basic {base64.b64encode(unquote_to_bytes(well_formed(found[1]))).decode()}"),)
        if found
        else ()
    )


def _instant(text: Json) -> int | None:
    if type(text) is not str:
        return None
    if clock := iso_clock(text):
        return clock.instant
    try:
        moment = datetime.fromisoformat(text.strip())
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * SECOND)
    except (ValueError, OverflowError):
        return None


def _details(entry: Entry, is_large: bool) -> dict[str, Json]:
    """What only `inspect` shows."""
    details: dict[str, Json] = {}
    if error := _error_of(entry):
        details["error"] = error
    if entry.request and not is_large and (version := _http_version(str(entry.request.http_version))):
        details["http_version"] = version
    messages = entry.websocket_messages
    if type(messages) is list and messages:
        details["websocket_messages"] = list(map(_websocket_message, messages))
    return details


@lru_cache(maxsize=16)
def _http_version(spelled: str) -> str | None:
    return _HTTP_VERSIONS.get(spelled.lower().removeprefix("http/"))


def _websocket_message(message: Json) -> Json:
    """Only text and a small whole number pass, so that it can be walked and printed whatever the file holds."""
    opcode, data = number(member(message, "opcode")), member(message, "data")
    shown = {"type": _text(member(message, "type")), "opcode": None if opcode is None or opcode % 1 else int(opcode)}
    try:
        shown["data"] = None if data is None else well_formed(data) if type(data) is str else dumps(data)
    except RecursionError:
        return shown | {"data": None, "problem": "data nested too deeply"}
    return shown if shown["opcode"] in _OPCODES else shown | {"problem": "bad opcode"}
