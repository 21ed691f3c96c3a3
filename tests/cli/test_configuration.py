"""Options in files, suggested rules, and what the report says that it forgave."""

import json

import pytest

import truetwin
from tests.recordings import call, write_har


@pytest.fixture
def run(cli, tmp_path):
    """Diff two recordings that differ in an id, a reference to it, and a duration."""
    for name, key, took in (("a.har", 1, 5), ("b.har", 4, 6)):
        calls = [call("GET /authors", [{"id": key, "name": "Ann"}]), call("GET /top", {"author": key, "took": took})]
        write_har(tmp_path / name, calls)

    def diff(*arguments, files=None):
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text)
        return cli("diff", "a.har", "b.har", *arguments)

    return diff


BOTH = 'rules = "extended"\nignore = ["/took"]\n'


@pytest.mark.parametrize(
    ("files", "arguments", "equal"),
    [
        pytest.param({}, [], 1, id="no file"),
        pytest.param({"truetwin.toml": BOTH}, [], 2, id="its own file"),
        pytest.param({"pyproject.toml": "[tool.truetwin]\n" + BOTH}, [], 2, id="pyproject"),
        pytest.param({"pyproject.toml": '[project]\ndependencies = ["truetwin"]'}, [], 1, id="pyproject without the table"),
        pytest.param({"truetwin.toml": BOTH, "pyproject.toml": "[project]\nname = 'truetwin'"}, [], 2, id="beside a project"),
        pytest.param({"truetwin.toml": "", "x.toml": BOTH}, ["--config", "x.toml"], 2, id="a named file wins"),
        pytest.param({"truetwin.toml": BOTH}, ["--rules", "standard"], 1, id="a flag wins"),
        pytest.param({"truetwin.toml": 'ignore = ["/took"]'}, ["--ignore", "/author"], 2, id="lists add up"),
    ],
)  # fmt: skip
def test_where_options_come_from(run, files, arguments, equal):
    assert json.loads(run("--json", *arguments, files=files).stdout)["summary"]["equal"] == equal


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"truetwin.toml": 'redact = ["/a"]\n[tool.truetwin]\n'}, "'redact' stands outside"),
        ({"truetwin.toml": 'redcat = ["/a"]\n[tool.other]\n'}, "'redcat' stands outside"),
        ({"pyproject.toml": 'redact = ["/a"]\n[tool.truetwin]\n'}, "'redact' stands outside"),
        ({"pyproject.toml": '[truetwin]\nredact = ["/a"]'}, "'truetwin' stands outside"),
        ({"pyproject.toml": '[tool.TrueTwin]\nredact = ["/a"]'}, "'tool.TrueTwin' stands outside"),
        ({"truetwin.toml": "", "pyproject.toml": '[tool.truetwin]\nredact = ["/a"]'}, "both hold options"),
    ],
)
def test_no_key_is_dropped_in_silence(run, files, said):
    done = run(files=files)
    assert (done.returncode, said in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('ignores = ["/took"]', "Did you mean 'ignore'?"),
        ('compare_header = ["a"]', "Did you mean 'compare-header'?"),
        ('rules = "strict"', "standard and extended"),
        ('ignore = "/took"', "`ignore`"),
        ('ignore = ["took"]', "is not a path"),
        ('compare-header = ["Authorization"]', "cannot be compared"),
        ("version = 2", "newer truetwin"),
        ("rules =", "not valid TOML"),
    ],
)
def test_a_bad_file_is_named_with_its_mistake(run, text, said):
    done = run(files={"truetwin.toml": text})
    assert (done.returncode, done.stdout) == (2, "")
    assert "truetwin.toml" in done.stderr
    assert said in done.stderr


def test_suggested_rules_are_ready_to_save(run):
    suggested = run("--rules", "extended", "--suggest").stdout
    assert "GET /top:/took" in suggested
    assert "/author" not in suggested
    assert json.loads(run("--json", files={"truetwin.toml": suggested}).stdout)["summary"]["equal"] == 2


def test_only_a_standard_run_points_to_the_extended_rules(run):
    assert run("--rules", "standard").stdout.count("--rules extended") == 1
    assert "--rules extended" not in run().stdout


def test_the_report_counts_what_each_rule_accepted_and_names_idle_rules(run):
    said = run("--rules", "extended", "--ignore", "/took", "--ignore", "/nope", "--verbose").stdout
    assert "1 id, 1 ignore /took, 1 reference" in said
    assert "matched nothing: ignore /nope\n" in said
    assert "/author: 1 = 4 (reference, learned at #0)" in said


def test_a_path_that_is_not_text_is_refused(diff, tmp_path):
    with pytest.raises(truetwin.InputError, match="not UTF-8"):
        diff([call("GET /a", {})], [call("GET /a", {})], ignore=["/\udcff"], log=tmp_path / "run.jsonl")
