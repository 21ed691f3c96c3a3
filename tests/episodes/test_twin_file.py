"""A twin's file: it stands for its capture in every job, holds no secret, and shows where it is damaged."""

import gzip
import json
import shutil
from decimal import Decimal

import pytest

import truetwin
from tests.episodes.conftest import LIBRARY
from tests.learning.twin import rows
from tests.network.servers import serving
from tests.recordings import call, write_har
from truetwin import InputError
from truetwin.api.sources.sealed_json import sealed_bytes

CAPTURE, PROBES, OVERRIDES = (LIBRARY / name for name in ("capture.har", "probes", "overrides.py"))
CORPUS = LIBRARY.parents[1] / "benchmarks" / "corpus"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("twin") / "library.twin.json"
    truetwin.learn(CAPTURE, output=path)
    return path


def small_twin(folder, calls, **options):
    truetwin.learn(write_har(folder / "capture.har", calls), output=folder / "app.twin.json", **options)
    return folder / "app.twin.json"


@pytest.mark.parametrize("name", ["moto", "postgraphile"])
def test_a_comparison_logs_the_same_as_from_the_capture(name, tmp_path):
    [capture], probe = (CORPUS / name).glob("capture.*"), min((CORPUS / name / "probes").iterdir())
    learned = truetwin.learn(capture, output=tmp_path / "app.twin.json")
    truetwin.compare(capture, probe, log=tmp_path / "a.jsonl")
    truetwin.compare(tmp_path / "app.twin.json", probe, log=tmp_path / "b.jsonl")
    assert (tmp_path / "a.jsonl").read_text() == (tmp_path / "b.jsonl").read_text()
    assert truetwin.load(tmp_path / "app.twin.json").tools == learned.tools


def test_the_command_writes_the_same_bytes_in_any_process(cli, file, tmp_path):
    done = cli("learn", CAPTURE, "-o", "a.json", env={"PYTHONHASHSEED": "7"})
    assert "a.json: 28 tools" in done.stdout, done.stderr
    assert json.loads(cli("learn", "a.json", "-o", "b.json", "--json").stdout)["tools"] == 28
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes() == file.read_bytes()


@rows(
    "command, rest",
    state=("inspect", ["--view", "state", "--json"]),
    manifest=("inspect", ["--view", "manifest"]),
    explanation=("inspect", ["--explain", "post_books"]),
    tasks=("tasks check", [LIBRARY / "tasks.toml"]),
)
def test_a_command_prints_the_same(cli, file, command, rest):
    of_capture, of_file = (cli(*command.split(), source, *rest) for source in (CAPTURE, file))
    assert (of_file.returncode, of_file.stdout) == (0, of_capture.stdout), of_file.stderr


def test_inspect_shows_its_coverage_unasked(cli, file):
    assert cli("inspect", file).stdout == cli("inspect", CAPTURE, "--view", "coverage").stdout != ""


def test_the_gate_gives_the_same_verdict_and_a_bundle_serves_the_file(cli, tmp_path):
    stored = LIBRARY.parents[1] / "tests" / "stored"
    truetwin.learn(stored / "capture.har", config=stored / "config-1.toml", output=tmp_path / "pets.twin.json")
    verdicts = [
        truetwin.judge(source, stored / "probe.har", config=stored / "config-1.toml", output=tmp_path / "verdict.json")
        for source in (tmp_path / "pets.twin.json", stored / "capture.har")
    ]
    assert verdicts[0] == verdicts[1]
    done = cli("build", "pets.twin.json", "bundle", "--verdict", "verdict.json", "--config", stored / "config-1.toml")
    assert done.returncode == 0, done.stderr
    [bundled] = tmp_path.glob("bundle/envs/*/twin.json")
    with serving(bundled, "--config", bundled.with_name("truetwin.toml")) as server:
        assert [pet["name"] for pet in server.http.get("/api/pets").json()] == ["Rex", "Ada"]


def test_it_holds_the_corrections_of_overrides_and_none_of_their_code(file, tmp_path):
    overrides, corrected = shutil.copy(OVERRIDES, tmp_path), tmp_path / "app.twin.json"
    learned = truetwin.learn(CAPTURE, overrides=overrides, output=corrected)
    assert truetwin.load(corrected, overrides=OVERRIDES).tools == learned.tools
    names = {tool.name for tool in truetwin.load(corrected).tools}
    assert "lend_book" in names and "return_book" not in names and "overrides.py" not in corrected.read_text()
    with pytest.raises(InputError, match=r"learned without the correction at overrides\.py:7"):
        truetwin.load(file, overrides=OVERRIDES)


@rows(
    "options, message",
    a_path=({"redact": "/name"}, "learned without --redact /name"),
    a_kept_secret=({"keep_secrets": "token"}, "learned without --keep-secret token"),
    another_origin=({"origin": "pay.test"}, "learned without --origin"),
    rules=({"template_rules": ["opaque-token"]}, "learned without these template rules"),
    a_held_secret=({"sensitive_values": "Fernwhistle"}, r"holds a declared secret, at /model/rows/\d+\."),
    a_replay=({"replay_only": True}, "needs the recorded calls"),
    a_nearest_recording=({"nearest_recording": True}, "needs the recorded calls"),
    another_capture=({"also": CAPTURE}, "learns no more"),
)
def test_an_option_that_cannot_take_effect_is_refused(file, options, message):
    with pytest.raises(InputError, match=message):
        truetwin.compare(file, PROBES, **options)


def test_it_is_no_recording_and_a_recording_is_no_twin(file, tmp_path):
    with pytest.raises(InputError, match="holds no recorded calls"):
        truetwin.compare(CAPTURE, file)
    with pytest.raises(InputError, match="use `learn`"):
        truetwin.load(CAPTURE)
    with pytest.raises(InputError, match="is not a twin's file, so it is not replaced"):
        truetwin.learn(file, output=shutil.copy(CAPTURE, tmp_path))


def test_it_holds_no_secret_and_takes_the_options_that_it_was_learned_with(tmp_path):
    user = {"id": 1, "name": "Zanzibar", "pin": "pin-7731", "note": "tok-4f9a8b7c6d"}
    calls = [
        call("POST /login", {"access_token": "tok-4f9a8b7c6d"}, sent={"password": "hunter-22"}),
        call("GET /users?api_key=key-1a2b3c", [user], sent_headers={"Cookie": "sid=cookie-99"}),
    ]
    options = {"sensitive_values": "Zanzibar", "redact": "/*/pin", "origin": "shop.test"}
    path = small_twin(tmp_path, calls, **options)
    secrets = ("tok-4f9a", "hunter-22", "key-1a2b", "cookie-99", "Zanzibar", "pin-7731")
    assert [secret for secret in secrets if secret in path.read_text()] == []
    assert truetwin.load(path, **options).episode().request("GET", "/users").body[0]["id"] == 1
    report = truetwin.compare(path, tmp_path / "capture.har", log=tmp_path / "run.jsonl")
    assert report.summary.steps == 2 and "pin-7731" not in (tmp_path / "run.jsonl").read_text()


def test_odd_values_come_back_as_they_were(tmp_path):
    odd = {"id": 1, "b": 2**70, "c": {"$": "absent"}, "d": [{"is": "name", "$": 1}], "e": 1.0, "f": 0.25}
    har = write_har(tmp_path / "capture.har", [call("GET /things/1", odd), call("GET /name", {"a": "\ud800"})])
    har.write_text(har.read_text().replace("0.25", "0.10000000000000000000001"))
    truetwin.learn(har, output=tmp_path / "app.twin.json")
    episode = truetwin.load(tmp_path / "app.twin.json").episode()
    answer = episode.request("GET", "/things/1").body
    assert episode.request("GET", "/name").body == {"a": "\ud800"}
    assert repr(answer) == repr(odd | {"f": Decimal("0.10000000000000000000001")})


@rows(
    "saved",
    windows_lines=lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    utf_16=lambda text: text.encode("utf-16"),
    on_one_line=lambda text: json.dumps(json.loads(text)).encode(),
    gzipped=lambda text: gzip.compress(text.encode()),
)
def test_another_way_of_saving_changes_nothing(file, library, tmp_path, saved):
    (tmp_path / "copy").write_bytes(saved(file.read_text()))
    assert dict(truetwin.load(tmp_path / "copy").episode().state) == dict(library.episode().state)


def resealed(text, old, new):
    return sealed_bytes(json.loads(text.replace(old, new, 1))).decode()


@rows(
    "damage, message",
    a_row=(lambda text: text.replace('"Salt & Saffron"', '"Salt"'), r"damaged at /model/rows \(books\)"),
    a_status=(lambda text: text.replace('"status": 201', '"status": 200', 1), "damaged at /model/operations/post_"),
    a_lost_tool=(lambda text: text.replace('"get_books": {', '"get_b": {', 1), "damaged at /model/operations/get_b"),
    the_version=(lambda text: text.replace('"version": 1', '"version": 0', 1), "damaged at /,"),
    sorted_members=(lambda text: json.dumps(json.loads(text), sort_keys=True), "damaged at /"),
    a_cut=(lambda text: text[:5000], r"cut off at line \d+"),
    a_merge_conflict=(lambda text: text.replace('  "model"', '<<<<<<< HEAD\n  "model"', 1), r"at line \d+, column 1"),
    a_newer_version=(lambda text: text.replace('"version": 1', '"version": 2', 1), "newer than this truetwin"),
    python=(lambda text: resealed(text, '"is": "name"', '"is": "python"'), "/model/.* has a value of an unknown kind"),
    a_new_member=(lambda text: resealed(text, '"source": {', '"source": {"run": 1,'), "/source/run is an unknown"),
)
def test_damage_is_refused_with_its_place(file, tmp_path, damage, message):
    (tmp_path / "app.twin.json").write_text(damage(file.read_text()))
    with pytest.raises(InputError, match=f"app.twin.json: .*{message}"):
        truetwin.load(tmp_path / "app.twin.json")
