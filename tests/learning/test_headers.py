"""Headers are part of an answer, and of a call."""

import re

from tests.learning.orchard import BAY, FIR, OAK, TREES, get, held, only, planted, post
from tests.learning.twin import Twin, rows
from tests.recordings import NOTHING, ORIGIN, call

FIVE = [*TREES, OAK, BAY]


def header(response, name):
    return dict(response.headers).get(name)


def test_location_names_the_new_entity_and_only_a_create_has_one():
    located = [(only(tree, "name", "kind"), {"Location": f"/trees/{tree['id']}"}) for tree in (OAK, BAY)]
    creates = [post("/trees", sent, NOTHING, headers=headers) for sent, headers in located]
    twin = Twin([*held("/trees", TREES), *creates, get("/trees", FIVE)])
    locations = [header(twin.response("POST /trees", FIR), "location") for _ in range(3)]
    assert locations == ["/trees/4", "/trees/5", "/trees/6"]
    read = twin.response("GET /trees/6")
    assert (read.body.value, header(read, "location")) == ({"id": 6} | FIR, None)


@rows("tags", versions=["1", "1", "1", "2", "2"], hashes=["9f2c41", "b07e55", "13d8aa", "e6a190", "47cb0f"])
def test_if_match_needs_the_current_etag(tags):
    tags = [f'"{tag}"' for tag in tags]
    calls = [get(f"/trees/{tree['id']}", tree, headers={"ETag": tag}) for tree, tag in zip(TREES, tags, strict=False)]
    for tree, name, old, new in zip(TREES, ["yew", "box"], tags, tags[3:], strict=False):
        line, match = f"PATCH /trees/{tree['id']}", {"If-Match": old}
        calls.append(call(line, tree | {"name": name}, sent={"name": name}, sent_headers=match, headers={"ETag": new}))
        calls.append(call(line, {"error": "stale"}, sent={"name": "gum"}, sent_headers=match, status=412))
    twin = Twin(calls)
    old = header(twin.response("GET /trees/3"), "etag")
    new = header(twin.response("PATCH /trees/3", {"name": "fir"}, {"If-Match": old}), "etag")
    assert tags[2] == old != new == header(twin.response("GET /trees/3"), "etag")
    assert [twin.status("PATCH /trees/3", {"name": "oak"}, {"If-Match": tag}) for tag in (old, new)] == [412, 200]


def test_a_total_follows_the_filter_and_the_writes_and_a_constant_does_not():
    def listed(query, trees, total):
        return get(f"/trees{query}", trees, headers={"X-Total-Count": str(total), "X-Api-Version": "3"})

    calls = [listed("", TREES, 3), listed("?limit=2", TREES[:2], 3), listed("?kind=tall", TREES[1:2], 1)]
    twin = Twin([*calls, *planted(OAK, BAY), listed("", FIVE, 5)])
    twin("POST /trees", FIR)
    responses = [twin.response(f"GET /trees?{query}") for query in ("limit=1", "kind=tall")]
    assert [header(response, "x-total-count") for response in responses] == ["4", "2"]
    assert header(responses[0], "x-api-version") in ("3", None)


def test_link_leads_through_pages_of_another_size_and_ends():
    def page(number):
        link = {"Link": f'<{ORIGIN}/trees?per_page=2&page={number + 1}>; rel="next"'} if number < 3 else {}
        return get(f"/trees?per_page=2&page={number}", FIVE[2 * number - 2 : 2 * number], headers=link)

    twin = Twin([page(1), page(2), page(3)])
    first = twin.response("GET /trees?per_page=3&page=1")
    second = twin.response("GET " + re.fullmatch('<(.*)>; rel="next"', header(first, "link"))[1])
    assert (first.body.value, second.body.value, header(second, "link")) == (FIVE[:3], FIVE[3:], None)


def test_a_token_leads_through_pages_of_another_size_and_ends():
    calls = [get("/trees?limit=2", FIVE[:2], headers={"X-Next-Cursor": "Zm9vYg"})]
    calls += [get("/trees?limit=2&cursor=Zm9vYg", FIVE[2:4], headers={"X-Next-Cursor": "YmF6cQ"})]
    twin = Twin([*calls, get("/trees?limit=2&cursor=YmF6cQ", FIVE[4:])])
    first = twin.response("GET /trees?limit=3")
    second = twin.response(f"GET /trees?limit=3&cursor={header(first, 'x-next-cursor')}")
    assert (first.body.value, second.body.value, header(second, "x-next-cursor")) == (FIVE[:3], FIVE[3:], None)


def test_a_read_with_no_condition_never_gets_304():
    cached = get("/trees", TREES, status=304, sent_headers={"If-None-Match": '"v1"'}, headers={"ETag": '"v1"'})
    twin = Twin([cached])
    assert twin.refuses("GET /trees") or twin("GET /trees") == TREES
