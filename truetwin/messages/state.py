"""An environment's data, and what is shown of how it was learned."""

from typing import Literal, TypeAlias

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json

VIEW_VERSION = 2
"""Of the state view, the coverage and an explanation."""

Action: TypeAlias = Literal["read", "list", "create", "update", "delete", "write", "refuse"]
"""`write` changes nothing that the capture shows; `refuse` has no recorded success."""
GapKind: TypeAlias = Literal[
    "unrecorded",
    "no-success",
    "effect",
    "status",
    "unsent",
    "default",
    "value",
    "selection",
    "parameter",
    "error",
    "dependants",
    "incomplete",
    "unseen",
    "drifting",
    "volatile",
]


class TypeView(Frozen, frozen=True):
    name: str
    key: tuple[str, ...]
    collection: str
    is_complete: bool
    """Whether the capture shows every entity of the type."""
    fields: tuple[str, ...]
    references: dict[str, str]
    """For each field that names another entity: `type.field`."""
    computed: dict[str, str]
    """For each field that is not stored: its expression."""
    volatile: tuple[str, ...]
    drifting: tuple[str, ...]


class EntityView(Frozen, frozen=True):
    type: str
    id: str
    fields: dict[str, Json]
    guessed: tuple[str, ...]


class StateView(Frozen, frozen=True):
    """The data with which an episode starts."""

    version: int
    start: str
    types: tuple[TypeView, ...]
    entities: tuple[EntityView, ...]


class Gap(Frozen, frozen=True):
    """Something that the capture leaves open, and that is therefore guessed."""

    kind: GapKind
    names: tuple[str, ...]
    """The fields, parameters or errors that it is about."""
    text: str
    advice: str | None
    """What to record. None where more of the same would not settle it."""


class ToolCoverage(Frozen, frozen=True):
    tool: str
    action: Action
    type: str | None
    """Of the entities that it shows or changes."""
    calls: int
    sure: tuple[str, ...]
    """In words: what the recorded calls bear out."""
    guesses: tuple[Gap, ...]


class TypeCoverage(Frozen, frozen=True):
    type: str
    entities: int
    guesses: tuple[Gap, ...]


class Contradiction(Frozen, frozen=True):
    """Something that the capture shows and the schema rules out. The model follows the capture."""

    tool: str
    statement: str
    record_ordinal: int


class SchemaCoverage(Frozen, frozen=True):
    label: str
    reached: tuple[str, ...]
    """The tools of the declared operations that the capture calls."""
    guessed: tuple[str, ...]
    """Those of the others, which are served by analogy."""
    undeclared: tuple[str, ...]
    """The recorded tools that the schema lacks."""
    contradictions: tuple[Contradiction, ...]
    unserved: tuple[str, ...] = ()
    """The names of the root fields that are about no type which the capture shows. They are refused."""


class Coverage(Frozen, frozen=True):
    """What is sure, what is a guess, and what to record to settle it."""

    version: int
    tools: tuple[ToolCoverage, ...]
    types: tuple[TypeCoverage, ...]
    schema: SchemaCoverage | None = None


class ExplainedLine(Frozen, frozen=True):
    """One line of what a tool does."""

    depth: int
    text: str
    records: tuple[int, ...] = ()
    """The records that taught it."""
    is_guess: bool = False


class Explanation(Frozen, frozen=True):
    version: int
    tool: str
    method: str
    path_template: str
    lines: tuple[ExplainedLine, ...]
    guesses: tuple[Gap, ...]
