"""Files that a release wrote. Every later release must open them whole: add to this folder, and never edit it."""

from pathlib import Path

import msgspec

import truetwin
from truetwin.testing import assert_faithful

HERE = Path(__file__).parent


def verdicts(report):
    return [
        (it["ordinal"], it["equal"], list(it["categories"])) for probe in report["probes"] for it in probe["results"]
    ]


def test_a_version_1_log_gives_the_verdicts_of_its_report():
    stored = msgspec.json.decode((HERE / "report-1.json").read_bytes())
    assert verdicts(msgspec.to_builtins(truetwin.replay(HERE / "log-1.jsonl"))) == verdicts(stored)
    assert 0 < stored["summary"]["equal"] < stored["summary"]["steps"]


def test_a_version_1_report_is_a_baseline():
    report = assert_faithful(truetwin.replay(HERE / "log-1.jsonl"), baseline=HERE / "report-1.json")
    assert report.checks[-1].message == "0 steps regressed, 0 mended"
