"""Calling a WSGI application directly, with no socket."""

import io
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit
from wsgiref.types import WSGIApplication

from truetwin.captures.bodies import body_of_bytes, unguarded
from truetwin.captures.parsed import clean_headers, header
from truetwin.captures.unpacking import Budget
from truetwin.messages.http import Request, Response

_NOT_PASSED = ("content-length", "content-type", "content-encoding", "transfer-encoding", "accept-encoding", "host")
"""The body is already decoded, and may have been translated to another length."""


def _latin1(data: bytes) -> str:
    """WSGI carries bytes as Latin-1 text."""
    return data.decode("latin-1")


def _environ(request: Request) -> dict[str, Any]:
    origin, data = urlsplit(request.origin or "http://localhost"), request.body.data
    environ: dict[str, Any] = {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": _latin1(unquote_to_bytes(request.path)),
        "QUERY_STRING": _latin1((request.query or "").encode()),
        "CONTENT_LENGTH": str(len(data)),
        "SERVER_NAME": origin.hostname,
        "SERVER_PORT": str(origin.port or (443 if origin.scheme == "https" else 80)),
        "SERVER_PROTOCOL": "HTTP/1.1",
        "HTTP_HOST": origin.netloc,
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": origin.scheme,
        "wsgi.input": io.BytesIO(data),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": False,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    if request.content_type:
        environ["CONTENT_TYPE"] = request.content_type
    for name, value in request.headers:
        if name not in _NOT_PASSED and not name.startswith(":"):
            key, text = "HTTP_" + name.upper().replace("-", "_"), _latin1(value.encode())
            environ[key] = f"{environ[key]}, {text}" if key in environ else text
    return environ


def call_wsgi(application: WSGIApplication, request: Request) -> Response:
    started: list[tuple[str, list[tuple[str, str]]]] = []
    chunks: list[bytes] = []

    def start_response(
        status: str, headers: list[tuple[str, str]], exc_info: Any = None, /
    ) -> Callable[[bytes], object]:
        started.append((status, headers))
        return chunks.append

    result = application(_environ(request), start_response)
    try:
        chunks.extend(result)
    finally:
        getattr(result, "close", lambda: None)()
    if not started:
        raise RuntimeError("the WSGI application did not call start_response")
    status, headers = int(started[-1][0].split()[0]), clean_headers(started[-1][1])
    content_type, data = header(headers, "content-type"), b"" if request.method == "HEAD" else b"".join(chunks)
    body = body_of_bytes(data, content_type, header(headers, "content-encoding"), Budget(), [])
    return unguarded(Response(status, content_type, body, headers))
