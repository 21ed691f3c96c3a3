"""List queries: filters, sorts, pages, totals, links, chosen fields and expansions."""

from urllib.parse import quote

import pytest

from tests.learning.orchard import get, held, only, post
from tests.learning.twin import Twin, is_sure, rows
from tests.recordings import ORIGIN, call

COLUMNS = ("id", "name", "kind", "age", "price", "tags", "sold", "owner")
ROWS = [
    (1, "Rex", "dog", 10, "100.00", ["big", "old"], False, 7),
    (2, "Tom", "cat", 9, "9.50", ["shy", "old"], True, 8),
    (3, "Ace", "dog", 4, "20.00", ["big"], False, 8),
    (4, "Tomas", "eel", 2, "35.25", [], True, None),
    (5, "Kit", "cat", 12, "7.00", ["shy"], False, 7),
]
PETS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
REX, TOM = PETS[:2]
ADA, BO = OWNERS = [{"id": 7, "name": "Ada", "town": "Oslo"}, {"id": 8, "name": "Bo", "town": "Rome"}]


def pets(ids):
    return [PETS[int(digit) - 1] for digit in ids]


def target(query):
    return "/pets?" + quote(query, safe="=&,[]").replace("&&", "%26%26")


def shop(lines, *calls):
    """The whole lists, and the ids that some queries listed."""
    queries = [get(target(query), pets(ids)) for query, ids in lines.items()]
    return Twin([*held("/pets", PETS), *held("/owners", OWNERS), *queries, *calls])


CONDITIONS = {"filter=kind='cat' || age>9": "125", "filter=(kind='dog' && age<5)": "3"}


@rows(
    "recorded, asked",
    text=({"kind=cat": "25", "kind=eel": "4"}, {"kind=dog": "13", "kind=do": "", "age=9": "2", "kind=cat&kind=eel": "245"}),
    a_boolean=({"sold=true": "24"}, {"sold=false": "135"}),
    an_array=({"tags=big": "13", "tags=shy": "25"}, {"tags=old": "12"}),
    another_name=({"species=cat": "25", "species=eel": "4"}, {"species=dog": "13"}),
    a_value_that_lifts_the_filter=({"kind=cat": "25", "kind=eel": "4", "kind=all": "12345"}, {"kind=dog": "13", "kind=all": "12345"}),
    commas_as_any=({"kind=cat,eel": "245", "kind=dog": "13"}, {"kind=dog,eel": "134"}),
    repeats_as_all=({"tags=big&tags=old": "1", "tags=shy": "25"}, {"tags=old&tags=shy": "2"}),
    a_suffix=({"age_gte=10": "15", "age_gte=4": "1235"}, {"age_gte=9": "125", "age_lt=9": "34", "kind_ne=cat": "134"}),
    a_prefix=({"min_age=10": "15", "min_age=4": "1235"}, {"min_age=9": "125"}),
    double_underscores=({"age__gte=10": "15", "age__lt=9": "34"}, {"name__startswith=To": "24", "owner__town=Rome": "23"}),
    brackets=({"filter[age][_gt]=9": "15", "filter[kind][_eq]=cat": "25"}, {"filter[age][_lt]=9": "34", "filter[owner][name][_eq]=Ada": "15"}),
    an_operator_in_the_value=({"age=gt.9": "15", "kind=eq.cat": "25"}, {"age=in.(2,9)": "24", "owner=not.is.null": "1235"}),
    decimal_text=({"price_gt=30": "14", "price_gt=9": "1234"}, {"price_gt=10": "134"}),
    conditions=(CONDITIONS, {"filter=age>=9 && kind!='dog'": "25", 'filter=name~"om"': "24", "filter=owner.town='Rome'": "23"}),
    conditions_in_words=({"where=age > 9 AND kind = 'cat'": "5", "where=name LIKE 'T%'": "24"}, {"where=kind IN ('dog', 'eel') AND NOT age > 9": "34"}),
    named_operators=({"$filter=age ge 10": "15", "$filter=kind eq 'cat'": "25"}, {"$filter=age lt 10 and kind ne 'eel'": "23"}),
    conditions_in_json=({'where={"age":{"$gt":9}}': "15", 'where={"kind":"cat"}': "25"}, {'where={"$or":[{"kind":"eel"},{"age":{"$gte":12}}]}': "45"}),
    a_search=({"q=REX": "1", "q=it": "5"}, {"q=tom": "24", "q=zebra": ""}),
    search_terms=({"q=kind:cat": "25", "q=kind:dog name:Ace": "3"}, {"q=kind:eel": "4"}),
    a_sort=({"sort=name": "35124", "sort=-age": "51234"}, {"sort=age": "43215", "sort=kind,-id": "52314", "sort=price": "52341"}),
    a_sort_with_a_colon=({"order=name:asc": "35124", "order=age:desc": "51234"}, {"order=name:desc": "42153"}),
    a_sort_in_json=({'sort={"name":1}': "35124", 'sort={"age":-1}': "51234"}, {'sort={"age":1}': "43215"}),
    a_direction=({"sortBy=name&dir=asc": "35124", "sortBy=age&dir=desc": "51234"}, {"sortBy=name&dir=desc": "42153"}),
    an_alias=({"sort=alpha&order=asc": "35124"}, {"sort=alpha&order=desc": "42153"}),
    an_offset=({"limit=2": "12", "limit=3&offset=1": "234"}, {"limit=1&offset=3": "4", "limit=2&offset=9": ""}),
    pages_from_one=({"page=2&size=1": "2", "page=1&size=3": "123"}, {"page=2&size=2": "34"}),
    pages_from_zero=({"page=1&size=1": "2", "page=0&size=3": "123"}, {"page=1&size=2": "34"}),
    a_start_and_an_end=({"_start=1&_end=3": "23", "_start=3&_end=4": "4"}, {"_start=2&_end=5": "345"}),
    after_an_id=({"limit=2&after=2": "34", "limit=1&after=4": "5"}, {"limit=3&after=1": "234"}),
    an_inert_parameter=({"lang=en&limit=2": "12", "lang=en": "12345"}, {"lang=en&limit=3": "123"}),
    a_cache_buster=({"_=1772618400123": "12345", "_=1772618401456": "12345"}, {"_=1772619999999": "12345"}),
    all_at_once=({"kind=cat": "25", "sort=-age": "51234", "limit=2&offset=1": "23"}, {"offset=1&limit=1&sort=name&kind=dog": "1"}),
)  # fmt: skip
def test_a_new_query(recorded, asked):
    twin = shop(recorded)
    assert {query: "".join(map(str, twin.column(target(query), "id"))) for query in asked} == asked


@rows(
    "recorded, query",
    a_filter_that_left_a_match_out=({"kind=dog": "1"}, "kind=cat"),
    a_sort_that_did_not_sort=({"sort=name": "21435"}, "sort=kind"),
    a_limit_that_was_not_kept=({"limit=2": "123"}, "limit=1"),
    a_new_value_of_an_inert_parameter=({"state=all": "12345"}, "state=lost"),
    an_unknown_operator=({"age__gte=10": "15", "age__lt=9": "34"}, "age__near=9"),
    an_unknown_field=(CONDITIONS, "filter=weight>3"),
    an_unbalanced_condition=(CONDITIONS, "filter=(age>3"),
    a_limit_that_is_no_number=({"limit=2": "12", "limit=3": "123"}, "limit=many"),
)
def test_a_query_that_the_capture_does_not_explain_is_not_sure(recorded, query):
    assert not is_sure(shop(recorded).ask(f"GET {target(query)}"))


def test_a_spelling_carries_over_to_another_list_as_a_guess():
    twin = shop({"kind=cat": "25", "kind=eel": "4", "sort=name": "35124", "sort=-age": "51234"})
    assert is_sure(twin.ask("GET /pets?kind=dog"))
    answers = [twin.ask(f"GET /owners?{query}") for query in ("town=Rome", "sort=-name")]
    assert [(answer.response.body.value, answer.inferred) for answer in answers] == [([BO], True), ([BO, ADA], True)]


def test_a_read_by_post():
    asked = [({}, "12345"), ({"filter": "age > 9", "order_by": ["name ASC"]}, "51"), ({"filter": "age < 9", "order_by": ["id DESC"]}, "43")]  # fmt: skip
    twin = Twin([post("/pets/search", sent, pets(ids), 200) for sent, ids in asked])
    assert twin("POST /pets/search", {"filter": "age < 10", "order_by": ["name DESC"]}) == pets("423")


def linked(matches, number, query):
    def link(page):
        return f"{ORIGIN}/pets?page={page}{query}" if 0 < page <= (len(matches) + 1) // 2 else None

    return {"count": len(matches), "next": link(number + 1), "previous": link(number - 1)}


def numbered(matches, number, query):
    pages = (len(matches) + 1) // 2
    return {"meta": {"page": number, "pages": pages, "has_more": number < pages, "total": len(matches)}}


@pytest.mark.parametrize("envelope", [linked, numbered])
def test_totals_and_links_follow_the_query(envelope):
    def page(ids, number, query=""):
        results = pets(ids[2 * number - 2 : 2 * number])
        return f"/pets?page={number}{query}", envelope(ids, number, query) | {"results": results}

    calls = [get(*page("12345", number)) for number in (1, 2, 3)]
    calls.append(get("/pets?page=4", {"detail": "No such page"}, status=404))
    twin = Twin([*calls, get(*page("24", 1, "&sold=true")), *(get(*page("1234", n, "&price_gt=9")) for n in (1, 2))])
    for line, body in page("135", 1, "&sold=false"), page("135", 2, "&sold=false"):
        assert twin(f"GET {line}") == body
    assert twin.status("GET /pets?sold=false&page=3") == 404


@rows("tokens", opaque=("Zm9vYg", "YmF6cQ"), ids=("2", "4"))
def test_a_token_leads_through_pages_of_another_size(tokens):
    calls = [get("/pets?limit=2", {"pets": pets("12"), "next": tokens[0]})]
    calls += [get(f"/pets?limit=2&cursor={tokens[0]}", {"pets": pets("34"), "next": tokens[1]})]
    twin = Twin([*calls, get(f"/pets?limit=2&cursor={tokens[1]}", {"pets": pets("5")})])
    first = twin("GET /pets?limit=3")
    assert (first["pets"], twin(f"GET /pets?limit=3&cursor={first['next']}")) == (pets("123"), {"pets": pets("45")})
    assert not is_sure(twin.ask("GET /pets?limit=3&cursor=other"))


def test_a_parameter_switches_a_member_on():
    def page(query, ids, **more):
        return get(f"/pets?{query}".rstrip("?"), {"data": pets(ids)} | more)

    switched = [page("meta=*", "12345", total=5), page("kind=eel&meta=*", "4", total=1)]
    twin = Twin([page("", "12345"), page("kind=cat", "25"), *switched])
    assert twin("GET /pets?kind=dog&meta=*") == {"data": pets("13"), "total": 2}
    assert twin("GET /pets?kind=dog") == {"data": pets("13")}


@rows(
    "recorded, query, expected",
    fields=({"fields=name": {"name": "Rex"}, "fields=id,kind": only(REX, "id", "kind")}, "fields=age,name", only(TOM, "age", "name")),
    under_any_name=({"_col=name": only(REX, "id", "name")}, "_col=age", only(TOM, "id", "age")),
    a_member_that_stays=({"fields=name": only(REX, "id", "name"), "fields=kind": only(REX, "id", "kind")}, "fields=age", only(TOM, "id", "age")),
    through_a_reference=({"fields=name": {"name": "Rex"}, "fields=owner.name": {"owner": {"name": "Ada"}}}, "fields=*,owner.*", TOM | {"owner": BO}),
    parentheses=({"select=name": {"name": "Rex"}, "select=owner(name)": {"owner": {"name": "Ada"}}}, "select=id,owner(town)", {"id": 2, "owner": {"town": "Rome"}}),
    left_out=({"omit=owner": only(REX, *COLUMNS[:-1]), "omit=sold,owner": only(REX, *COLUMNS[:-2])}, "omit=id", only(TOM, *COLUMNS[1:])),
    expanded_in_place=({"expand=owner": REX | {"owner": ADA}}, "expand=owner", TOM | {"owner": BO}),
    expanded_under_a_member=({"expand=owner": REX | {"expand": {"owner": ADA}}}, "expand=owner", TOM | {"expand": {"owner": BO}}),
)  # fmt: skip
def test_fields_and_expansions(recorded, query, expected):
    twin = shop({}, *(get(f"/pets/1?{line}", shown) for line, shown in recorded.items()))
    assert twin(f"GET /pets/2?{query}") == twin(f"GET /pets?{query}")[1] == expected
    assert twin("GET /pets/2") == TOM
    assert not is_sure(twin.ask(f"GET /pets/2?{query.partition('=')[0]}=vet"))


def test_embedded_children_follow_a_write():
    embedded = [
        get("/owners/7?_embed=pets", ADA | {"pets": pets("15")}),
        get("/owners/8?_embed=pets", BO | {"pets": pets("23")}),
    ]
    twin = shop({}, *embedded, call("DELETE /pets/2", status=204), get("/pets", pets("1345")))
    twin("DELETE /pets/1")
    assert [twin("GET /owners/7?_embed=pets"), twin("GET /owners/7")] == [ADA | {"pets": pets("5")}, ADA]


@rows("recorded, tied", oldest_first=("25134", "41325"), as_the_list_is=("52314", "43152"))
def test_ties_in_a_sort_come_as_they_were_seen_to(recorded, tied):
    twin = Twin([get("/pets", PETS[::-1]), get("/pets?sort=kind", pets(recorded))])
    assert twin("GET /pets?sort=-kind") == pets(tied)
