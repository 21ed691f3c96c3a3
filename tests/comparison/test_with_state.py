"""Comparing probes with an environment that has a state, under the standard rules."""

from functools import partial

import pytest

from tests.pets import ADA, BOB, PETS, REX, created, deleted, held, listed, read
from tests.recordings import Text, call, differences

ZOE = {"id": 6, "name": "Zoe"}
CAPTURE = held(REX, ADA) + created({"name": "Bob"}, BOB) + deleted(BOB)
UUIDS = [f"{digit * 8}-abcd-4bcd-8bcd-0123456789ab" for digit in "12345"]


@pytest.fixture
def compare(compare):
    return partial(compare, rules="standard")


def categories(report):
    return [step.categories for probe in report.probes for step in probe.results]


def test_a_new_write_agrees_with_the_state_but_not_with_replay(compare):
    probe = created({"name": "Zoe"}, ZOE) + listed(REX, ADA, ZOE)
    assert compare(CAPTURE, probe).summary.equal == 3
    assert compare(CAPTURE, probe, replay_only=True).summary.equal == 0


def test_each_probe_starts_from_the_initial_state(compare):
    probes = [created({"name": "Zoe"}, ZOE) + deleted(REX) + listed(ADA, ZOE), listed(REX, ADA)] * 2
    assert differences(compare(CAPTURE, *probes)) == [[]] * 12


def test_a_created_id_is_followed(compare):
    zoe = ZOE | {"id": 60}
    assert (
        differences(compare(CAPTURE, created({"name": "Zoe"}, zoe) + listed(REX, ADA, zoe) + deleted(zoe))) == [[]] * 5
    )


def test_an_id_that_is_answered_bare_is_followed(compare):
    capture = held(REX, ADA) + created({"name": "Bob"}, BOB, answer=6) + listed(REX, ADA, BOB)
    assert differences(compare(capture, created({"name": "Zoe"}, ZOE | {"id": 60}, answer=60))) == [[], []]


def test_an_id_that_the_state_holds_needs_no_mapping(compare):
    assert categories(compare(listed(REX, ADA) + read(REX), read(ADA))) == [()]


def test_an_id_that_nothing_has_shown_is_unmapped(compare):
    [found] = categories(compare(CAPTURE, read({"id": 99, "name": "Sam"})))
    assert "unmapped-id" in found


def test_a_write_that_was_never_read_back_is_served(compare):
    renamed = REX | {"name": "Max"}
    rename = call(f"PATCH {PETS}/3", renamed, sent={"name": "Max"})
    assert categories(compare([*CAPTURE, rename], [rename, *read(renamed)])) == [(), ()]


def test_a_refused_write_changes_nothing(compare):
    create = call(f"POST {PETS}?dry=1", ZOE, sent={"name": "Zoe"}, status=201)
    assert categories(compare(CAPTURE, [create, *listed(REX, ADA)])) == [("refused",), ()]


def test_a_step_says_what_answered_it(compare):
    ping = call("GET /api/ping", Text("pong"), type="text/plain")
    report = compare([ping, *CAPTURE], [*created({"name": "Zoe"}, ZOE), ping, call("GET /api/other", {})])
    assert [step.source for step in report.probes[0].results] == ["state", "state", "state", None]
    assert compare([ping], [ping], replay_only=True).probes[0].results[0].source == "recording"


def create_with(compare, recorded, live):
    """The differences of a create that answers `live`, where Rex, Ada and the created Bob had the recorded fields."""
    rex, ada, bob = (pet | fields for pet, fields in zip((REX, ADA, BOB), recorded, strict=True))
    report = compare(held(rex, ada) + created({"name": "Bob"}, bob), created({"name": "Zoe"}, ZOE | live)[:1])
    return differences(report)[0]


TOKENS = [f"{digit}4b7e1c09a3f5d2e8b6a7c01" for digit in "abcd"]
LONG = [5550001111000, 5550004444000, 5550007777000]


@pytest.mark.parametrize(
    ("recorded", "live", "agrees"),
    [
        pytest.param(UUIDS[:3], UUIDS[3], True, id="two UUIDs"),
        pytest.param(UUIDS[:3], "none", False, id="a UUID and a word"),
        pytest.param(UUIDS[:1] * 3, UUIDS[3], False, id="a UUID that the write does not generate"),
        pytest.param(TOKENS[:3], TOKENS[3], True, id="two tokens"),
        pytest.param(TOKENS[:3], TOKENS[3][1:], False, id="a shorter token"),
        pytest.param(TOKENS[:3], TOKENS[3].upper(), False, id="a token of other characters"),
        pytest.param(LONG, 5550009999000, True, id="two long integers"),
        pytest.param(LONG, 555000999900, False, id="a shorter integer"),
        pytest.param([10, 11, 12], 13, False, id="a count"),
        pytest.param(["/p/rex/3", "/p/ada/5", "/p/bob/6"], "/p/zoe/6", True, id="a composed string"),
    ],
)
def test_a_generated_value(compare, recorded, live, agrees):
    assert create_with(compare, [{"x": it} for it in recorded], {"x": live}) == ([] if agrees else [("value", "/x")])


def test_one_live_value_cannot_stand_for_two_generated_ones(compare):
    recorded = [{"x": it, "y": "f" + it[1:]} for it in UUIDS[:3]]
    assert create_with(compare, recorded, {"x": UUIDS[3], "y": UUIDS[4]}) == []
    assert create_with(compare, recorded, {"x": UUIDS[3], "y": UUIDS[3]}) == [("value", "/y")]


@pytest.mark.parametrize(
    ("link", "agrees"),
    [
        pytest.param("/p/60-zoe", True, id="spelled from its own id"),
        pytest.param("/p/61-zoe", False, id="spelled from another id"),
        pytest.param("/p/6-zoe", False, id="the environment's text, which its own fields do not give"),
    ],
)
def test_a_composed_string(compare, link, agrees):
    recorded = [{"x": it} for it in ("/p/3-rex", "/p/5-ada", "/p/6-bob")]
    assert create_with(compare, recorded, {"id": 60, "x": link}) == ([] if agrees else [("value", "/x")])
