"""`inspect --explain`, and the state and coverage views."""

import json

import pytest

from tests.learning.orchard import ELM, FIR, MISSING, OAK, ORCHARD, TREES, get, held, planted, post
from tests.recordings import call, write_har
from tests.reports.hostile import MARKUP
from truetwin.api.inspecting import Inspection
from truetwin.messages.options import Options

DELETE = call("DELETE /trees/1", status=204)


@pytest.fixture
def inspection(tmp_path):
    return lambda calls: Inspection(write_har(tmp_path / "c.har", calls), Options())


def lines_of(explanation):
    return {line.text: (line.records, line.is_guess) for line in explanation.lines}


def test_a_line_has_the_records_that_taught_it(inspection):
    lines = lines_of(inspection(ORCHARD).explanation("get_trees_by_id"))
    assert lines["guard missing: not(self) -> 404"] == ((3,), False)
    assert lines["body = show(self)"] == ((1, 2), False)


def test_a_borrowed_guard_is_a_guess_and_cites_the_other_call(inspection):
    lines = lines_of(inspection([*ORCHARD, DELETE]).explanation("delete_trees_by_id"))
    assert lines["borrowed guards: 404 missing trees"] == ((3,), True)


def test_fields_that_are_set_alike_share_a_line_and_wide_constants_are_cut(inspection):
    fixed = {"a": 0, "b": 0, "terms": "x" * 500}
    creates = [
        post("/trees", {"name": name}, {"id": key, "name": name} | fixed) for key, name in ((4, "oak"), (5, "bay"))
    ]
    lines = lines_of(inspection([get("/trees", []), *creates]).explanation("post_trees"))
    assert "a, b = 0" in lines and f'terms = "{"x" * 59}…"' in lines


@pytest.mark.parametrize(
    ("tool", "before", "added", "kind", "name"),
    [
        pytest.param(
            "delete_trees_by_id",
            [*ORCHARD, DELETE],
            call("DELETE /trees/77", MISSING, status=404),
            "error",
            "404 missing trees",
            id="a borrowed error",
        ),
        pytest.param(
            "post_trees",
            ORCHARD,
            post("/trees", {"id": 40, **FIR}, {"id": 40, **FIR}),
            "unsent",
            "id",
            id="a member that was never sent",
        ),
        pytest.param(
            "post_trees",
            ORCHARD,
            post("/trees", {"name": "fir"}, {"id": 6, "name": "fir", "kind": "small"}),
            "default",
            "kind",
            id="a member that was always sent",
        ),
        pytest.param(
            "post_trees",
            [*held("/trees", TREES), post("/trees", {}, {"error": "no"}, status=422)],
            planted(OAK)[0],
            "no-success",
            None,
            id="a tool that never succeeded",
        ),
    ],
)
def test_advice_ends_once_it_is_followed(inspection, tool, before, added, kind, name):
    def is_advised(calls):
        [found] = (covered for covered in inspection(calls).coverage().tools if covered.tool == tool)
        return any(gap.kind == kind and gap.advice and name in (*gap.names, None) for gap in found.guesses)

    assert (is_advised(before), is_advised([*before, added])) == (True, False)


def test_coverage_says_what_is_sure(inspection):
    tools = {covered.tool: covered for covered in inspection(ORCHARD).coverage().tools}
    read = tools["get_trees_by_id"]
    assert (read.action, read.type, read.calls, read.guesses) == ("read", "trees", 3, ())
    assert read.sure == ("status: 200", "errors: 404 missing trees")
    assert (tools["post_trees"].action, tools["get_trees"].action) == ("create", "list")


@pytest.mark.parametrize(("calls", "is_complete"), [(ORCHARD, True), (held("/trees", TREES)[1:], False)])
def test_the_state_says_whether_a_type_is_complete(inspection, calls, is_complete):
    state, [kind] = inspection(calls).state(), inspection(calls).coverage().types
    assert [(found.name, found.key, found.is_complete) for found in state.types] == [("trees", ("id",), is_complete)]
    assert (state.entities[0].id, state.entities[0].fields) == ("1", ELM)
    assert [gap.kind for gap in kind.guesses] == ["incomplete"] * (not is_complete)


@pytest.mark.parametrize(
    ("sent", "ending"),
    [
        pytest.param({"query": "{ all: allTrees { id } }"}, "/api  allTrees", id="a GraphQL field"),
        pytest.param({"jsonrpc": "2.0", "method": "tree.get", "id": 1}, "/api  tree.get", id="a procedure"),
        pytest.param({"method": "graft"}, "/api", id="a member that is only called method"),
    ],
)
def test_the_list_of_records_names_the_operation_at_a_shared_url(cli, tmp_path, sent, ending):
    write_har(tmp_path / "c.har", [call("POST /api", {}, sent=sent)])
    assert any(line.rstrip().endswith(ending) for line in cli("inspect", "c.har").stdout.splitlines())


def test_the_command(cli, tmp_path):
    write_har(tmp_path / "c.har", ORCHARD)
    shown = cli("inspect", "c.har", "--explain", "post_trees").stdout
    assert shown.startswith("post_trees  POST /trees\n") and "new = create trees  # records 4, 5\n" in shown
    document = json.loads(cli("inspect", "c.har", "--explain", "post_trees", "--json").stdout)
    assert (document["version"], document["tool"], document["method"]) == (2, "post_trees", "POST")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--explain", "post_tress"], "The nearest is post_trees."),
        (["--explain", "by_id"], "The nearest is get_trees_by_id."),
        (["--explain", "post_trees", "--view", "state"], "--explain is a view of its own"),
    ],
)
def test_a_wrong_call(cli, tmp_path, arguments, message):
    done = cli("inspect", write_har(tmp_path / "c.har", ORCHARD), *arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("view", [["--explain", "post_trees"], ["--view", "state"], ["--view", "coverage"]])
@pytest.mark.parametrize("as_json", [[], ["--json"]])
def test_recorded_text_stays_text(cli, tmp_path, view, as_json):
    odd = {f"{MARKUP}\ud800": f"[red]{MARKUP}\ud800"}
    calls = [*held("/trees", [tree | odd for tree in TREES]), post("/trees", FIR | odd, {"id": 4, **FIR} | odd)]
    done = cli("inspect", write_har(tmp_path / "c.har", calls), *view, *as_json)
    assert (done.returncode, "\x1b" in done.stdout, "\x00" in done.stdout) == (0, False, False), done.stderr
    assert as_json == [] or json.loads(done.stdout)["version"] == 2
