"""What every format's reader returns, and the parts of an exchange that all of them build alike."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from truetwin.messages.http import Exchange, Headers, UnusableRecord
from truetwin.values.jsonvalue import Json, well_formed
from truetwin.values.secrets import is_credential_header
from truetwin.values.urls import without_userinfo


class Parsed(NamedTuple):
    """A reader raises InputError with the cause and what to do; the loader puts the file's name before it."""

    format: str
    records: Sequence[Exchange | UnusableRecord]
    warnings: Sequence[str] = ()
    details: Mapping[int, Json] = {}
    """By ordinal: more of a record for `inspect` to show, such as WebSocket messages. It holds no credentials."""
    facts: Json = None
    """The same for the whole file."""
    evidence_id: str | None = None
    unfit: str | None = None
    """Why it can be inspected, but cannot serve as a capture or a probe."""
    partial: bool = False
    """Whether the file is cut off, so that these are only its first records."""
    unfit_as_probe: str | None = None
    lacks_request_bodies: bool = False
    """Whether the recorder was told to keep none."""


@lru_cache(maxsize=1024)
def _plain_name(name: str) -> str | None:
    """In lower case; None for a credential's."""
    return None if is_credential_header(name.strip().lower()) else well_formed(name.lower())


def clean_headers(recorded: Iterable[tuple[str, str]]) -> Headers:
    """Names in lower case, one entry for each value, and no credentials."""
    cleaned = []
    for spelled, value in recorded:
        if (name := _plain_name(spelled)) is None:
            continue
        if value.isascii() and "@" not in value and "\n" not in value:
            cleaned.append((name, value))
        else:
            cleaned += [(name, without_userinfo(well_formed(line))) for line in value.split("\n")]
    return tuple(cleaned)


def header(headers: Headers, wanted: str) -> str | None:
    for name, value in headers:
        if name == wanted:
            return value
    return None
