from urllib.parse import quote

import pytest

from tests.environment.reading import Shop, get, table
from tests.recordings import call

COLUMNS = ("id", "name", "kind", "age", "price", "tags", "owner", "pen")
PETS = [
    dict(zip(COLUMNS, row, strict=True))
    for row in [
        (1, "Rex", "dog", 10, "100.00", ["big", "old"], 7, {"id": 5, "title": "North"}),
        (2, "Tom", "cat", 9, "9.50", ["shy", "old"], 8, {"id": 6, "title": "South"}),
        (3, "Ace", "dog", None, "20.00", ["big"], 8, None),
        (4, "Tomas", "eel", 2, "35.25", [], None, {"id": 6, "title": "South"}),
    ]
]
OWNERS = [{"id": 7, "name": "Ada", "town": "Oslo"}, {"id": 8, "name": "Bo", "town": "Rome"}]
REPLAYED = "unrecorded-request"


def shop_with(tmp_path, lines):
    calls = [get(f"?{line}", [PETS[int(digit) - 1] for digit in ids]) for line, ids in lines.items()]
    return Shop(tmp_path, [get("", PETS), call("GET /api/owners", OWNERS), *calls])


def ids_of(answer):
    """The listed ids, with a `?` if they are inferred; the reason if a recording answers."""
    if answer.source != "state":
        return answer.reason
    return "".join(str(it["id"]) for it in answer.response.body.value) + "?" * answer.inferred


@pytest.mark.parametrize(
    ("lines", "query", "expected"),
    **table(
        repeats_are_any=({"kind=cat": "2"}, "kind=cat&kind=eel", "24?"),
        repeats_shown_as_any=({"kind=cat&kind=eel": "24"}, "kind=dog&kind=eel", "134"),
        repeats_shown_as_all=({"tags=big&tags=old": "1"}, "tags=old&tags=shy", "2"),
        repeats_shown_as_the_last=({"kind=eel&kind=cat": "2"}, "kind=cat&kind=dog", "13"),
        repeated_exclusions_all_hold=({"kind_ne=cat": "134"}, "kind_ne=cat&kind_ne=eel", "13?"),
        a_repeated_limit=({"limit=1": "1"}, "limit=1&limit=2", "query-multiplicity"),
        commas_are_any=({"kind=cat": "2"}, "kind=cat,eel", "24?"),
        commas_on_an_array_are_all=({"tags=shy": "2"}, "tags=big,old", "1?"),
        commas_shown_as_any=({"tags=shy": "2", "tags=big,shy": "123"}, "tags=big,old", "123"),
        commas_shown_as_text=({"kind=cat": "2", "kind=cat,eel": ""}, "kind=dog,eel", ""),
        a_comma_in_prose=({"kind=cat": "2"}, "kind=cat,%20eel", ""),
        a_double_underscore=({"age__gte=10": "1"}, "name__startswith=to", "24?"),
        through_a_reference=({"age__gte=10": "1", "kind=cat": "2"}, "owner__town=Rome", "23?"),
        an_unknown_operator=({"age__gte=10": "1", "kind=cat": "2"}, "name__regex=R", REPLAYED),
        brackets_through_a_reference=({"filter[age][_gt]=9": "1"}, "filter[owner][name][_eq]=Ada", "1?"),
        brackets_as_json=({"filter[age][_gt]=9": "1"}, 'filter={"owner":{"_null":true}}', "4?"),
        decimal_text=({"price_gt=30": "14"}, "price_gt=10", "134"),
        the_plural_of_an_object=({"kind=cat": "2"}, "pens=South", "24?"),
        a_prefixed_value=({"age=gt.9": "1"}, "age=in.(2,9)", "24"),
        a_prefixed_value_on_another_field=({"age=gt.9": "1"}, "owner=not.is.null", "123?"),
        an_unknown_prefix=({"age=gt.9": "1"}, "age=near.9", REPLAYED),
        sorted_decimal_text=({"sort=-id": "4321"}, "sort=price", "2341"),
        repeated_sorts_keep_their_order=({"sort=-id": "4321"}, "sort=kind&sort=-id", "2314"),
        a_sort_in_json=({"sort=-id": "4321"}, 'sort=["name","DESC"]', "4213"),
        an_alias=({"sort=alpha&order=asc": "3124"}, "sort=alpha&order=desc", "4213"),
        an_alias_for_no_order=({"sort=alpha&order=asc": "1324"}, "sort=alpha&order=desc", REPLAYED),
        a_start_and_an_end=({"_start=1&_end=3": "23"}, "_start=2&_end=3", "3"),
        an_end_before_the_start=({"_start=1&_end=3": "23"}, "_start=3&_end=2", REPLAYED),
    ),
)
def test_values(tmp_path, lines, query, expected):
    assert ids_of(shop_with(tmp_path, lines).ask(f"GET /api/pets?{query}")) == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    **table(
        signs=("(kind='dog' && age>3)", "1"),
        words=("kind = 'eel' OR NOT age <= 9 AND kind != 'dog'", "4"),
        like=("name LIKE 'to%' AND age > 2", "2?"),
        like_without_wildcards=("name LIKE 'tom'", "2?"),
        a_tilde=('name~"om"', "24?"),
        a_set=("kind IN ('cat', 'eel')", "24"),
        null=("age IS NOT NULL", "124"),
        named_operators=("age ge 9 and startswith(name,'R')", "1?"),
        a_reference=("owner.town='Rome'", "23?"),
        an_object=('{"$or":[{"kind":"eel"},{"age":{"$gte":10}}]}', "14"),
        an_unknown_field=("weight>3", REPLAYED),
        an_unknown_operator=('{"age":{"$near":3}}', REPLAYED),
        unbalanced=("(age>3", REPLAYED),
        too_deep=("(" * 250 + "age>3" + ")" * 250, REPLAYED),
    ),
)
def test_conditions(tmp_path, condition, expected):
    shop = shop_with(tmp_path, {"filter=" + quote("kind='cat' || age>9"): "12"})
    assert ids_of(shop.ask(f"GET /api/pets?filter={quote(condition)}")) == expected


def test_a_condition_that_the_capture_refutes(tmp_path):
    shop = shop_with(tmp_path, {"filter=age>9": "12"})
    assert ids_of(shop.ask("GET /api/pets?filter=age>2")) == REPLAYED


@pytest.mark.parametrize(
    ("lines", "query", "expected"),
    **table(
        a_search=({"q=rex": "1"}, "q=rom", "8?"),
        a_condition=({"filter=age>9": "1"}, "filter=town='Oslo'", "7?"),
        no_alias=({"sort=alpha": "3124"}, "sort=alpha", REPLAYED),
    ),
)
def test_another_list(tmp_path, lines, query, expected):
    assert ids_of(shop_with(tmp_path, lines).ask(f"GET /api/owners?{query}")) == expected


def test_a_body_holds_a_condition_and_an_order(tmp_path):
    sent = {"filter": "age > 2", "order_by": ["name DESC"]}
    calls = [call("POST /api/pets/search", PETS, sent={}), call("POST /api/pets/search", [PETS[1], PETS[0]], sent=sent)]
    asked = {"filter": "age < 10", "order_by": ["kind DESC", "id ASC"]}
    assert ids_of(Shop(tmp_path, calls).ask("POST /api/pets/search", asked)) == "42"


def test_the_own_order_of_a_list_that_was_only_sorted_is_not_invented(tmp_path):
    shop = Shop(tmp_path, [get("?sort=-id", PETS[::-1]), get("?sort=id&kind=cat", [PETS[1]])])
    answers = [ids_of(shop.ask(f"GET /api/pets?{it}")) for it in ("kind=dog", "kind=eel", "kind=dog&sort=id")]
    assert answers == [REPLAYED, "4", "13"]


@pytest.mark.parametrize(
    ("failed", "answered", "status"),
    **table(
        missing=("", "?q=rex", 400),
        empty=("?q=", "?q=rex", 400),
        failed_for_another_reason=("?limit=many", "?q=rex", 200),
        also_answered_without=("", "?limit=1", 200),
    ),
)
def test_a_required_parameter(tmp_path, failed, answered, status):
    calls = [get("?q=tom", [PETS[1], PETS[3]]), get(answered, PETS[:1]), get(failed, {"error": "no"}, status=400)]
    assert Shop(tmp_path, calls).ask("GET /api/pets?q=").response.status == status
