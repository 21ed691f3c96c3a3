"""How a body holds its messages: bare, in gRPC frames, or in gRPC-web frames with trailers."""

import base64
import re
from collections.abc import Iterator
from itertools import islice, takewhile

from google.protobuf.descriptor import Descriptor

from truetwin.captures.parsed import clean_headers
from truetwin.captures.protobuf.fields import MALFORMED, rows_of, wire_fields
from truetwin.errors import InputError
from truetwin.messages.http import essence_of
from truetwin.values.jsonvalue import Json, utf8_text
from truetwin.values.secrets import masked_text

FRAMINGS = ("raw", "grpc", "grpc-web", "grpc-web-text")

MAX_ITEMS = 200_000
"""How many frames and fields of one body are listed."""
MAX_MESSAGE_SIZE = 4 * 1024**2
"""What gRPC takes by default. Each level of a nested message is held while the next is read."""
_TOO_MANY = "there are too many frames and fields; the rest is not listed"
_RAW_SUBTYPES = ("protobuf", "x-protobuf", "proto", "x-google-protobuf", "vnd.google.protobuf", "x-protobuffer")
_ENCODING = re.compile(r';\s*encoding\s*=\s*"?([^";\s]*)')
_BASE64_CHUNK = re.compile(rb"(?>(?:[A-Za-z0-9+/]{4})*)(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_TRAILER = re.compile(r"([\w!#$%&'*+.^`|~-]+):(.*)", re.ASCII)
_PREFIX_SIZE = 5
_COMPRESSED, _TRAILERS = 0x01, 0x80


class _FramingError(Exception):
    """Reading cannot go on past an offset, which counts from the start of the body."""

    def __init__(self, offset: int, reason: str) -> None:
        self.shown = {"offset": offset, "reason": reason}


def decode_body(
    data: bytes, content_type: str | None, *, framing: str | None = None, schema: Descriptor | None = None
) -> Json | None:
    """The body's frames and fields, or None if neither its type nor `framing` says that it is protobuf."""
    if framing is not None and framing not in FRAMINGS:
        raise InputError(f"{framing!r} is not a protobuf framing; choose one of {', '.join(FRAMINGS)}")
    chosen = framing or _declared_framing(content_type)
    if chosen is None:
        return None
    frames: list[Json] = []
    shown = {
        "framing": chosen,
        "message_type": schema.full_name if schema else None,
        "complete": False,
        "frames": frames,
    }
    try:
        if framing is None and set(_ENCODING.findall((content_type or "").lower())) - {"binary"}:
            raise _FramingError(0, "the content type declares an encoding other than binary")
        for frame in _frames(data, chosen, schema):
            frames.append(frame)
    except _FramingError as error:
        return shown | {"error": error.shown}
    parts = (part for frame in frames for part in (frame, *frame.get("fields", ())))
    return shown | {"complete": all(part.get("kind") != "compressed" and "error" not in part for part in parts)}


def _declared_framing(content_type: str | None) -> str | None:
    kind, _, subtype = (essence_of(content_type) or "").partition("/")
    base, _, suffix = subtype.partition("+")
    if kind != "application" or suffix not in ("", "proto", "protobuf") or base == "connect":
        return None
    if base.startswith("grpc"):
        return base if base in FRAMINGS else None
    return "raw" if suffix or base in _RAW_SUBTYPES else None


def _frames(data: bytes, framing: str, schema: Descriptor | None) -> Iterator[Json]:
    if framing == "raw":
        yield {"kind": "message", "offset": 0, "length": len(data), **_message(data, schema, MAX_ITEMS)}
        return
    data, is_all_read = _from_base64(data) if framing == "grpc-web-text" else (data, True)
    allowed_flags = _COMPRESSED if framing == "grpc" else _COMPRESSED | _TRAILERS
    offset, room = 0, MAX_ITEMS
    while offset < len(data):
        flags, start = data[offset], offset + _PREFIX_SIZE
        end = start + int.from_bytes(data[offset + 1 : start], "big")
        if room <= 0:
            raise _FramingError(offset, _TOO_MANY)
        if flags & ~allowed_flags:
            raise _FramingError(offset, f"{framing} has no frame with the flags {flags:#04x}")
        if end > len(data):
            raise _FramingError(offset, "a frame is cut off")
        place = {"offset": offset, "length": end - start}
        if flags & _COMPRESSED:
            frame: Json = {"kind": "compressed", **place}
        elif flags & _TRAILERS:
            frame = {"kind": "trailers", **place, **_trailers(data[start:end], start)}
        else:
            frame = {"kind": "message", **place, **_message(data[start:end], schema, room - 1)}
        yield frame
        if flags & _TRAILERS and end < len(data):
            raise _FramingError(end, "bytes follow the trailers")
        offset, room = end, room - 1 - len(frame.get("fields", ()))
    if not is_all_read:
        raise _FramingError(len(data), "the text is not base64 from here on")


def _from_base64(text: bytes) -> tuple[bytes, bool]:
    """As far as it is base64, and whether that is all. Each chunk may have padding of its own."""
    text = text.translate(None, b" \t\r\n")
    chunks = list(takewhile(bool, _BASE64_CHUNK.findall(text)))
    return b"".join(map(base64.b64decode, chunks)), sum(map(len, chunks)) == len(text)


def _message(data: bytes, schema: Descriptor | None, room: int) -> dict[str, Json]:
    if len(data) > MAX_MESSAGE_SIZE:
        return {"fields": [], "error": {"reason": f"the message is over the limit of {MAX_MESSAGE_SIZE:,} bytes"}}
    if (fields := wire_fields(data)) is None:
        return {"fields": [], "error": {"reason": MALFORMED}}
    rows = list(islice(rows_of(fields, schema), room + 1))
    return {"fields": rows} if len(rows) <= room else {"fields": rows[:room], "error": {"reason": _TOO_MANY}}


def _trailers(block: bytes, offset: int) -> dict[str, Json]:
    pairs: list[tuple[str, str]] = []
    fault: dict[str, Json] = {}
    for line in block.splitlines(keepends=True):
        if found := _TRAILER.match(utf8_text(line) or ""):
            pairs.append((found[1], found[2].strip()))
        elif line.strip() and not fault:
            fault["error"] = {"offset": offset, "reason": "a trailer that is not `name: value` in UTF-8 is left out"}
        offset += len(line)
    return {"trailers": [[name, masked_text(value)] for name, value in clean_headers(pairs)], **fault}
