"""The recorder: what reaches its file, and what is left of that after a failure."""

import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import truetwin
from truetwin import Body, Exchange, InputError, Recorder, Request, Response
from truetwin.api.inspecting import Inspection
from truetwin.captures.har.journal import CLOSING
from truetwin.captures.loading import CaptureFile
from truetwin.messages.options import Options


@pytest.fixture
def har(tmp_path):
    return tmp_path / "out.har"


def get(target, answer=None, started=None, sent=(), headers=()):
    path, _, query = target.partition("?")
    request = Request("GET", path, query or None, "http://shop.test", sent)
    return Exchange(0, request, Response(200, "application/json", Body.of_json(answer or {}), headers), started)


def write(har, *exchanges, **keywords):
    with Recorder(har, **keywords) as recorder:
        for exchange in exchanges:
            recorder.add(exchange)
            Inspection(har, Options(), strict=True)
    return har.read_text()


def targets(har):
    return [it.request.target for it in CaptureFile(har, Options()).recording().exchanges]


def test_a_file_is_private_and_replaced_only_when_asked(har):
    write(har, get("/a"))
    assert har.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InputError, match="--force"):
        write(har)
    assert targets(har) == ["/a"]
    har.chmod(0o644)
    write(har, get("/b"), overwrite=True)
    assert (targets(har), har.stat().st_mode & 0o777, list(har.parent.iterdir())) == (["/b"], 0o600, [har])


def test_entries_are_read_in_order_of_start(har):
    write(har, get("/late", started=2 * 10**9 + 5), get("/early", started=2 * 10**9))
    assert targets(har) == ["/early", "/late"]


def test_threads_share_a_recorder(har):
    with Recorder(har) as recorder, ThreadPoolExecutor(4) as pool:
        list(pool.map(recorder.add, (get(f"/{it}") for it in range(20))))
    assert len(set(targets(har))) == 20
    with pytest.raises(InputError, match="not running"):
        recorder.add(get("/a"))


def test_credentials_are_stripped_and_the_calls_stay_usable(har):
    sent = (("Authorization", "Bearer HIDE"), ("cookie", "a=HIDE"), ("referer", "http://u:HIDE@shop.test/?jwt=HIDE"))
    headers = (
        ("set-cookie", "a=HIDE"),
        ("location", "/b?x=1&api%5Fkey=HIDE#access_token=HIDE"),
        ("link", '<http://u:HIDE@shop.test/a?token=HIDE&page=2>; rel="next", </a?token=HIDE>; rel="first"'),
    )
    text = write(har, get("/a?access_token=HIDE&q=a%20b", {"password": "HIDE too"}, sent=sent, headers=headers))
    assert "HIDE" not in text
    [exchange] = CaptureFile(har, Options()).recording().exchanges
    token = "REDACTED_access_token_1"
    assert exchange.request.target == f"/a?access_token={token}&q=a%20b"
    assert dict(exchange.response.headers) == {
        "location": f"/b?x=1&api%5Fkey={token}#access_token={token}",
        "link": f'<http://shop.test/a?token={token}&page=2>; rel="next", </a?token={token}>; rel="first"',
    }
    for report in (truetwin.compare(har, [har]), truetwin.diff(har, har)):
        assert [step.equal for step in report.probes[0].results] == [True]


@pytest.mark.parametrize("bounds", [{}, {"per_endpoint": 1}], ids=["whole", "bounded"])
@pytest.mark.parametrize("padding", [0, 300_000], ids=["at once", "a large file at the end"])
def test_a_value_that_turns_out_to_be_secret_leaves_the_earlier_entries(har, padding, bounds):
    issued = get("/login", {"key": "HIDE-one", "pin": "HIDE-two", "padding": "x" * padding})
    used = get("/me", {"code": "HIDE-two"}, sent=(("authorization", "Token HIDE-one"),))
    with Recorder(har, redact=["/code"], **bounds) as recorder:
        for exchange in (issued, used, used):
            recorder.add(exchange)
        assert padding or "HIDE" not in har.read_text()
    assert "HIDE" not in har.read_text()
    assert targets(har)[:2] == ["/login", "/me"]


def test_declared_secrets_are_removed_from_later_exchanges_too(har):
    calls = get("/login", {"key": "HIDE-one"}), get("/me?k=HIDE-one", {"echo": "HIDE-one"}), get("/users/HIDE-two")
    assert "HIDE" not in write(har, *calls, redact=["/key"], sensitive_values=["HIDE-two"])
    assert CaptureFile(har, Options()).recording().records[2].reason == "url-redacted"


@pytest.mark.parametrize("finished", [0, 2])
def test_a_write_that_stops_at_any_byte_costs_no_finished_exchange(har, finished):
    with Recorder(har) as recorder:
        for number in range(finished):
            recorder.add(get(f"/{number}"))
        before = har.read_bytes()
        recorder.add(get("/last"))
    after = har.read_bytes()
    for end in range(len(before) - len(CLOSING) + 2, len(after) - 1):
        har.write_bytes(after[:end] + before[end:])
        assert targets(har)[:finished] == [f"/{it}" for it in range(finished)]
        assert "stopped while it wrote" in CaptureFile(har, Options()).recording(as_probe=True).warnings[0]
    if finished:
        har.write_bytes(before[: -len(CLOSING)] + b"," + CLOSING[1:])
        assert targets(har) == ["/0", "/1"]
    with pytest.raises(InputError, match="not whole JSON"):
        Inspection(har, Options(), strict=True)


def test_a_stray_byte_hides_no_other_warning(har):
    write(har, get("/a", {"name": "cafe"}), get("/b"))
    har.write_bytes(har.read_bytes().replace(b"cafe", b"caf\xe9")[:-40])
    stopped, garbled = CaptureFile(har, Options()).recording().warnings
    assert "stopped while it wrote" in stopped
    assert "not UTF-8" in garbled


def test_a_full_disk_is_raised_and_leaves_the_file_whole(har, monkeypatch):
    real = os.write

    def full(handle, data):
        if len(data) > 100:
            real(handle, data[:100])
            raise OSError(errno.ENOSPC, "No space left")
        return real(handle, data)

    with pytest.raises(InputError, match="No space left"), Recorder(har) as recorder:
        recorder.add(get("/a"))
        monkeypatch.setattr(os, "write", full)
        for _ in range(2):
            with pytest.raises(InputError, match="No space left"):
                recorder.add(get("/b"))
    assert len(json.loads(har.read_text())["log"]["entries"]) == 1


@pytest.mark.parametrize("bound", [{"per_endpoint": 2}, {"max_exchanges": 3}])
def test_a_bounded_recording_keeps_the_rare_endpoint_and_is_no_probe(har, bound):
    write(har, get("/rare"), *(get(f"/pets/{it}") for it in range(1, 6)), **bound)
    assert targets(har) == ["/rare", "/pets/4", "/pets/5"]
    assert "bounded" in CaptureFile(har, Options()).recording().warnings[0]
    with pytest.raises(InputError, match="whole sequence"):
        truetwin.compare(har, [har])


def test_a_session_id_in_a_path_is_a_cookie(tmp_path):
    request = truetwin.Request("GET", "/cart;jsessionid=SECRET;v=2", origin="http://shop.test")
    with truetwin.Recorder(tmp_path / "a.har") as recorder:
        recorder.add(
            truetwin.Exchange(0, request, truetwin.Response(302, headers=(("location", "/;JSESSIONID=SECRET"),)))
        )
    written = (tmp_path / "a.har").read_text()
    assert ("SECRET" in written, "/cart;v=2" in written) == (False, True)
