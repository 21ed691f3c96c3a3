"""Tagged netstrings, `length:payload` and a type mark, in the dialect that mitmproxy writes."""

import re
from typing import NamedTuple, TypeAlias

from truetwin.errors import InputError

NetValue: TypeAlias = "bool | int | float | bytes | list[NetValue] | dict[str, NetValue] | None"
"""Text is given as its bytes, since versions disagree on which fields are text. Only keys are decoded."""

MAX_DEPTH = 100
_LENGTH = re.compile(rb"([0-9]{1,12}):")
_CUT_LENGTH = re.compile(rb"[0-9]{0,12}")


class MalformedError(ValueError):
    """The bytes are not a tagged netstring."""


class UnfinishedError(MalformedError):
    """The bytes end before the value does."""


class Frame(NamedTuple):
    """Where one value's payload lies. Its type mark is the byte at `stop`."""

    start: int
    stop: int

    @property
    def end(self) -> int:
        return self.stop + 1


def frame_at(data: bytes, offset: int, limit: int) -> Frame:
    """The value that starts at `offset` and must end by `limit`."""
    length = _LENGTH.match(data, offset, limit)
    if not length:
        raise UnfinishedError if _CUT_LENGTH.fullmatch(data, offset, limit) else MalformedError
    frame = Frame(length.end(), length.end() + int(length[1]))
    if frame.end > limit:
        raise UnfinishedError
    return frame


def decode(data: bytes, frame: Frame, depth: int = 1) -> NetValue:
    mark = data[frame.stop : frame.end]
    if mark not in (b"]", b"}"):
        return _scalar(data[frame.start : frame.stop], mark)
    if depth > MAX_DEPTH:
        raise InputError(f"is nested deeper than the limit of {MAX_DEPTH} levels. Save the flows again.")
    items, offset = [], frame.start
    while offset < frame.stop:
        item = frame_at(data, offset, frame.stop)
        items.append(decode(data, item, depth + 1))
        offset = item.end
    return items if mark == b"]" else _members(items)


def _members(items: list[NetValue]) -> dict[str, NetValue]:
    """Keys that are not strings, which only add-ons write, are left out."""
    if len(items) % 2:
        raise MalformedError
    pairs = zip(items[::2], items[1::2], strict=True)
    return {key.decode("latin-1"): value for key, value in pairs if isinstance(key, bytes)}


def _scalar(payload: bytes, mark: bytes) -> NetValue:
    if mark in (b",", b";"):
        return payload
    if mark == b"~" and not payload:
        return None
    if mark == b"!" and payload in (b"true", b"false"):
        return payload == b"true"
    if mark not in (b"#", b"^"):
        raise MalformedError
    try:
        return int(payload) if mark == b"#" else float(payload)
    except ValueError:
        raise MalformedError from None
