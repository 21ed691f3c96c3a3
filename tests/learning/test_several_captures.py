"""Behaviour is pooled from all the captures, and the first gives the data."""

import json

from tests.learning.orchard import ASH, BAY, ELM, FIG, FIR, OAK, ORCHARD, TREES, get, gone, held, planted, post
from tests.learning.twin import Twin
from tests.recordings import call, write_har
from truetwin import judge
from truetwin.api.building import build

YEW, BOX, GUM = ({"id": key, "name": name, "kind": "bent"} for key, name in ((71, "yew"), (72, "box"), (73, "gum")))


def test_another_instance_teaches_behaviour_and_gives_no_data():
    other = [*held("/trees", [YEW, BOX]), *planted(GUM, OAK | {"id": 74})]
    twin = Twin(held("/trees", TREES), [*other, call("DELETE /trees/71", status=204), gone("/trees/71")])
    assert twin.status("GET /trees/72") == 404
    twin("POST /trees", FIR)
    twin("DELETE /trees/2")
    assert twin("GET /trees") == [ELM, FIG, {"id": 4} | FIR]


def test_the_same_id_may_be_another_entity_elsewhere():
    assert Twin(held("/trees", TREES), held("/trees", [YEW | {"id": 1}, BOX | {"id": 2}]))("GET /trees") == TREES


def test_a_guard_from_another_instance_holds_for_the_data_of_the_first():
    taken = [post("/trees", {"name": name, "kind": "tall"}, {"error": "taken"}, 409) for name in ("yew", "box")]
    twin = Twin(ORCHARD, [*held("/trees", [YEW, BOX]), *taken, *planted(GUM)])
    assert [twin.status("POST /trees", FIR | {"name": name}) for name in ("fig", "yew")] == [409, 201]


def test_captures_of_one_instance_each_start_from_its_data():
    first = [*held("/trees", TREES), *planted(OAK), call("DELETE /trees/1", status=204), get("/trees", [ASH, FIG, OAK])]
    second = [*held("/trees", TREES), get("/tools", [{"id": 1, "name": "saw"}]), *planted(BAY | {"id": 4})]
    twin = Twin(first, second)
    assert (twin("GET /trees"), twin("POST /trees", FIR)) == (TREES, {"id": 4} | FIR)
    assert twin.column("/tools") == ["saw"]


def test_the_port_may_differ():
    other = json.loads(json.dumps(ORCHARD).replace("shop.test", "shop.test:81"))
    assert Twin(held("/trees", TREES), other)("POST /trees", FIR) == {"id": 4} | FIR


def test_a_bundle_and_a_verdict_take_in_every_capture(tmp_path):
    first, *others = (write_har(tmp_path / f"{size}.har", ORCHARD[:size]) for size in (1, 2, 3))
    build(first, tmp_path / "bundle", also=others[:1], name="shop")
    assert '"capture.har", "--also", "capture-2.har"' in (tmp_path / "bundle/envs/shop/Dockerfile").read_text()
    assert len({judge(first, also=also).digests.capture for also in ([], *others)}) == 3
