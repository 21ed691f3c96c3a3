"""Making one call safely: its keys name the right entities, its names are new, and what it makes is noted."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from http import HTTPStatus
from random import Random
from typing import Any, NamedTuple, TypeAlias, TypeVar

from truetwin.exploring.invention import Inventor
from truetwin.exploring.ledger import KnownEntity, Ledger
from truetwin.exploring.patterns import (
    PARAMETER,
    CallArguments,
    CallPattern,
    KeyOf,
    about,
    members_of,
    most_final,
    name_at,
    spelled_like,
    target_path,
    with_members,
)
from truetwin.exploring.safety import Safety
from truetwin.exploring.wire import Heard
from truetwin.messages.exploring import ExplorerCommand, Leftover
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import ABSENT, Place, leaves

_Result = TypeVar("_Result")
Steps: TypeAlias = Generator[ExplorerCommand, Any, _Result]
"""Yields what it wants done, and is sent the result."""

MAX_LEFT = 6
"""Of a kind that cannot be deleted. So many show what a create does, and the user must remove each by hand."""
MAX_REFUSALS = 3
"""After so many, with no success, a create is no longer tried for the sake of another call."""


class Made(NamedTuple):
    """A call that was made."""

    pattern: CallPattern
    arguments: CallArguments
    heard: Heard
    named: dict[Place, KnownEntity]
    entities: list[KnownEntity]
    """Those that it listed, made, or was about."""
    marks: set[str]
    """The made-up texts among its arguments."""


class Caller:
    """It has a ledger of its own, so a probe uses only the keys that its own answers showed."""

    def __init__(
        self,
        patterns: Sequence[CallPattern],
        safety: Safety,
        send: Callable[[CallPattern, CallArguments], Steps[Heard]],
        random: Random,
    ) -> None:
        self.patterns, self.safety, self.random, self._send = patterns, safety, random, send
        self.ledger, self.inventor = Ledger(patterns), Inventor(random)
        self.successes: Counter[CallPattern] = Counter()
        self.refusals: Counter[CallPattern] = Counter()
        self.leftovers: list[Leftover] = []
        self._searched: set[CallPattern] = set()
        self._wanted: list[str] = []
        self._first_failed: dict[CallPattern, bool] = {}
        self._refused: Counter[tuple[CallPattern, KnownEntity]] = Counter()
        """The writes that named an entity and were refused, with no member wrong on purpose."""

    def usable(self, effect: str, kind: str) -> list[CallPattern]:
        """Those that make, list or are about the kind, and that are not known to fail. The recorded come first."""
        found = (pattern for pattern in self.patterns if pattern.effect == effect and self.works(pattern))
        return [pattern for pattern in found if about(pattern) == kind]

    def works(self, pattern: CallPattern) -> bool:
        patience = 1 if pattern.source == "guessed" and pattern.effect != "update" else MAX_REFUSALS
        return bool(self.successes[pattern] or (pattern.examples and self.refusals[pattern] < patience))

    def lists_of(self, kind: str) -> list[CallPattern]:
        lists = (pattern for pattern in self.patterns if pattern.view == "list" and pattern.kind == kind)
        return sorted(filter(self.works, lists), key=lambda pattern: len(members_of(pattern.base)))

    def can_make(self, kind: str) -> bool:
        can_remove = self.safety.permissions.can_reset or self.usable("delete", kind)
        lost = sum(leftover.kind == kind for leftover in self.leftovers)
        return lost + (0 if can_remove else len(self.ledger.own(kind))) < MAX_LEFT

    def call(
        self,
        pattern: CallPattern,
        example: CallArguments | None = None,
        entity: KnownEntity | None = None,
        exact: dict[Place, Json] | None = None,
    ) -> Steps[Made | None]:
        """None if it cannot be made. `entity` is its target or a key's; the `exact` members are sent as they are."""
        exact = exact or {}
        if pattern.effect == "create" and not self.can_make(pattern.kind):
            return None
        arguments = with_members(
            example or pattern.base, {place: ABSENT for place in exact if place[0] != "path" and exact[place] is ABSENT}
        )
        named = yield from self._named(pattern, arguments, entity, exact)
        if named is None:
            return None
        if pattern.effect == "delete" and pattern.target and (yield from self._is_held(named[pattern.target])):
            return None
        members = members_of(arguments)
        keys = {
            place: ABSENT
            for place in members
            if place in pattern.keys and (pattern.effect != "read" or place not in members_of(pattern.base))
        }
        keys |= {
            place: spelled_like(members[place], found.key(pattern.keys[place]), pattern)
            for place, found in named.items()
        }
        fresh = self._fresh(pattern, members, named) if pattern.effect != "read" else {}
        arguments = with_members(
            arguments, fresh | keys | {place: value for place, value in exact.items() if value is not ABSENT}
        )
        if not (yield from self._is_confirmed(pattern, arguments, named)):
            return None
        marks = {
            value for place, value in members_of(arguments).items() if type(value) is str and fresh.get(place) == value
        }
        made = yield from self.again(Made(pattern, arguments, Heard(), named, [], marks))
        if made.heard.is_refusal and pattern.effect != "read" and not exact:
            self._refused.update((pattern, found) for found in named.values())
        return made

    def again(self, made: Made) -> Steps[Made]:
        """Sends the very same arguments."""
        pattern, arguments, _, named, _, marks = made
        heard = yield from self._send(pattern, arguments)
        self.successes[pattern] += heard.ok
        self.refusals[pattern] += heard.is_sent and not heard.ok
        self._first_failed.setdefault(pattern, not heard.ok)
        target = named.get(pattern.target or ())
        parents = {found.kind: found for place, found in named.items() if place[0] == "path"}
        entities = [target] if target else []
        if pattern.effect == "create":
            entities = yield from self._note_create(made._replace(heard=heard), parents, marks)
        elif heard.ok and pattern.view == "list":
            entities = self.ledger.note(pattern, heard, parents)
        elif heard.ok and target:
            self._note_target(made._replace(heard=heard), target, marks)
            if pattern.effect == "delete" and target.kind not in self.ledger.keeps_deleted:
                reads = [read for read in self.usable("read", target.kind) if read.target and read.kind == target.kind]
                after = (yield from self.call(reads[0], None, target)) if reads else None
                self.ledger.keeps_deleted[target.kind] = bool(after and after.heard.ok)
        elif heard.ok and pattern.effect == "read":
            entities = self.ledger.note(pattern, heard, parents)
        return made._replace(heard=heard, entities=entities)

    def _named(
        self, pattern: CallPattern, arguments: CallArguments, given: KnownEntity | None, exact: dict[Place, Json]
    ) -> Steps[dict[Place, KnownEntity] | None]:
        """An entity for each key, innermost first, since a parent in the path must be that of its child."""
        places = [place for place in members_of(arguments) if place in pattern.keys and place not in exact]
        places.sort(
            key=lambda place: (place != pattern.target, place[0] != "path", -int(place[1]) if place[0] == "path" else 0)
        )
        named: dict[Place, KnownEntity] = {}
        for place in places:
            wanted = pattern.keys[place]
            inner = (child.parents.get(wanted.kind) for at, child in named.items() if at[0] == place[0] == "path")
            found = next(filter(None, inner), None)
            if found is None and given and given.kind == wanted.kind and given not in named.values():
                found = given
            found = found or (yield from self._entity(pattern, place, list(named.values())))
            if found and self._fits(pattern, place, found):
                named[place] = found
            elif place[0] == "path" or place == pattern.target:
                is_free = pattern.effect == "read" and pattern.source == "recorded" and place[0] != "path" and not given
                if not is_free:
                    return None
        return named

    def _fits(self, pattern: CallPattern, place: Place, entity: KnownEntity) -> bool:
        """The one test that every entity passes before a call names it."""
        outer = (wanted.kind for at, wanted in pattern.keys.items() if at[0] == place[0] == "path" and at < place)
        may_name = pattern.effect == "read" or entity.maker is not None or self.safety.may_refer(pattern, place)
        return (
            may_name
            and entity.key(pattern.keys[place]) is not None
            and set(outer) <= entity.parents.keys() | {entity.kind}
        )

    def _entity(self, pattern: CallPattern, place: Place, others: list[KnownEntity]) -> Steps[KnownEntity | None]:
        """One that is known, or else listed, or else made."""
        kind = pattern.keys[place].kind

        def known() -> KnownEntity | None:
            fitting = [
                entity for entity in self.ledger.of(kind) if entity not in others and self._fits(pattern, place, entity)
            ]
            if pattern.effect == "delete" and place == pattern.target:
                fitting = [entity for entity in fitting if not self.ledger.dependants(entity)]
            fewest = min((self._refused[pattern, entity] for entity in fitting), default=0)
            fitting = [entity for entity in fitting if self._refused[pattern, entity] == fewest]
            if fitting and pattern.effect == "create" and self._first_failed.get(pattern):
                return max(
                    fitting,
                    key=lambda entity: len({other.kind for other in self.ledger.own() if entity in other.needs}),
                )
            return self.random.choice(fitting) if fitting else None

        if (found := known()) or kind in self._wanted:
            return found
        self._wanted.append(kind)
        try:
            if pattern.effect == "read" or self.safety.may_refer(pattern, place):
                for listing in self.lists_of(kind)[:2]:
                    if not found and listing not in self._searched:
                        self._searched.add(listing)
                        yield from self.call(listing)
                        found = known()
            if found is None and (pattern.effect != "read" or place == pattern.target):
                yield from self.make(kind)
        finally:
            self._wanted.pop()
        return found or known()

    def make(self, kind: str, parent: KnownEntity | None = None) -> Steps[KnownEntity | None]:
        for pattern in self.usable("create", kind):
            made = yield from self.call(pattern, self.random.choice(pattern.examples), parent)
            if made and made.entities:
                return made.entities[0]
        return None

    def _fresh(
        self, pattern: CallPattern, members: dict[Place, Json], named: dict[Place, KnownEntity]
    ) -> dict[Place, Json]:
        """What is made under the run's own entity can overwrite nothing, so it may keep the keys that were recorded."""
        is_own_child = pattern.effect == "create" and any(place[0] == "path" and named[place].maker for place in named)
        is_literal = is_own_child and self._first_failed.get(pattern, False)
        fresh = self.inventor.members(pattern, members, self.safety.is_included(pattern), not is_literal)
        if pattern.target in named:
            key = named[pattern.target].key(pattern.keys[pattern.target])
            fresh |= {place: key for place in members if pattern.repeats_target(place)}
        return fresh

    def _is_confirmed(
        self, pattern: CallPattern, arguments: CallArguments, named: dict[Place, KnownEntity]
    ) -> Steps[bool]:
        """A number names another entity under another path, or in another field. So a read must show ours first."""
        target, path = named.get(pattern.target or ()), pattern.signature
        if pattern.effect == "read" or target is None or pattern.target is None or self.safety.permissions.can_reset:
            return True
        is_number = str(target.key(pattern.keys[pattern.target])).isdecimal()
        if not is_number or (pattern.target[0] != "path" and target.is_there):
            return True
        home = target_path(pattern, arguments)
        if home in target.confirmed and target.is_there:
            return True
        item_path = None if pattern.target[0] != "path" else f"{path.before(int(pattern.target[1])).path}/{PARAMETER}"
        for read in self.usable("read", target.kind):
            if (
                read.view != "item"
                or read.kind != target.kind
                or item_path not in (None, read.signature.path.rstrip("/"))
            ):
                continue
            made = yield from self.call(read, None, target)
            if made and made.heard.ok:
                return target.shows_in(made.heard.value)
            if made and made.heard.is_refusal and self.successes[read]:
                return pattern.effect == "delete"  # The key is nobody else's, and ours may be there but unreadable.
        numbers = {
            str(target.fields[name])
            for name in (*vocabulary.OWN_KEYS, "number", "iid")
            if type(target.fields.get(name)) is int
        }
        return target.is_there and len(numbers) < 2 and home.rpartition("/")[0] == target.made_at.rstrip("/")

    def _is_held(self, entity: KnownEntity) -> Steps[bool]:
        """Whether an entity that stays needs it. A failed create that named it may have made one."""
        for kind in dict.fromkeys(
            failed.pattern.kind for failed in self.ledger.unchecked if entity in failed.named.values()
        ):
            for listing in self.lists_of(kind)[:1]:
                yield from self.call(listing)
            self.ledger.find_strays(kind)
        return not entity.is_deleted and entity in self.ledger.kept()

    def _note_target(self, made: Made, target: KnownEntity, marks: set[str]) -> None:
        pattern = made.pattern
        if pattern.effect == "delete":
            target.is_deleted = True
            return
        if pattern.effect == "update":
            target.marks |= marks
            target.needs += [
                other for other in made.named.values() if other is not target and other not in target.needs
            ]
        shown = self.ledger.shown(pattern, made.heard.value)[:1] if pattern.kind == target.kind else []
        for fields in shown:
            if pattern.effect == "update" or target.maker is None or target.shows_in(fields):
                target.fields = target.fields | fields
                target.confirmed.add(target_path(pattern, made.arguments))
                self.ledger.index(target)
        if pattern.effect == "update" and not shown:
            sent = members_of(made.arguments).items()
            target.fields |= {
                name_at(place): value for place, value in sent if value in marks and name_at(place) in target.fields
            }

    def _note_create(self, made: Made, parents: dict[str, KnownEntity], marks: set[str]) -> Steps[list[KnownEntity]]:
        """It is the run's own only if its key is new, and something says that it was made and not just found."""
        pattern, heard, members = made.pattern, made.heard, members_of(made.arguments)
        fields = {name_at(place): value for place, value in members.items() if type(value) is str and value in marks}
        fields |= {wanted.fields[0]: members[place] for place, wanted in pattern.new_keys.items() if place in members}
        shown = self.ledger.made_by(pattern, heard, marks) if heard.ok else {}
        is_named = not pattern.new_keys.keys().isdisjoint(members)
        has_id = any("id" in entity.fields for entity in self.ledger.of(pattern.kind))
        if heard.ok and marks and not shown and (has_id or not is_named):
            shown = yield from self._listed_with(pattern.kind, parents, marks)
        echoes = [
            bool(value) and str(value).lower() in str(shown[name]).lower()
            for name, value in fields.items()
            if name in shown
        ]
        is_as_sent = bool(fields) and (any(echoes) or not echoes)
        fields |= shown
        path = pattern.signature.filled(made.arguments["path"])
        entity = KnownEntity(pattern.kind, fields, parents, pattern, path, list(made.named.values()), set(marks))
        known = self.ledger.find(pattern.kind, fields, parents)
        if heard.is_sent and (heard.response is None or heard.response.status in (502, 504)):
            self._lose(entity, "its create got no answer")
        if heard.is_sent and not heard.ok:
            self.ledger.note_failed_create(pattern, made.named)
        if not heard.ok or (known and not known.is_deleted and known.is_there):
            return []
        is_new = (
            (heard.response and heard.response.status == HTTPStatus.CREATED)
            or is_as_sent
            or any(other.maker for other in entity.needs)
            or self.ledger.is_later(entity)
        )
        if entity.key(self.ledger.key_of(entity.kind)) is None or not is_new:
            self._lose(entity, "the answer does not show which entity it made")
            return []
        if known:
            known.is_deleted = True  # A delete took it along, and its key is given again.
        if not any(other.kind == entity.kind for other in self.ledger.made):
            # Those that were refused may have needed one.
            self.refusals -= Counter(other for other in self.refusals if other.source == "recorded")
        self.ledger.add(entity)
        self.ledger.made.append(entity)
        return [entity]

    def _listed_with(self, kind: str, parents: dict[str, KnownEntity], marks: set[str]) -> Steps[dict[str, Json]]:
        """The new entity that holds a made-up text, where the answer to its create did not show it."""
        for listing in self.lists_of(kind)[:1]:
            named = yield from self._named(listing, listing.base, parents.get(about(listing)), {})
            keys = {place: found.key(listing.keys[place]) for place, found in (named or {}).items()}
            heard = yield from self._send(listing, with_members(listing.base, keys))
            for fields in self.ledger.shown(listing, heard.value):
                if any(leaf in marks for _, leaf in leaves(fields)) and not self.ledger.find(kind, fields, parents):
                    return fields
        return {}

    def _lose(self, entity: KnownEntity, reason: str) -> None:
        key = entity.key(self.ledger.key_of(entity.kind)) or min(entity.marks, default="")
        self.leftovers.append(Leftover(entity.kind, str(key), str(entity.maker and entity.maker.signature), reason))

    def remove(self, entity: KnownEntity) -> Steps[bool]:
        if entity in self.ledger.kept():
            return entity.is_deleted
        for pattern in self.usable("delete", entity.kind):
            made = None if entity.is_deleted else (yield from self.call(pattern, most_final(pattern), entity))
            if made and made.heard.is_refusal and self.successes[pattern]:
                entity.is_deleted = made.heard.says_missing or not entity.is_there
        return entity.is_deleted

    def missing_key(self, wanted: KeyOf) -> Json:
        """One that no entity has, in the form of those that some have."""
        keys = (entity.key(wanted) for entity in self.ledger.of(wanted.kind))
        key = next(filter(None, keys), None)
        if key is None or not str(key).isdecimal():
            return key and self.inventor.like(key)
        return type(key)(self.inventor.number())

    def unremoved(self) -> list[Leftover]:
        for entity in self.ledger.own():
            reason = "its delete failed, or was not sent"
            if entity in self.ledger.kept():
                reason = "an entity that the application keeps still needs it"
            elif entity.kind not in self.safety.deletable and not self.usable("delete", entity.kind):
                reason = "no call is known that deletes it"
            self._lose(entity, reason if entity.is_there else "it may have gone with what it named")
        for stray, create in self.ledger.strays.items():
            self._lose(replace(stray, maker=create), "its create failed, but the application stored it")
        return self.leftovers
