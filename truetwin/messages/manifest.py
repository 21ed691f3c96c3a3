"""An application's operations: as a capture shows them, as its schema declares them, and as a manifest of tools."""

from typing import Literal, TypeAlias, get_args

from truetwin.messages.base import Frozen
from truetwin.messages.dialects import Dialect
from truetwin.messages.http import UnusableRecord
from truetwin.values.jsonvalue import Json

TemplateRule: TypeAlias = Literal[
    "after-uid-literal", "opaque-token", "sibling-pair-variance", "sibling-variance", "prefix-variance"
]
TEMPLATE_RULES: tuple[TemplateRule, ...] = get_args(TemplateRule)
"""In the order in which they apply."""

DEFAULT_TEMPLATE_RULES: tuple[TemplateRule, ...] = tuple(
    rule for rule in TEMPLATE_RULES if rule != "sibling-pair-variance"
)

ExclusionReason: TypeAlias = Literal["other-origin", "ui-page-or-asset", "non-json"]


class Parameter(Frozen, frozen=True):
    """A segment of a path that varies. Find it by its index, since a placeholder need not be its name."""

    index: int
    name: str
    rule: str
    """The format rule or template rule that found it."""
    basis: Literal["inferred"] = "inferred"
    observed_values: tuple[str, ...] = ()
    """Still percent-encoded."""


class BodyShape(Frozen, frozen=True):
    """The JSON type of each top-level member of a request body."""

    type: str
    properties: dict[str, str] = {}  # noqa: RUF012 (msgspec copies an empty default)


class Tool(Frozen, frozen=True):
    """One operation of the application, and the records that show it."""

    name: str
    method: str
    path_template: str
    api_surface_template: str
    """The earliest record's template under the format rules alone."""
    params: tuple[Parameter, ...] = ()
    query_parameter_names: tuple[str, ...] = ()
    body_shape: BodyShape | None = None
    statuses: tuple[int, ...] = ()
    content_types: tuple[str, ...] = ()
    record_ordinals: tuple[int, ...] = ()
    """In capture order."""
    operation: str = ""
    """Its name in the dialect of its URL, if that takes many."""
    endpoint: str = ""
    """For such an operation, the tool that takes whole requests at that URL."""


class CitedRecord(Frozen, frozen=True):
    ordinal: int
    method: str
    path: str
    status: int | None
    content_type: str | None


class ExcludedGroup(Frozen, frozen=True):
    """Requests that do not become a tool."""

    method: str
    origin: str
    path_template: str
    reason: ExclusionReason


class Unknown(Frozen, frozen=True):
    """Something that no capture can establish."""

    kind: str
    statement: str


class Manifest(Frozen, frozen=True):
    """The tools of one application."""

    origin: str
    name: str
    template_rules: tuple[TemplateRule, ...]
    tools: tuple[Tool, ...]
    """By template, then method."""
    records: tuple[CitedRecord, ...]
    excluded: tuple[ExcludedGroup, ...]
    unknowns: tuple[Unknown, ...]
    templated_groups: int
    """How many tools and excluded groups have a parameter."""
    limitations: tuple[str, ...]
    dialects: tuple[Dialect, ...] = ()


class QueryName(Frozen, frozen=True):
    name: str
    record_ordinals: tuple[int, ...]


class GroupFlags(Frozen, frozen=True):
    single_sample: bool
    mixed_statuses: bool
    mixed_content_types: bool


class SurfaceGroup(Frozen, frozen=True):
    """The requests that share a method, an origin and a template under the format rules."""

    method: str
    origin: str
    path_template: str
    templated_segments: tuple[Parameter, ...]
    record_ordinals: tuple[int, ...]
    statuses: tuple[int, ...]
    content_types: tuple[str, ...]
    query_parameter_names: tuple[QueryName, ...]
    flags: GroupFlags


class ApiSurface(Frozen, frozen=True):
    """Every request of a capture, whatever its origin or type."""

    groups: tuple[SurfaceGroup, ...]
    """By origin, template, then method."""
    templated_groups: int
    excluded: tuple[UnusableRecord, ...]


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
