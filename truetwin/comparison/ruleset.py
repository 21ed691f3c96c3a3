"""What a rule set is: the memory of one probe, with which it translates, learns and compares."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from truetwin.comparison.findings import Findings
from truetwin.comparison.walk import Scene, Walk
from truetwin.messages.base import Frozen
from truetwin.messages.http import Request
from truetwin.messages.steps import Answered, Matched
from truetwin.messages.verdicts import Difference, IdPair, Lesson


class Learned(Frozen, frozen=True):
    lessons: tuple[IdPair | Lesson, ...] = ()
    """What changed the memory, in order."""
    conflicts: int = 0
    mismatches: tuple[Difference, ...] = ()
    """In a diff: where the two requests name different entities. Such a step teaches nothing."""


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

    def has_the_same_errors(self, scene: Scene) -> bool:
        """False if one side reports an error, and the other a success. The status is compared apart from this."""
        return True

    @abstractmethod
    def learn(self, step: Answered, scene: Scene, teaches: bool) -> Learned:
        """Unless the answer `teaches`, only the two requests are compared."""

    @abstractmethod
    def recall(self, lessons: Iterable[IdPair | Lesson], ordinal: int) -> None:
        """Take in what `learn` returned elsewhere."""

    @abstractmethod
    def walk(self, findings: Findings, scene: Scene) -> Walk: ...
