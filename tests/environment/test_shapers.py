import pytest

from tests.environment.reading import Shop, get, table
from tests.recordings import call

ADA, BO = {"id": 7, "name": "Ada", "town": "Oslo"}, {"id": 8, "name": "Bo", "town": "Rome"}
REX, TOM = {"id": 1, "name": "Rex", "age": 3, "owner": 7}, {"id": 2, "name": "Tom", "age": 5, "owner": 8}
REPLAYED = "projection"


def shop_with(tmp_path, *calls):
    owners = [call("GET /api/owners", [ADA, BO]), call("GET /api/owners/7", ADA), call("GET /api/owners/8", BO)]
    return Shop(tmp_path, [get("", [REX, TOM]), get("/1", REX), get("/2", TOM), *owners, *calls])


@pytest.mark.parametrize(
    ("recorded", "shown", "asked", "expected"),
    **table(
        fields=("fields=name", {"name": "Rex"}, "fields=id,age", {"id": 2, "age": 5}),
        a_member_that_stays=("_fields=name", {"id": 1, "name": "Rex"}, "_fields=age", {"id": 2, "age": 5}),
        any_name=("columns=id", {"id": 1}, "columns=age", {"age": 5}),
        repeated=("fields=name", {"name": "Rex"}, "fields=id&fields=age", {"id": 2, "age": 5}),
        a_star=("fields=name", {"name": "Rex"}, "fields=*,owner.*", TOM | {"owner": BO}),
        a_dotted_name=("fields=name", {"name": "Rex"}, "fields=owner.town", {"owner": {"town": "Rome"}}),
        parentheses=("select=name", {"name": "Rex"}, "select=id,owner(id)", {"id": 2, "owner": {"id": 8}}),
        an_unknown_field=("fields=name", {"name": "Rex"}, "fields=weight", REPLAYED),
        no_reference=("fields=name", {"name": "Rex"}, "fields=age.name", REPLAYED),
        unbalanced=("fields=name", {"name": "Rex"}, "fields=id),age", REPLAYED),
        another_value=("fields=name", {"name": "REX"}, "fields=age", REPLAYED),
        left_out=("omit=age,owner", {"id": 1, "name": "Rex"}, "omit=name,id", {"age": 5, "owner": 8}),
        in_place=("expand=owner", REX | {"owner": ADA}, "expand=owner", TOM | {"owner": BO}),
        gathered=("expand=owner", REX | {"expand": {"owner": ADA}}, "expand=owner", TOM | {"expand": {"owner": BO}}),
        a_copy_that_differs=("expand=owner", REX | {"owner": {"id": 7}}, "expand=owner", REPLAYED),
        an_unknown_relation=("expand=owner", REX | {"owner": ADA}, "expand=vet", REPLAYED),
    ),
)
def test_an_item(tmp_path, recorded, shown, asked, expected):
    assert shop_with(tmp_path, get(f"/1?{recorded}", shown)).read(f"/2?{asked}") == expected


def test_other_reads_follow_by_inference(tmp_path):
    shop = shop_with(tmp_path, get("/1?fields=name", {"name": "Rex"}), get("?age=5", [TOM]))
    answers = [shop.ask(f"GET /api/{it}") for it in ("pets/2?fields=name", "pets?age=3&fields=id", "owners?fields=id")]
    assert [(it.response.body.value, it.inferred) for it in answers] == [
        ({"name": "Tom"}, False),
        ([{"id": 1}], True),
        ([{"id": 7}, {"id": 8}], True),
    ]


def test_children_follow_a_write(tmp_path):
    deleting = [call("DELETE /api/pets/2", status=204), get("", [REX])]
    shop = shop_with(tmp_path, call("GET /api/owners/8?_embed=pets", BO | {"pets": [TOM]}), *deleting)
    assert shop.ask("GET /api/owners/7?_embed=pets").response.body.value == ADA | {"pets": [REX]}
    shop.ask("DELETE /api/pets/1")
    assert shop.ask("GET /api/owners/7?_embed=pets").response.body.value == ADA | {"pets": []}
