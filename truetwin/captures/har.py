"""HAR entries, as browsers and proxies really write them. Credential headers, cookies and URL userinfo stop here."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from operator import itemgetter

from truetwin.captures.har_bodies import Attachments, BodyReader, member, number
from truetwin.captures.json_files import CutOffError
from truetwin.captures.parsed import Parsed, clean_headers, header
from truetwin.captures.unpacking import Budget
from truetwin.messages.http import NO_BODY, UNRECORDED, Exchange, Headers, Request, Response, UnusableRecord
from truetwin.values.clocks import SECOND, iso_clock
from truetwin.values.jsonvalue import Json, dumps, well_formed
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
_OPCODES = (0, 1, 2, 8, 9, 10)
_NAME_AND_VALUE = itemgetter("name", "value")


def read_har(entries: Iterable[Json], budget: Budget, attachments: Attachments | None, is_large: bool) -> Parsed:
    records: list[Exchange | UnusableRecord] = []
    details = {}
    shared: dict[tuple[str, str], tuple[str, str]] = {}
    try:
        for ordinal, entry in enumerate(entries):
            record = record_of(ordinal, entry, budget, attachments, shared if is_large else None)
            records.append(record)
            if more := _details(entry, is_large):
                details[ordinal] = more
    except CutOffError as error:
        if not records:
            raise
        return Parsed("har", records, details=details, unfit=str(error), partial=True)
    return Parsed("har", records, details=details)


def _text(value: Json) -> str | None:
    return well_formed(value) if type(value) is str and value else None


def record_of(
    ordinal: int,
    entry: Json,
    budget: Budget,
    attachments: Attachments | None = None,
    shared: dict[tuple[str, str], tuple[str, str]] | None = None,
) -> Exchange | UnusableRecord:
    """With `shared`, memory comes first: equal headers are held once, and bodies are parsed again when needed."""
    request, started = member(entry, "request"), _instant(member(entry, "startedDateTime"))
    if type(request) is not dict:
        return UnusableRecord(ordinal, "request-unavailable", started)
    method = (_text(request.get("method")) or "").strip().upper() or None
    if request.get("url", "") in (None, REDACTED):
        return UnusableRecord(ordinal, "url-redacted", started, method)
    if method == "CONNECT":
        return UnusableRecord(ordinal, "not-http", started, method, ("a CONNECT tunnel",))
    url = split_url(_text(request.get("url")) or "")
    if url is None:
        return UnusableRecord(ordinal, "url-unparseable", started, method)
    if method is None:
        return UnusableRecord(ordinal, "method-unavailable", started)
    notes: list[str] = []
    bodies = BodyReader(budget, attachments, notes)
    headers = _headers(request, shared)
    content_type = _text(member(request.get("postData"), "mimeType")) or header(headers, "content-type")
    body = bodies.request(request, content_type, headers)
    response = _response(entry, method, bodies, _headers(entry.get("response"), shared), notes)
    if shared is not None:
        body.forget_value()
        if response:
            response.body.forget_value()
    time = number(entry.get("time"))
    call = Request(method, url.path, url.query, url.origin, headers, content_type, body)
    return Exchange(ordinal, call, response, started, None if time is None else int(time * 10**6), tuple(notes))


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


def _header_pairs(listed: Json) -> Iterator[tuple[str, str]]:
    for item in listed if type(listed) is list else ():
        name, value = (item.get("name"), item.get("value")) if type(item) is dict else (None, None)
        if type(name) is str:
            yield from ((name, str(it)) for it in (value if type(value) is list else [value]) if type(it) in (str, int))


def _headers(message: Json, shared: dict[tuple[str, str], tuple[str, str]] | None) -> Headers:
    listed = member(message, "headers")
    try:
        headers = clean_headers(map(_NAME_AND_VALUE, listed))
    except (TypeError, KeyError, AttributeError):  # Not a list of names with texts, as HAR has it.
        headers = clean_headers(_header_pairs(listed))
    return headers if shared is None else tuple(shared.setdefault(pair, pair) for pair in headers)


def _response(entry: Json, method: str, bodies: BodyReader, headers: Headers, notes: list[str]) -> Response | None:
    response = entry.get("response")
    status = number(member(response, "status"))
    if status is None or not 100 <= status <= 999:
        return None
    content = response.get("content")
    declared = _text(member(content, "mimeType"))
    content_type = declared if declared and "/" in declared else header(headers, "content-type")
    cached = status == 304 or entry.get("_fromCache") or "Cache" in str(entry.get("_fetchType", ""))
    if cached:
        notes.append("answered from a cache, so the body is not the server's")
    if method == "HEAD" or status in (204, 205, 304):
        body = NO_BODY if cached or not member(content, "text") else bodies.response(content, content_type, ())
    else:
        body = UNRECORDED if cached else bodies.response(content, content_type, headers)
    if content_type is None and body.kind == "json":
        content_type = "application/json"
    return Response(int(status), content_type, body, headers)


def _details(entry: Json, is_large: bool) -> dict[str, Json]:
    """What only `inspect` shows."""
    details: dict[str, Json] = {}
    if error := _text(member(member(entry, "response"), "_error") or member(entry, "_error")):
        details["error"] = error
    version = str(member(member(entry, "request"), "httpVersion")).lower().removeprefix("http/")
    if version in _HTTP_VERSIONS and not is_large:
        details["http_version"] = _HTTP_VERSIONS[version]
    messages = member(entry, "_webSocketMessages")
    if type(messages) is list and messages:
        details["websocket_messages"] = list(map(_websocket_message, messages))
    return details


def _websocket_message(message: Json) -> Json:
    """Only text and a small whole number pass, so that it can be walked and printed whatever the file holds."""
    opcode, data = number(member(message, "opcode")), member(message, "data")
    shown = {"type": _text(member(message, "type")), "opcode": None if opcode is None or opcode % 1 else int(opcode)}
    try:
        shown["data"] = None if data is None else well_formed(data) if type(data) is str else dumps(data)
    except RecursionError:
        return shown | {"data": None, "problem": "data nested too deeply"}
    return shown if shown["opcode"] in _OPCODES else shown | {"problem": "bad opcode"}
