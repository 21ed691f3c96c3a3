import pytest

from tests.recordings import NOTHING, UNRECORDED, Text, call, write_har
from truetwin.captures.loading import CaptureFile
from truetwin.messages.options import Options
from truetwin.surface.traffic import cache_busters, informative

PETS = [{"id": 1, "name": "Rex"}]
GOOD = call("GET /pets", PETS)
STAMPS = (1767603600123, 1767603601456)
ASKS = {"Origin": "http://localhost", "Access-Control-Request-Method": "PUT"}


@pytest.fixture
def exchanges(tmp_path):
    return lambda calls: CaptureFile(write_har(tmp_path / "a.har", calls), Options()).recording().exchanges


def post(status, name="Ada"):
    return call("POST /pets", {}, sent={"name": name}, status=status)


def repeated(name, values=STAMPS, answers=(PETS, PETS)):
    return [call(f"GET /pets?{name}={value}", answer) for value, answer in zip(values, answers, strict=True)]


KEPT = {
    "a preflight": ([call("OPTIONS /pets", status=204, sent_headers=ASKS), GOOD], [1]),
    "one known by its answer": ([call("OPTIONS /pets", headers={"Access-Control-Allow-Methods": "PUT"}), GOOD], [1]),
    "another OPTIONS": ([call("OPTIONS /pets", {"name": "Pets"}, sent_headers={"Accept": "*/*"})], [0]),
    "an unanswered read": ([call("GET /pets", status=0)], []),
    "a lost body, then the whole": ([call("GET /pets", UNRECORDED), GOOD], [1]),
    "half a body, then the whole": ([call("GET /pets", Text('[{"id"')), GOOD], [1]),
    "a lost body alone": ([call("GET /pets", UNRECORDED)], [0]),
    **{f"a passing {code}": ([call("GET /pets", {}, status=code), GOOD, call("GET /pets", {}, status=code)], [1]) for code in (429, 500, 502, 503, 504)},
    "a 503 with another cache-buster": ([call(f"GET /pets?_={STAMPS[0]}", {}, status=503), call(f"GET /pets?_={STAMPS[1]}", PETS)], [1]),
    "a 503 for another query": ([call("GET /pets?a=1", {}, status=503), GOOD], [0, 1]),
    "a 404": ([call("GET /pets", {}, status=404), GOOD], [0, 1]),
    "an empty 304 beside the answer": ([call("GET /pets", status=304), GOOD], [1]),
    "a write that was turned away": ([post(429), post(503), post(201)], [2]),
    "one that was never retried": ([post(503), post(201, "Bob")], [0, 1]),
    "writes that may have taken effect": ([post(0), post(500), post(504), post(201)], [0, 1, 2, 3]),
}  # fmt: skip


@pytest.mark.parametrize(("calls", "kept"), KEPT.values(), ids=KEPT)
def test_what_is_learned_from(exchanges, calls, kept):
    assert [exchange.ordinal for exchange in informative(exchanges(calls))] == kept


@pytest.mark.parametrize(
    ("method", "cached", "status", "kind"),
    [("GET", PETS, 200, "json"), ("GET", NOTHING, 200, "unrecorded"), ("POST", NOTHING, 304, "none")],
)
def test_the_304_of_a_read_is_the_200_that_it_stands_for(exchanges, method, cached, status, kind):
    [found] = informative(exchanges([call(f"{method} /pets", cached, status=304)]))
    assert (found.response.status, found.response.body.kind) == (status, kind)


BUSTERS = {
    "a clock": (repeated("v"), {"v"}),
    "a random number": (repeated("r", ("0.8127364", "0.1029384")), {"r"}),
    "a random token": (repeated("zq", ("k3j9x1", "p0w8e2")), {"zq"}),
    "a usual name needs no second call": (repeated("_")[:1], {"_"}),
    "another name does": (repeated("v")[:1], set()),
    "a write explains a change": ([*repeated("v"), post(201), call("GET /pets?v=1767603609999", PETS * 2)], {"v"}),
    "the answer changes": (repeated("v", answers=(PETS, PETS * 2)), set()),
    "it does under a usual name": (repeated("_ts", answers=(PETS, PETS * 2)), set()),
    "a value comes twice": (repeated("v", STAMPS[:1] * 2), set()),
    "two sizes that both hold everything": (repeated("size", (50, 100)), set()),
    "two orders of one item": (repeated("sort", ("name", "created")), set()),
    "a bound that is always now": (repeated("until"), set()),
    "filters that find nothing": (repeated("owner", answers=({"items": [], "total": 0},) * 2), set()),
    "ids that the answer shows": (repeated("member", answers=([{"members": STAMPS}],) * 2), set()),
}


@pytest.mark.parametrize(("calls", "names"), BUSTERS.values(), ids=BUSTERS)
def test_cache_busters(exchanges, calls, names):
    assert cache_busters(exchanges(calls)) == names
