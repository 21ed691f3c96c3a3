"""The bodies of a HAR entry. What the producer left out is never taken for empty."""

import base64
import json
from collections.abc import Callable
from typing import TypeAlias
from urllib.parse import quote_plus, unquote_plus

from truetwin.captures.bodies import body_of_bytes, body_of_text
from truetwin.captures.har.entries import NO_CONTENT, Content, Sent
from truetwin.captures.parsed import header
from truetwin.captures.unpacking import Budget, is_compressed
from truetwin.messages.http import BODY_METHODS, NO_BODY, UNRECORDED, Body, Headers, declares_json, essence_of
from truetwin.values.jsonvalue import Json, is_scalar, member

Attachments: TypeAlias = Callable[[str], bytes | None]
"""The content of a file that an entry names, if it lies with the capture."""

CUT = Body("cut")
_CUT_SLACK = 1024


def number(value: Json) -> float | None:
    """A size, time or status. Negative ones mean unknown, and some producers write them as text."""
    if type(value) is int or type(value) is float:
        return value if 0 <= value < 10**15 else None
    if type(value) is str and len(value) < 20 and value.isascii() and value.strip().replace(".", "", 1).isdigit():
        return float(value)
    return None


class BodyReader:
    def __init__(self, budget: Budget, attachments: Attachments | None, notes: list[str]) -> None:
        self._budget = budget
        self._attachments = attachments
        self._notes = notes

    def stored(self, content: Content, content_type: str | None, headers: Headers) -> Body | None:
        """None if it holds nothing."""
        text = content.text
        if not text and type(name := content.file or content.sha1) is str:
            data = self._attachments(name) if self._attachments else None
        elif type(text) is not str:
            return None
        elif not text and type(content.base64) is str:
            return self._encoded(content.base64, "base64", content_type, headers)
        elif content.encoding or content.is_binary is True:
            return self._encoded(text, content.encoding, content_type, headers)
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

    def response(self, content: Content, content_type: str | None, headers: Headers) -> Body:
        body = self.stored(content, content_type, headers)
        if body is not None and body.kind == "json":
            return body
        size = number(content.size)
        if body is None or body == NO_BODY:
            length = number(header(headers, "content-length"))
            known_empty = (
                not size and not length and (body is not None or (size == 0 and not content.comment) or length == 0)
            )
            return NO_BODY if known_empty else UNRECORDED
        if (
            size
            and body.kind in ("text", "bytes")
            and size > len(body.text)
            and size - _CUT_SLACK > (held := len(body.data))
            and (2 * held < size or held % 1024 == 0)
        ):
            self._notes.append("a body was cut short by the recorder")
            return CUT
        return body

    def request(self, request: Sent, content_type: str | None, headers: Headers) -> Body:
        body = self.stored(request.post_data, content_type, headers) if request.post_data else None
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

    def _unstored_request(self, request: Sent, content_type: str | None, headers: Headers) -> Body:
        posted = request.post_data or NO_CONTENT
        listed = posted.params
        if type(listed) is list and (params := [it for it in listed if type(member(it, "name")) is str]):
            if any(it.get("fileName") and it.get("value") in (None, "") for it in params):
                self._notes.append("an upload lacks its file's bytes")
                return CUT
            if _is_multipart(content_type):
                return UNRECORDED
            self._notes.append("a form was rebuilt from its parameters")
            return Body.of_text("&".join(map(_form_pair, params)), None)
        size = _size_of(request, headers)
        if posted.text is None:
            labelled = header(headers, "content-type") if request.post_data is None else posted.mime_type
            lost = size is None and labelled and request.method in BODY_METHODS
        else:
            lost = type(posted.text) is not str
        return UNRECORDED if size or lost or header(headers, "transfer-encoding") else NO_BODY


def _size_of(request: Sent, headers: Headers) -> float | None:
    length = number(header(headers, "content-length"))
    return number(request.body_size) if length is None else length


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
