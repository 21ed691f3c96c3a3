from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, strategies as st

from truetwin.captures.qlog import is_qlog, read_qlog
from truetwin.errors import InputError
from truetwin.values.jsonvalue import dumps, loads


def qlog(*events):
    return {"qlog_format": "JSON", "qlog_version": "0.3", "traces": [{"events": list(events)}]}


def event(name, **data):
    return {"name": name, "time": 1.5, "data": data}


def packet(offset, length, fin=False, name="transport:packet_sent"):
    return event(
        name, frames=[{"frame_type": "stream", "stream_id": 0, "offset": offset, "length": length, "fin": fin}]
    )


def test_aioquic_sample(shared):
    parsed = read_qlog(loads((shared / "public/captures/aioquic-server.qlog").read_text()))
    assert (parsed.format, len(parsed.records), parsed.warnings) == ("qlog", 99, [])
    assert parsed.records[0].notes == ("transport:datagrams_received",)
    assert parsed.records[0].started == 1691496440293088000
    assert parsed.details[1]["pointer"] == "/traces/0/events/1"
    assert parsed.details[1]["data"]["stateless_reset_token"] == "***"
    assert parsed.facts["loss_declarations"][0]["packet_type"] == "handshake"
    assert "no HTTP bodies" in parsed.unfit


@pytest.mark.parametrize(
    ("packets", "ranges", "unique", "repeated", "final_sizes", "incomplete"),
    [
        ([(5, 10), (0, 10), (20, 5, True)], [[0, 15], [20, 25]], 20, 5, [25], []),
        ([(0, 4, True), (9, 0, True)], [[0, 4]], 4, 0, [4, 9], []),
        ([(1e3, Decimal("2e0")), (2**62 - 2, 1)], [[1000, 1002], [2**62 - 2, 2**62 - 1]], 3, 0, [], []),
        ([(None, 4), (0, 2, None)], [[0, 2]], 2, 0, [], [0, 1]),
        ([(-1, 1), (0.5, 1), (True, 1), (2**62 - 1, 1), (Decimal("1e999999"), 1)], [], 0, 0, [], [0, 1, 2, 3, 4]),
    ],
)
def test_stream_facts(packets, ranges, unique, repeated, final_sizes, incomplete):
    parsed = read_qlog(qlog(*(packet(*row) for row in packets)))
    (stream,) = parsed.facts["streams"]
    found = [stream[name] for name in ("ranges", "unique_bytes", "repeated_bytes", "final_sizes")]
    assert found == [ranges, unique, repeated, final_sizes]
    assert (parsed.facts["incomplete_records"], bool(parsed.warnings)) == (incomplete, bool(incomplete))


def test_streams_are_kept_apart_by_trace_and_direction():
    document = qlog(packet(0, 1), packet(0, 1, name="transport:packet_received"))
    document["traces"].append({"events": [packet(0, 1)]})
    found = [(row["trace"], row["direction"], row["ordinals"]) for row in read_qlog(document).facts["streams"]]
    assert found == [(0, "received", [1]), (0, "sent", [0]), (1, "sent", [2])]


@pytest.mark.parametrize(
    "recorded",
    [
        event("http:frame_parsed", frame={"headers": [{"name": "Cookie", "value": "hunter2"}]}),
        event("http:frame_parsed", frame={"headers": [{"name": "referer", "value": "https://u:hunter2@a.test/"}]}),
        event("transport:packet_sent", frames=[{"token": "hunter2"}, {"reset_token": "hunter2"}]),
        event("transport:datagrams_sent", raw=[{"data": "hunter2"}]),
        event("security:key_updated", new="hunter2"),
    ],
)
def test_credentials_are_removed(recorded):
    assert "hunter2" not in repr(read_qlog(qlog(recorded)))


@pytest.mark.parametrize(
    ("document", "shape"),
    [
        ({"qlog_version": "0.3", "qlog_format": "JSON-SEQ", "trace": {}}, "JSON-SEQ"),
        ({"file_schema": "urn:ietf:params:qlog:file:contained", "traces": []}, "file_schema"),
        ({"qlog_version": "draft-01", "traces": [{"events": [[0, "transport"]]}]}, "array events"),
        ({"qlog_version": "0.4", "traces": []}, "version '0.4'"),
        ({"qlog_version": "0.3"}, "traces"),
    ],
)
def test_other_shapes_are_refused_by_name(document, shape):
    assert is_qlog(document)
    with pytest.raises(InputError, match=shape):
        read_qlog(document)


def test_deep_nesting_is_refused():
    deep = []
    for _ in range(5000):
        deep = [deep]
    with pytest.raises(InputError, match="100 levels"):
        read_qlog(qlog(event("x", deep=deep)))


KEYS = st.sampled_from(["name", "time", "data", "frames", "header", "events", "traces", "common_fields", "value"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(VALUES, VALUES)
def test_any_json_gives_records_or_an_input_error(left, right):
    events = [packet(left, right), {"name": "recovery:packet_lost", "time": left, "data": right}, left]
    assert not is_qlog(left)
    assert dumps(read_qlog(qlog(*events)).facts)
    for document in (left, qlog(left), {**qlog(), "traces": [left]}, {**qlog(), "qlog_version": left}):
        with suppress(InputError):
            read_qlog(document)
