"""The cassettes of VCR.py and of Ruby's VCR, in YAML or JSON. Each interaction is read as the HAR entry that it equals."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from msgspec.structs import replace

from truetwin.captures.har.reader import record_of
from truetwin.captures.parsed import Parsed
from truetwin.captures.unpacking import Budget
from truetwin.captures.yaml_files import Tagged, load_yaml
from truetwin.errors import InputError
from truetwin.messages.http import Exchange, UnusableRecord
from truetwin.values.clocks import iso_clock, mail_clock
from truetwin.values.jsonvalue import Json, dumps, member

_LAST_MEMBERS = {"interactions": "version", "http_interactions": "recorded_with"}
"""By the name of its list: the member that each library writes after it."""
_TEXT_TAGS = re.compile(r".*python/(str|unicode|tuple|object/\w+:multidict\..*istr)|!str|!ruby/(string|hash|array).*")
"""Subclasses of text, lists and maps, whose content is all that matters."""


def is_cassette(document: Json) -> bool:
    return any(isinstance(member(document, name), list) for name in _LAST_MEMBERS)


def read_yaml_cassette(data: bytes, budget: Budget) -> Parsed:
    """YAML that is cut off is often still YAML, so only its last line shows that it is whole."""
    document = load_yaml(data)
    parsed = read_cassette(document, budget)
    last_member = _LAST_MEMBERS[_list_name(document)]
    if last_member in document:
        return parsed
    unfit = f"is cut off: a cassette ends with a line `{last_member}: ...`. Copy it again, or add that line."
    return parsed._replace(records=parsed.records[:-1], unfit=unfit, partial=True)


def _list_name(document: Json) -> str:
    for name in _LAST_MEMBERS:
        if isinstance(member(document, name), list):
            return name
    raise InputError("is not a VCR cassette: it has no list of `interactions` or `http_interactions`.")


def read_cassette(document: Json, budget: Budget) -> Parsed:
    interactions = document[_list_name(document)]
    if interactions and not any(member(interaction, "request", "uri") for interaction in interactions):
        raise InputError("is not a cassette of VCR.py or Ruby's VCR: no request has a `uri`. Export it as HAR.")
    records: list[Exchange | UnusableRecord] = []
    started = None
    for ordinal, interaction in enumerate(interactions):
        notes: list[str] = []
        record = record_of(ordinal, _entry(interaction, notes), budget)
        # A cassette is in the order of its calls, which a cache's or another host's clock must not change.
        times = [time for time in (started, _time_of(record, member(interaction, "recorded_at"))) if time is not None]
        started = max(times, default=None)
        records.append(replace(record, started=started, notes=(*record.notes, *notes)))
    return Parsed("vcr", records)


def _time_of(record: Exchange | UnusableRecord, recorded_at: Json) -> int | None:
    """The server's own, if it gave one: VCR.py keeps no other, and a test suite may have frozen Ruby's."""
    headers = record.response.headers if isinstance(record, Exchange) and record.response else ()
    texts = [*(value for name, value in headers if name == "date"), recorded_at]
    clocks = (mail_clock(text) or iso_clock(text) for text in texts if isinstance(text, str))
    return next((clock.instant for clock in clocks if clock), None)


def _plain(value: Any) -> Any:
    if isinstance(value, Tagged) and _TEXT_TAGS.fullmatch(value.tag):
        is_wrapped_text = value.tag.endswith("istr") and isinstance(value.content, list) and value.content
        return value.content[0] if is_wrapped_text else value.content
    return value


def _text(value: Any) -> Any:
    value = _plain(value)
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else value


def _entry(interaction: Json, notes: list[str]) -> Json:
    request, response = member(interaction, "request"), member(interaction, "response")
    if not isinstance(request, dict):
        return {}
    sent_headers = list(_headers(request))
    # Until VCR.py 6, an answer to httpx had `status_code` and `content`.
    status = member(response, "status", "code") or member(response, "status_code")
    answer_body = member(response, "body") or member(response, "content")
    return {
        "request": {
            "method": _text(request.get("method")),
            "url": _text(request.get("uri")) or "",
            "headers": sent_headers,
            **_request_body(request.get("body"), sent_headers, notes),
        },
        "response": {"status": status, "headers": list(_headers(response)), "content": _content(answer_body or "")},
    }


def _headers(message: Json) -> Iterator[Json]:
    headers = _plain(member(message, "headers"))
    if not isinstance(headers, dict):
        return
    for name, given in headers.items():
        values = _plain(given)
        yield {"name": _text(name), "value": list(map(_text, values)) if isinstance(values, list) else _text(values)}


def _is_wrapper(body: Any) -> bool:
    """Whether it is the map that holds a body, and not a body that was given as a map."""
    return isinstance(body, dict) and body.keys() <= {"encoding", "string", "base64_string"}


def _content(body: Any) -> Json:
    """As HAR holds a body. One that cannot be read has no `text`, and so counts as not recorded."""
    if _is_wrapper(body):
        if isinstance(body.get("base64_string"), str) and not body.get("string"):
            return {"text": body["base64_string"], "encoding": "base64"}
        body = body.get("string", "")
    body = _plain(body)
    if isinstance(body, bytes):
        return {"text": base64.b64encode(body).decode(), "encoding": "base64"}
    if isinstance(body, int | float):
        return {"text": dumps(body)}
    return {"text": body or ""} if body is None or isinstance(body, str) else {}


def _request_body(body: Any, headers: list[Json], notes: list[str]) -> Json:
    """The members of a HAR request that tell of its body."""
    if isinstance(body, Tagged):
        body = _streamed(body)
    is_value = isinstance(body, list | dict) and not (body and _is_wrapper(body))
    content = _sent_as_value(body, headers, notes) if is_value else _content(body)
    # A size with no text is how HAR shows a body that was not kept.
    return {"postData": content} if content else {"bodySize": 1}


def _streamed(body: Tagged) -> Any:
    """VCR.py keeps a file or an iterator as the Python object that it was. Any other object stays as it is."""
    match body.tag.rpartition(":")[2], body.content:
        case "_io.BytesIO", {"state": Tagged(content=[bytes(data), *_])}:
            return data
        case "builtins.iter", {"args": [list(chunks)]} if all(isinstance(chunk, bytes) for chunk in chunks):
            return b"".join(chunks)
    return body


def _sent_as_value(value: Json, headers: list[Json], notes: list[str]) -> Json:
    """VCR.py keeps what aiohttp was given as `json=` or as `data=`, and not which of the two it was."""
    labels = [str(header["value"]) for header in headers if str(header["name"]).lower() == "content-type"]
    try:
        if any("form-urlencoded" in label for label in labels):
            return {"text": urlencode(value, doseq=True)}
        text = json.dumps(value)
    except (TypeError, ValueError):
        return {}
    if labels:
        return {"text": text}
    notes.append("the cassette does not say whether the body was sent as JSON or as a form; it is taken for JSON")
    return {"text": text, "mimeType": "application/json"}
