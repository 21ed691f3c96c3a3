"""How learning grows with the size of a capture: `python benchmarks/learning.py [CORPUS]`."""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path

from truetwin.api.sources.capture import Capture
from truetwin.environment.inspection.coverage import coverage_of
from truetwin.values.jsonvalue import Json

SIZES = (1_000, 10_000)
TYPES = ("books", "authors", "orders", "shelves", "reviews")
STATUSES = ("open", "held", "closed")
PAGE = 20
START = datetime(2026, 1, 5, 9, tzinfo=UTC)


class Application:
    """Collections that grow with the capture, and a recorder of the calls made to them."""

    def __init__(self, entities: int) -> None:
        self._random = random.Random(0)
        self._calls = 0
        self._ids = {name: count(1) for name in TYPES}
        self._held: dict[str, dict[int, Json]] = {name: {} for name in TYPES}
        for name in TYPES:
            for _ in range(entities):
                self._add(name, self._fields())

    def calls(self) -> Iterator[Json]:
        """Everything is read first. Then each write is followed by reads that show it."""
        for name, held in self._held.items():
            yield from (self._page(name, page) for page in range(1, len(held) // PAGE + 2))
            yield from (self._page(name, 1, status) for status in STATUSES)
            yield from (self._item(name, key) for key in held)
        while True:
            name = self._random.choice(TYPES)
            entry, key = self._write(name)
            yield entry
            yield self._item(name, key)
            yield self._page(name, self._random.randint(1, len(self._held[name]) // PAGE + 1))

    def _now(self) -> str:
        return f"{START + timedelta(seconds=self._calls):%Y-%m-%dT%H:%M:%SZ}"

    def _fields(self) -> Json:
        return {"title": f"Title {self._random.getrandbits(32):x}", "status": self._random.choice(STATUSES)}

    def _add(self, name: str, fields: Json) -> int:
        key = next(self._ids[name])
        self._held[name][key] = {"id": key, **fields, "created_at": self._now(), "updated_at": self._now()}
        return key

    def _write(self, name: str) -> tuple[Json, int]:
        held, sent = self._held[name], self._fields()
        method = self._random.choice(("POST", "POST", "PATCH", "PATCH", "DELETE"))
        if method == "POST":
            key = self._add(name, sent)
            return self._entry(method, name, 201, held[key], sent), key
        key = self._random.choice(list(held))
        if method == "PATCH":
            held[key] |= sent | {"updated_at": self._now()}
            return self._entry(method, f"{name}/{key}", 200, held[key], sent), key
        del held[key]
        return self._entry(method, f"{name}/{key}", 200, {}), key

    def _item(self, name: str, key: int) -> Json:
        found = self._held[name].get(key)
        return self._entry("GET", f"{name}/{key}", 200 if found else 404, found or {"error": "Not found"})

    def _page(self, name: str, page: int, status: str | None = None) -> Json:
        matches = [it for it in self._held[name].values() if status in (None, it["status"])]
        target = f"{name}?page={page}&limit={PAGE}" + (f"&status={status}" if status else "")
        return self._entry("GET", target, 200, {"data": matches[(page - 1) * PAGE :][:PAGE], "total": len(matches)})

    def _entry(self, method: str, target: str, status: int, answer: Json, sent: Json = None) -> Json:
        request: Json = {"method": method, "url": f"http://shop.test/api/{target}", "headers": []}
        if sent is not None:
            request["postData"] = _content(sent)
        response = {"status": status, "headers": [], "content": _content(answer)}
        entry = {"startedDateTime": self._now(), "time": 5, "request": request, "response": response}
        self._calls += 1
        return entry


def _content(value: Json) -> Json:
    return {"mimeType": "application/json", "text": json.dumps(value)}


def generate(path: Path, calls: int) -> Path:
    """About a fifth of the calls are initial reads."""
    entries = list(islice(Application(calls // 5 // len(TYPES)).calls(), calls))
    path.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))
    return path


def measure(label: str, path: Path) -> None:
    """The entities, and the writes whose effect was found, are printed too, since a learner that gives up early is fast."""
    started = time.process_time()
    capture = Capture(path)
    loaded = time.process_time()
    model = capture.model
    learned = time.process_time()
    tools = coverage_of(model).tools
    with_effects = sum(tool.action in ("create", "update", "delete") for tool in tools)
    writes = sum(operation.is_write for operation in model.operations.values())
    print(
        f"{label:<14}{len(capture.recording.records):>8}{loaded - started:>10.3f}{learned - loaded:>10.3f}"
        f"{len(model.rows):>10}{with_effects:>7}/{writes}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the CPU seconds that loading and learning take.")
    parser.add_argument("corpus", nargs="?", type=Path, help="a folder of applications, each with a capture.har")
    corpus = parser.parse_args().corpus
    print(f"{'capture':<14}{'calls':>8}{'load s':>10}{'learn s':>10}{'entities':>10}{'writes':>10}")
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            measure("generated", generate(Path(folder) / f"{size}.har", size))
    for path in sorted(corpus.glob("*/capture.har*")) if corpus else ():
        measure(path.parent.name, path)


if __name__ == "__main__":
    main()
