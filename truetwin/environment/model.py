"""Everything that is learned from a capture. It is data: loading one runs no code."""

import hashlib
from typing import Literal, TypeAlias

import msgspec

from truetwin.environment.language.context import Expression, Type, View
from truetwin.environment.language.expressions import Rows
from truetwin.environment.language.listing import Listing
from truetwin.environment.language.maps import Keyed
from truetwin.environment.language.shaping import Shaping
from truetwin.environment.language.store import Row
from truetwin.messages.base import Frozen
from truetwin.messages.calls import Encoding
from truetwin.messages.dialects import Dialect
from truetwin.messages.http import Response
from truetwin.messages.manifest import Tool
from truetwin.messages.state import SchemaCoverage
from truetwin.values.jsonvalue import Json
from truetwin.values.pointers import Place

GuardKind: TypeAlias = Literal[
    "missing",
    "malformed",
    "required",
    "duplicate",
    "type",
    "range",
    "enum",
    "dangling",
    "stale",
    "state",
    "query",
    "page",
    "same-call",
]


class Reply(Frozen, frozen=True):
    form: Response
    """The status and the content type."""
    value: Expression
    """An object of `body` and `headers`."""
    records: tuple[int, ...] = ()
    """The records that taught it."""
    maps: tuple[Keyed, ...] = ()


class Guard(Frozen, frozen=True):
    kind: GuardKind
    test: Expression
    reply: Reply
    is_guess: bool = False
    is_declared: bool = False
    """Whether a schema gave the test."""


class Create(Frozen, frozen=True, tag="create", tag_field="effect"):
    type: str
    name: str
    """What the new row is bound to."""
    fields: dict[str, Expression]
    """In order: each may read, as `self`, those before it."""
    each: Expression | None = None
    """A list, for each `item` of which one is made."""
    rest: Expression | None = None
    """An object whose other members are kept too."""


class Update(Frozen, frozen=True, tag="update", tag_field="effect"):
    rows: Expression
    fields: dict[str, Expression]
    """Each reads `self` as it was."""
    rest: Expression | None = None


class Delete(Frozen, frozen=True, tag="delete", tag_field="effect"):
    rows: Expression
    cascades: bool = True


Effect: TypeAlias = Create | Update | Delete


Fate = Literal["deleted", "unlinked", "kept"]


class Dependence(Frozen, frozen=True):
    """What becomes of the rows that name a deleted one."""

    parent: str
    rows: Rows
    """Over `self`, the parent."""
    fate: Fate
    is_guess: bool = False


class Argument(Frozen, frozen=True, omit_defaults=True):
    """What the successful calls sent at one place. A call that goes beyond it gets a status that is a guess."""

    kinds: frozenset[str]
    is_always_sent: bool = False
    values: frozenset[str] | None = None
    """As JSON, where they seem to be a fixed set."""
    bounds: tuple[float, float] | None = None
    """Of a number, or of the length of a text."""
    format: str | None = None
    """That every text had."""
    is_whole: bool = False
    """Whether what it holds is the client's own business."""


class Case(Frozen, frozen=True, omit_defaults=True):
    """One way in which an operation succeeds."""

    reply: Reply
    when: Expression | None = None
    effects: tuple[Effect, ...] = ()
    listing: Listing | None = None
    """Bound to `page`, after the effects."""
    shapings: tuple[Shaping, ...] = ()
    is_guess: bool = False


class Usage(Frozen, frozen=True, omit_defaults=True):
    """How the successful calls were written."""

    encoding: Encoding = Encoding()
    examples: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """Of each parameter that has a syntax of its own, such as a sort, with a placeholder for any data."""
    integers: frozenset[Place] = frozenset()
    """The arguments that were only ever whole numbers, or texts that spell one."""
    calls: int = 0


class Operation(Frozen, frozen=True, omit_defaults=True):
    tool: Tool
    is_write: bool
    subjects: dict[str, Rows] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """The entities that a call names, outermost first. Each is bound to its row, or to null."""
    guards: tuple[Guard, ...] = ()
    cases: tuple[Case, ...] = ()
    """The first whose `when` holds answers."""
    optional: frozenset[str] = frozenset()
    """The subjects that need not exist."""
    arguments: dict[Place, Argument] = {}  # noqa: RUF012
    doubts: tuple[Expression, ...] = ()
    """Tests of a call that the application may refuse, though the capture does not show how."""
    idempotency_header: str | None = None
    usage: Usage = Usage()
    declared: Json = None
    """A JSON Schema of its `path`, `query` and `body`, where someone has stated one."""
    description: str = ""
    """For an agent, in place of the one that is made from the rest."""


class Model(Frozen, frozen=True):
    types: dict[str, Type]
    views: dict[str, View]
    operations: dict[str, Operation]
    dependences: tuple[Dependence, ...]
    rows: tuple[Row, ...]
    """The data with which an episode starts."""
    start: int
    """The instant at which it starts."""
    analogies: dict[str, Operation] = {}  # noqa: RUF012
    """Routes that are only guessed from those of other types. They answer HTTP, and are offered as no tools."""
    ignored: frozenset[str] = frozenset()
    """Query names that ask for nothing."""
    dialects: tuple[Dialect, ...] = ()
    """The operation of each one's endpoint has no cases: the dialect answers it from the others."""
    schema: SchemaCoverage | None = None
    """How the application's schema compares with the capture, if there was one."""


def model_digest(model: Model) -> str:
    return hashlib.sha256(_spelled(model).encode("utf-8", "surrogatepass")).hexdigest()


def _spelled(value: object) -> str:
    """Sets are sorted. Mappings keep their order, since that of a write's fields and of an answer's members counts."""
    if isinstance(value, msgspec.Struct):
        return f"{type(value).__name__}{_spelled(msgspec.structs.astuple(value))}"
    if isinstance(value, dict):
        return "{" + ",".join(map(_spelled, value.items())) + "}"
    if isinstance(value, set | frozenset):
        return "<" + ",".join(sorted(map(_spelled, value))) + ">"
    if isinstance(value, tuple | list):
        return "(" + ",".join(map(_spelled, value)) + ")"
    # The only bare object is the one that stands for an absent value, and its `repr` holds an address.
    return "absent" if type(value) is object else repr(value)
