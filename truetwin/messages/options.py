"""What a user tells a job: its options, each named in a file as its flag is, and corrections of the learner."""

from typing import Annotated, Literal, TypeAlias

import msgspec

from truetwin.messages.base import Frozen
from truetwin.messages.events import Rules, RuleSet
from truetwin.messages.gate import Relation

CONFIG_VERSION = 1
DEFAULT_MAX_SIZE = 1024**3

Format: TypeAlias = Literal["har", "mitmproxy", "saz", "vcr", "qlog", "evidence"]


class Options(Frozen, frozen=True, rename="kebab"):
    version: int = CONFIG_VERSION
    format: Format | None = None
    max_size: Annotated[int, msgspec.Meta(gt=0, lt=2**62)] = DEFAULT_MAX_SIZE
    sensitive_values: tuple[str, ...] = msgspec.field(default=(), name="sensitive-value")
    redact: tuple[str, ...] = ()
    keep_secrets: tuple[str, ...] = msgspec.field(default=(), name="keep-secret")
    rules: RuleSet = "extended"
    ignore: tuple[str, ...] = ()
    unordered: tuple[str, ...] = ()
    ids: tuple[str, ...] = msgspec.field(default=(), name="id")
    clocks: tuple[str, ...] = msgspec.field(default=(), name="clock")
    literals: tuple[str, ...] = msgspec.field(default=(), name="literal")
    compare_headers: tuple[str, ...] = msgspec.field(default=(), name="compare-header")
    template_rules: tuple[str, ...] | None = msgspec.field(default=None, name="template-rule")
    replay_only: bool = False
    conservative: bool = False
    nearest_recording: bool = False
    """For comparing as REA does: no guess, and in its place the nearest recording of a read."""
    relations: tuple[Relation, ...] = msgspec.field(default=(), name="relation")
    origin: str | None = None
    overrides: str | None = None
    """The path of a Python file; empty for none. In a configuration file, it is from that file's folder."""
    schema: str | None = None
    """The path of the application's OpenAPI or GraphQL schema, which is found as that of the overrides is."""
    known_credentials: tuple[tuple[str, str], ...] = ()
    """No option of the user's: the values and names of the credentials that the job's other recordings hold."""

    @property
    def comparison_rules(self) -> Rules:
        """The part that decides verdicts, and is logged."""
        headers = (name.lower() for name in self.compare_headers)
        lists = self.ignore, self.unordered, headers, self.ids, self.clocks, self.literals
        return Rules(self.rules, *(tuple(dict.fromkeys(texts)) for texts in lists))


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


class KeyCorrection(Frozen, frozen=True):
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
    """Where the learner guessed wrong. Each `place` is the file and line that said so."""

    templates: tuple[Template, ...] = ()
    tools: tuple[ToolCorrection, ...] = ()
    type_names: tuple[TypeName, ...] = ()
    keys: tuple[KeyCorrection, ...] = ()
    references: tuple[ReferenceCorrection, ...] = ()


NO_CORRECTIONS = Corrections()
