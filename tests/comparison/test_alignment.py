"""Two recordings are aligned by method and route before they are compared."""

import pytest

from tests.recordings import call, differences

A, B, C = (call(f"GET /api/{name}", []) for name in "abc")
LONE = [("request", "")]


def pet(key, name):
    return call(f"GET /api/pets/{key}", {"id": key, "name": name})


@pytest.mark.parametrize(
    ("live", "other", "found"),
    [
        pytest.param([A, B, C], [A, C], [[], LONE, []], id="a call that the other lacks"),
        pytest.param([A, C], [A, B, C], [[], LONE, []], id="a call that only the other has"),
        pytest.param([A], [], [LONE], id="an empty recording"),
        pytest.param([A, B], [B, A], [LONE, [], LONE], id="swapped calls"),
        pytest.param([A], [call("POST /api/a", [])], [LONE, LONE], id="another method"),
        pytest.param(
            [*[A] * 9, *[B] * 20], [*[B] * 20, *[C] * 9], [LONE] * 9 + [[]] * 20 + [LONE] * 9, id="a long shift"
        ),
        pytest.param(
            [pet(1, "a"), pet(2, "b"), pet(3, "c")], [pet(4, "a"), pet(6, "c")], [[], LONE, []], id="one of a run"
        ),
        pytest.param([pet("abc", "a")], [pet("xyz", "a")], [[]], id="ids of any shape that the answers show"),
        pytest.param([call("GET /api/pets/abc", [])], [call("GET /api/pets/xyz", [])], [LONE, LONE], id="other words"),
        pytest.param([A], [call("GET /api/a", status=0)], [[("refused", "")]], id="a counterpart with no answer"),
    ],
)
def test_alignment(diff, live, other, found):
    assert differences(diff(live, other)) == found


def test_a_call_that_only_the_other_has_has_no_live_status(diff):
    [result] = diff([], [A]).probes[0].results
    assert (result.live_status, result.env_status, result.differences[0].env) == (None, 200, "GET /api/a")


@pytest.mark.parametrize(
    "wrap", [lambda items: items, lambda items: {"data": {"items": items}}], ids=["bare", "enveloped"]
)
@pytest.mark.parametrize(
    ("make", "pointer"),
    [
        pytest.param(lambda key: call(f"DELETE /api/pets/{key}", status=204), "/path/2", id="path"),
        pytest.param(lambda key: call(f"GET /api/toys?pet_id={key}", []), "/query/pet_id", id="query"),
        pytest.param(lambda key: call("POST /api/toys", {}, sent={"petId": key}), "/body/petId", id="body"),
        pytest.param(lambda key: call(f"DELETE /api/users/9/pet/{key}", status=204), "/path/4", id="another route"),
        pytest.param(lambda key: call(f"GET /api/pets?id={key}&id=99", []), "/query/id", id="a repeated name"),
        pytest.param(lambda key: call(f"GET /api/pets?ids=99,{key}", []), "/query/ids", id="a comma list"),
        pytest.param(lambda key: call("PUT /api/toys", {}, sent={"pet": {"id": key}}), "/body/pet/id", id="nested"),
        pytest.param(lambda key: call(f"DELETE /api/toys/{key}", status=204), None, id="an integer of another type"),
    ],
)
def test_requests_that_name_different_entities(diff, wrap, make, pointer):
    def pets(first):
        return call("GET /api/pets", wrap([{"id": first, "name": "a"}, {"id": first + 1, "name": "b"}]))

    assert differences(diff([pets(1), make(1)], [pets(5), make(5)]))[1] == []
    assert differences(diff([pets(1), make(1)], [pets(5), make(6)]))[1] == ([("request", pointer)] if pointer else [])


@pytest.mark.parametrize(
    ("extra", "found"), [({}, [("request", "/path/2")]), ({"number": 1}, [])], ids=["id", "number"]
)
def test_an_equal_path_value_names_another_entity_unless_it_is_their_number(diff, extra, found):
    def calls(key):
        return [call("GET /api/pets", [{"id": key, "name": "a", **extra}]), call("DELETE /api/pets/1", status=204)]

    assert differences(diff(calls(1), calls(5)))[1] == found


@pytest.mark.parametrize(("ours", "theirs", "found"), [([1, 2], [6, 5], []), ([1], [5, 6], [("request", "/body/ids")])])
def test_id_lists_name_the_same_entities_in_any_order(diff, ours, theirs, found):
    live = [pet(1, "a"), pet(2, "b"), call("DELETE /api/pets", sent={"ids": ours})]
    assert (
        differences(diff(live, [pet(5, "a"), pet(6, "b"), call("DELETE /api/pets", sent={"ids": theirs})]))[2] == found
    )


def test_an_error_beside_a_success_teaches_no_ids(diff):
    same = call("GET /api/me", {"id": 1})
    assert differences(diff([same, same], [call("GET /api/me", {"id": "e9"}, status=500), same]))[1] == []


def test_sequences_of_very_different_lengths_are_aligned(diff):
    summary = diff([A] * 1200, [A] * 600).summary
    assert (summary.equal, summary.categories["request"]) == (600, 600)


def test_records_skipped_only_in_the_second_recording_are_mentioned(diff):
    [probe] = diff([A], [A, call("DELETE http://elsewhere.test/api/a")]).probes
    assert probe.warnings == ("the second recording has 1 more uncompared as other-origin",)


@pytest.mark.parametrize(
    "lost", [slice(0, 400), slice(300, 700), slice(0, None, 2)], ids=["first", "middle", "scattered"]
)
def test_a_long_recording_with_many_calls_missing_pairs_the_rest(diff, lost):
    calls = [
        call(f"GET /pets/{key}", {"name": "".join(chr(97 + int(digit)) for digit in str(key))}) for key in range(1000)
    ]
    kept = calls.copy()
    del kept[lost]
    assert diff(calls, kept, rules="standard").summary.equal == len(kept)


@pytest.mark.parametrize(
    ("ours", "theirs", "pairs"),
    [
        pytest.param("5.json", "8.json", True, id="a suffix"),
        pytest.param("%21Xq7Lm2Zp9Kd4Wt", "%21Bv3Hn8Rc1Jf6Ys", True, id="an escaped sigil"),
        pytest.param("cus_x7k2m9q4z1w8r5", "cus_b3n6v0c2j5h9t4", True, id="a prefix"),
        pytest.param("oak.json", "elm.json", False, id="two names"),
    ],
)
def test_ids_in_paths_pair_their_calls(diff, ours, theirs, pairs):
    assert diff([call(f"GET /trees/{ours}", {})], [call(f"GET /trees/{theirs}", {})]).summary.equal == pairs


@pytest.mark.parametrize(("headers", "steps"), [({"Access-Control-Request-Method": "PUT"}, 1), ({}, 2)])
def test_a_browser_s_preflight_is_no_step(diff, headers, steps):
    [probe] = diff([call("OPTIONS /api/a", status=204, sent_headers=headers), A], [A]).probes
    assert (probe.steps, [record.reason for record in probe.unobserved]) == (steps, ["preflight"] * (2 - steps))
