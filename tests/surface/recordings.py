"""Small recordings, written as request lines."""

from truetwin.messages.http import NO_BODY, Body, Exchange, Recording, Request, Response, UnusableRecord

ORIGIN = "http://app.example"
JSON = "application/json"


def request(line: str, *, origin: str = ORIGIN, sent: str = "", sent_type: str = JSON) -> Request:
    """A line is `METHOD target`, or a target alone for a GET."""
    method, _, target = line.rpartition(" ")
    path, mark, query = target.partition("?")
    body = Body.of_text(sent, sent_type)
    return Request(method or "GET", path, query if mark else None, origin, (), sent_type if sent else None, body)


def exchange(
    line: str, status: int | None = 200, kind: str | None = JSON, body: Body = NO_BODY, **sent: str
) -> Exchange:
    return Exchange(0, request(line, **sent), None if status is None else Response(status, kind, body))


def recording(*records: str | Exchange | UnusableRecord) -> Recording:
    """Exchanges are numbered by position."""
    made = (exchange(record) if isinstance(record, str) else record for record in records)
    numbered = (
        Exchange(ordinal, record.request, record.response) if isinstance(record, Exchange) else record
        for ordinal, record in enumerate(made)
    )
    return Recording("capture.har", "", "har", tuple(numbered))
