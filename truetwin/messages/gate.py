"""The fitness gate's verdict, and the relations that it asks for."""

from typing import Literal, TypeAlias

from msgspec import UNSET, UnsetType

from truetwin.messages.base import Frozen
from truetwin.messages.events import Rules

VERDICT_FORMAT = "truetwin-verdict"
VERDICT_VERSION = 1

CheckName: TypeAlias = Literal["replay", "hold-out", "schema", "relations", "mutation"]


class Relation(Frozen, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Something that holds between a tool's answers, whatever the data."""

    kind: Literal["repeatable", "distinct", "sorted", "subset", "present"]
    tool: str
    query: str = ""
    """For `sorted`: the parameters that ask for the order. Empty for the default order."""
    field: str = ""
    """For `sorted`, and for a `subset` with a bound."""
    descending: bool = False
    parameter: str = ""
    """For `subset`: the filter."""
    values: tuple[str, ...] = ()
    """The only values of the filter for which it is known to hold."""
    bound: Literal["lower", "upper"] | None = None


class GateSettings(Frozen, frozen=True, omit_defaults=True):
    rules: Rules
    relations: tuple[Relation, ...]
    """Those that the configuration declares."""
    min_agreement: float
    min_kill: float
    require_verified: bool
    max_drop: float | None = None
    """None if no probes are held out."""


class GateCheck(Frozen, frozen=True):
    name: CheckName
    status: Literal["passed", "failed", "skipped"]
    verified: bool
    """Whether it had evidence to judge by."""
    summary: str
    checked: int = 0
    """Steps, answers, questions or mutants."""
    held: int = 0
    """Those that agreed, fitted, held or were killed."""
    findings: tuple[str, ...] = ()


class ProbeEvidence(Frozen, frozen=True):
    path: str
    """From the verdict's folder."""
    digest: str
    independent: bool


class Digests(Frozen, frozen=True, omit_defaults=True):
    candidate: str
    tools: str
    capture: str
    probes: str
    rules: str
    """With the thresholds."""
    configuration: str
    """The part of the rules that came from a file."""
    target: str
    held_out: str | None = None
    overrides: str | None = None
    """Of their source."""


class Verdict(Frozen, frozen=True):
    """Whether an environment is fit to ship."""

    format: str
    version: int
    result: Literal["verified-pass", "unverified-pass", "fail"]
    passed: bool
    verified: bool
    """Whether the replay check judged independent probes."""
    target: str
    candidate: str
    """`learned`, or `module:object`."""
    settings: GateSettings
    probes: tuple[ProbeEvidence, ...]
    checks: tuple[GateCheck, ...]
    digests: Digests
    digest: str = ""
    """Of all the other members."""
    title: str | UnsetType = UNSET
    """What reports call the target, where that is not its name."""
