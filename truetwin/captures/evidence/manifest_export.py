"""Writing a manifest as Evidence. REA refuses a member that it does not know, so each one is named here."""

from truetwin.captures.evidence.envelope import INSPECTION, MANIFEST, SCENARIO, VIEW, checked_digest, sealed, verify
from truetwin.captures.evidence.members import list_at, text_at, texts_at
from truetwin.errors import InputError
from truetwin.messages.manifest import BodyShape, CitedRecord, ExcludedGroup, Manifest, Parameter, Tool, Unknown
from truetwin.values.jsonvalue import Json, member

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
