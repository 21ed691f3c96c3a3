"""Holding what relations did against the later reads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from truetwin.environment.following import Effect, Relation
from truetwin.values.clocks import clock_of
from truetwin.values.jsonvalue import Json, same
from truetwin.values.names import words_of

_TOUCH_WORDS = frozenset({"updated", "modified", "changed", "activity", "touched"})


def same_but_touched(held: Json, shown: Json, name: str) -> bool:
    """A write often moves the `updated` clock of a related entity, which is no effect that an agent can rely on."""
    if same(held, shown):
        return True
    if type(held) is type(shown) is dict:
        return held.keys() == shown.keys() and all(same_but_touched(it, shown[key], key) for key, it in held.items())
    if type(held) is type(shown) is list:
        return len(held) == len(shown) and all(same_but_touched(*pair, name) for pair in zip(held, shown, strict=True))
    return not _TOUCH_WORDS.isdisjoint(words_of(name)) and bool(clock_of(held, name) and clock_of(shown, name))


class RelationCheck:
    def __init__(self, relations: Sequence[Relation]) -> None:
        self._positions = {id(relation): index for index, relation in enumerate(relations)}
        self._waiting: defaultdict[str, defaultdict[str, list[Effect]]] = defaultdict(lambda: defaultdict(list))
        self.verdicts: dict[int, bool] = {}
        """By position: whether every read bore the relation out. One that no read tested is absent."""

    def expect(self, effects: Iterable[Effect]) -> None:
        for relation, change in effects:
            self._waiting[change.entity.collection][change.entity.id].append((relation, change))

    def restart(self) -> None:
        self._waiting.clear()

    def awaiting(self, collection: str) -> Iterable[str]:
        return self._waiting[collection]

    def judge(self, collection: str, key: str, shown: Json, agrees: bool) -> None:
        """A read that disagrees refutes the latest effect, if it is about that effect's fields or the entity's being there."""
        effects = self._waiting[collection].pop(key, [])
        for relation, (before, after, _) in effects if agrees else effects[-1:]:
            holds = agrees or (shown is None) == (after is None)
            if not agrees and holds and before and after:
                written = (name for name, it in after.fields.items() if not same(before.fields.get(name), it))
                holds = all(same_but_touched(after.fields[it], shown[it], it) for it in written if it in shown)
            position = self._positions[id(relation)]
            self.verdicts[position] = self.verdicts.get(position, True) and holds
