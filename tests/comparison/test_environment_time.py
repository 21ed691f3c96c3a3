"""The rules are fair to an environment on its capture's clock, and to one on the wall clock."""

from datetime import timedelta

import pytest

import truetwin
from tests.recordings import START, call, write_har
from truetwin.environment.seam import Environment, Session
from truetwin.messages.calls import Answer
from truetwin.messages.http import Body, Response

DAY = 86400
LIVE_START = 10 * DAY
"""The capture is one call at second 0, and the probe was recorded ten days later."""


class Scripted(Environment, Session):
    def __init__(self, answers):
        self._answers = iter(answers)

    def open(self):
        return self

    def answer(self, call):
        return Answer(Response(200, "application/json", Body.of_json(next(self._answers))))


def note(created, updated, expires=None):
    times = {"created_at": created, "updated_at": updated, "expires_at": expires}
    return {"id": 1} | {
        name: (START + timedelta(seconds=at)).isoformat() for name, at in times.items() if at is not None
    }


def answers(seeded, first, second, expires=300):
    """A seeded note is read, and then changed twice. The first change gives it an expiry."""
    return [note(seeded, seeded), note(seeded, first, first + expires), note(seeded, second, first + expires)]


WALL = 90 * DAY


@pytest.mark.parametrize(
    ("given", "agreeing"),
    [
        pytest.param(answers(-7, 1, 2), [True, True, True], id="on from the capture"),
        pytest.param(answers(-7, WALL, WALL), [True, True, True], id="the wall clock, twice within a second"),
        pytest.param(answers(WALL - 1, WALL, WALL + 1), [True, True, True], id="seeded by the wall clock too"),
        pytest.param(answers(-7, -7, -7), [True, False, False], id="it stands still"),
        pytest.param(answers(-7, 5, 2), [True, True, False], id="it runs backwards"),
        pytest.param(answers(-7, 1, 2, -300), [True, False, False], id="born expired"),
        pytest.param(answers(-7, WALL, WALL, -300), [True, False, False], id="born expired by the wall clock"),
        pytest.param(answers(-7, 1, 2, DAY), [True, False, False], id="another lifetime"),
        pytest.param(answers(-7, 1, DAY), [True, True, False], id="it leaps"),
        pytest.param(answers(-400 * DAY, 1, 2), [False, False, False], id="seeded long ago"),
    ],
)
def test_an_environment_s_clock(tmp_path, given, agreeing):
    live = answers(LIVE_START - 20, LIVE_START + 1, LIVE_START + 2)
    calls = [call("GET /notes/1", live[0]), *(call("PATCH /notes/1", answer, sent={}) for answer in live[1:])]
    capture = write_har(tmp_path / "capture.har", [call("GET /notes/1", note(-7, -7))])
    probe = write_har(tmp_path / "probe.har", calls, START + timedelta(seconds=LIVE_START))
    [report] = truetwin.compare(capture, probe, environment=Scripted(given), rules="extended").probes
    assert [step.equal for step in report.results] == agreeing


@pytest.mark.parametrize(("name", "agrees"), [("Rex", True), ("Ada", False)])
def test_a_browser_s_304_stands_for_its_cached_body(compare, name, agrees):
    cached = call("GET /me", {"name": "Rex"}, status=304, sent_headers={"If-None-Match": '"a"'})
    assert compare([call("GET /me", {"name": name})], [cached]).summary.equal == agrees
