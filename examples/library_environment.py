"""The library of `examples/library`, a json-server application, written by hand as an environment.

    truetwin compare examples/library/capture.har --probe examples/library/probes \\
        --environment examples.library_environment:create --rules extended

It does what those probes show, and no more: code that no probe reaches is code that the gate cannot vouch for.
"""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from truetwin import Body, Request, Response

Row = dict[str, Any]
Tables = dict[str, list[Row]]
Query = dict[str, list[str]]

CAPTURE = Path(__file__).parent / "library" / "capture.har"
TABLES = ("genres", "authors", "books", "members", "loans")
NOT_FOUND: tuple[int, Row] = (404, {})
BAD_REQUEST = (
    '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<title>Error</title>\n</head>\n'
    "<body>\n<pre>Bad Request</pre>\n</body>\n</html>\n"
)


def create() -> Callable[[Request], Any]:
    """A new library, which holds the capture's first listing of each table."""
    first: dict[str, Row] = {}
    for entry in json.loads(CAPTURE.read_bytes())["log"]["entries"]:
        first.setdefault(urlsplit(entry["request"]["url"]).path, entry["response"])
    return partial(handle, {name: json.loads(first[f"/{name}"]["content"]["text"]) for name in TABLES})


def handle(tables: Tables, request: Request) -> Any:
    if request.body.kind == "text":
        return Response(400, "text/html; charset=utf-8", Body("text", BAD_REQUEST))
    query, body = parse_qs(request.query or ""), request.body.value
    match request.method, request.path.strip("/").split("/"):
        case "GET", ["db"]:
            return tables
        case "GET", [name] if name in tables:
            return listing(tables[name], query)
        case "POST", [name] if name in tables:
            return 201, insert(tables[name], body)
        case "GET", [parent, key, name] if name in tables:
            return listing(tables[name], query | {reference(parent): [key]})
        case "POST", [parent, key, name] if name in tables:
            return 201, insert(tables[name], body | {reference(parent): key})
        case "GET", [name, key] if row := find(tables, name, key):
            return with_relations(tables, name, row, query)
        case "PATCH", [name, key] if row := find(tables, name, key):
            row.update(body)
            return row
        case "PUT", [name, key] if row := find(tables, name, key):
            replacement = body | {"id": row["id"]}
            row.clear()
            row.update(replacement)
            return row
        case "DELETE", [name, key] if row := find(tables, name, key):
            delete(tables, name, row)
            return {}
    return NOT_FOUND


def reference(name: str) -> str:
    """The field that points to a table: `authorId` for `authors`."""
    return name.removesuffix("s") + "Id"


def text(value: Any) -> str:
    """A value as a query spells it."""
    return value if isinstance(value, str) else json.dumps(value)


def find(tables: Tables, name: str, key: Any) -> Row | None:
    return next((row for row in tables.get(name, []) if text(row["id"]) == text(key)), None)


def insert(rows: list[Row], body: Row) -> Row:
    rows.append(body | {"id": max((row["id"] for row in rows), default=0) + 1})
    return rows[-1]


def delete(tables: Tables, name: str, row: Row) -> None:
    """The rows that point to it go too, but not those that point to them."""
    tables[name].remove(row)
    for rows in tables.values():
        rows[:] = [other for other in rows if text(other.get(reference(name))) != text(row["id"])]


def with_relations(tables: Tables, name: str, row: Row, query: Query) -> Row:
    parents = {parent: find(tables, f"{parent}s", row[f"{parent}Id"]) for parent in query.get("_expand", [])}
    children = {
        child: listing(tables[child], {reference(name): [text(row["id"])]}) for child in query.get("_embed", [])
    }
    return row | parents | children


def field(row: Any, name: str) -> Any:
    """A field by its dotted name, such as `address.city`."""
    for part in name.split("."):
        row = row.get(part) if isinstance(row, dict) else None
    return row


def matches(row: Row, name: str, wanted: str) -> bool:
    if name == "q":
        return wanted.lower() in json.dumps(list(row.values()), ensure_ascii=False).lower()
    stem, _, operator = name.rpartition("_")
    match operator, field(row, stem):
        case "gte", int(value) | float(value):
            return value >= float(wanted)
        case "lte", int(value) | float(value):
            return value <= float(wanted)
        case "like", str(value):
            return bool(re.search(wanted, value, re.IGNORECASE))
    return text(field(row, name)) == wanted


def rank(value: Any) -> tuple[bool, Any]:
    """Numbers sort before anything else, which sorts as text."""
    return (False, value) if isinstance(value, int | float) else (True, text(value))


def listing(table: list[Row], query: Query) -> list[Row]:
    """Filter, then sort, then cut. A name that is no row's field is ignored."""
    rows = table
    for name, values in query.items():
        if name == "q" or any(re.split("[._]", name)[0] in row for row in table):
            rows = [row for row in rows if any(matches(row, name, value) for value in values)]
    option = {name: values[0] for name, values in query.items()}
    if by := option.get("_sort"):
        rows = sorted(rows, key=lambda row: rank(field(row, by)), reverse=option.get("_order") == "desc")
    limit = int(option.get("_limit", 10 if "_page" in option else len(rows)))
    start = int(option.get("_start", (int(option.get("_page", 1)) - 1) * limit))
    return rows[start : int(option.get("_end", start + limit))]
