"""The bodies of a HAR entry. What the producer left out is never taken for empty."""

import base64
import json
from collections.abc import Callable
from typing import TypeAlias
from urllib.parse import quote_plus, unquote_plus

from truetwin.captures.bodies import body_of_bytes, body_of_text
from truetwin.captures.parsed import header
from truetwin.captures.unpacking import Budget
from truetwin.messages.http import BODY_METHODS, NO_BODY, UNRECORDED, Body, Headers, essence_of
from truetwin.values.jsonvalue import Json, is_scalar

Attachments: TypeAlias = Callable[[str], bytes | None]
"""The content of a file that an entry names, if it lies with the capture."""

CUT = Body("cut")
_CUT_SLACK = 1024


def member(value: Json, name: str) -> Json:
    return value.get(name) if type(value) is dict else None


def number(value: Json) -> float | None:
    """A size, time or status. Negative ones mean unknown, and some producers write them as text."""
    if type(value) is str and len(value) < 20 and value.isascii() and value.strip().replace(".", "", 1).isdigit():
        return float(value)
    return value if type(value) in (int, float) and 0 <= value < 10**15 else None


class BodyReader:
    def __init__(self, budget: Budget, attachments: Attachments | None, notes: list[str]) -> None:
        self._budget = budget
        self._attachments = attachments
        self._notes = notes

    def stored(self, holder: Json, content_type: str | None, headers: Headers) -> Body | None:
        """What `content` or `postData` holds, or None if it holds nothing."""
        text, encoding = member(holder, "text"), member(holder, "encoding")
        name = member(holder, "_file") or member(holder, "_sha1")
        if not text and type(name) is str:
            data = self._attachments(name) if self._attachments else None
        elif type(text) is not str:
            return None
        elif encoding or member(holder, "_isBinary") is True:
            data = _decoded(text, encoding)
        else:
            return body_of_text(text, content_type, self._notes)
        if data is None:
            self._notes.append(
                "a body cannot be decoded" if text else "a body is in a file that is damaged or not with the capture"
            )
            return UNRECORDED
        return body_of_bytes(data, content_type, header(headers, "content-encoding"), self._budget, self._notes)

    def response(self, content: Json, content_type: str | None, headers: Headers) -> Body:
        body, size = self.stored(content, content_type, headers), number(member(content, "size"))
        if body is None or body == NO_BODY:
            length = number(header(headers, "content-length"))
            known_empty = (
                not size
                and not length
                and (body is not None or (size == 0 and not member(content, "comment")) or length == 0)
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

    def request(self, request: Json, content_type: str | None, headers: Headers) -> Body:
        posted = request.get("postData")
        body = self.stored(posted, content_type, headers) or NO_BODY
        listed = member(posted, "params")
        params = [it for it in listed if type(member(it, "name")) is str] if type(listed) is list else []
        length = number(header(headers, "content-length"))
        size = number(request.get("bodySize")) if length is None else length
        is_multipart = (essence_of(content_type) or "").startswith("multipart/")
        if body.kind == "none" and any(it.get("fileName") and it.get("value") in (None, "") for it in params):
            self._notes.append("an upload lacks its file's bytes")
            return CUT
        if body.kind == "none" and params and not is_multipart:
            self._notes.append("a form was rebuilt from its parameters")
            return Body.of_text("&".join(map(_form_pair, params)), None)
        if body.kind == "none":
            text = member(posted, "text")
            labelled = header(headers, "content-type") if posted is None else member(posted, "mimeType")
            announced = size is None and text is None and labelled and request.get("method") in BODY_METHODS
            lost = announced or not isinstance(text, str | None)
            return UNRECORDED if size or params or lost or header(headers, "transfer-encoding") else NO_BODY
        if (
            body.kind == "text"
            and is_multipart
            and (("filename=" in body.text and (size or 0) > len(body.data)) or _has_empty_file(body.text))
        ):
            self._notes.append("an upload lacks its file's bytes")
            return CUT
        if body.kind == "text" and "\ufffd" in body.text:
            self._notes.append("a binary request was stored as text, so its bytes are unreliable")
            return CUT
        return body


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
