"""What a rule set is: the memory of one probe, with which it translates, learns and compares."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from truetwin.comparison.findings import Findings
from truetwin.comparison.walk import Scene, Walk
from truetwin.messages.base import Frozen
from truetwin.messages.http import Request
from truetwin.messages.steps import Matched
from truetwin.messages.verdicts import IdPair, Lesson
from truetwin.values.pointers import Place


class Learned(Frozen, frozen=True):
    lessons: list[IdPair | Lesson]
    """What changed the memory, in order."""
    conflicts: int
    seen: list[tuple[IdPair, Place]]
    """Every pair that the answers showed, with its place."""


class Memory(ABC):
    """The id mapper learns into one, and the differ keeps another in step from the events."""

    compares_large_bodies = False

    @abstractmethod
    def __len__(self) -> int:
        """How many ids are mapped to other ones."""

    @abstractmethod
    def translate(self, step: Matched) -> Request | None:
        """The request with the environment's ids, or None if that changes nothing."""

    @abstractmethod
    def knows(self, collection: str, value: str) -> bool:
        """Whether a path value has been paired."""

    @abstractmethod
    def learn(self, scene: Scene) -> Learned: ...

    @abstractmethod
    def recall(self, lessons: Iterable[IdPair | Lesson], ordinal: int) -> None:
        """Take in what `learn` returned elsewhere."""

    @abstractmethod
    def walk(self, findings: Findings, scene: Scene) -> Walk: ...
