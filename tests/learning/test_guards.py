"""An agent meets the application's refusals, for calls that the capture does not hold."""

import pytest

from tests.learning.orchard import TREES, get, held, only, post
from tests.learning.twin import Twin, rows
from tests.recordings import call

MEMBERS = ("name", "age", "role", "team_id")
ROWS = [("ada", 36, "admin", 21), ("bo", 52, "guest", 22), ("cy", 29, "staff", 23)]
ROWS += [("di", 18, "staff", 21), ("ed", 64, "guest", 22), ("flo", 41, "admin", 21)]
USERS = [{"id": key} | dict(zip(MEMBERS, row, strict=True)) for key, row in enumerate(ROWS, 1)]
TEAMS = [{"id": 21, "title": "Red"}, {"id": 22, "title": "Blue"}, {"id": 23, "title": "Green"}]
GUARDS = {
    # The member, its two recorded bad values, a new bad one, a near miss, and the error. None leaves the member out.
    "required": ("name", [None, None], None, "kim", 422, "name is required"),
    "empty": ("name", ["", ""], "", "k", 422, "name must not be empty"),
    "duplicate": ("name", ["ada", "bo"], "cy", "di", 409, "{} is taken"),
    "wrong_type": ("age", ["old", "n/a"], "ten", 30, 400, "age must be a number"),
    "too_small": ("age", [-1, -20], -35, 19, 422, "age is too small"),
    "too_large": ("age", [151, 400], 999, 63, 422, "age is too large"),
    "not_in_the_enum": ("role", ["king", "chief"], "duke", "admin", 422, "{} is not a role"),
    "dangling_reference": ("team_id", [98, 7], 77, 23, 422, "no team {}"),
}


def user(base, member, value):
    return {name: given for name, given in (only(base, *MEMBERS) | {member: value}).items() if given is not None}


def staffed(*guards):
    calls = [*held("/teams", TEAMS), *held("/users", USERS[:3])]
    for member, values, _, _, status, message in guards:
        for base, value in zip(USERS[3:], values, strict=False):
            calls.append(post("/users", user(base, member, value), {"error": message.format(value)}, status))
    return Twin([*calls, *(post("/users", only(new, *MEMBERS), new) for new in USERS[3:]), get("/users", USERS)])


@rows("among_others", alone=False, among_others=True)
@rows("guard", **GUARDS)
def test_a_create_is_guarded(guard, among_others):
    member, _, bad, good, status, message = guard
    twin = staffed(*GUARDS.values()) if among_others else staffed(guard)
    base = {"name": "gus", "age": 45, "role": "staff", "team_id": 22}
    refused = twin.response("POST /users", user(base, member, bad))
    assert (refused.status, refused.body.value) == (status, {"error": message.format(bad)})
    assert twin("GET /users") == USERS[:3]
    assert twin("POST /users", user(base, member, good)) == {"id": 4} | base | {member: good}


def test_a_duplicate_of_what_the_episode_made():
    twin = staffed(GUARDS["duplicate"])
    assert [twin.status("POST /users", user(USERS[4], "name", "gus")) for _ in range(2)] == [201, 409]


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_a_missing_entity(method):
    errors = [get(f"/trees/{key}", {"error": f"no tree {key}"}, status=404) for key in (98, 1)]
    twin = Twin([*held("/trees", TREES), call("DELETE /trees/1", status=204), *errors])
    assert twin.status("DELETE /trees/3") == 204
    assert [twin.response(f"{method} /trees/{key}").body.value for key in (3, 77)] == [{"error": "no tree 3"}, {"error": "no tree 77"}]  # fmt: skip
    assert twin.response(f"{method} /trees/2").ok


def test_a_stale_version():
    def save(key, name, version, fresh):
        answer = TREES[key - 1] | {"name": name, "version": version + 1} if fresh else {"error": "stale"}
        return call(
            f"PATCH /trees/{key}", answer, sent={"name": name, "version": version}, status=200 if fresh else 409
        )

    trees = [tree | {"version": version} for tree, version in zip(TREES, (4, 1, 7), strict=True)]
    saves = [save(1, "yew", 4, True), save(1, "box", 4, False), save(2, "gum", 1, True), save(2, "bay", 1, False)]
    twin = Twin([*held("/trees", trees), *saves, save(1, "box", 5, True)])
    assert [twin.status("PATCH /trees/3", {"name": f"v{version}", "version": version}) for version in (4, 7, 7, 8)] == [409, 200, 409, 200]  # fmt: skip
    assert only(twin("GET /trees/3"), "name", "version") == {"name": "v8", "version": 9}


def test_a_change_of_state_needs_the_state_before_it():
    orders = [{"id": key, "status": status} for key, status in enumerate(["paid", "paid", "draft", "paid", "draft"], 1)]
    shipped = [call(f"POST /orders/{key}/ship", {"id": key, "status": "shipped"}) for key in (1, 2)]
    refused = [call(f"POST /orders/{key}/ship", {"error": "not ready"}, status=409) for key in (1, 3)]
    twin = Twin([*held("/orders", orders), *shipped, *refused])
    assert [twin.status(f"POST /orders/{key}/ship") for key in (4, 4, 5)] == [200, 409, 409]
    assert twin.column("/orders", "status") == ["paid", "paid", "draft", "shipped", "draft"]


def test_a_required_parameter():
    searches = [get(f"/search?q={tree['name']}", [tree]) for tree in TREES[:2]]
    twin = Twin([get("/trees", TREES), *searches, get("/search", {"error": "q is required"}, status=400)])
    assert (twin.status("GET /search"), twin("GET /search?q=fig")) == (400, TREES[2:])
