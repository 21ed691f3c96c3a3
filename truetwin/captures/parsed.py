"""What every format's reader returns, the headers that all of them build alike, and the warnings of odd records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from truetwin.messages.http import Exchange, Headers, UnusableRecord
from truetwin.values.jsonvalue import Json, utf8_text, well_formed
from truetwin.values.names import some
from truetwin.values.secrets import is_credential_header
from truetwin.values.urls import without_userinfo

_LISTED_ORDINALS = 5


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


def head_text(data: bytes) -> str:
    """A part of a message's head, which is UTF-8 or else Latin-1."""
    return utf8_text(data) or data.decode("latin-1")


def clean_headers(recorded: Iterable[tuple[str, str]]) -> Headers:
    """In plain form, and without credentials."""
    return tuple(pair for pair in plain_headers(recorded) if not is_credential_header(pair[0]))


def plain_headers(recorded: Iterable[tuple[str, str]]) -> Headers:
    """Names in lower case, and one entry for each value. Credentials stay, for the loader to look for and drop."""
    return tuple(
        (well_formed(name.strip().lower()), without_userinfo(well_formed(line)))
        for name, value in recorded
        for line in value.split("\n")
    )


def header(headers: Headers, wanted: str) -> str | None:
    for name, value in headers:
        if name == wanted:
            return value
    return None


def warnings_of(records: Sequence[Exchange | UnusableRecord]) -> Iterator[str]:
    ordinals: defaultdict[str, list[str]] = defaultdict(list)
    for record in records:
        if not isinstance(record, Exchange):
            continue
        lost = ["the request had a body that was not recorded"] if record.request.body.kind == "unrecorded" else []
        for note in dict.fromkeys((*record.notes, *lost)):
            ordinals[note].append(f"#{record.ordinal}")
    for note, found in ordinals.items():
        yield well_formed(f"{some(found, _LISTED_ORDINALS)}: {note}")
