"""What a call does: the rows that it makes, changes and deletes, and an expression for each field that it sets."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import (
    At,
    Constant,
    Fresh,
    If,
    Name,
    Next,
    Now,
    Rows,
    apply,
    constant,
    guess,
    parts_of,
)
from truetwin.environment.language.primitives import PRIMITIVES
from truetwin.environment.language.store import texts_of
from truetwin.environment.learning.calls import Endpoint, Recorded, members_of
from truetwin.environment.learning.computed import offer_row, states_of
from truetwin.environment.learning.generated import fresh_like, now_like
from truetwin.environment.learning.histories import NEW, SELF, Route
from truetwin.environment.learning.layout import plain_name
from truetwin.environment.learning.search import Search, Wanted, name_gain, with_names
from truetwin.environment.learning.sites import Kind
from truetwin.environment.learning.timeline import Entity, is_creation_clock
from truetwin.environment.learning.world import World
from truetwin.environment.model import Create, Delete, Effect, Update
from truetwin.values import vocabulary
from truetwin.values.clocks import ClockFormat, any_clock
from truetwin.values.jsonvalue import Json, are_scalars, fingerprint, is_blank, is_scalar, same
from truetwin.values.names import words_of
from truetwin.values.pointers import ABSENT, Place, value_at

_MAX_CHILDREN = 12
_MIN_KEY_LENGTH = 5
_MIN_SORTED_LISTS = 3
Example = tuple[Recorded, Entity]


@dataclass
class Sent:
    """Where a call sends a field, and what becomes of it."""

    place: Place
    """From the bound name: `args` or `item`."""
    stored: Expression
    envelope: Place | None = None


class Effects:
    def __init__(self, world: World) -> None:
        self._world = world
        self.sent: defaultdict[Endpoint, dict[str, Sent]] = defaultdict(dict)
        """For the entity that each write is about, by field."""
        self.known: dict[tuple[Kind, str], Sent] = {}
        self.defaults: dict[tuple[Kind, str], Expression] = {}
        """What a create gives a field that it is not sent."""
        self._children: defaultdict[Recorded, list[Entity]] = defaultdict(list)
        for entity, call in world.lifetimes.born.items():
            if not entity.creator:
                self._children[call].append(entity)

    def of(self, calls: list[Recorded], kind: Kind | None, effect: str, rows: Expression) -> list[Effect]:
        """For calls of one endpoint that did one kind of thing. `rows` gives what an update or delete is about."""
        world, effects = self._world, list[Effect]()
        if kind and effect == "create":
            examples = [(call, entity) for call in calls for entity in world.timeline.deeds[call].created]
            effects.append(_Setters(self, world, kind, NEW, calls, examples).create("new"))
        effects += self._side_creations(calls)
        routes: defaultdict[Route, list[Example]] = defaultdict(list, {SELF: []} if kind and effect != "create" else {})
        for call in calls:
            subjects = {SELF: world.timeline.deeds[call].subjects.get("self", [])} if effect == "none" else {}
            for route, entities in (world.histories.reached.get(call) or subjects).items():
                routes[route] += [(call, entity) for entity in entities[:3] if world.row(entity, world.before[call])]
        for route, examples in routes.items():
            reached = (
                kind
                if route == SELF and effect != "create"
                else examples[0][1].kind
                if examples and route != NEW
                else None
            )
            target = rows if route == SELF else Name(route.root, (route.through,) if route.through else (), True)
            examples = [example for example in examples if example[1].kind is reached]
            if reached and (update := _Setters(self, world, reached, route, calls, examples).update(target)):
                effects.append(update)
        return [*effects, Delete(rows)] if kind and effect == "delete" else effects

    def update_like_create(self, endpoint: Endpoint, kind: Kind) -> list[Effect]:
        """For an update that was never recorded: it takes what a create of the type takes."""
        creates = [entity.creator for entity in self._world.relations.entities[kind] if entity.creator][:_MAX_CHILDREN]
        update = _Setters(self, self._world, kind, SELF, creates, [], endpoint=endpoint).update(Name("self"))
        return [update] if update else []

    def _side_creations(self, calls: list[Recorded]) -> Iterator[Create]:
        """The first child of a type that each call made, then the second, and so on."""
        made: defaultdict[tuple[Kind, int], list[Example]] = defaultdict(list)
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
            yield _Setters(self, self._world, kind, Route("child"), calls, every, self._nesting(kind, firsts)).create(
                "child"
            )
        for (kind, number), examples in made.items():
            if (
                kind not in nested
                and number < _MAX_CHILDREN
                and not kind.is_document
                and self._is_usual(kind, examples, calls)
            ):
                create = _Setters(self, self._world, kind, Route("child"), calls, examples).create("child")
                making = {call for call, _ in examples}
                named = (place for place in examples[0][0].sent if name_gain(kind.name, str(place[-1])))
                asking = next(
                    (it for it in named if all((it in call.sent) == (call in making) for call in calls)), None
                )
                once = If(apply("filled", Name("args", asking or ())), Constant([None]), Constant([]))
                yield replace(create, each=once) if asking else create

    def _nesting(self, kind: Kind, examples: list[Example]) -> Place | None:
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

    def _is_usual(self, kind: Kind, examples: list[Example], calls: list[Recorded]) -> bool:
        """Not one that only a member of some calls asked for."""
        sent = [value for call, _ in examples for place, value in call.sent.items() if len(place) > 2]
        asked = any(type(it) is str and it in sent for _, entity in examples for it in entity.latest.values())
        return not asked or len(examples) == len(calls)


class _Setters:
    """The fields that one kind of call sets in one kind of row."""

    def __init__(
        self,
        effects: Effects,
        world: World,
        kind: Kind,
        route: Route,
        calls: list[Recorded],
        examples: list[Example],
        each: Place | None = None,
        endpoint: Endpoint | None = None,
    ) -> None:
        self._effects, self._world, self._kind, self._route, self._examples = effects, world, kind, route, examples
        self._calls, self._endpoint = calls, endpoint or calls[0].endpoint
        self._is_create, self._is_main = route.root in ("new", "child") and not route.through, route in (NEW, SELF)
        self._fields = [name for name in world.relations.values[kind] if name not in world.types[kind.name].computed]
        self._each = self._bulk_place() if route == NEW else each
        self._is_main |= each is not None
        self._root = "item" if self._each else "args"
        self._search = self._make_search()
        self._places = self._sent_places()
        self._replaces = False

    def _bulk_place(self) -> Place | None:
        deeds = self._world.timeline.deeds
        call = max(self._calls, key=lambda call: len(deeds[call].created))
        count = len(deeds[call].created)
        return next((place for place, it in call.sent.items() if type(it) is list and len(it) == count > 1), None)

    def _make_search(self) -> Search:
        world, contexts = self._world, []
        for call, entity in self._examples:
            context = world.context(call, is_done=self._is_create)
            made = world.context(call, is_done=True).names["new"]
            items = value_at(call.arguments, self._each) if self._each else None
            position = [other for by, other in self._examples if by is call].index(entity) if self._each else 0
            item = items[position] if type(items) is list and position < len(items) else None
            contexts.append(with_names(context, self=world.row(entity, context.store), item=item, new=made))
        search = Search(contexts, [call for call, _ in self._examples])
        search.offer_value("args")
        if self._each:
            search.offer_value("item")
        offer_row(search, world, self._kind, "self", 2.2)
        for address in world.timeline.addresses.of[self._endpoint]:
            if address.name != "self":
                offer_row(
                    search, world, address.kind, address.name, 2, follows=False, is_copied=address.kind is self._kind
                )
        made_kinds = [entity.kind for call in self._calls for entity in world.timeline.deeds[call].created]
        if made_kinds and self._route != NEW:
            offer_row(search, world, made_kinds[0], "new", 2, follows=False)
        return search

    def _sent_places(self) -> dict[str, Place]:
        """Where each field would be sent: under its own name, within the envelope that most of them are sent in."""
        columns = self._own_columns()
        sent = {place: None for call in self._calls for place in call.sent}
        if self._each:
            items = (item for call in self._calls for item in call.sent.get(self._each) or () if type(item) is dict)
            sent = {place: None for item in items for place, _ in members_of(item)}
        by_name: defaultdict[str, list[Place]] = defaultdict(list)
        for place in sorted(sent, key=len):
            if place and type(place[-1]) is str and (self._each or len(place) > 1):
                by_name[plain_name(place[-1])].append(place)
        votes = Counter(place[: -len(columns[name])] for name in columns for place in by_name.get(plain_name(name), ()))
        has_object = any(type(call.arguments.get("body")) is dict for call in self._calls) or not self._calls
        self._envelope = (
            max(votes, key=votes.__getitem__) if votes else () if self._each else ("body",) if has_object else None
        )
        self._is_sent = set(sent)
        places = {}
        for name in self._fields if self._is_main else ():
            found = by_name.get(plain_name(name), [])
            own = (
                (*self._envelope, *columns[name][: -1 if name.endswith(".value") else None])
                if self._envelope is not None and name in columns
                else None
            )
            found = [
                place for place in found if name not in self._kind.key or words_of(str(place[-1])) == words_of(name)
            ]
            near = [place for place in found if place[:-1] == self._envelope or len(place) == 2]
            if place := own if own in found else next(iter(near), own):
                places[name] = place
        return places

    def _own_columns(self) -> dict[str, Place]:
        layouts = (self._world.timeline.layouts.of[site] for site in self._kind.sites)
        return {
            name: column.place[len(layout.site.place) - len(layout.root) + self._kind.is_document :]
            for layout in layouts
            for name, column in layout.columns.items()
            if name[:1] != "^" and name != "value" * self._kind.is_document and not name.startswith("headers.")
        }

    def _wanted(self, name: str) -> tuple[Wanted, bool]:
        """With whether any example shows the call changing it."""
        wanted, is_changed = {}, False
        for at, (call, entity) in enumerate(self._examples):
            runs = self._world.histories.of[entity].runs.get(name, [])
            run = (
                self._world.histories.outcome(entity, name, call)
                if self._route.root != "child"
                else next(iter(runs), None)
            )
            if run:
                wanted[at] = run.value
                is_changed |= run.cause is not None and run.cause.call is call
        return wanted, is_changed

    def create(self, bound: str) -> Create:
        def rank(name: str) -> tuple[bool, ...]:
            is_reference, key = name in self._world.relations.references[self._kind], self._kind.key
            is_plain = self._places.get(name) in self._is_sent and all(
                map(is_scalar, self._world.relations.values[self._kind][name])
            )
            return name[:1] != "@", name not in key[1:], name not in key, not is_plain, not is_reference

        fields: dict[str, Expression] = {}
        computed = self._world.types[self._kind.name].computed
        self._search.allows = lambda it: (
            it.source[0] != "self" or (it.source[1] in fields and it.source[1] not in computed)
        )
        for name in sorted(self._fields, key=rank):
            fields[name] = self._setter(name, self._wanted(name)[0])
        fields |= self._since_clocks({name: self._wanted(name) for name in self._fields})
        each = Name("args", self._each) if self._each else None
        return Create(self._kind.name, bound, fields, each, self._rest())

    def update(self, rows: Expression) -> Update | None:
        wanted = {name: self._wanted(name) for name in self._fields}
        fates = {fate for name, (values, _) in wanted.items() for fate in self._fates_unsent(name, values)}
        self._replaces = self._endpoint.tool.method == "PUT" and "kept" not in fates and bool(self._examples)
        fields = {}
        for name, (values, is_changed) in wanted.items():
            is_sendable = self._endpoint.is_write and name in self._places
            is_sendable &= name not in self._kind.key and not self._endpoint.deletes
            setter = self._setter(name, values) if is_changed or is_sendable else self._by_analogy(name, values)
            if setter != Name("self", (name,)):
                fields[name] = setter
        fields |= self._since_clocks(wanted)
        return Update(rows, fields, self._rest()) if fields else None

    def _fates_unsent(self, name: str, wanted: Wanted) -> Iterator[str]:
        """What became of a filled field that a client may set, in each call that left it out."""
        known = self._effects.known.get((self._kind, name))
        for at, value in wanted.items() if known and name in self._places and name not in self._kind.key else ():
            context = self._search.contexts[at]
            before = context.read(context.names["self"], name)
            if (
                Name(self._root, self._places[name]).evaluate(context) is ABSENT
                and before is not ABSENT
                and not is_blank(before)
            ):
                default = self._effects.defaults.get((self._kind, name))
                if not same(before, value):
                    yield "cleared" if value is ABSENT or is_blank(value) else "changed"
                elif default is None or not same(default.evaluate(context), value):
                    yield "kept"

    def _since_clocks(self, wanted: dict[str, tuple[Wanted, bool]]) -> dict[str, Expression]:
        """A clock that is set just while a state holds, as `closed_at` is, follows what the call sends for that state."""
        world, found = self._world, {}
        sent, entities = self._effects.sent[self._endpoint], world.relations.entities[self._kind][:200]
        for name in wanted if self._is_main else ():
            clock = next(
                filter(None, (any_clock(it) for it in world.relations.values[self._kind][name] if it is not ABSENT)),
                None,
            )
            for field, value in states_of(world, self._kind) if clock else ():
                spoken = value if type(value) is str else field if value else ""
                shown = [it.latest for it in entities if name in it.latest and field in it.latest]
                is_tied = all((it[name] not in (None, ABSENT)) == same(it[field], value) for it in shown)
                if (
                    clock
                    and field in sent
                    and is_tied
                    and name_gain(name, spoken)
                    and sent[field].place in self._places.values()
                ):
                    now, held, asked = (
                        Now(ClockFormat.of(clock)),
                        Name("self", (name,)),
                        Name(self._root, sent[field].place),
                    )
                    stamped = If(apply("eq", asked, value), If(held, held, now), Constant(None))
                    if self._is_create:
                        found[name] = If(apply("eq", Name("self", (field,)), value), now, Constant(None))
                    else:
                        found[name] = If(apply("given", asked), stamped, held)
        return {name: it for name, it in found.items() if self._places.get(name) not in self._is_sent}

    def _rest(self) -> Expression | None:
        is_open = self._world.types[self._kind.name].is_open and self._is_main and self._envelope is not None
        return Name(self._root, self._envelope or ()) if is_open and self._endpoint.is_write else None

    def _setter(self, name: str, wanted: Wanted) -> Expression:
        sent = self._sent(name, wanted)
        if sent is None:
            return self._unsent(name, wanted)
        source = Name(self._root, sent.place)
        left_out = {at: it for at, it in wanted.items() if source.evaluate(self._search.contexts[at]) is ABSENT}
        allows = self._search.allows
        self._search.allows = lambda it: allows(it) and it.source[1:] != sent.place
        otherwise = self._unsent(name, left_out, is_sendable=sent.place in self._is_sent)
        self._search.allows = allows
        if not left_out and not self._is_create and (_is_version(name) or _is_stamp(name)) and sent.stored != source:
            otherwise = sent.stored if sent.place in self._is_sent else otherwise
        is_made_up = any(isinstance(part, (Now, Next, Fresh)) for part in parts_of(otherwise))
        if sent.place not in self._is_sent and (
            (is_made_up and name not in self._kind.key) or name in self._world.histories.volatile[self._kind]
        ):
            return otherwise
        if self._is_main and sent.place in self._is_sent and not self._each:
            self._effects.known.setdefault((self._kind, name), Sent(sent.place, sent.stored, self._envelope))
        if self._is_main and not self._each:
            self._effects.sent[self._endpoint][name] = sent
        if self._route == NEW:
            self._effects.defaults.setdefault((self._kind, name), otherwise)
        return otherwise if sent.stored == otherwise else If(apply("given", source), sent.stored, otherwise)

    def _given(self, place: Place, wanted: Wanted) -> Wanted:
        source = Name(self._root, place)
        return {at: value for at, value in wanted.items() if source.evaluate(self._search.contexts[at]) is not ABSENT}

    def _sent(self, name: str, wanted: Wanted) -> Sent | None:
        place = self._places.get(name)
        if place in self._is_sent and place:
            given = self._given(place, wanted)
            known = self._effects.known.get((self._kind, name))
            untried = known.stored if known and known.place == place else self._untried(name, place)
            return Sent(place, self._in_order(name, self._stored(name, place, given) if given else untried, given))
        taken = {place for other, place in self._places.items() if plain_name(other) != plain_name(name)}
        for other in sorted(self._is_sent - taken, key=lambda it: (-name_gain(name, str(it[-1:])), len(it))):
            given = self._given(other, wanted) if self._is_main and other else {}
            if given and (stored := self._converted(name, other, given)):
                return Sent(other, stored)
        known = self._effects.known.get((self._kind, name))
        if known and place and not self._each and known.envelope == self._envelope and known.place not in self._is_sent:
            return Sent(known.place, guess(known.stored, known.stored != Name(self._root, known.place)))
        return place and Sent(place, guess(self._untried(name, place)))

    def _in_order(self, name: str, stored: Expression, given: Wanted) -> Expression:
        """Sorted, if the field's lists always are."""
        lists = [it for it in self._world.relations.values[self._kind][name] if type(it) is list and len(it) > 1]
        is_sorted = len(lists) >= _MIN_SORTED_LISTS and all(
            are_scalars(it) and PRIMITIVES["sorted"](it) == it for it in lists
        )
        ordered = apply("sorted", stored)
        is_new_order = any(
            not same(Name(self._root, self._places[name]).evaluate(self._search.contexts[at]), it)
            for at, it in given.items()
        )
        return ordered if is_sorted and is_new_order and self._search.gives(ordered, given) else stored

    def _untried(self, name: str, place: Place) -> Expression:
        """A member that no example shows arriving is stored as the field's other values are."""
        source, values = Name(self._root, place), self._world.relations.values[self._kind][name]
        clock = next((any_clock(value) for value in values if type(value) is str), None)
        if clock and clock.separator in ("T", " "):
            return apply("clock", source, clock.separator, clock.digits, clock.zone)
        return (
            apply("keys", source, named[1])
            if (named := self._world.relations.references[self._kind].get(name))
            else source
        )

    def _converted(self, name: str, place: Place, given: Wanted) -> Expression | None:
        """The field as a function of one argument, and perhaps of what it held."""
        search, source = self._search, (self._root, *place)
        own = [it for it in search.matches(given) if it.source[: len(source)] == source]
        is_named = place == self._places.get(name)
        added = apply("union", Name("self", (name,)), self._untried(name, place))
        is_addition = (
            self._endpoint.tool.method == "POST"
            and plain_name(name) in self._endpoint.nouns[:1]
            and not self._is_create
        )
        if is_addition and search.gives(added, given):
            return added
        if best := search.best(str(place[-1]) if is_named else name, given, own):
            if is_named and best[1] == Name(self._root, place):
                return self._untried(name, place) if search.gives(self._untried(name, place), given) else best[1]
            return best[1]
        for expression in self._combinations(name, Name(self._root, place), given):
            is_change = self._is_create or not search.gives(Name("self", (name,)), given)
            is_telling = is_named or (is_change and any(it is not ABSENT and not is_blank(it) for it in given.values()))
            if is_telling and search.gives(expression, given):
                return expression
        return None

    def _combinations(self, name: str, argument: Name, given: Wanted) -> Iterator[Expression]:
        held, relations = Name("self", (name,)), self._world.relations
        sample = next((value for value in given.values() if value is not ABSENT and value is not None), None)
        forms: list[Expression] = [argument]
        if named := relations.references[self._kind].get(name):
            other, key = named
            for label in (label for label in relations.values[other] if label in vocabulary.LABELS or label == key):
                found = At(Rows(other.name, ((label, apply("keys", argument, label)),)), (key,))
                forms.append(found if type(sample) is list else apply("first", found))
        yield from forms[1:]
        if type(sample) is list:
            yield from (apply("sorted", form) for form in forms[1:])
        if self._is_create:
            return
        for form in forms if type(sample) is list else ():
            for function in ("union", "append", "without"):
                yield apply(function, held, form)
                yield apply("sorted", apply(function, held, form))
        members = next(
            (item for value in given.values() if type(value) is list for item in value if type(item) is dict), {}
        )
        for member in list(members)[:4]:
            yield from (apply("put", held, argument, member), apply("without", held, argument, member))
        if type(sample) is dict:
            yield from (apply("merge", held, argument), apply("without", held, argument))
        if type(sample) in (int, float):
            yield from (apply("add", held, argument), apply("subtract", held, argument))

    def _stored(self, name: str, place: Place, given: Wanted) -> Expression:
        search, held = self._search, Name("self", (name,))
        stamp = now_like(name, [(self._examples[at][0], value) for at, value in given.items()])
        if stamp and _is_stamp(name):
            return stamp
        if not self._is_create and _is_version(name) and not search.gives(Name(self._root, place), given):
            return self._changed(name, given, is_sendable=False)
        if converted := self._converted(name, place, given):
            return converted
        if not self._is_create and (search.gives(held, given) or self._edit(name, given)):
            return held if search.gives(held, given) else self._edit(name, given) or held
        found = search.explain(name, given)
        is_unmoved = isinstance(found, Constant) or (
            isinstance(found, type(guess(held))) and isinstance(found.candidate, Constant)
        )
        is_masked = (len(given) > 1 and isinstance(found, Constant)) or all(
            it is None or set(str(it)) <= set("*") for it in given.values()
        )
        return guess(found if is_masked else self._untried(name, place)) if is_unmoved else guess(found, len(given) < 3)

    def _unsent(self, name: str, wanted: Wanted, is_sendable: bool = False) -> Expression:
        return self._initial(name, wanted, is_sendable) if self._is_create else self._changed(name, wanted, is_sendable)

    def _initial(self, name: str, wanted: Wanted, is_sendable: bool) -> Expression:
        world, search = self._world, self._search
        values = world.relations.values[self._kind][name]
        usual, is_shared = world.usual(self._kind, name, prefer_blank=True)
        if counted := self._next(name, wanted, values):
            return counted
        if not wanted:
            if world.types[self._kind.name].is_open and is_sendable:
                usual = ABSENT
            elif is_sendable and type(usual) is str and usual and values.count(usual) == 1:
                usual = ""
            return self._unseen_initial(name, values) or guess(constant(usual), not is_shared or is_sendable)
        is_unique = name in self._kind.key[:1] or (world.relations.is_identifying(self._kind, name) and len(values) > 1)
        is_made = is_unique and name not in world.relations.references[self._kind]
        found = search.explain(name, wanted)
        is_explained = any(isinstance(part, (Name, Now)) for part in parts_of(found))
        if is_made and not is_explained and (fresh := fresh_like(name, list(wanted.values()), values[:20])):
            return fresh
        if name in self._kind.key[:1] and not is_explained and not self._kind.is_document:
            used = "".join(sorted(set(filter(str.isalnum, "".join(map(str, values[:50])))))) or "abcdef"
            return guess(Fresh(used, max(len(str(values[0])), _MIN_KEY_LENGTH)))
        if name in world.relations.references[self._kind] and isinstance(found, Fresh):
            return guess(constant(next(iter(wanted.values()))))
        is_blank_default = isinstance(found, Constant) and (is_blank(found.value) or found.value == 0)
        is_fixed = not any(isinstance(part, (Name, Now, Fresh)) for part in parts_of(found))
        return guess(
            found, is_fixed and len(wanted) < 2 and not is_shared and not is_blank_default and found != constant(ABSENT)
        )

    def _unseen_initial(self, name: str, values: list[Json]) -> Expression | None:
        """For a field that no created entity was seen with: what its name and the other entities suggest."""
        known = [value for value in values if value is not ABSENT and value is not None]
        scopes = {
            plain_name(name): Name("args", ("path", it))
            for it, slot in self._endpoint.slots.items()
            if _scope(slot) == name
        }
        if scopes:
            return next(iter(scopes.values()))
        if (
            known
            and len(known) == len(values)
            and (clock := any_clock(known[0]))
            and (_is_stamp(name) or is_creation_clock(name))
        ):
            return guess(Now(ClockFormat.of(clock)))
        is_unique = (
            self._world.relations.is_identifying(self._kind, name)
            and name not in self._world.relations.references[self._kind]
        )
        fresh = fresh_like(name, known[:20]) if known and is_unique else None
        return fresh and guess(fresh, name not in self._kind.key)

    def _next(self, name: str, wanted: Wanted, values: list[Json]) -> Expression | None:
        """The next number of the type, or among the rows that share a parent."""
        world, numbers = self._world, list(wanted.values()) or values[:1]
        is_key = name in self._kind.key[:1]
        if not numbers or not all(
            type(it) is int or (type(it) is str and it.isdecimal() and len(it) < 19) for it in numbers
        ):
            return None
        if not is_key and (name in world.relations.references[self._kind] or not wanted or any_clock(numbers[0])):
            return None
        parents = [it for it in world.relations.values[self._kind] if it[:1] == "@" or it in self._kind.key[1:]]
        groups = [[], parents, *([it] for it in world.relations.references[self._kind] if it != name and it[:1] != "@")]
        scores = []
        is_shared = not world.relations.is_identifying(self._kind, name) or bool(is_key and self._kind.key[1:])
        is_lookup = name in world.timeline.addresses.lookup_fields()[self._kind]
        for group in [*groups[1:], []] if is_shared or (is_lookup and not is_key) else groups:
            rows = Rows(self._kind.name, tuple((it, Name("self", (it,))) for it in group))
            steps = [self._step(rows, name, at, int(value)) for at, value in wanted.items()]
            scores.append(
                (sum(step == 1 for step, _ in steps), all(step > 0 for step, _ in steps), -len(scores), rows, steps)
            )
        exact, is_rising, _, rows, steps = max(scores, key=lambda score: score[:3])
        is_lookup |= is_key
        is_counter = exact == len(wanted) and any(had for _, had in steps) and (len(wanted) > 1 or int(numbers[0]) > 2)
        if (not is_counter and not (is_lookup and (is_rising or is_key))) or (
            self._search.best(name, wanted or {0: ABSENT}, None if wanted else []) and not is_lookup
        ):
            return None
        if (
            wanted
            and is_lookup
            and not exact
            and any(it.source[:1] == ("args",) for it in self._search.matches(wanted))
        ):
            return None
        least = min(int(it) for it in (*numbers, *values) if str(it).isdecimal() and len(str(it)) < 19)
        counted = Next(rows, name, min(least, 1) if rows.match else least)
        return guess(apply("text", counted) if type(numbers[0]) is str else counted, not is_key and not is_counter)

    def _step(self, rows: Rows, name: str, at: int, number: int) -> tuple[int, bool]:
        """How far a number lies above those of the rows made before it, and whether there were any."""
        context = self._search.contexts[at]
        older = (row for row in rows.evaluate(context) if row.serial < self._examples[at][1].serial)
        held = [int(text) for row in older for text in texts_of(row.fields.get(name)) if text.isdecimal()]
        return number - max(held, default=0), bool(held)

    def _changed(self, name: str, wanted: Wanted, is_sendable: bool) -> Expression:
        search, held = self._search, Name("self", (name,))
        stamp = wanted and now_like(name, [(self._examples[at][0], value) for at, value in wanted.items()])
        # What an entity held before the first write that was seen is only a guess, and so proves nothing.
        known = {at: value for at, value in wanted.items() if name not in search.contexts[at].names["self"].guessed}
        if stamp and (_is_stamp(name) or not known):
            return stamp
        if search.gives(held, wanted) and (known or not wanted):
            is_untried = all(value is ABSENT or is_blank(value) for value in wanted.values())
            default = self._effects.defaults.get((self._kind, name))
            if is_untried and self._replaces and (self._kind, name) in self._effects.known and default:
                return guess(default, not self._world.types[self._kind.name].is_open)
            return self._by_analogy(name, wanted)
        steps = [apply("add", held, 1), apply("subtract", held, 1)]
        if known and (step := next((step for step in steps if search.gives(step, known)), None)):
            return guess(step, len(known) < 2 and vocabulary.VERSION_WORDS.isdisjoint(words_of(name)))
        if len({fingerprint(it) for it in known.values()}) > 1 and search.gives(apply("not", held), known):
            return apply("not", held)
        if not self._endpoint.is_write:
            return self._transitions(name, wanted)
        if edit := self._edit(name, wanted):
            return edit
        if _is_version(name) and (renewed := self._renewed(name)):
            return renewed
        allows = search.allows
        search.offer(held, 0.5, name, ("self", name), True)
        search.allows = lambda it: allows(it) and (bool(known) or it.source[:2] != ("self", name))
        found = search.explain(name, wanted)
        search.allows = allows
        is_fixed = not any(isinstance(part, (Name, Now, Fresh)) for part in parts_of(found))
        has_arguments = any(len(place) > 1 for place in self._is_sent) and self._endpoint.tool.method in (
            "PUT",
            "PATCH",
        )
        if is_fixed and not self._is_main and not all(type(it) in (str, bool) for it in wanted.values()):
            return guess(held)
        return guess(
            found,
            is_fixed
            and len(wanted) < 2
            and (has_arguments or not self._is_main or type(found) is not Constant or not _is_word(found.value)),
        )

    def _by_analogy(self, name: str, wanted: Wanted) -> Expression:
        """No example shows a change. If none could have, the clock of the last change moves all the same."""
        held, values = Name("self", (name,)), self._world.relations.values[self._kind][name]
        clock = next((any_clock(value) for value in values if value is not ABSENT and value), None)
        is_update = self._route == SELF and self._endpoint.is_write
        stamp = wanted and now_like(name, [(self._examples[at][0], value) for at, value in wanted.items()])
        if is_update and clock and _is_stamp(name) and (stamp or not wanted):
            return stamp or guess(Now(ClockFormat.of(clock)))
        return (is_update and not wanted and _is_version(name) and self._renewed(name)) or held

    def _renewed(self, name: str) -> Expression | None:
        """Another version token."""
        texts = list(dict.fromkeys(it for it in self._world.relations.values[self._kind][name] if type(it) is str))[:20]
        quote = '"' * all(text.endswith('"') for text in texts)
        fresh = fresh_like(name, texts) if texts else None
        return fresh or (
            apply("text", quote, Fresh("0123456789abcdef", 8), quote) if texts and "etag" in name else None
        )

    def _edit(self, name: str, wanted: Wanted) -> Expression | None:
        """A list with one item added or replaced."""
        search, held, items = self._search, Name("self", (name,)), {}
        for at, value in wanted.items():
            before = held.evaluate(search.contexts[at])
            new = [it for it in value if type(before) is not list or it not in before] if type(value) is list else []
            if len(new) != 1:
                return None
            items[at] = new[0]
        item, first = search.explain(name, items, 1), next(iter(items.values()))
        if not any(isinstance(part, Name) for part in parts_of(item)):
            return None
        labels = (
            [member for member in first if member in (*vocabulary.OWN_KEYS, *vocabulary.NATURAL_KEYS)]
            if type(first) is dict
            else []
        )
        edit = apply("put", held, item, labels[0]) if labels else apply("union", held, item)
        for expression in (edit, apply("sorted", edit, *labels[:1])):
            if search.gives(expression, wanted):
                return guess(expression, len(wanted) < 2)
        return guess(edit)

    def _transitions(self, name: str, wanted: Wanted) -> Expression:
        """A state that moves on when it is read, as a job's does."""
        held: Expression = Name("self", (name,))
        moves = {
            held.evaluate(self._search.contexts[at]): value
            for at, value in wanted.items()
            if is_scalar(value) and not same(held.evaluate(self._search.contexts[at]), value)
        }
        expression = held
        for before, after in moves.items():
            expression = If(apply("eq", held, before), guess(constant(after), type(after) is not bool), expression)
        return expression


def _scope(slot: tuple[str | None, ...]) -> str:
    from truetwin.environment.learning.layout import scope_name

    return scope_name(slot)


def _is_word(value: Json) -> bool:
    return value is None or type(value) in (bool, str)


def _is_version(name: str) -> bool:
    return not vocabulary.VERSION_WORDS.isdisjoint(words_of(name)[-1:])


def _is_stamp(name: str) -> bool:
    return not vocabulary.CHANGE_WORDS.isdisjoint(words_of(name))
