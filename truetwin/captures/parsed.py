"""What every format's reader returns, the headers that all of them build alike, and the warnings of odd records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

import msgspec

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


class Header(msgspec.Struct, gc=False):
    """As it was recorded."""

    name: str
    value: str


@lru_cache(maxsize=1024)
def _plain_name(name: str) -> str:
    return well_formed(name.strip().lower())


def clean_headers(recorded: Iterable[tuple[str, str]]) -> Headers:
    """In plain form, and without credentials."""
    return tuple(pair for pair in plain_headers(starmap(Header, recorded)) if not is_credential_header(pair[0]))


def plain_headers(recorded: Iterable[Header]) -> Headers:
    """Names in lower case, and one entry for each value. Credentials stay, for the loader to look for and drop."""
    kept = []
    for it in recorded:
        name, value = _plain_name(it.name), it.value
        if value.isascii() and "@" not in value and "\n" not in value:
            kept.append((name, value))
        else:
            kept += [(name, without_userinfo(well_formed(line))) for line in value.split("\n")]
    return tuple(kept)


def header(headers: Headers, wanted: str) -> str | None:
    for name, value in headers:
        if name == wanted:
            return value
    return None


_LISTED_ORDINALS = 5


def _notes(record: Exchange) -> tuple[str, ...]:
    if record.request.body.kind == "unrecorded":
        return (*record.notes, "the request had a body that was not recorded")
    return record.notes


def warnings_of(records: Sequence[Exchange | UnusableRecord]) -> Iterator[str]:
    ordinals: defaultdict[str, dict[int, None]] = defaultdict(dict)
    for record in records:
        for note in _notes(record) if isinstance(record, Exchange) else ():
            ordinals[note][record.ordinal] = None
    for note, found in ordinals.items():
        listed = ", ".join(f"#{ordinal}" for ordinal in list(found)[:_LISTED_ORDINALS])
        more = f" and {len(found) - _LISTED_ORDINALS:,} more" if len(found) > _LISTED_ORDINALS else ""
        yield well_formed(f"{listed}{more}: {note}")
