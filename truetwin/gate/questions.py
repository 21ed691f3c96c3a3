"""Calls derived from a probe's reads, and what their answers must show."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.gate.live_calls import (
    LiveRead,
    calls_of,
    id_field_of,
    is_paging,
    is_sorted,
    items_at,
    keys_of,
    live_calls,
)
from truetwin.gate.relations import LiveReads, item_path, number_in
from truetwin.messages.gate import Relation
from truetwin.messages.http import Exchange, Recording, Request, Response
from truetwin.surface.router import Router
from truetwin.values.secrets import masked_text
from truetwin.values.urls import query_of, query_pairs


def call_text(request: Request) -> str:
    return masked_text(f"{request.method} {request.target}")


class Question(NamedTuple):
    relation: Relation
    after: int
    """The ordinal, in the probe, of the read that it is derived from."""
    requests: tuple[Request, ...]
    """For a subset, the tighter one first."""

    def failure(self) -> str:
        first, *others = map(call_text, self.requests)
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


def _subsets(relation: Relation, reading: LiveRead, live: LiveReads) -> Iterator[tuple[Request, ...]]:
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
    tightest_first = sorted(limits, key=lambda limit: (number_in(limit) or 0, limit), reverse=relation.bound == "lower")
    yield from pairwise(_asking(request, [*others, (name, limit)]) for limit in tightest_first)


def _requests(relation: Relation, reading: LiveRead, live: LiveReads) -> Iterator[tuple[Request, ...]]:
    request, items = reading.exchange.request, reading.items
    if relation.kind == "repeatable":
        yield request, request
    elif items is None:
        return
    elif relation.kind == "distinct":
        yield (_asking(request, reading.pairs),)
    elif relation.kind == "sorted":
        order = frozenset(query_pairs(relation.query))
        if not reading.ordering or reading.ordering == order:
            yield (_asking(request, [*sorted(reading.filters), *sorted(order)]),)
    elif relation.kind == "subset":
        yield from _subsets(relation, reading, live)
    elif relation.kind == "present" and items and (field := id_field_of(items)):
        paths = (item_path(request.path, item[field]) for item in (items[0], items[-1]))
        for path in dict.fromkeys(filter(None, paths)):
            yield (Request("GET", path, None, request.origin),)


class DerivedProbe(NamedTuple):
    """A probe with derived calls after its reads. They have no live answer, and go through the id mapper as any call."""

    recording: Recording
    questions: list[tuple[Question, int, tuple[int, ...]]]
    """Each with the new ordinals of its read and of its calls."""


def derived_probe(probe: Recording, relations: Sequence[Relation], live: LiveReads, router: Router) -> DerivedProbe:
    readings = {call.exchange.ordinal: live.reading(call) for call in live_calls(probe, router)}
    # Reading one entity may change it, so that comes last.
    ordered = sorted(relations, key=lambda relation: relation.kind == "present")
    records: list[Exchange] = []
    questions = []
    for exchange in calls_of(probe):
        anchor, reading = len(records), readings.get(exchange.ordinal)
        records.append(replace(exchange, ordinal=anchor))
        for relation in ordered:
            if reading is None or relation.tool != reading.tool:
                continue
            for requests in _requests(relation, reading, live):
                calls = dict(enumerate(requests, len(records)))
                records += [Exchange(ordinal, request, None, exchange.started) for ordinal, request in calls.items()]
                questions.append((Question(relation, exchange.ordinal, requests), anchor, tuple(calls)))
    return DerivedProbe(replace(probe, records=tuple(records)), questions)


def holds(question: Question, answers: Sequence[Response | None], live: LiveReads, read_agreed: bool) -> bool | None:
    """None if the answers cannot tell, as when the candidate refuses a call that no recording shows."""
    relation, first, last = question.relation, answers[0], answers[-1]
    if relation.kind == "present":
        return bool(first and first.ok) if read_agreed else None
    if first is None:
        return None
    if relation.kind == "repeatable":
        return bool(last and first.status == last.status and first.body.same_as(last.body))
    if last is None or not (first.ok and last.ok):
        return None
    items, looser = (items_at(answer.body.value, live.places.get(relation.tool)) for answer in (first, last))
    if not items or looser is None:
        return None
    if relation.kind == "distinct":
        return len(set(keys_of(items))) == len(items) if len(items) > 1 else None
    if relation.kind == "sorted":
        return is_sorted(items, relation.field, relation.descending)
    if set(keys_of(items)) <= set(keys_of(looser)):
        return True
    return None if live.lists[relation.tool].may_be_a_page(len(looser)) else False
