"""The layout of the recorder's file, and reading it in order of start, after a kill too."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from truetwin.values.clocks import iso_clock

CLOSING = b"\n]}}\n"

_OPENING = b'{"log":{"version":"1.2","creator":{"name":"truetwin recorder","version":"1"},'
_BOUNDED = re.compile(rb'"_truetwinBounded"\s*:\s*true')
_STARTED = re.compile(rb'\{"startedDateTime":"([\w:.+-]+)"')
_HEAD_SIZE = 1024


class Mended(NamedTuple):
    data: bytes
    was_cut: bool = False


def head_of(bounded: bool) -> bytes:
    return _OPENING + (b'"_truetwinBounded":true,' if bounded else b"") + b'"entries":['


def joined(head: bytes, lines: Iterable[bytes]) -> bytes:
    return head + b",".join(b"\n" + line for line in lines) + CLOSING


def is_bounded(data: bytes) -> bool:
    return _BOUNDED.search(data, 0, _HEAD_SIZE) is not None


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
    head = head_of(is_bounded(data))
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
