"""What a list shows, in which order, and what each of its parameters does."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from truetwin.environment.language.conditions import Test, tests_in
from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import Name, Rows
from truetwin.environment.language.listing import Listing, key_text
from truetwin.environment.language.primitives import text_of
from truetwin.environment.language.roles import Filter, Inert, Paging, Query, Remembered, Role, Sort, Stated
from truetwin.environment.language.store import Row
from truetwin.environment.learning.answers.likely_roles import roles_for
from truetwin.environment.learning.answers.list_trials import EXACT, SAME_ITEMS, ListExample, ListTrials
from truetwin.environment.learning.history.timeline import is_creation_clock
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.offers import states_of
from truetwin.environment.learning.recording.calls import Endpoint, Recorded
from truetwin.environment.learning.types.layout import plain_name, scope_name
from truetwin.environment.learning.types.sites import Kind, is_minted
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import dumps, is_scalar
from truetwin.values.names import words_of

_ROUNDS = 3
_USUAL_PAGE_SIZES = (10, 15, 20, 25, 30, 50, 100, 200, 250, 500, 1000)
_MIN_SORTED = 4
"""Items that must stand in the order of a name before that is taken for more than chance."""
_LIKELY_SORT_KEYS = 12
"""The first six fields, each both ways."""


class ListLearner:
    """What one list teaches is a cheap candidate for the others."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.whole: defaultdict[Kind, set[tuple[tuple[str, str], ...]]] = defaultdict(set)
        self.learned: list[Listing] = []

    def learn(self, kind: Kind, calls: list[Recorded], taken: frozenset[str]) -> Listing:
        """`taken` are the parameters that shape the answer."""
        world = self._world
        examples = [
            ListExample(
                call, world.context(call, is_done=True), [entity.serial for entity in world.timeline.deeds[call].shown]
            )
            for call in calls
        ]
        trials = ListTrials(world, kind, examples, self.learned, taken)
        listing = searched_listing(trials)
        self.learned.append(listing)
        for example in examples:
            if example.call.capture == 0 and (part := whole_part(trials, listing, example)) is not None:
                self.whole[kind].add(part)
        return listing

    def like_others(self, kind: Kind, endpoint: Endpoint) -> Listing:
        """For a read that only counts."""
        scope = ((scope_name(slot), Name("args", ("path", name))) for name, slot in endpoint.slots.items())
        rows = Rows(
            kind.name, tuple((field, value) for field, value in scope if field in self._world.types[kind.name].fields)
        )
        tests = next((other.unless_asked for other in self.learned if other.type == kind.name), ())
        known = {name for other in self.learned for name in other.roles}
        # What every call sends alike, and no list takes, is a context.
        sent = ({(name, dumps(value)) for name, value in call.parameters.items()} for call in endpoint.successes)
        roles: dict[str, Role] = {
            name: Inert(frozenset({text}))
            for name, text in sorted(set.intersection(*sent))
            if name not in known and "." in name
        }
        listing = Listing(kind.name, rows, roles, unless_asked=tests)
        return self.pooled(listing) if endpoint.named_steps else listing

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


def searched_listing(trials: ListTrials) -> Listing:
    """Changes one choice at a time, and keeps what reproduces more of the examples."""
    sources = list(_sources(trials))
    listing = Listing(trials.kind.name, sources[0], {name: next(roles_for(trials, name)) for name in trials.values})
    listing = replace(listing, limit=_stated_limit(trials), selects_nulls=bool(trials.kind.label))
    listing = _first_order(trials, listing)
    for _ in range(_ROUNDS):
        before = listing
        listing = trials.improved(listing, (replace(listing, source=source) for source in sources[1:]))
        listing = trials.improved(listing, _caps(trials, listing))
        listing = trials.improved(listing, _defaults(trials, listing))
        listing = trials.improved(listing, _orders(trials, listing))
        listing = trials.improved(listing, _limits(trials, listing))
        for name in trials.values:
            options = (
                replace(listing, roles=listing.roles | {name: role}) for role in roles_for(trials, name, listing)
            )
            listing = trials.improved(listing, options, name)
        if listing == before:
            break
    return _judged(trials, _remembering(trials, listing))


def _sources(trials: ListTrials) -> Iterator[Expression]:
    endpoint, relations = trials.examples[0].call.endpoint, trials.world.relations
    for address in reversed(trials.world.timeline.addresses.of[endpoint]):
        for name, (named, _) in relations.references[address.kind].items():
            is_stored = name not in trials.world.types[address.kind.name].computed
            if named is trials.kind and plain_name(name) in endpoint.nouns[:1] and is_stored:
                yield Name(address.name, (name,), to_rows=True)
    scope = [(scope_name(slot), Name("args", ("path", name))) for name, slot in reversed(endpoint.slots.items())]
    if endpoint not in trials.world.timeline.addresses.parents and all(name in trials.type.fields for name, _ in scope):
        yield Rows(trials.kind.name, tuple(scope))
    for address in trials.world.timeline.addresses.of[endpoint][-1:]:
        for name, (named, key) in relations.references[trials.kind].items():
            if named is address.kind:
                yield Rows(trials.kind.name, ((name, Name(address.name, (key,))),))
    yield Rows(trials.kind.name)


def _first_order(trials: ListTrials, listing: Listing) -> Listing:
    """Rows stand as the longest list showed them, which proves nothing. An order by a name or a clock would."""
    plain = [
        example
        for example in trials.examples
        if not _is_sorted(trials, listing, example) and len(example.serials) >= _MIN_SORTED
    ]
    has_age = any(is_creation_clock(name) for name in trials.type.fields)
    has_age |= all(type(value) is int for value in trials.world.relations.values[trials.kind][trials.kind.key[0]])
    if has_age or not plain:
        return listing
    for key in trials.sortable()[:_LIKELY_SORT_KEYS]:
        option = replace(listing, order=(key,), folds_case=True)
        is_apt = key.place[-1] in vocabulary.LABELS or any(
            any_clock(shown[0]) for place, shown in trials.places if place == key.place
        )
        if (
            is_apt
            and all(trials.score(option, example) >= trials.score(listing, example) for example in trials.examples)
            and all(trials.score(option, example) == EXACT for example in plain)
        ):
            return option
    return listing


def _is_sorted(trials: ListTrials, listing: Listing, example: ListExample) -> bool:
    return any(isinstance(listing.roles[name], Sort) for name in example.call.parameters)


def _orders(trials: ListTrials, listing: Listing) -> Iterator[Listing]:
    yield replace(listing, order=(), newest_first=not listing.newest_first)
    yield replace(listing, ties_by_age=not listing.ties_by_age)
    yield replace(listing, folds_case=not listing.folds_case)
    yield replace(listing, nulls_last=not listing.nulls_last)
    keys = trials.sortable()
    for key in keys:
        for newest_first in (key.descending, not key.descending):
            yield replace(listing, order=(key,), newest_first=newest_first)
        if key.place[-1] in vocabulary.LABELS:
            yield replace(listing, order=(key,), folds_case=not listing.folds_case)
        if any_clock(next(values[0] for place, values in trials.places if place == key.place)):
            yield replace(listing, order=(key,), nulls_last=not listing.nulls_last, newest_first=key.descending)
    states = {name for name, _ in states_of(trials.world, trials.kind)}
    for first in (key for key in keys if key.place[0] in states and len(key.place) == 1):
        yield from (
            replace(listing, order=(first, second), newest_first=second.descending)
            for second in keys[:_LIKELY_SORT_KEYS]
        )


def _defaults(trials: ListTrials, listing: Listing) -> Iterator[Listing]:
    """What is left out though the call does not ask for that."""
    left_out: list[Row] = []
    for example in trials.examples:
        page = trials.page(listing, example)
        left_out += [row for row in page["items"] if row.serial not in example.serials] if page else []
    if not left_out:
        return
    tests = [Test(((name,),), "eq", value) for name, value in states_of(trials.world, trials.kind)]
    tests = sorted(tests, key=lambda test: vocabulary.STATE_WORDS.isdisjoint(words_of(str(test.places[0][0]))))
    tests += [replace(test, operator="ne") for test in tests if type(test.value) is str]
    nullable = (place for place, _ in trials.places if len(place) == 1 and str(place[0])[:1] != "@")
    tests += [Test((place,), operator, True) for place in nullable for operator in ("null", "set")]
    shown = [
        (row, example.context)
        for example in trials.examples
        for serial in example.serials
        if (row := example.context.store.current(Row(trials.kind.name, serial, {})))
    ]
    # One that hides every row would explain each empty page, and keep a filter from being found.
    tests = [test for test in tests if not shown or any(test.holds(*pair) for pair in shown)]
    listed = {serial for example in trials.examples for serial in example.serials}
    never = [row.fields.get(trials.kind.key[0]) for row in left_out if row.serial not in listed]
    tests.append(Test(((trials.kind.key[0],),), "nin", list(dict.fromkeys(filter(is_scalar, never)))))
    yield from (replace(listing, unless_asked=(*listing.unless_asked, test)) for test in tests)


def _stated_limit(trials: ListTrials) -> int | None:
    for example in trials.examples:
        if not any(
            vocabulary.LIMIT_NAMES & {"".join(words_of(name)[-2:]), "".join(words_of(name)[-1:])}
            for name in example.call.parameters
        ):
            for place, value in example.envelope():
                is_named = "".join(words_of(str(place[-1]))) in ("limit", "perpage", "pagesize", "xperpage")
                if is_named and type(value) is int and value >= max(len(example.serials), 1):
                    return value
    return None


def _limits(trials: ListTrials, listing: Listing) -> Iterator[Listing]:
    unlimited = (
        example
        for example in trials.examples
        if not any(listing.roles[name] == Paging("limit") for name in example.call.parameters)
    )
    if longest := max((len(example.serials) for example in unlimited), default=0):
        yield replace(listing, limit=longest)


def _caps(trials: ListTrials, listing: Listing) -> Iterator[Listing]:
    longest = max(len(example.serials) for example in trials.examples)
    if longest in _USUAL_PAGE_SIZES:
        yield replace(listing, limit=listing.limit or longest, max_limit=longest)


def _remembering(trials: ListTrials, listing: Listing) -> Listing:
    """A parameter that no role explains keeps what each of its values listed."""
    for name in trials.values:
        examples = [example for example in trials.examples if name in example.call.parameters]
        role = listing.roles[name]
        is_refuted = isinstance(role, Filter) and all(trials.score(listing, example) == 0 for example in examples)
        if (is_refuted or (isinstance(role, Inert) and role.values is not None)) and name not in trials.taken:
            keys = {dumps(example.call.parameters[name]): _keys(trials, example) for example in reversed(examples)}
            listing = trials.improved(
                listing, iter([replace(listing, roles=listing.roles | {name: Remembered(keys)})]), name
            )
    plain = [example for example in trials.examples if not _is_sorted(trials, listing, example)]
    if any(trials.score(listing, example) == SAME_ITEMS for example in plain):
        ranking = tuple(
            dict.fromkeys(
                key
                for example in sorted(plain, key=lambda example: -len(example.serials))
                for key in _keys(trials, example)
            )
        )
        listing = trials.improved(listing, iter([replace(listing, ranking=ranking)]))
    return listing


def _keys(trials: ListTrials, example: ListExample) -> list[str]:
    rows = (example.context.store.current(Row(trials.kind.name, serial, {})) for serial in example.serials)
    return [key_text(row, example.context) for row in rows if row]


def _judged(trials: ListTrials, listing: Listing) -> Listing:
    """With what the examples bear out, and what they leave a guess."""
    failing = [example for example in trials.examples if trials.score(listing, example) < EXACT]
    roles, unproven = dict(listing.roles), set()
    for name, role in listing.roles.items():
        examples = [example for example in trials.examples if name in example.call.parameters]
        without = replace(listing, roles=listing.roles | {name: Inert()})
        is_idle = all(trials.score(without, example) == EXACT for example in examples)
        if any(example in failing for example in examples) or (is_idle and isinstance(role, (Filter, Stated, Sort))):
            unproven.add(name)
        if (
            isinstance(role, Filter)
            and role.operator in ("contains", "words")
            and not _needs_each(trials, listing, name, role)
        ):
            unproven.add(name)
        query = Query(trials.type)
        for example in examples:
            role.apply(example.call.parameters[name], query)
        if isinstance(role, Sort):
            roles[name] = replace(role, shown=frozenset(key.place for key in query.order))
        elif isinstance(role, Stated):
            tests = (test for condition in query.conditions for test in tests_in(condition))
            roles[name] = replace(role, shown=frozenset((test.places, test.operator) for test in tests))
    born = {entity.serial for entity in trials.world.lifetimes.born}
    is_placed = any(
        len(example.serials) > 1 and not born.isdisjoint(example.serials)
        for example in trials.examples
        if example not in failing
    )
    is_guess = any(not example.call.parameters for example in failing) or len(failing) > len(trials.examples) / 2
    values = dict(trials.places)
    is_guess |= any(is_minted(values[key.place][0]) for key in listing.order[:1] if key.place in values)
    is_guess |= any(test.operator == "nin" for test in listing.unless_asked)
    return replace(
        listing,
        roles=roles,
        unproven=frozenset(unproven),
        is_guess=is_guess,
        new_rows_unplaced=not is_placed or bool(listing.ranking),
    )


def _needs_each(trials: ListTrials, listing: Listing, name: str, role: Filter) -> bool:
    """Whether the examples show that each of a search's fields is searched."""
    examples = [example for example in trials.examples if name in example.call.parameters]
    narrower = (replace(role, places=tuple(kept for kept in role.places if kept != place)) for place in role.places)
    options = (replace(listing, roles=listing.roles | {name: option}) for option in narrower if option.places)
    return not any(all(trials.score(option, example) == EXACT for example in examples) for option in options)


def whole_part(trials: ListTrials, listing: Listing, example: ListExample) -> tuple[tuple[str, str], ...] | None:
    """The fields and values of which this example shows that every row is known."""
    page = trials.page(listing, example)
    if page is None or not isinstance(listing.source, Rows) or trials.score(listing, example) < SAME_ITEMS:
        return None
    query = listing.query(example.call.parameters, trials.type)
    tests = [test for condition in listing.conditions(query) for test in tests_in(condition)]
    if query.ranking is not None or any(test.operator != "eq" for test in tests):
        return None
    envelope = [(set(words_of(str(place[-1]))), value) for place, value in example.envelope()]
    totals = [value for words, value in envelope if words & {"total", "count"} and type(value) is int]
    says_more = any(words & {"next", "more"} and value for words, value in envelope)
    says_more |= any("link" in words and "next" in str(value) for words, value in envelope)
    is_full = len(example.serials) == query.limit or (
        query.limit is None and len(example.serials) in _USUAL_PAGE_SIZES[2:]
    )
    is_counted = page["total"] in totals and (page["total"] == max(totals) or not is_full)
    if not (is_counted and not (says_more and not page["has_next"])) and (
        totals or says_more or is_full or (page["offset"] and not _is_walked(trials, listing))
    ):
        return None
    wanted = [*listing.source.wanted(example.context), *((str(test.places[0][0]), test.value) for test in tests)]
    return tuple(sorted((name, text_of(value) or "") for name, value in wanted))


def _is_walked(trials: ListTrials, listing: Listing) -> bool:
    return all(trials.score(listing, example) == EXACT for example in trials.examples)
