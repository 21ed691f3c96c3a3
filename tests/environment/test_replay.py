import pytest

from tests.recordings import UNRECORDED, call
from truetwin.messages.events import CallAnswered


@pytest.mark.parametrize(
    ("recorded", "asked", "chosen"),
    [
        pytest.param(["/1", "/2"], "/2", 1, id="the same path"),
        pytest.param(["/1", "/2"], "/3", 0, id="an unknown id gets the earliest"),
        pytest.param(["/1", "/2"], "/%32", 1, id="the argument decoded once"),
        pytest.param(["/a1", "/a%31"], "/a%31", 1, id="the spelling breaks a tie"),
        pytest.param(["/a0", "/a%31"], "/a1", 1, id="the recording decoded once"),
        pytest.param(["/a0", "/a1"], "/a%2531", 0, id="nothing is decoded twice"),
        pytest.param(["/1?a=1", "/2?a=2"], "/1?a=2", 0, id="the path outweighs the query"),
        pytest.param(["?a=1&b=1", "?a=2&b=2"], "?b=2", 1, id="more equal query values"),
        pytest.param(["?a=1&a=2", "?a=1"], "?a=1", 1, id="a name's whole list of values"),
        pytest.param(["?a=1&b=1", "?b=1&a=1"], "?b=1&a=1", 1, id="the same order"),
        pytest.param(["?a=1", ""], "", 1, id="a bare call prefers a bare recording"),
        pytest.param(["?a=1", "?a=2"], "", 0, id="but takes a filtered one"),
        pytest.param(["", ""], "", 0, id="a tie goes to the earliest"),
    ],
)
def test_choosing_a_recording(compare, recorded, asked, chosen):
    events = []
    capture = [call(f"GET /api/v1/pets{line}", {"id": line[1:], "name": "Rex"}) for line in recorded]
    compare(capture, [call(f"GET /api/v1/pets{asked}", {})], replay_only=True, on_event=events.append)
    assert [event.outcome.ordinal for event in events if isinstance(event, CallAnswered)] == [chosen]


def test_the_same_body_wins_among_equally_good_recordings(compare):
    capture = [call("POST /api/search", [term], sent={"q": term, "n": 1}) for term in "abc"]
    assert (
        compare(capture, [call("POST /api/search", ["b"], sent={"n": 1, "q": "b"})], replay_only=True).summary.equal
        == 1
    )


def test_a_recording_with_no_answer_is_never_chosen(compare):
    capture = [call("GET /api/a", status=0), call("GET /api/a", [1])]
    assert compare(capture, [call("GET /api/a", [1])], replay_only=True).summary.equal == 1


@pytest.mark.parametrize("replay_only", [True, False])
@pytest.mark.parametrize(
    "noise",
    [
        pytest.param(call("GET /api/a", {"error": "busy"}, status=503), id="a passing 503"),
        pytest.param(call("GET /api/a", status=304), id="a 304"),
        pytest.param(call("GET /api/a", UNRECORDED), id="an aborted attempt"),
    ],
)
def test_a_failed_attempt_does_not_hide_the_answer(compare, noise, replay_only):
    good = call("GET /api/a", [{"id": 1}])
    assert compare([noise, good, noise], [good], replay_only=replay_only).summary.equal == 1


def test_a_query_that_failed_and_may_have_been_a_write_does_not_hide_its_retry(compare):
    failed, good = (call("POST /api/search", [status], sent={"q": 1}, status=status) for status in (502, 200))
    assert compare([failed, good], [good], replay_only=True).summary.equal == 1


def test_only_the_recorded_validator_gets_a_304(compare):
    unchanged = call("GET /api/a", status=304, sent_headers={"If-None-Match": '"1"'})
    stale = call("GET /api/a", [1], sent_headers={"If-None-Match": '"0"'})
    assert compare([unchanged, call("GET /api/a", [1])], [unchanged, stale], replay_only=True).summary.equal == 2


def test_a_cache_buster_plays_no_part_in_the_choice(compare):
    capture = [call("GET /api/a?kind=old&_=1767603600123", [0]), call("GET /api/a?_=1767603600456", [1])]
    assert compare(capture, [call("GET /api/a?_=1767603609999", [1])], replay_only=True).summary.equal == 1


def test_routes_with_nothing_to_learn_from_cost_the_others_nothing(compare):
    preflight = call("OPTIONS /api/a", status=204, sent_headers={"Access-Control-Request-Method": "GET"})
    good = call("GET /api/a", [{"id": 1}])
    assert compare([preflight, call("GET /api/b/1", status=0), good], [good]).summary.equal == 1


def test_a_new_body_gets_a_success_and_a_recorded_one_its_own_answer(compare):
    refused, taken, new = (call("POST /api/a", {}, sent={"n": n}, status=400 if n == 0 else 200) for n in range(3))
    assert compare([refused, taken], [new, refused], replay_only=True).summary.equal == 2
