"""The id of a step: its probe's file name and its record's ordinal, as in `crud.har#3`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from truetwin.messages.report import ProbeReport, StepResult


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
    return {step_id(name, it.ordinal, it.only_in_other): it for name, probe in named(probes) for it in probe.results}
