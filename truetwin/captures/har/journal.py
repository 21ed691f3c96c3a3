"""The recorder's file: HAR with one entry on each line, which is whole after every entry, and what a bounded one keeps."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from truetwin.captures.har.journal_format import CLOSING, head_of, joined
from truetwin.errors import InputError
from truetwin.files import CREATE_NEW, Kind, StrPath, partial_beside, reading, refuse_other_kind, writing_to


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
                refuse_other_kind(path, Kind.RECORDING)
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
            endpoint = min(self._buckets, key=lambda it: (-len(self._buckets[it]), self._buckets[it][0]))
        del self._buckets[endpoint][0]
        if not self._buckets[endpoint]:
            del self._buckets[endpoint]
        return True

    def lines(self) -> list[bytes]:
        return [it.line for it in sorted(kept for bucket in self._buckets.values() for kept in bucket)]
