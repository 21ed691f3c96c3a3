"""Names, values and bodies that few applications have never break learning or serving."""

from urllib.parse import quote

import truetwin
from tests.learning.orchard import BAY, ELM, FIR, OAK, ORCHARD, TREES, get, held, post
from tests.learning.twin import Twin, rows
from tests.recordings import NOTHING, UNRECORDED, Text, call, write_har
from truetwin import Answer, Body, Refusal

ODD = {
    "a_lone_surrogate": {"\ud800": "\udfff"},
    "no_name": {"": {"": ""}},
    "no_latin_letter": {"完了": True},
    "the_signs_of_a_pointer": {"a/b~c": "{0} %s \\1"},
    "huge_numbers": {"big": 10**400, "small": -(2**63) - 1, "far": 1e308},
    "digits_that_are_no_number": {"code": "²", "long": "9" * 5000},
    "the_ends_of_time": {"expires_at": "9999-12-31T23:59:59-08:00", "created_at": "0001-01-01T00:00:00+08:00"},
    "mixed_lists": {"ids": [None, 1, "1", [], {}, {"id": None}, {"id": [1]}]},
}


@rows("odd", **ODD)
def test_odd_members_are_held_and_written(odd):
    creates = [post("/trees", {"name": tree["name"], "kind": tree["kind"]} | odd, tree | odd) for tree in (OAK, BAY)]
    twin = Twin([*held("/trees", [tree | odd for tree in TREES]), *creates])
    assert twin("GET /trees/1") == ELM | odd
    assert twin("POST /trees", FIR | odd) == twin("GET /trees/4") == {"id": 4} | FIR | odd


@rows(
    "body, media_type",
    empty=(NOTHING, "application/json"),
    broken_json=(Text('{"id": 1,'), "application/json"),
    null=(None, "application/json"),
    a_page=(Text("<p>Elm</p>"), "text/html"),
    an_image=(b"\x89PNG\xff\x00", "image/png"),
    deep_nesting=(Text("[" * 150 + "]" * 150), "application/json"),
)
def test_an_odd_body_spoils_nothing(compare, body, media_type):
    read, write = get("/export", body, type=media_type), post("/import", body, body, type=media_type)
    reading, orchard = compare([read, *ORCHARD, write], [read, write], ORCHARD).probes
    assert orchard.agreement == 1
    assert all(step.equal or step.env_status is None for step in reading.results)


def test_calls_with_no_recorded_answer_hide_nothing():
    assert Twin([call("GET /trees", status=0), get("/trees", UNRECORDED), *ORCHARD])("GET /trees") == TREES


def test_an_odd_call_gets_an_outcome_and_spoils_nothing():
    queries = {"limit=2": TREES[:2], "filter=id>1": TREES[1:], "sort=-id": TREES[::-1]}
    twin = Twin([*(get(f"/trees?{query}", trees) for query, trees in queries.items()), *ORCHARD])
    bodies = [NOTHING, None, [], "x", 10**400, {}, {"name": {"id": []}}, Body("text", "{"), *ODD.values()]
    values = ["", "-1", "9" * 5000, "1e999", "²", "%ff", "%00", "%ed%a0%80", quote("(" * 2000 + "id>1" + ")" * 2000)]
    places = ["/trees/", "/trees?limit=", "/trees?filter=", "/trees?sort="]
    outcomes = [twin.ask("POST /trees", body) for body in bodies]
    outcomes += [twin.ask(f"GET {place}{value}") for place in places for value in values]
    assert all(isinstance(outcome, Answer | Refusal) for outcome in outcomes)
    assert twin("GET /trees")[:3] == TREES


def test_an_envelope_whose_name_is_a_lone_surrogate_is_logged(compare, tmp_path):
    calls = [get("/trees", {"\ud800": TREES})]
    report = compare(calls, calls, log=tmp_path / "run.jsonl")
    assert report.summary.agreement == 1 and truetwin.replay(tmp_path / "run.jsonl") == report


def test_a_member_may_have_an_empty_name(tmp_path):
    body = {"": None, "id": 0}
    episode = truetwin.learn(write_har(tmp_path / "a.har", [call("GET /a", []), call("GET /a", body)])).episode()
    assert episode.request("GET", "/a").status == 200
