import pytest

from tests.environment.reading import ACE, PETS, REX, TOM, Shop, get, table
from tests.recordings import call

MAX = REX | {"name": "Max"}
ELSEWHERE = call("POST /api/orders", {"ok": True}, sent={"pet": 1})


def at(second, entry, took=5):
    return entry | {"startedDateTime": f"2026-01-05T09:00:{second:02}Z", "time": took}


def write(line="POST /api/pets", **options):
    return call(line, {"ok": True}, sent={"x": 1}, **options)


@pytest.mark.parametrize(
    ("calls", "timeline", "held"),
    **table(
        start_times_outrank_the_file=([at(9, write()), at(1, get("", PETS))], "start-time", PETS),
        a_read_filed_first_can_be_late=([at(9, get("", PETS)), at(1, write())], "start-time", []),
        one_missing_start_leaves_the_file_order=(
            [at(9, get("", PETS)), at(1, write()), call("GET /api/me", {}) | {"startedDateTime": None}],
            "record-order",
            PETS,
        ),
        a_read_that_overlaps_the_write=([at(1, get("", PETS), took=1500), at(2, write())], "start-time", []),
        a_read_that_ends_just_in_time=([at(1, get("", PETS), took=999), at(2, write())], "start-time", PETS),
    ),
)
def test_the_timeline(tmp_path, calls, timeline, held):
    shop = Shop(tmp_path, calls)
    assert (shop.state.timeline, shop.held()) == (timeline, held)


@pytest.mark.parametrize(
    ("between", "ends"),
    **table(
        post=(write(), True),
        put=(write("PUT /api/pets/1"), True),
        patch=(write("PATCH /api/pets/1"), True),
        delete=(write("DELETE /api/pets/1"), True),
        redirected=(write(status=303), True),
        unanswered=(write(status=0), True),
        rejected=(write(status=422), False),
        crashed=(write(status=500), False),
        head=(call("HEAD /api/pets"), False),
        **{f"post_{word}": (write(f"POST /api/pets/{word}"), False) for word in ("search", "query", "count", "stats")},
        put_to_a_query_word=(write("PUT /api/pets/search"), True),
        a_query_word_inside_a_segment=(write("POST /api/pets/research"), True),
        deeper_under_the_root=(write("POST /api/pets/1/toys"), True),
        another_root=(ELSEWHERE, False),
        another_origin=(write("POST http://other.test/api/pets"), False),
    ),
)
def test_what_ends_the_initial_reads(tmp_path, between, ends):
    shop = Shop(tmp_path, [get("/1", REX), between, get("/2", TOM)])
    assert shop.held() == ([REX] if ends else [REX, TOM])
    assert [it.init_before_ordinal for it in shop.state.types] == [1 if ends else None]


@pytest.mark.parametrize(
    ("pets", "written", "ends"),
    **table(
        no_base=("/pets", "/orders", False),
        no_base_and_the_same_root=("/pets", "/pets/import", True),
        a_longer_base=("/rest/shop/pets", "/rest/shop/orders", False),
        a_version_is_not_the_root=("/api/v1/pets", "/api/v1/orders", False),
        the_segment_after_the_version=("/api/v1/pets", "/api/v1/pets/import", True),
        a_segment_that_some_tools_lack=("/api/shop/pets", "/api/shop/orders", True),
    ),
)
def test_roots(tmp_path, pets, written, ends):
    shop = Shop(tmp_path, [call("GET /api/health", {}), write(f"POST {written}"), call(f"GET {pets}", PETS)])
    assert shop.held() == ([] if ends else PETS)


@pytest.mark.parametrize(
    ("paths", "types"),
    **table(
        a_list_and_its_items=(["/api/pets", "/api/pets/1"], ["/api/pets"]),
        items_alone=(["/api/pets/1"], ["/api/pets"]),
        a_trailing_slash=(["/api/pets/", "/api/pets/1"], ["/api/pets"]),
        an_empty_inner_segment=(["/api//pets/1", "/api/pets/1"], ["/api//pets", "/api/pets"]),
    ),
)
def test_types(tmp_path, paths, types):
    shop = Shop(tmp_path, [call(f"GET {path}", REX if path.endswith("1") else [REX]) for path in paths])
    assert [it.collection_template for it in shop.state.types] == types
    assert [(it.collection, it.id) for it in shop.state.entities] == [(name, "1") for name in types]


def test_one_id_under_two_parents_is_two_entities(tmp_path):
    shop = Shop(tmp_path, [call("GET /api/shops/8/pets", [MAX]), call("GET /api/shops/7/pets", [REX])])
    assert len(shop.state.types) == 1
    assert [(it.collection, it.fields) for it in shop.state.entities] == [
        ("/api/shops/7/pets", REX),
        ("/api/shops/8/pets", MAX),
    ]


@pytest.mark.parametrize(
    ("answer", "proof"),
    **table(
        the_answer_itself=(lambda n: {"id": n}, ("id", [])),
        an_id_as_text=(lambda n: {"id": str(n)}, ("id", [])),
        a_field_of_any_name=(lambda n: {"id": 90 + n, "number": n}, ("number", [])),
        a_field_that_matches_only_once=(lambda n: {"id": 1, "number": n}, ("number", [])),
        a_wrapper=(lambda n: {"pet": {"id": n}}, ("id", ["pet"])),
        two_wrappers=(lambda n: {"data": {"pet": {"id": n}}}, None),
        an_array_of_one=(lambda n: [{"id": n}], ("id", [0])),
        an_array_of_one_in_a_member=(lambda n: {"pets": [{"id": n}]}, ("id", ["pets", 0])),
        an_array_of_two=(lambda n: [{"id": n}, {"id": 9}], None),
        an_array_of_one_that_names_its_parent=(lambda n: [{"id": 90 + n, "owner": n}], None),
        another_field_each_time=(lambda n: {f"field{n}": n}, None),
    ),
)
def test_an_item_proves_its_identity(tmp_path, answer, proof):
    shop = Shop(tmp_path, [get("/1", answer(1)), get("/2", answer(2))])
    view = shop.view("GET /api/pets/1")
    if proof is None:
        assert (view["reason"], shop.state.types) == ("no-identity", ())
    else:
        assert (view["id_field"], list(view["place"])) == proof
        assert shop.state.types[0].id_basis == "path-parameter"
        assert shop.read("/1") == answer(1)


def rows(names, *values):
    return [dict(zip(names.split(), row, strict=True)) for row in values]


@pytest.mark.parametrize(
    ("answer", "proof"),
    **table(
        id_before_earlier_members=(rows("name uuid id", "abc", "def"), ("id", [])),
        slug_before_name=(rows("name slug", "ab", "cd"), ("slug", [])),
        a_repeated_id=(rows("id name", "ab", "ad"), ("name", [])),
        an_id_that_one_item_lacks=([{"id": 1, "key": "a"}, {"key": "b"}], ("key", [])),
        a_null_id=(rows("id key", (1, "a"), (None, "b")), ("key", [])),
        a_boolean_id=(rows("id key", (True, "a"), (False, "b")), ("key", [])),
        the_first_suffixed_field=(rows("petId tag_id", "ab", "cd"), ("petId", [])),
        a_repeated_suffixed_field=(rows("shopId pet_id", "ab", "ad"), ("pet_id", [])),
        a_name_before_a_suffixed_field=(rows("petId name", "ab", "cd"), ("name", [])),
        a_suffixed_field_of_one_item=(rows("petId", "a"), None),
        a_word_that_ends_in_id=(rows("paid", "a", "b"), None),
        one_item_with_an_id=([REX], ("id", [])),
        an_envelope=({"data": PETS, "tags": ["a"]}, ("id", ["data"])),
        an_entity_with_an_array=({"id": 7, "data": PETS}, None),
        named_ids_before_suffixed=({"links": rows("toId", "a", "b"), "data": PETS}, ("id", ["data"])),
        suffixed_ids_before_none=({"links": rows("url", "a", "b"), "data": rows("toId", "a", "b")}, ("toId", ["data"])),
        two_lists_with_ids=({"dogs": [REX], "cats": [TOM]}, None),
        scalars=([1, 2], None),
    ),
)
def test_a_list_names_its_identity(tmp_path, answer, proof):
    shop = Shop(tmp_path, [get("", answer)])
    view = shop.view()
    assert shop.read() == answer
    if proof is None:
        assert (view["shape"], shop.state.types) == ("document", ())
    else:
        assert (view["id_field"], list(view["place"])) == proof
        assert shop.state.types[0].id_basis == "field-name"


def test_an_empty_list_rules_out_no_field(tmp_path):
    shop = Shop(tmp_path, [get("?kind=bird", []), get("", PETS)])
    assert [it.id_field for it in shop.state.types] == ["id"]


def test_an_items_proof_outranks_the_names_in_a_list(tmp_path):
    pets = rows("id number", (91, 1), (92, 2))
    shop = Shop(tmp_path, [get("", pets), get("/1", pets[0])])
    assert [it.id for it in shop.state.entities] == ["1", "2"]


def test_an_entity_merges_its_sightings_and_each_tool_keeps_its_own_values(tmp_path):
    item, listed = REX | {"bio": "A good dog", "age": 3}, REX | {"bio": "A go...", "rank": 1}
    shop = Shop(tmp_path, [get("/1", item), get("", [listed])])
    (entity,) = shop.state.entities
    assert (entity.fields, entity.record_ordinals) == (item | {"rank": 1}, (0, 1))
    assert [(it.tool, it.fields) for it in entity.view_fields] == [(shop.view()["tool"], {"bio": "A go..."})]
    assert (shop.read("/1"), shop.read()) == (item, [listed])


def test_a_sparse_answer_erases_nothing(tmp_path):
    assert Shop(tmp_path, [get("/1", REX), get("/1?fields=id", {"id": 1})]).held() == [REX]


def test_a_failed_read_shows_no_entity(tmp_path):
    assert Shop(tmp_path, [get("/1", REX), get("/2", TOM, status=403)]).held() == [REX]


@pytest.mark.parametrize(
    ("first", "order"),
    **table(
        the_first_whole_list=(get("?kind=cat", [TOM]), [1, 2, 3]),
        not_an_item=(get("/3", ACE), [1, 2, 3]),
        **{
            f"not_with_{query}": (get(f"?{query}", [ACE, REX, TOM]), [1, 2, 3])
            for query in ("sort=name", "dir=desc", "sortDir=desc", "random=1", "seed=4")
        },
        another_parameter_may_set_it=(get("?lang=en", [ACE, REX, TOM]), [3, 1, 2]),
    ),
)
def test_state_order(tmp_path, first, order):
    assert [it["id"] for it in Shop(tmp_path, [first, get("", PETS)]).held()] == order


def test_without_a_whole_list_the_order_is_that_of_first_sight(tmp_path):
    assert Shop(tmp_path, [get("/2", TOM), get("?kind=dog", [REX, ACE]), get("/1", REX)]).held() == [TOM, REX, ACE]


@pytest.mark.parametrize(
    ("calls", "volatile", "cut", "held"),
    **table(
        a_change_with_no_write=([get("/1", REX), get("/1", MAX)], ("name",), None, [MAX]),
        in_a_list=([get("", [REX]), get("", [MAX])], ("name",), None, [MAX]),
        across_a_rejected_write=([get("/1", REX), write(status=400), get("/1", MAX)], ("name",), None, [MAX]),
        two_tools_that_disagree=([get("", [REX]), get("/1", MAX)], (), None, [MAX]),
        across_a_write_elsewhere=([get("/1", REX), ELSEWHERE, get("/1", MAX)], (), 1, [REX]),
        the_earliest_write_within_the_change=(
            [ELSEWHERE, get("/1", REX), ELSEWHERE, ELSEWHERE, get("/1", MAX)],
            (),
            2,
            [REX],
        ),
        one_tool_before_and_another_after=([get("", [REX]), ELSEWHERE, get("/1", MAX)], (), 1, [REX]),
        a_list_that_grows=([get("", [REX]), ELSEWHERE, get("", PETS)], (), 1, [REX]),
        a_list_that_empties=([get("", [REX]), ELSEWHERE, get("", [])], (), 1, [REX]),
        a_list_that_fills=([get("", []), ELSEWHERE, get("", [REX])], (), 1, []),
        a_field_that_appears=([get("/1", REX), ELSEWHERE, get("/1", REX | {"sold": True})], (), 1, [REX]),
        a_field_that_goes=([get("/1", REX), ELSEWHERE, get("/1", {"id": 1})], (), 1, [REX]),
        another_query_is_no_change=([get("?kind=cat", [TOM]), ELSEWHERE, get("", PETS)], (), None, PETS),
        no_change=([get("/1", REX), ELSEWHERE, get("/1", REX)], (), None, [REX]),
    ),
)
def test_values_that_change(tmp_path, calls, volatile, cut, held):
    shop = Shop(tmp_path, calls)
    assert [(it.volatile_fields, it.init_before_ordinal) for it in shop.state.types] == [(volatile, cut)]
    assert shop.held() == held


@pytest.mark.parametrize(
    ("calls", "held"),
    **table(
        one_read=([get("", {"open": 1})], [({"open": 1}, 0)]),
        a_scalar=([get("", 3)], [(3, 0)]),
        the_latest_value=([get("", {"open": 1}), get("", {"open": 2})], [({"open": 2}, 1)]),
        not_after_its_write=([get("", {"open": 1}), write(), get("", {"open": 2})], [({"open": 1}, 0)]),
        steady_across_a_write_elsewhere=([get("", {"open": 1}), ELSEWHERE, get("", {"open": 1})], [({"open": 1}, 2)]),
        changed_across_a_write_elsewhere=([get("", {"open": 1}), ELSEWHERE, get("", {"open": 2})], []),
    ),
)
def test_documents(tmp_path, calls, held):
    documents = Shop(tmp_path, calls).state.documents
    assert [(it.path, it.value, it.record_ordinal) for it in documents] == [("/api/pets", *it) for it in held]
