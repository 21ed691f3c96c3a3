"""What the bus hands to an actor: a command, which has one handler and is not logged, or a step's events so far."""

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
    SegmentEvent,
    StepCompared,
    StepLoaded,
    StepMatched,
)
from truetwin.messages.http import Exchange, Recording, Request
from truetwin.messages.report import ProbeReport


class ReadProbe(Frozen, frozen=True):
    """A probe that is already in memory, and what was removed from it."""

    recording: Recording
    secrets: tuple[str, ...] = ()


class LoadProbe(Frozen, frozen=True):
    probe: int
    source: str | ReadProbe
    other_path: str | None = None
    """The second recording, in a diff."""


class OpenSession(Frozen, frozen=True):
    probe: int
    counterparts: tuple[Exchange | None, ...] | None = None
    """In a diff: for each step, the second recording's exchange."""
    secrets: tuple[str, ...] = ()
    """What to remove from this probe's answers: the declared values, and the strings that `--redact` follows."""


class FoldSegment(Frozen, frozen=True):
    probe: int
    events: tuple[SegmentEvent, ...]


class DeliverReport(Frozen, frozen=True):
    probe: int
    report: ProbeReport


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
