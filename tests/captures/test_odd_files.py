"""Captures that a folder must not leave out, and damage that must cost little."""

import gzip
import json
import zlib

import pytest

import truetwin
from tests.captures.test_har import DATA, zipped
from tests.recordings import call, write_har
from truetwin.captures.folders import capture_files
from truetwin.captures.loading import CaptureFile
from truetwin.messages.options import Options

PACKINGS = {
    "utf-16.json": lambda data: data.decode().encode("utf-16"),
    "gzip.gz": gzip.compress,
    "zlib.z": zlib.compress,
    "one.zip": lambda data: zipped({"a.json": data}),
    "both.zip.gz": lambda data: gzip.compress(zipped({"a.json": data})),
}


@pytest.mark.parametrize("name", PACKINGS)
def test_a_folder_is_seen_through_packing(tmp_path, name):
    (tmp_path / name).write_bytes(PACKINGS[name](DATA))
    (tmp_path / f"notes-{name}").write_bytes(PACKINGS[name](b'{"notes": []}'))
    assert capture_files([tmp_path]) == [tmp_path / name]
    assert truetwin.diff(tmp_path, tmp_path).summary.steps == 2


def test_a_damaged_attachment_costs_only_its_body(tmp_path):
    entries = [call("GET /a"), call("GET /b")]
    for entry, name in zip(entries, ("bad.json", "good.json"), strict=True):
        entry["response"]["content"] = {"mimeType": "application/json", "_file": name}
    data = zipped({"bad.json": "[1]", "good.json": "[2]", "a.har": json.dumps({"log": {"entries": entries}})})
    at = data.index(b"bad.json") + len("bad.json")
    (tmp_path / "a.zip").write_bytes(data[:at] + b"\xff\xff" + data[at + 2 :])
    records = CaptureFile(capture_files([tmp_path])[0], Options()).recording().records
    assert [it.response.body.kind for it in records] == ["unrecorded", "json"]


@pytest.mark.parametrize("flags", [[], ["--redact", "/a"]], ids=str)
def test_odd_websocket_messages_give_valid_json(cli, tmp_path, flags):
    messages = [{"opcode": 1, "data": "DEEP"}, {"opcode": float("nan")}, {"type": "send", "opcode": 1, "data": "hi"}]
    file = write_har(tmp_path / "a.har", [call("GET /ws") | {"_webSocketMessages": messages}])
    file.write_text(file.read_text().replace('"DEEP"', "[" * 600 + "]" * 600))
    done = cli("inspect", file, "--json", *flags)
    assert done.stderr == ""
    _, odd, plain = json.loads(done.stdout, parse_constant=pytest.fail)["records"][0]["details"]["websocket_messages"]
    assert (odd["problem"], plain) == ("bad opcode", messages[2])


@pytest.mark.parametrize(
    "odd",
    [
        pytest.param(7, id="no object"),
        pytest.param({"request": [], "response": "gone"}, id="no request"),
        pytest.param({"request": {"headers": [{"name": "n", "value": 1}]}}, id="a number in a header"),
        pytest.param({"time": float("nan")}, id="not JSON"),
    ],
)
def test_an_odd_entry_leaves_the_others_as_they_were(example, tmp_path, odd):
    document = json.loads((example / "capture.har").read_bytes())
    document["log"]["entries"].append(odd)
    (tmp_path / "odd.har").write_text(json.dumps(document))
    clean, mixed = (CaptureFile(it, Options()).parsed for it in (example / "capture.har", tmp_path / "odd.har"))
    assert (mixed.records[:-1], mixed.details) == (clean.records, clean.details)
    assert mixed.records[-1].reason in ("request-unavailable", "url-unparseable")
