"""The extended rules for one step. They change nothing: the learner takes their lessons, and the walk their verdicts."""

import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Literal, NamedTuple

from truetwin.comparison.context import Sides
from truetwin.comparison.extended.reading import shapes, words
from truetwin.comparison.extended.reading.entities import (
    CALL_ID,
    Leaf,
    ValueHolder,
    answer_to,
    call_holder,
    global_id_at,
    holder_of,
    leaves_in,
)
from truetwin.comparison.extended.reading.envelopes import envelopes_of, is_read, succeeded
from truetwin.comparison.extended.reading.shapes import GlobalId, global_id_of
from truetwin.comparison.extended.reading.slots import SentValues
from truetwin.comparison.extended.rules.clocks import ClockRules
from truetwin.comparison.extended.rules.evidence import Evidence
from truetwin.comparison.extended.rules.items import pair_in_place, pair_objects
from truetwin.comparison.extended.rules.knowledge import (
    ANY_TYPE,
    EQUAL,
    Agreement,
    Knowledge,
    accepted,
    is_small_number,
)
from truetwin.comparison.extended.rules.references import References
from truetwin.comparison.extended.rules.strings import StringRules, tokens_of, with_known_ids
from truetwin.comparison.findings import request_difference
from truetwin.comparison.pairing import Pairing, by_position, pair_keys, with_leftovers
from truetwin.messages.verdicts import Difference, IdPair
from truetwin.values.clocks import Clock
from truetwin.values.jsonvalue import Json, are_scalars, fingerprint, same
from truetwin.values.moments import moment_of
from truetwin.values.names import id_text, noun_of
from truetwin.values.pointers import ABSENT, Place, last_name

MIN_VERSION_DIGITS = 3
"""A shorter version counts its entity's own changes, and is data. A longer one is drawn from the whole server's."""
MAX_SEARCHED_KEYS = 50
"""A key that holds an id among other text is tried against each of the other side's, which takes quadratic time."""
_OFFSET = re.compile(r'(?:^|["&])(?:arrayconnection|offset|skip|page|natural)"?[:=,] ?(\d+)')
_NUMBER_LIST = re.compile(r"\d+(?:, ?\d+)+")


class UserRule(NamedTuple):
    """What the configuration says that a place holds."""

    kind: Literal["id", "clock", "literal"]
    text: str
    type_name: str = ""


class StepRules:
    def __init__(self, sides: Sides, evidence: Evidence, known: Knowledge, clocks: ClockRules) -> None:
        self.sides = sides
        self.evidence = evidence
        self.known = known
        self.clocks = clocks
        self.call = call_holder(sides.live_request, sides.live.body.value)
        self.asked = SentValues(sides.live_request, sides.env_request, self.call)
        self.succeeded = succeeded(sides.live_request, sides.live)
        self.references = References(evidence, known)
        self._strings = StringRules(evidence, known, clocks, self.asked, self.succeeded)

    def holder_of(self, live: dict[str, Json], env: Json, place: Place, outer: ValueHolder) -> ValueHolder:
        return holder_of(live, env, place, outer, self.succeeded)

    def user_rule_at(self, place: Place) -> UserRule | None:
        declared = self.sides.declared
        if not any(declared):
            return None
        for text in declared.literals.matching(place):
            return UserRule("literal", text)
        for text in declared.clocks.matching(place):
            return UserRule("clock", text)
        for text, pattern, type_name in declared.ids:
            if pattern.matches(place):
                return UserRule("id", text, self.evidence.type_called(type_name))
        return None

    def clocks_at(self, leaf: Leaf) -> tuple[Clock, Clock] | None:
        """The two values as clocks, if they are judged as such. A long number may be an id, and only look like one."""
        if not (live := moment_of(leaf.live)) or not (env := moment_of(leaf.env)):
            return None
        if declared := self.user_rule_at(leaf.place):
            return (live, env) if declared.kind == "clock" else None
        is_id = leaf.is_key or words.names_an_id(leaf.name) or id_text(leaf.live) in self.known.strings.forward
        return None if is_id else (live, env)

    def explain(self, leaf: Leaf) -> Agreement | None:
        """For two numbers or two strings that are not judged as clocks. None if they differ."""
        live, env = id_text(leaf.live), id_text(leaf.env)
        if not live or not env:
            return EQUAL if leaf.live == leaf.env else None
        if declared := self.user_rule_at(leaf.place):
            rule = f"{declared.kind} {declared.text}"
            if declared.kind == "id":
                return accepted(rule, live, env, IdPair(live, env, declared.type_name))
            is_clock = declared.kind == "clock" and shapes.differ_only_in_numbers(live, env)
            return accepted(rule, live, env) if is_clock or live == env else None
        if leaf.name == CALL_ID and (sent := self._call_id_for(leaf.live)) is not ABSENT:
            return accepted("reference", live, env) if same(leaf.env, sent) else None
        if wrapped := global_id_at(leaf):
            return self._as_global_ids(leaf, wrapped, live, env)
        if leaf.is_key:
            return self._as_keys(leaf, live, env)
        if is_small_number(live) and type(leaf.live) is not float:
            return self._as_numbers(leaf, live, env)
        if _NUMBER_LIST.fullmatch(live) and words.names_an_id(leaf.name):
            return self._as_number_lists(leaf, live, env)
        if type(leaf.live) is str or live.isdigit():
            found = self._strings.explain(leaf, live, env)
            return None if words.names_a_cursor(leaf.name) and self._is_a_wrong_cursor(live, env) else found
        return EQUAL if leaf.live == leaf.env else None

    def _call_id_for(self, live: Json) -> Json:
        """The id that the other client gave to the JSON-RPC call with this one."""
        calls = zip(envelopes_of(self.sides.live_request), envelopes_of(self.sides.env_request), strict=False)
        return next((theirs.call_id for ours, theirs in calls if same(ours.call_id, live)), ABSENT)

    def _as_global_ids(self, leaf: Leaf, ours: GlobalId, live: str, env: str) -> Agreement | None:
        """Both name one type, and the keys inside are judged as they would be alone."""
        theirs = global_id_of(env)
        if theirs is None or not ours.is_built_like(theirs) or (ours.key == theirs.key and live != env):
            return None
        if leaf.is_key:
            inner = self._as_keys(leaf, ours.key, theirs.key)
        elif not is_small_number(ours.key):
            inner = self._strings.explain(leaf, ours.key, theirs.key)
        elif ours.key == leaf.holder.key and words.restates_the_key(leaf.name):
            inner = self.references.in_field(leaf, ours.key, theirs.key)
        else:
            types = self.references.types_of_global_id(ours.noun)
            inner = self.references.follows(types, ours.key, theirs.key, "reference")
        return inner and accepted("id" if leaf.is_key else "reference", live, env, *inner.lessons, IdPair(live, env))

    def _is_a_wrong_cursor(self, live: str, env: str) -> bool:
        """An environment may spell its own. One that is spelled as the live one must hold the same offset or entity."""
        if live == env:
            wrapped = global_id_of(live)
            return wrapped is not None and any(
                self.known.is_renamed(kind, wrapped.key) for kind in self.evidence.types_named(wrapped.noun)
            )
        ours, theirs = (shapes.decoded_text(side) or "" for side in (live, env))
        tokens, others = tokens_of(ours), tokens_of(theirs)
        if len(tokens) != len(others):
            return False
        changed = [(token, other) for token, other in zip(tokens, others, strict=True) if token != other]
        if any(token.isalpha() or other.isalpha() for token, other in changed):
            return False
        are_other_offsets = _OFFSET.findall(ours) != _OFFSET.findall(theirs)
        return are_other_offsets or any(self._is_another_entitys_key(token, other) for token, other in changed)

    def _is_another_entitys_key(self, live: str, env: str) -> bool:
        """Whether the live value is the key of an entity in this answer, and the environment's is not its pair."""
        if self.known.types_with(live, env):
            return False
        holders = (leaf.holder for leaf in leaves_in(self.sides.live.body.value, self.call, self.succeeded))
        return any(holder.key == live for holder in holders)

    def request_differences(self) -> Iterator[Difference]:
        """In a diff: where the two requests name entities that are known to be different."""
        for slot, live, env in self.asked.by_place():
            if live == env and not (slot.in_path or slot.is_wrapped or words.names_an_id(slot.name)):
                continue
            targets = self.references.sent_under(slot)
            types = targets.types if targets.is_sure else ()
            if self.known.tells_apart(types, live, env):
                yield request_difference(slot.place, live, env)

    def _as_keys(self, leaf: Leaf, live: str, env: str) -> Agreement | None:
        """An entity's own key pairs, unless a client chose it, or asked for the entity by it."""
        type_name = self.evidence.type_of(leaf.holder.label)
        pair = IdPair(live, env, type_name)
        if self.known.expected(type_name, live) == env and not self._is_not_the_one_asked_for(leaf.holder, live, env):
            return accepted("id", live, env, pair)
        chosen = self.known.fact("sent", live)
        if (chosen and env not in chosen) or self._is_not_the_one_asked_for(leaf.holder, live, env):
            return None
        if live == env or chosen or shapes.are_keys_alike(live, env):
            return None if live != env and self._is_a_bare_category(leaf.holder) else accepted("id", live, env, pair)
        inner = self._strings.explain(leaf, live, env)
        return inner and accepted("id", live, env, pair, *inner.lessons)

    def _is_a_bare_category(self, holder: ValueHolder) -> bool:
        """`status: {id: 1}` says no more than `status_id: 1` does."""
        is_alone = len(holder.live) == 1 and "." in holder.label and self.evidence.type_of(holder.label) == holder.label
        return is_alone and words.names_a_category(holder.label)

    def _is_not_the_one_asked_for(self, holder: ValueHolder, live: str, env: str) -> bool:
        instead = self.asked.instead_of(live)
        if not instead or env in instead:
            return False
        if not is_small_number(live):
            return True
        # A number that the call sent may be anything, unless it was sent as an id of this entity's type.
        type_name = self.evidence.type_of(holder.label)
        if any(name != holder.key_field and id_text(holder.live.get(name)) == live for name in words.NUMBER_FIELDS):
            return False
        is_person = words.names_a_person(holder.label) and self.known.expected(type_name, live) is None
        own = {type_name, *(self.evidence.people if is_person else ())}
        named = (self.references.sent_under(sent.slot).types for sent in self.asked.values if sent.live == live)
        return any(len(types) == 1 and types[0] in own for types in named)

    def _as_numbers(self, leaf: Leaf, live: str, env: str) -> Agreement | None:
        if leaf.is_whole_answer and self.succeeded:
            # A create may answer with the new id and nothing else.
            creates = live != env and not is_read(self.sides.live_request)
            types = self.evidence.types_named(leaf.holder.label) if creates else ()
            return self.references.follows(types, live, env, "id")
        if words.names_an_id(leaf.name) and not words.without_id(leaf.name) and not leaf.in_list:
            # The id of an error or of an envelope is the one that the call sent, or else a code.
            instead = self.asked.instead_of(live)
            if instead or live == env:
                return accepted("reference", live, env) if env in (instead or {live}) else None
        if words.names_a_version(leaf.name) and leaf.name in self.evidence.cursors and len(live) >= MIN_VERSION_DIGITS:
            return accepted("minted-id", live, env, IdPair(live, env, leaf.name))
        found = self.references.in_field(leaf, live, env)
        if found is None and live != env and env in self.known.fact("sent", f"{noun_of(leaf.name)} {live}"):
            return accepted("reference", live, env)
        return found

    def _as_number_lists(self, leaf: Leaf, live: str, env: str) -> Agreement | None:
        if not shapes.differ_only_in_numbers(live, env):
            return None
        agreement = EQUAL
        for ours, theirs in zip(re.findall(r"\d+", live), re.findall(r"\d+", env), strict=True):
            if (found := self.references.in_field(leaf, ours, theirs)) is None:
                return None
            agreement = agreement.plus(found)
        return agreement

    def pair_members(
        self, live: dict[str, Json], env: dict[str, Json], place: Place, holder: ValueHolder
    ) -> Mapping[str, str]:
        """The environment's key for each live key that is an id with a known pair."""
        is_numbered = bool(live) and all(map(is_small_number, live))
        if not is_numbered:
            paired = {key: self._expected_key(key, env, place, holder) for key in live if key not in env}
            return {key: other for key, other in paired.items() if other}
        if live.keys() == env.keys() and not pair_keys(live, env):
            return {}
        named = self.types_of_keys(live, place, holder)
        by_values = [kind for key in env for kind in self.known.types_with(next(iter(live)), key)]
        for type_name in (*named, *by_values):
            keys = {key: self.known.expected(type_name, key) or key for key in live}
            renamed = {key: other for key, other in keys.items() if other != key and other in env}
            if renamed and (type_name in named or set(keys.values()) == env.keys()):
                return renamed
        return {}

    def _expected_key(self, key: str, env: dict[str, Json], place: Place, holder: ValueHolder) -> str | None:
        if expected := self.known.expected(ANY_TYPE, key) or next(iter(self.known.fact("sent", key)), None):
            return expected if expected in env else None
        if key.isalpha() or len(env) > MAX_SEARCHED_KEYS:
            return None
        explained = ((other, self._strings.explain(Leaf(key, other, place, "", holder), key, other)) for other in env)
        return next((other for other, found in explained if found and not found.lessons), None)

    def types_of_keys(self, live: dict[str, Json], place: Place, holder: ValueHolder) -> tuple[str, ...]:
        """For an object that is keyed by ids: the type of its entries, or the one that its name gives."""
        key, entry = next(iter(live.items()))
        inner = self.holder_of(entry, None, (*place, key), holder) if type(entry) is dict else holder
        own = (self.evidence.type_of(inner.label),) if inner is not holder else ()
        return own + self.evidence.types_named(holder.name_at(place, None) or self.call.label)

    def pair_items(self, live: list[Json], env: list[Json], place: Place, holder: ValueHolder) -> Pairing:
        if are_scalars(live) and are_scalars(env):
            return self._pair_scalars(live, env, place, holder)
        if holder.batch and not place:
            return self._pair_batch(live, env)
        first = (*place, 0)

        def key_of(item: Json) -> tuple[str, str] | None:
            if type(item) is not dict:
                return None
            if (inner := self.holder_of(item, None, first, holder)) is not holder:
                return self.evidence.type_of(inner.label), inner.key or ""
            return None

        def expected_key(item: Json) -> Hashable:
            if (found := key_of(item)) is None:
                return None
            type_name, key = found
            expected = self.known.expected(type_name, key) or (None if is_small_number(key) else key)
            return expected and (type_name, expected)

        item_type, _ = key_of(next(iter(live), None)) or ("", "")

        def is_unfit(inner: Place, value: Json) -> bool:
            name = last_name(inner)
            is_code = name in self.evidence.coded or self.evidence.spells_the_key(item_type, name, value)
            return is_code or self.sides.skips(first + inner) or self._may_differ(value)

        return pair_objects(live, env, expected_key, key_of, is_unfit)

    def _pair_batch(self, live: list[Json], env: list[Json]) -> Pairing:
        """The answers to one call go together, in whatever order JSON-RPC gives them."""
        calls = enumerate(zip(self.call.batch, envelopes_of(self.sides.env_request), strict=False))
        places = ((int(ours.place[0]), answer_to(theirs, position, env)[0]) for position, (ours, theirs) in calls)
        found = {theirs: ours for ours, theirs in places if ours < len(live) and theirs < len(env)}
        pairs = {ours: theirs for theirs, ours in found.items()}
        return Pairing(with_leftovers(sorted(pairs.items()), live, env).pairs)

    def _may_differ(self, value: Json) -> bool:
        """Whether two items may be one though they differ in this value, or two though they share it."""
        holds_an_id = type(value) is str and (re.search(r"/\d+\b", value) or shapes.decoded_text(value))
        return bool(holds_an_id or moment_of(value))

    def _pair_scalars(self, live: list[Json], env: list[Json], place: Place, holder: ValueHolder) -> Pairing:
        name = holder.name_at(place, None)
        leaves = [
            Leaf(ours, theirs, (*place, at), name, holder)
            for at, (ours, theirs) in enumerate(zip(live, env, strict=False))
        ]
        if len(live) == len(env) and (len(live) < 2 or all(self._is_settled(leaf) for leaf in leaves)):
            return by_position(live, env)
        declared = self.user_rule_at((*place, 0))
        types = (declared.type_name,) if declared else self.references.targets(holder.label, name, True).types
        theirs = [id_text(item) or fingerprint(item) for item in env]
        tried = (pair_in_place([self._expected_item(item, kind) for item in live], theirs) for kind in types or [None])
        return with_leftovers(max(tried, key=len), live, env)

    def _is_settled(self, leaf: Leaf) -> bool:
        found = self.explain(leaf) if type(leaf.live) is type(leaf.env) else None
        return found is not None and not any(isinstance(lesson, IdPair) for lesson in found.lessons)

    def _expected_item(self, item: Json, type_name: str | None) -> Hashable:
        """What the environment's list should hold for an item. An integer id that is not known pairs with nothing."""
        text = id_text(item)
        if text is None:
            return fingerprint(item)
        if not is_small_number(text):
            return with_known_ids(text, self.known, self.evidence)
        return text if type_name is None else self.known.expected(type_name, text) or object()
