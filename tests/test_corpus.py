"""Figures on six real applications. `benchmarks/scoreboard.py` measures the same through the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import truetwin

CORPUS = Path(__file__).parent.parent / "benchmarks" / "corpus"
APPLICATIONS = sorted(file.parent for file in CORPUS.glob("*/capture.har"))
STEPS = 779

each_application = pytest.mark.parametrize("folder", APPLICATIONS, ids=lambda folder: folder.name)


@each_application
def test_twins_make_the_same_requests(folder):
    assert truetwin.diff(folder / "probes", folder / "twins").summary.categories["request"] == 0
    assert truetwin.diff(folder / "probes", folder / "probes").summary.agreement == 1


@each_application
def test_what_is_served_reproduces_the_capture_until_a_write_is_withheld_or_inferred(folder):
    """Left aside: a field that changes by itself or with another entity, and the order of a list that is sorted by random ids."""
    [probe] = truetwin.compare(folder / "capture.har", folder / "capture.har", rules="extended").probes
    for result in probe.results:
        if not result.equal and (result.inferred or result.env_status is None or result.live_status >= 400):
            break
        assert all(
            it.category == "order" or it.pointer.endswith(("_delta", "updated_at")) for it in result.differences
        ), result
    assert result.ordinal >= 47


def test_learned_environments_agree_with_the_probes():
    summaries = [truetwin.compare(it / "capture.har", it / "probes", rules="extended").summary for it in APPLICATIONS]
    assert sum(it.equal for it in summaries) / STEPS >= 0.75
    assert all(it.equal / (it.steps + it.unobserved) >= 0.55 for it in summaries)


@pytest.mark.parametrize(("name", "least"), [("django-rest-framework", 0.9), ("mlflow", 0.8), ("parse", 0.75)])
def test_other_styles_of_application(name, least):
    folder = CORPUS.parent / "more" / name
    assert truetwin.diff(folder / "probes", folder / "twins", rules="extended").summary.agreement >= 0.98
    assert truetwin.compare(folder / "capture.har", folder / "probes", rules="extended").summary.agreement >= least


def test_the_coverage_view_shows_routes_queries_relations_and_errors(cli):
    shown = cli("inspect", CORPUS.parent / "more" / "mlflow" / "capture.har", "--view", "coverage").stdout
    for words in (
        "runs_get is read as GET <collection>/{run_id}",
        "max_results (limit)",
        "deletes its",
        "when name is taken",
    ):
        assert words in shown


def test_twins_agree_and_planted_faults_are_caught():
    command = [sys.executable, CORPUS.parent / "scoreboard.py", CORPUS, "--only", "twins,faults"]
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
