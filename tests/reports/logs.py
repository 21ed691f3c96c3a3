"""A small log, and ways to edit one."""

import hashlib
import json

import truetwin
from tests.recordings import call, write_har


def pets(pet_id, name="Rex"):
    pet = {"id": pet_id, "name": name}
    return [call("GET /api/pets", [pet]), call(f"GET /api/pets/{pet_id}", pet)]


def small_log(folder):
    """Two probes of two steps each. The first ends with a record that is not made as a call."""
    probes = [
        write_har(folder / "a.har", [*pets(7), call("GET ftp://shop.test/x")]),
        write_har(folder / "b.har", pets(8)),
    ]
    truetwin.compare(write_har(folder / "capture.har", pets(1)), probes, log=folder / "run.jsonl")
    return (folder / "run.jsonl").read_bytes()


def events_of(data):
    return [json.loads(line) for line in data.splitlines()]


def sealed(events):
    """The events as a log whose closing digest is right."""
    data = b""
    for event in events:
        digest = {"sha256": hashlib.sha256(data).hexdigest()} if event.get("event") == "run-closed" else {}
        data += json.dumps(event | digest).encode() + b"\n"
    return data


def first(events, tag):
    return next(index for index, event in enumerate(events) if event["event"] == tag)


def edited(tag, change):
    """Puts the events that `change` returns in place of the first with this tag, and seals the log again."""

    def edit(data):
        events = events_of(data)
        at = first(events, tag)
        return sealed([*events[:at], *change(events[at]), *events[at + 1 :]])

    return edit


def without(tag):
    return edited(tag, lambda event: [])


def twice(tag):
    return edited(tag, lambda event: [event, event])


def having(tag, **members):
    return edited(tag, lambda event: [event | members])
