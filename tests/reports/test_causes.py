import pytest

import truetwin
from tests.recordings import Text, call

PETS = [{"id": 1, "name": "Rex"}, {"id": 2, "name": "Tom"}]
KIT = {"id": 3, "name": "Kit"}
TOYS = [{"id": 1, "label": "ball"}]
READS = [call("GET /pets", PETS), call("GET /pets/1", PETS[0]), call("GET /toys", TOYS)]
CREATE = call("POST /pets", KIT, sent={"name": "Kit"}, status=201)


def steps_of(report):
    return [(it.cause, it.follows) for it in report.probes[0].results]


def test_a_write_that_the_capture_lacks_is_charged_with_the_reads_that_differ_after_it(compare):
    probe = [CREATE, call("GET /pets", [*PETS, KIT]), call("GET /pets/3", KIT), call("GET /toys", [])]
    report = compare(READS, probe, probe)
    lacking, toys = report.causes
    assert (lacking.title, lacking.steps, lacking.following) == ("`POST /pets` is not in the capture", 2, 4)
    assert (lacking.example, lacking.advice) == ("probe-0.har#0", "Record this call, and add it to the capture.")
    assert (toys.title, toys.steps, toys.following) == ("`get_toys` lists other items", 2, 0)
    assert [it.follows for it in report.probes[0].results] == [None, 0, 0, None]
    assert report.probes[0].first_divergence == 0


FAILED = call("POST /pets", {}, status=500)
MISNAMED = call("POST /pets", KIT | {"name": "K"}, status=201)
WRONG_LIST = call("GET /pets", PETS), call("GET /pets", [])
FOLLOWING = {
    "a lost write": ([(CREATE, FAILED), WRONG_LIST], 0),
    "another noun": ([(CREATE, FAILED), (call("GET /toys", TOYS), call("GET /toys", []))], None),
    "a field named for it": ([(CREATE, FAILED), (call("GET /stats", {"pets": 3}), call("GET /stats", {"pets": 2}))], 0),
    "a read that was wrong before": ([WRONG_LIST, (CREATE, FAILED), WRONG_LIST], None),
    "a read changes nothing": ([WRONG_LIST, (call("GET /pets/1", KIT), call("GET /pets/1", {}))], None),
    "a wrong field read back": (
        [(CREATE, MISNAMED), (call("GET /pets/3", KIT), call("GET /pets/3", KIT | {"name": "K"}))],
        0,
    ),
    "another field": ([(CREATE, MISNAMED), (call("GET /pets/3", KIT), call("GET /pets/3", KIT | {"age": 1}))], None),
    "its id in a later call": (
        [
            (call("POST /pets", {"id": "f00dfeed"}), FAILED),
            (call("GET /toys?of=f00dfeed", TOYS), call("GET /toys?of=f00dfeed", [])),
        ],
        0,
    ),
}


@pytest.mark.parametrize(("pairs", "follows"), FOLLOWING.values(), ids=FOLLOWING)
def test_what_the_last_step_follows_from(diff, pairs, follows):
    last = diff(*zip(*pairs, strict=True)).probes[0].results[-1]
    assert (last.equal, last.follows) == (False, follows)


@pytest.mark.parametrize(
    ("other", "title"),
    [
        (call("GET /pets", PETS, status=500), "`get_pets` answers 500 where the application answers 200"),
        (call("GET /pets", PETS[:1]), "`get_pets` lists other items"),
        (call("GET /pets", PETS[::-1]), "`get_pets` lists its items in another order"),
        (call("GET /pets", [PETS[0], {"id": 2}]), "`name` is missing"),
        (call("GET /pets", 7), "`get_pets` answers with another body"),
        (call("GET /pets", PETS), None),
    ],
)
def test_titles(diff, other, title):
    assert steps_of(diff([call("GET /pets", PETS)], [other])) == [(title, None)]


def test_one_field_is_one_cause_across_tools(diff):
    [cause] = diff(
        [call("GET /a", {"v": 1}), call("GET /b", [{"v": 1}])], [call("GET /a", {"v": 2}), call("GET /b", [{"v": 2}])]
    ).causes
    assert (cause.title, cause.tools, cause.steps) == ("`v` has another value", ("get_a", "get_b"), 2)


def test_the_steps_after_a_breakdown_follow_from_it(compare):
    report = compare(READS, READS, environment=lambda request: 1 / 0)
    assert steps_of(report) == [("`get_pets` breaks the environment", it) for it in (None, 0, 0)]


def test_every_differing_step_counts_for_exactly_one_cause(example):
    report = truetwin.compare(example / "capture.har", example / "probes")
    costs = [it.steps + it.following for it in report.causes]
    assert sum(costs) == report.summary.steps - report.summary.equal > 0
    assert costs == sorted(costs, reverse=True)


def test_a_difference_says_where_it_is_on_both_sides(diff):
    live = [{"name": "a", "n": 1}, {"name": "b", "n": 1}]
    [step] = diff([call("GET /a", live)], [call("GET /a", [{"name": "b", "n": 2}])]).probes[0].results
    length, value = step.differences
    assert (length.only_live, length.only_env, value.pointer, value.env_pointer) == ((0,), (), "/1/n", "/0/n")


@pytest.mark.parametrize(
    ("line", "status", "follows"),
    [
        pytest.param("DELETE /pets", 200, 0, id="a write"),
        pytest.param("DELETE /pets/2", 200, 0, id="of one entity"),
        pytest.param("DELETE /pets", 400, None, id="that failed"),
        pytest.param("DELETE /toys", 200, None, id="of other things"),
        pytest.param("POST /pets/search", 200, None, id="a search"),
    ],
)
def test_a_write_without_its_body_is_charged_with_the_reads_that_differ_after_it(compare, line, status, follows):
    lost = call(line, {}, status=status)
    lost["request"]["bodySize"] = 12
    report = compare(READS, [lost, call("GET /pets", PETS[:1]), call("GET /pets", PETS[:1])])
    [cause] = report.causes
    assert [it.follows for it in report.probes[0].results] == [follows, follows]
    charged = ("skipped", "record", 0, 2, 0) if follows == 0 else ("list", "override", 2, 0, 2)
    assert (cause.kind, cause.remedy, cause.steps, cause.following, cause.sure + cause.guesses) == charged


def test_a_list_inside_an_error_is_no_listing(diff):
    live, other = (call("GET /pets", {"at": at}, status=422) for at in (["query"], ["query", "a"]))
    assert steps_of(diff([live], [other])) == [("`get_pets` answers 422 with another body", None)]


def test_a_text_is_told_from_a_json_string_that_reads_the_same(diff):
    [cause] = diff([call("GET /a", Text("ok"), type="text/plain")], [call("GET /a", "ok")]).causes
    assert cause.detail == 'live "ok" as text, env "ok" as json'
