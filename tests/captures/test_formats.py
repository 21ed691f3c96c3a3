"""Every format, through the commands."""

import json
from pathlib import Path

import pytest

import truetwin
from truetwin.api.inspecting import Inspection
from truetwin.messages.options import Options

DATA = Path(__file__).parent / "data"


def test_other_producers_files(shared):
    folder = shared / "public" / "captures"
    expected = json.loads((folder / "expected.json").read_text())
    views = {name: Inspection(folder / name, Options()).records([0]) for name in expected}
    assert {name: {"format": it.format, "records": it.total_records} for name, it in views.items()} == expected
    for name in (name for name, view in views.items() if view.format != "qlog"):
        assert truetwin.diff(folder / name, folder / name).summary.agreement in (None, 1), name
        assert truetwin.compare(folder / name, folder / name, rules="extended").summary.probes == 1


def test_a_zip_with_attached_bodies_is_the_same_visit(shared):
    summary = truetwin.diff(
        *(shared / "corpus" / "browser" / name for name in ("playwright.har", "playwright.har.zip"))
    ).summary
    assert (summary.agreement, summary.normalised.unobserved_bodies) == (1, 0)


def test_flows_and_their_har_give_the_same_verdicts():
    flows, har = (
        truetwin.compare(DATA / "kinto.har", DATA / name).probes[0].results for name in ("kinto.mitm", "kinto.har")
    )
    assert flows == har
    assert truetwin.compare(DATA / "kinto.mitm", DATA / "kinto.har").summary.steps == 12


@pytest.mark.parametrize("generation", ["E", "F"])
def test_evidence_that_we_write_serves_reas_command_lines(cli, example, tmp_path, generation):
    def save(name, *arguments):
        done = cli(*arguments, "--json")
        (tmp_path / name).write_text(done.stdout)
        return json.loads(done.stdout)["evidence_id"]

    capture = save(
        "capture.json", "inspect", example / "capture.har", "--as-evidence", "--evidence-generation", generation
    )
    manifest = save("manifest.json", "inspect", "capture.json", "--as-evidence", "--view", "manifest")
    probe = save("probe.json", "inspect-web-network-capture", example / "probes" / "crud.har", "har")

    report = json.loads(
        cli(
            "environment-compare", "manifest.json", "--evidence", "capture.json", "--probe", "probe.json", "--json"
        ).stdout
    )
    ids = (
        report["environment"]["manifest_evidence_id"],
        report["environment"]["evidence_id"],
        report["probes"][0]["evidence_id"],
    )
    assert ids == (manifest, capture, probe)
    assert (
        report["summary"]["equal"]
        == truetwin.compare(
            example / "capture.har", example / "probes" / "crud.har", rules="standard", conservative=True
        ).summary.equal
    )

    refused = cli("environment-compare", "manifest.json", "--evidence", "probe.json", "--probe", "probe.json", "--json")
    assert (refused.returncode, json.loads(refused.stdout)["code"]) == (2, "invalid_request")
    assert capture in refused.stderr
    assert probe in refused.stderr
