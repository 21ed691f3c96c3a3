import base64
import json

import pytest
from agentenv_protocol import DataPart, EnvironmentCard, FilePart, client

from tests.network.downloads import offering, write_certificate
from tests.network.servers import KEY, episode, rpc
from tests.pets import ADA, PETS, REX

ZED = {"id": 40, "name": "Zed"}
STATE = {
    "rea_state": {
        "version": 1,
        "entities": [{"type": PETS, "collection": PETS, "id": "40", "fields": ZED}],
        "documents": [],
    }
}
CONTENT = json.dumps(STATE).encode()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """AgentEnv's client would follow the proxy settings."""
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def pets(shop):
    """An episode, at an address with the key as its password, since AgentEnv's client sends no header."""
    with episode(shop) as opened:
        yield opened._replace(base=opened.base.replace("//", f"//:{KEY}@"))


def add(server, uri):
    return rpc(server, "data/add", parts=[{"kind": "file", "file": {"uri": uri}}])


@pytest.mark.anyio
async def test_the_card(pets):
    card = await client.get_card(pets.base)
    assert EnvironmentCard.model_validate(card).name == "pets"
    assert client.mcp_path(card) == "/mcp"
    assert card["capabilities"]["operations"] == ["data/reset", "data/add", "data/get"]
    assert client.intake_declaration(card)["get"] == [{"part": "data", "format": "rea-state/v1"}]
    assert client.find_tool(card, "get_pets_by_id")["inputSchema"]["required"] == ["id"]


@pytest.mark.anyio
async def test_get_add_and_reset(pets):
    pets.http.post(PETS, json={"name": "New"})
    (part,) = (await client.get_data(pets.base)).parts
    assert part.data["rea_state"]["version"] == 1
    await client.add_data(pets.base, [DataPart(data=STATE)])
    assert pets.http.get(PETS).json() == [ZED]
    pets.http.post(PETS, json={"name": "Later"})
    await client.reset_data(pets.base)
    assert pets.http.get(PETS).json() == [ZED]
    await client.add_data(pets.base, [DataPart(data={"remove": {"pets": [ADA["id"]]}})])
    assert pets.http.get(PETS).json() == [REX]
    await client.add_data(pets.base, [part])
    assert pets.http.get(PETS).json() == [REX, ADA, {"id": 6, "name": "New"}]


@pytest.mark.anyio
@pytest.mark.parametrize("way", ["bytes", "file", "https"])
async def test_a_file_part_is_loaded(pets, way, tmp_path, certificate):
    (path := tmp_path / "a state.json").write_bytes(CONTENT)
    with offering(CONTENT, certificate) as (base, _):
        files = {
            "bytes": {"bytes": base64.b64encode(CONTENT).decode()},
            "file": {"uri": path.as_uri()},
            "https": {"uri": f"{base}/state"},
        }
        await client.add_data(pets.base, [FilePart.model_validate({"file": files[way]})])
    assert pets.http.get(PETS).json() == [ZED]


def test_an_address_is_refused_without_its_flag(library, tmp_path, certificate):
    (path := tmp_path / "state.json").write_bytes(CONTENT)
    with offering(CONTENT, certificate) as (base, asked):
        for uri, flag in [(path.as_uri(), "--allow-file-parts"), (f"{base}/state", "--allow-https-parts")]:
            error = add(library, uri)["error"]
            assert (error["code"], error["data"]) == (-32602, {"path": "/parts/0/file/uri"})
            assert flag in error["message"]
    assert asked == []


def test_a_file_that_cannot_be_read(shop, tmp_path):
    for path, reason in [(tmp_path / "absent", "not-found"), (tmp_path, "not-regular-file")]:
        error = add(shop, path.as_uri())["error"]
        assert (error["code"], error["data"]["reason"]) == (-32602, reason)


def test_a_download_follows_no_redirect_and_needs_tls(shop, certificate):
    with offering(CONTENT, certificate) as (base, asked):
        error = add(shop, f"{base}/moved?signature=secret")["error"]
        assert add(shop, base.replace("https", "http") + "/state")["error"]["code"] == -32602
    assert (error["code"], error["data"]["reason"], asked) == (-32000, "http-status", ["/moved?signature=secret"])
    assert "secret" not in json.dumps(error)


def test_a_download_checks_the_certificate(shop, tmp_path):
    with offering(CONTENT, write_certificate(tmp_path / "unknown.pem")) as (base, asked):
        assert add(shop, f"{base}/state")["error"]["data"]["reason"] == "network"
    assert asked == []


@pytest.mark.parametrize(
    ("parts", "path"),
    [
        ([], "/parts"),
        ([{"kind": "data", "data": STATE}] * 2, "/parts"),
        ([{"kind": "data", "data": {"add": {"pets": [{"nmae": "Zed"}]}}}], ""),
        ([{"kind": "data", "data": "seed.json"}], ""),
        ([{"kind": "text", "text": "{}"}], "/parts/0/kind"),
        ([{"kind": "file", "file": {"bytes": "!"}}], "/parts/0/file/bytes"),
        ([{"kind": "data", "data": {"rea_state": {**STATE["rea_state"], "version": 2}}}], "/rea_state/version"),
        ([{"kind": "data", "data": {"rea_state": {**STATE["rea_state"], "documents": [1]}}}], "/rea_state/documents/0"),
    ],
)
def test_bad_parts_change_nothing(shop, parts, path):
    error = rpc(shop, "data/add", parts=parts)["error"]
    assert (error["code"], error["data"]["path"]) == (-32602, path)
    assert shop.http.get(PETS).json() == [REX, ADA]


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ("{", 400, -32700),
        ("{}", 400, -32600),
        ("[]", 400, -32600),
        pytest.param(json.dumps([{}] * 101), 400, -32600, id="long batch"),
        ('{"jsonrpc": "2.0", "id": 9007199254740993, "method": "data/get"}', 400, -32600),
        ('{"jsonrpc": "2.0", "id": 1, "method": "data/drop"}', 200, -32601),
    ],
)
def test_bad_requests(library, body, status, code):
    response = library.http.post("/agentenv", content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)


def test_a_batch_runs_in_order_and_a_notification_has_no_reply(library, own):
    reset = {"jsonrpc": "2.0", "method": "data/reset"}
    get = {"jsonrpc": "2.0", "id": "a", "method": "data/get"}
    own.http.delete("/books/1")
    before, bad, after = library.http.post(f"{own.base}/agentenv", json=[get, 1, reset, get]).json()
    assert before["result"] != after["result"] == rpc(library, "data/get")["result"]
    assert bad["error"]["code"] == -32600
    response = library.http.post(f"{own.base}/agentenv", json=reset)
    assert (response.status_code, response.content) == (202, b"")
