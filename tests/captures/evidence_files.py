"""Builders of Evidence documents, signed without the code that verifies them."""

import base64
import hashlib
import json

from truetwin.captures.evidence import inspection_evidence, read_evidence
from truetwin.captures.evidence.canonical import digest_of
from truetwin.captures.unpacking import Budget

JSON = "application/json"
UNHASHED = ("evidence_id", "evidence_format", "caller_input_path", "caller_input_paths")


def read(document):
    return read_evidence(document, Budget())


def b64(data):
    return base64.b64encode(data).decode()


def signed(document, unhashed=()):
    """The document with the id, and any view digest, that its content gives."""
    result = document.get("normalized_result")
    if isinstance(result, dict) and "view_digest" in result:
        digest = digest_of({name: value for name, value in result.items() if name != "view_digest"})
        document = document | {"normalized_result": result | {"view_digest": digest}}
    hashed = {name: value for name, value in document.items() if name not in (*UNHASHED, *unhashed)}
    if isinstance(subject := hashed.get("subject"), dict):
        hashed["subject"] = subject.get("identity") or {
            name: value for name, value in subject.items() if name not in ("name", "local_path")
        }
    return document | {"evidence_id": f"ev_{digest_of(hashed)}"}


def entry(path="/api/pets/7", method="GET", content=None, **request):
    content = content or {"encoding": "base64", "text": b64(b'{"id":7}')}
    return {
        "startedDateTime": "2026-01-05T09:00:00.000Z",
        "time": 4.5,
        "request": {"method": method, "url": f"http://shop.test{path}", "headers": [], **request},
        "response": {"status": 200, "headers": [], "content": {"mimeType": JSON, **content}},
    }


def replacing(secret):
    return lambda value: json.loads(json.dumps(value).replace(secret, "***"))


def inspection(*entries, **options):
    defaults = {"path": "/captures/shop.har", "sha256": "ab" * 32, "size": 10, "generation": "E", "ordinals": None}
    defaults |= {"scrub": lambda value: value, "sensitive_value_count": 0}
    return inspection_evidence({"log": {"version": "1.2", "entries": list(entries)}}, **defaults | options)


def captured(data, media_type=JSON, redacted=False):
    body = {"state": "captured", "encoding": "base64", "content": b64(data), "bytes": len(data)}
    return body | {"sha256": hashlib.sha256(data).hexdigest(), "media_type": media_type, "redacted": redacted}


def call(number=0, method="GET", url="http://shop.test/api/pets/7", sent=None, received=None, headers=(), **request):
    """The request, response, ending, request content and response content of one transaction."""
    first = number * 10 + 1
    items = [{"name": name, "value": value} for name, value in headers]
    content = {"kind": "network-content", "headers": {"state": "not_requested"}}
    events = [
        {"kind": "request", "method": method, "url": {"url": url, "redacted": "REDACTED" in url}}
        | {"header_names": [], "observed_at": "2026-01-05T09:00:00.010Z", **request},
        {"kind": "response", "status": 200},
        {"kind": "request-finished", "started_at": "2026-01-05T09:00:00.002Z", "elapsed_ms": 4.5},
        content | {"phase": "request", "source_event_sequence": first, "body": sent or {"state": "not_exposed"}},
        content
        | {"phase": "response", "source_event_sequence": first + 1, "body": received or captured(b'{"id":7}')}
        | {"headers": {"state": "captured", "items": items}},
    ]
    return [event | {"sequence": first + at, "transaction_id": f"t{number}"} for at, event in enumerate(events)]


def scenario(events, dropped=0, **selected):
    content = {"request_body": True, "response_body": True, "header_values": True} | selected
    result = {"scenario": {"network_content": content}, "events": {"dropped": dropped, "items": events}}
    return signed(
        {
            "subject": None,
            "analysis_profile": None,
            "operation": "capture_browser_scenario",
            "normalized_result": result,
        }
        | {
            "parameters": {"scenario_sha256": "cd" * 32},
            "authority": "controlled-replay",
            "relationship_coverage": None,
        }
    )
