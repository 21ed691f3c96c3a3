"""Removing declared secrets from a raw HAR entry, which repeats them in more places than a record keeps."""

from urllib.parse import unquote_plus

from truetwin.captures.har_bodies import BodyReader
from truetwin.captures.har_entries import content_of
from truetwin.captures.parsed import clean_headers, header
from truetwin.captures.redaction import Paths, Redactor, covers_field
from truetwin.captures.unpacking import Budget
from truetwin.errors import InputError
from truetwin.messages.http import Request
from truetwin.values.jsonvalue import Json, is_scalar, member
from truetwin.values.secrets import REDACTED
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
        for item in _named(member(message, "headers")):
            if type(item.get("value")) is str:
                item["value"] = redactor.header(item["name"], item["value"], paths)
        content = member(message, holder)
        for item in (*_named(member(message, "queryString")), *_named(member(content, "params"))):
            if "value" in item and any(covers_field(paths, it) for it in (item["name"], unquote_plus(item["name"]))):
                item["value"] = REDACTED
        if not is_scalar(member(content, "text")):
            content["text"] = redactor.value(content["text"], paths)
        elif member(content, "text") and _is_withheld(redactor, member(entry, side), holder, paths):
            content["text"] = REDACTED
    messages = member(cleaned, "_webSocketMessages")
    for message in messages if type(messages) is list else ():
        if not is_scalar(member(message, "data")):
            message["data"] = redactor.value(message["data"], paths)
        elif type(message) is dict:
            message |= redactor.websocket_message(message, paths)
    return cleaned


def _named(listed: Json) -> list[Json]:
    return [it for it in listed if type(member(it, "name")) is str] if type(listed) is list else []


def _is_withheld(redactor: Redactor, message: Json, holder: str, paths: Paths) -> bool:
    """Whether the body holds a secret, or cannot be decoded to tell."""
    headers = clean_headers((it["name"], str(it.get("value"))) for it in _named(member(message, "headers")))
    content, notes = member(message, holder), list[str]()
    declared = member(content, "mimeType")
    content_type = declared if type(declared) is str and "/" in declared else header(headers, "content-type")
    try:
        body = BodyReader(Budget(), None, notes).stored(content_of(content), content_type, headers)
    except InputError:
        return True
    if body is None:
        return False
    undecoded = not body.is_known or (body.kind == "bytes" and bool(notes))
    return undecoded or redactor.body(body, content_type, paths) != body
