"""What a run learns, estimates and writes."""

import json
import random
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest
from typer.testing import CliRunner

import truetwin
from tests.exploring.shop import SEEDED, running
from truetwin.cli import app

BOOK = {"title": {"type": "string"}, "year": {"type": "integer"}, "author_id": {"type": "integer"}}


def taking(properties, *required):
    schema = {"type": "object", "properties": properties, "required": required}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


OPENAPI = {
    "openapi": "3.0.3",
    "paths": {
        "/authors": {"get": {}, "post": taking({"name": {"type": "string"}}, "name")},
        "/authors/{id}": {"get": {}, "delete": {}},
        "/books": {
            "get": {"parameters": [{"name": "year", "in": "query", "schema": {"type": "integer"}}]},
            "post": taking(BOOK, "title", "author_id"),
            "delete": {},
        },
        "/books/{id}": {"get": {}, "patch": taking(BOOK), "delete": {}},
    },
}


def query_of(seen):
    return dict(parse_qsl(urlsplit(seen.target).query))


def resetting(shop):
    """A command that restores the shop's data."""
    return f"{sys.executable} -ISc \"import http.client as h; c = h.HTTPConnection('127.0.0.1', {shop.server_port}); c.request('POST', '/reset'); c.getresponse()\""


def with_lottery(shop):
    """Each read of one entity shows a number that nothing foretells."""
    draw = random.Random(0)

    def drawn(seen):
        if not seen.line.startswith(("GET /books/", "GET /authors/")):
            return None
        status, body = shop.answer(*seen[:3])
        return status, body | {"year": draw.randrange(1000)}

    shop.fault = drawn


def test_the_command_writes_a_capture_whose_twin_agrees_with_fresh_probes(shop, everyday, tmp_path):
    capture, probes = tmp_path / "capture.har", tmp_path / "probes"
    line = f"explore {shop.url} --from {everyday} --allow-writes -o {capture} --probes-to {probes} --max-calls 190"
    done = CliRunner().invoke(app, line)
    assert done.exit_code == 0, done.output
    assert "Estimate: " in done.output
    assert f"Next: truetwin compare {capture} --probe {probes}" in done.output
    assert shop.data == SEEDED
    explored, recorded = (truetwin.compare(source, probes).summary for source in (capture, everyday))
    assert explored.agreement >= 0.9 > recorded.agreement
    assert explored.steps + truetwin.diff(capture, capture).summary.steps == len(shop.seen)
    creates = {frozenset(seen.body) for seen in shop.seen if seen.line == "POST /books"}
    assert {frozenset({"title", "author_id"}), frozenset({"year", "author_id"})} <= creates
    assert any(seen.target.startswith("/books?author_id=") for seen in shop.seen)
    assert {name for seen in shop.seen for name in query_of(seen)} <= {*BOOK, "id", "name", "limit", "offset"}
    assert ("the calls are spent" in done.output) == (len(shop.seen) >= 190)


def test_the_estimate_falls_with_what_cannot_be_foreseen_which_is_named(shop, explore):
    plain = explore(max_calls=120)
    draw = random.Random(0)
    shop.fault = lambda seen: (418, {}) if seen.line.startswith("GET /books/") and draw.random() < 0.6 else None
    lottery = explore(max_calls=120)
    assert plain.estimate > 0.85 > lottery.estimate
    assert plain.unexplained == ()
    assert any("get_books_by" in cause.title for cause in lottery.unexplained)


def test_it_ends_early_when_nothing_more_can_be_learned(shop, explore):
    assert explore(max_calls=5000).ending in ("no-surprises", "no-experiments")
    assert len(shop.seen) < 200


def test_it_cleans_up_when_the_time_is_up(shop, explore):
    assert explore(allow_writes=True, max_calls=5000, max_time=0.2, rate=100).ending == "max-time"
    assert shop.data == SEEDED


def test_the_same_seed_gives_the_same_calls(everyday, tmp_path):
    def calls(seed):
        with running() as shop:
            options = {"allow_writes": True, "max_calls": 50, "seed": seed, "overwrite": True}
            truetwin.explore(shop.url, tmp_path / "capture.har", recording=everyday, **options)
        return [seen[:3] for seen in shop.seen]

    assert calls(1) == calls(1) != calls(2)


def test_a_schema_alone_is_enough(shop, explore, tmp_path):
    schema = tmp_path / "openapi.json"
    schema.write_text(json.dumps(OPENAPI))
    result = explore(recording=None, schema=schema, allow_writes=True, max_calls=90)
    assert (result.progress.tools_covered, result.progress.tools) == (9, 9)
    assert "DELETE /books" not in shop.lines()
    assert shop.data == SEEDED


@pytest.mark.parametrize("path", ["/notes", "/search"])
def test_a_search_gets_a_word_of_the_data(shop, explore, tmp_path, path):
    notes = [{"id": 1, "subject": "Wet roof"}, {"id": 2, "subject": "Cold hall"}]
    shop.fault = lambda seen: (200, [] if "q" in query_of(seen) else notes)
    search = {"get": {"parameters": [{"name": "q", "in": "query", "required": path == "/search"}]}}
    schema = tmp_path / "openapi.json"
    schema.write_text(json.dumps(OPENAPI | {"paths": {"/notes": {"get": {}}, path: search}}))
    explore(recording=None, schema=schema)
    assert {query_of(seen).get("q") for seen in shop.seen} & {"Wet", "roof", "Cold", "hall"}


def test_after_a_refusal_it_picks_another_parent(shop, explore):
    def books():
        return [seen for seen in shop.seen if seen.line == "POST /books"]

    def closing_the_first_author(seen):
        if seen.line == "POST /books" and seen.body.get("author_id") == books()[0].body["author_id"]:
            return 409, {"error": "closed"}
        return None

    shop.fault = closing_the_first_author
    explore(allow_writes=True, max_calls=90)
    closed, *later = (seen.body.get("author_id") for seen in books())
    assert later
    assert closed not in later


def test_a_run_with_no_success_makes_no_capture_and_replaces_none(shop, explore, tmp_path):
    shop.fault, capture = lambda seen: (401, {}), tmp_path / "capture.har"
    result = explore()
    assert (result.ending, result.output, capture.exists()) == ("unauthorised", None, False)
    capture.write_text("mine")
    explore()
    assert capture.read_text() == "mine"


def test_with_a_reset_it_may_change_anything_and_a_disagreement_is_shrunk(shop, explore, tmp_path):
    with_lottery(shop)
    result = explore(allow_writes=True, reset=resetting(shop), probes_to=tmp_path / "probes", max_calls=150)
    lines = [seen.line for seen in shop.seen]
    assert lines[0] == lines[-1] == "POST /reset"
    assert shop.lines() & {f"{method} /books/{key}" for method in ("PATCH", "DELETE") for key in SEEDED["books"]}
    (whole,), (shrunk,) = (
        [probe for probe in result.probes if bool(probe.shrunk_from) is kind] for kind in (False, True)
    )
    assert shrunk.equal < shrunk.steps <= 2 < whole.steps
    assert len(lines) - lines.count("POST /reset") == result.progress.calls <= 150


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        pytest.param({"recording": None}, "nothing to start from", id="no start"),
        pytest.param({"max_calls": 0}, "--max-calls is 0", id="no calls"),
        pytest.param({"exclude": ["/"]}, "No call may be made", id="all excluded"),
        pytest.param({"overwrite": False}, "exists already", id="an output that exists"),
        pytest.param({"reset": "false"}, "reset", id="a reset that fails"),
    ],
)
def test_bad_input_sends_nothing_and_loses_nothing(shop, explore, tmp_path, keywords, message):
    (tmp_path / "capture.har").write_text("mine")
    with pytest.raises(truetwin.InputError, match=message):
        explore(**keywords)
    assert shop.seen == []
    assert (tmp_path / "capture.har").read_text() == "mine"
