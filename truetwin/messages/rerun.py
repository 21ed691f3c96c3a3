"""What a rerun did."""

from truetwin.messages.base import Frozen


class Unsent(Frozen, frozen=True):
    """A record of a probe that did not go to the server."""

    ordinal: int
    reason: str


class ProbeRerun(Frozen, frozen=True):
    probe: str
    output: str
    sent: int
    unsent: tuple[Unsent, ...] = ()
    ended: str | None = None
    """Which call got no answer and so ended the probe, and why."""
    hidden: int = 0
    """How many calls were recorded without their URL, because it holds a secret."""


class Rerun(Frozen, frozen=True):
    url: str
    probes: tuple[ProbeRerun, ...]
    next: str
    """The command that compares the answers with the probes'."""
    warnings: tuple[str, ...] = ()
