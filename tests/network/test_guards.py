import socket
from contextlib import suppress

import pytest

from tests.network.servers import CARD, EPISODES
from truetwin.episodes.http import MAX_REQUEST
from truetwin.errors import InputError
from truetwin.network.listening import allowed_names

PATHS = ["/mcp", "/agentenv", CARD, EPISODES, "/books"]


@pytest.mark.parametrize("path", PATHS)
def test_every_path_checks_host_and_origin(library, path):
    assert library.http.post(path, headers={"host": "shop.test"}).status_code == 421
    assert library.http.post(path, headers={"origin": "http://shop.test"}).status_code == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((it, 200) for it in ("localhost", "[::1]:80", "SHOP.test:18765", "one.test", "two.test")),
        *((it, 421) for it in ("other.test", "localhost.other.test", "a.shop.test", "other.test@localhost", "")),
    ],
)
def test_host(shop, host, status):
    assert shop.http.get(CARD, headers={"host": host}).status_code == status


def test_mcp_takes_an_allowed_host(shop):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    headers = {"host": "shop.test:18765", "accept": "application/json, text/event-stream"}
    assert shop.http.post("/mcp", json=request, headers=headers).json()["result"]["tools"]


@pytest.mark.parametrize(
    ("origin", "status"),
    [("http://localhost:5173", 200), ("https://shop.test", 200), ("null", 403), ("http://127.0.0.1.other.test", 403)],
)
def test_origin(shop, origin, status):
    response = shop.http.get(CARD, headers={"origin": origin})
    assert (response.status_code, "access-control-allow-origin" in response.headers) == (status, status == 200)


def test_a_local_front_end_may_write_in_an_episode(own):
    asked = {"access-control-request-method": "PATCH", "access-control-request-headers": "x-trace"}
    response = own.http.options("/books/1", headers={"origin": "http://localhost:5173", **asked})
    assert (response.status_code, response.headers["access-control-allow-headers"]) == (200, "x-trace")


def test_a_refused_request_changes_nothing(own):
    own.http.delete("/books/1", headers={"origin": "http://other.test"})
    assert own.http.get("/books/1").status_code == 200


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_is_bounded(library, path, chunked):
    body = b" " * (MAX_REQUEST + 1)
    response = library.http.post(path, content=iter([body]) if chunked else body)
    assert response.status_code == 413
    problem = response.json()
    assert problem.get("error", problem)["code"] == (-32000 if path == "/agentenv" else "resource_constraint")


def test_a_request_at_the_bound_is_served(library):
    body = b'{"jsonrpc": "2.0", "id": 1, "method": "data/get"}'.ljust(MAX_REQUEST)
    assert "result" in library.http.post("/agentenv", content=body).json()


def test_a_connection_takes_any_method_and_an_offer_to_upgrade(own):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": ""}
    assert own.http.get("/books/1").status_code == 200
    assert own.http.post("/books", json={"title": "Salt"}, headers=offer).json()["title"] == "Salt"
    assert own.http.request("LIST", "/books").status_code == 501


@pytest.mark.parametrize(
    "before", [b"", b"GET /books/1 HTTP/1.1\r\nHost: localhost\r\n\r\n"], ids=["first", "pipelined"]
)
def test_a_head_is_bounded(library, before):
    address = "127.0.0.1", library.http.base_url.port
    with socket.create_connection(address, 10) as connection, suppress(ConnectionError):
        connection.sendall(before + b"GET /books HTTP/1.1\r\nX-Long: " + b"a" * 2**18)
        connection.makefile("rb").read()  # It times out unless the server hangs up.
    assert library.http.get("/books/1").status_code == 200


@pytest.mark.parametrize("bound", ["0.0.0.0", "::", "", "shop.test"])
def test_an_address_beyond_loopback_needs_names(bound):
    with pytest.raises(InputError, match="--allow-host"):
        allowed_names(bound, [])
    assert allowed_names(bound, ["Shop.test:80"]) == {"shop.test"}


@pytest.mark.parametrize("name", ["*.test", "http://shop.test", ""])
def test_an_allowed_host_must_be_a_name(name):
    with pytest.raises(InputError, match="no host name"):
        allowed_names("127.0.0.1", [name])
