"""Files that a release wrote. Every later release must open them whole: add to this folder, and never edit it."""

from pathlib import Path

import msgspec

import truetwin
from tests.network.servers import serving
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


def test_a_version_1_configuration():
    verdict = truetwin.judge(HERE / "capture.har", HERE / "probe.har", config=HERE / "config-1.toml")
    rules = verdict.settings.rules
    assert (rules.ignore, rules.unordered, rules.headers) == (("/took",), ("get_pets:/tags",), ("x-total-count",))
    assert (verdict.result, verdict.settings.relations[0].field) == ("verified-pass", "id")


def test_a_version_1_verdict_is_whole(cli):
    """A release that learns otherwise may find it stale, but never unreadable or edited."""
    done = cli("build", HERE / "capture.har", "bundle", "--dry-run", "--verdict", HERE / "verdict-1.json")
    assert done.returncode == 0 or "is stale" in done.stderr, done.stderr


def test_a_version_1_bundle_is_served_and_takes_a_version_1_state():
    """The bundle is kept without its wheel. AgentEnv sends no key."""
    [capture] = HERE.glob("bundle-1/**/capture.har")
    part = {"kind": "data", "data": msgspec.json.decode((HERE / "state-1.json").read_bytes())}
    with serving(capture, "--config", capture.with_name("truetwin.toml"), key=None) as server:
        assert [it["name"] for it in server.http.get("/api/pets").json()] == ["Rex", "Ada"]
        add = {"jsonrpc": "2.0", "id": 1, "method": "data/add", "params": {"parts": [part]}}
        assert "result" in server.http.post("/agentenv", json=add).json()
        assert [it["name"] for it in server.http.get("/api/pets").json()] == ["Rex", "Ada", "Zoe"]


def test_a_version_1_twin():
    episode = truetwin.load(HERE / "twin-1.json").episode()
    assert episode.call("post_pets", {"body": {"name": "Zoe"}}).status == 201
    assert [pet["name"] for pet in episode.request("GET", "/api/pets").body] == ["Rex", "Ada", "Zoe"]
    verdict = truetwin.judge(HERE / "twin-1.json", HERE / "probe.har", config=HERE / "config-1.toml")
    assert verdict.result == "verified-pass"
