"""Running the id mapper and the differ again over a logged segment."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from truetwin.comparison.context import RunContext
from truetwin.comparison.extended.survey import survey_of
from truetwin.comparison.judge import ProbeJudge
from truetwin.comparison.mapper import ProbeMapper
from truetwin.messages.calls import Answer
from truetwin.messages.events import ProbeEvent, ProbeOpened
from truetwin.messages.hints import SURVEY_VERSION
from truetwin.messages.http import Exchange
from truetwin.messages.steps import Answered, Compared, Learned, finished_steps


def recompute(context: RunContext, segment: Sequence[ProbeEvent]) -> Iterator[tuple[Compared, Compared | None]]:
    """Each step as logged and as it is now. None ends the probe: the logged answer is to another call."""
    opened = segment[0]
    assert isinstance(opened, ProbeOpened)
    if opened.survey and opened.survey.version < SURVEY_VERSION:
        opened = _surveyed_again(opened, list(finished_steps(segment)))
    mapper, judge = ProbeMapper(context, opened), ProbeJudge(context, opened)
    for logged in finished_steps(segment):
        translated = mapper.translate(logged)
        if translated.request != logged.translated.request:
            yield logged, None
            return
        events = (logged.loaded, logged.matched, translated, logged.answered)
        learned = mapper.learn(Answered(*events))
        yield logged, Compared(*events, learned, judge.compare(Learned(*events, learned)))


def _surveyed_again(opened: ProbeOpened, steps: list[Compared]) -> ProbeOpened:
    """An earlier release logged less evidence than today's rules need, but its steps hold the recordings."""
    live = survey_of([step.loaded.exchange for step in steps if not step.loaded.only_in_other])
    if opened.other_survey is None:
        return replace(opened, survey=live)
    answers = (step.answered.outcome for step in steps)
    counterparts = [
        Exchange(0, found.request, found.response) for found in answers if isinstance(found, Answer) and found.request
    ]
    other = replace(survey_of(counterparts), origin=opened.other_survey.origin, period=opened.other_survey.period)
    return replace(opened, survey=live, other_survey=other)
