"""The tests of `tests/test_corpus.py` on more applications, and the faults that the scoreboard plants."""

import json
import subprocess
import sys

import pytest

from tests import test_corpus
from tests.test_corpus import CORPUS

APPLICATIONS = ["directus", "gitea", "json-server", "kinto", "mailpit", "prefect"]


@pytest.mark.parametrize("name", APPLICATIONS)
def test_twins_and_suggestions(name):
    test_corpus.test_twins_make_the_same_requests(CORPUS / name)
    test_corpus.test_suggested_rules_make_twins_agree(CORPUS / name)


@pytest.mark.parametrize("name", APPLICATIONS)
def test_recorded_calls(name):
    test_corpus.test_every_recorded_call_is_served_from_the_state_and_needs_no_further_call(
        CORPUS / name / "capture.har"
    )


@pytest.mark.parametrize("path", sorted(CORPUS.glob("*/capture.har*")), ids=lambda path: path.parent.name)
def test_explanations_and_advice(path):
    test_corpus.test_every_tool_is_explained_and_no_advice_asks_for_what_the_capture_has(path)


def test_no_planted_fault_is_missed():
    scoreboard = [sys.executable, CORPUS.parent / "scoreboard.py", CORPUS, *APPLICATIONS, "--only", "twins,faults"]
    output = subprocess.check_output([*scoreboard, "--command", f"{sys.executable} -m truetwin"], text=True)
    assert json.loads(output.splitlines()[-1])["faults"] == 1
