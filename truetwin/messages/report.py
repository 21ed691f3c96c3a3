"""The report: the fold of a run's events."""

from typing import Literal, TypeAlias

from truetwin.messages.base import Frozen
from truetwin.messages.calls import Override, Source
from truetwin.messages.events import EnvironmentInfo, Rules, RuleSet, UnobservedReason
from truetwin.messages.verdicts import Acceptance, Category, Difference, Normalised

REPORT_FORMAT = "truetwin-report"
REPORT_VERSION = 1

CauseKind: TypeAlias = Literal[
    "withheld", "no-tool", "refused", "failed", "request", "skipped", "replayed", "status", "list", "field"
]


class StepResult(Frozen, frozen=True):
    ordinal: int
    """Of the record in its probe file; in the second recording, for a call that only it has."""
    method: str
    path: str
    live_status: int | None
    tool: str | None
    env_status: int | None
    equal: bool
    equal_ignoring_order: bool
    categories: tuple[Category, ...]
    differences: tuple[Difference, ...]
    differences_total: int
    differences_omitted: int
    differences_truncated: bool
    ignored_query: tuple[str, ...]
    source: Source | None
    """What answered; None if nothing did."""
    source_reason: str | None
    """Why a recording answered, where there is a state."""
    inferred: bool
    """Whether the answer went beyond what the capture shows for the tool."""
    nearest_tool: str | None
    """For `no-tool`: the route that comes closest, and how the request differs from it."""
    accepted: tuple[Acceptance, ...]
    """The first 50 values that differed and were accepted."""
    only_in_other: bool = False
    """In a diff: whether only the second recording has this call."""
    cause: str | None = None
    """The title of the cause that this step counts for."""
    follows: int | None = None
    """The ordinal of the earlier step whose failure explains this one."""
    guessed: tuple[str, ...] = ()
    """Pointers to the parts of the environment's answer that it marked as guesses."""
    wrong: Literal["guess", "sure"] | None = None
    """Where a learned state's answer differs: `guess` if every difference lies in what it marked as one."""
    overrides: tuple[Override, ...] = ()
    """Those that gave all or part of the answer."""
    query: str | None = None
    """As recorded, without the `?`."""


class Mend(Frozen, frozen=True):
    """An override to write: a function of `truetwin.overrides`, and its arguments."""

    kind: Literal["field", "guard", "wrap", "add", "route"]
    targets: tuple[str, ...]

    def __str__(self) -> str:
        return f"{'' if self.kind == 'route' else '@'}overrides.{self.kind}({', '.join(map(repr, self.targets))})"


class Cause(Frozen, frozen=True):
    """One thing to mend, and the steps that it costs."""

    title: str
    kind: CauseKind
    subject: str
    """The tool, route or field that the title starts with."""
    tools: tuple[str, ...]
    steps: int
    """The steps that differ for this reason."""
    following: int
    """The later steps that differ after those."""
    example: str
    """The id of the first such step. For a write that was skipped, of the first that follows from it."""
    detail: str
    """What differed there."""
    advice: str | None = None
    guesses: int = 0
    """In how many of `steps` a learned state had marked this as a guess."""
    sure: int = 0
    """In how many it had served this as sure."""
    pointer: str | None = None
    """Of the example's difference, in the environment's body."""
    arguments: tuple[str, ...] = ()
    """The first names that the example sent, in its query and its body."""
    expressions: tuple[str, ...] = ()
    """Those of the learned model that gave the example its wrong answer."""
    remedy: Literal["record", "override"] | None = None
    """Which of the two `advice` asks for."""
    mend: Mend | None = None
    """The override that would mend it, even where recording more would too."""


class BaselineChange(Frozen, frozen=True):
    """A step whose verdict is not its baseline's."""

    id: str
    call: str
    detail: str


class Check(Frozen, frozen=True):
    name: Literal["min-agreement", "baseline"]
    passed: bool
    message: str
    regressed: tuple[BaselineChange, ...] = ()
    mended: tuple[BaselineChange, ...] = ()


class Unobserved(Frozen, frozen=True):
    ordinal: int
    reason: UnobservedReason


class ProbeReport(Frozen, frozen=True):
    label: str
    evidence_id: str | None
    sha256: str
    steps: int
    equal: int
    agreement: float | None
    agreement_ignoring_order: float | None
    ids_mapped: int
    id_conflicts: int
    normalised: Normalised
    accepted: dict[str, int]
    explainable: int
    results: tuple[StepResult, ...]
    unobserved: tuple[Unobserved, ...]
    warnings: tuple[str, ...]
    first_divergence: int | None = None
    """The ordinal of the first step that differs."""
    causes: tuple[Cause, ...] = ()


class ToolReport(Frozen, frozen=True):
    tool: str
    steps: int
    equal: int
    agreement: float | None


class Summary(Frozen, frozen=True):
    probes: int
    steps: int
    equal: int
    agreement: float | None
    """None when nothing was compared."""
    agreement_ignoring_order: float | None
    unobserved: int
    categories: dict[Category, int]
    """How many steps have each category."""
    normalised: Normalised
    accepted: dict[str, int]
    """How many values each rule accepted. The user's rules are named as `ignore PATH` is."""
    unmatched_rules: tuple[str, ...]
    """The user's rules that matched nothing."""
    explainable: int
    """Steps with a difference of a kind that the extended rules explain."""


class Report(Frozen, frozen=True):
    """How faithful an environment is to the probes."""

    format: str
    version: int
    status: str
    rules: Rules
    environment: EnvironmentInfo
    summary: Summary
    tools: tuple[ToolReport, ...]
    """Worst first."""
    probes: tuple[ProbeReport, ...]
    causes: tuple[Cause, ...] = ()
    """Costliest first."""
    checks: tuple[Check, ...] = ()
    """Those that were asked for."""


class ChangedStep(Frozen, frozen=True):
    probe: str
    before: StepResult
    after: StepResult | None
    """None if the call would now be translated differently, so that its probe needs a new run from here."""


class Recomputation(Frozen, frozen=True):
    """What today's id mapper and differ make of a logged run."""

    steps_checked: int
    changed: tuple[ChangedStep, ...]


class Suggestion(Frozen, frozen=True):
    """Rules for what the recordings cannot tell, and how many steps agree under them."""

    rules: RuleSet
    ignore: tuple[str, ...]
    unordered: tuple[str, ...]
    steps: int
    equal: int
    ids: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()
    literals: tuple[str, ...] = ()
