"""Writing a HAR as the Evidence of its inspection, with a null in place of each secret and a list of where they were."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Literal, TypeAlias

from truetwin.captures.evidence.canonical import MAX_SAFE_INTEGER
from truetwin.captures.evidence.envelope import INSPECTION, decoded, sealed, unwrapped
from truetwin.captures.evidence.inspection import CONTENT_TEXT
from truetwin.errors import InputError
from truetwin.values.jsonvalue import Json, fingerprint, is_scalar, list_at, member, same, text_at
from truetwin.values.pointers import ABSENT, Place, pointer_of, replaced, value_at
from truetwin.values.secrets import is_credential_header
from truetwin.values.urls import without_userinfo

Cleaning: TypeAlias = Callable[[Json], Json]

_MAX_DEPTH = 58
"""With the levels around a record, this is the 64 that REA reads."""
_DECODER = {"id": "har-schema/lossless-json", "name": "truetwin HAR reader", "version": "1"}
_LIMITATIONS = (
    "The file is reported as its recorder wrote it; no request was made again.",
    "Credential headers, cookie values, URL userinfo and declared values are withheld. Other secrets may remain.",
    "A numeric literal has the value that was recorded, but may be spelled differently.",
)
_URL_HEADERS = ("location", "content-location", "referer", "origin")
_PLAIN_USERINFO = re.compile(r"^((?:[A-Za-z][A-Za-z0-9+.-]*:)?//)[^/\\?#]*@")
_BODY_MEMBERS = frozenset({"postData", "params", "value", "content", "text", "encoding", "url"})
"""Names that the HAR format gives, and so cannot be the secret."""


def inspection_evidence(
    har_document: Json,
    *,
    path: str,
    sha256: str,
    size: int,
    generation: Literal["E", "F"],
    ordinals: Sequence[int] | None,
    scrub: Cleaning,
    sensitive_value_count: int,
) -> Json:
    """`scrub` returns an entry, or the HAR around the entries, with its secrets replaced. What it changes is nulled."""
    entries = member(har_document, "log", "entries")
    if type(entries) is not list:
        raise InputError("is not a HAR file, and only a HAR can be written as Evidence. Export the recording as HAR.")
    chosen = _chosen(ordinals, len(entries))
    path, digest = _unless_secret(path, scrub) or "", _unless_secret(sha256, scrub)
    container = har_document | {"log": har_document["log"] | {"entries": None}}
    limitations = [text for text in _LIMITATIONS if _unless_secret(text, scrub)]
    result = {
        "format": "har",
        "artifact": {"path": path, "sha256": digest, "bytes": size},
        "decoder": dict(_DECODER),
        "container": _reported(_portable(container, []), [], scrub) | {"records_pointer": "/log/entries"},
        "total_records": len(entries),
        "records": [_record(ordinal, entries[ordinal], scrub) for ordinal in chosen],
        "runtime_attribution": "unknown",
        "limitations": limitations,
    }
    members = {
        "subject": _subject(path, digest, generation),
        "provider": dict(_DECODER),
        "predicate_type": "rea.analysis",
        "operation": INSPECTION,
        "parameters": {
            "capture_path": path,
            "format": "har",
            "record_ordinals": chosen,
            "sensitive_value_count": sensitive_value_count,
        },
        "normalized_result": result,
        "confidence": "observed",
        "authority": "historical-reference",
        "environment": None,
        "limitations": list(limitations),
        "locations": [{"kind": "artifact-path", "path": path}] if path else [],
        "evidence_links": [],
    }
    return sealed(members, generation)


def _chosen(ordinals: Sequence[int] | None, total: int) -> list[int]:
    chosen = list(range(total) if ordinals is None else dict.fromkeys(ordinals))
    for ordinal in chosen:
        if not 0 <= ordinal < total:
            raise InputError(f"has no record {ordinal}: it has {total}, numbered from 0. Choose one of them.")
    return chosen


def _unless_secret(text: str, scrub: Cleaning) -> str | None:
    """Any text can be tried as the comment of an entry."""
    return text if member(scrub({"comment": text}), "comment") == text else None


def _subject(path: str, sha256: str | None, generation: str) -> Json:
    if sha256 is None:
        withheld = {"identity": {"kind": "unknown", "reason": "withheld-by-caller"}, "name": None, "local_path": None}
        return withheld if generation == "F" else None
    place = {"name": path.replace("\\", "/").rpartition("/")[2] or "capture", "local_path": path}
    file = {"format": "file", "architecture": None}
    if generation == "F":
        return {"identity": {"kind": "file", "sha256": sha256, **file, "selection": None}, **place}
    return {"digest": {"sha256": sha256}, **file, **place}


def _record(ordinal: int, entry: Json, scrub: Cleaning) -> Json:
    lost: list[str] = []
    entry, credentials = _without_credentials(_portable(entry, lost))
    parts = _reported(entry, credentials, scrub)
    is_binary = member(entry, "response", "content", "encoding") == "base64"
    has_text = type(member(entry, "response", "content", "text")) is str
    return {
        "ordinal": ordinal,
        "location": {"kind": "json-pointer", "pointer": f"/log/entries/{ordinal}"},
        **parts,
        "binary_fields": _binary_fields(parts["reported"]) if is_binary and has_text else [],
        "limitations": [text for text in sorted(set(lost)) if _unless_secret(text, scrub)],
    }


def _portable(value: Json, lost: list[str], depth: int = 0) -> Json:
    """The value with null for each part that Evidence cannot hold, and the reason added to `lost`."""
    if type(value) is float and not math.isfinite(value):
        lost.append("A number that is not finite is reported as null.")
        return None
    if is_scalar(value):
        return value
    if depth == _MAX_DEPTH:
        lost.append("A value that is nested too deeply is reported as null.")
        return None
    if type(value) is list:
        return [_portable(item, lost, depth + 1) for item in value]
    return {name: _portable(item, lost, depth + 1) for name, item in value.items()}


def _reported(value: Json, credentials: list[Place], scrub: Cleaning) -> dict[str, Json]:
    sensitive: list[Json] = []
    literals: list[Json] = []
    reported = _safe_numbers(_unchanged_part(value, scrub(value), sensitive), literals)
    transport = [_credential_redaction(place) for place in credentials if value_at(reported, place) is not ABSENT]
    return {"reported": reported, "numeric_literals": literals, "redactions": transport + sensitive}


def _safe_numbers(value: Json, literals: list[Json], place: Place = ()) -> Json:
    """The value with null for each number that a double would change. Every number joins `literals`."""
    if type(value) is dict:
        return {name: _safe_numbers(item, literals, (*place, name)) for name, item in value.items()}
    if type(value) is list:
        return [_safe_numbers(item, literals, (*place, index)) for index, item in enumerate(value)]
    if type(value) not in (int, float, Decimal):
        return value
    literals.append({"pointer": pointer_of(place), "producer_type": "json-number", "literal": str(value)})
    return None if type(value) is Decimal or abs(value) > MAX_SAFE_INTEGER else value


def _binary_fields(reported: Json) -> list[Json]:
    content = member(reported, "response", "content")
    field = {"pointer": CONTENT_TEXT, "representation": "har-base64-content"}
    if member(content, "text") is None or member(content, "encoding") is None:
        return [field | {"state": "redacted", "content_base64": None, "bytes": None, "sha256": None}]
    text = unwrapped(content["text"])
    if (data := decoded(text)) is None:
        return []
    digest = hashlib.sha256(data).hexdigest()
    return [field | {"state": "retained", "content_base64": text, "bytes": len(data), "sha256": digest}]


def _without_credentials(entry: Json) -> tuple[Json, list[Place]]:
    """The entry without credential headers, cookie values and URL userinfo, and where it had them."""
    places = []
    for place, safe in list(_safe_values(entry)):
        if (value := value_at(entry, place)) is not ABSENT and value != safe:
            entry = replaced(entry, place, safe)
            places.append(place)
    return entry, places


def _safe_values(entry: Json) -> Iterator[tuple[Place, Json]]:
    for side, url in (("request", "url"), ("response", "redirectURL")):
        yield (side, url), _safe_url(member(entry, side, url))
        if type(member(entry, side, "cookies")) is not list:
            yield (side, "cookies"), None
        for index, cookie in enumerate(list_at(entry, side, "cookies")):
            yield (side, "cookies", index, "value") if type(cookie) is dict else (side, "cookies", index), None
        yield from _safe_headers(member(entry, side, "headers"), (side, "headers"))


def _safe_headers(headers: Json, place: Place) -> Iterator[tuple[Place, Json]]:
    """Headers in a shape that cannot be told from a credential are withheld whole."""
    if type(headers) is dict:
        yield from (((*place, name), _safe_header(name, value)) for name, value in headers.items())
    elif type(headers) is list:
        for index, item in enumerate(headers):
            name = text_at(item, "name")
            yield ((*place, index, "value"), _safe_header(name, item.get("value"))) if name else ((*place, index), None)
    else:
        yield place, None


def _safe_header(name: str, value: Json) -> Json:
    name = name.strip().lower()
    if is_credential_header(name):
        return None
    return _safe_url(value) if name in _URL_HEADERS else value


def _safe_url(url: Json) -> Json:
    if type(url) is not str:
        return url
    cut = _PLAIN_USERINFO.sub(r"\1", url)
    return cut if without_userinfo(cut) == cut else None


def _credential_redaction(place: Place) -> Json:
    return {"pointer": pointer_of(place), "reason": "transport-credential"}


def _sensitive_redaction(place: Place) -> Json:
    return {"pointer": pointer_of(place), "reason": "explicit-sensitive-value"}


def _unchanged_part(original: Json, scrubbed: Json, redactions: list[Json], place: Place = ()) -> Json:
    """The original with null wherever the scrubbed value differs from it. Each such place joins `redactions`."""
    if original is None or same(original, scrubbed):
        return original
    if type(original) is dict and type(scrubbed) is dict:
        return _unchanged_members(original, scrubbed, redactions, place)
    if type(original) is list and type(scrubbed) is list:
        if len(original) != len(scrubbed):
            left = set(map(fingerprint, scrubbed))
            scrubbed = [item if fingerprint(item) in left else None for item in original]
        return [_unchanged_part(item, scrubbed[at], redactions, (*place, at)) for at, item in enumerate(original)]
    redactions.append(_sensitive_redaction(place))
    return None


def _unchanged_members(original: Json, scrubbed: Json, redactions: list[Json], place: Place) -> Json:
    """A member that is gone may have had a secret for its name, so that goes too."""
    names = [name for name in original if name in scrubbed or name in _BODY_MEMBERS]
    if len(names) < len(original):
        redactions.append(_sensitive_redaction(place) | {"scope": "property-name"})
    return {name: _unchanged_part(original[name], scrubbed.get(name), redactions, (*place, name)) for name in names}
