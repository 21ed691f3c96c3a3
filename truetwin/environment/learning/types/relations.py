"""Which fields name other entities."""

from collections import defaultdict
from collections.abc import Iterator

from truetwin.environment.language.store import texts_of
from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.history.timeline import ObservedEntity, Timeline
from truetwin.environment.learning.recording.calls import Recorded
from truetwin.environment.learning.types.layout import scope_name
from truetwin.environment.learning.types.sites import Kind, is_minted
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, is_blank
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT

_MIN_FOUND = 0.5
"""Of a field's values, among the keys of the type that it names. The capture need not show every entity."""


class Relations:
    def __init__(self, timeline: Timeline, kinds: list[Kind]) -> None:
        self._timeline = timeline
        self.entities: dict[Kind, list[ObservedEntity]] = {kind: [] for kind in kinds}
        self.values: dict[Kind, defaultdict[str, list[Json]]] = {kind: defaultdict(list) for kind in kinds}
        """For each field, the value that each entity last showed."""
        for kind in kinds:
            for layout in (timeline.layouts.of[site] for site in kind.sites):
                self.values[kind].update({name: [] for name in layout.columns})
        for entity in timeline.entities:
            self.entities[entity.kind].append(entity)
            for name, value in entity.latest.items():
                self.values[entity.kind][name].append(value)
        self._texts: dict[tuple[Kind, str], set[str]] = {}
        self._holders: dict[tuple[Kind, str], dict[tuple[int, str], list[ObservedEntity]]] = {}
        self.references: dict[Kind, dict[str, tuple[Kind, str]]] = {kind: {} for kind in kinds}
        self._members: defaultdict[Kind, set[str]] = defaultdict(set)
        self._find_shown()
        for kind in kinds:
            for name in self.values[kind].keys() - self.references[kind].keys() - set(kind.key[:1]):
                if found := self._named(kind, name):
                    self.references[kind][name] = found
            self.references[kind] |= self._aliases(kind)
            self.references[kind] = dict(sorted(self.references[kind].items()))

    def _find_shown(self) -> None:
        """An embedded copy, and a parameter of the path, say by themselves what they name."""
        for layout in self._timeline.layouts.of.values():
            for name, column in layout.columns.items():
                if column.embedded and column.embedded.kind:
                    self.references[layout.kind].setdefault(name, (column.embedded.kind, column.embedded.key[0]))
                    self._members[column.embedded.kind].add(spelling_of(words_of(name.partition("#")[0])))
        for (endpoint, _), site in self._timeline.main.items():
            if site.kind and (parent := self._timeline.addresses.parents.get(endpoint)):
                self.references[site.kind].setdefault(f"@{parent.name}", (parent.kind, parent.kind.key[0]))
            for slot in endpoint.slots.values():
                named = self._timeline.addresses.slots.get(slot)
                if named and site.kind and scope_name(slot) in self.values[site.kind]:
                    self.references[site.kind].setdefault(scope_name(slot), named)

    def _aliases(self, kind: Kind) -> dict[str, tuple[Kind, str]]:
        """`leadId` names what `userByLeadId` does, if the two always agree."""
        found, references = {}, self.references[kind]
        for name in self.values[kind].keys() - references.keys() - set(kind.key):
            words = set(words_of(name)) - set(vocabulary.OWN_KEYS)
            for other in (other for other in sorted(references) if words and words <= set(words_of(other))):
                shown = (sighting.fields for entity in self.entities[kind] for sighting in entity.sightings)
                pairs = [
                    (_texts(fields[name]), _texts(fields[other])) for fields in shown if {name, other} <= fields.keys()
                ]
                if any(ours for ours, _ in pairs) and all(ours == theirs for ours, theirs in pairs):
                    found[name] = references[other]
        return found

    def texts(self, kind: Kind, name: str) -> set[str]:
        if (kind, name) not in self._texts:
            self._texts[kind, name] = {text for value in self.values[kind].get(name, ()) for text in _texts(value)}
        return self._texts[kind, name]

    def is_identifying(self, kind: Kind, name: str) -> bool:
        values = [value for value in self.values[kind].get(name, ()) if value is not ABSENT and not is_blank(value)]
        return bool(values) and len(self.texts(kind, name)) == len(values)

    def _named(self, kind: Kind, name: str) -> tuple[Kind, str] | None:
        texts = self.texts(kind, name)
        words = list(words_of(name.partition("#")[0]))
        last = spelling_of(words[-1:])
        suffix = last if last in (*vocabulary.OWN_KEYS, *vocabulary.LABELS) else ""
        stem = spelling_of(words[:-1] if suffix else words)
        is_unmistakable = bool(texts) and all(map(is_minted, texts))
        claims = []
        for other in (other for other in self.values if not other.is_document and name[:1] not in "@/"):
            nouns = other.nouns | self._members[other] | ({"parent"} if other is kind else set())
            is_role = not vocabulary.PERSON_ROLES.isdisjoint(words[-2:]) and bool(vocabulary.PEOPLE & other.nouns)
            closeness = max(
                (len(noun) for noun in nouns if stem and (stem.endswith(noun) or (suffix and noun.endswith(stem)))),
                default=is_role and bool(texts),
            )
            fields = [
                *other.key[:1],
                *(field for field in self.values[other] if field in vocabulary.LABELS and closeness),
            ]
            for field in fields:
                found = len(texts & self.texts(other, field))
                is_own_copy = other is kind and all(
                    entity.latest.get(name) == entity.latest.get(field) for entity in self.entities[kind]
                )
                is_sound = found >= _MIN_FOUND * len(texts) and (closeness or is_unmistakable) and not is_own_copy
                if is_sound and (found or (suffix in vocabulary.OWN_KEYS and field == other.key[0])):
                    claims.append(((stem in nouns, closeness, found, field == other.key[0]), other, field))
        best = max(claims, key=lambda claim: claim[0], default=None)
        is_count = not vocabulary.COUNT_WORDS.isdisjoint(words) or (
            words[-1:] != [last] and not any(type(value) is list for value in self.values[kind][name])
        )
        return best[1:] if best and not is_count else None

    def may_name(self, kind: Kind) -> Iterator[tuple[Kind, str, str]]:
        """Each field that names this type, or whose values all happen to be its keys; with the field that it equals."""
        keys = self.texts(kind, kind.key[0]) if kind.key else set()
        for other in (other for other in self.values if not other.is_document):
            for name in self.values[other]:
                named = self.references[other].get(name)
                if named and named[0] is kind:
                    yield other, name, named[1]
                elif (
                    not named
                    and other is not kind
                    and name not in other.key[:1]
                    and 1 < len(self.texts(other, name) & keys) == len(self.texts(other, name))
                ):
                    yield other, name, kind.key[0]

    def holders(self, capture: int, kind: Kind, name: str, value: Json) -> list[ObservedEntity]:
        """The entities whose field last showed this key."""
        if (kind, name) not in self._holders:
            index = self._holders[kind, name] = defaultdict(list)
            for entity in self.entities[kind]:
                for text in _texts(entity.latest.get(name)):
                    index[entity.capture, text].append(entity)
        return [entity for text in _texts(value) for entity in self._holders[kind, name].get((capture, text), ())]

    def named_by(self, entity: ObservedEntity, call: Recorded) -> Iterator[tuple[str, list[ObservedEntity]]]:
        """What each reference of an entity names, as it was first shown from this call on."""
        later = [sighting.fields for sighting in entity.sightings if sighting.call.index >= call.index][:3]
        for name, (kind, field) in self.references[entity.kind].items():
            value = next((fields[name] for fields in later if name in fields), entity.latest.get(name))
            found = [other for other in self.holders(entity.capture, kind, field, value) if other is not entity]
            if type(value) is not list and len(found) > 1:
                found = [max(found, key=lambda other: _shared_scope(entity, other))]
            if found:
                yield name, found


def _texts(value: Json) -> list[str]:
    return [] if value is ABSENT else texts_of(value)


def _shared_scope(first: ObservedEntity, second: ObservedEntity) -> int:
    return sum(value == second.latest.get(name) for name, value in first.latest.items() if name[:1] == "@")
