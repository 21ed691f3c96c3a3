"""The layout of the files that we record or scrub, and reading the recorder's in order of start, after a kill too."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from truetwin.values.clocks import iso_clock

CLOSING = b"\n]}}\n"

_OPENING = b'{"log":{"version":"1.2","creator":{"name":"truetwin recorder","version":"1"},'
_BOUNDED_MEMBER = b'"_truetwinBounded":true,'
_BOUNDED = re.compile(rb'"_truetwinBounded"\s*:\s*true')
_STARTED = re.compile(rb'\{"startedDateTime":"([\w:.+-]+)"')
_HEAD_SIZE = 1024
_LOG = b'{"log":{'
_PATHS = re.compile(rb'\s*\{\s*"log"\s*:\s*\{\s*"_truetwinRedact"\s*:\s*(\[(?>(?:\s*+"(?>(?:[^"\\]|\\.)*)"\s*+,?)*)\])')


class Mended(NamedTuple):
    data: bytes
    was_cut: bool = False


def head_of(bounded: bool, paths: Sequence[str] = ()) -> bytes:
    return with_paths(_OPENING, paths) + (_BOUNDED_MEMBER if bounded else b"") + b'"entries":['


def joined(head: bytes, lines: Iterable[bytes]) -> bytes:
    return head + b",".join(b"\n" + line for line in lines) + CLOSING


def is_bounded(data: bytes) -> bool:
    paths = _PATHS.match(data)
    return _BOUNDED.search(data, 0, _HEAD_SIZE + (paths.end() if paths else 0)) is not None


def with_paths(har: bytes, paths: Sequence[str], bounded: bool = False) -> bytes:
    """A HAR of ours that says which paths were redacted, so that what it is compared with loses them too."""
    redacted = b'"_truetwinRedact":' + json.dumps(list(paths)).encode() + b"," if paths else b""
    return _LOG + redacted + (_BOUNDED_MEMBER if bounded else b"") + har.removeprefix(_LOG)


def paths_in(har: bytes) -> list[str]:
    found = _PATHS.match(har)
    return json.loads(found[1]) if found and _is_json(found[1]) else []


def _start_of(line: bytes) -> int | None:
    found = _STARTED.match(line)
    clock = iso_clock(found[1].decode()) if found else None
    return clock.instant if clock else None


def _is_json(data: bytes) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True


def mended(data: bytes) -> Mended:
    """A recorder's file with its whole entries, by start. Any other file, or one laid out anew, stays as it is."""
    head = head_of(is_bounded(data), paths_in(data))
    if not data.startswith(head + b"\n"):
        return Mended(data)
    was_cut = not data.endswith(CLOSING) and not _is_json(data)
    lines = [it.removesuffix(b",") for it in data.removesuffix(CLOSING).removesuffix(b"\n").split(b"\n")[1:]]
    if was_cut and lines:
        # A write that stopped after its first byte left the rest of the closing brackets on the last entry's line.
        last = lines.pop().removesuffix(b",]}}")
        lines += [last] if _start_of(last) is not None and _is_json(last) else []
    starts = [start for start in map(_start_of, lines) if start is not None]
    if len(starts) < len(lines) or (not was_cut and starts == sorted(starts)):
        return Mended(data)
    return Mended(joined(head, (lines[at] for at in sorted(range(len(lines)), key=starts.__getitem__))), was_cut)
