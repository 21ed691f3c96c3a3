"""One kind of call and one kind of row that it sets: the examples, what may be read, and where fields are sent."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import permutations

from truetwin.environment.language.context import Expression
from truetwin.environment.language.expressions import At, Name, Rows, Show, apply
from truetwin.environment.learning.history.histories import NEW, SELF, Approach
from truetwin.environment.learning.history.timeline import ObservedEntity
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.offers import offer_row
from truetwin.environment.learning.pool import Wanted
from truetwin.environment.learning.recording.calls import Endpoint, Recorded, members_of, spoken
from truetwin.environment.learning.recording.procedures import is_positional
from truetwin.environment.learning.search import Search, with_names
from truetwin.environment.learning.types.layout import plain_name
from truetwin.environment.learning.types.sites import Kind, is_minted, is_own_key
from truetwin.values import vocabulary
from truetwin.values.names import words_of
from truetwin.values.pointers import Place, value_at

WriteExample = tuple[Recorded, ObservedEntity]

_MIN_MEMBERS_IN_A_LIST = 2


@dataclass
class SentValue:
    """Where a call sends a field, and what becomes of it."""

    place: Place
    """From the bound name: `args` or `item`."""
    stored: Expression
    envelope: Place | None = None


class Taught:
    """What the writes learned so far tell of the next."""

    def __init__(self) -> None:
        self.sent: defaultdict[Endpoint, dict[str, SentValue]] = defaultdict(dict)
        """For the entity that each write is about, by field."""
        self.known: dict[tuple[Kind, str], SentValue] = {}
        self.defaults: dict[tuple[Kind, str], Expression] = {}
        """What a create gives a field that it is not sent."""


class Write:
    """One kind of call, one kind of row that it sets, and the examples of that."""

    def __init__(
        self,
        taught: Taught,
        world: World,
        kind: Kind,
        approach: Approach,
        calls: list[Recorded],
        examples: list[WriteExample],
        each: Place | None = None,
        endpoint: Endpoint | None = None,
    ) -> None:
        self.taught, self.world, self.kind, self.approach, self.examples = taught, world, kind, approach, examples
        self._calls, self.endpoint = calls, endpoint or calls[0].endpoint
        self.is_create, self.is_main = (
            approach.root in ("new", "child") and not approach.through,
            approach in (NEW, SELF),
        )
        self.fields = [name for name in world.relations.values[kind] if name not in world.types[kind.name].computed]
        self.each = self._bulk_place() if approach == NEW else each
        self.is_main |= each is not None
        self.root = "item" if self.each else "args"
        self.search = self._make_search()
        self.places = self._sent_places()
        self.replaces = False

    def _bulk_place(self) -> Place | None:
        deeds = self.world.timeline.deeds
        call = max(self._calls, key=lambda call: len(deeds[call].created))
        count = len(deeds[call].created)
        lists = (place for place, value in call.sent.items() if type(value) is list and len(value) == count)
        # A list of one is taken for a batch only where it is all that a position holds.
        return next((place for place in lists if count > 1 or _is_batch(call, place)), None)

    def _make_search(self) -> Search:
        world, contexts = self.world, []
        for call, entity in self.examples:
            context = world.context(call, is_done=self.is_create)
            made = world.context(call, is_done=True).names["new"]
            items = value_at(call.arguments, self.each) if self.each else None
            position = [other for by, other in self.examples if by is call].index(entity) if self.each else 0
            item = items[position] if type(items) is list and position < len(items) else None
            contexts.append(with_names(context, self=world.row(entity, context.store), item=item, new=made))
        search = Search(contexts, [call for call, _ in self.examples])
        search.offer_value("args")
        if self.each:
            search.offer_value("item")
        offer_row(search, world, self.kind, "self", 2.2)
        _offer_copies(search, world, self.kind, "self")
        _offer_siblings(search, world, self.kind)
        for address in world.timeline.addresses.of[self.endpoint]:
            if address.name != "self":
                offer_row(
                    search, world, address.kind, address.name, 2, follows=False, is_copied=address.kind is self.kind
                )
        made_kinds = [entity.kind for call in self._calls for entity in world.timeline.deeds[call].created]
        if made_kinds and self.approach != NEW:
            offer_row(search, world, made_kinds[0], "new", 2, follows=False)
            _offer_copies(search, world, made_kinds[0], "new")
            # What names a child gets its value from the child, and not the other way round.
            references = world.relations.references[made_kinds[0]].items()
            links = {("new", name) for name, (named, _) in references if named is self.kind and self.is_create}
            search.withdraw(links)
        if self.approach == NEW:
            # A child is made after its parent, which can take nothing from it but its key.
            born = {
                entity.kind
                for entity, call in world.lifetimes.born.items()
                if call in self._calls and not entity.creator
            }
            late = {name for name, (named, _) in world.relations.references[self.kind].items() if named in born}
            search.withdraw(
                {
                    found.source
                    for found in search.candidates
                    if found.source[0] == "self" and found.source[1] in late and found.source[2:]
                }
            )
        return search

    def _sent_places(self) -> dict[str, Place]:
        """Where each field would be sent: under its own name, within the envelope that most of them are sent in."""
        columns = self._own_columns()
        sent = {place: None for call in self._calls for place in call.sent}
        if self.each:
            items = (item for call in self._calls for item in call.sent.get(self.each) or () if type(item) is dict)
            sent = {place: None for item in items for place, _ in members_of(item)}
        by_name: defaultdict[str, list[Place]] = defaultdict(list)
        for place in sorted(sent, key=len):
            if place and type(place[-1]) is str and (self.each or len(place) > 1):
                by_name[spoken((*place[not self.each : -1], *place[-1].split(".")))].append(place)
        votes = Counter(place[: -len(columns[name])] for name in columns for place in by_name.get(plain_name(name), ()))
        has_object = any(type(call.arguments.get("body")) is dict for call in self._calls) or not self._calls
        # The objects in a list, such as tags, are not where the entity's own members go.
        votes = Counter(
            {place: count for place, count in votes.items() if 0 not in place or count >= _MIN_MEMBERS_IN_A_LIST}
        )
        self.envelope: Place | None = None
        if votes:
            self.envelope = max(votes, key=lambda place: (0 not in place, votes[place]))
        elif self.each:
            self.envelope = ()
        elif has_object:
            self.envelope = ("body",)
        self.is_sent = set(sent)
        if not self.is_main:
            return {}
        places = {}
        for name in self.fields:
            found = by_name.get(plain_name(name), [])
            own = (
                (*self.envelope, *columns[name][: -1 if name.endswith(".value") else None])
                if self.envelope is not None and name in columns
                else None
            )
            found = [
                place for place in found if name not in self.kind.key or words_of(str(place[-1])) == words_of(name)
            ]
            near = [place for place in found if place[:-1] == self.envelope or len(place) == 2]
            if own and any((*own[:depth], 0) in sent and own[depth] != 0 for depth in range(len(own))):
                own = None
            if chosen := near[0] if near and own not in found else own:
                places[name] = chosen
        return places

    def _own_columns(self) -> dict[str, Place]:
        layouts = (self.world.timeline.layouts.of[site] for site in self.kind.sites)
        return {
            name: column.place[len(layout.site.place) - len(layout.root) + self.kind.is_document :]
            for layout in layouts
            for name, column in layout.columns.items()
            if name[:1] != "^" and name != "value" * self.kind.is_document and not name.startswith("headers.")
        }

    def outcomes(self, name: str) -> tuple[Wanted, bool]:
        """With whether any example shows the call changing it."""
        wanted, is_changed = {}, False
        for at, (call, entity) in enumerate(self.examples):
            runs = self.world.histories.of[entity].runs.get(name, [])
            run = (
                self.world.histories.outcome(entity, name, call)
                if self.approach.root != "child"
                else next(iter(runs), None)
            )
            if run:
                wanted[at] = run.value
                is_changed |= run.cause is not None and run.cause.call is call
        return wanted, is_changed


def _is_batch(call: Recorded, place: Place) -> bool:
    return is_positional(str(place[-1])) and (*place, 0) in call.sent


def _offer_copies(search: Search, world: World, kind: Kind, root: str) -> None:
    """What a value within another entity may repeat of a row: the entities that it names, and the ids in its values."""
    for name, (named, _) in world.relations.references[kind].items():
        if view := world.types[named.name].view:
            search.offer(Show(Name(root, (name,), to_rows=True), view), 2.5, name, (root, name), True)
    for name, values in world.relations.values[kind].items():
        for place, value in members_of(next(iter(values), None)):
            if is_minted(value) and is_own_key(str(place[-1])):
                search.offer(Name(root, (name, *place)), 3, name, (root, name), True)


def _offer_siblings(search: Search, world: World, kind: Kind) -> None:
    """A reference may name what belongs to the same parent, as a run names the version of its workflow."""
    references = world.relations.references
    for (name, (named, key)), (own, parent) in permutations(references[kind].items(), 2):
        for theirs in (field for field, other in references[named].items() if other == parent and named is not kind):
            keys = At(Rows(named.name, ((theirs, Name("self", (own,))),)), (key,))
            for expression in (keys, apply("last", keys)):
                search.offer(expression, 3, name, ("self", own))


def is_version(name: str) -> bool:
    return not vocabulary.VERSION_WORDS.isdisjoint(words_of(name)[-1:])


def is_stamp(name: str) -> bool:
    return not vocabulary.CHANGE_WORDS.isdisjoint(words_of(name))
