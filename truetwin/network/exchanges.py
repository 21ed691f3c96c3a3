"""From an httpx request and response, and the bytes that passed, to an exchange with decoded bodies."""

from collections.abc import Iterable

import httpx

from truetwin.captures.bodies import body_of_bytes, unguarded
from truetwin.captures.har.bodies import CUT
from truetwin.captures.parsed import head_text, header
from truetwin.captures.unpacking import Budget, DamagedStreamError, decompress
from truetwin.errors import InputError
from truetwin.messages.http import NO_BODY, Body, Exchange, Headers, Request, Response
from truetwin.values.urls import split_url

BODY_LIMIT = 16 * 1024**2
"""The largest body that is recorded, in bytes, as sent and once decoded. A larger one is marked cut."""
READ_CODINGS = ("gzip", "x-gzip", "deflate", "identity")


class Collected:
    """A body as it passes, held up to the limit."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self.size = 0
        self.ended = False

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.size > BODY_LIMIT:
            self._chunks.clear()
        else:
            self._chunks.append(chunk)

    @property
    def data(self) -> bytes | None:
        """None if it is too large, or did not come to its end."""
        return b"".join(self._chunks) if self.ended and self.size <= BODY_LIMIT else None


def exchange_of(
    request: httpx.Request,
    request_body: bytes | None,
    response: httpx.Response | None,
    response_body: bytes | None,
    *,
    started: int,
    elapsed: int,
) -> Exchange:
    """Bodies are as they were sent, still compressed; None is one that was cut. Times are in nanoseconds.

    `started` counts from the epoch. Without a response it is a call with no answer. Credentials are still in it.
    """
    target = request.extensions.get("target", request.url.raw_path)
    path, mark, query = head_text(target).partition("?")
    origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
    url = split_url(origin)
    headers, content_type, body = _decoded(request.headers.raw, request_body)
    call = Request(
        request.method, path, query if mark else None, url.origin if url else origin, headers, content_type, body
    )
    if response is None:
        return Exchange(0, call, None, started, elapsed)
    headers, content_type, body = _decoded(response.headers.raw, response_body)
    return Exchange(0, call, unguarded(Response(response.status_code, content_type, body, headers)), started, elapsed)


def _decoded(raw: Iterable[tuple[bytes, bytes]], data: bytes | None) -> tuple[Headers, str | None, Body]:
    """The headers that describe an encoding go with it."""
    headers = tuple(
        (head_text(name).lower(), head_text(value)) for name, value in raw if name.lower() != b"transfer-encoding"
    )
    content_type = header(headers, "content-type")
    if data is None or len(data) > BODY_LIMIT:
        return headers, content_type, CUT
    if not data:
        return headers, content_type, NO_BODY
    codings = ",".join(value for name, value in headers if name == "content-encoding").lower().replace(",", " ").split()
    try:
        if codings and (plain := _decompressed(data, codings)) is not None:
            data, headers = (
                plain,
                tuple(pair for pair in headers if pair[0] not in ("content-encoding", "content-length")),
            )
        return headers, content_type, body_of_bytes(data, content_type, None, Budget(BODY_LIMIT), [])
    except InputError:
        return headers, content_type, CUT


def _decompressed(data: bytes, codings: list[str]) -> bytes | None:
    """None if it cannot be decoded."""
    try:
        for coding in reversed(codings):
            if coding != "identity":
                data = decompress(data, coding, Budget(BODY_LIMIT))
    except DamagedStreamError:
        return None
    return data
