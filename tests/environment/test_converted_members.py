"""Members that the application does not store as they were sent, and fields that follow others."""

import pytest

from tests.environment.writing import ADA, BOB, CAL, PETS, REX, Twin, acted, created, held, listed, read, updated
from tests.recordings import call

VET = {"id": 41, "login": "vera"}


@pytest.mark.parametrize(
    ("sent", "stored", "new", "expected"),
    [
        pytest.param({"x": "#00ff00"}, "00ff00", {"x": "#123456"}, "123456", id="a leading sign"),
        pytest.param(
            {"x": [{"Mail": "a@b.c", "Name": "A"}]},
            [{"Name": "A", "Address": "a@b.c"}],
            {"x": [{"Mail": "d@e.f"}]},
            [{"Name": "", "Address": "d@e.f"}],
            id="renamed",
        ),
        pytest.param(
            {"x": "vera"}, VET, {"x": "walt"}, {"id": 42, "login": "walt"}, id="an entity known only from copies"
        ),
        pytest.param(
            {"y": {"mail": "rex@shop.test"}},
            "rex@shop.test",
            {"y": {"mail": "new@shop.test"}},
            "new@shop.test",
            id="from within a member",
        ),
    ],
)
def test_a_new_value_is_converted_as_the_recorded_one_was(tmp_path, sent, stored, new, expected):
    pets = held(
        REX | {"x": VET if stored == VET else stored},
        ADA | {"x": {"id": 42, "login": "walt"} if stored == VET else stored},
    )
    twin = Twin(tmp_path, pets + created({"name": "Bob"} | sent, BOB | {"x": stored}))
    assert twin(f"POST {PETS}", {"name": "Zoe"} | new)["x"] == expected


def test_an_unknown_name_or_form_is_refused(tmp_path):
    twin = Twin(
        tmp_path, held(REX | {"x": VET}, ADA | {"x": VET}) + created({"name": "Bob", "x": "vera"}, BOB | {"x": VET})
    )
    assert "does not hold" in twin.refusal(f"POST {PETS}", {"name": "Zoe", "x": "nobody"})


@pytest.mark.parametrize(("clock", "stamped"), [("sold_at", True), ("seen_at", False)])
def test_a_clock_follows_the_state_that_it_is_named_for(tmp_path, clock, stamped):
    rex, ada = REX | {"state": "kept", clock: None}, ADA | {"state": "sold", clock: "2025-01-01T10:00:00Z"}
    twin = Twin(tmp_path, held(rex, ada) + updated({"name": "Max"}, rex | {"name": "Max"}))
    assert twin(f"PATCH {PETS}/3", {"state": "sold"})[clock] == ("2026-01-05T09:05:01Z" if stamped else None)
    assert (twin(f"PATCH {PETS}/5", {"state": "kept"})[clock] is None) == stamped


@pytest.mark.parametrize(
    ("action", "reason"), [("archive", None), ("flip", "unconfirmed"), ("unarchive", "unconfirmed")]
)
def test_an_action_that_is_named_for_what_it_sets_needs_one_call(tmp_path, action, reason):
    twin = Twin(
        tmp_path, held(REX | {"archived": False}, ADA | {"archived": False}) + acted(action, REX | {"archived": True})
    )
    assert twin.plan(f"POST {PETS}/3/{action}").reason == reason


def test_a_field_that_no_rule_explains_is_guessed_only_for_new_sets_of_members(tmp_path):
    blank = {"kind": "", "note": "", "size": 9}
    calls = [
        *held(REX | blank, ADA | blank),
        *created({"name": "Bob", "kind": "dog", "note": "shy"}, BOB | {"kind": "dog", "note": "shy", "size": 31}),
        *created({"name": "Cal"}, CAL | blank | {"size": 12}),
    ]
    twin = Twin(tmp_path, calls)
    assert not twin.outcome(f"POST {PETS}", {"name": "Zoe"}).inferred
    answer = twin.outcome(f"POST {PETS}", {"name": "Zoe", "kind": "cat"})
    assert (answer.inferred, answer.response.body.value["kind"], twin.outcome(f"GET {PETS}").inferred) == (
        True,
        "cat",
        True,
    )


def test_an_action_sets_one_entry_of_a_list(tmp_path):
    old, new = {"key": "diet", "value": "meat"}, {"key": "size", "value": "big"}
    calls = [call(f"POST {PETS}/3/set-tag", {}, sent=new), *read(REX | {"tags": [old, new]})]
    twin = Twin(tmp_path, held(REX | {"tags": [old]}, ADA | {"tags": [old]}) + calls)
    twin(f"POST {PETS}/5/set-tag", old | {"value": "fish"})
    assert twin(f"GET {PETS}/5")["tags"] == [old | {"value": "fish"}]


@pytest.mark.parametrize(("still_listed", "names"), [(False, ["Rex"]), (True, ["Rex", "Ada"])])
def test_an_archived_entity_leaves_its_list_if_the_capture_shows_that(tmp_path, still_listed, names):
    rex, ada, gone = REX | {"archived": False}, ADA | {"archived": False}, REX | {"archived": True}
    twin = Twin(tmp_path, held(rex, ada) + updated({"archived": True}, gone) + listed(*[gone] * still_listed, ada))
    twin(f"PATCH {PETS}/5", {"archived": True})
    assert (twin.names(), twin(f"GET {PETS}/5")["archived"]) == (names, True)


def test_an_envelope_that_repeats_the_id_and_a_create_that_repeats_what_was_sent(tmp_path):
    reads = [call(f"GET {PETS}/{it['id']}", {"id": it["id"], "result": it}) for it in (REX, ADA, BOB)]
    create = call(f"POST {PETS}", {"id": 6, "result": {"name": "Bob"}}, sent={"name": "Bob"}, status=201)
    twin = Twin(tmp_path, [*listed(REX, ADA), *reads[:2], create, reads[2]])
    assert twin(f"POST {PETS}", {"name": "Zoe"}) == {"id": 6, "result": {"name": "Zoe"}}
    assert twin(f"GET {PETS}/6") == {"id": 6, "result": {"id": 6, "name": "Zoe"}}


def test_a_message_that_quotes_the_id(tmp_path):
    delete = call(f"DELETE {PETS}/3", {"message": "Deleted pet 3 of 33"})
    assert Twin(tmp_path, [*held(REX, ADA), delete, *listed(ADA)])(f"DELETE {PETS}/5") == {
        "message": "Deleted pet 5 of 33"
    }


def test_a_member_that_was_stored_as_something_else_is_not_taken_as_sent(tmp_path):
    pets = held(REX | {"kind": "", "files": []}, ADA | {"kind": "", "files": []})
    full = created({"name": "Bob", "kind": "dog", "files": ["YQ=="]}, BOB | {"kind": "dog", "files": [{"size": 1}]})
    twin = Twin(tmp_path, pets + full + created({"name": "Cal"}, CAL | {"kind": "", "files": []}))
    assert "files" in twin.refusal(f"POST {PETS}", {"name": "Zoe", "files": ["Yg=="]})
