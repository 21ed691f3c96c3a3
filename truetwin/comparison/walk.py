"""The walk over two JSON values. A rule set decides how members and items pair, and which scalars agree."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from truetwin.comparison.findings import Findings
from truetwin.comparison.generated import Renaming, is_coherent
from truetwin.comparison.noise import Declared, Patterns
from truetwin.comparison.pairing import Pairing, in_step, pair_equal, with_leftovers
from truetwin.comparison.subject import Subject
from truetwin.messages.base import Frozen
from truetwin.messages.http import Exchange, Request, Response
from truetwin.values.jsonvalue import CONTAINERS, Json, fingerprints, kind_of, same
from truetwin.values.pointers import ABSENT, Place, last_name, value_at
from truetwin.values.secrets import is_redacted, may_hold_a_mark


class Scene(Frozen, frozen=True):
    """One call, as each side was asked it and answered it."""

    exchange: Exchange
    subject: Subject
    env_request: Request
    live: Response
    env: Response
    ignored: Patterns
    unordered: Patterns
    declared: Declared
    env_started: int | None
    """When the environment was asked, if it is a recording."""
    removed_names: tuple[str, ...] = ()

    @property
    def ordinal(self) -> int:
        return self.exchange.ordinal

    @property
    def live_request(self) -> Request:
        return self.exchange.request

    def skips(self, place: Place) -> bool:
        return bool(self.ignored and self.ignored.matching(place))

    def skipped_members(self, place: Place) -> Callable[[str], bool] | None:
        """Tells the ignored members of the items of the list at this place. None if nothing is ignored."""
        return (lambda name: self.skips((*place, 0, name))) if self.ignored else None


class Walk(ABC):
    def __init__(self, findings: Findings, scene: Scene) -> None:
        self.findings = findings
        self.scene = scene
        self._has_ignored = bool(scene.ignored)
        self._has_generated = bool(scene.subject.hint.generated)
        self._renaming = Renaming() if self._has_generated else None
        has_marks = scene.removed_names or may_hold_a_mark(scene.live.body.text)
        self._is_plain = not (self._has_ignored or self._has_generated or scene.unordered or has_marks)
        """Whether only the rule set can have anything to say about two scalars."""

    @abstractmethod
    def compare_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        """For two plain objects with the same names. It may pass over a member that would find and teach nothing."""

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
        if self._has_ignored and self._is_ignored(live, env, place):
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
        elif not (self._has_generated and self._is_composed(live, env, place)):
            self.compare_scalars(live, env, place)

    def _was_removed_from_capture(self, live: Json, env: Json, place: Place) -> bool:
        return is_redacted(env) and type(live) in (str, int, float) and last_name(place) in self.scene.removed_names

    def _is_ignored(self, live: Json, env: Json, place: Place) -> bool:
        """A noisy value must still be there, and keep its type."""
        rules = self.scene.ignored.matching(place)
        self.findings.matched("ignore", rules)
        if rules and kind_of(live) != kind_of(env):
            self.findings.differ("value", place, live, env)
        elif rules and not same(live, env):
            self.findings.accept(f"ignore {rules[0]}", place, live, env)
        return bool(rules)

    def _is_composed(self, live: Json, env: Json, place: Place) -> bool:
        """Each side must spell its own fields, which are compared in their own places."""
        made, entity = self.scene.subject.generated_at(place) or (None, ())
        if made is None or made.kind != "composed":
            return False
        if not all(is_coherent(made, value_at(side.body.value, entity)) for side in (self.scene.live, self.scene.env)):
            self.findings.differ("value", place, live, env)
        elif live != env:
            self.findings.accept("generated", place, live, env)
        return True

    def is_generated(self, live: Json, env: Json, place: Place) -> bool:
        if self._renaming is None:
            return False
        found = self.scene.subject.generated_at(place)
        return found is not None and self._renaming.accepts(found[0], live, env)

    def compare_objects(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        renamed = self.pair_members(live, env, place)
        if not renamed and self._is_plain and live.keys() == env.keys():
            self.compare_members(live, env, place)
            return
        taken = set(renamed.values())
        seen = set()
        for name, value in live.items():
            key = renamed.get(name, name)
            other = ABSENT if name in taken and name not in renamed else env.get(key, ABSENT)
            if other is ABSENT:
                self.findings.differ("missing-field", (*place, name), live=value)
                continue
            seen.add(key)
            if key == name:
                self.compare(value, other, (*place, name))
                continue
            self.findings.moves[len(place)] = key
            self.findings.accept("id-key", (*place, name), name, key, self.learned_at(name, key))
            self.compare(value, other, (*place, name))
            del self.findings.moves[len(place)]
        if len(seen) < len(env):
            for key, other in env.items():
                if key not in seen:
                    self.findings.differ("extra-field", (*place, key), env=other)

    def _compare_arrays(self, live: list[Json], env: list[Json], place: Place) -> None:
        if self._is_plain and not live and not env:
            return
        pairing = self.pair_items(live, env, place)
        rules = self.scene.unordered and self.scene.unordered.matching(place)
        if rules:
            self.findings.matched("unordered", rules)
            pairing = _in_no_order(pairing, live, env)
        pairs = pairing.pairs
        if not len(pairs) == len(live) == len(env):
            self.findings.unpaired(place, len(live), len(env), pairs)
        if pairing.reordered and rules:
            self.findings.accept(f"unordered {rules[0]}", place)
        elif pairing.reordered:
            self.findings.remark("order", place)
        for ours, theirs in pairs:
            if ours == theirs:
                self.compare(live[ours], env[ours], place + (ours,))
            else:
                self.findings.moves[len(place)] = theirs
                self.compare(live[ours], env[theirs], place + (ours,))
                del self.findings.moves[len(place)]


def _in_no_order(pairing: Pairing, live: list[Json], env: list[Json]) -> Pairing:
    """Where the rules paired every item by its position, equal items go together instead."""
    pairs = pairing.pairs
    if pairing.reordered or pairs != in_step(min(len(live), len(env))) or same(live, env):
        return pairing
    return with_leftovers(pair_equal(fingerprints(live), fingerprints(env)), live, env)
