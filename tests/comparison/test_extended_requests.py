"""What the environment is asked under the extended rules, when a probe names the live application's entities."""

import json
from urllib.parse import unquote_plus

import pytest

from tests.recordings import NOTHING, Text, call
from tests.twins import FAULTY, LIVE, TWIN, found_against
from truetwin.messages.events import CallTranslated


def opening(s):
    """Author 1 is renamed 4, book 1 is renamed 7, and issue 1 is renamed 4 but keeps its number."""
    page = {"next_cursor": s.key("page"), "last_modified": s.epoch() * 1000, "version": s.n(1)}
    return [
        call("GET /authors", [{"id": s.n(1), "name": "Ann"}, {"id": s.n(2), "name": "Bob"}]),
        call("GET /books", [{"id": s.pick(1, 7), "title": "Dune"}, {"id": s.pick(2, 8), "title": "Emma"}]),
        call("GET /issues", [{"id": s.n(1), "number": 1, "title": "Typo"}]),
        call("GET /users", [{"id": s.key("Cy"), "name": "Cy"}]),
        call("GET /feed", page),
        call("GET /logo", b"\xff", type="image/png", headers={"ETag": f'"{s.key("tag")}"', "Last-Modified": s.mail()}),
    ]


def row(name, request):
    return pytest.param(request, id=name)


def get(target, **headers):
    return call(f"GET {target}", [], sent_headers={name.replace("_", "-"): value for name, value in headers.items()})


def post(path, body=NOTHING):
    return call(f"POST {path}", {}, sent=body)


ROWS = [
    row("a path, by its type", lambda s: get(f"/authors/{s.n(1)}/books/{s.pick(1, 7)}")),
    row("an issue's number stays", lambda s: get("/issues/1/comments")),
    row("an unknown id stays", lambda s: get("/authors/99")),
    row("a plain name", lambda s: get(f"/books?author={s.n(1)}")),
    row("paging stays", lambda s: get("/books?page=1&limit=2&pagination[pageSize]=2&page[number]=1&$top=2")),
    row("another number stays", lambda s: get("/books?year=1&author_count=2")),
    row("a comma list", lambda s: get(f"/books?ids={s.pick('1,2', '7,8')}")),
    row("a comma list of strings", lambda s: get(f"/users?ids={s.key('Cy')},nobody")),
    row("a repeated name", lambda s: get(f"/books?author={s.n(1)}&author={s.n(2)}")),
    row("Django's lookups", lambda s: get(f"/books?author__in={s.n(1)},{s.n(2)}&author__id__exact={s.n(1)}&author__age=1")),
    row("Strapi's brackets", lambda s: get(f"/books?filters[author][id][$eq]={s.n(1)}&filters[id][$in][0]={s.pick(2, 8)}")),
    row("PostgREST's operators", lambda s: get(f"/books?author_id=eq.{s.n(1)}&id=in.({s.pick('1,2', '7,8')})&year=eq.1")),
    row("PostgREST's expressions", lambda s: get(f"/books?or=(author_id.eq.{s.n(1)},year.eq.1)")),
    row("PocketBase's expressions", lambda s: get(f"/books?filter=(owner='{s.key('Cy')}'%26%26year=1)")),
    row("OData's expressions", lambda s: get(f"/books?$filter=authorId eq {s.n(1)} and year eq 1")),
    row("JSON in a query", lambda s: get(f'/books?where={{"author":{s.n(1)},"year":1}}')),
    row("a body", lambda s: post("/loans", {"book": s.pick(1, 7), "authors": [s.n(1)], "days": 1, "books": 2})),
    row("a bulk write's items", lambda s: post("/books", {"items": [s.pick(1, 7)], "value": 1})),
    row("a path with a suffix", lambda s: get(f"/authors/{s.n(1)}.json")),
    row("GraphQL arguments", lambda s: post("/graphql",
        {"query": f"{{ bookById(id: {s.pick(1, 7)}) {{ loans(first: 1, where: {{authorId: {{in: [{s.n(2)}]}}}}) {{ id }} }} }}"})),
    row("a GraphQL variable, by its argument", lambda s: post("/graphql", {"query": "query ($k: Int) { author(id: $k) { name } }", "variables": {"k": s.n(1)}})),
    row("an embedded id", lambda s: post("/books", {"author": {"id": s.n(1)}, "edition": {"number": 1}})),
    row("a relation's verbs", lambda s: post("/books", {"author": {"connect": {"id": s.n(1)}}})),
    row("JSON:API linkage", lambda s: post("/loans", {"data": {"relationships": {"item": {"data": {"type": "books", "id": s.pick("1", "7")}}}}})),
    row("a link in a body", lambda s: post("/loans", {"item": f"/books/{s.pick(1, 7)}/", "note": "book 1"})),
    row("ids as keys", lambda s: post("/votes", {s.key("Cy"): 1, "books": {s.pick("1", "7"): 2}, "stars": {"1": 2}})),
    row("the value of a pair", lambda s: post("/search", [{"field": "author_id", "value": s.n(1)}, {"field": "year", "value": 1}])),
    row("GraphQL variables", lambda s: post("/graphql", {"query": "{ a }", "variables": {"bookId": s.pick(1, 7), "first": 1}})),
    row("a cursor", lambda s: get(f"/feed?after={s.key('page')}")),
    row("a clock", lambda s: get(f"/feed?since={s.epoch() * 1000}")),
    row("a short version, under its own name", lambda s: post("/feed", {"version": s.n(1), "weight": 1})),
    row("an entity tag", lambda s: get("/logo", if_none_match=f'"{s.key("tag")}"')),
    row("a last-modified date", lambda s: get("/logo", if_modified_since=s.mail())),
    row("a clock of the client's own stays", lambda s: get("/feed?since=2026-01-05T08:00:00Z")),
]  # fmt: skip


@pytest.mark.parametrize("request_of", ROWS)
def test_the_environment_is_asked_in_its_own_terms(compare, request_of):
    events = []
    capture, probe = (side.record(lambda s: [*opening(s), request_of(s)]) for side in (TWIN, LIVE))
    compare(capture, probe, rules="extended", on_event=events.append)
    asked = [it.request for it in events if isinstance(it, CallTranslated)][-1]
    live, wanted = request_of(LIVE)["request"], request_of(TWIN)["request"]
    if live == wanted:
        assert asked is None
        return
    assert asked is not None
    assert LIVE.origin + asked.path + unquote_plus(f"?{asked.query}" if asked.query else "") == unquote_plus(
        wanted["url"]
    )
    assert asked.body.value == json.loads(wanted.get("postData", {"text": "null"})["text"])
    assert list(asked.headers) == [(it["name"], it["value"]) for it in wanted["headers"]]


@pytest.mark.parametrize("target", ["/authors/{}", "/books?author={}", "/books?author_id={},99"])
def test_in_a_diff_a_request_for_another_entity_differs(diff, target):
    def dialogue(s):
        return [*opening(s)[:2], get(target.format(s.fault(s.n(1), s.n(2))))]

    assert found_against(diff, TWIN, dialogue) == [[], [], []]
    assert found_against(diff, FAULTY, dialogue)[-1] != []


@pytest.mark.parametrize("sent", ["item={}&size=1", "item_id={}", "lines%5B0%5D%5Bitem%5D={}"])
def test_a_form_is_translated_though_its_type_is_called_as_a_wrapper_is(compare, sent):
    def dialogue(key):
        create = call("POST /quotas", {}, sent=Text(sent.format(key)))
        create["request"]["postData"]["mimeType"] = "application/x-www-form-urlencoded"
        return [call("GET /items", [{"id": key, "name": "Ticket"}]), create]

    events = []
    compare(dialogue(5), dialogue(1), on_event=events.append)
    assert [event.request for event in events if isinstance(event, CallTranslated)][-1].body.text == sent.format(5)
