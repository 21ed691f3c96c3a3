"""The gate on a learned environment, and how its verdict admits one to `build` and `serve`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import truetwin
from tests.gate.test_checks import CAPTURE, PROBE, recorded
from tests.recordings import call, write_har


@pytest.fixture
def files(tmp_path):
    return recorded(tmp_path / "capture.har", [*CAPTURE, "/items/9"]), recorded(tmp_path / "probe.har", PROBE)


def test_a_verified_pass_is_admitted(cli, files, tmp_path):
    done = cli("gate", "capture.har", "--probe", "probe.har", "-o", "verdict.json")
    assert (done.returncode, done.stdout.splitlines()[-1][:14]) == (0, "PASS, verified")
    assert cli("build", "capture.har", "bundle", "--verdict", "verdict.json").returncode == 0
    assert (tmp_path / "bundle").is_dir()


def test_an_unverified_pass_is_named_as_such_and_serve_refuses_it(cli, files):
    done = cli("gate", "capture.har", "--probe", "capture.har", "-o", "verdict.json", "--min-kill", 0)
    assert (done.returncode, "UNVERIFIED" in done.stdout, "PASS" in done.stdout) == (0, True, False)
    assert "capture.har is not independent" in done.stdout
    refused = cli("serve", "capture.har", "--verdict", "verdict.json")
    assert (refused.returncode, "is an unverified pass" in refused.stderr) == (1, True)


def edited(folder):
    verdict = json.loads((folder / "verdict.json").read_text())
    verdict["settings"]["min_kill"] = 1
    (folder / "verdict.json").write_text(json.dumps(verdict))


OBJECTIONS = {
    "a failed one": ({"min_kill": 1.0, "probes": ["/items/2"]}, None, [], "is a failed verdict"),
    "an edited one": ({}, edited, [], "was edited"),
    "another name": ({"name": "shop"}, None, ["--name", "store"], "another target"),
    "another capture": ({}, lambda at: recorded(at / "capture.har", CAPTURE), [], "stale: the capture"),
    "another probe": ({}, lambda at: recorded(at / "probe.har", PROBE[1:]), [], "stale: the probe probe.har"),
    "another environment": ({}, None, ["--replay-only"], "stale: the environment"),
    "stricter rules": (
        {},
        lambda at: (at / "truetwin.toml").write_text('rules = "standard"'),
        [],
        "stale: the configuration",
    ),
    "other rules": (
        {},
        lambda at: (at / "truetwin.toml").write_text('ignore = ["/size"]'),
        [],
        "stale: the configuration",
    ),
}


@pytest.mark.parametrize(("options", "change", "flags", "words"), OBJECTIONS.values(), ids=OBJECTIONS)
def test_a_verdict_is_refused(cli, files, tmp_path, options, change, flags, words):
    options = dict(options)
    recorded(files[1], options.pop("probes", PROBE))
    truetwin.judge(*files, output=tmp_path / "verdict.json", **options)
    if change:
        change(tmp_path)
    done = cli("build", "capture.har", "bundle", "--verdict", "verdict.json", *flags)
    assert (done.returncode, (tmp_path / "bundle").exists()) == (1, False)
    assert words in done.stderr


def test_saving_the_capture_again_changes_no_digest(files):
    before = truetwin.judge(*files)
    files[0].write_text(json.dumps(json.loads(files[0].read_text()), indent=2))
    assert truetwin.judge(*files) == before


def test_the_survivors_of_a_learned_environment_say_what_to_record(files, tmp_path):
    survivors = truetwin.judge(files[0], recorded(tmp_path / "thin.har", ["/items/2"])).checks[3].findings
    assert "get_items: drop the filter size_gte. Record a call with size_gte that leaves something out." in survivors
    assert any("reverse the sort" in it for it in survivors)
    assert not any("get_items_by_id" in it for it in survivors)


@pytest.mark.parametrize(("reads_back", "survives"), [(True, False), (False, True)])
def test_a_skipped_write_is_noticed_only_by_a_read(tmp_path, reads_back, survives):
    pets = [{"id": 1, "name": "Rex"}]

    def create(name):
        return [
            call("POST /pets", {"id": 2, "name": name}, sent={"name": name}),
            call("GET /pets", [*pets, {"id": 2, "name": name}]),
        ]

    capture = write_har(tmp_path / "capture.har", [call("GET /pets", pets), *create("Tom")])
    mutation = truetwin.judge(capture, write_har(tmp_path / "probe.har", create("Kit")[: 1 + reads_back])).checks[3]
    assert (mutation.verified, any("skip the write" in it for it in mutation.findings)) == (True, survives)


def test_a_model_s_digest_is_the_same_in_every_process():
    script = (
        "from truetwin.api.sources.capture import Capture; from truetwin.environment.model import model_digest;"
        "print(model_digest(Capture('benchmarks/corpus/kinto/probes/crud.har').model))"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(digests) == 1
