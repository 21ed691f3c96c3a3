"""What decoding needs to know of a message type, free of Google's classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class Schema:
    """A message type. Its fields may lead back to it."""

    name: str
    is_map_entry: bool = False
    fields: dict[int, "Declared"] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Declared:
    """A field of a message type."""

    name: str
    type: str
    """As a .proto file spells it, or `message`, `group` or `enum`."""
    repeated: bool
    message: Schema | None
    enum_names: Mapping[int, str]
