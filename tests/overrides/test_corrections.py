import pytest

import truetwin
from tests.recordings import call, write_har

LINES = [
    {"id": 1, "code": "ab", "keeper": 2},
    {"id": 2, "code": "cd", "keeper": 2},
    {"id": 3, "code": "ef", "keeper": 1},
]
STAFF = [{"id": 1, "name": "Ann", "lineId": 3}, {"id": 2, "name": "Bob", "lineId": 1}]
CAPTURE = [
    call("GET /lines", LINES),
    call("GET /staff", STAFF),
    call("GET /archive", [{"serial": "x-1", "code": "gh"}, {"serial": "x-2", "code": "ij"}]),
    call("GET /flags/beta", {"on": True}),
    call("PUT /flags/beta", {"on": False}, sent={"on": False}),
    call("GET /flags/beta", {"on": False}),
]


@pytest.fixture
def learn(tmp_path, written):
    return lambda source: truetwin.learn(write_har(tmp_path / "depot.har", CAPTURE), overrides=written(source))


def test_a_key(learn):
    assert learn("").episode().state.find("lines", "cd") is None
    assert learn("overrides.key('lines', 'code')").episode().state.find("lines", "cd")["id"] == 2


@pytest.mark.parametrize(
    ("source", "type_name", "change"),
    [
        pytest.param("overrides.reference('lines', 'keeper', 'staff')", "lines", {"keeper": 9}, id="made"),
        pytest.param("overrides.reference('staff', 'lineId', None)", "staff", {"lineId": 9}, id="dropped"),
    ],
)
def test_a_reference(learn, source, type_name, change):
    def dangles(twin):
        try:
            twin.seed({"change": {type_name: [{"id": 1, **change}]}})
        except truetwin.InputError as error:
            return "which the seed lacks" in str(error)
        return False

    assert [dangles(learn("")), dangles(learn(source))] == ([True, False] if "None" in source else [False, True])


def test_a_route(learn):
    assert learn("").episode().request("PUT", "/flags/dark", {"on": True}).refusal
    twin = learn("overrides.route('/flags/{flag}')")
    assert {"get_flags_by_flag", "put_flags_by_flag"} <= {tool.name for tool in twin.tools}
    assert twin.episode().call("get_flags_by_flag", {"flag": "beta"}).body == {"on": True}


def test_names_and_types_that_are_joined_by_one(learn):
    source = """
        overrides.rename_type("lines", "routes")
        overrides.rename_type("archive", "routes")
        overrides.key("routes", "code")
        overrides.rename_type("beta", "flag")
    """
    state = learn(source).episode().state
    assert set(state) == {"routes", "staff", "flag"}
    assert sorted(route["code"] for route in state["routes"]) == ["ab", "cd", "ef", "gh", "ij"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        pytest.param("overrides.key('line', 'code')", "mine.py:2: .*Did you mean 'lines'", id="type"),
        pytest.param("overrides.key('lines', 'cod')", "Did you mean 'code'", id="member"),
        pytest.param("overrides.key('lines', 'keeper')", "does not tell the recorded lines apart", id="no key"),
        pytest.param("overrides.reference('lines', 'keper', 'staff')", "Did you mean 'keeper'", id="field"),
        pytest.param("overrides.route('/flag/{name}')", "Did you mean '/flags/beta'", id="route"),
        pytest.param("overrides.rename_type('stuff', 'people')", "Did you mean 'staff'", id="name"),
        pytest.param("overrides.rename_type('archive', 'lines')", "Give 'lines' a `key`", id="two keys"),
    ],
)
def test_a_wrong_correction_is_an_error(learn, source, message):
    with pytest.raises(truetwin.InputError, match=message):
        learn(source)
