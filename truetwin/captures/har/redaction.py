"""Removing secrets from a raw HAR entry, which repeats them in more places than a record keeps."""

from collections.abc import Iterable
from urllib.parse import unquote_plus

from truetwin.captures.har.bodies import BodyReader, named_items
from truetwin.captures.parsed import clean_headers, header
from truetwin.captures.secrets.redaction import Paths, Redactor, covers_field
from truetwin.captures.secrets.scrubbing import Scrubber, body_text
from truetwin.captures.unpacking import Budget
from truetwin.errors import InputError
from truetwin.messages.http import Exchange, Request, Response, UnusableRecord
from truetwin.values.jsonvalue import Json, is_scalar, list_at, member
from truetwin.values.pointers import Place, replaced
from truetwin.values.secrets import REDACTED, is_credential_header
from truetwin.values.stand_ins import stand_ins_in_text
from truetwin.values.urls import split_url


def redacted_entry(redactor: Redactor, entry: Json) -> Json:
    """A copy, with every string that holds a secret replaced, and every one that a path changes."""
    if not redactor:
        return entry
    cleaned = redactor.value(entry)
    request, response = member(cleaned, "request"), member(cleaned, "response")
    url, method = split_url(str(member(request, "url"))), member(request, "method")
    paths = redactor.paths_for(Request(method.strip().upper(), url.path) if url and type(method) is str else None)
    for side, link, holder in (("request", "url", "postData"), ("response", "redirectURL", "content")):
        message = request if side == "request" else response
        if type(member(message, link)) is str:
            message[link] = redactor.url(message[link], paths)
        for item in named_items(message, "headers"):
            if type(item.get("value")) is str:
                item["value"] = redactor.header(item["name"], item["value"], paths)
        content = member(message, holder)
        for item in (*named_items(message, "queryString"), *named_items(content, "params")):
            if "value" in item and any(
                covers_field(paths, name) for name in (item["name"], unquote_plus(item["name"]))
            ):
                item["value"] = REDACTED
        held = "_base64" if member(content, "_base64") else "text"
        if not is_scalar(member(content, "text")):
            content["text"] = redactor.value(content["text"], paths)
        elif member(content, held) and _is_withheld(redactor, member(entry, side), holder, paths):
            content |= {"text": REDACTED, held: REDACTED}
    for message in list_at(cleaned, "_webSocketMessages"):
        if not is_scalar(member(message, "data")):
            message["data"] = redactor.value(message["data"], paths)
        elif type(message) is dict:
            message |= redactor.websocket_message(message, paths)
    return cleaned


def with_stand_ins(document: Json, records: Iterable[Exchange | UnusableRecord], scrubber: Scrubber) -> Json:
    """A copy of a HAR in which the credentials have the stand-ins of its records."""
    exchanges = {record.ordinal: record for record in records if isinstance(record, Exchange)}
    log = document["log"]
    entries = [_entry_with_stand_ins(entry, exchanges.get(at), scrubber) for at, entry in enumerate(log["entries"])]
    return document | {"log": scrubber.value(log | {"entries": None}) | {"entries": entries}}


def _entry_with_stand_ins(entry: Json, record: Exchange | None, scrubber: Scrubber) -> Json:
    """Bodies are the record's, which are decoded. Credential headers and cookies are left for Evidence to withhold."""
    settled: dict[Place, Json] = {}
    for side, holder in (("request", "postData"), ("response", "content")):
        content = member(entry, side, holder)
        if record and type(content) is dict:
            settled[side, holder] = _content_with_stand_ins(content, getattr(record, side), scrubber)
        if member(entry, side, "cookies"):
            settled[side, "cookies"] = entry[side]["cookies"]
        for at, item in enumerate(list_at(entry, side, "headers")):
            if is_credential_header(str(member(item, "name")).strip().lower()):
                settled[side, "headers", at] = item
    for place in settled:
        entry = replaced(entry, place, None)
    entry = scrubber.value(entry)
    for place, value in settled.items():
        entry = replaced(entry, place, value)
    return entry


def _content_with_stand_ins(content: Json, message: Request | Response | None, scrubber: Scrubber) -> Json:
    if message is None or not message.body.is_known:
        is_encoded = content.get("encoding") or content.get("_base64") or content.get("_isBinary")
        withheld = {"mimeType": content.get("mimeType"), "size": -1}
        return withheld if is_encoded and scrubber.originals else scrubber.value(content)
    if not stand_ins_in_text(body_text(message.body)):
        return content
    body, prefix = message.body, message.prefix if isinstance(message, Response) else ""
    encoding = {"encoding": "base64"} if body.kind == "bytes" else {}
    return {"mimeType": content.get("mimeType"), "size": len(body.data), "text": prefix + body.text, **encoding}


def _is_withheld(redactor: Redactor, message: Json, holder: str, paths: Paths) -> bool:
    """Whether the body holds a secret, or cannot be decoded to tell."""
    headers = clean_headers((item["name"], str(item.get("value"))) for item in named_items(message, "headers"))
    content, notes = member(message, holder), list[str]()
    declared = member(content, "mimeType")
    content_type = declared if type(declared) is str and "/" in declared else header(headers, "content-type")
    try:
        body = BodyReader(Budget(), None, notes).stored(content, content_type, headers)
    except InputError:
        return True
    if body is None:
        return False
    undecoded = not body.is_known or (body.kind == "bytes" and bool(notes))
    return undecoded or redactor.body(body, content_type, paths) != body
