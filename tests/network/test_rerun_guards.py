"""What `rerun` fills in, and what it holds back."""

import base64
import json
from pathlib import Path
from urllib.parse import parse_qs

import pytest

import truetwin
from tests.captures.test_secret_places import FORM, posted
from tests.network.test_rerun import NEW, OLD, rerun, server  # noqa: F401
from tests.recordings import call

# ruff: noqa: F811
WRITES = ["--allow-writes"]
FAILS = (500, {}, {})
PASSWORD = 'op&n "sesame"'


def create(answer, path="/orders", sent=None, **more):
    return call(f"POST {path}", answer, sent=sent or {"item": "pen"}, status=201, **more)


def put(path, sent=None):
    return call(f"PUT {path}", {}, sent=sent or {"done": True})


LOST_CREATE = call("POST /orders", {"id": 3}, status=201, sent_headers={"Content-Length": "9"})


def lines(server):
    return [seen.line for seen in server.seen]


@pytest.mark.parametrize(
    ("earlier", "write"),
    [
        pytest.param([create({"id": 3})], put("/orders/3"), id="a path"),
        pytest.param([create({"data": {"id": OLD}})], put(f"/orders/{OLD}/lines"), id="a UUID"),
        pytest.param([create({"id": 3})], put("/orders/3.json"), id="with a suffix"),
        pytest.param([create({"id": 3})], put("/orders?id=eq.3"), id="a filter"),
        pytest.param([create({"id": 3})], put("/lines", {"order_id": 3}), id="a reference"),
        pytest.param([create({"id": 3})], put("/orders", {"ids": [9, 3]}), id="a list of ids"),
        pytest.param([create({"id": 3})], put("/lines", {"order": "/orders/3"}), id="a link"),
        pytest.param([create({"id": 80, "number": 3})], put("/orders/3"), id="a number"),
        pytest.param([create({}, headers={"Location": "/orders/3"})], put("/orders/3"), id="from Location"),
        pytest.param([create({"id": 3}, "/checkout")], put("/orders/3"), id="made by a verb"),
        pytest.param([create({"name": "a"}, sent={"name": "a"})], put("/orders/a"), id="a name that was taken"),
        pytest.param([LOST_CREATE], put("/orders/3"), id="the create was not sent"),
        pytest.param([create({"id": 3}), call("GET /orders/3", {"id": 3})], put("/orders/3"), id="another's row"),
        pytest.param([create({"id": 3}), call("GET /orders", [{"id": 3}])], put("/orders/3"), id="another's in a list"),
        pytest.param([call("GET /orders?q=a", [{"id": 3}])], put("/orders/3"), id="a list that lacks it"),
    ],
)
def test_a_write_by_an_id_that_was_not_learned_is_not_sent(server, rerun, earlier, write):
    server.answers = {"POST /orders": FAILS, "POST /checkout": FAILS}
    server.answers |= {"GET /orders/3": (200, {"id": 3}, {}), "GET /orders": (200, [{"id": 3}], {})}
    done = rerun([*earlier, write], flags=WRITES)
    assert [line for line in lines(server) if line.startswith("PUT")] == []
    assert "1 call not sent: it writes by an id" in done.output


@pytest.mark.parametrize(
    ("answer", "later", "line"),
    [
        pytest.param((201, {"id": 7}, {}), put("/orders/3"), "PUT /orders/7", id="learned"),
        pytest.param((201, {"id": 3}, {}), put("/orders/3"), "PUT /orders/3", id="the same id"),
        pytest.param(FAILS, put("/users/3"), "PUT /users/3", id="another type"),
        pytest.param(FAILS, put("/orders/2", {"count": 3}), "PUT /orders/2", id="a seeded id, and a count"),
        pytest.param(FAILS, call("GET /orders/3", {}), "GET /orders/3", id="a read"),
    ],
)
def test_other_calls_are_sent(server, rerun, answer, later, line):
    server.answers = {"POST /orders": answer}
    rerun([create({"id": 3}), later], flags=WRITES)
    assert lines(server) == ["POST /orders", line]


LOGIN = [
    call("POST /login", {}, sent={"password": "wrong-one"}, status=401),
    call("POST /login", {"key": "old-t0ken-0001"}, sent={"password": "recorded-1", "otp": 111222}),
    call("GET /me?k=old-t0ken-0001", {}, sent_headers={"Authorization": "Token old-t0ken-0001"}),
]


@pytest.fixture
def variables(monkeypatch):
    monkeypatch.setenv("TRUETWIN_SECRET_PASSWORD", PASSWORD)
    monkeypatch.setenv("TRUETWIN_SECRET_NUMBER_1", "493817")


def test_credentials_come_from_variables_and_from_the_server(server, rerun, variables):
    server.answers = {"POST /login": (200, {"key": NEW, "echo": PASSWORD}, {})}
    done = rerun(LOGIN, flags=WRITES)
    assert [json.loads(seen.body) for seen in server.seen[:2]] == [
        {"password": "REDACTED_refused_password_1"},
        {"password": PASSWORD, "otp": 493817},
    ]
    assert lines(server)[2] == f"GET /me?k={NEW}"
    written = Path("out/a.har").read_text() + done.output
    assert [text for text in ("sesame", "493817", NEW) if text in written] == []


def test_a_missing_variable_is_named_before_anything_is_sent(server, rerun):
    done = rerun(LOGIN, flags=WRITES)
    assert (done.exit_code, server.seen) == (2, [])
    assert "TRUETWIN_SECRET_PASSWORD_1 (record 1), TRUETWIN_SECRET_NUMBER_1 (record 1)." in done.output


def test_a_token_that_was_not_issued_is_not_sent(server, rerun, variables):
    server.answers = {"POST /login": FAILS}
    assert "did not issue a credential" in rerun(LOGIN, flags=WRITES).output
    assert lines(server) == ["POST /login"] * 2


def test_a_document_gets_its_values_as_literals(server, rerun, variables):
    document = "mutation { login(password: %s, otp: %d) }"
    rerun([call("POST /graphql", {}, sent={"query": document % ('"x"', 1234)})], flags=WRITES)
    assert json.loads(server.seen[0].body) == {"query": document % (json.dumps(PASSWORD, ensure_ascii=False), 493817)}


def test_a_value_is_escaped_for_each_text_around_it(server, rerun, variables):
    rerun([posted(FORM, "a=%E9&payload=%7B%22password%22%3A%22x%22%7D")], flags=WRITES)
    assert server.seen[0].body.startswith(b"a=%E9&")
    assert json.loads(parse_qs(server.seen[0].body.decode())["payload"][0]) == {"password": PASSWORD}


def test_an_echo_of_a_given_credential_agrees_with_the_probes(server, rerun):
    server.answers = {"GET /me": (200, {"as": "key new-k3y"}, {})}
    probe = call("GET /me", {"as": "key old-k3y"}, sent_headers={"X-Auth-Key": "old-k3y"})
    rerun([probe], flags=["--header", "X-Auth-Key: new-k3y"])
    assert "k3y" not in Path("out/a.har").read_text()
    assert truetwin.diff("probes", "out").summary.agreement == 1


def test_a_kept_secret_is_sent_as_recorded(server, rerun):
    rerun([call("POST /login", {}, sent={"password": "recorded"})], flags=[*WRITES, "--keep-secret", "password"])
    assert json.loads(server.seen[0].body) == {"password": "recorded"}


@pytest.mark.parametrize(
    ("label", "data"),
    [
        ("text/plain; charset=ISO-8859-1", "café".encode("latin-1")),
        ('application/json; charset="windows-1252"', '{"a": "5 €"}'.encode("cp1252")),
        ("text/plain; charset=ISO-8859-1", "mislabelled café".encode()),
        ("text/plain", "café".encode("latin-1")),
        ("text/plain; charset=nonsense", "café".encode()),
    ],
)
def test_a_body_is_sent_as_the_recorded_bytes(server, rerun, label, data):
    entry = call("POST /notes", {}, sent_headers={"Content-Length": str(len(data))})
    entry["request"]["postData"] = {"mimeType": label, "encoding": "base64", "text": base64.b64encode(data).decode()}
    rerun([entry], flags=WRITES)
    Path("out/a.har").replace("probes/a.har")
    rerun(flags=WRITES)
    assert [seen.body for seen in server.seen] == [data, data]
