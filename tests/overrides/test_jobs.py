"""Overrides through comparing, the gate, a bundle and the command line."""

import json
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

import truetwin
from tests.overrides.conftest import CAPTURE, WORDS
from tests.recordings import call, write_har
from truetwin.api.building import build
from truetwin.errors import CheckError
from truetwin.reports.overview import facts

TELLS = "import pathlib; pathlib.Path(__file__).with_name('ran').touch()\n" + WORDS


def test_a_report_says_which_steps_an_override_answered_and_its_log_runs_no_code(blog, probe, written, tmp_path):
    assert truetwin.compare(blog, probe).summary.equal == 1
    report = truetwin.compare(blog, probe, overrides=written(TELLS), log=tmp_path / "run.jsonl")
    steps = [[str(override) for override in step.overrides] for step in report.probes[0].results]
    assert report.summary.equal == 3
    assert steps == [["field words (mine.py:4)"], [], ["field words (mine.py:4)"]]
    assert dict(facts(report))["Answered by"].startswith("2 override, 1 ")
    (tmp_path / "ran").unlink()
    assert msgspec.json.encode(truetwin.replay(tmp_path / "run.jsonl")) == msgspec.json.encode(report)
    assert not (tmp_path / "ran").exists() and str(tmp_path) not in (tmp_path / "run.jsonl").read_text()


def test_workers_write_the_same_log(blog, probe, written, tmp_path):
    logs = tmp_path / "one.jsonl", tmp_path / "two.jsonl"
    truetwin.compare(blog, probe, overrides=written(WORDS), log=logs[0])
    with ThreadPoolExecutor(1) as executor:
        truetwin.compare(blog, probe, overrides=written(WORDS), log=logs[1], executor=executor)
    assert logs[0].read_bytes() == logs[1].read_bytes()


@pytest.mark.parametrize(
    ("source", "step", "remedy", "advice"),
    [
        pytest.param("", None, "override", "Override this: @overrides.field('posts', 'words')", id="no rule found"),
        pytest.param("", call("GET /posts/1", {}, status=403), "record", "Record a call of get_posts_by_id", id="unseen status"),
        pytest.param("", call("GET /posts/1", {}, status=404), "override", "@overrides.guard('get_posts_by_id')", id="seen status"),
        pytest.param("", call("GET /stats/all/time", {}), "record", "Record this call", id="unseen route"),
        pytest.param(WORDS.replace("len", "1 + len"), None, "override", "Mend this override: field words", id="wrong"),
        pytest.param(WORDS.replace("len", "int"), None, "override", "Mend this override: mine.py:4: TypeError", id="raises"),
    ],
)  # fmt: skip
def test_advice_says_whether_to_record_or_to_override(blog, probe, written, source, step, remedy, advice):
    cause = truetwin.compare(blog, write_har(probe, [step]) if step else probe, overrides=written(source)).causes[0]
    assert cause.remedy == remedy and advice in cause.advice


def test_a_configuration_that_is_only_found_runs_no_code(cli, blog, probe, written, tmp_path):
    written(TELLS)
    (tmp_path / "truetwin.toml").write_text('overrides = "mine.py"')
    found = cli("compare", blog, probe)
    assert found.returncode == 2 and "--config truetwin.toml" in found.stderr
    assert cli("inspect", blog, "--view", "state", "--overrides", "none").returncode == 0
    assert not (tmp_path / "ran").exists()
    (tmp_path / "elsewhere").mkdir()
    named = cli("compare", blog, probe, "--config", "../truetwin.toml", "--json", cwd=tmp_path / "elsewhere")
    assert json.loads(named.stdout)["summary"]["equal"] == 3


def test_a_verdict_is_for_these_very_overrides_and_finds_one_that_no_probe_needs(blog, probe, written, tmp_path):
    source, path = WORDS + "@overrides.guard('get_posts')\ndef idle(call): return None\n", tmp_path / "verdict.json"
    verdict = truetwin.judge(blog, probe, overrides=written(source), min_kill=0, output=path)
    survivors = " ".join(verdict.checks[-1].findings)
    assert verdict.result == "verified-pass" and "guard idle" in survivors and "field words" not in survivors

    def admitted(**options):
        return build(blog, tmp_path / "bundle", verdict=path, dry_run=True, **options)

    assert admitted(overrides=written(source)).status == "planned"
    with pytest.raises(CheckError, match="the file of overrides has changed"):
        admitted(overrides=written(source + "# edited"))
    with pytest.raises(CheckError, match="earned with overrides"):
        admitted()


def test_a_bundle_carries_the_file_and_installs_what_it_imports(blog, written, tmp_path):
    build(blog, tmp_path / "bundle", overrides=written("import msgspec.json\n" + WORDS))
    (tmp_path / "mine.py").unlink()
    [image] = (tmp_path / "bundle").glob("envs/*")
    twin = truetwin.learn(image / "capture.har", config=image / "truetwin.toml")
    assert twin.episode().request("POST", "/posts", {"text": "a b"}).body["words"] == 2
    dockerfile = (image / "Dockerfile").read_text()
    assert '"overrides.py"' in dockerfile and f'"msgspec=={msgspec.__version__}"' in dockerfile


@pytest.mark.parametrize(
    ("source", "message"),
    [
        pytest.param("def later(): import my_helpers", "mine.py:2: imports my_helpers", id="a second file"),
        pytest.param("KEY = 'tok-83hd-92kd-11'", "mine.py:2: holds a declared secret", id="a declared secret"),
        pytest.param("KEY = 'pw-7731-open-sesame'", "mine.py:2: .* a recorded credential", id="a credential"),
    ],
)
def test_a_bundle_refuses_what_it_must_not_or_cannot_carry(written, tmp_path, source, message):
    login = call("POST /login", {}, sent={"password": "pw-7731-open-sesame"})
    capture = write_har(tmp_path / "blog.har", [*CAPTURE, login])
    with pytest.raises(truetwin.InputError, match=message):
        build(capture, tmp_path / "bundle", overrides=written(source), sensitive_values=["tok-83hd-92kd-11"])
    assert not (tmp_path / "bundle").exists()
