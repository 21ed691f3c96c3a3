"""Captures of a pet shop that is written to."""

from tests.recordings import call

PETS = "/api/pets"
REX = {"id": 3, "name": "Rex"}
ADA = {"id": 5, "name": "Ada"}
BOB = {"id": 6, "name": "Bob"}

LAST_CALL = call("GET /health", {"up": True}, at="2026-01-05T09:04:59+00:00")
"""Ends every capture, so that new writes happen at 09:05:01, 09:05:02 and so on."""


def listed(*entities, path=PETS):
    return [call(f"GET {path}", list(entities))]


def read(entity, path=PETS):
    return [call(f"GET {path}/{entity['id']}", entity)]


def held(*entities, path=PETS):
    """The reads that open a capture: the list, then each entity."""
    return listed(*entities, path=path) + [it for entity in entities for it in read(entity, path)]


def created(sent, stored, *, answer=None, path=PETS):
    """A create, and the read that shows what it stored."""
    return [call(f"POST {path}", stored if answer is None else answer, sent=sent, status=201), *read(stored, path)]


def updated(sent, stored, *, answer=None, method="PATCH"):
    return [call(f"{method} {PETS}/{stored['id']}", stored if answer is None else answer, sent=sent), *read(stored)]


def deleted(entity):
    path = f"{PETS}/{entity['id']}"
    return [call(f"DELETE {path}", status=204), call(f"GET {path}", {"error": "no such pet"}, status=404)]
