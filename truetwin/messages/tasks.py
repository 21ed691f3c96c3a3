"""A task's grade, and the check of a task itself."""

from truetwin.messages.base import Frozen

TASKS_VERSION = 1


class Failure(Frozen, frozen=True):
    expectation: int | None
    """Its number in the task, from 1. None for "nothing else changed"."""
    message: str

    def __str__(self) -> str:
        return (
            f"expectation {self.expectation}: {self.message}" if self.expectation else f"not expected: {self.message}"
        )


class Grade(Frozen, frozen=True):
    """True only if it passed."""

    task: str
    passed: bool
    reward: float
    """1 or 0."""
    is_sure: bool
    """Whether the episode met no guess and no refusal."""
    failures: tuple[Failure, ...]
    guesses: tuple[str, ...]
    refusals: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.passed


class TaskCheck(Frozen, frozen=True):
    """Whether the reference calls pass, and doing nothing fails."""

    task: str
    passed: bool
    problems: tuple[str, ...]
    guesses: tuple[str, ...]
    """Those on which the reference's grade rests."""

    def __bool__(self) -> bool:
        return self.passed
