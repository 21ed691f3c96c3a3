"""What a reader should know about a recording: its odd records, and where it holds credentials by name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from truetwin.messages.http import Body, Exchange, UnusableRecord
from truetwin.values.forms import Field, form_fields, place_of, query_fields
from truetwin.values.jsonvalue import CONTAINERS, Json, well_formed
from truetwin.values.pointers import Place, leaves, pointer_of
from truetwin.values.secrets import (
    is_credential_field,
    is_redacted,
    may_name_a_credential,
    passes_a_credential,
)

_LISTED_ORDINALS = 5
_STAYS = "looks like a credential and stays in logs and bundles; --redact removes it"


def _credential_fields(fields: Iterable[Field]) -> Iterator[Field]:
    return (it for it in fields if it.value and is_credential_field(it.name) and not is_redacted(it.value))


def _credential_places(body: Body, content_type: str | None) -> list[str]:
    if body.kind == "json":
        if not _has_a_credential_name(content := body.peek()):
            return []
        return [
            pointer_of(_any_index(place))
            for place, value in leaves(content)
            if value and value is not True and not is_redacted(value) and passes_a_credential(place)
        ]
    is_upload = body.kind == "bytes" and "multipart/" in (content_type or "").lower()
    text = body.data.decode("utf-8", "replace") if is_upload else body.text if body.kind == "text" else ""
    fields = form_fields(text, content_type) if text and may_name_a_credential(text) else ()
    return [pointer_of(_any_index(place_of(it.name))) for it in _credential_fields(fields)]


def _has_a_credential_name(value: Json) -> bool:
    waiting = [value] if type(value) in CONTAINERS else []
    for it in waiting:
        if type(it) is dict and _names_a_credential(tuple(it)):
            return True
        for inner in it.values() if type(it) is dict else it:
            if type(inner) in CONTAINERS and inner:
                waiting.append(inner)
    return False


@lru_cache(maxsize=256)
def _names_a_credential(names: tuple[str, ...]) -> bool:
    return any(map(is_credential_field, names))


def _any_index(place: Place) -> Iterator[str | int]:
    return ("*" if type(it) is int else it for it in place)


def _notes(record: Exchange) -> list[str]:
    request, response, notes = record.request, record.response, list(record.notes)
    if request.body.kind == "unrecorded":
        notes.append("the request had a body that was not recorded")
    if request.query:
        for field in _credential_fields(query_fields(request.query)):
            notes.append(f"query parameter {field.name} {_STAYS}")
    for place in _credential_places(request.body, request.content_type) if request.body.text else ():
        notes.append(f"request body {place} {_STAYS}")
    for place in _credential_places(response.body, response.content_type) if response else ():
        notes.append(f"response body {place} {_STAYS}")
    return notes


def warnings_of(records: Sequence[Exchange | UnusableRecord]) -> Iterator[str]:
    ordinals: defaultdict[str, dict[int, None]] = defaultdict(dict)
    for record in records:
        for note in _notes(record) if isinstance(record, Exchange) else ():
            ordinals[note][record.ordinal] = None
    for note, found in ordinals.items():
        listed = ", ".join(f"#{ordinal}" for ordinal in list(found)[:_LISTED_ORDINALS])
        more = f" and {len(found) - _LISTED_ORDINALS:,} more" if len(found) > _LISTED_ORDINALS else ""
        yield well_formed(f"{listed}{more}: {note}")
