"""The id map of the standard rules, and how two answers to one call give its pairs."""

from collections import defaultdict
from collections.abc import Container

from truetwin.comparison.context import CallSubject, Sides
from truetwin.comparison.pairing import OneToOne, by_natural_key, in_step, pair_keys
from truetwin.messages.http import Body
from truetwin.messages.verdicts import IdPair
from truetwin.values.jsonvalue import CONTAINERS, Json, are_scalars, well_formed
from truetwin.values.names import id_text, is_identifier_field
from truetwin.values.pointers import Place, value_at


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


def bare_ids(live: Body, env: Body, subject: CallSubject) -> tuple[str, str] | None:
    """The two new ids, where a create answers with no more than that."""
    place = subject.hint.bare_id
    if place is None or live.kind != env.kind or live.kind not in ("json", "text"):
        return None
    ours, theirs = (id_text(value_at(body.content, place)) for body in (live, env))
    return (ours, theirs) if ours and theirs else None


class PairFinder:
    """Walks two answers side by side, and finds each pair with its place."""

    def __init__(self, sides: Sides, held: Container[str]) -> None:
        self._sides = sides
        self._subject = sides.subject
        self._held = held
        self._found: list[tuple[IdPair, Place]] = []

    def find(self) -> list[tuple[IdPair, Place]]:
        live, env = self._sides.live.body, self._sides.env.body
        if bare := bare_ids(live, env, self._subject):
            return [(IdPair(*bare, self._subject.collection), ("id",))]
        if live.kind == env.kind == "json":
            self._in_values(live.value, env.value, ())
        return self._found

    def _in_values(self, live: Json, env: Json, place: Place) -> None:
        if type(live) is dict and type(env) is dict:
            if not (keys := pair_keys(live, env)):
                self._in_members(live, env, place)
                return
            for ours, theirs in keys.items():
                self._found.append((IdPair(well_formed(ours), well_formed(theirs)), (*place, ours)))
                self._in_values(live[ours], env[theirs], (*place, ours))
        elif type(live) is list and type(env) is list and not are_scalars(live):
            pairs = by_natural_key(live, env, self._sides.skipped_members(place))
            if pairs is None and len(live) == len(env):
                pairs = in_step(len(live))
            for index, other in pairs or ():
                self._in_values(live[index], env[other], (*place, index))

    def _in_members(self, live: Json, env: Json, place: Place) -> None:
        subject = self._subject
        for name, value in live.items():
            if type(value) in CONTAINERS:
                self._in_values(value, env.get(name), (*place, name))
            elif is_identifier_field(name):
                ours, theirs = id_text(value), id_text(env.get(name))
                if ours and theirs:
                    is_own = name in subject.identity_fields and subject.hint.is_entity(place)
                    self._found.append((IdPair(ours, theirs, subject.collection if is_own else None), (*place, name)))
            elif _is_held_id(value, env.get(name), self._held):
                self._found.append((IdPair(well_formed(value), env[name], field=well_formed(name)), (*place, name)))


def _is_held_id(live: Json, env: Json, held: Container[str]) -> bool:
    if type(env) is not str or env not in held or type(live) is not str or not live:
        return False
    # Equal digits under a plain name are more often a count than an id, and would reserve that id.
    return live != env or not live.isdigit()
