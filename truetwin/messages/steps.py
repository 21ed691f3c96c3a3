"""A step so far: its events up to one stage. This is what the bus hands to the actor whose turn it is."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from truetwin.messages.base import Frozen
from truetwin.messages.events import (
    CallAnswered,
    CallTranslated,
    Event,
    IdsLearned,
    ProbeClosed,
    ProbeEvent,
    StepCompared,
    StepLoaded,
    StepMatched,
)
from truetwin.messages.http import Request


class Loaded(Frozen, frozen=True):
    loaded: StepLoaded

    @property
    def probe(self) -> int:
        return self.loaded.probe

    @property
    def step(self) -> int:
        return self.loaded.step


class Matched(Loaded, frozen=True):
    matched: StepMatched


class Translated(Matched, frozen=True):
    translated: CallTranslated

    @property
    def sent(self) -> Request:
        return self.translated.request or self.loaded.exchange.request


class Answered(Translated, frozen=True):
    answered: CallAnswered


class Learned(Answered, frozen=True):
    learned: IdsLearned


class Compared(Learned, frozen=True):
    compared: StepCompared


STAGES: dict[type[ProbeEvent], type[Loaded]] = {
    StepLoaded: Loaded,
    StepMatched: Matched,
    CallTranslated: Translated,
    CallAnswered: Answered,
    IdsLearned: Learned,
    StepCompared: Compared,
}
"""Each step has these six events, in this order."""


def finished_steps(segment: Sequence[ProbeEvent]) -> Iterator[Compared]:
    for end, event in enumerate(segment, 1):
        if type(event) is StepCompared:
            yield Compared(*segment[end - len(STAGES) : end])  # type: ignore[arg-type]


def segment_collector(take: Callable[[list[ProbeEvent]], None]) -> Callable[[Event], None]:
    """A subscriber that hands over each probe's events once the probe has closed."""
    segments: defaultdict[int, list[ProbeEvent]] = defaultdict(list)

    def collect(event: Event) -> None:
        if isinstance(event, ProbeEvent):
            segments[event.probe].append(event)
        if isinstance(event, ProbeClosed):
            take(segments.pop(event.probe))

    return collect
