"""What an application's schema declares, whatever its language, and how that compares with the traffic."""

from typing import Literal

from truetwin.messages.base import Frozen
from truetwin.values.jsonvalue import Json


class DeclaredOperation(Frozen, frozen=True, omit_defaults=True):
    """Its JSON Schemas stand alone, with no `$ref` or `allOf`. Where one would nest without end, it is cut short."""

    name: str
    """Empty if the schema gives none."""
    method: str
    """For a root field of GraphQL, `QUERY` or `MUTATION`. Its arguments are its `body`, and it has no path."""
    path_template: str
    """Without a base path. A segment has one `{name}` at most, at its start."""
    arguments: Json
    """The schema of an object with `path`, `query`, `headers` and `body`, where the operation takes them."""
    description: str = ""
    content_type: str = "application/json"
    """Of the body."""
    answers: dict[int, Json] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """The schema of each status's body: None if it has none, and `{}` if it may be anything."""


class ApiSchema(Frozen, frozen=True):
    label: str
    """The file's base name."""
    language: Literal["openapi", "graphql"]
    operations: tuple[DeclaredOperation, ...]
    base_paths: tuple[str, ...] = ("",)
    """What may stand before each template, likeliest first. None ends in a slash."""
    title: str = ""
    sdl: str = ""
    """A GraphQL schema, whole."""


class Contradiction(Frozen, frozen=True):
    """Something that the capture shows and the schema rules out. The model follows the capture."""

    tool: str
    statement: str
    record_ordinal: int


class SchemaCoverage(Frozen, frozen=True):
    label: str
    reached: tuple[str, ...]
    """The tools of the declared operations that the capture calls."""
    guessed: tuple[str, ...]
    """Those of the others, which are served by analogy."""
    undeclared: tuple[str, ...]
    """The recorded tools that the schema lacks."""
    contradictions: tuple[Contradiction, ...]
    unserved: tuple[str, ...] = ()
    """The names of the root fields that are about no type which the capture shows. They are refused."""
