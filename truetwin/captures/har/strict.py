"""Holding a file to HAR 1.2."""

import json
from collections import Counter
from collections.abc import Iterator

from truetwin.values.clocks import iso_clock
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place, pointer_of

_PAIR = {"name": "string", "value": "string"}
_SOFTWARE = {"name": "string", "version": "string"}
_COOKIE = _PAIR | {"path?": "string", "domain?": "string", "httpOnly?": "boolean", "secure?": "boolean"}
_MESSAGE = {
    "httpVersion": "string",
    "cookies": [_COOKIE],
    "headers": [_PAIR],
    "headersSize": "size",
    "bodySize": "size",
}
_PARAMETER = {"name": "string", "value?": "string", "fileName?": "string", "contentType?": "string"}
_ENTRY = {
    "pageref?": "string",
    "startedDateTime": "date",
    "time": "duration",
    "request": {"method": "string", "url": "string", **_MESSAGE, "queryString": [_PAIR]}
    | {"postData?": {"mimeType": "string", "text?": "string", "params?": [_PARAMETER]}},
    "response": {"status": "integer", "statusText": "string", **_MESSAGE, "redirectURL": "string"}
    | {
        "content": {
            "size": "integer",
            "mimeType": "string",
            "compression?": "integer",
            "text?": "string",
            "encoding?": "string",
        }
    },
    "cache": {},
    "timings": dict.fromkeys(("send", "wait", "receive"), "duration")
    | dict.fromkeys(("blocked?", "dns?", "connect?", "ssl?"), "timing"),
    "serverIPAddress?": "string",
    "connection?": "string",
}
_PAGE = {
    "startedDateTime": "date",
    "id": "string",
    "title": "string",
    "pageTimings": {"onContentLoad?": "timing", "onLoad?": "timing"},
}
_HAR = {
    "log": {"version": "version", "creator": _SOFTWARE, "browser?": _SOFTWARE, "pages?": [_PAGE], "entries": [_ENTRY]}
}
"""A name that ends in `?` is optional. Members that are not listed are free."""

_NUMBER = (int, float)
_KINDS = {
    "string": ("a string", lambda value: type(value) is str),
    "boolean": ("a boolean", lambda value: type(value) is bool),
    "integer": ("an integer", lambda value: type(value) is int),
    "size": ("an integer from -1", lambda value: type(value) is int and value >= -1),
    "duration": ("a number from 0", lambda value: type(value) in _NUMBER and value >= 0),
    "timing": ("-1 or a number from 0", lambda value: type(value) in _NUMBER and (value >= 0 or value == -1)),
    "date": (
        "an ISO 8601 time with a zone",
        lambda value: type(value) is str and bool((clock := iso_clock(value)) and clock.zone),
    ),
    "version": ('"1.2"', lambda value: value == "1.2"),
}


class _CheckedObject(dict[str, Json]):
    repeated: str | None = None

    @classmethod
    def of(cls, pairs: list[tuple[str, Json]]) -> "_CheckedObject":
        found = cls(pairs)
        if len(found) < len(pairs):
            [(found.repeated, _)] = Counter(name for name, _ in pairs).most_common(1)
        return found


def _breaches(value: Json, shape: Json, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(value, _CheckedObject) and value.repeated is not None:
        yield (*place, value.repeated), "is given twice"
    if isinstance(shape, str):
        wanted, fits = _KINDS[shape]
        if not fits(value):  # type: ignore[no-untyped-call]
            yield place, f"must be {wanted}"
    elif shape is not None and not isinstance(value, type(shape)):
        yield place, f"must be {'a list' if isinstance(shape, list) else 'an object'}"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _breaches(item, shape and shape[0], (*place, index))
    elif isinstance(value, dict):
        shape = shape or {}
        yield from (((*place, name), "is missing") for name in shape if not name.endswith("?") and name not in value)
        for name, member in value.items():
            yield from _breaches(member, shape.get(name, shape.get(f"{name}?")), (*place, name))


def har_breaches(data: bytes) -> list[str]:
    """Each place at which a readable HAR file breaks the format, as a JSON pointer and a cause."""
    try:
        document = json.loads(data.decode("utf-8", "surrogateescape"), object_pairs_hook=_CheckedObject.of)
        return [f"{pointer_of(place)} {cause}" for place, cause in _breaches(document, _HAR, ())]
    except (ValueError, RecursionError):
        return ["the file is not whole JSON"]
