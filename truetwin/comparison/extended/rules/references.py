"""When two integers are the same reference. Integers overlap between types, and with counts, so the type is all."""

from collections.abc import Sequence

from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.entities import Leaf
from truetwin.comparison.extended.reading.slots import RequestSlot
from truetwin.comparison.extended.rules.evidence import Evidence, Targets
from truetwin.comparison.extended.rules.knowledge import EQUAL, Agreement, Knowledge, accepted, is_small_number
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.jsonvalue import Json
from truetwin.values.names import noun_of


class References:
    def __init__(self, evidence: Evidence, known: Knowledge) -> None:
        self._evidence = evidence
        self._known = known

    def site_of(self, label: str, name: str) -> str:
        return f"{self._evidence.type_of(label)} {noun_of(name)}"

    def targets(self, label: str, name: str, in_list: bool, parent: Json = None) -> Targets:
        """What the surveys allow, narrowed by what the field has shown in this probe."""
        if stated := self._stated_beside(name, parent):
            return Targets(stated, True, True)
        site = self.site_of(label, name)
        if (shown := self._known.fact("refers", site)) and not words.holds_no_reference(name, in_list):
            return Targets(tuple(next(reversed(shown)).split("\n")), True, True)
        if self._known.fact("literal", site):
            return Targets()
        return self._evidence.targets(self._evidence.type_of(label), name, in_list)

    def sent_under(self, slot: RequestSlot) -> Targets:
        if slot.is_wrapped:
            return Targets(self.types_of_global_id(slot.name), True, True)
        if not slot.in_path:
            targets = self.targets(slot.noun, slot.name, not slot.is_counted)
            if targets.types or noun_of(slot.name) not in words.ENVELOPES or slot.is_counted:
                return targets
            # As in a bulk write's `items: [7, 8]`, where no type is called so.
            return Targets(self.targets(slot.noun, "id", True).types)
        named = self._evidence.types_named(slot.name)
        return Targets(tuple(kind for kind in named if kind not in self._evidence.numbered), True, True)

    def types_of_global_id(self, noun: str) -> tuple[str, ...]:
        return self._evidence.types_named(noun) or (noun,)

    def _stated_beside(self, name: str, parent: Json) -> tuple[str, ...]:
        """`target_id` beside `target_type`, which may hold another type in each entity."""
        if type(parent) is not dict or not words.names_an_id(name) or name[-2:].lower() != "id" or len(name) < 4:
            return ()
        kind = parent.get(f"{name[:-2]}type", parent.get(f"{name[:-2]}Type"))
        return self._evidence.types_named(kind) if type(kind) is str else ()

    def in_field(self, leaf: Leaf, live: str, env: str) -> Agreement | None:
        if live == leaf.holder.key and self._restates_the_key(leaf, live, env):
            return self.follows([self._evidence.type_of(leaf.holder.label)], live, env, "reference")
        targets = self.targets(leaf.holder.label, leaf.name, leaf.in_list, leaf.parent)
        if live == env and not targets.types:
            return EQUAL
        site = self.site_of(leaf.holder.label, leaf.name)
        if live == env:
            if found := self.follows(targets.types, live, env, "reference"):
                return found if targets.is_sure else EQUAL
            return None if targets.is_sure else Agreement((), (Lesson("literal", site),))
        if matching := [kind for kind in targets.types if self._known.expected(kind, live) == env]:
            narrows = len(matching) < len(targets.types) or not targets.is_sure
            lessons = [Lesson("refers", site, "\n".join(matching))] if narrows else []
            return accepted("reference", live, env, *lessons)
        if targets.is_named:
            return self.follows(targets.types, live, env, "reference") or self._by_numbering(leaf, targets, live, env)
        namesakes = [kind for kind in targets.types if self._evidence.namesake(kind, live) == env]
        return self.follows(namesakes, live, env, "reference")

    def _restates_the_key(self, leaf: Leaf, live: str, env: str) -> bool:
        """A serial number may also be counted apart from the key, and so stay as it is."""
        if words.restates_the_key(leaf.name):
            return True
        own_type = self._evidence.type_of(leaf.holder.label)
        return live != env and self._evidence.spells_the_key(own_type, leaf.name, leaf.live)

    def _by_numbering(self, leaf: Leaf, targets: Targets, live: str, env: str) -> Agreement | None:
        """A role may name a person whom no answer shows, if the two ids are as far apart as those of one who is shown."""
        if targets.is_sure or not words.names_a_person(leaf.name):
            return None
        numbered = [kind for kind in self._evidence.people if self._fits_the_numbering(kind, live, env)]
        return self.follows(numbered, live, env, "reference")

    def follows(self, types: Sequence[str], live: str, env: str, rule: str) -> Agreement | None:
        """Whether the two ids name one entity of one of these types."""
        known = self._known
        if any(known.expected(kind, live) == env for kind in types):
            return accepted(rule, live, env)
        unpaired = [kind for kind in types if known.expected(kind, live) is None]
        if live == env:
            free = [kind for kind in unpaired if not self._is_another_entity(kind, live)]
            if len(types) == len(free) == 1 and live in self._evidence.live.names[free[0]]:
                return Agreement((), (IdPair(live, env, free[0], guessed=True),))
            return EQUAL if free or not types else None
        if not is_small_number(env):
            return None
        if len(unpaired) < len(types) and not any(live in self._evidence.live.names[kind] for kind in unpaired):
            return None
        for kind in unpaired:
            if self._may_pair(kind, live, env):
                return accepted(rule, live, env, IdPair(live, env, kind, guessed=True))
        return None

    def _is_another_entity(self, type_name: str, both: str) -> bool:
        """Whether an id that is not paired yet names one entity in the live application, and another in the environment."""
        if both not in self._evidence.live.names[type_name]:
            return self._evidence.lies_among_shifted_keys(type_name, both)
        is_taken = both in self._known.pairs(type_name, both).backward
        return is_taken or (self._evidence.other_is_judged and self._evidence.has_other_namesake(type_name, both, both))

    def _may_pair(self, type_name: str, live: str, env: str) -> bool:
        """A reference may come before its entity, or name one that only the other recording shows."""
        evidence = self._evidence
        if env in self._known.pairs(type_name, live).backward:
            return False
        if not self._known.has_own_ids and evidence.has_other_namesake(type_name, live, env):
            return False
        is_shown, is_shown_there = live in evidence.live.names[type_name], env in evidence.other.names[type_name]
        if evidence.other_is_judged and is_shown and not is_shown_there:
            # If the reference is right, the entity's own key is wrong, and the step that shows that one differs.
            return self._fits_the_numbering(type_name, live, env)
        if evidence.other_is_judged and is_shown_there:
            return is_shown
        return is_shown or is_shown_there or self._fits_the_numbering(type_name, live, env)

    def _fits_the_numbering(self, type_name: str, live: str, env: str) -> bool:
        """Whether two ids that no answer shows are as far apart as two of the type that are shown."""
        offset = int(env) - int(live) if is_small_number(env) else None
        return offset in self._known.offsets[type_name] or offset in self._evidence.offsets(type_name)
