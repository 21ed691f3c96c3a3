"""What an episode starts from, and what follows a write without being written."""

from tests.learning.orchard import ASH, BAY, ELM, FIG, FIR, OAK, ORCHARD, TREES, get, gone, held, only, planted, post
from tests.learning.twin import Twin, rows
from tests.recordings import call

YEW = ELM | {"name": "yew"}
RENAME = call("PATCH /trees/1", YEW, sent={"name": "yew"})


@rows(
    "calls",
    reads_never=[*held("/trees", TREES), *planted(OAK, BAY)],
    reads_only_after=[*planted(OAK, BAY), *held("/trees", [*TREES, OAK, BAY])],
    polling=[*held("/trees", TREES) * 3, *planted(OAK), *[get("/trees", [*TREES, OAK])] * 3, *planted(BAY)],
    other_writes_between=[*held("/trees", TREES), *planted(OAK), RENAME, *planted(BAY), get("/trees", [YEW, ASH, FIG, OAK, BAY])],
    an_unexplained_write_between=[*ORCHARD[:5], post("/events", {"seen": "home"}, {"ok": True}, 202), *ORCHARD[5:]],
)  # fmt: skip
def test_an_everyday_recording_is_enough(calls):
    twin = Twin(calls)
    assert twin("GET /trees") == TREES
    assert twin("POST /trees", FIR) == twin("GET /trees/4") == {"id": 4} | FIR
    assert twin.column("/trees") == ["elm", "ash", "fig", "fir"]


def test_a_late_read_gives_the_initial_value_of_what_no_write_changed():
    twin = Twin([get("/trees/1", ELM), RENAME, get("/trees/1", YEW), get("/trees/2", ASH)])
    assert [twin("GET /trees/1"), twin("GET /trees/2")] == [ELM, ASH]


def test_episodes_are_apart_and_the_same_calls_get_the_same_answers():
    keys = ["0b6f1c2e-8d3a-4c5b-9e7f-1a2b3c4d5e6f", "7c9e6679-7425-40de-944b-e07fc1f90ae7", "f47ac10b-58cc-4372-a567-0e02b2c3d479"]  # fmt: skip
    elm, oak, bay = (tree | {"id": key} for tree, key in zip((ELM, OAK, BAY), keys, strict=True))
    twin = Twin([*held("/trees", [elm]), *planted(oak, bay)])
    made = [twin("POST /trees", FIR) for _ in range(2)]
    assert len({keys[0], *(tree["id"] for tree in made)}) == 3
    twin.reset()
    assert twin("GET /trees") == [elm]
    assert [twin("POST /trees", FIR) for _ in range(2)] == made


def test_an_envelope_of_any_depth_keeps_its_constants_and_its_count():
    def page(trees):
        return {"ok": True, "reply": {"body": {"size": len(trees), "rows": [{"node": tree} for tree in trees]}}}

    creates = [post("/trees", {"tree": only(tree, "name", "kind")}, {"reply": {"node": tree}}) for tree in (OAK, BAY)]
    twin = Twin([get("/trees", page(TREES)), *creates, get("/trees", page([*TREES, OAK, BAY]))])
    assert twin("POST /trees", {"tree": FIR}) == {"reply": {"node": {"id": 4} | FIR}}
    assert twin("GET /trees") == page([*TREES, {"id": 4} | FIR])


@rows("later, expected", a_live_copy=("new", "Di"), a_snapshot=("old", "Cy"))
def test_an_embedded_copy_follows_its_source_if_the_capture_shows_that(later, expected):
    old = [{"id": 7, "name": "Ada"}, {"id": 8, "name": "Bo"}, {"id": 9, "name": "Cy"}]
    new = [old[0] | {"name": "Eve"}, old[1] | {"name": "Flo"}, old[2]]

    def trees(owners):
        return get("/trees", [tree | {"owner": owner} for tree, owner in zip(TREES, owners, strict=True)])

    renames = [call(f"PATCH /owners/{owner['id']}", owner, sent=only(owner, "name")) for owner in new[:2]]
    twin = Twin([*held("/owners", old), trees(old), *renames, trees(new if later == "new" else old)])
    twin("PATCH /owners/9", {"name": "Di"})
    assert twin.column("/trees", "owner") == [*old[:2], {"id": 9, "name": expected}]


@rows("counts, expected", a_count=([3, 2, 0], [2, 1, 1]), a_coincidence=([2, 1, 0], [2, 1, 0]))
def test_a_parent_counts_its_children(counts, expected):
    def plots(counts):
        return held("/plots", [{"id": 11 + index, "trees": count} for index, count in enumerate(counts)])

    trees = [tree | {"plot_id": plot} for tree, plot in zip([*TREES, OAK, BAY], [11, 12, 11, 12, 11], strict=True)]
    creates = [post("/trees", only(tree, "name", "kind", "plot_id"), tree) for tree in trees[3:]]
    twin = Twin([*plots([2, 1, 0]), *held("/trees", trees[:3]), *creates, *plots(counts)])
    twin("POST /trees", FIR | {"plot_id": 13})
    assert twin.column("/plots", "trees") == expected


@rows("cascades, expected", children_go=(True, [11, 12]), children_stay=(False, [11, 12, None]))
def test_deleting_a_parent(cascades, expected):
    trees = [tree | {"plot_id": 10 + tree["id"]} for tree in TREES]
    left = [trees[2]] if cascades else [ELM | {"plot_id": None}, ASH | {"plot_id": None}, trees[2]]
    calls = [*held("/plots", [{"id": 11 + index, "soil": soil} for index, soil in enumerate(["clay", "sand", "loam"])])]
    calls += [*held("/trees", trees), call("DELETE /plots/11", status=204), call("DELETE /plots/12", status=204)]
    twin = Twin([*calls, gone("/plots/11"), get("/trees", left)])
    twin("DELETE /plots/13")
    assert twin.column("/trees", "plot_id") == expected


def test_a_document_is_written_and_read():
    dark, big = {"theme": "dark", "size": 12}, {"theme": "dark", "size": 16}
    calls = [get("/settings", {"theme": "light", "size": 12}), call("PATCH /settings", dark, sent={"theme": "dark"})]
    twin = Twin([*calls, call("PATCH /settings", big, sent={"size": 16}), get("/settings", big)])
    twin("PATCH /settings", {"size": 9})
    assert twin("GET /settings") == {"theme": "light", "size": 9}
