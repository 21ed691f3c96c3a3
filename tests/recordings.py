"""Small recordings, written as a dialogue: `call("POST /api/pets", {"id": 7}, sent={"name": "Rex"}, status=201)`."""

import base64
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

ORIGIN = "http://shop.test"
START = datetime(2026, 1, 5, 9, 0, tzinfo=UTC)
NOTHING = object()
"""An empty body."""
UNRECORDED = object()
"""A body that the recorder left out."""


class Text(str):
    """A body given as written, and not as a JSON value."""


def _content(body, media_type):
    if body is UNRECORDED:
        return {"size": 100, "mimeType": media_type}
    if isinstance(body, bytes):
        return {
            "size": len(body),
            "mimeType": media_type,
            "encoding": "base64",
            "text": base64.b64encode(body).decode(),
        }
    text = "" if body is NOTHING else body if isinstance(body, Text) else json.dumps(body)
    return {"size": len(text), "mimeType": media_type, "text": text}


def _headers(headers):
    return [{"name": name, "value": value} for name, value in (headers or {}).items()]


def call(
    line, answer=NOTHING, *, status=200, sent=NOTHING, type="application/json", headers=None, sent_headers=None, at=None
):
    """One HAR entry. `status=0` is a call with no answer; `at` is its start, as text."""
    method, target = line.split(" ", 1)
    request = {
        "method": method,
        "url": ORIGIN + target if target[0] == "/" else target,
        "headers": _headers(sent_headers),
    }
    if sent is not NOTHING:
        request["postData"] = {"mimeType": "application/json", "text": _content(sent, "")["text"]}
    response = {"status": status, "headers": _headers(headers), "content": _content(answer, type)}
    return {"request": request, "response": response, "time": 5, **({"startedDateTime": at} if at else {})}


def write_har(path, calls, start=START):
    """Calls without a start of their own are made one second apart."""
    entries = [
        {"startedDateTime": (start + timedelta(seconds=index)).isoformat(), **entry}
        for index, entry in enumerate(calls)
    ]
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))
    return path


def differences(report):
    """For each compared step, its differences as (category, pointer)."""
    return [[(d.category, d.pointer) for d in step.differences] for probe in report.probes for step in probe.results]
