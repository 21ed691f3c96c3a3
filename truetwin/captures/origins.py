"""Which of a recording's origins is the application."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from truetwin.errors import InputError
from truetwin.messages.http import Exchange, Recording, UnusableRecord, is_json_like
from truetwin.surface.groups import primary_origin
from truetwin.values.names import some
from truetwin.values.urls import split_url

_LISTED = 5
_FIRST_EPHEMERAL_PORT = 32768
"""From here on, the system chooses a port, so a test's server has another one each time."""


def is_named(origin: str, wanted: str) -> bool:
    """`wanted` is a host, with or without a port, or a URL."""
    scheme, _, authority = origin.partition("://")
    url = split_url(wanted if "://" in wanted else f"{scheme}://{wanted}")
    return (url is not None and url.origin == origin) or wanted.lower() == authority.rpartition(":")[0]


def narrowed(recording: Recording, wanted: str | None) -> Recording:
    """So that the wanted origin is its primary one, if it has calls to it. Otherwise it warns of any choice."""
    exchanges = recording.exchanges
    origins = {call.request.origin for call in exchanges}
    if len(origins) < 2:
        return recording
    origin = primary_origin(exchanges)
    named = {candidate for candidate in origins if wanted and is_named(candidate, wanted)}
    if origin in named:
        return recording
    if named:
        origin = primary_origin(call for call in exchanges if call.request.origin in named)
        return replace(recording, records=tuple(_own_or_unusable(record, origin) for record in recording.records))
    others = [call for call in exchanges if call.request.origin != origin]
    if rivals := [call for call in others if call.response and is_json_like(call.response.content_type)]:
        warning = f"{origin} is taken for the application, and not {_listed(rivals)}; --origin chooses another"
        return replace(recording, warnings=(*recording.warnings, warning))
    return recording


def of_one_application(recordings: Sequence[Recording], wanted: str | None) -> list[Recording]:
    """Those of a folder's recordings that call the wanted origin, or else the origin that most of them are about."""
    if len(recordings) < 2:
        return list(recordings)
    exchanges = [exchange for recording in recordings for exchange in recording.exchanges]
    origins = [
        exchange.request.origin for exchange in exchanges if wanted and is_named(exchange.request.origin, wanted)
    ]
    origins = origins or [primary_origin(recording.exchanges) for recording in recordings if recording.exchanges]
    if not origins:
        return list(recordings)
    [(application, _)] = Counter(map(_without_ephemeral_port, origins)).most_common(1)
    kept, left_out = [], []
    for recording in recordings:
        own = [call for call in recording.exchanges if _without_ephemeral_port(call.request.origin) == application]
        if own:
            kept.append(narrowed(recording, primary_origin(own)))
        else:
            left_out += recording.exchanges
    if left_out:
        warning = f"the folder's captures of {_listed(left_out)} are left out; --origin chooses the application"
        kept[0] = replace(kept[0], warnings=(*kept[0].warnings, warning))
    return kept


def _without_ephemeral_port(origin: str) -> str:
    host, _, port = origin.rpartition(":")
    return host if port.isdecimal() and int(port) >= _FIRST_EPHEMERAL_PORT else origin


def _own_or_unusable(record: Exchange | UnusableRecord, origin: str) -> Exchange | UnusableRecord:
    if isinstance(record, Exchange) and record.request.origin != origin:
        return UnusableRecord(record.ordinal, "other-origin", record.started, record.request.method)
    return record


def refuse_absent(recording: Recording, wanted: str) -> None:
    exchanges = recording.exchanges
    if not any(is_named(call.request.origin, wanted) for call in exchanges):
        raise InputError(f"has no call to {wanted!r}. Give --origin one of: {_listed(exchanges)}.")


def _listed(exchanges: Iterable[Exchange]) -> str:
    counts = Counter(call.request.origin for call in exchanges)
    return some([origin for origin, _ in counts.most_common()], _LISTED)
