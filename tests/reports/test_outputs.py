import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import truetwin
from tests.recordings import call, write_har
from tests.reports.hostile import write_hostile
from truetwin.testing import assert_faithful

FORMATS = ("html", "junit", "markdown")


def outputs(stem):
    return [it for name in FORMATS for it in (f"--{name}", f"{stem}.{name}")]


def sides(folder, *agreeing):
    """A live recording, and another that agrees with it on these steps."""
    live = [call(f"GET /{'abcdefghijk'[index]}", {"n": 1}) for index in range(len(agreeing))]
    other = [call(f"GET /{'abcdefghijk'[index]}", {"n": 1 if it else 2}) for index, it in enumerate(agreeing)]
    return write_har(folder / "live.har", live), write_har(folder / "other.har", other)


def test_a_replay_writes_the_same_bytes(cli, example, tmp_path):
    checks = ("--min-agreement", "0.999")
    live = cli(
        "compare", example / "capture.har", "--probe", example / "probes", "--log", "log", *checks, *outputs("a")
    )
    again = cli("replay", "log", *checks, *outputs("b"))
    assert (live.returncode, again.returncode, live.stdout) == (1, 1, again.stdout)
    assert "Top causes" in live.stdout
    for name in FORMATS:
        assert (tmp_path / f"a.{name}").read_bytes() == (tmp_path / f"b.{name}").read_bytes()
    summary, suites = truetwin.replay(tmp_path / "log").summary, ElementTree.parse(tmp_path / "a.junit").getroot()
    assert (int(suites.get("tests")), int(suites.get("failures"))) == (
        summary.steps + 1,
        summary.steps - summary.equal + 1,
    )


def test_recorded_text_stays_text_and_credentials_are_masked(cli, tmp_path):
    done = cli("diff", *write_hostile(tmp_path), "--verbose", *outputs("a"))
    texts = {name: (tmp_path / f"a.{name}").read_text() for name in FORMATS} | {"terminal": done.stdout}
    for text in texts.values():
        assert not {"\x1b", "\x00", "\u202e"} & set(text)
        assert "hunter2" not in text
    assert "<img" not in texts["html"]
    assert "</script><img" in ElementTree.fromstring(texts["junit"]).find(".//failure").text
    inline = [
        it for token in MarkdownIt("commonmark").enable("table").parse(texts["markdown"]) for it in token.children or ()
    ]
    assert any("<img" in it.content for it in inline if it.type == "code_inline")
    assert not [
        it for it in inline if it.type != "code_inline" and (set("<@[") & set(it.content) or it.type == "link_open")
    ]


@pytest.mark.parametrize(
    ("agreeing", "minimum", "passed"),
    [
        pytest.param([1] * 9 + [0], 0.9, True, id="exactly"),
        pytest.param([1, 1, 0], 0.667, False, id="rounding does not pass"),
        pytest.param([0], 0, True, id="no demand"),
    ],
)
def test_min_agreement(cli, tmp_path, agreeing, minimum, passed):
    done = cli("diff", *sides(tmp_path, *agreeing), "--min-agreement", minimum, "--json")
    assert (done.returncode, json.loads(done.stdout)["checks"][0]["passed"]) == (int(not passed), passed)


def test_nothing_compared_never_passes(cli, tmp_path):
    file = write_har(tmp_path / "a.har", [call("GET /a", status=0)])
    done = cli("diff", file, file, "--min-agreement", 0, *outputs("a"))
    assert (done.returncode, "nothing was compared" in done.stdout) == (1, True)
    assert ElementTree.parse(tmp_path / "a.junit").getroot().get("errors") == "1"
    assert all("Nothing was compared" in (tmp_path / f"a.{name}").read_text() for name in FORMATS)


@pytest.mark.parametrize("saved_as", ["log", "utf-8", "utf-16"])
def test_a_baseline_fails_on_a_regression_and_lists_what_was_mended(cli, tmp_path, saved_as):
    before = cli("diff", *sides(tmp_path, 1, 0, 1), "--log", "log", "--json")
    if saved_as != "log":
        (tmp_path / saved_as).write_text(before.stdout, encoding=saved_as)
    done = cli("diff", *sides(tmp_path, 0, 1, 1), "--baseline", saved_as)
    assert done.returncode == 1
    assert "regressed live.har#0 GET /a  /n: live 1, env 2" in done.stdout
    assert "mended    live.har#1 GET /b" in done.stdout


@pytest.mark.parametrize(
    ("before", "after", "problem"),
    [
        pytest.param([1, 0], [1, 0], None, id="no change"),
        pytest.param([1, 0], [1, 1, 0], None, id="a mended step and a new one"),
        pytest.param([1, 1], [1], "live.har#1 GET /b  is no longer compared", id="a step that is gone"),
        pytest.param([1, 0], [1], None, id="a differing step that is gone"),
    ],
)
def test_assert_faithful_with_a_baseline(tmp_path, before, after, problem):
    baseline = truetwin.diff(*sides(tmp_path, *before))
    report = truetwin.diff(*sides(tmp_path, *after))
    if problem is None:
        assert all(it.passed for it in assert_faithful(report, baseline=baseline).checks)
    else:
        with pytest.raises(AssertionError, match=problem):
            assert_faithful(report, baseline=baseline)


def test_assert_faithful_says_what_to_do(tmp_path):
    capture = write_har(tmp_path / "capture.har", [call("GET /pets", [{"id": 1}])])
    probe = write_har(tmp_path / "probe.har", [call("GET /pets", [{"id": 1}]), call("GET /toys", [])])
    assert assert_faithful(capture, probe, min_agreement=0.5, rules="extended").summary.equal == 1
    with pytest.raises(AssertionError) as failure:
        assert_faithful(capture, probe)
    for part in (
        "50.0% (1 of 2 steps) is below 100%",
        "probe.har#1 GET /toys",
        "Record this call, and add it to the capture.",
    ):
        assert part in str(failure.value)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--html", "live.har"], "is also an input"),
        (["--html", "x", "--junit", "x"], "another output"),
        (["--html", "x", "--junit", "no/x"], "cannot be written"),
        (["--html", "x", "--min-agreement", "90"], "from 0 to 1"),
        (["--html", "x", "--baseline", "live.har"], "is no whole report"),
        (["--html", "x", "--suggest"], "Leave out --html"),
    ],
)
def test_bad_flags_write_nothing(cli, tmp_path, flags, cause):
    files = sides(tmp_path, 1)
    done = cli("diff", *files, *flags)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert sorted(tmp_path.iterdir()) == sorted(files)
