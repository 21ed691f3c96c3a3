"""Procedures whose arguments have places and no names, on a recording of Tryton."""

import pytest

import truetwin
from tests.conftest import ROOT
from tests.learning.twin import rows

CONTEXT = {"company": 1}


@pytest.fixture(scope="module")
def twin():
    return truetwin.learn(ROOT / "benchmarks" / "dialects" / "tryton" / "capture.har.gz")


@pytest.fixture
def ask(twin):
    episode = twin.episode()

    def ask(method, *params):
        body = {"id": 1, "method": f"model.{method}", "params": [*params, CONTEXT]}
        answer = episode.request("POST", "/shop/rpc/", body).body
        return answer.get("result", answer.get("error"))

    return ask


def test_each_name_space_has_a_type_of_its_own_though_their_numbers_overlap(twin):
    assert {name: len(entities) for name, entities in twin.episode().state.items()} == {
        "party": 7,
        "address": 6,
        "category": 3,
        "template": 5,
        "product": 7,
    }


@rows(
    "arguments, keys",
    a_condition=(([["name", "ilike", "%green%"]], 0, None, [["id", "ASC"]]), [2, 3]),
    a_sort=(([], 0, None, [["id", "DESC"]]), [5, 4, 3, 2, 1]),
    an_offset_and_a_limit=(([], 3, 1, [["id", "DESC"]]), [2]),
    no_match=(([["name", "=", "Mate"]], 0, None, None), []),
)
def test_a_search_gives_bare_keys(ask, arguments, keys):
    assert ask("product.template.search", *arguments) == keys


def test_a_count_follows_its_condition_and_the_data(ask):
    ask("party.party.create", [{"name": "Café Nord"}])
    assert ask("party.party.search_count", [["name", "ilike", "Café%"]], 0, None) == 3


@rows("names", one=["Mills"], several=["Mills", "Ports", "Fairs"])
def test_a_batch_is_answered_with_the_keys_of_what_it_made(ask, names):
    keys = ask("party.category.create", [{"name": name} for name in names])
    assert ask("party.category.read", keys, ["name"]) == [
        {"id": key, "name": name} for key, name in zip(keys, names, strict=True)
    ]


def test_a_read_is_refused_for_the_one_key_that_names_nothing(ask):
    assert ask("party.party.read", [1, 2], ["name"])[1]["name"] == "Café Lindwurm"
    assert 'records "77"' in ask("party.party.read", [1, 77], ["name"])[1][0]


def test_orders_in_pairs_change_a_list_of_references(ask):
    [key] = ask("party.party.create", [{"name": "Quay Stores"}])
    ask("party.party.write", [key], {"categories": [["add", [1, 3]]]})
    ask("party.party.write", [key], {"categories": [["remove", [1]]]})
    assert ask("party.party.read", [key], ["categories"])[0]["categories"] == [3]
