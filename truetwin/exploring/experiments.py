"""What is worth asking of an application: each experiment is a few calls about one tool."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from truetwin.exploring.caller import Caller, Made, Steps
from truetwin.exploring.ledger import KnownEntity
from truetwin.exploring.patterns import (
    CallArguments,
    CallPattern,
    about,
    members_of,
    most_final,
    name_at,
    names_of,
    with_members,
)
from truetwin.exploring.safety import is_password, is_plain_update, is_selector
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, is_scalar
from truetwin.values.names import is_identifier_field, is_time_field, words_of
from truetwin.values.pointers import ABSENT, Place
from truetwin.values.tokens import looks_like_an_id

_MAX_READS_BACK = 4
_MAX_SHAPES = 4
"""Of one tool's recorded calls, each with other members."""


@dataclass(eq=False)
class Experiment:
    pattern: CallPattern
    rank: int
    """0 for what no capture should lack, up to 3 for what is seldom asked."""
    run: Callable[[], Steps[object]]
    member: str = ""
    """The name that it is about."""
    is_ordinary: bool = False
    """Whether a client would make such calls in its daily work."""
    runs: int = 0


def shapes_of(calls: list[CallArguments]) -> list[CallArguments]:
    """One call for each set of members, those with most first."""
    by_members = {frozenset(map(names_of, members_of(call))): call for call in calls}
    return sorted(by_members.values(), key=lambda call: -len(members_of(call)))[:_MAX_SHAPES]


class Writes:
    def __init__(self, caller: Caller) -> None:
        self._caller, self._random = caller, caller.random

    def experiments(self, pattern: CallPattern) -> Iterator[Experiment]:
        for number, example in enumerate(shapes_of(pattern.examples)):
            if members_of(example).keys() - pattern.keys.keys() or not is_plain_update(pattern):
                yield Experiment(pattern, min(number, 1), partial(self.write, pattern, example), is_ordinary=True)
        for failure in shapes_of(pattern.failures):
            yield Experiment(pattern, 1, partial(self.write, pattern, failure))
        if not pattern.examples:
            return
        if pattern.effect == "create":
            yield from self._of_create(pattern)
        elif pattern.effect == "delete" and pattern.target:
            yield Experiment(pattern, 0, partial(self._after_delete, pattern))
            for create in (other for other in self._caller.patterns if other.effect == "create" and other.examples):
                for place in (place for place, wanted in create.keys.items() if wanted.kind == about(pattern)):
                    yield Experiment(pattern, 1, partial(self._cascade, pattern, create, place), create.kind)
        elif pattern.target:
            yield from self._of_update(pattern)

    def _of_create(self, pattern: CallPattern) -> Iterator[Experiment]:
        base, further = members_of(pattern.base), self._further_members(pattern)
        known = {place: value for place, value in further.items() if place in pattern.members}
        yield Experiment(pattern, 0, partial(self.write, pattern, pattern.base), is_ordinary=True)
        yield Experiment(pattern, 1, partial(self._twice, pattern))
        if known:
            yield Experiment(pattern, 1, partial(self._with, pattern, known))
        if further != known:
            yield Experiment(pattern, 1, partial(self._with, pattern, further))
        for place in (place for place in base if place[0] != "path"):
            yield Experiment(pattern, 1, partial(self.write, pattern, None, {place: ABSENT}), name_at(place))
        for place, value in further.items():
            yield Experiment(
                pattern,
                2 if place in known else 3,
                partial(self._with, pattern, {place: value}),
                name_at(place),
                place in known,
            )
        yield from self._faults(pattern, base | known, 2)

    def _of_update(self, pattern: CallPattern) -> Iterator[Experiment]:
        further = self._further_members(pattern)
        sent = {
            place: value for place, value in pattern.members.items() if place != pattern.target and place[0] != "path"
        }
        for place, value in (sent | further).items():
            is_usual = (
                place in sent
                or pattern.source == "guessed"
                or any(
                    name_at(place) == name_at(other)
                    for create in self._caller.usable("create", pattern.kind)
                    for other in create.members
                )
            )
            yield Experiment(
                pattern, 1 if is_usual else 2, partial(self._with, pattern, {place: value}), name_at(place), is_usual
            )
            if is_plain_update(pattern) and is_scalar(value) and int not in map(type, place):
                yield Experiment(pattern, 3, partial(self.write, pattern, None, {place: None}), name_at(place))
        yield from self._faults(pattern, sent, 3)

    def _faults(self, pattern: CallPattern, members: dict[Place, Json], rank: int) -> Iterator[Experiment]:
        """Each has one member wrong. A number for a key might be that of someone's entity, so none is made up here.

        Nor is an entity given a wrong key of its own, by which it could not be deleted.
        """
        for place, value in members.items():
            is_own_key = place[0] == "path" or place in pattern.new_keys or pattern.repeats_target(place)
            if is_own_key or is_password(name_at(place)):
                continue
            is_number = type(value) in (int, float) or str(value).isdecimal()
            if place in pattern.keys:
                yield Experiment(pattern, rank - 1, partial(self._dangling, pattern, place), name_at(place))
                continue
            wrong: list[Json] = ["many", -1, 10**6] if is_number else ["maybe"] if type(value) is bool else []
            if type(value) is str and not is_number:
                is_choice = (
                    place in pattern.choices
                    or not vocabulary.STATE_WORDS.isdisjoint(words_of(name_at(place)))
                    or (value.isalpha() and len(set(pattern.values_at(place))) < 3)
                )
                wrong = ["unheard"] if is_choice or "@" in value else [""] if place in members_of(pattern.base) else []
            for number, fault in enumerate(wrong):
                yield Experiment(
                    pattern, rank + bool(number), partial(self.write, pattern, None, {place: fault}), name_at(place)
                )

    def _further_members(self, pattern: CallPattern) -> dict[Place, Json]:
        """Those that its least call lacks: of its other calls, of its kind's other writes, and of entities' fields."""
        base = members_of(pattern.base)
        further = {place: value for place, value in pattern.members.items() if place not in base}
        if pattern.effect == "create" or is_plain_update(pattern):
            holder = self._holder(pattern)
            for other in self._caller.patterns:
                if (
                    other.kind == pattern.kind
                    and other is not pattern
                    and (other.effect == "create" or is_plain_update(other))
                ):
                    inner = self._holder(other)
                    for place, value in other.members.items():
                        own = (*holder, *place[len(inner) :])
                        if (
                            place[: len(inner)] == inner
                            and place != other.target
                            and place not in other.new_keys
                            and own not in base
                        ):
                            further.setdefault(own, value)
                            if place in other.keys:
                                pattern.keys.setdefault(own, other.keys[place])
            if not pattern.optional and pattern.source != "declared":
                fields = {(*holder, name): value for name, value in self._plain_fields(pattern.kind).items()}
                further = {place: value for place, value in fields.items() if place not in base} | further
        return {place: value for place, value in further.items() if place[0] != "path" and _is_harmless(pattern, place)}

    def _holder(self, pattern: CallPattern) -> Place:
        """Where the members of an entity lie in a body, within any wrappers."""
        fields = {name for entity in self._caller.ledger.of(pattern.kind) for name in entity.fields}
        places = [place for place in pattern.members if place[0] == "body" and place != pattern.target]
        holders = Counter(place[:-1] for place in places if place[-1] in fields) or Counter(
            place[:-1] for place in places
        )
        return min(holders, key=lambda holder: (-holders[holder], len(holder)), default=("body",))

    def _plain_fields(self, kind: str) -> dict[str, Json]:
        """Those that a client may well set: they differ among the entities, and are no keys or clocks."""
        entities = self._caller.ledger.of(kind)
        fields: dict[str, Json] = {}
        for entity in entities:
            fields |= {name: value for name, value in entity.fields.items() if is_scalar(value) and value is not None}
        return {
            name: value
            for name, value in fields.items()
            if not (
                is_identifier_field(name)
                or is_time_field(name)
                or (looks_like_an_id(str(value)) and type(value) is str)
                or name.startswith("_")
            )
            if name not in self._caller.ledger.key_of(kind).fields
            and any(entity.fields.get(name) != value for entity in entities)
        }

    def _other_value(self, pattern: CallPattern, place: Place, value: Json) -> Json:
        """Any that was sent there, or that an entity holds."""
        held = (
            [entity.fields.get(name_at(place)) for entity in self._caller.ledger.of(pattern.kind)]
            if place not in pattern.choices
            else []
        )
        alike = [
            other
            for other in held
            if type(other) is type(value) and is_scalar(other) and not (type(other) is str and looks_like_an_id(other))
        ]
        values = [*pattern.values_at(place), *alike, value, *([not value] if type(value) is bool else [])]
        return self._random.choice(list({repr(other): other for other in values}.values()))

    def _with(self, pattern: CallPattern, members: dict[Place, Json]) -> Steps[None]:
        """The least call, with these members. An update sends only what it always does."""
        chosen = {place: self._other_value(pattern, place, value) for place, value in members.items()}
        base, calls = pattern.base, [members_of(call) for call in pattern.examples]
        if (
            is_plain_update(pattern)
            and (len(calls) > 1 or pattern.signature.method == "PATCH")
            and pattern.source != "declared"
        ):
            seldom = [
                place for place in members_of(base) if place[0] == "body" and not all(place in call for call in calls)
            ]
            base = with_members(base, dict.fromkeys(seldom, ABSENT))
        made = yield from self.write(pattern, with_members(base, chosen))
        if made and made.heard.ok and pattern.source == "recorded" and chosen.keys() - pattern.members.keys():
            yield from self._discard(made)

    def write(
        self,
        pattern: CallPattern,
        example: CallArguments | None,
        exact: dict[Place, Json] | None = None,
        entity: KnownEntity | None = None,
    ) -> Steps[Made | None]:
        """And the reads that show what it did."""
        caller = self._caller
        made = yield from caller.call(pattern, example, entity, exact)
        if made is None or made.heard.is_refusal or not made.heard.is_sent:
            return made
        for written in made.entities:
            if made.heard.ok:
                yield from self._read_back(made, written)
            if written.is_deleted and (example or pattern.base) != most_final(pattern) != pattern.base:
                yield from caller.call(pattern, most_final(pattern), written)
        if exact or not made.heard.ok:
            yield from self._discard(made)
        return made

    def _discard(self, made: Made) -> Steps[None]:
        """An entity that took an odd value or an untried member, or whose write failed, may break other calls."""
        for entity in made.entities:
            if entity.maker and not self._caller.ledger.dependants(entity):
                yield from self._caller.remove(entity)

    def _read_back(self, made: Made, entity: KnownEntity) -> Steps[None]:
        """A tool's first successes are read through every view, and later ones through one."""
        caller, pattern = self._caller, made.pattern
        reads = [read for read in caller.usable("read", entity.kind) if read.target]
        reads.sort(
            key=lambda read: (
                -len(_nouns(read) & _nouns(pattern)),
                read.view == "list",
                len(read.signature.last_words),
                len(read.signature.steps),
            )
        )
        successes, lists = caller.successes[pattern], caller.lists_of(entity.kind)[:1]
        if successes <= 1 and pattern.effect != "delete":
            chosen = [*reads[:_MAX_READS_BACK], *lists]
        elif successes <= 2:
            chosen = [*reads[:1], *lists]
        else:
            has_answer = pattern.effect == "delete" or bool(caller.ledger.shown(pattern, made.heard.value))
            chosen = (
                []
                if has_answer and self._random.random() < 0.5
                else self._random.choice([reads[:1] or lists] * 2 + [lists])
            )
        for read in chosen:
            parent = entity.parents.get(about(read)) if read.view == "list" else None
            shown = yield from caller.call(read, fullest(read), parent or (entity if read.target else None))
            if shown and not shown.heard.ok and not shown.heard.is_refusal:
                return
        if successes > 1:
            return
        others = [other for other in (*made.named.values(), *entity.needs) if other is not entity and other.is_there]
        for other in dict.fromkeys(others):
            for read in [
                read
                for read in caller.usable("read", other.kind)
                if read.target and read.kind in (other.kind, entity.kind)
            ][:2]:
                yield from caller.call(read, fullest(read), other)

    def _twice(self, pattern: CallPattern) -> Steps[None]:
        made = yield from self._caller.call(pattern, shapes_of(pattern.examples)[0])
        if made and made.entities and self._caller.can_make(pattern.kind):
            yield from self._caller.again(made)

    def _dangling(self, pattern: CallPattern, place: Place) -> Steps[None]:
        """A number is that of an entity which the run has just deleted."""
        caller, wanted = self._caller, pattern.keys[place]
        key = caller.missing_key(wanted)
        if key is not None and str(key).isdecimal():
            entity = (yield from caller.make(wanted.kind)) if caller.usable("delete", wanted.kind) else None
            key = entity.key(wanted) if entity and (yield from caller.remove(entity)) else None
        if key is not None:
            yield from self.write(pattern, None, {place: key})

    def _after_delete(self, pattern: CallPattern) -> Steps[None]:
        """An entity is deleted, and then each call about it is made once more."""
        caller = self._caller
        entity = yield from caller.make(about(pattern))
        if entity is None:
            return
        updates = [
            update
            for update in caller.usable("update", entity.kind)
            if update.signature.method != "PUT" and update.signature.verb != "put"
        ]
        made = yield from self.write(pattern, None, None, entity)
        if made is None or not made.heard.ok:
            return
        for other in (pattern, *updates[:_MAX_READS_BACK]):
            later = yield from caller.call(other, None, entity)
            if later and later.heard.ok and other.effect == "update":
                entity.is_deleted = False  # It was restored, or made anew.
                yield from caller.remove(entity)

    def _cascade(self, pattern: CallPattern, create: CallPattern, place: Place) -> Steps[None]:
        """What a delete takes along. Without a reset, only where an orphan could be removed for good."""
        caller = self._caller
        if (
            not caller.safety.permissions.can_reset
            and place[0] != "path"
            and caller.ledger.keeps_deleted.get(create.kind, True)
        ):
            return
        parent = yield from caller.make(about(pattern))
        example = with_members(create.base, {place: create.members.get(place, 0)})
        made = (yield from caller.call(create, example, parent)) if parent else None
        if parent is None or made is None or not made.entities:
            return
        child = made.entities[0]
        reads = [read for read in caller.usable("read", child.kind) if read.target and read.kind == child.kind][:1]
        deleted = yield from caller.call(pattern, None, parent)
        if deleted and deleted.heard.ok:
            for read in (*reads, *caller.lists_of(child.kind)[:1]):
                shown = yield from caller.call(read, None, child if read in reads else parent)
                if shown and shown.heard.ok and child in shown.entities and parent in child.needs:
                    child.needs.remove(parent)
            yield from caller.remove(child)  # An orphan may break reads.


def fullest(read: CallPattern) -> CallArguments:
    """A read that is told which attributes to show is asked for all."""
    asks_all = (
        call
        for call in read.examples
        if any(str(value).lower() in vocabulary.EVERYTHING for value in members_of(call).values())
    )
    return next(asks_all, read.base) if read.view == "item" else read.base


def _nouns(pattern: CallPattern) -> set[str]:
    return (
        {word.removeprefix("un").removesuffix("s") for word in pattern.signature.last_words}
        - vocabulary.VERBS
        - {pattern.kind}
    )


def _is_harmless(pattern: CallPattern, place: Place) -> bool:
    """Whether a member that the least call lacks keeps a write to its own entity."""
    is_far_reaching = any(not vocabulary.FAR_REACHING_WORDS.isdisjoint(words_of(name)) for name in names_of(place))
    is_recorded = any(place in members_of(call) for call in pattern.examples)
    return is_recorded or not (
        is_far_reaching
        or is_selector(place)
        or place[0] == "query"
        or (place in pattern.new_keys and pattern.effect != "create")
    )
