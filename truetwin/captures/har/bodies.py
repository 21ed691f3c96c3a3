"""The bodies of a HAR entry. What the producer left out is never taken for empty."""

import base64
import json
from collections.abc import Callable
from typing import TypeAlias
from urllib.parse import quote_plus, unquote_plus

from truetwin.captures.bodies import body_of_bytes, body_of_text
from truetwin.captures.parsed import header
from truetwin.captures.unpacking import Budget, is_compressed
from truetwin.messages.http import BODY_METHODS, NO_BODY, UNRECORDED, Body, Headers, declares_json, essence_of
from truetwin.values.jsonvalue import Json, is_scalar, list_at, member

Attachments: TypeAlias = Callable[[str], bytes | None]
"""The content of a file that an entry names, if it lies with the capture."""

CUT = Body("cut")
_CUT_SLACK = 1024
"""A stated size may be off by this much for reasons other than a cut, such as another encoding."""
_CUT_UNIT = 1024
"""Recorders cut at a whole number of KiB."""
_MAX_NUMBER = 10**15
"""No size or time is larger, and a float holds every whole number up to here."""
_MAX_DIGITS = 19


def number(value: Json) -> float | None:
    """A size, time or status. Negative ones mean unknown, and some producers write them as text."""
    if type(value) is int or type(value) is float:
        return value if 0 <= value < _MAX_NUMBER else None
    if (
        type(value) is str
        and len(value) <= _MAX_DIGITS
        and value.isascii()
        and value.strip().replace(".", "", 1).isdigit()
    ):
        return float(value)
    return None


def named_items(holder: Json, name: str) -> list[Json]:
    """The items of a list of headers or parameters that have a name."""
    return [item for item in list_at(holder, name) if type(member(item, "name")) is str]


class BodyReader:
    def __init__(self, budget: Budget, attachments: Attachments | None, notes: list[str]) -> None:
        self._budget = budget
        self._attachments = attachments
        self._notes = notes

    def stored(self, content: Json, content_type: str | None, headers: Headers) -> Body | None:
        """None if it holds nothing."""
        text = member(content, "text")
        if not text and type(name := member(content, "_file") or member(content, "_sha1")) is str:
            data = self._attachments(name) if self._attachments else None
        elif type(text) is not str:
            return None
        elif not text and type(content.get("_base64")) is str:
            return self._encoded(content["_base64"], "base64", content_type, headers)
        elif content.get("encoding") or content.get("_isBinary") is True:
            return self._encoded(text, content.get("encoding"), content_type, headers)
        else:
            return body_of_text(text, content_type, self._notes)
        if data is None:
            self._notes.append("a body is in a file that is damaged or not with the capture")
            return UNRECORDED
        return self._of_bytes(data, content_type, headers)

    def _of_bytes(self, data: bytes, content_type: str | None, headers: Headers) -> Body:
        return body_of_bytes(data, content_type, header(headers, "content-encoding"), self._budget, self._notes)

    def _encoded(self, text: str, encoding: Json, content_type: str | None, headers: Headers) -> Body:
        """Polly labels plain JSON as base64. Some of it, such as `["read"]` or `true`, also decodes, but not to JSON."""
        data = _decoded(text, encoding)
        if data is None:
            as_written = body_of_text(text, content_type, [])
            if as_written.kind == "json":
                return as_written
            self._notes.append("a body cannot be decoded")
            return UNRECORDED
        noted = len(self._notes)
        body = self._of_bytes(data, content_type, headers)
        if body.kind in ("bytes", "none") and declares_json(content_type) and not is_compressed(data):
            as_written = Body.of_text(text, content_type)
            if as_written.kind == "json":
                del self._notes[noted:]
                return as_written
        return body

    def response(self, content: Json, content_type: str | None, headers: Headers) -> Body:
        body = self.stored(content, content_type, headers)
        if body is not None and body.kind == "json":
            return body
        size = number(member(content, "size"))
        if body is None or body == NO_BODY:
            length = number(header(headers, "content-length"))
            is_said_empty = length == 0 or (size == 0 and not member(content, "comment"))
            return NO_BODY if not size and not length and (body is not None or is_said_empty) else UNRECORDED
        if size and body.kind in ("text", "bytes") and _falls_short(body, size):
            self._notes.append("a body was cut short by the recorder")
            return CUT
        return body

    def request(self, request: Json, content_type: str | None, headers: Headers) -> Body:
        body = self.stored(request.get("postData"), content_type, headers)
        if body is None or body.kind == "none":
            return self._unstored_request(request, content_type, headers)
        if body.kind != "text":
            return body
        if _is_multipart(content_type) and (
            ("filename=" in body.text and (_size_of(request, headers) or 0) > len(body.data))
            or _has_empty_file(body.text)
        ):
            self._notes.append("an upload lacks its file's bytes")
            return CUT
        if "\ufffd" in body.text:
            self._notes.append("a binary request was stored as text, so its bytes are unreliable")
            return CUT
        return body

    def _unstored_request(self, request: Json, content_type: str | None, headers: Headers) -> Body:
        posted = request.get("postData")
        if params := named_items(posted, "params"):
            if any(param.get("fileName") and param.get("value") in (None, "") for param in params):
                self._notes.append("an upload lacks its file's bytes")
                return CUT
            if _is_multipart(content_type):
                return UNRECORDED
            self._notes.append("a form was rebuilt from its parameters")
            return Body.of_text("&".join(map(_form_pair, params)), None)
        size = _size_of(request, headers)
        text = member(posted, "text")
        if text is None:
            labelled = header(headers, "content-type") if posted is None else member(posted, "mimeType")
            lost = size is None and labelled and request.get("method") in BODY_METHODS
        else:
            lost = type(text) is not str
        return UNRECORDED if size or lost or header(headers, "transfer-encoding") else NO_BODY


def _falls_short(body: Body, size: float) -> bool:
    held = len(body.data)
    return size > max(len(body.text), held + _CUT_SLACK) and (2 * held < size or held % _CUT_UNIT == 0)


def _size_of(request: Json, headers: Headers) -> float | None:
    length = number(header(headers, "content-length"))
    return number(request.get("bodySize")) if length is None else length


def _is_multipart(content_type: str | None) -> bool:
    return (essence_of(content_type) or "").startswith("multipart/")


def _has_empty_file(text: str) -> bool:
    parts = (part.partition("\r\n\r\n") for part in text.split("\r\n--"))
    return any('filename="' in head and 'filename=""' not in head and not content for head, _, content in parts)


def _form_pair(param: Json) -> str:
    """Some producers encode these and some do not, so each is decoded first if it can have been encoded."""

    def encoded(text: str) -> str:
        plain = unquote_plus(text) if "%" in text and " " not in text else text
        return quote_plus(plain, errors="backslashreplace")

    value = param.get("value")
    spelled = value if type(value) is str else "" if value is None or not is_scalar(value) else json.dumps(value)
    return f"{encoded(param['name'])}={encoded(spelled)}"


def _decoded(text: str, encoding: Json) -> bytes | None:
    """Base64, or a JSON array of hex or base64 chunks."""
    try:
        chunks = json.loads(text) if text.startswith("[") else [text]
        if encoding and str(encoding).lower() == "base64":
            return b"".join(base64.b64decode("".join(chunk.split()), validate=True) for chunk in chunks)
        return None if encoding else b"".join(map(bytes.fromhex, chunks))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
