"""Any result as one JSON document."""

import json

import msgspec

_encode = msgspec.json.Encoder(decimal_format="number").encode


def json_bytes(document: object) -> bytes:
    try:
        return msgspec.json.format(_encode(document), indent=2) + b"\n"
    except UnicodeError:  # A lone surrogate in recorded data, which only an escape can carry.
        return json.dumps(msgspec.to_builtins(document), indent=2).encode() + b"\n"
