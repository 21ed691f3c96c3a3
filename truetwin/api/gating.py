"""The fitness gate: judging a candidate, and admitting it to `serve` or `build` by its verdict."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from msgspec import UNSET
from msgspec.structs import replace

from truetwin.actors.script import read_probe
from truetwin.adapters.child import DEFAULT_DEADLINE, DEFAULT_MEMORY
from truetwin.api.configuration import Also, Keywords, load_options, paths_of, refuse_learning_options
from truetwin.api.logs import load_verdict
from truetwin.api.sources.base import TwinSource
from truetwin.api.sources.capture import open_source
from truetwin.captures.folders import capture_files
from truetwin.errors import CheckError, InputError
from truetwin.files import OutputFile, OutputKind, StrPath, refuse_to_overwrite
from truetwin.gate.candidates import GateCandidate, LearnedCandidate, PythonCandidate
from truetwin.gate.checks import run_checks
from truetwin.gate.evidence import configuration_digest, digest, new_steps, reading_tools, recording_digest, sealed
from truetwin.gate.suite import Suite
from truetwin.messages.gate import VERDICT_FORMAT, VERDICT_VERSION, Digests, GateSettings, ProbeEvidence, Verdict
from truetwin.messages.http import Recording
from truetwin.messages.options import Options
from truetwin.messages.steps import ReadProbe
from truetwin.values.jsonvalue import json_bytes

_PARTS = {
    "capture": "the capture",
    "overrides": "the file of overrides",
    "tools": "the set of tools",
    "candidate": "the environment",
    "configuration": "the configuration",
}


def judge(
    capture: StrPath,
    probes: StrPath | Iterable[StrPath] = (),
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    environment: str | None = None,
    name: str | None = None,
    hold_out: StrPath | Iterable[StrPath] = (),
    min_agreement: float = 0.9,
    max_drop: float = 0.1,
    min_kill: float = 0.8,
    require_verified: bool = False,
    deadline: float = DEFAULT_DEADLINE,
    max_memory: int = DEFAULT_MEMORY,
    output: StrPath | None = None,
    log: StrPath | None = None,
    **keywords: Unpack[Keywords],
) -> Verdict:
    """Judge the learned environment of `capture`, or the Python one that `environment` names as `module:object`.

    `name` is the target that the verdict is for, and `output` a file
    for it. `deadline`, in seconds for each call, and `max_memory`, in bytes, bound a Python candidate's process.
    Of the probes in `hold_out` only totals are given, and their agreement may fall `max_drop` below that of `probes`.
    """
    options = load_options(keywords)
    for flag, share in (("--min-agreement", min_agreement), ("--max-drop", max_drop), ("--min-kill", min_kill)):
        if not 0 <= share <= 1:
            raise InputError(f"{flag} is a share from 0 to 1, such as 0.9, and not {share}.")
    files = capture_files(paths_of(probes), options.sensitive_values)
    held_files = capture_files(paths_of(hold_out), options.sensitive_values)
    if held_files and not files:
        raise InputError("--hold-out is measured against the probes that are seen. Give those too, with --probe.")
    others = paths_of(also)
    taken: list[StrPath] = [*filter(None, (capture, evidence, keywords.get("config"))), *others, *files, *held_files]
    for path in filter(None, (output, log)):
        refuse_to_overwrite(path, taken)
        taken.append(path)
    if environment is not None:
        refuse_learning_options(options)
    source = open_source(capture, options, evidence, others)
    candidate = _candidate(source, environment, deadline, max_memory)
    for path in filter(None, (output, log)):
        refuse_to_overwrite(path, candidate.sources())
    suite = _suite(source, files, environment is not None)
    recordings = [probe.recording for probe in suite.probes]
    independent = new_steps(source.gate_facts, recordings)
    held_out = _held_out(source, held_files, recordings)
    folder = Path(output).parent if output else Path()
    judged = tuple(
        ProbeEvidence(Path(os.path.relpath(file, folder)).as_posix(), recording_digest(recording), bool(own))
        for file, recording, own in zip(files, recordings, independent, strict=True)
    )
    settings = GateSettings(
        options.comparison_rules,
        options.relations,
        float(min_agreement),
        float(min_kill),
        require_verified,
        float(max_drop) if held_out else None,
    )
    given_name = (name or "").strip()
    target, title = given_name or source.manifest.name, given_name or source.provenance.title
    configured = load_options({"config": keywords.get("config")})
    digests = _digests_of(candidate, source, judged, settings, configured, target)
    if held_out:
        digests = replace(digests, held_out=digest([recording_digest(probe.recording) for probe in held_out]))
    with ExitStack() as stack:
        file = OutputFile(output, OutputKind.VERDICT, private=False) if output else None
        stack.callback(file.discard if file else lambda: None)
        checks = run_checks(candidate, suite, independent, held_out, settings, log)
        verified = checks[0].verified
        passed = all(check.status != "failed" for check in checks) and (verified or not require_verified)
        verdict = Verdict(
            format=VERDICT_FORMAT,
            version=VERDICT_VERSION,
            result="fail" if not passed else "verified-pass" if verified else "unverified-pass",
            passed=passed,
            verified=verified,
            target=target,
            candidate=candidate.name,
            settings=settings,
            probes=judged,
            checks=checks,
            digests=digests,
            title=UNSET if title == target else title,
        )
        verdict = sealed(verdict)
        if file:
            file.write(json_bytes(verdict))
            file.commit()
    return verdict


def _candidate(
    source: TwinSource, environment: str | None, deadline: float = DEFAULT_DEADLINE, memory: int = DEFAULT_MEMORY
) -> GateCandidate:
    if environment is None:
        return LearnedCandidate(source.environment(), source.model, source.options)
    if not isinstance(environment, str) or "://" in environment:
        raise InputError("The gate needs a candidate's source, and uses no network. Name it as module:object.")
    return PythonCandidate(environment, deadline, memory)


def _digests_of(
    candidate: GateCandidate,
    source: TwinSource,
    probes: Iterable[ProbeEvidence],
    settings: GateSettings,
    configured: Options,
    target: str,
) -> Digests:
    return Digests(
        candidate=candidate.digest(),
        tools=digest(source.manifest.tools),
        capture=source.gate_facts.digest,
        probes=digest([probe.digest for probe in probes]),
        rules=digest(settings),
        configuration=configuration_digest(configured),
        target=digest(target),
        overrides=source.overrides.sha256 if source.overrides else None,
    )


def _held_out(source: TwinSource, files: Sequence[Path], seen: Sequence[Recording]) -> list[ReadProbe]:
    """Those that show something new, so that copies of the seen probes cannot lift the figure."""
    probes = [read_probe(file, source.probe_options) for file in files]
    news = new_steps(source.gate_facts, (probe.recording for probe in probes), seen)
    if probes and not any(news):
        raise InputError(
            "--hold-out has no call that the capture and the seen probes lack. Record other probes for it."
        )
    return [probe for probe, new in zip(probes, news, strict=True) if new]


def _suite(source: TwinSource, files: Iterable[Path], supplied: bool) -> Suite:
    setup, reading = source.bare_setup(supplied), reading_tools(source.model)
    for relation in source.options.relations:
        if relation.tool not in reading:
            raise InputError(
                f"A relation names {relation.tool!r}, which is no read of the capture. "
                "`truetwin inspect --view manifest` lists the tools."
            )
    return Suite(setup, source.gate_facts, [read_probe(file, setup.options) for file in files], reading)


def admit(path: StrPath, source: TwinSource, environment: str | None, name: str | None, config: StrPath | None) -> None:
    """Raises CheckError unless the verdict is an earned pass of this very environment, under this name."""
    if objection := _objection(load_verdict(path), Path(path).parent, source, environment, name, config):
        raise CheckError(f"{path}: {objection}. Run `truetwin gate` again for a verified pass.")


def _objection(
    verdict: Verdict,
    folder: Path,
    source: TwinSource,
    environment: str | None,
    name: str | None,
    config: StrPath | None,
) -> str | None:
    target = name or source.manifest.name
    if sealed(verdict) != verdict:
        return "was edited: it does not match its digest"
    if not verdict.passed or not verdict.verified:
        return "is an unverified pass" if verdict.passed else "is a failed verdict"
    candidate = _candidate(source, environment)
    if verdict.candidate != candidate.name:
        return f"was earned for another target: the {verdict.candidate} environment, and not the {candidate.name} one"
    if verdict.target != target:
        return f"was earned for another target: {verdict.target!r}, and not {target!r}"
    configured = load_options({"config": config})
    now = _digests_of(candidate, source, verdict.probes, verdict.settings, configured, target)
    if (now.overrides is None) != (verdict.digests.overrides is None):
        return "was earned without overrides" if now.overrides else "was earned with overrides, and none are given"
    for part, words in _PARTS.items():
        if getattr(now, part) != getattr(verdict.digests, part) and (config or part != "configuration"):
            return f"is stale: {words} has changed"
    for probe in verdict.probes:
        file = folder / probe.path
        if file.is_file() and recording_digest(read_probe(file, source.probe_options).recording) != probe.digest:
            return f"is stale: the probe {probe.path} has changed"
    return None
