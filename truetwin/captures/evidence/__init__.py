"""REA's Evidence files: HAR inspections, browser scenarios and manifests."""

from truetwin.captures.evidence.envelope import INSPECTION, SCENARIO, is_evidence, verify
from truetwin.captures.evidence.har_export import inspection_evidence
from truetwin.captures.evidence.inspection import read_inspection
from truetwin.captures.evidence.manifest import (
    ManifestEvidence,
    is_manifest,
    manifest_evidence,
    manifest_records,
    read_manifest,
)
from truetwin.captures.evidence.scenario import read_scenario
from truetwin.captures.parsed import Parsed
from truetwin.captures.unpacking import Budget
from truetwin.errors import InputError
from truetwin.values.jsonvalue import Json, text_at

__all__ = [
    "ManifestEvidence",
    "inspection_evidence",
    "is_evidence",
    "manifest_evidence",
    "read_evidence",
    "read_manifest",
]


def read_evidence(document: Json, budget: Budget) -> Parsed:
    generation = verify(document)
    operation = text_at(document, "operation")
    if operation == INSPECTION:
        parsed = read_inspection(document, budget)
    elif operation == SCENARIO:
        parsed = read_scenario(document, budget)
    elif is_manifest(document):
        parsed = manifest_records(document)
    else:
        raise InputError(
            f"is Evidence of {operation!r:.80}, which holds no HTTP records. "
            f"Give Evidence of {INSPECTION} or {SCENARIO}, or the HAR itself."
        )
    return parsed._replace(evidence_id=document["evidence_id"], facts={"generation": generation, **parsed.facts})
