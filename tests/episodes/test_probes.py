"""From an episode to a probe, through `rerun` against a real server, to `diff`."""

import json
import threading
import uuid
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import truetwin
from tests.recordings import START, call, write_har


class Notes:
    """An application with random ids and a clock. Its capture never shows that it cuts a long text."""

    def __init__(self):
        self.notes = {}

    def answer(self, method, path, sent, now):
        key = path.removeprefix("/notes/")
        if method == "POST":
            note = {"id": str(uuid.UUID(int=hash(now) ** 2 % 2**128, version=4)), "text": sent["text"][:20]}
            self.notes[note["id"]] = note | {"created_at": now.strftime("%Y-%m-%dT%H:%M:%SZ")}
            return 201, self.notes[note["id"]]
        if path == "/notes":
            return 200, list(self.notes.values())
        return (200, self.notes[key]) if key in self.notes else (404, {"error": "not found"})


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    application, calls = Notes(), []

    def ask(method, path, **sent):
        status, body = application.answer(method, path, sent, START + timedelta(seconds=len(calls)))
        calls.append(call(f"{method} {path}", body, status=status, **({"sent": sent} if sent else {})))
        return body

    ask("GET", "/notes")
    for text in ("Milk", "Bread", "Stamps"):
        ask("GET", "/notes/" + ask("POST", "/notes", text=text)["id"])
    ask("GET", "/notes")
    return truetwin.learn(write_har(tmp_path_factory.mktemp("notes") / "notes.har", calls), sensitive_values="Zanzibar")


@pytest.fixture
def url():
    application = Notes()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
            is_typed = not sent or self.headers["content-type"] == "application/json"
            status, body = (
                application.answer(self.command, self.path, sent, datetime.now(UTC)) if is_typed else (415, {})
            )
            self.send_response_only(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        do_GET = do_POST = respond

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("text", "last", "agreeing"),
    [
        pytest.param("Jam", "/notes", [True, True, True], id="other ids and times agree"),
        pytest.param(
            "A text that the application cuts", "/notes", [False] * 3, id="what the twin never learned differs"
        ),
        pytest.param("Jam", "/tags", [True, True, False], id="a refusal differs"),
    ],
)
def test_the_loop(twin, url, tmp_path, text, last, agreeing):
    episode = twin.episode()
    made = episode.call("post_notes", {"body": {"text": text}})
    episode.call("no_such_tool")
    episode.request("GET", f"/notes/{made.body['id']}")
    episode.request("GET", last)
    episode.save_probe(tmp_path / "agent.har")
    truetwin.rerun(tmp_path / "agent.har", url, tmp_path / "real.har", allow_writes=True)
    [probe] = truetwin.diff(tmp_path / "agent.har", tmp_path / "real.har").probes
    assert [step.equal for step in probe.results] == agreeing


def test_a_probe_holds_no_secret(twin, tmp_path):
    episode = twin.episode()
    episode.request("POST", "/notes", {"text": "tok-4f9a8b7c6d"})
    episode.request("POST", "/notes", {"text": "To Zanzibar", "password": "hunter-22"})
    episode.request("GET", "/notes?api_key=key-1a2b3c", headers={"Authorization": "Bearer tok-4f9a8b7c6d"})
    episode.save_probe(tmp_path / "agent.har")
    saved = (tmp_path / "agent.har").read_text()
    assert [secret for secret in ("tok-4f9a", "Zanzibar", "hunter-22", "key-1a2b") if secret in saved] == []
    assert len(json.loads(saved)["log"]["entries"]) == 3


def test_a_probe_replaces_no_file_unless_asked(twin, tmp_path):
    episode, path = twin.episode(), write_har(tmp_path / "capture.har", [])
    with pytest.raises(truetwin.InputError, match="no request"):
        episode.save_probe(tmp_path / "empty.har")
    episode.request("GET", "/notes")
    with pytest.raises(truetwin.InputError, match="exists"):
        episode.save_probe(path)
    episode.save_probe(path, overwrite=True)
    assert [file.name for file in tmp_path.iterdir()] == ["capture.har"] and "/notes" in path.read_text()
