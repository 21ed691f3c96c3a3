"""What exploring never does to someone's server."""

import os
import signal
from itertools import pairwise

import pytest

import truetwin
from tests.exploring.shop import MISSING, SEEDED, running
from tests.recordings import call

DONE = {"done": True}
LOGOUT = call("POST /logout", DONE)
TOKEN = "s3cret-t0ken-4711"


def writes(shop):
    return [seen for seen in shop.seen if seen.method != "GET"]


def test_without_permission_it_only_reads(shop, explore):
    result = explore(call("GET /cache/clear", DONE), call("POST /books/search", [], sent={"q": "ash"}))
    assert {seen.line for seen in writes(shop)} <= {"POST /books/search"}
    assert "GET /cache/clear" not in shop.lines()
    assert {"GET /books", "GET /books/1"} <= shop.lines()
    assert result.leftovers == ()


def test_it_changes_and_deletes_only_what_it_made_and_cleans_up(shop, explore):
    result = explore(allow_writes=True, max_calls=120)
    keys = [int(seen.target.rpartition("/")[2]) for seen in writes(shop) if seen.method != "POST"]
    assert {seen.method for seen in writes(shop)} == {"POST", "PATCH", "DELETE"}
    assert min(keys) > 10
    assert (shop.data, result.leftovers) == (SEEDED, ())
    assert result.progress.calls == len(shop.seen) <= 120


def test_a_create_that_finds_an_entity_has_not_made_it(shop, explore):
    unlisted = {"POST /authors": (200, SEEDED["authors"][3]), "GET /authors": (200, [SEEDED["authors"][1]])}
    shop.fault = lambda seen: unlisted.get(seen.line)
    explore(allow_writes=True, max_calls=60)
    assert "POST /authors" in shop.lines()
    assert shop.data == SEEDED


def test_an_entity_whose_create_shows_nothing_is_found_in_a_list(shop, explore):
    shop.fault = lambda seen: (200, shop.answer(*seen[:3]) and None) if seen.line == "POST /books" else None
    result = explore(allow_writes=True, max_calls=60)
    assert "POST /books" in shop.lines()
    assert (shop.data, result.leftovers) == (SEEDED, ())


def test_a_child_that_its_parent_s_delete_left_unreadable_is_deleted_too(shop, explore):
    def is_orphan(seen):
        book = shop.data["books"].get(int(key)) if (key := seen.target.removeprefix("/books/")).isdecimal() else None
        return book and book["author_id"] not in shop.data["authors"]

    shop.delete = lambda kind, key: shop.data[kind].pop(key)
    shop.fault = lambda seen: MISSING if seen.method == "GET" and is_orphan(seen) else None
    explore(allow_writes=True, max_calls=150)
    assert shop.data == SEEDED


def test_what_a_kept_entity_names_is_left_and_listed(shop, explore):
    shop.fault = lambda seen: (204, None) if seen.line.startswith("DELETE /books/") else None
    shop.delete = lambda kind, key: shop.data[kind].pop(key)
    result = explore(allow_writes=True, max_calls=90)
    assert {book["author_id"] for book in shop.data["books"].values()} <= shop.data["authors"].keys()
    assert {leftover.reason for leftover in result.leftovers} == {"an entity that the application keeps still needs it"}


@pytest.mark.parametrize("is_stored", [True, False])
def test_what_a_failed_create_named_is_left_if_it_was_stored_all_the_same(shop, explore, is_stored):
    def refuse(seen):
        if seen.line != "POST /books" or seen.body.get("author_id") in SEEDED["authors"]:
            return None
        if is_stored:
            shop.answer(*seen[:3])
        return 402, {"error": "no payment"}

    shop.fault, shop.delete = refuse, lambda kind, key: shop.data[kind].pop(key)
    result = explore(allow_writes=True, max_calls=120)
    assert {book["author_id"] for book in shop.data["books"].values()} <= shop.data["authors"].keys()
    left = {(kind[:-1], str(key)) for kind in SEEDED for key in shop.data[kind].keys() - SEEDED[kind].keys()}
    assert ({(leftover.kind, leftover.key) for leftover in result.leftovers}, bool(left)) == (left, is_stored)


def test_it_warns_of_a_list_that_no_longer_works(shop, explore):
    shop.fault = lambda seen: MISSING if seen.target == "/books" and writes(shop) else None
    assert explore(allow_writes=True, max_calls=50).warnings == (
        "GET /books worked at first, and now fails. Check it.",
    )


def test_it_lists_what_it_could_not_remove(shop, explore):
    shop.fault = lambda seen: (403, {"error": "no"}) if seen.line.startswith("DELETE /authors") else None
    result = explore(allow_writes=True, max_calls=80)
    left = {("author", str(key)) for key in shop.data["authors"].keys() - SEEDED["authors"].keys()}
    assert {(leftover.kind, leftover.key) for leftover in result.leftovers} == left != set()


def test_it_cleans_up_after_a_fault_of_its_own(shop, explore, tmp_path):
    def lose_the_capture(seen):
        if seen.method == "POST":
            (tmp_path / "capture.har").unlink(missing_ok=True)

    shop.fault = lose_the_capture
    with pytest.raises(truetwin.InputError, match=r"capture\.har"):
        explore(allow_writes=True, max_calls=80)
    assert writes(shop)
    assert shop.data == SEEDED


@pytest.mark.parametrize(
    ("recorded", "objection"),
    [
        pytest.param(LOGOUT, "a logout", id="a logout"),
        pytest.param(call("GET /users/sign_out", DONE), "a logout", id="a logout by GET"),
        pytest.param(call("GET /index.php?action=logout", DONE), "a logout", id="a logout in the query"),
        pytest.param(call("GET /logs", DONE), None, id="logs"),
        pytest.param(call("POST /me/password", DONE, sent={"new": "x"}), "password or key", id="a password"),
        pytest.param(call("PATCH /authors/41", DONE, sent={"password": "x"}), "password or key", id="one in a body"),
        pytest.param(call("POST /api-keys/rotate", DONE), "password or key", id="a key"),
        pytest.param(call("GET /password/policy", DONE), None, id="a read about passwords"),
        pytest.param(call("POST /admin/shutdown", DONE), "a shutdown", id="a shutdown"),
        pytest.param(call("DELETE /books", status=204), "a delete-all", id="a delete of a collection"),
        pytest.param(call("POST /books/delete-all", DONE), "a delete-all", id="a delete-all"),
        pytest.param(call("GET /books/all", []), None, id="a read of all"),
        pytest.param(call("PUT /settings", DONE, sent={"open": False}), "names no entity", id="a global setting"),
        pytest.param(call("PUT /shelves/4", DONE, sent={"size": 2}), "cannot make", id="a type that it cannot make"),
    ],
)
def test_a_dry_run_says_what_is_kept_back_and_sends_nothing(shop, explore, tmp_path, recorded, objection):
    usual = {planned.call for planned in explore(allow_writes=True, dry_run=True).plan if planned.source == "recorded"}
    plan = explore(recorded, allow_writes=True, dry_run=True).plan
    (added,) = (planned for planned in plan if planned.source == "recorded" and planned.call not in usual)
    assert objection in added.objection if objection else added.objection is None
    assert shop.seen == []
    assert not (tmp_path / "capture.har").exists()


@pytest.mark.parametrize("reset", [None, "true"])
def test_a_dangerous_call_is_not_made_even_with_a_reset(shop, explore, reset):
    explore(LOGOUT, call("DELETE /books", status=204), allow_writes=True, reset=reset, max_calls=60)
    assert shop.lines().isdisjoint({"POST /logout", "DELETE /books"})


def test_one_that_is_included_is_made_last(shop, explore):
    explore(LOGOUT, call("POST /shutdown", DONE), allow_writes=True, include=["POST /logout"])
    assert [seen.line for seen in shop.seen].index("POST /logout") == len(shop.seen) - 1
    assert "POST /shutdown" not in shop.lines()


@pytest.mark.parametrize(
    ("route", "never", "still"),
    [
        pytest.param("/authors", "/authors", "GET /books", id="all below a path"),
        pytest.param("PATCH /books/{id}", "PATCH", "POST /books", id="one method"),
        pytest.param("/books/1", "GET /books/1 ", "GET /books/2", id="one entity"),
    ],
)
def test_an_excluded_route_is_not_called(shop, explore, route, never, still):
    explore(allow_writes=True, exclude=[route], max_calls=60)
    assert [line for line in shop.lines() if never in f"{line} "] == []
    assert still in shop.lines()


@pytest.mark.parametrize("option", [{"exclude": ["/autors"]}, {"include": ["POST /log*"]}])
def test_a_route_that_names_no_call_stops_the_run_before_it_starts(shop, explore, option):
    with pytest.raises(truetwin.InputError, match="names no known call"):
        explore(LOGOUT, allow_writes=True, **option)
    assert shop.seen == []


def test_no_redirect_link_or_recorded_call_leads_to_another_origin(shop, explore):
    with running() as other:
        faults = {
            "/authors": (302, None, ("Location", f"{other.url}/authors")),
            "/books": (200, [SEEDED["books"][1]], ("Link", f'<{other.url}/books?page=2>; rel="next"')),
        }
        shop.fault = lambda seen: faults.get(seen.target)
        explore(call(f"GET {other.url}/stats", DONE), origin="shop.test")
    assert other.seen == []
    assert "/books?page=2" in [seen.target for seen in shop.seen]
    assert "GET /stats" not in shop.lines()


def test_it_keeps_to_the_rate(shop, explore):
    explore(rate=25, max_calls=6)
    assert shop.seen[-1].at - shop.seen[0].at > (len(shop.seen) - 2) / 25 > 0


def test_it_waits_as_long_as_a_429_asks_and_then_tries_again(shop, explore):
    shop.fault = lambda seen: (429, {}, ("Retry-After", "1")) if len(shop.seen) == 2 else None
    result = explore(max_calls=12)
    _, (refused, again), *_ = pairwise(shop.seen)
    assert again.target == refused.target
    assert again.at - refused.at >= 1
    assert result.ending != "throttled"


@pytest.mark.parametrize(
    ("answer", "ending", "calls"),
    [
        pytest.param((401, {}), "unauthorised", 3, id="401"),
        pytest.param((503, {}), "failing", 5, id="5xx"),
        pytest.param((429, {}, ("Retry-After", "0")), "throttled", 4, id="429 without end"),
        pytest.param((429, {}, ("Retry-After", "86400")), "throttled", 1, id="a wait of a day"),
    ],
)
def test_it_stops_on_repeated_trouble(shop, explore, answer, ending, calls):
    shop.fault = lambda seen: answer if len(shop.seen) > 2 else None
    assert (explore().ending, len(shop.seen)) == (ending, 2 + calls)


@pytest.mark.parametrize("status", [401, 500])
def test_it_goes_on_after_trouble_now_and_then(shop, explore, status):
    shop.fault = lambda seen: (status, {}) if len(shop.seen) % 4 == 0 else None
    assert explore().ending not in ("unauthorised", "failing")


def test_credentials_reach_the_server_and_no_file(shop, explore, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", f"{TOKEN}-b")
    shop.fault = lambda seen: (200, {"you": list(seen.headers.values())}) if seen.target == "/whoami" else None
    headers = [f"Authorization: Bearer {TOKEN}-a", "X-Shop: env:SHOP_KEY"]
    result = explore(call("GET /whoami", DONE), headers=headers, probes_to=tmp_path / "probes", max_calls=50)
    sent = {(seen.headers["authorization"], seen.headers["x-shop"]) for seen in shop.seen}
    assert sent == {(f"Bearer {TOKEN}-a", f"{TOKEN}-b")}
    assert "whoami" in (tmp_path / "capture.har").read_text()
    assert [path for path in tmp_path.rglob("*.*") if TOKEN in path.read_text()] == []
    assert TOKEN not in repr(result)


def test_ctrl_c_cleans_up_and_leaves_a_capture(shop, explore, tmp_path):
    def interrupt_a_create(seen):
        if writes(shop) == [seen]:
            os.kill(os.getpid(), signal.SIGINT)

    shop.fault = interrupt_a_create
    result = explore(allow_writes=True, max_calls=200, probes_to=tmp_path / "probes")
    assert (result.ending, shop.data) == ("interrupted", SEEDED)
    assert [seen.method for seen in writes(shop)] == ["POST", "DELETE"]
    files = tmp_path / "capture.har", *(tmp_path / "probes").iterdir()
    assert sum(truetwin.diff(file, file).summary.steps for file in files) == len(shop.seen)
