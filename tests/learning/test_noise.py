"""A long capture holds odd calls, as one that `explore` wrote does. None may hide what the others show."""

import truetwin
from tests.learning.twin import Twin, is_sure, rows
from tests.recordings import call, write_har

NAMES = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine", "rowan", "yew"]


def planted(odd):
    trees = [
        {"id": key, "name": name, "sign": "?" if key <= odd else f"This is {name}."}
        for key, name in enumerate(NAMES, 1)
    ]
    return [
        call("GET /trees", []),
        *(call("POST /trees", tree, status=201, sent={"name": tree["name"]}) for tree in trees),
    ]


@rows("odd, is_found", one=(1, True), two=(2, True), half=(6, False))
def test_a_rule_that_nearly_every_call_bears_out_is_a_guess(odd, is_found):
    outcome = Twin(planted(odd)).ask("POST /trees", {"name": "lime"})
    assert (outcome.response.body.value["sign"] == "This is lime.") == is_found
    assert not is_sure(outcome)


def test_what_a_broken_write_left_behind_is_no_effect_of_the_next():
    ash, elm = ({"name": name, "height": 3} for name in ("ash", "elm"))
    twin = Twin(
        [
            call("GET /trees", [ash]),
            call("GET /trees/ash", ash),
            call("POST /trees", "Server Error", status=500, type="text/plain", sent=elm),
            call("POST /notes", {"id": 1, "text": "Water", "done": False}, status=201, sent={"text": "Water"}),
            call("GET /trees", [ash, elm]),
        ]
    )
    twin("POST /notes", {"text": "Prune"})
    assert twin.column("/trees") == ["ash"]


def test_a_flag_decides_a_delete_though_some_without_it_were_never_looked_for():
    trees = [{"id": key, "name": name, "felled": False} for key, name in enumerate(NAMES[:4], 1)]
    twin = Twin(
        [
            call("GET /trees", trees),
            call("DELETE /trees/1", status=204),
            call("DELETE /trees/2", status=204),
            call("GET /trees/2", trees[1] | {"felled": True}),
            call("DELETE /trees/3?force=true", status=204),
            call("GET /trees/3", {"error": "not found"}, status=404),
        ]
    )
    twin("DELETE /trees/4")
    assert twin("GET /trees/4")["felled"]
    twin("DELETE /trees/4?force=true")
    assert twin.status("GET /trees/4") == 404


def test_a_payload_that_selects_what_its_entity_names_is_not_that_entity(tmp_path):
    bed, tree = {"id": 1, "label": "North"}, {"id": 1, "name": "ash", "bedId": 1, "bed": {"id": 1}}
    made = {"tree": tree | {"id": 2, "name": "elm"}, "bed": bed}
    fields = "id name bedId bed { id }"
    create = 'mutation { createTree(name: "%s", bedId: 1) { tree { %s } bed { id label } } }'
    dialogue = {
        "{ beds { id label } }": {"beds": [bed]},
        f"{{ trees {{ {fields} }} }}": {"trees": [tree]},
        create % ("elm", fields): {"createTree": made},
    }
    calls = [call("POST /graphql", {"data": data}, sent={"query": query}) for query, data in dialogue.items()]
    episode = truetwin.learn(write_har(tmp_path / "capture.har", calls)).episode()
    answer = episode.request("POST", "/graphql", {"query": create % ("fir", "name")}).body
    assert answer["data"]["createTree"] == {"tree": {"name": "fir"}, "bed": bed}
    assert [tree["name"] for tree in episode.state["trees"]] == ["ash", "fir"]


def test_a_refused_key_does_not_name_the_route(tmp_path):
    calls = [call(f"GET /trees/{key}", {"id": key, "name": name}) for key, name in ((1, "ash"), (2, "elm"))]
    calls.append(call("GET /trees/0f0f0f0f0f0f0f0f", {"error": "no number"}, status=422))
    assert [tool.name for tool in truetwin.learn(write_har(tmp_path / "a.har", calls)).tools] == ["get_trees_by_id"]


def test_what_followed_from_one_value_of_an_argument_is_a_guess():
    trees = [{"id": key, "name": name, "size": 3, "price": 10 + key} for key, name in enumerate(NAMES[:4], 1)]
    grown = [
        call(f"PATCH /trees/{tree['id']}", tree | {"size": 1, "price": 72}, sent={"size": 1}) for tree in trees[:2]
    ]
    named = [call(f"PATCH /trees/{tree['id']}", tree | {"name": "box"}, sent={"name": "box"}) for tree in trees[2:]]
    assert "/price" in Twin([call("GET /trees", trees), *grown, *named]).ask("PATCH /trees/1", {"size": 2}).guessed
