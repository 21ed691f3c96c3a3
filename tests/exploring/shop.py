"""A small bookshop on loopback, with data that must survive, routes that must not be called, and faults on demand."""

import copy
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tests.recordings import call

SEEDED = {
    "authors": {1: {"id": 1, "name": "Ada Reed"}, 2: {"id": 2, "name": "Bo Lind"}, 3: {"id": 3, "name": "Cy Moss"}},
    "books": {
        number: {"id": number, "title": f"The {word}", "year": 1990 + number % 3, "author_id": 1 + number % 2}
        for number, word in enumerate(("Salt", "Tide", "Moor", "Kiln", "Reef"), 1)
    },
}
DEFAULTS = {"authors": {"name": None}, "books": {"title": None, "year": 2000, "author_id": None}}
MISSING = 404, {"error": "not found"}

_ANN, _ASH = {"id": 41, "name": "Ann Vale"}, {"id": 71, "title": "The Ash", "year": 1980, "author_id": 41}
_EVE, _ELM = {"id": 42, "name": "Eve Holt"}, {"id": 72, "title": "The Elm", "year": 1981, "author_id": 42}
EVERYDAY = [
    call("GET /authors", [_ANN]),
    call("GET /books", [_ASH]),
    call("GET /books/71", _ASH),
    call("GET /authors/41", _ANN),
    call("POST /authors", _EVE, sent={"name": "Eve Holt"}, status=201),
    call("GET /authors/42", _EVE),
    call("POST /books", _ELM, sent={"title": "The Elm", "year": 1981, "author_id": 42}, status=201),
    call("GET /books?year=1981", [_ELM]),
    call("GET /books?limit=1", [_ASH]),
    call("PATCH /books/72", _ELM | {"year": 1982}, sent={"year": 1982}),
    call("GET /books/72", _ELM | {"year": 1982}),
    call("DELETE /books/72", status=204),
    call("GET /books/72", MISSING[1], status=404),
    call("DELETE /authors/42", status=204),
    call("GET /authors", [_ANN]),
]
"""From another instance, whose ids this one lacks."""


class Seen(NamedTuple):
    method: str
    target: str
    body: object
    headers: dict
    at: float

    @property
    def line(self):
        return f"{self.method} {urlsplit(self.target).path}"


class Shop(HTTPServer):
    """`fault` is given each call, and may answer in its place with a status, a body and headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.fault = [], lambda seen: None
        self.reset()

    def reset(self):
        self.data, self.last_id = copy.deepcopy(SEEDED), 10

    def lines(self):
        return {seen.line for seen in self.seen}

    def answer(self, method, target, body):
        url = urlsplit(target)
        kind, _, key = url.path[1:].partition("/")
        if kind == "reset":
            self.reset()
        if kind not in self.data:
            return 200, {"done": True}
        rows = self.data[kind]
        if not key and method == "GET":
            return 200, listed(rows.values(), dict(parse_qsl(url.query)))
        if not key and method == "DELETE":
            rows.clear()
            return 204, None
        if not key:
            self.last_id += 1
            return self.save(kind, {"id": self.last_id} | DEFAULTS[kind], body, 201)
        row = rows.get(int(key)) if key.isdecimal() else None
        if row is None or method == "GET":
            return (200, row) if row else MISSING
        if method == "PATCH":
            return self.save(kind, row, body, 200)
        self.delete(kind, row["id"])
        return 204, None

    def save(self, kind, row, body, status):
        row = row | {name: value for name, value in (body or {}).items() if name in DEFAULTS[kind]}
        if blank := [name for name, value in row.items() if value in (None, "")]:
            return 422, {"error": f"{blank[0]} is required"}
        if kind == "books" and row["author_id"] not in self.data["authors"]:
            return 422, {"error": "no such author"}
        self.data[kind][row["id"]] = row
        return status, row

    def delete(self, kind, key):
        del self.data[kind][key]
        if kind == "authors":
            self.data["books"] = {at: book for at, book in self.data["books"].items() if book["author_id"] != key}


def listed(rows, query):
    found = [row for row in rows if all(str(row.get(name, value)) == value for name, value in query.items())]
    return found[: int(query["limit"])] if query.get("limit", "").isdecimal() else found


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def answer(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = Seen(self.command, self.path, json.loads(data or "null"), dict(self.headers), time.monotonic())
        self.server.seen.append(seen)
        status, body, *headers = self.server.fault(seen) or self.server.answer(*seen[:3])
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for pair in (*headers, ("Content-Type", "application/json"), ("Content-Length", len(data))):
            self.send_header(*pair)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer


@contextmanager
def running():
    with Shop() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
