"""Whether a file starts as a capture does, seen through its packing and its text encoding."""

import gzip
import io
import json
import re
import zipfile
import zlib
from typing import IO, Literal, TypeAlias, cast

from truetwin.captures.unpacking import MAX_WRAPPINGS, is_compressed

_HEAD = 2048
_STARTS_AS_A_CAPTURE = re.compile(
    r'\s*(?:[\w$.]+\s*\(\s*)?\{\s*"log"\s*:\s*\{|\d+:\d+:\w+[,;]|.{0,512}"evidence_id"\s*:\s*"ev_', re.DOTALL
)
_CAPTURE_MEMBER = re.compile(r".*\.har|(?:.*[/\\])?raw[/\\]\d+_[cs]\.txt", re.IGNORECASE)
_YAML_CASSETTE = re.compile(rb"""(?:\A|[\r\n])["']?(?:http_)?interactions["']?[ \t]*:""")
_JSON_CASSETTE = re.compile(rb'\s*\{(?:\s*"(?:version|recorded_with)"[^,]*,)?\s*"(?:http_)?interactions"\s*:\s*\[')
_POLLY = re.compile(
    rb'\s*\{\s*"log"\s*:\s*\{\s*"_recordingName"\s*:\s*("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*")'
)
_TWIN = re.compile(rb'\W*\{\s*(?:"format"\s*:\s*"truetwin-twin"|"digests"\s*:)')
"""A tool that sorts members puts the digests first."""

FileKind: TypeAlias = Literal["cassette", "capture", "other"]


def is_yaml_cassette(text: bytes) -> bool:
    return not text[:_HEAD].lstrip().startswith(b"{") and _YAML_CASSETTE.search(text) is not None


def is_twin_file(data: bytes) -> bool:
    """In UTF-8 or UTF-16."""
    return _TWIN.match(data[:_HEAD].replace(b"\0", b"")) is not None


def polly_name(text: bytes) -> str | None:
    """The name of the recording, if the text is a HAR that Polly wrote."""
    found = _POLLY.match(text[:_HEAD])
    return json.loads(found[1].decode(errors="replace")) if found else None


def kind_of_file(file: IO[bytes]) -> FileKind:
    """Packing that is damaged counts as a capture, so that loading says what is wrong with it."""
    try:
        return _kind_within(file, MAX_WRAPPINGS)
    except Exception:  # zipfile lets many kinds through on damaged input.
        return "capture"


def _kind_within(file: IO[bytes], wrappings: int) -> FileKind:
    if wrappings < 0:
        return "capture"
    head = file.read(_HEAD)
    file.seek(0)
    if head.startswith(b"\x1f\x8b"):
        with gzip.open(file) as inner:
            return _kind_within(cast(IO[bytes], inner), wrappings - 1)
    if head.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/") and not name.endswith("/")]
            if any(map(_CAPTURE_MEMBER.fullmatch, names)):
                return "capture"
            if len(names) != 1:
                return "other"
            with archive.open(names[0]) as member:
                return _kind_within(member, wrappings - 1)
    if is_compressed(head):
        try:
            return _kind_within(io.BytesIO(zlib.decompressobj().decompress(head, _HEAD)), wrappings - 1)
        except zlib.error:  # Plain text can start as zlib does.
            return "other"
    text = head.decode(json.detect_encoding(head), "replace")
    as_utf8 = text.encode()
    if is_yaml_cassette(as_utf8) or _JSON_CASSETTE.match(as_utf8) or polly_name(as_utf8):
        return "cassette"
    return "capture" if _STARTS_AS_A_CAPTURE.match(text) and not is_twin_file(head) else "other"
