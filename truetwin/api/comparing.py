"""The main job: measuring an environment, or a second recording, against recordings of the application."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from truetwin.actors.base import Setup
from truetwin.actors.system import ActorSystem
from truetwin.api.configuration import Also, Keywords, load_options
from truetwin.captures.folders import capture_files, paired_files
from truetwin.errors import InputError
from truetwin.files import StrPath, refuse_to_overwrite
from truetwin.messages.events import (
    LOG_FORMAT,
    LOG_VERSION,
    EnvironmentInfo,
    Event,
    ProbeEvent,
    RunOpened,
)
from truetwin.messages.hints import Hints
from truetwin.messages.options import Options
from truetwin.messages.report import Report, Suggestion, Summary
from truetwin.messages.steps import finished_steps, segment_collector
from truetwin.reports.suggestions import noise_in

MAX_SUGGESTION_ROUNDS = 10


def compare(
    capture: StrPath,
    probes: StrPath | Iterable[StrPath],
    *,
    also: Also = (),
    evidence: StrPath | None = None,
    environment: Any = None,
    deadline: float = 30,
    log: StrPath | None = None,
    on_event: Callable[[Event], None] | None = None,
    **keywords: Unpack[Keywords],
) -> Report:
    """Make each probe's calls against the environment of `capture`, and report where the answers differ.

    A folder in `probes` stands for its captures. With `evidence`, `capture` is REA's manifest of it. `log` names a
    file for the event log, and `on_event` is called with each event, on an actor's thread. `environment` and
    `deadline` are as for `Comparison`. `also` names further captures that start from the same data.
    """
    from truetwin.api.embedding import Comparison  # A diff learns nothing, and starts sooner without this.

    secrets = load_options(keywords).sensitive_values
    files = capture_files([probes] if isinstance(probes, (str, os.PathLike)) else probes, secrets)
    if not files:
        raise InputError("There is no probe to compare with. Give at least one recording of the live application.")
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
    **keywords: Unpack[Keywords],
) -> Report:
    """Compare two recordings of one sequence of calls, or two folders of them, paired by file name."""
    options = load_options(keywords)
    return _run(_diff_setup(options), paired_files(live, other, options.sensitive_values), log, on_event)


def suggest(live: StrPath, other: StrPath, **keywords: Unpack[Keywords]) -> Suggestion:
    """The rules that make two recordings of the real application agree, those already given included."""
    options = load_options(keywords)
    files = paired_files(live, other, options.sensitive_values)
    # One rule can uncover the next: a step lists only its first differences, and noise can keep items from pairing.
    for round_number in range(MAX_SUGGESTION_ROUNDS, 0, -1):
        summary, found = _noise(_diff_setup(options), files)
        news = {kind: sorted(paths.difference(getattr(options, kind))) for kind, paths in found.items()}
        if not any(news.values()) or round_number == 1:
            break
        options = replace(
            options, ignore=(*options.ignore, *news["ignore"]), unordered=(*options.unordered, *news["unordered"])
        )
    return Suggestion(options.rules, options.ignore, options.unordered, summary.steps, summary.equal)


def _noise(setup: Setup, files: Sequence[tuple[Path, ...]]) -> tuple[Summary, dict[str, set[str]]]:
    found: dict[str, set[str]] = {"ignore": set(), "unordered": set()}

    def note(segment: list[ProbeEvent]) -> None:
        for step in finished_steps(segment):
            for kind, path in noise_in(step):
                found[kind].add(path)

    return _run(setup, files, None, segment_collector(note)).summary, found


def _diff_setup(options: Options) -> Setup:
    info = EnvironmentInfo("other", None, None, "replay-only", "recording", None)
    return Setup(RunOpened(LOG_FORMAT, LOG_VERSION, options.comparison_rules, info, Hints()), options)


def _run(
    setup: Setup, probes: Sequence[tuple[Path, ...]], log: StrPath | None, on_event: Callable[[Event], None] | None
) -> Report:
    if log is not None:
        refuse_to_overwrite(log, (file for files in probes for file in files))
    with ActorSystem(setup, log) as system:
        if on_event:
            system.subscribe(on_event)
        for files in probes:
            system.submit(*files)
        return system.report()
