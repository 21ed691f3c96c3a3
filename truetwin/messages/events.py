"""The events of a run. Each is one line of the log, and its tag outlives its class name."""

from typing import Literal, TypeAlias

from truetwin.messages.base import Frozen
from truetwin.messages.calls import Outcome, Route
from truetwin.messages.hints import Hints, Survey
from truetwin.messages.http import Exchange, Request, Unusable
from truetwin.messages.verdicts import Acceptance, Category, Difference, IdPair, Lesson, Normalised

LOG_FORMAT = "truetwin-log"
LOG_VERSION = 1

RuleSet: TypeAlias = Literal["standard", "extended"]
UnobservedReason: TypeAlias = Unusable | Literal["no-response", "request-body-unrecorded", "preflight"]


class Rules(Frozen, frozen=True, omit_defaults=True):
    """Everything that decides a verdict, besides the two answers and the hints."""

    name: RuleSet
    ignore: tuple[str, ...] = ()
    unordered: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()
    """The response headers that are compared, in lower case."""
    ids: tuple[str, ...] = ()
    """Each is `PATH=TYPE`."""
    clocks: tuple[str, ...] = ()
    literals: tuple[str, ...] = ()


class OverridesInfo(Frozen, frozen=True):
    name: str
    """The file's base name. Nothing opens it on a log's word."""
    sha256: str


class EnvironmentInfo(Frozen, frozen=True):
    """What was measured."""

    name: str
    manifest_evidence_id: str | None
    evidence_id: str | None
    state: Literal["served", "replay-only"]
    kind: Literal["learned", "replay", "recording", "supplied"]
    sha256: str | None
    """Of the capture file."""
    warnings: tuple[str, ...] = ()
    overrides: OverridesInfo | None = None


class Advice(Frozen, frozen=True, omit_defaults=True):
    """What to record to settle a guess of a learned environment."""

    tool: str
    reason: str
    text: str
    names: tuple[str, ...] = ()
    """The fields, parameters or errors that it is about."""


class FieldRule(Frozen, frozen=True, array_like=True):
    type: str
    fields: tuple[str, ...]
    expression: str
    """Where there are several fields, `.*` stands for each one's name."""


class StatusRule(Frozen, frozen=True, array_like=True):
    status: int
    guard: str | None
    """None for a success."""


class ToolRules(Frozen, frozen=True, omit_defaults=True):
    tool: str
    recorded: tuple[int, ...] = ()
    """The statuses that its calls got in the capture."""
    statuses: tuple[StatusRule, ...] = ()
    sets: tuple[FieldRule, ...] = ()
    shows: tuple[tuple[str, str], ...] = ()
    """A path in its answer, and the type of the entities there."""
    answers: tuple[tuple[str, str], ...] = ()
    """Each other path in its answer, and its expression."""
    listing: str | None = None


class Derivations(Frozen, frozen=True):
    """Where each part of a learned environment's answers comes from. A path is a JSON Pointer without indexes."""

    tools: tuple[ToolRules, ...]
    computed: tuple[FieldRule, ...]
    refuses_guesses: bool


class Event(Frozen, frozen=True, tag_field="event", omit_defaults=True):
    """A fact about a run."""


class RunOpened(Event, frozen=True, tag="run-opened"):
    format: str
    version: int
    rules: Rules
    environment: EnvironmentInfo
    hints: Hints
    advice: tuple[Advice, ...] = ()
    derivations: Derivations | None = None


class RunClosed(Event, frozen=True, tag="run-closed"):
    probes: int
    sha256: str
    """Of every byte of the log before this line."""


class RunFailed(Event, frozen=True, tag="run-failed"):
    """The last line of a log that has no report."""

    actor: str
    error: str
    probe: int | None = None
    step: int | None = None


class ProbeEvent(Event, frozen=True, kw_only=True):
    """An event in one probe's segment of the log."""

    probe: int
    seq: int = 0
    """The position in the segment, which the bus fills in."""


class ProbeOpened(ProbeEvent, frozen=True, kw_only=True, tag="probe-opened"):
    label: str
    sha256: str
    evidence_id: str | None = None
    other_sha256: str | None = None
    """Of the second recording, in a diff."""
    survey: Survey | None = None
    other_survey: Survey | None = None
    warnings: tuple[str, ...] = ()


class RecordSkipped(ProbeEvent, frozen=True, kw_only=True, tag="record-skipped"):
    """A record that is not made as a call."""

    ordinal: int
    reason: UnobservedReason
    lost_write: tuple[str, str] | None = None
    """The method and path, where the application took a write that the environment therefore never gets."""


class ProbeClosed(ProbeEvent, frozen=True, kw_only=True, tag="probe-closed"):
    steps: int


class StepEvent(ProbeEvent, frozen=True, kw_only=True):
    step: int


class StepLoaded(StepEvent, frozen=True, kw_only=True, tag="step-loaded"):
    exchange: Exchange
    only_in_other: bool = False
    """In a diff: the exchange is the second recording's, and the live one has no such call."""
    id_segments: tuple[int, ...] = ()
    """In a diff: the path segments that the recording shows to be ids."""
    other_started: int | None = None
    """In a diff: when the counterpart was made, in nanoseconds since the epoch."""


class StepMatched(StepEvent, frozen=True, kw_only=True, tag="step-matched"):
    route: Route | None = None


class CallTranslated(StepEvent, frozen=True, kw_only=True, tag="call-translated"):
    request: Request | None = None
    """None if translation changed nothing."""
    unmapped: bool = False
    """Whether a path value is neither mapped nor held."""


class CallAnswered(StepEvent, frozen=True, kw_only=True, tag="call-answered"):
    outcome: Outcome
    tool: str | None = None
    ignored_query: tuple[str, ...] = ()


class IdsLearned(StepEvent, frozen=True, kw_only=True, tag="ids-learned"):
    lessons: tuple[IdPair | Lesson, ...] = ()
    """What changed the map, in order."""
    mapped: int = 0
    """The size of the map after this step."""
    conflicts: int = 0
    mismatches: tuple[Difference, ...] = ()
    """In a diff: where the two requests name entities known to be different."""


class StepCompared(StepEvent, frozen=True, kw_only=True, tag="step-compared"):
    categories: tuple[Category, ...] = ()
    differences: tuple[Difference, ...] = ()
    total: int = 0
    """How many differences there were before the cap."""
    normalised: Normalised = Normalised()
    accepted: tuple[tuple[str, int], ...] = ()
    """How many values each rule accepted."""
    acceptances: tuple[Acceptance, ...] = ()
    """The first of them."""
    explainable: bool = False
    """Whether a difference is of a kind that the extended rules explain."""
    uncompared: UnobservedReason | None = None


SegmentEvent: TypeAlias = (
    ProbeOpened
    | RecordSkipped
    | StepLoaded
    | StepMatched
    | CallTranslated
    | CallAnswered
    | IdsLearned
    | StepCompared
    | ProbeClosed
)
LogEvent: TypeAlias = RunOpened | SegmentEvent | RunClosed | RunFailed
