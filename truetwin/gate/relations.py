"""The relations that the live recordings show: each needs an example, and falls to one counterexample."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, permutations
from typing import NamedTuple

from truetwin.gate.live_calls import LiveCall, LiveRead, id_field_of, is_sorted, items_at, keys_of, list_place
from truetwin.messages.base import Frozen
from truetwin.messages.gate import Relation
from truetwin.values.jsonvalue import Json, kind_of
from truetwin.values.names import id_text, is_identifier_field, words_of
from truetwin.values.pointers import Place, objects_in
from truetwin.values.urls import encode_segment, query_of
from truetwin.values.vocabulary import OWN_ID_NAMES

_LONGEST_SPAN = 200
"""Reads are compared in pairs, so a longer stretch without a write is looked at in parts."""
_SMALLEST_DEFAULT_PAGE = 10
"""A shorter list is taken to be whole unless paging gave a longer one, since hardly any application pages by less."""

RelationExample = tuple[Relation, bool]
"""With whether it held there."""


def item_path(list_path: str, key: object) -> str | None:
    text = id_text(key)
    return text and f"{list_path.rstrip('/')}/{encode_segment(text)}" + "/" * list_path.endswith("/")


def number_in(text: str) -> float | None:
    try:
        return float(text) if text.lstrip("-").replace(".", "", 1).isdigit() else None
    except ValueError:
        return None


class Bounded(NamedTuple):
    """A list whose filter may be a bound on a field, and the least and greatest of that field in it."""

    parameter: str
    limit: float
    field: str
    least: float
    greatest: float


class Lists(Frozen, frozen=True):
    """What one tool's lists show."""

    longest: int = 0
    numbers: dict[str, tuple[Json, ...]] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """The values of each numeric field, in order."""
    bounded: tuple[Bounded, ...] = ()
    longest_unpaged: int = 0
    """Of the calls that asked for no page."""

    def may_be_a_page(self, length: int) -> bool:
        """Whether a list of this length, for a call that asks for no page, may have been cut by the default one."""
        page = self.longest_unpaged or self.longest
        return length == page and (page >= _SMALLEST_DEFAULT_PAGE or page < self.longest)

    def joined(self, reading: LiveRead) -> "Lists":
        items, found = reading.items or [], defaultdict(list)
        for item in items:
            for field, value in item.items():
                if kind_of(value) == "number":
                    found[field].append(value)
        numbers = {field: tuple(sorted({*self.numbers.get(field, ()), *values})) for field, values in found.items()}
        bounded = (*self.bounded, *_bounded(reading, found))
        unpaged = max(self.longest_unpaged, 0 if reading.is_paged else len(items))
        return Lists(max(self.longest, len(items)), self.numbers | numbers, bounded, unpaged)


class ReadFacts(Frozen, frozen=True):
    """All that relations take from some recordings."""

    places: dict[str, Place] = {}  # noqa: RUF012
    """Where each tool's answer holds its list."""
    lists: dict[str, Lists] = {}  # noqa: RUF012
    sightings: tuple[RelationExample, ...] = ()


class LiveReads:
    """The reads of some recordings, added to the facts of `earlier` ones."""

    def __init__(
        self, recordings: Sequence[Sequence[LiveCall]], reading_tools: Collection[str], earlier: ReadFacts
    ) -> None:
        self.places, self.lists, self._tools = dict(earlier.places), dict(earlier.lists), reading_tools
        for call in chain.from_iterable(recordings):
            is_good_read = call.tool in reading_tools and call.response.ok
            if is_good_read and (place := list_place(call.response.body.value)) is not None:
                self.places.setdefault(call.tool, place)
        self.sightings = dict.fromkeys(earlier.sightings)
        for span in chain.from_iterable(map(self._spans, recordings)):
            self.sightings |= dict.fromkeys(_examples(span))
            for reading in span:
                if reading.items is not None:
                    self.lists[reading.tool] = self.lists.get(reading.tool, Lists()).joined(reading)

    def facts(self) -> ReadFacts:
        return ReadFacts(self.places, self.lists, tuple(self.sightings))

    def _spans(self, calls: Iterable[LiveCall]) -> list[list[LiveRead]]:
        """The reads that no write interrupts."""
        spans: list[list[LiveRead]] = [[]]
        for call in calls:
            reading = self.reading(call)
            if len(spans[-1]) >= _LONGEST_SPAN or (not reading and call.exchange.request.method != "GET"):
                spans.append([])
            if reading:
                spans[-1].append(reading)
        return spans

    def reading(self, call: LiveCall) -> LiveRead | None:
        if call.tool not in self._tools or not call.response.body.is_known:
            return None
        items = items_at(call.response.body.value, self.places.get(call.tool)) if call.response.ok else None
        return LiveRead(call.tool, call.exchange, call.response.status, items)

    def numbers(self, tool: str, field: str) -> tuple[Json, ...]:
        return self.lists.get(tool, Lists()).numbers.get(field, ())


def _repeatable(span: Sequence[LiveRead]) -> Iterator[RelationExample]:
    last: dict[object, LiveRead] = {}
    for reading in span:
        key = reading.exchange.request.target, reading.exchange.request.body.text
        if earlier := last.get(key):
            ours, theirs = earlier.exchange.response, reading.exchange.response
            assert ours and theirs
            yield Relation("repeatable", reading.tool), ours.status == theirs.status and ours.body.same_as(theirs.body)
        last[key] = reading


def _of_one_list(reading: LiveRead) -> Iterator[RelationExample]:
    items = reading.items or []
    if len(items) > 1:
        yield Relation("distinct", reading.tool), len(set(keys_of(items))) == len(items)
    if not items or not reading.ordering:
        return
    # Only a field that the call names: a short list is in the order of many fields by chance.
    first_keys = {words_of(value.split(",")[0]) for _, value in reading.ordering}
    named = [field for field in items[0] if any(words_of(field) in (key, key[:-1]) for key in first_keys if key)]
    query = query_of(sorted(reading.ordering)) or ""
    for field in named:
        for descending in (False, True):
            if (holds := is_sorted(items, field, descending)) is not None:
                yield Relation("sorted", reading.tool, query, field, descending), holds


def _between_two(first: LiveRead, second: LiveRead) -> Iterator[RelationExample]:
    path, other_path = first.exchange.request.path, second.exchange.request.path
    if not first.items:
        return
    if path == other_path and second.items is not None and second.filters < first.filters and not second.is_paged:
        holds = set(keys_of(first.items)) <= set(keys_of(second.items))
        for name, value in sorted(first.filters - second.filters):
            yield Relation("subset", first.tool, parameter=name, values=(value,)), holds
    field, answer = id_field_of(first.items), second.exchange.response
    if field and answer and other_path.rstrip("/").rpartition("/")[0] == path.rstrip("/"):
        shown = [entity[field] for _, entity in objects_in(answer.body.value) if field in entity and answer.ok][:1]
        if shown and item_path(path, shown[0]) != other_path:
            yield Relation("present", first.tool), False  # The path names its entity by something else.
        elif any(item_path(path, item[field]) == other_path for item in first.items):
            yield Relation("present", first.tool), bool(shown)


def _bounded(reading: LiveRead, numbers: Mapping[str, Sequence[Json]]) -> Iterator[Bounded]:
    if not reading.items:
        return
    numeric = [field for field in reading.items[0] if field in numbers]
    fields = [field for field in numeric if field not in OWN_ID_NAMES and not is_identifier_field(field)]
    for name, value in sorted(reading.filters):
        limit = number_in(value)
        for field in fields:
            if limit is not None and set(words_of(field)) < set(words_of(name)):
                yield Bounded(name, limit, field, float(min(numbers[field])), float(max(numbers[field])))


def _bounds(tool: str, lists: Lists) -> Iterator[RelationExample]:
    """A bound shows in a list that keeps to it, where other lists have items beyond it."""
    for name, limit, field, *ends in lists.bounded:
        for bound, sign in (("lower", 1), ("upper", -1)):
            inside = [sign * (end - limit) for end in ends]
            outside = any(sign * (float(number) - limit) < 0 for number in lists.numbers[field])
            if min(inside) < 0 or (outside and max(inside) > 0):
                yield Relation("subset", tool, field=field, parameter=name, bound=bound), min(inside) >= 0  # type: ignore[arg-type]


def _examples(span: Sequence[LiveRead]) -> Iterator[RelationExample]:
    yield from _repeatable(span)
    for reading in span:
        yield from _of_one_list(reading)
    for first, second in permutations(span, 2):
        yield from _between_two(first, second)


def _widened(verdicts: dict[Relation, bool]) -> Iterable[Relation]:
    """One value may be a filter's default, as in `archived=false`. Two that hold, and none that fails, show it for all."""
    by_filter = defaultdict(list)
    for relation, holds in verdicts.items():
        if relation.values:
            by_filter[relation.tool, relation.parameter].append((relation, holds))
        elif holds:
            yield relation
    for (tool, parameter), found in by_filter.items():
        if len(found) > 1 and all(holds for _, holds in found):
            yield Relation("subset", tool, parameter=parameter)
        else:
            yield from (relation for relation, holds in found if holds)


def shown_relations(live: LiveReads) -> list[Relation]:
    verdicts: dict[Relation, bool] = {}
    bounds = (example for tool, lists in live.lists.items() for example in _bounds(tool, lists))
    for relation, holds in (*live.sightings, *bounds):
        verdicts[relation] = verdicts.get(relation, True) and holds
    return list(_widened(verdicts))
