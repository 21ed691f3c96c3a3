"""HAR entries, as browsers and proxies really write them."""

import base64
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from urllib.parse import unquote_to_bytes

from msgspec.structs import replace

from truetwin.captures.bodies import unguarded
from truetwin.captures.har.bodies import Attachments, BodyReader, named_items, number
from truetwin.captures.json_files import CutOffError
from truetwin.captures.parsed import Parsed, header, plain_headers
from truetwin.captures.unpacking import Budget
from truetwin.messages.http import (
    BODILESS_STATUSES,
    NO_BODY,
    REDIRECT_STATUSES,
    STATUSES,
    UNRECORDED,
    Exchange,
    Headers,
    Request,
    Response,
    UnusableRecord,
)
from truetwin.values.clocks import SECOND, iso_clock
from truetwin.values.jsonvalue import Json, dumps, list_at, member, text_at, well_formed
from truetwin.values.secrets import REDACTED
from truetwin.values.urls import split_url

LARGE_FILE = 16 * 1024**2
"""Past this size, memory counts for more than speed."""
_HTTP_VERSIONS = {
    **dict.fromkeys(("h2", "2", "2.0"), "HTTP/2"),
    **dict.fromkeys(("h3", "3", "3.0"), "HTTP/3"),
    "1.1": "HTTP/1.1",
    "1.0": "HTTP/1.0",
}
_USERINFO = re.compile(r"\w+://([^/?#]*)@")
_OPCODES = (0, 1, 2, 8, 9, 10)


def read_har(entries: Iterable[Json], budget: Budget, attachments: Attachments | None, is_large: bool) -> Parsed:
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
    return _EntryReader(budget, None, is_large=False).record(ordinal, entry)


class _EntryReader:
    """In a large file, memory comes first: equal headers are held once, and bodies are parsed again when needed."""

    def __init__(self, budget: Budget, attachments: Attachments | None, is_large: bool) -> None:
        self._notes: list[str] = []
        self._bodies = BodyReader(budget, attachments, self._notes)
        self._is_large = is_large
        self._shared: dict[tuple[str, str], tuple[str, str]] = {}

    def record(self, ordinal: int, entry: Json) -> Exchange | UnusableRecord:
        request, started = member(entry, "request"), _instant(member(entry, "startedDateTime"))
        if type(request) is not dict:
            return UnusableRecord(ordinal, "request-unavailable", started)
        method = (text_at(request, "method") or "").strip().upper() or None
        if request.get("url", "") in (None, REDACTED):
            return UnusableRecord(ordinal, "url-redacted", started, method)
        if method == "CONNECT":
            return UnusableRecord(ordinal, "not-http", started, method, ("a CONNECT tunnel",))
        url = split_url(text_at(request, "url") or "")
        if url is None:
            return UnusableRecord(ordinal, "url-unparseable", started, method)
        if method is None:
            return UnusableRecord(ordinal, "method-unavailable", started)
        self._notes.clear()
        headers = self._headers(request) + _login_of(request["url"])
        content_type = text_at(request, "postData", "mimeType") or header(headers, "content-type")
        body = self._bodies.request(request, content_type, headers)
        is_polly = entry.get("_order") is not None
        if is_polly and request.get("postData") is not None and member(request, "postData", "text") is None:
            body = UNRECORDED  # Polly keeps only a body that is a string, and gives any other the size 0.
        response = self._response(entry, entry.get("response"), method)
        if self._is_large:
            body.forget_value()
            if response:
                response.body.forget_value()
        origin, path, query = url
        call, time = Request(method, path, query, origin, headers, content_type, body), number(entry.get("time"))
        elapsed = None if time is None else int(time * 10**6)
        return Exchange(ordinal, call, response, started, elapsed, tuple(self._notes))

    def _headers(self, message: Json) -> Headers:
        headers = plain_headers(_header_pairs(message))
        return tuple(self._shared.setdefault(pair, pair) for pair in headers) if self._is_large else headers

    def _response(self, entry: Json, response: Json, method: str) -> Response | None:
        status = number(member(response, "status"))
        if status is None or status not in STATUSES:
            return None
        headers, content = self._headers(response), response.get("content")
        if (
            status in REDIRECT_STATUSES
            and not header(headers, "location")
            and (url := text_at(response, "redirectURL"))
        ):
            headers += plain_headers([("location", url)])
        declared = text_at(content, "mimeType")
        content_type = declared if declared and "/" in declared else header(headers, "content-type")
        cached = status == 304 or entry.get("_fromCache") or "Cache" in str(entry.get("_fetchType"))
        if cached:
            self._notes.append("answered from a cache, so the body is not the server's")
        is_bodiless = method == "HEAD" or status in BODILESS_STATUSES
        if is_bodiless and not member(content, "text") and not member(content, "_file"):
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


def _error_of(entry: Json) -> str | None:
    response = member(entry, "response")
    return text_at(response, "_error") or text_at(response, "_failureText") or text_at(entry, "_error")


def _header_pairs(message: Json) -> Iterator[tuple[str, str]]:
    """Some producers give a value as a number, or as a list of values."""
    for item in named_items(message, "headers"):
        values = list_at(item, "value") or [item.get("value")]
        yield from ((item["name"], str(value)) for value in values if type(value) in (str, int))


def _login_of(url: str) -> Headers:
    """A URL's userinfo as the header that it stands for, so that the loader looks for it in other places."""
    found = _USERINFO.match(url)
    if not found:
        return ()
    login = base64.b64encode(unquote_to_bytes(well_formed(found[1]))).decode()
    return (("authorization", f"Basic {login}"),)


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


def _details(entry: Json, is_large: bool) -> dict[str, Json]:
    """What only `inspect` shows."""
    details: dict[str, Json] = {}
    if error := _error_of(entry):
        details["error"] = error
    spelled = str(member(entry, "request", "httpVersion")).lower().removeprefix("http/")
    if spelled in _HTTP_VERSIONS and not is_large:
        details["http_version"] = _HTTP_VERSIONS[spelled]
    if messages := list_at(entry, "_webSocketMessages"):
        details["websocket_messages"] = list(map(_websocket_message, messages))
    return details


def _websocket_message(message: Json) -> Json:
    """Only text and a small whole number pass, so that it can be walked and printed whatever the file holds."""
    opcode, data = number(member(message, "opcode")), member(message, "data")
    shown = {"type": text_at(message, "type"), "opcode": None if opcode is None or opcode % 1 else int(opcode)}
    try:
        shown["data"] = None if data is None else well_formed(data) if type(data) is str else dumps(data)
    except RecursionError:
        return shown | {"data": None, "problem": "data nested too deeply"}
    return shown if shown["opcode"] in _OPCODES else shown | {"problem": "bad opcode"}
