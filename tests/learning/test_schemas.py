"""What a schema adds to a capture."""

import copy
import json
import pickle

import graphql
import pytest

import truetwin
from tests.commands import forked
from tests.learning import tracker
from tests.learning.twin import rows
from tests.recordings import call, write_har
from truetwin.api.building import build
from truetwin.errors import CheckError

ID = {"type": "integer", "readOnly": True}
BOOK = {
    "type": "object",
    "required": ["id", "title", "pages"],
    "properties": {
        "id": ID,
        "title": {"type": "string", "maxLength": 20, "description": "As on the cover"},
        "pages": {"type": "integer", "minimum": 1},
        "weight": {"type": "number", "minimum": 0, "multipleOf": 0.5},
        "printed": {"type": "string", "format": "date"},
        "cover": {"type": "string", "enum": ["soft", "hard", "none"], "default": "none"},
        "loans": ID,
        "isbn": {"type": "string", "pattern": "^[0-9]+$"},
        "tags": {"type": "array", "items": {"type": "string", "maxLength": 5}},
    },
}
NOTE = {
    "type": "object",
    "required": ["text"],
    "properties": {"id": ID, "text": {"type": "string"}, "pinned": {"type": "boolean", "default": True}},
}
PAGE = {"type": "object", "properties": {"results": {"type": "array", "items": NOTE}, "count": {"type": "integer"}}}


def operation(name, answer=None, body=None, status="200", **more):
    def content(schema):
        return {"content": {"application/json": {"schema": schema}}} if schema else {}

    sent = {"requestBody": content(body) | {"required": True}} if body else {}
    return {"operationId": name, "responses": {status: content(answer)}, **sent, **more}


LIMIT = {"in": "query", "name": "limit", "schema": {"type": "integer", "maximum": 50, "default": 4}}
API = {
    "openapi": "3.0.3",
    "paths": {
        "/books": {
            "get": operation("listBooks", {"type": "array", "items": BOOK}, parameters=[LIMIT]),
            "post": operation("addBook", BOOK, BOOK, "201", summary="Put a book on the shelf"),
        },
        "/books/{bookId}": {
            "parameters": [{"in": "path", "name": "bookId", "schema": {"type": "integer"}}],
            "get": operation("readBook", BOOK),
            "patch": operation("editBook", BOOK, BOOK | {"required": []}),
            "delete": operation("dropBook", status="204"),
        },
        "/books/{bookId}/cover": {"get": operation("readCover", {"type": "string"})},
        "/books/count": {"get": operation("countBooks", {"type": "integer"})},
        "/books/{bookId}/dust": {"post": operation("dustBook", status="204")},
        "/books/{bookId}/notes": {"get": operation("listNotes", PAGE), "post": operation("addNote", NOTE, NOTE, "201")},
        "/books/{bookId}/notes/{noteId}": {"get": operation("readNote", NOTE)},
        "/shelves/{name}": {"get": operation("readShelf", {"type": "object"})},
    },
}


def book(key, title, pages, cover="soft"):
    return {"id": key, "title": title, "pages": pages, "cover": cover, "loans": 0, "isbn": "1-2", "tags": []}


def add(made):
    return call(
        "POST /api/books", made, sent={name: made[name] for name in ("title", "pages", "cover", "isbn")}, status=201
    )


BOOKS = [book(1, "Salt", 90), book(2, "Tide", 120, "hard")]
SUCCESSES = [
    call("GET /api/books", BOOKS),
    call("GET /api/books/1", BOOKS[0]),
    call("GET /api/books/newest", BOOKS[1]),
    add(book(3, "Reef", 40, "hard")),
    add(book(4, "Kelp", 55)),
    call("GET /api/shelves/top", {"height": 30}),
    call("GET /api/hours", {"open": "nine"}),
]
ERRORS = [
    call("GET /api/books/9", {"message": "No book 9"}, status=404),
    call("POST /api/books", {"field": "title", "message": "title is missing"}, sent={"pages": 3}, status=422),
]


def files(folder, calls, schema=API):
    (folder / "api.json").write_text(schema if type(schema) is str else json.dumps(schema))
    return write_har(folder / "capture.har", calls), folder / "api.json"


def learned(folder, calls, schema=API, **options):
    capture, path = files(folder, calls, schema)
    return truetwin.learn(capture, schema=path, **options)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return files(tmp_path_factory.mktemp("shop"), SUCCESSES + ERRORS)


@pytest.fixture(scope="module")
def twin(shop):
    return truetwin.learn(shop[0], schema=shop[1])


def test_tools_take_the_schema_s_routes_names_and_words(twin):
    tools = {tool.name: tool for tool in twin.tools}
    assert tools["add_book"].description.startswith("Put a book on the shelf. The answer has `id`")
    assert tools["read_shelf"].description.endswith("Calls `GET /api/shelves/{name}`.")
    body = tools["add_book"].schema["properties"]["body"]
    assert (body["required"], {"id", "loans"} & body["properties"].keys()) == (["title", "pages"], set())
    assert body["properties"]["title"] == {"type": "string", "maxLength": 20, "description": "As on the cover."}
    assert body["properties"]["cover"]["enum"] == ["soft", "hard", "none"]


def test_a_word_that_stands_where_keys_do_keeps_its_own_route(twin):
    assert twin.episode().request("GET", "/api/books/newest").body["title"] == "Tide"


@rows(
    ("sent", "field", "message"),
    a_missing_member=({"title": "Eel"}, "pages", "pages is missing"),
    a_type=({"title": "Eel", "pages": "many"}, "pages", "pages must be of type integer"),
    a_bound=({"title": "Eel", "pages": 0}, "pages", "pages must be at least 1"),
    a_length=({"title": "e" * 21, "pages": 1}, "title", "title must have at most 20 characters"),
    an_enum=({"title": "Eel", "pages": 1, "cover": "gold"}, "cover", "cover must be one of soft, hard, none"),
    a_multiple=({"title": "Eel", "pages": 1, "weight": 0.3}, "weight", "weight must be a multiple of 0.5"),
    a_format=({"title": "Eel", "pages": 1, "printed": "soon"}, "printed", "printed must be a date"),
    an_item=({"title": "Eel", "pages": 1, "tags": ["a", "longer"]}, "tags", "tags must have at most 5 characters"),
)
def test_a_violation_gets_the_application_s_own_kind_of_error(twin, sent, field, message):
    episode = twin.episode()
    result = episode.call("add_book", {"body": sent})
    assert (result.status, result.body, result.is_guess) == (422, {"field": field, "message": message}, True)
    assert not episode.changes()


@rows(
    "sent",
    on_the_bounds={"title": "e" * 20, "pages": 1},
    a_loose_date={"title": "Eel", "pages": 1, "printed": "2026-01-05 09:00", "weight": 1.5},
    a_choice_that_no_call_made={"title": "Eel", "pages": 1, "cover": "none"},
    a_rule_that_the_traffic_breaks={"title": "Eel", "pages": 1, "isbn": "x-y"},
)
def test_a_near_miss_succeeds(twin, sent):
    assert twin.episode().call("add_book", {"body": sent}).status == 201


@rows(("limit", "status"), within=(50, 200), beyond=(51, 422), a_word=("some", 422))
def test_a_query_is_judged_by_what_it_spells(twin, limit, status):
    assert twin.episode().call("list_books", {"limit": limit}).status == status


def too_few(place, least, given):
    return {"at": place, "message": f"Give {least} or more", "least": least, "given": given}


def test_a_recorded_error_takes_the_bound_and_the_place_of_the_rule_that_is_broken(tmp_path):
    api = copy.deepcopy(API)
    api["paths"]["/books"]["get"]["parameters"][0]["schema"]["minimum"] = 2
    refused = call("POST /api/books", too_few(["body", "pages"], 1, 0), sent={"title": "Eel", "pages": 0}, status=422)
    episode = learned(tmp_path, [*SUCCESSES, refused], api).episode()

    def answer(weight):
        return episode.call("add_book", {"body": {"title": "Eel", "pages": 1, "weight": weight}}).body

    assert answer(-3) == too_few(["body", "weight"], 0, -3)
    assert answer(0.3)["message"] == "weight must be a multiple of 0.5"
    assert episode.call("list_books", {"limit": 1}).body == too_few(["query", "limit"], 2, "1")


@rows(
    ("recorded", "status", "is_guess"),
    with_no_such_call=([], 404, True),
    where_one_named_nothing=([call("GET /api/books/x1", {"message": "No book x1"}, status=404)], 404, False),
    where_one_was_invalid=([call("GET /api/books/x1", {"message": "bookId is no number"}, status=400)], 400, True),
)
def test_a_key_of_the_wrong_type_is_answered_as_the_traffic_shows(tmp_path, recorded, status, is_guess):
    episode = learned(tmp_path, SUCCESSES + ERRORS + recorded).episode()
    wrong, unknown = (episode.call("read_book", {"bookId": key}) for key in ("abc", 77))
    assert (wrong.status, wrong.is_guess) == (status, is_guess)
    assert (unknown.status, unknown.body) == (404, {"message": "No book 77"})


def test_an_unrecorded_put_resets_to_defaults_and_needs_what_it_refers_to(tmp_path):
    members = {"id": ID, "book_id": {"type": "integer"}, "reader": {"type": "string"}}
    loan = {"type": "object", "properties": members | {"days": {"type": "integer", "default": 14}}}
    put = operation("putLoan", loan, loan)
    put["responses"] |= operation("", {"type": "object"}, status="400")["responses"]
    paths = {"/loans": {"post": operation("addLoan", loan, loan)}, "/loans/{id}": {"put": put}}
    loans = [{"id": 50 + key, "book_id": key, "reader": name, "days": 7} for key, name in ((1, "Ada"), (2, "Bo"))]
    calls = [call("GET /api/loans", loans), *SUCCESSES]
    episode = learned(tmp_path, calls, API | {"paths": API["paths"] | paths}).episode()
    refused, done = (episode.call("put_loan", {"id": 51, "body": {"book_id": key}}) for key in (99, 2))
    assert (refused.status, refused.body) == (400, {"message": "book_id names nothing"})
    assert done.body == {"id": 51, "book_id": 2, "reader": "Ada", "days": 14}


def test_past_the_limit_on_nested_rules_a_violation_is_only_a_guess(tmp_path):
    sizes = {"type": "object", "properties": {f"s{number}": {"minimum": 1} for number in range(51)}}
    api = copy.deepcopy(API)
    api["paths"]["/books/{bookId}/dust"]["post"] = operation("dustBook", None, {"properties": {"sizes": sizes}}, "204")
    episode = learned(tmp_path, SUCCESSES + ERRORS, api).episode()
    last, beyond = (episode.call("dust_book", {"bookId": 1, "body": {"sizes": {name: 0}}}) for name in ("s49", "s50"))
    assert (last.status, beyond.status, beyond.is_guess) == (422, 204, True)


def test_defaults_apply_and_a_read_only_member_is_passed_over(twin):
    episode = twin.episode()
    made = [episode.call("add_book", {"body": {"title": title, "pages": 1, "loans": 7}}).body for title in "ABC"]
    assert (made[0]["cover"], made[0]["loans"]) == ("none", 0)
    assert len(episode.call("list_books").body) == 4


def test_with_no_recorded_error_the_declared_one_answers_or_else_the_success_is_a_guess(tmp_path):
    sent = {"body": {"title": "Eel", "pages": 0, "cover": "soft", "isbn": "1-2"}}
    result = learned(tmp_path, SUCCESSES).episode().call("add_book", sent)
    assert (result.status, result.is_guess) == (201, True)
    api, error = copy.deepcopy(API), {"type": "object", "properties": {"detail": {"type": "string"}}}
    api["paths"]["/books"]["post"]["responses"] |= operation("", error, status="400")["responses"]
    result = learned(tmp_path, SUCCESSES, api).episode().call("add_book", sent)
    assert (result.status, result.body) == (400, {"detail": "pages must be at least 1"})


def test_an_operation_that_only_the_schema_has_acts_as_its_form_says_and_is_a_guess(twin):
    episode = pickle.loads(pickle.dumps(twin)).episode()
    note = {"id": 1, "text": "Damp", "pinned": True}
    dialogue = [
        ("edit_book", {"bookId": 1, "body": {"pages": 91}}, 200, book(1, "Salt", 91)),
        (
            "edit_book",
            {"bookId": 1, "body": {"pages": 0}},
            422,
            {"field": "pages", "message": "pages must be at least 1"},
        ),
        ("dust_book", {"bookId": 1}, 204, None),
        ("read_cover", {"bookId": 2}, 200, "hard"),
        ("count_books", {}, 200, 2),
        ("add_note", {"bookId": 1, "body": {"text": "Damp"}}, 201, note),
        ("add_note", {"bookId": 1, "body": {}}, 422, {"field": "text", "message": "text is missing"}),
        ("list_notes", {"bookId": 1}, 200, {"results": [note], "count": 1}),
        ("list_notes", {"bookId": 2}, 200, {"results": [], "count": 0}),
        ("read_note", {"bookId": 1, "noteId": 1}, 200, note),
        ("read_note", {"bookId": 2, "noteId": 1}, 404, {"message": "No note 1"}),
        ("drop_book", {"bookId": 2}, 204, None),
        ("dust_book", {"bookId": 2}, 404, {"message": "No book 2"}),
    ]
    for tool, arguments, status, body in dialogue:
        result = episode.call(tool, arguments)
        assert (tool, result.status, result.body, result.is_guess) == (tool, status, body, True)


def test_a_conservative_twin_refuses_what_only_the_schema_says(shop):
    episode = truetwin.learn(shop[0], schema=shop[1], conservative=True).episode()
    assert episode.call("drop_book", {"bookId": 2}).refusal
    assert episode.call("read_book", {"bookId": 2}).status == 200


def test_inspect_gives_the_schema_s_coverage_and_what_the_traffic_contradicts(shop):
    (shop[0].parent / "truetwin.toml").write_text('schema = "api.json"\n')
    arguments = ["inspect", "capture.har", "--view", "coverage"]
    text = forked(arguments, shop[0].parent).stdout
    assert "api.json: the capture reaches 4 of its 12 operations" in text
    assert "not declared: get_hours" in text
    assert "add_book: body.isbn must match ^[0-9]+$, but a call that breaks this succeeded  # record 3" in text
    assert "list_books: answer[].isbn breaks its `pattern`" in text
    assert "errors for rules of the schema: 422 range limit" in text.replace("422 type limit, ", "")
    assert forked(["inspect", "capture.har", "--schema", "api.json"], shop[0].parent).stdout == text
    assert "api.json" not in forked([*arguments, "--schema", "none"], shop[0].parent).stdout


def test_the_schema_of_another_application_is_refused(tmp_path):
    with pytest.raises(truetwin.InputError, match="declares none of the capture's routes"):
        learned(tmp_path, [call("GET /cars", [{"id": 1}])])


def test_a_schema_is_never_fetched(shop):
    with pytest.raises(truetwin.InputError, match="is a URL, and none is fetched"):
        truetwin.learn(shop[0], schema="http://127.0.0.1/openapi.json")


def test_a_verdict_is_bound_to_what_the_schema_taught(tmp_path):
    capture, schema = files(tmp_path, SUCCESSES + ERRORS)
    probe = write_har(tmp_path / "probe.har", [call("GET /api/books/2", BOOKS[1]), call("GET /api/books/count", 2)])
    verdict = tmp_path / "verdict.json"
    assert truetwin.judge(capture, probe, schema=schema, min_kill=0, output=verdict).verified
    truetwin.learn(capture, schema=schema, output=tmp_path / "twin.json")
    build(tmp_path / "twin.json", tmp_path / "from-twin", verdict=verdict)
    build(capture, tmp_path / "from-capture", schema=schema, verdict=verdict)
    schema.write_text(json.dumps(API).replace("50", "60"))
    for other in None, schema:
        with pytest.raises(CheckError, match="is stale"):
            build(capture, tmp_path / "refused", schema=other, verdict=verdict)


def test_a_schema_loses_the_capture_s_secrets(tmp_path):
    api = json.dumps(API).replace("As on the cover", "Try correct-horse-77 or Marguerite")
    login = call("POST /api/login", {"ok": True}, sent={"password": "correct-horse-77"})
    shown = repr(learned(tmp_path, [*SUCCESSES, login], api, sensitive_values=["Marguerite"]).tools)
    assert "correct-horse" not in shown and "Marguerite" not in shown


MORE = """
extend type Query { team(id: Int!): Team  issueByTitle(title: String!): Issue  weather: String }
extend type Mutation { createTeam(name: String!): Team  deleteTeam(teamId: Int!): Boolean }
extend type Team { openIssues: [Issue!]!  issuesByTeam: IssueConnection! }
"""


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return learned(tmp_path_factory.mktemp("graph"), tracker.capture(), tracker.SDL + MORE)


def ask(episode, query, **variables):
    return episode.request("POST", "/graphql", {"query": query, "variables": variables})


def test_a_root_field_that_only_the_schema_has_is_served_as_a_guess(graph):
    episode = graph.episode()
    dialogue = {
        '{ issueByTitle(title: "Buy coal") { id } }': {"issueByTitle": {"id": 14}},
        "{ team(id: 2) { name issuesByTeam { totalCount } } }": {
            "team": {"name": "Foundry", "issuesByTeam": {"totalCount": 2}}
        },
        'mutation { createTeam(name: "Mint") { id name } }': {"createTeam": {"id": 3, "name": "Mint"}},
        "mutation { deleteTeam(teamId: 3) }": {"deleteTeam": True},
        "{ team(id: 3) { name } }": {"team": None},
    }
    for query, data in dialogue.items():
        result = ask(episode, query)
        assert (result.body, result.is_guess) == ({"data": data}, True)
    assert episode.call("team", {"body": {"id": 1}}).body["data"]["team"]["name"] == "Harbour"
    assert ask(episode, "{ weather }").refusal
    assert ask(episode, "{ team(id: 1) { openIssues { id } } }").refusal


def test_a_graphql_schema_judges_documents_and_variables(graph):
    episode = graph.episode()
    assert ask(episode, "{ issues(colour: 1) { totalCount } }").status == 400
    [error] = ask(episode, tracker.CREATE, input={"size": 1}).body["errors"]
    assert (
        error["message"]
        == 'Variable "$input" got invalid value { size: 1 }; Field "size" is not defined by type "IssueInput".'
    )
    assert not episode.changes()


def test_an_introspection_in_the_capture_is_its_schema(tmp_path):
    live = tracker.Tracker()
    live(graphql.get_introspection_query())
    twin = truetwin.learn(write_har(tmp_path / "capture.har", live.entries + tracker.capture()))
    query = '{ __type(name: "IssueInput") { inputFields { name } } }'
    assert ask(twin.episode(), query).body == live(query)


def test_a_graphql_schema_that_the_traffic_contradicts_judges_nothing(tmp_path):
    capture, path = files(tmp_path, tracker.capture(), tracker.SDL.replace("points: Int!", ""))
    assert (
        ask(truetwin.learn(capture, schema=path).episode(), "{ issue(id: 12) { points } }").body["data"]["issue"][
            "points"
        ]
        == 8
    )
    assert (
        "Cannot query field 'points'"
        in forked(["inspect", capture.name, "--view", "coverage", "--schema", path.name], tmp_path).stdout
    )


def test_a_twin_s_file_and_a_bundle_hold_what_the_schema_taught(shop, twin, tmp_path):
    capture, schema = files(tmp_path, SUCCESSES + ERRORS)
    truetwin.learn(capture, schema=schema, output=tmp_path / "twin.json")
    build(capture, tmp_path / "bundle", schema=schema)
    schema.write_text(json.dumps(API).replace("50", "60"))
    for path in tmp_path / "twin.json", next((tmp_path / "bundle").rglob("twin.json")):
        loaded = truetwin.load(path, schema=shop[1])
        assert loaded.tools == twin.tools
        assert loaded.episode().call("list_books", {"limit": 51}).status == 422
        with pytest.raises(truetwin.InputError, match="was learned without the schema"):
            truetwin.load(path, schema=schema)


@rows("more, pages", closed=({}, 120), open=({"additionalProperties": True}, 7))
def test_a_member_that_the_schema_does_not_offer_is_passed_over(tmp_path, more, pages):
    api, body = copy.deepcopy(API), {"type": "object", "properties": {"title": {"type": "string"}}} | more
    api["paths"]["/books/{bookId}"]["patch"] = operation("editBook", BOOK, body)
    edit = call("PATCH /api/books/1", book(1, "Brine", 90), sent={"title": "Brine"})
    episode = learned(tmp_path, [*SUCCESSES, edit], api).episode()
    assert episode.request("PATCH", "/api/books/2", {"pages": 7}).body["pages"] == pages
