import json
from pathlib import Path

import msgspec
import pytest

from tests.surface.recordings import exchange, recording
from truetwin.errors import InputError
from truetwin.messages.http import UNRECORDED, Body, Exchange, Recording, Request, Response, UnusableRecord
from truetwin.messages.manifest import BodyShape, CitedRecord, Tool
from truetwin.surface.manifest import build_manifest

REA_MANIFESTS = Path(__file__).parents[3] / "shared" / "public" / "rea"


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        pytest.param(exchange("/apis/x", kind="text/html"), None, id="an API path of any type"),
        pytest.param(exchange("/apiary", kind="text/html"), "ui-page-or-asset", id="a page"),
        pytest.param(exchange("/x", kind="application/hal+json"), None, id="JSON at any path"),
        pytest.param(exchange("/x", kind="image/png"), "ui-page-or-asset", id="an image"),
        pytest.param(exchange("/x.WOFF2", kind=None), "ui-page-or-asset", id="an asset by its ending"),
        pytest.param(exchange("/x", kind="text/csv"), "non-json", id="other data"),
        pytest.param(exchange("/api/x", origin="http://z"), "other-origin", id="another origin"),
        pytest.param(exchange("DELETE /x", 204, None, UNRECORDED), None, id="a write answered 204"),
        pytest.param(exchange("POST /x", 200, None), None, id="a write answered with nothing"),
        pytest.param(exchange("POST /x", 200, None, UNRECORDED), "non-json", id="an unknown body"),
        pytest.param(exchange("POST /x", 200, None, Body("text", "ok")), "non-json", id="a body"),
        pytest.param(exchange("POST /x", 302, None), "non-json", id="no success"),
        pytest.param(exchange("/x", 204, None), "non-json", id="a bodiless read"),
    ],
)
def test_exclusion(record: Exchange, reason: str | None) -> None:
    manifest = build_manifest(recording("/api/first", record))
    assert [group.reason for group in manifest.excluded] == ([reason] if reason else [])
    assert len(manifest.tools) == len(manifest.records) == (1 if reason else 2)


@pytest.mark.parametrize(
    ("records", "shape"),
    [
        pytest.param(
            [exchange("PUT /x", sent='{"a": true, "b": {"c": 1}}')],
            BodyShape("object", {"a": "boolean", "b": "object"}),
            id="top-level types",
        ),
        pytest.param([exchange("PUT /x"), exchange("PUT /x", sent="{}")], None, id="a later body"),
        pytest.param([exchange("PUT /x", sent="{}", sent_type="text/plain")], None, id="not declared as JSON"),
        pytest.param([exchange("PUT /x", sent="[]")], None, id="an array"),
        pytest.param([exchange("DELETE /x", sent="{}")], None, id="a deletion"),
    ],
)
def test_body_shape(records: list[Exchange], shape: BodyShape | None) -> None:
    assert build_manifest(recording(*records)).tools[0].body_shape == shape


@pytest.mark.parametrize("rules", [["guesswork"], ["opaque-token", "opaque-token"]], ids=["unknown", "repeated"])
def test_a_bad_rule_is_named(rules: list[str]) -> None:
    with pytest.raises(InputError, match=f"'{rules[0]}'"):
        build_manifest(recording(), rules)


def test_clashing_names_are_numbered_in_sorted_order() -> None:
    tools = build_manifest(recording("/pets", "/api/pets")).tools
    assert [(tool.path_template, tool.name) for tool in tools] == [("/api/pets", "get_pets"), ("/pets", "get_pets_2")]


def test_a_manifest_accounts_for_every_record() -> None:
    unanswered = exchange("/api/1?q=1", None, origin="http://app.example:81")
    manifest = build_manifest(
        recording(unanswered, exchange("/2", None, origin="http://z"), UnusableRecord(2, "url-redacted"))
    )
    assert (manifest.name, manifest.templated_groups) == ("app-example-81", 2)
    assert manifest.records == (CitedRecord(0, "GET", "/api/1", None, None),)
    assert any("usable request line: 1" in limitation for limitation in manifest.limitations)


@pytest.mark.parametrize("name", ["artic-collection", "openfda"])
def test_a_manifest_made_by_rea_is_rebuilt_from_its_records(name: str) -> None:
    path = REA_MANIFESTS / f"{name}.manifest.json"
    if not path.exists():
        pytest.skip("no REA manifest to compare with")
    theirs = json.loads(path.read_text())["normalized_result"]
    exchanges = tuple(
        Exchange(
            cited.ordinal,
            Request(cited.method, cited.path, origin=theirs["origin"]),
            Response(cited.status, cited.content_type),
        )
        for cited in msgspec.convert(theirs["records"], list[CitedRecord])
    )
    ours = build_manifest(Recording(name, "", "har", exchanges), theirs["view"]["template_rules"])
    tools = msgspec.convert(theirs["tools"], tuple[Tool, ...])
    assert list(ours.tools) == [msgspec.structs.replace(tool, query_parameter_names=()) for tool in tools]
    assert (ours.name, ours.templated_groups) == (theirs["name"], theirs["templated_groups"])
