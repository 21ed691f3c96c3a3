import gzip
import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings, strategies as st

from truetwin.captures.loading import CaptureFile
from truetwin.captures.proxies.saz import is_saz, read_saz
from truetwin.captures.unpacking import Archive, Budget
from truetwin.errors import InputError
from truetwin.messages.http import NO_BODY, UNRECORDED, Body
from truetwin.messages.options import Options

GET = b"GET http://app.test/a?b=1 HTTP/1.1\r\nAccept: a\r\nAccept: b\r\n\r\n"
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n"
ZIPPED = gzip.compress(b"[1]", mtime=0)
TIMERS = '<Session><SessionTimers ClientBeginRequest="1970-01-01T09:00:01.0000001+09:00" ClientDoneResponse="1970-01-01T00:00:02Z"/>'
FRAME = b"\r\nRequest-Length: 8\r\nID: 1\r\n\r\n\x81\x82\x01\x02\x03\x04ik\r\n"
SESSION = {"c.txt": GET, "s.txt": CHUNKED + b"\r\n2\r\nhi\r\n0\r\n\r\n", "m.xml": TIMERS.encode(), "w.txt": FRAME}


def pack(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return out.getvalue()


def read(data, limit=10**8):
    budget = Budget(limit)
    return read_saz(Archive(data, budget), budget)


def session(c=GET, s=OK + b"\r\n", m=b"", w=b""):
    return read(pack({"raw/1_c.txt": c, "raw/1_s.txt": s, "raw/1_m.xml": m, "raw/1_w.txt": w}))


def only(**parts):
    (record,) = session(**parts).records
    return record


def test_public_files(shared):
    folder = shared / "public" / "captures"
    expected = json.loads((folder / "expected.json").read_text())
    parsed = {path.name: read(path.read_bytes()) for path in folder.glob("*.saz")}
    for name, result in parsed.items():
        assert (result.format, len(result.records)) == (expected[name]["format"], expected[name]["records"])
    fiddler = parsed["fiddler-websocket.saz"]
    assert (fiddler.records[0].reason, fiddler.records[1].response.status) == ("not-http", 101)
    assert fiddler.records[1].notes == ()
    sent, echoed, *_ = fiddler.details[1]["websocket_messages"]
    assert (sent["direction"], echoed["direction"], sent["text"]) == ("send", "receive", echoed["text"])


def test_other_archives_are_refused():
    data = pack({"har.har": "{}"})
    assert not is_saz(Archive(data, Budget()))
    with pytest.raises(InputError, match="not a Fiddler archive"):
        read(data)


def test_members_pair_by_number_in_directory_order():
    members = {"_index.htm": "", "raw/010_s.txt": b"HTTP/1.1 404 No\n\n", "raw\\2_c.txt": GET, "raw/10_c.txt": GET}
    first, second = read(pack(members)).records
    assert (first.response.status, second.response) == (404, None)
    assert first.request.headers == (("accept", "a"), ("accept", "b"))


@pytest.mark.parametrize(
    ("head", "metadata", "url", "guessed"),
    [
        (b"GET https://a:443/x y HTTP/1.1\r\nHost: b", b"", "https://a/x y", False),
        (b"GET /x?y HTTP/1.1\r\nHost: b:81", b"", "http://b:81/x?y", True),
        (b"GET /x HTTP/1.1\r\nHost: b:443", b"", "https://b/x", True),
        (b"GET /x HTTP/2\r\n:authority: b", b'<Session BitFlags="19">', "https://b/x", False),
    ],
)
def test_urls(head, metadata, url, guessed):
    record = only(c=head + b"\r\n\r\n", m=metadata)
    assert (record.request.origin + record.request.target, "guessed" in str(record.notes)) == (url, guessed)


@pytest.mark.parametrize(
    ("stored", "body", "note"),
    [
        (CHUNKED + b"\r\n1;x=y\r\nh\r\n1\r\ni\r\n0\r\nTrailer: 1\r\n\r\n", Body("text", "hi"), None),
        (
            CHUNKED + b"Content-Encoding: gzip\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(ZIPPED), ZIPPED),
            Body("json", "[1]"),
            None,
        ),
        (CHUNKED + b"\r\n0\r\n\r\n", NO_BODY, None),
        (CHUNKED + b"\r\n[1]", Body("json", "[1]"), "labelled as chunked"),
        (CHUNKED + b"\r\n1\r\nh\r\n9\r\ni", Body("cut", "hi"), "before its last chunk"),
        (CHUNKED + b"\r\n", UNRECORDED, "not recorded"),
        (OK + b"Content-Encoding: gzip\r\n\r\nhi", Body("text", "hi"), None),
        (OK + b"Content-Length: 1\r\n\r\nhi", Body("text", "hi"), "Content-Length"),
        (OK + b"Content-Length: 9\r\n\r\n", UNRECORDED, "not recorded"),
        (OK + b"Server: cut of", UNRECORDED, "not recorded"),
        (b"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", NO_BODY, None),
        (b"HTTP/1.1 100 Continue\r\n\r\n" + OK + b"\r\nhi", Body("text", "hi"), None),
    ],
)
def test_bodies(stored, body, note):
    record = only(s=stored)
    assert (record.response.body, [note in found for found in record.notes]) == (body, [True] if note else [])


def test_dropped_bodies_are_unrecorded():
    record = only(m=b'<Session BitFlags="120000">')
    assert record.request.body == record.response.body == UNRECORDED


@pytest.mark.parametrize(
    "stored", [b"", b"junk", b"HTTP/1.1 0 x\r\n\r\n", b"HTTP/1.1 502 Fiddler - DNS Lookup Failed\r\n\r\n"]
)
def test_unanswered(stored):
    assert only(s=stored).response is None


@pytest.mark.parametrize(
    ("metadata", "times"),
    [
        (TIMERS.encode("utf-8-sig"), (1_000_000_100, 999_999_900)),
        (TIMERS.encode("utf-16"), (1_000_000_100, 999_999_900)),
        (b'<SessionTimers ClientBeginRequest="0001-01-01T00:00:00"/>', (None, None)),
        (b'<!DOCTYPE s [<!ENTITY t "2020-01-01T00:00:00Z">]><SessionTimers ClientBeginRequest="&t;"/>', (None, None)),
    ],
)
def test_times(metadata, times):
    record = only(m=metadata)
    assert (record.started, record.elapsed) == times


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        (b"CONNECT a:443 HTTP/1.1\r\n\r\nA TLS summary", "not-http"),
        (b"", "request-unavailable"),
        (b"DAMAGE", "request-unavailable"),
        (b"\x16\x03\x01 x", "method-unavailable"),
        (b"GET /x HTTP/1.1\r\n\r\n", "url-unparseable"),
    ],
)
def test_an_odd_session_costs_only_itself(stored, reason):
    odd, other = read(pack({"raw/1_c.txt": stored, "raw/2_c.txt": GET}).replace(b"DAMAGE", b"damage")).records
    assert (odd.reason, other.request.path) == (reason, "/a")


def test_websocket_messages():
    long = b"Response-Length: 204\r\n\r\n\x81\x7e\x00\xc8" + b"\r\n" * 100
    parsed = session(w=FRAME + long + b"\r\nResponse-Length: 2\r\n\r\n\x87\x00" + FRAME[:-4])
    shown = [(item["direction"], item["text"], "note" in item) for item in parsed.details[0]["websocket_messages"]]
    assert shown == [("send", "hi", False), ("receive", "\r\n" * 100, False), ("receive", "", True)]
    assert "cut off" in parsed.records[0].notes[0]


def test_a_body_is_unpacked_within_the_budget():
    bomb = OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(10**6))
    with pytest.raises(InputError, match="limit of 5,000 bytes"):
        read(pack({"raw/1_c.txt": GET, "raw/1_s.txt": bomb}), 5000)


def test_credentials_do_not_pass(tmp_path):
    rest = b"Authorization: Basic\r\n hunter2: x\r\nSet-Cookie : hunter2\r\nhunter2\r\n\r\n"
    members = {"raw/1_c.txt": b"GET http://me:hunter2@a/ HTTP/1.1\r\n" + rest, "raw/1_s.txt": OK + rest}
    (tmp_path / "a.saz").write_bytes(pack(members))
    [exchange] = CaptureFile(tmp_path / "a.saz", Options()).recording().exchanges
    assert "hunter2" not in repr(exchange)


@settings(max_examples=6 * settings().max_examples)
@given(st.sampled_from(list(SESSION)), st.integers(0, 80), st.integers(0, 200), st.binary(max_size=40))
def test_any_change_to_a_member_gives_a_record(part, at, dropped, patch):
    changed = SESSION | {part: SESSION[part][:at] + patch + SESSION[part][at + dropped :]}
    assert len(read(pack({f"raw/1_{name}": data for name, data in changed.items()})).records) == 1


@settings(max_examples=6 * settings().max_examples)
@given(st.binary(), st.integers(0, 800), st.binary(min_size=1, max_size=4))
def test_any_bytes_and_any_mutation_give_records_or_an_input_error(noise, at, patch):
    valid = pack({f"raw/1_{name}": data for name, data in SESSION.items()})
    for data in (noise, valid[:at], valid[:at] + patch + valid[at + len(patch) :]):
        with suppress(InputError):
            read(data)
