"""From recorded bytes or text to a body. What cannot be decoded is kept as it is, with a note."""

import re

from msgspec.structs import replace

from truetwin.captures.unpacking import ZSTD_MARK, Budget, DamagedStreamError, decompress, is_compressed
from truetwin.messages.http import Body, Response, declares_json, essence_of
from truetwin.values.jsonvalue import utf8_text

MAX_CODINGS = 4
"""Real answers have one, or two where a proxy compressed again."""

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
    if codings := [name for name in re.findall(r"[^\s,]+", (content_encoding or "").lower()) if name != "identity"]:
        data = _decompressed(data, codings[:MAX_CODINGS], budget, notes)
    elif declares_json(content_type) and (is_compressed(data) or data.startswith(ZSTD_MARK)):
        data = _decompressed(data, ["gzip" if is_compressed(data) else "zstd"], budget, notes)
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


def _decompressed(data: bytes, codings: list[str], budget: Budget, notes: list[str]) -> bytes:
    """Brotli has no mark to know it by, and may pass for UTF-8, so whatever the header names is tried."""
    for coding in reversed(codings):
        text = utf8_text(data)
        try:
            # Some short texts, such as `3`, are also Brotli for nothing.
            data = decompress(data, coding, budget) or (data if text and text.isprintable() else b"")
        except DamagedStreamError as error:
            is_marked = is_compressed(data) or data.startswith(ZSTD_MARK)
            if (is_marked or coding not in ("gzip", "x-gzip", "zstd")) and text is None:
                notes.append(f"{error}, and is kept as bytes")
            break
    return data
