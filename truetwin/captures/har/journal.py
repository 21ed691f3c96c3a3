"""The recorder's file: HAR with one entry on each line, which is whole after every entry, and is read after a kill too."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from truetwin.errors import InputError
from truetwin.files import CREATE_NEW, OutputKind, StrPath, partial_beside, reading, refuse_other_kind, writing_to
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
    lines = [line.removesuffix(b",") for line in data.removesuffix(CLOSING).removesuffix(b"\n").split(b"\n")[1:]]
    if was_cut and lines:
        # A write that stopped after its first byte left the rest of the closing brackets on the last entry's line.
        last = lines.pop().removesuffix(b",]}}")
        lines += [last] if _start_of(last) is not None and _is_json(last) else []
    starts = [start for start in map(_start_of, lines) if start is not None]
    if len(starts) < len(lines) or (not was_cut and starts == sorted(starts)):
        return Mended(data)
    return Mended(joined(head, (lines[at] for at in sorted(range(len(lines)), key=starts.__getitem__))), was_cut)


def _write(handle: int, at: int, data: bytes) -> None:
    os.lseek(handle, at, os.SEEK_SET)
    while data:
        data = data[os.write(handle, data) :]
    os.fsync(handle)


class Journal:
    def __init__(self, path: StrPath, *, overwrite: bool, bounded: bool, paths: Sequence[str] = ()) -> None:
        self._name, self._head = path, head_of(bounded, paths)
        self._handle: int | None = None
        self._end = len(self._head)
        with writing_to(self._name):
            self._path = Path(os.path.realpath(path))
            if Path(path).exists() and not Path(path).is_file():
                raise InputError(f"{path}: is not a plain file. Name a file to record in.")
            if overwrite:
                refuse_other_kind(path, OutputKind.RECORDING)
                self.replace(())
                return
            try:
                self._start(self._path, self._head + CLOSING)
            except FileExistsError:
                raise InputError(f"{path}: exists already. Choose another name, or give --force.") from None
            self._sync_folder()

    def _start(self, path: Path, data: bytes) -> None:
        self.close()
        self._handle = os.open(path, CREATE_NEW, 0o600)
        try:
            _write(self._handle, 0, data)
        except OSError:
            self.close()
            path.unlink()
            raise
        self._end = len(data) - len(CLOSING)

    def _sync_folder(self) -> None:
        """Makes the file's name last, on systems that can."""
        with suppress(OSError):
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def append(self, line: bytes) -> None:
        """One write, over the closing brackets. No byte of an earlier entry is touched."""
        assert self._handle is not None
        added = (b"\n" if self._end == len(self._head) else b",\n") + line
        with writing_to(self._name):
            try:
                _write(self._handle, self._end, added + CLOSING)
            except OSError:
                os.ftruncate(self._handle, self._end + len(CLOSING))
                _write(self._handle, self._end, CLOSING)
                raise
        self._end += len(added)

    @property
    def size(self) -> int:
        return self._end

    def lines(self) -> list[bytes]:
        with reading(self._path) as file:
            entries = file.read(self._end)[len(self._head) :]
        return [line.removesuffix(b",") for line in entries.split(b"\n")[1:]]

    def replace(self, lines: Iterable[bytes]) -> None:
        """The name holds the old entries or the new ones at every moment."""
        partial = partial_beside(self._path)
        with writing_to(self._name):
            try:
                self._start(partial, joined(self._head, lines))
                partial.replace(self._path)
            finally:
                partial.unlink(missing_ok=True)
            self._sync_folder()

    def close(self) -> None:
        if self._handle is not None:
            os.close(self._handle)
            self._handle = None


class Kept(NamedTuple):
    started: int
    ordinal: int
    line: bytes


class Buckets:
    """The newest records of each endpoint. Overflow is taken from the largest bucket, so that rare ones survive."""

    def __init__(self, per_endpoint: int | None, in_all: int | None) -> None:
        self._per_endpoint, self._in_all = per_endpoint, in_all
        self._buckets: defaultdict[Hashable, list[Kept]] = defaultdict(list)

    def add(self, endpoint: Hashable, kept: Kept) -> bool:
        """Whether a record was dropped to make room."""
        bucket = self._buckets[endpoint]
        bucket.append(kept)
        bucket.sort()
        if self._per_endpoint is None or len(bucket) <= self._per_endpoint:
            if self._in_all is None or sum(map(len, self._buckets.values())) <= self._in_all:
                return False
            endpoint = min(self._buckets, key=lambda other: (-len(self._buckets[other]), self._buckets[other][0]))
        del self._buckets[endpoint][0]
        if not self._buckets[endpoint]:
            del self._buckets[endpoint]
        return True

    def lines(self) -> list[bytes]:
        return [kept.line for kept in sorted(chain.from_iterable(self._buckets.values()))]
