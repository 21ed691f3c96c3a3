"""The id map of the standard rules: one global map, and one for each collection."""

from collections import defaultdict

from truetwin.comparison.one_to_one import OneToOne
from truetwin.messages.verdicts import IdPair


class IdMap:
    """An id that both sides hold verbatim is reserved: no other pair that uses it counts, whichever came first."""

    def __init__(self) -> None:
        self._renamed = OneToOne()
        self._verbatim: set[str] = set()
        self._contested: set[str] = set()
        self._collections: defaultdict[str, OneToOne] = defaultdict(OneToOne)
        self.learned_at: dict[tuple[str, str], int] = {}
        self.held_fields: set[str] = set()
        """Fields that are not named like identifiers, but were found to hold ids."""

    def __len__(self) -> int:
        """The global pairs whose two ids differ and are not contested."""
        return len(self._renamed.forward) - len(self._contested)

    def contradicts(self, live: str, env: str) -> bool:
        if live != env and (live in self._verbatim or env in self._verbatim):
            return True
        return self._renamed.contradicts(live, env)

    def add(self, pair: IdPair, ordinal: int) -> bool:
        """Whether the pair changed the map."""
        live, env = pair.live, pair.env
        if live == env:
            changed = self._reserve(live)
        else:
            changed = live not in self._verbatim and env not in self._verbatim and self._renamed.add(live, env)
        if pair.scope is not None:
            changed |= self._collections[pair.scope].add(live, env)
        if pair.field is not None and pair.field not in self.held_fields:
            self.held_fields.add(pair.field)
            changed = True
        if changed:
            self.learned_at.setdefault((live, env), ordinal)
        return changed

    def _reserve(self, both: str) -> bool:
        if both in self._verbatim:
            return False
        self._verbatim.add(both)
        if both in self._renamed.forward:
            self._contested.add(both)
        if both in self._renamed.backward:
            self._contested.add(self._renamed.backward[both])
        return True

    def mapped(self, live: str) -> str | None:
        """The environment's id, where it differs from the live one."""
        return None if live in self._contested else self._renamed.forward.get(live)

    def within(self, collection: str, live: str) -> str | None:
        """The environment's id in one collection, which may equal the live one."""
        pairs = self._collections.get(collection)
        return pairs.forward.get(live) if pairs else None

    def lookup(self, collection: str, live: str) -> str | None:
        return self.within(collection, live) or self.mapped(live)

    def involves(self, live: str, env: str) -> bool:
        return (
            live in self._renamed.forward or env in self._renamed.backward or not self._verbatim.isdisjoint((live, env))
        )

    def knows(self, collection: str, live: str) -> bool:
        return live in self._verbatim or self.lookup(collection, live) is not None
