"""Two answers to one call, under the standard rules."""

from functools import partial

import pytest

from tests.recordings import NOTHING, UNRECORDED, Text, call, differences
from truetwin import Difference

UUID_A, UUID_B = "0b6f1c2e-8d3a-4c5b-9e7f-1a2b3c4d5e6f", "f6e5d4c3-b2a1-4f7e-9b5c-4a3d8e2c1f6b"
LARGE = "x" * (256 * 1024)


@pytest.fixture
def diff(diff):
    return partial(diff, rules="standard")


def pets(*rows):
    return [{"id": key, "name": name} for key, name in rows]


def row(name, live, env, *found):
    return pytest.param(live, env, list(found), id=name)


ROWS = [
    row("member order is free", Text('{"a": 1, "b": 2}'), Text('{"b":2,"a":1}')),
    row("missing, changed, then extra", {"b": 1, "a": 1}, {"c": 1, "a": 2},
        ("missing-field", "/b"), ("value", "/a"), ("extra-field", "/c")),
    row("null is not absent", {"a": None}, {}, ("missing-field", "/a")),
    row("pointers are escaped", {"a/b~": 1}, {"a/b~": 2}, ("value", "/a~1b~0")),
    row("1 is 1.0 and 1e0", Text("[1, 1]"), Text("[1.0, 1e0]")),
    row("1 is not true", {"a": 1, "b": [0]}, {"a": True, "b": [False]}, ("value", "/a"), ("value", "/b/0")),
    row("1 is not '1'", {"a": 1}, {"a": "1"}, ("value", "/a")),
    row("integers past 2^53 are exact", [2**70], [2**70 + 1], ("value", "/0")),
    row("long fractions are exact", Text("[0.1]"), Text("[0.10000000000000000001]"), ("value", "/0")),
    row("null is no body", None, NOTHING),
    row("a JSON empty string is a body", "", NOTHING, ("value", "")),
    row("an object is not an array", {}, [], ("value", "")),
    row("equal text", Text("not json"), Text("not json")),
    row("other text", Text("not json"), Text("not  json"), ("value", "")),
    row("JSON against text", "ok", Text("ok"), ("value", "")),
    row("equal bytes", b"\xff\x00", b"\xff\x00"),
    row("other bytes", b"\xff\x00", b"\xff\x01", ("value", "")),
    row("base64 against text of the same bytes", "é!".encode(), Text("é!")),
    row("a base64 spelling is not the text", b"\xff\x00", Text("/wA="), ("value", "")),
    row("an unrecorded live body goes by status", UNRECORDED, {"a": 1}),
    row("an environment cannot claim that", {"a": 1}, UNRECORDED, ("value", "")),
    row("a large live body goes by status", [LARGE], [LARGE + "y"]),
    row("a body at the limit is compared", [LARGE[4:]], [LARGE[5:] + "y"], ("value", "/0")),
    row("an environment cannot hide in a large body", [""], [LARGE], ("value", "/0")),
    row("identifier fields map", dict.fromkeys(["id", "uuid", "guid", "a_id", "aId", "aID", "a_uuid", "aUuid"], 1),
        dict.fromkeys(["id", "uuid", "guid", "a_id", "aId", "aID", "a_uuid", "aUuid"], 2)),
    row("other fields stay literal", {"id": 1, "paid": 1, "count": 1}, {"id": 2, "paid": 2, "count": 2},
        ("value", "/paid"), ("value", "/count")),
    row("a mapped string under a plain name differs", {"id": "a", "lead": "a"}, {"id": "b", "lead": "b"}, ("value", "/lead")),
    row("7 against '7' differs", {"id": 7}, {"id": "7"}, ("value", "/id")),
    row("a mapped id keeps its type", {"id": 7}, {"id": "9"}, ("value", "/id")),
    row("null and empty are no ids", {"a_id": None, "b_id": ""}, {"a_id": 1, "b_id": "x"}, ("value", "/a_id"), ("value", "/b_id")),
    row("the first pair wins", {"a_id": 1, "b_id": 1}, {"a_id": 2, "b_id": 3}, ("value", "/b_id")),
    row("pairs are one to one", {"a_id": 1, "b_id": 2}, {"a_id": 3, "b_id": 3}, ("value", "/b_id")),
    row("an equal pair reserves its id", {"a_id": 1, "b_id": 1}, {"a_id": 1, "b_id": 2}, ("value", "/b_id")),
    row("also when it comes second", {"a_id": 1, "b_id": 1}, {"a_id": 2, "b_id": 1}, ("value", "/a_id")),
    row("and on the environment's side", {"a_id": 1, "b_id": 2}, {"a_id": 2, "b_id": 2}, ("value", "/a_id")),
    row("id lists map", {"all": pets((1, "a"), (2, "b")), "ids": [1, 2]}, {"all": pets((5, "a"), (6, "b")), "ids": [5, 6]}),
    row("id lists pair by mapped id", {"all": pets((1, "a"), (2, "b")), "ids": [1, 2]},
        {"all": pets((5, "a"), (6, "b")), "ids": [6, 5]}, ("order", "/ids")),
    row("leftover ids pair by position", {"a_id": 1, "ids": [1, 8]}, {"a_id": 5, "ids": [9, 5]}, ("value", "/ids/1")),
    row("other lists stay literal", {"a_id": 1, "rank": [1]}, {"a_id": 5, "rank": [5]}, ("value", "/rank/0")),
    row("items pair by natural key", pets((1, "a"), (2, "b")), pets((5, "b"), (6, "a")), ("order", "")),
    row("a moved item's change is at its live place", [{"k": "a", "n": 1}, {"k": "b", "n": 2}],
        [{"k": "b", "n": 3}, {"k": "a", "n": 1}], ("order", ""), ("value", "/1/n")),
    row("an unmatched item stays unpaired", pets((1, "a"), (2, "b")), pets((1, "a"), (2, "c")), ("length", "")),
    row("the key with most matches wins", [{"a": "1", "z": "x"}, {"a": "2", "z": "y"}],
        [{"a": "1", "z": "x"}, {"a": "3", "z": "y"}], ("value", "/1/a")),
    row("a tie goes to the first name", [{"z": "x", "a": "1"}, {"z": "y", "a": "2"}],
        [{"z": "y", "a": "1"}, {"z": "x", "a": "2"}], ("value", "/0/z"), ("value", "/1/z")),
    row("an identifier is no natural key", [{"id": "a", "n": 1}, {"id": "b", "n": 2}], [{"id": "b", "n": 1}, {"id": "a", "n": 2}]),
    row("without a key, ids are learned by position", [{"id": 1}, {"id": 2}], [{"id": 5}, {"id": 6}]),
    row("but not from unequal lengths", [{"id": 1}, {"id": 2}], [{"id": 5}], ("length", ""), ("value", "/0/id")),
    row("nor against a key that matches nothing", pets((1, "a")), pets((5, "b")), ("value", "/0/id"), ("value", "/0/name")),
    row("the same scalars in another order", ["a", 1, "a"], [1, "a", "a"], ("order", "")),
    row("a lost duplicate is no order", ["a", "a", "b"], ["a", "b", "b"], ("value", "/1")),
    row("keys that are ids map", {"u1": {"name": "a"}, "u2": {"name": "b"}}, {"u8": {"name": "b"}, "u9": {"name": "a"}}),
    row("overlapping digit keys map", {"1": {"name": "a"}, "2": {"name": "b"}}, {"2": {"name": "a"}, "3": {"name": "b"}}),
    row("overlapping words do not", {"x": {"name": "a"}, "y": {"name": "b"}}, {"y": {"name": "a"}, "z": {"name": "b"}},
        ("missing-field", "/x"), ("value", "/y/name"), ("extra-field", "/z")),
    row("a renamed field is no id", {"owner": {"name": "a"}}, {"author": {"name": "a"}},
        ("missing-field", "/owner"), ("extra-field", "/author")),
    row("nor are respelled fields", {"a_b": {"v": "1"}, "c_d": {"v": "2"}}, {"aB": {"v": "1"}, "cD": {"v": "2"}},
        ("missing-field", "/a_b"), ("missing-field", "/c_d"), ("extra-field", "/aB"), ("extra-field", "/cD")),
    row("nor a word with a digit", {"ipv4": {"v": "1"}}, {"ipv6": {"v": "1"}}, ("missing-field", "/ipv4"), ("extra-field", "/ipv6")),
    row("mapped keys of scalars compare as fields", {"id": 1, "n": {"1": 0}}, {"id": 2, "n": {"2": 0}},
        ("missing-field", "/n/1"), ("extra-field", "/n/2")),
    row("ISO clocks go by format", {"x": "2026-01-05T09:00:00.123Z"}, {"x": "2030-02-06T10:00:00.456Z"}),
    row("all offsets are one format", ["2026-01-05T09:00:00+01:00"], ["2026-01-05T09:00:00-05:00"]),
    row("another zone kind", {"x": "2026-01-05T09:00:00Z"}, {"x": "2026-01-05T09:00:00+00:00"}, ("clock-format", "/x")),
    row("another precision", {"x": "2026-01-05T09:00:00.1Z"}, {"x": "2026-01-05T09:00:00.10Z"}, ("clock-format", "/x")),
    row("another separator", {"x": "2026-01-05T09:00:00"}, {"x": "2026-01-05 09:00:00"}, ("clock-format", "/x")),
    row("a bare date is no clock", {"date": "2026-01-05"}, {"date": "2026-01-06"}, ("value", "/date")),
    row("epochs under time names", dict.fromkeys(["at", "last_modified", "x-TIME", "createdAt"], 1_700_000_000),
        dict.fromkeys(["at", "last_modified", "x-TIME", "createdAt"], 1_800_000_000)),
    row("epochs under other names", {"format": 1_700_000_000}, {"format": 1_800_000_000}, ("value", "/format")),
    row("seconds against milliseconds", {"at": 1_700_000_000}, {"at": 1_700_000_000_000}, ("clock-format", "/at")),
    row("a small number is no epoch", {"at": 5}, {"at": 6}, ("value", "/at")),
    row("epochs in arrays stay literal", {"at": [1_700_000_000]}, {"at": [1_800_000_000]}, ("value", "/at/0")),
    row("a UUID's shape proves nothing", {"nonce": UUID_A}, {"nonce": UUID_B}, ("value", "/nonce")),
]  # fmt: skip


@pytest.mark.parametrize(("live", "env", "found"), ROWS)
def test_bodies(diff, live, env, found):
    assert differences(diff([call("GET /api/pets", live)], [call("GET /api/pets", env)])) == [found]


def only_step(diff, live, env):
    [result] = diff([live], [env]).probes[0].results
    return result


def test_a_status_difference_does_not_stop_the_body_comparison(diff):
    result = only_step(diff, call("GET /a", [1, 2, 3]), call("GET /a", [1, 5], status=404))
    assert result.differences == (
        Difference("status", "", "200", "404"),
        Difference("length", "", "3 items", "2 items (2 paired)", only_live=(2,)),
        Difference("value", "/1", "2", "5"),
    )


def test_differences_are_capped_but_categories_are_not(diff):
    live, env = {f"f{n}": 0 for n in range(25)}, {f"f{n}": 1 for n in range(26)}
    result = only_step(diff, call("GET /a", live), call("GET /a", env))
    assert (len(result.differences), result.differences_total, result.differences_omitted) == (20, 26, 6)
    assert result.differences_truncated
    assert result.categories == ("value", "extra-field")


def test_values_are_cut_at_120_utf16_units(diff):
    [found] = only_step(diff, call("GET /a", ["😀" * 70]), call("GET /a", ["x" * 118])).differences
    assert (found.live, found.env) == ('"' + "😀" * 59 + "…", '"' + "x" * 118 + '"')


def test_kept_credentials_are_compared_but_masked(diff):
    live, env = {"password": "a", "user": {"accessToken": "b", "n": 1}}, {"password": "c"}
    [result] = diff([call("GET /a", live)], [call("GET /a", env)], keep_secrets=["password"]).probes[0].results
    assert result.differences == (
        Difference("value", "/password", '"***"', '"***"'),
        Difference("missing-field", "/user", '{"accessToken":"***","n":1}'),
    )


@pytest.mark.parametrize(
    ("line", "status", "counted"),
    [("GET /a", 200, 1), ("GET /a", 204, 0), ("GET /a", 205, 0), ("HEAD /a", 200, 0)],
)
def test_an_answer_with_no_body_by_definition_is_compared(diff, line, status, counted):
    summary = diff([call(line, UNRECORDED, status=status)], [call(line, {"a": 1}, status=status)]).summary
    assert (summary.normalised.unobserved_bodies, summary.equal) == (counted, counted)


def test_only_values_that_differed_are_counted_as_normalised(diff):
    live = {"id": 1, "a_id": 3, "at": 1_700_000_000, "created": 1_700_000_000}
    env = {"id": 2, "a_id": 3, "at": 1_800_000_000, "created": 1_700_000_000}
    large = call("GET /b", [LARGE])
    report = diff([call("GET /a", live), large], [call("GET /a", env), large])
    counts = report.summary.normalised
    assert (counts.ids, counts.clocks, counts.large_bodies, report.probes[0].ids_mapped) == (1, 1, 1, 1)


def test_a_conflict_counts_each_time_and_a_contested_pair_is_not_mapped(diff):
    live, env = {"a_id": 1, "b_id": 1, "c_id": 1, "d_id": 4}, {"a_id": 2, "b_id": 1, "c_id": 1, "d_id": 5}
    [probe] = diff([call("GET /a", live)], [call("GET /a", env)]).probes
    assert (probe.ids_mapped, probe.id_conflicts) == (1, 2)


@pytest.mark.parametrize(("live", "env", "equal"), [("1.10", "1.1", False), ('{"a": 1}', '{"a":1}', True)])
def test_plain_text_is_json_only_as_an_object_or_array(diff, live, env, equal):
    assert only_step(diff, *(call("GET /a", Text(it), type="text/plain") for it in (live, env))).equal == equal


@pytest.mark.parametrize("text", ["http://a.test/?x=1&access_token=hunter2", '{"password": "hunter2"}'])
def test_credentials_inside_strings_are_masked(diff, text):
    [found] = only_step(diff, call("GET /a", [text]), call("GET /a", [""])).differences
    assert "***" in found.live
    assert "hunter2" not in found.live


def test_a_lone_surrogate_in_an_id_reaches_the_log(diff, tmp_path):
    report = diff([call("GET /a", {"id": "\ud800"})], [call("GET /a", {"id": "\ud801"})], log=tmp_path / "run.jsonl")
    assert report.summary.equal == 1


@pytest.mark.parametrize(("other", "agrees"), [("b=a+b&name=Ren%e9", True), ("b=a+b&name=Ren%E8", False)])
def test_a_form_that_is_not_utf8_compares_by_its_bytes(diff, other, agrees):
    def form(text):
        return [call("GET /a", Text(text), type="application/x-www-form-urlencoded")]

    assert diff(form("name=Ren%E9&b=a%20b"), form(other)).summary.equal == agrees
