"""The user's rules for noise, compared headers, and suggested rules, under either rule set."""

import pytest

import truetwin
from tests.recordings import Text, call, differences, write_har

pytestmark = pytest.mark.parametrize("rules", ["standard", "extended"])


def row(name, options, live, env, *found):
    return pytest.param(options, live, env, list(found), id=name)


def ignore(*paths):
    return {"ignore": paths}


def unordered(*paths):
    return {"unordered": paths}


ROWS = [
    row("an ignored value", ignore("/took"), {"took": 1, "n": 1}, {"took": 2.5, "n": 2}, ("value", "/n")),
    row("must be present", ignore("/took"), {"took": 1}, {}, ("missing-field", "/took")),
    row("must not be new", ignore("/took"), {}, {"took": 1}, ("extra-field", "/took")),
    row("must keep its type", ignore("/*"), {"a": 1, "b": 1, "c": {}}, {"a": "1", "b": None, "c": []}, ("value", "/a"), ("value", "/b"), ("value", "/c")),
    row("a star is one level", ignore("/*/took"), {"took": 1, "a": {"took": 1}}, {"took": 2, "a": {"took": 2}}, ("value", "/took")),
    row("two stars are any depth", ignore("/**/took"), {"took": 1, "a": [{"took": 1}]}, {"took": 2, "a": [{"took": 2}]}),
    row("a star in a name", ignore("/*_ms"), {"db_ms": 1, "items": 1}, {"db_ms": 2, "items": 2}, ("value", "/items")),
    row("an escaped name", ignore("/a~1b"), {"a/b": 1}, {"a/b": 2}),
    row("for this route", ignore("GET /pets/*:/took"), {"took": 1}, {"took": 2}),
    row("not for another method", ignore("PUT /pets/*:/took"), {"took": 1}, {"took": 2}, ("value", "/took")),
    row("nor another path", ignore("GET /pets:/took"), {"took": 1}, {"took": 2}, ("value", "/took")),
    row("for these tools", ignore("get_*:/took"), {"took": 1}, {"took": 2}),
    row("not for others", ignore("post_*:/took"), {"took": 1}, {"took": 2}, ("value", "/took")),
    row("an ignored name is no key", ignore("/*/name"), [{"name": "a", "n": 1}, {"name": "b", "n": 2}], [{"name": "b", "n": 1}, {"name": "c", "n": 2}]),
    row("ignored items keep their number", ignore("/*"), [1, 2], [3], ("length", "")),
    row("any order", unordered("/tags"), {"tags": ["a", "b"], "rank": ["a", "b"]}, {"tags": ["b", "a"], "rank": ["b", "a"]}, ("order", "/rank")),
    row("of objects with no key", unordered("/a"), {"a": [{"n": 1}, {"n": 2}]}, {"a": [{"n": 2}, {"n": 1}]}),
    row("of lists", unordered("/a"), {"a": [[1, 2], [3, 4]]}, {"a": [[3, 4], [1, 2]]}),
    row("but not within them", unordered("/a"), {"a": [[1, 2]]}, {"a": [[2, 1]]}, ("order", "/a/0")),
    row("a lost item is no order", unordered("/a"), {"a": ["x", "x"]}, {"a": ["x"]}, ("length", "/a")),
    row("nor is a changed one", unordered("/a"), {"a": ["x", "x", "y"]}, {"a": ["y", "x", "y"]}, ("value", "/a/1")),
]  # fmt: skip


@pytest.mark.parametrize(("options", "live", "env", "found"), ROWS)
def test_a_rule_forgives_only_what_it_names(diff, rules, options, live, env, found):
    report = diff([call("GET /pets/1", live)], [call("GET /pets/1", env)], rules=rules, **options)
    assert differences(report) == [found]


@pytest.mark.parametrize(
    ("live", "env", "found"),
    [
        pytest.param({"X-Total-Count": "2"}, {"x-total-count": "2"}, [], id="equal in any case"),
        pytest.param({"X-Total-Count": "2"}, {"X-Total-Count": "3"}, [("value", "")], id="changed"),
        pytest.param({"X-Total-Count": "2"}, {}, [("missing-field", "")], id="lost"),
        pytest.param({}, {"X-Total-Count": "2"}, [("extra-field", "")], id="new"),
        pytest.param({"Server": "a"}, {"Server": "b"}, [], id="others go uncompared"),
    ],
)
def test_a_named_header_is_compared(diff, rules, live, env, found):
    sides = ([call("GET /pets", [], headers=headers)] for headers in (live, env))
    assert differences(diff(*sides, rules=rules, compare_headers=["X-Total-Count"])) == [found]


@pytest.mark.parametrize(
    ("live", "env", "ignored", "any_order", "equal"),
    [
        pytest.param({"took": 1, "n": 1}, {"took": 2, "n": 1}, ["/took"], [], 1, id="a duration"),
        pytest.param([{"k": "a", "ms": 1}], [{"k": "a", "ms": 2}], ["/*/ms"], [], 1, id="in every item"),
        pytest.param({"tags": ["a", "b"]}, {"tags": ["b", "a"]}, [], ["/tags"], 1, id="a set"),
        pytest.param({"took": 1}, {}, [], [], 0, id="not a lost field"),
        pytest.param({"took": 1}, {"took": "1"}, [], [], 0, id="not a changed type"),
        pytest.param(["a", "a"], ["a"], [], [], 0, id="not a length"),
    ],
)
def test_suggested_rules_are_narrow(tmp_path, rules, live, env, ignored, any_order, equal):
    files = (write_har(tmp_path / f"{index}.har", [call("GET /pets", it)]) for index, it in enumerate((live, env)))
    found = truetwin.suggest(*files, rules=rules)
    assert found.ignore == tuple(f"GET /pets:{path}" for path in ignored)
    assert found.unordered == tuple(f"GET /pets:{path}" for path in any_order)
    assert found.equal == equal


@pytest.mark.parametrize(
    ("spelled", "found"),
    [("[REDACTED:key]", []), (r"\u005bREDACTED\u003Akey]", []), (r"\u005bREDACTED\u003Bkey]", [("value", "/note")])],
)
def test_a_removed_value_is_known_however_its_mark_is_escaped(diff, rules, spelled, found):
    report = diff([call("GET /a", Text(f'{{"note": "{spelled}"}}'))], [call("GET /a", {"note": "kept"})], rules=rules)
    assert differences(report) == [found]
