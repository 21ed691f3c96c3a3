"""What a write does, each time learned from a few recorded ones."""

from tests.learning.orchard import (
    ASH,
    BAY,
    ELM,
    FIG,
    FIR,
    MISSING,
    OAK,
    ORCHARD,
    TREES,
    get,
    gone,
    held,
    only,
    planted,
    post,
)
from tests.learning.twin import Twin, rows
from tests.recordings import ORIGIN, call


@rows(
    "field",
    a_constant=lambda key, name: "seedling",
    a_slug=lambda key, name: name.lower().replace(" ", "-"),
    text_around_the_id=lambda key, name: f"{ORIGIN}/trees/{key}",
    text_around_two_fields=lambda key, name: f"{name} (#{key})",
    a_nested_field=lambda key, name: {"label": {"text": name, "printed": False}},
)
def test_a_field_that_a_create_sets(field):
    def tree(key, name):
        return {"id": key, "name": name, "extra": field(key, name)}

    trees = [tree(key, name) for key, name in enumerate(["Red Elm", "Ash", "Wild Fig", "Cork Oak", "Bay"], 1)]
    twin = Twin([*held("/trees", trees[:3]), *(post("/trees", only(made, "name"), made) for made in trees[3:])])
    assert twin("POST /trees", {"name": "Blue Fir"}) == tree(4, "Blue Fir")
    assert twin("POST /trees", {"name": "Yew"}) == tree(5, "Yew")


def test_an_update_moves_only_its_own_clock():
    old = "2025-11-02T08:00:00Z"
    trees = [tree | {"created": old, "updated": old} for tree in TREES]
    calls = held("/trees", trees)
    for tree, name, now in (trees[0], "yew", "2026-01-05T09:01:10Z"), (trees[1], "box", "2026-01-05T09:02:30Z"):
        calls.append(
            call(f"PATCH /trees/{tree['id']}", tree | {"name": name, "updated": now}, sent={"name": name}, at=now)
        )
    changed = Twin(calls)("PATCH /trees/3", {"name": "gum"})
    assert (changed["created"], changed["updated"][:14], len(changed["updated"])) == (old, "2026-01-05T09:", len(old))


@rows("method, merges", merged=("PATCH", True), replaced=("PUT", False))
def test_a_nested_member_that_an_update_leaves_out(method, merges):
    def changed(tree, height):
        return tree | {"size": {"height": height, "girth": tree["size"]["girth"] if merges else None}}

    trees = [tree | {"size": {"height": 20 + tree["id"], "girth": 7 * tree["id"]}} for tree in TREES]
    updates = [call(f"{method} /trees/{key}", changed(trees[key - 1], height), sent={"size": {"height": height}}) for key, height in ((1, 40), (2, 55))]  # fmt: skip
    twin = Twin([*held("/trees", trees), *updates])
    twin(f"{method} /trees/3", {"size": {"height": 47}})
    assert twin("GET /trees/3") == changed(trees[2], 47)


def test_a_member_that_was_always_sent_may_be_left_out():
    answer = Twin(ORCHARD).ask("POST /trees", {"name": "fir"})
    assert (answer.response.status, answer.response.body.value["name"], answer.inferred) == (201, "fir", True)


def test_a_create_that_only_its_own_read_confirms():
    twin = Twin([*planted(OAK), get("/trees/4", OAK), call("DELETE /trees/4", status=204), gone("/trees/4")])
    made = twin("POST /trees", FIR)
    assert twin(f"GET /trees/{made['id']}") == made == {"id": made["id"]} | FIR


@rows("creates, statuses", it_creates=(True, [201, 200]), it_does_not=(False, [404, 404]))
def test_a_put_to_a_key_that_the_client_chose(creates, statuses):
    def put(key, note, status):
        return call(f"PUT /tags/{key}", MISSING if status == 404 else {"key": key, "note": note}, sent={"note": note}, status=status)  # fmt: skip

    calls = [*held("/tags", [{"key": "ripe", "note": "x"}, {"key": "sour", "note": "y"}], "key"), gone("/tags/none")]
    new = 201 if creates else 404
    twin = Twin([*calls, put("raw", "p", new), put("ripe", "r", 200), put("dry", "q", new), put("sour", "s", 200)])
    assert [twin.status("PUT /tags/wet", {"note": note}) for note in "tu"] == statuses
    assert twin.column("/tags", "note") == ["x", "y", "u"][: 2 + creates]


@rows("soft", soft=True, hard=False)
def test_a_delete(soft):
    trees = [tree | {"archived": False} for tree in TREES]
    calls = [*held("/trees", trees), call("DELETE /trees/1", status=204), call("DELETE /trees/2", status=204)]
    calls += [
        get(f"/trees/{key}", trees[key - 1] | {"archived": True}) if soft else gone(f"/trees/{key}") for key in (1, 2)
    ]
    twin = Twin([*calls, get("/trees", trees[2:])])
    assert twin.status("DELETE /trees/3") == 204
    assert twin.response("GET /trees/3").body.value == (FIG | {"archived": True} if soft else MISSING)
    assert twin("GET /trees") == trees[:2]


@rows("after", it_reopens="open", it_does_not="solved")
def test_a_comment_changes_its_ticket_and_no_other(after):
    tickets = [{"id": key, "title": title, "status": "solved"} for key, title in enumerate(["Jam", "Leak", "Hum"], 1)]
    made = [{"id": 51, "ticket_id": 1, "text": "Again"}, {"id": 52, "ticket_id": 2, "text": "Still"}]
    comments = [post(f"/tickets/{comment['ticket_id']}/comments", only(comment, "text"), comment) for comment in made]
    later = [ticket | {"status": after} for ticket in tickets[:2]] + tickets[2:]
    twin = Twin([*held("/tickets", tickets), *comments, get("/tickets", later)])
    twin("POST /tickets/3/comments", {"text": "Back"})
    assert twin.column("/tickets", "status") == ["solved", "solved", after]


def test_a_create_makes_a_child_and_embeds_its_own():
    def ticket(key, title, text):
        return {"id": key, "title": title, "comments": [{"id": 50 + key, "ticket_id": key, "text": text}]}

    rows = [(1, "Jam", "Tray two"), (2, "Leak", "By the door"), (3, "Hum", "At night")]
    calls = [*held("/tickets", [ticket(*rows[0])])]
    calls += [
        post("/tickets", {"title": title, "text": text}, ticket(key, title, text)) for key, title, text in rows[1:]
    ]
    twin = Twin([*calls, *(get(f"/tickets/{row[0]}/comments", ticket(*row)["comments"]) for row in rows)])
    assert twin("POST /tickets", {"title": "Fog", "text": "Indoors"}) == ticket(2, "Fog", "Indoors")
    assert [twin.column(f"/tickets/{key}/comments", "text") for key in (1, 2)] == [["Tray two"], ["Indoors"]]


def test_bulk_calls():
    tall = [tree | {"kind": "tall"} for tree in (ELM, FIG)]
    yew, box = {"id": 6, "name": "yew", "kind": "wide"}, {"id": 7, "name": "box", "kind": "small"}
    calls = held("/trees", TREES)
    calls += [
        post("/trees/bulk", [only(tree, "name", "kind") for tree in pair], pair) for pair in ([OAK, BAY], [yew, box])
    ]
    calls += [call("PATCH /trees", {"updated": len(ids)}, sent={"ids": ids, "kind": kind}) for ids, kind in (([1, 3], "tall"), ([7], "bent"))]  # fmt: skip
    calls += [post("/trees/delete", {"ids": ids}, {"deleted": len(ids)}, 200) for ids in ([2, 4, 6], [5])]
    twin = Twin([*calls, get("/trees", [*tall, box | {"kind": "bent"}])])
    assert twin("POST /trees/bulk", [FIR] * 3) == [{"id": key} | FIR for key in (4, 5, 6)]
    assert twin("PATCH /trees", {"ids": [2, 3, 4], "kind": "bent"}) == {"updated": 3}
    assert twin("POST /trees/delete", {"ids": [3, 5]}) == {"deleted": 2}
    assert twin("GET /trees") == [ELM, ASH | {"kind": "bent"}, FIR | {"id": 4, "kind": "bent"}, {"id": 6} | FIR]


@rows("keys, ids", the_same_key=("aa", [4, 4]), another_key=("ab", [4, 5]))
def test_an_idempotency_key(keys, ids):
    creates = [post("/trees", only(tree, "name", "kind"), tree, sent_headers={"Idempotency-Key": f"k{tree['id']}"}) for tree in (OAK, OAK, BAY, BAY)]  # fmt: skip
    twin = Twin([*held("/trees", TREES), *creates, get("/trees", [*TREES, OAK, BAY])])
    assert [twin("POST /trees", FIR, {"Idempotency-Key": key})["id"] for key in keys] == ids
    assert twin.column("/trees", "id") == sorted({1, 2, 3, *ids})


@rows("stages", it_finishes=["queued", "running", "done", "done"], it_waits=["queued"] * 4)
def test_a_polled_job(stages):
    old = {"id": 1, "what": "apples", "status": "failed"}
    calls = held("/exports", [old])
    for key, what in (2, "pears"), (3, "plums"):
        calls.append(post("/exports", {"what": what}, {"id": key, "what": what, "status": "queued"}, 202))
        calls += [get(f"/exports/{key}", {"id": key, "what": what, "status": stage}) for stage in stages]
    twin = Twin(calls)
    job = twin("POST /exports", {"what": "figs"})
    assert job["status"] == "queued"
    assert [twin(f"GET /exports/{job['id']}") for _ in range(6)][-1] == job | {"status": stages[-1]}
    assert [twin("GET /exports/1") for _ in range(4)] == [old] * 4
