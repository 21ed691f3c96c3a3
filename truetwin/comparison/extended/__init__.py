"""The extended rules: each accepts a difference on evidence in the recordings, and never on a value's shape alone."""

from collections.abc import Iterable

from truetwin.comparison.context import RunContext
from truetwin.comparison.extended.clocks import Periods
from truetwin.comparison.extended.knowledge import Knowledge
from truetwin.comparison.extended.pupil import ProbePupil
from truetwin.comparison.extended.sent import Asked
from truetwin.comparison.extended.strings import StringJudge
from truetwin.comparison.extended.translation import Translator
from truetwin.comparison.extended.walk import ExtendedWalk
from truetwin.comparison.findings import Findings, NoFindings
from truetwin.comparison.ruleset import Learned, Memory
from truetwin.comparison.subject import noun_of_collection, subject_of
from truetwin.comparison.walk import Scene, Walk
from truetwin.messages.events import ProbeOpened
from truetwin.messages.hints import Survey
from truetwin.messages.http import Request
from truetwin.messages.steps import Matched
from truetwin.messages.verdicts import IdPair, Lesson


class ExtendedMemory(Memory):
    compares_large_bodies = True

    def __init__(self, context: RunContext, opened: ProbeOpened) -> None:
        self._context = context
        live, env = opened.survey or Survey(), opened.other_survey or context.capture_survey
        self._known = Knowledge((*live.nouns, *context.capture_survey.nouns), live.ids, env.ids)
        self._periods = Periods(live.period, env.period and (env.period[0], env.period[1] if context.is_diff else None))
        self._origins = live.origin, env.origin
        self._cursors = frozenset(live.cursors)
        self._pupil = ProbePupil(self._known)
        self._no_findings = NoFindings()
        for name in context.trimmed_clocks:
            self.recall((Lesson("clock-width", name, width) for width in "01"), -1)

    def __len__(self) -> int:
        return self._known.renamed

    def translate(self, step: Matched) -> Request | None:
        return self._translator(step).translate(step.loaded.exchange, step.matched.route)

    def _translator(self, step: Matched) -> Translator:
        path, route = step.loaded.exchange.request.path, step.matched.route
        subject = subject_of(path, route, self._context.hint_for(route.tool if route else None))
        return Translator(self._known, self._pupil.carried, self._pupil.numbered, subject)

    def knows(self, collection: str, value: str) -> bool:
        return self._known.expected(noun_of_collection(collection), value) is not None

    def learn(self, scene: Scene) -> Learned:
        self._pupil.begin(scene)
        live, env = scene.live.body, scene.env.body
        if live.kind == env.kind and live.kind in ("json", "text"):
            walk = ExtendedWalk(self._no_findings, scene, self._known, self._periods, self._strings(scene), self._pupil)
            walk.compare(live.content, env.content)
        return self._pupil.end()

    def recall(self, lessons: Iterable[IdPair | Lesson], ordinal: int) -> None:
        for lesson in lessons:
            self._known.take(lesson, ordinal)

    def walk(self, findings: Findings, scene: Scene) -> Walk:
        return ExtendedWalk(findings, scene, self._known, self._periods, self._strings(scene))

    def _strings(self, scene: Scene) -> StringJudge:
        return StringJudge(
            self._known, self._periods, self._origins, self._cursors, Asked(scene.live_request, scene.env_request)
        )
