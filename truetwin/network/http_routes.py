"""The application's own routes. What the capture cannot answer is a 501."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from msgspec.structs import replace
from starlette.requests import Request as Incoming
from starlette.responses import Response as Outgoing

from truetwin.captures.parsed import clean_headers, header
from truetwin.environment.seam import Session
from truetwin.episodes.service import Service, problem_of
from truetwin.messages.calls import Answer, Refusal
from truetwin.messages.http import BODILESS_STATUSES, REDIRECT_STATUSES, WRITE_METHODS, Body, Request, Response
from truetwin.network.answer_headers import served_headers
from truetwin.values.jsonvalue import Json, dumps
from truetwin.values.names import is_number_text
from truetwin.values.pointers import pointer_of, tokens_of

_INERT = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; sandbox",
    "x-content-type-options": "nosniff",
}
_CONTENT_TYPE = re.compile(r"[ -~]{1,4096}")
_MAX_OWN_HEADER = 1024
"""Some proxies take no more than 4 KiB of headers in all."""
_CHALLENGE = 'Bearer realm="truetwin"'
"""Every 401 must have one, and a browser asks its user for nothing on seeing this."""


def json_response(status: int, document: Json) -> Outgoing:
    """An answer that is ours, and not the application's."""
    return Outgoing(dumps(document), status, _INERT | {"truetwin-source": "none"}, "application/json")


def respond(service: Service, session: Session, incoming: Incoming, data: bytes) -> Outgoing:
    stand_in = _origin_of(incoming)
    outward = service.links.outward(stand_in)
    request = service.links.inward(stand_in).request(_request_of(incoming, data))
    outcome, ignored = service.request(session, request)
    if isinstance(outcome, Refusal):
        return _not_answered(service, request, replace(outcome, message=outward.text(outcome.message)))
    response = outward.response(outcome.response)
    headers = served_headers(response, stand_in)
    if (
        response.status in REDIRECT_STATUSES
        and header(response.headers, "location")
        and not header(headers, "location")
    ):
        return _not_answered(service, request, Refusal("The recorded answer redirects to another host."))
    outgoing = _outgoing(response, request.method)
    outgoing.raw_headers += [(name.encode(), value.encode()) for name, value in headers]
    outgoing.headers["truetwin-source"] = _source(request, outcome)
    if response.status == 401:
        outgoing.headers.setdefault("www-authenticate", _CHALLENGE)
    if outcome.guessed:
        outgoing.headers["truetwin-guessed"] = _guessed(outcome.guessed)
    if ignored:
        names = ", ".join(quote(name, safe="[]") for name in dict.fromkeys(ignored))
        outgoing.headers["truetwin-ignored-query"] = names[:_MAX_OWN_HEADER]
    return outgoing


def _guessed(pointers: Iterable[str]) -> str:
    """As URI fragments, in which the whole body is `#`. Where they are too many, what holds them stands for them."""
    places = [tokens_of(pointer) for pointer in pointers]
    depth = max(map(len, places))
    while True:
        holders = dict.fromkeys(pointer_of(place[:depth]) for place in places)
        text = ", ".join(f"#{quote(pointer)}" for pointer in holders)
        if len(text) <= _MAX_OWN_HEADER:
            return text
        depth -= 1


def _origin_of(incoming: Incoming) -> str:
    """The address by which this client reached us. The guard has checked `Host`."""
    is_behind_tls = incoming.headers.get("x-forwarded-proto", "").lower().startswith("https")
    return f"{'https' if is_behind_tls else 'http'}://{incoming.headers['host'].lower()}"


def _request_of(incoming: Incoming, data: bytes) -> Request:
    path, query = (incoming.scope[part].decode(errors="replace") for part in ("raw_path", "query_string"))
    content_type = incoming.headers.get("content-type")
    headers, body = clean_headers(incoming.headers.items()), Body.of_bytes(data, content_type)
    return Request(incoming.method, path, query or None, headers=headers, content_type=content_type, body=body)


def _not_answered(service: Service, request: Request, refusal: Refusal) -> Outgoing:
    nearest = refusal.category == "no-tool" and service.router.nearest(request.method, request.path)
    return json_response(501, problem_of(refusal, {"nearest": nearest} if nearest else {}))


def _source(request: Request, answer: Answer) -> str:
    marks = {
        answer.source: True,
        "inferred": answer.inferred,
        "not-applied": answer.source == "recording" and request.method in WRITE_METHODS,
    }
    return "; ".join(mark for mark, holds in marks.items() if holds)


def _outgoing(response: Response, method: str) -> Outgoing:
    """With its length and type. The server leaves out the body of an answer to HEAD."""
    body = response.body
    has_body = response.status not in BODILESS_STATUSES and body.is_known
    data = response.prefix.encode() + body.data if has_body else b""
    outgoing = Outgoing(data, response.status, _INERT)
    if method == "HEAD" and not data and "content-length" in outgoing.headers:
        length = header(response.headers, "content-length") or ""
        del outgoing.headers["content-length"]
        if is_number_text(length) and not header(response.headers, "content-encoding"):
            outgoing.headers["content-length"] = length
    content_type = (response.content_type or "").strip()
    if _CONTENT_TYPE.fullmatch(content_type):
        outgoing.headers["content-type"] = _as_sent(content_type, body)
    return outgoing


def _as_sent(content_type: str, body: Body) -> str:
    """Text is sent as UTF-8, whatever it was recorded in."""
    return (
        content_type if body.kind == "bytes" else re.sub(r"(?i)charset=(?!utf-8)[^;]*", "charset=utf-8", content_type)
    )
