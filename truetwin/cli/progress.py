"""A progress line on stderr, for a run that takes a while, when stderr is a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from truetwin.messages.events import Event, ProbeClosed, StepCompared

QUIET_SECONDS = 0.5
REDRAW_SECONDS = 0.1
_CLEAR_LINE = "\r\x1b[K"


class _Progress:
    def __init__(self) -> None:
        self._probes = self._steps = 0
        self._due = time.monotonic() + QUIET_SECONDS
        self.drawn = False

    def __call__(self, event: Event) -> None:
        self._probes += type(event) is ProbeClosed
        self._steps += type(event) is StepCompared
        if (now := time.monotonic()) >= self._due:
            self._due, self.drawn = now + REDRAW_SECONDS, True
            print(
                f"{_CLEAR_LINE}Compared {self._steps:,} steps, {self._probes:,} probes",
                end="",
                file=sys.stderr,
                flush=True,
            )


@contextmanager
def progress() -> Iterator[Callable[[Event], None] | None]:
    shown = _Progress() if sys.stderr and sys.stderr.isatty() else None
    try:
        yield shown
    finally:
        if shown and shown.drawn:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
