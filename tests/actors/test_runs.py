"""A run gives the same bytes however its threads are scheduled, and a failure is never a hang or a report."""

import json
import random
import threading
import time

import pykka
import pytest

import truetwin
from tests.pets import ADA, REX, held
from tests.recordings import write_har
from truetwin.actors.system import ACTORS

SMALL_CAPTURE = "twins/crud.har"
"""What is learned does not matter here, so it should be little."""


def run(example, job, **options):
    """Under the quicker rules, since no verdict matters here."""
    options["rules"] = "standard"
    if job == "compare":
        return truetwin.compare(example / SMALL_CAPTURE, example / "probes", **options)
    return truetwin.diff(example / "probes", example / "twins", **options)


@pytest.mark.parametrize("job", ["compare", "diff"])
def test_handlers_that_sleep_at_random_change_no_byte(example, tmp_path, monkeypatch, job):
    calm_order, arrivals = [], []
    calm = run(example, job, log=tmp_path / "calm.jsonl", on_event=calm_order.append)
    for seed, actor in enumerate(ACTORS):
        naps = random.Random(seed)

        def sleepy(self, message, handle=actor.handle, naps=naps):
            time.sleep(naps.choice([0, 0, 0, 0.002]))
            return handle(self, message)

        monkeypatch.setattr(actor, "handle", sleepy)

    assert run(example, job, log=tmp_path / "sleepy.jsonl", on_event=arrivals.append) == calm
    assert (tmp_path / "sleepy.jsonl").read_bytes() == (tmp_path / "calm.jsonl").read_bytes()
    order = [(event.probe, event.seq) for event in arrivals]
    assert order != sorted(order), "probes are interleaved"
    assert sorted(order, key=lambda position: position[0]) == sorted(order), "each probe's events arrive in order"


def test_each_step_passes_through_the_actors_on_their_own_threads(example):
    seen = []

    def note(event):
        if event.probe == 0 and getattr(event, "step", None) == 1:
            seen.append((type(event).__name__, threading.current_thread().name.partition("-")[0]))

    truetwin.compare(example / SMALL_CAPTURE, example / "probes" / "reads.har", on_event=note)
    assert seen == [
        ("StepLoaded", "Loader"),
        ("StepMatched", "Matcher"),
        ("CallTranslated", "IdMapper"),
        ("CallAnswered", "EnvironmentActor"),
        ("IdsLearned", "IdMapper"),
        ("StepCompared", "Differ"),
    ]


class Bystander(pykka.ThreadingActor):
    def on_receive(self, message):
        return message


@pytest.mark.parametrize("error", [ValueError, SystemExit])
@pytest.mark.parametrize("actor", ACTORS, ids=lambda actor: actor.role)
def test_a_handler_that_raises_fails_the_run(tmp_path, monkeypatch, actor, error):
    pets = write_har(tmp_path / "pets.har", held(REX, ADA))

    def broken(self, message, handle=actor.handle):
        if message.probe == 3:
            raise error("boom")
        return handle(self, message)

    monkeypatch.setattr(actor, "handle", broken)
    bystander = Bystander.start()
    threads, events = set(threading.enumerate()), []
    try:
        with pytest.raises(truetwin.RunError, match=f"{actor.role}, probe 3.*boom"):
            truetwin.compare(pets, [pets] * 6, log=tmp_path / "run.jsonl", on_event=events.append)
        assert set(threading.enumerate()) <= threads
        assert bystander.ask("still here") == "still here"
    finally:
        bystander.stop()

    last = json.loads((tmp_path / "run.jsonl").read_text().splitlines()[-1])
    assert (last["event"], last["actor"]) == ("run-failed", actor.role)
    assert [event.actor for event in events if type(event).__name__ == "RunFailed"] == [actor.role]
    with pytest.raises(truetwin.InputError, match="the run failed"):
        truetwin.replay(tmp_path / "run.jsonl")


@pytest.mark.parametrize("role", ["id-mapper", "environment", "differ"])
def test_a_failure_after_the_last_step_still_fails_the_run(example, monkeypatch, role):
    actor = next(actor for actor in ACTORS if actor.role == role)

    def late(self, message, handle=actor.handle):
        if type(message).__name__ == "ProbeClosed":
            time.sleep(0.05)
            raise ValueError("boom")
        return handle(self, message)

    monkeypatch.setattr(actor, "handle", late)
    with pytest.raises(truetwin.RunError, match="boom"):
        truetwin.compare(example / SMALL_CAPTURE, example / "probes" / "reads.har")


def test_more_probes_than_the_window_come_back_in_argument_order(tmp_path):
    files = [write_har(tmp_path / f"{length}.har", held(REX, ADA)[:1] * length) for length in range(6, 0, -1)] * 4
    report = truetwin.compare(files[0], files)
    assert [probe.label for probe in report.probes] == [file.name for file in files]
    assert report.probes[:6] == report.probes[18:]


def test_the_library_prints_nothing_and_leaves_no_thread(example, capfd):
    threads = set(threading.enumerate())
    assert run(example, "diff").summary.steps > 100
    assert capfd.readouterr() == ("", "")
    assert set(threading.enumerate()) <= threads
