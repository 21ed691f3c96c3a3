"""Whether a file starts as a capture does, seen through its packing and its text encoding."""

import gzip
import io
import json
import re
import zipfile
import zlib
from typing import IO, cast

from truetwin.captures.loading import MAX_WRAPPINGS
from truetwin.captures.unpacking import is_compressed

_HEAD = 2048
_STARTS_AS_A_CAPTURE = re.compile(
    r'\s*(?:[\w$.]+\s*\(\s*)?\{\s*"log"\s*:\s*\{|\d+:\d+:\w+[,;]|.{0,512}"evidence_id"\s*:\s*"ev_', re.DOTALL
)
_CAPTURE_MEMBER = re.compile(r".*\.har|(?:.*[/\\])?raw[/\\]\d+_[cs]\.txt", re.IGNORECASE)


def holds_a_capture(file: IO[bytes]) -> bool:
    """Packing that is damaged counts as one, so that loading says what is wrong with it."""
    try:
        return _holds(file, MAX_WRAPPINGS)
    except Exception:  # zipfile lets many kinds through on damaged input.
        return True


def _holds(file: IO[bytes], wrappings: int) -> bool:
    head = file.read(_HEAD)
    file.seek(0)
    if head.startswith(b"\x1f\x8b"):
        with gzip.open(file) as inner:
            return not wrappings or _holds(cast(IO[bytes], inner), wrappings - 1)
    if head.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file) as archive:
            names = [it for it in archive.namelist() if not it.startswith("__MACOSX/") and not it.endswith("/")]
            if (named := any(map(_CAPTURE_MEMBER.fullmatch, names))) or len(names) != 1:
                return named
            with archive.open(names[0]) as member:
                return not wrappings or _holds(member, wrappings - 1)
    if is_compressed(head) and wrappings:
        try:
            return _holds(io.BytesIO(zlib.decompressobj().decompress(head, _HEAD)), wrappings - 1)
        except zlib.error:  # Plain text can start as zlib does.
            return False
    return _STARTS_AS_A_CAPTURE.match(head.decode(json.detect_encoding(head), "replace")) is not None
