import json
import os
import pty
import subprocess
import sys

import pytest

import truetwin
from tests.recordings import call, write_har
from truetwin.actors.system import ACTORS


def patched(actor, statement):
    """Python that makes one actor run a statement on each message."""
    return (
        f"import os, signal, time\nfrom {actor.__module__} import {actor.__name__} as actor\nhandle = actor.handle\n"
        f"def changed(self, message):\n    {statement}\n    return handle(self, message)\nactor.handle = changed"
    )


def test_bytes_do_not_depend_on_hash_seed_or_folder_and_replay_repeats_them(cli, example, tmp_path):
    first = cli("compare", example / "capture.har", "--probe", example / "probes", "--log", "a.jsonl", "--verbose",
                env={"PYTHONHASHSEED": "1"})  # fmt: skip
    second = cli("compare", "capture.har", "--probe", "probes", "--log", tmp_path / "b.jsonl", "--json",
                 cwd=example, env={"PYTHONHASHSEED": "2"})  # fmt: skip
    assert (first.returncode, first.stderr) == (0, "")
    assert (tmp_path / "a.jsonl").read_bytes() == (tmp_path / "b.jsonl").read_bytes()
    assert first.stdout == cli("replay", "b.jsonl", "--verbose").stdout
    assert second.stdout == cli("replay", "a.jsonl", "--json").stdout
    summary = cli("replay", "a.jsonl").stdout.splitlines()
    assert len(summary) <= 40, "it fits a screen"
    assert "ignoring order" in summary[2]


@pytest.mark.parametrize("actor", ACTORS, ids=lambda actor: actor.role)
def test_a_crash_exits_70_with_no_report(cli, example, actor):
    done = cli("diff", example / "probes", example / "twins", prelude=patched(actor, "raise ValueError('boom')"))
    assert (done.returncode, done.stdout) == (70, "")
    assert f"failed in the {actor.role}" in done.stderr
    assert "Traceback" not in done.stderr


def test_ctrl_c_does_not_wait_for_a_busy_handler_and_leaves_no_log(cli, example, tmp_path):
    stuck = patched(ACTORS[3], "os.kill(os.getpid(), signal.SIGINT); time.sleep(600)")
    done = cli("diff", example / "probes", example / "twins", "--log", "run.jsonl", prelude=stuck)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "truetwin: interrupted\n")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("role", ["capture", "probe"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(None, "no such file", id="missing"),
        pytest.param("", "is empty", id="empty"),
        pytest.param('{"log": {"entries": [{"request": {"meth', "cut off at line 1", id="cut"),
        pytest.param("<html></html>", "is not a", id="not JSON"),
        pytest.param('{"name": "a package"}', "is not a", id="other JSON"),
    ],
)
def test_a_bad_file_exits_2_and_spares_the_old_log(cli, example, tmp_path, role, content, cause):
    if content is not None:
        (tmp_path / "bad.har").write_text(content)
    (tmp_path / "run.jsonl").write_text('{"format": "truetwin-log"}')
    before = set(tmp_path.iterdir())
    good = example / "probes" / "crud.har"
    capture, probe = ("bad.har", good) if role == "capture" else (good, "bad.har")

    done = cli("compare", capture, "--probe", good, "--probe", probe, "--log", "run.jsonl", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    [message] = done.stderr.splitlines()
    assert "bad.har" in message
    assert cause in message
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "run.jsonl").read_text() == '{"format": "truetwin-log"}'


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        pytest.param("diff a/x.har b/x.har --log b/x.har", "is also an input", id="log over an input"),
        pytest.param("diff a/x.har b/x.har --log nowhere/run.jsonl", "cannot be written", id="log in no folder"),
        pytest.param("diff a b", "y.har: has no counterpart", id="folders with other names"),
        pytest.param("diff a b/x.har", "one is a folder", id="a folder and a file"),
        pytest.param("compare a/x.har --probe empty", "holds no captures", id="empty folder"),
        pytest.param("compare a/x.har --probe b --template-rule odd", "odd", id="unknown template rule"),
        pytest.param("replay a/x.har", "does not open a truetwin log", id="not a log"),
    ],
)
def test_bad_usage_exits_2(cli, tmp_path, arguments, cause):
    (tmp_path / "empty").mkdir()
    for name in ("a/x.har", "b/x.har", "b/y.har"):
        write_har(tmp_path / name, [call("GET /api/pets", [])])
    done = cli(*arguments.split())
    assert done.returncode == 2
    assert cause in done.stderr


def test_debug_goes_to_stderr_bound_to_actor_probe_and_step(cli, example):
    done = cli("diff", example / "probes", example / "twins", "--rules", "standard", "--debug", "--json")
    assert "actor='differ' probe=2 step=3" in done.stderr
    assert json.loads(done.stdout)["status"] == "complete"


def test_progress_shows_on_a_terminal(example):
    reader, terminal = pty.openpty()
    script = "import truetwin.cli.reporting as p; p.QUIET_SECONDS = 0; from truetwin.cli import main; main()"
    command = [sys.executable, "-c", script, "diff", example / "probes" / "crud.har", example / "twins" / "crud.har"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True)
    assert b"Compared" in os.read(reader, 4096)
    assert b"Compared" not in done.stdout
    os.close(reader)
    os.close(terminal)


def test_nothing_compared_is_never_full_agreement(cli, tmp_path):
    silent = write_har(tmp_path / "silent.har", [call("GET /api/pets", status=0)])
    shown = cli("diff", silent, silent).stdout
    assert "Nothing was compared" in shown
    assert "1 record: 1 no-response" in shown
    assert "%" not in shown
    assert json.loads(cli("diff", silent, silent, "--json").stdout)["summary"]["agreement"] is None


def test_recorded_text_stays_text_in_the_terminal(cli, tmp_path):
    live = write_har(tmp_path / "live.har", [call("GET /api/\x1b[2J", {"[bold]\x1b[31m\ud800": "\u202e\x9b"})])
    other = write_har(tmp_path / "other.har", [call("GET /api/\x1b[2J", {})])
    shown = cli("diff", live, other, "--verbose").stdout
    assert "[bold]\\u001b[31m" in shown
    assert not {"\x1b", "\u202e", "\x9b"} & set(shown)


@pytest.mark.parametrize(
    ("view", "member", "text"),
    [
        ("records", "records", "/books/1"),
        ("surface", "groups", "/books/{numeric}"),
        ("manifest", "tools", "get_books_by_id"),
    ],
)
def test_inspect_views(cli, example, view, member, text):
    assert text in cli("inspect", example / "capture.har", "--view", view).stdout
    assert text in json.dumps(
        json.loads(cli("inspect", example / "capture.har", "--view", view, "--json").stdout)[member]
    )


def test_a_manifest_of_graphql_is_printed_as_json(cli, tmp_path):
    asked = {"query": "query ($n: Int) { pet(id: $n) { id } }", "variables": {"n": 1}}
    write_har(tmp_path / "a.har", [call("POST /graphql", {"data": {"pet": {"id": 1}}}, sent=asked)])
    [graph] = json.loads(cli("inspect", "a.har", "--view", "manifest", "--json").stdout)["dialects"]
    assert graph["roots"]["pet"]["variables"] == [[["id"], "Int"]]


def test_a_file_that_a_supplied_environment_left_open_is_written_out(cli, example, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import truetwin\n"
        "notes = open('notes.txt', 'w')\n"
        "def answer(request):\n"
        "    notes.write('.')\n"
        "    return truetwin.Response(204)\n"
        "environment = truetwin.FunctionEnvironment(answer)\n"
    )
    done = cli("compare", example / "capture.har", example / "probes", "--environment", "mine:environment", env={})
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "notes.txt").read_text()


def test_verbose_tells_calls_apart_by_their_query(cli, tmp_path):
    file = write_har(tmp_path / "a.har", [call("GET /pets?page=2&api_key=k-123456", []), call("GET /pets", [])])
    shown = cli("diff", file, file, "-v").stdout
    assert "#0 GET /pets?page=2&api_key=" in shown and "#1 GET /pets  " in shown
    assert "k-123456" not in shown


@pytest.mark.parametrize(
    ("path", "origin", "title"),
    [
        pytest.param("zoo/pets.har.gz", "http://127.0.0.1:41200", "pets", id="the file"),
        pytest.param("zoo/tests/capture-2.har", "http://localhost", "zoo", id="the first folder that says more"),
        pytest.param("zoo/pets.har", "http://shop.test", "shop-test", id="a host that has a name"),
        pytest.param("zoo/hunter2.har", "http://localhost", "localhost", id="never a declared secret"),
    ],
)
def test_the_title_of_a_local_server_s_twin(tmp_path, path, origin, title):
    file = write_har(tmp_path / path, [call(f"GET {origin}/pets", [])])
    assert truetwin.compare(file, file, sensitive_values=["hunter2"]).environment.name == title
    assert truetwin.learn(file, sensitive_values=["hunter2"]).name == title
