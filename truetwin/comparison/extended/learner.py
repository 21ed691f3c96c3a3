"""Learning from one pair of answers: first from what was sent, then from the entities' own keys, then from the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from truetwin.comparison.extended.reading import shapes, words
from truetwin.comparison.extended.reading.entities import Leaf, ValueHolder
from truetwin.comparison.extended.reading.envelopes import is_deletion, succeeded
from truetwin.comparison.extended.reading.slots import SentPair
from truetwin.comparison.extended.rules.knowledge import ANY_TYPE, EQUAL, Agreement, is_small_number
from truetwin.comparison.extended.rules.step import StepRules
from truetwin.comparison.extended.translation import Carried
from truetwin.comparison.pairing import pair_equal, pair_keys, with_leftovers
from truetwin.comparison.ruleset import StepLessons
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.clocks import SECOND, Clock, is_padded
from truetwin.values.jsonvalue import Json, fingerprints, is_scalar, kind_of, well_formed
from truetwin.values.moments import moment_of
from truetwin.values.names import noun_of
from truetwin.values.pointers import Place
from truetwin.values.secrets import is_redacted


@dataclass
class MapperNotes:
    """What lasts for a probe, and only the id mapper needs, so that it is not logged. Ids stand with their types."""

    carried: Carried = field(default_factory=Carried)
    deleted: set[tuple[str, str]] = field(default_factory=set)
    untranslated: set[tuple[str, str]] = field(default_factory=set)
    """Ids that a request named before any answer had paired them."""


class StepLearner:
    def __init__(self, rules: StepRules, notes: MapperNotes) -> None:
        self._rules = rules
        self._sides = rules.sides
        self._known = rules.known
        self._carried = notes.carried
        self._deleted = notes.deleted
        self._untranslated = notes.untranslated
        self._lessons: list[IdPair | Lesson] = []
        self._conflicts = 0

    def learn(self, headers: tuple[str, ...]) -> StepLessons:
        """`headers` are the ones that are compared."""
        rules, live, env = self._rules, self._sides.live, self._sides.env
        if rules.succeeded and succeeded(self._sides.env_request, env):
            for sent in rules.asked.values:
                self._from_request(sent)
        leaves: list[Leaf] = []
        if live.body.kind == env.body.kind and live.body.kind in ("json", "text"):
            leaves = list(self._leaves(live.body.content, env.body.content, (), rules.call, None))
        self._from_clocks(leaves)
        for leaf in leaves:
            self._from_value(leaf)
        theirs = dict(env.headers)
        for name, value in live.headers:
            if name in theirs and name != "date":
                leaf = Leaf(value, theirs[name], (name,), name, rules.call)
                self._carried.note(leaf)
                if name == "location" or name in headers:
                    self._take(rules.explain(leaf))
        self._note_deletions()
        return StepLessons(tuple(self._lessons), self._conflicts)

    def _note(self, lesson: IdPair | Lesson) -> None:
        if self._known.take(lesson, self._sides.ordinal):
            self._lessons.append(lesson)

    def _take(self, agreement: Agreement | None) -> None:
        for lesson in (agreement or EQUAL).lessons:
            self._note(lesson)

    def _from_request(self, sent: SentPair) -> None:
        slot, live, env = sent
        if (ours := moment_of(live)) and (theirs := moment_of(env)):
            if not self._carried.has(live):
                self._from_sent_clock(slot.name, ours, theirs)
        elif is_small_number(live):
            self._from_sent_number(sent)
        elif live not in self._known.strings.forward and not self._carried.has(live):
            is_chosen = live != env or shapes.is_random(live) or slot.name == "id"
            is_alike = live == env or shapes.are_keys_alike(live, env)
            if is_chosen and is_alike and " " not in live and not words.names_a_cursor(slot.name):
                self._note(Lesson("sent", live, env))

    def _from_sent_clock(self, name: str, live: Clock, env: Clock) -> None:
        second = live.instant // SECOND
        for about in (name, ""):
            self._note(Lesson("sent-clock", f"{about} {second}", str(env.instant // SECOND)))
        if live.instant != env.instant and second == env.instant // SECOND:
            self._note(Lesson("sent-clock", f"{name} {second}", str(env.instant)))

    def _from_sent_number(self, sent: SentPair) -> None:
        """What a request named must come back, so its ids pair before the answer is read."""
        slot, live, env = sent
        references = self._rules.references
        targets = references.sent_under(slot)
        if targets.is_sure and len(targets.types) == 1:
            if live == env and self._known.expected(targets.types[0], live) is None:
                self._untranslated.add((targets.types[0], live))
            self._note(IdPair(live, env, targets.types[0], guessed=True))
        if live == env or slot.in_path or words.holds_no_reference(slot.name, not slot.is_counted):
            return
        if words.names_an_id(slot.name):
            self._note(Lesson("sent", f"{noun_of(slot.name)} {live}", env))
        if not targets.is_sure and (types := self._known.types_with(live, env)):
            # Two clients that mean the same entity send a known pair, which shows what the name holds.
            self._note(Lesson("refers", references.site_of(slot.noun, slot.name), "\n".join(types)))

    def _leaves(self, live: Json, env: Json, place: Place, holder: ValueHolder, parent: Json) -> Iterator[Leaf]:
        """The values side by side. Keys are learned on the way, since they decide which items and members pair."""
        if kind_of(live) != kind_of(env) or self._sides.skips(place) or is_redacted(live):
            return
        if is_scalar(live) or moment_of(live):
            if live is not None and type(live) is not bool:
                yield Leaf(live, env, place, holder.name_at(place, parent), holder, parent)
        elif type(live) is dict:
            yield from self._in_objects(live, env, place, holder)
        else:
            found = self._rules.pair_items(live, env, place, holder)
            for ours, theirs in found.pairs:
                if ours not in found.doubtful:
                    yield from self._leaves(live[ours], env[theirs], (*place, ours), holder, parent)

    def _in_objects(
        self, live: dict[str, Json], env: dict[str, Json], place: Place, outer: ValueHolder
    ) -> Iterator[Leaf]:
        holder = self._rules.holder_of(live, env, place, outer)
        if holder is not outer and holder.key_field:
            name = holder.key_field
            self._from_key(Leaf(live[name], env.get(name), (*place, name), name, holder, live))
        if live.keys() != env.keys() or all(map(is_small_number, live)):
            self._from_member_keys(live, env, place, holder)
        renamed = self._rules.pair_members(live, env, place, holder)
        for name, value in live.items():
            if (key := renamed.get(name, name)) in env:
                yield from self._leaves(value, env[key], (*place, name), holder, live)

    def _from_key(self, leaf: Leaf) -> None:
        if is_scalar(leaf.env) and (found := self._rules.explain(leaf)) and found.lessons:
            own, *others = found.lessons
            assert isinstance(own, IdPair)
            self._pair_key(own)
            self._take(Agreement((), tuple(others)))

    def _pair_key(self, pair: IdPair) -> None:
        """A key overrules a guess, and the pair of an entity that was deleted, since its id may be given out again."""
        type_name = pair.scope or ANY_TYPE
        pairs = self._known.pairs(type_name, pair.live)
        evidence = self._rules.evidence
        if not evidence.other_is_judged and evidence.namesake(type_name, pair.live) not in (None, pair.env):
            self._note(Lesson("own-ids", ""))
        if not pairs.contradicts(pair.live, pair.env):
            self._note(pair)
            return
        rivals = {live for live in (pair.live, pairs.backward.get(pair.env)) if live in pairs.forward}
        gone = {
            live for live in rivals if (type_name, live) in self._deleted and self._sides.live_request.method == "POST"
        }
        guesses = {live: self._known.guessed_at(type_name, live) for live in rivals - gone if live}
        self._conflicts += bool(guesses)
        if any(at in (None, self._sides.ordinal) for at in guesses.values()):
            return
        if any((type_name, live) not in self._untranslated for live in guesses):
            # An earlier answer was let pass on this guess, so this one must show the difference.
            self._note(Lesson("overruled", f"{self._sides.ordinal} {pair.live}"))
        self._deleted.difference_update((type_name, live) for live in gone)
        self._note(replace(pair, replaces=True))

    def _from_member_keys(self, live: dict[str, Json], env: dict[str, Json], place: Place, holder: ValueHolder) -> None:
        """Keys that are ids pair by their entries, and new minted ones by equal entries or else by their order."""
        rules = self._rules
        if not live:
            return
        type_name = next(iter(rules.types_of_keys(live, place, holder)), holder.name_at(place, None))
        for ours, theirs in pair_keys(live, env).items():
            if ours == theirs or shapes.are_keys_alike(ours, theirs):
                self._pair_key(IdPair(well_formed(ours), well_formed(theirs), type_name))
        known = self._known.strings
        new = [key for key in live if key not in env and key not in known.forward]
        unclaimed = [key for key in env if key not in live and key not in known.backward]
        if len(new) != len(unclaimed):
            return
        equal = pair_equal(fingerprints([live[key] for key in new]), fingerprints([env[key] for key in unclaimed]))
        for first, second in with_leftovers(equal, new, unclaimed).pairs:
            if not is_small_number(new[first]):
                self._take(rules.explain(Leaf(new[first], unclaimed[second], (*place, new[first]), "", holder)))

    def _from_clocks(self, leaves: list[Leaf]) -> None:
        times = []
        for leaf in leaves:
            if live := moment_of(leaf.live):
                if live.separator:
                    self._note(Lesson("clock-width", leaf.name, "padded" if is_padded(live) else str(live.digits)))
                if (env := moment_of(leaf.env)) and not self._rules.clocks.sent_for(leaf.name, live):
                    times.append(self._rules.clocks.lesson_of_now(live, env))
        if shown := list(filter(None, times)):
            self._note(min(shown, key=lambda lesson: int(lesson.value)))

    def _from_value(self, leaf: Leaf) -> None:
        self._carried.note(leaf)
        if leaf.is_key or self._rules.clocks_at(leaf):
            return
        self._take(self._rules.explain(leaf))

    def _note_deletions(self) -> None:
        if self._rules.succeeded and is_deletion(self._sides.live_request):
            for slot, live, _ in self._rules.asked.values:
                self._deleted.update((kind, live) for kind in self._rules.references.sent_under(slot).types)
