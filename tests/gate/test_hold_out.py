"""Held-out probes: their totals decide, and nothing else of them shows."""

import pytest

import truetwin
from tests.recordings import call, write_har


def item(key, name=None):
    return call(f"GET /items/{key}", {"id": key, "name": name or f"item {key}"})


CAPTURE = [call("GET /items", [{"id": key, "name": f"item {key}"} for key in range(1, 14)]), item(1), item(2)]
SEEN = [item(3)]


def held(wrong):
    """Ten steps, of which some cannot agree."""
    return [item(key, "unforeseen" if key < 4 + wrong else None) for key in range(4, 14)]


@pytest.fixture
def judge(tmp_path):
    def run(*held_out, seen=SEEN, **options):
        for index, calls in enumerate(held_out):
            write_har(tmp_path / "held" / f"{index}.har", calls)
        files = write_har(tmp_path / "capture.har", CAPTURE), write_har(tmp_path / "seen.har", seen)
        return truetwin.judge(*files, hold_out=tmp_path / "held", min_kill=0, **options)

    return run


@pytest.mark.parametrize(
    ("held_out", "options", "expected"),
    [
        pytest.param([held(1)], {}, (True, 9, 10), id="a drop of ten points passes"),
        pytest.param([held(2)], {}, (False, 8, 10), id="a larger one fails"),
        pytest.param([held(2)], {"max_drop": 0.2}, (True, 8, 10), id="unless it is allowed"),
        pytest.param([held(2), SEEN, CAPTURE, held(2)], {}, (False, 8, 10), id="copies do not count"),
        pytest.param([held(0)], {"seen": [item(3, "other")]}, (False, 10, 10), id="scored though the replay fails"),
    ],
)
def test_totals(judge, held_out, options, expected):
    verdict = judge(*held_out, **options)
    check = verdict.checks[1]
    assert (verdict.passed, check.held, check.checked) == expected
    assert [check.name for check in verdict.checks] == ["replay", "hold-out", "schema", "relations", "mutation"]


def test_probes_that_were_seen_are_not_held_out(judge):
    with pytest.raises(truetwin.InputError, match="Record other probes"):
        judge(SEEN)


def test_nothing_but_totals_is_shown_or_written(cli, tmp_path):
    write_har(tmp_path / "capture.har", CAPTURE)
    write_har(tmp_path / "seen.har", SEEN)
    write_har(tmp_path / "hidden" / "hidden.har", [*held(2), call("GET /hidden", {"unforeseen": 1})])
    gate = "gate", "capture.har", "--hold-out", "hidden"
    done = cli(*gate, "--probe", "seen.har", "-o", "verdict.json", "--log", "log", "--verbose", "--debug")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "FAIL at the hold-out check")
    everything = done.stdout + done.stderr + (tmp_path / "verdict.json").read_text() + (tmp_path / "log").read_text()
    assert [word for word in ("hidden", "unforeseen", "/items/4") if word in everything] == []
    assert "Give those too" in cli(*gate).stderr
