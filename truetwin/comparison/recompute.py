"""Running the id mapper and the differ again over a logged segment."""

from collections.abc import Iterator, Sequence

from truetwin.comparison.context import RunContext
from truetwin.comparison.judge import ProbeJudge
from truetwin.comparison.mapper import ProbeMapper
from truetwin.messages.events import ProbeEvent, ProbeOpened
from truetwin.messages.steps import Answered, Compared, Learned, finished_steps


def recompute(context: RunContext, segment: Sequence[ProbeEvent]) -> Iterator[tuple[Compared, Compared | None]]:
    """Each step as logged and as it is now. None ends the probe: the logged answer is to another call."""
    opened = segment[0]
    assert isinstance(opened, ProbeOpened)
    mapper, judge = ProbeMapper(context, opened), ProbeJudge(context, opened)
    for logged in finished_steps(segment):
        translated = mapper.translate(logged)
        if translated.request != logged.translated.request:
            yield logged, None
            return
        events = (logged.loaded, logged.matched, translated, logged.answered)
        learned = mapper.learn(Answered(*events))
        yield logged, Compared(*events, learned, judge.compare(Learned(*events, learned)))
