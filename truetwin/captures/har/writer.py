"""Writing records as HAR 1.2, so that reading the file gives them back.

Nothing is made up to please the format: a record without a request, a URL, a start or a duration lacks it here too.
A record's notes are about its first file, and are not kept.
"""

import json
from collections.abc import Iterable

from truetwin.captures.parsed import header
from truetwin.messages.http import Exchange, Headers, Recording, Request, Response, UnusableRecord
from truetwin.values.clocks import ClockFormat
from truetwin.values.jsonvalue import Json
from truetwin.values.secrets import REDACTED
from truetwin.values.urls import query_pairs

_INSTANT = ClockFormat("T", 9, "Z", trimmed=True)
_LOST = "\ufffd"
"""Stands for the text of a body that was cut short."""
_CUT_SIZE = 4096
"""A size so far beyond `_LOST` that a reader sees the cut."""
_NO_ANSWER = Response(0)
_NO_URL = "http://unknown.invalid/"


def har_bytes(recording: Recording) -> bytes:
    """ASCII, with one entry on each line."""
    entries = ",\n".join(json.dumps(_entry(record), separators=(",", ":")) for record in recording.records)
    return f'{{"log":{{"version":"1.2","creator":{{"name":"truetwin","version":"1"}},"entries":[\n{entries}\n]}}}}\n'.encode()


def strict_line(record: Exchange | UnusableRecord) -> bytes:
    """One entry for the recorder, whose records have their times. The format wants a text even for a removed URL."""
    entry = _entry(record)
    if entry["request"]["url"] is None:
        entry["request"]["url"] = REDACTED
    return json.dumps(entry, separators=(",", ":")).encode()


def _entry(record: Exchange | UnusableRecord) -> Json:
    if isinstance(record, Exchange):
        request, response, time = _request(record.request), record.response, _milliseconds(record.elapsed)
    else:
        request, response, time = _unusable_request(record), None, 0
    entry = {
        "startedDateTime": None if record.started is None else _INSTANT.spell(record.started),
        "time": time,
        "request": request,
        "response": _response(response or _NO_ANSWER),
        "cache": {},
        "timings": {"send": 0, "wait": time or 0, "receive": 0},
    }
    return {name: value for name, value in entry.items() if value is not None}


def _milliseconds(nanoseconds: int | None) -> float | None:
    """A reader rounds down, so a float that falls just short gets half a nanosecond more."""
    if nanoseconds is None:
        return None
    time = nanoseconds / 10**6
    return time if int(time * 10**6) == nanoseconds else (nanoseconds + 0.5) / 10**6


def _pairs(pairs: Iterable[tuple[str, str]]) -> Json:
    return [{"name": name, "value": value} for name, value in pairs]


def _message(headers: Headers, body_size: int) -> Json:
    return {"httpVersion": "", "cookies": [], "headers": _pairs(headers), "headersSize": -1, "bodySize": body_size}


def _unusable_request(record: UnusableRecord) -> Json:
    if record.reason == "request-unavailable":
        return None
    method = "CONNECT" if record.reason == "not-http" else record.method or ""
    url = {"url-redacted": None, "method-unavailable": _NO_URL, "other-origin": _NO_URL}.get(record.reason, "")
    return {"method": method, "url": url, "queryString": [], **_message((), -1)}


def _request(request: Request) -> Json:
    body = request.body
    # A size with no text is how HAR shows that a request had a body which was not kept.
    size = len(body.data) if body.is_known else 1
    line = {"method": request.method, "url": request.origin + request.target}
    written = line | {"queryString": _pairs(query_pairs(request.query))} | _message(request.headers, size)
    if request.content_type is None and body.kind == "none":
        return written
    return written | {"postData": {"mimeType": request.content_type or "", **_text(request)}}


def _response(response: Response) -> Json:
    content = {"size": _content_size(response), "mimeType": response.content_type or "", **_text(response)}
    line = {"status": response.status, "statusText": "", "redirectURL": header(response.headers, "location") or ""}
    return line | _message(response.headers, -1) | {"content": content}


def _content_size(response: Response) -> int:
    if response.body.kind == "unrecorded":
        # An unknown size would give way to a header that calls the body empty.
        return 1 if header(response.headers, "content-length") == "0" else -1
    return _CUT_SIZE if response.body.kind == "cut" else len(response.prefix) + len(response.body.data)


def _text(message: Request | Response) -> Json:
    body = message.body
    if body.kind == "unrecorded":
        return {"comment": "not recorded"}
    if body.kind == "cut":
        return {"text": _LOST, "comment": "cut short by the recorder"}
    if body.kind == "bytes" and isinstance(message, Request):
        # HAR 1.2 has no `encoding` for a request, so other readers would take the base64 for the text that was sent.
        return {"text": "", "comment": "a binary body, which is in _base64", "_base64": body.text}
    if body.kind == "bytes":
        return {"text": body.text, "encoding": "base64"}
    return {"text": message.prefix + body.text if isinstance(message, Response) else body.text}
