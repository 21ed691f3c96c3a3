"""What the capture taught about each tool's answers. Hints are logged, and are the same for every environment."""

from typing import Literal

from truetwin.messages.base import Frozen
from truetwin.values.pointers import Place


class ToolHint(Frozen, frozen=True, omit_defaults=True):
    tool: str
    effect: Literal["read", "create", "update", "delete"] = "read"
    entities: Place = ()
    """Where a successful answer holds its own entity, or the list of them."""
    id_field: str | None = None
    bare_id: Place | None = None
    """Where a create's answer holds the new id, when it holds no more of the entity."""
    beyond_collection: int | None = None
    """How many segments of the path follow the collection; by default, one if the path ends in a parameter."""


class Hints(Frozen, frozen=True, omit_defaults=True):
    tools: tuple[ToolHint, ...] = ()
    held_ids: tuple[str, ...] = ()
    """The ids of the initial state's entities."""
