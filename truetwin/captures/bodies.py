"""From recorded bytes or text to a body. What cannot be decoded is kept as it is, with a note."""

import re
import zlib

from msgspec.structs import replace

from truetwin.captures.unpacking import Budget, inflate, is_compressed
from truetwin.messages.http import Body, Response, declares_json, essence_of

_BOM = "\ufeff"
_GUARD = re.compile(r"\)\]\}',?\s*|while\s*\(1\);\s*|for\s*\(;;\);\s*")
_CHARSET = re.compile(
    r"charset=\"?(utf-16(?:[lb]e)?|iso-8859-\d+|latin-?1|windows-125\d|shift_jis|euc-[jk][pr]|gbk)\b", re.IGNORECASE
)
_STARTS_AS_JSON = re.compile(r"\s*[\[{]")


def body_of_text(text: str, content_type: str | None, notes: list[str]) -> Body:
    """JSON is recognised under any label if it is an object or an array, and after a byte order mark."""
    is_labelled = declares_json(content_type)
    if (not is_labelled or text.startswith(_BOM)) and (structure := _structure_in(text.removeprefix(_BOM))):
        return structure
    body = Body.of_text(text, content_type)
    if body.kind == "text" and (guard := _GUARD.match(text)):
        notes.append(f"JSON follows the prefix {guard[0].strip()!r}")
    elif body.kind == "text" and is_labelled:
        notes.append("a body labelled as JSON is malformed or nested too deeply, and is read as text")
    return body


def _structure_in(text: str) -> Body | None:
    """The JSON object or array that the text is."""
    body = Body.of_text(text, "application/json") if _STARTS_AS_JSON.match(text) else None
    return body if body and body.kind == "json" else None


def unguarded(response: Response) -> Response:
    """JSON behind a guard such as `)]}'` becomes the body, and the guard its prefix."""
    text = response.body.text
    guard = _GUARD.match(text) if response.body.kind == "text" else None
    body = guard and Body.of_text(text[guard.end() :], "application/json")
    return replace(response, body=body, prefix=guard[0]) if guard and body and body.kind == "json" else response


def body_of_bytes(
    data: bytes, content_type: str | None, content_encoding: str | None, budget: Budget, notes: list[str]
) -> Body:
    """A body is decompressed only if its bytes agree with `content_encoding`, since most recorders have done it."""
    coding = (content_encoding or "").strip().lower()
    if coding not in ("", "identity") and not _is_utf8(data):
        data = _decompressed(data, coding, budget, notes)
    elif is_compressed(data) and declares_json(content_type) and not _is_utf8(data):
        data = _decompressed(data, "gzip", budget, notes)
    for encoding in _encodings(content_type):
        try:
            return body_of_text(data.decode(encoding), content_type, notes)
        except (UnicodeError, LookupError):
            continue
    return Body.of_bytes(data, content_type)


def _encodings(content_type: str | None) -> tuple[str, ...]:
    """In the order to try them. UTF-16 goes first, since its bytes may also pass for UTF-8."""
    charset = _CHARSET.search(content_type or "") if essence_of(content_type) else None
    if charset is None:
        return ("utf-8",)
    return (charset[1], "utf-8") if "16" in charset[1] else ("utf-8", charset[1])


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return False
    return True


def _decompressed(data: bytes, coding: str, budget: Budget, notes: list[str]) -> bytes:
    if coding not in ("gzip", "x-gzip", "deflate"):
        notes.append("a body may still be compressed in a way that is not read, and is kept as bytes")
    elif is_compressed(data) or coding == "deflate":
        try:
            return inflate(data, budget, raw=not is_compressed(data))
        except zlib.error:
            notes.append("a compressed body is damaged, and is kept as bytes")
    return data
