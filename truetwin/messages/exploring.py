"""What the explorer asks for, what it is told, and how its run ends."""

from typing import Literal, TypeAlias

from truetwin.messages.base import Frozen
from truetwin.messages.http import Exchange, Request
from truetwin.messages.report import Cause, ProbeReport

Ending: TypeAlias = Literal[
    "max-calls", "max-time", "no-surprises", "no-experiments", "interrupted", "unauthorised", "failing", "throttled"
]
CallEffect: TypeAlias = Literal["read", "create", "update", "delete"]
CallSource: TypeAlias = Literal["recorded", "declared", "guessed"]


class Progress(Frozen, frozen=True):
    calls: int = 0
    max_calls: int = 0
    tools_covered: int = 0
    """Those that have succeeded, of the `tools` that the run may call."""
    tools: int = 0
    agreed: int = 0
    """Of the latest ordinary calls, of which there were `predicted`."""
    predicted: int = 0


class SendCall(Frozen, frozen=True):
    request: Request
    progress: Progress
    is_guess: bool = False
    """If its route turns out not to exist, it is not recorded, so that the twin gets no such tool."""


class CallSent(Frozen, frozen=True):
    exchange: Exchange | None
    """As it was recorded, without its credentials. None if it was not sent, or cannot be read back.

    A failure before the first success is not recorded, and has the ordinal -1.
    """
    ending: Ending | None = None
    """Why the run should now clean up and end."""


class LearnTwin(Frozen, frozen=True):
    """From the capture so far."""


class TwinLearned(Frozen, frozen=True):
    gaps: dict[int, tuple[str, ...]]
    """For each record, the names that its tool's guesses are about."""


class Predict(Frozen, frozen=True):
    """The last twin makes every call of the capture, so that its state is the application's at each."""


class OpenProbe(Frozen, frozen=True):
    """Calls go to a new probe, until it is closed."""


class CloseProbe(Frozen, frozen=True):
    pass


class ResetApplication(Frozen, frozen=True):
    pass


ExplorerCommand: TypeAlias = SendCall | LearnTwin | Predict | OpenProbe | CloseProbe | ResetApplication


class CommandDone(Frozen, frozen=True):
    """Tells the explorer to go on, or to start."""

    result: CallSent | TwinLearned | ProbeReport | None = None
    """None where a twin was asked for and failed, too. The explorer then cleans up."""


class PlannedCall(Frozen, frozen=True):
    call: str
    """A method and a path, or the name of an operation."""
    effect: CallEffect
    source: CallSource
    objection: str | None = None
    """Why it is never made."""


class Leftover(Frozen, frozen=True):
    """Something that the run made, and that may still be there."""

    kind: str
    key: str
    made_by: str
    reason: str


class ExploredProbe(Frozen, frozen=True):
    file: str
    steps: int
    equal: int
    shrunk_from: str | None = None
    """The probe whose first disagreement this one shows in fewer calls."""


class Exploration(Frozen, frozen=True, kw_only=True):
    url: str = ""
    output: str | None = None
    """None after a dry run, or if no call succeeded."""
    ending: Ending | None = None
    progress: Progress = Progress()
    estimate: float | None = None
    """The share of the latest ordinary calls on which a twin agreed that had not seen their answers."""
    plan: tuple[PlannedCall, ...] = ()
    unexplained: tuple[Cause, ...] = ()
    """Where the twin of the whole capture still differs from it."""
    leftovers: tuple[Leftover, ...] = ()
    probes: tuple[ExploredProbe, ...] = ()
    warnings: tuple[str, ...] = ()
