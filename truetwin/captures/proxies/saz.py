"""Fiddler's session archives: a zip with a request, a response and optional metadata for each session."""

import re
from typing import NamedTuple

from truetwin.captures.parsed import Parsed, head_text, header
from truetwin.captures.proxies.http_messages import (
    StoredCall,
    StoredMessage,
    record_of,
    split_message,
    url_of,
    websocket_message,
)
from truetwin.captures.unpacking import Archive, Budget, DamagedMemberError
from truetwin.errors import InputError
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.values.clocks import iso_clock
from truetwin.values.jsonvalue import Json
from truetwin.values.urls import Url

_MEMBER = re.compile(r"((?:.*/)?raw/)([0-9]+)_(c\.txt|s\.txt|w\.txt|m\.xml)", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\s([A-Za-z]{1,30})\s?=\s?["']([^"'<>&]{1,40})["']""")
_STATUS_LINE = re.compile(rb"HTTP/\S+\s+([0-9]{1,3})(?:\s+(.*))?", re.IGNORECASE)
_INTERIM = re.compile(rb"(?>(?:HTTP/\S+ 10[023]\b[^\n]*+\n(?>(?:[^\r\n][^\n]*+\n)*)\r?\n(?=HTTP/))*)")
_FRAME_HEAD = re.compile(rb"\s*+(Request|Response)-Length: ?([0-9]{1,12})\r?\n(?>(?:[^\r\n]++\r?\n)*)\r?\n")

_LONG_FRAME_HEADS = {126: 4, 127: 10}
"""In a WebSocket frame, the lengths that say that a longer one follows, and where that ends."""

_HTTPS = 0x1
_RESPONSE_BODY_DROPPED = 0x20000
_REQUEST_BODY_DROPPED = 0x100000


class _Metadata(NamedTuple):
    started: int | None
    ended: int | None
    flags: int


def is_saz(archive: Archive) -> bool:
    """An archive with no sessions is known by its index."""
    return any(map(_MEMBER.fullmatch, archive.names)) or {"_index.htm", "[Content_Types].xml"} <= set(archive.names)


def read_saz(archive: Archive, budget: Budget) -> Parsed:
    if not is_saz(archive):
        raise InputError("is not a Fiddler archive: it has no sessions under raw/. Save the sessions again as SAZ.")
    records: list[Exchange | UnusableRecord] = []
    details: dict[int, Json] = {}
    for ordinal, names in enumerate(_sessions(archive)):
        notes: list[str] = []
        parts = {part: _read(archive, name, notes) for part, name in names.items()}
        if messages := _websocket_messages(parts.get("w", b""), notes):
            details[ordinal] = {"websocket_messages": messages}
        records.append(_record(ordinal, parts, budget, notes))
    return Parsed("saz", records, details=details)


def _sessions(archive: Archive) -> list[dict[str, str]]:
    """Each session's member names by their letter, in the order of the archive's directory."""
    sessions: dict[tuple[str, ...], dict[str, str]] = {}
    for member in filter(None, map(_MEMBER.fullmatch, archive.names)):
        folder, number, part = member[1].lower(), member[2], member[3][0].lower()
        session = sessions.setdefault((folder, number.lstrip("0")), {})
        if part in session:  # Such as 1_c.txt beside 01_c.txt: two sessions.
            session = sessions.setdefault((folder, number, "as spelled"), {})
        session[part] = member[0]
    return list(sessions.values())


def _read(archive: Archive, name: str, notes: list[str]) -> bytes:
    """A damaged member costs only its own session. A password or a limit stops the whole archive."""
    try:
        return archive.read(name) or b""
    except DamagedMemberError:
        notes.append("a member of this session is damaged in the archive, and is left out")
        return b""


def _record(ordinal: int, parts: dict[str, bytes], budget: Budget, notes: list[str]) -> Exchange | UnusableRecord:
    metadata = _metadata(parts.get("m", b""))
    if not parts.get("c", b"").strip():
        notes.append("the session has no request")
        return UnusableRecord(ordinal, "request-unavailable", metadata.started, None, tuple(notes))
    line, request = split_message(parts["c"], notes)
    method, target = _request_line(line)
    url = _url(target, request, metadata, notes) if target else None
    status, response = _response(parts.get("s", b""), notes)
    if metadata.flags & _REQUEST_BODY_DROPPED:
        request = request._replace(content=None)
    if response and metadata.flags & _RESPONSE_BODY_DROPPED:
        response = response._replace(content=None)
    call = StoredCall(method, url, request, status, response)
    return record_of(ordinal, call, metadata.started, metadata.ended, budget, notes)


def _request_line(line: bytes) -> tuple[str, bytes]:
    method, _, rest = line.partition(b" ")
    target, _, version = rest.rpartition(b" ")
    return head_text(method) if rest else "", (target if version.upper().startswith(b"HTTP/") else rest).strip()


def _url(target: bytes, request: StoredMessage, metadata: _Metadata, notes: list[str]) -> Url | None:
    host = header(request.headers, "host") or header(request.headers, ":authority") or ""
    known = metadata.flags & _HTTPS
    scheme = "https" if known or host.endswith(":443") else "http"
    url = url_of(target, scheme, host)
    if url and not known and target.startswith((b"/", b"?", b"*")):
        notes.append(f"the scheme was not recorded, and is guessed to be {scheme}")
    return url


def _response(data: bytes, notes: list[str]) -> tuple[int | None, StoredMessage | None]:
    """The final response, after any `100 Continue`."""
    if not data.strip():
        return None, None
    interim = _INTERIM.match(data)
    line, message = split_message(data[interim.end() :] if interim else data, notes)
    status = _STATUS_LINE.fullmatch(line)
    if status and status[1] in (b"502", b"504") and (status[2] or b"").startswith(b"Fiddler - "):
        notes.append("the server did not answer, and Fiddler's own error page is left out")
        return None, None
    return int(status[1]) if status else None, message


def _metadata(data: bytes) -> _Metadata:
    """Attributes are picked out of the text. No XML parser runs, so no entity is ever expanded or fetched."""
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8", "replace")
    attributes = {found[1]: found[2] for found in _ATTRIBUTE.finditer(text)}
    flags = attributes.get("BitFlags", "")
    return _Metadata(
        _first_instant(attributes, "ClientBeginRequest", "GotRequestHeaders", "FiddlerBeginRequest"),
        _first_instant(attributes, "ClientDoneResponse", "ServerDoneResponse"),
        int(flags, 16) if re.fullmatch(r"[0-9A-Fa-f]+", flags) else 0,
    )


def _first_instant(attributes: dict[str, str], *names: str) -> int | None:
    """A timer that never ran is written as the year 1."""
    clocks = (iso_clock(attributes.get(name, "")) for name in names)
    return next((clock.instant for clock in clocks if clock and clock.instant > 0), None)


def _websocket_messages(data: bytes, notes: list[str]) -> list[Json]:
    """Each is a block of text that states a length, then a raw frame of that length."""
    messages: list[Json] = []
    first = re.search(rb"(?:Request|Response)-Length:", data)
    offset = first.start() if first else 0
    while (head := _FRAME_HEAD.match(data, offset)) and head.end() + int(head[2]) <= len(data):
        offset = head.end() + int(head[2])
        messages.append(_frame(head[1] == b"Request", data[head.end() : offset]))
    if data[offset:].strip():
        notes.append("the WebSocket messages are cut off or damaged, and the rest of them are left out")
    return messages


def _frame(from_client: bool, frame: bytes) -> Json:
    if len(frame) < 2:
        return websocket_message(from_client, None, b"")
    length = frame[1] & 0x7F
    key_start = _LONG_FRAME_HEADS.get(length, 2)
    if length in _LONG_FRAME_HEADS:
        length = int.from_bytes(frame[2:key_start])
    start = key_start + (4 if frame[1] & 0x80 else 0)
    payload = _unmasked(frame[start:], frame[key_start:start])
    shown = websocket_message(from_client, frame[0] & 0x0F, payload)
    if len(frame) != start + length:
        shown["note"] = "the frame is not as long as it states"
    elif frame[0] & 0x40:
        shown["note"] = "the message is compressed, and is shown as stored"
    return shown


def _unmasked(payload: bytes, key: bytes) -> bytes:
    size = len(payload)
    mask = (key * (size // 4 + 1))[:size]
    return (int.from_bytes(payload) ^ int.from_bytes(mask)).to_bytes(size)
