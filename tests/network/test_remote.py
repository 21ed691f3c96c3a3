"""Comparing with a running environment, through truetwin's public names alone."""

import json
import signal
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import takewhile

import pytest

import truetwin
from tests.network.servers import KEY, LIBRARY, episode, started
from tests.recordings import call, write_har

CRUD = LIBRARY.parent / "probes" / "crud.har"
PETS = [{"id": 1, "name": "Rex"}]


@pytest.fixture(autouse=True)
def no_thread_outlives_the_run():
    before = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= before


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TRUETWIN_KEY", KEY)


@pytest.fixture
def pets(tmp_path):
    return write_har(tmp_path / "pets.har", [call("GET /pets", PETS)])


def after_the_third_step(comparison, action):
    """Once, and before the fourth call is made."""
    compared = []

    def count(event):
        if isinstance(event, truetwin.StepCompared):
            compared.append(event)
            if len(compared) == 3:
                action()

    comparison.subscribe(count)


def assert_refused(results, cause):
    assert {result.categories for result in results} == {("refused",)}
    assert all(cause in repr(result.differences) for result in results)


def assert_same_verdicts(folder, url):
    files = folder / "capture.har", folder / "probes"
    local, remote = (truetwin.compare(*files, environment=it, rules="extended") for it in (None, url))
    # Not every tool takes `If-Match`, so a write that it stops may go through, and the two states part there.
    pairs = [
        pair
        for ours, theirs in zip(local.probes, remote.probes, strict=True)
        for pair in takewhile(lambda pair: pair[0].live_status != 412, zip(ours.results, theirs.results, strict=True))
    ]
    # Tools can send no malformed JSON, as some probes of errors do, and reach no route that is only guessed.
    unsent = [result for _, result in pairs if "no argument for this call's body" in repr(result.differences)]
    assert all(result.live_status == 400 for result in unsent)
    unsent += [result for _, result in pairs if "no-tool" in result.categories]
    assert [result for _, result in pairs if result not in unsent] == [
        expected for expected, result in pairs if result not in unsent
    ]
    assert any(result.guessed for _, result in pairs) == any(expected.guessed for expected, _ in pairs)


def test_the_served_environment_gives_the_verdicts_of_the_one_in_process(library):
    with episode(library) as own:
        assert_same_verdicts(LIBRARY.parent, own.base)


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs to pause a process")
def test_a_passed_deadline_or_a_death_costs_that_probe_and_not_the_run():
    [expected] = truetwin.compare(LIBRARY, CRUD).probes
    with started(LIBRARY) as (server, url), truetwin.Comparison(LIBRARY, environment=url, deadline=1) as comparison:
        after_the_third_step(comparison, lambda: server.send_signal(signal.SIGSTOP))
        late = comparison.submit(CRUD).result()
        server.send_signal(signal.SIGCONT)
        following = comparison.submit(CRUD).result()
        after_the_third_step(comparison, server.kill)
        broken, unreached = comparison.submit(CRUD).result(), comparison.submit(CRUD).result()
    assert late.results[:3] == broken.results[:3] == expected.results[:3]
    assert_refused(late.results[3:], "deadline of 1 s")
    assert following.results == expected.results
    assert_refused(broken.results[3:] + unreached.results, "the connection failed")
    assert comparison.report().summary.steps == 4 * expected.steps


@pytest.mark.parametrize("given", ["", "not-the-servers-key"])
def test_without_the_key_no_probe_is_run(library, monkeypatch, given):
    monkeypatch.setenv("TRUETWIN_KEY", given)
    with pytest.raises(truetwin.InputError, match="Set TRUETWIN_KEY"):
        truetwin.compare(LIBRARY, CRUD, environment=library.url)


def test_a_server_that_never_answers_is_an_input_error(pets):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(truetwin.InputError) as raised:
        url = f"http://me:hunter2@127.0.0.1:{silent.getsockname()[1]}"
        truetwin.compare(pets, pets, environment=url, deadline=0.1)
    assert "deadline" in str(raised.value) and "hunter2" not in str(raised.value)


def test_without_a_url_no_socket_is_used(cli):
    prelude = (
        "import sys; sys.addaudithook(lambda name, _: name.startswith('socket.') and print(name, file=sys.stderr))"
    )
    done = cli("compare", LIBRARY, "--probe", CRUD, "--json", prelude=prelude)
    assert json.loads(done.stdout)["summary"]["steps"] and "socket." not in done.stderr


class Streaming(BaseHTTPRequestHandler):
    """An MCP server unlike ours: it has sessions but no state, answers in events, and pages its tools."""

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append((message["method"], self.headers["mcp-session-id"]))
        last_page = "cursor" in message.get("params", {})
        result = {
            "tools/list": {"tools": [self.server.tool]} if last_page else {"tools": [], "nextCursor": "2"},
            "tools/call": self.server.result,
        }.get(message["method"], {})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("mcp-session-id", "s1")
        self.end_headers()
        reply = {"error": {"code": -32601}} if message["method"] == "data/reset" else {"result": result}
        events = [{"method": "notifications/message"}, {"id": message.get("id"), **reply}]
        if "id" in message:
            self.wfile.write("".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events).encode())

    def do_DELETE(self):
        self.server.seen.append((self.command, self.headers["mcp-session-id"]))
        self.send_response(200)
        self.end_headers()

    do_GET = do_DELETE

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_server(result=None):
    with HTTPServer(("127.0.0.1", 0), Streaming) as server:
        server.url, server.seen, server.result = f"http://127.0.0.1:{server.server_port}", [], result
        server.tool = {"name": "get_pets", "inputSchema": {"type": "object"}}
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def test_the_command_measures_a_server_with_sessions_and_events(cli, pets):
    answer = {"status": 200, "content_type": "application/json", "body": PETS}
    with mock_server({"content": [], "structuredContent": answer}) as server:
        done = cli("compare", pets, "--probe", pets, "--environment", server.url, "--json")
    assert json.loads(done.stdout)["summary"]["agreement"] == 1
    assert server.seen[-3:] == [("data/reset", None), ("tools/call", "s1"), ("DELETE", "s1")]


@pytest.mark.parametrize("result", [None, {}, {"content": 1}, {"structuredContent": {"status": "fine"}}])
def test_a_malformed_answer_costs_that_probe(pets, result):
    with mock_server(result) as server:
        [probe] = truetwin.compare(pets, pets, environment=server.url).probes
    assert_refused(probe.results, "The environment failed")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda url: {"name": "get_shops"}, "offers no tool of this capture"),
        (lambda url: {"inputSchema": {"type": "nonsense"}}, "is malformed"),
        (lambda url: {"inputSchema": {"$ref": f"{url}/schema.json"}}, "refers to another document"),
    ],
)
def test_unusable_tools_are_an_input_error(pets, change, cause):
    with mock_server() as server, pytest.raises(truetwin.InputError, match=cause):
        server.tool |= change(server.url)
        truetwin.compare(pets, pets, environment=server.url)
    assert "GET" not in dict(server.seen)
