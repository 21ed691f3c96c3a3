"""Which differences of a probe only follow from an earlier one.

A write that one side made and the other did not leaves two states, so later calls about the same things differ too.
This is an estimate from names and ids. It ranks the causes, and never changes a verdict.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from truetwin.messages.calls import Answer
from truetwin.messages.http import WRITE_METHODS, Exchange
from truetwin.messages.report import StepResult
from truetwin.messages.steps import Compared
from truetwin.reports.causes import StepReason, field_of
from truetwin.values.names import noun_of, noun_of_path
from truetwin.values.pointers import leaves, objects_in, tokens_of
from truetwin.values.urls import query_pairs, trimmed_segments
from truetwin.values.vocabulary import OWN_ID_NAMES, QUERY_SEGMENTS

_STANDS_ALONE = ("withheld", "no-tool", "request")
"""Such a step would differ whatever came before it."""
_SHORTEST_TELLING_ID = 6
"""A shorter id may well equal some other value of a later call."""


class Root(NamedTuple):
    ordinal: int
    title: str


def _is_a_write(step: Compared) -> bool:
    request, outcome = step.loaded.exchange.request, step.answered.outcome
    read = isinstance(outcome, Answer) and outcome.view in ("item", "list", "document")
    return request.method in WRITE_METHODS and not read and trimmed_segments(request.path)[-1] not in QUERY_SEGMENTS


def _succeeded(status: int | None) -> bool:
    return status is not None and status < 400


def _nouns(step: Compared) -> list[str]:
    """What the path is about, from the outside in."""
    return _nouns_in(step.loaded.exchange.request.path, step.matched.route.parameters if step.matched.route else ())


def _nouns_in(path: str, parameters: Container[int] = ()) -> list[str]:
    segments = enumerate(trimmed_segments(path))
    return [noun for index, segment in segments if index not in parameters and (noun := noun_of_path(segment))] or [""]


def _mentions(exchange: Exchange) -> Iterator[object]:
    request = exchange.request
    yield from reversed(trimmed_segments(request.path))
    yield from (value for _, value in query_pairs(request.query))
    yield from (value for _, value in leaves(request.body.value))


def _own_ids(exchange: Exchange) -> Iterator[str]:
    answer = exchange.response.body.value if exchange.response else None
    for _, entity in objects_in(answer):
        ids = (entity.get(name) for name in OWN_ID_NAMES)
        yield from (key for key in ids if type(key) is str and len(key) >= _SHORTEST_TELLING_ID)


class Consequences:
    """Takes a probe's differing steps in order."""

    def __init__(self) -> None:
        self._breakdown: Root | None = None
        self._titles: set[str] = set()
        self._by_id: dict[object, Root] = {}
        self._by_noun: dict[str, Root] = {}
        self._by_parent: dict[str, Root] = {}
        self._by_field: dict[tuple[str, str], Root] = {}

    def root_of(self, step: Compared, result: StepResult, reason: StepReason) -> Root | None:
        """The earlier step that this one follows from, if any."""
        root = self._earlier(step, result, reason)
        own = root or Root(result.ordinal, reason.title)
        if reason.kind == "failed":
            self._breakdown = own
        if _is_a_write(step):
            self._note_write(step, result, own)
        elif root is None:
            self._titles.add(reason.title)
        return root

    def note_lost_write(self, path: str, root: Root) -> None:
        """One that the application made, and that was never sent to the environment."""
        if trimmed_segments(path)[-1] not in QUERY_SEGMENTS:
            self._note_one_sided(_nouns_in(path), root)

    def _earlier(self, step: Compared, result: StepResult, reason: StepReason) -> Root | None:
        if reason.kind == "failed":
            return self._breakdown
        if reason.kind in _STANDS_ALONE or not (self._by_noun or self._by_field):
            return None
        return next(filter(None, self._candidates(step, result, reason)), None)

    def _candidates(self, step: Compared, result: StepResult, reason: StepReason) -> Iterator[Root | None]:
        """The most telling link first."""
        if self._by_id:
            yield from map(self._by_id.get, _mentions(step.loaded.exchange))
        # A read that was already wrong in this way before is not the write's doing.
        if reason.title in self._titles:
            return
        *parents, noun = _nouns(step)
        yield self._by_noun.get(noun)
        if reason.kind == "field":
            yield self._by_field.get((noun, field_of(reason.evidence)))
        if self._by_noun:
            named = (noun_of(token) for found in result.differences for token in tokens_of(found.pointer))
            yield from map(self._by_noun.get, named)
        if "status" in result.categories or result.env_status is None:
            yield from map(self._by_noun.get, reversed(parents))
        if reason.kind in ("field", "list"):
            yield self._by_parent.get(noun)

    def _note_write(self, step: Compared, result: StepResult, root: Root) -> None:
        nouns = _nouns(step)
        made_there = _succeeded(result.env_status) and result.source != "recording"
        if _succeeded(result.live_status) == made_there:
            if made_there:
                for found in result.differences:
                    self._by_field.setdefault((nouns[-1], field_of(found)), root)
            return
        self._note_one_sided(nouns, root)
        for key in _own_ids(step.loaded.exchange):
            self._by_id.setdefault(key, root)

    def _note_one_sided(self, nouns: list[str], root: Root) -> None:
        *parents, noun = nouns
        self._by_noun[noun] = root
        self._by_parent.update(dict.fromkeys(parents[-1:], root))
