"""Where each part of a learned environment's answers comes from, as the log keeps it.

A path here is a JSON Pointer without the indexes of lists.
"""

from truetwin.messages.base import Frozen


class FieldRule(Frozen, frozen=True, array_like=True):
    type: str
    fields: tuple[str, ...]
    expression: str
    """Where there are several fields, `.*` stands for each one's name."""


class StatusRule(Frozen, frozen=True, array_like=True):
    status: int
    guard: str | None
    """None for a success."""


class ToolRules(Frozen, frozen=True, omit_defaults=True):
    tool: str
    recorded: tuple[int, ...] = ()
    """The statuses that its calls got in the capture."""
    statuses: tuple[StatusRule, ...] = ()
    sets: tuple[FieldRule, ...] = ()
    shows: tuple[tuple[str, str], ...] = ()
    """A path in its answer, and the type of the entities there."""
    answers: tuple[tuple[str, str], ...] = ()
    """Each other path in its answer, and its expression."""
    listing: str | None = None


class Derivations(Frozen, frozen=True):
    tools: tuple[ToolRules, ...]
    computed: tuple[FieldRule, ...]
    refuses_guesses: bool
