import json

import pytest

import truetwin
from tests.recordings import call
from tests.reports.logs import edited, having, pets, small_log


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return small_log(tmp_path_factory.mktemp("whole"))


@pytest.fixture
def diffed(tmp_path):
    def run(wanted, got):
        (tmp_path / "a.jsonl").write_bytes(wanted)
        (tmp_path / "b.jsonl").write_bytes(got)
        return truetwin.diff_logs(tmp_path / "a.jsonl", tmp_path / "b.jsonl")

    return run


def test_a_second_run_is_a_full_reproduction(diffed, whole, tmp_path):
    result = diffed(whole, small_log(tmp_path))
    assert (result.reproduced, result.rows, result.divergences) == (True, 10, ())


def renamed(event):
    return [json.loads(json.dumps(event).replace("Rex", "Max"))]


@pytest.mark.parametrize(
    ("change", "row", "field"),
    [
        (having("run-opened", rules={"name": "standard"}), "run:rules", "name"),
        (edited("run-opened", lambda it: [it | {"environment": it["environment"] | {"sha256": "0"}}]), "run:environment", "sha256"),
        (having("run-opened", hints={}), "run:hints", "sha256"),
        (having("probe-opened", sha256="0"), "a.har", "sha256"),
        (having("record-skipped", reason="other-origin"), "a.har#2", "uncompared"),
        (edited("step-loaded", renamed), "a.har#0", "live_answer_sha256"),
        (having("call-translated", request={"method": "GET", "path": "/"}), "a.har#0", "request_sha256"),
        (edited("call-answered", renamed), "a.har#0", "env_answer_sha256"),
        (having("ids-learned", lessons=[]), "a.har#0", "ids_sha256"),
        (having("step-compared", categories=["value"]), "a.har#0", "categories"),
    ],
)  # fmt: skip
def test_each_change_is_one_divergence(diffed, whole, change, row, field):
    assert [(it.id, it.field) for it in diffed(whole, change(whole)).divergences] == [(row, field)]


def test_rows_that_one_log_lacks_are_listed_in_order(compare, tmp_path):
    compare(pets(1), pets(7), log=tmp_path / "a.jsonl")
    compare(pets(1), pets(7) + [call("GET /api/pets", [])] * 10, log=tmp_path / "b.jsonl")
    found = truetwin.diff_logs(tmp_path / "a.jsonl", tmp_path / "b.jsonl").divergences
    assert [(it.id, it.wanted, it.got) for it in found if it.field == "row"] == [
        (f"probe-0.har#{ordinal}", None, '"present"') for ordinal in range(2, 12)
    ]


def test_values_are_compared_whole_and_shown_masked_and_cut(diffed, whole):
    wanted, got = (having("probe-opened", warnings=[f"/?password={it} " + "x" * 200])(whole) for it in ("one", "two"))
    [found] = diffed(wanted, got).divergences
    assert found.wanted == found.got == '["/?password=*** ' + "x" * 103 + "…"


def test_a_damaged_log_reproduces_nothing(diffed, whole):
    with pytest.raises(truetwin.InputError, match="cut off"):
        diffed(whole[:-9], whole[:-9])


def test_the_command(cli, diffed, whole):
    diffed(whole, having("record-skipped", reason="other-origin")(whole))
    same = cli("log", "diff", "a.jsonl", "a.jsonl", "--json")
    assert (same.returncode, json.loads(same.stdout)["format"]) == (0, "truetwin-log-diff")
    other = cli("log", "diff", "a.jsonl", "b.jsonl")
    assert other.returncode == 1
    assert 'a.har#2 uncompared: wanted "url-unparseable", got "other-origin"' in other.stdout
