"""`truetwin record`, as a process."""

import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
import pytest
from typer.testing import CliRunner

from tests.commands import in_background
from tests.network.recorded_app import ZIPPED, application, recorded
from truetwin.captures.loading import CaptureFile
from truetwin.cli import app as commands
from truetwin.messages.options import Options
from truetwin.network.exchanges import BODY_LIMIT


@pytest.fixture(scope="module")
def app():
    with application() as server:
        yield server


@pytest.fixture(scope="module")
def nowhere():
    """A port that is ours, and takes no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@contextmanager
def recording(url, har, **env):
    with in_background(["record", url, "-o", har], har.parent, env) as process:
        address = re.search(r" at (\S+)", process.stderr.readline())[1]
        with httpx.Client(base_url=address, trust_env=False) as client:
            yield SimpleNamespace(process=process, client=client, url=address, har=har)


@pytest.fixture(scope="module")
def proxy(app, nowhere, tmp_path_factory):
    url, har = app.url.replace("//", "//me:HIDE@"), tmp_path_factory.mktemp("proxy") / "out.har"
    with recording(url, har, http_proxy=nowhere, ALL_PROXY=nowhere, no_proxy="", NO_PROXY="") as running:
        yield running


def raw(proxy, method, target, body=None, **headers):
    connection = http.client.HTTPConnection(proxy.url.removeprefix("http://"))
    try:
        connection.request(method, target, body, headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


@pytest.mark.parametrize("method", ["GET", "DELETE", "POST"])
def test_targets_and_bodies_pass_unchanged(proxy, method):
    target = "/a/../b%2fc//d?x=%7e+1&&y={}"
    for body in (b"sent", iter([b"se", b"nt"])):
        assert json.loads(raw(proxy, method, target, body)[1]) == {"target": target, "body": "sent"}
        request = recorded(proxy.har)[-1].request
        assert (request.method, request.target, request.body.text) == (method, target, "sent")


def test_compression_passes_and_is_decoded_in_the_file(proxy, app):
    assert raw(proxy, "GET", "/zip", **{"Accept-Encoding": "br, gzip"}) == (200, ZIPPED)
    assert recorded(proxy.har)[-1].response.body.value == {"zipped": True}
    assert app.seen["accept-encoding"] == "gzip"
    assert raw(proxy, "HEAD", "/zip") == (200, b"")
    assert recorded(proxy.har)[-1].request.method == "HEAD"


def test_redirects_cookies_and_the_login(proxy, app):
    response = proxy.client.get("/moved")
    assert (response.status_code, response.headers["location"]) == (302, f"{proxy.url}/zip")
    assert response.headers.get_list("set-cookie") == ["a=HIDE", "b=HIDE"]
    raw(proxy, "GET", "/a")
    assert (app.seen["cookie"], app.seen["authorization"]) == (None, "Basic bWU6SElERQ==")
    assert not re.search("HIDE|bWU6SElERQ", proxy.har.read_text())


def test_a_stream_is_not_held_back(proxy, app):
    with proxy.client.stream("GET", "/stream", timeout=3) as response:
        lines = response.iter_lines()
        assert next(lines) == "one"
        app.go_on.release()
        assert list(lines) == ["two"]
    assert recorded(proxy.har)[-1].response.body.text == "one\ntwo\n"


def test_a_stream_that_the_client_leaves_is_cut(proxy, app):
    count, deadline = len(recorded(proxy.har)), time.monotonic() + 5
    with proxy.client.stream("GET", "/stream"):
        pass
    while proxy.har.read_text().count("startedDateTime") == count and time.monotonic() < deadline:
        time.sleep(0.02)
    app.go_on.release()
    assert recorded(proxy.har)[count].response.body.kind == "cut"


def test_large_broken_and_missing_answers(proxy):
    assert len(proxy.client.get("/large").content) == BODY_LIMIT + 1
    with pytest.raises(httpx.RemoteProtocolError):
        proxy.client.get("/broken")
    assert proxy.client.get("/silent").status_code == 502
    large, broken, silent = recorded(proxy.har)[-3:]
    assert (large.response.body.kind, broken.response.body.kind, silent.response) == ("cut", "cut", None)


def test_only_calls_for_the_one_origin_pass(proxy, nowhere):
    count = len(recorded(proxy.har))
    assert raw(proxy, "GET", f"{nowhere}/a")[0] == 400
    assert raw(proxy, "CONNECT", nowhere.removeprefix("http://"))[0] == 400
    assert raw(proxy, "GET", "/a", Host="other.test")[0] == 421
    assert raw(proxy, "GET", "/a", Origin="http://other.test")[0] == 403
    assert len(recorded(proxy.har)) == count


def test_an_application_that_goes_away_and_ctrl_c(tmp_path):
    with application() as own, recording(own.url, tmp_path / "out.har") as proxy:
        proxy.client.get("/pets")
        stream = proxy.client.send(proxy.client.build_request("GET", "/stream"), stream=True)
        own.shutdown()
        own.socket.shutdown(socket.SHUT_RDWR)
        response = proxy.client.get("/pets?token=HIDE")
        assert (response.status_code, "cannot be reached" in response.text) == (502, True)
        proxy.process.send_signal(signal.SIGINT)
        status, out, err = proxy.process.wait(), proxy.process.stdout.read(), proxy.process.stderr.read()
        stream.close()
        own.go_on.release()
    assert (status, "Recorded 2 exchanges" in out, "with no guess" in out) == (0, True, True)
    assert re.fullmatch(r"200 GET /pets\n502: .* cannot be reached .*\n200 GET /stream \(cut\)\n", err)


def test_a_kill_loses_no_finished_exchange(app, tmp_path):
    finished = []
    with recording(app.url, tmp_path / "out.har") as proxy, suppress(httpx.TransportError):
        while True:
            proxy.client.post(target := f"/pets/{len(finished)}", content=b"x" * 200_000).raise_for_status()
            finished.append(target)
            if len(finished) == 5:
                threading.Timer(0.03, proxy.process.send_signal, [signal.SIGKILL]).start()
    held = [it.request.path for it in CaptureFile(proxy.har, Options()).recording(as_probe=True).exchanges]
    assert len(finished) >= 5
    assert held[: len(finished)] == finished


def test_a_command_gets_the_address_and_gives_the_status(app, nowhere, cli, monkeypatch):
    script = "import os, urllib.request as r; print(r.urlopen(os.environ['TRUETWIN_URL'] + '/pets').status); exit(7)"
    url = app.url.replace("//", "//me:HIDE@") + "/v1/"
    monkeypatch.setenv("http_proxy", nowhere)
    done = cli("record", url, "-o", "out.har", "--json", "--", sys.executable, "-c", script)
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["command_status"], summary["exchanges"]) == (7, 7, 1)
    assert summary["coverage"]["tools"]
    assert sorted(done.stderr.splitlines()[1:]) == ["200", "200 GET /v1/pets"]
    assert "HIDE" not in done.stdout + done.stderr


def test_bad_input_exits_2_and_leaves_no_file(app, nowhere, tmp_path, monkeypatch):
    def refused(*words):
        result = CliRunner().invoke(commands, ["record", "-o", str(tmp_path / "out.har"), *words])
        assert (result.exit_code, list(tmp_path.iterdir()), "HIDE" in result.output) == (2, [], False)
        return result.output

    assert "cannot be reached" in refused(nowhere.replace("//", "//me:HIDE@"))
    assert "URL cannot be used" in refused("me:HIDE@127.0.0.1")
    assert "no program" in refused(app.url, "--", str(tmp_path / "missing"))
    monkeypatch.setattr("truetwin.network.find_spec", lambda name: None)
    assert "pip install '.[network]'" in refused(app.url)


def test_a_recorder_needs_no_extra(tmp_path):
    script = "import sys; sys.modules['httpx'] = None; import truetwin; truetwin.Recorder('out.har').__enter__()"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
