"""A served answer never leads to the recorded application."""

import json
from contextlib import nullcontext
from urllib.parse import quote

import pytest

import truetwin
from tests.network.servers import KEY, episode, mcp_client, serving
from tests.recordings import ORIGIN, call, write_har
from truetwin.api.sources.capture import Capture
from truetwin.episodes.links import NOWHERE, Mover, own_origins, with_paths_under
from truetwin.episodes.presentation import served_headers
from truetwin.messages.http import Body, Response

HERE = "http://127.0.0.1:8000"
REAL = "https://api.shop.test"


@pytest.mark.parametrize(
    ("recorded", "served"),
    [
        ("https://api.shop.test/a?b=1", "http://127.0.0.1:8000/a?b=1"),
        ("See https://api.shop.test.", "See http://127.0.0.1:8000."),
        ("HTTP://API.Shop.test:443/a", "http://127.0.0.1:8000/a"),
        ("//api.shop.test/a", "//127.0.0.1:8000/a"),
        ("api.shop.test/a", "127.0.0.1:8000/a"),
        ("wss://api.shop.test/feed", "ws://127.0.0.1:8000/feed"),
        ("ssh://git@api.shop.test:22/a.git", "ssh://127.0.0.1:8000/a.git"),
        (r"https:\/\/api.shop.test\/a", r"http:\/\/127.0.0.1:8000\/a"),
        (r"one\nhttps:\\/\\/api.shop.test", r"one\nhttp:\\/\\/127.0.0.1:8000"),
        ("?to=https%3A%2F%2Fapi%2Eshop%2Etest%2Fa", "?to=http%3A%2F%2F127.0.0.1%3A8000%2Fa"),
        ("https%253a%252f%252fapi.shop.test", "http%253a%252f%252f127.0.0.1%253A8000"),
        ("https:&#x2F;&#x2F;api.shop.test&#x2F;a", "http:&#x2F;&#x2F;127.0.0.1:8000&#x2F;a"),
        ("https://api.shop.test.other.test/a", None),
        ("https://my-api.shop.test/a", None),
        ("https://api.shop.tester/a", None),
        ("ann@api.shop.test", None),
        ("/sites/api.shop.test/pages", None),
    ],
)
def test_each_spelling_of_a_link(recorded, served):
    assert Mover([REAL], HERE).text(recorded) == (served or recorded)


@pytest.mark.parametrize(
    ("origin", "link", "moved"),
    [
        ("http://127.0.0.1:3000", "http://localhost:3000/a", True),
        ("http://127.0.0.1:3000", "http://127.0.0.1:30001/a", False),
        ("http://127.0.0.1:3000", "http://127.0.0.1/a", False),
        ("http://localhost", "http://localhost:80/a", True),
        ("http://localhost", "http://localhost:81/a", False),
        ("http://[::1]:3000", "http://[::1]:3000/a", True),
        ("http://shop", "shop/a", False),
    ],
)
def test_another_port_of_loopback_is_another_program(origin, link, moved):
    assert Mover([origin], HERE).text(link) == (f"{HERE}/a" if moved else link)


def test_json_may_escape_any_character():
    body = Body("json", r'{"next": "\u0068ttps:\u002f\u002f\u0061pi.shop.test/a"}')
    assert Mover([REAL], HERE).body(body, None).value == {"next": f"{HERE}/a"}


@pytest.mark.parametrize(("kind", "link"), [("text/html", HERE), ("application/x-protobuf", REAL)])
def test_of_bodies_that_are_not_utf8_only_text_changes(kind, link):
    body = Body.of_bytes(b"\xe9 " + REAL.encode(), None)
    assert Mover([REAL], HERE).body(body, kind).data == b"\xe9 " + link.encode()


@pytest.mark.parametrize(
    ("links", "moved"),
    [(["/pets?page=2"], True), (["/toys", "/vets"], True), (["/toys", "/other"], False), (["/"], False)],
)
def test_a_second_name_is_known_by_its_links_to_recorded_paths(tmp_path, links, moved):
    calls = [call("GET /pets", [f"http://b.test{path}" for path in links]), *(call(f"GET {path}", []) for path in ("/", "/toys", "/vets"))]  # fmt: skip
    exchanges = Capture(write_har(tmp_path / "a.har", calls)).recording.exchanges
    assert (
        own_origins(exchanges, ORIGIN).outward(HERE).text("http://b.test/x")
        == f"{HERE if moved else 'http://b.test'}/x"
    )


@pytest.mark.parametrize(
    ("name", "value", "served"),
    [
        *(("location", url, url) for url in ("5", "../a", "?page=2", "/a?to=http://b.test", f"{HERE}/a")),
        *(("location", url, None) for url in ("http://b.test", "//b.test", "/\\b.test", f"{HERE}@b.test", "data:,")),
        ("location", "/é", "/%C3%A9"),
        ("link", '</a,b>; title="c, d", <http://b.test>; rel="help"', '</a,b>; title="c, d"'),
        ("next-page", f"{HERE}/a", f"{HERE}/a"),
        ("next-page", "https://b.test/a", None),
        ("x-ms-continuation", "abc", "abc"),
        ("x-note", "a\rb", None),
        *((name, "1", None) for name in ("content-length", "refresh", "x-accel-redirect", "truetwin-source", "a b")),
    ],
)
def test_which_headers_are_served(name, value, served):
    assert served_headers(Response(200, headers=((name, value),)), HERE) == (((name, served),) if served else ())


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    page = f"{ORIGIN}/pets?page=2"
    calls = [
        call("GET /pets?page=1", {"next": page}, headers={"Link": f'<{page}>; rel="next"'}),
        call("GET /pets?page=2", {"next": None}),
        call(f"GET /toys?pet={quote(f'{ORIGIN}/pets/1', safe='')}", ["ball"]),
        call("POST /search", ["Rex"], sent={"owner": f"{ORIGIN}/owners/1"}),
        call("GET /old", {"links": {"toys": "/pets?page=2"}}, status=301, headers={"Location": "/pets?page=2"}),
    ]
    capture = write_har(tmp_path_factory.mktemp("linked") / "capture.har", calls)
    with serving(capture, "--replay-only") as server:
        yield capture, server


@pytest.fixture(params=["at the root", "in an episode"])
def server(request, linked):
    with nullcontext(linked[1]) if request.param == "at the root" else episode(linked[1]) as running:
        yield running


def test_a_client_follows_links_and_sends_them_back(server):
    first = server.http.get("/pets?page=1")
    assert first.json()["next"] == first.links["next"]["url"] == f"{server.base}/pets?page=2"
    assert server.http.get(first.json()["next"]).json() == {"next": None}
    assert server.http.get("/toys", params={"pet": f"{server.base}/pets/1"}).json() == ["ball"]
    assert server.http.post("/search", json={"owner": f"{server.base}/owners/1"}).json() == ["Rex"]


def test_a_link_without_an_origin_stays_under_the_episode(server):
    moved = server.http.get("/old")
    link = moved.json()["links"]["toys"]
    assert moved.url.join(link) == moved.next_request.url == f"{server.base}/pets?page=2"
    assert server.http.get(link).json() == {"next": None}


@pytest.mark.parametrize(
    ("name", "link", "served"),
    [
        ("location", "/pets/5?a=b", "/e/1/pets/5?a=b"),
        ("location", "../../../toys", "/e/1/toys"),
        ("location", "5", "/e/1/pets/5"),
        ("location", f"{HERE}/e/1/pets", None),
        ("link", '</pets?page=2>; rel="next", <?page=1>', '</e/1/pets?page=2>; rel="next", </e/1/pets/?page=1>'),
        ("x-next-page", "/pets?page=2", "/e/1/pets?page=2"),
        ("x-next-page", "2", None),
        ("x-folder", "/pets", None),
    ],
)
def test_headers_under_a_base(name, link, served):
    moved = with_paths_under("/e/1", Response(200, headers=((name, link),)), "/pets/", "/pets".__eq__)
    assert moved.headers == ((name, served or link),)


def test_only_a_link_to_a_route_is_moved_under_a_base():
    given = {"nextUrl": "/pets?page=2", "folder": "/pets", "url": "/etc/hosts", "href": "//pets"}
    moved = with_paths_under("/e/1", Response(200, body=Body.of_json([given])), "/", "/pets".__eq__)
    assert moved.body.value == [given | {"nextUrl": "/e/1/pets?page=2"}]


@pytest.mark.parametrize(
    ("sent", "taken"),
    [
        (f"{HERE}/shop/pets", f"{REAL}/pets"),
        ('{"pet":"/shop/pets/1"}', '{"pet":"/pets/1"}'),
        ("pet=%2Fshop%2Fpets", "pet=%2Fpets"),
        ('"/shopping/list, /my/shop/pets"', None),
    ],
)
def test_a_link_that_is_sent_back_loses_the_base(sent, taken):
    assert Mover([HERE], REAL, "/shop").text(sent) == (taken or sent)


def test_links_name_the_address_that_the_client_used(linked):
    answer = linked[1].http.get("/pets?page=1", headers={"host": "localhost:9", "x-forwarded-proto": "https"})
    assert answer.json()["next"] == "https://localhost:9/pets?page=2"


@pytest.mark.anyio
async def test_over_mcp_links_lead_nowhere_and_can_be_sent_back(linked):
    async with mcp_client(linked[1]) as client:
        page = (await client.call_tool("get_pets", {"page": 1})).structured_content
        toys = (await client.call_tool("get_toys", {"pet": f"{NOWHERE}/pets/1"})).meta["truetwin"]
    assert (page["body"]["next"], toys["replay"]["same_call"]) == (f"{NOWHERE}/pets?page=2", True)
    assert page["headers"] == {"link": f'<{NOWHERE}/pets?page=2>; rel="next"'}
    assert "shop.test" not in json.dumps([page, toys])


def test_moved_links_cost_a_served_environment_no_agreement(linked, monkeypatch):
    monkeypatch.setenv("TRUETWIN_KEY", KEY)
    capture, server = linked
    assert truetwin.compare(capture, [capture], environment=server.url, compare_headers=["link"]).summary.equal == 5
