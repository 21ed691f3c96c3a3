import pytest

from tests.environment.reading import ACE, PETS, REX, TOM, Shop, deleting_tom, get, table
from tests.recordings import NOTHING, UNRECORDED, Text, call
from truetwin.messages.calls import Refusal

UUIDS = [f"{digit * 8}-1111-4111-8111-111111111111" for digit in "abcd"]
CLOCKS = ["2026-01-05T09:00:00Z", "2026-01-05T09:00:01Z"]
WRITE = call("POST /api/pets", {"ok": True}, sent={"x": 1})
ELSEWHERE = call("POST /api/orders", {"ok": True}, sent={"x": 1})
GONE = {"error": "gone"}


@pytest.mark.parametrize(
    ("reason", "line", "calls"),
    **table(
        a_search_by_post=("query-body", "POST /api/search", [call("POST /api/search", {"hits": 0}, sent={"q": "a"})]),
        a_post_that_only_reads=(
            "query-body",
            "POST /api/report",
            [call("POST /api/report", [{"sum": 1}], sent={"by": "day"})] * 2,
        ),
        head=("method-replay", "HEAD /api/pets", [get("", PETS), call("HEAD /api/pets")]),
        options=("method-replay", "OPTIONS /api/pets", [get("", PETS), call("OPTIONS /api/pets", {})]),
        read_after_the_write=("no-init-recording", "GET /api/pets", [WRITE, get("", PETS)]),
        never_a_success=("no-init-recording", "GET /api/pets", [get("", GONE, status=500)]),
        an_unrecorded_body=("body-unusable", "GET /api/pets", [get("", UNRECORDED)]),
        an_empty_body=("body-unusable", "GET /api/pets", [get("", NOTHING)]),
        broken_json=("body-unusable", "GET /api/pets", [get("", Text('[{"id":'))]),
        not_utf8=("body-unusable", "GET /api/pets", [get("", b'["\xff"]')]),
        a_body_over_the_limit=("body-unusable", "GET /api/pets", [get("", ["x" * 256 * 1024])]),
        html=("body-unusable", "GET /api/pets", [get("", PETS), get("", Text("<p>pets</p>"), type="text/html")]),
        numbers_that_grow_when_spelled=(
            "rendered-oversize",
            "GET /api/pets",
            [get("", Text(f"[{'1e15,' * 40_000}0]"))],
        ),
        no_field_repeats_the_path=("no-identity", "GET /api/pets/7", [get("/7", REX)]),
        two_paths=("path-varies", "GET /api/pets/1/size", [get("/1/size", {"kg": 1}), get("/2/size", {"kg": 2})]),
        two_queries=("query-varies", "GET /api/pets", [get("?a=1", {"n": 1}), get("?a=2", {"n": 2})]),
        item_envelopes=(
            "envelope-varies",
            "GET /api/pets/1",
            [get("/1", {"pet": REX, "etag": "a"}), get("/2", {"pet": TOM, "etag": "b"})],
        ),
        a_document_that_a_write_changed=(
            "fields-differ",
            "GET /api/pets",
            [get("", {"n": 1}), ELSEWHERE, get("", {"n": 2})],
        ),
        a_field_that_comes_and_goes=("fields-differ", "GET /api/pets/1", [get("/1", REX), get("/1", {"id": 1})]),
        members_that_change_unprompted=("list-differs", "GET /api/pets", [get("", PETS), get("", [REX])]),
    ),
)
def test_why_a_tool_replays(tmp_path, reason, line, calls):
    shop = Shop(tmp_path, calls)
    answer = shop.ask(line, {"q": "a"} if line.startswith("POST") else None)
    assert (shop.view(line)["shape"], shop.view(line)["reason"]) == ("recorded", reason)
    assert (answer.source, answer.reason) == ("recording", reason)


@pytest.mark.parametrize(
    ("shape", "line", "calls"),
    **table(
        item=("item", "GET /api/pets/1", [get("/1", REX), WRITE]),
        list=("list", "GET /api/pets", [get("", PETS), WRITE]),
        a_success_after_a_failure=("list", "GET /api/pets", [get("", GONE, status=500), get("", PETS)]),
        a_json_suffix=("list", "GET /api/pets", [get("", PETS, type="application/hal+json")]),
        members_in_another_order=("list", "GET /api/pets", [get("", [REX, dict(reversed(TOM.items()))])]),
        a_body_at_the_limit=("document", "GET /api/pets", [get("", ["x" * (256 * 1024 - 4)])]),
        one_path_of_a_template=("document", "GET /api/pets/1/size", [get("/1/size", {"kg": 1})] * 2),
        one_query=("document", "GET /api/pets?a=1", [get("?a=1", {"n": 1})] * 2),
        a_prototype_member=("item", "GET /api/pets/1", [get("/1", REX | {"__proto__": {"a": 1}})]),
    ),
)
def test_what_the_state_answers(tmp_path, shape, line, calls):
    shop = Shop(tmp_path, calls)
    answer = shop.ask(line)
    assert (shop.view(line)["shape"], answer.source, answer.view, answer.reason) == (shape, "state", shape, None)


def test_an_item_known_from_a_list_takes_the_envelope_and_status_of_another(tmp_path):
    shop = Shop(tmp_path, [get("", [it | {"rank": 1} for it in PETS]), get("/1", {"pet": REX, "v": 2}, status=203)])
    answer = shop.ask("GET /api/pets/2")
    assert (answer.response.status, answer.response.body.value) == (203, {"pet": TOM, "v": 2})
    assert (answer.ordinal, answer.about) == (1, {"type": "/api/pets", "collection": "/api/pets", "id": "2"})


def test_an_id_is_tried_decoded_and_then_as_written(tmp_path):
    pets = [{"id": key} for key in ("a1", "a2", "a3", "a b", "a%20b", "c%20d")]
    shop = Shop(tmp_path, [get("", pets), *(get(f"/{pet['id']}", pet) for pet in pets[:3])])
    assert [shop.read("/a%20b"), shop.read("/c%20d")] == [{"id": "a b"}, {"id": "c%20d"}]


@pytest.mark.parametrize("number", ["12345678901234567890123", "0.1234567890123456789012"])
def test_a_long_number_keeps_its_digits(tmp_path, number):
    answer = Shop(tmp_path, [get("", Text(f'[{{"id":1,"n":{number}}}]'))]).ask("GET /api/pets")
    assert (answer.source, number in answer.response.body.text) == ("state", True)


def test_a_query_does_not_change_an_item(tmp_path):
    assert Shop(tmp_path, [get("/1?lang=en", REX)]).read("/1?lang=fr") == REX


def test_an_entity_must_have_the_fields_that_were_always_shown(tmp_path):
    calls = [get("", PETS), get("/1", REX | {"age": 3})]
    refusal = Shop(tmp_path, calls).ask("GET /api/pets/2")
    assert isinstance(refusal, Refusal) and "'age'" in refusal.message
    assert Shop(tmp_path, [*calls, get("/3", ACE)]).read("/2") == TOM


def test_a_field_that_only_later_reads_show_is_never_required(tmp_path):
    view = Shop(tmp_path, [get("/1", REX), WRITE, get("/2", TOM | {"new": True})]).view("GET /api/pets/1")
    assert (list(view["fields"]), list(view["required_fields"])) == ([*REX, "new"], [*REX])


def test_a_list_too_large_to_serve_is_refused(tmp_path):
    pets = [it | {"bio": "x" * 100_000} for it in PETS]
    shop = Shop(tmp_path, [get("?limit=2", pets[:2]), get("?limit=2&offset=2", pets[2:])])
    assert shop.read("?limit=1") == pets[:1]
    assert "256 KiB" in shop.ask("GET /api/pets?limit=3").message


@pytest.mark.parametrize(
    ("target", "envelope", "whole"),
    **table(
        no_query=("", {}, True),
        paging_only=("?Per_Page=9&page=1", {}, True),
        another_parameter=("?mine=true", {}, False),
        an_equal_total=("", {"total": 3}, True),
        a_larger_total=("", {"total": 8}, False),
        a_larger_total_as_text=("", {"totalCount": "8"}, False),
        a_larger_total_one_level_down=("", {"pageInfo": {"totalRows": 8}}, False),
        counts_of_pages=("", {"total_pages": 1, "per_page": 20}, True),
        more_to_come=("", {"has_more": True}, False),
        no_more_to_come=("", {"has_more": False, "next": None}, True),
        a_next_link=("", {"next": "/api/pets?page=2"}, False),
        a_next_token=("", {"nextPageToken": "abc"}, False),
    ),
)
def test_whether_a_line_lists_everything(tmp_path, target, envelope, whole):
    answer = Shop(tmp_path, [get(target, {"data": PETS} | envelope)]).ask(f"GET /api/pets{target}")
    assert answer.response.body.value == {"data": PETS} | envelope
    assert (answer.about["membership"] == "all") == whole


def test_a_list_that_lacks_a_known_entity_keeps_its_own_members(tmp_path):
    shop = Shop(tmp_path, [get("", [REX, TOM]), get("/3", ACE)])
    assert (shop.read(), shop.ask("GET /api/pets").about["membership"]) == ([REX, TOM], "recorded")


@pytest.mark.parametrize(
    "envelope",
    **table(
        a_total=lambda pets: {"total": len(pets)},
        a_count_as_text=lambda pets: {"count": str(len(pets))},
        a_total_one_level_down=lambda pets: {"pageInfo": {"totalRows": len(pets)}},
        a_number_of_elements=lambda pets: {"numberOfElements": len(pets)},
        a_page_size_that_happens_to_match=lambda pets: {"per_page": 3, "total_pages": 3},
        a_count_of_something_else=lambda pets: {"unread_count": 1},
        listed_ids=lambda pets: {"all": [it["id"] for it in pets]},
        ids_in_another_order=lambda pets: {"pinned": [3, 2, 1]},
    ),
)
def test_an_envelope_after_a_delete(tmp_path, envelope):
    shop = Shop(tmp_path, deleting_tom(lambda pets: {"data": pets} | envelope(pets)))
    assert shop.ask("DELETE /api/pets/1").response.status == 204
    assert shop.read() == {"data": [TOM, ACE]} | envelope([TOM, ACE])


def test_one_listed_id_may_be_chance(tmp_path):
    assert not Shop(tmp_path, [get("", {"data": [REX], "all": [1]})]).view()["listed_ids"]


def test_an_unexplained_line_lists_the_recorded_members_that_remain(tmp_path):
    def page(pets):
        return {"data": pets, "total": len(pets)}

    shop = Shop(tmp_path, [get("?view=best", page([ACE, REX])), *deleting_tom(page)])
    shop.ask("DELETE /api/pets/1")
    assert shop.read("?view=best") == page([ACE])


def test_a_list_that_outgrows_its_page_is_not_served_whole(tmp_path):
    kit, sent = {"id": 4, "name": "Kit", "kind": "cat"}, {"name": "Kit", "kind": "cat"}
    create = call("POST /api/pets", kit, sent=sent, status=201)
    shop = Shop(tmp_path, [get("?limit=4", PETS), create, get("?limit=4", [*PETS, kit])])
    shop.ask("POST /api/pets", sent)
    assert shop.read("?limit=4") == [*PETS, kit]
    shop.ask("POST /api/pets", sent)
    assert shop.read("?limit=4") == "page-exceeded"


@pytest.mark.parametrize(
    ("values", "minted"),
    **table(
        uuids=(UUIDS[:2], True),
        clocks=(CLOCKS, True),
        other_text=(["a", "b"], False),
        a_steady_uuid=([UUIDS[0]] * 2, False),
        steady_on_one_repeat=([UUIDS[0], UUIDS[1], UUIDS[1]], False),
        never_repeated=(UUIDS[:1], False),
    ),
)
@pytest.mark.parametrize(
    ("target", "body"), **table(item=("/1", {"pet": REX}), list=("", {"data": PETS}), document=("", {"open": True}))
)
def test_members_minted_for_each_response(tmp_path, target, body, values, minted):
    view = Shop(tmp_path, [get(target, body | {"trace": it}) for it in values]).view(f"GET /api/pets{target}")
    assert list(view["per_response_members"]) == (["trace"] if minted else [])


def test_a_write_between_repeats_proves_no_minted_member(tmp_path):
    first, second = (get("/1", {"pet": REX, "trace": it}) for it in UUIDS[:2])
    assert not Shop(tmp_path, [first, ELSEWHERE, second]).view("GET /api/pets/1")["per_response_members"]


def test_items_share_an_envelope_apart_from_minted_members(tmp_path):
    calls = [get(f"/{pet['id']}", {"pet": pet, "trace": it}) for pet, it in zip([REX, TOM] * 2, UUIDS, strict=True)]
    assert Shop(tmp_path, calls).read("/1")["pet"] == REX


@pytest.mark.parametrize(
    ("plain", "other", "shown", "reason"),
    **table(
        fewer_fields=("", "?fields=basic", {"id": 1}, "projection"),
        without_the_id=("", "?fields=name", {"name": "REX"}, "projection"),
        more_fields=("", "?expand=owner", REX | {"owner": {"id": 5}}, "projection"),
        a_parameter_of_any_name=("", "?brief=1", {"id": 1}, "projection"),
        another_value=("?format=full", "?format=short", {"id": 1}, "variant"),
    ),
)
@pytest.mark.parametrize(("path", "wrap"), **table(item=("/1", lambda it: it), list=("", lambda it: [it])))
def test_another_representation_is_replayed(tmp_path, path, wrap, plain, other, shown, reason):
    shop = Shop(tmp_path, [get(path + plain, wrap(REX)), get(path + other, wrap(shown))])
    answer = shop.ask(f"GET /api/pets{path}{other}")
    assert (answer.source, answer.reason, answer.response.body.value) == ("recording", reason, wrap(shown))
    assert list(shop.view(f"GET /api/pets{path}")["projected_record_ordinals"]) == [1]
    assert shop.read(path + plain) == wrap(REX)


def test_only_a_checked_choice_of_fields_is_served(tmp_path):
    shop = Shop(tmp_path, [get("/1?fields=id,name,kind", REX)])
    assert [shop.read("/1?fields=id,name,kind"), shop.read("/1?fields=age")] == [REX, "projection"]


@pytest.mark.parametrize(
    ("calls", "target", "reason"),
    **table(
        a_repeated_name_on_an_item=([get("/1?a=1&a=2", REX)], "/1?a=1&a=2", "query-multiplicity"),
        a_repeated_name_on_a_list=([get("?a=1&a=2", [REX, TOM])], "?a=1&a=2", "query-multiplicity"),
        a_repeated_name_on_a_document=([get("?a=1&a=2", {"n": 1})], "?a=1&a=2", "query-multiplicity"),
        a_document_with_another_query=([get("?a=1", {"n": 1})], "?a=2", "unrecorded-request"),
        a_document_on_another_path=([get("/1/size", {"kg": 1})], "/2/size", "unrecorded-request"),
        a_bare_list_known_only_filtered=([get("?kind=cat", [TOM])], "", "unrecorded-request"),
    ),
)
def test_why_one_call_replays(tmp_path, calls, target, reason):
    assert Shop(tmp_path, calls).read(target) == reason


def test_a_bare_list_is_rendered_on_a_line_that_only_pages(tmp_path):
    answer = Shop(tmp_path, [get("?limit=9", PETS)]).ask("GET /api/pets")
    assert (answer.source, answer.same_call, answer.response.body.value) == ("state", False, PETS)


@pytest.mark.parametrize(
    ("recorded", "served"),
    **table(
        not_found=([get("/8", GONE, status=404)], (404, GONE)),
        bad_request=([get("/8", GONE, status=400)], (400, GONE)),
        gone=([get("/8", GONE, status=410)], (410, GONE)),
        a_null=([get("/8", None)], (200, None)),
        the_last_one=([get("/7", {}, status=404), get("/8", GONE, status=410)], (410, GONE)),
        none_recorded=([], None),
        a_crash=([get("/8", GONE, status=500)], None),
        a_bad_request_for_a_held_entity=([get("/1?x=1", GONE, status=400)], None),
        another_types_answer=([call("GET /api/toys/8", GONE, status=404)], None),
    ),
)
def test_a_missing_entity(tmp_path, recorded, served):
    outcome = Shop(tmp_path, [get("/1", REX), *recorded]).ask("GET /api/pets/9")
    if served is None:
        assert isinstance(outcome, Refusal) and outcome.category == "refused"
    else:
        assert (outcome.response.status, outcome.response.body.value) == served
        assert (outcome.view, outcome.same_call) == ("missing", False)


@pytest.mark.parametrize(
    ("own", "status"), **table(its_own=([call("DELETE /api/pets/8", GONE, status=410)], 410), the_item_reads=([], 404))
)
def test_a_write_to_a_missing_entity(tmp_path, own, status):
    shop = Shop(tmp_path, [get("/1", REX), *own, *deleting_tom(list), get("/2", GONE, status=404)])
    assert shop.ask("DELETE /api/pets/9").response.status == status


@pytest.mark.parametrize(
    ("later", "answer"),
    **table(
        **{flag: (get("/2", TOM | {flag: True}), REX | {flag: True}) for flag in ("deleted", "isDeleted")},
        a_hard_delete=(get("/2", GONE, status=404), GONE),
    ),
)
def test_reading_a_deleted_entity(tmp_path, later, answer):
    shop = Shop(tmp_path, [get("/2", TOM), *deleting_tom(list), later])
    assert shop.read("/1") == REX
    shop.ask("DELETE /api/pets/1")
    assert (shop.read("/1"), shop.read()) == (answer, [TOM, ACE])


@pytest.mark.parametrize(("replay_only", "equal"), **table(state=(False, 2), replay=(True, 0)))
def test_the_state_answers_reads_that_were_never_recorded(compare, replay_only, equal):
    capture = [get("", PETS), get("/1", REX), get("?kind=cat", [TOM])]
    report = compare(capture, [get("/2", TOM), get("?kind=dog", [REX, ACE])], replay_only=replay_only)
    assert (report.summary.steps, report.summary.equal) == (2, equal)
