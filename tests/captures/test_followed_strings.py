"""What a path removes from one recording is removed from the recording that it is compared with."""

import pytest

from tests.recordings import call

HOLDER = [call("GET /api/a", {"key": "hunter2222", "note": "plain"})]
ECHO = [call("GET /api/a", {"key": "another-key", "note": "it is hunter2222"})]


@pytest.mark.parametrize("sides", [(HOLDER, ECHO), (ECHO, HOLDER)], ids=["from live", "from other"])
@pytest.mark.parametrize(("path", "kept"), [("/key", False), ("/other", True)])
def test_the_sides_of_a_diff_share_them(diff, tmp_path, sides, path, kept):
    diff(*sides, redact=[path], log=tmp_path / "log")
    assert ("hunter2222" in (tmp_path / "log").read_text()) == kept


def test_a_probe_loses_the_captures(compare, tmp_path):
    compare(HOLDER, ECHO, redact=["/key"], log=tmp_path / "log")
    assert "hunter2222" not in (tmp_path / "log").read_text()


def test_a_probe_does_not_depend_on_the_others(compare):
    capture = [call("GET /api/a", {"key": "a-third-key", "note": "plain"})]
    alone, second = (compare(capture, *probes, redact=["/key"]).probes[-1] for probes in ([ECHO], [HOLDER, ECHO]))
    assert alone.results == second.results


@pytest.mark.parametrize(("query", "kept"), [("key=hunter2222&key=second", False), ("k=hunter2222&key=second", True)])
def test_each_value_of_a_repeated_name_is_followed(diff, tmp_path, query, kept):
    calls = [call(f"GET /api/a?{query}", {"note": "hunter2222"})]
    diff(calls, calls, redact=["/key"], log=tmp_path / "log")
    assert ("hunter2222" in (tmp_path / "log").read_text()) == kept


@pytest.mark.parametrize(("path", "kept"), [("/key", False), ("/other", True)])
def test_a_probes_answers_lose_its_own(compare, tmp_path, path, kept):
    compare(ECHO, HOLDER, redact=[path], log=tmp_path / "log")
    assert ("hunter2222" in (tmp_path / "log").read_text()) == kept
