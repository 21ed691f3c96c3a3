"""What a call does: the rows that it makes, changes and deletes."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Constant, If, Name, apply, parts_of
from truetwin.environment.learning.evidence import name_gain
from truetwin.environment.learning.history.histories import CHILD, NEW, SELF, Approach
from truetwin.environment.learning.history.timeline import ObservedEntity
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.recording.calls import Endpoint, Recorded
from truetwin.environment.learning.types.layout import plain_name
from truetwin.environment.learning.types.sites import Kind
from truetwin.environment.learning.writes.examples import Taught, Write, WriteExample
from truetwin.environment.learning.writes.setters import create_of, update_of
from truetwin.environment.model import Create, Delete, Effect, Update
from truetwin.values.jsonvalue import Json, same
from truetwin.values.pointers import Place

_MAX_CHILDREN = 12


class _Creation(NamedTuple):
    effect: Create
    kind: Kind
    examples: list[WriteExample]
    """Empty unless the effect's name stands for just this row."""


class Effects:
    def __init__(self, world: World) -> None:
        self._world, self.taught = world, Taught()
        self._children: defaultdict[Recorded, list[ObservedEntity]] = defaultdict(list)
        for entity, call in world.lifetimes.born.items():
            if not entity.creator:
                self._children[call].append(entity)

    def of(self, calls: list[Recorded], kind: Kind | None, effect: str, rows: Expression) -> list[Effect]:
        """For calls of one endpoint that did one kind of thing. `rows` gives what an update or delete is about."""
        world, effects = self._world, list[Effect]()
        creations: list[_Creation] = []
        if kind and effect == "create":
            examples = [(call, entity) for call in calls for entity in world.timeline.deeds[call].created]
            creations.append(
                _Creation(create_of(Write(self.taught, world, kind, NEW, calls, examples), "new"), kind, examples)
            )
        creations += self._side_creations(calls)
        effects += [creation.effect for creation in creations]
        for creation in creations:
            effects += self._links(creation, creations)
        approaches: defaultdict[Approach, list[WriteExample]] = defaultdict(
            list, {SELF: []} if kind and effect != "create" else {}
        )
        for call in calls:
            subjects = {SELF: world.timeline.deeds[call].subjects.get("self", [])} if effect == "none" else {}
            for approach, entities in (world.histories.reached.get(call) or subjects).items():
                approaches[approach] += [
                    (call, entity) for entity in entities[:3] if world.row(entity, world.before[call])
                ]
        for approach, examples in approaches.items():
            reached = (
                kind
                if approach == SELF and effect != "create"
                else examples[0][1].kind
                if examples and approach != NEW
                else None
            )
            target = (
                rows if approach == SELF else Name(approach.root, (approach.through,) if approach.through else (), True)
            )
            examples = [example for example in examples if example[1].kind is reached]
            if reached and (update := update_of(Write(self.taught, world, reached, approach, calls, examples), target)):
                effects.append(update)
        return [*effects, Delete(rows)] if kind and effect == "delete" else effects

    def update_like_create(self, endpoint: Endpoint, kind: Kind) -> list[Effect]:
        """For an update that was never recorded: it takes what a create of the type takes."""
        creates = [entity.creator for entity in self._world.relations.entities[kind] if entity.creator][:_MAX_CHILDREN]
        update = update_of(Write(self.taught, self._world, kind, SELF, creates, [], endpoint=endpoint), Name("self"))
        return [update] if update else []

    def _side_creations(self, calls: list[Recorded]) -> Iterator[_Creation]:
        """The first child of a type that each call made, then the second, and so on."""
        made: defaultdict[tuple[Kind, int], list[WriteExample]] = defaultdict(list)
        for call in calls:
            numbers: Counter[Kind] = Counter()
            for entity in self._children.get(call, ()):
                made[entity.kind, numbers[entity.kind]].append((call, entity))
                numbers[entity.kind] += 1
        nested = {
            kind: examples for (kind, number), examples in made.items() if not number and self._nesting(kind, examples)
        }
        for kind, firsts in nested.items():
            every = [example for (other, _), examples in made.items() if other is kind for example in examples]
            each = self._nesting(kind, firsts)
            yield _Creation(
                create_of(Write(self.taught, self._world, kind, CHILD, calls, every, each), "child"), kind, []
            )
        for (kind, number), examples in made.items():
            if (
                kind not in nested
                and number < _MAX_CHILDREN
                and not kind.is_document
                and self._is_usual(kind, examples, calls)
            ):
                create = create_of(Write(self.taught, self._world, kind, CHILD, calls, examples), f"child_{kind.name}")
                making = {call for call, _ in examples}
                named = (place for place in examples[0][0].sent if name_gain(kind.name, str(place[-1])))
                asking = next(
                    (place for place in named if all((place in call.sent) == (call in making) for call in calls)), None
                )
                once = If(apply("filled", Name("args", asking or ())), Constant([None]), Constant([]))
                yield _Creation(replace(create, each=once) if asking else create, kind, examples if not number else [])

    def _links(self, creation: _Creation, creations: list[_Creation]) -> Iterator[Update]:
        """What a call makes may name something else that it makes. What was derived from that name is set again."""
        links: dict[str, Expression] = {}
        for name, (named, key) in self._world.relations.references[creation.kind].items():
            for other in creations:
                made = (
                    dict(other.examples)
                    if other is not creation and other.kind is named and other.effect.name != "new"
                    else {}
                )
                pairs = [(entity, made[call]) for call, entity in creation.examples if call in made]
                if pairs and all(same(_first_shown(entity, name), child.latest.get(key)) for entity, child in pairs):
                    bound = other.effect.name
                    links[name] = If(Name(bound), Name(bound, (key,)), Name("self", (name,)))
        if not links:
            return
        yield Update(Name(creation.effect.name), links)
        derived = {
            field: expression
            for field, expression in creation.effect.fields.items()
            if field not in links and any(_reads(part, links) for part in parts_of(expression))
        }
        if derived:
            yield Update(Name(creation.effect.name), derived)

    def _nesting(self, kind: Kind, examples: list[WriteExample]) -> Place | None:
        """Where each call sent one object for each child that it made."""

        def fits(call: Recorded, place: Place) -> bool:
            made = [child for child in self._children[call] if child.kind is kind]
            return (*place, 0) in call.sent and len(call.sent[place]) == len(made) and len(place) > 1

        places = (place for place in examples[0][0].sent if all(fits(call, place) for call, _ in examples))
        return next((place for place in places if kind in self._embedded_as(str(place[-1]))), None)

    def _embedded_as(self, member: str) -> set[Kind]:
        references = self._world.relations.references.values()
        return {
            named
            for fields in references
            for name, (named, _) in fields.items()
            if plain_name(name) == plain_name(member)
        }

    def _is_usual(self, kind: Kind, examples: list[WriteExample], calls: list[Recorded]) -> bool:
        """Not one that only a member of some calls asked for."""
        sent = [value for call, _ in examples for place, value in call.sent.items() if len(place) > 2]
        asked = any(type(held) is str and held in sent for _, entity in examples for held in entity.latest.values())
        return not asked or len(examples) == len(calls)


def _first_shown(entity: ObservedEntity, field: str) -> Json:
    return next((sighting.fields[field] for sighting in entity.sightings if field in sighting.fields), None)


def _reads(part: Expression, fields: Container[Json]) -> bool:
    return isinstance(part, Name) and part.root == "self" and bool(part.place) and part.place[0] in fields
