"""The entities of one recording, which places show one type, and which types each integer field may refer to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from truetwin.comparison.extended.reading import words
from truetwin.comparison.extended.reading.entities import (
    Leaf,
    ValueHolder,
    global_id_at,
    linked_key,
    nouns_of,
    own_name,
    self_link,
)
from truetwin.comparison.extended.reading.envelopes import is_read
from truetwin.comparison.extended.reading.shapes import digest_of
from truetwin.comparison.extended.reading.slots import RequestSlot
from truetwin.messages.hints import EntityType, ReferenceHint
from truetwin.messages.http import Exchange
from truetwin.values.jsonvalue import is_scalar
from truetwin.values.names import id_text, is_number_text, noun_of
from truetwin.values.urls import trimmed_segments

_MAX_CANDIDATES = 16
"""A number that is a key of more types than this says nothing of which is meant."""
_MIN_SHARED_FIELDS = 0.5
"""Of the smaller view's fields. Two views of one type may each leave some out."""


@dataclass
class _Label:
    """What one place has shown."""

    names: dict[str, list[str]] = field(default_factory=dict)
    """By key, the digests of the names that the entity had, in order."""
    fields: set[str] = field(default_factory=set)
    is_collection: bool = False
    """Whether a path of its own lists it. Two such are two types, though both have a first entity named Default."""
    is_numbered: bool | None = None

    def add(self, key: str, name: str = "") -> None:
        names = self.names.setdefault(key, [])
        if name and digest_of(name) not in names:
            names.append(digest_of(name))

    def add_all(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.add(key)

    def likeness(self, other: "_Label") -> int:
        """The keys that have one name in both, less those that have two."""
        shared = (key for key in self.names.keys() & other.names.keys() if self.names[key] and other.names[key])
        return sum(-1 if set(self.names[key]).isdisjoint(other.names[key]) else 1 for key in shared)

    def has_fields_like(self, other: "_Label") -> bool:
        fewer = min(len(self.fields), len(other.fields))
        return len(self.fields & other.fields) >= _MIN_SHARED_FIELDS * (fewer - 1) if fewer else True


@dataclass
class _NumberField:
    values: set[str] = field(default_factory=set)
    repeats_the_key: bool = True
    """Whether it only ever equalled its own entity's key, as a first order's quantity may."""
    is_named_as_id: bool = False
    is_sent: bool = False


class Census:
    """Takes the successful calls in order, and then answers."""

    def __init__(self) -> None:
        self._labels: defaultdict[str, _Label] = defaultdict(_Label)
        self._fields: defaultdict[tuple[str, str], _NumberField] = defaultdict(_NumberField)
        self._in_paths: defaultdict[str, set[str]] = defaultdict(set)
        self._acted_on: defaultdict[str, set[str | None]] = defaultdict(set)
        self._receipts: dict[str, str] = {}
        self._listed: defaultdict[str, set[str]] = defaultdict(set)
        """The labels of the calls that answered with a number in a bare list. It is a key once a client uses it as one."""
        self._counters: defaultdict[str, list[int]] = defaultdict(list)

    def see(
        self, exchange: Exchange, call: ValueHolder, sent: list[tuple[RequestSlot, str]], leaves: list[Leaf]
    ) -> None:
        numbers = [(slot, text) for slot, text in sent if is_number_text(text)]
        for slot, text in numbers:
            self._see_sent(slot, text)
        in_path = [(slot.name, text) for slot, text in numbers if slot.in_path]
        for leaf in leaves:
            if leaf.is_key:
                self._see_entity(leaf.holder, exchange, call, in_path)
            elif (value := id_text(leaf.live)) and is_number_text(value):
                self._see_number(leaf.holder.label, leaf.name, value, leaf.holder.key)
            elif wrapped := global_id_at(leaf):
                self._labels[wrapped.noun].add(wrapped.key)
            elif leaf.parent and leaf.parent is not leaf.holder.live and leaf.live is self_link(leaf.parent):
                self._see_link(leaf.live, own_name(leaf.parent))
        if not is_read(exchange.request):
            self._see_receipt(exchange, call, leaves, {text for _, text in sent})
        for leaf in leaves:
            if leaf.holder.keys_at == leaf.place[:-1]:
                self._listed[str(leaf.live)].add(leaf.holder.label)

    def _see_sent(self, slot: RequestSlot, text: str) -> None:
        if slot.in_path:
            self._in_paths[slot.name].add(text)
        else:
            self._see_number(slot.noun, slot.name, text, None)
        if text in self._receipts and (slot.in_path or words.names_an_id(slot.name)):
            self._labels[self._receipts[text]].add(text)
        if words.holds_no_reference(slot.name, in_list=True) or words.names_a_category(slot.name):
            return
        for label in self._listed[text].intersection(words.nouns_ending(slot.name) or [slot.noun]):
            self._labels[label].add(text)

    def _see_number(self, label: str, name: str, text: str, own_key: str | None) -> None:
        seen = self._fields[label, noun_of(name)]
        seen.values.add(text)
        seen.is_named_as_id |= words.names_an_id(name)
        seen.repeats_the_key &= own_key in (None, text)
        seen.is_sent |= own_key is None

    def _see_link(self, link: str, name: str = "") -> None:
        if linked := linked_key(link):
            self._labels[linked[0]].add(linked[1], name)

    def _see_receipt(self, exchange: Exchange, call: ValueHolder, leaves: list[Leaf], sent: set[str]) -> None:
        """A write may answer with no entity, and only say where the new one is, or give a number to ask for it by."""
        assert exchange.response is not None
        if any(leaf.is_key for leaf in leaves):
            return
        self._see_link(dict(exchange.response.headers).get("location", ""))
        for leaf in leaves:
            text = id_text(leaf.live)
            if text and text not in sent and (leaf.is_whole_answer or words.names_an_id(leaf.name)):
                noun = "".join(words.without_id(leaf.name)) or call.label
                self._receipts[text] = noun
                if leaf.name and is_number_text(text) and not words.names_a_category(leaf.name):
                    self._counters[noun].append(int(text))

    def _see_entity(
        self, holder: ValueHolder, exchange: Exchange, call: ValueHolder, in_path: list[tuple[str, str]]
    ) -> None:
        label, key = self._labels[holder.label], holder.key or ""
        label.add(key, own_name(holder.live))
        label.fields.update(
            name for name, value in holder.live.items() if is_scalar(value) and name != holder.key_field
        )
        numbers = {id_text(holder.live.get(name)) for name in words.NUMBER_FIELDS} - {None}
        if numbers and label.is_numbered is None:
            label.is_numbered = True
        if holder.outer is not call or holder.label != call.label:
            return
        segments = trimmed_segments(exchange.request.path)
        label.is_collection |= words.is_plural(segments[-1]) and not in_path
        noun, value = in_path[-1] if in_path else (None, None)
        if noun == call.label and value == key and key not in numbers:
            label.is_numbered = False
        is_action = exchange.request.method != "GET" and value == key and not words.is_plural(segments[-1])
        self._acted_on[holder.label].add(noun if is_action else None)

    def _add_keys_that_no_entity_shows(self) -> None:
        numbered = {noun for name, label in self._labels.items() if label.is_numbered for noun in nouns_of(name)}
        for noun, keys in self._in_paths.items():
            if noun and noun not in numbered:
                self._labels[noun].add_all(keys)
        for noun, numbers in self._counters.items():
            # Each write was given a higher number than the last, so they are minted, though no call used one.
            if len(numbers) > 1 and numbers == sorted(set(numbers)):
                self._labels[noun].add_all(map(str, numbers))

    @cached_property
    def _groups(self) -> list[list[str]]:
        """The labels of each type."""
        self._add_keys_that_no_entity_shows()
        labels = self._labels
        groups = {name: [name] for name in sorted(labels)}
        for first, second in (*self._alike(), *self._actions(), *self._mere_references()):
            if groups[first] is not groups[second] and labels[first].likeness(labels[second]) >= 0:
                joined = groups[first] + groups[second]
                if len({nouns_of(name)[-1] for name in joined if labels[name].is_collection}) < 2:
                    groups.update(dict.fromkeys(joined, joined))
        return [sorted(group) for name, group in groups.items() if name == group[0]]

    def _alike(self) -> Iterator[tuple[str, str]]:
        """Labels that show one key with one name, and those that end in one noun and have much the same fields."""
        labels = self._labels
        by_entity: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        by_noun: defaultdict[str, list[str]] = defaultdict(list)
        for name in sorted(labels):
            by_noun[nouns_of(name)[-1]].append(name)
            for key, digests in labels[name].names.items():
                for digest in digests:
                    by_entity[key, digest].append(name)
        for first, second in dict.fromkeys(pair for names in by_entity.values() for pair in _pairs_of(names)):
            if labels[first].likeness(labels[second]) > 0:
                yield first, second
        for noun, names in by_noun.items():
            if noun not in words.ENVELOPES and not words.names_a_relative(noun):
                yield from (pair for pair in _pairs_of(names) if labels[pair[0]].has_fields_like(labels[pair[1]]))

    def _actions(self) -> Iterator[tuple[str, str]]:
        """`POST /orders/3/cancel` always answers with the order that it names."""
        for name, nouns in self._acted_on.items():
            yield from ((name, noun) for noun in nouns if len(nouns) == 1 and noun and noun in self._labels)

    def _mere_references(self) -> Iterator[tuple[str, str]]:
        """`assignee: {id: 7}` is of the one type that has all its keys."""
        described = _by_key({name: label.names for name, label in self._labels.items() if label.fields})
        for name, label in self._labels.items():
            if not label.fields and "." in name and not words.names_a_category(name):
                having = set.intersection(*(described[key] for key in label.names)) - {name.partition(".")[0]}
                if len({nouns_of(other)[-1] for other in having}) == 1:
                    yield name, min(having)

    def types(self) -> tuple[EntityType, ...]:
        return tuple(self._type_of(group) for group in self._groups)

    def _type_of(self, group: list[str]) -> EntityType:
        labels = [self._labels[name] for name in group]
        names: dict[str, str] = {}
        for label in labels:
            for key, digests in label.names.items():
                names[key] = names.get(key) or "".join(digests[:1])
        numbered = {label.is_numbered for label in labels}
        is_numbered = False if False in numbered else True if True in numbered else None
        return EntityType(tuple(group), tuple(sorted(names.items())), is_numbered)

    def references(self) -> tuple[ReferenceHint, ...]:
        keys = {group[0]: set().union(*(self._labels[name].names for name in group)) for group in self._groups}
        type_of = {name: group[0] for group in self._groups for name in group}
        fields: defaultdict[tuple[str, str], _NumberField] = defaultdict(_NumberField)
        for (label, name), seen in self._fields.items():
            joined = fields[type_of.get(label, label), name]
            joined.values |= seen.values
            joined.is_named_as_id |= seen.is_named_as_id
            joined.is_sent |= seen.is_sent
            joined.repeats_the_key &= seen.repeats_the_key
        types_with = _by_key(keys)
        return tuple(_reference(*site, seen, keys, types_with) for site, seen in sorted(fields.items()))


def _pairs_of(names: list[str]) -> Iterator[tuple[str, str]]:
    """Each with the first few, which bounds the work and still joins all that are alike."""
    return ((earlier, name) for at, name in enumerate(names) for earlier in names[: min(at, _MAX_CANDIDATES)])


def _by_key(keys: Mapping[str, Iterable[str]]) -> defaultdict[str, set[str]]:
    having: defaultdict[str, set[str]] = defaultdict(set)
    for name, held in keys.items():
        for key in held:
            having[key].add(name)
    return having


def _reference(
    holder: str, name: str, seen: _NumberField, keys: dict[str, set[str]], types_with: defaultdict[str, set[str]]
) -> ReferenceHint:
    """The types that have the most of the field's values as keys: the smallest first, but a parent's own before all."""
    shared = Counter(chain.from_iterable(types_with[value] for value in seen.values))
    may_name_itself = words.names_a_relative(name) or (seen.is_named_as_id and len(seen.values) > 1)
    if seen.repeats_the_key and not may_name_itself:
        del shared[holder]
    most = max(shared.values(), default=0)
    best = [kind for kind, count in shared.items() if count == most]
    best.sort(key=lambda kind: (kind != holder or not words.names_a_relative(name), len(keys[kind]), kind))
    repeats_the_key = seen.repeats_the_key and not seen.is_sent
    return ReferenceHint(holder, name, tuple(best[:_MAX_CANDIDATES]), len(seen.values), most, repeats_the_key)
