"""`rerun` against small servers on loopback."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import truetwin
from tests.recordings import UNRECORDED, call, write_har
from truetwin.cli import app

OLD, NEW = "0b7e3f52-1c1d-4a55-9d0e-5f6a7b8c9d01", "f3a9c1e7-8b2d-4c66-a1f0-0e1d2c3b4a59"
READ = call("GET /pets", [])


@pytest.fixture
def server():
    """`answers` maps a request line to a status, a body and headers; None never answers."""
    state, done = SimpleNamespace(answers={}, seen=[]), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            line, body = f"{self.command} {self.path}", self.rfile.read(int(self.headers.get("content-length", 0)))
            state.seen.append(SimpleNamespace(line=line, headers=self.headers, body=body))
            if (answer := state.answers.get(line, (200, [], {}))) is None:
                done.wait()
                return
            self.send_response_only(answer[0])
            for name, value in {"Content-Type": "application/json", **answer[2]}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(answer[1]).encode())

        do_GET = do_POST = do_PUT = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        state.url = f"http://127.0.0.1:{running.server_port}"
        yield state
        done.set()
        running.shutdown()


@pytest.fixture
def rerun(server, tmp_path, monkeypatch):
    """Reruns `probes/`, whose files hold these lists of calls, into `out/`."""
    monkeypatch.chdir(tmp_path)

    def run(*probes, flags=(), url=None, output="out"):
        for name, calls in zip("abc", probes, strict=False):
            write_har(f"probes/{name}.har", calls)
        return CliRunner().invoke(app, ["rerun", "probes", url or server.url, "-o", output, *flags])

    return run


def lines(server):
    return [it.line for it in server.seen]


def test_ids_and_etags_are_translated_under_a_base_path(rerun, server):
    server.answers = {
        "GET /base/pets": (200, [{"id": 41, "name": "Rex", "vet": NEW}], {}),
        f"GET /base/vets/{NEW}": (200, {"id": NEW}, {}),
        "GET /base/pets/41": (200, {"id": 41, "name": "Rex"}, {"ETag": '"new-version"'}),
    }
    probe = [
        call("GET /pets", [{"id": 7, "name": "Rex", "vet": OLD}]),
        call(f"GET /vets/{OLD}", {"id": OLD}),
        call("GET /pets/7", {"id": 7, "name": "Rex"}, headers={"ETag": '"old-version"'}),
        call("PUT /pets/7", [], sent={"vet": OLD}, sent_headers={"If-Match": '"old-version"'}),
    ]
    result = rerun(probe, url=f"{server.url}/base/", flags=["--allow-writes"])
    assert result.stdout.endswith("Next: truetwin diff probes out --rules extended\n")
    assert lines(server) == [*server.answers, "PUT /base/pets/41"]
    assert (server.seen[3].headers["if-match"], json.loads(server.seen[3].body)) == ('"new-version"', {"vet": NEW})
    summary = truetwin.diff("probes", "out", rules="extended").summary
    assert summary.equal == summary.steps == 4


def test_a_base_path_that_the_probe_has_is_not_doubled(rerun, server):
    rerun([call("GET /base/pets", [])], url=f"{server.url}/base")
    assert lines(server) == ["GET /base/pets"]
    assert truetwin.diff("probes", "out").summary.equal == 1


def test_calls_go_as_recorded_and_cookies_last_one_probe(rerun, server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)  # A proxy would be sent whole URLs.
    server.answers = {"GET /in": (302, [], {"Location": "/elsewhere", "Set-Cookie": "visit=1"})}
    stale = {"Host": "shop.test", "Content-Length": "99", "Content-Encoding": "gzip", "X-Own": "kept"}
    raw = "POST /a/../b%2fc//?q=%7e+1&q"
    rerun([call("GET /in"), call(raw, sent={}, sent_headers=stale)], [READ], flags=["--allow-writes"])
    assert lines(server) == ["GET /in", raw, "GET /pets"]
    assert [it.headers["cookie"] for it in server.seen] == [None, "visit=1", None]
    assert [server.seen[1].headers[name] for name in stale] == [server.url[7:], "2", None, "kept"]


def test_given_headers_reach_only_the_server(rerun, server, tmp_path, monkeypatch):
    monkeypatch.setenv("PASS", "Bearer hush-hush-1")
    server.answers = {"GET /pets": (200, {"you": "hush-hush-1"}, {"X-Shop": "z9", "X-Echo": "Bearer hush-hush-1"})}
    given = "X-Door: env:PASS", "X-Shop: z9", "Accept: application/json"
    result = rerun([READ], flags=[*(f"--header={it}" for it in given), "--json"])
    assert (server.seen[0].headers["x-door"], server.seen[0].headers["x-shop"]) == ("Bearer hush-hush-1", "z9")
    written = (tmp_path / "out/a.har").read_text().lower()
    assert not [it for it in ("hush", "x-door", "x-shop", "z9") if it in written + result.output]
    assert "application/json" in written
    assert json.loads(result.stdout)["probes"][0]["sent"] == 1


@pytest.mark.parametrize(
    ("second", "arguments", "said"),
    [
        (call("POST /pets"), {"flags": ["--reset", "touch reset"]}, "--allow-writes"),
        (READ, {"output": "probes", "flags": ["--force"]}, "also an input"),
        (READ, {"flags": ["--header", "hush-hush"]}, "is no header"),
        (READ, {"flags": ["--header", "A: hush\nhush"]}, "not a line"),
        (READ, {"flags": ["--header", "A: env:TRUETWIN_UNSET"]}, "not set"),
        (READ, {"flags": ["--timeout", "0"]}, "timeout"),
        (READ, {"url": "nowhere"}, "must be an origin"),
        (READ, {"flags": ["--header", "A: hush-hush", "--reset", "echo hush-hush; exit 3"]}, "status 3"),
    ],
)
def test_a_failed_check_sends_and_leaves_nothing(rerun, server, tmp_path, second, arguments, said):
    result = rerun([READ], [second], **arguments)
    assert (result.exit_code, server.seen, [it.name for it in tmp_path.iterdir()]) == (2, [], ["probes"])
    assert said in result.output and "hush" not in result.output


def test_outputs_are_replaced_only_when_asked_and_all_at_once(rerun, server, tmp_path):
    old = write_har("out/a.har", [])
    before = old.read_text()
    assert "--force" in rerun([READ], [READ]).output and not server.seen
    assert rerun(flags=["--force", "--reset", "mkdir only-once"]).exit_code == 2
    assert (len(server.seen), list(old.parent.iterdir()), old.read_text()) == (1, [old], before)
    assert rerun(flags=["--force"]).exit_code == 0 and old.read_text() != before


def test_a_call_that_is_not_whole_is_not_sent(rerun, server):
    lost = call("POST /lost")
    lost["request"] |= {"bodySize": 20, "postData": {"mimeType": "application/json"}}
    probe = [lost, call("POST /in", sent={"pin": "1"}), call("GET /in?pin=1"), call("GET /pets", UNRECORDED)]
    result = rerun([*probe, call("GET http://other.test/")], flags=["--allow-writes", "--redact", "/pin"])
    assert lines(server) == ["GET /pets"]
    for said in ("body was not recorded (record 0)", "redacted (record 1, 2)", "another origin (record 4)"):
        assert said in result.stdout


def test_an_unreachable_server_leaves_no_file(rerun, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = rerun([READ], url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert result.exit_code == 2 and "cannot be reached" in result.output
    assert not (tmp_path / "out").exists()


def test_a_timeout_is_recorded_and_ends_its_probe(rerun, server, tmp_path):
    server.answers = {"POST /slow": None}
    result = rerun([call("POST /slow"), call("GET /later")], [READ], flags=["--allow-writes", "--timeout", "0.5"])
    assert (result.exit_code, lines(server)) == (1, ["POST /slow", "GET /pets"])
    assert "POST /slow, timed out after 0.5 s" in result.stdout
    [entry] = json.loads((tmp_path / "out/a.har").read_text())["log"]["entries"]
    assert entry["response"]["status"] == 0 and entry["time"] >= 500


def test_without_the_extra_it_says_what_to_install(cli, server):
    result = cli("rerun", "a.har", server.url, "-o", "b.har", prelude="import sys; sys.modules['httpx'] = None")
    assert result.returncode == 2 and "pip install '.[network]'" in result.stderr


@pytest.mark.parametrize(("recorded", "warns"), [(200, True), (401, False)])
def test_a_new_401_asks_for_credentials(rerun, server, recorded, warns):
    server.answers = {"GET /pets": (401, {}, {})}
    assert ("Give credentials with --header" in rerun([call("GET /pets", {}, status=recorded)]).stdout) == warns
