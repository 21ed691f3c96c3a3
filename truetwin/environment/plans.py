"""A write plan: what a tool accepts, what it stores and what it answers. It is data; `writing.py` runs it."""

from collections.abc import Mapping
from typing import Literal

from truetwin.environment.ordering import Order
from truetwin.environment.rejections import Rejection
from truetwin.environment.rules.base import FieldRule, Kind
from truetwin.environment.state import RefusedError
from truetwin.environment.sweeps import Sweep
from truetwin.environment.views.base import Query
from truetwin.messages.base import Frozen
from truetwin.messages.state import Effect, WithheldReason
from truetwin.values.clocks import ClockFormat, clock_of
from truetwin.values.jsonvalue import Json, is_empty, kind_of, same
from truetwin.values.pointers import Place


class Target(Frozen, frozen=True, omit_defaults=True):
    """What a tool writes to, and how a call names it."""

    effect: Effect
    type: str = ""
    id_field: str = ""
    beyond_collection: int = 0
    """How many segments follow the collection: one for an item, two for an item's action."""
    collection: str | None = None
    """The collection of a write whose path is elsewhere, or the path of a document."""
    bulk_ids: Place | None = None
    """Where the body lists the entities of a bulk write."""
    envelope: Place = ()
    """Where the body holds its members."""

    @property
    def kind(self) -> Kind:
        if self.effect in ("create", "delete"):
            return self.effect
        return "action" if self.beyond_collection == 2 else "update"


class Contract(Frozen, frozen=True, omit_defaults=True):
    """The members that a call may send."""

    accepted: dict[str, tuple[str, ...]]
    """Each with its JSON types."""
    required: tuple[str, ...]
    fixed: dict[str, tuple[Json, ...]]
    """Members whose effect is known only for the recorded values."""
    held_clocks: tuple[str, ...] = ()
    """Clocks that must be sent as the entity holds them."""

    inferred: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 - msgspec copies an empty default
    """Fields of the type that the capture never sent, or not with these JSON types. They are stored as sent."""
    any_member_but: tuple[str, ...] | None = None
    """Where the application has no schema: the fields that a call cannot set. It needs none of the others."""
    replaces: bool = False
    """Whether the members that a call leaves out are removed."""

    def beyond_the_capture(self, members: Mapping[str, Json]) -> dict[str, Json]:
        """The members that only inference lets in."""
        return {
            name: value
            for name, value in members.items()
            if kind_of(value) not in self.accepted.get(name, ())
            and (
                kind_of(value) in self.inferred.get(name, ())
                or (self.any_member_but is not None and name not in self.any_member_but)
            )
        }

    def check(self, members: Mapping[str, Json], before: Mapping[str, Json], infer: bool) -> None:
        if infer:
            beyond = self.beyond_the_capture(members)
            members = {name: value for name, value in members.items() if name not in beyond}
        for name in (
            self.required
            if not infer
            else (it for it in self.required if self.any_member_but is None and it not in beyond)
        ):
            if name not in members:
                raise RefusedError(f"The member {name!r} is required: every recorded call sent it.")
        for name, value in members.items():
            if name not in self.accepted:
                raise RefusedError(f"The capture does not show what the member {name!r} does.")
            if kind_of(value) not in self.accepted[name]:
                raise RefusedError(f"The member {name!r} must be of type {' or '.join(self.accepted[name])}.")
            if name in self.fixed and not any(same(value, recorded) for recorded in self.fixed[name]):
                raise RefusedError(f"The member {name!r} is served only with its recorded value.")
            if name in self.held_clocks and not same(value, before.get(name)):
                raise RefusedError(f"The member {name!r} must be the clock that the entity holds.")


class Reply(Frozen, frozen=True, omit_defaults=True):
    """How a write answers: as its recording did, with the entity, the entities or the id put in."""

    ordinal: int
    holds: Literal["entity", "entities", "id", "nothing"]
    place: Place = ()
    fields: tuple[str, ...] | None = None
    """None if it shows all that the entity has."""
    required_fields: tuple[str, ...] = ()
    unloaded: tuple[tuple[str, Json], ...] = ()
    """Fields that it shows with a placeholder, before the application has loaded them."""
    empties: tuple[tuple[str, Json], ...] = ()
    """How it spells a field that is empty."""
    clocks: tuple[tuple[str, ClockFormat], ...] = ()
    """Clocks that it spells otherwise than reads do."""
    members: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Objects of which it shows only some members."""
    echoes: tuple[Place, ...] = ()
    """Where an answer that holds no entity repeats the members that were sent."""
    recorded_id: str = ""
    """The id that such an answer quotes, as in `Deleted book 7`."""

    def show(self, fields: Mapping[str, Json], sent: Mapping[str, Json]) -> dict[str, Json]:
        shown = dict(fields) if self.fields is None else {name: fields[name] for name in self.fields if name in fields}
        for name, keys in self.members:
            if type(shown.get(name)) is dict:
                shown[name] = {key: shown[name][key] for key in keys if key in shown[name]}
        for name, form in self.clocks:
            if clock := clock_of(shown.get(name), name):
                shown[name] = form.spell(clock.instant)
        shown |= {
            name: value for name, value in self.empties if name not in sent and name in shown and is_empty(shown[name])
        }
        shown |= {name: value for name, value in self.unloaded if name not in sent}
        for name in self.required_fields:
            if name not in shown:
                raise RefusedError(f"The entity lacks {name!r}, which this tool's answer always had.")
        return shown


class Procedure(Frozen, frozen=True):
    """The part of a plan that was learned from its recorded calls."""

    query: Query
    fixed_path: tuple[tuple[int, str], ...]
    """Path values whose effect is known only as recorded."""
    body: Contract
    rules: dict[str, FieldRule]
    reply: Reply
    insert: Order | None = None
    guesses: tuple[str, ...] = ()
    """Fields that no rule explains, and that get a recorded value. Such a procedure is an inference."""
    inferred_rules: dict[str, FieldRule] = {}  # noqa: RUF012 - msgspec copies an empty default
    """What becomes of inferred members that are not stored as sent, and of the fields that follow them."""


class WritePlan(Frozen, frozen=True):
    tool: str
    target: Target
    procedures: tuple[Procedure, ...] = ()
    """The first that accepts a call serves it. A later one is for recorded calls that the earlier ones refuse."""
    rejections: tuple[Rejection, ...] = ()
    reason: WithheldReason | None = None
    """Why it is withheld; None if it is served."""
    exemplar_ordinal: int | None = None
    sweep: Sweep | None = None
    """For a write that names no entity. It then has one procedure, which only says how it answers."""
    doubtful: bool = False
    """Whether the capture leaves room for another reading of its effect, so that its answers are inferences."""
    unexplained_fields: tuple[str, ...] = ()
    contradicted_by: int | None = None
    checked_record_ordinals: tuple[int, ...] = ()
    """The reads that confirmed it."""
