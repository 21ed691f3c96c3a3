"""A browser's network events, joined into transactions and shaped as HAR entries."""

from collections import Counter, defaultdict
from typing import NamedTuple

from truetwin.captures.evidence.members import count_at, intact_bytes, list_at, text_at, texts_at
from truetwin.messages.http import BODY_METHODS
from truetwin.values.jsonvalue import Json, member

_ENDINGS = ("request-finished", "request-failed")


class Transaction(NamedTuple):
    """The events of one call. Any but the request may be None."""

    position: int
    """Of the request among all events."""
    request: Json
    is_attributable: bool = False
    response: Json = None
    sent: Json = None
    received: Json = None
    ending: Json = None


def transactions_of(events: list[Json]) -> list[Transaction]:
    """One for each request event, in order."""
    roles: defaultdict[tuple[str | None, str], list[Json]] = defaultdict(list)
    claims: Counter[int | None] = Counter()
    for event in events:
        kind = text_at(event, "kind") or ""
        if kind == "network-content":
            kind = f"{text_at(event, 'phase')} content"
            claims[count_at(event, "source_event_sequence")] += 1
        roles[text_at(event, "transaction_id"), "ending" if kind in _ENDINGS else kind].append(event)

    def joined(position: int, request: Json) -> Transaction:
        name = text_at(request, "transaction_id")
        found = [roles[name, role] for role in ("request", "response", "request content", "response content")]
        if name is None or any(len(each) > 1 for each in found):
            return Transaction(position, request)
        _, response, sent, received = map(_only, found)
        if any(event and claims[count_at(event, "sequence")] > 1 for event in (request, response)):
            return Transaction(position, request)
        ending = _only(roles[name, "ending"])
        return Transaction(position, request, True, response, _of(sent, request), _of(received, response), ending)

    return [joined(position, event) for position, event in enumerate(events) if member(event, "kind") == "request"]


def _only(events: list[Json]) -> Json:
    return events[0] if len(events) == 1 else None


def _of(content: Json, source: Json) -> Json:
    """The content event, if it belongs to that source."""
    return content if count_at(content, "source_event_sequence") == count_at(source, "sequence") else None


def entry_of(transaction: Transaction) -> Json:
    started = text_at(transaction.ending, "started_at") or text_at(transaction.request, "observed_at")
    entry = {"startedDateTime": started, "time": member(transaction.ending, "elapsed_ms")}
    if transaction.is_attributable:
        entry["request"] = _request(transaction.request, transaction.sent)
    if transaction.response is not None:
        entry["response"] = _response(transaction.response, transaction.received)
    return entry


def _request(event: Json, content: Json) -> Json:
    url = None if member(event, "url", "redacted") else text_at(event, "url", "url") or ""
    request = {"method": event.get("method"), "url": url, "headers": _headers(content)}
    data, media_type = _retained(content), _media_type(content)
    if data and media_type and (text := _utf8(data)) is not None:
        return request | {"postData": {"mimeType": media_type, "text": text}, "bodySize": len(data)}
    return request | {"bodySize": 0 if data == b"" or _sent_nothing(event, content) else 1}


def _sent_nothing(event: Json, content: Json) -> bool:
    state = member(content, "body", "state")
    if state == "captured" or "content-type" in map(str.lower, texts_at(event, "header_names")):
        return False
    return state == "not_exposed" or (text_at(event, "method") or "").upper() not in BODY_METHODS


def _response(event: Json, content: Json) -> Json:
    body: dict[str, Json] = {"mimeType": _media_type(content), "size": -1}
    if (data := _retained(content)) is not None:
        body |= {"size": len(data), "encoding": "base64", "text": content["body"]["content"]}
    return {"status": event.get("status"), "headers": _headers(content), "content": body}


def _retained(content: Json) -> bytes | None:
    """The bytes of a captured body, unless they are damaged or redaction left none."""
    body = member(content, "body")
    data = intact_bytes(body, "content") if member(body, "state") == "captured" else None
    return None if data == b"" and body.get("redacted") else data


def _utf8(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeError:
        return None


def _is_content_type(item: Json) -> bool:
    return (text_at(item, "name") or "").lower() == "content-type"


def _declared_type(content: Json) -> str | None:
    values = {text_at(item, "value") for item in list_at(content, "headers", "items") if _is_content_type(item)}
    return values.pop() if len(values) == 1 else None


def _media_type(content: Json) -> str:
    return text_at(content, "body", "media_type") or _declared_type(content) or ""


def _headers(content: Json) -> list[Json]:
    """Without withheld values, and without content types that disagree."""
    is_typed = _declared_type(content) is not None
    return [
        item
        for item in list_at(content, "headers", "items")
        if type(member(item, "value")) is str and (is_typed or not _is_content_type(item))
    ]
