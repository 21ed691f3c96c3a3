"""For a cause in a learned environment: the expressions at fault, and what to record or else to override."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import NamedTuple

from msgspec.structs import replace

from truetwin.messages.calls import OVERRIDE_FAILED
from truetwin.messages.events import Advice, Derivations, FieldRule, ToolRules
from truetwin.messages.http import WRITE_METHODS
from truetwin.messages.report import Cause, Mend, StepResult
from truetwin.surface.naming import distinct_names
from truetwin.values.names import noun_of, noun_of_path, singular
from truetwin.values.pointers import pointer_of, tokens_of
from truetwin.values.urls import path_of, segments_of

_MAX_EXPRESSIONS = 3
NOT_IN_THE_CAPTURE = "Record this call, and add it to the capture."
_ONE_SEGMENT_APART = re.compile(r"\S+ (\S+) \(segment (\d+) is not [^\s,{]+\)")
"""How the router words the nearest tool, where one plain segment is all that differs."""
_PYTHON_FIELD = "override: "
_ALLOW_GUESSES = "Leave out --conservative to get a guess."


class Diagnosed(NamedTuple):
    expressions: tuple[str, ...] = ()
    to_record: str | None = None
    """What the capture lacks."""
    mend: Mend | None = None
    at_fault: str | None = None
    """An override that is there, and gave the wrong answer."""


def advised(cause: Cause, finding: Diagnosed) -> Cause:
    """Recording comes first, since it needs no code. Where the capture has all that it could, only an override helps."""
    cause = replace(cause, expressions=finding.expressions, mend=finding.mend)
    if finding.at_fault:
        return replace(cause, remedy="override", advice=f"Mend this override: {finding.at_fault}", mend=None)
    if finding.to_record == _ALLOW_GUESSES:
        return replace(cause, advice=_ALLOW_GUESSES)
    if finding.to_record:
        is_route = finding.mend and finding.mend.kind == "route"
        other = f" Or, if it is a recorded tool with another value, override this: {finding.mend}" if is_route else ""
        return replace(cause, remedy="record", advice=finding.to_record + other)
    return replace(cause, remedy="override", advice=f"Override this: {finding.mend}") if finding.mend else cause


def _for_unknown_route(cause: Cause, step: StepResult) -> Mend:
    if apart := _ONE_SEGMENT_APART.fullmatch(step.nearest_tool or ""):
        segments, index = segments_of(apart[1]), int(apart[2]) - 1
        before, differing = "".join(segments[:index][-1:]), "".join(segments[index : index + 1])
        # A value follows a plural, or is no plain word.
        if singular(before) != before or not differing.replace("_", "").replace("-", "").isalpha():
            return Mend("route", (path_of([*segments[:index], "{name}", *segments[index + 1 :]]),))
    method, _, path = cause.subject.partition(" ")
    parts, nearest = segments_of(path), segments_of("".join((step.nearest_tool or "").split(" ")[1:2]))
    # As far as it runs along the nearest tool's route, it has that one's parameters.
    for index, (part, known) in enumerate(zip(parts, nearest, strict=False)):
        if part != known and not known.startswith("{"):
            break
        parts[index] = "*" if part == "*" else known
    names = iter(distinct_names(["id"] * parts.count("*")))
    parts = ["{" + next(names) + "}" if part == "*" else part for part in parts]
    return Mend("add", (f"{method} {path_of(parts)}",))


def _is_within(path: str, outer: str) -> bool:
    return f"{path}/".startswith(f"{outer}/")


def _named(rules: Sequence[FieldRule], kind: str, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The field that these names lead to, or into, with its expression."""
    wanted = {".".join(names[:length]) for length in range(1, len(names) + 1)}
    for rule in rules:
        for field in rule.fields:
            if rule.type == kind and field in wanted:
                yield field, rule.expression.replace(".*", f".{field}") if rule.fields[1:] else rule.expression


def _is_given(field: str, setter: str) -> bool:
    """Whether its value comes with the write: from a member that recorded calls sent, or from the clock."""
    member = f"args.body.{field}"
    is_sent = re.search(rf"{re.escape(member)}\b", setter) and f"guess({member})" not in setter
    return bool(is_sent) or "now(" in setter


def _writing_overrides(step: StepResult) -> str:
    return ", ".join(str(override) for override in step.overrides if override.kind not in ("field", "guard"))


class Diagnosis:
    def __init__(self, derivations: Derivations, advice: Sequence[Advice], has_overrides: bool) -> None:
        self._has_overrides = has_overrides
        self._tools = {rules.tool: rules for rules in derivations.tools}
        self._computed, self._refuses_guesses = derivations.computed, derivations.refuses_guesses
        self._advice: defaultdict[str, list[Advice]] = defaultdict(list)
        for entry in advice:
            self._advice[entry.tool].append(entry)

    def of(self, cause: Cause, steps: Sequence[StepResult]) -> Diagnosed:
        """`steps` are those of a probe, up to and with the cause's example."""
        step = steps[-1]
        if cause.kind == "refused" and cause.detail.startswith(OVERRIDE_FAILED):
            return Diagnosed(at_fault=cause.detail.removeprefix(OVERRIDE_FAILED))
        if answering := [override for override in step.overrides if override.kind != "field"]:
            return Diagnosed(at_fault=", ".join(map(str, answering)))
        if cause.kind == "withheld" and self._has_overrides:
            return Diagnosed(at_fault=f"it hides {step.tool}")
        rules = self._tools.get(step.tool or "")
        if rules is None:
            return Diagnosed((), NOT_IN_THE_CAPTURE, None if step.tool else _for_unknown_route(cause, step))
        finding = self._of_tool(rules, cause, steps)
        return finding._replace(mend=finding.mend or Mend("wrap", cause.tools))

    def _of_tool(self, rules: ToolRules, cause: Cause, steps: Sequence[StepResult]) -> Diagnosed:
        step = steps[-1]
        if cause.kind == "status":
            return self._of_status(rules, step)
        if cause.kind == "refused":
            advice = self._advised(rules.tool, ("no-success", "parameter"), cause.arguments)
            return Diagnosed((), advice or (_ALLOW_GUESSES if self._refuses_guesses else NOT_IN_THE_CAPTURE))
        is_success = any(rule.status == step.env_status and not rule.guard for rule in rules.statuses)
        if cause.pointer is None or not is_success:
            return Diagnosed()
        path = _path(cause.pointer)
        if cause.kind == "list" and rules.listing and rules.shows and path == min(rules.shows, key=_depth)[0]:
            advice = self._advised(rules.tool, ("parameter", "incomplete"), cause.arguments)
            return Diagnosed((rules.listing,), advice)
        finding = self._of_field(rules, path, cause.arguments, steps)
        # A function computes a field that the twin shows, and neither adds nor removes one.
        is_shown = all(found.category not in ("missing-field", "extra-field") for found in step.differences[:1])
        return finding if is_shown else finding._replace(mend=None)

    def _advised(self, tool: str, reasons: Sequence[str], names: Sequence[str] = ()) -> str | None:
        """The advice for a gap of one of these kinds, if it is about the whole tool or about one of these names."""
        for entry in self._advice[tool]:
            about = [name for name in entry.names if name in names]
            if entry.reason in reasons and (about or not entry.names):
                return f"{tool} ({', '.join(about)}): {entry.text}" if about else f"{tool}: {entry.text}"
        return None

    def _of_status(self, rules: ToolRules, step: StepResult) -> Diagnosed:
        guards = [rule for rule in rules.statuses if rule.guard and rule.status in (step.env_status, step.live_status)]
        fired = [f"{rule.guard} -> {rule.status}" for rule in guards if rule.status == step.env_status]
        passed = [f"{rule.guard} -> {rule.status}, which did not hold" for rule in guards]
        is_recorded = step.live_status in rules.recorded
        advice = None if is_recorded else f"Record a call of {rules.tool} that gets {step.live_status}."
        mend = Mend("guard", (rules.tool,)) if (step.live_status or 0) >= HTTPStatus.BAD_REQUEST else None
        return Diagnosed(tuple(f"guard {text}" for text in (fired or passed)[:_MAX_EXPRESSIONS]), advice, mend)

    def _of_field(self, rules: ToolRules, path: str, sent: Sequence[str], steps: Sequence[StepResult]) -> Diagnosed:
        for place, expression in rules.answers:
            if _is_within(path, place):
                advice = self._advised(rules.tool, ("value",), tokens_of(place)[-1:] or ("body",))
                return Diagnosed((f"{place or 'body'} = {expression}",), advice)
        holders = [shown for shown in rules.shows if _is_within(path, shown[0]) and shown[0] != path]
        if not holders:
            return Diagnosed()
        place, kind = max(holders, key=_depth)
        names = tokens_of(path.removeprefix(place))
        for field, expression in _named(self._computed, kind, names):
            if expression.startswith(_PYTHON_FIELD):
                return Diagnosed(at_fault=expression.removeprefix(_PYTHON_FIELD))
            return Diagnosed((f"{kind}.{field} = {expression}",), mend=Mend("field", (kind, field)))
        writes = [step for step in reversed(steps) if self._writes_to(kind, step)]
        if overrides := self._last_set_by_overrides(kind, names, writes):
            return Diagnosed(at_fault=overrides)
        setters = list(self._setters(kind, names, writes))[:_MAX_EXPRESSIONS]
        if not setters:
            mend = None if names[1:] else Mend("field", (kind, names[0]))
            return Diagnosed((f"{kind}.{names[0]} is stored, and no write so far is known to set it",), mend=mend)
        tool, field, setter = setters[0]
        # What an earlier step sent is not known here.
        reasons = ("value", "unsent" if field in sent else "default") if tool == rules.tool else ("value",)
        texts = tuple(f"{tool} sets {kind}.{field} = {expression}" for tool, field, expression in setters)
        # A `field` replaces the recorded values too, so it is only for what several writes change and no client sends.
        changing = {name for name, other in self._tools.items() if any(_named(other.sets, kind, names))}
        is_derived = changing | {writes[0].tool} != {tool} and field not in sent and not _is_given(field, setter)
        mend = Mend("field", (kind, field)) if is_derived else Mend("wrap", (tool,))
        return Diagnosed(texts, self._advised(tool, reasons, [field]), mend)

    def _sets(self, step: StepResult) -> Sequence[FieldRule]:
        rules = self._tools.get(step.tool or "")
        return rules.sets if rules else ()

    def _writes_to(self, kind: str, step: StepResult) -> bool:
        """What an override writes is not in the log, so it goes by what the path is about."""
        if not step.env_status or step.env_status >= HTTPStatus.BAD_REQUEST:
            return False
        is_overridden = step.method in WRITE_METHODS and _writing_overrides(step)
        is_about_it = is_overridden and noun_of(kind) in map(noun_of_path, segments_of(step.path))
        return bool(is_about_it) or any(rule.type == kind for rule in self._sets(step))

    def _last_set_by_overrides(self, kind: str, names: Sequence[str], writes: Sequence[StepResult]) -> str | None:
        """Those of the latest write that had any, unless a learned write has set the field anew since."""
        for step in writes:
            if overrides := _writing_overrides(step):
                return f"{overrides}, which wrote at #{step.ordinal}"
            if any(f"self.{field}" not in setter for field, setter in _named(self._sets(step), kind, names)):
                break
        return None

    def _setters(self, kind: str, names: Sequence[str], writes: Sequence[StepResult]) -> Iterator[tuple[str, str, str]]:
        """The last write that sets the field, and those before it for as long as each may have kept the old value."""
        for tool in dict.fromkeys(step.tool for step in writes if step.tool in self._tools):
            for field, expression in _named(self._tools[tool].sets, kind, names):
                yield tool, field, expression
                if f"self.{field}" not in expression:
                    return


def _depth(shown: tuple[str, str]) -> int:
    return shown[0].count("/")


def _path(pointer: str | None) -> str:
    return pointer_of(tuple(token for token in tokens_of(pointer or "") if not token.isdecimal()))
