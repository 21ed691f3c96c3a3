"""REA's Evidence files: HAR inspections, browser scenarios and manifests."""

from truetwin.captures.evidence.envelope import is_evidence
from truetwin.captures.evidence.har_export import inspection_evidence
from truetwin.captures.evidence.manifest import ManifestEvidence, read_manifest
from truetwin.captures.evidence.manifest_export import manifest_evidence
from truetwin.captures.evidence.reading import read_evidence

__all__ = [
    "ManifestEvidence",
    "inspection_evidence",
    "is_evidence",
    "manifest_evidence",
    "read_evidence",
    "read_manifest",
]
