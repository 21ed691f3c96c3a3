"""The files in `data/cassettes` were written by VCR.py, Ruby's VCR and Polly, each of the same calls to one server."""

import json
from pathlib import Path

import pytest

import truetwin
from truetwin.api.sources.capture import Capture
from truetwin.captures.loading import CaptureFile
from truetwin.messages.options import Options

DATA = Path(__file__).parent / "data" / "cassettes"
WHOLE = sorted(path for path in DATA.rglob("*.*") if path.stem != "streams")
OAK = {"id": 2, "name": "Oak ü"}


def read(path):
    return CaptureFile(path, Options()).recording()


def interaction(url="http://shop.test/trees", answer="'[]'", sent="null", method="GET", more=""):
    request = f"- request: {{method: {method}, uri: '{url}', body: {sent}, headers: {{{more}}}}}"
    return f"{request}\n  response:\n    status: {{code: 200}}\n    body:\n      string: {answer}\n"


def cassette(path, *interactions):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"interactions:\n{''.join(interactions)}version: 1\n")
    return path


@pytest.mark.parametrize("path", WHOLE, ids=lambda path: str(path.relative_to(DATA)))
def test_each_library_s_file_gives_the_calls_that_were_made_and_no_secret(path):
    recording = read(path)
    calls = recording.timeline()
    assert [(call.request.method, call.request.target, call.response.status) for call in calls[2:7]] == [
        ("GET", "/trees?limit=5", 200),
        ("POST", "/trees", 201),
        ("GET", "/trees/2", 200),
        ("DELETE", "/trees/2", 204),
        ("GET", "/trees/2", 404),
    ]
    assert (calls[3].request.body.value, calls[3].response.body.value) == ({"name": "Oak ü"}, OAK)
    assert calls[7].response.body.text == "1.10"
    if binary := calls[8:]:
        gzipped, image, latin, upload = binary
        assert (gzipped.response.body.value, latin.response.body.text) == ({"z": "é"}, "café")
        assert image.response.body.data == b"\x89PNG\r\n\x1a\n\xff\x00"
        assert (
            upload.request.body.kind == "unrecorded"
            if "polly" in path.parts
            else upload.request.body.data == b"\xff\x00\x01"
        )
    assert all(call.started for call in calls)
    assert not [secret for secret in ("open-sesame", "tok-9f8e", "abcdef123456") if secret in repr(recording)]


def test_a_file_and_an_iterator_are_the_bytes_that_were_sent():
    file, chunks, form = (call.request.body for call in read(DATA / "python" / "streams.yaml").exchanges)
    assert (file.text, chunks.text) == ("file", "ab")
    assert b"REDACTED_password_1" in form.data


def test_another_project_s_cassette(shared):
    [call] = read(shared / "public" / "captures" / "other" / "vcrpy-gzip.yaml").exchanges
    assert call.response.body.value["gzipped"] is True


@pytest.mark.parametrize(
    ("sent", "headers", "kind", "text"),
    [
        pytest.param("no", "", "text", "no", id="a word is no boolean"),
        pytest.param("12:30:45", "", "text", "12:30:45", id="a time is no number"),
        pytest.param("!!python/unicode 'a'", "", "text", "a", id="Python 2's text"),
        pytest.param("{a: 1}", "", "json", '{"a": 1}', id="a map is JSON"),
        pytest.param("{a: 1}", "Content-Type: [application/x-www-form-urlencoded]", "text", "a=1", id="or a form"),
        pytest.param("{a: !!binary /w==}", "", "unrecorded", "", id="a map that is not JSON"),
        pytest.param("!!python/object/apply:os.system [touch ran]", "", "unrecorded", "", id="no tag runs"),
        pytest.param(
            "a", "? !!python/object/new:multidict._multidict.istr [Accept] : [b]", "text", "a", id="a typed name"
        ),
    ],
)
def test_request_bodies(tmp_path, monkeypatch, sent, headers, kind, text):
    monkeypatch.chdir(tmp_path)
    [call] = read(cassette(tmp_path / "a.yaml", interaction(sent=sent, more=headers, method="POST"))).exchanges
    assert (call.request.body.kind, call.request.body.text, len(call.request.headers)) == (kind, text, bool(headers))
    assert not (tmp_path / "ran").exists()


def test_httpx_in_an_older_vcr_py(tmp_path):
    older = (
        "- request: {method: GET, uri: 'http://a.test/', body: ''}\n  response: {content: '[1]', status_code: 201}\n"
    )
    [call] = read(cassette(tmp_path / "a.yaml", older)).exchanges
    assert (call.response.status, call.response.body.value) == (201, [1])


def test_a_late_date_does_not_move_a_call(tmp_path):
    dated = (
        interaction(f"http://a.test/{hour}") + f"  recorded_at: Mon, 05 Jan 2026 {hour}:00:00 GMT\n"
        for hour in (11, 10)
    )
    assert [call.request.path for call in read(cassette(tmp_path / "a.yaml", *dated)).timeline()] == ["/11", "/10"]


BOMB = "".join(f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(12))
MERGE_BOMB = "".join(f"a{level + 1}: &a{level + 1} {{<<: [*a{level}, *a{level}]}}\n" for level in range(60))
DEEP_BY_ALIAS = "".join(f"a{level + 1}: &a{level + 1} [*a{level}]\n" for level in range(200))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(f"a0: &a0 [lol]\n{BOMB}interactions: []", "aliases that make it", id="an alias bomb"),
        pytest.param(f"a0: &a0 {{k: v}}\n{MERGE_BOMB}interactions: []", "aliases that make it", id="a merge bomb"),
        pytest.param("interactions: &a [*a]", "alias at line 1 to itself", id="a loop"),
        pytest.param("interactions: " + "[" * 500, "nested more deeply", id="deep"),
        pytest.param(f"a0: &a0 []\n{DEEP_BY_ALIAS}interactions: []", "nested more deeply", id="deep by aliases"),
        pytest.param("interactions:\n- a: 'hunter2\n", "not valid YAML at line 3", id="malformed"),
        pytest.param("interactions: [!!int hunter2]", "not valid YAML", id="a value unfit for its tag"),
        pytest.param("interactions:\n" + interaction(answer="half a bod"), "is cut off", id="cut off, and still YAML"),
        pytest.param("interactions: 3", "is not a VCR cassette", id="no list"),
        pytest.param('{"interactions": [{"request": {"path": "/"}}]}', "no request has a `uri`", id="a Pact file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(truetwin.InputError, match=cause) as raised:
        read(tmp_path / "bad.yaml")
    assert "bad.yaml" in str(raised.value) and "hunter2" not in str(raised.value)


def test_an_alias_and_an_odd_record_cost_nothing(tmp_path):
    shared_body = interaction(answer="&list '[1]'"), "- 7\n", interaction(answer="*list")
    recording = read(cassette(tmp_path / "a.yaml", *shared_body))
    assert [(call.ordinal, call.response.body.value) for call in recording.exchanges] == [(0, [1]), (2, [1])]


@pytest.fixture
def suite(tmp_path):
    """A test suite's cassettes: of a server with another port each time, and of a second service."""
    folder, trees = tmp_path / "cassettes", [{"id": 1, "name": "Ash"}, {"id": 2, "name": "Elm"}]
    cassette(
        folder / "a" / "test_one.yaml", interaction("http://127.0.0.1:40001/trees/7", """'{"id": 7, "name": "Fig"}'""")
    )
    cassette(folder / "b" / "test_one.yaml", interaction("http://127.0.0.1:40002/trees", repr(json.dumps(trees))))
    cassette(folder / "test_pay.yaml", interaction("https://pay.test/charges"))
    (folder / "b" / "settings.yaml").write_text("debug: true")
    (folder / "b" / "old.har").write_text('{"log": {"entries": []}}')
    return folder


def test_a_folder_is_one_application_whose_fullest_cassette_gives_the_data(suite):
    with truetwin.learn(suite).episode() as episode:
        assert episode.request("GET", "/trees/2").body == {"id": 2, "name": "Elm"}
        assert "Fig" not in repr(episode.request("GET", "/trees/7").body)
    capture = Capture(suite)
    assert [tool.name for tool in capture.manifest.tools] == ["get_trees", "get_trees_by_id"]
    assert "captures of https://pay.test are left out" in " ".join(capture.recording.warnings)
    assert [tool.name for tool in Capture(suite, Options(origin="pay.test")).manifest.tools] == ["get_charges"]


def test_a_named_cassette_gives_the_data_and_is_not_read_twice(suite):
    capture = Capture(suite / "a" / "test_one.yaml", also=suite)
    assert [call.request.path for call in capture.recording.exchanges] == ["/trees/7", "/trees"]


def test_a_folder_of_probes_and_polly_s_names():
    report = truetwin.compare(DATA / "ruby" / "psych.yml", DATA / "polly")
    assert [probe.label for probe in report.probes] == ["trees/fetch", "trees/node-http"]


def test_scrub_writes_har_that_pairs_with_the_cassettes(suite, tmp_path):
    truetwin.scrub(suite, tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "a__test_one.yaml.har",
        "b__test_one.yaml.har",
        "test_pay.yaml.har",
    ]
    summary = truetwin.diff(suite, tmp_path / "out").summary
    assert (summary.steps, summary.equal) == (3, 3)
    with pytest.raises(truetwin.InputError, match="which VCR cannot play"):
        truetwin.scrub(suite / "test_pay.yaml", tmp_path / "clean.yaml")
