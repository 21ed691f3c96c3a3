"""The one door through which a verdict lets an environment be served or built."""

from pathlib import Path

from truetwin.actors.script import read_probe
from truetwin.api.configuration import load_options
from truetwin.api.gating import digests_of, learned_candidate
from truetwin.api.source import Source
from truetwin.api.stored import decode_document
from truetwin.errors import CheckError
from truetwin.files import StrPath, reading
from truetwin.gate.digests import recording_digest, sealed
from truetwin.messages.gate import VERDICT_FORMAT, VERDICT_VERSION, Verdict

_PARTS = {
    "capture": "the capture",
    "overrides": "the file of overrides",
    "tools": "the set of tools",
    "candidate": "the environment",
    "configuration": "the configuration",
}


def load_verdict(path: StrPath) -> Verdict:
    with reading(path) as file:
        return decode_document(
            path, file.read(), Verdict, VERDICT_FORMAT, VERDICT_VERSION, "a file that `gate -o` wrote"
        )


def admit(path: StrPath, source: Source, name: str | None, config: StrPath | None) -> None:
    """Raises CheckError unless the verdict is an earned pass of this very environment, under this name."""
    if objection := _objection(load_verdict(path), Path(path).parent, source, name, config):
        raise CheckError(f"{path}: {objection}. Run `truetwin gate` again for a verified pass.")


def _objection(verdict: Verdict, folder: Path, source: Source, name: str | None, config: StrPath | None) -> str | None:
    target = name or source.manifest.name
    if sealed(verdict) != verdict:
        return "was edited: it does not match its digest"
    if not verdict.passed or not verdict.verified:
        return "is an unverified pass" if verdict.passed else "is a failed verdict"
    if verdict.candidate != "learned":
        return f"was earned for another target: {verdict.candidate}, and not the learned environment"
    if verdict.target != target:
        return f"was earned for another target: {verdict.target!r}, and not {target!r}"
    configured = load_options({"config": config})
    now = digests_of(learned_candidate(source), source, verdict.probes, verdict.settings, configured, target)
    if (now.overrides is None) != (verdict.digests.overrides is None):
        return "was earned without overrides" if now.overrides else "was earned with overrides, and none are given"
    for part, words in _PARTS.items():
        if getattr(now, part) != getattr(verdict.digests, part) and (config or part != "configuration"):
            return f"is stale: {words} has changed"
    for probe in (it for it in verdict.probes if (folder / it.path).is_file()):
        if recording_digest(read_probe(folder / probe.path, source.probe_options).recording) != probe.digest:
            return f"is stale: the probe {probe.path} has changed"
    return None
