"""What a report says of a learned environment's wrong answers."""

import json

import pytest

import truetwin
from tests.learning.orchard import ASH, ELM, FIR, ORCHARD, TREES, get, gone, held, only, post
from tests.recordings import call, write_har
from tests.reports.hostile import MARKUP

SCORED = [tree | {"score": score} for tree, score in zip(TREES, (17, 52, 31), strict=True)]
OAK = {"id": 4, "name": "oak", "kind": "wide", "score": 88}
GUESSING = [*held("/trees", SCORED), post("/trees", only(OAK, "name", "kind"), OAK)]
"""Nothing explains the one recorded score."""


def planting(**fields):
    return post("/trees", FIR, {"id": 5, **FIR, "score": 88} | fields)


@pytest.mark.parametrize(
    ("fields", "wrong", "counts"),
    [
        pytest.param({"score": 3}, "guess", (1, 0), id="the guessed field"),
        pytest.param({"name": "FIR"}, "sure", (0, 1), id="a sure field beside a guess"),
        pytest.param({"name": "FIR", "score": 3}, "sure", (0, 1), id="both"),
    ],
)
def test_a_wrong_guess_is_told_from_a_wrong_sure_answer(compare, fields, wrong, counts):
    report = compare(GUESSING, [planting(**fields)])
    [step], [cause] = report.probes[0].results, report.causes
    assert (step.guessed, step.wrong, (cause.guesses, cause.sure)) == (("/score",), wrong, counts)


def test_only_a_learned_state_is_wrong_in_either_way(compare, diff):
    reports = compare(GUESSING, [planting()]), diff([planting()], [planting(score=3)])
    assert [report.probes[0].results[0].wrong for report in reports] == [None, None]


def test_a_cause_names_the_expression_of_the_write(compare):
    [cause] = compare(GUESSING, [planting(score=3)]).causes
    [expression] = cause.expressions
    assert expression.startswith("post_trees sets trees.score = ") and "guess(88)" in expression
    assert cause.advice.startswith("post_trees (score): Record ")


def test_a_read_is_traced_to_the_write_that_set_its_field(compare):
    capture = [*held("/trees", SCORED), post("/trees", only(OAK, "name", "kind"), {"id": 4}), get("/trees/4", OAK)]
    probe = [post("/trees", FIR, {"id": 4}), get("/trees/4", {"id": 4, **FIR, "score": 3})]
    [cause] = compare(capture, probe).causes
    assert (cause.example, cause.expressions[0].partition(" = ")[0]) == ("probe-0.har#1", "post_trees sets trees.score")


def test_a_computed_field_is_named_with_its_own_type(compare):
    def linked(tree):
        return tree | {"url": f"/trees/{tree['id']}/photo"}

    [cause] = compare(held("/trees", list(map(linked, TREES))), [get("/trees/1", ELM | {"url": "/t"})]).causes
    assert (cause.expressions, cause.advice) == (
        ('trees.url = text("/trees/", self.id, "/photo")',),
        "Override this: @overrides.field('trees', 'url')",
    )


def test_a_stored_field_is_said_to_be_stored(compare):
    [cause] = compare(ORCHARD, [get("/trees/2", ASH | {"kind": "odd"})]).causes
    assert ("trees.kind is stored" in cause.expressions[0], cause.remedy) == (True, "override")


@pytest.mark.parametrize(
    ("probe", "advice"),
    [
        pytest.param(gone("/trees/1"), "Override this: @overrides.guard('get_trees_by_id')", id="a status that it has"),
        pytest.param(get("/trees/1", {}, status=403), "Record a call of get_trees_by_id that gets 403.", id="another"),
        pytest.param(get("/trees", [ELM]), "Override this: @overrides.wrap('get_trees')", id="a list that it has"),
        pytest.param(
            get("/trees?zzz=1", [ELM]), "Record this call, and add it to the capture.", id="an unknown argument"
        ),
        pytest.param(call("GET /shrubs", []), "Record this call, and add it to the capture.", id="an unknown route"),
    ],
)
def test_advice_asks_only_for_what_the_capture_lacks(compare, probe, advice):
    assert [cause.advice for cause in compare(ORCHARD, [probe]).causes] == [advice]


def test_a_refused_guess_needs_no_recording(compare):
    [cause] = compare(GUESSING, [planting()], conservative=True).causes
    assert "--conservative" in cause.advice


def test_every_format_shows_guesses_and_expressions_and_the_log_is_enough(cli, tmp_path):
    odd = [tree | {MARKUP: 1} for tree in SCORED]
    write_har(tmp_path / "c.har", [*held("/trees", odd), post("/trees", FIR, OAK | FIR | {MARKUP: 1})])
    write_har(tmp_path / "p.har", [planting(score=3, **{MARKUP: 1})])
    outputs = "--log", "log.jsonl", "--markdown", "r.md", "--html", "r.html"
    terminal = cli("compare", "c.har", "--probe", "p.har", "--verbose", *outputs).stdout
    for text in (terminal, (tmp_path / "r.md").read_text(), (tmp_path / "r.html").read_text()):
        assert all(words in text for words in ("1 wrong guess", "post_trees sets trees.score", "/score"))
        assert "\x1b" not in text and "<img" not in text.replace("\\u003cimg", "")
    assert "(a guess)" in terminal and "guessed: /score" in terminal
    live = json.loads(cli("compare", "c.har", "--probe", "p.har", "--json").stdout)
    assert list(truetwin.replay(tmp_path / "log.jsonl").causes[0].expressions) == live["causes"][0]["expressions"]
