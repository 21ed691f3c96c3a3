import hashlib
import json
import shutil
import stat

import pytest

import truetwin
from tests.recordings import call


@pytest.fixture
def log(compare, tmp_path):
    capture = [call("GET /api/pets", [{"id": 1, "name": "Rex"}]), call("GET /api/pets/1", {"id": 1, "name": "Rex"})]
    probe = [call("GET /api/pets", [{"id": 7, "name": "Rex"}]), call("GET /api/pets/7", {"id": 7, "name": "Rex"})]
    compare(capture, probe, probe, log=tmp_path / "run.jsonl")
    return tmp_path / "run.jsonl"


def reseal(log, change):
    """Edit the events as an older release might have written them, and keep the log whole."""
    *events, closing = map(json.loads, log.read_bytes().splitlines())
    for event in events:
        change(event)
    body = "".join(json.dumps(event) + "\n" for event in events).encode()
    log.write_bytes(body + json.dumps({**closing, "sha256": hashlib.sha256(body).hexdigest()}).encode() + b"\n")


@pytest.mark.parametrize("job", ["compare", "diff"])
def test_replay_needs_only_the_log(example, tmp_path, job):
    inputs, log = shutil.copytree(example, tmp_path / "inputs"), tmp_path / "run.jsonl"
    first, second = ("capture.har", "probes") if job == "compare" else ("probes", "twins")
    report = getattr(truetwin, job)(inputs / first, inputs / second, log=log)
    shutil.rmtree(inputs)

    assert truetwin.replay(log) == report
    assert truetwin.recompute(log) == truetwin.Recomputation(report.summary.steps, ())
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert str(tmp_path) not in log.read_text()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        pytest.param(lambda lines: [], "is empty", id="empty"),
        pytest.param(lambda lines: lines[:-1], "cut off after line 29", id="no closing line"),
        pytest.param(lambda lines: [*lines[:4], lines[4][:20]], "cut off in line 5", id="cut inside a line"),
        pytest.param(lambda lines: lines[1:], "line 1 does not open", id="no first line"),
        pytest.param(lambda lines: [*lines[:3], *lines[4:]], "line 4 is out of order", id="a line removed"),
        pytest.param(lambda lines: [*lines[:4], *lines[3:]], "line 5 is out of order", id="a line repeated"),
        pytest.param(
            lambda lines: [lines[0], *lines[15:29], *lines[1:15], lines[29]],
            "line 2 is out of order",
            id="probes swapped",
        ),
        pytest.param(lambda lines: [*lines[:15], lines[29]], "was edited", id="a probe removed"),
        pytest.param(lambda lines: [line.replace(b"Rex", b"Max") for line in lines], "was edited", id="a value edited"),
        pytest.param(lambda lines: [*lines[:3], b"{}\n", *lines[3:]], "line 4 is not an event", id="not an event"),
        pytest.param(lambda lines: lines * 2, "goes on after its closing line", id="two logs joined"),
        pytest.param(lambda lines: [line[:-1] + b"\r\n" for line in lines], "CRLF", id="line endings changed"),
        pytest.param(
            lambda lines: [b'{"format":"truetwin-log","version":99}\n', *lines[1:]], "version 99.*Upgrade", id="newer"
        ),
    ],
)
@pytest.mark.parametrize("job", [truetwin.replay, truetwin.recompute])
def test_a_damaged_log_is_refused(log, damage, message, job):
    log.write_bytes(b"".join(damage(log.read_bytes().splitlines(keepends=True))))
    with pytest.raises(truetwin.InputError, match=f"run.jsonl.*{message}"):
        job(log)


def test_recompute_lists_a_verdict_that_changes(log):
    def differed(event):
        if event["event"] == "step-compared" and (event["probe"], event["step"]) == (1, 1):
            event.update(categories=["value"], differences=[{"category": "value", "pointer": "/id"}], total=1)

    reseal(log, differed)
    assert truetwin.replay(log).summary.equal == 3
    [change] = truetwin.recompute(log).changed
    assert (change.probe, change.before.equal, change.after.equal) == ("probe-1.har", False, True)


def test_recompute_stops_a_probe_where_a_call_would_be_translated_differently(log):
    def translated_otherwise(event):
        if event["event"] == "call-translated" and (event["probe"], event["step"]) == (0, 0):
            event["request"] = {"method": "GET", "path": "/api/dogs"}

    reseal(log, translated_otherwise)
    recomputed = truetwin.recompute(log)
    assert [(change.probe, change.before.ordinal, change.after) for change in recomputed.changed] == [
        ("probe-0.har", 0, None)
    ]
    assert recomputed.steps_checked == 3
