"""The extended rules: a difference is accepted only if the recordings show that the value was minted, or follows from one that was."""

from collections.abc import Iterable

from truetwin.comparison.context import RunContext, Sides, noun_of_collection
from truetwin.comparison.extended.learner import MapperNotes, StepLearner
from truetwin.comparison.extended.reading.envelopes import count_errors, is_read
from truetwin.comparison.extended.reading.slots import split_suffix
from truetwin.comparison.extended.rules.clocks import SLOWEST_STEP, ClockHistory, ClockRules, Timeframe
from truetwin.comparison.extended.rules.evidence import Evidence
from truetwin.comparison.extended.rules.knowledge import ANY_TYPE, Knowledge
from truetwin.comparison.extended.rules.step import StepRules
from truetwin.comparison.extended.translation import Translator
from truetwin.comparison.extended.walk import ExtendedWalk
from truetwin.comparison.findings import Findings
from truetwin.comparison.ruleset import Memory, StepLessons, Walk
from truetwin.messages.events import ProbeOpened
from truetwin.messages.hints import Survey
from truetwin.messages.http import Request
from truetwin.messages.steps import Answered, Matched
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.clocks import SECOND
from truetwin.values.names import noun_of


class ExtendedMemory(Memory):
    compares_large_bodies = True

    def __init__(self, context: RunContext, opened: ProbeOpened) -> None:
        self._context = context
        self._live, self._other = opened.survey or Survey(), opened.other_survey or context.capture_survey
        self._evidence = Evidence(self._live, self._other, context.is_diff)
        self._known = Knowledge()
        self._notes = MapperNotes()
        self._history = ClockHistory()
        self._steps = 0
        self._earliest: list[int] = []
        """The latest time that the environment had shown before this step, if any."""

    def __len__(self) -> int:
        return self._known.renamed

    def translate(self, step: Matched) -> Request | None:
        declared = self._context.declared
        types = {noun_of(pattern.last_name): self._evidence.type_called(kind) for _, pattern, kind in declared.ids}
        types |= {noun_of(pattern.last_name): "" for pattern in declared.literals}
        types.pop("id", None)
        return Translator(self._evidence, self._known, self._notes.carried, types).translate(step.loaded.exchange)

    def knows(self, collection: str, value: str) -> bool:
        key, types = split_suffix(value)[0], self._evidence.types_named(noun_of_collection(collection))
        return any(self._known.expected(kind, key) or kind in self._evidence.numbered for kind in (*types, ANY_TYPE))

    def has_the_same_errors(self, sides: Sides) -> bool:
        request = sides.live_request
        return sides.live.ok == sides.env.ok and count_errors(request, sides.live) == count_errors(request, sides.env)

    def learn(self, step: Answered, sides: Sides, teaches: bool) -> StepLessons:
        rules = self._rules_for(sides)
        if self._context.is_diff and (mismatches := tuple(rules.request_differences())):
            return StepLessons(mismatches=mismatches)
        if not teaches or not self.has_the_same_errors(sides):
            return StepLessons()
        return StepLearner(rules, self._notes).learn(self._context.rules.headers)

    def recall(self, lessons: Iterable[IdPair | Lesson], ordinal: int) -> None:
        self._earliest = self._times_shown()[-1:]
        for lesson in lessons:
            self._known.take(lesson, ordinal)

    def walk(self, findings: Findings, sides: Sides) -> Walk:
        rules = self._rules_for(sides)
        timeframes = rules.clocks.timeframes
        env_start = self._earliest[0] if self._earliest else timeframes[0].now if timeframes else None
        self._history.begin_step(sides.exchange.started, env_start)
        return ExtendedWalk(findings, rules, self._history)

    def _rules_for(self, sides: Sides) -> StepRules:
        self._steps += 1
        started, period = sides.exchange.started, self._live.period
        live = None
        if period and started is not None:
            live = Timeframe(period[0], period[0], started, started + (sides.exchange.elapsed or 0))
        zone = self._live.zone if self._live.zone is not None or self._context.is_diff else self._other.zone
        is_write = not is_read(sides.live_request)
        clocks = ClockRules(self._evidence, self._known, live, self._timeframes(sides), zone, is_write)
        return StepRules(sides, self._evidence, self._known, clocks)

    def _times_shown(self) -> list[int]:
        return [int(instant) for instant in self._known.fact("now", "")]

    def _timeframes(self, sides: Sides) -> list[Timeframe]:
        """A second recording says when each call was made. An environment goes on from its capture, or shows its own time."""
        if self._other.period is None:
            return []
        start, end = self._other.period
        if self._context.is_diff:
            now = sides.env_started
            return [
                Timeframe(start, start, start, end)
                if now is None
                else Timeframe(start, start, now, now + (sides.exchange.elapsed or 0))
            ]
        timeframes = [Timeframe(start, end, end, end + self._steps * SECOND)]
        if shown := self._times_shown():
            timeframes.append(Timeframe(shown[0], shown[0], shown[-1], shown[-1] + SLOWEST_STEP))
        return timeframes
