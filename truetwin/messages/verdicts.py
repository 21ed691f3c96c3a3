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

COUNTER_OF_RULE = {
    **dict.fromkeys(("id", "id-key", "reference", "id-in-text", "minted-id", "cursor"), "ids"),
    **dict.fromkeys(("clock", "trimmed-clock", "clock-in-text", "duration"), "clocks"),
    "generated": "generated",
    "large-body": "large_bodies",
    "unobserved-body": "unobserved_bodies",
}
"""Which member of `Normalised` a rule adds to."""


class Difference(Frozen, frozen=True, omit_defaults=True):
    """One way in which two answers differ. The pointer indexes the live body; the values are short compact JSON."""

    category: Category
    pointer: str
    live: str | None = None
    env: str | None = None
    header: str | None = None
    """The response header that differs, if it is not the body."""
    env_pointer: str | None = None
    """The place in the environment's body, if a moved item or a renamed key makes it another."""
    only_live: tuple[int, ...] = ()
    only_env: tuple[int, ...] = ()
    """For `length`: the first items of each list that have no partner."""


class Acceptance(Frozen, frozen=True, omit_defaults=True):
    """Two values that differed, and the rule that accepted them."""

    rule: str
    pointer: str
    live: str | None = None
    env: str | None = None
    learned_at: int | None = None
    """For a pair of ids: the ordinal of the record that taught it."""
    header: str | None = None
    env_pointer: str | None = None


class Normalised(Frozen, frozen=True):
    """Values that differed and were accepted, and steps that were compared by status only."""

    ids: int = 0
    clocks: int = 0
    generated: int = 0
    large_bodies: int = 0
    unobserved_bodies: int = 0


class IdPair(Frozen, frozen=True, omit_defaults=True, tag="pair"):
    """A live id and the environment's id for the same entity."""

    live: str
    env: str
    scope: str | None = None
    """The collection or type in which the pair holds."""
    field: str | None = None
    """The field, not named like an identifier, that was found to hold it."""
    replaces: bool = False
    """Whether the application gave a deleted entity's id to a new one, or an entity's own key overrules a guess."""
    guessed: bool = False
    """Whether a reference gave it, and not an entity's own key."""


class Lesson(Frozen, frozen=True, omit_defaults=True, tag="lesson"):
    """Anything else that the extended rules learn, such as that two names hold one type."""

    kind: str
    about: str
    value: str = ""
