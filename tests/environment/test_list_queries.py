import pytest

from tests.environment.reading import Shop, deleting_tom, get, table

COLUMNS = ("id", "name", "kind", "age", "shelf_id", "tags", "toys", "sold", "url")
PETS = [
    dict(zip(COLUMNS, row, strict=True))
    for row in [
        (1, "Rex", "dog", 10, 7, ["big"], [{"id": 5, "slug": "ball"}], False, "http://shop.test/rex"),
        (2, "tom", "cat", 9, 8, ["shy", "old"], [{"id": 6, "slug": "yarn"}], True, "http://shop.test/tom"),
        (3, "Ace", "dog", None, 8, ["old"], [], False, "http://shop.test/ace-of-tom"),
        (4, "Tomas", "eel", 9, 9, [], [{"id": 6, "slug": "yarn"}], True, "http://shop.test/4"),
    ]
]
REPLAYED = "unrecorded-request"


def pets(ids):
    return [PETS[int(digit) - 1] for digit in ids]


def listed(tmp_path, lines, query):
    """The ids that a query lists, given the whole list and what some other queries listed."""
    shop = Shop(tmp_path, [get("", PETS), *(get(f"?{line}", pets(ids)) for line, ids in lines.items())])
    assert {line: shop.read(f"?{line}") for line in lines} == {line: pets(ids) for line, ids in lines.items()}
    answer = shop.read(f"?{query}")
    return answer if isinstance(answer, str) else "".join(str(pet["id"]) for pet in answer)


@pytest.mark.parametrize(
    ("lines", "query", "expected"),
    **table(
        text=({"kind=cat": "2"}, "kind=dog", "13"),
        no_match=({"kind=cat": "2"}, "kind=do", ""),
        a_number=({"age=10": "1"}, "age=9", "24"),
        a_boolean=({"sold=true": "24"}, "sold=false", "13"),
        a_name_without_its_suffix=({"shelf=7": "1"}, "shelf=8", "23"),
        an_array=({"tags=big": "1"}, "tags=old", "23"),
        an_objects_id=({"toys=5": "1"}, "toys=6", "24"),
        an_objects_slug=({"toys=ball": "1"}, "toys=yarn", "24"),
        two_filters=({"kind=cat": "2", "shelf=7": "1"}, "kind=dog&shelf=8", "3"),
        another_name_with_two_values=({"species=cat": "2", "species=eel": "4"}, "species=dog", "13"),
        another_name_with_one_value=({"species=cat": "2"}, "species=dog", REPLAYED),
        a_match_left_out=({"kind=dog": "1"}, "kind=cat", REPLAYED),
        lines_that_disagree=({"kind=cat": "2", "kind=fish": "1234"}, "kind=dog", REPLAYED),
        a_value_that_lifts_the_filter=({"kind=cat": "2", "kind=any": "1234"}, "kind=dog", "13"),
        search_ignores_case=({"q=REX": "1"}, "q=Tom", "24"),
        search_keeps_to_matched_fields=({"q=rex": "1"}, "q=dog", ""),
        search_fields_unite=({"q=rex": "1", "q=eel": "4"}, "q=c", "23"),
        search_in_urls_as_a_last_resort=({"search=ace-of": "3"}, "search=tom", "23"),
        a_term_that_matched_no_field=({"q=zebra": "1234"}, "q=rex", REPLAYED),
        a_later_term_that_matched=({"q=": "1234", "q=rex": "1"}, "q=ace", "3"),
        not_a_name_for_search=({"zone=re": "1"}, "zone=to", REPLAYED),
    ),
)
def test_narrowing(tmp_path, lines, query, expected):
    assert listed(tmp_path, lines, query) == expected


@pytest.mark.parametrize(
    "name", ["sort", "_sort", "sort[]", "sort[0][field]", "sortBy", "sort-column", "order", "orderBy", "ordering"]
)
def test_names_for_a_sort(tmp_path, name):
    assert listed(tmp_path, {f"{name}=name": "3124"}, f"{name}=kind") == "2134"


@pytest.mark.parametrize(
    ("value", "expected"),
    **table(
        numbers_by_value_with_null_last=("age", "2413"),
        descending_keeps_ties_in_state_order=("-age", "3124"),
        a_colon=("name:desc", "4213"),
        a_dash=("name-ASC", "3124"),
        an_unknown_field=("weight", REPLAYED),
    ),
)
def test_values_of_a_sort(tmp_path, value, expected):
    assert listed(tmp_path, {"sort=-id": "4321"}, f"sort={value}") == expected


@pytest.mark.parametrize("name", ["dir", "direction", "sortDir", "sortOrder", "order_direction", "_order", "order"])
def test_names_for_a_direction(tmp_path, name):
    lines = {f"sort=id&{name}=desc": "4321"}
    assert listed(tmp_path, lines, f"sort=name&{name}=ascending") == "3124"
    assert listed(tmp_path, lines, f"sort=name&{name}=descending") == "4213"
    assert listed(tmp_path, lines, f"sort=name&{name}=sideways") == REPLAYED


@pytest.mark.parametrize(
    "name", ["limit", "per_page", "perPage", "page_size", "size", "count", "take", "itemsPerPage", "maxResults"]
)
def test_names_for_a_limit(tmp_path, name):
    assert listed(tmp_path, {f"{name}=2": "12"}, f"{name}=3") == "123"


@pytest.mark.parametrize("name", ["offset", "start", "_start", "skip"])
def test_names_for_an_offset(tmp_path, name):
    assert listed(tmp_path, {f"{name}=1": "234"}, f"{name}=2") == "34"


def flags(count):
    return "&".join(f"flag{index}=on" for index in range(count))


@pytest.mark.parametrize(
    ("lines", "query", "expected"),
    **table(
        a_sort_that_did_not_sort=({"sort=name": "1234"}, "sort=kind", REPLAYED),
        a_limit_of_zero=({"limit=2": "12"}, "limit=0", "1234"),
        a_negative_limit=({"limit=2": "12"}, "limit=-1", "1234"),
        a_limit_that_was_not_kept=({"limit=2": "123"}, "limit=1", REPLAYED),
        two_limits_at_once=({"limit=2": "12", "size=1": "1"}, "limit=2&size=1", REPLAYED),
        an_offset_past_the_end=({"offset=1": "234"}, "offset=9", ""),
        pages_from_one=({"page=2&limit=1": "2"}, "page=2&limit=2", "34"),
        pages_from_zero=({"page=1&limit=1": "2"}, "page=1&limit=2", "34"),
        a_page_before_the_first=({"page=2&limit=1": "2"}, "page=0&limit=1", REPLAYED),
        every_role_at_once=(
            {"kind=cat": "2", "sort=-id": "4321", "limit=1&offset=1": "2"},
            "offset=1&limit=1&sort=name&kind=dog",
            "1",
        ),
        an_inert_value=({"lang=en&limit=2": "12"}, "lang=en&limit=3", "123"),
        an_inert_parameters_new_value=({"lang=en&limit=2": "12"}, "lang=fr&limit=2", REPLAYED),
        inert_values_gather=({"lang=en&limit=2": "12", "lang=fr": "1234"}, "lang=fr&limit=1", "1"),
        a_false_reverse_is_inert=({"reverse=false&limit=2": "12"}, "reverse=false&limit=1", "1"),
        a_true_reverse_is_not=({"reverse=true&limit=2": "12"}, "reverse=true&limit=1", REPLAYED),
        nor_is_a_direction=({"dir=asc&limit=2": "12"}, "dir=asc&limit=1", REPLAYED),
        nor_a_page_that_is_no_integer=({"page=last&limit=2": "12"}, "page=last&limit=1", REPLAYED),
        twelve_parameters=({f"{flags(11)}&limit=2": "12"}, f"{flags(11)}&limit=1", "1"),
        thirteen_parameters=({f"{flags(12)}&limit=2": "12"}, f"{flags(12)}&limit=1", REPLAYED),
    ),
)
def test_arranging(tmp_path, lines, query, expected):
    assert listed(tmp_path, lines, query) == expected


@pytest.mark.parametrize(
    "envelope",
    **table(
        a_total=lambda page, matches: {"total": matches},
        a_total_as_text=lambda page, matches: {"total": str(matches)},
        a_total_one_level_down=lambda page, matches: {"pageInfo": {"totalRows": matches}},
        a_count_of_the_page=lambda page, matches: {"numberOfElements": page, "totalElements": matches},
        a_total_that_ignores_filters=lambda page, matches: {"total": 4, "count": matches},
    ),
)
def test_totals(tmp_path, envelope):
    def page(ids, matches):
        return {"data": pets(ids)} | envelope(len(ids), matches)

    shop = Shop(tmp_path, [get("", page("1234", 4)), get("?kind=dog&limit=1", page("1", 2))])
    assert [shop.read("?limit=3"), shop.read("?kind=cat&limit=3")] == [page("123", 4), page("2", 1)]


def test_listed_ids_follow_a_filter_but_not_a_page(tmp_path):
    def page(ids, every):
        return {"data": pets(ids), "all": list(map(int, every))}

    calls = [get("", page("1234", "1234")), get("?kind=cat", page("2", "2")), get("?limit=1", page("1", "1234"))]
    shop = Shop(tmp_path, calls)
    assert [shop.read("?kind=dog"), shop.read("?limit=2")] == [page("13", "13"), page("12", "1234")]


def test_a_recorded_query_sees_a_write(tmp_path):
    calls = deleting_tom(list)
    shop = Shop(tmp_path, [get("?limit=1", [{"id": 1, "name": "Rex", "kind": "dog"}]), *calls])
    shop.ask("DELETE /api/pets/1")
    assert [pet["id"] for pet in shop.read("?limit=1")] == [2]
