import json
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

import truetwin
from tests.reports.logs import edited, events_of, having, sealed, small_log, twice, without


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return small_log(tmp_path_factory.mktemp("whole"))


@pytest.fixture
def check(tmp_path):
    def run(data, *checks, **lists):
        (tmp_path / "run.jsonl").write_bytes(data)
        return truetwin.check_log(tmp_path / "run.jsonl", checks or None, **lists)

    return run


def head(count):
    return lambda data: b"".join(data.splitlines(keepends=True)[:count])


def no_probes(data):
    events = events_of(data)
    return sealed([events[0], events[-1] | {"probes": 0}])


FAILED = edited("run-closed", lambda event: [{"event": "run-failed", "actor": "differ", "error": "boom"}])


def test_a_whole_log_passes(check, whole):
    checked = check(whole)
    assert (checked.passed, checked.checks) == (True, ("closure", "pairing", "no-duplicates", "stable"))
    assert checked.checks_made > check(whole, "pairing").checks_made > 0
    assert truetwin.check_log(Path(__file__).parents[1] / "stored" / "log-1.jsonl").passed


@pytest.mark.parametrize(
    ("name", "damage", "row", "message", "near_miss"),
    [
        ("closure", without("probe-closed"), "a.har", "never closed", having("probe-closed", note=1)),
        ("closure", without("step-compared"), "a.har#0", "lacks step-compared", having("step-compared", total=1)),
        ("closure", having("probe-closed", steps=3), "a.har", "3 steps", having("probe-closed", steps=2)),
        ("closure", having("run-closed", probes=3), None, "3 probes", having("run-closed", probes=2)),
        ("closure", having("step-matched", seq=9), "a.har#0", "out of order", having("step-matched", seq=2)),
        ("closure", without("run-opened"), None, "does not open", having("run-opened")),
        ("closure", head(-1), None, "closing line", lambda data: data.rstrip()),
        ("closure", lambda data: data.replace(b"Rex", b"Max"), None, "digest", lambda data: sealed(events_of(data.replace(b"Rex", b"Max")))),
        ("closure", FAILED, None, "failed in the differ", having("call-answered", outcome={"outcome": "refusal", "failed": True})),
        ("pairing", without("call-answered"), "a.har#0", "1 call and 0 answers", without("step-compared")),
        ("pairing", twice("call-answered"), "a.har#0", "1 call and 2 answers", twice("ids-learned")),
        ("pairing", without("call-translated"), "a.har#0", "0 calls and 1 answer", without("step-matched")),
        ("pairing", no_probes, None, "no steps", head(6)),
        ("no-duplicates", twice("ids-learned"), "a.har#0", "ids-learned of line 7", without("ids-learned")),
        ("no-duplicates", having("record-skipped", ordinal=1), "a.har#1", "row id", having("record-skipped", ordinal=9)),
        ("no-duplicates", having("step-matched", seq=1), "a.har#0", "sequence number", having("probe-opened", label="b.har")),
        ("stable", having("step-matched", note=1), "a.har#0", "changes", edited("step-matched", lambda event: [dict(reversed(event.items()))])),
    ],
)  # fmt: skip
def test_each_check_and_its_near_miss(check, whole, name, damage, row, message, near_miss):
    findings = check(damage(whole), name).findings
    assert any((it.check, it.id) == (name, row) and message in it.message for it in findings), findings
    assert not check(damage(whole)).passed
    assert check(near_miss(whole), name).findings == ()


@pytest.mark.parametrize(
    ("there", "absent"),
    [("a.har#1", "a.har#+1"), ("a.har#2", "b.har#2"), ("b.har", "b.har/2"), ("run:rules", "rules")],
)
def test_expected_and_forbidden_rows(check, whole, there, absent):
    assert check(whole, expected=[there], forbidden=[absent]).passed
    checked = check(whole, "stable", expected=[absent], forbidden=[there])
    assert checked.checks == ("stable", "expected", "forbidden")
    assert [(it.check, it.id) for it in checked.findings] == [("expected", absent), ("forbidden", there)]


def test_a_list_alone_keeps_the_default_checks(check, whole):
    assert not check(head(8)(whole), forbidden=["b.har"]).passed


@pytest.mark.parametrize("name", ["closure", "pairing", "no-duplicates", "stable", "forbidden"])
@pytest.mark.parametrize(
    ("damage", "line"),
    [
        (lambda data: b"", None),
        (lambda data: data[:20], 1),
        (lambda data: b"?" + data, 1),
        (lambda data: data[:-9], 31),
    ],
)
def test_what_cannot_be_read_is_a_finding_under_any_check(check, whole, name, damage, line):
    findings = check(damage(whole), name, forbidden=["c.har"]).findings
    assert [it.line for it in findings if it.check == "readable"] == [line]


def test_reading_goes_on_after_an_unreadable_line(check, whole):
    checked = check(whole.replace(b'"step-matched"', b"\xff", 1), "expected", expected=["b.har#1"])
    assert [(it.check, it.line) for it in checked.findings] == [("readable", 4)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checks": []}, "checks: is empty"),
        ({"expected": []}, "expected: is empty"),
        ({"forbidden": [""]}, "forbidden: is empty"),
        ({"checks": ["expected"]}, "needs row ids"),
        ({"checks": ["closed"]}, "Choose from closure"),
    ],
)
def test_a_request_that_checks_nothing_is_an_error(options, message):
    with pytest.raises(truetwin.InputError, match=message):
        truetwin.check_log("run.jsonl", **options)


@pytest.mark.parametrize(
    ("data", "message"),
    [(b'{"log": {}}\n', "not a truetwin log"), (b'{"format":"truetwin-log","version":2}\n', "Upgrade")],
)
def test_another_kind_of_file_is_refused(check, data, message):
    with pytest.raises(truetwin.InputError, match=message):
        check(data)


def outcome(job, *paths):
    try:
        return job(*paths)
    except truetwin.InputError as error:
        assert "damaged.jsonl" in str(error)
        return None


@settings(max_examples=4 * settings().max_examples)
@given(st.data())
def test_any_damage_gives_findings_or_a_clear_error(whole, tmp_path, data):
    lines, events = whole.splitlines(keepends=True), events_of(whole)
    at, to = (data.draw(st.integers(0, len(lines) - 1)) for _ in range(2))
    byte = data.draw(st.integers(0, len(whole) - 2))
    kind = data.draw(st.sampled_from(["cut", "byte", "drop", "repeat", "move", "member"]))
    if kind == "member":
        value = data.draw(st.sampled_from([None, -1, 0, 1, 10**30, "", "\x1b", "\ud800", [], {}, [[]], True]))
        events[at][data.draw(st.sampled_from(sorted(events[at])))] = value
    moved = lines.pop(at) if kind in ("drop", "move") else lines[at]
    if kind in ("repeat", "move"):
        lines.insert(to, moved)
    damaged = {
        "cut": whole[:byte],
        "byte": whole[:byte] + bytes([whole[byte] ^ data.draw(st.integers(1, 255))]) + whole[byte + 1 :],
        "member": sealed(events),
    }.get(kind, b"".join(lines))
    resealed = kind == "member"
    if kind in ("drop", "repeat", "move") and damaged != whole and data.draw(st.booleans()):
        damaged = sealed(events_of(damaged))
    path = tmp_path / "damaged.jsonl"
    path.write_bytes(damaged)

    checked, diffed = outcome(truetwin.check_log, path), outcome(truetwin.diff_logs, path, path)
    if checked and checked.passed:
        assert damaged == whole or resealed
        assert diffed.reproduced


def test_the_command(cli, whole, tmp_path):
    (tmp_path / "run.jsonl").write_bytes(whole)
    passed = cli("log", "check", "--check", "stable", "closure", "run.jsonl", "--check", "pairing", "--json")
    document = json.loads(passed.stdout)
    assert (passed.returncode, document["format"], document["version"]) == (0, "truetwin-log-check", 1)
    assert document["checks"] == ["closure", "pairing", "stable"]

    (tmp_path / "run.jsonl").write_bytes(having("probe-opened", label="\x1b[2J", seq=5)(whole))
    failed = cli("log", "check", "run.jsonl", "--check", "pairing", "closure")
    assert failed.returncode == 1
    assert "\\u001b[2J" in failed.stdout and "\x1b" not in failed.stdout
    assert cli("log", "check", "run.jsonl", "--check", "expected").returncode == 2
