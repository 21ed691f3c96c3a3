"""Python code in a child process: what it is handed, and what its failures cost."""

import os
import select
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from truetwin.adapters.child import ChildEnvironment, ChildError
from truetwin.errors import InputError
from truetwin.messages.calls import Call
from truetwin.messages.http import Body, Request

CANDIDATE = """
import os, subprocess, sys, time
from truetwin import Answer, Body, Environment, Response, Session
from truetwin.messages.calls import ToolInputs

print("imported")
VERSION = "original"
calls = []

def handler(request):
    calls.append(request)
    return [eval(request.body.text)]

handler.reset = calls.clear

def factory():
    made = []
    return lambda request: made.append(1) or [len(made)]

def wsgi(environ, start_response):
    start_response("200 OK", [("content-type", "application/json")])
    return [b"[1]"]

def slow_reset():
    time.sleep(60)

def spin():
    while True:
        pass

def garble(data):
    for descriptor in range(3, 6):
        try:
            os.write(descriptor, data)
        except OSError:
            pass

def hold(fifo):
    end = open(fifo, "w")
    subprocess.Popen(["sleep", "60"], stdout=end)
    print(file=end, flush=True)
    sum(range(10**10))

class Tools(Environment, Session):
    tools = {"get": ToolInputs("get", "GET", "/{id}", ((0, "id"),), (), None, {"properties": {"id": {"const": "7"}}})}

    def open(self):
        return self

    def answer(self, call):
        return Answer(Response(200, body=Body.of_json(call.arguments)))
"""


@pytest.fixture
def child(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "candidate.py").write_text(CANDIDATE)
    made = []

    def make(name="candidate:handler", deadline=5, **options):
        made.append(ChildEnvironment(name, deadline=deadline, memory=512 << 20, **options))
        return made[-1]

    yield make
    for environment in made:
        environment.close()


def ask(session, expression="len(calls)"):
    return session.answer(Call(Request("POST", "/", body=Body("text", expression)))).response.body.value[0]


@pytest.mark.parametrize(("name", "counts"), [("handler", [1, 2, 1]), ("factory", [1, 2, 1]), ("wsgi", [1, 1, 1])])
def test_each_probe_is_reset(child, name, counts):
    environment = child(f"candidate:{name}")
    first = environment.open()
    assert [ask(first), ask(first), ask(environment.open())] == counts
    with pytest.raises(ChildError, match="session has ended"):
        ask(first)


def test_tools_are_dispatched_in_the_child(child):
    environment = child("candidate:Tools")
    session = environment.open()
    assert (environment.tools, environment.shared_state) == (None, True)
    assert session.answer(Call(Request("GET", "/7"), "get")).response.body.value == {"id": "7"}
    assert "Invalid arguments" in session.answer(Call(Request("GET", "/8"), "get")).message
    assert session.answer(Call(Request("GET", "/7"), "other")).category == "not-served"


@pytest.mark.parametrize(
    ("expression", "cause", "survives"),
    [
        ("spin()", "deadline of 0.7 s", False),
        ("bytearray(1 << 30)", "memory limit", False),
        ("sys.exit(3)", "SystemExit: 3", False),
        ("os._exit(4)", "exited with status 4", False),
        ("os.abort()", "signal 6", False),
        ("garble(b'nonsense\\n')", "garbled", False),
        ('garble(b\'{"outcome": "done"}\\n\')', "garbled", False),
        ("[garble(b'x' * (1 << 20)) for _ in range(33)]", "over 32 MiB", False),
        ("1 / 0", "ZeroDivisionError: division by zero", True),
    ],
)
def test_a_failure_has_a_cause_and_the_next_probe_runs(child, expression, cause, survives):
    environment = child(deadline=0.7 if expression == "spin()" else 5)
    session = environment.open()
    process = ask(session, "os.getpid()")
    with pytest.raises(ChildError, match=cause):
        ask(session, expression)
    assert (ask(environment.open(), "os.getpid()") == process) is survives


def test_what_stays_within_the_limits_is_answered(child, capfd):
    session = child().open()
    assert ask(session, "time.sleep(0.05) or len(bytearray(1 << 24))") == 1 << 24
    assert ask(session, repr("x" * 500_000)) == "x" * 500_000
    assert ask(session, "[print('x' * 99_999), os.write(1, b'{}\\n'), os.write(2, b'!'), sys.stdin.read()][-1]") == ""
    assert capfd.readouterr() == ("", "")


def test_a_reset_has_the_deadline_but_the_start_has_longer(child):
    environment = child("candidate:slow_reset", deadline=0.01)
    environment.start()
    with pytest.raises(ChildError, match="deadline"):
        environment.open()


def test_the_child_is_not_told_where_the_probes_are(child, monkeypatch):
    monkeypatch.setenv("PROBES", "held-out.har")
    monkeypatch.setattr(sys, "argv", ["truetwin", "held-out.har"])
    told = ask(child().open(), "repr((sys.orig_argv, os.environ))")
    assert "held-out" not in told and "PATH" in told


def test_a_source_is_replaced_whatever_its_bytecode_and_nothing_is_written(child, tmp_path):
    subprocess.run([sys.executable, "-m", "py_compile", "candidate.py"], check=True)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.py*")}
    mutant = child(sources={Path("candidate.py"): CANDIDATE.replace("original", "replaced")})
    assert [ask(it.open(), "VERSION") for it in (mutant, child())] == ["replaced", "original"]
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.py*")} == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent:x", "cannot be imported"), ("candidate:VERSION", "is no environment"), ("leaves:x", "status 5")],
)
def test_what_cannot_be_loaded_is_an_input_error(child, name, cause):
    Path("leaves.py").write_text("import os; os._exit(5)")
    with pytest.raises(InputError, match=cause):
        child(name).start()


def wait_for_end(fifo):
    """A FIFO ends when every process that held it open is gone."""
    assert select.select([fifo], [], [], 5)[0] and fifo.read() == b""


def test_closing_ends_a_call_and_the_whole_group(child):
    os.mkfifo("fifo")
    environment = child(deadline=60)
    call = threading.Thread(target=pytest.raises, args=(ChildError, ask, environment.open(), "hold('fifo')"))
    call.start()
    with Path("fifo").open("rb", buffering=0) as fifo:
        fifo.read(1)
        started = time.monotonic()
        environment.close()
        wait_for_end(fifo)
    call.join()
    assert time.monotonic() - started < 5
    with pytest.raises(ChildError, match="closed"):
        environment.open()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, a loop that holds the GIL delays the end")
def test_the_group_ends_with_a_killed_parent(child):
    os.mkfifo("fifo")
    program = """
from truetwin import Body, Call, Request
from truetwin.adapters.child import ChildEnvironment
session = ChildEnvironment("candidate:handler", deadline=60, memory=1 << 30).open()
session.answer(Call(Request("POST", "/", body=Body("text", "hold('fifo')"))))
"""
    with subprocess.Popen([sys.executable, "-c", program]) as parent, Path("fifo").open("rb", buffering=0) as fifo:
        fifo.read(1)
        parent.kill()
        wait_for_end(fifo)
