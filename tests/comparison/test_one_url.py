"""GraphQL, RPC and forms under the extended rules: each row agrees with its twin, and not with its near miss."""

import base64
import json
from urllib.parse import urlencode

import pytest

from tests.recordings import Text, call
from tests.twins import FAULTY, LIVE, TWIN, found_against, row
from truetwin.messages.events import IdsLearned


def b64(text):
    return base64.b64encode(text.encode()).decode()


def graphql(query, data, **variables):
    return call("POST /graphql", {"data": data}, sent={"query": query, "variables": variables})


def rpc_call(method, params, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def rpc(method, params, result, id=1):
    return call("POST /rpc", {"jsonrpc": "2.0", "id": id, "result": result}, sent=rpc_call(method, params, id))


def posted(path, body, media_type):
    entry = call(f"POST {path}", {}, sent=Text(body))
    entry["request"]["postData"]["mimeType"] = media_type
    return entry


def multipart(file, **fields):
    head = '--edge\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
    parts = [f"{head.format(name, '')}{value}\r\n".encode() for name, value in fields.items()]
    body = b"".join([*parts, head.format("cover", '; filename="a"').encode(), file, b"\r\n--edge--\r\n"])
    entry = posted("/covers", "", "multipart/form-data; boundary=edge")
    entry["request"]["postData"] |= (
        {"text": body.decode()} if file.isascii() else {"_base64": base64.b64encode(body).decode()}
    )
    return entry


def book(s, number=1):
    """Books 1 and 2 are renamed 7 and 8, and authors 1 and 2 are renamed 4 and 5."""
    return s.pick(number, number + 6)


def books(s):
    return [{"id": book(s), "title": "Dune"}, {"id": book(s, 2), "title": "Emma"}]


def authors(s):
    return [{"id": s.n(1), "name": "Ann"}, {"id": s.n(2), "name": "Bob"}]


def by_graphql(s):
    return [graphql("{ a: books { id title } b: authors { id name } }", {"a": books(s), "b": authors(s)})]


def by_rpc(s):
    return [rpc("book.list", [], books(s)), rpc("listAuthors", [], authors(s))]


def by_rest(s):
    return [call("GET /books", books(s)), call("GET /authors", authors(s))]


def dashed(method, arguments, answer, tag=1):
    sent = {"method": method, "arguments": arguments, "tag": tag}
    return call("POST /rpc", {"result": "success", "arguments": answer, "tag": tag}, sent=sent)


def by_dashed(s):
    return [dashed("book-get", {}, {"books": books(s)}), dashed("author-get", {}, {"authors": authors(s)})]


def asks(name, opening, request):
    return pytest.param(lambda s: [*opening(s), request(s)], id=name)


REQUESTS = [
    asks("inline, beside a page size", by_graphql, lambda s: graphql(f"{{ book(id: {book(s)}) {{ loans(first: 1, year: 2) {{ id }} }} }}", {})),
    asks("an alias is no type", by_graphql, lambda s: graphql(f"{{ author: book(id: {book(s)}) {{ id }} x: author(id: {s.n(1)}) {{ id }} }}", {})),
    asks("a comment and a text stay", by_graphql, lambda s: graphql(f'# book(id: 1\n{{ book(id: "{book(s)}", note: """id: 1)""") {{ id }} }}', {})),
    asks("a mutation's own verb", by_graphql, lambda s: graphql(f"mutation {{ archiveBook(input: {{id: {book(s)}, authors: 2}}) {{ id }} }}", {})),
    asks("what a field selects by", by_graphql, lambda s: graphql(f"{{ booksByAuthor(id: {s.n(1)}) {{ id }} }}", {})),
    asks("a default, used in a fragment", by_graphql, lambda s: graphql(f"query ($k: Int = {book(s)}) {{ ...F }} fragment F on Query {{ book(id: $k) {{ id }} }}", {})),
    asks("a page size called as an id", by_graphql, lambda s: graphql("query ($bookId: Int) { books(first: $bookId) { id } }", {}, bookId=1)),
    asks("a global id that was never shown", by_graphql, lambda s: graphql("query ($k: ID) { node(id: $k) { id } }", {}, k=b64(f"Book:{book(s)}"))),
    asks("a global id as a URI", by_graphql, lambda s: graphql(f'{{ node(id: "gid://shop/Author/{s.n(2)}") {{ id }} }}', {})),
    asks("an offset in a cursor stays", by_graphql, lambda s: graphql(f'{{ books(after: "{b64("arrayconnection:1")}") {{ id }} }}', {})),
    asks("by GET", by_graphql,
        lambda s: call("GET /graphql?" + urlencode({"query": f"query($k:Int){{book(id:$k){{id}}author(id:{s.n(1)}){{id}}}}",
            "variables": f'{{"k":{book(s)}}}'}, safe=":,"), {})),
    asks("a document as the body", by_graphql, lambda s: posted("/graphql", f"{{ book(id: {book(s)}) {{ id }} }}", "application/graphql")),
    asks("a GraphQL batch", by_graphql, lambda s: call("POST /graphql", [{}, {}], sent=[
        {"query": f"{{ book(id: {book(s)}) {{ id }} }}"}, {"query": "query ($id: Int) { author(id: $id) { id } }", "variables": {"id": s.n(1)}}])),
    asks("named parameters, and the call's id stays", by_rpc, lambda s: rpc("book.rename", {"id": book(s), "author_id": s.n(1), "limit": 1}, True)),
    asks("the first positional parameter", by_rpc, lambda s: rpc("restockBook", [book(s), 2], True)),
    asks("positional paging stays", by_rpc, lambda s: rpc("book.top", [1, 2], books(s))),
    asks("positional parameters that the answer names", by_rpc, lambda s: rpc("createLoan", [book(s, 2), s.n(1)], {"id": 9, "book_id": book(s, 2), "author_id": s.n(1)})),
    asks("a create's first parameter is no key", by_rpc, lambda s: rpc("createBook", [1], True)),
    asks("a list of keys", by_rpc, lambda s: rpc("deleteAuthors", [[s.n(1), s.n(2)]], True)),
    asks("keys under one word", by_rpc, lambda s: rpc("loan.get", {"bookids": [str(book(s))]}, [])),
    asks("nested conditions", by_rpc, lambda s: rpc("book.search", [[["author_id", "in", [s.n(1)]], ["year", "=", 1]]], [])),
    asks("a bound on a number stays", by_rpc, lambda s: rpc("book.search", [[["copies", ">", 1], ["id", "!=", book(s)]], 0, 2], [])),
    asks("two verbs are no noun", lambda s: [rpc("shop.book.search_read", [[]], books(s))], lambda s: rpc("shop.book.write", [[book(s)], {"copies": 1}], None)),
    asks("keys that a create lists", lambda s: [rpc("book.create", [[{}, {}]], [book(s), book(s, 2)])], lambda s: rpc("book.delete", [[book(s, 2)]], None)),
    asks("keys that a search lists", lambda s: [rpc("book.search", [[]], [book(s)])], lambda s: rpc("loan.search", [[["book", "=", book(s)]]], [])),
    asks("orders on a relation", by_rpc, lambda s: rpc("book.write", [[book(s)], {"authors": [["add", [s.n(1)]], ["remove", [s.n(2)]]]}], None)),
    asks("a noun before its verb", by_dashed, lambda s: dashed("author-set-name", {"ids": [s.n(1)]}, {})),
    asks("a noun before an unknown verb", by_dashed, lambda s: dashed("author-honour", {"ids": [s.n(1)]}, {})),
    asks("a noun after an unknown verb", by_dashed, lambda s: dashed("lend-book", {"ids": [book(s)]}, {})),
    asks("version 1", by_rpc, lambda s: call("POST /rpc", {"id": 1, "result": True, "error": None}, sent={"id": 1, "method": "getAuthor", "params": [s.n(1)]})),
    asks("an RPC batch", by_rpc, lambda s: call("POST /rpc", [], sent=[rpc_call("getBook", [book(s)], 1), rpc_call("getAuthor", [s.n(1)], 2)])),
    asks("a nested form", by_rest,
        lambda s: posted("/loans", f"lines[0][book]={book(s)}&lines[0][quantity]=1&author_ids[]={s.n(2)}", "application/x-www-form-urlencoded")),
    asks("a multipart form", by_rest, lambda s: multipart(b"1", book=book(s), width=1)),
    asks("a multipart form with a binary file", by_rest, lambda s: multipart(b"\xff1", book=book(s), width=1)),
]  # fmt: skip


def replaying(dialogue, asked):
    """An environment that gives the dialogue's answers in order, and notes what it is asked."""
    answers = (json.loads(entry["response"]["content"]["text"]) for entry in dialogue)

    def answer(request):
        asked.append((request.target, request.body.content))
        return next(answers)

    return answer


@pytest.mark.parametrize("dialogue", REQUESTS)
def test_the_environment_is_asked_in_its_own_terms(compare, dialogue):
    capture, asked, wanted = TWIN.record(dialogue), [], []
    compare(capture, LIVE.record(dialogue), environment=replaying(capture, asked))
    compare(capture, capture, environment=replaying(capture, wanted))
    assert asked == wanted


def wrong_book(s):
    return s.fault(book(s), book(s, 2))


def after(opening, last):
    return lambda s: [*opening(s), last(s)]


def by_global_ids(s):
    shown = [{"id": b64(f"Book:{entity['id']}"), "title": entity["title"]} for entity in books(s)]
    return [graphql("{ books { id title } }", {"books": shown})]


def page(cursor, s):
    return graphql(
        "{ books { edges { cursor node { id } } } }",
        {"books": {"edges": [{"cursor": cursor, "node": {"id": book(s)}}]}},
    )


def batch(s):
    answers = [
        {"jsonrpc": "2.0", "id": s.n(1), "result": {"id": wrong_book(s)}},
        {"jsonrpc": "2.0", "id": s.n(2), "result": {"id": s.n(1)}},
    ]
    return call(
        "POST /rpc",
        s.pick(answers, answers[::-1]),
        sent=[rpc_call("newestBook", [], s.n(1)), rpc_call("newestAuthor", [], s.n(2))],
    )


def target(operation, answer):
    return call("POST /", answer, sent={}, sent_headers={"X-Amz-Target": f"Shop.{operation}"})


ANSWERS = [
    row("an aliased field", "/data/author/id", after(by_graphql, lambda s: graphql("{ author: book { id } }", {"author": {"id": s.fault(book(s), s.n(1))}}))),
    row("an aliased key", "/data/book/k", after(by_graphql, lambda s: graphql("{ book { k: id } }", {"book": {"k": wrong_book(s)}}))),
    row("an aliased reference", "/data/loan/n", after(by_graphql, lambda s: graphql("{ loan { n: bookId } }", {"loan": {"n": s.fault(book(s), 1)}}))),
    row("a count under the alias of an id", "/data/stats/bookId",
        after(by_graphql, lambda s: graphql("{ stats { bookId: count } }", {"stats": {"bookId": s.fault(1, book(s))}}))),
    row("a global id of another type", "/data/book/id", lambda s: [graphql("{ book { id } }", {"book": {"id": b64(f"{s.fault('Book', 'Shelf')}:{s.n(100)}")}})]),
    row("a URI of another type", "/data/book/id", lambda s: [graphql("{ book { id } }", {"book": {"id": f"gid://shop/{s.fault('Book', 'Shelf')}/{book(s)}"}})]),
    row("a plain key beside a global id", "/data/book/databaseId",
        lambda s: [graphql("{ book { id databaseId } }", {"book": {"id": b64(f"Book:{book(s)}"), "databaseId": wrong_book(s)}})]),
    row("a global id beside a plain key", "/data/person/nodeId",
        lambda s: [graphql("{ person { id nodeId } }", {"person": {"id": s.n(1), "nodeId": b64(f'["people",{s.fault(s.n(1), 9)}]')}})]),
    row("a global id that was left as it was", "/data/loan/item",
        after(by_graphql, lambda s: graphql("{ loan { item } }", {"loan": {"item": b64(f"Book:{s.fault(book(s), 1)}")}}))),
    row("a URI that follows a plain key", "/data/loan/item",
        after(by_graphql, lambda s: graphql("{ loan { item } }", {"loan": {"item": f"gid://shop/Book/{wrong_book(s)}"}}))),
    row("a plain key that follows a global id", "/data/loan/bookId", after(by_global_ids, lambda s: graphql("{ loan { bookId } }", {"loan": {"bookId": wrong_book(s)}}))),
    row("a key in a cursor", "/data/books/edges/0/cursor", lambda s: [page(b64(f'["title_asc",["One page",{wrong_book(s)}]]'), s)]),
    row("a global id as a cursor", "/data/books/edges/0/cursor", lambda s: [page(b64(f"Book:{s.fault(book(s), 1)}"), s)]),
    row("an offset in a cursor", "/data/books/edges/0/cursor", lambda s: [page(b64(f"arrayconnection:{s.fault(1, book(s))}"), s)]),
    row("the id of a call is echoed", "/id",
        lambda s: [call("POST /rpc", {"jsonrpc": "2.0", "id": s.fault(s.n(1), 1), "result": True}, sent=rpc_call("ping", [], s.n(1)))]),
    row("the id of a call is no entity's", "/id",
        after(by_rpc, lambda s: call("POST /rpc", {"id": s.fault(1, book(s)), "result": True, "error": None},
            sent={"id": 1, "method": "deleteBook", "params": [book(s)]}))),
    row("a random id of a call", "/id",
        lambda s: [call("POST /rpc", {"jsonrpc": "2.0", "id": s.uuid(s.fault("a", "b")), "result": 1}, sent=rpc_call("ping", [], s.uuid("a")))]),
    row("methods are scopes", "/result/id", after(by_rpc, lambda s: rpc("book.newest", [], {"id": s.fault(book(s), s.n(1))}))),
    row("a header's operations are scopes", "/id",
        lambda s: [target("ListBooks", books(s)), target("ListAuthors", authors(s)), target("PickBook", {"id": s.fault(book(s), s.n(1))})]),
    row("a new key as the result", "/result/id", lambda s: [rpc("book.create", {"title": "Dune"}, book(s)), rpc("book.get", [book(s)], {"id": wrong_book(s)})]),
    row("keys that a search lists", "/result/0", after(by_rpc, lambda s: rpc("book.search", [[]], [wrong_book(s)]))),
    row("the order of such keys", "/result", after(by_rpc, lambda s: rpc("book.search", [[]], s.fault([book(s), book(s, 2)], [book(s, 2), book(s)])))),
    row("such a key that was left as it was", "/result/0", after(by_rpc, lambda s: rpc("book.search", [[]], [s.fault(book(s), 1)]))),
    row("such keys under a path", "/0", after(by_rest, lambda s: call("GET /books/search", [wrong_book(s)]))),
    row("keys that a create lists", "/result/0/id",
        lambda s: [rpc("book.create", [[{}]], [book(s)]), rpc("book.read", [[book(s)], ["id"]], [{"id": wrong_book(s)}])]),
    row("listed counts are no keys", "/result/0", after(by_rpc, lambda s: rpc("book.search_count", [[]], [s.fault(1, book(s))]))),
    row("listed measures are no keys", "/result/0", after(by_rpc, lambda s: rpc("book.histogram", [], [s.fault(1, book(s))]))),
    row("listed numbers that no call uses are no keys", "/result/0", lambda s: [rpc("listYears", [], [s.fault(1965, 1815)])]),
    row("the entity that a call names is the one in its answer", "/arguments/id",
        after(by_dashed, lambda s: dashed("book-rename-cover", {"ids": [book(s)]}, {"id": s.fault(book(s), 9), "cover": "front"}))),
    row("the tag of a call is echoed", "/tag", lambda s: [dashed("ping", {}, {}, s.n(1)) | {"response": dashed("ping", {}, {}, s.fault(s.n(1), 1))["response"]}]),
    row("a key in one word", "/result/0/hostid", lambda s: [rpc("host.get", {}, [{"hostid": str(key), "name": "db"}]) for key in (s.n(1), s.fault(s.n(1), 9))]),
    row("a batch, in any order", "/0/result/id", after(by_rpc, batch)),
    row("a request for another book, inline", "/body/query/id",
        after(by_graphql, lambda s: graphql(f"mutation {{ deleteBook(id: {wrong_book(s)}) }}", {"deleteBook": True}))),
    row("a request for another book, by position", "/body/params/0", after(by_rpc, lambda s: rpc("deleteBook", [wrong_book(s)], True))),
    row("a request for another book, in a form", "/body/book", after(by_rest, lambda s: posted("/loans", f"book={wrong_book(s)}", "application/x-www-form-urlencoded"))),
]  # fmt: skip


@pytest.mark.parametrize(("dialogue", "pointer"), ANSWERS)
def test_a_twin_agrees_and_a_fault_does_not(diff, dialogue, pointer):
    assert not any(found_against(diff, TWIN, dialogue))
    assert found_against(diff, FAULTY, dialogue)[-1] == [pointer]


def test_listed_measures_are_no_keys_though_a_client_sends_them_back(diff):
    def dialogue(s):
        year = s.fault(1965, 1815)
        return [rpc("listYears", [], [year]), rpc("book.search", {"year": year}, [])]

    assert found_against(diff, FAULTY, dialogue)[0] == ["/result/0"]


def test_an_environment_may_spell_its_own_cursors(diff):
    assert found_against(diff, TWIN, lambda s: [page(s.pick(b64("arrayconnection:0"), b64("position=5")), s)]) == [[]]


@pytest.mark.parametrize(
    ("success", "error"),
    [
        ({"ok": True}, {"ok": False}),
        ({"errors": []}, {"errors": [{"message": "Denied"}]}),
        ({"error": ""}, {"error": "denied"}),
    ],
)
def test_an_error_in_a_200_teaches_no_ids_and_no_rule_excuses_it(diff, success, error):
    def answering(outcome, key):
        return [call("POST /api/books.create", outcome | {"book": {"id": key}})]

    def lessons(other):
        events = []
        diff(answering(success, 1), other, on_event=events.append)
        return [lesson for event in events if isinstance(event, IdsLearned) for lesson in event.lessons]

    assert lessons(answering(success, 7))
    assert not lessons(answering(error, 7))
    assert diff(answering(success, 1), answering(error, 1), ignore=[f"/{name}" for name in error]).summary.equal == 0


def test_an_entity_may_have_an_error(diff):
    assert found_against(diff, TWIN, lambda s: [call("GET /jobs/last", {"uid": s.n(1), "error": "full"})]) == [[]]
