import pytest

from tests.captures.evidence_files import JSON, call, captured, read, scenario

TYPED = {"header_names": ["Content-Type"]}
UNKNOWN = {"state": "not_requested"}


def only(events):
    (record,) = read(scenario(events)).records
    return record


def test_records_are_in_request_order_however_late_their_content_comes():
    first, second = call(0), call(1, received=captured(b"[2]"))
    parsed = read(scenario([{"kind": "console"}, first[0], *second, *first[1:]]))
    assert [(each.ordinal, each.response.body.value) for each in parsed.records] == [(0, {"id": 7}), (1, [2])]
    assert [each["location"] for each in parsed.details.values()] == ["/events/items/1", "/events/items/2"]
    assert (parsed.format, parsed.unfit, parsed.unfit_as_probe) == ("capture_browser_scenario", None, None)


def test_the_start_falls_back_to_the_request_and_the_duration_to_unknown():
    finished, unanswered = only(call()), only(call()[:1])
    assert (finished.elapsed, unanswered.elapsed, unanswered.response) == (4_500_000, None, None)
    assert unanswered.started - finished.started == 8_000_000


@pytest.mark.parametrize(("repeated", "count"), [(0, 2), (1, 1), (3, 1), (4, 1)])
def test_a_repeated_event_leaves_no_request_line_but_keeps_the_ordinal(repeated, count):
    *unusable, last = read(scenario([*call(), call()[repeated] | {"sequence": 9}, *call(1)])).records
    assert ([each.reason for each in unusable], last.ordinal) == (["request-unavailable"] * count, count)


@pytest.mark.parametrize(
    ("options", "content_type", "kind"),
    [
        ({"received": captured(b"\xff\x00", "image/png")}, "image/png", "bytes"),
        ({"received": captured(b"")}, JSON, "none"),
        ({"received": captured(b"", redacted=True)}, JSON, "unrecorded"),
        ({"received": captured(b"[1]") | {"sha256": "0"}}, JSON, "unrecorded"),
        ({"received": UNKNOWN, "headers": [("Content-Type", JSON)] * 2}, JSON, "unrecorded"),
        ({"received": UNKNOWN, "headers": [("content-type", JSON), ("content-type", "text/html")]}, None, "unrecorded"),
        ({"received": UNKNOWN, "headers": [("content-type", JSON), ("content-type", None)]}, None, "unrecorded"),
    ],
)
def test_answers(options, content_type, kind):
    response = only(call(**options)).response
    assert (response.content_type, response.body.kind) == (content_type, kind)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"sent": captured(b'{"a":1}')}, "json"),
        ({"sent": captured(b"\xff")}, "unrecorded"),
        ({"sent": captured(b"a", None)}, "unrecorded"),
        ({"sent": captured(b"", redacted=True)}, "unrecorded"),
        ({"sent": UNKNOWN}, "unrecorded"),
        (TYPED, "unrecorded"),
        ({}, "none"),
    ],
)
def test_a_write_with_an_unknown_body_is_no_probe(options, kind):
    parsed = read(scenario(call(method="POST", **options)))
    assert parsed.records[0].request.body.kind == kind
    assert (parsed.unfit, bool(parsed.unfit_as_probe)) == (None, kind == "unrecorded")


@pytest.mark.parametrize(
    ("events", "selected", "is_capture", "refusal"),
    [
        (call(), {"response_body": False, "header_values": False}, False, "media type"),
        (call(), {"response_body": False}, True, "only statuses"),
        (call(method="PUT", sent=UNKNOWN), {"request_body": False}, True, "network.request_body"),
        (call(sent=UNKNOWN), {"request_body": False}, True, None),
        (call(0) + call(1) + call(2, "POST", "http://ads.test/beacon", **TYPED), {}, True, None),
        ([each | {"transaction_id": None} for each in call()], {}, False, "too old"),
    ],
)
def test_fitness(events, selected, is_capture, refusal):
    parsed = read(scenario(events, **selected))
    assert (parsed.unfit is None, parsed.lacks_request_bodies) == (is_capture, "request_body" in selected)
    assert refusal in parsed.unfit_as_probe if refusal else parsed.unfit_as_probe is None


def test_warnings_count_what_is_missing():
    events = call(0, url="http://shop.test/[REDACTED:key]") + call(1, received=UNKNOWN)
    parsed = read(scenario(events + call(2, received=captured(b'"[REDACTED:key]"', redacted=True)), dropped=3))
    assert parsed.records[0].reason == "url-redacted"
    expected = ["order", "dropped 3", "1 transaction(s) have no", "1 transaction(s) retained no", "1 retained"]
    assert all(words in warning for words, warning in zip(expected, parsed.warnings, strict=True))
