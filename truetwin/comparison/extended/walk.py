"""Judging two JSON values under the extended rules, once the learner has read them."""

from collections.abc import Hashable, Mapping

from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.entities import Leaf, own_name
from truetwin.comparison.extended.rules.clocks import JITTER, ClockHistory
from truetwin.comparison.extended.rules.durations import are_durations
from truetwin.comparison.extended.rules.knowledge import Agreement
from truetwin.comparison.extended.rules.step import StepRules
from truetwin.comparison.extended.survey import noise_place
from truetwin.comparison.findings import Findings
from truetwin.comparison.pairing import Pairing
from truetwin.comparison.ruleset import Walk
from truetwin.messages.verdicts import IdPair
from truetwin.values.clocks import SECOND, Clock, mail_clock
from truetwin.values.jsonvalue import Json, is_scalar, kind_of, same
from truetwin.values.moments import is_clock_part, moment_of
from truetwin.values.pointers import Place
from truetwin.values.secrets import masked_part


class ExtendedWalk(Walk):
    def __init__(self, findings: Findings, rules: StepRules, history: ClockHistory) -> None:
        super().__init__(findings, rules.sides)
        self._rules = rules
        self._known = rules.known
        self._history = history
        self._holder = rules.call
        self._parent: Json = None

    def learned_at(self, live: str, env: str) -> int | None:
        return self._known.learned_at.get((live, env))

    def compare(self, live: Json, env: Json, place: Place = ()) -> None:
        if not is_scalar(live) and type(live) is type(env) and not self.sides.skips(place):
            ours, theirs = moment_of(live), moment_of(env)
            if ours and theirs and _frame_of(live) == _frame_of(env):
                leaf = self._leaf(live, env, place)
                if not self._agree_as_clocks(leaf, ours, theirs):
                    self.findings.differ("value", place, live, env)
                return
        super().compare(live, env, place)

    def compare_objects(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> None:
        outer = self._holder, self._parent
        self._holder, self._parent = self._rules.holder_of(live, env, place, self._holder), live
        super().compare_objects(live, env, place)
        self._holder, self._parent = outer

    def pair_members(self, live: dict[str, Json], env: dict[str, Json], place: Place) -> Mapping[str, str]:
        return self._rules.pair_members(live, env, place, self._holder)

    def pair_items(self, live: list[Json], env: list[Json], place: Place) -> Pairing:
        return self._rules.pair_items(live, env, place, self._holder)

    def _leaf(self, live: Json, env: Json, place: Place) -> Leaf:
        return Leaf(live, env, place, self._holder.name_at(place, self._parent), self._holder, self._parent)

    def compare_scalars(self, live: Json, env: Json, place: Place) -> None:
        leaf = self._leaf(live, env, place)
        if kind_of(live) != kind_of(env):
            self.findings.differ("clock-format" if moment_of(live) and moment_of(env) else "value", place, live, env)
            return
        if declared := self._rules.user_rule_at(place):
            self.findings.matched(declared.kind, [declared.text])
        if clocks := self._rules.clocks_at(leaf):
            if self._agree_as_clocks(leaf, *clocks):
                return
        elif (agreement := self._rules.explain(leaf)) and self._stands(leaf, agreement):
            self._accept(leaf, agreement)
            return
        if live == env or declared or not self._is_accepted_as_noise(leaf):
            self.findings.differ("value", place, live, env)

    def _stands(self, leaf: Leaf, agreement: Agreement) -> bool:
        """Whether the learner kept the pairs that the agreement rests on. It keeps none from a doubtful answer."""
        if leaf.is_key and self._known.fact("overruled", f"{self.sides.ordinal} {leaf.holder.key}"):
            return False
        for pair in agreement.lessons:
            if isinstance(pair, IdPair):
                pairs = self._known.pairs(pair.scope or "", pair.live)
                is_kept = pairs.forward.get(pair.live) == pair.env
                if not is_kept and (pair.live != pair.env or pairs.contradicts(pair.live, pair.env)):
                    return False
        return True

    def _accept(self, leaf: Leaf, agreement: Agreement) -> None:
        for rule, ours, theirs in agreement.reasons:
            shown = leaf.live, leaf.env
            if type(leaf.live) is str:
                shown = masked_part(ours, leaf.live), masked_part(theirs, leaf.env)
            self.findings.accept(rule, leaf.place, *shown, self.learned_at(ours, theirs))

    def _agree_as_clocks(self, leaf: Leaf, live: Clock, env: Clock) -> bool:
        """Whether the two are done with: accepted, or reported for their spelling."""
        clocks, name = self._rules.clocks, leaf.name
        declared = self._rules.user_rule_at(leaf.place)
        if same(leaf.live, leaf.env):
            sent = self._known.fact("sent-clock", f"{name} {live.instant // SECOND}")
            is_right = not sent or str(live.instant // SECOND) in sent
            return is_right and self._keeps_step(leaf, live, env)
        verdict = clocks.by_spelling(name, live, env, True) if declared else clocks.verdict(name, live, env)
        if verdict == "clock-format":
            self.findings.differ(verdict, leaf.place, leaf.live, leaf.env)
        elif (
            verdict != "value"
            and not self._is_stamped_after_its_answer(leaf, live, env)
            and self._keeps_step(leaf, live, env)
        ):
            self.findings.accept(f"clock {declared.text}" if declared else verdict, leaf.place, leaf.live, leaf.env)
        else:
            return False
        return True

    def _is_stamped_after_its_answer(self, leaf: Leaf, live: Clock, env: Clock) -> bool:
        """A recorded `Date` is by the server's own clock, so it bounds a stamp closer than the recorder's time does."""
        if not self._rules.evidence.other_is_judged or not words.names_bookkeeping(leaf.name):
            return False
        ours, theirs = (
            mail_clock(dict(answer.headers).get("date", "")) for answer in (self.sides.live, self.sides.env)
        )
        if ours is None or theirs is None:
            return False
        instant_of = self._rules.clocks.instant_of
        return instant_of(live) < ours.instant + SECOND and instant_of(env) > theirs.instant + SECOND + JITTER

    def _keeps_step(self, leaf: Leaf, live: Clock, env: Clock) -> bool:
        clock = self._identity_of(leaf)
        return clock is None or self._history.keep_step(clock, live, env, self._rules.clocks)

    def _identity_of(self, leaf: Leaf) -> Hashable:
        """What makes this the same clock in a later answer: its entity's key or name, or else the call."""
        holder = leaf.holder
        below = leaf.place[len(holder.place) :]
        if holder.key_field and all(type(token) is str for token in below):
            return self._rules.evidence.type_of(holder.label), holder.key, below
        if type(leaf.parent) is dict and not holder.key_field and not leaf.in_list and (name := own_name(leaf.parent)):
            return holder.label, name, leaf.name
        request = self.sides.live_request
        is_a_document = request.method != "POST" and int not in map(type, leaf.place)
        return (request.target, below) if is_a_document else None

    def _is_accepted_as_noise(self, leaf: Leaf) -> bool:
        evidence, sides = self._rules.evidence, self.sides
        if leaf.is_key or self._rules.references.targets(leaf.holder.label, leaf.name, leaf.in_list).is_sure:
            return False
        if evidence.noise and noise_place(sides.live_request, leaf.place, leaf.live) in evidence.noise:
            rule = "noise"
        elif are_durations(leaf, sides, self._rules.clocks, leaf.name in evidence.durations):
            rule = "duration"
        else:
            return False
        self.findings.accept(rule, leaf.place, leaf.live, leaf.env)
        return True


def _frame_of(clock: Json) -> Json:
    """A clock in parts, with each part's type in place of its value."""
    if type(clock) is list:
        return None
    return {name: kind_of(part) if is_clock_part(name) else part for name, part in clock.items()}
