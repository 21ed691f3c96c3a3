from decimal import Decimal

import pytest

from tests.surface.recordings import recording, request
from truetwin.messages.manifest import Tool
from truetwin.surface.inputs import InputChecker, bind, inputs_of
from truetwin.surface.manifest import build_manifest
from truetwin.values.jsonvalue import Json


def tool(line: str) -> Tool:
    return build_manifest(recording(line)).tools[0]


@pytest.mark.parametrize(
    ("line", "names"),
    [
        pytest.param("PUT /a/1/2?q", ["id", "id_2", "q", "body"], id="path, query, body"),
        pytest.param("DELETE /a/1?id", ["id", "query_id"], id="a taken name is prefixed"),
        pytest.param("POST /a?body", ["body", "request_body"], id="body is taken"),
        pytest.param("POST /a?body&request_body", ["body", "request_body", "request_body_2"], id="so is the prefixed"),
        pytest.param(f"/a?{'a' * 64}&{'b' * 65}", ["a" * 64, "query_2"], id="a long name is numbered"),
        pytest.param("/a?page[size]", ["page[size]", "page_size"], id="brackets get an alias"),
        pytest.param("/a?_sort", ["_sort", "sort"], id="so does a leading underscore"),
        pytest.param("/a?_sort&sort", ["_sort", "sort", "query_sort"], id="an alias takes no other name"),
        pytest.param("/a?_a[b]", ["_a[b]", "_a_b", "a_b"], id="both at once"),
        pytest.param("/a?model_config", ["model_config", "query_model_config"], id="a name of pydantic's"),
    ],
)
def test_argument_names(line: str, names: list[str]) -> None:
    assert list(inputs_of(tool(line)).schema["properties"]) == names


@pytest.mark.parametrize(
    ("target", "arguments", "query", "ignored"),
    [
        pytest.param("/a/%31", {"id": "%31"}, None, (), id="a path argument is raw"),
        pytest.param("/a/1?", {"id": "1"}, "", (), id="a bare mark stays"),
        pytest.param("/a/1?id=x+y", {"id": "1", "query_id": "x y"}, "id=x+y", (), id="a query value is decoded"),
        pytest.param("/a/1?q=1&q=2", {"id": "1", "q": ["1", "2"]}, "q=1&q=2", (), id="a repeat is an array"),
        pytest.param("/a/1?z=1&%71=%41&z", {"id": "1", "q": "A"}, "%71=%41", ("z", "z"), id="unknown names go"),
        pytest.param("/a/1?z=1&", {"id": "1"}, None, ("z",), id="nothing is left"),
    ],
)
def test_bind(target: str, arguments: Json, query: str | None, ignored: tuple[str, ...]) -> None:
    call, dropped = bind(inputs_of(tool("/a/7?q&id")), request(target))
    assert (call.tool, call.arguments, call.request.query, dropped) == ("get_a_by_id", arguments, query, ignored)


@pytest.mark.parametrize(
    ("line", "sent", "schema", "arguments"),
    [
        pytest.param("POST /a", "{}", None, {"body": {}}, id="a JSON body"),
        pytest.param("POST /a", "a=1", None, {}, id="any other body"),
        pytest.param("DELETE /a", "[1]", None, {}, id="a tool that takes none"),
        pytest.param("DELETE /a", "[1]", {"type": "array"}, {"body": [1]}, id="a bulk deletion"),
    ],
)
def test_bind_body(line: str, sent: str, schema: Json, arguments: Json) -> None:
    call, _ = bind(inputs_of(tool(line), body_schema=schema), request(line, sent=sent))
    assert call.arguments == arguments


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        pytest.param({"q": ["a"], "mode": "secret", "body": {"key": "secret"}}, None, id="valid"),
        pytest.param({"id": 7}, None, id="an integer in the path"),
        pytest.param({"id": 7.5}, "/id must be of type integer or string", id="a fraction in the path"),
        pytest.param({"z": "secret"}, "the input does not take 'z'", id="an unknown argument"),
        pytest.param({"q": [1]}, "/q/0 must be of type string", id="an array of numbers"),
        pytest.param({"body": {"key": "guess"}}, "/body/key is not a value that the tool accepts", id="a constant"),
        pytest.param({"body": {}}, "/body lacks the required 'key'", id="a missing member"),
        pytest.param({"q": Decimal("0.1000000000000000000001")}, None, id="an exact fraction"),
        pytest.param({"q": 10**400}, None, id="a huge integer"),
        pytest.param({"q": "\ud800"}, None, id="a lone surrogate"),
        pytest.param({"\ud800": 1}, r"the input does not take '\\ud800'", id="a lone surrogate as a name"),
    ],
)
def test_problem(more: Json, problem: str | None) -> None:
    inputs = inputs_of(
        tool("PUT /a/7?q&mode"),
        body_schema={"type": "object", "required": ["key"], "properties": {"key": {"const": "secret"}}},
    )
    assert InputChecker(inputs).problem({"id": "7"} | more) == (problem and f"Invalid arguments: {problem}")
