"""The main job: measuring an environment, or a second recording, against recordings of the application."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import get_args

from truetwin.actors.base import Setup
from truetwin.actors.system import ActorSystem
from truetwin.api.learning import Capture
from truetwin.captures.loading import capture_files, paired_files
from truetwin.errors import InputError
from truetwin.files import StrPath, refuse_to_overwrite
from truetwin.messages.events import LOG_FORMAT, LOG_VERSION, EnvironmentInfo, Event, Rules, RuleSet, RunOpened
from truetwin.messages.hints import Hints
from truetwin.messages.report import Report


def compare(
    capture: StrPath,
    probes: StrPath | Iterable[StrPath],
    *,
    rules: RuleSet = "standard",
    template_rules: Sequence[str] | None = None,
    replay_only: bool = False,
    conservative: bool = False,
    log: StrPath | None = None,
    on_event: Callable[[Event], None] | None = None,
) -> Report:
    """Make each probe's calls against the environment of `capture`, and report where the answers differ.

    A folder in `probes` stands for its captures. `log` names a file for the event log, and `on_event` is called
    with each event as it happens, on an actor's thread.
    """
    files = capture_files([probes] if isinstance(probes, (str, os.PathLike)) else probes)
    if not files:
        raise InputError("There is no probe to compare with. Give at least one recording of the live application.")
    if log is not None:
        refuse_to_overwrite(log, [capture])
    setup = Capture(capture, template_rules).setup(_rules(rules), replay_only, conservative)
    return _run(setup, [(file,) for file in files], log, on_event)


def diff(
    live: StrPath,
    other: StrPath,
    *,
    rules: RuleSet = "standard",
    log: StrPath | None = None,
    on_event: Callable[[Event], None] | None = None,
) -> Report:
    """Compare two recordings of one sequence of calls, or two folders of them, paired by file name."""
    info = EnvironmentInfo("other", None, None, "replay-only", "recording", None)
    setup = Setup(RunOpened(LOG_FORMAT, LOG_VERSION, _rules(rules), info, Hints()))
    return _run(setup, paired_files(live, other), log, on_event)


def _rules(name: RuleSet) -> Rules:
    if name not in get_args(RuleSet):
        raise InputError(f"There are no {name!r} rules. Choose from: {', '.join(get_args(RuleSet))}.")
    return Rules(name)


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
