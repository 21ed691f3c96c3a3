"""The standard rules: ids map in identifier fields, and clocks compare by format."""

from collections.abc import Container, Iterable

from truetwin.comparison.context import RunContext, Sides, subject_of
from truetwin.comparison.findings import Findings
from truetwin.comparison.pairing import spelled_like
from truetwin.comparison.ruleset import Memory, StepLessons, Walk
from truetwin.comparison.standard.ids import IdMap, PairFinder
from truetwin.comparison.standard.requests import ObservedPairs
from truetwin.comparison.standard.translation import translate_request
from truetwin.comparison.standard.walk import StandardWalk
from truetwin.messages.http import Request
from truetwin.messages.steps import Answered, Matched
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.jsonvalue import Json
from truetwin.values.names import id_text
from truetwin.values.pointers import Place


class StandardMemory(Memory):
    def __init__(self, context: RunContext, held: Container[str]) -> None:
        self._context = context
        self._held = held
        self._ids = IdMap()
        self._observed = ObservedPairs()

    def __len__(self) -> int:
        return len(self._ids)

    def translate(self, step: Matched) -> Request | None:
        ids, request, route = self._ids, step.loaded.exchange.request, step.matched.route
        hint = self._context.hint_for(route.tool if route else None)
        collection = subject_of(request.path, route, hint).collection if hint.bulk_ids is not None else ""

        def in_body(place: Place, value: Json) -> Json:
            text = id_text(value)
            renamed = text and (ids.lookup(collection, text) if hint.is_bulk_id(place) else ids.mapped(text))
            return spelled_like(value, renamed) if renamed else value

        return translate_request(request, route, ids.lookup, lambda _, value: ids.mapped(value), in_body)

    def knows(self, collection: str, value: str) -> bool:
        return self._ids.knows(collection, value)

    def learn(self, step: Answered, sides: Sides, teaches: bool) -> StepLessons:
        is_diff = self._context.is_diff
        if is_diff and (mismatches := tuple(self._observed.mismatches(sides, step.matched.route))):
            return StepLessons(mismatches=mismatches)
        if not teaches:
            return StepLessons()
        seen = PairFinder(sides, self._held).find()
        lessons = []
        conflicts = 0
        for pair, _ in seen:
            conflicts += self._ids.contradicts(pair.live, pair.env)
            if self._ids.add(pair, sides.ordinal):
                lessons.append(pair)
        if is_diff and sides.live.ok:
            self._observed.note(seen, sides)
        return StepLessons(tuple(lessons), conflicts)

    def recall(self, lessons: Iterable[IdPair | Lesson], ordinal: int) -> None:
        for pair in lessons:
            if isinstance(pair, IdPair):
                self._ids.add(pair, ordinal)

    def walk(self, findings: Findings, sides: Sides) -> Walk:
        return StandardWalk(findings, sides, self._ids)
