import ast
import json
import tomllib
from pathlib import Path

import pytest

from tests.recordings import call, write_har
from truetwin.api.building import build
from truetwin.api.configuration import load_options
from truetwin.api.sources.capture import Capture
from truetwin.bundle.layout import default_name
from truetwin.errors import InputError
from truetwin.files import write_folder

SECRET = "hunter2-" + "zq81"
PETS = [call("GET /pets", [{"id": 1, "name": "Rex"}]), call("GET /pets/1", {"id": 1, "name": "Rex"})]


@pytest.fixture
def pets(tmp_path):
    return write_har(tmp_path / "pets.har", PETS)


@pytest.fixture
def zoo(tmp_path):
    """Its keepers have one route by the data, and one each by spelling."""
    keepers = [{"login": login, "age": age} for login, age in (("ann", 31), ("bob", 47))]
    reads = [call(f"GET /keepers/{keeper['login']}", keeper) for keeper in keepers]
    return write_har(tmp_path / "zoo.har", [*PETS, call("GET /keepers", keepers), *reads])


def contents(folder):
    return {it.relative_to(folder).as_posix(): it.read_bytes() for it in folder.rglob("*") if it.is_file()}


def bundled(folder):
    [context] = folder.glob("envs/*")
    options = load_options({"config": context / "truetwin.toml"})
    if (context / "manifest.json").exists():
        return Capture(context / "manifest.json", options, context / "evidence.json")
    return Capture(context / "capture.har", options)


def as_evidence(cli, har, *flags):
    evidence, manifest = har.with_name("evidence.json"), har.with_name("manifest.json")
    evidence.write_text(cli("inspect", har, "--as-evidence").stdout)
    manifest.write_text(cli("inspect", evidence, "--as-evidence", "--view", "manifest", *flags).stdout)
    return evidence, manifest


def test_the_same_input_gives_the_same_private_files(pets, tmp_path):
    (tmp_path / "empty").mkdir()
    result = build(pets, tmp_path / "new" / "nested")
    build(pets, tmp_path / "empty")
    files = contents(tmp_path / "empty")
    assert files == contents(tmp_path / "new" / "nested")
    assert {it.path: it.bytes for it in result.files} == {path: len(data) for path, data in files.items()}
    assert {(tmp_path / "empty" / path).stat().st_mode & 0o777 for path in files} == {0o600}
    assert not list(tmp_path.rglob(".truetwin-*"))


def test_a_bundle_carries_its_version(pets, tmp_path):
    build(pets, tmp_path / "out", name="zoo")
    context = tmp_path / "out" / "envs" / "zoo"
    [wheel] = context.glob("*.whl")
    stamp = json.loads((context / "bundle.json").read_text())
    assert stamp == {"format": "truetwin-bundle", "version": 2, "truetwin": wheel.name.split("-")[1]}


@pytest.mark.parametrize("keywords", [{}, {"template_rules": []}, {"replay_only": True}, {"conservative": True}])
def test_the_bundle_gives_the_same_tools(zoo, tmp_path, keywords):
    original = Capture(zoo, load_options(keywords))
    result = build(zoo, tmp_path / "out", **keywords)
    served = bundled(tmp_path / "out")
    assert (served.options, served.environment().tools) == (original.options, original.environment().tools)
    assert (result.coverage is None) == original.options.replay_only


def test_evidence_and_manifests_keep_their_tools(cli, zoo, tmp_path):
    evidence, manifest = as_evidence(cli, zoo, "--template-rule", "none")
    assert len({len(source.manifest.tools) for source in (Capture(zoo), Capture(evidence))}) == 2
    build(evidence, tmp_path / "a")
    build(manifest, tmp_path / "b", evidence=evidence)
    assert bundled(tmp_path / "a").environment().tools == Capture(evidence).environment().tools
    assert bundled(tmp_path / "b").environment().tools == Capture(manifest, evidence=evidence).environment().tools


def test_secrets_are_in_no_file(tmp_path):
    calls = [
        call(
            "GET /me", {"note": SECRET, "pin": SECRET[::-1], "password": "pa55"}, headers={"Set-Cookie": "sid=c00k1e"}
        ),
        call(f"GET /files/{SECRET}", {}),
    ]
    capture = write_har(tmp_path / f"{SECRET}.har", calls)
    result = build(capture, tmp_path / "out", sensitive_values=[SECRET], redact=["/pin"])
    everything = b"".join(contents(tmp_path / "out").values())
    assert not [text for text in (SECRET, SECRET[::-1], "c00k1e", "pa55") if text.encode() in everything]
    assert result.warnings == ()


def test_a_manifest_with_a_declared_secret_is_refused(cli, tmp_path):
    evidence, manifest = as_evidence(cli, write_har(tmp_path / "a.har", [*PETS, call(f"GET /files/{SECRET}", {})]))
    with pytest.raises(InputError, match="holds a declared secret"):
        build(manifest, tmp_path / "out", evidence=evidence, sensitive_values=[SECRET])


def test_recorded_text_stays_inert(tmp_path):
    odd = "\"'''```$(MARK)"
    capture = write_har(tmp_path / f"a\nRUN {odd}.har", [call(f"GET http://h{odd}.test/p{odd}", {"a": 1})])
    name = build(capture, tmp_path / "out").name
    files = {Path(path).name: data for path, data in contents(tmp_path / "out").items()}
    assert not [it for it in ("Dockerfile", "truetwin.toml", "env.toml", "verify.py") if b"$(" in files[it]]
    assert tomllib.loads(files["env.toml"].decode()) == {"environment_name": name}
    ast.parse(files["verify.py"])
    *_, facts, rest = files["README.md"].decode().split("```")
    assert (json.loads(facts.removeprefix("json"))["file"], rest) == (capture.name, "\n")


@pytest.mark.parametrize(
    ("origin", "file_name", "name"),
    [
        ("http://shop.test", "a.har", "shop-test"),
        ("http://localhost:3000", "My Shop.har.gz", "my-shop"),
        ("http://[::1]", "2026.har", "env-2026"),
        ("http://127.0.0.1", "NUL.har", "env-nul"),
        ("http://127.0.0.1", "店.har", "environment"),
        ("http://127.0.0.1", "a" * 62 + " b.har", "a" * 62),
    ],
)
def test_default_names(origin, file_name, name):
    assert default_name("shop-test", origin, file_name) == name


@pytest.mark.parametrize("name", ["", "Shop", "a--b", "../a", "a\n", "a" * 64, "con", "123", "0x7f"])
def test_bad_names_are_refused(pets, tmp_path, name):
    with pytest.raises(InputError, match="The name"):
        build(pets, tmp_path / "out", name=name)


def test_a_capture_without_tools_is_refused(tmp_path):
    with pytest.raises(InputError):
        build(write_har(tmp_path / "a.har", [call("GET /", "page", type="text/html")]), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("target", "cause"), [(".", "not empty"), ("pets.har", "not a folder"), ("pets.har/a", "cannot be")]
)
def test_an_unfit_folder_is_refused(pets, tmp_path, target, cause):
    with pytest.raises(InputError, match=cause):
        build(pets, tmp_path / target)
    assert list(tmp_path.iterdir()) == [pets]


@pytest.mark.parametrize("target", [".", "new/nested"])
def test_a_failed_write_leaves_nothing(tmp_path, target):
    with pytest.raises(InputError, match="cannot be written"):
        write_folder(tmp_path / target, {"a": b"", "a/b": b""})
    assert not list(tmp_path.iterdir())


def test_the_command(cli, pets, tmp_path):
    planned = json.loads(cli("environment-build", pets, "out", "--dry-run", "--json").stdout)
    assert (planned["status"], planned["tool_count"], (tmp_path / "out").exists()) == ("planned", 2, False)
    assert cli("build", pets, "out", "--name", "zoo").stdout.startswith("Built zoo, with 2 tools, in out\n")
    again = cli("environment-export", pets, "out", "--json")
    assert (again.returncode, json.loads(again.stdout)["code"]) == (2, "invalid_request")
