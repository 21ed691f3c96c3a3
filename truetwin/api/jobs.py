"""A run as data, from which any process can make the same setup and run any of its probes."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from truetwin.actors.base import Setup
from truetwin.actors.system import ActorSystem
from truetwin.api.configuration import with_paths_from
from truetwin.bus.log import encode_events
from truetwin.errors import InputError
from truetwin.messages.base import Frozen
from truetwin.messages.events import LOG_FORMAT, LOG_VERSION, EnvironmentInfo, ProbeEvent, RunOpened
from truetwin.messages.hints import Hints
from truetwin.messages.options import Options
from truetwin.messages.steps import segment_collector

if TYPE_CHECKING:
    from truetwin.api.source import Source


class Job(Frozen, frozen=True):
    options: Options
    capture: str | None = None
    """None in a diff."""
    evidence: str | None = None
    also: tuple[str, ...] = ()

    def source(self, capture: str) -> "Source":
        from truetwin.api.learning import open_source  # A diff learns nothing, and starts sooner without this.

        return open_source(capture, self.options, self.evidence, self.also)

    def opened(self) -> RunOpened:
        """The log's first event, for which no environment is needed."""
        if self.capture is not None:
            return self.source(self.capture).bare_setup(supplied=False).opened
        info = EnvironmentInfo("other", None, None, "replay-only", "recording", None)
        return RunOpened(LOG_FORMAT, LOG_VERSION, self.options.comparison_rules, info, Hints())

    def setup(self) -> Setup:
        return Setup(self.opened(), self.options) if self.capture is None else self.source(self.capture).setup()

    def portable(self) -> "Job":
        """For a process with another working folder."""
        capture, evidence = (it and os.fspath(Path(it).absolute()) for it in (self.capture, self.evidence))
        options = with_paths_from(Path.cwd(), self.options)
        return Job(options, capture, evidence, tuple(os.fspath(Path(it).absolute()) for it in self.also))


@lru_cache(maxsize=2)
def _setup_of(job: Job, first_line: bytes) -> Setup:
    """A worker learns once for all its batches."""
    setup = job.setup()
    if encode_events([setup.opened]) != first_line:
        raise InputError(f"{job.capture}: gives a worker another environment. Give all the same files and truetwin.")
    return setup


def run_batch(
    job: Job, first_line: bytes, first: int, probes: Sequence[Sequence[str]], with_events: bool
) -> list[tuple[bytes, bytes]]:
    """Each probe's report as JSON, and its lines of the log if they are wanted."""
    lines: dict[int, bytes] = {}

    def keep(segment: list[ProbeEvent]) -> None:
        lines[segment[0].probe] = encode_events(segment)

    with ActorSystem(_setup_of(job, first_line), first=first) as system:
        if with_events:
            system.subscribe(segment_collector(keep))
        futures = [system.submit(*files) for files in probes]
        reports = [msgspec.json.encode(future.result()) for future in futures]
    return [(report, lines.get(index, b"")) for index, report in enumerate(reports, first)]
