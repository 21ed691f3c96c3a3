"""HTTP and WebSocket messages that a proxy stored as bytes, turned into records."""

import base64
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from truetwin.captures.bodies import body_of_bytes, unguarded
from truetwin.captures.parsed import head_text, header, plain_headers
from truetwin.captures.unpacking import Budget
from truetwin.messages.http import (
    NO_BODY,
    STATUSES,
    UNRECORDED,
    Body,
    Exchange,
    Headers,
    Request,
    Response,
    UnusableRecord,
)
from truetwin.values.jsonvalue import Json, utf8_text
from truetwin.values.secrets import masked_text
from truetwin.values.urls import Url, split_url, without_userinfo

_METHOD = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,39}")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_FOLD = re.compile(r"\r?\n[ \t]+")
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\r\n]*)?\r?\n")
_LINE_END = re.compile(rb"\r?\n")
_CODINGS = ("", "identity", "gzip", "x-gzip", "deflate", "br", "zstd", "compress")
_OPCODES = {0: "continuation", 1: "text", 2: "binary", 8: "close", 9: "ping", 10: "pong"}


class StoredMessage(NamedTuple):
    headers: Headers
    content: bytes | None
    """None if it was not recorded."""
    framed: bool = False
    """Whether the content is as it was on the wire, and so may still be in chunks."""


class StoredCall(NamedTuple):
    """A request and its answer, as stored."""

    method: str
    url: Url | None
    request: StoredMessage
    status: int | None
    response: StoredMessage | None


def headers_of(fields: Sequence[tuple[bytes, bytes]]) -> Headers:
    return plain_headers(_field(head_text(name).strip(), head_text(value)) for name, value in fields)


def _field(name: str, value: str) -> tuple[str, str]:
    value = _FOLD.sub(" ", value).strip(" \t\r\n")
    return name, value.rpartition("@")[2] if name.lower() in ("host", ":authority") else value


def split_message(data: bytes, notes: list[str]) -> tuple[bytes, StoredMessage]:
    """The first line and the rest of a message in HTTP/1 syntax. If its head never ends, its body is unknown."""
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")
    blank = _BLANK_LINE.search(data)
    head = data[: blank.start()] if blank else data.rstrip(b"\r\n")
    first, *lines = re.split(rb"\n(?![ \t])", head)
    colons = [(line, line.find(b":", 1)) for line in lines]
    fields = [(line[:colon], line[colon + 1 :]) for line, colon in colons if colon > 0]
    if len(fields) < len(lines):
        notes.append("a header line with no colon is left out")
    content = data[blank.end() :] if blank else None
    return first.partition(b"\n")[0].strip(), StoredMessage(headers_of(fields), content, framed=True)


def url_of(target: bytes, scheme: str, authority: str) -> Url | None:
    """From a target that is a whole URL, or else a path under the scheme and authority."""
    text = utf8_text(target) or quote(target, safe=bytes(range(128)))
    if text not in ("", "*") and not text.startswith(("/", "?")):
        return split_url(text)
    origin = split_url(f"{scheme}://{authority}")
    return split_url(origin.origin + text.removeprefix("*")) if origin else None


def record_of(
    ordinal: int, call: StoredCall, started: int | None, ended: int | None, budget: Budget, notes: list[str]
) -> Exchange | UnusableRecord:
    if not _METHOD.fullmatch(call.method):
        return UnusableRecord(ordinal, "method-unavailable", started, None, tuple(notes))
    method, url = call.method.upper(), call.url
    if method == "CONNECT":
        return UnusableRecord(ordinal, "not-http", started, method, ("a CONNECT tunnel",))
    if url is None:
        return UnusableRecord(ordinal, "url-unparseable", started, method, tuple(notes))
    headers, body = call.request.headers, _body(call.request, "request", budget, notes)
    request = Request(method, url.path, url.query, url.origin, headers, header(headers, "content-type"), body)
    response = _response(call, budget, notes)
    elapsed = ended - started if response and started is not None and ended is not None and ended >= started else None
    return Exchange(ordinal, request, response, started, elapsed, tuple(dict.fromkeys(notes)))


def _response(call: StoredCall, budget: Budget, notes: list[str]) -> Response | None:
    status, message = call.status, call.response
    if message is None:
        return None
    if status is None or status not in STATUSES:
        notes.append("the response has no usable status, so the request counts as unanswered")
        return None
    bodiless = call.method.upper() == "HEAD" or status < 200 or status in (204, 304)
    body = NO_BODY if bodiless else _body(message, "response", budget, notes)
    return unguarded(Response(status, header(message.headers, "content-type"), body, message.headers))


def _body(message: StoredMessage, side: str, budget: Budget, notes: list[str]) -> Body:
    headers, content = message.headers, message.content
    chunked = any(name == "transfer-encoding" and "chunked" in value.lower() for name, value in headers)
    length = None if chunked else _stated_length(headers)
    if content is None or (not content and (length or (chunked and message.framed))):
        notes.append(f"the {side} body was not recorded")
        return UNRECORDED
    if chunked and message.framed:
        chunks, complete = _chunks(content)
        if complete:
            content = b"".join(chunks)
        elif chunks:
            notes.append(f"the {side} body stops before its last chunk")
            return Body("cut", b"".join(chunks).decode(errors="replace"))
        else:
            notes.append(f"the {side} body is labelled as chunked but is not, and is kept as stored")
    elif length is not None and length != len(content):
        notes.append(f"the {side} body's size is not its Content-Length, and it is kept as stored")
    return body_of_bytes(content, header(headers, "content-type"), _coding(headers), budget, notes)


def _stated_length(headers: Headers) -> int | None:
    stated = header(headers, "content-length") or ""
    return int(stated) if re.fullmatch(r"[0-9]{1,18}", stated) else None


def _coding(headers: Headers) -> str:
    """Only a well-known name is passed on, since a note may repeat it."""
    coding = (header(headers, "content-encoding") or "").lower()
    return coding if coding in _CODINGS else "unknown"


def _chunks(content: bytes) -> tuple[list[bytes], bool]:
    """The chunks, and whether the closing one was reached. No chunks if the bytes contradict that framing."""
    chunks: list[bytes] = []
    offset = 0
    while size := _CHUNK_SIZE.match(content, offset):
        stop = size.end() + int(size[1], 16)
        if stop == size.end():
            return chunks, True
        if stop >= len(content):
            # A lone first line of hex digits is too little to tell chunks from text, unless it ends as HTTP's do.
            return [*chunks, content[size.end() :]] if chunks or size[0].endswith(b"\r\n") else [], False
        line_end = _LINE_END.match(content, stop)
        if not line_end:
            return [], False
        chunks.append(content[size.end() : stop])
        offset = line_end.end()
    return chunks, False


def websocket_message(from_client: bool, opcode: int | None, payload: bytes) -> dict[str, Json]:
    """One message as `inspect` shows it: as text with its credentials masked, or else in base64."""
    shown: dict[str, Json] = {
        "direction": "send" if from_client else "receive",
        "type": "unknown" if opcode is None else _OPCODES.get(opcode, "unknown"),
        "size": len(payload),
    }
    if shown["type"] == "unknown":
        shown["note"] = "the message is malformed, or its opcode is not a known one"
    try:
        shown["text"] = masked_text(without_userinfo(payload.decode()))
    except UnicodeError:
        shown["base64"] = base64.b64encode(payload).decode()
    return shown
