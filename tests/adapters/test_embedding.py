"""truetwin inside a host, through its public names alone."""

import asyncio
import json
import logging
import re
import signal
import subprocess
import sys
import threading
from wsgiref.validate import validator

import pytest

import truetwin
from tests.recordings import call, differences, write_har

CALLS = [
    call("POST /api/pets", {"id": 7, "name": "Zoë"}, sent={"name": "Zoë"}, status=201),
    call("GET /api/pets/7", {"id": 7, "name": "Zoë"}),
    call("GET /api/pets?q=%C3%AB", [{"id": 7, "name": "Zoë"}]),
]


class Shop:
    def __init__(self):
        self.reset()

    def reset(self):
        self.pets = []

    def __call__(self, request):
        if request.method == "POST":
            self.pets.append({"id": len(self.pets) + 1, **request.body.value})
            return 201, self.pets[-1]
        return self.pets if request.path == "/api/pets" else self.pets[int(request.path.rpartition("/")[2]) - 1]


def wsgi_shop():
    shop = Shop()

    def application(environ, start_response):
        sent = truetwin.Body.of_bytes(
            environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])), environ.get("CONTENT_TYPE")
        )
        result = shop(truetwin.Request(environ["REQUEST_METHOD"], environ["PATH_INFO"], body=sent))
        status, value = result if isinstance(result, tuple) else (200, result)
        start_response(f"{status} Fine", [("Content-Type", "application/json"), ("Set-Cookie", "s=hunter2")])
        return [json.dumps(value).encode()]

    checked = validator(application)
    return lambda environ, start_response: checked(environ, start_response)


class OwnEnvironment(truetwin.Environment):
    def open(self):
        return truetwin.FunctionEnvironment(Shop())


@pytest.mark.parametrize(
    "environment",
    [Shop(), Shop, wsgi_shop, OwnEnvironment(), OwnEnvironment],
    ids=lambda it: getattr(it, "__name__", type(it).__name__),
)
def test_an_environment_of_ones_own_is_reset_and_has_its_ids_mapped(compare, tmp_path, environment):
    report = compare(CALLS, CALLS, CALLS, environment=environment, log=tmp_path / "run.jsonl")
    assert differences(report) == [[]] * 6
    assert [result.tool for result in report.probes[0].results] == ["post_pets", "get_pets_by_id", "get_pets"]
    assert truetwin.replay(tmp_path / "run.jsonl") == report
    assert "hunter2" not in (tmp_path / "run.jsonl").read_text()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (sys.exit, "SystemExit"),
        (object, "TypeError"),
        (lambda: ("200", {}), "ValidationError"),
    ],
)
def test_a_failure_costs_that_probe_and_not_the_run(compare, fault, cause):
    def flaky(request):
        return fault() if request.path == "/api/b" else {}

    good, bad = call("GET /api/a", {}), call("GET /api/b", {})
    failed, spared = compare([good], [good, bad, good], [good], environment=flaky).probes
    assert ([result.equal for result in failed.results], spared.equal) == ([True, False, False], 1)
    assert all(cause in result.differences[0].env for result in failed.results[1:])


@pytest.mark.parametrize(
    "body", [truetwin.Body("unrecorded"), truetwin.Body("cut"), truetwin.Body("json", "{")], ids=lambda it: it.kind
)
def test_a_candidate_cannot_excuse_its_body(compare, body):
    report = compare(CALLS, CALLS[1:2], environment=lambda request: truetwin.Response(200, "application/json", body))
    assert differences(report) == [[("value", "")]]


def test_events_arrive_while_a_probe_runs_and_fold_to_the_report(tmp_path):
    file, release, first_step, events = write_har(tmp_path / "a.har", CALLS), threading.Event(), threading.Event(), []
    shop = Shop()

    def slow(request):
        assert request.method == "POST" or release.wait(30)
        return shop(request)

    before = set(threading.enumerate()), signal.getsignal(signal.SIGINT), list(logging.getLogger().handlers)
    with truetwin.Comparison(file, environment=slow) as waiting, truetwin.Comparison(file) as other:
        waiting.subscribe(events.append)
        waiting.subscribe(lambda event: isinstance(event, truetwin.StepCompared) and first_step.set())
        future = waiting.submit(file)
        assert first_step.wait(30)
        assert other.submit(file).result(30).steps == 3
        assert not future.done()
        assert waiting.fold(events).summary.probes == 0
        release.set()
        assert future.result(30).equal == 3
    assert waiting.fold(reversed(events)) == waiting.report()
    assert (set(threading.enumerate()), signal.getsignal(signal.SIGINT), logging.getLogger().handlers) == before
    with pytest.raises(truetwin.RunError, match="has ended"):
        waiting.submit(file)


def test_asyncio_keeps_turning(tmp_path):
    file, turned = write_har(tmp_path / "a.har", CALLS[2:]), threading.Event()

    async def host():
        async with truetwin.Comparison(file, environment=lambda request: turned.wait(30) and CALLS) as comparison:
            future = asyncio.wrap_future(comparison.submit(file))
            asyncio.get_running_loop().call_later(0.05, turned.set)
        return (await future).results[0].env_status

    threads = set(threading.enumerate())
    assert asyncio.run(host()) == 200
    assert turned.is_set()
    assert set(threading.enumerate()) <= threads


def test_a_host_replaces_one_actor(tmp_path):
    class StatusOnly(truetwin.Differ):
        def handle(self, message):
            return [truetwin.StepCompared(probe=it.probe, step=it.step) for it in super().handle(message)]

    file = write_har(tmp_path / "a.har", CALLS)
    with truetwin.Comparison(file, environment=lambda request: {}, actors=[StatusOnly]) as comparison:
        assert comparison.submit(file).result(30).equal == 3


@pytest.mark.parametrize(
    ("name", "status", "text"),
    [
        ("mine:answer", 0, "1 of 1 step"),
        ("mine:gone", 2, "gone"),
        ("mine", 2, "module:object"),
        ("mine:N", 2, "no environment"),
    ],
)
def test_the_command_line_imports_an_environment(cli, tmp_path, name, status, text):
    (tmp_path / "mine.py").write_text("N = 1\ndef answer(request):\n    print('chatter')\n    return {}\n")
    file = write_har(tmp_path / "a.har", [call("GET /api/a", {})])
    done = cli("compare", file, "--probe", file, "--environment", name)
    assert done.returncode == status
    assert text in done.stdout + done.stderr
    assert "chatter" not in done.stdout


def test_the_example_host(example):
    done = subprocess.run([sys.executable, example.parent / "host.py"], capture_output=True, text=True, check=True)
    agreement = dict(re.findall(r"(learned|not found): agreement ([\d.]+);", done.stdout))
    assert 0 <= float(agreement["not found"]) < float(agreement["learned"]) <= 1
