"""What an update leaves alone or clears, and creates whose path is elsewhere."""

from tests.environment.test_field_rules import BEN, OWNERS, ZOE, renamed
from tests.environment.writing import ADA, BOB, PETS, REX, Twin, held, listed, read, updated
from tests.recordings import call


def test_an_update_composes_from_a_field_that_it_left_alone(tmp_path):
    assert Twin(tmp_path, renamed("Rex (3)", "Ada (5)", "Max (3)"))(f"PATCH {PETS}/5", ZOE)["x"] == "Zoe (5)"


def test_an_empty_list_that_an_update_respells_is_no_change(tmp_path):
    assert Twin(tmp_path, renamed(None, ["a"], []))(f"PATCH {PETS}/5", ZOE)["x"] == ["a"]


def test_a_put_clears_a_field_that_no_call_sent(tmp_path):
    assert Twin(tmp_path, renamed("a", "b", "", method="PUT"))(f"PUT {PETS}/5", ZOE)["x"] == ""


def test_a_delete_does_not_make_up_a_field_that_no_entity_has(tmp_path):
    calls = [*listed(REX, ADA), call(f"DELETE {PETS}/3", REX | {"mood": "sad"}), *listed(ADA)]
    assert Twin(tmp_path, calls).plan(f"DELETE {PETS}/3").reason == "incomplete-entities"


def test_that_a_patch_clears_what_it_leaves_out_is_an_inference(tmp_path):
    answer = Twin(tmp_path, renamed("a", "b", "")).outcome(f"PATCH {PETS}/5", ZOE)
    assert (answer.response.body.value["x"], answer.inferred) == ("", True)


def test_an_update_does_not_drop_a_field_that_it_leaves_out(tmp_path):
    twin = Twin(tmp_path, held(REX | {"x": "a"}, ADA | {"x": "b"}) + updated({"name": "Rex"}, REX))
    assert twin.plan(f"PATCH {PETS}/3").reason is not None


def test_a_reference_is_kept_by_a_call_that_names_the_same_entity(tmp_path):
    rex, ada = REX | {"x": {"id": 21, "name": "Old"}}, ADA | {"x": {"id": 21, "name": "Old"}}
    twin = Twin(tmp_path, OWNERS + held(rex, ada) + updated({"ownerId": 22}, REX | {"x": BEN}))
    assert twin(f"PATCH {PETS}/5", {"ownerId": 21})["x"] == {"id": 21, "name": "Old"}


def test_a_create_from_another_root_as_the_first_write(tmp_path):
    twin = Twin(tmp_path, [*held(REX, ADA), call("POST /api/adopt", {"pet": BOB}, sent={"name": "Bob"}), *read(BOB)])
    assert twin.names() == ["Rex", "Ada"]
    assert twin("POST /api/adopt", ZOE) == {"pet": {"id": 6} | ZOE}


def test_a_create_from_another_route_stores_its_path_value(tmp_path):
    rex, ada, bob = (pet | {"owner_id": key} for pet, key in ((REX, 21), (ADA, 22), (BOB, 21)))
    adopt = call("POST /api/owners/21/adopt", bob, sent={"name": "Bob"})
    twin = Twin(tmp_path, [*held(rex, ada), adopt, *read(bob)])
    assert twin("POST /api/owners/22/adopt", ZOE)["owner_id"] == 22


def test_the_id_of_a_held_entity_is_not_made_up_anew(tmp_path):
    owner = "0b6f1c2e-8d3a-4c5b-9e7f-1a2b3c4d5e6f"
    bob = BOB | {"keeper": owner}
    calls = [call("GET /api/owners", [{"id": owner}]), *held(REX, ADA), call(f"POST {PETS}", bob, sent={"name": "Bob"})]
    assert Twin(tmp_path, [*calls, *read(bob)])(f"POST {PETS}", ZOE)["keeper"] == owner


def test_a_list_in_an_unexplained_order_contradicts_a_create_that_an_item_read_confirmed(tmp_path):
    abe = BOB | {"name": "Zed"}
    calls = [*held(REX, ADA), call(f"POST {PETS}", abe, sent={"name": "Zed"}), *read(abe), *listed(REX, abe, ADA)]
    assert Twin(tmp_path, calls).plan(f"POST {PETS}").reason == "contradicted"
