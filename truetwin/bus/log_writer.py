"""Writing the event log: JSON Lines, ordered by probe and sequence whatever the order of arrival."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from truetwin.files import Kind, OutputFile, StrPath
from truetwin.messages.events import Event, RunClosed, RunFailed, RunOpened

encode_events = msgspec.json.Encoder(decimal_format="number").encode_lines


class LogWriter:
    """The file appears only when the run is sealed or has failed."""

    def __init__(self, path: StrPath, opened: RunOpened) -> None:
        self._file = OutputFile(path, Kind.LOG)
        self._digest = hashlib.sha256()
        self._written = 0
        self._waiting: dict[int, bytes] = {}
        self._write(encode_events([opened]))

    def _write(self, lines: bytes) -> None:
        self._digest.update(lines)
        self._file.write(lines)

    def add_segment(self, probe: int, lines: bytes) -> None:
        self._waiting[probe] = lines
        while self._written in self._waiting:
            self._write(self._waiting.pop(self._written))
            self._written += 1

    def seal(self) -> None:
        self._file.write(encode_events([RunClosed(self._written, self._digest.hexdigest())]))
        self._file.commit()

    def end_in_failure(self, unfinished: Iterable[Event], failure: RunFailed) -> None:
        with suppress(UnicodeError, TypeError):  # The failure may be that one of these cannot be encoded.
            self._file.write(encode_events(list(unfinished)))
        self._file.write(encode_events([failure]))
        self._file.commit()

    def discard(self) -> None:
        self._file.discard()
