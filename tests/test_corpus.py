"""Real applications: what must hold on each, and loose floors. `benchmarks/scoreboard.py` gives the figures."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import truetwin
from truetwin.api.learning import Capture
from truetwin.environment.coverage import coverage_of
from truetwin.environment.explanations import explanation_of
from truetwin.values.pointers import objects_in
from truetwin.values.urls import query_pairs

CORPUS = Path(__file__).parent.parent / "benchmarks" / "corpus"
APPLICATIONS = [CORPUS / name for name in ("directus", "gitea", "json-server", "kinto", "mailpit", "prefect")]
"""The whole corpus would take the suite too long."""

each_application = pytest.mark.parametrize("folder", APPLICATIONS, ids=lambda folder: folder.name)


@each_application
def test_twins_make_the_same_requests(folder):
    assert truetwin.diff(folder / "probes", folder / "twins").summary.categories["request"] == 0
    assert truetwin.diff(folder / "probes", folder / "probes").summary.agreement == 1


@each_application
def test_every_recorded_call_is_served_from_the_state_and_most_are_reproduced(folder):
    report = truetwin.compare(folder / "capture.har", folder / "capture.har", rules="extended")
    assert {result.source for result in report.probes[0].results} == {"state"}
    assert report.summary.agreement >= 0.7
    assert [cause.advice for cause in report.causes if cause.advice] == []


@pytest.mark.parametrize(
    "name",
    [
        *(f"corpus/{folder.name}" for folder in APPLICATIONS),
        "corpus/airflow",
        "more/django-rest-framework",
        "more/parse",
    ],
)
def test_a_learned_environment_agrees_with_many_steps_of_its_probes(name):
    folder = CORPUS.parent / name
    [capture] = folder.glob("capture.har*")
    assert truetwin.compare(capture, folder / "probes", rules="extended").summary.agreement >= 0.4


@pytest.mark.parametrize("name", ["django-rest-framework", "mlflow", "parse"])
def test_twins_of_other_styles_agree(name):
    folder = CORPUS.parent / "more" / name
    assert truetwin.diff(folder / "probes", folder / "twins", rules="extended").summary.agreement >= 0.98


def names_sent(exchange):
    members = (name for _, found in objects_in(exchange.request.body.value) for name in found)
    return {*members, *(name for name, _ in query_pairs(exchange.request.query))}


@pytest.mark.parametrize("path", sorted(CORPUS.glob("*/capture.har*")), ids=lambda path: path.parent.name)
def test_every_tool_is_explained_and_no_advice_asks_for_what_the_capture_has(path):
    capture = Capture(path)
    exchanges = {exchange.ordinal: exchange for exchange in capture.recording.exchanges}
    for covered in coverage_of(capture.model).tools:
        operation = capture.model.operations[covered.tool]
        assert all(set(line.records) <= exchanges.keys() for line in explanation_of(capture.model, operation).lines)
        calls = [exchanges[ordinal] for ordinal in operation.tool.record_ordinals]
        successes = [call for call in calls if call.response and call.response.ok]
        for gap in (gap for gap in covered.guesses if gap.advice):
            if gap.kind == "unsent" or "borrowed from other lists" in gap.text:
                assert all(names_sent(call).isdisjoint(gap.names) for call in successes), (covered.tool, gap)
            elif gap.kind == "default":
                sent = [names_sent(call) for call in calls if call.request.body.kind == "json"]
                assert not any(name in sent[0] - names for names in sent for name in gap.names), (covered.tool, gap)
            elif "one call" in gap.text:
                assert len({(call.request.target, call.request.body) for call in successes}) == 1, (covered.tool, gap)
            elif gap.kind == "no-success":
                assert successes == [], covered.tool


def test_twins_agree_and_planted_faults_are_caught():
    command = [
        sys.executable,
        CORPUS.parent / "scoreboard.py",
        CORPUS,
        *(it.name for it in APPLICATIONS),
        "--only",
        "twins,faults",
    ]
    done = subprocess.run(
        [*command, "--command", f"{sys.executable} -m truetwin"], capture_output=True, text=True, check=True
    )
    totals = json.loads(done.stdout.splitlines()[-1])
    assert totals["twins"] >= 0.97
    assert totals["faults"] == 1


@each_application
def test_suggested_rules_make_twins_agree(folder):
    twins = folder / "probes", folder / "twins"
    found = truetwin.suggest(*twins, rules="extended")
    rules = {kind: getattr(found, kind) for kind in ("ids", "clocks", "literals", "ignore", "unordered")}
    summary = truetwin.diff(*twins, **rules).summary
    assert (summary.agreement, summary.unmatched_rules) == (1, ())
    assert len(found.ignore) < 10
