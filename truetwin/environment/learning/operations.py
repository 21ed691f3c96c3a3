"""An operation for each tool: its subjects, its cases, and what its recorded calls cover."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from http import HTTPStatus

from msgspec.structs import replace

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import At, Name, Rows, apply, parts_of
from truetwin.environment.language.listing import Listing, UnknownEffectError
from truetwin.environment.language.primitives import is_number
from truetwin.environment.language.roles import Inert
from truetwin.environment.language.shaping import Shaping, selection_of
from truetwin.environment.language.store import Row
from truetwin.environment.learning.analogies import Analogy, analogies, listing_like, reply_like
from truetwin.environment.learning.answers.lists import ListLearner
from truetwin.environment.learning.answers.replies import Replies
from truetwin.environment.learning.evidence import MAX_STATE_WORD
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.recording.calls import Endpoint, Recorded, empty_list_in
from truetwin.environment.learning.refusals.guards import Guards
from truetwin.environment.learning.refusals.objections import Target
from truetwin.environment.learning.types.arguments import Address
from truetwin.environment.learning.types.layout import QUERY_FIELD
from truetwin.environment.learning.types.sites import Kind, is_minted
from truetwin.environment.learning.writes.effects import Effects
from truetwin.environment.model import Argument, Case, Delete, Effect, Operation
from truetwin.values import vocabulary
from truetwin.values.jsonvalue import Json, dumps, is_scalar, kind_of, loads
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place, value_at
from truetwin.values.stand_ins import is_stand_in
from truetwin.values.tokens import format_of

_LONG_TEXT = 60
"""Characters that any text is taken to be allowed."""
_SHORT_TEXT = 3
_ROOM_ABOVE = 10
"""How many times the largest recorded number a number may be, and still be covered."""
_MIN_REPEATS = 3
"""How often, on average, each text must come before they are taken for a fixed set."""
_SAMPLED_CALLS = 1000


class Operations:
    def __init__(self, world: World, endpoints: list[Endpoint]) -> None:
        self._world = world
        self.effects, self.lists, self._replies = Effects(world), ListLearner(world), Replies(world)
        # Creates teach what updates need, and a list with many parameters teaches the others.
        endpoints = sorted(
            endpoints,
            key=lambda endpoint: (
                endpoint in world.timeline.addresses.counts,
                not self._creates(endpoint),
                -len(endpoint.tool.query_parameter_names),
                -len(endpoint.calls),
            ),
        )
        operations = {endpoint: self._operation(endpoint) for endpoint in endpoints}
        routes = {endpoint: operation for endpoint, operation in operations.items() if not endpoint.named_steps}
        found = list(analogies(world, routes, {endpoint: self._kind(endpoint) for endpoint in routes}))
        guessed = {analogy.endpoint: self._analogous(analogy) for analogy in found}
        operations = {endpoint: self._with_sweep(endpoint, operations) for endpoint in operations} | guessed
        targets = [self._target(endpoint, operation) for endpoint, operation in operations.items()]
        guards = Guards(world, targets)
        shapings = {
            shaping.parameter: shaping
            for operation in operations.values()
            for case in operation.cases
            for shaping in case.shapings
        }
        self.recorded: dict[str, Operation] = {}
        self.guessed: dict[str, Operation] = {}
        for target in sorted(
            targets, key=lambda target: (target.endpoint.tool.path_template, target.endpoint.tool.method)
        ):
            operation, (own, doubts) = operations[target.endpoint], guards.of(target)
            cases = tuple(self._pooled(target.endpoint, case, shapings) for case in operation.cases)
            operation = replace(operation, guards=tuple(own), doubts=tuple(doubts), cases=cases)
            operation = replace(operation, arguments=dict(self._arguments(target, operation)))
            (self.guessed if target.endpoint in guessed else self.recorded)[operation.tool.name] = operation

    def _with_sweep(self, endpoint: Endpoint, operations: dict[Endpoint, Operation]) -> Operation:
        """A delete that names no entity takes what a read of the same route lists, if it always did."""
        world, operation = self._world, operations[endpoint]
        reads = (
            operation
            for other, operation in operations.items()
            if other.steps == endpoint.steps and other.tool.method == "GET"
        )
        listing = next((case.listing for read in reads for case in read.cases if case.listing and not case.when), None)
        if not listing or not endpoint.deletes or "self" in operation.subjects or not operation.cases:
            return operation
        rows = At(listing, ("matches",))
        for call in world.examples[endpoint]:
            try:
                listed = {row.serial for row in rows.evaluate(world.context(call, is_done=False))}
            except UnknownEffectError:
                return operation
            if any(world.after[call].current(Row(listing.type, serial, {})) for serial in listed):
                return operation
        return replace(operation, cases=(replace(operation.cases[-1], effects=(Delete(rows),), is_guess=False),))

    def _creates(self, endpoint: Endpoint) -> bool:
        return any(self._world.timeline.deeds[call].effect == "create" for call in self._world.examples[endpoint])

    def _kind(self, endpoint: Endpoint) -> Kind | None:
        """The type that the endpoint makes, changes or shows."""
        timeline = self._world.timeline
        deeds = [timeline.deeds[call] for call in self._world.examples[endpoint]]
        own = (address.kind for address in timeline.addresses.of[endpoint] if address.name == "self")
        kinds = [
            *(entity.kind for deed in deeds for entity in deed.created),
            *own,
            timeline.addresses.creates.get(endpoint),
        ]
        kinds += [
            entity.kind for deed in deeds for entity in deed.shown[:1] if len(deed.shown) == 1 or not endpoint.is_write
        ]
        return next(filter(None, kinds), None)

    def _operation(self, endpoint: Endpoint) -> Operation:
        world = self._world
        addresses = world.timeline.addresses.of[endpoint]
        subjects = {address.name: self._rows(address) for address in addresses}
        groups: defaultdict[Json, list[Recorded]] = defaultdict(list)
        for call in world.examples[endpoint]:
            groups[call.variant, world.timeline.deeds[call].effect == "create"].append(call)
        deeds = [world.timeline.deeds[call] for call in world.examples[endpoint]]
        makes_own = any(deed.created and deed.created == deed.subjects.get("self") for deed in deeds)
        if makes_own and endpoint.puts:
            # One that was only seen to create is taken to replace what is there.
            groups.setdefault(((), False), [])
        is_bulk = any(
            type(value_at(call.arguments, address.fields[0][1])) is list
            for address in addresses
            if address.fields
            for call in endpoint.calls[:5]
        )
        cases = []
        for (variant, is_create), calls in sorted(groups.items(), key=lambda group: (not group[0][0], not group[0][1])):
            tests = [apply("eq", Name("parameters", (name,)), loads(value)) for name, value in variant]
            tests += [apply("not", Name("self"))] if makes_own and is_create else []
            if calls and (is_create or makes_own or ((), True) not in groups or not endpoint.is_write):
                for asking, alike in self._by_fate(calls):
                    case, every = self._case(alike, Name("self_all" if is_bulk else "self")), [*tests, *asking]
                    cases.append(replace(case, when=apply("and", *every) if every[1:] else next(iter(every), None)))
            elif not calls:
                cases.append(self._replacing(cases[-1]))
        optional = frozenset({"self"} if makes_own or is_bulk else ())
        return Operation(
            endpoint.tool,
            endpoint.is_write,
            subjects,
            (),
            tuple(cases),
            optional,
            idempotency_header=endpoint.idempotency_header,
        )

    def _by_fate(self, calls: list[Recorded]) -> list[tuple[list[Expression], list[Recorded]]]:
        """A delete may only mark its entity, unless a flag such as `force` is sent."""
        gone = [call for call in calls if self._world.timeline.deeds[call].effect == "delete"]
        kept = [call for call in calls if call not in gone]
        flags = {place: value for call in gone for place, value in call.sent.items() if value in (True, "true")}
        for place, value in flags.items():
            # One that lacks the flag, and was never looked for again, may have been kept too.
            if kept and not any(call.sent.get(place) == value for call in kept):
                flagged = [call for call in gone if call.sent.get(place) == value]
                return [([apply("eq", Name("args", place), value)], flagged), ([], kept)]
        return [([], calls)]

    def _replacing(self, created: Case) -> Case:
        return replace(
            created, when=None, effects=(Delete(Name("self"), cascades=False), *created.effects), is_guess=True
        )

    def _rows(self, address: Address) -> Rows:
        fields = self._world.types[address.kind.name].fields
        other_key = next(
            (
                site.other_key
                for site in address.kind.sites
                if site.other_key and site.echoed[:1] == address.fields[0][:1]
            ),
            address.other_key,
        )
        asked = apply("canonical", Name("parameters"))
        match = ((name, asked if name == QUERY_FIELD else Name("args", place)) for name, place in address.fields)
        return Rows(address.kind.name, tuple((name, value) for name, value in match if name in fields), other_key)

    def _case(self, calls: list[Recorded], rows: Expression) -> Case:
        endpoint, timeline = calls[0].endpoint, self._world.timeline
        status, count = Counter(call.response.status for call in calls).most_common(1)[0]
        effect = Counter(timeline.deeds[call].effect for call in calls).most_common(1)[0][0]
        site, kind = timeline.main.get((endpoint, calls[0].variant)), self._kind(endpoint)
        is_addressed = any(address.name == "self" for address in timeline.addresses.of[endpoint])
        listing, listed_at = None, None
        whole = [call for call in calls if not call.is_partial or call.variant] or calls
        if site and site.kind and site.is_list and (not endpoint.is_write or (effect == "update" and not is_addressed)):
            listing = self.lists.learn(site.kind, whole, frozenset(name for name, _ in calls[0].variant))
        elif empty := timeline.addresses.empty_lists.get(endpoint):
            listing, listed_at = self.lists.learn(empty, calls, frozenset()), empty_list_in(calls[0])
        elif counted := timeline.addresses.counts.get(endpoint):
            listing = self.lists.like_others(counted, endpoint)
        if kind and not is_addressed and effect in ("update", "delete"):
            shown = [entity for call in calls for entity in timeline.deeds[call].shown]
            is_one = len(set(shown)) == 1 and not listing
            rows = (
                Rows(kind.name, ((kind.key[0], apply("list", shown[0].latest.get(kind.key[0]))),))
                if is_one and kind.key
                else rows
            )
            kind = kind if is_one else None
        effects = self.effects.of(calls, kind if is_addressed or effect != "none" else None, effect, rows)
        alike = [call for call in whole if call.response.status == status] or whole
        reply = self._replies.learn(alike, listing, "new" if effect == "create" else "self", listed_at)
        is_idle = endpoint.is_write and not effects and not listing
        is_unseen = endpoint.is_write and status != HTTPStatus.NO_CONTENT and not alike[0].response.body.is_known
        shapings = () if endpoint.graph else tuple(self._shapings(endpoint, site.kind if site else None))
        return Case(reply, None, tuple(effects), listing, shapings, is_guess=count < len(calls) or is_idle or is_unseen)

    def _shown_at(self, endpoint: Endpoint) -> Place | None:
        site = self._world.timeline.main.get((endpoint, ()))
        if site is None or not site.place or endpoint.is_write or endpoint.graph:
            return None
        if site.is_part and len(site.members) == 1 and type(site.sample[0].get(inner := min(site.members))) is dict:
            return *site.place, inner
        return site.place[:-1] if site.place[-1] == 0 else site.place if 0 not in site.place else None

    def _shapings(self, endpoint: Endpoint, kind: Kind | None) -> Iterator[Shaping]:
        place, found = self._shown_at(endpoint), {}
        if not place or not kind:
            return iter(())
        for call in endpoint.successes:
            shown = value_at(call.value, place)
            first = shown[0] if type(shown) is list and shown else shown
            if type(first) is not dict:
                continue
            for name, value in call.parameters.items():
                word, asked = "".join(words_of(name)[:1]), selection_of(value)
                if word in vocabulary.OMIT_NAMES and call.is_partial and first.keys().isdisjoint(asked):
                    found[name] = Shaping(name, "leave out")
                elif (
                    (word in vocabulary.PICK_NAMES or name in endpoint.picks)
                    and "*" not in asked
                    and not first.keys().isdisjoint(asked)
                ):
                    found[name] = Shaping(name, "keep", always=tuple(member for member in first if member not in asked))
                elif (
                    name in dict(call.variant) and type(first.get(name)) is dict and first[name].keys() == asked.keys()
                ):
                    found[name] = Shaping(name, "expand", under=name, is_guess=True)
                elif name in dict(call.variant) and all(type(first.get(member)) in (dict, list) for member in asked):
                    found.setdefault(name, Shaping(name, "expand", is_guess=True))
        return (replace(shaping, type=kind.name, place=place) for shaping in found.values())

    def _pooled(self, endpoint: Endpoint, case: Case, shapings: dict[str, Shaping]) -> Case:
        """With what the other reads teach, as guesses."""
        place, kind = self._shown_at(endpoint), self._kind(endpoint)
        taken = {part.place[0] for part in parts_of(case.when) if isinstance(part, Name) and part.root == "parameters"}
        taken |= (
            {name for name, role in case.listing.roles.items() if not isinstance(role, Inert)}
            if case.listing
            else set()
        )
        usual = {name: Shaping(name, "keep") for name in ("fields", "_fields", "select")}
        borrowed = {
            name: replace(shaping, type=kind.name, place=place, is_guess=True)
            for name, shaping in (usual | shapings).items()
            if place
            and kind
            and ("query", name)
            not in {
                place
                for call in endpoint.successes[:50]
                if not call.variant and not call.is_partial
                for place in call.sent
            }
        }
        chosen = borrowed | {shaping.parameter: shaping for shaping in case.shapings}
        listing = case.listing and self.lists.pooled(case.listing)
        return replace(
            case, listing=listing, shapings=tuple(shaping for name, shaping in chosen.items() if name not in taken)
        )

    def _analogous(self, analogy: Analogy) -> Operation:
        world, endpoint, kind = self._world, analogy.endpoint, analogy.kind
        subjects = {address.name: self._rows(address) for address in world.timeline.addresses.add(endpoint, kind)}
        world.examples[endpoint], world.errors[endpoint] = [], []
        effects: list[Effect] = [Delete(Name("self"))] if endpoint.deletes else []
        if endpoint.is_write and not endpoint.deletes:
            effects += self.effects.update_like_create(endpoint, kind)
        case = Case(reply_like(world, analogy), None, tuple(effects), listing_like(world, analogy), is_guess=True)
        return Operation(endpoint.tool, endpoint.is_write, subjects, cases=(case,))

    def _target(self, endpoint: Endpoint, operation: Operation) -> Target:
        kind, sent = self._kind(endpoint), self.effects.taught.sent.get(endpoint)
        if sent is None and endpoint.is_write:
            sent = {field: known for (of, field), known in self.effects.taught.known.items() if of is kind}
        creates = self._creates(endpoint) or endpoint in self._world.timeline.addresses.creates
        listing = next(
            (self.lists.pooled(case.listing) for case in operation.cases if case.listing and not case.when), None
        )
        return Target(endpoint, operation.subjects, operation.optional, kind, sent or {}, creates, listing)

    def _arguments(self, target: Target, operation: Operation) -> Iterator[tuple[Place, Argument]]:
        calls = target.endpoint.successes
        given: defaultdict[Place, list[Json]] = defaultdict(list)
        for call in calls[:_SAMPLED_CALLS]:
            for place, value in call.sent.items():
                given[place].append(value)
                if type(value) is list:
                    given[*place, 0] += [item for item in value if is_scalar(item)]
        fields = {sent.place: field for field, sent in target.sent.items()}
        used = {
            part.place
            for part in parts_of((operation.subjects, operation.cases))
            if isinstance(part, Name) and part.root == "args"
        }
        is_asked = any(name == QUERY_FIELD for rows in operation.subjects.values() for name, _ in rows.match)
        for place, values in given.items():
            field = fields.get(place)
            held = self._world.relations.values[target.kind].get(field, []) if target.kind and field else []
            is_free = is_asked or (target.kind is not None and field in self._world.relations.references[target.kind])
            is_made_up = all(is_minted(value) or is_stand_in(str(value)) for value in values) or any(
                isinstance(part, Listing) for part in parts_of(operation.cases)
            )
            argument = Argument(
                frozenset(map(kind_of, values)),
                len(values) == min(len(calls), _SAMPLED_CALLS)
                and place[-1] != 0
                and target.endpoint.tool.method != "PATCH",
            )
            if place[0] == "query" and len(place) == 2 and place not in used and not is_asked and not is_made_up:
                argument = replace(argument, values=frozenset(map(dumps, values)))
            elif place[0] != "query" and not is_free:
                argument = _limited(
                    argument,
                    str(place[-1]),
                    [value for value in (*values, *held) if value is not ABSENT and value is not None],
                )
            yield place, replace(argument, is_whole=is_free or (field is not None and "object" in argument.kinds))


def _limited(argument: Argument, name: str, values: list[Json]) -> Argument:
    if any(is_stand_in(str(value)) for value in values):
        return argument
    if values and all(type(value) is str for value in values):
        is_set = not vocabulary.STATE_WORDS.isdisjoint(words_of(name)) or _MIN_REPEATS * len(set(values)) <= len(values)
        if is_set and all(len(value) <= MAX_STATE_WORD and " " not in value for value in values):
            return replace(argument, values=frozenset(map(dumps, values)))
        formats = {format_of(value) for value in values if value}
        argument = replace(argument, format=formats.pop() if len(formats) == 1 else None)
        lengths = [len(value) for value in values]
        return replace(argument, bounds=(min(*lengths, _SHORT_TEXT), max(2 * max(lengths), _LONG_TEXT)))
    if values and all(map(is_number, values)):
        return replace(argument, bounds=(min(*values, 1), max(max(values), 1) * _ROOM_ABOVE))
    return argument
