"""What a user tells the learner where it guessed wrong. Each `place` is the file and line that said so."""

from truetwin.messages.base import Frozen


class Template(Frozen, frozen=True):
    """A route, whose parameters are written `{name}`."""

    place: str
    method: str | None
    """None for every method."""
    path: str


class ToolCorrection(Frozen, frozen=True):
    place: str
    tool: str
    """Its name, or its route."""
    name: str | None = None
    description: str | None = None
    is_hidden: bool = False


class TypeName(Frozen, frozen=True):
    place: str
    learned: str
    name: str


class Key(Frozen, frozen=True):
    place: str
    type: str
    fields: tuple[str, ...]


class ReferenceCorrection(Frozen, frozen=True):
    place: str
    type: str
    field: str
    target: str | None
    """None for a field that names nothing."""
    target_field: str | None = None
    """None for the target's key."""


class Corrections(Frozen, frozen=True):
    templates: tuple[Template, ...] = ()
    tools: tuple[ToolCorrection, ...] = ()
    type_names: tuple[TypeName, ...] = ()
    keys: tuple[Key, ...] = ()
    references: tuple[ReferenceCorrection, ...] = ()


NO_CORRECTIONS = Corrections()
