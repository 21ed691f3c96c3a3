"""What a reader should know about a recording: its odd records, and where it holds credentials by name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from truetwin.messages.http import Body, Exchange, UnusableRecord
from truetwin.values.forms import Field, form_fields, place_of, query_fields
from truetwin.values.jsonvalue import well_formed
from truetwin.values.pointers import Place, leaves, pointer_of
from truetwin.values.secrets import (
    is_credential_field,
    is_redacted,
    may_name_a_credential,
    passes_a_credential,
)

_LISTED_ORDINALS = 5


def _credential_fields(fields: Iterable[Field]) -> Iterator[Field]:
    return (it for it in fields if it.value and is_credential_field(it.name) and not is_redacted(it.value))


def _credential_places(body: Body, content_type: str | None) -> Iterator[str]:
    is_upload = body.kind == "bytes" and "multipart/" in (content_type or "").lower()
    text = body.data.decode("utf-8", "replace") if is_upload else body.text if body.kind == "text" else ""
    if text and may_name_a_credential(text):
        yield from (
            pointer_of(_any_index(place_of(it.name))) for it in _credential_fields(form_fields(text, content_type))
        )
    if body.kind == "json" and may_name_a_credential(body.text):
        for place, value in leaves(body.peek()):
            if value and value is not True and not is_redacted(value) and passes_a_credential(place):
                yield pointer_of(_any_index(place))


def _any_index(place: Place) -> Iterator[str | int]:
    return ("*" if type(it) is int else it for it in place)


def _notes(record: Exchange) -> Iterator[str]:
    yield from record.notes
    request, response = record.request, record.response
    if request.body.kind == "unrecorded":
        yield "the request had a body that was not recorded"
    places = []
    if request.query:
        places += [f"query parameter {it.name}" for it in _credential_fields(query_fields(request.query))]
    if request.body.text:
        places += [f"request body {it}" for it in _credential_places(request.body, request.content_type)]
    if response:
        places += [f"response body {it}" for it in _credential_places(response.body, response.content_type)]
    yield from (
        f"{place} looks like a credential and stays in logs and bundles; --redact removes it" for place in places
    )


def warnings_of(records: Sequence[Exchange | UnusableRecord]) -> Iterator[str]:
    ordinals: defaultdict[str, dict[int, None]] = defaultdict(dict)
    for record in records:
        for note in _notes(record) if isinstance(record, Exchange) else ():
            ordinals[note][record.ordinal] = None
    for note, found in ordinals.items():
        listed = ", ".join(f"#{ordinal}" for ordinal in list(found)[:_LISTED_ORDINALS])
        more = f" and {len(found) - _LISTED_ORDINALS:,} more" if len(found) > _LISTED_ORDINALS else ""
        yield well_formed(f"{listed}{more}: {note}")
