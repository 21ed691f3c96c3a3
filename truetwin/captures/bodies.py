"""From recorded bytes or text to a body. What cannot be decoded is kept as it is, with a note."""

import re
import zlib

from truetwin.captures.unpacking import Budget, inflate, is_compressed
from truetwin.messages.http import Body, declares_json, essence_of
from truetwin.values.jsonvalue import is_scalar

_GUARD = re.compile(r"\ufeff|\)\]\}',?\s*|while\s*\(1\);\s*|for\s*\(;;\);\s*")
_CHARSET = re.compile(
    r"charset=\"?(utf-16(?:[lb]e)?|iso-8859-\d+|latin-?1|windows-125\d|shift_jis|euc-[jk][pr]|gbk)\b", re.IGNORECASE
)
_STARTS_AS_JSON = re.compile(r"\s*[\[{]")


def body_of_text(text: str, content_type: str | None, notes: list[str]) -> Body:
    """JSON is recognised under any label if it is an object or an array, and behind a guard such as `)]}'`."""
    guard, is_labelled = _GUARD.match(text), declares_json(content_type)
    if (guard or not is_labelled) and _STARTS_AS_JSON.match(rest := text[guard.end() :] if guard else text):
        body = Body.of_text(rest, "application/json")
        if body.kind == "json" and not is_scalar(body.value):
            if guard:
                notes.append(f"JSON follows the prefix {guard[0].strip()!r}")
            return body
    body = Body.of_text(text, content_type)
    if body.kind == "text" and is_labelled:
        notes.append("a body labelled as JSON is malformed or nested too deeply, and is read as text")
    return body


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
