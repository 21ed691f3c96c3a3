"""What an episode starts from, what it changed, and its grade."""

from typing import Literal

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json

SEED_VERSION = 1
TASKS_VERSION = 1


class SeedDocument(Frozen, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Each of the three edits is by type. They apply in this order."""

    version: int = SEED_VERSION
    base: Literal["capture", "empty"] = "capture"
    remove: dict[str, list[Json] | Literal["all"]] = {}  # noqa: RUF012 (msgspec copies an empty default)
    add: dict[str, list[dict[str, Json]]] = {}  # noqa: RUF012
    change: dict[str, list[dict[str, Json]]] = {}  # noqa: RUF012
    """Each has its entity's key, and the new values."""
    start: Json = None
    """An ISO time."""
    random_seed: int | str | None = None


class Entity(Frozen, frozen=True):
    type: str
    key: Json
    fields: dict[str, Json]


class FieldChange(Frozen, frozen=True):
    """A field that the entity lacks counts as null."""

    type: str
    key: Json
    field: str
    before: Json
    after: Json


class Changes(Frozen, frozen=True):
    """False if there are none."""

    created: tuple[Entity, ...] = ()
    changed: tuple[FieldChange, ...] = ()
    deleted: tuple[Entity, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.created or self.changed or self.deleted)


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
