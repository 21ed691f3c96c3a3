"""The parts of a step's verdict."""

from typing import Literal, TypeAlias, get_args

from truetwin.messages.base import Frozen

Category: TypeAlias = Literal[
    "status",
    "missing-field",
    "extra-field",
    "value",
    "length",
    "order",
    "clock-format",
    "refused",
    "not-served",
    "no-tool",
    "unmapped-id",
    "request",
]
CATEGORIES: tuple[Category, ...] = get_args(Category)

Counter: TypeAlias = Literal["ids", "clocks", "generated", "large_bodies", "unobserved_bodies"]


class Difference(Frozen, frozen=True, omit_defaults=True):
    """One way in which two answers differ. The pointer indexes the live body; the values are short compact JSON."""

    category: Category
    pointer: str
    live: str | None = None
    env: str | None = None


class Normalised(Frozen, frozen=True):
    """Values that differed and were accepted, and steps that were compared by status only."""

    ids: int = 0
    clocks: int = 0
    generated: int = 0
    large_bodies: int = 0
    unobserved_bodies: int = 0


class IdPair(Frozen, frozen=True, omit_defaults=True):
    """A live id and the environment's id for the same entity."""

    live: str
    env: str
    scope: str | None = None
    """The collection in which the pair holds, as well as globally."""
    field: str | None = None
    """The field, not named like an identifier, that was found to hold it."""
