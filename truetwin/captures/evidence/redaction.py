"""Taking secrets out of a HAR as Evidence does: a null in place of each, and a list of where they were."""

import re
from collections.abc import Iterator

from truetwin.captures.evidence.members import list_at, text_at
from truetwin.values.jsonvalue import Json, fingerprint, member, same
from truetwin.values.pointers import ABSENT, Place, pointer_of, replaced, value_at
from truetwin.values.secrets import is_credential_header
from truetwin.values.urls import without_userinfo

_URL_HEADERS = ("location", "content-location", "referer", "origin")
_PLAIN_USERINFO = re.compile(r"^((?:[A-Za-z][A-Za-z0-9+.-]*:)?//)[^/\\?#]*@")
_BODY_MEMBERS = frozenset({"postData", "params", "value", "content", "text", "encoding", "url"})
"""Names that the HAR format gives, and so cannot be the secret."""


def without_credentials(entry: Json) -> tuple[Json, list[Place]]:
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


def credential_redaction(place: Place) -> Json:
    return {"pointer": pointer_of(place), "reason": "transport-credential"}


def _sensitive_redaction(place: Place) -> Json:
    return {"pointer": pointer_of(place), "reason": "explicit-sensitive-value"}


def unchanged_part(original: Json, scrubbed: Json, redactions: list[Json], place: Place = ()) -> Json:
    """The original with null wherever the scrubbed value differs from it. Each such place joins `redactions`."""
    if original is None or same(original, scrubbed):
        return original
    if type(original) is dict and type(scrubbed) is dict:
        return _unchanged_members(original, scrubbed, redactions, place)
    if type(original) is list and type(scrubbed) is list:
        if len(original) != len(scrubbed):
            left = set(map(fingerprint, scrubbed))
            scrubbed = [item if fingerprint(item) in left else None for item in original]
        return [unchanged_part(item, scrubbed[at], redactions, (*place, at)) for at, item in enumerate(original)]
    redactions.append(_sensitive_redaction(place))
    return None


def _unchanged_members(original: Json, scrubbed: Json, redactions: list[Json], place: Place) -> Json:
    """A member that is gone may have had a secret for its name, so that goes too."""
    names = [name for name in original if name in scrubbed or name in _BODY_MEMBERS]
    if len(names) < len(original):
        redactions.append(_sensitive_redaction(place) | {"scope": "property-name"})
    return {name: unchanged_part(original[name], scrubbed.get(name), redactions, (*place, name)) for name in names}
