"""Everything that is learned from a capture. It is data, and an environment is a function of it."""

from typing import Literal

from truetwin.environment.following import Relation
from truetwin.environment.plans import WritePlan
from truetwin.environment.restatement import Restatement
from truetwin.environment.views.base import ReadView
from truetwin.messages.base import Frozen
from truetwin.messages.state import Document, Entity, EntityType


class Model(Frozen, frozen=True):
    timeline: Literal["start-time", "record-order"]
    write_clock: int | None
    """The instant from which served writes count their seconds."""
    types: tuple[EntityType, ...]
    entities: tuple[Entity, ...]
    documents: tuple[Document, ...]
    views: tuple[ReadView, ...]
    writes: tuple[WritePlan, ...]
    missing: dict[str, tuple[int, str]]
    """For each tool, the record that shows its answer for an entity that is not there, and the id that it asked for."""
    missing_inferred: tuple[str, ...] = ()
    """The tools for which that record is about another type."""
    relations: tuple[Relation, ...] = ()
    restatements: tuple[Restatement, ...] = ()
    """The rest of the model speaks of these tools' plain routes."""
