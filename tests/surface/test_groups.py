import pytest

from tests.surface.recordings import exchange, recording
from truetwin.messages.http import Body, UnusableRecord
from truetwin.messages.manifest import GroupFlags, Parameter, QueryName
from truetwin.surface.groups import api_surface, primary_origin


@pytest.mark.parametrize(
    ("answers", "origin"),
    [
        pytest.param([("a", "text/html"), ("a", "text/css"), ("b", "text/plain")], "b", id="most JSON-like"),
        pytest.param([("a", "text/plain"), ("b", "text/plain"), ("b", None)], "b", id="then most records"),
        pytest.param([("b", None), ("a", None)], "a", id="then code point"),
        pytest.param([], "", id="no records"),
    ],
)
def test_primary_origin(answers: list[tuple[str, str | None]], origin: str) -> None:
    assert primary_origin(exchange("/", kind=kind, origin=host) for host, kind in answers) == origin


@pytest.mark.parametrize(
    ("method", "answer"),
    [
        pytest.param("POST", lambda n: {"ok": 1}, id="one receipt"),
        pytest.param("POST", lambda n: {"id": n, "errors": []}, id="receipts with ids"),
        pytest.param("GET", lambda n: {"flags": {"a": True}}, id="polled settings"),
    ],
)
def test_a_busier_host_that_says_less_is_not_the_application(method, answer) -> None:
    beacons = [exchange(f"{method} /collect", body=Body.of_json(answer(n)), origin="a") for n in range(30)]
    calls = [exchange(f"/pets/{n}", body=Body.of_json({"id": n}), origin="b") for n in range(2)]
    assert primary_origin(beacons + calls) == "b"


def test_an_application_of_posts_alone_outweighs_a_fetched_file() -> None:
    calls = [exchange("POST /graphql", body=Body.of_json({"data": {"n": n}}), origin="b") for n in range(2)]
    assert primary_origin([exchange("/en.json", body=Body.of_json({"a": "b"}), origin="a"), *calls]) == "b"


def test_a_group_sums_up_its_records() -> None:
    hidden = UnusableRecord(3, "url-redacted")
    missing = exchange("/pets/10?a+b=1", 404, "Text/HTML; charset=utf-8")
    surface = api_surface(recording("/pets/7?z=1&z=2&a%20b", missing, exchange("/pets/7", None), hidden))
    (group,) = surface.groups
    assert group.path_template == "/pets/{numeric}"
    assert group.templated_segments == (Parameter(1, "id", "numeric", "inferred", ("10", "7")),)
    assert group.record_ordinals == (0, 1, 2)
    assert (group.statuses, group.content_types) == ((200, 404), ("application/json", "text/html"))
    assert group.query_parameter_names == (QueryName("a b", (0, 1)), QueryName("z", (0,)))
    assert group.flags == GroupFlags(single_sample=False, mixed_statuses=True, mixed_content_types=True)
    assert (surface.templated_groups, surface.excluded) == (1, (hidden,))


def test_groups_stay_apart_and_sort_by_origin_template_and_method() -> None:
    surface = api_surface(recording(exchange("/a", origin="http://z"), "PUT /b", "/b", "/a/%2e%2e/b", "/%31"))
    lines = [f"{group.method} {group.path_template}" for group in surface.groups]
    assert lines == ["GET /%31", "GET /a/%2e%2e/b", "GET /b", "PUT /b", "GET /a"]
