"""HAR files as their producers write them, and as people save them."""

import base64
import gzip
import io
import json
import zipfile
import zlib
from functools import partial

import brotli
import pytest
import zstandard
from hypothesis import given, strategies as st

import truetwin
from tests.recordings import call, write_har
from truetwin.api.inspecting import Inspection
from truetwin.captures.loading import CaptureFile
from truetwin.captures.unpacking import Budget, decompress
from truetwin.errors import InputError
from truetwin.messages.options import Options

TEXT = json.dumps({"log": {"entries": [call("GET /api/é", {"name": "Zoë"})] * 2}}, ensure_ascii=False)
DATA = TEXT.encode()
GZIPPED = gzip.compress(b'{"a":1}')


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.fixture
def load(tmp_path):
    def read(data, **options):
        (tmp_path / "capture").write_bytes(
            data if isinstance(data, bytes) else json.dumps({"log": {"entries": data}}).encode()
        )
        return CaptureFile(tmp_path / "capture", Options(**options)).recording()

    return read


FORMS = {
    "BOM": b"\xef\xbb\xbf" + DATA,
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 with no mark": TEXT.encode("utf-16-be"),
    "gzip": gzip.compress(DATA),
    "gzip in two members": gzip.compress(DATA[:9]) + gzip.compress(DATA[9:]),
    "zlib": zlib.compress(DATA),
    "zip": zipped({"visit/har.har": DATA, "__MACOSX/._har.har": "x"}),
    "JSONP": b"onInputData(" + DATA + b");\n",
    "NaN beside the entries": DATA[:-1] + b', "_x": NaN}',
    "a lone surrogate in an entry": DATA.replace(b'"time"', b'"_x": "\\ud800", "time"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_in_another_form_gives_the_same_records(load, form):
    assert load(FORMS[form]).records == load(DATA).records


REFUSED = {
    "cut off": (DATA[:-40], {}, "cut off at line 1"),
    "cut gzip": (gzip.compress(DATA)[:-20], {}, "damaged or cut off"),
    "cut zip": (zipped({"a.har": DATA})[:-30], {}, "damaged or cut off"),
    "a trailing comma": (DATA.replace(b"}]}}", b"},]}}"), {}, "not valid JSON at line 1"),
    "two captures in a zip": (zipped({"a.har": DATA, "b.har": DATA}), {}, "2 HAR files"),
    "no capture in a zip": (zipped({"a.txt": "a", "b.txt": "b"}), {}, "no HAR file"),
    "too large": (DATA, {"max_size": 100}, "limit of 100 bytes"),
    "a gzip bomb": (gzip.compress(b" " * 10**7), {"max_size": 10**6}, "limit of 1,000,000 bytes"),
    "a zip bomb": (zipped({"a.har": b" " * 10**7}), {"max_size": 10**6}, "limit of 1,000,000 bytes"),
    "too deep": (b'{"log": {"entries": [' + b"[" * 100_000 + b"]" * 100_000 + b"]}}", {}, "nested more deeply"),
    "another format": (DATA, {"format": "saz"}, "not in the saz format"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(load, case):
    data, options, cause = REFUSED[case]
    with pytest.raises(truetwin.InputError, match=f"capture: .*{cause}"):
        load(data, **options)


def test_only_inspect_shows_the_records_before_a_cut(tmp_path):
    (tmp_path / "cut.har").write_bytes(DATA[:-40])
    view = Inspection(tmp_path / "cut.har", Options()).records()
    assert (view.total_records, view.partial) == (1, True)
    assert "cut off" in view.warnings[-1]


def answered(content, status=200, headers=None, **entry):
    return (
        call("GET /a", headers=headers)
        | {"response": call("GET /a", status=status, headers=headers)["response"] | {"content": content}}
        | entry
    )


def encoded(data, **more):
    return {"encoding": "base64", "text": base64.b64encode(data).decode(), **more}


PLAIN = json.dumps([{"name": "Zoë"}] * 50, ensure_ascii=False).encode()
PACKED = {
    "br": brotli.compress(PLAIN),
    "zstd": zstandard.compress(PLAIN),
    "gzip, br": brotli.compress(gzip.compress(PLAIN)),
}

ANSWERS = {
    "no text": (answered({"size": 9}), "unrecorded"),
    "a comment for a body": (answered({"size": 0, "comment": "not included"}), "unrecorded"),
    "empty text with a size": (answered({"size": 9, "text": ""}), "unrecorded"),
    "size 0": (answered({"size": 0}), "none"),
    "204 with a length": (answered({"size": 9}, 204, {"Content-Length": "9"}), "none"),
    "304 with the cached body": (answered({"text": "{}"}, 304), "json"),
    "304 without it": (answered({"size": 9}, 304), "none"),
    "an empty body of a call that was broken off": (answered({"size": 0}, _error="net::ERR_ABORTED"), "unrecorded"),
    "a whole body of one": (answered({"text": "{}"}, _error="net::ERR_ABORTED"), "json"),
    "a 204 that is called aborted": (answered({"size": 0}, 204, _error="net::ERR_ABORTED"), "none"),
    "a cache hit": (answered({"text": "{}"}, _fromCache="disk"), "unrecorded"),
    "cut short": (answered({"size": 9000, "text": '{"a": "b'}), "cut"),
    "whole JSON with a wrong size": (answered({"size": 9000, "text": "{}"}), "json"),
    "bad base64": (answered({"encoding": "base64", "text": "*"}), "unrecorded"),
    "already decoded": (answered({"text": "{}"}, headers={"Content-Encoding": "gzip"}), "json"),
    "still compressed": (answered(encoded(GZIPPED), headers={"Content-Encoding": "gzip"}), "json"),
    **{
        f"still {coding}": (answered(encoded(data), headers={"Content-Encoding": coding}), "json")
        for coding, data in PACKED.items()
    },
    **{
        f"damaged {coding}": (answered(encoded(data[:-3]), headers={"Content-Encoding": coding}), "bytes")
        for coding, data in PACKED.items()
    },
    **{
        f"decoded {coding}": (answered(encoded(PLAIN), headers={"Content-Encoding": coding}), "json")
        for coding in PACKED
    },
    "zstd in two frames": (
        answered(encoded(zstandard.compress(b"[1,") + zstandard.compress(b"2]"), mimeType="application/json")),
        "json",
    ),
    "a digit that is also Brotli": (
        answered(encoded(b"3", mimeType="application/json"), headers={"Content-Encoding": "br"}),
        "json",
    ),
    **{
        f"{text} labelled base64": (
            answered({"encoding": "base64", "text": text, "mimeType": "application/json"}),
            "json",
        )
        for text in ('{"a": 1}', "[]", '["read"]', "true")
    },
    "a damaged stream": (answered(encoded(GZIPPED[:-9]), headers={"Content-Encoding": "gzip"}), "bytes"),
    "a download that is gzip": (answered(encoded(GZIPPED, mimeType="application/gzip")), "bytes"),
    "hex chunks": (
        answered({"_isBinary": True, "text": json.dumps([GZIPPED.hex()])}, headers={"Content-Encoding": "gzip"}),
        "json",
    ),
    "JSON labelled XML": (answered({"mimeType": "text/xml", "text": "[1]"}), "json"),
    "JSON behind a guard": (answered({"mimeType": "application/json", "text": ")]}',\n[1]"}), "json"),
    "JSON that does not parse": (answered({"mimeType": "application/json", "text": "{"}), "text"),
    "a body nested too deeply": (
        answered({"mimeType": "application/json", "text": "[" * 100_000 + "]" * 100_000}),
        "text",
    ),
    "an absent file": (answered({"_file": "gone.json"}), "unrecorded"),
    "status as text": (answered({"text": "{}"}, "200"), "json"),
    **{f"status {status}": (answered({}, status), None) for status in (0, -1, 1, "failed", None)},
}


@pytest.mark.parametrize("case", ANSWERS)
def test_answers(load, case):
    entry, kind = ANSWERS[case]
    first, second = load([entry, call("GET /b", {})]).records
    assert (first.response and first.response.body.kind, second.response.body.kind) == (kind, "json")


FORM = "application/x-www-form-urlencoded"
UPLOAD = '--b\r\nContent-Disposition: form-data; name="f"; filename="a.png"\r\n\r\n\r\n--b--\r\n'
REQUESTS = {
    "null text": ({"postData": {"mimeType": "", "text": None}}, "none", ""),
    "size 0": ({"bodySize": 0}, "none", ""),
    "only a size": ({"bodySize": 30}, "unrecorded", ""),
    "only a type": ({"headers": [{"name": "Content-Type", "value": "application/json"}]}, "unrecorded", ""),
    "a label and no text": ({"bodySize": -1, "postData": {"mimeType": FORM}}, "unrecorded", ""),
    "a label and size 0": ({"bodySize": 0, "postData": {"mimeType": FORM}}, "none", ""),
    "a label and empty text": ({"bodySize": -1, "postData": {"mimeType": FORM, "text": ""}}, "none", ""),
    "text that is no string": ({"postData": {"text": {"a": 1}}}, "unrecorded", ""),
    "numeric params": ({"postData": {"params": [{"name": "n", "value": 0}, {"name": "e"}]}}, "text", "n=0&e="),
    "a file param with no value": ({"postData": {"params": [{"name": "f", "fileName": "a.png"}]}}, "cut", ""),
    "no file chosen": ({"postData": {"params": [{"name": "f", "fileName": ""}]}}, "text", "f="),
    "plain params": (
        {"postData": {"mimeType": FORM, "params": [{"name": "q", "value": "a b&c"}]}},
        "text",
        "q=a+b%26c",
    ),
    "encoded params": (
        {"postData": {"mimeType": FORM, "params": [{"name": "q", "value": "a%20b%26c"}]}},
        "text",
        "q=a+b%26c",
    ),
    "text beats params": ({"postData": {"mimeType": FORM, "text": "a=1", "params": [{"name": "b"}]}}, "text", "a=1"),
    "an upload without its file": (
        {"postData": {"mimeType": "multipart/form-data; boundary=b", "text": UPLOAD}},
        "cut",
        "",
    ),
    "bytes stored as text": ({"postData": {"mimeType": "application/octet-stream", "text": "\ufffd\x01"}}, "cut", ""),
}


@pytest.mark.parametrize("case", REQUESTS)
def test_requests(load, case):
    more, kind, text = REQUESTS[case]
    [record] = load([{"request": {"method": "POST", "url": "http://a.test/", **more}}]).records
    assert (record.request.body.kind, record.request.body.text) == (kind, text)


@pytest.mark.parametrize(
    ("name", "kind"), [("body.json", "json"), ("../outside.json", "unrecorded"), ("link.json", "unrecorded")]
)
def test_attached_bodies_come_from_the_captures_own_folder(tmp_path, name, kind):
    file = write_har(tmp_path / "own" / "capture.har", [answered({"_file": name})])
    for path in (tmp_path / "outside.json", tmp_path / "own" / "body.json"):
        path.write_text("{}")
    (tmp_path / "own" / "link.json").symlink_to(tmp_path / "outside.json")
    assert CaptureFile(file, Options()).recording().records[0].response.body.kind == kind
    assert len(truetwin.diff(file.parent, file.parent).probes) == 1, "a folder's other files are not captures"


def test_a_call_whose_body_was_not_recorded_is_not_made_but_is_diffed(compare, diff):
    entry = call("DELETE /api/pets", {})
    entry["request"]["bodySize"] = 30
    assert [it.reason for it in compare([entry], [entry]).probes[0].unobserved] == ["request-body-unrecorded"]
    assert diff([entry], [entry]).summary.equal == 1


@pytest.mark.parametrize(
    ("live", "env", "types"),
    [
        ("a=1&b=x+y", "b=x%20y&a=1", [FORM] * 2),
        ("--p\r\n1\r\n--p--", "--q\r\n1\r\n--q--", [f"multipart/mixed; boundary={it}" for it in "pq"]),
    ],
)
def test_form_order_and_boundaries_are_no_difference(diff, live, env, types):
    first, second = (answered({"mimeType": kind, "text": text}) for kind, text in zip(types, (live, env), strict=True))
    assert diff([first], [second]).summary.equal == 1


def test_no_tool_names_the_nearest(compare):
    [result] = (
        compare([call("GET /api/pets/1", {}), call("GET /api/toys", [])], [call("PUT /api/pets/2", {})])
        .probes[0]
        .results
    )
    assert result.nearest_tool == "GET /api/pets/{numeric} (the method differs)"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"send":', '"send": -1, "_send":', "/timings/send must be"),
        ('"cache":', '"cache": {}, "cache":', "/cache is given twice"),
        ('"httpVersion"', '"x"', "is missing"),
    ],
)
def test_strict(example, tmp_path, old, new, cause):
    clean = example / "probes" / "reads.har"
    assert Inspection(clean, Options(), strict=True).records().warnings == ()
    (tmp_path / "odd.har").write_text(clean.read_text().replace(old, new, 1))
    assert cause in Inspection(tmp_path / "odd.har", Options()).records().warnings[0]
    with pytest.raises(truetwin.InputError, match=f"/log/entries/0.*{cause}"):
        Inspection(tmp_path / "odd.har", Options(), strict=True)


NAMES = "request response url method status content text encoding size headers name value postData params mimeType time _file"
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["http://a.test/a?b", "GET", "base64", 200]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES.split()), inner, max_size=5),
)


@given(value=json_values, name=st.sampled_from(NAMES.split()), side=st.sampled_from(["request", "response"]))
def test_an_odd_record_never_costs_the_others(load, value, name, side):
    good = call("POST /a", {}, sent={})
    assert len(load([value, good | {side: good[side] | {name: value}}, good]).records) == 3


@given(
    data=st.sampled_from([DATA, *FORMS.values()]),
    at=st.integers(0, 900),
    cut=st.integers(0, 900),
    noise=st.binary(max_size=9),
)
def test_any_bytes_give_records_or_a_clear_error(load, data, at, cut, noise):
    try:
        outcome = load(data[:at] + noise + data[at + cut :]).label
    except truetwin.InputError as error:
        outcome = str(error)
    assert "capture" in outcome


@pytest.mark.parametrize(
    ("coding", "pack"), [("br", partial(brotli.compress, quality=1)), ("zstd", zstandard.compress)]
)
def test_a_compressed_body_is_whole_or_past_the_limit(coding, pack):
    plain = b"0123456789" * 400_000
    assert decompress(pack(plain), coding, Budget()) == plain
    with pytest.raises(InputError, match="--max-size"):
        decompress(pack(plain), coding, Budget(len(plain) - 1))
