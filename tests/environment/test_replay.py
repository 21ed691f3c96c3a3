import pytest

from tests.recordings import call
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
    capture = [call(f"GET /api/v1/pets{line}", {}) for line in recorded]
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
