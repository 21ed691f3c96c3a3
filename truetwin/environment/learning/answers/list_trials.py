"""The recorded calls of one list, and how well a listing reproduces them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from truetwin.environment.language.context import Context
from truetwin.environment.language.listing import Listing, UnknownEffectError
from truetwin.environment.language.syntax import SortKey
from truetwin.environment.learning.history.timeline import is_creation_clock
from truetwin.environment.learning.history.world import World
from truetwin.environment.learning.recording.calls import Recorded
from truetwin.environment.learning.types.sites import Kind, is_minted
from truetwin.values import vocabulary
from truetwin.values.clocks import any_clock
from truetwin.values.jsonvalue import Json, as_list, is_scalar
from truetwin.values.names import words_of
from truetwin.values.pointers import Place

_MAX_WORK = 150_000
"""Rows that the search for one list may look at, over all its candidates."""
_ROWS_PER_TRY, _MAX_ROWS_COUNTED = 50, 200
EXACT, SAME_ITEMS = 4, 2
_TRIED_FIRST = 3
_MIN_GAIN = 0.5
"""In score. A smaller one may come from a few rows that overlap by chance."""
_MAX_SORT_DEPTH = 2


class ListExample(NamedTuple):
    call: Recorded
    context: Context
    serials: list[int]
    """Of the rows that it listed."""

    def envelope(self) -> list[tuple[Place, Json]]:
        found = _outside_lists(self.call.value, ())
        return [(place, int(leaf) if place[0] == "headers" and leaf.isdecimal() else leaf) for place, leaf in found]


def _outside_lists(value: dict[str, Json], place: Place) -> Iterator[tuple[Place, Json]]:
    for name, member in value.items():
        if type(member) is dict:
            yield from _outside_lists(member, (*place, name))
        else:
            yield (*place, name), member


class ListTrials:
    """The recorded calls of one list, and how well a listing reproduces them."""

    def __init__(
        self, world: World, kind: Kind, examples: list[ListExample], others: list[Listing], taken: frozenset[str]
    ) -> None:
        self.world, self.kind, self.examples, self.others, self.taken = world, kind, examples, others, taken
        self.type = world.types[kind.name]
        self.values: defaultdict[str, list[Json]] = defaultdict(list)
        for example in examples:
            for name, value in example.call.parameters.items():
                self.values[name].append(value)
        self.places = [
            (place, values)
            for place, values in world.places(kind)
            if any(is_scalar(item) for value in values for item in as_list(value))
        ]
        self._work = 0

    def _listed(self, listing: Listing, example: ListExample) -> list[int] | None:
        try:
            page = listing.evaluate(example.context)
        except UnknownEffectError:
            return None
        self._work += min(len(page["all"]), _MAX_ROWS_COUNTED) + _ROWS_PER_TRY
        return [row.serial for row in page["items"]]

    def score(self, listing: Listing, example: ListExample) -> float:
        listed = self._listed(listing, example)
        if listed is None or listed == example.serials:
            return -1 if listed is None else EXACT
        ours, theirs = set(listed), set(example.serials)
        return SAME_ITEMS if ours == theirs else len(ours & theirs) / len(ours | theirs)

    def improved(self, listing: Listing, options: Iterator[Listing], name: str | None = None) -> Listing:
        examples = [example for example in self.examples if name is None or name in example.call.parameters]
        scores = [self.score(listing, example) for example in examples]
        failing = [at for at, score in enumerate(scores) if score < EXACT]
        if not failing:
            return listing
        for option in options:
            if self._work > _MAX_WORK or not failing:
                break
            # An option is tried on all the examples only if it lifts one that fails by a whole grade.
            if any(int(self.score(option, examples[at])) > max(int(scores[at]), 0) for at in failing[:_TRIED_FIRST]):
                new = [self.score(option, example) for example in examples]
                if sum(new) > sum(scores) + _MIN_GAIN:
                    listing, scores, failing = option, new, [at for at, score in enumerate(new) if score < EXACT]
        return listing

    def page(self, listing: Listing, example: ListExample) -> Json:
        try:
            return listing.evaluate(example.context)
        except UnknownEffectError:
            return None

    def sortable(self) -> list[SortKey]:
        def rank(place: Place, values: list[Json]) -> int:
            name = str(place[-1])
            if is_minted(values[0]) or len(place) > 1:
                return 4
            is_change = not vocabulary.CHANGE_WORDS.isdisjoint(words_of(name))
            if is_creation_clock(name):
                return 0
            if name in vocabulary.LABELS or is_change:
                return 1
            return 2 if any_clock(values[0]) else 3

        places = [
            (rank(place, values), place)
            for place, values in self.places
            if is_scalar(values[0]) and len(place) <= _MAX_SORT_DEPTH
        ]
        ranked = [place for _, place in sorted(places, key=lambda pair: pair[0]) if str(place[0])[:1] != "@"]
        return [SortKey(place, descending) for place in ranked for descending in (False, True)]
