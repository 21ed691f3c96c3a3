"""How the operations that share one URL are spelled: as remote procedures, or as the root fields of GraphQL."""

from typing import TypeAlias

from truetwin.messages.base import Frozen
from truetwin.messages.http import Request, Response
from truetwin.values.pointers import Place


class Procedure(Frozen, frozen=True, omit_defaults=True):
    tool: str
    blank: Request
    """A call of it, without its arguments."""
    is_positional: bool = False


class Rpc(Frozen, frozen=True, tag="rpc", tag_field="dialect", omit_defaults=True):
    endpoint: str
    """The tool that takes whole requests at this URL."""
    selectors: tuple[Place, ...]
    """Where a request names its procedure: under `headers`, `query` or `body`."""
    holder: Place = ()
    """Where the arguments lie in the body."""
    echoed: str | None = None
    """The member that numbers a request, and that its answer repeats."""
    procedures: dict[str, Procedure] = {}  # noqa: RUF012 (msgspec copies an empty default)


class GraphType(Frozen, frozen=True, omit_defaults=True):
    """An object type, as far as the capture shows it."""

    name: str
    """Empty if no answer or fragment gives it."""
    fields: dict[str, str | None]
    """With the label of the type, for one that holds objects."""
    key: str | None = None
    items: str | None = None
    """For a connection, the label of the type that it lists."""
    variants: tuple[str, ...] = ()
    """For a union or an interface, the labels of the types that it was seen to hold."""
    with_arguments: frozenset[str] = frozenset()
    """The fields that were never selected without."""


class RootField(Frozen, frozen=True, omit_defaults=True):
    tool: str
    is_mutation: bool
    type: str | None
    """A label; None for a scalar."""
    variables: dict[Place, str] = {}  # noqa: RUF012
    """The declared type of each part of its arguments that was sent as a variable. In a place, 0 is any index."""
    enums: frozenset[Place] = frozenset()


class CursorStyle(Frozen, frozen=True, omit_defaults=True):
    template: str
    """For `string.Template`, with `$key`, `$index`, `$number`, `$order` and `$sorted`."""
    is_encoded: bool = True


class Graph(Frozen, frozen=True, tag="graphql", tag_field="dialect", omit_defaults=True):
    endpoint: str
    method: str
    path: str
    roots: dict[str, RootField]
    types: dict[str, GraphType]
    """By label. That of a type with a key names its entities."""
    cursors: dict[str, CursorStyle] = {}  # noqa: RUF012
    """By the order that was asked for, in lower case; `*` for any that names a field."""
    persisted: dict[str, str] = {}  # noqa: RUF012
    """Documents, by the hash that stands for each."""
    looks_back: bool = True
    """Whether a page after a cursor says that it has a previous one."""
    content_type: str | None = None
    rejection: Response | None = None
    """A recorded answer to a document that selects a field which does not exist."""
    variable_status: int = 200
    """Of the answer to a variable whose value does not fit."""
    sdl: str = ""
    """The application's schema, if it is known."""

    def only_entity(self, union: GraphType) -> str | None:
        """The label of its one variant with a key, where the others are errors or receipts."""
        keyed = [label for label in union.variants if self.types[label].key]
        return keyed[0] if len(keyed) == 1 else None


Dialect: TypeAlias = Rpc | Graph
