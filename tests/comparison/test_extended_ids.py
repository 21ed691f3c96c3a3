"""Ids under the extended rules, as applications of many styles answer. Each row is a rule and its near miss."""

import pytest

from tests.recordings import Text, call, differences
from tests.twins import FAULTY, LIVE, TWIN, found_against, row

LARGE = "x" * (256 * 1024)


def library(s, *calls):
    """Authors 1 and 2 are renamed 4 and 5. Books 1 and 2 are renamed 7 and 8."""
    return [
        call("GET /authors/", [{"id": s.n(1), "name": "Ann"}, {"id": s.n(2), "name": "Bob"}]),
        call("GET /books/", [{"id": book(s, 1), "title": "Dune"}, {"id": book(s, 2), "title": "Emma"}]),
        *calls,
    ]


def book(s, key):
    return key + 2 * s.shift


def dune(s, **members):
    return call(f"GET /books/{book(s, 1)}/", {"id": book(s, 1), "title": "Dune", **members})


def resource(kind, key, name=None, **relationships):
    attributes = {"attributes": {"name": name}} if name else {}
    related = {"relationships": {it: {"data": data} for it, data in relationships.items()}} if relationships else {}
    return {"type": kind, "id": str(key), **attributes, **related}


def json_api(s, *calls):
    return [
        call("GET /people", {"data": [resource("people", s.n(1), "Ann"), resource("people", s.n(2), "Bob")]}),
        call("GET /tags", {"data": [resource("tags", book(s, 1), "new"), resource("tags", book(s, 2), "old")]}),
        *calls,
    ]


def graphql(data):
    return call("POST /graphql", {"data": data}, sent={"query": "{ " + " ".join(data) + " }"})


def records(s, *calls):
    users = [{"id": s.key(name), "collectionId": s.key("users"), "name": name} for name in ("Ann", "Bob")]
    return [call("GET /api/collections/users/records", {"page": 1, "items": users}), *calls]


TYPES = [
    row("overlapping integers do not collide", "/author_id", lambda s: library(s, dune(s, author_id=s.fault(s.n(1), book(s, 1))))),
    row("an embedded object is of its own type", "/author/id", lambda s: library(s,
        dune(s, author={"id": s.fault(s.n(1), s.n(2)), "name": "Ann"}))),
    row("and under a role's name", "/editor/id", lambda s: library(s, dune(s, editor={"id": s.fault(s.n(1), 40), "name": "Ann"}))),
    row("a count that equals an id stays", "/count", lambda s: library(s, dune(s, count=s.fault(1, book(s, 1))))),
    row("so does a count under a type's plural", "/authors", lambda s: library(s, dune(s, authors=s.fault(1, s.n(1))))),
    row("and a number", "/number", lambda s: library(s, dune(s, number=s.fault(1, book(s, 1))))),
    row("and a count that ends in a type's name", "/copies_per_author", lambda s: library(s, dune(s, copies_per_author=s.fault(1, s.n(1))))),
    row("an error's own id is free, unless it is a code", "/id", lambda s: library(s,
        call("GET /books/99/", {"id": s.uuid("a")}, status=404), call("GET /books/98/", {"id": s.fault(4, 5)}, status=404))),
    row("a response's own id is the one that was sent", "/result/id", lambda s: [
        call("POST /rpc/user.get", {"id": s.pick(1, 9), "result": {"id": s.n(1), "name": "Ann"}}, sent={"jsonrpc": "2.0", "id": s.pick(1, 9)}),
        call("POST /rpc/user.get", {"id": 2, "result": {"id": s.fault(s.n(1), 9), "name": "Ann"}}, sent={"jsonrpc": "2.0", "id": 2})]),
    row("a created entity's id is new", "/id", lambda s: library(s,
        call("POST /books/", {"id": s.fault(book(s, 3), book(s, 1)), "title": "Ulysses"}, status=201))),
    row("pk is an id", "/0/pk", lambda s: [call("POST /notes/", {"pk": s.n(1), "text": "a"}, status=201),
        call("GET /notes/", [{"pk": s.fault(s.n(1), 9), "text": "a"}])]),
    row("an id named for its collection", "/0/film_id", lambda s: [call("POST /films", [{"film_id": s.n(1), "title": "Up"}], status=201),
        call("GET /roles", [{"film_id": s.fault(s.n(1), 9), "part": "Carl"}])]),
    row("RPC paths name the type", "/id", lambda s: [call("POST /api/createUser", {"id": s.n(1), "name": "Ann"}),
        call("POST /api/createTeam", {"id": book(s, 1), "name": "Red"}), call("POST /api/getUser", {"id": s.fault(s.n(1), 9), "name": "Ann"})]),
    row("a versioned prefix is no type", "/id", lambda s: [call("POST /v1/users", {"id": s.n(1), "name": "Ann"}),
        call("GET /v1/me", {"id": s.fault(s.n(1), 9), "name": "Ann"})]),
    row("an irregular plural", "/status", lambda s: [call("GET /statuses", [{"id": s.n(1), "name": "open"}, {"id": s.n(2), "name": "shut"}]),
        call("GET /tasks", [{"id": 1, "title": "a"}]), call("GET /tasks/1", {"id": 1, "status": s.fault(s.n(1), s.n(2))})]),
    row("JSON:API relationships name their type", "/data/relationships/author/data/id", lambda s: json_api(s,
        call("GET /articles/1", {"data": resource("articles", 1, "Hi", author=resource("people", s.fault(s.n(1), s.n(2))))}))),
    row("JSON:API includes mix types", "/included/1/id", lambda s: json_api(s, call("GET /articles/1", {"data": resource("articles", 1, "Hi"),
        "included": [resource("people", s.n(1), "Ann"), resource("tags", s.fault(book(s, 1), 40), "new")]}))),
    row("JSON:API linkage keeps its order", "/data/relationships/labels/data", lambda s: json_api(s, call("GET /articles/1",
        {"data": resource("articles", 1, "Hi", labels=[resource("tags", book(s, it)) for it in s.fault((1, 2), (2, 1))])}))),
    row("a type that is only a kind does not split a collection", "/id", lambda s: [
        call("POST /pets", {"id": s.n(1), "type": "cat"}, status=201), call(f"PUT /pets/{s.n(1)}", {"id": s.fault(s.n(1), 9), "type": "dog"})]),
    row("Strapi's envelopes", "/data/attributes/author/data/id", lambda s: library(s, call(f"GET /books/{book(s, 1)}", {"data": {"id": book(s, 1),
        "attributes": {"title": "Dune", "author": {"data": {"id": s.fault(s.n(1), s.n(2)), "attributes": {"name": "Ann"}}}}}}))),
    row("a name inside attributes shows the type", "/data/attributes/editor/data/id", lambda s: [
        call("GET /api/users", {"data": [{"id": s.n(1), "attributes": {"name": "Ann"}}]}),
        call("GET /api/home", {"data": {"id": 1, "attributes": {"editor": {"data": {"id": s.fault(s.n(1), 9), "attributes": {"name": "Ann"}}}}}})]),
    row("GraphQL fields name their type", "/data/book/author/id", lambda s: [
        graphql({"authors": [{"id": str(s.n(1)), "name": "Ann"}], "books": [{"id": str(book(s, 1)), "title": "Dune"}]}),
        graphql({"book": {"id": str(book(s, 1)), "author": {"id": str(s.fault(s.n(1), 9))}}})]),
    row("and so do its mutations", "/data/book/id", lambda s: [graphql({"createBook": {"id": str(s.n(1))}}),
        graphql({"book": {"id": str(s.fault(s.n(1), 9))}})]),
    row("and __typename", "/data/viewer/id", lambda s: [graphql({"users": {"edges": [{"node": {"__typename": "User", "id": s.n(1)}}]}}),
        graphql({"viewer": {"__typename": "User", "id": s.fault(s.n(1), 9)}})]),
    row("CouchDB's id comes back as _id", "/_id", lambda s: [call("POST /db", {"ok": True, "id": s.key("a", 32)}, status=201),
        call(f"GET /db/{s.key('a', 32)}", {"_id": s.fault(s.key("a", 32), s.key("b", 32))})]),
    row("a list of _ids teaches them", "/docs/0/_id", lambda s: [call("POST /db/_find", {"docs": [{"_id": s.key(it), "n": it} for it in "ab"]}),
        call("POST /db/_find", {"docs": [{"_id": s.key(s.fault("b", "a")), "n": "b"}]})]),
    row("an id that the client chose stays", "/id", lambda s: [call("PUT /db/readme", {"ok": True, "id": s.fault("readme", "other")}, status=201)]),
    row("also when it is sent in a body", "/id", lambda s: [call("POST /skus", {"id": s.fault("gold", "sku_1")}, sent={"id": "gold"}, status=201)]),
    row("an entity has the id that it was asked by", "/id", lambda s: [call(f"GET /pets/{s.n(1)}", {"id": s.fault(s.n(1), 9), "name": "Rex"})]),
    row("a prefixed id is new each time", "/id", lambda s: [call("POST /v1/customers", {"id": "cus_" + s.key("a")}),
        call("POST /v1/customers", {"id": s.fault("cus_" + s.key("b"), "cus_" + s.key("a"))})]),
]  # fmt: skip

REFERENCES = [
    row("a plain name", "/author", lambda s: library(s, dune(s, author=s.fault(s.n(1), s.n(2))))),
    row("a plain name that was left untranslated", "/author", lambda s: library(s, dune(s, author=s.n(2)), dune(s, author=s.fault(s.n(1), 1)))),
    row("a compound name", "/favouriteBook", lambda s: library(s, call("GET /me", {"favouriteBook": s.fault(book(s, 2), book(s, 1))}))),
    row("a list", "/books/1", lambda s: library(s, call("GET /me", {"books": [book(s, 1), s.fault(book(s, 2), 40)]}))),
    row("a role that the client sent", "/reviewer", lambda s: library(s,
        call("POST /reviews/", {"id": 1, "reviewer": s.fault(s.n(1), s.n(2))}, sent={"reviewer": s.n(1)}, status=201))),
    row("a role with _id that the client sent", "/editor_id", lambda s: library(s,
        call("POST /reviews/", {"id": 1, "editor_id": s.fault(s.n(1), s.n(2))}, sent={"editor_id": s.n(1)}, status=201))),
    row("a role with _id that holds a known entity", "/editor_id", lambda s: library(s, dune(s, editor_id=s.n(1)), dune(s, editor_id=s.n(2)),
        dune(s, editor_id=s.fault(s.n(1), s.n(2))))),
    row("a reference before its entity", "/0/id", lambda s: [dune(s, author=s.fault(s.n(1), s.n(2))),
        call("GET /authors/", [{"id": s.n(1), "initials": "AB"}, {"id": s.n(2), "initials": "CD"}])]),
    row("a string under any name", "/lead", lambda s: records(s, call("GET /team", {"lead": s.key(s.fault("Ann", "Bob"))}))),
    row("a list of strings", "/crew", lambda s: records(s, call("GET /team", {"crew": [s.key(it) for it in s.fault(("Ann", "Bob"), ("Bob", "Ann"))]}))),
    row("a UUID that is nobody's id", "/checksum", lambda s: [call("GET /files/1", {"id": 1, "checksum": s.fault(TWIN.uuid("a"), s.uuid("b"))})]),
    row("ids as keys", "/stock/1", lambda s: library(s, call("GET /totals", {"stock": {book(s, 1): s.fault(5, 6), book(s, 2): 6}}))),
    row("string ids as keys", f"/{LIVE.key('Ann')}", lambda s: records(s, call("GET /votes", {s.key("Ann"): s.fault(1, 2)}))),
    row("keys that are not ids", "/stars/1", lambda s: library(s, dune(s, stars=s.fault({1: 10, 2: 20}, {2: 10, 3: 20})))),
    row("the value of a pair", "/meta/0/value", lambda s: library(s, dune(s, meta=[{"key": "author_id", "value": str(s.fault(s.n(1), s.n(2)))}]))),
    row("a pair about something else", "/meta/0/value", lambda s: library(s, dune(s, meta=[{"key": "edition", "value": s.fault(1, s.n(1))}]))),
]  # fmt: skip

TEXT = [
    row("a link to itself", "/url", lambda s: library(s, dune(s, url=f"{s.origin}/books/{s.fault(book(s, 1), book(s, 2))}/"))),
    row("a link to another type", "/author", lambda s: library(s, dune(s, author=f"{s.origin}/authors/{s.fault(s.n(1), book(s, 1))}/"))),
    row("a link that was left untranslated", "/url", lambda s: library(s, dune(s, url=f"/books/{book(s, 1)}/"),
        dune(s, url=f"/books/{s.fault(book(s, 1), 1)}/"))),
    row("even the first time", "/url", lambda s: library(s, dune(s, url=f"/books/{s.fault(book(s, 1), 1)}/"))),
    row("a link to an issue's number", "/url", lambda s: [call("GET /issues", [{"id": s.n(1), "number": 1, "title": "a"}]),
        call("GET /issues/1", {"id": s.n(1), "number": 1, "url": f"/issues/{s.fault(1, 2)}"})]),
    row("a link that comes before the id", "/results/0/url", lambda s: [
        call("GET /books/", {"results": [{"url": f"{s.origin}/books/{s.fault(s.n(1), 9)}/", "id": s.n(1), "title": "Dune"}]})]),
    row("a link in place of an id", "/author", lambda s: [
        call("GET /authors/", [{"url": f"{s.origin}/authors/{s.n(key)}/", "name": name} for key, name in ((1, "Ann"), (2, "Bob"))]),
        call(f"GET /authors/{s.n(1)}/", {"url": f"{s.origin}/authors/{s.n(1)}/", "name": "Ann"}),
        call("GET /prize/", {"author": f"{s.origin}/authors/{s.fault(s.n(1), s.n(2))}/"})]),
    row("a list of links", "/books/0", lambda s: library(s,
        call("GET /me", {"books": [f"{s.origin}/books/{book(s, it)}/" for it in s.fault((1, 2), (2, 1))]}))),
    row("links whose ids overlap", "/crew/1", lambda s: [call("GET /authors", [{"id": s.n(it), "name": str(it)} for it in (1, 4)]),
        call("GET /team", {"crew": [f"/authors/{it}" for it in (s.n(1), s.fault(s.n(4), 40))]})]),
    row("a page number in a link", "/next", lambda s: library(s, call("GET /books/", {"next": f"{s.origin}/books/?page={s.fault(2, book(s, 2))}"}))),
    row("a filter in a link", "/next", lambda s: library(s, call("GET /books/", {"next": f"/books/?author={s.fault(s.n(1), s.n(2))}&page=2"}))),
    row("a page that equals the filter", "/next", lambda s: library(s,
        call(f"GET /books/?author={s.n(2)}", {"next": f"/books/?author={s.n(2)}&page={s.fault(2, s.n(2))}"}))),
    row("a foreign origin", "/url", lambda s: [call("GET /a", {"url": s.fault(s.origin, "http://else.test") + "/a"})]),
    row("a sentence", "/detail", lambda s: library(s, call("GET /a", {"detail": f"Book {s.fault(book(s, 1), book(s, 2))} is on loan"}, status=409))),
    row("a count in a sentence", "/detail", lambda s: library(s, call("GET /a", {"detail": f"Deleted {s.fault(2, book(s, 2))} books"}))),
    row("a count that equals the id asked for", "/detail", lambda s: library(s,
        call(f"DELETE /books/{book(s, 2)}/", {"detail": f"It still has {s.fault(2, book(s, 2))} loans"}, status=409))),
    *(row(f"the id asked for, before '{words}'", "/detail", lambda s, words=words: library(s,
        call(f"PUT /books/{book(s, 2)}/", {"detail": f"Row {s.fault(book(s, 2), book(s, 1))} {words}"}, status=409)))
        for words in ("not changed", "is locked", "was locked", "has loans", "does not match", "exists")),
    row("a database's sentence", "/details", lambda s: library(s,
        call("POST /loans", {"details": f"Key (book_id)=({s.fault(book(s, 1), 40)}) already exists."}, status=409))),
    row("token boundaries", "/note", lambda s: records(s, call("GET /a", {"note": f"by {s.key('Ann')}{s.fault('', 'x')}."}))),
    row("a string id in a sentence that was left untranslated", "/note", lambda s: records(s,
        call("GET /a", {"note": f"by {s.fault(s, LIVE).key('Ann')}."}))),
    row("plain text", "", lambda s: records(s, call("GET /a", Text(f"Removed {s.key(s.fault('Ann', 'Bob'))}"), type="text/plain"))),
]  # fmt: skip

PAIRING = [
    row("by mapped ids", "", lambda s: library(s, call("GET /books/", [{"id": book(s, it)} for it in s.fault((2, 1), (1, 2))]))),
    row("by a nested key", "", lambda s: [call("GET /tags", [{"id": s.n(key), "attributes": {"name": name}}
        for key, name in s.fault([(1, "a"), (2, "b")], [(2, "b"), (1, "a")])])]),
    row("by a composite key", "", lambda s: [call("GET /seats", [{"id": s.key(it), "row": it[0], "seat": it[1]}
        for it in s.fault(["a1", "a2", "b1"], ["a2", "a1", "b1"])])]),
    row("by position", "/1/n", lambda s: [call("GET /hits", [{"id": s.n(1), "n": 1}, {"id": s.n(2), "n": s.fault(1, 2)}])]),
    row("rows of references", "/1/book_id", lambda s: library(s,
        call("GET /credits", [{"author_id": s.n(1), "book_id": book(s, 1)}, {"author_id": s.n(1), "book_id": book(s, s.fault(2, 1))}]))),
    row("references that overlap are no key", "/1/author", lambda s: [
        call("GET /authors", [{"id": s.n(it), "name": str(it)} for it in (1, 4)]),
        call("GET /loans", [{"id": 1, "author": s.n(1)}, {"id": 2, "author": s.fault(s.n(4), 40)}])]),
    row("a lost duplicate", "", lambda s: [call("GET /hits", [{"id": s.n(it), "page": "/"} for it in s.fault((1, 2), (1,))])]),
    row("a duplicate for another", "/1/id", lambda s: [call("GET /hits", [{"id": s.n(it), "page": "/"} for it in s.fault((1, 2), (1, 1))])]),
    row("equal scalars keep their places", "/0", lambda s: [call("GET /a", [s.fault(0, 1), 0])]),
    row("a large body", "/n", lambda s: [call("GET /a", {"id": s.n(1), "text": LARGE, "n": s.fault(1, 2)})]),
]  # fmt: skip

ROWS = [*TYPES, *REFERENCES, *TEXT, *PAIRING]


@pytest.mark.parametrize(("dialogue", "pointer"), ROWS)
def test_a_twin_agrees(diff, dialogue, pointer):
    assert found_against(diff, TWIN, dialogue) == [[]] * len(dialogue(TWIN))


@pytest.mark.parametrize(("dialogue", "pointer"), ROWS)
def test_its_near_miss_differs(diff, dialogue, pointer):
    assert pointer in found_against(diff, FAULTY, dialogue)[-1]


@pytest.mark.parametrize(
    ("lead", "found"), [("k9", []), ("k8", [("value", "/lead")])], ids=["its own id", "no id of its recording"]
)
def test_a_reference_may_come_before_its_entity(diff, lead, found):
    def calls(task, lead, person):
        return [call("GET /tasks/1", {"id": task, "lead": lead}), call("GET /people", [{"id": person, "name": "Ada"}])]

    assert differences(diff(calls(1, "k1", "k1"), calls(1, lead, "k9"), rules="extended"))[0] == found


@pytest.mark.parametrize(
    ("name", "other_id", "later", "agreeing"),
    [
        pytest.param("api_key", 8, "b", [True, True], id="issued to a renamed entity"),
        pytest.param("api_key", 8, "c", [True, False], id="and then changed"),
        pytest.param("api_key", 3, "b", [True, True], id="to an entity with the same id"),
        pytest.param("checksum", 8, "b", [False, False], id="a hash"),
    ],
)
def test_a_key_that_was_issued_to_an_entity(diff, name, other_id, later, agreeing):
    keys = {"a": "790915fe9e0ef3b572a13f28", "b": "49489be8e128ad826c07d463", "c": "511b9274374447bc9aac3689"}

    def calls(own_id, *issued):
        return [call("GET /clients", [{"id": own_id, "name": "web", name: keys[it]}]) for it in issued]

    report = diff(calls(3, "a", "a"), calls(other_id, "b", later), rules="extended", keep_secrets=[name])
    assert [it.equal for it in report.probes[0].results] == agreeing


def test_a_reference_by_uid(diff):
    def calls(uid):
        return [call("POST /jobs", {"taskUid": uid}), call(f"GET /tasks/{uid}", {"uid": uid, "state": "done"})]

    assert diff(calls(9), calls(17), rules="extended").summary.agreement == 1


@pytest.mark.parametrize(("later", "agrees"), [([4, 5], True), ([4, 9], False)])
def test_a_list_under_a_bare_id(diff, later, agrees):
    def calls(keys, selected):
        return [call("GET /pets", [{"id": key} for key in keys]), call("GET /pets/search", {"id": selected})]

    report = diff(calls([1, 2], [1, 2]), calls([4, 5], later), rules="extended")
    assert [it.equal for it in report.probes[0].results] == [True, agrees]


@pytest.mark.parametrize("first", ["/books", "/search"])
def test_a_path_with_no_noun_leaves_string_ids_alone(diff, first):
    paths = [first, *{"/books", "/search"} - {first}]
    calls = [call(f"GET {it}", [{"id": 1, "title": "Dune"}]) for it in paths] + [
        call("GET /orders", [{"id": LIVE.uuid("a")}])
    ]
    assert diff(calls, calls, rules="extended").summary.agreement == 1


@pytest.mark.parametrize(("second", "agrees"), [("/авторы", True), ("/книги", False)])
def test_collections_in_another_script_number_apart(diff, second, agrees):
    def calls(one, two):
        return [call("GET /книги", [{"id": one, "t": "a"}]), call(f"GET {second}", [{"id": two, "t": "b"}])]

    assert diff(calls(1, 1), calls(2, 3), rules="extended").probes[0].results[1].equal == agrees
