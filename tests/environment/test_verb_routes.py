"""Verb paths and RPC style are served as the plain routes that they mean, where the capture bears that out."""

import pytest

import truetwin
from tests.environment.reading import Shop, table
from tests.recordings import NOTHING, Text, call, write_har
from truetwin import Body, Request
from truetwin.api.learning import Capture
from truetwin.environment.restatement import Restatement
from truetwin.messages.calls import Refusal

STYLES = table(
    verb_segment=("GET /pets/list", "GET /pets/get?pet_id=%", "POST /pets/create", "POST /pets/update", "POST /pets/delete"),
    any_method=("POST /pets/search", "POST /pets/get", "PUT /pets/add", "PATCH /pets/edit", "DELETE /pets/remove"),
    dotted=("GET /pets.list", "GET /pets.info?pet=%", "POST /pets.create", "POST /pets.update", "POST /pets.delete"),
    camel=("GET /getPets", "GET /getPet?id=%", "POST /addPet", "POST /updatePet", "GET /deletePet?id=%"),
    service=tuple(f"POST /shop.Pets/{it}" for it in ("ListPets", "GetPet", "CreatePet", "UpdatePet", "DeletePet")),
    after_id=("GET /pets", "GET /pets/%", "POST /pets/create", "POST /pets/%/update", "POST /pets/%/delete"),
    before_id=("GET /pets/all", "GET /pets/get/%", "POST /pets/new", "POST /pets/update/%", "POST /pets/delete/%"),
)  # fmt: skip
VERBS = STYLES["argvalues"][0]
REX, TOM, ADA = ({"pet_id": key, "name": name} for key, name in ((1, "Rex"), (2, "Tom"), (3, "Ada")))


def asking(line, key=None, **members):
    """The line and body of a call. Its id goes where the line has a `%`, or else in the body."""
    members = members if key is None or "%" in line else {"pet_id": key, **members}
    return line.replace("%", str(key)), members if members or line[0] == "P" else None


def said(question, answer, status=200):
    return call(question[0], answer, sent=NOTHING if question[1] is None else question[1], status=status)


def dialogue(style, shown=dict, first=1):
    listing, get, create, update, delete = style
    rex, tom, ada = ({**pet, "pet_id": first + at} for at, pet in enumerate((REX, TOM, ADA)))
    renamed = tom | {"name": "Tim"}

    def reads(pet, *pets):
        return [
            said(asking(listing), {"pets": [shown(it) for it in pets]}),
            said(asking(get, pet["pet_id"]), {"pet": shown(pet)}),
        ]

    return [
        *reads(rex, rex, tom),
        *reads(tom, rex, tom),
        said(asking(get, 99), {"error": "no pet 99"}, 404),
        said(asking(create, name="Ada"), {"pet": shown(ada)}),
        *reads(ada, rex, tom, ada),
        said(asking(update, tom["pet_id"], name="Tim"), {}),
        *reads(renamed, rex, renamed, ada),
        said(asking(delete, first), {}),
        *reads(ada, renamed, ada),
    ]


def value(shop, *question, **members):
    return shop.ask(*asking(*question, **members)).response.body.value


def restated(folder, calls):
    return {it.tool: it for it in Capture(write_har(folder / "capture.har", calls)).model.restatements}


@pytest.mark.parametrize(("listing", "get", "create", "update", "delete"), **STYLES)
def test_each_style_is_served_from_the_state(tmp_path, listing, get, create, update, delete):
    shop = Shop(tmp_path, dialogue((listing, get, create, update, delete)))
    assert value(shop, create, name="Bob") == {"pet": {"pet_id": 3, "name": "Bob"}}
    assert value(shop, update, 1, name="Max") == value(shop, delete, 2) == {}
    assert value(shop, listing) == {"pets": [{"pet_id": 1, "name": "Max"}, {"pet_id": 3, "name": "Bob"}]}
    assert value(shop, get, 2) == {"error": "no pet 2"}


@pytest.mark.parametrize(
    "calls",
    **table(
        plain=dialogue(("GET /pets", "GET /pets/%", "POST /pets", "PATCH /pets/%", "DELETE /pets/%")),
        search_beside_rest=[call("GET /pets", [REX]), call("GET /pets/1", REX), call("GET /pets/search?q=R", [REX])],
        a_part_of_an_entity=[call("GET /pets/1", REX), call("GET /pets/1/info", REX | {"age": 3})],
        a_form=[call("GET /pets/1", REX), call("GET /pets/1/edit", {"fields": ["name"]})],
        id_not_repeated=[call("GET /pets/get?pet_id=7", {"pet": REX})],
        another_things_id=[call("GET /pets/get?owner_id=7", {"pet": REX | {"owner_id": 7}})],
        unknown_id=[call("GET /pets/list", [REX, TOM]), call("POST /pets/delete", {}, sent={"pet_id": 8})],
        still_there=[call("GET /pets/1", REX), call("POST /pets/1/delete", {}), call("GET /pets/1", REX)],
    ),
)
def test_a_verb_alone_restates_nothing(tmp_path, calls):
    assert restated(tmp_path, calls) == {}


def test_tools_keep_their_own_routes_and_inputs(tmp_path):
    tools = Capture(write_har(tmp_path / "capture.har", dialogue(STYLES["argvalues"][1]))).environment().tools
    assert {(it.method, it.path_template, it.path, it.body) for it in tools.values()} == {
        (*line.split(), (), "body") for line in STYLES["argvalues"][1]
    }


def test_a_call_without_its_id_gets_the_recorded_error_or_a_refusal(tmp_path):
    shop = Shop(tmp_path, [call("GET /pets/get", {"error": "no id"}, status=400), *dialogue(VERBS)])
    assert value(shop, "GET /pets/get") == {"error": "no id"}
    assert isinstance(shop.ask("POST /pets/delete", {}), Refusal)


def test_a_lookup_follows_writes(tmp_path):
    lookups = [call(f"GET /pets/get-by-name?pet_name={it['name']}", {"pet": it}) for it in (REX, TOM)]
    shop = Shop(tmp_path, lookups + dialogue(VERBS))
    value(shop, VERBS[3], 1, name="Max")
    assert value(shop, "GET /pets/get-by-name?pet_name=Max") == {"pet": REX | {"name": "Max"}}


@pytest.mark.parametrize("verb", ["archive", "delete"])
def test_a_verb_that_leaves_the_entity_is_an_action(tmp_path, verb):
    def read(pet, state):
        return call(f"GET /pets/get?pet_id={pet['pet_id']}", {"pet": pet | {"state": state}})

    act = [call(f"POST /pets/{verb}", {}, sent={"pet_id": 1}), read(REX, "gone")]
    shop = Shop(tmp_path, [read(REX, "here"), read(TOM, "here"), *act, *act])
    value(shop, f"POST /pets/{verb}", 2)
    assert value(shop, VERBS[1], 2) == {"pet": TOM | {"state": "gone"}}


@pytest.mark.parametrize("empty", [{}, {"pets": []}])
def test_an_empty_list_is_spelled_as_recorded(tmp_path, empty):
    shop = Shop(tmp_path, [call("GET /pets/list?name=Zed", empty), *dialogue(VERBS)])
    for key in (1, 2):
        value(shop, VERBS[4], key)
    assert value(shop, VERBS[0]) == empty


def test_an_entity_may_keep_its_id_in_a_member(tmp_path):
    shop = Shop(tmp_path, dialogue(VERBS, lambda pet: {"info": pet, "toys": []}))
    value(shop, VERBS[3], 1, name="Max")
    assert value(shop, VERBS[1], 1) == {"pet": {"info": REX | {"name": "Max"}, "toys": []}}


def test_a_form_names_an_entity_too(tmp_path):
    delete = call("POST /pets.delete", {}, sent=Text("pet=1"))
    delete["request"]["postData"]["mimeType"] = "application/x-www-form-urlencoded"
    found = restated(tmp_path, [call("GET /pets.list", [REX, TOM]), delete, call("GET /pets.list", [TOM])])
    assert sorted(it.method for it in found.values()) == ["DELETE", "GET"]


@pytest.mark.parametrize(("listing", "get", "create", "update", "delete"), **STYLES)
def test_a_probe_with_other_ids_agrees(tmp_path, listing, get, create, update, delete):
    style = listing, get, create, update, delete
    capture, probe = (write_har(tmp_path / f"{first}.har", dialogue(style, first=first)) for first in (1, 11))
    summary = truetwin.compare(capture, probe, rules="extended").summary
    assert summary.equal == summary.steps


@pytest.mark.parametrize(("form", "tag"), [("name=Rex&tag=a&tag=b", ["a", "b"]), ("name=Rex&tag=a", "a")])
def test_a_repeated_field_of_a_form_is_kept(form, tag):
    sent = Request("POST", "/pets/create", content_type="application/x-www-form-urlencoded", body=Body("text", form))
    assert Restatement("create", "POST", 1).request(sent).body.value == {"name": "Rex", "tag": tag}
