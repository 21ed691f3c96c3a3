"""An environment manifest as Evidence: reading one, and writing one."""

from typing import NamedTuple

import msgspec

from truetwin.captures.evidence.envelope import (
    INSPECTION,
    MANIFEST,
    SCENARIO,
    VIEW,
    checked_digest,
    is_evidence,
    is_evidence_id,
    sealed,
    texts_at,
    verify,
)
from truetwin.captures.parsed import Parsed
from truetwin.errors import InputError
from truetwin.messages.http import UNRECORDED, WRITE_METHODS, Body, Exchange, Request, Response
from truetwin.messages.manifest import BodyShape, CitedRecord, ExcludedGroup, Manifest, Parameter, Tool, Unknown
from truetwin.values.jsonvalue import Json, list_at, member, text_at
from truetwin.values.urls import segments_of


class ManifestEvidence(NamedTuple):
    manifest: Manifest
    evidence_id: str
    parent_evidence_id: str


def is_manifest(document: Json) -> bool:
    return text_at(document, "operation") == VIEW and text_at(document, "normalized_result", "kind") == MANIFEST


def read_manifest(document: Json) -> ManifestEvidence:
    if is_evidence(document):
        verify(document)
    if not is_manifest(document):
        raise InputError(f"is not an environment manifest. Give the Evidence of a capture's {MANIFEST} view.")
    return _contents(document)


def manifest_records(document: Json) -> Parsed:
    """The records that a manifest cites, which have no queries, headers or bodies."""
    manifest, _, parent = _contents(document)
    facts = {
        "name": manifest.name,
        "origin": manifest.origin,
        "parent_evidence_id": parent,
        "parent_operation": text_at(document, "normalized_result", "parent_operation"),
        "template_rules": list(manifest.template_rules),
        "tools": [tool.name for tool in manifest.tools],
        "excluded_groups": len(manifest.excluded),
    }
    unfit = f"is a manifest, which holds no bodies. Give its capture, {parent}, with --evidence."
    return Parsed(MANIFEST, [_exchange(each, manifest.origin) for each in manifest.records], facts=facts, unfit=unfit)


def _exchange(cited: CitedRecord, origin: str) -> Exchange:
    sent = UNRECORDED if cited.method in WRITE_METHODS else Body()
    response = Response(cited.status, cited.content_type, UNRECORDED) if cited.status else None
    return Exchange(cited.ordinal, Request(cited.method, cited.path, origin=origin, body=sent), response)


def _contents(document: Json) -> ManifestEvidence:
    result = document["normalized_result"]
    computed = checked_digest({name: value for name, value in result.items() if name != "view_digest"})
    if result.get("view_digest") != computed:
        raise _invalid(f"its view_digest is {text_at(result, 'view_digest')!s:.64}, but its content gives {computed}")
    parent = result.get("parent_evidence_id")
    if not is_evidence_id(parent) or member(document, "parameters", "parent_evidence_id") != parent:
        raise _invalid("it does not name one capture as its parent_evidence_id")
    try:
        manifest = msgspec.convert(result | {"template_rules": member(result, "view", "template_rules")}, Manifest)
        msgspec.json.encode(manifest)
    except msgspec.ValidationError as error:
        raise _invalid(f"{error!s:.200}") from None
    except UnicodeError:
        raise _invalid("it holds text that is not Unicode") from None
    _check(manifest)
    return ManifestEvidence(manifest, document["evidence_id"], parent)


def _check(manifest: Manifest) -> None:
    cited = {record.ordinal for record in manifest.records}
    if len(cited) < len(manifest.records) or min(cited, default=0) < 0:
        raise _invalid("a record's ordinal is repeated or negative")
    if len({tool.name for tool in manifest.tools}) < len(manifest.tools):
        raise _invalid("two tools have one name")
    for tool in manifest.tools:
        if fault := _fault_of(tool, cited):
            raise _invalid(f"the tool {tool.name!r:.80} {fault}")


def _fault_of(tool: Tool, cited: set[int]) -> str | None:
    if not (tool.name and tool.method and tool.path_template.startswith("/")):
        return "lacks a name, a method or a path"
    placeholders = {index for index, segment in enumerate(segments_of(tool.path_template)) if "{" in segment}
    indexes, names = {each.index for each in tool.params}, {each.name for each in tool.params}
    if not indexes <= placeholders:
        return "has a parameter whose index is not that of a placeholder in its template"
    if min(len(indexes), len(names)) < len(tool.params):
        return "has two parameters with one index or name"
    if not tool.record_ordinals or not cited.issuperset(tool.record_ordinals):
        return "cites no record, or one that the manifest does not list"
    return None


def _invalid(fault: str) -> InputError:
    return InputError(f"is not a valid manifest: {fault}. Write it again from its capture.")


_MEMBERS: dict[type, tuple[str, ...]] = {
    Manifest: ("origin", "name", "tools", "records", "excluded", "unknowns", "templated_groups"),
    Tool: (
        *("name", "method", "path_template", "api_surface_template", "params", "query_parameter_names"),
        *("body_shape", "statuses", "content_types", "record_ordinals"),
    ),
    Parameter: ("index", "name", "rule", "basis", "observed_values"),
    BodyShape: ("type", "properties"),
    CitedRecord: ("ordinal", "method", "path", "status", "content_type"),
    ExcludedGroup: ("method", "origin", "path_template", "reason"),
    Unknown: ("kind", "statement"),
}
"""REA refuses a member that it does not know, so each one is named here."""


def manifest_evidence(manifest: Manifest, parent: Json) -> Json:
    """The manifest of the capture that `parent` is the Evidence of, in the same generation."""
    generation = verify(parent)
    if parent.get("operation") not in (INSPECTION, SCENARIO):
        raise InputError("is not Evidence of a capture, so it has no manifest. Give a HAR inspection or a scenario.")
    result = _result(manifest, parent)
    members = {
        "subject": parent.get("subject"),
        "provider": {"id": "rea-analysis-view", "name": "truetwin manifest", "version": "1"},
        "predicate_type": "rea.analysis-view",
        "operation": VIEW,
        "parameters": {"parent_evidence_id": parent["evidence_id"], "view": result["view"]},
        "normalized_result": result | {"view_digest": checked_digest(result)},
        "confidence": "inferred" if manifest.templated_groups else "derived",
        "authority": parent.get("authority"),
        "environment": parent.get("environment") if generation == "F" else None,
        "limitations": sorted({*texts_at(parent, "limitations"), *manifest.limitations}),
        "locations": list_at(parent, "locations"),
        "evidence_links": [parent["evidence_id"]],
    }
    return sealed(members, generation)


def _result(manifest: Manifest, parent: Json) -> dict[str, Json]:
    artifact, tools = member(parent, "normalized_result", "artifact"), len(manifest.tools)
    return {
        "kind": MANIFEST,
        "view": {
            "kind": MANIFEST,
            "template_rules": list(manifest.template_rules),
            "include_query_parameter_names": True,
        },
        "parent_evidence_id": parent["evidence_id"],
        "parent_operation": parent["operation"],
        "parent_digest": parent["evidence_id"].removeprefix("ev_"),
        "artifact": {"path": text_at(artifact, "path") or "", "sha256": text_at(artifact, "sha256")},
        "coverage": {
            "status": "complete-within-view",
            "examined": tools,
            "total": tools,
            "next_offset": None,
            "exhausted": True,
        },
        **_plain(manifest),
        "limitations": sorted(set(manifest.limitations)),
    }


def _plain(value: Json) -> Json:
    if type(value) in _MEMBERS:
        return {name: _plain(getattr(value, name)) for name in _MEMBERS[type(value)]}
    return [_plain(item) for item in value] if type(value) is tuple else value
