"""The entities that the application has shown, and which of them this run made."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from truetwin.exploring.patterns import CallPattern, KeyOf, name_at, noun, parts_of
from truetwin.exploring.wire import Heard
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, is_scalar, member
from truetwin.values.names import id_text, words_of
from truetwin.values.pointers import Place, last_name, leaves, value_at
from truetwin.values.secrets import is_redacted
from truetwin.values.stand_ins import stand_ins_in
from truetwin.values.urls import decode_segment

_MAX_ENVELOPES = 5
_MAX_NUMBERS_GIVEN = 1000
"""During one run. Numbers that lie further apart may be random."""


@dataclass(eq=False)
class KnownEntity:
    kind: str
    fields: dict[str, Json]
    parents: dict[str, "KnownEntity"] = field(default_factory=dict)
    """By kind: the entities under whose path it was shown or made."""
    maker: CallPattern | None = None
    """None for an entity that is not the run's own."""
    made_at: str = ""
    """The path to which its create was sent."""
    needs: list["KnownEntity"] = field(default_factory=list)
    """Every entity that a write of it named."""
    marks: set[str] = field(default_factory=set)
    """The made-up texts that it was given."""
    confirmed: set[str] = field(default_factory=set)
    """The paths that are known to name it."""
    is_deleted: bool = False

    @property
    def is_there(self) -> bool:
        """False too where a delete may have taken it along."""
        return not self.is_deleted and not any(other.is_deleted for other in self.needs)

    def key(self, wanted: KeyOf) -> Json:
        """None if it has none that can be sent. A segment of dots would name another route."""
        values = (self.fields.get(name, member(self.fields, *name.split("."))) for name in wanted.fields)
        key = next((value for value in values if id_text(value)), None)
        return None if is_redacted(key) or stand_ins_in(key) or not str(key).strip("./ ") else key

    def shows_in(self, fields: Json) -> bool:
        """By a made-up text, or else by every text that it had."""
        shown = {leaf for _, leaf in leaves(fields) if type(leaf) is str}
        texts = {value for value in self.fields.values() if type(value) is str}
        return bool(self.marks & shown) if self.marks & texts else texts <= shown


class FailedCreate(NamedTuple):
    """An application may store the entity all the same, and break its lists once what that names is deleted."""

    pattern: CallPattern
    named: dict[Place, KnownEntity]
    """The run's own entities that it named."""
    known: int
    """How many entities of its kind were known before it."""

    def named_in(self, fields: Json) -> list[KnownEntity]:
        """A number may stand for anything, so it counts only under the name by which it was sent."""
        shown = [(place, str(leaf)) for place, leaf in leaves(fields)]
        keys = {sent: str(entity.key(self.pattern.keys[sent])) for sent, entity in self.named.items()}
        return [
            self.named[sent]
            for sent, key in keys.items()
            if any(text == key and (not key.isdecimal() or name_at(sent) in place) for place, text in shown)
        ]


class Ledger:
    def __init__(self, patterns: Sequence[CallPattern]) -> None:
        self.made: list[KnownEntity] = []
        self.keeps_deleted: dict[str, bool] = {}
        """By kind: whether an entity could still be read after its delete."""
        self.unchecked: list[FailedCreate] = []
        self.strays: dict[KnownEntity, CallPattern] = {}
        """What the application stored though its create failed. They are not known to be the run's own, so they stay."""
        self._entities: defaultdict[str, list[KnownEntity]] = defaultdict(list)
        self._by_key: defaultdict[tuple[str, str, str], list[KnownEntity]] = defaultdict(list)
        self._key_fields: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for pattern in patterns:
            for wanted in (*pattern.keys.values(), *pattern.new_keys.values()):
                self._key_fields[wanted.kind] |= dict.fromkeys(wanted.fields)

    def of(self, kind: str) -> list[KnownEntity]:
        return [entity for entity in self._entities[kind] if entity.is_there]

    def own(self, kind: str | None = None) -> list[KnownEntity]:
        return [entity for entity in self.made if not entity.is_deleted and kind in (None, entity.kind)]

    def dependants(self, entity: KnownEntity) -> list[KnownEntity]:
        kept = (other for other in self.kept() if entity in other.needs)
        return [*(other for other in self.own() if entity in other.needs), *kept]

    def kept(self) -> list[KnownEntity]:
        """The strays and the deleted entities that stay, and all that they name. Nothing could mend such a reference."""
        kept = [entity for entity in self.made if entity.is_deleted and self.keeps_deleted.get(entity.kind)]
        kept += self.strays
        for entity in kept:
            kept += [other for other in entity.needs if other not in (*kept, *entity.parents.values())]
        return kept

    def note_failed_create(self, pattern: CallPattern, named: dict[Place, KnownEntity]) -> None:
        own = {place: entity for place, entity in named.items() if entity.maker and place[0] != "path"}
        self.unchecked += [FailedCreate(pattern, own, len(self._entities[pattern.kind]))] if own else []

    def find_strays(self, kind: str) -> None:
        """Among the entities that lists have shown since each failed create of the kind."""
        for failed in (failed for failed in self.unchecked if failed.pattern.kind == kind):
            for entity in self._entities[kind][failed.known :]:
                if entity.maker is None and (named := failed.named_in(entity.fields)):
                    entity.needs += [other for other in named if other not in entity.needs]
                    self.strays[entity] = failed.pattern
        self.unchecked = [failed for failed in self.unchecked if failed.pattern.kind != kind]

    def all(self) -> list[KnownEntity]:
        return [entity for entities in self._entities.values() for entity in entities]

    def key_of(self, kind: str) -> KeyOf:
        """Any key of the kind, ids first."""
        fields = dict.fromkeys((*vocabulary.OWN_KEYS, *self._key_fields[kind]))
        return KeyOf(kind, tuple(fields) if self._key_fields[kind] else (*fields, *vocabulary.NATURAL_KEYS))

    def _keys(self, kind: str, fields: dict[str, Json]) -> Iterator[tuple[str, str, str]]:
        texts = ((name, id_text(fields.get(name))) for name in self.key_of(kind).fields)
        return ((kind, name, text) for name, text in texts if text)

    def find(self, kind: str, fields: dict[str, Json], parents: dict[str, KnownEntity]) -> KnownEntity | None:
        """The latest, since a key may be given again. Under another parent, the same key names another entity."""
        for key in self._keys(kind, fields):
            for entity in reversed(self._by_key[key]):
                first = next(name for name in self.key_of(kind).fields if name in fields and name in entity.fields)
                if id_text(fields[first]) == id_text(entity.fields[first]) and _agree(entity.parents, parents):
                    return entity
        return None

    def is_later(self, entity: KnownEntity) -> bool:
        """Whether its number was given after that of one which the run made."""
        number = entity.key(self.key_of(entity.kind))
        own = (other.key(self.key_of(other.kind)) for other in self.made if other.kind == entity.kind)
        first = next(own, None)
        return type(number) is int and type(first) is int and first <= number <= first + _MAX_NUMBERS_GIVEN

    def add(self, entity: KnownEntity) -> None:
        self._entities[entity.kind].append(entity)
        self.index(entity)

    def index(self, entity: KnownEntity) -> None:
        for key in self._keys(entity.kind, entity.fields):
            self._by_key[key] += [] if entity in self._by_key[key] else [entity]

    def note(self, pattern: CallPattern, heard: Heard, parents: dict[str, KnownEntity]) -> list[KnownEntity]:
        """The entities of a list. One of the run's own keeps what it had, since a list may show another by its key."""
        found = []
        for fields in self.shown(pattern, heard.value):
            entity = self.find(pattern.kind, fields, parents)
            if entity is None:
                self.add(entity := KnownEntity(pattern.kind, fields, dict(parents)))
            elif entity.maker is None:
                entity.fields, entity.parents = entity.fields | fields, entity.parents | parents
                self.index(entity)
            found.append(entity)
        return found

    def shown(self, pattern: CallPattern, value: Json) -> list[dict[str, Json]]:
        """The outermost objects that have a key: those in a list, if it is one. A list of bare keys counts too."""
        wanted = self.key_of(pattern.kind)
        level: list[tuple[Place, Json]] = [((), value)]
        for _ in range(_MAX_ENVELOPES):
            keyed = [
                (place, part) for place, part in level if type(part) is dict and any(self._keys(wanted.kind, part))
            ]
            if pattern.view == "list":
                keyed = [(place, part) for place, part in keyed if int in map(type, place)]
                bare = [(place, part) for place, part in level if place and type(place[-1]) is int and id_text(part)]
                if bare and not keyed and (names := self._key_fields[pattern.kind]):
                    name = max(names, key=lambda name: noun(name) == noun(last_name(bare[0][0])))
                    return [{name: key} for _, key in bare]
            if keyed:
                named = [part for place, part in keyed if noun(last_name(place)) == pattern.kind]
                return named or [part for _, part in keyed]
            level = [((*place, token), inner) for place, part in level for token, inner in parts_of(part)]
        return []

    def made_by(self, pattern: CallPattern, heard: Heard, marks: Collection[str]) -> dict[str, Json]:
        """What the answer to a create shows of the new entity, be it only a bare key or a `Location`.

        It may show other entities too, so the one that holds a made-up text comes first.
        """
        marked = min((place for place, leaf in leaves(heard.value) if leaf in marks), key=len, default=())
        around = (value_at(heard.value, marked[:end]) for end in reversed(range(len(marked))))
        holders = (part for part in around if type(part) is dict and any(self._keys(pattern.kind, part)))
        if found := next(holders, None) or next(iter(self.shown(pattern, heard.value)), None):
            return found
        named = (
            key
            for name, key in heard.envelope.items()
            if words_of(name)[-1:] == ("id",) and noun(name[:-2]) == pattern.kind
        )
        location = dict(heard.response.headers).get("location", "") if heard.response else ""
        path, _, last = location.partition("?")[0].rstrip("/").rpartition("/")
        located = decode_segment(last) if noun(path.rpartition("/")[2]) == pattern.kind else None
        key = heard.value if is_scalar(heard.value) and id_text(heard.value) else next(named, located)
        return {"id": key} if key else {}


def _agree(one: dict[str, KnownEntity], other: dict[str, KnownEntity]) -> bool:
    return all(one.get(kind, parent) is parent for kind, parent in other.items())
