"""Following a change through a state's relations. Each is data, and says what follows from one change."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from truetwin.messages.base import Frozen
from truetwin.messages.state import Entity

if TYPE_CHECKING:
    from truetwin.environment.state import State


class Change(NamedTuple):
    """A create has no `before`, and a delete no `after`."""

    before: Entity | None
    after: Entity | None
    position: int | None = None

    @property
    def entity(self) -> Entity:
        entity = self.after or self.before
        assert entity is not None
        return entity


class Relation(Frozen, frozen=True, tag_field="relation", omit_defaults=True):
    @property
    def source(self) -> str:
        """The type whose changes it follows."""
        raise NotImplementedError

    @property
    def maintains(self) -> tuple[str, str] | None:
        """The type and the field that it alone decides."""
        return None

    @property
    def fills(self) -> str | None:
        """The type into which it puts every entity of its source."""
        return None

    def effects(self, change: Change, state: "State") -> Iterator[Change]:
        raise NotImplementedError


Effect: TypeAlias = tuple[Relation, Change]


class Relations:
    def __init__(self, relations: Iterable[Relation] = ()) -> None:
        self.all = tuple(relations)
        self._by_source: defaultdict[str, list[Relation]] = defaultdict(list)
        for relation in self.all:
            self._by_source[relation.source].append(relation)
        self.maintained = {it.maintains for it in self.all if it.maintains}
        self.maintained_fields = {field for _, field in self.maintained}
        self.mirrored = {it.fills for it in self.all if it.fills}

    def follow(self, change: Change, state: "State") -> list[Effect]:
        """Store what follows from a change that is already stored, and what follows from that."""
        effects: list[Effect] = []
        waiting = deque([change])
        while waiting:
            cause = waiting.popleft()
            for relation in self._by_source.get(cause.entity.type, ()):
                for effect in relation.effects(cause, state):
                    if effect.after is None:
                        state.remove(effect.entity)
                    else:
                        state.put(effect.after, effect.position)
                    effects.append((relation, effect))
                    waiting.append(effect)
        return effects


NO_RELATIONS = Relations()
