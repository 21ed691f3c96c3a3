"""What a new write stores in each field, given what the recorded ones stored."""

import re

import pytest

from tests.environment.writing import (
    ADA,
    BOB,
    CAL,
    PETS,
    REX,
    Twin,
    acted,
    created,
    deleted,
    held,
    listed,
    read,
    updated,
)
from tests.recordings import NOTHING, call

ZOE = {"name": "Zoe"}
OLD, THEN, NOW = "2025-03-01T10:00:00Z", "2026-01-05T09:00:03Z", "2026-01-05T09:05:01Z"
UUIDS = [f"{digit * 8}-abcd-4bcd-8bcd-0123456789ab" for digit in "123"]
UUID = "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
OWNERS = held({"id": 21, "name": "Ann", "city": "Oslo"}, {"id": 22, "name": "Ben", "city": "Rome"}, path="/api/owners")
ANN, BEN = {"id": 21, "name": "Ann"}, {"id": 22, "name": "Ben"}


def rows(table):
    return [pytest.param(*row, id=name) for name, row in table.items()]


def with_x(*values, sent=None, name="Bob"):
    """Rex and Ada are held with the first two values as `x`. Bob is created with the third, and Cal with a fourth."""
    rex, ada, *new = (pet | {"x": it} for pet, it in zip((REX, ADA, BOB | {"name": name}, CAL), values, strict=False))
    extras = sent or [{}] * len(new)
    return held(rex, ada) + [
        it for pet, extra in zip(new, extras, strict=True) for it in created({"name": pet["name"]} | extra, pet)
    ]


def slugged(held_slug, name, slug):
    pets = held(REX | {"x": "rex"}, ADA | {"name": "Ada & Co", "x": held_slug})
    return pets + created({"name": name}, BOB | {"name": name, "x": slug})


def nicknamed(pet):
    return pet | {"nick": pet["name"], "x": f"Dear {pet['name']}"}


NICKNAMED = held(nicknamed(REX), nicknamed(ADA)) + created({"name": "Bob", "nick": "Bob"}, nicknamed(BOB))

CREATES = {
    "echo": (with_x(1, 2, 9, sent=[{"x": 9}]), {"x": 40}, 40),
    "echo, sorted": (with_x([], [], ["a", "b"], sent=[{"x": ["b", "a"]}]), {"x": ["z", "a", "Z"]}, ["Z", "a", "z"]),
    "echo, sent in order by chance": (
        with_x([], [], ["a", "b"], sent=[{"x": ["a", "b"]}]),
        {"x": ["z", "a"]},
        ["z", "a"],
    ),
    "echo, sorted by a later call": (
        with_x([], [], ["a"], ["a", "b"], sent=[{"x": ["a"]}, {"x": ["b", "a"]}]),
        {"x": ["z", "a"]},
        ["a", "z"],
    ),
    "copy": (with_x("a", "b", "Long Bob", name="Long Bob"), {}, "Zoe"),
    "copy, too short": (with_x("a", "b", "Big Bob", name="Big Bob"), {}, "Big Bob"),
    "slug": (with_x("rex", "ada", "big-bob", name="Big Bob"), {"name": " Zoë, the 2nd! "}, "zoe-the-2nd"),
    "slug, of something else": (with_x("rex", "ada", "puppy"), {}, "puppy"),
    "slug, & dropped": (slugged("ada-co", "Big Bob", "big-bob"), {"name": "A & B"}, "a-b"),
    "slug, & spelled by a held entity": (slugged("ada-and-co", "Big Bob", "big-bob"), {"name": "A & B"}, "a-and-b"),
    "slug, & spelled by the call": (with_x("rex", "ada", "b-and-b", name="B & B"), {"name": "A & B"}, "a-and-b"),
    "slug, & spelled both ways": (slugged("ada-co", "B & B", "b-and-b"), {"name": "A & B"}, "b-and-b"),
    "slug, & spelled by a later call": (
        with_x("rex", "ada", "bob") + created({"name": "B & B"}, CAL | {"name": "B & B", "x": "b-and-b"}),
        {"name": "A & B"},
        "a-and-b",
    ),
    "clock": (with_x(OLD, OLD, THEN), {}, NOW),
    "clock, nine minutes off": (with_x(OLD, OLD, "2026-01-05T09:09:00Z"), {}, NOW),
    "clock, eleven minutes off": (with_x(OLD, OLD, "2026-01-05T09:11:04Z"), {}, "2026-01-05T09:11:04Z"),
    "clock, sent": (with_x(OLD, OLD, THEN, sent=[{"x": THEN}]), {"x": OLD}, OLD),
    "sequence": (with_x(10, 11, 12), {}, 12),
    "sequence, of digit strings": (with_x("10", "11", "12", "13"), {}, "12"),
    "sequence, in padded groups": (with_x("000-010", "000-011", "000-012", "000-013"), {}, "000-012"),
    "sequence, from a later start": (with_x(10, 11, 20, 21), {}, 20),
    "nested clock": (
        with_x({"at": OLD, "by": "me"}, {"at": OLD, "by": "me"}, {"at": THEN, "by": "me"}),
        {},
        {"at": NOW, "by": "me"},
    ),
    "nested clock, old": (with_x({"at": OLD}, {"at": OLD}, {"at": OLD}), {}, {"at": OLD}),
    "composed": (with_x("Rex (3)", "Ada (5)", "Bob (6)"), {}, "Zoe (6)"),
    "composed, of a slug": (with_x("/p/rex/3", "/p/ada/5", "/p/bob/6"), {"name": "Zoe B"}, "/p/zoe-b/6"),
    "composed, spelled otherwise by one": (with_x("Dear Rex", "Hello", "Dear Bob"), {}, "Dear Bob"),
    "composed, of either of two fields": (NICKNAMED, {"nick": "Zo"}, "Dear Bob"),
    "composed, as a later call settles": (
        NICKNAMED + created({"name": "Cal", "nick": "C"}, CAL | {"nick": "C", "x": "Dear C"}),
        {"nick": "Zo"},
        "Dear Zo",
    ),
    "reference": (OWNERS + with_x(ANN, ANN, ANN, sent=[{"ownerId": 21}]), {"ownerId": 22}, BEN),
    "reference, to many": (
        OWNERS + with_x([], [], [ANN], sent=[{"ownerIds": [21]}]),
        {"ownerIds": [22, 21]},
        [BEN, ANN],
    ),
    "reference, sent as null": (
        OWNERS + with_x(ANN, ANN, ANN, None, sent=[{"ownerId": 21}, {"ownerId": None}]),
        {"ownerId": None},
        None,
    ),
    "default": (with_x("a", "b", "big", "small", sent=[{"x": "big"}, {}]), {}, "small"),
    "default, shown first": (with_x("a", "b", "small", "big", sent=[{}, {"x": "big"}]), {}, "small"),
    "default, overridden": (with_x("a", "b", "small", "big", sent=[{}, {"x": "big"}]), {"x": "huge"}, "huge"),
    **{f"blank {it!r}": (with_x(it, it, it, sent=[{"x": it}]), {}, it) for it in ("", None, False, [], {})},
    "blank, filled in": (with_x("a", "b", None, sent=[{"x": None}]), {"x": "c"}, "c"),
    "blank, as the earliest call sent it": (
        with_x(True, True, False, None, sent=[{"x": False}, {"x": None}]),
        {},
        False,
    ),
    "blank, beaten by a default": (with_x("a", "b", "", "small", sent=[{"x": ""}, {}]), {}, "small"),
    "blank, sent despite a default": (with_x("a", "b", "", "small", sent=[{"x": ""}, {}]), {"x": ""}, ""),
}


@pytest.mark.parametrize(("capture", "sent", "expected"), rows(CREATES))
def test_a_field_of_a_new_entity(tmp_path, capture, sent, expected):
    twin = Twin(tmp_path, capture)
    answer = twin(f"POST {PETS}", ZOE | sent)
    assert answer["x"] == expected
    assert twin(f"GET {PETS}/{answer['id']}") == answer


def made(key, count, at=OLD):
    return {"pet": key, "n": count, "at": at, "kind": "tag"}


SECOND_CREATES = {
    "sequence": (with_x(10, 11, 12), 13),
    "sequence, after a gap": (with_x(10, 11, 14), 14),
    "sequence, after equal values": (with_x(0, 0, 1), 1),
    "template": (with_x("/p/3", "/p/5", "/p/6"), "/p/7"),
    "template, with the id inside a longer number": (with_x("a", "b", "/p/66"), "/p/66"),
    "made object": (with_x(made(3, 40), made(5, 41), made(6, 42, THEN)), made(7, 43, "2026-01-05T09:05:02Z")),
    "made object, which all share": (with_x(made(6, 40), made(6, 40), made(6, 40)), made(6, 40)),
    "long integer, where held ones repeat": (with_x(5550001111, 5550001111, 5550007777), 5550007777),
    "long integer, where held ones are shorter": (with_x(1, 2, 5550007777), 5550007777),
    "UUID, which all share": (with_x(UUIDS[0], UUIDS[0], UUIDS[0]), UUIDS[0]),
}


@pytest.mark.parametrize(("capture", "expected"), rows(SECOND_CREATES))
def test_a_field_of_the_second_new_entity(tmp_path, capture, expected):
    twin = Twin(tmp_path, capture)
    twin(f"POST {PETS}", ZOE)
    assert twin(f"POST {PETS}", ZOE)["x"] == expected


SHAPES = {
    "UUID": (UUIDS, UUID),
    "upper-case UUID": ([it.upper() for it in UUIDS], UUID.upper()),
    "hex token": ([f"{digit}4b7e1c09a3f5d2e8b6a7c01" for digit in "abc"], "[0-9a-f]{24}"),
    "token with a dash": ([f"k9x2m4q7-z8w1r5t3p6{letter}v" for letter in "ghj"], "[0-9a-z]{8}-[0-9a-z]{12}"),
    "long integer": ([5550001111000, 5550004444000, 5550007777000], "[1-9][0-9]{12}"),
    "long digit string": (["5550001111000", "5550004444000", "5550007777000"], "[1-9][0-9]{12}"),
}


@pytest.mark.parametrize("field", ["id", "x"])
@pytest.mark.parametrize(("values", "pattern"), rows(SHAPES))
def test_a_generated_value_is_new_and_shaped_like_the_recorded_one(tmp_path, field, values, pattern):
    rex, ada, bob = (pet | {field: value} for pet, value in zip((REX, ADA, BOB), values, strict=True))
    twin = Twin(tmp_path, held(rex, ada) + created({"name": "Bob"}, bob))
    new = [twin(f"POST {PETS}", ZOE)[field] for _ in range(3)]
    assert all(re.fullmatch(pattern, str(it)) and type(it) is type(values[0]) for it in new)
    assert len({*values, *new}) == 6


@pytest.mark.parametrize("spell", [int, str])
def test_ids_count_on_from_the_initial_state(tmp_path, spell):
    rex, ada, bob = (pet | {"id": spell(pet["id"])} for pet in (REX, ADA, BOB | {"id": 9}))
    twin = Twin(tmp_path, held(rex, ada) + created({"name": "Bob"}, bob))
    assert [twin(f"POST {PETS}", ZOE)["id"] for _ in range(2)] == [spell(6), spell(7)]


def test_a_count_is_not_given_again_after_a_delete(tmp_path):
    twin = Twin(tmp_path, with_x(10, 11, 12) + deleted(BOB))
    twin(f"POST {PETS}", ZOE)
    twin.response(f"DELETE {PETS}/6")
    assert twin(f"POST {PETS}", ZOE)["x"] == 13


def test_a_made_object_must_be_stamped_by_each_create(tmp_path):
    twin = Twin(tmp_path, with_x(made(3, 40), made(5, 41), made(6, 42, THEN), made(7, 43, OLD)))
    assert twin.plan(f"POST {PETS}").reason == "unexplained-change"


@pytest.mark.parametrize("sent_first", [True, False])
def test_a_number_is_taken_as_sent_or_else_counted(tmp_path, sent_first):
    capture = (
        with_x(10, 11, 20, 21, sent=[{"x": 20}, {}]) if sent_first else with_x(10, 11, 12, 20, sent=[{}, {"x": 20}])
    )
    twin = Twin(tmp_path, capture)
    assert [twin(f"POST {PETS}", ZOE | sent)["x"] for sent in ({}, {"x": 50}, {})] == [12, 50, 51]


@pytest.mark.parametrize(
    ("siblings", "expected"), [pytest.param(21, 22, id="the parent"), pytest.param(4, 21, id="equal by chance")]
)
def test_a_path_value(tmp_path, siblings, expected):
    ann, ben = "/api/owners/21/pets", "/api/owners/22/pets"
    capture = held(REX | {"x": siblings}, path=ann) + held(ADA | {"x": 22}, path=ben)
    twin = Twin(tmp_path, capture + created({"name": "Bob"}, BOB | {"x": 21}, path=ann))
    new = twin(f"POST {ben}", ZOE)
    assert new == {"id": 6, "name": "Zoe", "x": expected}
    assert (twin(f"GET {ben}")[1:], twin(f"GET {ann}")[1:]) == ([new], [])


def test_a_string_composed_of_a_date(tmp_path):
    rex, ada = (pet | {"at": OLD, "x": f"/2025/03/01/{pet['name'].lower()}"} for pet in (REX, ADA))
    bob = BOB | {"at": "2026-01-04T23:59:50Z", "x": "/2026/01/04/bob"}
    capture = held(rex, ada) + created({"name": "Bob"}, bob)
    twin = Twin(tmp_path, [it | {"startedDateTime": f"2026-01-04T23:59:5{n}Z"} for n, it in enumerate(capture)])
    assert twin(f"POST {PETS}", ZOE)["x"] == "/2026/01/05/zoe"


def test_a_reference_must_name_a_held_entity(tmp_path):
    twin = Twin(tmp_path, CREATES["reference"][0])
    assert "does not hold" in twin.refusal(f"POST {PETS}", ZOE | {"ownerId": 99})


def test_an_id_of_several_collections_teaches_no_reference(tmp_path):
    owners = held({"id": 21, "name": "Ann"}, BEN, path="/api/shops/1/owners") + held(
        {"id": 21, "name": "Al"}, path="/api/shops/2/owners"
    )
    twin = Twin(tmp_path, owners + with_x(ANN, ANN, ANN, sent=[{"ownerId": 21}]))
    assert twin.refusal(f"POST {PETS}", ZOE | {"ownerId": 22})


def test_a_reference_is_absent_without_its_member(tmp_path):
    twin = Twin(tmp_path, CREATES["reference"][0] + created({"name": "Cal"}, CAL))
    assert twin(f"POST {PETS}", ZOE) == {"id": 6, "name": "Zoe"}
    assert twin(f"POST {PETS}", ZOE | {"ownerId": 22})["x"] == BEN


CLOCKS = {
    "milliseconds": ("2025-03-01T10:00:00.100Z", "2026-01-05T09:00:03.250Z", "2026-01-05T09:05:01.000Z"),
    "microseconds, no zone": ("2025-03-01T10:00:00.123456", "2026-01-05T09:00:03.123456", "2026-01-05T09:05:01.000000"),
    "an offset": ("2025-03-01T10:00:00+02:00", "2026-01-05T11:00:03+02:00", "2026-01-05T11:05:01+02:00"),
    "a space": ("2025-03-01 10:00:00", "2026-01-05 09:00:03", "2026-01-05 09:05:01"),
    "trimmed": ("2025-03-01T10:00:00.12Z", "2026-01-05T09:00:03.123456789Z", NOW),
    "not trimmed": ("2025-03-01T10:00:00.10Z", "2026-01-05T09:00:03.123Z", "2026-01-05T09:05:01.000Z"),
    "epoch seconds": (1740823200, 1767603603, 1767603901),
    "epoch milliseconds": (1740823200000, 1767603603250, 1767603901000),
}


@pytest.mark.parametrize(("old", "recorded", "expected"), rows(CLOCKS))
def test_a_clock_keeps_its_spelling(tmp_path, old, recorded, expected):
    capture = held(REX | {"created_at": old}, ADA | {"created_at": old}) + created(
        {"name": "Bob"}, BOB | {"created_at": recorded}
    )
    assert Twin(tmp_path, capture)(f"POST {PETS}", ZOE)["created_at"] == expected


def renamed(rex, ada, after, sent=None, method="PATCH"):
    """Rex and Ada are held with these values as `x`. Rex is renamed, which leaves his as `after`."""
    stored = REX | {"name": "Max", "x": after}
    return held(REX | {"x": rex}, ADA | {"x": ada}) + updated({"name": "Max"} | (sent or {}), stored, method=method)


UPDATES = {
    "echo": (renamed(1, 2, 9, {"x": 9}), {"x": 40}, 40),
    "echo, left out": (renamed(1, 2, 9, {"x": 9}), {}, 2),
    "untouched": (renamed(1, 2, 1), {}, 2),
    "clock": (renamed(OLD, OLD, THEN), {}, NOW),
    "clock, sent back": (renamed(OLD, OLD, THEN, {"x": OLD}), {"x": THEN}, NOW),
    "nested clock": (renamed({"at": OLD, "n": 1}, {"at": OLD, "n": 2}, {"at": THEN, "n": 1}), {}, {"at": NOW, "n": 2}),
    "increment": (renamed(1, 7, 2), {}, 8),
    "slug": (renamed("rex", "ada", "max"), {}, "zoe"),
    "slug, sent back": (renamed("rex", "ada", "max", {"x": "rex"}), {"x": "ada"}, "zoe"),
    "composed": (renamed("Dear Rex", "Dear Ada", "Dear Max"), {}, "Dear Zoe"),
    "slug, & spelled by a later call": (
        renamed("rex", "ada", "max") + updated({"name": "A & B"}, REX | {"name": "A & B", "x": "a-and-b"}),
        {"name": "C & D"},
        "c-and-d",
    ),
    "slug, first sent already right": (
        renamed("rex", "ada", "max", {"x": "max"})
        + updated({"name": "Sam", "x": "max"}, REX | {"name": "Sam", "x": "sam"}),
        {"x": "ada"},
        "zoe",
    ),
    "reference": (OWNERS + renamed(ANN, ANN, BEN, {"ownerId": 22}), {"ownerId": 22}, BEN),
    "reference, left out": (OWNERS + renamed(ANN, ANN, BEN, {"ownerId": 22}), {}, ANN),
    "stored otherwise": (renamed("a", "b", "LARGE", {"x": "l"}), {"x": "l"}, "LARGE"),
    "derived": (renamed("open", "open", "shut", {"close": True}), {"close": True}, "shut"),
    "derived, left out": (renamed("open", "open", "shut", {"close": True}), {}, "open"),
}


@pytest.mark.parametrize(("capture", "sent", "expected"), rows(UPDATES))
def test_a_field_of_an_updated_entity(tmp_path, capture, sent, expected):
    twin = Twin(tmp_path, capture)
    assert (
        twin(f"PATCH {PETS}/5", ZOE | sent)
        == twin(f"GET {PETS}/5")
        == ADA | {"name": sent.get("name", "Zoe"), "x": expected}
    )


UNEXPLAINED = {
    "a clock far from the call": renamed(OLD, OLD, "2025-06-01T10:00:00Z"),
    "a step of two": renamed(1, 7, 3),
    "an increment that one call skips": renamed(1, 7, 2) + updated({"name": "Sam"}, REX | {"name": "Sam", "x": 2}),
    "a slug that one call skips": renamed("rex", "ada", "max")
    + updated({"name": "Sam"}, REX | {"name": "Sam", "x": "max"}),
    "a string that was not composed before": renamed("Hello", "Dear Ada", "Dear Max"),
    "a value that is no user": renamed("ann", "ann", "ben"),
    "two members that are stored nowhere": renamed("open", "open", "shut", {"close": True, "why": "sold"}),
}


@pytest.mark.parametrize("capture", UNEXPLAINED.values(), ids=UNEXPLAINED)
def test_an_update_with_a_change_that_no_rule_explains_is_withheld(tmp_path, capture):
    plan = Twin(tmp_path, capture).plan(f"PATCH {PETS}/3")
    assert (plan.reason, plan.unexplained_fields) == ("unexplained-change", ("x",))


PRECONDITIONS = {
    "derived, from another value": (renamed("open", "lost", "shut", {"close": True}), {"close": True}),
    "derived, by another value": (renamed("open", "open", "shut", {"close": True}), {"close": False}),
    "stored otherwise, with another value": (renamed("a", "b", "LARGE", {"x": "l"}), {"x": "s"}),
    "increment, of null": (renamed(1, None, 2), {}),
}


@pytest.mark.parametrize(("capture", "sent"), rows(PRECONDITIONS))
def test_an_update_beyond_what_its_rule_knows_is_refused(tmp_path, capture, sent):
    twin = Twin(tmp_path, capture)
    assert twin.refusal(f"PATCH {PETS}/5", ZOE | sent)
    assert twin.names() == ["Rex", "Ada"]


def test_an_update_stamps_the_acting_user(tmp_path):
    capture = held(REX | {"updated_by": "ann"}, ADA | {"updated_by": "cy"})
    twin = Twin(tmp_path, capture + updated({"name": "Max"}, REX | {"name": "Max", "updated_by": "ben"}))
    assert twin(f"PATCH {PETS}/5", ZOE)["updated_by"] == "ben"


def test_an_update_renews_a_unique_value(tmp_path):
    twin = Twin(tmp_path, renamed(*UUIDS))
    new = [twin(f"PATCH {PETS}/5", ZOE)["x"] for _ in range(2)]
    assert all(re.fullmatch(UUID, it) for it in new)
    assert len({*UUIDS, *new}) == 5


def test_a_put_clears_what_it_leaves_out(tmp_path):
    twin = Twin(
        tmp_path, renamed("a", "b", "c", {"x": "c"}, "PUT") + updated({"name": "Rex"}, REX | {"x": ""}, method="PUT")
    )
    assert [twin(f"PUT {PETS}/5", ZOE | sent)["x"] for sent in ({"x": "z"}, {})] == ["z", ""]


def starred(*values, ada=False):
    return held(REX | {"x": False}, ADA | {"x": ada}) + [
        it for value in values for it in acted("star", REX | {"x": value})
    ]


@pytest.mark.parametrize(
    ("recorded", "expected"),
    rows({"set": ((True, True), [True, True, True]), "toggle": ((True, False), [True, False, True])}),
)
def test_an_action(tmp_path, recorded, expected):
    twin = Twin(tmp_path, starred(*recorded))
    assert [twin(f"POST {PETS}/5/star")["x"] for _ in expected] == expected


@pytest.mark.parametrize("recorded", rows({"might set or toggle": [(True,)], "does both": [(True, True, False)]}))
def test_an_action_of_uncertain_effect_is_not_served(tmp_path, recorded):
    assert Twin(tmp_path, starred(*recorded)).outcome(f"POST {PETS}/5/star").category == "not-served"


def test_only_a_boolean_is_toggled(tmp_path):
    assert "not a boolean" in Twin(tmp_path, starred(True, False, ada=None)).refusal(f"POST {PETS}/5/star")


FINE = "2026-01-05T09:00:03.123456Z"
ANSWERS = {
    "a field that only reads show": (NOTHING, "new", NOTHING, "new"),
    "zero": (0, 4, 0, 4),
    "false": (False, True, False, True),
    "null": (None, {"name": "Ann"}, None, {"name": "Ann"}),
    "Go's zero time": ("0001-01-01T00:00:00Z", THEN, "0001-01-01T00:00:00Z", NOW),
    "an object of empty members": ({"id": 0, "name": ""}, ANN, {"id": 0, "name": ""}, ANN),
    "an object with fewer members": ({"id": 21}, ANN, {"id": 21}, ANN),
    "null for an empty list": (None, [], None, []),
    "a finer clock": (FINE, THEN, "2026-01-05T09:05:01.000000Z", NOW),
}


@pytest.mark.parametrize(("answered", "stored", "new_answer", "new_stored"), rows(ANSWERS))
def test_a_create_answers_as_it_did_and_stores_what_reads_showed(tmp_path, answered, stored, new_answer, new_stored):
    rex, ada = (pet | {"x": OLD if stored == THEN else stored} for pet in (REX, ADA))
    bob = BOB | {"x": stored}
    answer = BOB if answered is NOTHING else BOB | {"x": answered}
    twin = Twin(tmp_path, held(rex, ada) + created({"name": "Bob"}, bob, answer=answer) + listed(rex, ada, bob))
    assert twin(f"POST {PETS}", ZOE).get("x", NOTHING) == new_answer
    assert twin(f"GET {PETS}/6")["x"] == new_stored


def test_an_update_answers_a_finer_clock_than_it_stores(tmp_path):
    stored = REX | {"name": "Max", "x": THEN}
    patch = call(f"PATCH {PETS}/3", stored | {"x": FINE}, sent={"name": "Max"})
    twin = Twin(tmp_path, [*held(REX | {"x": OLD}, ADA | {"x": OLD}), patch, *read(stored)])
    assert twin(f"PATCH {PETS}/5", ZOE)["x"] == "2026-01-05T09:05:01.000000Z"
    assert twin(f"GET {PETS}/5")["x"] == NOW


def test_an_update_whose_answer_spells_an_empty_list_otherwise(tmp_path):
    stored = REX | {"name": "Max", "x": []}
    twin = Twin(
        tmp_path, held(REX | {"x": []}, ADA | {"x": []}) + updated({"name": "Max"}, stored, answer=stored | {"x": None})
    )
    assert (twin(f"PATCH {PETS}/5", ZOE)["x"], twin(f"GET {PETS}/5")["x"]) == (None, [])


def test_a_sent_value_is_answered_even_where_the_answer_had_not_loaded_it(tmp_path):
    rex, ada, bob, cal = (pet | {"x": n} for pet, n in ((REX, 4), (ADA, 4), (BOB, 4), (CAL, 9)))
    calls = (
        held(rex, ada) + created({"name": "Bob"}, bob, answer=BOB | {"x": 0}) + created({"name": "Cal", "x": 9}, cal)
    )
    twin = Twin(tmp_path, calls + listed(rex, ada, bob, cal))
    assert [twin(f"POST {PETS}", ZOE | it)["x"] for it in ({}, {"x": 2})] == [0, 2]
