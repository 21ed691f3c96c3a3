"""HTTP as its specifications have it, and recordings as browsers make them."""

import pytest

from tests.network.servers import mcp_client, serving
from tests.recordings import UNRECORDED, Text, call, write_har

PETS = [{"id": 1, "name": "Zoë"}]
PAGE = "http://localhost:5173"


@pytest.fixture(scope="module", params=[[], ["--replay-only"]], ids=["learned", "replayed"])
def server(request, tmp_path_factory):
    repeating = call("GET /note", Text("hi"), type="text/plain")
    repeating["response"]["headers"] = [{"name": "Link", "value": f"</{name}>"} for name in "ab"]
    unheaded = call("GET /old", status=308, type="")
    unheaded["response"]["redirectURL"] = "http://shop.test/pets/"
    calls = [
        repeating,
        unheaded,
        call("GET /pets/", PETS),
        call("GET /pets", UNRECORDED, status=301, type="text/html", headers={"Location": "pets/"}),
        call("GET /login", status=302, type="", headers={"Location": "/pets/"}, sent_headers={"Accept": "text/html"}),
        call("GET /photo", status=302, type="", headers={"Location": "https://cdn.test/1"}),
        call("GET /cached", PETS, status=304, sent_headers={"If-None-Match": '"1"'}),
        *(call(f"GET /fresh?v={stamp}", PETS) for stamp in (1767603600123, 1767603601456)),
        call("GET /keyed?api_key=k3j9x1p0w8e2", PETS),
        call("GET /me", {}, status=401),
        call("GET /admin", {}, status=401, headers={"WWW-Authenticate": 'Basic realm="shop"'}),
        call("HEAD /api/file", type="image/png", headers={"Content-Length": "700"}),
        call("HEAD /api/stream", type="image/png"),
    ]
    with serving(write_har(tmp_path_factory.mktemp("http") / "capture.har", calls), *request.param) as running:
        yield running


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    calls = [call("POST /batch", [1, 2], sent=[{"a": 1}, {"a": 2}]), call("GET /guarded", Text(")]}',\n[1]"))]
    logins = ("ada", "wrong-guess", 401), ("ada", "open-sesame", 200), ("bob", "other-secret", 200)
    calls += [
        call("POST /login", [user], sent={"user": user, "password": word}, status=code) for user, word, code in logins
    ]
    calls.append(call("POST /session", ["ada"]))
    calls[-1]["request"]["postData"] = {
        "mimeType": "application/x-www-form-urlencoded",
        "text": "user=ada&password=open-sesame",
    }
    with serving(write_har(tmp_path_factory.mktemp("replay") / "capture.har", calls), "--replay-only") as running:
        yield running


def test_a_repeated_header_keeps_every_value(server):
    assert server.http.get("/note").headers.get_list("link") == ["</a>", "</b>"]


def test_a_redirect_is_served_unless_it_is_a_page_or_leaves(server):
    moved = server.http.get("/pets")
    assert (moved.status_code, moved.headers["location"]) == (301, "pets/")
    assert server.http.get("/pets", follow_redirects=True).json() == PETS
    assert server.http.get("/old").headers["location"] == f"{server.base}/pets/"
    assert server.http.get("/login").json()["category"] == "no-tool"
    assert "another host" in server.http.get("/photo").headers["truetwin-refusal"]


@pytest.mark.parametrize("target", ["/cached", "/fresh?v=1767603609999", "/fresh", "/keyed?api_key=mine"])
def test_neither_caches_nor_keys_hide_an_answer(server, target):
    assert server.http.get(target).json() == PETS


def test_head_has_the_length_of_get(server):
    head = server.http.head("/pets/")
    assert (head.status_code, head.content) == (200, b"")
    assert int(head.headers["content-length"]) == len(server.http.get("/pets/").content)
    assert server.http.head("/cars").status_code == 501


def test_a_recorded_head_has_its_recorded_length_or_none(server):
    assert [server.http.head(f"/api/{name}").headers.get("content-length") for name in ("file", "stream")] == [
        "700",
        None,
    ]


def test_a_401_has_a_challenge(server):
    challenges = [server.http.get(path).headers.get_list("www-authenticate") for path in ("/me", "/admin")]
    assert challenges == [['Bearer realm="api"'], ['Basic realm="shop"']]


def test_an_allowed_page_may_send_credentials_and_read_the_headers(server):
    preflight = server.http.options("/note", headers={"origin": PAGE, "access-control-request-method": "GET"})
    answer = server.http.get("/note", headers={"origin": PAGE})
    for headers in preflight.headers, answer.headers:
        assert (headers["access-control-allow-origin"], headers["access-control-allow-credentials"]) == (PAGE, "true")
    assert {"link", "truetwin-source"} <= set(answer.headers["access-control-expose-headers"].split(", "))


def test_a_recorded_login_takes_the_clients_own_password(replay):
    answers = [replay.http.post("/login", json={"user": user, "password": "mine"}) for user in ("ada", "bob", "cal")]
    assert [answer.status_code for answer in answers] == [200, 200, 501]
    assert answers[1].json() == ["bob"]
    assert replay.http.post("/login", json={"user": "ada"}).status_code == 501
    assert replay.http.post("/session", data={"password": "mine", "user": "ada"}).json() == ["ada"]


def test_a_guard_is_served_before_its_json(replay):
    assert replay.http.get("/guarded").text == ")]}',\n[1]"


@pytest.mark.anyio
async def test_an_array_body_is_taken_where_one_was_recorded(replay):
    assert replay.http.post("/batch", json=[{"a": 1}, {"a": 2}]).json() == [1, 2]
    async with mcp_client(replay) as client:
        assert (await client.call_tool("post_batch", {"body": [{"a": 1}]})).structured_content["body"] == [1, 2]
        assert (await client.call_tool("post_batch", {"body": {"a": 1}})).is_error
