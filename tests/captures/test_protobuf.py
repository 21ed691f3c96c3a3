import json
import struct
from base64 import b64encode
from contextlib import suppress

import pytest
from google.protobuf import text_format
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from hypothesis import given, strategies as st

from truetwin.captures.protobuf.descriptors import load_schema
from truetwin.captures.protobuf.framing import FRAMINGS, MAX_MESSAGE_SIZE, decode_body
from truetwin.errors import InputError

FILE = """file { name: "a.proto" package: "t" enum_type { name: "E" value { name: "ON" number: 1 } }
  message_type { name: "M"
    field { name: "id" number: 1 type: TYPE_SINT32 } field { name: "title" number: 2 type: TYPE_STRING }
    field { name: "child" number: 3 type_name: ".t.M" } field { name: "state" number: 4 type_name: ".t.E" }
    field { name: "sizes" number: 5 type: TYPE_INT32 label: LABEL_REPEATED }
    field { name: "api_key" number: 6 type: TYPE_STRING } field { name: "ratio" number: 7 type: TYPE_DOUBLE }
    field { name: "tags" number: 8 type_name: ".t.M.TagsEntry" label: LABEL_REPEATED }
    nested_type { name: "TagsEntry" options { map_entry: true }
      field { name: "key" number: 1 type: TYPE_STRING } field { name: "value" number: 2 type: TYPE_STRING } } } }"""


def compiled(text):
    return text_format.Parse(text, FileDescriptorSet()).SerializeToString()


SCHEMA = load_schema(compiled(FILE), "t.M")


def delimited(number, payload):
    size, head = len(payload), [number << 3 | 2]
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + payload


def frame(flags, payload):
    return struct.pack(">BI", flags, len(payload)) + payload


def message(data, schema=None):
    return decode_body(data, None, framing="raw", schema=schema)["frames"][0]


@pytest.mark.parametrize(
    ("content_type", "framing"),
    [
        ("Application/X-Protobuf; charset=utf-8", "raw"),
        ("application/grpc", "grpc"),
        ("application/grpc-web+proto", "grpc-web"),
        ("application/grpc-web-text", "grpc-web-text"),
        ("application/grpc+json", None),
        ("application/json", None),
        (None, None),
    ],
)
def test_the_type_chooses_the_framing(content_type, framing):
    assert (decode_body(b"", content_type) or {}).get("framing") == framing


@pytest.mark.parametrize(
    ("data", "schema", "last_field"),
    [
        (b"\x08" + b"\xff" * 9 + b"\x01", None, {"unsigned": 2**64 - 1, "readings": {"int64": -1, "sint64": -(2**63)}}),
        (b"\x0d\x00\x00\x80\x7f", None, {"readings": {"sfixed32": 0x7F800000, "float": "inf"}}),
        (delimited(1, b"hi"), None, {"text": "hi", "candidates": ["text", "message", "packed-varint"]}),
        (delimited(1, b"\x10\x07"), None, {"depth": 1, "number": 2, "unsigned": 7}),
        (b"\x0b\x10\x07\x0c\x18\x01", None, {"number": 3, "depth": 0}),
        (delimited(3, b"\x08\x03"), SCHEMA, {"name": "id", "value": -2, "unsigned": 3, "depth": 1}),
        (delimited(2, "\ufeffé".encode()), SCHEMA, {"value": "\ufeffé"}),
        (delimited(2, b"\xff"), SCHEMA, {"schema_error": "the string is not UTF-8"}),
        (b"\x20\x01", SCHEMA, {"value": "ON"}),
        (delimited(5, b"\x01\x96\x01"), SCHEMA, {"value": [1, 150]}),
        (b"\x39" + struct.pack("<d", 0.1), SCHEMA, {"value": 0.1}),
        (b"\x10\x01", SCHEMA, {"schema_error": "the wire type does not fit the declared type", "unsigned": 1}),
        (delimited(3, b"\x08") + b"\x08\x02", SCHEMA, {"value": 1, "depth": 0}),
    ],
)
def test_fields(data, schema, last_field):
    assert message(data, schema)["fields"][-1].items() >= last_field.items()


@pytest.mark.parametrize(
    "tail", [b"\x00", b"\x0e", b"\x08\x80", b"\x0a\x05a", b"\x0c", b"\x0b", b"\x08" + b"\xff" * 10]
)
def test_a_malformed_message_costs_only_its_own_frame(tail):
    body = decode_body(frame(0, b"\x08\x01" + tail) + frame(0, b"\x08\x02"), "application/grpc")
    malformed, whole = body["frames"]
    assert "malformed" in malformed["error"]["reason"]
    assert (whole["fields"][0]["unsigned"], body["complete"]) == (2, False)


@pytest.mark.parametrize(
    "data",
    [
        delimited(6, b"hunter2"),
        b"\x33" + delimited(1, b"hunter2") + b"\x34",
        delimited(8, delimited(2, b"hunter2") + delimited(1, b"Authorization")),
        delimited(2, b'{"password": "hunter2"}'),
    ],
)
def test_credentials_are_masked(data):
    shown = json.dumps(message(data, SCHEMA))
    assert "hunter2" not in shown
    assert "***" in shown


def test_grpc_web_text_in_padded_chunks():
    trailers = frame(128, b"Grpc-Status: 0\r\nset-cookie: hunter2\r\nodd: \xff\r\n")
    body = decode_body(b64encode(frame(0, b"\x08\x01")) + b64encode(trailers), "application/grpc-web-text")
    first, last = body["frames"]
    assert first["fields"][0]["unsigned"] == 1
    assert (last["trailers"], last["error"]["offset"], body["complete"]) == ([["grpc-status", "0"]], 49, False)


@pytest.mark.parametrize(
    ("subtype", "data", "kinds", "error_offset"),
    [
        ("grpc", frame(0, b"") + frame(1, b"zip"), ["message", "compressed"], None),
        ("grpc", frame(0, b"") + frame(128, b""), ["message"], 5),
        ("grpc", frame(0, b"\x08\x01")[:-1], [], 0),
        ("grpc-web", frame(128, b"") + frame(0, b""), ["trailers"], 5),
        ("grpc-web-text", b64encode(frame(0, b"")) + b"!", ["message"], 5),
        ("protobuf; encoding=base64", b"CAE=", [], 0),
    ],
)
def test_incomplete_bodies(subtype, data, kinds, error_offset):
    body = decode_body(data, f"application/{subtype}")
    assert [found["kind"] for found in body["frames"]] == kinds
    assert (body["complete"], body.get("error", {}).get("offset")) == (False, error_offset)


@pytest.mark.parametrize("schema", [None, SCHEMA])
def test_deep_nesting_is_reported(schema):
    nested = b"\x08\x01"
    for _ in range(2000):
        nested = delimited(3, nested)
    *_, deepest, after = message(nested + b"\x08\x01", schema)["fields"]
    assert (deepest["error"]["reason"], after["depth"]) == ("nested more than 100 levels deep", 0)
    assert "too deeply" in message(b"\x0b" * 100_000 + b"\x0c" * 100_000, schema)["error"]["reason"]


def test_the_listing_is_limited(monkeypatch):
    monkeypatch.setattr("truetwin.captures.protobuf.framing.MAX_ITEMS", 3)
    found = message(delimited(3, b"\x08\x01" * 9), SCHEMA)
    assert len(found["fields"]) == 3 and "too many" in found["error"]["reason"]
    assert len(decode_body(frame(0, b"") * 9, "application/grpc")["frames"]) == 3
    assert "over the limit" in message(delimited(1, bytes(MAX_MESSAGE_SIZE)))["error"]["reason"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("string", "3bbc333c-"),
        ("group", '"group"'),
        ("nested", '"Northwest Washington"'),
        ("descriptor", '"PhoneType"'),
    ],
)
def test_samples(shared, name, expected):
    body = decode_body((shared / f"public/captures/other/protobuf-{name}.bin").read_bytes(), "application/protobuf")
    assert body["complete"]
    assert expected in json.dumps(body)


def test_sample_descriptor_set(shared):
    schema = load_schema((shared / "public/captures/other/protobuf-descriptor.bin").read_bytes(), ".Person")
    assert message(delimited(4, b"\x10\x01"), schema)["fields"][1]["value"] == "HOME"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'syntax = "proto3";', "not a compiled"),
        (b"", "no files"),
        (compiled('file { name: "a" dependency: "b" }'), "lacks the imported file 'b'"),
        (compiled('file { name: "a" dependency: "a" }'), "import each other"),
        (compiled(FILE + 'file { name: "a.proto" }'), "two different files"),
        (compiled(FILE.replace("number: 7", "number: 6")), "invalid file"),
        (compiled(FILE + FILE), "no message type 'M'.*t.M"),
    ],
)
def test_bad_schemas(data, cause):
    with pytest.raises(InputError, match=cause):
        load_schema(data, "M")


MESSAGES = st.recursive(
    st.binary(max_size=12), lambda inner: st.lists(st.builds(delimited, st.integers(1, 9), inner)).map(b"".join)
)


@given(MESSAGES, st.sampled_from(FRAMINGS), st.sampled_from([None, SCHEMA]))
def test_any_bytes_give_plain_json(data, framing, schema):
    for body in (data, frame(0, data) + frame(128, data), b64encode(frame(0, data))):
        found = decode_body(body, None, framing=framing, schema=schema)
        assert json.loads(json.dumps(found, allow_nan=False)) == found


@given(st.integers(0, len(compiled(FILE))), st.binary(max_size=3))
def test_any_damaged_set_gives_a_schema_or_an_input_error(at, damage):
    whole = compiled(FILE)
    with suppress(InputError):
        load_schema(whole[:at] + damage + whole[at + len(damage) :], "t.M")
