"""Nothing wrong is served as sure, and what the capture proves is not called a guess."""

import pytest

from tests.learning.orchard import ASH, BAY, ELM, FIG, FIR, OAK, ORCHARD, TREES, get, gone, held, planted, post
from tests.learning.twin import Twin, is_sure, rows
from tests.recordings import call
from truetwin import Refusal

SCORED = [tree | {"score": score} for tree, score in zip([*TREES, OAK, BAY], (731, 88, 402, 959, 164), strict=True)]
UNEXPLAINED = [*held("/trees", SCORED[:3]), *planted(*SCORED[3:]), get("/trees", SCORED)]


@pytest.mark.parametrize("conservative", [False, True])
def test_what_the_capture_proves_is_sure(conservative):
    twin = Twin(ORCHARD, conservative=conservative)
    answers = [twin.ask("GET /trees/77"), twin.ask("POST /trees", FIR), twin.ask("GET /trees")]
    assert [answer.response.status for answer in answers] == [404, 201, 200]
    assert [(is_sure(answer), answer.guessed) for answer in answers] == [(True, ())] * 3


def test_a_field_that_nothing_explains_is_a_guess_that_taints_itself_alone():
    twin = Twin(UNEXPLAINED)
    made = twin.ask("POST /trees", FIR)
    score = made.response.body.value["score"]
    assert (made.response.body.value, type(score)) == ({"id": 4, "score": score} | FIR, int)
    answers = [made, *(twin.ask(f"GET /trees{rest}") for rest in ("/4", "", "/1"))]
    assert [answer.guessed for answer in answers] == [("/score",), ("/score",), ("/3/score",), ()]
    assert [answer.inferred for answer in answers] == [True, True, True, False]


def test_a_report_lists_the_guessed_pointers(compare):
    report = compare(UNEXPLAINED, [*planted({"id": 4, "score": 5} | FIR), get("/trees/1", SCORED[0])])
    assert [step.guessed for step in report.probes[0].results] == [("/score",), ()]


def test_conservative_refuses_a_guess_and_changes_nothing():
    twin = Twin(UNEXPLAINED, conservative=True)
    assert twin.refuses("POST /trees", FIR)
    assert twin("GET /trees") == SCORED[:3]


def test_a_write_that_changes_nothing_in_sight_is_served():
    twin = Twin([*ORCHARD, *(post("/mail", {"to": name}, {"queued": True}, 202) for name in ("ada", "bo"))])
    assert twin("POST /mail", {"to": "cy"}) == {"queued": True}


def test_the_total_of_the_one_recorded_create():
    bought = [(1, 5, 2), (2, 7, 3), (3, 11, 2)]
    lines = [{"id": key, "price": price, "quantity": count, "total": price * count} for key, price, count in bought]
    twin = Twin([*held("/orders", lines[:2]), post("/orders", {"price": 11, "quantity": 2}, lines[2])])
    answer = twin.ask("POST /orders", {"price": 10, "quantity": 3})
    assert answer.response.body.value["total"] == 30 or "/total" in answer.guessed


@rows(
    "listing, sure",
    a_whole_list=(get("/trees", {"total": 3, "items": TREES}), True),
    a_page_of_more=(get("/trees", {"total": 40, "items": TREES}), False),
    a_full_page=(get("/trees?limit=3", TREES), False),
    a_filtered_list=(get("/trees?kind=wide", [ELM]), False),
    no_list=(get("/trees/3", FIG), False),
)
def test_a_404_is_sure_only_if_the_whole_collection_was_seen(listing, sure):
    twin = Twin([listing, get("/trees/1", ELM), get("/trees/2", ASH), gone("/trees/9999")])
    assert is_sure(twin.ask("GET /trees/17")) == sure


def test_an_entity_of_a_very_long_list_is_not_surely_missing():
    rows = [{"id": key, "name": f"name{key}", "note": "x" * 300} for key in range(1, 1001)]
    answer = Twin([get("/orders", rows), get("/orders/1", rows[0]), gone("/orders/99999")]).ask("GET /orders/3")
    assert not is_sure(answer) or answer.response.body.value == rows[2]


def test_the_very_call_that_was_recorded_as_422():
    sent = {"name": "", "kind": "tall"}
    twin = Twin([*ORCHARD, post("/trees", sent, {"error": "name must not be empty"}, 422)])
    assert [twin.status("POST /trees", sent), twin.status("POST /trees", FIR)] == [422, 201]


def test_a_count_that_was_read_only_after_the_writes():
    answer = Twin([*ORCHARD, get("/stats", {"trees": 5})]).ask("GET /stats")
    assert not is_sure(answer) or answer.response.body.value == {"trees": 3}


def test_a_count_that_was_read_before_and_after_the_writes():
    twin = Twin([get("/stats", {"trees": 3}), *ORCHARD, get("/stats", {"trees": 5})])
    twin("POST /trees", FIR)
    assert twin("GET /stats") == {"trees": 4}


def test_a_field_that_a_list_did_not_show_is_a_guess():
    twin = Twin([get("/trees", TREES), get("/trees/1", SCORED[0]), get("/trees/2", SCORED[1])])
    assert [twin.ask(f"GET /trees/{key}").guessed for key in (2, 3)] == [(), ("/score",)]


def test_no_recording_answers_another_call():
    twin = Twin([*held("/trees", TREES), get("/trees/1/label", "Tag XQ"), get("/trees/2/label", "Tag ZV")])
    assert twin("GET /trees/2/label") == "Tag ZV"
    other = twin.ask("GET /trees/3/label")
    assert isinstance(other, Refusal) or (other.source, other.inferred) == ("state", True)


def test_no_recording_shows_what_the_episode_has_changed():
    odd = get("/trees?mood=odd", [FIG, ELM])
    twin = Twin([*held("/trees", TREES), odd, call("DELETE /trees/2", status=204), gone("/trees/2")])
    assert twin("GET /trees?mood=odd") == [FIG, ELM]
    twin("DELETE /trees/1")
    later = twin.ask("GET /trees?mood=odd")
    assert isinstance(later, Refusal) or ELM not in later.response.body.value


def test_no_unknown_argument_is_dropped_in_silence():
    twin = Twin(ORCHARD)
    assert twin.refuses("GET /trees?mood=odd")
    assert not is_sure(twin.ask("POST /trees?dry_run=true", FIR))
    assert not is_sure(twin.ask("POST /trees", FIR | {"mood": "odd"}))


@rows("bound, is_certain", a_number=("500", True), a_word=("many", False))
def test_a_word_for_a_bound_may_be_refused(bound, is_certain):
    listed = [get(f"/trees?score_gte={low}", [tree for tree in SCORED if tree["score"] >= low]) for low in (100, 700)]
    assert is_sure(Twin([get("/trees", SCORED), *listed]).ask(f"GET /trees?score_gte={bound}")) == is_certain


@rows("count, is_certain", some=(2, True), none=(0, False))
def test_a_batch_of_nothing_may_be_refused(count, is_certain):
    batches = [[{"id": key, "name": f"tree {key}"} for key in keys] for keys in ((1, 2), (3, 4, 5))]
    made = [post("/trees", [{"name": tree["name"]} for tree in trees], trees, 201) for trees in batches]
    twin = Twin([get("/trees", []), *made])
    assert is_sure(twin.ask("POST /trees", [{"name": "tree 9"}] * count)) == is_certain
