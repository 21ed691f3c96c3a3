"""Each place and spelling in which a recording can hold a secret, with its near miss."""

import base64
import gzip
import json

import msgspec
import pytest

import truetwin
from tests.recordings import Text, call, write_har
from truetwin.api.inspecting import Inspection
from truetwin.captures.folders import capture_files, paired_files
from truetwin.captures.loading import CaptureFile
from truetwin.messages.options import Options
from truetwin.values.secrets import masked_text

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"


def parts(name, value):
    fields = {"first": "seen", name: value, "last": "seen"}
    body = "".join(f'--b\r\nContent-Disposition: form-data; name="{k}"\r\n\r\n{v}\r\n' for k, v in fields.items())
    return body + "--b--\r\n"


def requested(**more):
    entry = call("POST /api/a", {})
    entry["request"] |= more
    return entry


def posted(media_type, text):
    return requested(postData={"mimeType": media_type, "text": text})


def answered(text, media_type="application/json"):
    return call("GET /api/a", Text(text), type=media_type)


@pytest.fixture
def shown(tmp_path):
    """The log of a diff, the whole record, and the Evidence."""

    def run(entry, **options):
        file = write_har(tmp_path / "a.har", [entry])
        truetwin.diff(file, file, log=tmp_path / "log", **options)
        inspection = Inspection(file, Options(**{name: tuple(it) for name, it in options.items()}))
        views = inspection.records([0]), inspection.records_evidence("F")
        return (tmp_path / "log").read_text() + msgspec.json.encode(views).decode()

    return run


PLACES = {
    "URL": (call("GET /api/a?pin=zq7", {}), "/pin"),
    "Referer": (call("GET /api/a", {}, sent_headers={"Referer": "http://shop.test/?pin=zq7"}), "/pin"),
    "queryString": (requested(queryString=[{"name": "pin", "value": "zq7"}]), "/pin"),
    "params": (requested(postData={"mimeType": FORM, "params": [{"name": "u%5Bpin%5D", "value": "zq7"}]}), "/u/pin"),
    "WebSocket": (call("GET /ws") | {"_webSocketMessages": [{"opcode": 1, "data": '42{"pin":"zq7"}'}]}, "/pin"),
    "guarded": (answered(')]}\'\n{"pin":"zq7"}'), "/pin"),
    "multipart": (posted(MULTIPART, parts("pin", "zq7")), "/pin"),
    "brackets": (posted(FORM, "u%5Bpin%5D=zq7"), "/u/pin"),
    "brackets by their whole name": (posted(FORM, "u[pin]=zq7"), "/u[pin]"),
    "brackets by their parent": (posted(MULTIPART, parts("u[pin]", "zq7")), "/u"),
    "NDJSON": (answered('{"a":1}\n{"u":[1,{"pin":"zq7"}]}\n', "application/x-ndjson"), "/u/1/pin"),
    "NDJSON after a broken line": (answered('{"a":{"b":"cu\n{"pin":["zq7"]}\n', "text/plain"), "/pin"),
    "events": (answered('event: a\ndata: {"pin":"zq7"}\n\n', "text/event-stream"), "/pin"),
    "cut off": (answered('{"a":[1],"u":{"pin":"zq7'), "/u/pin"),
    "malformed": (answered("{a: NaN, 'pin': 'zq7',}"), "/pin"),
}


@pytest.mark.parametrize("case", PLACES)
def test_a_path_reaches(shown, case):
    entry, path = PLACES[case]
    assert "zq7" not in shown(entry, redact=[path])
    assert "zq7" in shown(entry, redact=["/other/pin", f"GET /elsewhere:{path}"])


def test_a_form_with_a_binary_file_keeps_its_other_fields(tmp_path):
    data = parts("pin", "zq7").encode().replace(b"seen", b"\xff", 1)
    entry = requested(postData={"mimeType": MULTIPART, "encoding": "base64", "text": base64.b64encode(data).decode()})
    [record] = CaptureFile(write_har(tmp_path / "a.har", [entry]), Options(redact=("/pin",))).recording().records
    assert record.request.body.data == data.replace(b"zq7", b"[REDACTED:declared]")


ENCODINGS = {
    "hex chunks": lambda data: {"_isBinary": True, "text": json.dumps([data[:4].hex(), data[4:].hex()])},
    "BASE64": lambda data: {"encoding": "BASE64", "text": base64.b64encode(data).decode()},
    "gzip in hex": lambda data: {"_isBinary": True, "text": json.dumps([gzip.compress(data).hex()])},
    "unknown": lambda data: {"encoding": "rot", "text": data.hex()},
}


@pytest.mark.parametrize("case", ENCODINGS)
@pytest.mark.parametrize("secret", ["hunter2", "absent", None])
def test_evidence_withholds_an_encoded_body(tmp_path, case, secret):
    entry = call("GET /api/a")
    entry["response"]["content"] = ENCODINGS[case](b"a hunter2")
    options = Options(sensitive_values=(secret,) if secret else ())
    evidence = Inspection(write_har(tmp_path / "a.har", [entry]), options).records_evidence("F")
    text = evidence["normalized_result"]["records"][0]["reported"]["response"]["content"]["text"]
    assert (text is None) == (secret == "hunter2" or (case == "unknown" and secret is not None))


@pytest.mark.parametrize(
    ("entry", "secret", "kept"),
    [
        (call("GET http://AcmeCo.test/a", {}, sent_headers={"Host": "acmeco.test"}), "AcmeCo", False),
        (call("GET /a", {"next": "http://acmeco.test/b"}), "AcmeCo", False),
        (call("GET /a", {"name": "acmeco"}), "AcmeCo", True),
        (answered("<p>acmeco&amp;&#39;s</p>", "text/html"), "acmeco&'s", False),
        (answered("<p>acmeco&lt;&#39;s</p>", "text/html"), "acmeco&'s", True),
    ],
    ids=["origin", "link", "case matters elsewhere", "HTML", "other HTML"],
)
def test_spellings(shown, entry, secret, kept):
    assert ("acmeco" in shown(entry, sensitive_values=[secret]).lower()) == kept


@pytest.mark.parametrize(("secret", "kept"), [("hunter2", False), ("other", True)])
def test_a_folders_error_holds_no_declared_value(tmp_path, secret, kept):
    (folder := tmp_path / "hunter2").mkdir()
    for find in (lambda: capture_files([folder], [secret]), lambda: paired_files(folder, folder / "a", [secret])):
        with pytest.raises(truetwin.InputError) as error:
            find()
        assert ("hunter2" in str(error.value)) == kept


@pytest.mark.parametrize(
    "text",
    [
        parts("NAME", "977 1"),
        parts("user[NAME]", "977"),
        "user[NAME][first]=977&b=seen",
        "NAME%5B%5D=977&b=seen",
        '{"NAME": -977.5, "b": seen',
        '{"NAME": ["a]", 977]}\n{"b": "seen"}',
        '{"b": "seen", "NAME": {"a": {"b": 1}, "c": 977',
    ],
)
def test_text_is_masked(text):
    hidden, near = masked_text(text.replace("NAME", "password")), text.replace("NAME", "password_hint")
    assert ("977" in hidden, "seen" in hidden, masked_text(near)) == (False, True, near)


@pytest.mark.parametrize(("name", "kept"), [("password", False), ("motto", True)])
def test_what_is_shown_of_a_model_holds_no_credential(tmp_path, name, kept):
    old, new = ({"id": number, "name": f"n{number}", name: "hunter2"} for number in (1, 2))
    calls = [
        call(f"GET /api/users?{name}=hunter2", [old]),
        call("GET /api/users/1", old),
        call(f"GET /api/settings?{name}=hunter2", {"mail": {name: "hunter2"}}),
        call("POST /api/users", new, sent={"name": "n2"}, status=201),
        call("GET /api/users/2", new),
        call(f"GET /api/users?{name}=hunter2", [old, new]),
    ]
    inspection = Inspection(write_har(tmp_path / "a.har", calls), Options())
    explained = [inspection.explanation(covered.tool) for covered in inspection.coverage().tools]
    for shown in (inspection.state(), explained):
        assert (b"hunter2" in msgspec.json.encode(shown)) == kept


@pytest.mark.parametrize(("name", "shown"), [("access_token", False), ("api_key", False), ("cursor", True)])
def test_an_accepted_part_of_a_link_is_masked_by_its_parameter(diff, name, shown):
    def calls(value):
        return [call(f"GET /books?{name}={value}", {"next": f"/books?page=2&{name}={value}"})]

    [step] = diff(calls("Live1234%2B56"), calls("Other9876%2B5"), rules="extended").probes[0].results
    [plain] = diff(calls("Live123456"), calls("Other98765"), rules="extended").probes[0].results
    assert plain.equal and ("Live" in repr(plain)) == shown
    assert shown or ("Live" not in repr(step) and "Other" not in repr(step))


@pytest.mark.parametrize(("name", "shown"), [("user[password]", False), ("user[motto]", True)])
def test_a_member_named_like_a_forms_field_is_masked(diff, name, shown):
    report = diff([call("GET /a", {name: "hunter2"})], [call("GET /a", {name: "hunter3"})], keep_secrets=["password"])
    assert (report.summary.equal, "hunter" in repr(report)) == (0, shown)
