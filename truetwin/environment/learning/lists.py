"""What a list shows, in which order, and what each of its parameters does."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.environment.language.conditions import Test, tests_in
from truetwin.environment.language.context import Context, Expression
from truetwin.environment.language.expressions import Name, Rows
from truetwin.environment.language.listing import (
    After,
    Direction,
    Filter,
    Inert,
    Listing,
    Paging,
    Query,
    Remembered,
    Role,
    Sort,
    Stated,
    Token,
    UnknownEffectError,
    key_text,
    roles_by_name,
)
from truetwin.environment.language.primitives import text_of
from truetwin.environment.language.store import Row
from truetwin.environment.language.syntax import SortKey, filter_named
from truetwin.environment.learning.calls import Endpoint, Recorded
from truetwin.environment.learning.computed import states_of
from truetwin.environment.learning.layout import plain_name, scope_name
from truetwin.environment.learning.search import name_gain
from truetwin.environment.learning.sites import Kind, is_minted
from truetwin.environment.learning.timeline import is_creation_clock
from truetwin.environment.learning.world import World
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, dumps, is_scalar
from truetwin.values.names import words_of
from truetwin.values.pointers import Place, leaves

_ROUNDS = 3
_MAX_WORK = 150_000
"""Rows that the search for one list may look at, over all its candidates."""
_ROWS_PER_TRY, _MAX_ROWS_COUNTED = 50, 200
_USUAL_PAGE_SIZES = (10, 15, 20, 25, 30, 50, 100, 200, 250, 500, 1000)
_MIN_SORTED = 4
"""Items that must stand in the order of a name before that is taken for more than chance."""
_EXACT, _SAME_ITEMS = 4, 2


class Example(NamedTuple):
    call: Recorded
    context: Context
    serials: list[int]
    """Of the rows that it listed."""


class Lists:
    """What one list teaches is a cheap candidate for the others."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.whole: defaultdict[Kind, set[tuple[tuple[str, str], ...]]] = defaultdict(set)
        self.learned: list[Listing] = []

    def learn(self, kind: Kind, calls: list[Recorded], taken: frozenset[str]) -> Listing:
        """`taken` are the parameters that shape the answer."""
        world = self._world
        examples = [
            Example(
                call, world.context(call, is_done=True), [entity.serial for entity in world.timeline.deeds[call].shown]
            )
            for call in calls
        ]
        search = _ListSearch(world, kind, examples, self.learned, taken)
        listing = search.run()
        self.learned.append(listing)
        for example in examples if isinstance(listing.source, Rows) else ():
            if example.call.capture == 0 and (part := search.whole_part(listing, example)) is not None:
                self.whole[kind].add(part)
        return listing

    def like_others(self, kind: Kind, endpoint: Endpoint) -> Listing:
        """For a read that only counts."""
        scope = ((scope_name(slot), Name("args", ("path", name))) for name, slot in endpoint.slots.items())
        rows = Rows(
            kind.name, tuple((field, value) for field, value in scope if field in self._world.types[kind.name].fields)
        )
        tests = next((other.unless_asked for other in self.learned if other.type == kind.name), ())
        return Listing(kind.name, rows, unless_asked=tests)

    def pooled(self, listing: Listing) -> Listing:
        """With the parameters of the other lists, as guesses."""
        roles = {
            name: role
            for other in self.learned
            for name, role in other.roles.items()
            if name not in listing.roles and _carries_over(role, other.type == listing.type)
        }
        return replace(listing, roles=listing.roles | roles, unproven=listing.unproven.union(roles))


def _carries_over(role: Role, is_same_type: bool) -> bool:
    if isinstance(role, Filter):
        return is_same_type
    return not isinstance(role, Remembered) and (is_same_type or not (isinstance(role, Stated) and role.searched))


class _ListSearch:
    """Changes one choice at a time, and keeps what reproduces more of the examples."""

    def __init__(
        self, world: World, kind: Kind, examples: list[Example], others: list[Listing], taken: frozenset[str]
    ) -> None:
        self._world, self._kind, self._examples, self._others, self._taken = world, kind, examples, others, taken
        self._type = world.types[kind.name]
        self._values: defaultdict[str, list[Json]] = defaultdict(list)
        for example in examples:
            for name, value in example.call.parameters.items():
                self._values[name].append(value)
        self._places = [
            (place, values)
            for place, values in world.places(kind)
            if any(is_scalar(item) for value in values for item in (value if type(value) is list else [value]))
        ]
        self._work = 0

    def run(self) -> Listing:
        sources = list(self._sources())
        listing = Listing(self._kind.name, sources[0], {name: next(self._roles(name)) for name in self._values})
        listing = self._first_order(replace(listing, limit=self._stated_limit()))
        for _ in range(_ROUNDS):
            before = listing
            listing = self._improved(listing, (replace(listing, source=source) for source in sources[1:]))
            listing = self._improved(listing, self._defaults(listing))
            listing = self._improved(listing, self._orders(listing))
            listing = self._improved(listing, self._limits(listing))
            for name in self._values:
                options = (replace(listing, roles=listing.roles | {name: role}) for role in self._roles(name, listing))
                listing = self._improved(listing, options, name)
            if listing == before:
                break
        return self._judged(self._remembering(listing))

    def _listed(self, listing: Listing, example: Example) -> list[int] | None:
        try:
            page = listing.evaluate(example.context)
        except UnknownEffectError:
            return None
        self._work += min(len(page["all"]), _MAX_ROWS_COUNTED) + _ROWS_PER_TRY
        return [row.serial for row in page["items"]]

    def _score(self, listing: Listing, example: Example) -> float:
        listed = self._listed(listing, example)
        if listed is None or listed == example.serials:
            return -1 if listed is None else _EXACT
        ours, theirs = set(listed), set(example.serials)
        return _SAME_ITEMS if ours == theirs else len(ours & theirs) / len(ours | theirs)

    def _improved(self, listing: Listing, options: Iterator[Listing], name: str | None = None) -> Listing:
        examples = [it for it in self._examples if name is None or name in it.call.parameters]
        scores = [self._score(listing, example) for example in examples]
        failing = [at for at, score in enumerate(scores) if score < _EXACT]
        for option in options if failing else ():
            if self._work > _MAX_WORK or not failing:
                break
            # An option is tried on all the examples only if it lifts one that fails by a whole grade.
            if any(int(self._score(option, examples[at])) > max(int(scores[at]), 0) for at in failing[:3]):
                new = [self._score(option, example) for example in examples]
                if sum(new) > sum(scores) + 0.5:
                    listing, scores, failing = option, new, [at for at, score in enumerate(new) if score < _EXACT]
        return listing

    def _sources(self) -> Iterator[Expression]:
        endpoint, relations = self._examples[0].call.endpoint, self._world.relations
        for address in reversed(self._world.timeline.addresses.of[endpoint]):
            for name, (named, _) in relations.references[address.kind].items():
                if named is self._kind and plain_name(name) in endpoint.nouns[:1]:
                    if name not in self._world.types[address.kind.name].computed:
                        yield Name(address.name, (name,), to_rows=True)
        scope = [(scope_name(slot), Name("args", ("path", name))) for name, slot in reversed(endpoint.slots.items())]
        if all(name in self._type.fields for name, _ in scope):
            yield Rows(self._kind.name, tuple(scope))
        for address in self._world.timeline.addresses.of[endpoint][-1:]:
            for name, (named, key) in relations.references[self._kind].items():
                if named is address.kind:
                    yield Rows(self._kind.name, ((name, Name(address.name, (key,))),))
        yield Rows(self._kind.name)

    def _roles(self, name: str, listing: Listing | None = None) -> Iterator[Role]:
        """Likeliest first. Without a listing, only those that can read every recorded value."""
        values = self._values[name]
        if name in self._taken:
            yield Inert(frozenset(map(dumps, values)))
            return
        for role in self._likely_roles(name, values):
            if listing or all(value is None or role.apply(value, Query(self._type)) for value in values):
                yield role
        yield Inert(frozenset(map(dumps, values)))
        if listing:
            yield from self._any_roles(name, values, listing)

    def _likely_roles(self, name: str, values: list[Json]) -> Iterator[Role]:
        if tokens := self._tokens(name):
            yield Token(tokens)
        yield from (
            it.roles[name]
            for it in self._others
            if name in it.roles and it.type == self._kind.name and isinstance(it.roles[name], Filter)
        )
        named = list(roles_by_name(name, values[0], self._type))
        is_condition = any(type(value) is dict or any(mark in str(value) for mark in ":=<>~") for value in values)
        yield from (role for role in named if not isinstance(role, Stated) or is_condition)
        if not vocabulary.SEARCH_NAMES.isdisjoint(words_of(name)[-2:]) and "*" in self._type.names:
            yield Filter(self._type.names["*"], "contains")
        if "".join(words_of(name)) in vocabulary.AFTER_NAMES:
            yield After()

    def _tokens(self, name: str) -> dict[str, int]:
        """Values that an earlier page handed out, each with the number of items up to there."""
        offsets: dict[str, int] = {}
        wanted = {value for value in self._values[name] if type(value) is str and len(value) > 5}
        for call in self._examples[0].call.endpoint.successes if wanted else ():
            shown = self._world.timeline.deeds[call].shown
            beside = [str(text) for place, text in leaves(call.value) if not any(type(it) is int for it in place)]
            for token in (token for token in wanted if token != call.parameters.get(name)):
                spellings = (token, token.replace("=", "%3D").replace("+", "%2B").replace("/", "%2F"))
                is_key = any(token == text_of(entity.latest.get(self._kind.key[0])) for entity in shown)
                if not is_key and any(spelling in text for text in beside for spelling in spellings):
                    offsets.setdefault(token, offsets.get(str(call.parameters.get(name)), 0) + len(shown))
        return offsets if offsets.keys() == wanted and not filter_named(name, self._type) else {}

    def _any_roles(self, name: str, values: list[Json], listing: Listing) -> Iterator[Role]:
        texts = [text_of(item) or "" for value in values for item in (value if type(value) is list else [value])]
        searched = self._searched(name, listing)
        if all(text.isdecimal() for text in texts):
            roles = (
                Paging("limit"),
                Paging("offset"),
                Paging("page", 1),
                Paging("page"),
                Paging("offset", 1),
                Paging("end"),
            )
            yield from sorted(roles, key=lambda role: role.part not in words_of(name))
        yield from (Direction(), After())
        if any(
            type(value) is dict or any(mark in str(value) for mark in ":=<>~ ") for value in values
        ) and not filter_named(name, self._type):
            yield from (Stated(colon, places) for colon in ("eq", "contains") for places in ((), *searched[:1]))
        if not vocabulary.SORT_NAMES.isdisjoint(words_of(name)) or isinstance(listing.roles[name], Sort):
            yield from self._aliases(values, listing.roles[name])
        found = filter_named(name, self._type)
        ranked = sorted(self._places, key=lambda it: (-name_gain(name, " ".join(map(str, it[0]))), len(it[0])))
        near = [found[0]] if found else []
        near += [(place,) for place, _ in ranked if name_gain(name, " ".join(map(str, place)))][:8]
        for places in near:
            for operator in (
                "eq",
                "contains",
                "ieq",
                "starts",
                "gte",
                "lte",
                "gt",
                "lt",
                "in",
                "ne",
                "set",
                "null",
                "truthy",
            ):
                yield Filter(places, operator)
            yield Filter(places, "eq", "all")
        yield from (Filter(places, operator) for places in searched for operator in ("contains", "words"))
        for place, held in ranked:
            shown = {text_of(item) for value in held for item in (value if type(value) is list else [value])}
            if not shown.isdisjoint(texts):
                yield Filter((place,))

    def _searched(self, name: str, listing: Listing) -> list[tuple[Place, ...]]:
        """The texts in which a term is never found in a row that was left out; then each of them alone."""
        own = [place for place, values in self._places if any(type(it) in (str, list) for it in values)]
        places = [place for place in own if place in self._type.names.get("*", ())]
        places += [place for place in own if place not in places and self._is_label(place)]
        unfiltered = replace(listing, roles=listing.roles | {name: Inert()})
        for example in self._examples:
            term = example.call.parameters.get(name)
            if type(term) is str and term and ":" not in term and (listed := self._page(unfiltered, example)):
                left_out = [row for row in listed["items"] if row.serial not in example.serials]
                places = [
                    place
                    for place in places
                    if not any(Test((place,), "contains", term).holds(row, example.context) for row in left_out)
                ]
        plain = tuple(place for place in places if len(place) == 1)
        return [found for found in dict.fromkeys([plain, tuple(places), *((place,) for place in places)]) if found]

    @staticmethod
    def _is_label(place: Place) -> bool:
        return str(place[0])[:1] != "@" and str(place[-1]).lower() in vocabulary.LABELS | {"address"}

    def _page(self, listing: Listing, example: Example) -> Json:
        try:
            return listing.evaluate(example.context)
        except UnknownEffectError:
            return None

    def _aliases(self, values: list[Json], role: Role) -> Iterator[Role]:
        """A word that stands for a field, such as `newest`."""
        known = role.aliases if isinstance(role, Sort) else {}
        unread = (value for value in values if type(value) is str and not Sort(known).apply(value, Query(self._type)))
        for word in list(dict.fromkeys(unread))[:1]:
            for key in self._sort_keys():
                yield Sort(known | {word: key})

    def _sort_keys(self) -> list[SortKey]:
        def rank(place: Place, values: list[Json]) -> int:
            name = str(place[-1])
            if is_minted(values[0]) or len(place) > 1:
                return 4
            is_change = not vocabulary.CHANGE_WORDS.isdisjoint(words_of(name))
            return (
                0
                if is_creation_clock(name)
                else 1
                if name in vocabulary.LABELS or is_change
                else 2
                if any_clock(values[0])
                else 3
            )

        places = [
            (rank(place, values), place) for place, values in self._places if is_scalar(values[0]) and len(place) < 3
        ]
        ranked = [place for _, place in sorted(places, key=lambda pair: pair[0]) if str(place[0])[:1] != "@"]
        return [SortKey(place, descending) for place in ranked for descending in (False, True)]

    def _first_order(self, listing: Listing) -> Listing:
        """Rows stand as the longest list showed them, which proves nothing. An order by a name or a clock would."""
        plain = [it for it in self._examples if not self._is_sorted(listing, it) and len(it.serials) >= _MIN_SORTED]
        has_age = any(is_creation_clock(name) for name in self._type.fields)
        has_age |= all(type(value) is int for value in self._world.relations.values[self._kind][self._kind.key[0]])
        for key in self._sort_keys()[:12] if plain and not has_age else ():
            option = replace(listing, order=(key,), folds_case=True)
            is_apt = key.place[-1] in vocabulary.LABELS or any(
                any_clock(it[0]) for place, it in self._places if place == key.place
            )
            if is_apt and all(self._score(option, it) >= self._score(listing, it) for it in self._examples):
                if all(self._score(option, example) == _EXACT for example in plain):
                    return option
        return listing

    def _is_sorted(self, listing: Listing, example: Example) -> bool:
        return any(isinstance(listing.roles[name], Sort) for name in example.call.parameters)

    def _orders(self, listing: Listing) -> Iterator[Listing]:
        yield replace(listing, order=(), newest_first=not listing.newest_first)
        yield replace(listing, folds_case=not listing.folds_case)
        yield replace(listing, nulls_last=not listing.nulls_last)
        keys = self._sort_keys()
        for key in keys:
            for newest_first in (key.descending, not key.descending):
                yield replace(listing, order=(key,), newest_first=newest_first)
            if key.place[-1] in vocabulary.LABELS:
                yield replace(listing, order=(key,), folds_case=not listing.folds_case)
            if any_clock(next(values[0] for place, values in self._places if place == key.place)):
                yield replace(listing, order=(key,), nulls_last=not listing.nulls_last, newest_first=key.descending)
        states = {name for name, _ in states_of(self._world, self._kind)}
        for first in (key for key in keys if key.place[0] in states and len(key.place) == 1):
            yield from (replace(listing, order=(first, second), newest_first=second.descending) for second in keys[:12])

    def _defaults(self, listing: Listing) -> Iterator[Listing]:
        """What is left out though the call does not ask for that."""
        left_out: list[Row] = []
        for example in self._examples:
            page = self._page(listing, example)
            left_out += [row for row in page["items"] if row.serial not in example.serials] if page else []
        if not left_out:
            return
        tests = [Test(((name,),), "eq", value) for name, value in states_of(self._world, self._kind)]
        tests = sorted(tests, key=lambda test: vocabulary.STATE_WORDS.isdisjoint(words_of(str(test.places[0][0]))))
        tests += [replace(test, operator="ne") for test in tests if type(test.value) is str]
        nullable = (place for place, _ in self._places if len(place) == 1 and str(place[0])[:1] != "@")
        tests += [Test((place,), operator, True) for place in nullable for operator in ("null", "set")]
        listed = {serial for example in self._examples for serial in example.serials}
        never = [row.fields.get(self._kind.key[0]) for row in left_out if row.serial not in listed]
        tests.append(Test(((self._kind.key[0],),), "nin", list(dict.fromkeys(never))))
        yield from (replace(listing, unless_asked=(*listing.unless_asked, test)) for test in tests)

    def _stated_limit(self) -> int | None:
        for example in self._examples:
            if not any(
                vocabulary.LIMIT_NAMES & {"".join(words_of(name)[-2:]), "".join(words_of(name)[-1:])}
                for name in example.call.parameters
            ):
                for place, value in self._envelope(example):
                    is_named = "".join(words_of(str(place[-1]))) in ("limit", "perpage", "pagesize", "xperpage")
                    if is_named and type(value) is int and value >= max(len(example.serials), 1):
                        return value
        return None

    @staticmethod
    def _envelope(example: Example) -> list[tuple[Place, Json]]:
        def outside(value: Json, place: Place) -> Iterator[tuple[Place, Json]]:
            for name, member in value.items() if type(value) is dict else ():
                yield from outside(member, (*place, name)) if type(member) is dict else [((*place, name), member)]

        found = outside(example.call.value, ())
        return [(place, int(it) if place[0] == "headers" and it.isdecimal() else it) for place, it in found]

    def _limits(self, listing: Listing) -> Iterator[Listing]:
        unlimited = (
            it
            for it in self._examples
            if not any(listing.roles[name] == Paging("limit") for name in it.call.parameters)
        )
        if longest := max((len(example.serials) for example in unlimited), default=0):
            yield replace(listing, limit=longest)

    def _remembering(self, listing: Listing) -> Listing:
        """A parameter that no role explains keeps what each of its values listed."""
        for name in self._values:
            examples = [example for example in self._examples if name in example.call.parameters]
            if isinstance(listing.roles[name], Inert) and name not in self._taken:
                keys = {dumps(it.call.parameters[name]): self._keys(it) for it in reversed(examples)}
                listing = self._improved(
                    listing, iter([replace(listing, roles=listing.roles | {name: Remembered(keys)})]), name
                )
        plain = [example for example in self._examples if not self._is_sorted(listing, example)]
        if any(self._score(listing, example) == _SAME_ITEMS for example in plain):
            keys = tuple(
                dict.fromkeys(key for it in sorted(plain, key=lambda it: -len(it.serials)) for key in self._keys(it))
            )
            listing = self._improved(listing, iter([replace(listing, ranking=keys)]))
        return listing

    def _keys(self, example: Example) -> list[str]:
        rows = (example.context.store.current(Row(self._kind.name, serial, {})) for serial in example.serials)
        return [key_text(row, example.context) for row in rows if row]

    def _judged(self, listing: Listing) -> Listing:
        """With what the examples bear out, and what they leave a guess."""
        failing = [example for example in self._examples if self._score(listing, example) < _EXACT]
        roles, unproven = dict(listing.roles), set()
        for name, role in listing.roles.items():
            examples = [example for example in self._examples if name in example.call.parameters]
            without = replace(listing, roles=listing.roles | {name: Inert()})
            is_idle = all(self._score(without, example) == _EXACT for example in examples)
            if any(example in failing for example in examples) or (
                is_idle and isinstance(role, (Filter, Stated, Sort))
            ):
                unproven.add(name)
            query = Query(self._type)
            for example in examples:
                role.apply(example.call.parameters[name], query)
            if isinstance(role, Sort):
                roles[name] = replace(role, shown=frozenset(key.place for key in query.order))
            elif isinstance(role, Stated):
                tests = (test for condition in query.conditions for test in tests_in(condition))
                roles[name] = replace(role, shown=frozenset((test.places, test.operator) for test in tests))
        born = {entity.serial for entity in self._world.lifetimes.born}
        is_placed = any(
            len(it.serials) > 1 and not born.isdisjoint(it.serials) for it in self._examples if it not in failing
        )
        is_guess = any(not example.call.parameters for example in failing) or 2 * len(failing) > len(self._examples)
        is_guess |= any(test.operator == "nin" for test in listing.unless_asked)
        return replace(
            listing,
            roles=roles,
            unproven=frozenset(unproven),
            is_guess=is_guess,
            new_rows_unplaced=not is_placed or bool(listing.ranking),
        )

    def whole_part(self, listing: Listing, example: Example) -> tuple[tuple[str, str], ...] | None:
        """The fields and values of which this example shows that every row is known."""
        page = self._page(listing, example)
        if page is None or self._score(listing, example) < _SAME_ITEMS or not isinstance(listing.source, Rows):
            return None
        query = listing.query(example.call.parameters, self._type)
        tests = [test for condition in listing.conditions(query) for test in tests_in(condition)]
        if query.ranking is not None or any(test.operator != "eq" for test in tests):
            return None
        envelope = [(set(words_of(str(place[-1]))), value) for place, value in self._envelope(example)]
        totals = [value for words, value in envelope if words & {"total", "count"} and type(value) is int]
        says_more = any(words & {"next", "more"} and value for words, value in envelope)
        says_more |= any("link" in words and "next" in str(value) for words, value in envelope)
        is_full = len(example.serials) == query.limit or (
            query.limit is None and len(example.serials) in _USUAL_PAGE_SIZES[2:]
        )
        is_counted = page["total"] in totals and (page["total"] == max(totals) or not is_full)
        if not (is_counted and not (says_more and not page["has_next"])) and (
            totals or says_more or is_full or (page["offset"] and not self._is_walked(listing))
        ):
            return None
        wanted = [*listing.source.wanted(example.context), *((str(test.places[0][0]), test.value) for test in tests)]
        return tuple(sorted((name, text_of(value) or "") for name, value in wanted))

    def _is_walked(self, listing: Listing) -> bool:
        return all(self._score(listing, example) == _EXACT for example in self._examples)
