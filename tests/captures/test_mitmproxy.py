import gzip
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from truetwin.captures.loading import CaptureFile
from truetwin.captures.proxies.mitmproxy import looks_like_flows, read_flows
from truetwin.captures.unpacking import Budget
from truetwin.errors import InputError
from truetwin.messages.http import NO_BODY, UNRECORDED, Body, Exchange
from truetwin.messages.options import Options

DATA = Path(__file__).parent / "data"
REQUEST = {"method": b"GET", "scheme": b"http", "host": "10.0.0.1", "port": 81, "path": b"/a?b=1", "content": b""}
RESPONSE = {"status_code": 200, "headers": [], "content": b"hi", "timestamp_end": 1700000000.75}


def dump(value):
    if isinstance(value, dict):
        payload, mark = b"".join(dump(key) + dump(item) for key, item in value.items()), "}"
    elif isinstance(value, list):
        payload, mark = b"".join(map(dump, value)), "]"
    elif isinstance(value, bytes | str):
        payload, mark = (value, ",") if isinstance(value, bytes) else (value.encode(), ";")
    elif value is None:
        payload, mark = b"", "~"
    else:
        payload, mark = str(value).lower().encode(), {bool: "!", int: "#", float: "^"}[type(value)]
    return b"%d:%s%s" % (len(payload), payload, mark.encode())


def flow(sent=(), received=(), **members):
    request = {**REQUEST, "timestamp_start": 1700000000.5, **dict(sent)}
    return dump({"type": "http", "version": 21, "request": request, "response": RESPONSE | dict(received), **members})


def read(data):
    return read_flows(data, Budget())


def only(data):
    (record,) = read(data).records
    return record


def test_flows_give_the_exchanges_of_their_har_export():
    flows, har = (CaptureFile(DATA / name, Options()).parsed for name in ("kinto.mitm", "kinto.har"))
    assert (flows.format, len(flows.records), flows.unfit, flows.warnings) == ("mitmproxy", 12, None, [])
    for ours, theirs in zip(flows.records, har.records, strict=True):
        assert (ours.request, ours.response, ours.started) == (theirs.request, theirs.response, theirs.started)


def test_public_files(shared):
    folder = shared / "public" / "captures"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        data = (folder / name).read_bytes()
        assert looks_like_flows(data) == (expected["format"] == "mitmproxy"), name
        if expected["format"] == "mitmproxy":
            records = read(data).records
            assert [type(record) for record in records] == [Exchange] * expected["records"], name
            assert "errors" in name or all(record.response.body.kind in ("text", "json") for record in records), name


@pytest.mark.parametrize("data", [b"", b"123", b"12:30", b"12:30:45,", b"4:true!", b'{"log": {}}'])
def test_other_files_are_refused(data):
    assert not looks_like_flows(data)
    with pytest.raises(InputError, match="not a mitmproxy flow file"):
        read(data)


@pytest.mark.parametrize(
    ("sent", "url"),
    [
        ({}, "http://10.0.0.1:81/a?b=1"),
        ({"host": "::1"}, "http://[::1]:81/a?b=1"),
        ({"headers": [[b"Host", b"App.test"]]}, "http://app.test/a?b=1"),
        ({"headers": [[b"Host", b"not a host"]]}, "http://10.0.0.1:81/a?b=1"),
        ({"headers": [[b"Host", b"h"]], "authority": b"a", "http_version": b"HTTP/1.1"}, "http://h/a?b=1"),
        ({"headers": [[b"Host", b"h"]], "authority": b"a:82", "http_version": b"HTTP/2.0"}, "http://a:82/a?b=1"),
        ({"path": b"*"}, "http://10.0.0.1:81/"),
        ({"path": b"/caf\xe9%20"}, "http://10.0.0.1:81/caf%E9%20"),
    ],
)
def test_urls(sent, url):
    request = only(flow(sent)).request
    assert request.origin + request.target == url


@pytest.mark.parametrize(
    ("received", "body"),
    [
        ({"content": None}, UNRECORDED),
        ({"content": 0}, UNRECORDED),
        ({"content": b""}, NO_BODY),
        ({"content": b"", "headers": [[b"Content-Length", b"5"]]}, UNRECORDED),
        ({"content": b"", "headers": [[b"Content-Length", b"5"]], "status_code": 304}, NO_BODY),
        ({"content": b"0\r\n\r\n", "headers": [[b"Transfer-Encoding", b"chunked"]]}, Body("text", "0\r\n\r\n")),
        ({"content": gzip.compress(b"[1]", mtime=0), "headers": [[b"Content-Encoding", b"gzip"]]}, Body("json", "[1]")),
    ],
)
def test_bodies(received, body):
    assert only(flow(received=received)).response.body == body


def test_old_names_and_times():
    record = only(flow(version=[0, 13], response={b"code": 404, b"body": b"no", b"timestamp_end": 1700000001}))
    assert (record.response.status, record.response.body.text) == (404, "no")
    assert (record.started, record.elapsed) == (1700000000_500000000, 500000000)


def test_a_newer_version_is_read_with_a_warning():
    parsed = read(flow(version=99, novelty={1: [None]}) * 2)
    assert [record.response.status for record in parsed.records] == [200, 200]
    assert ["version 99 is newer" in warning for warning in parsed.warnings] == [True]


@pytest.mark.parametrize(
    "members", [{"response": None}, {"response": None, "error": {"msg": "x"}}, {"received": {"status_code": 0}}]
)
def test_unanswered(members):
    assert only(flow(**members)).response is None


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        *[(dump({"type": kind}), "not-http") for kind in ("tcp", "udp", "dns", "websocket", "new")],
        (flow({"method": b"CONNECT", "path": b""}), "not-http"),
        (flow(request=None), "request-unavailable"),
        (b"5:junk!}", "request-unavailable"),
        (flow({"method": b""}), "method-unavailable"),
        (flow({"host": None}), "url-unparseable"),
    ],
)
def test_an_odd_flow_costs_only_itself(odd, reason):
    first, middle, last = read(flow() + odd + flow()).records
    assert (first.response.status, middle.reason, last.ordinal, last.response.status) == (200, reason, 2, 200)
    assert middle.notes or reason != "not-http"


@pytest.mark.parametrize("kept", [1, 4, 40, -1])
def test_a_cut_file_keeps_the_flows_before_the_cut(kept):
    data = flow() + flow()[:kept]
    parsed = read(data)
    assert len(parsed.records) == 1
    assert f"cut off at byte {len(data)}," in parsed.unfit


def test_what_follows_the_last_flow():
    assert read(flow() + b"\n").unfit is None
    assert f"damaged at byte {len(flow())}," in read(flow() + b"junk").unfit


def test_limits():
    nested = []
    for _ in range(98):
        nested = [nested]
    assert only(flow(metadata=nested)).response
    with pytest.raises(InputError, match="limit of 100 levels"):
        read(flow(metadata=[nested]))
    bomb = {"content": gzip.compress(bytes(10**6)), "headers": [[b"content-encoding", b"gzip"]]}
    with pytest.raises(InputError, match="limit of 5,000 bytes"):
        read_flows(flow(received=bomb), Budget(5000))


def test_websocket_messages():
    parsed = read(flow(websocket={"messages": [[1, True, b"hi", 1.0], [2, False, b"\xff", 2.0], [7, True, b""], 3]}))
    first, second, *bad = parsed.details[0]["websocket_messages"]
    assert first == {"direction": "send", "type": "text", "size": 2, "text": "hi"}
    assert second == {"direction": "receive", "type": "binary", "size": 1, "base64": "/w=="}
    assert ["note" in message for message in bad] == [True, True]


def test_credentials_do_not_pass(tmp_path):
    headers = [[b"Cookie", b"hunter2"], [b"Host", b"me:hunter2@h"], [b"Referer", b"http://me:hunter2@h/"]]
    messages = {"messages": [[1, True, b'{"password": "hunter2"}']]}
    data = flow({"headers": headers}, {"headers": headers}, error={"msg": "hunter2"}, websocket=messages)
    (tmp_path / "flows").write_bytes(data + dump({"type": "hunter2"}))
    assert "hunter2" not in repr(CaptureFile(tmp_path / "flows", Options(format="mitmproxy")).parsed)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.binary(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["messages", "x"]), inner),
    max_leaves=8,
)
FIELDS = st.dictionaries(st.sampled_from([*REQUEST, *RESPONSE, "authority", "timestamp_start"]), VALUES, max_size=3)


@given(FIELDS, FIELDS, st.dictionaries(st.sampled_from(["type", "version", "websocket", "error"]), VALUES))
def test_any_value_in_any_field_gives_a_record(sent, received, members):
    assert len(read(flow(sent, received, **members)).records) == 1


@settings(max_examples=6 * settings().max_examples)
@given(st.binary(), st.integers(0, 2 * len(flow())), st.integers(0, 8), st.binary(max_size=8))
def test_any_bytes_and_any_mutation_give_records_or_an_input_error(noise, at, dropped, patch):
    valid = flow() * 2
    for data in (noise, valid[:at] + patch + valid[at + dropped :], valid[:at] + patch + valid[at + len(patch) :]):
        looks_like_flows(data)
        with suppress(InputError):
            read(data)
