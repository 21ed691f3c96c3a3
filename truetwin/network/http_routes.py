"""The application's own routes. What the capture cannot answer is a 501."""

import re
from collections.abc import Collection, Iterator
from urllib.parse import quote

from starlette.requests import Request as Incoming
from starlette.responses import Response as Outgoing

from truetwin.environment.seam import Session
from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.http import WRITE_METHODS, Body, Request, Response
from truetwin.network.service import Service, problem_of
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.secrets import is_credential_header
from truetwin.values.urls import canonical_path, query_pairs, segments_of

_BODILESS = (204, 205, 304)
_INERT = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; sandbox",
    "x-content-type-options": "nosniff",
}
_DESCRIPTIVE = re.compile(
    r"allow|etag|last-modified|retry-after|content-(language|range)"
    r"|(x-)?(total|page|pagination|per-page|next|prev|ratelimit|has-?more)[a-z0-9-]*"
)
"""The recorded headers that are replayed: those that describe an answer, and make no client or proxy act."""
_HEADER_VALUE = re.compile(r"[ -~]{1,4096}")
_OWN_PATH = r"/(?![/\\])[^\s<>]*"
_POINTERS = {"location": re.compile(_OWN_PATH), "link": re.compile(rf"(<{_OWN_PATH}>[^<>]*)+")}


def json_response(status: int, document: Json) -> Outgoing:
    return Outgoing(dumps(document), status, _INERT, "application/json")


def respond(service: Service, session: Session, incoming: Incoming, data: bytes) -> Outgoing:
    request = _request_of(incoming, data)
    outcome, ignored = service.request(session, request)
    if isinstance(outcome, Refusal):
        return _not_answered(service, request, outcome)
    if gap := _gap(service, request, outcome, ignored):
        return _not_answered(service, request, Refusal(gap))
    response = outcome.response
    headers = dict(_replayed_headers(response, service.origin)) | _INERT
    headers["truetwin-source"] = _source(request, outcome)
    if ignored:
        headers["truetwin-ignored-query"] = ", ".join(quote(name, safe="[]") for name in dict.fromkeys(ignored))[:1024]
    has_body = response.status not in _BODILESS and response.body.is_known
    return Outgoing(response.body.data if has_body else b"", response.status, headers)


def _request_of(incoming: Incoming, data: bytes) -> Request:
    path, query = (incoming.scope[part].decode(errors="replace") for part in ("raw_path", "query_string"))
    content_type = incoming.headers.get("content-type")
    body = Body.of_bytes(data, content_type)
    return Request(incoming.method, path, query or None, content_type=content_type, body=body)


def _gap(service: Service, request: Request, answer: Answer, ignored: Collection[str]) -> str | None:
    """Why an answer would mislead a client that sees only HTTP."""
    response = answer.response
    if answer.source == "recording" and answer.ordinal is not None:
        recorded = service.exchanges[answer.ordinal].request
        if canonical_path(segments_of(request.path)) != canonical_path(segments_of(recorded.path)):
            return "The capture has answers on this route only for other paths."
        if _query(request, ignored) != _query(recorded, ignored):
            return "The capture has answers on this path only for other queries."
        if not request.same_body(recorded):
            return "The capture has answers to this call only for other bodies."
    if not 200 <= response.status < 600:
        return "The recorded answer has no final status."
    if not response.body.is_known and response.status not in _BODILESS and request.method != "HEAD":
        return "The capture does not hold the body of this answer."
    return None


def _query(request: Request, ignored: Collection[str]) -> list[tuple[str, str]]:
    """The order of the names does not count; that of one name's values does."""
    return sorted((pair for pair in query_pairs(request.query) if pair[0] not in ignored), key=lambda pair: pair[0])


def _not_answered(service: Service, request: Request, refusal: Refusal) -> Outgoing:
    nearest = refusal.category == "no-tool" and service.router.nearest(request.method, request.path)
    details = {"nearest": nearest} if nearest else {}
    response = json_response(501, problem_of(refusal, details))
    response.headers["truetwin-source"] = "none"
    return response


def _source(request: Request, answer: Answer) -> str:
    marks = {
        answer.source: True,
        "inferred": answer.inferred,
        "not-applied": answer.source == "recording" and request.method in WRITE_METHODS,
    }
    return "; ".join(mark for mark, holds in marks.items() if holds)


def _replayed_headers(response: Response, origin: str) -> Iterator[tuple[str, str]]:
    """A header that points somewhere is kept only if it can be made to point at this server."""
    content_type = (response.content_type or "").strip()
    if _HEADER_VALUE.fullmatch(content_type):
        yield "content-type", _as_sent(content_type, response.body)
    for name, recorded in response.headers:
        value = recorded.strip().replace(f"{origin}/", "/")
        if name in _POINTERS:
            wanted = bool(_POINTERS[name].fullmatch(value))
        else:
            wanted = bool(_DESCRIPTIVE.fullmatch(name)) and not is_credential_header(name) and "://" not in value
        if wanted and _HEADER_VALUE.fullmatch(value):
            yield name, value


def _as_sent(content_type: str, body: Body) -> str:
    """Text is sent as UTF-8, whatever it was recorded in."""
    return (
        content_type if body.kind == "bytes" else re.sub(r"(?i)charset=(?!utf-8)[^;]*", "charset=utf-8", content_type)
    )
