"""Answers in other styles: typed resources, maps, lists of keys, and members with odd names."""

from hypothesis import given, settings, strategies as st

from tests.learning.orchard import ASH, BAY, ELM, FIG, FIR, OAK, ORCHARD, TREES, get, gone, held, planted, post
from tests.learning.twin import Twin, is_sure, rows
from tests.recordings import NOTHING, call
from truetwin.messages.calls import Refusal

TOKENS = [f"0f8fad5b-d9cb-469f-a165-7086772895{number:02}" for number in range(0, 99, 11)]


def resource(kind, key, name, **related):
    links = {member: {"data": data} for member, data in related.items()}
    return {"type": kind, "id": key, "attributes": {"name": name}, "relationships": links}


def stub(kind, key):
    return {"type": kind, "id": key}


def test_types_with_the_same_members_and_keys_are_told_apart_by_what_they_say_they_are():
    def author(key, name, *books):
        return resource("authors", key, name, books=[stub("books", book) for book in books])

    def book(key, name, by):
        return resource("books", key, name, author=stub("authors", by))

    def sent(made):
        return {"data": {name: member for name, member in made.items() if name != "id"}}

    authors = [author("1", "Ada", "1", "3"), author("2", "Bo", "2")]
    books = [book("1", "Salt", "1"), book("2", "Iron", "2"), book("3", "Wool", "1")]
    calls = [get("/authors", {"data": authors}), get("/books", {"data": books})]
    calls += [get(f"/{it['type']}/{it['id']}", {"data": it}) for it in (*authors, *books)]
    calls += [post("/books", sent(it), {"data": it}) for it in (book("4", "Oak", "2"), book("5", "Tin", "1"))]
    twin = Twin([*calls, get("/authors/2", {"data": author("2", "Bo", "2", "4")})])
    assert twin("POST /books", sent(book("", "Ash", "1"))) == {"data": book("4", "Ash", "1")}
    assert twin("GET /authors/1") == {"data": author("1", "Ada", "1", "3", "4")}


def test_members_that_start_with_an_at_sign_are_ordinary_fields():
    def linked(tree):
        return {"@id": f"/trees/{tree['id']}", "@type": "Tree"} | tree

    made = [post("/trees", {"name": it["name"], "kind": it["kind"]}, linked(it)) for it in (OAK, BAY)]
    twin = Twin([*held("/trees", list(map(linked, TREES))), *made])
    assert twin("POST /trees", FIR) == twin("GET /trees/4") == linked({"id": 4} | FIR)


def test_a_collection_may_be_a_map_by_key():
    def by_name(*trees):
        return get("/trees", {it["name"]: it for it in trees})

    twin = Twin([by_name(*TREES), get("/trees/1", ELM), *planted(OAK, BAY), by_name(*TREES, OAK, BAY)])
    twin("POST /trees", FIR)
    assert twin("GET /trees") == {"elm": ELM, "ash": ASH, "fig": FIG, "fir": {"id": 4} | FIR}


def test_objects_under_plain_words_are_no_map():
    limits = {"read": {"most": 5}, "write": {"most": 2}}
    assert Twin([*ORCHARD, get("/limits", limits)])("GET /limits") == limits


def test_a_list_of_keys_follows_the_entities():
    def names(*trees):
        return get("/index/trees?list=true", {"keys": sorted(it["name"] for it in trees)})

    twin = Twin([names(*TREES), *ORCHARD, names(*TREES, OAK, BAY)])
    twin("POST /trees", FIR)
    assert twin("GET /index/trees?list=true") == {"keys": ["ash", "elm", "fig", "fir"]}


def test_each_answer_has_a_request_id_of_its_own():
    reads = [
        get(f"/trees/{it['id']}", {"request_id": token, "data": it})
        for it, token in zip(TREES * 2, TOKENS, strict=False)
    ]
    twin = Twin(reads)
    first, second = twin("GET /trees/1"), twin("GET /trees/1")
    assert first["data"] == second["data"] == ELM
    assert len({first["request_id"], second["request_id"], *TOKENS}) == len(TOKENS) + 2


def test_a_create_names_the_child_that_it_makes():
    def plot(key, name, bed):
        return {"id": key, "name": name, "bed": bed}

    beds = [{"id": token, "soil": "clay", "depth": 3} for token in TOKENS]
    made = [post("/plots", {"name": name}, plot(key, name, beds[key])) for key, name in ((2, "east"), (3, "west"))]
    twin = Twin([*held("/beds", beds[:2]), get("/plots", [plot(1, "north", beds[1])]), *made])
    bed = twin("POST /plots", {"name": "south"})["bed"]
    assert bed["id"] not in TOKENS
    assert twin(f"GET /beds/{bed['id']}") == bed


@rows("held_prices, stored", amounts=(["8.50", "12.00"], "7.00"), versions=(["8.5", "12.25"], 7))
def test_an_amount_gets_the_digits_that_the_others_have(held_prices, stored):
    trees = [tree | {"price": price} for tree, price in zip(TREES, held_prices, strict=False)]
    twin = Twin([*held("/trees", trees), call("PATCH /trees/1", trees[0] | {"kind": "tall"}, sent={"kind": "tall"})])
    assert twin("PATCH /trees/2", {"price": 7})["price"] == stored


def test_an_error_about_several_members_is_cut_to_those_that_the_call_lacks():
    both = {"name": ["required"], "kind": ["required"]}
    twin = Twin([*ORCHARD, post("/trees", {}, both, status=400)])
    answers = [twin.response("POST /trees", sent).body.value for sent in ({}, {"name": "fir"}, {"kind": "tall"})]
    assert answers == [both, {"kind": ["required"]}, {"name": ["required"]}]


@rows("height, stays_sure", of_a_recorded_kind=(5, True), of_another_type=("many", False))
def test_what_a_doubtful_write_changed_is_a_guess_when_it_is_read(height, stays_sure):
    trees = [tree | {"height": 3} for tree in TREES]
    edits = [
        call(f"PATCH /trees/{it['id']}", it | {"height": new}, sent={"height": new})
        for it, new in zip(trees, (4, 9), strict=False)
    ]
    twin = Twin([*held("/trees", trees), *edits])
    twin("PATCH /trees/2", {"height": height})
    assert is_sure(twin.ask("GET /trees/2")) == stays_sure


def test_a_route_is_not_a_value_because_an_entity_lists_the_word():
    users = [{"name": name, "scopes": ["users", "groups"]} for name in ("ada", "bo")]
    groups = [{"name": name, "size": 2} for name in ("staff", "guests")]
    twin = Twin([*held("/api/users", users, "name"), *held("/api/groups", groups, "name"), gone("/api/users/cy")])
    assert (twin("GET /api/users"), twin("GET /api/groups")) == (users, groups)


names = st.sampled_from(["id", "id", "name", "owner", "data", "total", "updated_at", "key", "value", "", "@id", "a.b"])
scalars = st.sampled_from([None, True, 0, 1, 2, -1, 1.5, 10**25, "1", "a", "", "²", "2024-01-01T00:00:00Z", TOKENS[0]])
values = st.recursive(
    scalars, lambda it: st.lists(it, max_size=3) | st.dictionaries(names, it, max_size=4), max_leaves=8
)
lines = st.builds(
    "{} {}{}".format,
    st.sampled_from(["GET", "GET", "POST", "PUT", "PATCH", "DELETE"]),
    st.sampled_from(["/", "/a", "/a/1", "/a/2", "/a/1/b", "/a/1/close", "/a.get", "/a.create", "/a/count"]),
    st.sampled_from(["", "", "?id=1", "?page=2", "?fields=id"]),
)


@settings(max_examples=60)
@given(st.lists(st.tuples(lines, values, values, st.sampled_from([200, 200, 201, 400, 404])), min_size=1, max_size=8))
def test_any_capture_is_learned_and_its_calls_meet_no_bug(calls):
    asked = [(line, sent if line[0] == "P" else NOTHING) for line, sent, _, _ in calls]
    twin = Twin(
        [
            call(line, answer, sent=sent, status=status)
            for (line, sent), (_, _, answer, status) in zip(asked, calls, strict=True)
        ]
    )
    outcomes = [twin.ask(*it) for it in asked]
    assert [it for it in outcomes if isinstance(it, Refusal) and "bug" in it.message] == []
