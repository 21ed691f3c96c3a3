import contextlib
import hashlib
import json
from decimal import Decimal

import pytest
from hypothesis import given, settings, strategies as st

from tests.captures.evidence_files import (
    JSON,
    b64,
    call,
    captured,
    entry,
    inspection,
    read,
    replacing,
    scenario,
    signed,
)
from truetwin.captures.evidence import is_evidence, manifest_evidence, read_manifest
from truetwin.captures.evidence.canonical import digest_of
from truetwin.captures.har.reader import record_of
from truetwin.captures.unpacking import Budget
from truetwin.errors import InputError
from truetwin.messages.http import Recording
from truetwin.surface.manifest import build_manifest
from truetwin.values.pointers import leaves, replaced

RESULT = ("normalized_result",)
RECORD = (*RESULT, "records", 0)
TOOL = (*RESULT, "tools", 0)
POSTED = {"postData": {"mimeType": JSON, "text": '{"name":"hunter2"}'}}


def manifest_of(document):
    return build_manifest(Recording("shop", "", "har", tuple(read(document).records)))


def written_manifest(parent):
    return manifest_evidence(manifest_of(parent), parent)


def without(document, *names):
    return {name: value for name, value in document.items() if name not in names}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([1.0, -0.0, 1e21, 1e20, 1e-7, 1e-6, -1.5e-5, 5e-324], "[1,0,1e+21,100000000000000000000,1e-7,0.000001,-0.000015,5e-324]"),
        ([2**53 + 1, 2**63, 10**22, Decimal("0.10000000000000000001"), True], "[9007199254740992,9223372036854776000,1e+22,0.1,true]"),
        ({"\uff5e": 1, "😀": 2, "9": None, "10": []}, '{"10":[],"9":null,"😀":2,"～":1}'),
        ("é\n\x1f\x7f\u2028/\ud800", '"é\\n\\u001f\x7f\u2028/\\ud800"'),
    ],
)  # fmt: skip
def test_canonical_json(value, text):
    assert digest_of(value) == hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize("name", ["openfda", "artic-collection"])
def test_reas_manifests_verify_and_are_written_alike(shared, name):
    text = (shared / "public" / "rea" / f"{name}.manifest.json").read_text()
    document = json.loads(text)
    manifest, evidence_id, parent_id = read_manifest(document)
    parsed = read(document)
    assert (parsed.format, parsed.evidence_id) == ("environment-manifest", evidence_id)
    assert (
        len(parsed.records) == len(manifest.records) > 0 and "--evidence" in parsed.unfit and parent_id in parsed.unfit
    )
    ours = manifest_evidence(manifest, inspection())
    assert ours.keys() == document.keys()
    parental = ("parent_evidence_id", "parent_digest", "parent_operation", "view_digest", "artifact")
    assert without(ours["normalized_result"], *parental) == without(document["normalized_result"], *parental)
    for reader in (read, read_manifest):
        with pytest.raises(InputError, match=f"{evidence_id}.*gives ev_"):
            reader(json.loads(text.replace('"GET"', '"GEX"', 1)))


@pytest.mark.parametrize(
    ("generation", "make"),
    [
        ("A", lambda e: signed(without(e, "analysis_profile", "relationship_coverage") | {"schema_version": 2})),
        ("B", lambda e: signed(without(e, "analysis_profile", "relationship_coverage"))),
        ("C", lambda e: signed(without(e, "relationship_coverage"))),
        ("D", lambda e: signed(e, unhashed=["relationship_coverage"])),
        ("E", lambda e: signed(e) | {"caller_input_path": "shop.har"}),
        ("F", lambda e: signed(inspection(entry(), generation="F"))),
    ],
)
def test_a_manifest_is_written_in_the_generation_of_its_capture(generation, make):
    parent = make(inspection(entry()))
    written = written_manifest(parent)
    assert read(parent).facts["generation"] == read(written).facts["generation"] == generation
    assert read_manifest(written) == (manifest_of(parent), written["evidence_id"], parent["evidence_id"])


def test_a_real_capture_reads_back_as_its_har_does(example):
    entries = json.loads((example / "capture.har").read_text())["log"]["entries"]
    document = json.loads(json.dumps(inspection(*entries)))
    assert is_evidence(document) and not is_evidence({"log": {"entries": []}, "evidence_id": 1})
    assert read(document).records == [record_of(at, each, Budget()) for at, each in enumerate(entries)]
    assert read_manifest(written_manifest(document)).manifest == manifest_of(document)


def test_records_are_found_by_ordinal():
    parsed = read(inspection(entry("/a"), entry("/b"), entry("/c"), ordinals=[2, 0, 2]))
    assert [(each.ordinal, each.request.path) for each in parsed.records] == [(0, "/a"), (2, "/c")]
    assert "2 of its capture's 3" in parsed.warnings[0]
    with pytest.raises(InputError, match="no record 1"):
        inspection(entry(), ordinals=[1])


@pytest.mark.parametrize(
    ("sent", "pointer", "left"),
    [
        ({"headers": [{"name": "COOKIE", "value": "hunter2"}]}, "/request/headers/0/value", "COOKIE"),
        ({"headers": [{"name": "X-Api-Key", "value": "hunter2"}]}, "/request/headers/0/value", "X-Api-Key"),
        ({"headers": [{"name": "Referer", "value": "https:me:hunter2@a.test"}]}, "/request/headers/0/value", "null"),
        ({"headers": {"Authorization": "hunter2"}}, "/request/headers/Authorization", "null"),
        ({"cookies": [{"name": "sid", "value": "hunter2"}]}, "/request/cookies/0/value", "sid"),
        ({"url": "http://me:hunter2@shop.test/a@b"}, "/request/url", "http://shop.test/a@b"),
    ],
)
def test_transport_credentials_are_withheld(sent, pointer, left):
    (record,) = inspection(entry(**sent))["normalized_result"]["records"]
    assert record["redactions"] == [{"pointer": pointer, "reason": "transport-credential"}]
    assert "hunter2" not in json.dumps(record) and left in json.dumps(record["reported"])


@pytest.mark.parametrize(
    ("recorded", "secret", "pointer", "outcome"),
    [
        (entry("/hunter2"), "hunter2", "/request/url", "url-redacted"),
        (entry(method="POST", **POSTED), "hunter2", "/request/postData/text", ("unrecorded", "json")),
        (entry(content={"text": '"hunter2"', "size": 0}), "hunter2", "/response/content/text", ("none", "unrecorded")),
        (entry(), b64(b'{"id":7}'), "/response/content/text", ("none", "unrecorded")),
        (entry(_hunter2={"pin": 1}), "hunter2", "/request", ("none", "json")),
    ],
)
def test_what_the_scrub_changes_is_withheld(recorded, secret, pointer, outcome):
    document = inspection(recorded, scrub=replacing(secret), path=f"/{secret}.har", sensitive_value_count=1)
    (written,), (record,) = document["normalized_result"]["records"], read(document).records
    assert [(each["pointer"], each["reason"]) for each in written["redactions"]] == [
        (pointer, "explicit-sensitive-value")
    ]
    assert secret not in json.dumps(document) and "***" not in json.dumps(document)
    assert (getattr(record, "reason", None) or (record.request.body.kind, record.response.body.kind)) == outcome
    assert "text" not in pointer.partition("/response")[2] or not any(
        each["sha256"] for each in written["binary_fields"]
    )


def test_numbers_and_nesting_that_evidence_cannot_hold_become_null():
    deep = json.loads("[" * 500 + "]" * 500)
    odd = entry() | {"_big": 2**60, "_nan": float("nan"), "_pin": 4821, "_deep": deep}
    document = inspection(odd, scrub=lambda value: value | {"_pin": "***"})
    (record,) = document["normalized_result"]["records"]
    assert [record["reported"][name] for name in ("_big", "_nan", "_pin")] == [None] * 3
    assert [each["literal"] for each in record["numeric_literals"]] == ["4.5", "200", str(2**60)]
    assert len(record["limitations"]) == 2 and read(document).records[0].response.body.value == {"id": 7}


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("binary_fields",), []),
        (("binary_fields", 0, "state"), "redacted"),
        (("binary_fields", 0, "sha256"), "0"),
        (("reported", "response", "content", "text"), "W10="),
        (("reported", "response", "content", "encoding"), "hex"),
        (("redactions",), [{"pointer": "/response/content/encoding"}]),
    ],
)
def test_a_body_that_is_not_retained_is_unrecorded(place, value):
    document = signed(replaced(inspection(entry()), (*RECORD, *place), value))
    assert read(document).records[0].response.body.kind == "unrecorded"


def test_only_the_inspection_of_a_har_is_a_capture():
    assert "'saz'" in read(signed(replaced(inspection(entry()), (*RESULT, "format"), "saz"))).unfit


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        (("operation",), "demo", "not an environment manifest"),
        ((*RESULT, "parent_evidence_id"), "ev_" + "0" * 64, "parent_evidence_id"),
        ((*RESULT, "view", "template_rules"), ["guess"], "template_rules"),
        ((*TOOL, "params", 0, "index"), 3, "index"),
        ((*TOOL, "params", 0, "index"), 0, "index"),
        ((*TOOL, "record_ordinals"), [5], "cites"),
        ((*TOOL, "name"), "\ud800", "Unicode"),
    ],
)
def test_invalid_manifests(place, value, words):
    with pytest.raises(InputError, match=words):
        read_manifest(signed(replaced(written_manifest(inspection(entry())), place, value)))


def test_a_wrong_view_digest_is_refused_under_a_right_id():
    document = replaced(written_manifest(inspection(entry())), (*RESULT, "view_digest"), "0" * 64)
    subject = without(document["subject"], "name", "local_path")
    evidence_id = f"ev_{digest_of(without(document, 'evidence_id') | {'subject': subject})}"
    with pytest.raises(InputError, match="view_digest"):
        read_manifest(document | {"evidence_id": evidence_id})


WRITE = entry(method="POST", headers=[{"name": "Cookie", "value": "a"}], cookies=[{"value": "a"}], **POSTED)
DOCUMENTS = [
    inspection(WRITE, generation="F"),
    written_manifest(inspection(WRITE)),
    scenario(call(method="POST", sent=captured(b"{}"), headers=[("content-type", JSON)])),
]
ODD = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 1.5, 10**400, float("nan"), "", "request", "base64", "/", "\ud800", "é"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["kind", "name", "pointer"]), inner),
    max_leaves=3,
)


def mutations(document):
    places = dict.fromkeys(place[: end + 1] for place, _ in leaves(document) for end in range(len(place)))
    return st.builds(replaced, st.just(document), st.sampled_from(list(places)), ODD)


@settings(max_examples=10 * settings().max_examples)
@given(st.one_of(*map(mutations, DOCUMENTS)), st.booleans())
def test_any_mutation_gives_a_result_or_a_refusal(document, is_signed):
    with contextlib.suppress(ValueError):
        document = signed(document) if is_signed else document
    for reader in (read, read_manifest):
        with contextlib.suppress(InputError):
            reader(document)


@settings(max_examples=4 * settings().max_examples)
@given(mutations(WRITE))
def test_any_entry_is_written_and_reads_back(odd):
    assert len(read(json.loads(json.dumps(inspection(odd), allow_nan=False))).records) == 1
