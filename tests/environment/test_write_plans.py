"""What each kind of write answers, what it changes, and which calls it refuses."""

import pytest

from tests.environment.writing import ADA, BOB, PETS, REX, Twin, created, deleted, held, listed, read, updated
from tests.recordings import NOTHING, Text, call

ZOE, MAX = {"name": "Zoe"}, REX | {"name": "Max"}
START = held(REX, ADA)
CRUD = START + created({"name": "Bob"}, BOB) + updated({"name": "Max"}, MAX) + deleted(BOB)


def test_create_update_and_delete(tmp_path):
    twin = Twin(tmp_path, CRUD)
    assert twin.names() == ["Rex", "Ada"]
    assert twin.response(f"POST {PETS}", ZOE).status == 201
    assert twin(f"PATCH {PETS}/6", {"name": "Zed"}) == {"id": 6, "name": "Zed"}
    response = twin.response(f"DELETE {PETS}/3")
    assert (response.status, response.body.text) == (204, "")
    assert twin.names() == ["Ada", "Zed"]


@pytest.mark.parametrize(("method", "sent"), [("GET", NOTHING), ("PATCH", ZOE), ("DELETE", NOTHING)])
def test_a_deleted_entity_is_missing(tmp_path, method, sent):
    twin = Twin(tmp_path, CRUD)
    twin(f"DELETE {PETS}/3")
    assert twin.response(f"{method} {PETS}/3", sent).status == 404


def test_a_deleted_id_is_not_given_again(tmp_path):
    twin = Twin(tmp_path, CRUD)
    twin(f"DELETE {PETS}/5")
    assert twin(f"POST {PETS}", ZOE)["id"] == 6
    twin(f"DELETE {PETS}/6")
    assert twin(f"POST {PETS}", ZOE)["id"] == 7


def test_a_delete_answers_with_its_entity(tmp_path):
    twin = Twin(tmp_path, [*START, call(f"DELETE {PETS}/3", REX), *listed(ADA)])
    assert twin(f"DELETE {PETS}/5") == ADA


def test_a_soft_delete_leaves_the_entity_marked(tmp_path):
    rex, ada = (pet | {"deleted": False} for pet in (REX, ADA))
    twin = Twin(
        tmp_path, [*held(rex, ada), call(f"DELETE {PETS}/3", True), *read(rex | {"deleted": True}), *listed(ada)]
    )
    assert twin(f"DELETE {PETS}/5") is True
    assert (twin(f"GET {PETS}/5"), twin.names()) == (ADA | {"deleted": True}, ["Rex"])


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(lambda pet: {"ok": True, "data": pet}, id="an envelope"),
        pytest.param(lambda pet: {"data": [pet]}, id="an array of one"),
        pytest.param(lambda pet: pet["id"], id="a bare id"),
        pytest.param(lambda pet: {"id": pet["id"]}, id="an id alone"),
        pytest.param(lambda pet: {"message": "made", "petId": pet["id"]}, id="an id by another name"),
    ],
)
def test_the_shape_of_a_creates_answer(tmp_path, shape):
    twin = Twin(tmp_path, START + created({"name": "Bob"}, BOB, answer=shape(BOB)) + listed(REX, ADA, BOB))
    assert [twin(f"POST {PETS}", ZOE) for _ in range(2)] == [shape({"id": key} | ZOE) for key in (6, 7)]
    assert twin.names() == ["Rex", "Ada", "Zoe", "Zoe"]


def test_a_create_answers_its_id_as_plain_text(tmp_path):
    bob = BOB | {"id": "cccccccc-abcd-4bcd-8bcd-0123456789ab"}
    create = call(f"POST {PETS}", Text(bob["id"]), sent={"name": "Bob"}, type="text/plain")
    twin = Twin(
        tmp_path, [*held(REX | {"id": "a" + bob["id"][1:]}, ADA | {"id": "b" + bob["id"][1:]}), create, *read(bob)]
    )
    key = twin.response(f"POST {PETS}", ZOE).body.text
    assert twin(f"GET {PETS}/{key}") == {"id": key} | ZOE


@pytest.mark.parametrize(
    ("answer", "text"), [(NOTHING, ""), ({"ok": True}, '{"ok": true}')], ids=["no body", "a fixed body"]
)
def test_an_update_that_does_not_answer_its_entity(tmp_path, answer, text):
    twin = Twin(tmp_path, START + updated({"name": "Max"}, MAX, answer=answer))
    assert twin.response(f"PATCH {PETS}/5", ZOE).body.text == text
    assert twin.names() == ["Rex", "Zoe"]


@pytest.mark.parametrize(
    "wrap", [lambda it: {"pet": it}, lambda it: [it], lambda it: {"pets": [it]}], ids=["member", "array", "both"]
)
def test_a_body_is_wrapped_as_recorded(tmp_path, wrap):
    twin = Twin(tmp_path, START + created(wrap({"name": "Bob"}), BOB))
    assert twin.refusal(f"POST {PETS}", ZOE)
    assert twin(f"POST {PETS}", wrap(ZOE)) == {"id": 6} | ZOE


def test_a_create_from_another_route(tmp_path):
    twin = Twin(
        tmp_path,
        [
            *START,
            *updated({"name": "Max"}, MAX),
            call("POST /api/adopt", {"pet": BOB}, sent={"name": "Bob"}),
            *read(BOB),
        ],
    )
    assert twin("POST /api/adopt", ZOE) == {"pet": {"id": 6} | ZOE}
    assert twin.names() == ["Rex", "Ada", "Zoe"]


def test_a_create_from_another_route_takes_no_other_value_for_a_path_that_it_does_not_store(tmp_path):
    adopt = call("POST /api/owners/21/adopt", BOB, sent={"name": "Bob"})
    twin = Twin(tmp_path, [*START, *updated({"name": "Max"}, MAX), adopt, *read(BOB)])
    assert twin("POST /api/owners/21/adopt", ZOE) == BOB | ZOE
    assert "path" in twin.refusal("POST /api/owners/22/adopt", ZOE)


@pytest.mark.parametrize("method", ["PUT", "PATCH", "POST"])
def test_a_document_write(tmp_path, method):
    before, after = ({"theme": theme, "rows": 20} for theme in ("light", "dark"))
    write = call(f"{method} /api/settings", after, sent={"theme": "dark"})
    twin = Twin(tmp_path, [call("GET /api/settings", before), write, call("GET /api/settings", after)])
    assert twin("GET /api/settings") == before
    assert twin(f"{method} /api/settings", {"theme": "blue"}) == twin("GET /api/settings") == before | {"theme": "blue"}


BULK_DELETE = [*held(REX, ADA, BOB), call(f"DELETE {PETS}", sent={"ids": [3, 5]}, status=204), *listed(BOB)]


def test_a_bulk_delete(tmp_path):
    twin = Twin(tmp_path, BULK_DELETE)
    twin.response(f"DELETE {PETS}", {"ids": [6, 3]})
    assert twin.names() == ["Ada"]


@pytest.mark.parametrize("ids", [[3, 99], [3, 3], [3, None]], ids=["not held", "twice", "no id"])
def test_a_bulk_write_with_one_bad_id_changes_nothing(tmp_path, ids):
    twin = Twin(tmp_path, BULK_DELETE)
    assert twin.refusal(f"DELETE {PETS}", {"ids": ids})
    assert twin.names() == ["Rex", "Ada", "Bob"]


def test_a_bulk_update_of_each_entity(tmp_path):
    pets = [MAX, ADA | {"name": "Eve"}]
    twin = Twin(tmp_path, [*held(REX, ADA, BOB), call(f"PATCH {PETS}", pets, sent=pets), *listed(*pets, BOB)])
    assert twin(f"PATCH {PETS}", [BOB | ZOE, MAX]) == [BOB | ZOE, MAX]
    assert twin.names() == ["Max", "Ada", "Zoe"]


def test_a_bulk_update_with_shared_members(tmp_path):
    write = call(f"PATCH {PETS}", {"ok": True}, sent={"ids": [3], "name": "Max"})
    twin = Twin(tmp_path, [*held(REX, ADA, BOB), write, *listed(MAX, ADA, BOB)])
    assert twin(f"PATCH {PETS}", {"ids": [5, 6]} | ZOE) == {"ok": True}
    assert twin.names() == ["Rex", "Zoe", "Zoe"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param([REX, ADA], [REX, ADA, BOB], ["Rex", "Ada", "Eve"], id="last"),
        pytest.param([ADA, REX], [ADA, BOB, REX], ["Ada", "Eve", "Rex"], id="by name"),
        pytest.param([REX, ADA], [REX, BOB, ADA], ["Rex", "Eve", "Ada"], id="by name, descending"),
        pytest.param([ADA, REX], [BOB, ADA, REX], ["Eve", "Ada", "Rex"], id="newest first"),
    ],
)
def test_where_a_new_entity_is_listed(tmp_path, before, after, expected):
    twin = Twin(tmp_path, held(*before) + created({"name": "Bob"}, BOB) + listed(*after))
    twin(f"POST {PETS}", {"name": "Eve"})
    assert twin.names() == expected


@pytest.mark.parametrize(("moved", "expected"), [(True, ["Ada", "Eve"]), (False, ["Eve", "Ada"])])
def test_an_update_moves_its_entity_only_if_a_list_showed_that(tmp_path, moved, expected):
    abe, zed = REX | {"name": "Abe"}, REX | {"name": "Zed"}
    twin = Twin(
        tmp_path, held(abe, ADA) + updated({"name": "Zed"}, zed) + (listed(ADA, zed) if moved else listed(zed, ADA))
    )
    twin(f"PATCH {PETS}/3", {"name": "Eve"})
    assert twin.names() == expected


def stamped(pet, at="2025-03-01T10:00:00Z"):
    return pet | {"key": f"{str(pet['id']) * 8}-abcd-4bcd-8bcd-0123456789ab", "at": at}


STAMPED = [
    *held(stamped(REX), stamped(ADA)),
    call(f"POST {PETS}?notify=no", stamped(BOB, "2026-01-05T09:00:03Z"), sent={"name": "Bob", "mode": "quick"}),
    *read(stamped(BOB, "2026-01-05T09:00:03Z")),
    *updated({"id": 3, "name": "Max"}, stamped(MAX, "2026-01-05T09:00:05Z"), method="PUT"),
]
CREATE, GOOD = f"POST {PETS}?notify=no", ZOE | {"mode": "quick"}


def play(twin):
    return [twin(CREATE, GOOD), twin(f"PUT {PETS}/5", {"id": 5} | ZOE), twin(CREATE, GOOD), twin(f"GET {PETS}")]


def test_each_write_takes_one_second(tmp_path):
    assert [pet["at"][-9:] for pet in play(Twin(tmp_path, STAMPED))[:3]] == ["09:05:01Z", "09:05:02Z", "09:05:03Z"]


def test_the_same_calls_get_the_same_answers(tmp_path):
    twin = Twin(tmp_path, STAMPED)
    first = play(twin)
    twin.reset()
    assert first == play(twin) == play(Twin(tmp_path / "elsewhere", STAMPED))


@pytest.mark.parametrize(
    ("line", "sent"),
    [
        pytest.param(CREATE, NOTHING, id="no body"),
        pytest.param(CREATE, [GOOD], id="no object"),
        pytest.param(CREATE, GOOD | {"colour": "red"}, id="an unknown member"),
        pytest.param(CREATE, {"mode": "quick"}, id="a missing member"),
        pytest.param(CREATE, GOOD | {"name": 7}, id="another type"),
        pytest.param(CREATE, GOOD | {"name": None}, id="null"),
        pytest.param(CREATE, GOOD | {"mode": "slow"}, id="another value of a member that is stored nowhere"),
        pytest.param(f"POST {PETS}?notify=yes", GOOD, id="another query"),
        pytest.param(f"{CREATE}&notify=no", GOOD, id="a repeated query"),
        pytest.param(f"PUT {PETS}/5", {"id": 3} | ZOE, id="another entity's id"),
        pytest.param(f"PUT {PETS}/5", {"id": 5}, id="a PUT without a member"),
        pytest.param(f"PUT {PETS}/99", {"id": 99} | ZOE, id="an entity that is not held"),
    ],
)
def test_a_refused_call_changes_nothing(tmp_path, line, sent):
    twin = Twin(tmp_path, STAMPED)
    undisturbed = play(twin)
    twin.reset()
    assert twin.refusal(line, sent)
    assert play(twin) == undisturbed


def test_a_call_may_leave_the_recorded_query_out(tmp_path):
    assert Twin(tmp_path, STAMPED)(f"POST {PETS}", GOOD) == Twin(tmp_path, STAMPED)(CREATE, GOOD)


def test_a_state_cannot_grow_past_its_limit(tmp_path, monkeypatch):
    twin = Twin(tmp_path, CRUD)
    monkeypatch.setattr("truetwin.environment.writing.MAX_STATE_BYTES", 1000)
    assert "larger" in twin.refusal(f"POST {PETS}", {"name": "z" * 1000})
    assert twin(f"POST {PETS}", ZOE)["id"] == 6


def test_a_save_must_send_the_held_clock_where_the_application_checks_it(tmp_path):
    old = stamped(REX)["at"]
    stale = call(f"PUT {PETS}/3", {"error": "stale"}, sent={"name": "Sam", "at": old}, status=409)
    save = updated({"name": "Max", "at": old}, stamped(MAX, "2026-01-05T09:00:03Z"), method="PUT")
    twin = Twin(tmp_path, [*held(stamped(REX), stamped(ADA)), *save, stale])
    assert twin(f"PUT {PETS}/5", ZOE | {"at": old})["at"] == "2026-01-05T09:05:01Z"
    assert "clock" in twin.refusal(f"PUT {PETS}/5", ZOE | {"at": old})
