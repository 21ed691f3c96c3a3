import pytest
from hypothesis import given, strategies as st

from tests.surface.recordings import recording
from truetwin.messages.manifest import DEFAULT_TEMPLATE_RULES, TEMPLATE_RULES
from truetwin.surface.groups import format_groups
from truetwin.surface.manifest import build_manifest
from truetwin.surface.router import Router
from truetwin.surface.templates.spelling import apply_rules

TOKEN = "abcdefghijk1"
UNCHANGED = None


def check(rules: list[str], paths: str, expected: str | None) -> None:
    tools = build_manifest(recording(*paths.split()), rules).tools
    assert [tool.path_template for tool in tools] == sorted((expected or paths).split())


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        pytest.param("/uid/a /uid/b", "/uid/{uid}", id="literals after uid merge"),
        pytest.param("/uid/a/uid/b", "/uid/{uid}/uid/{uid_2}", id="twice in a path"),
        pytest.param("/uid/search /uid/", UNCHANGED, id="a stop word or nothing"),
        pytest.param("/uid/7", "/uid/{numeric}", id="a format comes first"),
    ],
)
def test_after_uid_literal(paths: str, expected: str | None) -> None:
    check(["after-uid-literal"], paths, expected)


def test_opaque_token_takes_no_sibling_by_itself() -> None:
    check(["opaque-token"], f"/a/b/{TOKEN} /a/b/general", "/a/b/{uid} /a/b/general")


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        pytest.param("/a/tags/x1 /a/tags/y:z /a/tags/top", "/a/tags/{tag_id} /a/tags/top", id="two identifiers"),
        pytest.param("/a/tags/x1 /a/tags/top", UNCHANGED, id="one identifier"),
        pytest.param("/tags/x1 /tags/x2", UNCHANGED, id="too near the root"),
        pytest.param("/a/tags/x1/p /a/tags/x2/q", UNCHANGED, id="two differences"),
        pytest.param("/a/tags/a-b /a/tags/c-d /a/tags/e-f", "/a/tags/{tag_id}", id="three hyphenated names"),
        pytest.param("/a/tags/a-b-c /a/tags/d-e-f", UNCHANGED, id="two hyphenated names"),
        pytest.param("/a/tag/a-b /a/tag/c-d /a/tag/e-f", UNCHANGED, id="hyphens under a singular"),
        pytest.param("/a/1/x1 /a/2/x2", "/a/{numeric}/{id_2}", id="after a parameter"),
        pytest.param(f"/a/b/general /a/b/{TOKEN}", "/a/b/{uid}", id="a parameter absorbs a literal"),
        pytest.param(f"/a/b/{TOKEN} /a/b/list /a/b/", "/a/b/{uid} /a/b/list /a/b/", id="but no stop word or nothing"),
        pytest.param("/a/b/7 /a/b/general", "/a/b/{numeric} /a/b/general", id="a format absorbs none"),
        pytest.param(f"/a/b/x1{'/c' * 29} /a/b/x2{'/c' * 29}", "/a/b/{b_id}" + "/c" * 29, id="32 segments"),
        pytest.param(f"/a/b/x1{'/c' * 30} /a/b/x2{'/c' * 30}", UNCHANGED, id="33 segments"),
    ],
)
def test_sibling_variance(paths: str, expected: str | None) -> None:
    check(["sibling-variance", "opaque-token"], paths, expected)


@pytest.mark.parametrize(
    ("route", "pairs", "merges"),
    [
        pytest.param("/api/v1/repos/{}/issues", "a/x a/y b/x", True, id="three pairs"),
        pytest.param("/api/repos/{}/issues", "a/x a/y b/x", True, id="a pair at index two"),
        pytest.param("/repos/{}/issues", "a/x a/y b/x", False, id="too near the root"),
        pytest.param("/api/v1/repos/{}/issues", "a/x b/y", False, id="two pairs"),
        pytest.param("/api/v1/repos/{}/issues", "a/x a/y a/z", False, id="one position varies"),
        pytest.param("/api/v1/repo/{}/issues", "a/x a/y b/x", False, id="under a singular"),
        pytest.param("/api/v1/repos/{}", "a/x a/y b/x", False, id="nothing follows"),
        pytest.param("/api/v1/repos/{}/issues", "a/x b/y c/search d/v2", False, id="stop words and versions"),
    ],
)
def test_sibling_pair_variance(route: str, pairs: str, merges: bool) -> None:
    paths = " ".join(map(route.format, pairs.split()))
    check(["sibling-pair-variance"], paths, route.format("{repo_namespace}/{repo_name}") if merges else UNCHANGED)


@pytest.mark.parametrize(
    ("observed", "literal", "shares"),
    [
        pytest.param("home", "home", True, id="an observed value"),
        pytest.param("home", "away", False, id="another short word"),
        pytest.param("A-1 long", "B-2", True, id="a digit, and the same length and classes"),
        pytest.param("A-1 long", "B-22", False, id="another length"),
        pytest.param("A-1 long", "B_2", False, id="another punctuation mark"),
        pytest.param("ABCDEFG1 abcdefgh", "ZYXWvuts", True, id="the one length, and known classes"),
        pytest.param("ABCDEFG1 ABCDEFGH2", "ZYXWVUTS", False, id="two lengths"),
        pytest.param("ABCDEF1", "ZYXWVUT", False, id="one length, but short"),
        pytest.param("ABCDEFG1", "zyxwvuts", False, id="an unknown class"),
        pytest.param("abcdefgh", "settings", False, id="a stop word"),
        pytest.param("a1", "v2", False, id="a version"),
        pytest.param("12345678", "1234567a", False, id="a format is not shared"),
    ],
)
def test_prefix_variance(observed: str, literal: str, shares: bool) -> None:
    capture = recording(f"DELETE /uid/{literal}/x", *(f"/uid/{value}" for value in observed.split()))
    groups = format_groups(capture.exchanges)
    known = apply_rules(groups[1:], ["after-uid-literal"])
    deletion, *_ = apply_rules([groups[0], *known], ["prefix-variance"])
    assert [(found.name, found.rule) for found in deletion.parameters()] == [("uid", "prefix-variance")] * shares


def test_a_shared_parameter_reaches_other_methods_and_deeper_routes() -> None:
    capture = recording("PATCH /a/sets/C3", "/a/sets/A1", "/a/sets/B2", "/a/sets/A1/books", "/b/sets/A1")
    tools = build_manifest(capture, DEFAULT_TEMPLATE_RULES).tools
    assert [(tool.name, [found.rule for found in tool.params]) for tool in tools] == [
        ("get_a_sets_by_set_id", ["sibling-variance"]),
        ("patch_a_sets_by_set_id", ["prefix-variance"]),
        ("get_a_sets_books_by_set_id", ["prefix-variance"]),
        ("get_b_sets_a1", []),
    ]


def test_a_merged_tool_keeps_its_own_rule_and_its_earliest_template() -> None:
    (tool,) = build_manifest(recording("/a/abcdefghijkl", f"/a/{TOKEN}", "/a/abcdefghijkl")).tools
    assert (tool.params[0].rule, tool.api_surface_template) == ("opaque-token", "/a/abcdefghijkl")
    assert tool.record_ordinals == (0, 1, 2)


SEGMENTS = st.sampled_from(["tags", "uid", "7", "x1", "x2", "a-b", "search", "", "%31", "{uid}", TOKEN])


@given(st.lists(st.lists(SEGMENTS, min_size=1, max_size=4).map("/".join), max_size=30))
def test_every_record_has_one_tool_and_finds_a_route(tails: list[str]) -> None:
    paths = [f"/api/{tail}" for tail in tails]
    tools = build_manifest(recording(*paths), TEMPLATE_RULES).tools
    assert sorted(ordinal for tool in tools for ordinal in tool.record_ordinals) == list(range(len(paths)))
    assert len({tool.name for tool in tools}) == len(tools)
    router = Router(tools)
    assert all(router.match("GET", path) for path in paths)
