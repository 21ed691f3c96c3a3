"""A recorded browser scenario: its network events, joined into transactions and read as HAR entries, and what it lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from truetwin.captures.evidence.envelope import SCENARIO, intact_bytes, texts_at
from truetwin.captures.har.reader import record_of
from truetwin.captures.parsed import Parsed
from truetwin.captures.unpacking import Budget
from truetwin.errors import InputError
from truetwin.messages.http import BODY_METHODS, Exchange
from truetwin.surface.groups import primary_origin
from truetwin.values.jsonvalue import Json, count_at, list_at, member, text_at, utf8_text

_SELECTIONS = ("request_body", "response_body", "header_values")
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


def _transactions_of(events: list[Json]) -> list[Transaction]:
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


def _entry_of(transaction: Transaction) -> Json:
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
    if data and media_type and (text := utf8_text(data)) is not None:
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


def read_scenario(document: Json, budget: Budget) -> Parsed:
    result = member(document, "normalized_result")
    events = member(result, "events", "items")
    if type(events) is not list:
        raise InputError("is a browser scenario with no list at /normalized_result/events/items. Record it again.")
    transactions = _transactions_of(events)
    records = [record_of(ordinal, _entry_of(each), budget) for ordinal, each in enumerate(transactions)]
    exchanges = [record for record in records if isinstance(record, Exchange)]
    selected = {name: member(result, "scenario", "network_content", name) is True for name in _SELECTIONS}
    unfit = _unfit(transactions, selected)
    return Parsed(
        SCENARIO,
        records,
        list(_warnings(count_at(result, "events", "dropped"), transactions, exchanges)),
        details={ordinal: _details(each) for ordinal, each in enumerate(transactions)},
        facts={"scenario_sha256": text_at(document, "parameters", "scenario_sha256"), "network_content": selected},
        unfit=unfit,
        unfit_as_probe=unfit or _unfit_as_probe(exchanges, selected),
        lacks_request_bodies=not selected["request_body"],
    )


def _details(transaction: Transaction) -> Json:
    return {
        "location": f"/events/items/{transaction.position}",
        "resource_type": text_at(transaction.request, "resource_type"),
    }


def _warnings(dropped: int | None, transactions: list[Transaction], exchanges: list[Exchange]) -> Iterator[str]:
    yield "records are the scenario's network transactions, numbered from 0 in the order of their request events"
    kept = [each for each in exchanges if each.response and each.response.body.is_known]
    marked = sum(bool(member(transactions[each.ordinal].received, "body", "redacted")) for each in kept)
    if dropped:
        yield f"the browser dropped {dropped} event(s), so calls may be missing"
    if unusable := len(transactions) - len(exchanges):
        yield f"{unusable} transaction(s) have no usable request line, as when a URL was redacted"
    if bodiless := len(exchanges) - len(kept):
        yield f"{bodiless} transaction(s) retained no response body, so at most a status and content type are replayed"
    if marked:
        yield f"{marked} retained response body(ies) hold redaction markers in place of secrets"


def _unfit(transactions: list[Transaction], selected: dict[str, bool]) -> str | None:
    if transactions and not any(text_at(each.request, "transaction_id") for each in transactions):
        return "is a browser scenario too old to have transaction ids or bodies. Record it again with a newer REA."
    if not selected["response_body"] and not selected["header_values"]:
        return (
            "is a browser scenario without response bodies or header values, so no answer has a media type. "
            "Record it again with capture.network.response_body."
        )
    return None


def _unfit_as_probe(exchanges: list[Exchange], selected: dict[str, bool]) -> str | None:
    if not selected["response_body"]:
        return (
            "is a browser scenario without response bodies, so only statuses would be compared. "
            "Record it again with capture.network.response_body."
        )
    origin = primary_origin(exchanges)
    for each in exchanges:
        request = each.request
        if request.origin == origin and request.method in BODY_METHODS and not request.body.is_known:
            advice = "as a HAR" if selected["request_body"] else "with capture.network.request_body"
            return (
                f"is a browser scenario that makes writes without recorded request bodies (record {each.ordinal}, "
                f"a {request.method}, is the first), so they would be made empty. Record it again {advice}."
            )
    return None
