"""The wording that every output shares, and a step's id: its probe's name and its record's ordinal, as in `crud.har#3`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from truetwin.messages.report import Cause, ProbeReport, StepResult
from truetwin.messages.verdicts import Acceptance, Difference
from truetwin.values.names import some

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MEANINGS = {
    "order": "the same items in another order",
    "no-tool": "the capture has no call on this route",
    "not-served": "the environment does not offer this tool",
    "unmapped-id": "the path names an id that the environment does not know",
}


def printable(text: str) -> str:
    """Recorded text with control characters spelled out, so that it cannot act on whatever shows it."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def per_mille(equal: int, steps: int) -> int:
    """With halves rounded up."""
    return (2000 * equal + steps) // (2 * steps)


def percent(equal: int, steps: int) -> str:
    """Rounding never turns a disagreement into 100%."""
    return f"{min(per_mille(equal, steps), 999 + (equal == steps)) / 10:.1f}%"


def place_of(found: Difference | Acceptance) -> str:
    return f"header {found.header}" if found.header else found.pointer


def sides_of(difference: Difference) -> str:
    """What each side had, or what the category means if it has no values."""
    if difference.category in _MEANINGS:
        return _MEANINGS[difference.category]
    if difference.category == "refused":
        return difference.env or ""
    return f"live {difference.live or '(absent)'}, env {difference.env or '(absent)'}"


def described(difference: Difference) -> str:
    """A difference in one line."""
    place = "status" if difference.category == "status" else place_of(difference)
    return f"{place}: {sides_of(difference)}" if place else sides_of(difference)


def is_guess(result: StepResult, difference: Difference) -> bool:
    """Whether the environment marked what differs. A doubt about the status, or about a list, covers the whole answer."""
    if not result.guessed or difference.header or not {"status", "length", "order"}.isdisjoint(result.categories):
        return result.inferred
    pointer = difference.env_pointer or difference.pointer
    return any(f"{pointer}/".startswith(f"{guessed}/") for guessed in result.guessed)


def confidence_of(result: StepResult, difference: Difference) -> str:
    """Empty unless a learned state answered."""
    return "" if result.wrong is None else "a guess" if is_guess(result, difference) else "served as sure"


def wrong_answers(guesses: int, sure: int) -> str:
    counts = ((sure, "wrong sure answer", None), (guesses, "wrong guess", "wrong guesses"))
    return ", ".join(counted(*count) for count in counts if count[0])


def verdict_of(result: StepResult) -> str:
    """A step's first difference in one line."""
    if result.equal:
        return "agrees"
    more = f" (and {result.differences_total - 1:,} more)" if result.differences_total > 1 else ""
    return described(result.differences[0]) + more


def cost_of(cause: Cause, quoted: Callable[[str], str] = str) -> str:
    later = f"{counted(cause.following, 'later step differs', 'later steps differ')} after it"
    if not cause.steps:
        return later
    calls = counted(cause.steps, "call")
    if cause.kind == "field" and cause.subject not in cause.tools:
        calls += f" of {quoted(cause.tools[0]) if len(cause.tools) == 1 else counted(len(cause.tools), 'tool')}"
    if wrong := wrong_answers(cause.guesses, cause.sure):
        calls += f" ({wrong})"
    return f"{calls}, and {later}" if cause.following else calls


def source_of(result: StepResult) -> str:
    note = "inferred" if result.inferred else result.source_reason
    source = f"{result.source} ({note})" if note else result.source or ""
    return f"{source} by {some(result.overrides, 3)}".lstrip() if result.overrides else source


def probe_names(labels: Iterable[str]) -> Iterator[str]:
    """A file name that comes again is told apart by a number: `crud.har/2`."""
    seen: Counter[str] = Counter()
    for label in labels:
        seen[label] += 1
        yield label if seen[label] == 1 else f"{label}/{seen[label]}"


def named(probes: Iterable[ProbeReport]) -> list[tuple[str, ProbeReport]]:
    probes = list(probes)
    return list(zip(probe_names(probe.label for probe in probes), probes, strict=True))


def step_id(name: str, ordinal: int, only_in_other: bool = False) -> str:
    """A `+` marks a call that only the second recording of a diff has."""
    return f"{name}#{'+' if only_in_other else ''}{ordinal}"


def steps_by_id(probes: Iterable[ProbeReport]) -> dict[str, StepResult]:
    return {
        step_id(name, step.ordinal, step.only_in_other): step for name, probe in named(probes) for step in probe.results
    }
