"""A recorded browser scenario: its records, what it lacks, and what it cannot be used for."""

from collections import Counter
from collections.abc import Iterator

from truetwin.captures.evidence.envelope import SCENARIO
from truetwin.captures.evidence.members import count_at, text_at
from truetwin.captures.evidence.transactions import Transaction, entry_of, transactions_of
from truetwin.captures.har.reader import record_of
from truetwin.captures.parsed import Parsed
from truetwin.captures.unpacking import Budget
from truetwin.errors import InputError
from truetwin.messages.http import BODY_METHODS, Exchange, is_json_like
from truetwin.values.jsonvalue import Json, member

_SELECTIONS = ("request_body", "response_body", "header_values")


def read_scenario(document: Json, budget: Budget) -> Parsed:
    result = member(document, "normalized_result")
    events = member(result, "events", "items")
    if type(events) is not list:
        raise InputError("is a browser scenario with no list at /normalized_result/events/items. Record it again.")
    transactions = transactions_of(events)
    records = [record_of(ordinal, entry_of(each), budget) for ordinal, each in enumerate(transactions)]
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
    origin = _main_origin(exchanges)
    for each in exchanges:
        request = each.request
        if request.origin == origin and request.method in BODY_METHODS and not request.body.is_known:
            advice = "as a HAR" if selected["request_body"] else "with capture.network.request_body"
            return (
                f"is a browser scenario that makes writes without recorded request bodies (record {each.ordinal}, "
                f"a {request.method}, is the first), so they would be made empty. Record it again {advice}."
            )
    return None


def _main_origin(exchanges: list[Exchange]) -> str | None:
    """The application's. Calls to any other, such as a page's beacons, are never made."""
    calls = Counter(each.request.origin for each in exchanges)
    data = Counter(
        each.request.origin for each in exchanges if each.response and is_json_like(each.response.content_type)
    )
    return min(calls, key=lambda origin: (-data[origin], -calls[origin], origin), default=None)
