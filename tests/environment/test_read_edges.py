import pytest

from tests.environment.reading import ACE, PETS, REX, TOM, Shop, get
from tests.recordings import call

OWNER = {"owner": {"id": 5}}


def test_a_projection_is_found_though_one_entity_was_only_read_that_way(tmp_path):
    shop = Shop(tmp_path, [get("/1", REX), get("/1?expand=owner", REX | OWNER), get("/2?expand=owner", TOM | OWNER)])
    assert (shop.read("/1"), shop.read("/1?expand=owner")) == (REX, "projection")


def test_a_list_that_outgrows_its_range_is_not_served_whole(tmp_path):
    kit, sent, line = {"id": 4, "name": "Kit", "kind": "cat"}, {"name": "Kit", "kind": "cat"}, "?_start=0&_end=4"
    shop = Shop(
        tmp_path, [get(line, PETS), call("POST /api/pets", kit, sent=sent, status=201), get(line, [*PETS, kit])]
    )
    shop.ask("POST /api/pets", sent)
    shop.ask("POST /api/pets", sent)
    assert shop.read(line) in ("page-exceeded", [*PETS, kit])


def test_an_empty_answer_proves_no_filter_on_a_field_that_nothing_has(tmp_path):
    pets = [it | {"shelf_id": 7} for it in PETS]
    assert Shop(tmp_path, [get("", pets), get("?shelf=9", [])]).read("?shelf=7") in (pets, "unrecorded-request")


@pytest.mark.parametrize("name", ["order_direction", "orderDir"])
def test_a_line_with_a_direction_does_not_set_the_state_order(tmp_path, name):
    assert Shop(tmp_path, [get(f"?{name}=desc", [ACE, TOM, REX]), get("", PETS)]).held() == PETS


def test_a_repeated_name_is_the_reason_on_a_new_line_too(tmp_path):
    assert Shop(tmp_path, [get("?a=1&a=2", PETS)]).read("?a=1&a=3") == "query-multiplicity"
