import base64
import json
import re

import pytest
from mcp import Client, StdioServerParameters

from tests.network.servers import CARD, ROOT, TRUETWIN, mcp_client, serving
from tests.recordings import call, write_har

pytestmark = pytest.mark.anyio

UNTRUSTED = {"untrusted_content": True, "source": "analysis_target"}


def refusal(result):
    assert result.is_error
    return json.loads(result.content[0].text)


async def test_the_catalog_is_the_cards_with_annotations(library):
    async with mcp_client(library) as client:
        tools = {it.name: it for it in (await client.list_tools()).tools}
    listed = [{"name": it.name, "description": it.description, "inputSchema": it.input_schema} for it in tools.values()]
    assert listed == library.http.get(CARD).json()["capabilities"]["tools"]
    hints = {name: (it.annotations.read_only_hint, it.annotations.destructive_hint) for name, it in tools.items()}
    assert (hints["get_books"], hints["post_books"]) == ((True, False), (False, False))
    assert hints["delete_books_by_id"] == (False, True)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_write_shows_in_later_reads_over_mcp_and_http(own, mode):
    async with mcp_client(own, mode=mode) as client:
        made = await client.call_tool("post_books", {"body": {"title": "Étude", "price": 1.5}})
        read = await client.call_tool("get_books_by_id", {"id": "11"})
    assert made.structured_content["status"] == 201
    answer = read.structured_content
    assert answer == json.loads(read.content[0].text)
    assert answer["body"] == {"title": "Étude", "price": 1.5, "id": 11}
    assert {"source": "state", "view": "item", "id": "11"}.items() <= read.meta["truetwin"]["state"].items()
    assert own.http.get("/books/11").json() == answer["body"]


async def test_a_recorded_error_is_a_normal_result(library):
    async with mcp_client(library) as client:
        result = await client.call_tool("get_books_by_id", {"id": "77"})
    assert (result.is_error, result.structured_content["status"]) == (False, 404)


async def test_a_query_takes_numbers_and_booleans_as_their_text(library):
    async with mcp_client(library) as client:
        result = await client.call_tool("get_books", {"authorId": 1, "available": True})
    assert result.structured_content["body"] == library.http.get("/books?authorId=1&available=true").json() != []


async def test_bad_inputs_are_refused_and_change_nothing(library, own):
    calls = [
        ("get_books_by_id", {}, "id"),
        ("get_books_by_id", {"id": [1]}, "/id"),
        ("get_books_by_id", {"id": ""}, "/id"),
        ("post_books", {"body": []}, "body"),
        ("post_books", {"body": {"title": "New"}, "colour": "red"}, "colour"),
        ("get_nothing", {}, "no such tool. Did you mean"),
    ]
    async with mcp_client(own) as client:
        for tool, arguments, blamed in calls:
            problem = refusal(await client.call_tool(tool, arguments))
            assert (problem["code"], problem["retryable"]) == ("invalid_request", False)
            assert blamed in problem["message"]
    assert own.http.get("/books").json() == library.http.get("/books").json()


async def test_recorded_content_is_marked_untrusted(shop):
    async with mcp_client(shop) as client:
        results = [await client.call_tool("get_note", arguments) for arguments in ({}, {"unknown": 1})]
        assert "untrusted" in client.instructions
    assert [(it.is_error, it.meta["provenance"]) for it in results] == [(False, UNTRUSTED), (True, UNTRUSTED)]


async def test_nothing_that_a_model_reads_gives_the_twin_away(own):
    calls = [
        ("get_books", {"genreId": 2}),
        ("get_books", {"_sort": "colour"}),
        ("get_cars", {}),
        ("post_books", {"body": {}}),
    ]
    async with mcp_client(own) as client:
        results = [await client.call_tool(*it) for it in calls]
        texts = [client.instructions, client.server_info.name, *(it.content[0].text for it in results)]
    texts += [own.base, own.http.get("/cars").text, own.http.post("/agentenv").text]
    texts.append(json.dumps(own.http.get(CARD).json()["capabilities"] | {"tools": None}))
    assert [it.is_error for it in results] == [False, True, True, False]
    assert not re.findall("(?i)twin|captur|record|replay|guess|infer|stand-in|simulat|snapshot", " ".join(texts))


async def test_a_guess_is_served_and_says_so(shop):
    async with mcp_client(shop) as client:
        state = (await client.call_tool("post_mail", {"body": {"to": "Ada"}})).meta["truetwin"]["state"]
        sure = (await client.call_tool("get_pets_by_id", {"id": "3"})).meta["truetwin"]["state"]
    assert [(it["source"], it["inferred"]) for it in (state, sure)] == [("state", True), ("state", False)]
    assert sure["guessed"] == []


async def test_an_answer_says_what_it_is_and_no_recording_stands_in(shop):
    async with mcp_client(shop) as client:
        logo = await client.call_tool("get_logo", {"_": 1})
        refused = [await client.call_tool(*it) for it in (("get_export", {}), ("get_report", {"to": 5}))]
    shown = logo.structured_content
    assert (base64.b64decode(shown["body"]), shown["body_encoding"]) == (b"\x89PNG\xff", "base64")
    assert logo.meta["truetwin"]["ignored_arguments"] == ["_"]
    export, other = (it.meta["truetwin"]["refusal"] for it in refused)
    assert ("does not hold the body" in export, "other queries" in other) == (True, True)


async def test_stdio(shop_capture):
    program, *arguments = [*TRUETWIN, "serve", str(shop_capture), "--stdio"]
    async with Client(StdioServerParameters(command=program, args=arguments, cwd=ROOT)) as client:
        await client.call_tool("post_pets", {"body": {"name": "Zoë"}})
        listed = await client.call_tool("get_pets", {})
        assert "/id" in refusal(await client.call_tool("get_pets_by_id", {"id": True}))["message"]
    assert [it["name"] for it in listed.structured_content["body"]] == ["Rex", "Ada", "Zoë"]
    assert listed.meta["provenance"] == UNTRUSTED


async def test_an_argument_that_providers_reject_has_an_alias(tmp_path):
    pets = [{"id": key, "name": name} for key, name in enumerate(["Rex", "Ada", "Bob"], 1)]
    capture = write_har(tmp_path / "capture.har", [call("GET /pets", pets), call("GET /pets?page[size]=2", pets[:2])])
    with serving(capture) as server:
        async with mcp_client(server) as client:
            [tool] = (await client.list_tools()).tools
            results = [await client.call_tool(tool.name, {name: 1}) for name in ("page_size", "page[size]")]
    assert list(tool.input_schema["properties"]) == ["page_size"]
    assert [it.structured_content["body"] for it in results] == [pets[:1], pets[:1]]
