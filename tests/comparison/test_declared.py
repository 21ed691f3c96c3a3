"""What the configuration says where the recordings cannot tell, and what `suggest` proposes."""

import json
from pathlib import Path

import pytest

import truetwin
from tests.recordings import UNRECORDED, call, differences, write_har
from tests.twins import LIVE, TWIN
from truetwin.messages.events import CallTranslated
from truetwin.testing import assert_faithful


def books(*shelves):
    return [call("GET /books", [{"title": f"t{at}", "shelf": shelf} for at, shelf in enumerate(shelves)])]


def authors(first, **members):
    return [call("GET /authors", [{"id": first, "name": "Ann"}]), call("GET /a", members)]


def at(value):
    return [call("GET /a", {"at": value})]


@pytest.mark.parametrize(
    ("live", "other", "options", "agrees"),
    [
        pytest.param(books(1, 2, 1), books(5, 6, 5), {}, False, id="a number is data"),
        pytest.param(books(1, 2, 1), books(5, 6, 5), {"ids": ["/*/shelf"]}, True, id="unless it is an id"),
        pytest.param(books(1, 2, 1), books(5, 6, 6), {"ids": ["/*/shelf"]}, False, id="which pairs one to one"),
        pytest.param(books("red-fox"), books("old-owl"), {"ids": ["GET /books:/*/shelf=shelf"]}, True, id="a word"),
        pytest.param(authors(1, by_line=1), authors(4, by_line=4), {"ids": ["/by_line=author"]}, True, id="of a type"),
        pytest.param(authors(1, by_line=1), authors(4, by_line=5), {"ids": ["/by_line=author"]}, False, id="and its pairs"),
        pytest.param(authors(1, by_line=1), authors(4, by_line=1), {"ids": ["/by_line=author"]}, False, id="equal or not"),
        pytest.param(authors(1, author=1), authors(4, author=1), {}, False, id="a type's name makes a reference"),
        pytest.param(authors(1, author=1), authors(4, author=1), {"literals": ["/author"]}, True, id="unless it is literal"),
        pytest.param(authors(1, author=1), authors(4, author=4), {"literals": ["/author"]}, False, id="and so must be equal"),
        pytest.param(at(LIVE.iso(seconds=-5)), at(LIVE.iso(seconds=-7)), {"literals": ["/at"]}, False, id="a literal clock"),
        pytest.param(at("2001-01-01T00:00:00Z"), at("2009-01-01T00:00:00Z"), {"clocks": ["/at"]}, True, id="a far clock"),
        pytest.param(at("2001-01-01T00:00:00Z"), at("2009-01-01 00:00:00Z"), {"clocks": ["/at"]}, False, id="keeps its format"),
        pytest.param(at("day 3, 10h05"), at("day 9, 11h17"), {"clocks": ["/at"]}, True, id="an unknown spelling"),
        pytest.param(at("day 3, 10h05"), at("never"), {"clocks": ["/at"]}, False, id="keeps its words"),
    ],
)  # fmt: skip
def test_a_declared_path(diff, live, other, options, agrees):
    summary = diff(live, other, **options).summary
    assert (summary.agreement == 1, summary.unmatched_rules) == (agrees, ())


@pytest.mark.parametrize("kind", ["id", "clock", "literal"])
def test_a_declaration_that_matches_nothing_is_reported(diff, kind):
    assert diff(at(1), at(1), **{f"{kind}s": ["/ta"]}).summary.unmatched_rules == (f"{kind} /ta",)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ids": ["/*"]}, "which type"),
        ({"ids": ["shelf"]}, "is not a path"),
        ({"clocks": ["at"]}, "is not a path"),
    ],
)
def test_a_bad_declaration_is_refused(diff, options, words):
    with pytest.raises(truetwin.InputError, match=words):
        diff(at(1), at(1), **options)


def test_a_declared_id_is_translated(compare):
    events = []
    capture, probe = ([*books(key), call(f"GET /search?shelf={key}", [])] for key in (5, 1))
    compare(capture, probe, ids=["/*/shelf"], replay_only=True, on_event=events.append)
    assert [event.request for event in events if isinstance(event, CallTranslated)][-1].query == "shelf=5"


@pytest.mark.parametrize(
    ("live", "other", "proposed"),
    [
        pytest.param(books(1, 2), books(5, 6), {"ids": ("GET /books:/*/shelf=shelf",)}, id="shifted numbers are ids"),
        pytest.param(books("red-fox"), books("old-owl"), {"ids": ("GET /books:/*/shelf=shelf",)}, id="so are codes"),
        pytest.param(books(1, 1), books(5, 6), {"ignore": ("GET /books:/*/shelf",)}, id="not those that do not pair"),
        pytest.param(at("2001-01-01T00:00:00Z"), at("2009-01-01T00:00:00Z"), {"clocks": ("GET /a:/at",)}, id="a clock"),
        pytest.param(authors(1, author=1), authors(4, author=1), {"literals": ("GET /a:/author",)}, id="a literal"),
    ],
)  # fmt: skip
def test_what_a_path_holds_is_suggested_before_it_is_ignored(tmp_path, live, other, proposed):
    found = truetwin.suggest(write_har(tmp_path / "a.har", live), write_har(tmp_path / "b.har", other))
    kinds = {kind: getattr(found, kind) for kind in ("ids", "clocks", "literals", "ignore") if getattr(found, kind)}
    assert (kinds, found.equal) == (proposed, found.steps)


def test_the_suggested_file_is_a_configuration(tmp_path, cli):
    write_har(tmp_path / "a.har", [*books(1, 2), *at("2001-01-01T00:00:00Z"), *authors(1, author=1)])
    write_har(tmp_path / "b.har", [*books(5, 6), *at("2009-01-01T00:00:00Z"), *authors(4, author=1)])
    assert cli("diff", "a.har", "b.har", "--min-agreement", "1").returncode == 1
    (tmp_path / "truetwin.toml").write_text(cli("diff", "a.har", "b.har", "--suggest").stdout)
    assert cli("diff", "a.har", "b.har", "--min-agreement", "1").returncode == 0


def test_the_default_rules_are_the_extended_ones(diff):
    def dialogue(s):
        return authors(s.n(1), link=f"/authors/{s.n(1)}")

    report = diff(LIVE.record(dialogue), TWIN.record(dialogue))
    assert (report.rules.name, differences(report)) == ("extended", [[], []])


def test_a_baseline_of_other_rules_says_what_to_do(diff):
    [check] = assert_faithful(diff(at(1), at(1)), baseline=diff(at(1), at(1), rules="standard")).checks[-1:]
    assert "other rules (standard, and this run's are extended)" in check.message
    assert "Pass --rules standard, or make a new baseline" in check.message


@pytest.mark.parametrize(
    ("live", "passes"),
    [
        pytest.param([call("GET /a", UNRECORDED)], False, id="no body was recorded"),
        pytest.param([call("GET /a", UNRECORDED), call("DELETE /a", status=204)], False, id="and the rest have none"),
        pytest.param([call("GET /a", UNRECORDED), call("GET /b", {})], True, id="one was"),
        pytest.param([call("DELETE /a", status=204)], True, id="there was none to record"),
    ],
)
@pytest.mark.parametrize("check", ["min_agreement", "baseline"])
def test_a_check_fails_if_only_statuses_were_compared(diff, live, passes, check):
    report = diff(live, live)
    asked = {check: 1 if check == "min_agreement" else report}
    if passes:
        assert assert_faithful(report, **asked).checks[-1].passed
    else:
        with pytest.raises(AssertionError, match="nothing but statuses"):
            assert_faithful(report, **asked)


@pytest.mark.parametrize(
    ("command", "flags", "rules"),
    [
        ("compare", [], "extended"),
        ("environment-compare", [], "standard"),
        ("environment-compare", ["--rules", "extended"], "extended"),
    ],
)
def test_the_default_of_each_command(tmp_path, cli, command, flags, rules):
    write_har(tmp_path / "a.har", at(1))
    assert json.loads(cli(command, "a.har", "--probe", "a.har", "--json", *flags).stdout)["rules"]["name"] == rules


def test_a_log_with_a_version_1_survey_is_judged_again_to_the_same_verdicts():
    again = truetwin.recompute(Path(__file__).parent.parent / "stored" / "log-1.jsonl")
    assert (again.steps_checked, again.changed) == (40, ())
