"""What a reader should know about a recording's odd records."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.values.jsonvalue import well_formed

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
