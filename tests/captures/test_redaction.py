"""What the user declares secret reaches no output, and is never counted as equal."""

import pytest

from tests.recordings import Text, call, differences, write_har

SECRET = "hunter 2/é"
CALLS = {
    "a member": call("GET /api/a", {"key": f"it is {SECRET}!"}),
    "a member's name": call("GET /api/a", {SECRET: 1}),
    "a request body": call("POST /api/a", {}, sent={"key": SECRET}),
    "a query": call("GET /api/a?key=hunter+2%2f%C3%A9", {}),
    "a path": call("GET /api/hunter%202%2F%C3%A9", {}),
    "a header": call("GET /api/a", {}, headers={"X-Note": SECRET}),
    "text": call("GET /api/a", Text(SECRET), type="text/plain"),
    "base64": call("GET /api/a", b"\xff" + SECRET.encode()),
}


def outputs(cli, tmp_path, calls, *flags):
    file = write_har(tmp_path / "capture.har", calls)
    runs = [
        cli("compare", file, "--probe", file, "--log", "run.jsonl", "--verbose", *flags),
        cli("inspect", file, *(f"--record={index}" for index in range(len(calls))), "--json", *flags),
        cli("inspect", file, "--view", "state", "--json", *flags),
        cli("inspect", file, "--as-evidence", *flags),
    ]
    assert [run.stderr for run in runs] == [""] * 4
    return "".join(run.stdout for run in runs) + (tmp_path / "run.jsonl").read_text()


def test_a_sensitive_value_is_in_no_output(cli, tmp_path):
    shown = outputs(cli, tmp_path, list(CALLS.values()), "--sensitive-value", SECRET)
    assert "hunter" not in shown
    assert CALLS["base64"]["response"]["content"]["text"] not in shown


def test_what_a_path_removes_is_in_no_output(cli, tmp_path):
    calls = [
        call("POST /api/login", {"session": {"key": "hunter2222"}, "n": 1}, sent={}),
        call("GET /api/me?s=hunter2222", {}),
    ]
    assert "hunter" not in outputs(cli, tmp_path, calls, "--redact", "/session")


def test_a_removed_value_is_counted_as_uncompared(diff):
    report = diff([call("GET /a", {"key": "one", "n": 1})], [call("GET /a", {"key": "two", "n": 2})], redact=["/key"])
    assert (differences(report), report.summary.accepted) == ([[("value", "/n")]], {"redacted": 1})


def test_only_the_live_side_can_be_uncompared(diff):
    report = diff([call("GET /a", {"key": "one"})], [call("GET /a", {"key": SECRET})], sensitive_values=[SECRET])
    assert differences(report) == [[("value", "/key")]]


def test_an_error_holds_no_declared_value(cli):
    done = cli("inspect", "hunter2.har", "--sensitive-value", "hunter2")
    assert (done.returncode, "hunter2" in done.stderr) == (2, False)


@pytest.mark.parametrize("flags", [[], ["--json"], ["--record", "0"]], ids=str)
def test_inspect_shows_no_credential(cli, tmp_path, flags):
    file = write_har(tmp_path / "a.har", [call("POST /a?api_key=hunter2", {"user": {"password": "hunter2"}}, sent={})])
    shown = cli("inspect", file, *flags).stdout
    assert "/a?api_key=" in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    "command", [["diff", "hunter2", "b"], ["compare", "a", "--probe", "hunter2"]], ids=lambda it: it[0]
)
def test_a_folders_error_holds_no_declared_value(cli, tmp_path, command):
    for name in ("hunter2", "b"):
        (tmp_path / name).mkdir()
    done = cli(*command, "--sensitive-value", "hunter2")
    assert ("holds no captures" in done.stderr, "hunter2" in done.stderr) == (True, False)
