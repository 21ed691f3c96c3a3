"""What a field rule is: it proposes itself from recorded writes, and applies itself to a new one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar, Literal, Protocol, Self, TypeAlias

from truetwin.environment.state import State
from truetwin.messages.base import Frozen
from truetwin.messages.hints import Generated
from truetwin.values.jsonvalue import Json, same
from truetwin.values.pointers import ABSENT

Kind: TypeAlias = Literal["create", "update", "action", "delete"]

MAX_PEERS = 200


@dataclass
class Write:
    """One call's write to one entity. A recorded one also has what the application made of it."""

    kind: Kind
    members: Mapping[str, Json]
    path: Mapping[int, str]
    """The path's parameters, decoded, by segment index."""
    before: Mapping[str, Json]
    state: State
    type: str
    id_field: str
    collection: str
    now: int | None
    replaces: bool = False
    """Whether the call is a PUT, which may clear what it leaves out."""
    own_collection: bool = True
    """False for a create whose path is elsewhere."""
    action: str = ""
    """The last segment of an action's path."""
    seed: str = ""
    fields: Mapping[str, Json] = field(default_factory=dict)
    """The entity as the earlier rules left it."""
    observed: Mapping[str, Json] | None = None

    def after(self, name: str) -> Json:
        return (self.observed or {}).get(name, ABSENT)

    def changed(self, name: str) -> bool:
        return not same(self.before.get(name, ABSENT), self.after(name))

    def peers(self) -> list[Mapping[str, Json]]:
        """Entities of the type as they were before the call."""
        return [entity.fields for entity in islice(self.state.entities(self.type), MAX_PEERS)]


class Explainer(Protocol):
    """Finds the first rule of the table that explains a field in all of some writes."""

    def __call__(self, name: str, writes: Sequence[Write]) -> "FieldRule | None": ...

    ruled: Mapping[str, "FieldRule"]
    """The rules already found for the entity's other fields."""


class FieldRule(Frozen, frozen=True, tag_field="rule", omit_defaults=True):
    kinds: ClassVar[tuple[Kind, ...]] = ("create", "update", "action", "delete")
    reads_fields: ClassVar[bool] = False
    """Whether it is built from other fields, and so is found and applied after them."""
    generates: ClassVar[bool] = False
    """Whether it makes its value up."""

    @classmethod
    def propose(cls, name: str, writes: Sequence[Write], explain: Explainer) -> Iterator[Self]:
        """Rules worth trying. Each is kept only if it `explains` every write."""
        raise NotImplementedError

    def apply(self, name: str, write: Write) -> Json:
        """The field's new value, or ABSENT. Raises RefusedError if the call cannot be served."""
        raise NotImplementedError

    def explains(self, name: str, write: Write) -> bool:
        """Whether the recorded value is one that this rule could have given."""
        return same(self.apply(name, write), write.after(name))

    def accepts(self) -> Iterable[str]:
        """The body members that may have any value because of this rule."""
        return ()

    def fallback(self) -> "FieldRule | None":
        """The rule for a call that leaves this rule's member out."""
        return None

    def uses_clock(self) -> bool:
        return False

    def is_proven_by(self, name: str, writes: Sequence[Write]) -> bool:
        """Whether the writes rule out the other readings of what they show."""
        return True

    def hints(self, name: str) -> Iterable[Generated]:
        """What the differ may accept because of this rule."""
        return ()


def chain_of(rule: FieldRule | None) -> Iterator[FieldRule]:
    """A rule and its fallbacks."""
    while rule is not None:
        yield rule
        rule = rule.fallback()
