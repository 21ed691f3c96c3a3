import pytest

from tests.environment.reading import Shop, get, table
from tests.recordings import ORIGIN, call

PETS = [{"id": number, "kind": "cat" if number % 3 else "dog"} for number in range(1, 8)]
CATS = [pet for pet in PETS if pet["kind"] == "cat"]


def linked(items, number, query="", size=3, path="pets"):
    def link(page):
        return f"{ORIGIN}/api/{path}?{query}page={page}".removesuffix("page=1").rstrip("?&")

    return {
        "count": len(items),
        "next": link(number + 1) if number * size < len(items) else None,
        "previous": link(number - 1) if number > 1 else None,
        "results": items[(number - 1) * size : number * size],
    }


def numbered(items, number, query="", size=3):
    pages = -(-len(items) // size)
    meta = {"page": number, "totalPages": pages, "has_more": number < pages, "has_previous": number > 1}
    following = {"nextPage": number + 1} if number < pages else {}
    return {"meta": meta | following, "results": items[(number - 1) * size : number * size]}


def paged(page):
    filtered = get("?kind=dog", page([PETS[2], PETS[5]], 1, "kind=dog&"))
    return [filtered, get("", page(PETS, 1)), get("?page=2", page(PETS, 2)), get("?page=3", page(PETS, 3))]


@pytest.mark.parametrize("page", [linked, numbered])
def test_paging_members_follow_the_query(tmp_path, page):
    shop = Shop(tmp_path, paged(page))
    assert [shop.read("?kind=cat"), shop.read("?kind=cat&page=2")] == [page(CATS, it, "kind=cat&") for it in (1, 2)]


def test_a_short_list_is_no_page_without_a_sign_of_more(tmp_path):
    shop = Shop(tmp_path, [get("?limit=9", PETS), get("", PETS[:3]), get("?kind=dog", [PETS[2], PETS[5]])])
    assert shop.read("?kind=cat") == CATS


def test_a_stated_page_size(tmp_path):
    shop = Shop(tmp_path, [get("", {"perPage": 30, "items": PETS}), get("?page=1", {"perPage": 30, "items": PETS})])
    assert shop.read("?page=2") == {"perPage": 30, "items": []}


@pytest.mark.parametrize(("recorded", "size"), **table(one_that_fitted=(2, 3), one_that_was_longer=(4, None)))
def test_another_list_borrows_the_page_size(tmp_path, recorded, size):
    toys = [{"id": number, "colour": "red"} for number in range(recorded)]
    shop = Shop(tmp_path, [*paged(linked), call("GET /api/toys", linked(toys, 1, size=9))])
    assert shop.view("GET /api/toys")["page_size"] == size


@pytest.mark.parametrize(
    ("beyond", "status"),
    **table(
        an_error=(get("?page=9", {"detail": "Invalid page."}, status=404), 404),
        an_empty_page=(get("?page=9", linked(PETS, 9)), 200),
        an_error_for_something_else=(get("?page=x", {"detail": "Invalid page."}, status=404), 200),
    ),
)
def test_a_page_after_the_last(tmp_path, beyond, status):
    assert Shop(tmp_path, [*paged(linked), beyond]).ask("GET /api/pets?kind=cat&page=3").response.status == status


@pytest.mark.parametrize("tokens", **table(opaque=("Zm9v", "YmFy"), ids=("3", "6")))
def test_tokens_lead_through_another_query(tmp_path, tokens):
    first, second = tokens
    calls = [
        get("?limit=3", {"pets": PETS[:3], "next_cursor": first}),
        get(f"?limit=3&cursor={first}", {"pets": PETS[3:6], "next_cursor": second}),
        get(f"?limit=3&cursor={second}", {"pets": PETS[6:]}),
    ]
    shop = Shop(tmp_path, calls)
    page = shop.read("?limit=5")
    assert page["pets"] == PETS[:5]
    assert shop.read(f"?limit=5&cursor={page['next_cursor']}") == {"pets": PETS[5:]}
    assert shop.read("?limit=5&cursor=other") == "unrecorded-request"


def test_a_parameter_switches_a_member_on(tmp_path):
    def meta(total, matches):
        return {"meta": {"total_count": total, "filter_count": matches}}

    toys = [{"id": 1, "colour": "red"}]
    calls = [get("", {"data": PETS}), get("?kind=cat", {"data": CATS}), call("GET /api/toys", {"data": toys})]
    shop = Shop(tmp_path, [*calls, get("?meta=*&limit=2", {"data": PETS[:2]} | meta(7, 7))])
    assert shop.read("?kind=cat&meta=*") == {"data": CATS} | meta(7, 5)
    assert shop.read("?limit=1") == {"data": PETS[:1]}
    answer = shop.ask("GET /api/toys?meta=*")
    assert (answer.response.body.value, answer.inferred) == ({"data": toys} | meta(1, 1), True)
