"""What goes into an environment and what comes out."""

from typing import Literal, TypeAlias

from truetwin.messages.base import Frozen
from truetwin.messages.http import Request, Response
from truetwin.values.jsonvalue import Json

Source: TypeAlias = Literal["state", "recording", "counterpart", "environment"]

AnswerView: TypeAlias = Literal[
    "item", "list", "document", "missing", "rejected", "create", "update", "delete", "document-write"
]


class Route(Frozen, frozen=True):
    """The tool that a request belongs to, and which segments of its path are parameters."""

    tool: str
    parameters: tuple[int, ...] = ()


class Encoding(Frozen, frozen=True, omit_defaults=True):
    """How a tool's `body` argument is written into a request."""

    content_type: str = "application/json"
    lists: Literal["indexed", "brackets", "repeated"] = "indexed"
    """In a form: `a[0]=x`, `a[]=x` or `a=x`, for each item."""


class ToolInputs(Frozen, frozen=True):
    """A tool as an environment offers it: one flat object of arguments, and where each goes in a request."""

    name: str
    method: str
    path_template: str
    path: tuple[tuple[int, str], ...]
    """Segment index and argument name."""
    query: tuple[tuple[str, str], ...]
    """Query name and argument name. Of several arguments for one name, the last is the one to show."""
    body: str | None
    """The name of the argument that is the body, if the tool takes one."""
    schema: Json
    """What is checked before a call is made."""
    query_pattern: str | None = None
    """A regular expression for further query names, each of which is its own argument."""
    headers: tuple[tuple[str, str], ...] = ()
    """Header name and argument name."""
    encoding: Encoding = Encoding()
    endpoint: str = ""
    """For an operation of a dialect, the tool that takes its whole request."""


class Call(Frozen, frozen=True):
    """A request with its ids translated, and its tool and arguments if the environment serves tools."""

    request: Request
    tool: str | None = None
    arguments: Json = None


OverrideKind: TypeAlias = Literal["field", "guard", "wrap", "replace", "add", "start"]


OVERRIDE_FAILED = "An override failed: "
"""How the refusal starts that a call gets when the user's function raises."""


class Override(Frozen, frozen=True):
    """One function of a user's overrides."""

    kind: OverrideKind
    function: str
    place: str
    """Its file's name, and its line."""

    def __str__(self) -> str:
        return f"{self.kind} {self.function} ({self.place})"


class Answer(Frozen, frozen=True, omit_defaults=True, tag="answer", tag_field="outcome"):
    """A response, and where the environment took it from."""

    response: Response
    source: Source = "environment"
    ordinal: int | None = None
    """The record that was replayed, or that the answer was shaped on."""
    same_call: bool = False
    """Whether that record is of this very call: the same request line and body."""
    request: Request | None = None
    """The request that a counterpart answered."""
    view: AnswerView | None = None
    """What the state did, if it answered."""
    reason: str | None = None
    """Why a recording answered, where there is a state."""
    inferred: bool = False
    """Whether the answer goes beyond what the capture shows for this tool."""
    about: Json = None
    """The type, collection and ids, or the document, that the state's answer is about."""
    guessed: tuple[str, ...] = ()
    """Pointers to the parts of the body that are guesses."""
    overrides: tuple[Override, ...] = ()
    """Those that gave all or part of it."""


class Refusal(Frozen, frozen=True, omit_defaults=True, tag="refusal", tag_field="outcome"):
    """Why a call has no answer."""

    message: str = ""
    category: Literal["refused", "not-served", "no-tool", "request"] = "refused"
    failed: bool = False
    """Whether the environment broke down, so that the rest of its probe is refused too."""
    overrides: tuple[Override, ...] = ()
    """Those that ran."""


Outcome: TypeAlias = Answer | Refusal
