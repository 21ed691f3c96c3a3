"""What the capture taught about each tool's answers. Hints are logged, and are the same for every environment."""

from typing import Literal

from truetwin.messages.base import Frozen
from truetwin.messages.composed import Part
from truetwin.values.pointers import Place


class Generated(Frozen, frozen=True, omit_defaults=True):
    """A value that a served write makes up, so that the application's and the environment's may differ."""

    place: Place
    """In the entity."""
    kind: Literal["uuid", "long-integer", "token", "trimmed-clock", "composed"]
    parts: tuple[Part, ...] = ()
    """Of a composed string."""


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
    collection: str | None = None
    """Where the path names it otherwise."""
    generated: tuple[Generated, ...] = ()
    bulk_ids: Place | None = None
    """Where a bulk write's body lists its targets."""


class Hints(Frozen, frozen=True, omit_defaults=True):
    tools: tuple[ToolHint, ...] = ()
    held_ids: tuple[str, ...] = ()
    """The ids of the initial state's entities."""
