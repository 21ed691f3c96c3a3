"""What a write does to other entities, on a shelter whose pets have owners."""

import pytest

from tests.environment.writing import PETS, Twin, created, deleted, held, listed, read, updated
from tests.recordings import call

OWNERS = "/api/owners"
ANN, BEN = {"id": 1, "name": "Ann"}, {"id": 2, "name": "Ben"}


def shelter(tmp_path, ann=None, ben=None, owner=lambda it: {"owner": it["id"]}, later=(), stray=False):
    """Ann has two pets and Ben one. The capture creates, moves and deletes a fourth, and renames and deletes Cy."""
    ann, ben, cy = (
        ANN | (ann or {}),
        BEN | (ben or {}),
        {"id": 9, "name": "Cy"} | {name: type(it)() for name, it in (ann or {}).items()},
    )
    pets = [
        {"id": key, "name": name, **owner(who)}
        for key, name, who in ((3, "Rex", ANN), (4, "Tom", ANN), (5, "Ada", BEN))
    ]
    pets += [{"id": 6, "name": "Odd", "owner": None}] * stray
    new = {"id": len(pets) + 3, "name": "Kit"}
    calls = [
        *held(ann, ben, cy, path=OWNERS),
        *held(*pets),
        *created({"name": "Kit", "owner": 2}, new | owner(BEN)),
        *updated({"owner": 1}, new | owner(ANN)),
        *deleted(new),
        call(f"PATCH {OWNERS}/9", cy | {"name": "Di"}, sent={"name": "Di"}),
        *read(cy | {"name": "Di"}, OWNERS),
        call(f"DELETE {OWNERS}/9", status=204),
        call(f"GET {OWNERS}/9", {"error": "no such owner"}, status=404),
        *later,
    ]
    return Twin(tmp_path, calls)


@pytest.mark.parametrize(
    ("ann", "ben", "after"),
    [
        pytest.param({"pets": [3, 4]}, {"pets": [5]}, [[4], [3, 5, 6]], id="a list of ids"),
        pytest.param({"pet_count": 2}, {"pet_count": 1}, [1, 3], id="a count"),
        pytest.param({"floor": 2}, {"floor": 1}, [2, 1], id="a number that is not named for the children"),
        pytest.param({"pet_count": 2}, {"pet_count": 7}, [2, 7], id="a count that the children do not bear out"),
    ],
)
def test_a_parent_follows_its_children(tmp_path, ann, ben, after):
    twin, [field] = shelter(tmp_path, ann, ben), ann
    twin(f"POST {PETS}", {"name": "Max", "owner": 2})
    twin(f"PATCH {PETS}/3", {"owner": 2})
    assert [it[field] for it in twin(f"GET {OWNERS}")[:2]] == after


def test_a_relation_that_a_later_read_refutes_is_dropped_and_the_write_is_still_served(tmp_path):
    ann, ben = ANN | {"pet_count": 1}, BEN | {"pet_count": 0}
    kit = {"id": 4, "name": "Kit", "owner": 2}
    twin = Twin(
        tmp_path,
        [
            *held(ann, ben, path=OWNERS),
            *held({"id": 3, "name": "Rex", "owner": 1}),
            *created({"name": "Kit", "owner": 2}, kit),
            *read(ben, OWNERS),
        ],
    )
    twin(f"POST {PETS}", {"name": "Max", "owner": 2})
    assert twin(f"GET {OWNERS}/2")["pet_count"] == 0


@pytest.mark.parametrize(
    ("owner", "after"),
    [
        pytest.param(lambda it: {"owner": it}, {"owner": ANN | {"name": "Eve"}}, id="an embedded copy"),
        pytest.param(
            lambda it: {"owner": it["id"], "owner_name": it["name"]}, {"owner_name": "Eve"}, id="a repeated field"
        ),
    ],
)
def test_a_copy_follows_its_source(tmp_path, owner, after):
    twin = shelter(tmp_path, owner=owner)
    twin(f"PATCH {OWNERS}/1", {"name": "Eve"})
    for pet in (twin(f"GET {PETS}/3"), twin(f"POST {PETS}", {"name": "Max", "owner": 1})):
        assert {name: pet[name] for name in after} == after


@pytest.mark.parametrize(("stray", "owners"), [(False, [2]), (True, [None, None, 2, None])])
def test_children_go_with_a_parent_unless_they_can_do_without_and_that_is_an_inference(tmp_path, stray, owners):
    twin = shelter(tmp_path, stray=stray)
    assert not twin.outcome(f"DELETE {OWNERS}/9").inferred
    assert twin.outcome(f"DELETE {OWNERS}/1").inferred
    answer = twin.outcome(f"GET {PETS}")
    assert ([it["owner"] for it in answer.response.body.value], answer.inferred) == (owners, True)


@pytest.mark.parametrize(
    ("left", "owners"), [([], [2]), ([{"owner": None}], [None, None, 2]), ([{"owner": 2}], [1, 1, 2])]
)
def test_a_recorded_delete_of_a_parent_decides(tmp_path, left, owners):
    pets = [
        {"id": 3, "name": "Rex", "owner": 1},
        {"id": 4, "name": "Tom", "owner": 1},
        *({"id": 5, "name": "Ada"} | it for it in left),
    ]
    twin = shelter(tmp_path, later=[call(f"DELETE {OWNERS}/2", status=204), *listed(*pets)])
    assert not twin.outcome(f"DELETE {OWNERS}/1").inferred
    assert [it["owner"] for it in twin(f"GET {PETS}")] == owners


def test_one_entity_under_two_nested_routes(tmp_path):
    def note(key, pet, text):
        return {"id": key, "text": text, "pet_url": f"http://shop.test/pets/{pet}"}

    first, second, new = note(21, 3, "fed"), note(22, 5, "walked"), note(23, 3, "washed")
    twin = Twin(
        tmp_path,
        [
            *held({"id": 3, "name": "Rex"}, {"id": 5, "name": "Ada"}, {"id": 6, "name": "Bob"}),
            call(f"GET {PETS}/9", {"error": "no pet 9"}, status=404),
            *held(first, second, path="/api/notes"),
            *listed(first, path=f"{PETS}/3/notes"),
            *listed(second, path=f"{PETS}/5/notes"),
            call(f"POST {PETS}/3/notes", new, sent={"text": "washed"}, status=201),
            *read(new, "/api/notes"),
            *listed(first, new, path=f"{PETS}/3/notes"),
        ],
    )
    assert twin(f"GET {PETS}/6/notes") == []
    assert twin(f"POST {PETS}/6/notes", {"text": "new"}) == note(23, 6, "new") == twin("GET /api/notes/23")
    orphan = twin.outcome(f"POST {PETS}/8/notes", {"text": "lost"})
    assert (orphan.response.status, orphan.response.body.value, orphan.inferred) == (404, {"error": "no pet 8"}, True)


def test_the_application_s_error_for_a_reference_to_nothing(tmp_path):
    error = call(f"POST {PETS}", {"owner": ["77 does not exist"]}, sent={"name": "X", "owner": 77}, status=400)
    twin = shelter(tmp_path, later=[error])
    assert twin.response(f"PATCH {PETS}/3", {"owner": 88}).body.value == {"owner": ["88 does not exist"]}
    assert twin(f"PATCH {PETS}/3", {"owner": 2})["owner"] == 2


def test_a_name_that_is_built_from_the_parent_s_and_a_sent_one(tmp_path):
    def toy(key, pet, name):
        return {"id": key, "name": name, "full_name": f"{pet}/{name}"}

    toys = [*held(toy(1, 3, "ball"), path=f"{PETS}/3/toys"), *held(toy(2, 5, "rope"), path=f"{PETS}/5/toys")]
    twin = Twin(tmp_path, toys + created({"name": "bone"}, toy(3, 3, "bone"), path=f"{PETS}/3/toys"))
    assert twin(f"POST {PETS}/5/toys", {"name": "stick"})["full_name"] == "5/stick"


def test_a_write_that_changes_a_count_twice_in_an_entity_under_two_routes(tmp_path):
    """Deleting a kennel takes two of Ann's pets with it, and Ann is listed by her town and by her vet."""
    home = {"town": "t1", "vet": "v1"}
    ann, ben = ANN | home | {"pet_count": 2}, BEN | home | {"pet_count": 1}
    kennels = [{"id": 20 + key, "size": size} for key, size in enumerate(("small", "wide", "tall"))]
    pets = [
        {"id": key, "owner": owner, "kennel": kennel} for key, owner, kennel in ((3, 1, 20), (4, 1, 20), (5, 2, 21))
    ]
    calls = [
        *listed(ann, ben, path="/api/towns/t1/owners"),
        *listed(ann, ben, path="/api/vets/v1/owners"),
        *(it for place in ("towns/t2", "vets/v2") for it in listed(path=f"/api/{place}/owners")),
        *held(*kennels, path="/api/kennels"),
        *held(*pets),
        call("DELETE /api/kennels/22", status=204),
        call("GET /api/kennels/22", {"error": "no such kennel"}, status=404),
    ]
    twin = Twin(tmp_path, calls)
    twin("DELETE /api/kennels/20")
    assert [twin(f"GET /api/{it}/owners")[0]["pet_count"] for it in ("towns/t1", "vets/v1")] == [0, 0]
