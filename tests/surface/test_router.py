import pytest

from tests.surface.recordings import recording
from truetwin.messages.manifest import DEFAULT_TEMPLATE_RULES
from truetwin.surface.manifest import build_manifest
from truetwin.surface.router import Router

TOKEN = "abcdefghijk1"
CAPTURE = recording("/pets/7", "/pets/top", f"/blobs/{'a' * 32}", f"/a/{TOKEN}", "/a/top", f"/{TOKEN}/b", "/c%20d")
ROUTER = Router(build_manifest(CAPTURE, DEFAULT_TEMPLATE_RULES).tools)


@pytest.mark.parametrize(
    ("path", "template"),
    [
        pytest.param("/pets/8", "/pets/{numeric}", id="a format fits"),
        pytest.param("/pets/%38", "/pets/{numeric}", id="once decoded"),
        pytest.param("/pets/%2538", None, id="but not twice"),
        pytest.param("/pets/x", None, id="a format does not fit"),
        pytest.param(f"/blobs/{'1' * 32}", None, id="an earlier format fits"),
        pytest.param("/pets/%74op", "/pets/top", id="a literal, decoded"),
        pytest.param("/c%20d", "/c%20d", id="a literal as written"),
        pytest.param("/a/x%2Fy", "/a/{uid}", id="any segment fits a rule's parameter"),
        pytest.param("/a/", None, id="but not an empty one"),
        pytest.param("/a/top", "/a/top", id="most literals win"),
        pytest.param("/a/b", "/a/{uid}", id="a tie goes to the first"),
        pytest.param("/pets/b", "/{uid}/b", id="a literal that leads nowhere"),
        pytest.param("/pets/7/", None, id="one segment more"),
    ],
)
def test_match(path: str, template: str | None) -> None:
    route = ROUTER.match("GET", path)
    assert (route and ROUTER.tool(route.tool).path_template) == template


def test_a_route_has_one_method_and_names_its_parameters() -> None:
    assert ROUTER.match("GET", "/pets/8").parameters == (1,)
    assert ROUTER.match("PUT", "/pets/8") is None
