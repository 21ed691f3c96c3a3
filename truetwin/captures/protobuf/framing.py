"""How a body holds its messages: bare, in gRPC frames, or in gRPC-web frames with trailers."""

import base64
import re
from collections.abc import Iterator

from truetwin.captures.parsed import clean_headers
from truetwin.captures.protobuf.fields import FieldReader, Schema
from truetwin.captures.protobuf.wire import WireError
from truetwin.messages.http import essence_of
from truetwin.values.jsonvalue import Json
from truetwin.values.secrets import masked_text

FRAMINGS = ("raw", "grpc", "grpc-web", "grpc-web-text")

_RAW_SUBTYPES = ("protobuf", "x-protobuf", "proto", "x-google-protobuf", "vnd.google.protobuf", "x-protobuffer")
_ENCODING = re.compile(r';\s*encoding\s*=\s*"?([^";\s]*)')
_BASE64_CHUNK = re.compile(rb"(?>(?:[A-Za-z0-9+/]{4})*)(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_TRAILER = re.compile(r"([\w!#$%&'*+.^`|~-]+):(.*)", re.ASCII)
_PREFIX_SIZE = 5
_COMPRESSED, _TRAILERS = 0x01, 0x80


def declared_framing(content_type: str | None) -> str | None:
    kind, _, subtype = (essence_of(content_type) or "").partition("/")
    base, _, suffix = subtype.partition("+")
    if kind != "application" or suffix not in ("", "proto", "protobuf") or base == "connect":
        return None
    if base.startswith("grpc"):
        return base if base in FRAMINGS else None
    return "raw" if suffix or base in _RAW_SUBTYPES else None


def declares_text_encoding(content_type: str | None) -> bool:
    return any(encoding != "binary" for encoding in _ENCODING.findall((content_type or "").lower()))


def describe_body(data: bytes, framing: str, schema: Schema | None) -> dict[str, Json]:
    data, error = _from_base64(data) if framing == "grpc-web-text" else (data, None)
    reader = FieldReader(data)
    frames: list[Json] = []
    if framing == "raw":
        frames.append({"kind": "message", "offset": 0, "length": len(data), **reader.message(0, len(data), schema)})
    else:
        try:
            for frame in _frames(data, framing, reader, schema):
                frames.append(frame)
        except WireError as fault:
            error = error or fault
    is_whole = all(frame["kind"] != "compressed" and "error" not in frame for frame in frames)
    described = {"complete": is_whole and reader.complete and not error, "frames": frames}
    return {**described, "error": error.as_json()} if error else described


def _from_base64(text: bytes) -> tuple[bytes, WireError | None]:
    """Each chunk may have padding of its own."""
    text = text.translate(None, b" \t\r\n")
    data, position = bytearray(), 0
    while position < len(text):
        chunk = _BASE64_CHUNK.match(text, position)
        if not chunk or not chunk[0]:
            return bytes(data), WireError(len(data), "the text is not base64 from here on")
        data += base64.b64decode(chunk[0])
        position = chunk.end()
    return bytes(data), None


def _frames(data: bytes, framing: str, reader: FieldReader, schema: Schema | None) -> Iterator[Json]:
    allowed_flags = _COMPRESSED if framing == "grpc" else _COMPRESSED | _TRAILERS
    offset = 0
    while offset < len(data):
        reader.count_item(offset)
        flags, start = data[offset], offset + _PREFIX_SIZE
        end = start + int.from_bytes(data[offset + 1 : start], "big")
        if flags & ~allowed_flags:
            raise WireError(offset, f"{framing} has no frame with the flags {flags:#04x}")
        if end > len(data):
            raise WireError(offset, "a frame is cut off")
        place = {"offset": offset, "length": end - start}
        if flags & _COMPRESSED:
            yield {"kind": "compressed", **place}
        elif flags & _TRAILERS:
            yield {"kind": "trailers", **place, **_trailers(data[start:end], start)}
        else:
            yield {"kind": "message", **place, **reader.message(start, end, schema)}
        if flags & _TRAILERS and end < len(data):
            raise WireError(end, "bytes follow the trailers")
        offset = end


def _trailers(block: bytes, offset: int) -> dict[str, Json]:
    pairs: list[tuple[str, str]] = []
    fault: dict[str, Json] = {}
    for line in block.splitlines(keepends=True):
        if pair := _trailer(line):
            pairs.append(pair)
        elif line.strip() and not fault:
            fault["error"] = WireError(offset, "a trailer that is not `name: value` in UTF-8 is left out").as_json()
        offset += len(line)
    return {"trailers": [[name, masked_text(value)] for name, value in clean_headers(pairs)], **fault}


def _trailer(line: bytes) -> tuple[str, str] | None:
    try:
        found = _TRAILER.match(line.decode())
    except UnicodeDecodeError:
        return None
    return (found[1], found[2].strip()) if found else None
