"""What a rule set is: a walk over two JSON values, and the memory of one probe that the walk consults."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

from truetwin.comparison.context import Sides
from truetwin.comparison.findings import Findings
from truetwin.comparison.pairing import Pairing, in_step, pair_equal, with_leftovers
from truetwin.messages.base import Frozen
from truetwin.messages.http import Request
from truetwin.messages.steps import Answered, Matched
from truetwin.messages.verdicts import Difference, IdPair, Lesson
from truetwin.values.jsonvalue import CONTAINERS, Json, fingerprints, kind_of, same
from truetwin.values.pointers import ABSENT, Place, last_name
from truetwin.values.secrets import is_redacted


class Walk(ABC):
    """A rule set decides how members and items pair, and which scalars agree."""

    def __init__(self, findings: Findings, sides: Sides) -> None:
        self.findings = findings
        self.sides = sides

    @abstractmethod
    def pair_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> Mapping[str, str]:
        """The environment's key for each live key that is a renamed id."""

    @abstractmethod
    def pair_items(self, live: list[Json], env: list[Json], place: Place) -> Pairing: ...

    @abstractmethod
    def compare_scalars(self, live: Json, env: Json, place: Place) -> None: ...

    @abstractmethod
    def learned_at(self, live: str, env: str) -> int | None:
        """The ordinal of the record that taught this pair of ids."""

    def compare(self, live: Json, env: Json, place: Place = ()) -> None:
        if self.sides.ignored and self._is_ignored(live, env, place):
            return
        ours, theirs = type(live), type(env)
        if ours is dict and theirs is dict:
            self.compare_objects(live, env, place)
        elif ours is list and theirs is list:
            self._compare_arrays(live, env, place)
        elif is_redacted(live) or self._was_removed_from_capture(live, env, place):
            self.findings.accept("redacted", place)
        elif ours in CONTAINERS or theirs in CONTAINERS:
            self.findings.differ("value", place, live, env)
        else:
            self.compare_scalars(live, env, place)

    def _was_removed_from_capture(self, live: Json, env: Json, place: Place) -> bool:
        return is_redacted(env) and type(live) in (str, int, float) and last_name(place) in self.sides.removed_names

    def _is_ignored(self, live: Json, env: Json, place: Place) -> bool:
        """A noisy value must still be there, and keep its type."""
        rules = self.sides.ignored.matching(place)
        self.findings.matched("ignore", rules)
        if rules and kind_of(live) != kind_of(env):
            self.findings.differ("value", place, live, env)
        elif rules and not same(live, env):
            self.findings.accept(f"ignore {rules[0]}", place, live, env)
        return bool(rules)

    def compare_objects(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        renamed = self.pair_members(live, env, place)
        taken = set(renamed.values())
        seen = set()
        for name, value in live.items():
            key = renamed.get(name, name)
            other = ABSENT if name in taken and name not in renamed else env.get(key, ABSENT)
            if other is ABSENT:
                self.findings.differ("missing-field", (*place, name), live=value)
                continue
            seen.add(key)
            if key != name:
                self.findings.moves[len(place)] = key
                self.findings.accept("id-key", (*place, name), name, key, self.learned_at(name, key))
            self.compare(value, other, (*place, name))
            self.findings.moves.pop(len(place), None)
        for key, other in env.items():
            if key not in seen:
                self.findings.differ("extra-field", (*place, key), env=other)

    def _compare_arrays(self, live: list[Json], env: list[Json], place: Place) -> None:
        pairing = self.pair_items(live, env, place)
        rules = self.sides.unordered.matching(place)
        if rules:
            self.findings.matched("unordered", rules)
            pairing = _in_no_order(pairing, live, env)
        pairs = pairing.pairs
        if not len(pairs) == len(live) == len(env):
            self.findings.unpaired(place, live, env, pairs)
        if pairing.reordered and rules:
            self.findings.accept(f"unordered {rules[0]}", place)
        elif pairing.reordered:
            self.findings.remark("order", place)
        for ours, theirs in pairs:
            if ours != theirs:
                self.findings.moves[len(place)] = theirs
            self.compare(live[ours], env[theirs], (*place, ours))
            self.findings.moves.pop(len(place), None)


def _in_no_order(pairing: Pairing, live: list[Json], env: list[Json]) -> Pairing:
    """Where the rules paired every item by its position, equal items go together instead."""
    pairs = pairing.pairs
    if pairing.reordered or pairs != in_step(min(len(live), len(env))) or same(live, env):
        return pairing
    return with_leftovers(pair_equal(fingerprints(live), fingerprints(env)), live, env)


class StepLessons(Frozen, frozen=True):
    lessons: tuple[IdPair | Lesson, ...] = ()
    """What changed the memory, in order."""
    conflicts: int = 0
    mismatches: tuple[Difference, ...] = ()
    """In a diff: where the two requests name different entities. Such a step teaches nothing."""


class Memory(ABC):
    """The id mapper learns into one, and the differ keeps another in step from the events."""

    compares_large_bodies = False

    @abstractmethod
    def __len__(self) -> int:
        """How many ids are mapped to other ones."""

    @abstractmethod
    def translate(self, step: Matched) -> Request | None:
        """The request with the environment's ids, or None if that changes nothing."""

    @abstractmethod
    def knows(self, collection: str, value: str) -> bool:
        """Whether a path value has been paired."""

    def has_the_same_errors(self, sides: Sides) -> bool:
        """False if one side reports an error, and the other a success. The status is compared apart from this."""
        return True

    @abstractmethod
    def learn(self, step: Answered, sides: Sides, teaches: bool) -> StepLessons:
        """Unless the answer `teaches`, only the two requests are compared."""

    @abstractmethod
    def recall(self, lessons: Iterable[IdPair | Lesson], ordinal: int) -> None:
        """Take in what `learn` returned elsewhere."""

    @abstractmethod
    def walk(self, findings: Findings, sides: Sides) -> Walk: ...
