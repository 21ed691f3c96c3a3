"""Write the JSON Schemas in this folder from the message types. Run it with `make schemas`."""

import json
from pathlib import Path

import msgspec

from truetwin.messages.events import LogEvent
from truetwin.messages.report import Report

SCHEMAS = {
    "event-log.schema.json": ("One line of a truetwin event log", LogEvent),
    "report.schema.json": ("A truetwin report", Report),
}


def schema_text(name: str) -> str:
    title, message = SCHEMAS[name]
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title}
    return json.dumps(heading | msgspec.json.schema(message), indent=2) + "\n"


if __name__ == "__main__":
    for name in SCHEMAS:
        Path(__file__).with_name(name).write_bytes(schema_text(name).encode())
