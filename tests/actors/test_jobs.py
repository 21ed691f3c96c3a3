"""Probes in worker processes, and on an executor."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import truetwin


def test_any_number_of_jobs_gives_the_same_bytes(cli, example, tmp_path):
    command = ("compare", example / "twins" / "crud.har", "--probe", example / "probes", "--json")
    one, two = (cli(*command, "--jobs", count, "--log", f"{count}.log", "--html", f"{count}.html") for count in (1, 2))
    assert (two.returncode, two.stdout) == (0, one.stdout)
    for suffix in ("log", "html"):
        assert (tmp_path / f"1.{suffix}").read_bytes() == (tmp_path / f"2.{suffix}").read_bytes()


@pytest.mark.parametrize(("jobs", "rules"), [(1, "standard"), (5, "extended")])
def test_an_executor_gives_the_same_bytes(example, tmp_path, jobs, rules):
    sides, alone, spread = (example / "probes", example / "twins"), tmp_path / "alone", tmp_path / "spread"
    with ThreadPoolExecutor(3) as executor:
        report = truetwin.diff(*sides, rules=rules, log=spread, executor=executor, jobs=jobs)
    assert report == truetwin.diff(*sides, rules=rules, log=alone)
    assert spread.read_bytes() == alone.read_bytes()


def test_a_bad_probe_is_the_input_s_fault_and_leaves_no_log(example, tmp_path):
    (tmp_path / "bad.har").write_text("{")
    with ThreadPoolExecutor(2) as executor, pytest.raises(truetwin.InputError, match=r"bad\.har"):
        truetwin.compare(
            example / "twins" / "crud.har",
            [example / "probes" / "crud.har", tmp_path / "bad.har"],
            log=tmp_path / "log",
            executor=executor,
        )
    assert [it.name for it in tmp_path.iterdir()] == ["bad.har"]


def test_a_worker_that_dies_fails_the_run(example, tmp_path):
    os.mkfifo(tmp_path / "never.har")
    of_other_tests = set(multiprocessing.active_children())

    def kill_the_workers(event):
        for worker in set(multiprocessing.active_children()) - of_other_tests:
            worker.kill()

    probes = [example / "probes" / "crud.har", tmp_path / "never.har"]
    with pytest.raises(truetwin.RunError, match="a worker died"):
        truetwin.compare(
            example / "twins" / "crud.har", probes, jobs=2, log=tmp_path / "log", on_event=kill_the_workers
        )
    with pytest.raises(truetwin.InputError, match="the run failed in the worker"):
        truetwin.replay(tmp_path / "log")
    assert set(multiprocessing.active_children()) <= of_other_tests
