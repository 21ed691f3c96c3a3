"""How what a function returns is sent, whom it is put down to, and which arguments reach it."""

import pytest

import truetwin
from tests.overrides.conftest import ANN, BOB
from tests.recordings import Text, call, write_har

JSON = "{'content-type': 'application/json'}"


@pytest.mark.parametrize(
    ("ending", "live", "agrees"),
    [
        pytest.param("return 'ok'", {"answer": Text("ok"), "type": "text/plain"}, True, id="a string is text"),
        pytest.param("return 'ok'", {"answer": "ok"}, False, id="and no JSON string"),
        pytest.param(f"return 200, 'ok', {JSON}", {"answer": "ok"}, True, id="unless the headers say so"),
        pytest.param("raise overrides.RejectedError(400, 'no')", {"answer": Text("no"), "type": "", "status": 400}, True, id="an error"),
    ],
)  # fmt: skip
def test_a_string_is_sent_as_text(blog, probe, written, ending, live, agrees):
    mine = written(f"@overrides.replace('get_authors')\ndef f(call): {ending}")
    report = truetwin.compare(blog, write_har(probe, [call("GET /authors", **live)]), overrides=mine)
    assert report.summary.equal == agrees


def test_a_learned_body_that_is_returned_alone_keeps_its_content_type(episode):
    played = episode("@overrides.wrap('get_authors')\ndef f(call): return call.learned().body")
    assert played.request("GET", "/authors").response.content_type == "application/json"


@pytest.mark.parametrize(
    ("body", "is_blamed"),
    [
        pytest.param("reply = call.learned()", False, id="passes on"),
        pytest.param("reply = call.learned(query=dict(call.query))", False, id="passes an equal query on"),
        pytest.param("reply = call.learned(query={'id': 1})", True, id="changes the query"),
        pytest.param("reply = call.learned(); reply.body[0]['id'] = True", True, id="changes the body"),
        pytest.param("reply = call.learned(); reply.is_guess = False", True, id="vouches"),
        pytest.param("call.state.remove('comments', 1); reply = call.learned()", True, id="writes before"),
        pytest.param("reply = call.learned(); call.state.remove('comments', 1)", True, id="writes after"),
    ],
)
def test_a_wrap_is_named_only_where_it_changed_something(blog, probe, written, body, is_blamed):
    mine = written(f"@overrides.wrap('get_authors')\ndef f(call): {body}; return reply")
    report = truetwin.compare(blog, write_har(probe, [call("GET /authors", [ANN, BOB], status=403)]), overrides=mine)
    assert report.causes[0].advice.startswith("Mend this override") == is_blamed


def test_a_learned_tool_is_given_arguments_that_no_call_sent(episode):
    played = episode("""
        why = {"type": "object", "properties": {"why": {"type": "string"}}, "required": ["why"]}
        overrides.tool("DELETE /comments/{id}", name="drop", query={"hard": {"type": "boolean"}}, body=why)

        @overrides.replace("drop")
        def drop(call):
            return [call.query, call.body]
    """)
    [schema] = [tool.schema for tool in played.twin.tools if tool.name == "drop"]
    assert (schema["properties"]["hard"]["type"], schema["properties"]["body"]["required"]) == ("boolean", ["why"])
    assert played.call("drop", {"id": "1", "hard": True, "body": {"why": "spam"}}).body == [
        {"hard": "true"},
        {"why": "spam"},
    ]
