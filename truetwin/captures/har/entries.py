"""The members of a HAR entry that are read. Only the containers are typed: any value may hold anything."""

from collections.abc import Iterator
from typing import TypeVar

import msgspec

from truetwin.captures import json_files
from truetwin.captures.parsed import Header
from truetwin.values.jsonvalue import Json, member

LARGE_FILE = 16 * 1024**2
"""Past this size, memory counts for more than speed."""


class _Part(msgspec.Struct, gc=False, rename="camel"):
    pass


class Content(_Part):
    """A response's `content`, or a request's `postData`."""

    text: Json = None
    mime_type: Json = None
    size: Json = None
    encoding: Json = None
    comment: Json = None
    params: Json = None
    file: Json = msgspec.field(default=None, name="_file")
    sha1: Json = msgspec.field(default=None, name="_sha1")
    is_binary: Json = msgspec.field(default=None, name="_isBinary")
    base64: Json = msgspec.field(default=None, name="_base64")


NO_CONTENT = Content()


class Sent(_Part):
    method: Json = None
    url: Json = ""
    http_version: Json = None
    headers: tuple[Header, ...] = ()
    post_data: Content | None = None
    body_size: Json = None


class Received(_Part):
    status: Json = None
    headers: tuple[Header, ...] = ()
    content: Content | None = None
    redirect_url: Json = msgspec.field(default=None, name="redirectURL")
    error: Json = msgspec.field(default=None, name="_error")
    failure: Json = msgspec.field(default=None, name="_failureText")


class Entry(_Part):
    started_date_time: Json = None
    time: Json = None
    request: Sent | None = None
    response: Received | None = None
    from_cache: Json = msgspec.field(default=None, name="_fromCache")
    fetch_type: Json = msgspec.field(default=None, name="_fetchType")
    error: Json = msgspec.field(default=None, name="_error")
    websocket_messages: Json = msgspec.field(default=None, name="_webSocketMessages")
    polly_order: Json = msgspec.field(default=None, name="_order")


Part = TypeVar("Part", bound=_Part)


def har_entries(data: bytes) -> Iterator[Entry] | None:
    """None if it has no list at /log/entries. The iterator raises CutOffError after the last whole entry."""
    loose = json_files.loose_entries(data)
    return None if loose is None else map(entry_of, loose)


def entry_of(value: Json) -> Entry:
    """From JSON of any shape. What is no object where one belongs is taken for an empty one, or for none."""
    entry = _filled(Entry, value)
    request, response = member(value, "request"), _filled(Received, member(value, "response"))
    entry.request, entry.response = _filled(Sent, request) if type(request) is dict else None, response
    response.headers, response.content = _headers_of(response.headers), content_of(response.content)
    if sent := entry.request:
        sent.headers = _headers_of(sent.headers)
        sent.post_data = None if sent.post_data is None else content_of(sent.post_data)
    return entry


def content_of(value: Json) -> Content:
    return _filled(Content, value)


def _filled(part: type[Part], value: Json) -> Part:
    members = value if type(value) is dict else {}
    names = zip(part.__struct_fields__, part.__struct_encode_fields__, strict=True)
    return part(**{field: members[name] for field, name in names if name in members})


def _headers_of(listed: Json) -> tuple[Header, ...]:
    """Some producers give a value as a number, or as a list of values."""
    headers: list[Header] = []
    for item in listed if type(listed) is list else ():
        name, value = member(item, "name"), member(item, "value")
        values = value if type(value) is list else [value]
        headers += [Header(name, str(it)) for it in values if type(name) is str and type(it) in (str, int)]
    return tuple(headers)
