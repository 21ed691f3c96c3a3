"""What a child process and its parent say to each other: a line of JSON for each order, and one for its reply."""

from typing import TypeAlias

from truetwin.messages.base import Frozen
from truetwin.messages.calls import Answer, Call, Refusal


class Load(Frozen, frozen=True, tag=True):
    """The first order: import the environment."""

    name: str
    memory: int
    sources: dict[str, str]
    """The text to import in place of each file, by its real path."""


class Open(Frozen, frozen=True, tag=True):
    """Begin a session."""


class Ask(Frozen, frozen=True, tag=True):
    call: Call


class Close(Frozen, frozen=True, tag=True):
    """End the session."""


class Done(Frozen, frozen=True, tag="done", tag_field="outcome"):
    """The reply to an order that has no answer."""


class Failed(Frozen, frozen=True, tag="failed", tag_field="outcome"):
    cause: str
    fatal: bool = False
    """Whether the process is unfit to go on."""


Order: TypeAlias = Load | Open | Ask | Close
Reply: TypeAlias = Done | Failed | Answer | Refusal
