"""By default, credentials pass no loader, and ordinary data passes whole."""

import base64
import html
import json
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given, strategies as st

import truetwin
from tests.captures.test_secret_places import FORM, MULTIPART, answered, parts, posted, requested
from tests.recordings import Text, call, write_har
from truetwin.api.inspecting import Inspection
from truetwin.captures.loading import CaptureFile
from truetwin.captures.secrets.scrubbing import Scrubber
from truetwin.messages.http import Body, Exchange, Request, Response
from truetwin.messages.options import Options

SECRET = "hunter2hunter2"
JSON_LOGIN = json.dumps({"password": SECRET})


def sent(body, answer=None, status=200):
    return call("POST /api/a", answer or {}, sent=body, status=status)


def got(body, status=200, **more):
    return call("GET /api/a", body, status=status, **more)


def asked(document, answer=None, **variables):
    return sent({"variables": variables, "query": document}, {"data": answer})


def echoed(name, value):
    return got({"seen": f"it was {SECRET}."}, sent_headers={name: value})


def loaded(tmp_path, *calls, **options):
    return CaptureFile(write_har(tmp_path / "a.har", calls), Options(**options)).recording().exchanges


HEADERS = [
    *("Authorization", "PROXY-AUTHORIZATION", "X-API-Key", "X-Secret-Key", "X-Auth-Key", "Ocp-Apim-Subscription-Key"),
    *("X-AccessToken", "X-CSRFToken", "X-Functions-Key", "X-Vault-Token", "X-Hub-Signature-256"),
]
NAMES = [
    *("password_confirmation", "newPassword2", "SMTP_PASS", "pwd", "clientSecret", "token", "invite_token", "apiKey"),
    *("aws_secret_access_key", "masterKey", "user[password][first]", "password_hash", "csrfmiddlewaretoken"),
]
HIDDEN = {
    **{name: echoed(name, SECRET) for name in HEADERS},
    **{name: sent({name: SECRET}) for name in NAMES},
    "bearer": echoed("Authorization", f"Bearer {SECRET}"),
    "basic": echoed("Authorization", "Basic " + base64.b64encode(f"ada:{SECRET}".encode()).decode()),
    "a scheme's parameter": echoed("Authorization", f'Token token="{SECRET}"'),
    "cookie": echoed("Cookie", f"lang=en; sessionid={SECRET}"),
    "set-cookie": got({"a": SECRET}, headers={"Set-Cookie": f"sid={SECRET}; Path=/"}),
    "userinfo": call(f"GET http://me:{SECRET}@shop.test/api/a", {"a": SECRET}),
    "location": got({}, headers={"Location": f"http://me:{SECRET}@shop.test/#access_token={SECRET}"}),
    "referer": got({}, sent_headers={"Referer": f"http://shop.test/?api_key={SECRET}"}),
    "query": call(f"GET /api/a?x=1&api%5Fkey={SECRET}", {}),
    "JSON in a query": call("GET /api/a?" + urlencode({"where": JSON_LOGIN}), {}),
    "a URL in a query": call("GET /api/a?" + urlencode({"to": f"https://x.test/?access_token={SECRET}"}), {}),
    "path": call(f"GET /api/invites/{SECRET}/accept", {"token": SECRET}),
    "a member's name": got({"token": SECRET, "uses": {SECRET: 1}}),
    "an escaped name": answered(rf'[{{"p\u0061ssword": "{SECRET}"}}]'),
    "a sign-in's position": sent({"method": "auth.login", "params": ["ada", SECRET]}),
    "a sign-in's lone text": sent([{"method": "signIn", "params": [SECRET, 1]}]),
    "a sign-in inside a call": sent({"method": "call", "params": {"method": "login", "args": ["db", "ada", SECRET]}}),
    "a sign-in's result": sent({"method": "user.login", "params": {"user": "ada"}}, {"result": SECRET}),
    "a sign-in's listed result": sent({"method": "db.login", "params": []}, {"result": [1, SECRET]}),
    "a list": got({"tokens": [SECRET]}),
    "an object": got({"secret": {"id": 1, "value": SECRET}}),
    "a pair": got([{"name": "DB_PASSWORD", "value": SECRET}]),
    "a short token": sent({"reset_token": "hunter22"}),
    "form": posted(FORM, f"user%5Bpassword%5D={SECRET}"),
    "form parameters": requested(postData={"mimeType": FORM, "params": [{"name": "password", "value": SECRET}]}),
    "JSON in a form": posted(FORM, urlencode({"payload": JSON_LOGIN})),
    "multipart": posted(MULTIPART, parts("password", SECRET)),
    "JSON in a part": posted(MULTIPART, parts("data", JSON_LOGIN)),
    "JSON in JSON in a string": got({"a": json.dumps({"b": JSON_LOGIN})}),
    "a form in a string": got({"body": f"user=a&password={SECRET}"}),
    "userinfo in a body": got({"clone": f"git clone https://ada:{SECRET}@git.test/x.git"}),
    "userinfo with an @": got({"dsn": f"postgres://ada:a@{SECRET}@db/x"}),
    "a token as the user": answered(rf'{{"clone": "https:\/\/{SECRET}@git.test"}}'),
    "a connection string": got({"dsn": f"Server=db;Password={SECRET};Port=1"}),
    "a signed link": got({"url": f"https://x.test/f?X-Amz-Signature={SECRET}"}),
    "GraphQL": asked(f'mutation {{ login(user: "a", password: "{SECRET}") {{ id }} }}'),
    "a block string": asked(f'mutation {{ login(input: {{password:\n"""{SECRET}"""}}) }}'),
    "an argument's list": asked(f'mutation {{ revoke(tokens: ["{SECRET}"]) }}'),
    "a part of what a field names": asked(f'mutation {{ changePassword(new: "{SECRET}") }}'),
    "a pair as an argument": asked('mutation ($v: String) { set(to: {name: "API_KEY", value: $v}) }', v=SECRET),
    "a directive": asked(f'{{ me @as(token: """{SECRET}""") }}'),
    "a comment": asked(f'{{ me }} # password: "{SECRET}"'),
    "a variable": asked("mutation ($p: String) { login(password: $p) }", p=SECRET),
    "a variable's own name": asked("mutation ($password: String) { login(credential: $password) }", password="hunter"),
    "a variable's default": asked(f'mutation ($p: String = "{SECRET}") {{ login(password: $p) }}'),
    "a variable in a query": call(
        "GET /api/a?" + urlencode({"variables": json.dumps({"p": SECRET}), "query": "query ($p: ID) { a(jwt: $p) }"}),
        {},
    ),
    "an alias": asked("{ me { t: accessToken } }", {"me": {"t": SECRET}}),
    "a bare document": posted("application/graphql", f'mutation {{ login(password: """{SECRET}""") }}'),
    "a malformed document": asked(f'mutation {{ login(password: "{SECRET}"'),
    "NDJSON": answered(f'{{"a":1}}\n{JSON_LOGIN}\n', "application/x-ndjson"),
    "events": answered(f"event: a\ndata: {JSON_LOGIN}\n\n", "text/event-stream"),
    "cut off": answered(f'{{"a":[1],"password":"{SECRET}'),
    "guarded": answered(f")]}}'\n{JSON_LOGIN}"),
    "XML": posted("text/xml", f'<a><s:Password Type="x">{SECRET}</s:Password><b/></a>'),
    "HTML": answered(f'<form><input value="{SECRET}" name="csrf_token"></form>', "text/html"),
    "YAML": answered(f"db:\n  password: {SECRET}\n", "text/yaml"),
    "a JWT": got({"refresh": f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOjF9.{SECRET}"}),
    "a private key": got({"key": f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----"}),
    "an error's echo": sent({"password": SECRET}, {"detail": [{"input": SECRET}]}, 422),
    "WebSocket": call("GET /ws") | {"_webSocketMessages": [{"opcode": 1, "data": f"42{JSON_LOGIN}"}]},
}


@pytest.mark.parametrize("case", HIDDEN)
def test_a_credential_is_in_no_output(tmp_path, case):
    file = write_har(tmp_path / "probe.har", [HIDDEN[case]])
    assert truetwin.diff(file, file, log=tmp_path / "run.jsonl").summary.equal == 1
    truetwin.scrub(file, tmp_path / "once.har")
    truetwin.scrub(tmp_path / "once.har", tmp_path / "twice.har")
    inspection = Inspection(file, Options())
    written = [(tmp_path / name).read_text() for name in ("run.jsonl", "once.har", "twice.har")]
    assert "hunter" not in repr((written, inspection.records([0]), inspection.records_evidence("F")))
    assert written[1] == written[2]


KEPT = {
    "flags and nothing": got({"secret": True, "password": None, "token": "", "has_password": "true", "otp": 1}),
    "masks": got({"password": "***", "api_key": "sk_****abcd", "secret": "[FILTERED]"}),
    "keys of data": got([{"key": SECRET, "value": "x1y2z3x1y2z3x1", "primaryKey": "id", "public_key": SECRET}]),
    "about a credential": got({"token_type": "Bearer", "secret_id": SECRET, "password_hint": "a pet", "tokens": 4096}),
    "a token's description": got({"token": {"id": 4096, "name": "ci-deploy-2024"}}),
    "paging": call(f"GET /api/a?pageToken={SECRET}&_token=a1b2", {"NextToken": "x" + SECRET}),
    "a cursor sent as token": got({"next": f"http://shop.test/api/a?token={SECRET}", "paging": {"token": "a1"}}),
    "a cursor's header": got({}, headers={"X-Next-Page-Token": SECRET, "Link": f'</a?token={SECRET}>; rel="next"'}),
    "idempotency": call("POST /a", {}, sent={"ClientToken": SECRET}, sent_headers={"Idempotency-Key": SECRET}),
    "an error about a field": got({"password": ["This field is required."], "token": "invalid"}, 400),
    "errors in a success": got({"errors": {"password": "too_short"}}),
    "labels": got({"password": "Password", "forgot_password": "Forgot it?", "reset_password": "/users/reset"}),
    "a schema": got({"properties": {"password": {"type": "string", "minLength": 8}}, "required": ["password"]}),
    "words of a tokenizer": got({"tokens": [{"token": "quick"}], "eos_token": "</s>"}),
    "preferences": got({"tz": "Europe/Oslo"}, sent_headers={"Cookie": "tz=Europe/Oslo"}),
    "an @ that is no password": call("GET /api/a/hunter2@b", {"url": "ssh://git@x.test/a", "to": "http://x.test/@a"}),
    "a script": answered('a.token=b.token;c={password:"text"}', "text/javascript"),
    "other arguments": asked('{ token(id: "t0k3n-one") { id } tokens(first: 5000) { id } } # the password'),
    "a pair of data": asked(f'mutation {{ set(to: {{name: "REGION", value: "{SECRET}"}}) }}'),
    "another variable": asked('query ($p: ID, $q: ID = "q1w2e3r4") { token(id: $p, or: $q) { id } }', p=SECRET),
    "a variable's name": asked("mutation ($password: String\n) { login(\npassword: $password\n) }"),
    "the same in a malformed document": asked("mutation { login(\npassword: $password\n"),
    "another alias": asked("{ token { t: name } }", {"token": {"t": SECRET}}),
    "a challenge": got({}, 401, headers={"WWW-Authenticate": 'Bearer realm="api", error="invalid_token"'}),
}


@pytest.mark.parametrize("case", KEPT)
def test_ordinary_data_stays(tmp_path, case):
    [exchange], entry = loaded(tmp_path, KEPT[case]), KEPT[case]
    assert "REDACTED" not in repr(exchange)
    assert exchange.response.body.text == entry["response"]["content"]["text"]
    assert len(exchange.response.headers) == len(entry["response"]["headers"])


def test_stand_ins_are_numbered_in_order_and_keep_their_type(tmp_path):
    early, wrong, right, used = loaded(
        tmp_path,
        got({"welcome": "t0k3n-one", "old": "REDACTED_password_1"}),
        sent({"password": "wrong"}, status=401),
        sent({"password": "right", "confirm": "right", "otp": 493817}, {"token": "t0k3n-one"}),
        call("GET /api/b?t=t0k3n-one", {"token": "t0k3n-two"}),
    )
    assert early.response.body.value == {"welcome": "REDACTED_token_1", "old": "REDACTED_password_1"}
    assert wrong.request.body.value == {"password": "REDACTED_refused_password_1"}
    assert list(right.request.body.value.values()) == ["REDACTED_password_2", "REDACTED_password_2", 999000999000001]
    assert (used.request.query, used.response.body.value) == ("t=REDACTED_token_1", {"token": "REDACTED_token_2"})


def test_a_document_keeps_its_spelling_and_its_types(tmp_path):
    document = 'mutation {\n  login(user: "é😀",password: %s otp: %d) { id }\n}'
    [login] = loaded(tmp_path, asked(document % (r'"a\"b"', 493817)))
    assert login.request.body.value["query"] == document % ('"REDACTED_password_1"', 999000999000001)


@pytest.mark.parametrize(("digest", "hidden"), [("a1", True), ("b2", False)])
def test_a_persisted_document_names_the_credentials_of_later_calls(tmp_path, digest, hidden):
    def by_hash(digest, **more):
        return {"extensions": {"persistedQuery": {"version": 1, "sha256Hash": digest}}, **more}

    first = sent(by_hash("a1", query="mutation ($p: String) { login(password: $p) { t: jwt } }"))
    _, later = loaded(tmp_path, first, sent(by_hash(digest, variables={"p": "hunter1"}), {"data": {"t": "hunter2"}}))
    assert ["hunter" not in message.body.text for message in (later.request, later.response)] == [hidden] * 2


@pytest.mark.parametrize("password", ["a", "1234", "admin", "password", "postgres", "test12"])
def test_a_short_or_common_password_leaves_other_text_whole(tmp_path, password):
    data = {"role": "admin", "db": "postgres", "note": "a password of 1234", "name": "test123", "password_set": True}
    login, read = loaded(tmp_path, sent({"user": password, "password": password}, data), got(data))
    assert login.request.body.value["password"] == "REDACTED_password_1"
    assert login.response.body.value == read.response.body.value == data


def test_a_plain_word_is_taken_out_of_its_own_answer(tmp_path):
    [login] = loaded(tmp_path, sent({"password": "swordfish"}, {"error": "swordfish is too weak"}, 400))
    assert login.response.body.value == {"error": "REDACTED_refused_password_1 is too weak"}


def test_a_kept_name_keeps_its_value_everywhere(tmp_path):
    entry = got({"accessToken": SECRET, "echo": SECRET, "password": "x"}, sent_headers={"Authorization": SECRET})
    [exchange] = loaded(tmp_path, entry, keep_secrets=("access_token",))
    assert exchange.response.body.value == {"accessToken": SECRET, "echo": SECRET, "password": "REDACTED_password_1"}
    assert exchange.request.headers == ()


def test_an_upload_keeps_its_file(tmp_path):
    data = parts("password", SECRET).encode().replace(b"seen", b"\xff\xfe", 1)
    entry = requested(postData={"mimeType": MULTIPART, "encoding": "base64", "text": base64.b64encode(data).decode()})
    [exchange] = loaded(tmp_path, entry)
    assert exchange.request.body.data == data.replace(SECRET.encode(), b"REDACTED_password_1")


def test_other_bytes_that_hold_a_credential_are_withheld(tmp_path):
    _, holding, other = loaded(tmp_path, sent({"password": SECRET}), got(b"\xff " + SECRET.encode()), got(b"\xff key"))
    assert (holding.response.body.kind, other.response.body.kind) == ("unrecorded", "bytes")


SPELLINGS = [str, quote, html.escape, lambda text: json.dumps(text)[1:-1], lambda text: quote(quote(text, safe=""))]


@pytest.mark.parametrize("others", [0, 50])
@given(st.text(' /"\\&+%<é😀-', max_size=6), st.sampled_from(SPELLINGS))
def test_a_value_is_found_in_any_spelling_among_any_number(others, middle, spelled):
    value, scrubber = f"hunt3r{middle}2x", Scrubber()
    for number in range(others):
        scrubber.follow(f"other{number}token", "token")
    request = Request("POST", "/a", body=Body.of_json({"password": value}))
    response = Response(200, "text/plain", Body("text", f"saw%20{spelled(value)}!"))
    assert scrubber.exchange(Exchange(0, request, response)).response.body.text == "saw%20REDACTED_password_1!"


def test_a_body_without_credentials_keeps_its_spelling(tmp_path):
    text = '{ "key" : 1.10, "author": "a@b" }'
    assert loaded(tmp_path, got(Text(text)))[0].response.body.text == text


@pytest.mark.parametrize(
    ("method", "given", "result"),
    [("get_last_login", ["ada", SECRET], SECRET), ("login", [], "ok"), ("login", ["ada", {"password": ""}, "en"], 7)],
)
def test_only_a_sign_in_has_credentials_by_position(tmp_path, method, given, result):
    [kept] = loaded(tmp_path, sent({"method": method, "params": given}, {"result": result}))
    assert (kept.request.body.peek()["params"], kept.response.body.peek()["result"]) == (given, result)
