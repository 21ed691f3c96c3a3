"""Answers that go beyond what the capture shows for a tool."""

import pytest

from tests.recordings import call, differences

REX = {"id": 1, "name": "rex", "kind": "dog", "age": 3, "owner_id": 7, "fed": False}
TOM = {"id": 2, "name": "tom", "kind": "cat", "age": 5, "owner_id": 8, "fed": False}
ACE = {"id": 3, "name": "ace", "kind": "dog", "age": 9, "owner_id": 9, "fed": True}
ZOE = {"id": 4, "name": "zoe", "kind": "cat", "age": 1, "owner_id": 7, "fed": False}
PETS = [REX, TOM, ACE]
READS = [call("GET /api/pets", PETS), *(call(f"GET /api/pets/{pet['id']}", pet) for pet in PETS)]


def create(pet, *names, status=201):
    return call(
        "POST /api/pets",
        pet,
        sent={name: pet[name] for name in names or ("name", "kind", "age", "owner_id")},
        status=status,
    )


CREATED = [create(ZOE), call("GET /api/pets", [*PETS, ZOE])]


def row(name, capture, probe, agrees=True):
    return pytest.param(capture, probe, agrees, id=name)


def search(sent, answer, verb="filter"):
    return call(f"POST /api/pets/{verb}", answer, sent=sent)


def page(number, size, pets):
    body = {"items": pets, "page": number, "limit": size, "pages": -(-3 // size), "has_more": number * size < 3}
    return call(f"GET /api/pets?page={number}&limit={size}", body)


def inbox(*pets):
    return call("GET /api/pets", {"unfed": sum(not pet["fed"] for pet in pets), "items": list(pets)})


def opened(pet):
    return call(f"GET /api/pets/{pet['id']}", {"id": pet["id"], "name": pet["name"], "kind": pet["kind"]})


def patch(pet, **sent):
    return call(f"PATCH /api/pets/{pet['id']}", pet | sent, sent=sent)


def not_found(key):
    return call(f"GET /api/pets/{key}", {"error": f"no pet {key}", "code": 404}, status=404)


def lacks(line, name, sent):
    return call(line, {"error": f"'{name}' is required", "input": sent}, sent=sent, status=422)


def taken(name):
    return call(
        "POST /api/pets",
        {"error": f"{name} exists"},
        sent={"name": name, "kind": "dog", "age": 1, "owner_id": 7},
        status=409,
    )


TAGGED = [REX | {"tags": ["b"]}, TOM | {"tags": ["a", "b"]}]
TOYS = [REX, TOM | {"name": "ball"}, ACE | {"name": "bone"}]
FED = {"fed": True}
BARE = [
    call("POST /api/pets", {"id": 5, "name": "bo"}, sent={"name": "bo"}, status=201),
    call("GET /api/pets/5", {"id": 5, "name": "bo"}),
]
ROWS = [
    row("a path keyed by a name", [READS[0], call("GET /api/pets/rex", REX), call("GET /api/pets/tom", TOM)],
        [call("GET /api/pets/ace", ACE)]),
    row("a route that repeats its own name", [call("GET /api/pages/home", {"name": "home"})], [call("GET /api/pages/help", {"name": "help"})], False),
    row("a lookup by another field", [*READS, call("GET /api/pets/name/rex", REX), *CREATED], [create(ZOE), call("GET /api/pets/name/zoe", ZOE)]),
    row("a search route shows a write", [*READS, call("GET /api/search?q=rex", [REX]), *CREATED], [create(ZOE), call("GET /api/search?q=zo", [ZOE])]),
    row("another type with the same ids does not", [*READS, call("GET /api/toys", [{"id": 1, "name": "ball"}]), *CREATED],
        [create(ZOE), call("GET /api/toys", [{"id": 1, "name": "ball"}])]),
    row("nor one that matches by chance", [*READS, call("GET /api/toys", TOYS), *CREATED], [create(ZOE), call("GET /api/toys", TOYS)]),
    row("a nested list is a filter", [*READS, call("GET /api/owners/7/pets", [REX])], [call("GET /api/owners/9/pets", [ACE])]),
    row("a read by POST", [*READS, search({}, PETS), search({"kind": {"eq": "cat"}}, [TOM])], [search({"age": {"gt": 4}}, [TOM, ACE])]),
    row("a count", [*READS, search({}, PETS), search({"kind": "cat"}, [TOM]), search({}, 3, "count")], [search({"kind": "dog"}, 2, "count")]),
    row("a number that is no count", [*READS, search({}, PETS), search({}, 17, "count"), *CREATED], [create(ZOE), search({}, 17, "count")]),
    row("the values in use", [call("GET /api/pets", TAGGED), call("GET /api/pets/1", TAGGED[0]), call("GET /api/tags", ["a", "b"]),
        patch(TAGGED[0], tags=["c"]), call("GET /api/pets/1", REX | {"tags": ["c"]})], [patch(TAGGED[1], tags=[]), call("GET /api/tags", ["b"])]),
    row("an operator", [*READS, call("GET /api/pets?age_gte=5", [TOM, ACE])], [call("GET /api/pets?age_gte=6", [ACE])]),
    row("a convention on another field", [*READS, call("GET /api/pets?filter[age][_gt]=5", [ACE])],
        [call("GET /api/pets?filter[name][_in]=rex,tom", [REX, TOM])]),
    row("a convention that nothing showed", [*READS, call("GET /api/pets?kind=cat", [TOM])], [call("GET /api/pets?age_gt=5", [ACE])], False),
    row("a default filter", [call("GET /api/pets?kind=all", PETS), call("GET /api/pets", [REX, ACE]), *READS[1:], call("GET /api/pets?limit=1", [REX])],
        [call("GET /api/pets?limit=2", [REX, ACE])]),
    row("a search expression", [*READS, call("GET /api/pets?q=kind:cat", [TOM])], [call("GET /api/pets?q=kind:dog+-is:fed", [REX])]),
    row("paging members", [page(1, 3, PETS), page(2, 2, [ACE])], [page(2, 1, [TOM])]),
    row("a read with an effect", [inbox(*PETS), opened(REX), opened(TOM), inbox(REX | FED, TOM | FED, ACE)],
        [inbox(*PETS), opened(TOM), inbox(REX, TOM | FED, ACE)]),
    row("a member that only entities show", [*READS, patch(REX, age=4), call("GET /api/pets/1", REX | {"age": 4})], [patch(TOM, kind="lynx")]),
    row("a member that nothing shows", [*READS, patch(REX, age=4), call("GET /api/pets/1", REX | {"age": 4})], [patch(TOM, mood="sad")], False),
    row("any member, without a schema", [*READS, create({k: v for k, v in ZOE.items() if k != "fed"}), *BARE],
        [call("POST /api/pets", {"id": 4, "mood": "sad"}, sent={"mood": "sad"}, status=201), call("GET /api/pets/4", {"id": 4, "mood": "sad"})]),
    row("not found, with the id", [*READS, not_found(99)], [not_found(55)]),
    row("a missing member", [*READS, *CREATED, lacks("POST /api/pets", "name", {"age": 1})], [lacks("POST /api/pets", "name", {"kind": "cat"})]),
    row("a duplicate", [*READS, *CREATED, taken("rex")], [taken("tom")]),
    row("no duplicate", [*READS, *CREATED, taken("rex")], [create(ZOE)]),
]  # fmt: skip


@pytest.mark.parametrize(("capture", "probe", "agrees"), ROWS)
def test_inference(compare, capture, probe, agrees):
    assert (differences(compare(capture, probe)) == [[]] * len(probe)) == agrees


@pytest.mark.parametrize(
    "name", ["a convention on another field", "a member that only entities show", "not found, with the id"]
)
def test_an_inferred_answer_is_marked_and_a_conservative_environment_refuses_it(compare, name):
    capture, probe, _ = next(it.values for it in ROWS if it.id == name)
    assert compare(capture, probe).probes[0].results[-1].inferred
    assert compare(capture, probe, conservative=True).probes[0].results[-1].categories == ("refused",)


def test_a_named_template_rule_keeps_names_literal(compare):
    capture, probe, _ = ROWS[0].values
    assert differences(compare(capture, probe, template_rules=["sibling-variance"])) == [[("no-tool", "")]]
