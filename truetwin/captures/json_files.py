"""JSON as it is really saved, and a HAR's entries one at a time, so that a large file is never parsed whole."""

import codecs
import json
import re
from collections.abc import Iterator

import msgspec

from truetwin.errors import InputError
from truetwin.values.jsonvalue import Json

_JSONP = re.compile(rb"\s*[A-Za-z_$][\w$.]*\s*\(\s*(?=\{)")
_ENTRIES = re.compile(r'"entries"\s*:\s*\[\s*')
_BETWEEN_ENTRIES = re.compile(r"\s*(?:(,)\s*|(?=\]))")
_LONGEST_CUT_TOKEN = len("\\u0000")
"""The parser stops at the start of a word or an escape that the end of the file has cut."""
TOO_DEEP = "is nested more deeply than the limit of some 500 levels. Remove the deep member, or export it again."


class CutOffError(InputError):
    """The file ends before its JSON does."""


class _HarLog(msgspec.Struct):
    entries: list[msgspec.Raw]


class _Har(msgspec.Struct):
    log: _HarLog


_split = msgspec.json.Decoder(_Har).decode


def as_utf8(data: bytes) -> bytes:
    """Without a byte order mark or a JSONP call around it, and recoded if it is UTF-16 or UTF-32."""
    encoding = json.detect_encoding(data)
    if encoding == "utf-8-sig":
        data = data.removeprefix(codecs.BOM_UTF8)
    elif encoding != "utf-8":
        try:
            data = data.decode(encoding, "surrogatepass").encode("utf-8", "backslashreplace")
        except UnicodeError:
            raise InputError(
                f"starts as {encoding.upper()} text, but is damaged or cut off. Export it again."
            ) from None
    call = _JSONP.match(data)
    return data[call.end() :].rstrip(b"); \t\r\n") if call else data


def parse(data: bytes | msgspec.Raw) -> Json:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        pass
    # Slower, but it takes NaN, lone surrogates and stray bytes, and says where it stops.
    try:
        return json.loads(bytes(data).decode("utf-8", "surrogateescape"))
    except json.JSONDecodeError as error:
        raise _explained(error) from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except ValueError:
        raise InputError("holds a number that is too long to read. Export it again.") from None


def _explained(error: json.JSONDecodeError) -> InputError:
    place, rest = f"line {error.lineno}, column {error.colno}", error.doc[error.pos :].strip()
    if not error.doc.lstrip().startswith("{"):
        return InputError(
            "is not a capture: it does not start as JSON, a VCR cassette, a flow file or an archive does. Remove any text before the first `{`, or export it as HAR."
        )
    if error.msg.startswith("Unterminated") or (
        len(rest) <= _LONGEST_CUT_TOKEN and error.msg != "Extra data" and not set(rest) & set("]}")
    ):
        return CutOffError(f"is cut off at {place}. Export or copy it again.")
    return InputError(f"is not valid JSON at {place} ({error.msg}). Export it again.")


def har_entries(data: bytes) -> Iterator[Json] | None:
    """None if it has no list at /log/entries. The iterator raises CutOffError after the last whole entry."""
    try:
        return map(parse, _split(data).log.entries)
    except msgspec.ValidationError:
        return None
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeError):
        pass
    # As Latin-1 the text takes one byte a character, and its positions are the file's.
    text = data.decode("latin-1")
    start = _ENTRIES.search(text)
    return _scanned(data, text, start.end()) if start and re.match(r'\s*\{\s*"log"', text) else None


def _scanned(data: bytes, text: str, start: int) -> Iterator[Json]:
    at, scan = start, json.JSONDecoder().raw_decode
    try:
        while not text.startswith("]", at):
            end = scan(text, at)[1]
            yield parse(data[at:end])
            gap = _BETWEEN_ENTRIES.match(text, end)
            if not gap or (gap[1] and text.startswith("]", gap.end())):
                raise ValueError
            at = gap.end()
        if parse(data[:start] + data[at:])["log"]["entries"] == []:
            return
    except (ValueError, RecursionError, InputError, LookupError, TypeError):
        pass
    parse(data)  # Its error names the place in the whole file.
    raise InputError("has more than one list of entries. Export it again.")
