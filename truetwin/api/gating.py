"""The fitness gate."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from truetwin.actors.script import read_probe
from truetwin.api.configuration import Also, Keywords, load_options, paths_of
from truetwin.api.learning import Capture
from truetwin.captures.folders import capture_files
from truetwin.errors import InputError
from truetwin.files import Kind, OutputFile, StrPath, refuse_to_overwrite
from truetwin.gate.candidates import Candidate, LearnedCandidate, PythonCandidate
from truetwin.gate.checks import run_checks
from truetwin.gate.digests import configuration_digest, digest, recording_digest, sealed
from truetwin.gate.evidence import new_steps
from truetwin.gate.trial import Trial
from truetwin.messages.gate import VERDICT_FORMAT, VERDICT_VERSION, Digests, GateSettings, ProbeEvidence, Verdict
from truetwin.messages.options import Options
from truetwin.reports.documents import json_bytes

DEFAULT_MEMORY = 2 * 1024**3


def judge(
    capture: StrPath,
    probes: StrPath | Iterable[StrPath] = (),
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    environment: str | None = None,
    name: str | None = None,
    min_agreement: float = 0.9,
    min_kill: float = 0.8,
    require_verified: bool = False,
    deadline: float = 10,
    max_memory: int = DEFAULT_MEMORY,
    output: StrPath | None = None,
    log: StrPath | None = None,
    **keywords: Unpack[Keywords],
) -> Verdict:
    """Judge the learned environment of `capture`, or the Python one that `environment` names as `module:object`.

    `name` is the target that the verdict is for, and `output` a file
    for it. `deadline`, in seconds for each call, and `max_memory`, in bytes, bound a Python candidate's process.
    """
    options = load_options(keywords)
    for flag, share in (("--min-agreement", min_agreement), ("--min-kill", min_kill)):
        if not 0 <= share <= 1:
            raise InputError(f"{flag} is a share from 0 to 1, such as 0.9, and not {share}.")
    files = capture_files(paths_of(probes), options.sensitive_values)
    others = paths_of(also)
    taken: list[StrPath] = [*filter(None, (capture, evidence, keywords.get("config"))), *others, *files]
    for path in filter(None, (output, log)):
        refuse_to_overwrite(path, taken)
        taken.append(path)
    source = Capture(capture, options, evidence, also=others)
    candidate = (
        learned_candidate(source) if environment is None else _python(environment, options, deadline, max_memory)
    )
    for path in filter(None, (output, log)):
        refuse_to_overwrite(path, candidate.sources())
    trial = _trial(source, files, environment is not None)
    recordings = [it.recording for it in trial.probes]
    independent = new_steps(source.recording, recordings)
    folder = Path(output).parent if output else Path()
    judged = tuple(
        ProbeEvidence(Path(os.path.relpath(file, folder)).as_posix(), recording_digest(recording), bool(own))
        for file, recording, own in zip(files, recordings, independent, strict=True)
    )
    settings = GateSettings(
        options.comparison_rules, options.relations, float(min_agreement), float(min_kill), require_verified
    )
    target = (name or "").strip() or source.manifest.name
    configured = load_options({"config": keywords.get("config")})
    with ExitStack() as stack:
        file = OutputFile(output, Kind.VERDICT, private=False) if output else None
        stack.callback(file.discard if file else lambda: None)
        checks = run_checks(candidate, trial, independent, settings, log)
        verified = checks[0].verified
        passed = all(it.status != "failed" for it in checks) and (verified or not require_verified)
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
            digests=digests_of(candidate, source, judged, settings, configured, target),
        )
        verdict = sealed(verdict)
        if file:
            file.write(json_bytes(verdict))
            file.commit()
    return verdict


def learned_candidate(source: Capture) -> LearnedCandidate:
    return LearnedCandidate(source.recording, source.manifest, source.model, source.options)


def digests_of(
    candidate: Candidate,
    source: Capture,
    probes: Iterable[ProbeEvidence],
    settings: GateSettings,
    configured: Options,
    target: str,
) -> Digests:
    captures = [recording_digest(it) for it in source.recordings]
    return Digests(
        candidate=candidate.digest(),
        tools=digest(source.manifest.tools),
        capture=captures[0] if len(captures) == 1 else digest(captures),
        probes=digest([it.digest for it in probes]),
        rules=digest(settings),
        configuration=configuration_digest(configured),
        target=digest(target),
    )


def _python(name: str, options: Options, deadline: float, memory: int) -> PythonCandidate:
    if not isinstance(name, str) or "://" in name:
        raise InputError("The gate needs a candidate's source, and uses no network. Name it as module:object.")
    if options.replay_only or options.conservative:
        raise InputError("--replay-only and --conservative are for the learned environment. Leave them out.")
    return PythonCandidate(name, deadline, memory)


def _trial(source: Capture, files: Iterable[Path], supplied: bool) -> Trial:
    setup = source.bare_setup(supplied)
    reading_tools = {name for name, operation in source.model.operations.items() if not operation.is_write}
    for relation in source.options.relations:
        if relation.tool not in reading_tools:
            raise InputError(
                f"A relation names {relation.tool!r}, which is no read of the capture. "
                "`truetwin inspect --view manifest` lists the tools."
            )
    return Trial(setup, source.recording, [read_probe(file, setup.options) for file in files], reading_tools)
