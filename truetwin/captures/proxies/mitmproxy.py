"""mitmproxy's own flow files, of any version. Fields are looked for under each name that they have had."""

import re
from typing import TypeAlias

from truetwin.captures.parsed import Parsed, head_text, header
from truetwin.captures.proxies import tnetstring
from truetwin.captures.proxies.http_messages import (
    StoredCall,
    StoredMessage,
    headers_of,
    record_of,
    url_of,
    websocket_message,
)
from truetwin.captures.proxies.tnetstring import NetValue
from truetwin.captures.unpacking import Budget
from truetwin.errors import InputError
from truetwin.messages.http import Exchange, Headers, UnusableRecord
from truetwin.values.jsonvalue import Json
from truetwin.values.urls import Url

FlowState: TypeAlias = dict[str, NetValue]

NEWEST_KNOWN_VERSION = 21
_FIRST_KEY = re.compile(rb"[0-9]{1,12}:([0-9]{1,2}):([A-Za-z_][\w.-]{0,98})[,;]")
_OTHER_FLOWS = {"tcp": "a TCP flow", "udp": "a UDP flow", "dns": "a DNS flow", "websocket": "a WebSocket flow"}
_YEAR_10000 = 253_402_300_800


def looks_like_flows(data: bytes) -> bool:
    """Whether it starts as a flow does, with a length and then a first key. The start of a file is enough."""
    key = _FIRST_KEY.match(data)
    return key is not None and int(key[1]) == len(key[2])


def read_flows(data: bytes, budget: Budget) -> Parsed:
    records: list[Exchange | UnusableRecord] = []
    details: dict[int, Json] = {}
    offset, newest, unfit, any_read = 0, 0, None, False
    while offset < len(data):
        try:
            frame = tnetstring.frame_at(data, offset, len(data))
        except tnetstring.MalformedError as error:
            unfit = _why_it_stops(data, offset, error)
            break
        flow, offset = _flow(data, frame), frame.end
        if messages := _websocket_messages(flow):
            details[len(records)] = {"websocket_messages": messages}
        records.append(_record(len(records), flow, budget))
        newest, any_read = max(newest, _integer(flow.get("version")) or 0), any_read or bool(flow)
    if not any_read and not looks_like_flows(data):
        raise InputError("is not a mitmproxy flow file. Save the flows again, or name its real format.")
    return Parsed("mitmproxy", records, _version_warnings(newest), details, unfit=unfit)


def _why_it_stops(data: bytes, offset: int, error: tnetstring.MalformedError) -> str | None:
    if isinstance(error, tnetstring.UnfinishedError):
        return f"is cut off at byte {len(data)}, in the flow that starts at byte {offset}. Save or copy it again."
    if data[offset:].isspace():
        return None
    return f"is damaged at byte {offset}, where a flow should start. Save or copy it again."


def _version_warnings(version: int) -> list[str]:
    if version <= NEWEST_KNOWN_VERSION:
        return []
    named = f"flow version {version}" if version < 10**6 else "the flow version"
    return [f"{named} is newer than the newest known, {NEWEST_KNOWN_VERSION}; its known fields were read"]


def _flow(data: bytes, frame: tnetstring.Frame) -> FlowState:
    """Empty if it is damaged. Its length still says where the next one starts."""
    try:
        return _state(tnetstring.decode(data, frame))
    except tnetstring.MalformedError:
        return {}


def _record(ordinal: int, flow: FlowState, budget: Budget) -> Exchange | UnusableRecord:
    request, response = _state(flow.get("request")), _state(flow.get("response"))
    started = _instant(request.get("timestamp_start")) or _instant(flow.get("timestamp_created"))
    kind = _text(flow.get("type")) or "http"
    if kind != "http":
        started = started or _instant(_state(flow.get("client_conn")).get("timestamp_start"))
        return UnusableRecord(ordinal, "not-http", started, None, (_OTHER_FLOWS.get(kind, "a flow of unknown type"),))
    if not request:
        return UnusableRecord(ordinal, "request-unavailable", started, None, ("the flow is damaged or has no request",))
    notes = ["mitmproxy recorded an error for this flow"] if flow.get("error") else []
    sent, received = _message(request, notes), _message(response, notes) if response else None
    status = _integer(response.get("status_code", response.get("code")))
    call = StoredCall(_text(request.get("method")), _url(request, sent.headers), sent, status, received)
    return record_of(ordinal, call, started, _instant(response.get("timestamp_end")), budget, notes)


def _message(state: FlowState, notes: list[str]) -> StoredMessage:
    listed = _items(state.get("headers"))
    pairs = [pair for pair in map(_items, listed) if len(pair) == 2]
    fields = [(name, value) for name, value in pairs if isinstance(name, bytes) and isinstance(value, bytes)]
    if len(fields) < len(listed):
        notes.append("a malformed header is left out")
    content = state.get("content", state.get("body"))
    return StoredMessage(headers_of(fields), content if isinstance(content, bytes) else None)


def _url(request: FlowState, headers: Headers) -> Url | None:
    """The host that the client asked for wins over the address connected to, as in mitmproxy's HAR export."""
    target, scheme = request.get("path"), _text(request.get("scheme"))
    if not isinstance(target, bytes):
        return None
    asked = header(headers, "host")
    if _text(request.get("http_version")).startswith(("HTTP/2", "HTTP/3")):
        asked = _text(request.get("authority")) or header(headers, ":authority") or asked
    return url_of(target, scheme, asked or "") or url_of(target, scheme, _address(request))


def _address(request: FlowState) -> str:
    host, port = _text(request.get("host")), _integer(request.get("port"))
    if ":" in host and not host.startswith("["):
        host = f"[{host}]"
    return host if port is None else f"{host}:{port}"


def _websocket_messages(flow: FlowState) -> list[Json]:
    """Old versions keep them in a flow of their own, and new ones in the flow of the handshake."""
    holder = flow if _text(flow.get("type")) == "websocket" else _state(flow.get("websocket"))
    return [_websocket_message(_items(message)) for message in _items(holder.get("messages"))]


def _websocket_message(fields: list[NetValue]) -> Json:
    opcode, from_client, content = [*fields, None, None, None][:3]
    if not isinstance(content, bytes):
        return websocket_message(bool(from_client), None, b"")
    return websocket_message(bool(from_client), _integer(opcode), content)


def _state(value: NetValue) -> FlowState:
    return value if isinstance(value, dict) else {}


def _items(value: NetValue) -> list[NetValue]:
    return value if isinstance(value, list) else []


def _text(value: NetValue) -> str:
    return head_text(value) if isinstance(value, bytes) else ""


def _integer(value: NetValue) -> int | None:
    return value if type(value) is int else None


def _instant(seconds: NetValue) -> int | None:
    """Nanoseconds, to the nearest microsecond: a float holds no more."""
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds < _YEAR_10000:
        return None
    return int(seconds) * 10**9 + round(seconds % 1 * 10**6) * 1000
