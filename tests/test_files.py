"""An output never replaces a file of another kind."""

import shutil

import pytest

from tests.recordings import call, write_har

OUTPUTS = ["compare --html", "compare --junit", "compare --markdown", "compare --log", "diff --log", "gate --output", "gate --log"]  # fmt: skip


@pytest.fixture
def write(cli, tmp_path):
    capture = write_har(tmp_path / "capture.har", [call("GET /pets", [{"id": 1}])])
    shutil.copy(capture, tmp_path / "probe.har")

    def run(output, name):
        command, flag = output.split()
        return cli(command, "capture.har", "probe.har", flag, name)

    return run


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_forgotten_name_costs_no_recording(write, tmp_path, output):
    other = write_har(tmp_path / "other.har", [call("GET /toys", [])])
    before = other.read_bytes()
    done = write(output, "other.har")
    assert (done.returncode, other.read_bytes()) == (2, before)
    assert "other.har: is not a" in done.stderr
    assert not list(tmp_path.glob(".truetwin-*"))


@pytest.mark.parametrize("output", OUTPUTS)
def test_an_empty_file_and_an_earlier_output_are_replaced(write, tmp_path, output):
    (tmp_path / "out").touch()
    assert [write(output, "out").returncode < 2 for _ in range(2)] == [True, True]
    assert (tmp_path / "out").stat().st_size


def test_one_output_does_not_replace_another_nor_someones_page(write, tmp_path):
    write("compare --log", "run.jsonl")
    (tmp_path / "index.html").write_text("<!DOCTYPE html><title>Mine</title>")
    assert [write("compare --html", name).returncode for name in ("run.jsonl", "index.html")] == [2, 2]
