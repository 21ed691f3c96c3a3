"""What the learned environment adds to its model: whole calls, limits, validators, and names that ask for nothing."""

import json

import pytest

from tests.learning.orchard import ASH, ELM, FIR, ORCHARD, TREES, get
from tests.learning.twin import Twin, rows
from tests.recordings import call, write_har
from truetwin.environment import interpreter, learned
from truetwin.messages.http import Body


def test_a_bug_in_the_interpreter_leaves_no_half_made_write(monkeypatch):
    twin = Twin(ORCHARD)
    with monkeypatch.context() as patch:
        patch.setattr(interpreter, "response_of", lambda *_: 1 / 0)
        assert "A bug in truetwin (ZeroDivisionError)" in twin.ask("POST /trees", FIR).message
    assert twin("GET /trees") == TREES
    assert twin("POST /trees", FIR)["id"] == 4


def test_a_write_past_the_limit_of_a_state_changes_nothing(monkeypatch):
    monkeypatch.setattr(learned, "MAX_STATE_BYTES", 1000)
    twin = Twin(ORCHARD)
    assert twin.ask("POST /trees", FIR | {"name": "x" * 1000}) == learned.STATE_TOO_LARGE
    assert twin("GET /trees") == TREES
    assert twin.status("POST /trees", FIR) == 201


def test_an_answer_may_be_large_only_where_the_application_s_was():
    text = "x" * 300_000
    twin = Twin([*ORCHARD, get("/export", {"text": text})])
    assert twin("GET /export") == {"text": text}
    assert twin.ask("POST /trees", FIR | {"name": text}) == learned.ANSWER_TOO_LARGE
    assert twin("GET /trees") == TREES


def test_a_write_that_is_refused_for_its_guesses_is_not_made():
    twin = Twin(ORCHARD, conservative=True)
    assert twin.ask("POST /trees", FIR | {"height": 3}) == learned.GUESS_REFUSED
    assert twin("GET /trees") == TREES


@rows(
    ("line", "sent"),
    a_name_on_a_read=("GET /trees/1?colour=red", None),
    a_name_on_a_write=("POST /trees?dry_run=1", FIR),
    the_name_of_a_path_argument=("GET /trees/1?id=2", None),
    the_name_of_the_body=("POST /trees?body=1", FIR),
    a_very_long_name=(f"GET /trees?{'a' * 300}=1", None),
    a_body_that_is_not_json=("POST /trees", Body("text", '{"name":')),
)
def test_nothing_that_was_sent_is_passed_over(line, sent):
    twin = Twin(ORCHARD)
    assert twin.refuses(line, *([sent] if sent else []))
    assert twin("GET /trees") == TREES


def test_cache_busters_and_keys_are_ignored_and_reported(compare):
    [step] = compare(ORCHARD, [get("/trees/1?_=123&api_key=k3j9x1p0w8e2", ELM)]).probes[0].results
    assert (step.equal, step.ignored_query) == (True, ("_", "api_key"))


@pytest.fixture(scope="module")
def cached():
    """The list's tag is known at one moment only, so the model cannot tell how it moves."""
    tagged = {"headers": {"ETag": 'W/"v1"'}}
    again = get("/trees", TREES, status=304, sent_headers={"If-None-Match": 'W/"v1"'}, **tagged)
    return Twin([get("/trees", TREES, **tagged), again, *ORCHARD[1:-1]])


@rows(("held", "status"), its_tag=('W/"v1"', 304), one_of_several=('"v0", "v1"', 304), another=('W/"v0"', 200))
def test_a_validator(cached, held, status):
    cached.reset()
    assert cached.status("GET /trees", Body(), {"If-None-Match": held}) == status


def test_a_changed_answer_is_never_a_304(cached):
    cached.reset()
    cached("POST /trees", FIR)
    tags = {'W/"v1"', dict(cached.response("GET /trees").headers)["etag"]}
    cached("POST /trees", FIR | {"name": "yew"})
    assert {cached.status("GET /trees", Body(), {"If-None-Match": tag}) for tag in tags} == {200}


def test_only_a_header_that_never_varied_is_carried_over():
    calls = [get(f"/trees/{tree['id']}", tree, headers={"X-Api": "2", "X-Tree": tree["name"]}) for tree in (ELM, ASH)]
    headers = dict(Twin([get("/trees", TREES), *calls]).response("GET /trees/3").headers)
    assert (headers["x-api"], headers.get("x-tree", "fig")) == ("2", "fig")


def test_environment_compare_keeps_the_nearest_recording_and_drops_names(cli, tmp_path):
    capture = write_har(tmp_path / "capture.har", [*ORCHARD, get("/report?year=2025", {"total": 3})])
    probe = [get("/report?year=2026", {"total": 3}), get("/trees/1?colour=red", ELM)]
    probe += [call("POST /trees", {}, sent=FIR | {"height": 3}, status=201), get("/trees", TREES)]
    write_har(tmp_path / "probe.har", probe)

    def steps(command):
        report = json.loads(cli(command, capture, "--probe", tmp_path / "probe.har", "--json").stdout)
        return [(step["env_status"], step["equal"]) for step in report["probes"][0]["results"]]

    assert steps("environment-compare") == [(200, True), (200, True), (None, False), (200, True)]
    assert steps("compare") == [(None, False), (None, False), (201, False), (200, False)]
