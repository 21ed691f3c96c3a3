"""What the surveys of the recordings say together. It is fixed before the first step."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from operator import sub
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.entities import nouns_of
from truetwin.comparison.extended.reading.shapes import digest_of
from truetwin.messages.hints import EntityType, ReferenceHint, Survey
from truetwin.values.jsonvalue import Json
from truetwin.values.names import is_number_text, noun_of

MIN_VALUES = 2
"""One number equals some id by chance too often. Two different ones that are both keys of one type seldom do."""
_SHIFTS_TRIED = 3
"""One wrong key puts the sorted keys out of step, so the commonest shift need not be the right one."""
_MIN_JOINED_NOUN = 4
"""Letters. A shorter noun ends other words by chance, as `tag` ends `etag`."""


class Targets(NamedTuple):
    """The types whose ids a field may hold."""

    types: tuple[str, ...] = ()
    is_named: bool = False
    """Whether its name says that it refers to something."""
    is_sure: bool = False
    """Whether it is known to refer to one of these, so that an id which was left as it is, is wrong."""


class _Side:
    """The entities and fields that one recording shows, under the types' common names."""

    def __init__(self, survey: Survey, type_of: dict[str, str]) -> None:
        self.shown = frozenset(digest for _, digests in survey.shown for digest in digests)
        self.names: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for entity_type in survey.types:
            self.names[_common_name(entity_type.labels, type_of)].update(entity_type.keys)
        self.keys = {key: type_name for type_name, keys in self.names.items() for key in keys}
        """With its type, which only a key that is no small integer is sure to have one of."""
        self.keys_named: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for type_name, keys in self.names.items():
            for key, name in keys.items():
                self.keys_named[type_name, name].append(key)
        renamed = {label: _common_name(kind.labels, type_of) for kind in survey.types for label in kind.labels}
        self.fields: defaultdict[str, dict[str, ReferenceHint]] = defaultdict(dict)
        for found in survey.references:
            holder = renamed.get(found.holder) or type_of.get(found.holder, found.holder)
            types = tuple(dict.fromkeys(renamed[name] for name in found.types))
            self.fields[found.name][holder] = replace(found, holder=holder, types=types)

    def field(self, holder: str, name: str) -> ReferenceHint | None:
        """A request may use a name under another noun than the answers do."""
        fields = self.fields.get(name, {})
        return fields.get(holder) or max(fields.values(), key=lambda found: found.values, default=None)

    def only_key_named(self, type_name: str, name: str | None) -> str | None:
        keys = self.keys_named.get((type_name, name), []) if name else []
        return keys[0] if len(keys) == 1 else None


def _common_name(labels: tuple[str, ...], type_of: dict[str, str]) -> str:
    return next((type_of[label] for label in labels if label in type_of), labels[0])


def _joined(types: Iterable[EntityType]) -> dict[str, str]:
    """Each label's type. Two labels are one type if either recording shows that."""
    groups: dict[str, set[str]] = {}
    for entity_type in types:
        joined = set(entity_type.labels).union(*(groups.get(label, ()) for label in entity_type.labels))
        groups.update(dict.fromkeys(joined, joined))
    return {label: min(group, key=lambda name: (len(name), name)) for label, group in groups.items()}


class Evidence:
    def __init__(self, live: Survey, other: Survey, other_is_judged: bool) -> None:
        """`other` is the capture, or in a diff the second recording, which is being judged and so excuses nothing."""
        trusted = [live] if other_is_judged else [live, other]
        self.other_is_judged = other_is_judged
        self.origins = live.origin, other.origin
        self.issued = frozenset(name for survey in trusted for name in survey.issued)
        self.returned = frozenset(name for survey in trusted for name in survey.returned)
        self.cursors = frozenset(name.lstrip("_") for survey in trusted for name in survey.cursor_names)
        self.durations = frozenset(name for survey in trusted for name in survey.durations)
        self.noise = frozenset(place for survey in trusted for place in survey.noise)
        types = [entity_type for survey in trusted for entity_type in survey.types]
        self._type_of = _joined(types)
        self.live, self.other = _Side(live, self._type_of), _Side(other, self._type_of)
        is_own_capture = not other_is_judged and live.period == other.period
        self._shown_by_both = frozenset() if is_own_capture else self.live.shown & self.other.shown
        self.stable = frozenset(name for name, digests in live.shown if not self._shown_by_both.isdisjoint(digests))
        """The names under which both recordings show one random-looking value, which thus follows from the content."""
        codes = {name for survey in trusted for name in survey.code_names}
        random = (name for survey in trusted for name, digests in survey.shown if len(digests) >= MIN_VALUES)
        self.coded = (codes | set(filter(words.names_an_id, random))) - self.stable
        """The names whose values are minted even where one happens to look like a word."""
        numbering = [(self.type_of(kind.labels[0]), kind.is_numbered) for kind in types]
        self.numbered = frozenset(name for name, said in numbering if said and (name, False) not in numbering)
        """The types whose paths name an entity by its number, and not its id."""
        self._types_by_noun = self._by_noun()
        self.types_named = cache(self._types_named)
        self.targets = cache(self._targets)
        self.offsets = cache(self._offsets)
        self.people = tuple(sorted({kind for noun in words.PEOPLE for kind in self._types_by_noun.get(noun, ())}))

    def _by_noun(self) -> dict[str, list[str]]:
        """`user/element` is also the type of users, unless another place is."""
        own: defaultdict[str, list[str]] = defaultdict(list)
        listed: defaultdict[str, list[str]] = defaultdict(list)
        for label, type_name in sorted(self._type_of.items(), key=lambda item: (len(item[0]), item)):
            own[nouns_of(label)[-1]].append(type_name)
            if "/" in label:
                listed[nouns_of(label)[0]].append(type_name)
        return listed | own

    def type_of(self, label: str) -> str:
        return self._type_of.get(label, label)

    def _types_named(self, name: str) -> tuple[str, ...]:
        """The types that a name ends in: `favouriteBook` and `book_ids` both name `book`."""
        nouns = (noun for noun in words.nouns_ending(name) if noun in self._types_by_noun)
        return tuple(dict.fromkeys(self._types_by_noun.get(next(nouns, "?"), ())))

    def _types_in(self, label: str) -> tuple[str, ...]:
        """For the label of a call whose noun may come before its verb."""
        return self.types_named(label) or self.types_named(nouns_of(label)[0])

    def type_called(self, name: str) -> str:
        """A type that the configuration names: one that the recordings show, or else a new one."""
        return next(iter(self.types_named(name)), noun_of(name) or name)

    def types_ending(self, word: str) -> tuple[str, ...]:
        """For two nouns that are written as one, such as `issuecomment`."""
        nouns = [noun for noun in self._types_by_noun if len(noun) >= _MIN_JOINED_NOUN and word.endswith(noun)]
        return self.types_named(max(nouns, key=len)) if nouns else ()

    def is_shown_by_both(self, text: str) -> bool:
        """What two instances both show, neither minted."""
        return digest_of(text) in self._shown_by_both

    def namesake(self, type_name: str, live: str) -> str | None:
        """The other recording's key for the one entity of this name."""
        name = self.live.names[type_name].get(live)
        return self.other.only_key_named(type_name, name) if self.live.only_key_named(type_name, name) else None

    def _offsets(self, type_name: str) -> dict[int, range]:
        """How far apart the two recordings' keys are, each distance with the span of the live keys that have it."""
        namesakes = ((live, self.namesake(type_name, live) or "") for live in self.live.names[type_name])
        pairs = [(int(live), int(env)) for live, env in namesakes if is_number_text(live) and is_number_text(env)]
        keys: defaultdict[int, list[int]] = defaultdict(list)
        for live, env in pairs or self._shifted_keys(type_name):
            keys[env - live].append(live)
        return {offset: range(min(found), max(found) + 1) for offset, found in keys.items()}

    def _shifted_keys(self, type_name: str) -> list[tuple[int, int]]:
        """For entities with no names, in two recordings of one script: the shift that pairs all keys, or all but one."""
        ours, theirs = (
            set(map(int, filter(is_number_text, side.names[type_name]))) for side in (self.live, self.other)
        )
        if not self.other_is_judged or len(ours) != len(theirs):
            return []
        shifts = Counter(map(sub, sorted(theirs), sorted(ours))).most_common(_SHIFTS_TRIED)
        tried = ([(key, key + shift) for key in ours if key + shift in theirs] for shift, _ in shifts)
        pairs = max(tried, key=len, default=[])
        return pairs if len(pairs) >= max(MIN_VALUES, len(ours) - 1) else []

    def lies_among_shifted_keys(self, type_name: str, live: str) -> bool:
        """Serial keys are given out in order, so one between two that moved alike has moved with them."""
        spans = self.offsets(type_name) if self.other_is_judged and is_number_text(live) else {}
        offsets = {offset for offset, span in spans.items() if int(live) in span}
        return bool(offsets) and 0 not in offsets

    def spells_the_key(self, holder: str, name: str, value: Json) -> bool:
        """Whether the field is a serial number that the server spells from its own entity's key."""
        if type(value) is not str or not words.names_a_serial(name):
            return False
        trusted = [self.live] if self.other_is_judged else [self.live, self.other]
        fields = [field for side in trusted if (field := side.fields[noun_of(name)].get(holder))]
        is_more_than_chance = any(len(value) > 1 or field.values >= MIN_VALUES for field in fields)
        return is_more_than_chance and all(field.repeats_the_key for field in fields)

    def has_other_namesake(self, type_name: str, live: str, env: str) -> bool:
        """Whether the names show either key to be another entity's."""
        name = self.other.names[type_name].get(env)
        ours = self.live.only_key_named(type_name, name) if self.other.only_key_named(type_name, name) else None
        return ours not in (None, live) or (bool(name) and self.namesake(type_name, live) not in (None, env))

    def _targets(self, holder: str, name: str, in_list: bool) -> Targets:
        if words.holds_no_reference(name, in_list):
            return Targets()
        if not words.without_id(name):
            own = (holder,) if holder in self._type_of else self._types_in(holder)
            return Targets(own, True, True) if own and name else Targets()
        named = self.types_named(name)
        by_values, is_proven = self._by_values(holder, noun_of(name))
        is_role = words.names_a_role(name)
        is_refuted = is_proven and set(named).isdisjoint(by_values) and any(self.live.names[kind] for kind in named)
        if named and not (is_role and is_refuted):
            return Targets(named, True, True)
        if words.names_a_category(name):
            return Targets()
        if fitting := self._fitting_the_role(holder, name, by_values):
            return Targets(fitting, True, True)
        if is_role or words.names_an_id(name):
            return Targets(by_values, True, is_proven and is_role)
        return Targets(by_values) if is_proven else Targets()

    def _by_values(self, holder: str, name: str) -> tuple[tuple[str, ...], bool]:
        """The types whose keys the field's values are, and whether that is more than chance."""
        ours, theirs = self.live.field(holder, name), self.other.field(holder, name)
        trusted = [found for found in (ours, None if self.other_is_judged else theirs) if found]
        offered = tuple(dict.fromkeys(type_name for found in trusted for type_name in found.types))
        agreed = tuple(kind for kind in offered if all(kind in found.types for found in (ours, theirs) if found))
        is_complete = all(found.keys == found.values for found in trusted)
        return agreed or offered, bool(agreed) and is_complete and any(found.keys >= MIN_VALUES for found in trusted)

    def _fitting_the_role(self, holder: str, name: str, types: tuple[str, ...]) -> tuple[str, ...]:
        if words.names_a_relative(name):
            return (holder,) if holder in types else ()
        return tuple(kind for kind in types if kind in self.people) if words.names_a_person(name) else ()
