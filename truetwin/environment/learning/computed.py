"""Fields that follow from other facts, and so are computed when read: copies, counts, lists of children and texts."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import (
    Constant,
    Fresh,
    Guess,
    If,
    Name,
    Rows,
    apply,
    constant,
    parts_of,
)
from truetwin.environment.language.primitives import is_number
from truetwin.environment.language.syntax import spelling_of
from truetwin.environment.learning.evidence import MIN_EVIDENCE, MIN_FORMULA_EXAMPLES, WORD_BITS, evidence, name_gain
from truetwin.environment.learning.generated import fresh_like
from truetwin.environment.learning.history.histories import NEW, SELF
from truetwin.environment.learning.history.timeline import SAMPLED_ENTITIES, Observation, ObservedEntity
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.offers import SAMPLED_VALUES, offer_aggregates, offer_row
from truetwin.environment.learning.pool import Candidate, Wanted
from truetwin.environment.learning.recording.calls import Recorded
from truetwin.environment.learning.search import Search
from truetwin.environment.learning.types.layout import QUERY_FIELD, plain_name
from truetwin.environment.learning.types.sites import Kind, is_minted
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, fingerprint, is_blank, same
from truetwin.values.names import singular, words_of
from truetwin.values.pointers import ABSENT

_MAX_EXAMPLES = 40
_MIN_HITS, _MIN_NEARLY = 0.85, 10
QualifiedName = tuple[str, str]
_DERIVATIONS: dict[type, tuple[str, ...]] = {
    str: ("tail", "md5", "escape", "upper", "lower", "parse"),
    list: ("count", "filled", "first"),
    int: ("text",),
}
"""What another field may be of one that holds such a value."""


class Computed:
    def __init__(self, world: World) -> None:
        self._world = world
        self.fields: defaultdict[Kind, dict[str, Expression]] = defaultdict(dict)
        self.unseen: defaultdict[ObservedEntity, dict[str, Json]] = defaultdict(dict)
        """For a count, how many of what it counts the capture never showed."""
        self._needs: dict[QualifiedName, set[QualifiedName]] = {}
        self._lookups = world.timeline.addresses.lookup_fields()
        self._sent = self._sent_fields()
        searches = {kind: self._search(kind) for kind in world.relations.values}
        # What a path says is explained by what is shown, and not the other way round.
        for is_hidden in (True, False):
            for kind, (search, examples) in searches.items():
                for name in (name for name in world.relations.values[kind] if (name[:1] == "@") == is_hidden):
                    self._learn(kind, name, search, examples)

    def _sent_fields(self) -> set[tuple[Kind, str]]:
        """Those that a client sets."""
        return {
            (entity.kind, name)
            for entity, name, run in self._world.histories.changes()
            if run.cause and run.cause.approach in (NEW, SELF) and plain_name(name) in run.cause.call.sent_names
            if name not in self._world.relations.references[entity.kind] or not _sends_objects(run.cause.call, name)
        }

    def _search(self, kind: Kind) -> tuple[Search, list[tuple[ObservedEntity, Observation]]]:
        world, examples = self._world, _examples(self._world, kind)
        stores = [world.after[sighting.call] for _, sighting in examples]
        rows = [world.row(entity, store) for (entity, _), store in zip(examples, stores, strict=True)]
        search = Search(
            [Context(world.types, {}, store, {"self": row}) for store, row in zip(stores, rows, strict=True)]
        )
        offer_row(search, world, kind, "self", 2)
        for name, values in world.relations.values[kind].items():
            first = next((value for value in values if value is not ABSENT and value), None)
            for function in _DERIVATIONS.get(type(first), ()):
                search.offer(apply(function, Name("self", (name,))), 3, name, ("self", name), name in kind.key)
            if type(first) is dict:
                for member in list(first)[:SAMPLED_VALUES]:
                    search.offer(Name("self", (name, member)), 3, member, ("self", name))
        for other, name, key in world.relations.may_name(kind):
            scopes = [
                scope
                for scope in world.relations.values[kind]
                if scope[:1] == "@" and scope in world.relations.values[other]
            ]
            match = (
                (name, Name("self", (key,))),
                *((scope, Name("self", (scope,))) for scope in scopes if scope != name),
            )
            offer_aggregates(
                search, world, other, Rows(other.name, match), 2.5 + (name not in world.relations.references[other])
            )
        is_summary = kind.is_document and kind.key in ((), (QUERY_FIELD,))
        for other in world.relations.values:
            if is_summary and other.key and QUERY_FIELD not in other.key:
                offer_aggregates(search, world, other, Rows(other.name), 2.5)
        return search, examples

    def _learn(self, kind: Kind, name: str, search: Search, examples: list[tuple[ObservedEntity, Observation]]) -> None:
        world = self._world
        wanted = {at: sighting.fields[name] for at, (_, sighting) in enumerate(examples) if name in sighting.fields}
        values = [value for value in wanted.values() if value is not ABSENT]
        is_lookup = name in kind.key[:1] or (name[:1] != "@" and name in (*kind.key, *self._lookups[kind]))
        if not values or is_lookup or (kind, name) in self._sent or (kind.is_document and name in kind.key):
            return
        if fresh := self._of_each_answer(kind, name):
            self.fields[kind][name] = fresh
            return
        if any(any_clock(value) for value in values) or name in world.histories.volatile[kind]:
            return
        search.allows = lambda candidate: not self._reaches(self._read_by(kind, candidate), (kind.name, name))
        spoken = _spoken(kind, name)
        found = self._exact(kind, name, spoken, search, wanted, examples)
        found = found or self._label(kind, name, search)
        if not found and name not in world.relations.references[kind]:
            found = self._count(name, spoken, search, wanted, examples)
        if found:
            self.fields[kind][name] = found
            used = set(map(id, parts_of(found)))
            reads = (
                self._read_by(kind, candidate)
                for candidate in search.candidates
                if id(candidate.expression) in used or candidate.expression == found
            )
            self._needs[kind.name, name] = set().union(*reads)

    def _of_each_answer(self, kind: Kind, name: str) -> Expression | None:
        """A token that no answer repeats, such as a request's id."""
        words, values = words_of(name), self._world.relations.values[kind][name]
        is_named = words[-1:] == ("id",) and not vocabulary.ANSWER_WORDS.isdisjoint(words[-2:])
        if not is_minted(values[0]) or name in self._world.relations.references[kind]:
            return None
        entities = self._world.relations.entities[kind]
        shown = [seen.fields[name] for entity in entities for seen in entity.sightings if name in seen.fields]
        is_volatile = name in self._world.histories.volatile[kind]
        return fresh_like(name, shown[:_MAX_EXAMPLES]) if is_volatile or is_named else None

    def _exact(
        self,
        kind: Kind,
        name: str,
        spoken: str,
        search: Search,
        wanted: Wanted,
        examples: list[tuple[ObservedEntity, Observation]],
    ) -> Expression | None:
        # An entity that is shown twice with one value is no more evidence than once.
        distinct = {(examples[at][0], fingerprint(value)): value for at, value in wanted.items()}
        bits, is_constant = evidence(distinct.values()), len({key for _, key in distinct}) == 1
        matches = search.matches(wanted)
        if name[:1] == "@":
            # Through a reference, only where some entity was never seen under a parent.
            depth = 3 if any(name not in entity.latest for entity in self._world.relations.entities[kind]) else 2
            likely = [
                match
                for match in matches
                if match.source[0] == "self" and (bits >= WORD_BITS or name_gain(name, match.name))
            ]
            likely = [match for match in likely if len(match.source) <= depth]
            return (
                min(likely, key=lambda match: match.cost - name_gain(name, match.name)).expression if likely else None
            )
        matches = [match for match in matches if not str(match.expression).startswith("tail(")]
        references = self._world.relations.references[kind]
        # `expand.owner` is `owner` again, and `owner` is `ownerId`.
        aliases = (name.partition(".")[2], f"{name}Id", f"{name}_id") if name in references else ()
        for other in aliases:
            is_stored = other != name and other not in self.fields[kind]
            if (
                is_stored
                and references.get(other) == references[name]
                and search.gives(Name("self", (other,)), _present(wanted))
            ):
                return Name("self", (other,))
        named = [match for match in matches if match.source[0] != "self" and _names_aggregate(spoken, match)]
        if not named and name in references and kind.label and any(wanted.values()):
            # A schema has a list for each reference, and names it for that.
            children = [found for found in matches if found.source[0] == references[name][0].name]
            named = sorted(children, key=lambda found: -len(_words(name) & _words(str(found.expression))))[:1]
        named = named or [match for match in self._nearly(search, spoken, wanted) if not is_constant]
        if named:
            best_named, usual = (
                max(named, key=lambda match: _closeness(spoken, match)).expression,
                next(iter(wanted.values())),
            )
            return (
                If(apply("eq", best_named, usual), constant(usual), Guess(best_named))
                if is_constant and not bits
                else best_named
            )
        if name in references:
            matches = [match for match in matches if self._names_alike(kind, match, references[name][0])]
        if name in references and type(next(iter(wanted.values()))) is not list:
            matches = [match for match in matches if len(match.source) != 2 or str(match.source[1])[:1] != "@"]
        if bits < (MIN_EVIDENCE if is_constant else 1.5 * MIN_EVIDENCE) or all(map(_is_nothing, wanted.values())):
            return None
        if best := search.best(spoken, wanted, matches):
            # Two settings of one entity may well hold the same number.
            is_copy = len(distinct) == 1 and not is_number(next(iter(wanted.values())))
            is_named = len(distinct) > 1 and name_gain(spoken, str(best[1]))
            return best[1] if not is_constant or is_copy or is_named else None
        found = None if matches else search.find(spoken, wanted)
        if not matches and not found and all(type(value) is str and "/" in value for value in wanted.values()):
            found = search.conditional(spoken, wanted) if len(distinct) > MIN_FORMULA_EXAMPLES else None
            found = found.candidate if isinstance(found, Guess) else found
        parts = list(parts_of(found))
        has_guess = any(isinstance(part, Guess) and isinstance(part.candidate, (Constant, If)) for part in parts)
        reads = any(isinstance(part, Name) for part in parts)
        is_sound = reads and not has_guess and not any(isinstance(part, Fresh) for part in parts)
        is_path = len(distinct) == 1 and "/" in str(next(iter(wanted.values())))
        return found if is_sound and (not is_constant or is_path) else None

    def _names_alike(self, kind: Kind, candidate: Candidate, named: Kind) -> bool:
        """A reference is no copy of a field that names another type, though small numbers may agree."""
        references, (root, *place) = self._world.relations.references, map(str, candidate.source)
        through = references[kind].get(place[0]) if root == "self" and place[1:] else None
        theirs = references[through[0]].get(place[1]) if through else None
        return theirs is None or theirs[0] is named

    def _label(self, kind: Kind, name: str, search: Search) -> Expression | None:
        """What stands beside a state in one object and follows from it, as a label does from a choice."""
        record, entities = name.rpartition(".")[0], self._world.relations.entities[kind]
        if not record:
            return None
        for candidate in filter(search.allows, search.candidates):
            other = str(candidate.source[-1])
            if candidate.expression != Name("self", (other,)) or other != f"{record}.value" or other == name:
                continue
            shown = (
                seen.fields
                for entity in entities[:SAMPLED_ENTITIES]
                for seen in entity.sightings
                if name in seen.fields and other in seen.fields
            )
            pairs = {
                (fields[other], fields[name]) for fields in shown if type(fields[other]) is type(fields[name]) is str
            }
            if pairs and len(dict(pairs)) == len(pairs):
                known = apply("lookup", dict(sorted(pairs)), candidate.expression)
                return If(apply("given", known), known, Guess(apply("title", candidate.expression)))
        return None

    @staticmethod
    def _nearly(search: Search, spoken: str, wanted: Wanted) -> Iterator[Candidate]:
        """What a field is named for, and nearly always equals: a write whose effect is unknown spoils a few examples."""
        for candidate in (
            offered for offered in search.candidates if offered.source[0] != "self" and search.allows(offered)
        ):
            if _words(spoken) == _words(candidate.name) and len(wanted) >= _MIN_NEARLY:
                hits = sum(same(search.value(candidate, at), value) for at, value in wanted.items())
                if hits >= _MIN_HITS * len(wanted):
                    yield candidate

    def _count(
        self, name: str, spoken: str, search: Search, wanted: Wanted, examples: list[tuple[ObservedEntity, Observation]]
    ) -> Expression | None:
        """A count of what the capture shows only a part of."""
        if not all(type(value) is int for value in wanted.values()):
            return None
        counts = [
            candidate
            for candidate in search.candidates
            if candidate.source[0] != "self" and _names_aggregate(spoken, candidate)
        ]
        for candidate in sorted(
            filter(search.allows, counts), key=lambda count: _closeness(spoken, count), reverse=True
        )[:1]:
            unseen: dict[ObservedEntity, set[int]] = defaultdict(set)
            for at, value in wanted.items():
                counted = search.value(candidate, at)
                unseen[examples[at][0]].add(value - counted if type(counted) is int else -1)
            if all(len(found) == 1 and min(found) >= 0 for found in unseen.values()):
                for entity, found in unseen.items():
                    self.unseen[entity][f"+{name}"] = min(found)
                return apply("add", candidate.expression, apply("sum", apply("list", Name("self", (f"+{name}",)))))
        return None

    def _read_by(self, kind: Kind, candidate: Candidate) -> set[QualifiedName]:
        root, *place = map(str, candidate.source)
        if root != "self":
            rows = next(part for part in parts_of(candidate.expression) if isinstance(part, Rows))
            return {(root, field) for field in (*place, *(field for field, _ in rows.match))}
        named = self._world.relations.references[kind].get(place[0])
        return {(kind.name, place[0]), *([(named[0].name, place[1])] if named and place[1:] else [])}

    def _reaches(self, fields: set[QualifiedName], goal: QualifiedName) -> bool:
        return goal in fields or any(
            self._reaches(self._needs[field], goal) for field in fields if field in self._needs
        )

    def install(self) -> None:
        """The world's stores keep what was seen, so that it still holds where it is an exception."""
        for kind, fields in self.fields.items():
            self._world.types[kind.name] = replace(self._world.types[kind.name], computed=fields)


def _examples(world: World, kind: Kind) -> list[tuple[ObservedEntity, Observation]]:
    """Sightings that differ from their entity's last: first those of entities that changed, and the richest."""
    found = []
    for entity in world.relations.entities[kind]:
        known: dict[str, Json] = {}
        for sighting in entity.sightings:
            if sighting.call in world.after and world.row(entity, world.after[sighting.call]):
                is_change = any(not same(known.get(name, value), value) for name, value in sighting.fields.items())
                is_last = sighting is entity.sightings[-1] and sighting.call.epoch > entity.first.epoch
                if is_change or is_last or not known.keys() >= sighting.fields.keys():
                    found.append((not is_change, entity, sighting))
                known |= sighting.fields
    by_view = defaultdict(list)
    for _, entity, sighting in sorted(found, key=lambda entry: entry[0]):
        by_view[sighting.layout].append((entity, sighting))
    ranked = sorted(
        ((rank, example) for examples in by_view.values() for rank, example in enumerate(examples)),
        key=lambda pair: pair[0],
    )
    return [example for _, example in ranked[:_MAX_EXAMPLES]]


def _sends_objects(call: Recorded, name: str) -> bool:
    """As a create does that makes children, whose list is not the parent's to hold."""
    return (*call.sent_names[plain_name(name)], 0) in call.sent


def _spoken(kind: Kind, name: str) -> str:
    """What a document holds under a word such as `keys` is named by its route."""
    is_plain = name == "value" or words_of(name)[-1:] in (("keys",), ("ids",), ("names",))
    return "".join(kind.sites[0].endpoint.nouns[:1]) or kind.name if kind.is_document and is_plain else name


def _present(wanted: Wanted) -> Wanted:
    return {at: value for at, value in wanted.items() if value is not ABSENT}


def _is_nothing(value: Json) -> bool:
    return value is ABSENT or is_blank(value)


def _words(name: str) -> set[str]:
    return (
        {singular(word) for word in words_of(name.partition("#")[0]) if not word.isdigit()}
        - vocabulary.COUNT_WORDS
        - {"of", "relationship", *vocabulary.WRAPPERS}
    )


def _names_aggregate(name: str, candidate: Candidate) -> bool:
    """Whether a field is named for the type that the candidate gathers, and for nothing that it leaves out."""
    noun = spelling_of([word for word in words_of(str(candidate.source[0])) if not word.isdigit()][-1:])
    return noun in _words(name) and len(_words(name) - _words(candidate.name)) <= (
        evidence(candidate.values.values()) > 0
    )


def _closeness(name: str, candidate: Candidate) -> tuple[int, float]:
    return -len(_words(name) ^ _words(candidate.name)), -candidate.cost
