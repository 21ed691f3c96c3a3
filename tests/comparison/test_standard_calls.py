"""How a probe's calls are ordered, matched and translated, under the standard rules."""

from functools import partial

import pytest

from tests.recordings import UNRECORDED, call, differences
from truetwin.messages.events import CallTranslated


@pytest.fixture
def diff(diff):
    return partial(diff, rules="standard")


@pytest.fixture
def compare(compare):
    return partial(compare, rules="standard")


def listing(path, **ids):
    return call(f"GET {path}", [{"id": key, "name": name} for name, key in ids.items()])


def item(path, **ids):
    [(name, key)] = ids.items()
    return call(f"GET {path}/{key}", {"id": key, "name": name})


@pytest.fixture
def replayed(compare):
    return lambda *recordings, **options: compare(*recordings, replay_only=True, **options)


@pytest.fixture
def translated(replayed):
    """The last call of a probe as the environment got it, or None if it was not changed."""

    def run(capture, probe):
        events = []
        replayed(capture, probe, on_event=events.append)
        request = [event for event in events if isinstance(event, CallTranslated)][-1].request
        return request and (request.target, request.body.value)

    return run


@pytest.mark.parametrize(
    ("starts", "order"),
    [
        pytest.param(["09:00:02Z", "09:00:01Z", "09:00:01Z"], [1, 2, 0], id="start, then ordinal"),
        pytest.param(["09:00:00.0000002Z", "09:00:00.0000001Z"], [1, 0], id="every fraction digit counts"),
        pytest.param(["09:00:00", "10:00:00+02:00"], [1, 0], id="no zone is UTC"),
        pytest.param(["09:00:02Z", "09:00:01Z", "never"], [0, 1, 2], id="ordinal alone when a start is missing"),
    ],
)
def test_order(replayed, starts, order):
    report = replayed([call("GET /api/a", {})], [call("GET /api/a", {}, at=f"2026-01-05T{at}") for at in starts])
    assert [result.ordinal for result in report.probes[0].results] == order


@pytest.mark.parametrize(
    ("line", "tool"),
    [
        pytest.param("GET /api/pets/9", "get_pets_by_id", id="a parameter"),
        pytest.param("GET /api/pets/%39", "get_pets_by_id", id="fits its format once decoded"),
        pytest.param("GET /api/pets/%2539", None, id="but not twice"),
        pytest.param("GET /api/pets/rex", None, id="another format"),
        pytest.param("GET /api/pets/search", "get_pets_search", id="a literal"),
        pytest.param("PUT /api/pets/9", None, id="another method"),
    ],
)
def test_matching(replayed, line, tool):
    [result] = (
        replayed([item("/api/pets", rex=1), call("GET /api/pets/search", [])], [call(line, {})]).probes[0].results
    )
    assert result.tool == tool
    assert (result.categories == ("no-tool",)) == (result.env_status is None) == (tool is None)


def test_records_that_cannot_be_compared_are_listed_with_their_reason(replayed):
    good = call("GET /api/a", {})
    probe = [
        {"request": {"method": "GET", "url": None}},
        {"request": {"method": "GET", "url": "data:text/plain,a"}},
        {"response": {"status": 200}},
        {"request": {"method": "", "url": "http://shop.test/api/a"}},
        call("GET http://ads.test/api/a", {}),
        call("GET /api/a", status=0),
        good,
        good,
    ]
    events = []
    report = replayed([good], probe, on_event=events.append)
    assert [record.reason for record in report.probes[0].unobserved] == [
        "url-redacted", "url-unparseable", "request-unavailable", "method-unavailable", "other-origin", "no-response",
    ]  # fmt: skip
    assert (report.summary.steps, report.summary.equal, report.summary.unobserved) == (2, 2, 6)
    assert sum(type(event).__name__ == "CallAnswered" for event in events) == 3, "the unanswered call is made"


def test_a_probe_has_its_own_origin(replayed):
    assert replayed([call("GET /api/a", {})], [call("GET http://staging.test/api/a", {})]).summary.equal == 1


@pytest.mark.parametrize(("sent", "category"), [({"a": 1}, ()), ([1], ("refused",))], ids=["an object", "an array"])
def test_the_schema_is_checked_first(replayed, sent, category):
    [result] = replayed([call("POST /api/a", {}, sent={})], [call("POST /api/a", {}, sent=sent)]).probes[0].results
    assert result.categories == category
    assert all(found.env.startswith("Invalid arguments: ") for found in result.differences)


def test_query_names_that_the_tool_does_not_take_are_dropped(replayed):
    [result] = replayed([call("GET /api/a?x=1", [])], [call("GET /api/a?y=1&x=1&y=2", [])]).probes[0].results
    assert (result.equal, result.ignored_query) == (True, ("y", "y"))


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        pytest.param(call("GET /api/pets/7"), ("/api/pets/1", None), id="a path parameter"),
        pytest.param(call("GET /api/pets/8"), None, id="an unknown id"),
        pytest.param(call("GET /api/toys?any=7&q=a+b"), ("/api/toys?any=1&q=a+b", None), id="any query value"),
        pytest.param(call("GET /api/toys?limit=7&Page=7"), None, id="but not paging"),
        pytest.param(
            call("POST /api/toys", sent={"7": [7, "7", {"n": 7}], "b": True, "s": "7 "}),
            ("/api/toys", {"7": [1, "1", {"n": 1}], "b": True, "s": "7 "}),
            id="body values, with their types, and no keys",
        ),
    ],
)
def test_translation(translated, last, expected):
    capture = [listing("/api/pets", rex=1), item("/api/pets", rex=1), call("GET /api/toys"), call("POST /api/toys")]
    assert translated(capture, [listing("/api/pets", rex=7), last]) == expected


def test_a_literal_segment_is_not_translated(translated):
    capture = [listing("/api/pets", rex="a1"), call("GET /api/pets/me", {})]
    assert translated(capture, [listing("/api/pets", rex="me"), call("GET /api/pets/me", {})]) is None


@pytest.mark.parametrize("toy", [2, 7], ids=["another pair", "an equal pair"])
def test_two_collections_can_reuse_a_live_id(replayed, toy):
    def calls(pet, toy):
        lists = [listing("/api/pets", rex=pet), listing("/api/toys", ball=toy)]
        return [*lists, item("/api/toys", ball=toy), item("/api/pets", rex=pet)]

    capture = [*calls(1, toy), item("/api/toys", bone=1)]
    assert differences(replayed(capture, calls(7, 7))) == [[]] * 4


@pytest.mark.parametrize(
    ("parent", "child"),
    [
        pytest.param("1", "10", id="the first parent's map"),
        pytest.param("2", "20", id="the second parent's map"),
        pytest.param("%32", "20", id="a parent decoded once"),
        pytest.param("%2532", "10", id="a second encoding is another parent"),
    ],
)
def test_each_parent_has_its_own_children(translated, parent, child):
    capture = [listing("/api/a/1/b", x=10), listing("/api/a/2/b", y=20), item("/api/a/1/b", x=10)]
    probe = [listing("/api/a/1/b", x=5), listing("/api/a/2/b", y=5), call(f"GET /api/a/{parent}/b/5")]
    assert translated(capture, probe) == (f"/api/a/{parent}/b/{child}", None)


@pytest.mark.parametrize(("field", "found"), [("id", [("value", "/id")]), ("pet_id", [])], ids=["own", "reference"])
def test_a_verbatim_id_differs_only_as_the_entitys_own(diff, field, found):
    last = call("POST /api/pets", {field: 7})
    assert differences(diff([listing("/api/pets", rex=7), last], [listing("/api/pets", rex=1), last]))[1] == found


@pytest.mark.parametrize(
    ("line", "sent", "mapped"),
    [
        pytest.param("POST /api/pets?a=1&b=2", {"name": "Rex"}, 1, id="this very call"),
        pytest.param("POST /api/pets?a=1&b=2", {"name": "Max"}, 0, id="another body"),
        pytest.param("POST /api/pets?a=1&b=2", None, 0, id="a body that the probe did not send"),
        pytest.param("POST /api/pets?a=1", {"name": "Rex"}, 0, id="a shorter query"),
        pytest.param("POST /api/pets?a=1&b=2&c=3", {"name": "Rex"}, 0, id="a name that was dropped"),
    ],
)
def test_ids_are_learned_only_from_a_recording_of_this_call(replayed, line, sent, mapped):
    capture = [call("POST /api/pets?a=1&b=2", {"id": 1}, sent={"name": "Rex"})]
    [probe] = replayed(capture, [call(line, {"id": 7}, **({"sent": sent} if sent else {}))]).probes
    assert (probe.ids_mapped, probe.equal) == (mapped, mapped)


@pytest.mark.parametrize(
    ("status", "categories"),
    [
        pytest.param(200, ("unmapped-id", "status"), id="only the application succeeded"),
        pytest.param(404, (), id="neither"),
    ],
)
def test_unmapped_id(replayed, status, categories):
    report = replayed([call("GET /api/pets/1", {}, status=404)], [call("GET /api/pets/7", {}, status=status)])
    assert report.probes[0].results[0].categories == categories


def test_the_summary_counts_steps_and_rounds_halves_up(replayed):
    capture = [call("GET /api/a", {"x": 1, "y": 1}), call("GET /api/b", [1, 2]), call("GET /api/c", {})]
    probe = [
        *[call("GET /api/a", {"x": 2, "y": 2})] * 13,
        call("GET /api/b", [2, 1]),
        call("GET /api/c", UNRECORDED),
        call("GET /api/d", {}),
    ]
    report = replayed(capture, probe)
    assert (report.summary.agreement, report.summary.agreement_ignoring_order) == (0.063, 0.125)
    assert {name: n for name, n in report.summary.categories.items() if n} == {"value": 13, "order": 1, "no-tool": 1}
    assert [(tool.tool, tool.agreement) for tool in report.tools] == [("get_a", 0), ("get_b", 0), ("get_c", 1)]
    assert report.probes[0].agreement == 0.063


def test_an_unknown_path_value_is_unmapped_though_the_capture_has_no_404(replayed):
    report = replayed(
        [call("GET /api/pets/1", {"name": "Rex"})], [call(f"GET /api/pets/{key}", {"name": "Rex"}) for key in (7, 1)]
    )
    assert [step.categories for step in report.probes[0].results] == [("unmapped-id",), ()]


@pytest.mark.parametrize("name", ["limit", "_limit", "_per_page", "take", "page[size]", "$top", "count", "owner"])
def test_a_paging_value_is_never_translated(replayed, name):
    events = []
    capture, probe = ([call("GET /api/me", {"id": key}), call(f"GET /api/pets?{name}=2", [])] for key in (9, 2))
    replayed(capture, probe, on_event=events.append)
    asked = [event.request for event in events if isinstance(event, CallTranslated)][-1]
    assert (asked and asked.query) == ("owner=9" if name == "owner" else None)
