import json

import pytest

from tests.environment.reading import PETS, REX, deleting_tom, get
from tests.recordings import call, write_har
from truetwin.api.inspecting import Inspection
from truetwin.messages.options import Options

CALLS = [
    call("GET /api/settings", {"theme": "dark"}),
    get("/1", REX),
    call("GET /api/sales?day=1", {"sum": 1}),
    call("GET /api/sales?day=2", {"sum": 2}),
    *deleting_tom(list),
    call("POST /api/mail", {"ok": True}, sent={"to": "a"}),
    call("GET /api/mail/quota", {"left": 1}),
    call("GET /api/broken", {}, status=500),
]


@pytest.fixture
def capture(tmp_path):
    return write_har(tmp_path / "capture.har", CALLS)


def tool_of(capture, ordinal):
    return next(
        tool.name for tool in Inspection(capture, Options()).manifest().tools if ordinal in tool.record_ordinals
    )


def test_reads_are_counted_by_reason_and_each_reason_has_its_advice(capture):
    reads = Inspection(capture, Options()).coverage().reads
    assert (reads.state, reads.recorded) == (3, 3)
    assert reads.recorded_reasons == {"no-init-recording": 2, "query-varies": 1}
    advice = {it.tool: it.hint for it in reads.recorded_tools}
    assert "query" in advice[tool_of(capture, 2)]
    assert "before the first write" in advice[tool_of(capture, 8)]


def test_writes_are_served_or_withheld(capture):
    writes = Inspection(capture, Options()).coverage().writes
    assert [(it.tool, it.effect) for it in writes.served] == [(tool_of(capture, 5), "delete")]
    assert [(it.tool, it.reason) for it in writes.withheld] == [(tool_of(capture, 7), "no-state-target")]


def test_following_the_advice_gets_a_write_served(tmp_path):
    *unread, read = deleting_tom(list)
    (withheld,) = Inspection(write_har(tmp_path / "first.har", unread), Options()).coverage().writes.withheld
    assert "after" in withheld.hint
    (served,) = Inspection(write_har(tmp_path / "second.har", [*unread, read]), Options()).coverage().writes.served
    assert served.tool == withheld.tool


def test_advice_names_the_read_that_disagreed(tmp_path):
    calls = [get("", PETS), call("DELETE /api/pets/2", status=204), get("", PETS)]
    (withheld,) = Inspection(write_har(tmp_path / "capture.har", calls), Options()).coverage().writes.withheld
    assert (withheld.reason, withheld.exemplar_ordinal, withheld.contradicted_by) == ("contradicted", 1, 2)
    assert "Record 2" in withheld.hint


def test_every_tool_has_one_view_or_plan_in_tool_order(capture):
    state, tools = (
        Inspection(capture, Options()).state(),
        [tool.name for tool in Inspection(capture, Options()).manifest().tools],
    )
    writes = [plan["tool"] for plan in state.writes]
    assert writes == [name for name in tools if name in (tool_of(capture, 5), tool_of(capture, 7))]
    assert [view["tool"] for view in state.views] == [name for name in tools if name not in writes]


def test_the_state_as_text(cli, capture):
    result = cli("inspect", capture, "--view", "state")
    assert result.returncode == 0
    assert "3 entities of 1 type, and 1 document" in result.stdout
    assert ["3", "id", "/api/pets"] in [line.split() for line in result.stdout.splitlines()]
    assert all(tool.name in result.stdout for tool in Inspection(capture, Options()).manifest().tools)


def test_the_state_as_json(cli, capture):
    state = json.loads(cli("inspect", capture, "--view", "state", "--json").stdout)
    assert [entity["fields"] for entity in state["entities"]] == PETS
    assert [(it["path"], it["value"]) for it in state["documents"]] == [("/api/settings", {"theme": "dark"})]
    assert {view["shape"] for view in state["views"]} == {"item", "list", "document", "recorded"}


def test_coverage_as_text(cli, capture):
    text, coverage = (
        " ".join(cli("inspect", capture, "--view", "coverage").stdout.split()),
        Inspection(capture, Options()).coverage(),
    )
    assert "3 from the state, 3 replayed" in text
    assert "1 served, 1 withheld" in text
    for gap in (*coverage.reads.recorded_tools, *coverage.writes.withheld):
        assert (gap.tool in text, gap.reason in text, text.count(gap.hint)) == (True, True, 1)


def test_coverage_as_json_holds_no_entities(cli, capture):
    output = cli("inspect", capture, "--view", "coverage", "--json").stdout
    assert json.loads(output)["reads"]["recorded_reasons"] == {"no-init-recording": 2, "query-varies": 1}
    assert "Rex" not in output


@pytest.mark.parametrize("view", ["state", "coverage"])
def test_a_file_that_is_no_capture_is_refused(cli, tmp_path, view):
    (tmp_path / "notes.har").write_text("notes")
    result = cli("inspect", "notes.har", "--view", view)
    assert (result.returncode, result.stdout) == (2, "")
    assert "notes.har" in result.stderr and "Traceback" not in result.stderr
