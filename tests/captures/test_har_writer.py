import json
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from msgspec.structs import replace

from tests.recordings import UNRECORDED, Text, call, write_har
from truetwin.captures.har.reader import read_har
from truetwin.captures.har.strict import har_breaches
from truetwin.captures.har.writer import har_bytes
from truetwin.captures.json_files import har_entries
from truetwin.captures.loading import CaptureFile
from truetwin.captures.unpacking import Budget
from truetwin.messages.http import Body, Exchange, Recording, Request, Response, UnusableRecord
from truetwin.messages.options import Options

ROOT = Path(__file__).parent.parent.parent
FILES = [*sorted(ROOT.glob("benchmarks/corpus/*/capture.har")), *sorted(ROOT.glob("tests/captures/data/kinto.*"))]
BODIES = [
    Body(),
    Body("unrecorded"),
    Body("cut"),
    Body("json", '{"é": 1.10}'),
    Body("text", "a"),
    Body("bytes", "/wA="),
]


def round_trip(records):
    """Asserts that the records come back, and gives the file's breaches of HAR 1.2."""
    data = har_bytes(Recording("", "", "har", tuple(records)))
    loaded = read_har(har_entries(data), Budget(), None, False).records
    assert [replace(it, notes=()) for it in loaded] == [replace(it, notes=()) for it in records]
    return har_breaches(data)


@pytest.mark.parametrize("path", FILES, ids=lambda it: f"{it.parent.name}/{it.name}")
def test_real_captures_come_back(path):
    assert round_trip(CaptureFile(path, Options()).recording().records) == []


@pytest.mark.parametrize("body", BODIES, ids=lambda it: it.kind)
def test_every_kind_of_body_comes_back(body):
    request = Request("POST", "/a", "", "http://shop.test", (), "application/json", body)
    assert round_trip([Exchange(0, request, Response(200, "application/json", body), 0, 0)]) == []


def test_a_binary_request_has_no_text_for_other_readers_to_mistake():
    request = Request("POST", "/a", None, "http://shop.test", (), "image/png", Body.of_bytes(b"\xff\x00", None))
    [entry] = json.loads(har_bytes(Recording("", "", "har", (Exchange(0, request),))))["log"]["entries"]
    assert (entry["request"]["postData"]["text"], entry["request"]["postData"]["_base64"]) == ("", "/wA=")


@given(st.integers(0, 4 * 10**18), st.integers(0, 10**13))
def test_times_are_exact(started, elapsed):
    assert round_trip([Exchange(0, Request("GET", "/", origin="http://shop.test"), None, started, elapsed)]) == []


def test_odd_calls_come_back(tmp_path):
    calls = [
        call("GET /a", status=0),
        call("GET /a", UNRECORDED, headers={"Content-Length": "0"}),
        call("GET /a", {"a": 1}, status=304),
        call("HEAD /a", headers={"Content-Length": "9"}),
        call("GET /a?x=%ff&&y", Text(')]}\'\n{"a": "\\ud800"}'), type="text/html"),
        call("POST /a", sent_headers={"Content-Type": "application/json"}),
        call("CONNECT shop.test:443"),
        call("GET data:,"),
        call(" /a"),
    ]
    assert round_trip(CaptureFile(write_har(tmp_path / "odd.har", calls), Options()).recording().records) == []


def test_what_a_record_lacks_is_not_made_up():
    records = [
        UnusableRecord(0, "url-redacted", 5, "GET"),
        UnusableRecord(1, "request-unavailable", 6),
        Exchange(2, Request("GET", "/", origin="http://shop.test")),
    ]
    places = [breach.split()[0].removeprefix("/log/entries/") for breach in round_trip(records)]
    assert places == ["0/request/url", "1/request", "2/startedDateTime", "2/time"]
