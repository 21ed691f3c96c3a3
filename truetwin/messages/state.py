"""An environment's data, and what is shown of how it was learned."""

from typing import Literal, TypeAlias

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json, same
from truetwin.values.pointers import ABSENT

Effect: TypeAlias = Literal["create", "update", "delete", "document", "none"]
RecordedReason: TypeAlias = Literal[
    "query-body",
    "method-replay",
    "no-init-recording",
    "body-unusable",
    "no-identity",
    "path-varies",
    "query-varies",
    "rendered-oversize",
    "envelope-varies",
    "fields-differ",
    "list-differs",
]
WithheldReason: TypeAlias = Literal[
    "no-state-target",
    "no-call",
    "body-unusable",
    "no-observation",
    "unexplained-change",
    "contradicted",
    "side-effect",
    "unconfirmed",
    "incomplete-entities",
    "unknown-clock",
]


class EntityType(Frozen, frozen=True, forbid_unknown_fields=True):
    collection_template: str
    id_field: str
    id_basis: Literal["path-parameter", "field-name"]
    init_before_ordinal: int | None = None
    """The write that ended the type's initial reads."""
    volatile_fields: tuple[str, ...] = ()


class ViewFields(Frozen, frozen=True, forbid_unknown_fields=True):
    """Values that one tool shows in place of the entity's own."""

    tool: str
    fields: dict[str, Json]


class Entity(Frozen, frozen=True, forbid_unknown_fields=True):
    type: str
    collection: str
    id: str
    fields: dict[str, Json]
    view_fields: tuple[ViewFields, ...] = ()
    record_ordinals: tuple[int, ...] = ()

    def with_fields(self, fields: dict[str, Json]) -> "Entity":
        """A tool's own value of a field lasts until the field is written."""

        def unchanged(name: str) -> bool:
            return same(self.fields.get(name, ABSENT), fields.get(name, ABSENT))

        kept = (
            ViewFields(it.tool, {name: value for name, value in it.fields.items() if unchanged(name)})
            for it in self.view_fields
        )
        return Entity(self.type, self.collection, self.id, fields, tuple(it for it in kept if it.fields))


class Document(Frozen, frozen=True, forbid_unknown_fields=True):
    """The answer to a read that shows no entities."""

    tool: str
    path: str
    value: Json
    record_ordinal: int | None = None


class StateView(Frozen, frozen=True):
    """Everything that was learned from a capture. Views and write plans are given as plain JSON."""

    timeline: Literal["start-time", "record-order"]
    write_clock: str | None
    types: tuple[EntityType, ...]
    entities: tuple[Entity, ...]
    documents: tuple[Document, ...]
    views: tuple[Json, ...]
    writes: tuple[Json, ...]


class RecordedRead(Frozen, frozen=True):
    tool: str
    reason: RecordedReason
    hint: str


class ReadCoverage(Frozen, frozen=True):
    state: int
    recorded: int
    recorded_reasons: dict[str, int]
    recorded_tools: tuple[RecordedRead, ...]


class ServedWrite(Frozen, frozen=True):
    tool: str
    effect: Effect


class WithheldWrite(Frozen, frozen=True):
    tool: str
    effect: Effect
    reason: WithheldReason
    hint: str
    exemplar_ordinal: int | None
    contradicted_by: int | None


class WriteCoverage(Frozen, frozen=True):
    served: tuple[ServedWrite, ...]
    withheld: tuple[WithheldWrite, ...]


class Coverage(Frozen, frozen=True):
    """What an environment would serve, and what to record next for the rest."""

    reads: ReadCoverage
    writes: WriteCoverage
    beyond: tuple[str, ...] = ()
    """In words: the routes, queries, relations and errors that were learned beyond single calls."""


class ExplainedLine(Frozen, frozen=True):
    """One line of what a tool does."""

    depth: int
    text: str
    records: tuple[int, ...] = ()
    """The records that taught it."""
    is_guess: bool = False
