import pytest

from tests.network.servers import CARD, mcp_client, rpc, serving
from tests.recordings import call, write_har


@pytest.fixture(scope="module")
def replay(shop_capture):
    with serving(shop_capture, "--replay-only") as server:
        yield server


def test_a_stateful_mock(own):
    def send(method, path, body=None):
        return own.http.request(method, path, json=body)

    made = send("POST", "/authors", {"name": "Zoë", "country": "IS"})
    assert (made.status_code, made.headers["truetwin-source"]) == (201, "state")
    path = f"/authors/{made.json()['id']}"
    assert send("PATCH", path, {"country": "FO"}).status_code == 200
    assert [it["name"] for it in send("GET", "/authors?country=FO").json()] == ["Zoë"]
    assert send("DELETE", path).status_code == 200
    assert send("GET", path).status_code == 404


@pytest.mark.parametrize(
    ("method", "target", "body", "category", "words"),
    [
        ("GET", "/api/cars", None, "no-tool", "no such call"),
        ("DELETE", "/api/pets/3", None, "no-tool", "no such call"),
        ("POST", "/api/mail?dry_run=1", '{"to": "Ada"}', "refused", "'dry_run'"),
        ("POST", "/api/pets", "[]", "refused", "/body"),
        ("GET", "/api/pets/3?id=5", None, "refused", "query name 'id'"),
        ("POST", "/api/pets", '{"name":', "refused", "JSON object"),
        ("GET", "/api/pets/99", None, "refused", "No such entity"),
        ("GET", "/export", None, "refused", "does not hold the body"),
        ("GET", "/report?from=1&to=3", None, "refused", "other queries"),
        ("GET", "/report?from=1&to=2&unit=weeks", None, "refused", "query name 'unit'"),
        ("GET", "/report", None, "refused", "other queries"),
    ],
)
def test_what_cannot_be_answered_is_a_501(shop, method, target, body, category, words):
    response = shop.http.request(method, target, content=body, headers={"content-type": "application/json"})
    assert (response.status_code, response.headers["truetwin-source"]) == (501, "none")
    assert response.json()["category"] == category
    assert words in response.headers["truetwin-refusal"]
    assert "capture" not in response.text


@pytest.mark.parametrize("target", ["/books?_sort=colour", "/books/3?_expand=colour"])
def test_the_recording_of_another_query_does_not_pass_for_an_answer(library, target):
    assert library.http.get(target).status_code == 501


def test_an_unknown_route_names_the_nearest(library):
    assert "The nearest route is GET /books" in library.http.get("/books/").headers["truetwin-refusal"]


def test_neither_the_order_of_a_query_nor_a_cache_buster_matters(shop):
    response = shop.http.get("/report?to=2&nonce=9&from=1")
    assert (response.text, response.headers["truetwin-ignored-query"]) == ("two days", "nonce")


def test_a_write_with_an_unknown_query_name_is_not_applied(own):
    assert own.http.delete("/books/1?dry_run=1").status_code == 501
    assert own.http.get("/books/1?_=123&api_key=k").status_code == 200


def test_an_answer_past_the_size_limit_is_a_resource_constraint(own):
    for name in "ab":
        own.http.post("/authors", json={"name": name * 150_000, "country": "IS"})
    assert own.http.get("/authors").json()["code"] == "resource_constraint"


def test_a_recorded_page_cannot_act_in_a_browser(shop):
    headers = shop.http.get("/api/page").headers
    assert "sandbox" in headers["content-security-policy"]
    assert (headers["content-type"], headers["etag"], headers["location"]) == ("text/html", '"1"', f"{shop.base}/page")
    assert "set-cookie" not in headers
    assert "link" not in headers


def test_bytes_are_sent_as_recorded(shop):
    assert shop.http.get("/api/logo").content == b"\x89PNG\xff"


def test_our_own_paths_take_one_method(library):
    response = library.http.get("/agentenv")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")


def test_replay_answers_only_the_recorded_calls(replay):
    same = replay.http.post("/api/pets", json={"name": "Bob"})
    assert (same.status_code, same.headers["truetwin-source"]) == (201, "recording; not-applied")
    assert replay.http.post("/api/pets", json={"name": "Cal"}).status_code == 501
    assert replay.http.get("/api/pets/99").status_code == 501


def test_replay_has_no_data_plane(replay):
    capabilities = replay.http.get(CARD).json()["capabilities"]
    assert (capabilities["operations"], capabilities["extensions"]) == ([], None)
    assert rpc(replay, "data/reset")["error"] == {"code": -32601, "message": "method not found: data/reset"}


@pytest.mark.anyio
async def test_replay_over_mcp_gives_the_nearest_recording_and_says_so(replay):
    async with mcp_client(replay) as client:
        answer = await client.call_tool("post_mail", {"body": {"to": "Cal"}})
        export = await client.call_tool("get_export", {})
        other = (await client.call_tool("get_report", {"from": 5})).meta["truetwin"]["replay"]
    about = answer.meta["truetwin"]
    assert (answer.structured_content["status"], about["replay"]["same_call"], "state" in about) == (202, False, False)
    assert (export.structured_content["body"], export.meta["truetwin"]["replay"]["body_recorded"]) == (None, False)
    assert (other["exact_match"], other["recorded_query"]) == (False, "?from=1&to=2")


def test_guessed_pointers_are_named_in_a_header(tmp_path):
    """The third tree was never read by itself, so its note is a guess."""
    trees = [{"id": key, "name": f"tree {key}"} for key in (1, 2, 3)]
    details = [call(f"GET /trees/{key}", trees[key - 1] | {"a note/é": text}) for key, text in ((1, "old"), (2, "dry"))]
    with serving(write_har(tmp_path / "capture.har", [call("GET /trees", trees), *details])) as server:
        sure, guessed = (server.http.get(f"/trees/{key}").headers for key in (1, 3))
    assert (sure["truetwin-source"], sure.get("truetwin-guessed")) == ("state", None)
    assert (guessed["truetwin-source"], guessed["truetwin-guessed"]) == ("state; inferred", "#/a%20note~1%C3%A9")
