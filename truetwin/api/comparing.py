"""The main job: measuring an environment, or a second recording, against recordings of the application."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Unpack

from truetwin.actors.system import ActorSystem
from truetwin.api.configuration import Also, Keywords, load_options, paths_of
from truetwin.api.jobs import Job
from truetwin.captures.folders import capture_files, paired_files
from truetwin.errors import InputError
from truetwin.files import StrPath, refuse_to_overwrite
from truetwin.messages.events import (
    Event,
    ProbeEvent,
)
from truetwin.messages.report import Report, Suggestion, Summary
from truetwin.messages.steps import finished_steps, segment_collector
from truetwin.reports.suggestions import Proposals

MAX_SUGGESTION_ROUNDS = 10
EXECUTOR_WORKERS = 16
"""How many workers an executor is taken to have, unless `jobs` says."""


def compare(
    capture: StrPath,
    probes: StrPath | Iterable[StrPath],
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    environment: Any = None,
    deadline: float = 30,
    log: StrPath | None = None,
    scaffold: StrPath | None = None,
    on_event: Callable[[Event], None] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Report:
    """Make each probe's calls against the environment of `capture`, and report where the answers differ.

    A folder in `probes` stands for its captures. With `evidence`, `capture` is REA's manifest of it. `log` names a
    file for the event log, and `on_event` is called with each event, on an actor's thread. `environment` and
    `deadline` are as for `Comparison`. `also` names further captures that start from the same data.
    `scaffold` names a new file, for a start at the overrides that would mend the costliest causes.

    `jobs` runs the probes in so many worker processes, or keeps so many workers of an `executor` busy. A supplied
    environment is always called from this process.
    """
    options = load_options(keywords)
    files = capture_files(paths_of(probes), options.sensitive_values)
    if not files:
        raise InputError("There is no probe to compare with. Give at least one recording of the live application.")
    if scaffold is not None and (environment is not None or options.replay_only):
        raise InputError("A scaffold is for the learned environment. Leave out --environment and --replay-only.")
    if environment is None:
        job = Job(
            options,
            os.fspath(capture),
            os.fspath(evidence) if evidence else None,
            tuple(map(os.fspath, paths_of(also))),
        )
        if scaffold is None:
            return _run(job, [(file,) for file in files], log, on_event, jobs, executor)
        from truetwin.api.scaffolding import Scaffold

        refuse_to_overwrite(scaffold, filter(None, [log]))
        starter = Scaffold(scaffold, on_event)
        report = _run(job, [(file,) for file in files], log, starter.on_event, jobs, executor)
        starter.write(report, job.source(os.fspath(capture)))
        return report
    from truetwin.api.embedding import Comparison

    with Comparison(
        capture, also=also, evidence=evidence, environment=environment, deadline=deadline, log=log, **keywords
    ) as comparison:
        if on_event:
            comparison.subscribe(on_event)
        for file in files:
            comparison.submit(file)
        return comparison.report()


def diff(
    live: StrPath,
    other: StrPath,
    *,
    log: StrPath | None = None,
    on_event: Callable[[Event], None] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    **keywords: Unpack[Keywords],
) -> Report:
    """Compare two recordings of one sequence of calls, or two folders of them, paired by file name."""
    options = load_options(keywords)
    return _run(Job(options), paired_files(live, other, options.sensitive_values), log, on_event, jobs, executor)


def suggest(live: StrPath, other: StrPath, **keywords: Unpack[Keywords]) -> Suggestion:
    """The rules that make two recordings of the real application agree, those already given included."""
    options = load_options(keywords)
    files = paired_files(live, other, options.sensitive_values)
    # One rule can uncover the next: a step lists only its first differences, and noise can keep items from pairing.
    for _ in range(MAX_SUGGESTION_ROUNDS):
        tried = options
        summary, proposals = _proposals(Job(tried), files)
        options = proposals.added_to(tried)
        if options == tried:
            break
    return Suggestion(
        tried.rules,
        tried.ignore,
        tried.unordered,
        summary.steps,
        summary.equal,
        tried.ids,
        tried.clocks,
        tried.literals,
    )


def _proposals(job: Job, files: Sequence[tuple[Path, ...]]) -> tuple[Summary, Proposals]:
    proposals = Proposals()

    def note(segment: list[ProbeEvent]) -> None:
        for step in finished_steps(segment):
            proposals.see(step)

    return _run(job, files, None, segment_collector(note)).summary, proposals


def _run(
    job: Job,
    probes: Sequence[tuple[Path, ...]],
    log: StrPath | None,
    on_event: Callable[[Event], None] | None,
    jobs: int | None = None,
    executor: Executor | None = None,
) -> Report:
    if jobs is not None and jobs < 1:
        raise InputError(f"The number of jobs is 1 or more, and not {jobs}.")
    if log is not None:
        inputs = (job.capture, job.evidence, *job.also, *(file for files in probes for file in files))
        refuse_to_overwrite(log, filter(None, inputs))
    if executor or ((jobs or 1) > 1 and len(probes) > 1):
        from truetwin.api.spreading import spread

        return spread(job, probes, log, on_event, jobs or EXECUTOR_WORKERS, executor)
    with ActorSystem(job.setup(), log) as system:
        if on_event:
            system.subscribe(on_event)
        for files in probes:
            system.submit(*files)
        return system.report()
