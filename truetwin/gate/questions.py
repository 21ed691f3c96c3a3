"""Calls derived from a probe's reads, and what their answers must show."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.gate.evidence import calls_of, live_calls
from truetwin.gate.readings import Reading, id_field_of, is_paging, is_sorted, items_at, keys_of
from truetwin.gate.relations import LiveReads, item_path, number_in
from truetwin.messages.gate import Relation
from truetwin.messages.http import Exchange, Recording, Request, Response
from truetwin.surface.router import Router
from truetwin.values.secrets import masked_text
from truetwin.values.urls import query_of, query_pairs

_SMALLEST_DEFAULT_PAGE = 10


class Question(NamedTuple):
    relation: Relation
    after: int
    """The ordinal, in the probe, of the read that it is derived from."""
    requests: tuple[Request, ...]
    """For a subset, the tighter one first."""

    def failure(self) -> str:
        first, *others = (masked_text(f"{it.method} {it.target}") for it in self.requests)
        return {
            "repeatable": f"{first} answers otherwise the second time",
            "distinct": f"{first} repeats an element",
            "sorted": f"{first} is not sorted by {self.relation.field}",
            "subset": f"{first} lists what {''.join(others)} does not",
            "present": f"{first} does not find a listed entity",
        }[self.relation.kind]


def _asking(request: Request, pairs: Iterable[tuple[str, str]]) -> Request:
    """Without paging, so that the whole list is judged."""
    return replace(request, query=query_of(pair for pair in pairs if not is_paging(pair[0])))


def _subsets(relation: Relation, reading: Reading, live: LiveReads) -> Iterator[tuple[Request, ...]]:
    request, name = reading.exchange.request, relation.parameter
    others = [pair for pair in reading.pairs if pair[0] != name]
    value = dict(reading.filters).get(name)
    if value is None or (relation.values and value not in relation.values):
        return
    if relation.bound is None:
        yield _asking(request, reading.pairs), _asking(request, others)
        return
    held = live.numbers(relation.tool, relation.field)
    limits = {value, *map(str, held[:1] + held[len(held) // 2 :][:1] + held[-1:])}
    tightest_first = sorted(limits, key=lambda it: (number_in(it) or 0, it), reverse=relation.bound == "lower")
    yield from pairwise(_asking(request, [*others, (name, limit)]) for limit in tightest_first)


def _requests(relation: Relation, reading: Reading, live: LiveReads) -> Iterator[tuple[Request, ...]]:
    request, items = reading.exchange.request, reading.items
    if relation.kind == "repeatable":
        yield request, request
    elif items is None:
        return
    elif relation.kind == "distinct":
        yield (_asking(request, reading.pairs),)
    elif relation.kind == "sorted" and reading.ordering in (
        frozenset(),
        order := frozenset(query_pairs(relation.query)),
    ):
        yield (_asking(request, [*sorted(reading.filters), *sorted(order)]),)
    elif relation.kind == "subset":
        yield from _subsets(relation, reading, live)
    elif relation.kind == "present" and items and (field := id_field_of(items)):
        for path in dict.fromkeys(item_path(request.path, it[field]) for it in (items[0], items[-1])):
            yield from [(Request("GET", path, None, request.origin),)] if path else ()


class Questioning(NamedTuple):
    """A probe with derived calls after its reads. They have no live answer, and go through the id mapper as any call."""

    recording: Recording
    questions: list[tuple[Question, int, tuple[int, ...]]]
    """Each with the new ordinals of its read and of its calls."""


def questioning(probe: Recording, relations: Sequence[Relation], live: LiveReads, router: Router) -> Questioning:
    readings = {it.exchange.ordinal: live.reading(it) for it in live_calls(probe, router)}
    records: list[Exchange] = []
    questions = []
    for exchange in calls_of(probe):
        anchor, reading = len(records), readings.get(exchange.ordinal)
        records.append(replace(exchange, ordinal=anchor))
        own = [it for it in relations if reading and it.tool == reading.tool]
        # Reading one entity may change it, so that comes last.
        for relation in sorted(own, key=lambda it: it.kind == "present"):
            for requests in _requests(relation, reading, live) if reading else ():
                ordinals = tuple(range(len(records), len(records) + len(requests)))
                records += [Exchange(at, it, None, exchange.started) for at, it in zip(ordinals, requests, strict=True)]
                questions.append((Question(relation, exchange.ordinal, requests), anchor, ordinals))
    return Questioning(replace(probe, records=tuple(records)), questions)


def holds(question: Question, answers: Sequence[Response | None], live: LiveReads, read_agreed: bool) -> bool | None:
    """None if the answers cannot tell, as when the candidate refuses a call that no recording shows."""
    relation, first = question.relation, answers[0]
    if relation.kind == "present":
        return bool(first and first.ok) if read_agreed else None
    if relation.kind == "repeatable":
        second = answers[1]
        return (
            None
            if first is None
            else bool(second and first.status == second.status and first.body.same_as(second.body))
        )
    lists = [items_at(it.body.value, live.places.get(relation.tool)) for it in answers if it and it.ok]
    if len(lists) < len(answers) or None in lists or not lists[0]:
        return None
    items, looser = lists[0], lists[-1] or []
    longest = live.lists[relation.tool].longest
    judges: Mapping[str, Callable[[], bool | None]] = {
        "distinct": lambda: len(set(keys_of(items))) == len(items) if len(items) > 1 else None,
        "sorted": lambda: is_sorted(items, relation.field, relation.descending),
        # The longest live list may be the application's default page, which need not hold every match.
        "subset": lambda: (
            set(keys_of(items)) <= set(keys_of(looser))
            or (None if len(looser) == longest >= _SMALLEST_DEFAULT_PAGE else False)
        ),
    }
    return judges[relation.kind]()
